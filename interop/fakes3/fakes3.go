// Package fakes3 is an S3 server for tests, in process and on loopback, that records its requests
// and can be made to misbehave.
package fakes3

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/tarnlake/tarn/store"
	"github.com/tarnlake/tarn/store/s3store"
)

// The bucket that a server starts with, and the dummy credentials of its clients.
const (
	Bucket    = "lake"
	AccessKey = "dummy-access-key"
	SecretKey = "dummy-secret-key"
	Token     = "dummy-session-token"
)

// Attempts is how often a client of Open sends one request.
const Attempts = 3

// Server is a running server.
type Server struct {
	URL     string
	Backend *s3mem.Backend

	mu       sync.Mutex
	requests []string
	fault    Fault
}

// Exchange is one request and its answer.
type Exchange struct {
	http.ResponseWriter
	Request *http.Request
	Op      string // Get, Head, List, Put, Begin, Part, Complete, Abort, Delete or DeleteMany
	Key     string // for List, the prefix
	honest  http.Handler
}

// Fault stands in for the server. It is called for every request, from many goroutines.
type Fault func(*Exchange)

// Start returns a server that stops with the test.
func Start(t testing.TB) *Server {
	s := &Server{Backend: s3mem.New()}
	if err := s.Backend.CreateBucket(Bucket); err != nil {
		t.Fatal(err)
	}
	honest := gofakes3.New(s.Backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := &Exchange{ResponseWriter: w, Request: r, honest: honest}
		e.Op, e.Key = classify(r)
		s.mu.Lock()
		s.requests = append(s.requests, e.Op+" "+e.Key)
		fault := s.fault
		s.mu.Unlock()
		if fault == nil {
			fault = (*Exchange).Serve
		}
		fault(e)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func classify(r *http.Request) (op, key string) {
	_, key, _ = strings.Cut(r.URL.Path[1:], "/")
	switch query := r.URL.Query(); {
	case query.Has("list-type"):
		return "List", query.Get("prefix")
	case query.Has("delete"):
		return "DeleteMany", key
	case query.Has("uploads"):
		return "Begin", key
	case query.Has("uploadId"):
		return map[string]string{"PUT": "Part", "POST": "Complete", "DELETE": "Abort"}[r.Method], key
	}
	return r.Method[:1] + strings.ToLower(r.Method[1:]), key
}

// Inject replaces the fault; nil ends it.
func (s *Server) Inject(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// Requests returns those since the last call, each as its Op, a space and its Key.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// Options reach the server with no look at the environment, and retry without waiting.
func (s *Server) Options() *s3store.Options {
	return &s3store.Options{Endpoint: s.URL, Config: &aws.Config{
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, Token),
		Retryer: func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts, o.RateLimiter = Attempts, ratelimit.None
				o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
			})
		},
	}}
}

// Open returns a new client of the store at a prefix.
func (s *Server) Open(t testing.TB, prefix string) store.Store {
	opened, err := s3store.Open(t.Context(), "s3://"+Bucket+"/"+prefix, s.Options())
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

// Environment returns the variables that lead a process to the endpoint and nowhere else. The
// process must inherit no others that start with AWS_.
func Environment(endpoint, accessKey, secretKey string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// First returns a fault that strikes the first n requests of one kind; all of them if n is negative.
func First(n int, op string, fault Fault) Fault {
	var mu sync.Mutex
	return func(e *Exchange) {
		mu.Lock()
		strike := e.Op == op && n != 0
		if strike {
			n--
		}
		mu.Unlock()
		if strike {
			fault(e)
		} else {
			e.Serve()
		}
	}
}

// Serve answers rightly.
func (e *Exchange) Serve() { e.honest.ServeHTTP(e.ResponseWriter, e.Request) }

// Apply carries the request out, and returns the answer without sending it.
func (e *Exchange) Apply() *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	e.honest.ServeHTTP(answer, e.Request)
	return answer
}

// Fail answers with an S3 error.
func (e *Exchange) Fail(status int, code, message string) {
	e.Send(status, fmt.Sprintf("<Error><Code>%s</Code><Message>%s</Message></Error>", code, message))
}

// Send answers with any status and body.
func (e *Exchange) Send(status int, body string) {
	e.WriteHeader(status)
	_, _ = e.Write([]byte(body)) // a client may hang up
}

// Lose carries the request out, then drops the connection.
func (e *Exchange) Lose() {
	e.Apply()
	panic(http.ErrAbortHandler)
}

// Cut sends half of the answer's body, then drops the connection.
func (e *Exchange) Cut() {
	answer := e.Apply()
	maps.Copy(e.Header(), answer.Header())
	e.Send(answer.Code, answer.Body.String()[:answer.Body.Len()/2])
	e.ResponseWriter.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}
