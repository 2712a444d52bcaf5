package icebergrest

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn"
)

const defaultPageSize = 1000

func (h *handler) loadNamespace(w http.ResponseWriter, r *http.Request) error {
	ns, err := h.namespaceOf(r)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, object{"namespace": levels(ns.name), "properties": ns.properties})
}

func (h *handler) namespaceExists(w http.ResponseWriter, r *http.Request) error {
	_, err := h.namespaceOf(r)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (h *handler) listNamespaces(w http.ResponseWriter, r *http.Request) error {
	parent := dotted(r.URL.Query().Get("parent"))
	if parent != "" {
		if _, err := h.findNamespace(r.Context(), parent); err != nil {
			return err
		}
	}
	names, next, err := h.page(r, parent, func(e tarn.Entry) bool { return !e.IsTable })
	if err != nil {
		return err
	}
	namespaces := make([][]string, len(names))
	for i, name := range names {
		namespaces[i] = levels(name)
	}
	return reply(w, http.StatusOK, object{"namespaces": namespaces, "next-page-token": next})
}

func (h *handler) listTables(w http.ResponseWriter, r *http.Request) error {
	ns, err := h.namespaceOf(r)
	if err != nil {
		return err
	}
	names, next, err := h.page(r, ns.name, func(e tarn.Entry) bool { return e.IsTable && !e.Declared })
	if err != nil {
		return err
	}
	identifiers := make([]object, len(names))
	for i, name := range names {
		identifiers[i] = object{"namespace": levels(ns.name), "name": name[len(ns.name)+1:]}
	}
	return reply(w, http.StatusOK, object{"identifiers": identifiers, "next-page-token": next})
}

func (h *handler) listViews(w http.ResponseWriter, r *http.Request) error {
	if _, err := h.namespaceOf(r); err != nil {
		return err
	}
	return reply(w, http.StatusOK, object{"identifiers": []object{}, "next-page-token": nil})
}

// page returns the part of a namespace's wanted entries that a request asks for, and the token for
// the rest. A token holds the last name given, so changes between pages skip and repeat no other.
func (h *handler) page(r *http.Request, namespace string, wanted func(tarn.Entry) bool) (names []string, next *string, err error) {
	query, size := r.URL.Query(), defaultPageSize
	if text := query.Get("pageSize"); query.Has("pageSize") {
		if size, err = strconv.Atoi(text); err != nil || size < 1 {
			return nil, nil, badRequest.because("pageSize is %q; want a number from 1", text)
		}
	}
	after, err := base64.RawURLEncoding.DecodeString(query.Get("pageToken"))
	if err != nil || len(after) > 0 && !inside(namespace, string(after)) {
		return nil, nil, badRequest.because("pageToken %q is not from this listing", query.Get("pageToken"))
	}
	entries, err := h.catalog.List(r.Context(), namespace)
	if err != nil {
		return nil, nil, noSuchNamespace.ifAbsent(err)
	}
	for _, e := range entries {
		if wanted(e) && e.Name > string(after) {
			names = append(names, e.Name)
		}
	}
	// A client that sends no token, not even an empty one, would not ask for a second page.
	if !query.Has("pageToken") || len(names) <= size {
		return names, nil, nil
	}
	return names[:size], new(base64.RawURLEncoding.EncodeToString([]byte(names[size-1]))), nil
}

func inside(namespace, name string) bool {
	return name[:max(strings.LastIndexByte(name, '.'), 0)] == namespace
}
