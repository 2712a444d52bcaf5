package tarn_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// operation is a call of the public API on the table db.t.
type operation struct {
	start func(*testing.T) fixture
	call  func(fixture) error
	// halfway does the first of the two steps that the call takes, which a failure may leave done.
	halfway func(fixture) error
	// repeatable calls can be made again whatever became of the first.
	repeatable bool
}

// twoCommits starts with the rows {1 b, 3 a, 4 b} in two snapshots, unless the table keeps every row.
func twoCommits(key, partitionBy, options string) func(*testing.T) fixture {
	return func(t *testing.T) fixture {
		f := create(t, impatient(define("id BIGINT, v STRING", key, partitionBy, options)))
		f.commit(`1, "a"`, `3, "a"`)
		f.commit(`1, "b"`, `4, "b"`)
		return f
	}
}

var keyedStart, appendStart = twoCommits("id", "", "bucket=1"), twoCommits("", "", "")

func then(start func(*testing.T) fixture, step func(fixture) error) func(*testing.T) fixture {
	return func(t *testing.T) fixture {
		f := start(t)
		check(step(f))
		return f
	}
}

func loading(write *tarn.WriteOptions, commit *tarn.CommitOptions, rows ...string) func(fixture) error {
	return func(f fixture) error {
		w, err := f.NewWriter(f.ctx, write)
		if err != nil {
			return err
		}
		defer func() { _ = w.Close() }() // the store may be down
		if len(rows) > 0 {
			if err := w.Write(f.ctx, batchOf(w.Schema(), rows...)); err != nil {
				return err
			}
		}
		return errorOf(w.Commit(f.ctx, commit))
	}
}

// committingParts prepares on a sound store, since prepared files stay whatever becomes of the commit.
func committingParts(start func(*testing.T) fixture, opts *tarn.CommitOptions) operation {
	var parts []tarn.Prepared
	return operation{
		start: then(start, func(f fixture) error {
			parts = []tarn.Prepared{must(f.writer(nil, `1, "c"`).Prepare(f.ctx)), must(f.writer(nil, `1, "d"`, `5, "d"`).Prepare(f.ctx))}
			return nil
		}),
		call:       func(f fixture) error { return errorOf(f.CommitPrepared(f.ctx, parts, opts)) },
		repeatable: opts != nil,
	}
}

// mutations are those without a sweep of their own. Appends, upserts, lifts, row changes, upkeep,
// tags, publishing and the other changes to a catalog have theirs beside their other tests.
func mutations() map[string]operation {
	score := tarn.Column{Name: "score", Type: "INT"}
	addScore := func(f fixture) error { return f.Alter(f.ctx, tarn.AddColumn(score)) }
	consume := func(f fixture) error { return f.SetConsumer(f.ctx, "c", 1) }
	first, second := &tarn.CommitOptions{WriterID: "w", Checkpoint: 1}, &tarn.CommitOptions{WriterID: "w", Checkpoint: 2, Payload: []byte("offsets")}
	const columns = "id BIGINT, v STRING"
	return map[string]operation{
		"overwrite":       {start: twoCommits("", "v", ""), call: loading(overwrite, nil, `5, "a"`)},
		"dynamic buckets": {start: twoCommits("id", "", "bucket=-1 dynamic-bucket.target-row-num=2"), call: loading(nil, nil, `1, "c"`, `5, "c"`)},
		"load with upkeep": {
			start: twoCommits("id", "", "bucket=1 changelog-producer=input num-sorted-run.compaction-trigger=2 snapshot.num-retained.min=1 snapshot.num-retained.max=1"),
			call:  loading(nil, nil, `1, "c"`),
		},
		"load with a new column":  {start: keyedStart, call: loading(&tarn.WriteOptions{AddColumns: []tarn.Column{score}}, nil, `1, "c", 7`), halfway: addScore},
		"checkpoint":              {start: then(appendStart, loading(nil, first, `5, "c"`)), call: loading(nil, second, `6, "d"`), repeatable: true},
		"checkpoint without rows": {start: then(appendStart, loading(nil, first)), call: loading(nil, second), repeatable: true},
		"checkpointed parts":      committingParts(appendStart, first),
		"parts":                   committingParts(keyedStart, nil),
		"sync": {start: keyedStart, call: func(f fixture) error {
			return errorOf(f.Sync(f.ctx, inputOf(columns, 9, `1, "b"`, `3, "c"`, `5, "c"`)))
		}},
		"create and sync": {start: keyedStart, call: func(f fixture) error {
			return errorOf(f.catalog.CreateAndSync(f.ctx, "db.u", keyedText, inputOf(columns, 9, `5, "c"`)))
		}},
		"rollback": {
			start: func(t *testing.T) fixture { return rewritten(t, "") },
			call:  func(f fixture) error { return errorOf(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 1})) },
		},
		"alter":           {start: keyedStart, call: func(f fixture) error { return f.Alter(f.ctx, tarn.AddColumn(score), tarn.RenameColumn("v", "w")) }},
		"new consumer":    {start: keyedStart, call: consume, repeatable: true},
		"move consumer":   {start: then(keyedStart, consume), call: func(f fixture) error { return f.SetConsumer(f.ctx, "c", 2) }, repeatable: true},
		"delete consumer": {start: then(keyedStart, consume), call: func(f fixture) error { return f.DeleteConsumer(f.ctx, "c") }},
		"migrate": {
			start:      func(t *testing.T) fixture { return keyedStart(t).clone() },
			call:       func(f fixture) error { return errorOf(f.catalog.Migrate(f.ctx)) },
			repeatable: true,
		},
		"export": {start: keyedStart, call: func(f fixture) error {
			scan, err := f.Scan(f.ctx, nil)
			if err != nil {
				return err
			}
			return errorOf(scan.ExportLance(f.ctx, f.store, "out"))
		}},
	}
}

