package s3store_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/interop/fakes3"
)

const part = 8 << 20

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func (f fixture) wantObject(name string, want []byte) {
	f.Helper()
	if got, err := f.store.Get(f.Context(), name); err != nil || !bytes.Equal(got, want) {
		f.Fatalf("get %s: %d bytes that are not the %d wanted, %v", name, len(got), len(want), err)
	}
}

func (f fixture) wantNoUploads() {
	f.Helper()
	f.Inject(nil)
	answer, err := http.Get(f.URL + "/" + fakes3.Bucket + "?uploads")
	f.want(err, nil)
	defer func() { _ = answer.Body.Close() }()
	if body, err := io.ReadAll(answer.Body); err != nil || bytes.Contains(body, []byte("<UploadId>")) {
		f.Fatalf("an upload was left: %s, %v", body, err)
	}
}

func conflict(e *fakes3.Exchange) { e.Fail(409, "ConditionalRequestConflict", "") }

func TestCreateSettlesItsOutcome(t *testing.T) {
	for op, data := range map[string][]byte{"Put": []byte("ours"), "Complete": noise(part + 1)} {
		for name, c := range map[string]struct {
			fault func(fixture, *fakes3.Exchange)
			want  error
		}{
			"answer lost":          {func(_ fixture, e *fakes3.Exchange) { e.Lose() }, nil},
			"saved but 500":        {func(_ fixture, e *fakes3.Exchange) { e.Apply(); e.Fail(500, "InternalError", "") }, nil},
			"412 from own request": {func(_ fixture, e *fakes3.Exchange) { e.Apply(); e.Fail(412, "PreconditionFailed", "") }, nil},
			"409 from own request": {func(_ fixture, e *fakes3.Exchange) { e.Apply(); conflict(e) }, nil},
			"409 with no winner":   {func(_ fixture, e *fakes3.Exchange) { conflict(e) }, nil},
			"409 with a winner":    {func(f fixture, e *fakes3.Exchange) { f.plant(e.Key, string(data)); conflict(e) }, fs.ErrExist},
			"412 from a twin":      {func(f fixture, e *fakes3.Exchange) { f.plant(e.Key, string(data)); e.Serve() }, fs.ErrExist},
		} {
			t.Run(op+"/"+name, func(t *testing.T) {
				f := start(t)
				f.Inject(fakes3.First(1, op, func(e *fakes3.Exchange) { c.fault(f, e) }))
				f.want(f.create("x", data), c.want)
				f.wantObject("x", data)
				f.wantNoUploads()
			})
		}
	}
}

func TestCreateInDoubtIsNotALostRace(t *testing.T) {
	f := start(t)
	lose := fakes3.First(1, "Put", (*fakes3.Exchange).Lose)
	f.Inject(func(e *fakes3.Exchange) {
		if e.Op == "Head" {
			e.Fail(500, "InternalError", "")
		} else {
			lose(e)
		}
	})
	f.wantFailure(f.create("unreadable", nil), "may have been created")

	var puts atomic.Int32
	f.Inject(fakes3.First(-1, "Put", func(e *fakes3.Exchange) {
		if puts.Add(1) == 1 {
			e.Fail(500, "InternalError", "")
		} else {
			e.Fail(412, "PreconditionFailed", "")
		}
	}))
	f.wantFailure(f.create("vanished", nil), "may have been created")
	f.want(f.create("sent once", nil), fs.ErrExist)

	f.Inject(fakes3.First(-1, "Put", conflict))
	f.wantFailure(f.create("contended", nil), "ConditionalRequestConflict")
}

func unconditional(e *fakes3.Exchange) {
	e.Request.Header.Del("If-None-Match")
	e.Serve()
}

func TestServerWithoutConditionsIsOnlyRead(t *testing.T) {
	for _, fault := range []fakes3.Fault{unconditional, fakes3.First(-1, "Put", func(e *fakes3.Exchange) { e.Fail(501, "NotImplemented", "") })} {
		f := start(t)
		f.Inject(fault)
		f.store = f.Open(t, "w")
		f.want(f.create("digits", nil), errs.Unsupported)
		f.Requests()
		f.want(f.create("new", nil), errs.Unsupported)
		f.want(f.store.Put(t.Context(), "digits", nil), errs.Unsupported)
		f.want(f.store.Delete(t.Context(), "digits"), errs.Unsupported)
		f.wantOps("")
		f.wantObject("digits", []byte(digits))
		f.wantKeys("w/digits")
	}
}

func TestProbeRunsOnceItHasAnAnswer(t *testing.T) {
	f := start(t)
	f.store = f.Open(t, "w")
	f.Inject(fakes3.First(1, "Put", func(e *fakes3.Exchange) { e.Fail(403, "AccessDenied", "") }))
	f.wantFailure(f.create("a", nil), "write s3://lake/w/a: access denied; this needs s3:PutObject")
	f.wantOps("Put")
	f.want(f.create("a", nil), nil)
	f.wantOps("Put Put Delete Put")
	f.want(f.create("b", nil), nil)
	f.wantOps("Put")
	f.wantKeys("w/a", "w/b", "w/digits")
}

