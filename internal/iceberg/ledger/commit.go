package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// Forget takes out of the history all but the newest keep snapshots, and those made from the table's
// snapshots before floor. The current snapshot stays, and so does one that a tag names.
func (v *Version) Forget(keep int, floor int64) {
	from := max(len(v.Log)-keep, 0)
	for from < len(v.Log)-1 && OriginOf(v.Find(v.Log[from].SnapshotID)).SnapshotID < floor {
		from++
	}
	v.Log, v.Properties[floorKey] = v.Log[from:], strconv.FormatInt(floor, 10)
	snapshots, schemas := map[int64]bool{}, map[int64]bool{v.CurrentSchemaID: true}
	for _, e := range v.Log {
		snapshots[e.SnapshotID] = true
	}
	for _, r := range v.Refs {
		snapshots[r.SnapshotID] = true
	}
	v.Snapshots = slices.DeleteFunc(v.Snapshots, func(s *spec.Snapshot) bool { return !snapshots[s.ID] })
	for _, s := range v.Snapshots {
		schemas[s.SchemaID] = true
	}
	v.Schemas = slices.DeleteFunc(v.Schemas, func(s spec.Schema) bool { return !schemas[s.ID] })

	// A reader may hold on to a version for as long as its snapshot lasts, or have just read the hint.
	oldest := v.Number - 1
	if len(v.Log) > 0 {
		oldest = max(min(oldest, OriginOf(v.Find(v.Log[0].SnapshotID)).Version), oldest-2*int64(keep))
	}
	v.Properties[oldestKey] = strconv.FormatInt(max(oldest, v.number(oldestKey)), 10)
}

// Commit stores next, which was made from last. If another version came first the error is
// errs.Conflict. The permit's files are kept unless the version is sure not to need them.
func Commit(ctx context.Context, p *gate.Permit, last, next *Version) (err error) {
	next.LastUpdated = max(time.Now().UnixMilli(), last.LastUpdated+1)
	if n := len(next.Log); n > 0 {
		next.LastUpdated = max(next.LastUpdated, next.Log[n-1].TimeMillis)
	}
	if next.JSON, err = json.Marshal(&next.Metadata); err != nil {
		return err
	}
	if now, err := p.Recheck(ctx); err != nil {
		return err
	} else if now.Options.Iceberg.Mode == options.NoView {
		return errs.New(errs.Conflict, "the Iceberg view was switched off")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	path := versionPath(next.Number)
	if err = p.CreateBytes(ctx, path, next.JSON); errors.Is(err, fs.ErrExist) {
		return errs.New(errs.Conflict, "another process published first")
	}
	if p.Owns(path) { // the store was asked to make it visible
		p.Keep(p.Owned()...)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if err := next.Announce(ctx, p); err != nil || next.Announced() {
		return err
	}
	// A later version is out. This one may have taken a number that had been freed, unless that has its work.
	current, err := Load(ctx, p.View)
	if err != nil {
		return err
	}
	head := next.Head()
	if head == nil || OriginOf(head).Version != next.Number || !slices.ContainsFunc(current.Snapshots, func(s *spec.Snapshot) bool { return s.List == head.List }) {
		return errs.New(errs.Conflict, "another process published later")
	}
	return nil
}

// Announce raises the hint to the version, unless it is there or beyond.
func (v *Version) Announce(ctx context.Context, p *gate.Permit) (err error) {
	for !v.Announced() {
		if hinted(v.hint) > v.Number {
			// A hint that names no file is damage, and no reason to stay behind.
			if later, err := newestListed(ctx, p.View); err != nil || later > v.Number {
				return err
			}
		}
		hint := strconv.AppendInt(nil, v.Number, 10)
		if err := p.Swap(ctx, hintPath, v.hint, hint); err == nil {
			v.hint = hint
			return nil
		} else if !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("write %s: %w", hintPath, err)
		}
		if v.hint, err = get(ctx, p.View, hintPath); err != nil {
			return err
		}
	}
	return nil
}

// Announced reports whether the hint named the version when it was last seen.
func (v *Version) Announced() bool { return hinted(v.hint) == v.Number }

// Loss is what a table is about to remove.
type Loss struct {
	Before int64  // the snapshots before this one
	Tag    string // if not empty
}

// Retire takes a loss out of the view, and returns the version that is left. It always commits one,
// so that a publisher that is at work learns of the loss before it commits. Before each try it shows
// the garbage to measure. The permit owns no file.
func Retire(ctx context.Context, p *gate.Permit, loss Loss, dryRun bool, measure func(Garbage) error) (*Version, error) {
	for {
		last, err := Load(ctx, p.View)
		if err != nil || last.Number == 0 {
			return last, err
		}
		next := last.Next()
		if loss.Tag != "" && loss.Tag != spec.Main {
			delete(next.Refs, loss.Tag)
			delete(next.Properties, TagsKey) // the name may have gone to a new tag already
		}
		next.Forget(p.Options.Iceberg.History, max(loss.Before, last.Floor()))
		garbage, err := Unused(ctx, p.View, last, next)
		if err == nil {
			err = measure(garbage)
		}
		if err == nil && !dryRun {
			if err = Commit(ctx, p, last, next); err == nil {
				return next, garbage.Remove(ctx, p)
			}
		}
		if !errors.Is(err, errs.Conflict) {
			return next, err
		}
		if now, err := p.Recheck(ctx); err != nil || now.Options.Iceberg.Mode == options.NoView {
			return new(Version), err
		}
	}
}

// Remove deletes the view. Readers lose the hint first, and the versions before the files they name.
func Remove(ctx context.Context, p *gate.Permit) error {
	if CheckRoom(p.Options.DataDirectory) != nil {
		return nil //nolint:nilerr // what lies there is the table's
	}
	var versions, others []string
	err := Walk(ctx, p.View, func(dir string) error {
		for info, err := range p.List(ctx, dir) {
			if err != nil {
				return err
			}
			if _, ok := versionNumber(info.Name); ok {
				versions = append(versions, dir+"/"+info.Name)
			} else if !info.IsDir {
				others = append(others, dir+"/"+info.Name)
			}
		}
		others = append(others, dir)
		return nil
	})
	if err != nil || len(versions) == 0 && len(others) == 1 {
		return err
	}
	return deleteAll(ctx, p, slices.Concat([]string{hintPath}, versions, others, []string{DataDir, Dir}))
}

// Walk calls visit for each directory in which the view may have files.
func Walk(ctx context.Context, v *gate.View, visit func(dir string) error) error {
	dirs := []string{MetadataDir}
	for info, err := range v.List(ctx, DataDir) {
		if err != nil {
			return err
		}
		if info.IsDir {
			dirs = append(dirs, DataDir+"/"+info.Name)
		}
	}
	for _, dir := range dirs {
		if err := visit(dir); err != nil {
			return err
		}
	}
	return nil
}

func deleteAll(ctx context.Context, p *gate.Permit, paths []string) error {
	for batch := range slices.Chunk(paths, 1000) {
		if err := p.Delete(ctx, batch...); err != nil {
			return err
		}
	}
	return nil
}
