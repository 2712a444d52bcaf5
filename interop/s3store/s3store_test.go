// These tests hold store/s3store, and the command over it, to a fake server that can misbehave.
package s3store_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/interop/fakes3"
	"github.com/tarnlake/tarn/store"
	"github.com/tarnlake/tarn/store/s3store"
)

// fixture is a store that has passed its probe, and holds the object "digits".
type fixture struct {
	*testing.T
	*fakes3.Server
	store store.Store
}

const digits = "0123456789"

func start(t *testing.T) fixture {
	server := fakes3.Start(t)
	f := fixture{t, server, server.Open(t, "w")}
	f.want(f.create("digits", []byte(digits)), nil)
	f.Requests()
	return f
}

func (f fixture) create(name string, data []byte) error {
	return storetest.Create(f.Context(), f.store, name, data)
}

// plant stores an object behind the client's back.
func (f fixture) plant(key, data string) {
	if _, err := f.Backend.PutObject(fakes3.Bucket, key, map[string]string{}, strings.NewReader(data), int64(len(data)), nil); err != nil {
		f.Error(err)
	}
}

func (f fixture) want(got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Fatalf("got error %v, want %v", got, want)
	}
}

// wantFailure wants an error that holds the text, and claims nothing about any object.
func (f fixture) wantFailure(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Fatalf("got error %v, want one with %q", err, text)
	}
	for _, fact := range facts {
		if errors.Is(err, fact) {
			f.Fatalf("%v passes for %q", err, fact)
		}
	}
}

func (f fixture) wantKeys(want ...string) {
	f.Helper()
	if got := f.keys(); !slices.Equal(got, want) {
		f.Fatalf("the bucket holds %q, want %q", got, want)
	}
}

func (f fixture) list(dir string) (names []string, err error) {
	for info, err := range f.store.List(f.Context(), dir) {
		if err != nil {
			return nil, err
		}
		if info.IsDir {
			info.Name += "/"
		}
		names = append(names, info.Name)
	}
	slices.Sort(names)
	return names, nil
}

func (f fixture) wantList(dir string, want ...string) {
	f.Helper()
	if got, err := f.list(dir); err != nil || !slices.Equal(got, want) {
		f.Fatalf("list %s: got %.20q, %v; want %.20q", dir, got, err, want)
	}
}

// wantOps checks the kinds of the requests since the last look.
func (f fixture) wantOps(want string) {
	f.Helper()
	var ops []string
	for _, request := range f.Requests() {
		ops = append(ops, strings.Fields(request)[0])
	}
	if got := strings.Join(ops, " "); got != want {
		f.Fatalf("got requests %q, want %q", got, want)
	}
}

// everyCall returns the error of each method, on a new client each.
func (f fixture) everyCall(location string, opts *s3store.Options) (failures []error) {
	ctx := f.Context()
	for _, call := range []func() error{
		func() error { _, err := f.store.Get(ctx, "x"); return err },
		func() error { _, err := f.store.Stat(ctx, "x"); return err },
		func() error { return f.store.ReadAt(ctx, "x", make([]byte, 1), 0) },
		func() error { _, err := f.list("."); return err },
		func() error { return f.create("x", nil) },
		func() error { return f.store.Put(ctx, "x", nil) },
		func() error { return f.store.Delete(ctx, "x", "y") },
	} {
		var err error
		f.store, err = s3store.Open(ctx, location, opts)
		f.want(err, nil)
		failures = append(failures, call())
	}
	return failures
}

func TestContract(t *testing.T) {
	for _, prefix := range []string{"", "a b/%41+é/"} {
		t.Run(prefix, func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) store.Store { return fakes3.Start(t).Open(t, prefix) })
		})
	}
}

func TestBadLocationsAreRefusedUnquoted(t *testing.T) {
	server := fakes3.Start(t)
	refuse := func(location string, opts *s3store.Options) {
		if _, err := s3store.Open(t.Context(), location, opts); !errors.Is(err, errs.Invalid) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s at %s: got %v", location, opts.Endpoint, err)
		}
	}
	for _, location := range []string{
		"", "lake", "s3://", "s3:/lake", "s3:///x", "gs://lake", "s3://lake//x", "s3://lake/a/../b", "s3://lake/.", "s3://la ke",
		"s3a://key:hush@lake/x", "s3://key:hush/hush@lake", "s3://lake/x?secret=hush",
	} {
		refuse(location, server.Options())
	}
	host := strings.TrimPrefix(server.URL, "http://")
	for _, endpoint := range []string{host, "ftp://" + host, "http://key:hush@" + host, server.URL + "?token=hush"} {
		opts := server.Options()
		opts.Endpoint = endpoint
		refuse("s3://lake", opts)
	}
}

