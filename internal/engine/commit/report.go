package commit

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/observe"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// report tells the program how a commit ended. One that needed no snapshot has no metrics.
func (c *committer) report(ctx context.Context, s *meta.Snapshot, took time.Duration, err error) {
	o, kind := c.permit.Observer, strings.ToLower(c.kind())
	var details []any
	if c.options.Writer != "" {
		details = []any{"writer", c.options.Writer, "checkpoint", c.options.Checkpoint.Number}
	}
	switch {
	case errors.Is(err, checkpoint.ErrRepeated):
		o.Log(ctx, slog.LevelInfo, "skipped a checkpoint that was committed before", details...)
		return
	case errors.Is(err, errAdvanced):
		o.Log(ctx, slog.LevelInfo, "recorded a checkpoint without rows", details...)
		return
	case err == nil:
		o.Log(ctx, slog.LevelInfo, "committed", append(details, "snapshot", s.ID, "kind", kind,
			"files", len(c.Added), "retries", c.lostRaces, "took", took)...)
	}
	o.Measure(observe.Metric{Name: observe.CommitSeconds, Operation: kind, Value: took.Seconds(), Failed: err != nil})
	o.Measure(observe.Metric{Name: observe.CommitRetries, Operation: kind, Value: float64(c.lostRaces), Failed: err != nil})
}
