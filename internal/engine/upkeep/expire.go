package upkeep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Retention says which snapshots stay. The latest always does, and so do those that consumers need.
type Retention struct {
	Keep      int           // the newest, whatever their age
	OlderThan time.Duration // and those that were the latest at any time this recent
	AtMost    int           // unless there are more than this many, if it is not 0
	DryRun    bool
}

// Expire removes old snapshots, and the files that only they refer to. It also finishes the work of
// an expiry that was interrupted.
//
// It reads all that it needs first. Then it writes a journal, removes the snapshots, looks for new
// holders, and only then removes files. So a snapshot that exists is whole, and whoever makes a
// holder from one is safe if the snapshot still exists afterwards.
func Expire(ctx context.Context, p *gate.Permit, r Retention) (Report, error) {
	if r.Keep < 0 || r.OlderThan < 0 {
		return Report{}, errs.New(errs.Invalid, "the number or age of the snapshots to keep is negative")
	}
	v, err := p.Recheck(ctx)
	if err != nil {
		return Report{}, err
	}
	for _, key := range []string{"changelog.num-retained.min", "changelog.num-retained.max", "changelog.time-retained"} {
		if _, ok := v.Schema.Options[key]; ok {
			return Report{}, errs.New(errs.Unsupported, "expiring snapshots apart from their changelog (option %s) is not supported", key)
		}
	}
	e := &expiry{permit: p, view: v, suspects: map[string]file{}}
	if err := e.choose(ctx, r); err != nil {
		return Report{}, err
	}
	if e.journals, err = meta.Journals(ctx, v); err != nil || len(e.journals)+len(e.own.Expired) == 0 {
		return Report{}, err
	}
	report, err := e.run(ctx, r.DryRun)
	if err == nil && !r.DryRun {
		report.log(ctx, p, "expired snapshots")
	}
	return report, err
}

type expiry struct {
	permit *gate.Permit
	view   *gate.View

	own      meta.Journal
	journals []meta.Journal // of other expiries, dead or at work
	suspects map[string]file
}

// choose fills in the expiry's own journal.
func (e *expiry) choose(ctx context.Context, r Retention) error {
	cutoff := time.Now().Add(-r.OlderThan)
	_, ids, err := history(ctx, e.view)
	if err != nil || len(ids) == 0 {
		return err
	}
	end := max(len(ids)-max(r.Keep, 1), 0)
	consumers, err := meta.Consumers(ctx, e.view)
	if err != nil {
		return err
	}
	for _, c := range consumers {
		needed, _ := slices.BinarySearch(ids, c.NextSnapshot)
		end = min(end, needed)
	}
	for chunk := range slices.Chunk(ids[:end+1], requests) {
		snapshots := make([]*meta.Snapshot, len(chunk))
		err := inParallel(ctx, len(chunk), func(ctx context.Context, i int) (err error) {
			snapshots[i], err = meta.FindSnapshot(ctx, e.view, chunk[i])
			return err
		})
		if err != nil {
			return err
		}
		for _, s := range snapshots {
			switch {
			case s == nil: // another expiry took it
				continue
			case e.own.Next == nil:
			case r.OlderThan > 0 && !s.Time().Before(cutoff) && (r.AtMost == 0 || ids[len(ids)-1]-s.ID+1 < int64(r.AtMost)):
				return nil
			default:
				e.own.Expired = append(e.own.Expired, e.own.Next)
			}
			e.own.Next = s
		}
	}
	return nil
}

// gather finds the files that may have lost their last holder, and reports whether any hold rows.
// A data file is a suspect only if a commit deleted it. One that an expiring snapshot merely adds may
// belong to a stalled writer, whose snapshot took a freed number and who will commit the file again.
func (e *expiry) gather(ctx context.Context) (data bool, err error) {
	w := &walker{view: e.view, visit: func(f file) {
		if len(e.journals) > 0 {
			f.size = 0 // it may be gone already
		}
		e.suspects[f.name], data = f, data || f.entry != nil
	}}
	for _, j := range append(e.journals, e.own) {
		for i, s := range j.Expired {
			next := j.After(i)
			err := w.metadata(ctx, holder{Snapshot: s, role: expired})
			if err == nil {
				err = w.changes(ctx, next.DeltaManifestList, next.DeltaManifestListSize, manifest.Delete, true)
			}
			if err != nil {
				return false, err
			}
			clear(w.entries)
		}
	}
	return data, nil
}

// targets returns the suspects by kind.
func (e *expiry) targets() (byKind [kinds][]target, err error) {
	for _, f := range e.suspects {
		path, err := f.path(e.view)
		if err != nil {
			return byKind, err
		}
		byKind[f.kind] = append(byKind[f.kind], target{path, f.size})
	}
	for _, targets := range byKind {
		slices.SortFunc(targets, func(a, b target) int { return cmp.Compare(a.path, b.path) })
	}
	return byKind, nil
}