func TestAddressing(t *testing.T) {
	for want, pathStyle := range map[string]*bool{"s3.test/lake/w/x": nil, "lake.s3.test/w/x": aws.Bool(false)} {
		var got string
		opts := fakes3.Start(t).Options()
		opts.Endpoint, opts.PathStyle = "http://s3.test", pathStyle
		opts.Config.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			got = r.URL.Host + r.URL.Path
			return nil, errors.New("not sent")
		})
		s, err := s3store.Open(t.Context(), "s3a://lake/w/", opts)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := s.Get(t.Context(), "x"); err == nil || got != want {
			t.Errorf("asked for %s, want %s: %v", got, want, err)
		}
	}
}

func TestMissingBucket(t *testing.T) {
	f := start(t)
	for _, err := range f.everyCall("s3://absent/w", f.Options()) {
		f.wantFailure(err, `there is no bucket "absent"`)
	}
}

func TestWrongRegion(t *testing.T) {
	f := start(t)
	for status, code := range map[int]string{301: "PermanentRedirect", 400: "AuthorizationHeaderMalformed"} {
		f.Inject(func(e *fakes3.Exchange) {
			e.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			e.Fail(status, code, "")
		})
		for _, err := range f.everyCall("s3://lake", f.Options()) {
			f.wantFailure(err, "the bucket is in region eu-west-1, not us-east-1; set AWS_REGION=eu-west-1")
		}
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	f := start(t)
	f.Inject(func(e *fakes3.Exchange) {
		e.Fail(403, "InvalidToken", fmt.Sprint(e.Request.Header, fakes3.SecretKey))
	})
	for _, err := range f.everyCall("s3://lake", f.Options()) {
		f.wantFailure(err, "refused the AWS credentials")
		if text := fmt.Sprintf("%v %#v", err, errors.Unwrap(err)); strings.Contains(text, "dummy-") {
			t.Error(text)
		}
	}
}

// useEnvironment replaces the AWS variables, and leaves no credentials in them.
func (f fixture) useEnvironment() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			f.Setenv(name, "")
		}
	}
	for _, variable := range fakes3.Environment(f.URL, "", "") {
		name, value, _ := strings.Cut(variable, "=")
		f.Setenv(name, value)
	}
}

func TestCredentialChain(t *testing.T) {
	f := start(t)
	f.useEnvironment()
	for _, err := range f.everyCall("s3://lake", nil) {
		f.wantFailure(err, "no AWS credentials; set AWS_ACCESS_KEY_ID")
	}

	profile := func(text string) {
		path := filepath.Join(t.TempDir(), "config")
		f.want(os.WriteFile(path, []byte("[default]\n"+text), 0o600), nil)
		t.Setenv("AWS_CONFIG_FILE", path)
	}
	profile("credential_process = echo hush\n")
	for _, err := range f.everyCall("s3://lake", nil) {
		if f.wantFailure(err, "credential_process failed"); strings.Contains(err.Error(), "hush") {
			t.Error(err)
		}
	}
	f.wantOps("")

	profile("region = eu-north-1\naws_access_key_id = from-profile\naws_secret_access_key = dummy\n")
	f.Inject(func(e *fakes3.Exchange) {
		if signed := e.Request.Header.Get("Authorization"); !strings.Contains(signed, "=from-profile/") || !strings.Contains(signed, "/eu-north-1/") {
			t.Errorf("signed as %s", signed)
		}
		e.Serve()
	})
	f.want(f.everyCall("s3://lake", nil)[0], fs.ErrNotExist)
}

func TestAttemptsComeFromTheEnvironment(t *testing.T) {
	f := start(t)
	f.useEnvironment()
	t.Setenv("AWS_ACCESS_KEY_ID", fakes3.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", fakes3.SecretKey)
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	s, err := s3store.Open(t.Context(), "s3://lake/w", nil)
	f.want(err, nil)
	for _, fault := range []fakes3.Fault{(*fakes3.Exchange).Cut, func(e *fakes3.Exchange) { e.Fail(503, "SlowDown", "") }} {
		f.Inject(fault)
		_, err = s.Get(t.Context(), "digits")
		f.wantFailure(err, "read s3://lake/w/digits")
		f.wantOps("Get Get")
	}
}
