package tarn_test

import (
	"maps"
	"runtime"
	"testing"

	"github.com/tarnlake/tarn"
)

func draining(open func(fixture) (*tarn.Scan, error)) func(fixture) error {
	return func(f fixture) error {
		scan, err := open(f)
		if err != nil {
			return err
		}
		return firstError(scan.Batches(f.ctx))
	}
}

// The budget of one byte makes all that can spill do so.
func TestCancellingIsACleanFaultAtAnyCall(t *testing.T) {
	// Promptness is counted in calls: enough to settle a commit and to clean up, and no more.
	const mostCalls = 60
	lineage := func(t *testing.T) fixture {
		f := create(t, mutableKinds["lineage"])
		f.commit(`1, 10, "p"`, `2, 20, "q"`)
		return f
	}
	all := mutations()
	maps.Copy(all, map[string]operation{
		"compact": {start: keyedStart, call: func(f fixture) error { return errorOf(f.Compact(f.ctx, fully)) }},
		"rescale": {start: keyedStart, call: func(f fixture) error { return errorOf(f.Compact(f.ctx, &tarn.CompactOptions{Buckets: 2})) }},
		"update":  {start: keyedStart, call: func(f fixture) error { return errorOf(f.setWhere("v", "c", "id < 4")) }},
		"delete":  {start: appendStart, call: func(f fixture) error { return errorOf(f.deleteWhere("id = 1")) }},
		"merge":   {start: lineage, call: func(f fixture) error { return errorOf(f.mergeRows(true, "id INT, a INT", "1, 0", "9, 0")) }},
		"expire":  {start: keyedStart, call: func(f fixture) error { return errorOf(f.Expire(f.ctx, keepOne)) }, repeatable: true},
		"clean":   {start: keyedStart, call: func(f fixture) error { return errorOf(f.Clean(f.ctx, anyAge)) }},
		"verify":  {start: keyedStart, call: func(f fixture) error { return errorOf(f.Verify(f.ctx, thorough)) }},
		"publish": {start: keyedStart, call: func(f fixture) error { return errorOf(f.PublishIceberg(f.ctx)) }, repeatable: true},
		"scan":    {start: keyedStart, call: draining(func(f fixture) (*tarn.Scan, error) { return f.Scan(f.ctx, nil) })},
		"changes": {start: keyedStart, call: draining(func(f fixture) (*tarn.Scan, error) { return f.Changes(f.ctx, nil) })},
	})
	for name, op := range all {
		t.Run(name, func(t *testing.T) {
			opts := &tarn.Options{Memory: 1, TempDir: t.TempDir()}
			defer wantNoNewGoroutines(t, runtime.NumGoroutine())
			sweep(t, op, opts, func(a *attempt) {
				if wantFiles(t, opts.TempDir, nil); a.later > mostCalls {
					t.Errorf("it made %d more calls", a.later)
				}
			}, cancelling)
		})
	}
}