func (e *expiry) run(ctx context.Context, dryRun bool) (report Report, err error) {
	data, err := e.gather(ctx)
	if err != nil {
		return Report{}, err
	}
	holders := sparing(e.view, e.suspects, data)
	var snapshots []target
	for _, s := range e.own.Expired {
		snapshots = append(snapshots, target{path: meta.SnapshotPath(s.ID)})
		holders.skip[meta.SnapshotPath(s.ID)] = true
	}
	if err := holders.take(ctx); err != nil {
		return Report{}, err
	}
	if err := report.add(ctx, e.view, snapshots); err != nil {
		return Report{}, err
	}
	report.Snapshots = report.Files
	var earliest int64
	if e.own.Next != nil {
		earliest = e.own.Next.ID
	}
	published, err := e.retire(ctx, ledger.Loss{Before: earliest}, &report, dryRun)
	if err == nil && data {
		err = sparePublished(ctx, e.view, published, earliest, e.suspects)
	}
	if err != nil {
		return Report{}, err
	}
	garbage, err := e.targets()
	if err != nil {
		return Report{}, err
	}
	if !dryRun && len(snapshots) > 0 {
		if err := e.removeSnapshots(ctx); err != nil {
			return Report{}, err
		}
		if err := holders.take(ctx); err != nil {
			return Report{}, err
		}
		if garbage, err = e.targets(); err != nil {
			return Report{}, err
		}
	}
	if err := report.add(ctx, e.view, slices.Concat(garbage[:]...)); err != nil || dryRun {
		return report, err
	}
	// A file goes before those that name it, so the journal always leads to what is left.
	for _, targets := range [][]target{slices.Concat(garbage[:manifestFile]...), garbage[manifestFile], garbage[listFile]} {
		if err := remove(ctx, e.permit, targets); err != nil {
			return Report{}, err
		}
	}
	return report, e.finish(ctx)
}

// removeSnapshots goes oldest first and one at a time, since a store may delete a batch in any
// order. A committer that finds its parent relies on the number after it never having been freed.
func (e *expiry) removeSnapshots(ctx context.Context) error {
	if err := checkpoint.Settle(ctx, e.permit); err != nil {
		return err
	}
	data, err := json.Marshal(e.own)
	if err != nil {
		return err
	}
	e.own.Path = meta.JournalPath(e.own.Next.ID, uuid.NewString())
	if err := e.permit.CreateBytes(ctx, e.own.Path, data); err != nil && !noRoom(err) {
		return fmt.Errorf("write %s: %w", e.own.Path, err)
	}
	earliest, err := meta.EarliestSnapshotID(ctx, e.view)
	if err != nil {
		return err
	}
	for i, s := range e.own.Expired {
		stays, err := e.awaitsItsWriter(ctx, s, e.own.After(i), earliest)
		if err == nil && !stays {
			err = e.permit.Delete(ctx, meta.SnapshotPath(s.ID))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// strandedGrace is how long a snapshot in a freed number is left for its writer to withdraw.
const strandedGrace = time.Minute

// awaitsItsWriter reports whether the number of s holds a snapshot that a stalled writer has just
// created there. Only by finding it still in place can that writer know that it did not land.
func (e *expiry) awaitsItsWriter(ctx context.Context, s, next *meta.Snapshot, earliest int64) (bool, error) {
	if time.Since(s.Time()).Abs() > strandedGrace {
		return false, nil
	}
	stored, err := meta.FindSnapshot(ctx, e.view, s.ID)
	if stored == nil {
		return false, err
	}
	switch {
	case !stored.Same(s):
		return true, nil
	case s.ID < earliest: // by a hint, which may be too high
		landed, err := e.buildsOn(ctx, next, s)
		return !landed, forgive(err, true)
	}
	return meta.Replaced(ctx, e.view, e.journals, s)
}

// buildsOn reports whether next directly follows s, and starts from a manifest or a file that s added.
func (e *expiry) buildsOn(ctx context.Context, next, s *meta.Snapshot) (bool, error) {
	if next.ID != s.ID+1 {
		return false, nil
	}
	added := map[string]bool{}
	w := &walker{view: e.view, visit: func(f file) { added[f.name] = true }}
	if err := w.changes(ctx, s.DeltaManifestList, s.DeltaManifestListSize, manifest.Add, false); err != nil {
		return false, err
	}
	base, err := plan.List(ctx, e.view, next.BaseManifestList, next.BaseManifestListSize)
	if err != nil || slices.ContainsFunc(base, func(m manifest.Meta) bool { return added[m.Name] }) {
		return err == nil, err
	}
	w.wants = func(name string) bool { return added[name] }
	entries, err := w.read(ctx, base) // its manifests may have been merged
	return len(entries) > 0, err
}

// raiseEarliest moves the hint past the expired snapshots, and never back: once the journal is gone,
// only the hint tells a stalled writer's snapshot from the oldest of the history. It must follow their
// removal, since Java's expiry starts at the hint, and would free numbers after a snapshot that is left.
func (e *expiry) raiseEarliest(ctx context.Context) error {
	for {
		old, err := e.view.Get(ctx, meta.EarliestHint)
		if errors.Is(err, fs.ErrNotExist) {
			old = nil
		} else if err != nil {
			return err
		} else if old == nil {
			old = []byte{}
		}
		if id := meta.ParseHint(old); id >= e.own.Next.ID {
			if _, err := e.view.Stat(ctx, meta.SnapshotPath(id)); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if err := e.permit.Swap(ctx, meta.EarliestHint, old, fmt.Append(nil, e.own.Next.ID)); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// noRoom tells when expiry does without its journal and its hint, since it is the way to make room.
// Should it then be interrupted, Clean removes the rest.
func noRoom(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// finish sets the hint, and removes the journals whose snapshots this expiry took to be gone.
func (e *expiry) finish(ctx context.Context) error {
	if e.own.Next == nil {
		return nil
	}
	if err := e.raiseEarliest(ctx); err != nil && !noRoom(err) {
		return err
	}
	var done []target
	for _, j := range append(e.journals, e.own) {
		if j.Path != "" && j.Next.ID <= e.own.Next.ID {
			done = append(done, target{path: j.Path})
		}
	}
	return remove(ctx, e.permit, done)
}
