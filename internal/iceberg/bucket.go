package iceberg

import (
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

type batches = iter.Seq2[column.Batch, error]

// bucket brings one bucket of the view from one state to the next. It serves one goroutine.
type bucket struct {
	*builder
	partition     spec.Tuple
	before, after plan.Split
	shown         map[string]*shown // by the name of the source; one whose rows are all hidden has none
	paths         map[string]string // of the patches that are read
	working       bool              // it has one of the builder's workers
}

// shown is the entries that stand for one source: a file or a stack of the table, or a patch.
type shown struct {
	data, deletes *spec.Entry
	hidden        *roaring.Bitmap // once loaded
}

func (k *bucket) enterShown(source string, e *spec.Entry) {
	s := k.shown[source]
	if s == nil {
		s = new(shown)
		k.shown[source] = s
	}
	if e.Content == spec.Data {
		s.data = e
	} else {
		s.deletes = e
	}
}

func (k *bucket) drop(source string) {
	if s := k.shown[source]; s != nil {
		k.remove(s.data)
		k.remove(s.deletes)
		delete(k.shown, source)
	}
}

// difference sorts the files into those of one state only and those of both. One that moved to
// another level, or got another deletion vector, is both added and removed.
func (k *bucket) difference() (added, removed, kept []*manifest.File) {
	levels := make(map[string]int32, len(k.before.Files))
	for _, f := range k.before.Files {
		levels[f.Name] = f.Level
	}
	for _, f := range k.after.Files {
		if level, ok := levels[f.Name]; ok && level == f.Level && k.before.Deletions[f.Name] == k.after.Deletions[f.Name] {
			kept = append(kept, f)
			delete(levels, f.Name)
		} else {
			added = append(added, f)
		}
	}
	for _, f := range k.before.Files {
		if _, ok := levels[f.Name]; ok {
			removed = append(removed, f)
		}
	}
	return added, removed, kept
}

func (k *bucket) update(ctx context.Context) error {
	defer func() {
		if k.working {
			<-k.workers
		}
	}()
	if !k.to.schema.Keyed() {
		return k.updateStacks(ctx, true)
	}
	apart, err := read.LookedUp(ctx, k.view, k.after)
	if err != nil {
		return err
	}
	if !apart {
		return k.updateKeys(ctx)
	}
	wereApart, err := read.LookedUp(ctx, k.view, k.before)
	if err != nil {
		return err
	}
	return k.updateStacks(ctx, wereApart)
}

// updateStacks serves a bucket whose stacks are read each on its own. Those that have not changed
// stay as they are, if that was so before too.
func (k *bucket) updateStacks(ctx context.Context, wereApart bool) error {
	before, err := plan.Stacks(k.view, k.before.Files)
	if err != nil {
		return err
	}
	after, err := plan.Stacks(k.view, k.after.Files)
	if err != nil {
		return err
	}
	old, stays := make(map[string]plan.Stack, len(before)), make(map[string]bool, len(after))
	for _, stack := range before {
		old[stack.Anchor().Name] = stack
	}
	for _, stack := range after {
		name := stack.Anchor().Name
		stays[name] = slices.EqualFunc(old[name], stack, func(a, b *manifest.File) bool { return a.Name == b.Name })
	}
	for source := range k.shown {
		if !stays[source] {
			k.drop(source)
		}
	}
	for _, stack := range after {
		name := stack.Anchor().Name
		if stays[name] && wereApart && k.before.Deletions[name] == k.after.Deletions[name] {
			continue
		}
		if err := k.showAlone(ctx, stack); err != nil {
			return err
		}
	}
	return nil
}

// showAlone shows a stack whose keys, if it has any, are in no other.
func (k *bucket) showAlone(ctx context.Context, stack plan.Stack) error {
	f := stack.Anchor()
	hidden, err := k.after.Deletions[f.Name].Load(ctx, k.view, f.Rows)
	if err != nil {
		return err
	}
	if k.to.schema.Keyed() && f.MayRetract() {
		var position uint32
		for b, err := range k.stored(ctx, stack, read.Request{Columns: []types.Field{meta.KindField}}) {
			if err != nil {
				return err
			}
			for _, kind := range column.Values[int8](b.Columns[0].Data()) {
				if merge.IsRetraction(kind) {
					hidden.Add(position)
				}
				position++
			}
		}
	}
	return k.show(ctx, stack, hidden)
}

// work waits for the bucket's turn to hold rows, and returns the memory that it may take.
func (k *bucket) work() int64 {
	if !k.working {
		k.workers <- struct{}{}
		k.working = true
	}
	return max(k.Memory/int64(cap(k.workers)), 4)
}

// read reads some files of the bucket together, with a quarter of its memory.
func (k *bucket) read(ctx context.Context, files []*manifest.File, req read.Request) batches {
	if req.Schema == nil {
		req.Schema = k.to.schema
	}
	req.Limit, req.Memory, req.TempDir, req.Paths = -1, k.work()/4, k.TempDir, k.paths
	split := k.after
	split.Files = files
	return read.Batches(ctx, k.view, plan.Given(split), req)
}

// stored reads a stack's rows as they are stored, with none replaced or deleted.
func (k *bucket) stored(ctx context.Context, stack plan.Stack, req read.Request) batches {
	keyless := *k.to.schema
	keyless.PrimaryKeys = nil
	req.Schema, req.KeepDeleted = &keyless, true
	return k.read(ctx, stack, req)
}
