package main

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tarnlake/tarn"
)

// hook returns a function for tarn.Options.Metrics.
func hook(registry prometheus.Registerer) func(tarn.Metric) {
	with := promauto.With(registry)
	commits := with.NewHistogramVec(prometheus.HistogramOpts{Name: "tarn_commit_seconds", Help: "Time of commits."}, []string{"table", "kind", "failed"})
	retries := with.NewCounterVec(prometheus.CounterOpts{Name: "tarn_commit_retries_total", Help: "Races that commits lost."}, []string{"table"})
	requests := with.NewHistogramVec(prometheus.HistogramOpts{Name: "tarn_request_seconds", Help: "Time of store calls."}, []string{"operation", "failed"})
	runs := with.NewGaugeVec(prometheus.GaugeOpts{Name: "tarn_sorted_runs", Help: "The most sorted runs in a bucket just written."}, []string{"table"})
	lag := with.NewGaugeVec(prometheus.GaugeOpts{Name: "tarn_iceberg_lag_snapshots", Help: "How far the Iceberg view is behind."}, []string{"table"})

	return func(m tarn.Metric) {
		switch failed := strconv.FormatBool(m.Failed); m.Name {
		case "commit_seconds":
			commits.WithLabelValues(m.Table, m.Operation, failed).Observe(m.Value)
		case "commit_retries":
			retries.WithLabelValues(m.Table).Add(m.Value)
		case "request_seconds":
			requests.WithLabelValues(m.Operation, failed).Observe(m.Value)
		case "sorted_runs":
			runs.WithLabelValues(m.Table).Set(m.Value)
		case "iceberg_lag_snapshots":
			lag.WithLabelValues(m.Table).Set(m.Value)
		}
	}
}
