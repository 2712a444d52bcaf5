package plan

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// Java can switch deletion vectors on for a keyed table that has rows. No vector marks what the files
// from before then replaced, so their buckets must still be merged, with their part of level 0.

// Unmarked is the files of a bucket that were written before deletion vectors were switched on.
type Unmarked struct {
	schemas map[int64]bool
	// Unsettled says that one of them is on level 0, or above an older level.
	Unsettled bool
}

// Any reports whether there is such a file.
func (u Unmarked) Any() bool { return len(u.schemas) > 0 }

// FindUnmarked looks at the files of one bucket. It refuses those that no merge can put right.
func FindUnmarked(ctx context.Context, v *gate.View, files []*manifest.File, deletions map[string]Deletion) (u Unmarked, err error) {
	if !v.Options.DeletionVectors || !v.Schema.Keyed() {
		return u, nil
	}
	var top int32
	for _, f := range files {
		top = max(top, f.Level)
	}
	for _, f := range files {
		was, err := v.OptionsByID(ctx, f.SchemaID)
		if err != nil {
			return u, err
		}
		if was.DeletionVectors {
			continue
		}
		if u.schemas == nil {
			u.schemas = map[int64]bool{}
		}
		u.schemas[f.SchemaID], u.Unsettled = true, u.Unsettled || f.Level == 0 || f.Level < top
		if f.Level == 0 || f.Level == top {
			continue
		}
		rules, err := v.Schema.MergeRules()
		if err != nil {
			return u, err
		}
		// Java marks only the newest row of a key, so an older one may have outlived a delete. And
		// without lookups a level holds only a part of a folded row.
		if _, marked := deletions[f.Name]; marked || !was.Lookup && !rules.Plain() {
			return u, errs.New(errs.Unsupported,
				"deletion-vectors.enabled was switched on without a full compaction, and it is not known which rows %s replaces", f.Name)
		}
	}
	return u, nil
}

// maySwitch reports whether some files may be from before deletion vectors.
func (p *planner) maySwitch() bool { return p.view.Options.DeletionVectors && p.view.Schema.ID > 0 }

// visible returns the files of one bucket that a read needs. If hide, level 0 is still to be left out.
func (p *planner) visible(ctx context.Context, files []packedFile, deletions map[string]Deletion, hide bool) ([]packedFile, error) {
	if !p.maySwitch() {
		return p.pruneByValues(files, false), nil
	}
	unpacked := splitOf(files).Files
	u, err := FindUnmarked(ctx, p.view, unpacked, deletions)
	if err != nil {
		return nil, err
	}
	kept := slices.Clone(files)[:0]
	for i, f := range unpacked {
		if !hide || f.Level > 0 || u.schemas[f.SchemaID] {
			kept = append(kept, files[i])
		}
	}
	if p.Report.skip(fileLevel, int64(len(files)-len(kept))); len(kept) == 0 {
		return nil, nil
	}
	return p.pruneByValues(kept, u.Any()), nil
}
