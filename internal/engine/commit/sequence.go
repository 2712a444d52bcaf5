package commit

import (
	"context"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// maxSequenceProperty is the high-water mark of a table in snapshot mode: no file of the snapshot
// has a higher sequence number. Writers trust it, so a commit raises it or drops it, never copies it.
const maxSequenceProperty = "sequence.generation.max-sequence-number"

func snapshotMode(v *gate.View) bool {
	return strings.EqualFold(v.Schema.Options["write.sequence-number-init-mode"], "snapshot")
}

// highWaterMark returns the mark that s records, if the table is in snapshot mode.
func highWaterMark(v *gate.View, s *meta.Snapshot) (mark manifest.Maybe[int64], err error) {
	if s == nil || !snapshotMode(v) {
		return mark, nil
	}
	text, ok := s.Properties[maxSequenceProperty]
	if !ok {
		return mark, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return mark, errs.New(errs.Corrupt, "read %s: the property %s is %q, not a number", meta.SnapshotPath(s.ID), maxSequenceProperty, text)
	}
	return manifest.Some(n), nil
}

// nextMark returns the mark of the snapshot that adds files to latest. Where latest has none, every
// manifest is read.
func nextMark(ctx context.Context, v *gate.View, latest *meta.Snapshot, added []manifest.Entry) (manifest.Maybe[int64], error) {
	mark, err := highWaterMark(v, latest)
	if err != nil || !snapshotMode(v) {
		return mark, err
	}
	raise := func(n int64) {
		if !mark.Valid || n > mark.Value {
			mark = manifest.Some(n)
		}
	}
	if !mark.Valid {
		manifests, err := plan.Choose(ctx, v, plan.Request{Snapshot: latest})
		if err != nil {
			return mark, err
		}
		err = eachSummary(ctx, v, manifests, func(s summary) {
			for _, partition := range s {
				for _, n := range partition.highest {
					raise(n)
				}
			}
		})
		if err != nil {
			return mark, err
		}
	}
	for i := range added {
		raise(added[i].File.MaxSequence)
	}
	return mark, nil
}
