package commit

import (
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// run is a stretch of the list that is as good as merged: full manifests in order of partition and
// bucket, and perhaps a last one that is not full. A plan for one partition opens about one
// manifest of each run.
type run struct {
	from    int
	entries int64
}

// pickMerge returns where the manifests begin that should be merged; they reach to the list's end.
//
// Runs are merged when there are manifest.merge-min-count of them. An older run takes part only
// once those after it have as many entries as it has, so an entry is rewritten a logarithmic number
// of times, and not by every merge until its manifest is full.
func pickMerge(v *gate.View, rows []manifest.Meta) (from int, ok bool) {
	o, fields := v.Options, v.Schema.PartitionFields()
	var runs []run
	var entries, deletions, untidyBytes int64
	for i := range rows {
		m := &rows[i]
		if i == 0 || !full(o, &rows[i-1]) || !precedes(fields, &rows[i-1], m) {
			runs = append(runs, run{from: i})
		}
		runs[len(runs)-1].entries += m.Added + m.Deleted
		entries, deletions = entries+m.Added+m.Deleted, deletions+m.Deleted
		if m.Deleted > 0 || !full(o, m) {
			untidyBytes += m.Size
		}
	}
	if untidyBytes >= o.ManifestFullMergeSize && (deletions > 0 || len(runs) > 1) {
		return 0, true
	}
	limit := max(o.ManifestMergeMinCount, 2)
	if len(runs) < limit {
		return 0, false
	}
	for _, r := range runs[:limit-2] {
		if entries -= r.entries; r.entries <= entries {
			return r.from, true
		}
	}
	return runs[limit-2].from, true
}

// full allows for the error of the estimate by which a manifest is ended.
func full(o *options.Options, m *manifest.Meta) bool {
	return m.Added+m.Deleted >= manifestEntries || m.Size >= o.ManifestTargetSize/2
}

// precedes reports whether the bounds of a and b are those of neighbours in a sorted run.
func precedes(fields []types.Field, a, b *manifest.Meta) bool {
	for i, f := range fields {
		leastA, mostA := partitionBounds(a, i, f.Type)
		leastB, mostB := partitionBounds(b, i, f.Type)
		if types.Compare(leastA, mostA) != 0 || types.Compare(mostA, leastB) != 0 || types.Compare(leastB, mostB) != 0 {
			return types.Compare(mostA, leastB) <= 0
		}
	}
	return a.MaxBucket.Value <= b.MinBucket.Value
}

// partitionBounds counts NULL as the least value, and bounds that cannot be read as NULL: they only
// steer merging here.
func partitionBounds(m *manifest.Meta, i int, t types.Type) (least, most types.Value) {
	s, err := m.PartitionStats.Column(i, t)
	if err != nil || s.Nulls > 0 {
		return types.Value{}, s.Max
	}
	return s.Min, s.Max
}