func TestBodiesDamagedOnTheWayAreRefused(t *testing.T) {
	for op, size := range map[string]int{"Put": 10, "Part": part + 1} {
		f := start(t)
		f.Inject(fakes3.First(-1, op, func(e *fakes3.Exchange) {
			e.Request.Body = io.NopCloser(bytes.NewReader(make([]byte, e.Request.ContentLength)))
			e.Serve()
		}))
		f.wantFailure(f.create("x", noise(size)), "BadDigest")
		f.wantKeys("w/digits")
	}
}

func TestMultipart(t *testing.T) {
	f := start(t)
	data := noise(2 * part)
	f.want(f.create("one", data[:part]), nil)
	f.wantOps("Put")

	upload, err := f.store.Create(t.Context(), "two")
	f.want(err, nil)
	for piece := range slices.Chunk(data, 3<<20+1) {
		_, err := upload.Write(piece)
		f.want(err, nil)
	}
	f.want(upload.Commit(), nil)
	f.wantOps("Begin Part Part Head Complete")
	f.wantObject("two", data)

	f.Inject(fakes3.First(-1, "Complete", unconditional))
	f.want(f.create("digits", data), fs.ErrExist)
	f.wantObject("digits", []byte(digits))
	f.wantNoUploads()
}

func TestWriteDoesNotWaitForAnUploadToBegin(t *testing.T) {
	f := start(t)
	data, written := noise(2*part+1), make(chan struct{})
	f.Inject(fakes3.First(1, "Begin", func(e *fakes3.Exchange) { <-written; e.Serve() }))
	upload, err := f.store.Create(t.Context(), "x")
	f.want(err, nil)
	_, err = upload.Write(data)
	close(written)
	f.want(err, nil)
	f.want(upload.Commit(), nil)
	f.wantOps("Begin Part Part Part Head Complete")
	f.wantObject("x", data)
}

func TestFailedMultipartIsAborted(t *testing.T) {
	data := noise(part + 1)
	for _, c := range []struct {
		op, want string
		fault    fakes3.Fault
	}{
		{"Begin", "SlowDown", func(e *fakes3.Exchange) { e.Fail(503, "SlowDown", "") }},
		{"Part", "SlowDown", func(e *fakes3.Exchange) { e.Fail(503, "SlowDown", "") }},
		{"Complete", "InternalError", func(e *fakes3.Exchange) { e.Fail(200, "InternalError", "") }},
		{"Complete", "does not confirm", func(e *fakes3.Exchange) { e.Send(200, "<CompleteMultipartUploadResult/>") }},
	} {
		f := start(t)
		f.Inject(fakes3.First(-1, c.op, c.fault))
		f.wantFailure(f.create("x", data), c.want)
		f.wantKeys("w/digits")
		f.wantNoUploads()
	}
}

// While no part is answered, Write takes four parts to send and one to hold, and then waits.
func TestStalledUploadHoldsBoundedMemoryAndCanBeCancelled(t *testing.T) {
	f := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stalled atomic.Int32
	f.Inject(fakes3.First(-1, "Part", func(e *fakes3.Exchange) {
		_, _ = io.Copy(io.Discard, e.Request.Body)
		if stalled.Add(1) == 4 {
			cancel()
		}
		<-e.Request.Context().Done()
	}))
	upload, err := f.store.Create(ctx, "x")
	f.want(err, nil)
	n, err := upload.Write(make([]byte, 8*part))
	if f.want(err, context.Canceled); n > 5*part {
		t.Errorf("Write took %d bytes", n)
	}
	f.want(upload.Commit(), context.Canceled)
	f.wantOps("Begin Part Part Part Part Abort")
	f.wantNoUploads()
}

func TestDeletesAreBatched(t *testing.T) {
	f := start(t)
	f.store = f.Open(t, "w/d")
	f.want(f.create("0\x01", nil), nil)
	f.want(f.create("0\ufffd", nil), nil) // what XML would make of the other
	names := f.plantMany("d", 1500)
	f.Requests()
	f.want(f.store.Delete(t.Context(), names...), nil)
	f.wantOps("DeleteMany DeleteMany")
	f.want(f.store.Delete(t.Context(), "0\x01", "absent"), nil)
	f.wantKeys("w/d/0\ufffd", "w/digits")
}

func TestDeleteErrorsOfSingleKeys(t *testing.T) {
	f := start(t)
	refuse := func(code string) fakes3.Fault {
		return func(e *fakes3.Exchange) {
			e.Send(200, strings.ReplaceAll(`<DeleteResult><Deleted><Key>w/a</Key></Deleted>
				<Error><Key>w/digits</Key><Code>CODE</Code></Error></DeleteResult>`, "CODE", code))
		}
	}
	f.Inject(refuse("AccessDenied"))
	f.wantFailure(f.store.Delete(t.Context(), "a", "digits"), "1 of 2 deletions failed: delete s3://lake/w/digits: access denied")
	f.wantOps("DeleteMany")

	f.Inject(func(e *fakes3.Exchange) { e.Send(200, "") })
	f.wantFailure(f.store.Delete(t.Context(), "a", "digits"), "2 of 2 deletions failed")

	f.Inject(fakes3.First(1, "DeleteMany", refuse("SlowDown")))
	f.want(f.store.Delete(t.Context(), "a", "digits"), nil)
	f.wantKeys()
}
