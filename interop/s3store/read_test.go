package s3store_test

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"

	"github.com/tarnlake/tarn/interop/fakes3"
)

var facts = []error{fs.ErrNotExist, fs.ErrExist, io.ErrUnexpectedEOF, io.EOF}

func (f fixture) keys() (keys []string) {
	list, err := f.Backend.ListBucket(fakes3.Bucket, &gofakes3.Prefix{}, gofakes3.ListBucketPage{})
	f.want(err, nil)
	for _, object := range list.Contents {
		keys = append(keys, object.Key)
	}
	return keys
}

func TestCutResponsesAreRetriedOrReported(t *testing.T) {
	f := start(t)
	// Without a length or chunks, the end of the connection is the end of the body.
	unframed := func(e *fakes3.Exchange) {
		e.Header().Set("Transfer-Encoding", "identity")
		e.Send(200, "01")
	}
	for name, read := range map[string]func() (string, error){
		"get": func() (string, error) {
			data, err := f.store.Get(t.Context(), "digits")
			return string(data), err
		},
		"range": func() (string, error) {
			p := make([]byte, len(digits))
			err := f.store.ReadAt(t.Context(), "digits", p, 0)
			return string(p), err
		},
	} {
		for _, cut := range []fakes3.Fault{(*fakes3.Exchange).Cut, unframed} {
			f.Inject(fakes3.First(fakes3.Attempts-1, "Get", cut))
			if got, err := read(); err != nil || got != digits {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
			f.Inject(fakes3.First(-1, "Get", cut))
			_, err := read()
			f.wantFailure(err, "s3://lake/w/digits: the response was cut short")
		}
	}
}

func TestWrongRangeIsNeverReturned(t *testing.T) {
	f := start(t)
	for _, sent := range []string{"", "bytes=1-4"} {
		f.Inject(func(e *fakes3.Exchange) {
			e.Request.Header.Set("Range", sent)
			e.Serve()
		})
		f.wantFailure(f.store.ReadAt(t.Context(), "digits", make([]byte, 4), 3), "a request for bytes=3-6")
	}
}

func TestDeniedIsNotMissing(t *testing.T) {
	f := start(t)
	deny := func(ops ...string) {
		f.Inject(func(e *fakes3.Exchange) {
			if slices.Contains(ops, e.Op) {
				e.Fail(403, "AccessDenied", "Access Denied")
			} else {
				e.Serve()
			}
		})
	}
	read := func(name string) []error {
		_, getErr := f.store.Get(t.Context(), name)
		_, statErr := f.store.Stat(t.Context(), name)
		return []error{getErr, statErr, f.store.ReadAt(t.Context(), name, make([]byte, 1), 0)}
	}
	deny("Get", "Head", "List")
	for _, err := range read("absent") {
		f.wantFailure(err, "access denied; this needs s3:GetObject and s3:ListBucket")
	}
	deny("Get", "Head")
	for _, err := range read("digits") {
		f.wantFailure(err, "access denied")
	}
	for _, err := range slices.Concat(read("absent"), read("digit")) {
		f.want(err, fs.ErrNotExist)
	}
}

func TestAnotherServersPagesAreNoEmptyWarehouse(t *testing.T) {
	f := start(t)
	f.Inject(func(e *fakes3.Exchange) { e.Send(404, "<html>no such page</html>") })
	for _, err := range f.everyCall("s3://lake", f.Options()) {
		f.wantFailure(err, "Not Found")
	}
	for body, want := range map[string]string{
		"":                   "not an S3 listing",
		"<html>hello</html>": "not an S3 listing",
		"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>":                                   "no way to continue",
		"<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>x</Key></Contents></ListBucketResult>": "unexpected key",
	} {
		f.Inject(func(e *fakes3.Exchange) { e.Send(200, body) })
		_, err := f.list(".")
		f.wantFailure(err, want)
	}
}

func (f fixture) plantMany(dir string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%04d", i))
		f.plant("w/"+dir+"/"+names[i], "")
	}
	return names
}

func TestListingsArePaged(t *testing.T) {
	f := start(t)
	names := f.plantMany("d", 2001)
	f.wantList("d", names...)
	f.wantOps("List List List")

	for range f.store.List(t.Context(), "d") {
		break
	}
	f.wantOps("List")

	f.Inject(fakes3.First(1, "List", (*fakes3.Exchange).Cut))
	f.wantList("d", names...)
	f.Inject(func(e *fakes3.Exchange) {
		if e.Request.URL.Query().Has("continuation-token") {
			e.Cut()
		}
		e.Serve()
	})
	_, err := f.list("d")
	f.wantFailure(err, "list s3://lake/w/d/")
}

// The answer is spelled as Amazon's, which encodes keys and has Hadoop's markers among them.
func TestListingDecodesKeysAndHidesMarkers(t *testing.T) {
	f := start(t)
	var answer strings.Builder
	for _, key := range []string{"", "a+b%2Bc%2525%C3%A9%01", "sub_%24folder%24", ".tarn-X.tmp", ".."} {
		fmt.Fprintf(&answer, "<Contents><Key>w/d/%s</Key><Size>0</Size></Contents>", key)
	}
	for _, dir := range []string{"k%3Da+b/", "sub/", "/"} {
		fmt.Fprintf(&answer, "<CommonPrefixes><Prefix>w/d/%s</Prefix></CommonPrefixes>", dir)
	}
	f.Inject(fakes3.First(1, "List", func(e *fakes3.Exchange) {
		e.Send(200, "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>false</IsTruncated>"+answer.String()+"</ListBucketResult>")
	}))
	f.plant("w/d/", "")
	f.wantList("d", "a b+c%25é\x01", "k=a b/", "sub/")
	f.want(f.store.Delete(t.Context(), "d"), nil)
	f.wantKeys("w/digits")
}
