package compact

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// With data evolution a row's id is its position, so a compaction keeps deleted rows in their
// places, and moves the vectors that hide them.

// stackTries bounds the commits of one compaction, which deletes and merges can get ahead of.
const stackTries = 10

// deepStack is the number of files at which a stack is worth rewriting, however small most are.
const deepStack = 16

// stack is the files of one range of row ids, newest first.
type stack struct {
	files       []*manifest.Entry
	first, rows int64
	bytes       int64
	dead        bool // every row is deleted
}

func (s stack) anchor() *manifest.Entry { return s.files[len(s.files)-1] }

func (s stack) same(other stack) bool {
	return s.dead == other.dead && slices.EqualFunc(s.files, other.files, func(a, b *manifest.Entry) bool { return a.File.Name == b.File.Name })
}

// span is adjacent stacks that become one file, or a dead stack that becomes none.
type span struct {
	stacks  []stack
	written []manifest.Entry
}

func (s span) files() (files []*manifest.Entry) {
	for _, stack := range s.stacks {
		files = append(files, stack.files...)
	}
	return files
}

// stacks returns those of each partition, in order of row id.
func (s state) stacks(ctx context.Context) ([][]stack, error) {
	buckets, err := s.buckets(ctx)
	if err != nil {
		return nil, err
	}
	partitions := make([][]stack, len(buckets))
	for i, entries := range buckets {
		entryOf := map[*manifest.File]*manifest.Entry{}
		for _, e := range entries {
			entryOf[&e.File] = e
		}
		stacks, err := plan.Stacks(s.view, s.splitOf(entries).Files)
		if err != nil {
			return nil, err
		}
		for _, files := range stacks {
			anchor := files.Anchor()
			deleted, err := s.deletedRows(ctx, anchor)
			if err != nil {
				return nil, err
			}
			next := stack{first: anchor.FirstRowID.Value, rows: anchor.Rows, dead: deleted == anchor.Rows}
			for _, f := range files {
				next.files, next.bytes = append(next.files, entryOf[f]), next.bytes+f.Size
			}
			partitions[i] = append(partitions[i], next)
		}
	}
	return partitions, nil
}

// pickSpans joins small stacks whose ids adjoin, up to the target size, and returns the spans that
// have enough files to be worth it.
func pickSpans(stacks []stack, o *options.Options, full, thrifty bool) (spans []span) {
	least := max(o.Compaction.MinFiles, 2)
	if full {
		least = 2
	}
	joinable := func(s stack) bool { return !s.dead && s.bytes < o.SmallFileSize() }
	for len(stacks) > 0 {
		head := stacks[0]
		n, files, rows, bytes := 1, len(head.files), head.rows, head.bytes
		for ; n < len(stacks) && joinable(head); n++ {
			s := stacks[n]
			// A 32-bit deletion vector reaches no further than MaxInt32.
			if !joinable(s) || s.first != head.first+rows || bytes >= o.TargetFileSize || rows+s.rows > math.MaxInt32 {
				break
			}
			files, rows, bytes = files+len(s.files), rows+s.rows, bytes+s.bytes
		}
		switch {
		case thrifty && !head.dead && len(head.files) < deepStack && (n < least || outweighs(head.bytes, bytes-head.bytes)):
			n = 1 // a backfill is not meant to rewrite the other columns
		case head.dead || files >= least:
			spans = append(spans, span{stacks: stacks[:n]})
		}
		stacks = stacks[n:]
	}
	return spans
}

func compactStacks(ctx context.Context, p *gate.Permit, s state, o Options, full bool) (Result, error) {
	partitions, err := s.stacks(ctx)
	if err != nil {
		return Result{}, s.explain(ctx, err)
	}
	var spans []span
	for _, stacks := range partitions {
		spans = append(spans, pickSpans(stacks, s.view.Options, full, o.Only != nil)...)
	}
	var result Result
	err = s.explain(ctx, sideBySide(ctx, len(spans), o, func(ctx context.Context, i int, memory int64) error {
		return spans[i].rewrite(ctx, p, s, memory, o.TempDir)
	}))
	if err == nil {
		result, err = commitSpans(ctx, p, s, spans, o)
	}
	var unused error // of the files that no commit has kept
	for _, span := range spans {
		unused = errors.Join(unused, write.Discard(ctx, p, commit.Changes{Added: span.written}))
	}
	if err != nil {
		return Result{}, errors.Join(err, unused)
	}
	return result, nil
}