// state describes all that a user can see of the warehouse, having verified its tables.
func (f fixture) state() string {
	var seen []any
	cat := must(tarn.Open(f.ctx, f.store, nil))
	for _, name := range []string{"db.t", "db.u"} {
		table, err := cat.Table(f.ctx, name)
		if errors.Is(err, tarn.ErrNotFound) {
			continue
		}
		must(must(table, err).Verify(f.ctx, thorough))
		last, err := table.LastCheckpoint(f.ctx, "w")
		seen = append(seen, last, err, name, must(table.Definition(f.ctx)), must(rowsOf(f.ctx, must(table.Scan(f.ctx, nil)))))
	}
	for _, dir := range []string{f.Location() + "/consumer", f.Location() + "/tag"} {
		seen = append(seen, storedIn(f, f.store, dir))
	}
	return fmt.Sprint(seen, " exported: ", len(storedIn(f, f.store, "out.lance/_versions")))
}

// mishap is what befalls a store from one of its calls on.
type mishap string

const (
	oneFailure  mishap = "one failure"
	crash       mishap = "a crash"
	deletesOnly mishap = "an outage of all but deletes" // the worst for cleaning up after a commit in doubt
	cancelling  mishap = "cancelling"
)

// attempt is one run of an operation, on a copy of a warehouse, with a mishap at one point.
type attempt struct {
	fixture // on the sound store
	err     error

	mu      sync.Mutex
	points  int               // that were passed
	struck  storetest.Op      // the zero Op if the point was never reached
	files   map[string]string // as they are now
	changes []string          // made to the store
	deleted []string          // files, after the mishap
	later   int               // calls that began after it
	uploads int               // that have not ended
}

// bookkeeping comes and goes in steps of its own, around the commit.
var bookkeeping = regexp.MustCompile(`^__manifest/|/tarn-writers/|/schema/|/tarn-expiry/`)

var randomPart = regexp.MustCompile(`[0-9a-f-]{32,}|[01]{24}[0-9a-f]{26}|[A-Z2-7]{16,}`)

func (f fixture) attempt(contents map[string]string, opts *tarn.Options, call func(fixture) error, m mishap, point int) *attempt {
	a := &attempt{fixture: f, files: maps.Clone(contents)}
	a.store = store.Memory()
	for name, data := range contents {
		check(a.store.Put(f.ctx, name, []byte(data)))
	}
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	armed := false
	watched := storetest.Watch(uploadCounter{a.store, a}, func(op storetest.Op) error {
		if !armed {
			return nil
		}
		return a.befall(op, m, point, cancel)
	})
	f.ctx, f.store, f.catalog = ctx, watched, must(tarn.Open(ctx, watched, opts))
	f.Table = must(f.catalog.Table(ctx, f.Name()))
	armed = true
	a.err = call(f)
	return a
}

func (a *attempt) befall(op storetest.Op, m mishap, point int, cancel func()) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	deletes, after := op.Method == "Delete", a.struck != storetest.Op{}
	old, existed := a.files[op.Name]
	changes := op.Method == "Commit" || op.Method == "Put" || op.Method == "Swap" || deletes && existed
	if changes && op.Done {
		data, err := a.store.Get(a.ctx, op.Name)
		if a.files[op.Name] = string(data); err != nil {
			delete(a.files, op.Name)
		}
		if string(data) != old {
			a.changes = append(a.changes, op.Method+" "+randomPart.ReplaceAllString(op.Name, ""))
		}
	}
	switch {
	case after && op.Done:
	case after && (m == crash || m == deletesOnly && !deletes):
		return errInjected
	case after:
		if a.later++; deletes && changes && !bookkeeping.MatchString(op.Name) {
			a.deleted = append(a.deleted, op.Name)
		}
	// A call that changes nothing fails alike before and after, and a crash between two such is no news.
	case changes && op.Done || !op.Done && m != crash:
		if a.points++; a.points != point {
			return nil
		}
		if a.struck = op; m != cancelling {
			return errInjected
		}
		cancel()
	}
	return nil
}

