package icebergrest

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

func (h *handler) admit(w http.ResponseWriter, r *http.Request) error {
	switch token := h.options.Token; {
	case token == "" && !isLoopback(r.Host):
		// A web page can point its own name at this machine, but cannot choose the Host header.
		return forbidden.because("a catalog without a token answers only as localhost, not as %q", r.Host)
	case token != "" && r.URL.Path != healthPath && !bears(r, token):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return notAuthorized.because("the bearer token is missing or wrong")
	}
	return nil
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// bears compares digests, so that its time tells neither the token nor its length.
func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(strings.TrimLeft(given, " "))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}
