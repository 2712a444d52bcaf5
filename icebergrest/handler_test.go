package icebergrest

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func TestEveryAdvertisedEndpointAnswers(t *testing.T) {
	f := newFixture(t, store.Disk(t.TempDir()), nil, "db.t")
	var config struct {
		Defaults, Overrides map[string]string
		Endpoints           []string
	}
	f.get("/v1/config?warehouse=any", &config)
	if config.Defaults == nil || config.Overrides == nil || !slices.Contains(config.Endpoints, "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}") {
		t.Errorf("got %+v", config)
	}
	for _, endpoint := range config.Endpoints {
		request := strings.NewReplacer("{prefix}/", "", "{namespace}", "db", "{table}", "t").Replace(endpoint)
		if w := f.do(request + " {}"); w.Code/100 != 2 {
			t.Errorf("%s: got %d %s", request, w.Code, w.Body)
		}
	}
}

func TestNamespacesAndTables(t *testing.T) {
	f := newFixture(t, store.Memory(), nil, "a.t", "a.b.u", "z.é%?")
	f.check(f.catalog.CreateNamespace(t.Context(), "a.b.c", map[string]string{"owner": "ann"}))
	must(f.catalog.Declare(t.Context(), "a.declared"))

	for path, body := range map[string]string{
		"":              `{"namespaces":[["a"],["z"]],"next-page-token":null}`,
		"?parent=":      `{"namespaces":[["a"],["z"]],"next-page-token":null}`,
		"?parent=a":     `{"namespaces":[["a","b"]],"next-page-token":null}`,
		"?parent=a%1Fb": `{"namespaces":[["a","b","c"]],"next-page-token":null}`,
		"?parent=z":     `{"namespaces":[],"next-page-token":null}`,
		"/a":            `{"namespace":["a"],"properties":{}}`,
		"/a%1Fb%1Fc":    `{"namespace":["a","b","c"],"properties":{"owner":"ann"}}`,
		"/a.b":          `{"namespace":["a","b"],"properties":{}}`,
		"/a/tables":     `{"identifiers":[{"name":"t","namespace":["a"]}],"next-page-token":null}`,
		"/a%1Fb/tables": `{"identifiers":[{"name":"u","namespace":["a","b"]}],"next-page-token":null}`,
		"/a.b.c/tables": `{"identifiers":[],"next-page-token":null}`,
		"/a/views":      `{"identifiers":[],"next-page-token":null}`,
	} {
		f.want("GET /v1/namespaces"+path, 200, body)
	}
	for _, path := range []string{"a", "a%1Fb", "a/tables/t", "a%1Fb/tables/u", "z/tables/%C3%A9%25%3F"} {
		f.want("HEAD /v1/namespaces/"+path, 204, "")
	}
	for _, path := range []string{"?parent=x", "?parent=default", "/x", "/x/tables", "/x/views", "/default/tables", "/sys", "/a%1F", "/a%1Ft", "/a%2Fb"} {
		f.wantFailure("GET /v1/namespaces"+path, 404, "NoSuchNamespaceException")
	}
	// The last is how Java first asks for a table's metadata tables.
	for _, path := range []string{"a/tables/x", "x/tables/t", "a/tables/declared", "a/tables/b.u", "a/tables/b%1Fu", "a/tables/t$files", "a%1Ft/tables/files"} {
		f.wantFailure("GET /v1/namespaces/"+path, 404, "NoSuchTableException")
		f.wantFailure("HEAD /v1/namespaces/"+path, 404, "NoSuchTableException")
	}
	f.wantFailure("GET /v1/namespaces/a/views/t", 404, "NoSuchViewException")
	f.wantFailure("GET /v2/config", 404, "NotFoundException")
}

func TestAPlusSignMayBeASpace(t *testing.T) {
	f := newFixture(t, store.Memory(), nil, "my db.my table", "c++.t", "a b.t", "a+b.t")
	f.want("HEAD /v1/namespaces/my+db/tables/my+table", 204, "")
	for escaped, name := range map[string]string{"my+db": "my db", "c++": "c++", "a%20b": "a b", "a%2Bb": "a+b"} {
		f.want("GET /v1/namespaces/"+escaped, 200, `{"namespace":["`+name+`"],"properties":{}}`)
	}
	f.wantFailure("GET /v1/namespaces/my%2Bdb", 404, "NoSuchNamespaceException")
	f.wantFailure("GET /v1/namespaces/a+b/tables/t", 400, "BadRequestException")
}

func TestUnderAPrefix(t *testing.T) {
	f := newFixture(t, store.Memory(), nil, "a.b.c+d")
	f.handler = http.StripPrefix("/iceberg", f.handler)
	f.want("HEAD /iceberg/v1/namespaces/a%1Fb/tables/c%2Bd", 204, "")
}

