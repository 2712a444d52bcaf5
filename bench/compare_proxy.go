package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"
)

// traffic is what passed the proxy in one run.
type traffic struct {
	Requests     int     `json:"requests"`
	MeanInFlight float64 `json:"meanInFlight"`
	PeakInFlight int     `json:"peakInFlight"`
	Sent         int64   `json:"sent"` // bytes
}

// proxy delays and counts the requests to one server. A request is in flight until the last byte
// of its response has left.
type proxy struct {
	forward *httputil.ReverseProxy

	mu       sync.Mutex
	delay    time.Duration
	began    time.Time
	inFlight int
	flown    time.Duration // by all requests together
	traffic  traffic
}

func newProxy(to *url.URL) *proxy {
	return &proxy{forward: &httputil.ReverseProxy{
		// The signature covers the host, so that stays as the client sent it.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = to.Scheme, to.Host },
		Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
		// A reader may hang up on a response, and it reports any other failure itself.
		ErrorLog: log.New(io.Discard, "", 0),
	}}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	defer p.leave(arrived)
	time.Sleep(p.enter(max(r.ContentLength, 0)))
	p.forward.ServeHTTP(w, r)
}

func (p *proxy) enter(bytes int64) (delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight++
	p.traffic.Requests++
	p.traffic.Sent += bytes
	p.traffic.PeakInFlight = max(p.traffic.PeakInFlight, p.inFlight)
	return p.delay
}

func (p *proxy) leave(arrived time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight--
	p.flown += min(time.Since(arrived), time.Since(p.began))
}

// begin starts the counts from zero, and holds each request for delay until end.
func (p *proxy) begin(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay, p.began, p.flown, p.traffic = delay, time.Now(), 0, traffic{}
}

func (p *proxy) end() *traffic {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay, p.traffic.MeanInFlight = 0, p.flown.Seconds()/time.Since(p.began).Seconds()
	return new(p.traffic)
}
