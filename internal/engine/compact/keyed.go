package compact

import (
	"cmp"
	"slices"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

type keyedFile struct {
	*manifest.Entry
	keys binrow.Range
}

func (f keyedFile) mayRetract() bool { return f.File.MayRetract() }

// tree is the sorted runs of a bucket, newest first: each file of level 0, then each higher level.
type tree struct {
	runs  [][]keyedFile
	sizes []runSize
}

func treeOf(entries []*manifest.Entry, key []types.Field) (t tree, err error) {
	entries = slices.SortedStableFunc(slices.Values(entries), func(a, b *manifest.Entry) int {
		return cmp.Or(cmp.Compare(a.File.Level, b.File.Level), cmp.Compare(b.File.MaxSequence, a.File.MaxSequence))
	})
	for i, e := range entries {
		keys, err := e.File.KeyRange(key)
		if err != nil {
			return tree{}, err
		}
		if level := e.File.Level; i == 0 || level == 0 || level != entries[i-1].File.Level {
			t.runs, t.sizes = append(t.runs, nil), append(t.sizes, runSize{level: level})
		}
		last := len(t.runs) - 1
		t.runs[last] = append(t.runs[last], keyedFile{e, keys})
		t.sizes[last].bytes += e.File.Size
	}
	return t, nil
}

// entangled reports whether a key may have one sequence number both in the first n runs and in a
// later one. Java's racing writers leave such ties. A read settles them by the files that hold the
// rows, so rewriting only one side could change the winner.
func (t tree) entangled(n int) bool {
	taken := slices.Concat(t.runs[:n]...)
	return slices.ContainsFunc(slices.Concat(t.runs[n:]...), func(left keyedFile) bool {
		return slices.ContainsFunc(taken, func(f keyedFile) bool {
			return f.File.MinSequence <= left.File.MaxSequence && left.File.MinSequence <= f.File.MaxSequence && f.keys.Overlaps(left.keys)
		})
	})
}

// joined returns the tree with the files that one commit left on level 0 as the one run that they are.
func (t tree) joined() (j tree) {
	for i, run := range t.runs {
		f, last := run[0], len(j.runs)-1
		if i == 0 || f.File.Level > 0 || slices.ContainsFunc(j.runs[last], func(other keyedFile) bool {
			return f.File.MinSequence != other.File.MinSequence || f.File.MaxSequence != other.File.MaxSequence || f.keys.Overlaps(other.keys)
		}) {
			j.runs, j.sizes, last = append(j.runs, nil), append(j.sizes, runSize{level: f.File.Level}), last+1
		}
		j.runs[last] = append(j.runs[last], run...)
		j.sizes[last].bytes += t.sizes[i].bytes
	}
	return j
}

// raise gives the oldest runs of level 0 the highest free levels, where they outweigh the first n.
// A merge must take all that stays on level 0, and would otherwise copy a large load for a few upserts.
func (t tree) raise(n int, top int32) {
	i, free := len(t.runs)-1, top
	if slices.ContainsFunc(t.runs[i], keyedFile.mayRetract) {
		free-- // readers of the top level alone expect no retraction there
	}
	for ; i >= 0 && t.sizes[i].level > 0; i-- {
		free = t.sizes[i].level - 1
	}
	taken := int64(bytesOf(t.sizes[:n]))
	for ; i >= n && free > 1 && outweighs(t.sizes[i].bytes, taken) && !t.entangled(i) && !t.entangled(i+1); i-- {
		t.sizes[i].level, free = free, free-1
	}
}

// due returns the tree as it is to be, and how many of its runs to merge.
func (t tree) due(o *options.Options, thrifty bool) (_ tree, n int) {
	if len(t.runs) < o.Compaction.Trigger {
		return t, 0
	}
	j := t.joined()
	n = max(pickUniversal(j.sizes, o.Compaction), 1)
	// Leaving a tiny run out would only bring the next compaction forward.
	for thrifty && n < len(j.runs)-1 && j.sizes[n].bytes <= freeBytes {
		n++
	}
	// One run alone is only moved. That pays where other engines count each of its files as a run.
	if n == 1 && len(j.runs) == len(t.runs) {
		return t, 0
	}
	j.raise(n, o.TopLevel)
	return j, n
}

// addKeyed adds what one bucket of a keyed table needs.
func (w *work) addKeyed(entries []*manifest.Entry, v *gate.View, full, thrifty bool) error {
	o := v.Options
	rules, err := v.Schema.MergeRules()
	if err != nil {
		return err
	}
	t, err := treeOf(entries, v.Schema.KeyFields())
	if err != nil {
		return err
	}
	n := len(t.runs)
	if !full {
		if t, n = t.due(o, thrifty); n == 0 {
			return nil
		}
	}
	level, n := outputLevel(t.sizes, n, o.TopLevel)
	for t.entangled(n) || n < len(t.runs) && !rules.FoldsRetractionsEarly() && slices.ContainsFunc(slices.Concat(t.runs[:n]...), keyedFile.mayRetract) {
		level, n = outputLevel(t.sizes, n+1, o.TopLevel)
	}
	for i := n; i < len(t.runs); i++ {
		for _, f := range t.runs[i] {
			if raised := t.sizes[i].level; raised != f.File.Level {
				w.moves = append(w.moves, move{f.Entry, raised})
			}
		}
	}
	files := slices.Concat(t.runs[:n]...)
	// A retraction has done its work once no older run is left.
	keep := n < len(t.runs) || rules.KeepsRetractions()
	if n == 1 && t.sizes[0].level == level && (keep || !slices.ContainsFunc(files, keyedFile.mayRetract)) {
		return nil
	}
	w.merge(files, rewrite{level: level, keepRetractions: keep}, o.SmallFileSize(), func(keyedFile) bool { return false })
	return nil
}

// merge makes files one sorted run. A large file that shares no key with another is moved as it
// is, unless it is stale, and whatever lies between two such files is one rewrite.
func (w *work) merge(files []keyedFile, like rewrite, smallSize int64, stale func(keyedFile) bool) {
	movable := func(f keyedFile) bool { return (like.keepRetractions || !f.mayRetract()) && !stale(f) }
	settle := func(stretch []keyedFile) {
		switch {
		case len(stretch) == 0:
		case len(stretch) > 1 || !movable(stretch[0]):
			r := like
			for _, f := range stretch {
				r.files = append(r.files, f.Entry)
			}
			w.rewrites = append(w.rewrites, r)
		case stretch[0].File.Level != like.level:
			w.moves = append(w.moves, move{stretch[0].Entry, like.level})
		}
	}
	slices.SortFunc(files, func(a, b keyedFile) int { return binrow.CompareKeys(a.keys.Min, b.keys.Min) })
	start := 0
	for i := 0; i < len(files); {
		n := binrow.Chained(files[i:], func(f keyedFile) binrow.Range { return f.keys })
		if n == 1 && files[i].File.Size >= smallSize && movable(files[i]) {
			settle(files[start:i])
			settle(files[i : i+1])
			start = i + 1
		}
		i += n
	}
	settle(files[start:])
}