func TestPaging(t *testing.T) {
	f := newFixture(t, store.Memory(), nil, "db.a", "db.b", "db.c", "db.d", "other.t")
	var page struct {
		Identifiers []struct{ Name string }
		Namespaces  [][]string
		Next        *string `json:"next-page-token"`
	}
	var names []string
	for page.Next = new(""); page.Next != nil; {
		f.get("/v1/namespaces/db/tables?pageSize=2&pageToken="+*page.Next, &page)
		for _, id := range page.Identifiers {
			names = append(names, id.Name)
		}
		must(f.catalog.Deregister(t.Context(), "db."+names[len(names)-1])) // shifts the rest
		names = append(names, "|")
	}
	if got := strings.Join(names, ""); got != "ab|cd|" {
		t.Errorf("got the pages %s", got)
	}

	f.want("GET /v1/namespaces?pageSize=1", 200, `{"namespaces":[["db"],["other"]],"next-page-token":null}`)
	f.get("/v1/namespaces?pageSize=1&pageToken=", &page)
	f.want("GET /v1/namespaces?pageSize=1&pageToken="+*page.Next, 200, `{"namespaces":[["other"]],"next-page-token":null}`)
	for _, query := range []string{"pageSize=0", "pageSize=x", "pageToken=*", "pageToken=" + *page.Next} {
		f.wantFailure("GET /v1/namespaces/db/tables?"+query, 400, "BadRequestException")
	}
}

func TestWritesAreRefusedWithoutTouchingTheStore(t *testing.T) {
	f := newFixture(t, storetest.Watch(store.Memory(), func(op storetest.Op) error {
		t.Errorf("the store was asked for %v", op)
		return nil
	}), nil)
	for _, request := range []string{
		"POST /v1/namespaces", "DELETE /v1/namespaces/db", "POST /v1/namespaces/db/properties",
		"POST /v1/namespaces/db/tables", "POST /v1/namespaces/db/register", "POST /v1/namespaces/db/tables/t",
		"DELETE /v1/namespaces/db/tables/t?purgeRequested=true", "POST /v1/namespaces/db/tables/t/unregister",
		"POST /v1/tables/rename", "POST /v1/transactions/commit", "POST /v1/namespaces/db/views", "POST /v1/namespaces/db/views/v",
		"DELETE /v1/namespaces/db/views/v", "POST /v1/views/rename", "POST /v1/namespaces/db/register-view",
	} {
		f.wantFailure(request+" {}", 403, "ForbiddenException")
	}
	for _, request := range []string{"POST /v1/oauth/tokens", "GET /v1/namespaces/db/tables/t/credentials", "POST /v1/namespaces/db/tables/t/plan"} {
		f.wantFailure(request, 406, "UnsupportedOperationException")
	}
	f.want("GET /health", 200, `{"status":"ok"}`)
}

func TestMetricsAreDropped(t *testing.T) {
	f := newFixture(t, store.Memory(), nil, "db.t")
	const report = "POST /v1/namespaces/db/tables/t/metrics "
	f.want(report+`{"report-type":"scan-report"}`, 204, "")
	f.wantFailure(report+"{", 400, "BadRequestException")
	f.wantFailure(report+strings.Repeat("1", maxBody+1), 413, "BadRequestException")
	f.wantFailure("POST /v1/namespaces/db/tables/x/metrics {}", 404, "NoSuchTableException")
}

func TestWhoIsAnswered(t *testing.T) {
	const request, empty = "GET /v1/namespaces", `{"namespaces":[],"next-page-token":null}`
	open := newFixture(t, store.Memory(), nil)
	for _, host := range []string{"localhost", "LOCALHOST:8181", "127.0.0.1:8181", "127.1.2.3", "[::1]:8181", "[::1]"} {
		open.want(request, 200, empty, "Host: "+host)
	}
	for _, host := range []string{"", "example.com", "localhost.example.com:8181", "127.0.0.1.example.com", "0.0.0.0:8181", "192.0.2.1"} {
		open.wantFailure(request, 403, "ForbiddenException", "Host: "+host)
	}

	closed := newFixture(t, store.Memory(), &Options{Token: "sesame"})
	closed.want(request, 200, empty, "Authorization: Bearer sesame", "Host: example.com")
	closed.want(request, 200, empty, "Authorization: bearer sesame")
	closed.want("GET /health", 200, `{"status":"ok"}`, "Host: example.com")
	for _, given := range []string{"", "Bearer", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame"} {
		closed.wantFailure(request, 401, "NotAuthorizedException", "Authorization: "+given)
	}
	for _, request := range []string{"GET /v1/config", "POST /v1/namespaces", "GET /health/../v1/config"} {
		closed.wantFailure(request, 401, "NotAuthorizedException")
	}
	if got := closed.do(request).Header().Get("WWW-Authenticate"); got != "Bearer" {
		t.Errorf("got the challenge %q", got)
	}
}
