package cli

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

// reading is how far a step of work has come. Each field is 0 where it is not known.
type reading struct {
	rows          int64
	read, written int64   // bytes
	share         float64 // of all the work
	atLeast       bool    // the share may be understated, as the step may skip some of the work
}

// line words a reading, such as "Loading 40%: 2,000 rows, 500 rows/s, 6s left".
func (r reading) line(title string, elapsed time.Duration) string {
	var parts []string
	perSecond := func(n int64) int64 { return int64(float64(n) / max(elapsed, progressInterval).Seconds()) }
	switch {
	case r.rows > 0:
		parts = append(parts, output.Count(r.rows, "row"), output.Count(perSecond(r.rows), "row")+"/s")
	case r.written > r.read:
		parts = append(parts, output.Size(r.written)+" written", output.Size(perSecond(r.written))+"/s")
	case r.read > 0:
		parts = append(parts, output.Size(r.read)+" read", output.Size(perSecond(r.read))+"/s")
	}
	clock := elapsed.Round(time.Second).String()
	if r.share >= 0.01 && r.share < 1 {
		title += fmt.Sprintf(" %d%%", int(100*r.share))
		left := time.Duration(float64(elapsed) * (1 - r.share) / r.share)
		if clock = max(left.Round(time.Second), time.Second).String() + " left"; r.atLeast {
			clock = "up to " + clock
		}
	}
	return title + ": " + strings.Join(append(parts, clock), ", ")
}

// meter returns the status of a step that starts now.
func meter(title string, read func() reading) func() string {
	started := time.Now()
	return func() string { return read().line(title, time.Since(started)) }
}

// extent is the most that a step can have to do. Each field is 0 where it is not known.
type extent struct {
	rows     int64
	bytes    int64 // to read
	written  int64 // bytes to write
	everyRow bool  // no row is passed over, so rows are a better measure than bytes, which are read far ahead
}

// estimate finds an extent, and may take a while.
type estimate func() extent

// inBackground returns an estimate that gives nothing until e has ended. It starts e when it is
// first asked, so work that shows no progress pays nothing.
func (e estimate) inBackground() estimate {
	var found atomic.Pointer[extent]
	found.Store(new(extent))
	start := sync.OnceFunc(func() {
		if e != nil {
			go func() { found.Store(new(e())) }()
		}
	})
	return func() extent {
		start()
		return *found.Load()
	}
}

// scanEstimate sizes up the files that a scan selects. A failure is left for the scan to report.
func scanEstimate(ctx context.Context, table *tarn.Table, opts *tarn.ScanOptions) estimate {
	return func() (e extent) {
		scan, err := table.Scan(ctx, opts)
		if err != nil {
			return e
		}
		plan, _ := scan.Explain(ctx, nil)
		e = extent{rows: opts.Limit, bytes: plan.BytesSelected, everyRow: reflect.ValueOf(opts.Filter).IsZero() && opts.Bucket == nil}
		if len(opts.Columns) == 0 && !e.everyRow { // some of the columns would be an unknown part of the bytes
			return e
		}
		type partition struct {
			Rows int64 `tarn:"row_count"`
		}
		partitions, _ := listed[partition](ctx, table, "partitions", &tarn.ScanOptions{Snapshot: opts.Snapshot, Tag: opts.Tag, At: opts.At})
		var stored int64
		for _, p := range partitions {
			stored += p.Rows
		}
		e.rows = min(cmp.Or(opts.Limit, stored), stored)
		return e
	}
}

// rewriteEstimate sizes up a rewrite of all of a table's files.
func rewriteEstimate(ctx context.Context, table *tarn.Table) estimate {
	return func() extent {
		bytes := scanEstimate(ctx, table, new(tarn.ScanOptions))().bytes
		return extent{bytes: bytes, written: bytes}
	}
}

// gauge returns the readings of a step that starts now and reads or writes the warehouse's data.
// Its rows and its estimate may be nil.
func (a *app) gauge(rows *atomic.Int64, most estimate) func() reading {
	read, written, most := a.traffic.read.Load(), a.traffic.written.Load(), most.inBackground()
	return func() reading {
		r := reading{read: a.traffic.read.Load() - read, written: a.traffic.written.Load() - written, atLeast: true}
		if rows != nil {
			r.rows = rows.Load()
		}
		switch all := most(); {
		case rows != nil && all.everyRow:
			r.share = shareOf(r.rows, all.rows)
		case all.written > 0:
			r.share = shareOf(r.read+r.written, all.bytes+all.written)
		default:
			r.share = max(shareOf(r.rows, all.rows), shareOf(r.read, all.bytes))
		}
		return r
	}
}

func shareOf(done, total int64) float64 {
	if total <= 0 {
		return 0
	}
	return float64(done) / float64(total)
}

// watch shows the progress of such a step.
func (a *app) watch(title string, most estimate) { a.stderr.show(meter(title, a.gauge(nil, most))) }

// whileMoving holds a status still while a count that has started stands, as it does when a pager
// has the screen.
func whileMoving(count *atomic.Int64, status func() string) func() string {
	var (
		last int64
		line string
	)
	return func() string {
		if now := count.Load(); now == 0 || now != last {
			last, line = now, status()
		}
		return line
	}
}
