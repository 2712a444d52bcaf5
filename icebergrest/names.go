package icebergrest

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/tarnlake/tarn"
)

// levelSeparator stands between the levels of a namespace in a URL, where Tarn has a dot.
const levelSeparator = "\x1f"

func dotted(namespace string) string { return strings.ReplaceAll(namespace, levelSeparator, ".") }

func levels(name string) []string { return strings.Split(name, ".") }

type namespace struct {
	name       string
	properties map[string]string
}

func (h *handler) findNamespace(ctx context.Context, name string) (namespace, error) {
	properties, err := h.catalog.NamespaceProperties(ctx, name)
	return namespace{name, properties}, noSuchNamespace.ifAbsent(err)
}

func (h *handler) findTable(ctx context.Context, name string) (*tarn.Table, error) {
	table, err := h.catalog.Table(ctx, name)
	return table, noSuchTable.ifAbsent(err)
}

// The places of names in /v1/namespaces/{namespace}/tables/{table}, split at its slashes.
const namespaceSegment, tableSegment = 3, 5

func (h *handler) namespaceOf(r *http.Request) (namespace, error) {
	segments := strings.Split(r.URL.EscapedPath(), "/")
	return resolve(r.Context(), segments[namespaceSegment], h.findNamespace)
}

func (h *handler) tableOf(r *http.Request) (*tarn.Table, error) {
	if name := r.PathValue("table"); strings.ContainsAny(name, "."+levelSeparator) {
		return nil, noSuchTable.because("table %q does not exist: a table's own name has one level", name)
	}
	segments := strings.Split(r.URL.EscapedPath(), "/")
	return resolve(r.Context(), segments[namespaceSegment]+"."+segments[tableSegment], h.findTable)
}

// resolve finds what an escaped name stands for. A bare "+" is a space to Java's client and a plus
// sign to others, so both are tried.
func resolve[T any](ctx context.Context, escaped string, find func(context.Context, string) (T, error)) (none T, _ error) {
	literal, err := url.PathUnescape(escaped)
	if err != nil {
		return none, badRequest.because("%v", err)
	}
	found, err := find(ctx, dotted(literal))
	spaced, _ := url.QueryUnescape(escaped) // fails only where PathUnescape does
	if spaced == literal || err != nil && !isAbsent(err) {
		return found, err
	}
	switch other, otherErr := find(ctx, dotted(spaced)); {
	case isAbsent(otherErr):
		return found, err
	case otherErr == nil && err == nil:
		return none, badRequest.because("both %q and %q exist; write a plus sign as %%2B and a space as %%20", dotted(literal), dotted(spaced))
	default:
		return other, otherErr
	}
}
