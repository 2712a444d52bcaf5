// Package icebergrest serves a warehouse as a read-only Apache Iceberg REST catalog.
//
// Loading a table brings its Iceberg view up to date, so a client sees every commit that returned
// before it asked. That may write files of the view, but never changes a row. Clients read the
// files straight from the store, with credentials of their own.
package icebergrest

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"

	"github.com/tarnlake/tarn"
)

// Options configure a handler. [NewHandler] copies them.
type Options struct {
	// Token is the bearer token that every request but GET /health must carry. Without one, the
	// handler answers only requests whose Host is localhost or a loopback address. That keeps out
	// web pages, but not other machines: listen on loopback then.
	Token string

	// Logger is told of requests that fail through no fault of the client. The default discards them.
	Logger *slog.Logger
}

type handler struct {
	catalog   *tarn.Catalog
	options   Options
	mux       *http.ServeMux
	patterns  []string // of every route, which a ServeMux cannot list
	endpoints []string // as the config route advertises them
	loads     *loads
}

// A route writes its answer, or returns an error having written nothing.
type route func(http.ResponseWriter, *http.Request) error

const (
	healthPath    = "/health"
	namespacePath = "/v1/namespaces/{namespace}"
	tablePath     = namespacePath + "/tables/{table}"
)

// NewHandler returns the REST catalog of a warehouse, with its routes under /v1/ and at /health.
// The options may be nil. Work on a request ends with the request's context; timeouts are left to
// the server. The handler keeps the catalog and the logger, serves any number of requests at once, and
// needs no closing.
func NewHandler(catalog *tarn.Catalog, opts *Options) http.Handler {
	h := &handler{catalog: catalog, options: *cmp.Or(opts, new(Options)), mux: http.NewServeMux()}
	h.options.Logger = cmp.Or(h.options.Logger, slog.New(slog.DiscardHandler))
	h.loads = newLoads(h.publish)

	h.advertise("GET /v1/namespaces", h.listNamespaces)
	h.advertise("GET "+namespacePath, h.loadNamespace)
	h.advertise("HEAD "+namespacePath, h.namespaceExists)
	h.advertise("GET "+namespacePath+"/tables", h.listTables)
	h.advertise("GET "+tablePath, h.loadTable)
	h.advertise("HEAD "+tablePath, h.tableExists)
	h.advertise("POST "+tablePath+"/metrics", h.reportMetrics)

	h.handle("GET /v1/config", h.config)
	h.handle("GET "+healthPath, health)
	// There are no SQL views, but clients that ignore the endpoints look for them beside tables.
	h.handle("GET "+namespacePath+"/views", h.listViews)
	h.handle("GET "+namespacePath+"/views/{view}", loadView)
	for _, path := range []string{
		"/v1/oauth/tokens", tablePath + "/credentials", tablePath + "/sign",
		tablePath + "/plan", tablePath + "/plan/{id}", tablePath + "/tasks",
		namespacePath + "/functions", namespacePath + "/functions/{function}",
	} {
		h.handle(path, unsupportedRoute)
	}
	h.handle("/", otherRoute)
	return h
}

func (h *handler) handle(pattern string, serve route) {
	h.patterns = append(h.patterns, pattern)
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			h.fail(w, r, err)
		}
	})
}

func (h *handler) advertise(pattern string, serve route) {
	h.handle(pattern, serve)
	h.endpoints = append(h.endpoints, strings.Replace(pattern, "/v1/", "/v1/{prefix}/", 1))
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := h.admit(w, r); err != nil {
		h.fail(w, r, err)
		return
	}
	h.mux.ServeHTTP(w, r)
}

// config ignores the parameter "warehouse": there is one, and some clients must give it a name.
func (h *handler) config(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, object{"defaults": object{}, "overrides": object{}, "endpoints": h.endpoints})
}

// health leaves the store alone, since it needs no token.
func health(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, object{"status": "ok"})
}

func loadView(_ http.ResponseWriter, r *http.Request) error {
	return noSuchView.because("view %q does not exist", r.PathValue("view"))
}

func unsupportedRoute(_ http.ResponseWriter, r *http.Request) error {
	return unsupported.because("this catalog does not offer %s %s", r.Method, r.URL.EscapedPath())
}

func otherRoute(_ http.ResponseWriter, r *http.Request) error {
	switch r.Method {
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		return forbidden.because("this catalog is read-only; change its tables with Tarn or Paimon")
	}
	return noSuchRoute.because("there is no route %s %s", r.Method, r.URL.EscapedPath())
}
