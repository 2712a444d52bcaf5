package upkeep

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/unfinished"
	"github.com/tarnlake/tarn/store"
)

// Clean removes the files older than age that no holder refers to. Only their age protects the
// files of a commit that is yet to land. It looks in the directories where Paimon and the Iceberg
// view keep such files. From the table's other directories it takes only Tarn's temporary files.
func Clean(ctx context.Context, p *gate.Permit, age time.Duration, dryRun bool) (report Report, err error) {
	if age < 0 {
		return Report{}, errs.New(errs.Invalid, "the age of the files to remove is negative")
	}
	v, err := p.Recheck(ctx)
	if err != nil {
		return Report{}, err
	}
	// Listing comes first, so the census sees every commit that was made before the listing ended.
	s := sweep{view: v, cutoff: time.Now().Add(-age), suspects: map[string][]target{}}
	if err := s.all(unfinished.Show(ctx)); err != nil {
		return Report{}, err
	}
	depths := map[string]int{".": 0, "schema": 0, "tag": 0, "consumer": 0, meta.JournalDir: 0, checkpoint.Dir: 1}
	for _, dir := range slices.Sorted(maps.Keys(depths)) {
		if err := s.temporaries(unfinished.Show(ctx), dir, depths[dir]); err != nil {
			return Report{}, err
		}
	}
	// The files of a lost snapshot are the means to restore it.
	if err := checkHistory(ctx, v); err != nil {
		return Report{}, err
	}
	if err := sparing(v, s.suspects, true).take(ctx); err != nil {
		return Report{}, err
	}
	if err := s.visitView(ctx, func(name string) { delete(s.suspects, name) }); err != nil {
		return Report{}, err
	}
	orphans := slices.Concat(slices.Collect(maps.Values(s.suspects))...)
	if err := report.add(ctx, v, orphans); err != nil || dryRun {
		return report, err
	}
	if err = remove(ctx, p, orphans); err == nil {
		report.log(ctx, p, "removed orphan files")
	}
	return report, err
}

// sweep lists the files that are old enough.
type sweep struct {
	view     *gate.View
	cutoff   time.Time
	suspects map[string][]target // by name
}

func (s *sweep) all(ctx context.Context) error {
	for _, dir := range []string{"manifest", "index", "statistics", "snapshot"} {
		if err := s.files(ctx, dir); err != nil {
			return err
		}
	}
	if err := ledger.Walk(ctx, s.view, func(dir string) error { return s.files(ctx, dir) }); err != nil {
		return err
	}
	return s.partitions(ctx, path.Clean(s.view.Options.DataDirectory), len(s.view.Schema.PartitionKeys))
}

func (s *sweep) partitions(ctx context.Context, dir string, depth int) error {
	var below []string
	for info, err := range s.view.List(ctx, dir) {
		if err != nil {
			return err
		}
		if info.IsDir && (depth > 0 && strings.Contains(info.Name, "=") || depth == 0 && strings.HasPrefix(info.Name, "bucket-")) {
			below = append(below, path.Join(dir, info.Name))
		}
	}
	for _, dir := range below {
		var err error
		if depth == 0 {
			err = s.files(ctx, dir)
		} else {
			err = s.partitions(ctx, dir, depth-1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sweep) files(ctx context.Context, dir string) error {
	for info, err := range s.view.List(ctx, dir) {
		if err != nil {
			return err
		}
		name := dir + "/" + info.Name
		if !strings.HasPrefix(name, "snapshot/snapshot-") && name != meta.LatestHint && name != meta.EarliestHint {
			s.suspect(name, info)
		}
	}
	return nil
}

// temporaries looks in a directory, and that many levels below it.
func (s *sweep) temporaries(ctx context.Context, dir string, depth int) error {
	for info, err := range s.view.List(ctx, dir) {
		if name := path.Join(dir, info.Name); err == nil && info.IsDir && depth > 0 {
			err = s.temporaries(ctx, name, depth-1)
		} else if unfinished.Is(info.Name) {
			s.suspect(name, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sweep) suspect(name string, info store.Info) {
	if !info.IsDir && !info.ModTime.IsZero() && !info.ModTime.After(s.cutoff) {
		s.suspects[info.Name] = append(s.suspects[info.Name], target{name, info.Size})
	}
}
