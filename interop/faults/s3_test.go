package faults

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// fault answers a request in place of the server, to which it may pass the request on.
type fault func(answer http.ResponseWriter, r *http.Request, server http.Handler)

// behind returns the warehouse as seen through a proxy.
func (w warehouse) behind(f fault) warehouse {
	target := must(url.Parse(server.Endpoint()))
	forward := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host // which is signed
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) { f(answer, r, forward) }))
	w.Cleanup(proxy.Close)
	w.endpoint = proxy.URL
	return w
}

func throttle(answer http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	answer.WriteHeader(http.StatusServiceUnavailable)
	_, _ = io.WriteString(answer, "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>")
}

// cut lets the request take effect, and hangs up halfway through the body, or before an answer without one.
func cut(answer http.ResponseWriter, r *http.Request, server http.Handler) {
	whole := httptest.NewRecorder()
	server.ServeHTTP(whole, r)
	if body := whole.Body.Bytes(); len(body) > 0 {
		maps.Copy(answer.Header(), whole.Header())
		answer.WriteHeader(whole.Code)
		_, _ = answer.Write(body[:len(body)/2])
		_ = http.NewResponseController(answer).Flush()
	}
	panic(http.ErrAbortHandler)
}

// when strikes the requests that match.
func when(matches func(*http.Request) bool, f fault) fault {
	return func(answer http.ResponseWriter, r *http.Request, server http.Handler) {
		if matches(r) {
			f(answer, r, server)
		} else {
			server.ServeHTTP(answer, r)
		}
	}
}

func savesSnapshot(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/t/snapshot/snapshot-")
}

func sendsPart(r *http.Request) bool { return r.URL.Query().Has("partNumber") }

func (w warehouse) wantNoUploads() {
	w.Helper()
	for _, upload := range must(client.ListMultipartUploads(w.Context(), &s3.ListMultipartUploadsInput{Bucket: &w.bucket})).Uploads {
		// MinIO lists those of other buckets too.
		_, err := client.ListParts(w.Context(), &s3.ListPartsInput{Bucket: &w.bucket, Key: upload.Key, UploadId: upload.UploadId})
		if err == nil || !strings.Contains(err.Error(), "NoSuchUpload") {
			w.Fatalf("the upload of %s was left (%v)", *upload.Key, err)
		}
	}
}

// manyParts makes a data file of more than the 8 MiB that go in one request.
var manyParts = sync.OnceValue(func() []string { return noise(1000, 10_000) })

const uncompressed = "file.compression=none"

// The table has no key, so a commit that landed twice would show.
func TestEachKindOfRequestIsThrottledOrCut(t *testing.T) {
	for name, f := range map[string]fault{"throttled": throttle, "cut": cut} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			sent := map[string]int{}
			direct := onS3(t)
			w := direct.behind(when(func(r *http.Request) bool {
				mu.Lock()
				defer mu.Unlock()
				request := fmt.Sprint(r.Method, r.URL, r.Header["Range"])
				sent[request]++
				// If the answer that names a new upload is lost, nobody can abort that upload.
				return sent[request] == 1 && (name == "throttled" || !r.URL.Query().Has("uploads"))
			}, f))
			w.create("id INT, v STRING", "", uncompressed)
			w.run(csv("id,v", manyParts()), load)
			if p := w.run("id,v\n1,a\n", load); p.said.Len() > 0 {
				t.Error(p)
			}
			w.run("", "delete t --where id=1")
			w.run("", "expire t --keep 1")
			w.wantRows(manyParts())
			direct.run("", "verify t --deep")
			direct.wantNoUploads()
		})
	}
}

func TestAServerThatStaysThrottled(t *testing.T) {
	t.Parallel()
	w := onS3(t)
	w.create("id INT, v STRING", "", uncompressed)
	before := w.files()
	w.wantExit(w.behind(when(sendsPart, throttle)).command(csv("id,v", manyParts()), load), 1, "SlowDown")
	w.wantFiles(before)
	w.wantNoUploads()
}

// Whether the load outlasts the restart depends on the machine, so each result is held to its meaning.
func TestTheServerRestartsDuringACommit(t *testing.T) {
	w := onS3(t)
	w.create("id INT", "", "")
	var want []string
	for id, saved := range []bool{false, true} {
		var first sync.Once
		restarted := make(chan error, 1)
		p := w.behind(when(savesSnapshot, func(answer http.ResponseWriter, r *http.Request, forward http.Handler) {
			first.Do(func() {
				if saved {
					forward.ServeHTTP(httptest.NewRecorder(), r)
				}
				server.Kill()
				go func() { restarted <- server.Restart() }()
				panic(http.ErrAbortHandler)
			})
			forward.ServeHTTP(answer, r)
		})).command(fmt.Sprintf("id\n%d\n", id), checkpoint(id+1))
		if code := p.exit(); code != 0 && code != 6 {
			t.Fatal(p)
		}
		check(<-restarted)
		if again := w.run(fmt.Sprintf("id\n%d\n", id), checkpoint(id+1)); again.snapshot() != 0 && (saved || p.exit() == 0) {
			t.Errorf("after %s the checkpoint was committed again", p)
		}
		want = append(want, fmt.Sprint(id))
		w.wantRows(want)
	}
	w.run("", "verify t --deep")
}

// The server never answers, so only a command that gives up on its request ends at all.
func TestInterruptingWhileTheServerStalls(t *testing.T) {
	t.Parallel()
	w := onS3(t)
	w.create("id INT, v STRING", "--key id", "bucket=1 "+uncompressed)
	w.run(csv("id,v", manyParts()), load)
	w.run("id,v\n100,a\n", load)
	before := w.files()
	readsRows := func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/t/bucket-")
	}
	readsManifest := func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/t/manifest/")
	}
	for line, stalls := range map[string]func(*http.Request) bool{
		load:                     sendsPart,
		"compact t --full":       sendsPart,
		"compact t --buckets 2":  readsRows,
		load + "--sync":          readsRows,
		"delete t --where v>'A'": readsRows,
		"scan t":                 readsRows,
		"changes t --from 0":     readsRows,
		"verify t --deep":        readsRows,
		"iceberg publish t":      readsRows,
		"expire t --keep 1":      readsManifest,
		"clean t":                readsManifest,
		"export t --lance s3://" + w.bucket + "/out": sendsPart,
	} {
		var p *process
		var interrupt sync.Once
		started := make(chan struct{})
		p = w.behind(when(stalls, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-started
			interrupt.Do(func() { _ = p.Process.Signal(os.Interrupt) })
			<-r.Context().Done()
		})).command(csv("id,v", manyParts()), line)
		check(p.Start())
		close(started)
		w.wantExit(p, 130, "interrupted")
		// A rescale sets the option, and sets it back.
		w.wantFiles(slices.Concat(before, slices.DeleteFunc(w.files(), func(name string) bool { return !strings.Contains(name, "/t/schema/schema-") })))
		w.wantNoUploads()
	}
}