// rewrite stores each row's versions, which would otherwise become those of the file.
func (s *span) rewrite(ctx context.Context, p *gate.Permit, from state, memory int64, tempDir string) error {
	head, schema := s.stacks[0], from.view.Schema
	if head.dead {
		return nil
	}
	out := write.Range{
		Partition: head.anchor().Partition, FirstRowID: head.first, MinSequence: math.MaxInt64,
		Schema: schema, Columns: schema.Fields, Versions: []types.Field{meta.StoredCreatedField, meta.StoredUpdatedField},
	}
	for _, stack := range s.stacks {
		out.Rows += stack.rows
	}
	files := s.files()
	for _, e := range files {
		out.MinSequence, out.MaxSequence = min(out.MinSequence, e.File.MinSequence), max(out.MaxSequence, e.File.MaxSequence)
	}
	split := plan.Given(from.splitOf(files))
	rows := read.Batches(ctx, from.view, split, read.Request{
		Schema: schema, Columns: slices.Concat(schema.Fields, []types.Field{meta.CreatedField, meta.UpdatedField}),
		Limit: -1, KeepDeleted: true, Memory: memory - memory/3, TempDir: tempDir,
	})
	e, err := out.Store(ctx, p, rows, memory/3)
	if err == nil {
		s.written = []manifest.Entry{e}
	}
	return err
}

// commitSpans outlives other commits. A delete changes no position, so only the vectors are moved
// again. A span whose files have changed is left out, and if none remains it is errs.Conflict.
func commitSpans(ctx context.Context, p *gate.Permit, s state, spans []span, o Options) (Result, error) {
	for tries := 1; ; tries++ {
		result, conflict := exchangeSpans(ctx, p, s, spans, o)
		if !errors.Is(conflict, errs.Conflict) || tries == stackTries {
			return result, conflict
		}
		var err error
		scope := s.scope
		if s, err = look(ctx, p); err != nil {
			return Result{}, err
		}
		s.scope = scope
		partitions, err := s.stacks(ctx)
		if err != nil {
			return Result{}, s.explain(ctx, err)
		}
		live := map[int64]stack{}
		for _, stack := range slices.Concat(partitions...) {
			live[stack.first] = stack
		}
		spans = slices.DeleteFunc(slices.Clone(spans), func(s span) bool {
			return slices.ContainsFunc(s.stacks, func(was stack) bool { return !was.same(live[was.first]) })
		})
		if len(spans) == 0 {
			return Result{}, conflict
		}
	}
}

func exchangeSpans(ctx context.Context, p *gate.Permit, s state, spans []span, o Options) (Result, error) {
	var x exchange
	for _, span := range spans {
		x.replaced, x.written = append(x.replaced, span.files()...), append(x.written, span.written...)
		for _, e := range span.written {
			moved := roaring.New()
			for _, stack := range span.stacks {
				positions, err := s.deletions[stack.anchor().File.Name].Load(ctx, s.view, stack.rows)
				if err != nil {
					return Result{}, s.explain(ctx, err)
				}
				moved.Or(roaring.AddOffset64(positions, stack.first-e.File.FirstRowID.Value))
			}
			x.vectors = append(x.vectors, write.Vector{Partition: e.Partition, Bucket: e.Bucket, File: e.File.Name, Positions: moved})
		}
	}
	return x.commit(ctx, p, s, o)
}

func (s state) deletedRows(ctx context.Context, f *manifest.File) (int64, error) {
	d, ok := s.deletions[f.Name]
	// Files are dropped on this answer, so a count that says "all" is checked.
	if !ok || d.Cardinality.Valid && d.Cardinality.Value < f.Rows {
		return d.Cardinality.Value, nil
	}
	positions, err := d.Load(ctx, s.view, f.Rows)
	if err != nil {
		return 0, err
	}
	return int64(positions.GetCardinality()), nil
}
