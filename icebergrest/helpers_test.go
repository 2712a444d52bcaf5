package icebergrest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is a warehouse and its handler.
type fixture struct {
	*testing.T
	catalog *tarn.Catalog
	handler http.Handler
}

type row struct {
	ID int64 `tarn:",key"`
}

func newFixture(t *testing.T, s store.Store, opts *Options, tables ...string) fixture {
	catalog := must(tarn.Open(t.Context(), s, nil))
	for _, name := range tables {
		must(catalog.Create(t.Context(), name, must(tarn.DefinitionOf[row]())))
	}
	return fixture{t, catalog, NewHandler(catalog, opts)}
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) table(name string) *tarn.Table { return must(f.catalog.Table(f.Context(), name)) }

func (f fixture) commit(table string) {
	w := must(f.table(table).NewWriter(f.Context(), nil))
	f.check(tarn.WriteRows(f.Context(), w, []row{{ID: 1}}))
	must(w.Commit(f.Context(), nil))
	f.check(w.Close())
}

// do takes a request as "METHOD PATH [BODY]", and headers as "Name: value".
func (f fixture) do(request string, headers ...string) *httptest.ResponseRecorder {
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	r := httptest.NewRequestWithContext(f.Context(), method, "http://localhost"+path, strings.NewReader(body))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, r)
	return w
}

func (f fixture) want(request string, status int, body string, headers ...string) {
	f.Helper()
	if w := f.do(request, headers...); w.Code != status || w.Body.String() != body {
		f.Errorf("%s %q: got %d %s, want %d %s", request, headers, w.Code, w.Body, status, body)
	}
}

func (f fixture) wantFailure(request string, status int, kind string, headers ...string) (message string) {
	f.Helper()
	w := f.do(request, headers...)
	var got struct{ Error map[string]any }
	err := json.Unmarshal(w.Body.Bytes(), &got)
	message, _ = got.Error["message"].(string)
	if err != nil || w.Code != status || got.Error["code"] != float64(status) || got.Error["type"] != kind || message == "" ||
		w.Header().Get("Content-Type") != "application/json" {
		f.Errorf("%.80s %q: got %d %s, want %d %s", request, headers, w.Code, w.Body, status, kind)
	}
	return message
}

func (f fixture) get(path string, into any) http.Header {
	f.Helper()
	w := f.do("GET " + path)
	if w.Code != http.StatusOK {
		f.Fatalf("%s: got %d %s", path, w.Code, w.Body)
	}
	f.check(json.Unmarshal(w.Body.Bytes(), into))
	return w.Header()
}
