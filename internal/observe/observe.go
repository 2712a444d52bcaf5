// Package observe carries a program's logger and metrics hook to the code that has something to tell.
package observe

import (
	"context"
	"log/slog"
)

// The names of metrics. They are public: see tarn.Metric.
const (
	CommitSeconds  = "commit_seconds"
	CommitRetries  = "commit_retries"
	RequestSeconds = "request_seconds"
	SortedRuns     = "sorted_runs"
	IcebergLag     = "iceberg_lag_snapshots"
)

// Metric is one measurement.
type Metric struct {
	Name, Table, Operation string
	Value                  float64
	Failed                 bool
}

// Observer tells a program of one table, or of a whole warehouse. Its zero value tells nobody.
type Observer struct {
	Logger  *slog.Logger
	Metrics func(Metric)
	Table   string
}

// Log writes a record, which names the table.
func (o Observer) Log(ctx context.Context, level slog.Level, message string, args ...any) {
	if o.Logger == nil {
		return
	}
	if o.Table != "" {
		args = append([]any{"table", o.Table}, args...)
	}
	o.Logger.Log(ctx, level, message, args...)
}

// Measure reports a metric of the table.
func (o Observer) Measure(m Metric) {
	if m.Table = o.Table; o.Metrics != nil {
		o.Metrics(m)
	}
}