type uploadCounter struct {
	store.Store
	attempt *attempt
}

func (s uploadCounter) Create(ctx context.Context, name string) (store.Upload, error) {
	upload, err := s.Store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	add := func(n int) {
		s.attempt.mu.Lock()
		defer s.attempt.mu.Unlock()
		s.attempt.uploads += n
	}
	add(1)
	return countedUpload{upload, sync.OnceFunc(func() { add(-1) })}, nil
}

// countedUpload relies on Watch, which follows every Commit with an Abort.
type countedUpload struct {
	store.Upload
	end func()
}

func (u countedUpload) Abort() {
	u.Upload.Abort()
	u.end()
}

// leftovers are the data files and manifests that the attempt added to tables and datasets.
func (a *attempt) leftovers(contents map[string]string) (names []string) {
	if _, published := a.files[a.Location()+"/iceberg/metadata/version-hint.text"]; published {
		return nil // and only the description of the view was cut short
	}
	for name := range a.files {
		if _, old := contents[name]; !old && !bookkeeping.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

// sweep has each mishap strike at each point of an operation in turn. The warehouse must then be as
// the result says, and the operation must succeed when it is tried again.
func sweep(t *testing.T, op operation, opts *tarn.Options, also func(*attempt), mishaps ...mishap) {
	f := op.start(t)
	contents := storedIn(f, f.store, ".")
	stateAfter := func(call func(fixture) error) string {
		a := f.attempt(contents, nil, call, oneFailure, 0)
		check(a.err)
		return a.state()
	}
	undone, done := []string{f.state()}, stateAfter(op.call)
	if op.halfway != nil {
		undone = append(undone, stateAfter(op.halfway))
	}
	states := map[string]string{} // by the changes made: most mishaps leave what the one before did
	for _, m := range mishaps {
		for point, reached := 1, true; reached; point++ {
			a := f.attempt(contents, opts, op.call, m, point)
			reached = a.points == point
			changes := fmt.Sprint(slices.Sorted(slices.Values(a.changes)))
			state, known := states[changes]
			if !known {
				state = a.state()
				states[changes] = state
			}
			allowed := undone
			switch left := a.leftovers(contents); {
			case a.err == nil:
				allowed = []string{done}
			case !reached:
				t.Error("it failed by itself")
			case errors.Is(a.err, tarn.ErrOutcomeUnknown):
				if allowed = append(slices.Clone(undone), done); len(a.deleted) > 0 {
					t.Errorf("it deleted %q", a.deleted)
				}
			case !errors.Is(a.err, errInjected) && !errors.Is(a.err, context.Canceled):
				t.Error("the cause is lost")
			case len(left) > 0 && (m == oneFailure || m == cancelling):
				t.Errorf("it left %q", left)
			}
			if !slices.Contains(allowed, state) {
				t.Errorf("the state is\n%s, want one of\n%s", state, strings.Join(allowed, "\n"))
			}
			wantEqual(t, "open uploads", a.uploads, 0)
			if also != nil {
				also(a)
			}
			if !known && !t.Failed() && (state != done || op.repeatable) {
				if err := op.call(a.through(a.store)); err != nil {
					t.Errorf("trying again: %v", err)
				}
				wantEqual(t, "the state after trying again", a.state(), done)
			}
			if t.Failed() {
				t.Fatalf("after %s at point %d, %+v, with the result: %v", m, point, a.struck, a.err)
			}
			if !reached && point == 1 && m != crash {
				t.Fatal("the operation never reached the store")
			}
		}
	}
}

func TestEveryMutationSurvivesAFaultAtAnyCall(t *testing.T) {
	all := mutations()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sweep(t, all[name], nil, nil, oneFailure, crash, deletesOnly)
		})
	}
}

// The request that timed out takes effect just after the look that found nothing.
func TestASchemaThatLandsLateIsNoFailure(t *testing.T) {
	f := create(t, keyedText)
	late := &lateStore{Store: f.store, name: f.Location() + "/schema/schema-1"}
	check(f.through(late).Alter(f.ctx, tarn.AddColumn(tarn.Column{Name: "score", Type: "INT"})))
	wantEqual(t, "columns", len(must(f.Definition(f.ctx)).Columns), 3)
}

type lateStore struct {
	store.Store
	name    string
	pending store.Upload
}

type timingOut struct{ store.Upload }

func (timingOut) Commit() error { return errInjected }
func (timingOut) Abort()        {}

func (s *lateStore) Create(ctx context.Context, name string) (store.Upload, error) {
	upload := must(s.Store.Create(ctx, name))
	if name != s.name {
		return upload, nil
	}
	if s.pending != nil {
		return upload, s.pending.Commit()
	}
	s.pending = upload
	return timingOut{upload}, nil
}
