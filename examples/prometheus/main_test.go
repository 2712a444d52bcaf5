package main

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tarnlake/tarn"
)

func TestEveryMetricIsServed(t *testing.T) {
	registry := prometheus.NewRegistry()
	table, err := open(t.Context(), t.TempDir(), &tarn.Options{Metrics: hook(registry)})
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		if err := beat(t.Context(), table, time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	reply := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(reply, httptest.NewRequest("GET", "/metrics", nil))
	for _, line := range []string{
		`tarn_commit_seconds_count{failed="false",kind="append",table="default.heartbeats"} 3`,
		`tarn_commit_retries_total{table="default.heartbeats"} 0`,
		`tarn_request_seconds_count{failed="false",operation="create"} `,
		`tarn_sorted_runs{table="default.heartbeats"} 3`,
		`tarn_iceberg_lag_snapshots{table="default.heartbeats"} 0`,
	} {
		if !strings.Contains(reply.Body.String(), "\n"+line) {
			t.Errorf("no %s in\n%s", line, reply.Body)
		}
	}
}
