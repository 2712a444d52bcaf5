package iceberg

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// show makes the view hold a stack's rows, but for the hidden ones.
func (k *bucket) show(ctx context.Context, stack plan.Stack, hidden *roaring.Bitmap) error {
	f := stack.Anchor()
	s, count := k.shown[f.Name], int64(hidden.GetCardinality())
	if s != nil && s.data != nil && s.hiddenRows(f) == count {
		if was, err := k.hidden(ctx, f); err != nil || was.Equals(hidden) {
			return err
		}
	}
	filters := k.mode() == options.NoDeletes
	if count == f.Rows || filters {
		k.drop(f.Name)
		s = nil
	}
	switch {
	case count == f.Rows:
		return nil
	case filters && count > 0:
		return k.filter(ctx, stack, hidden)
	case s != nil && s.data != nil:
		k.remove(s.deletes)
		return k.hide(ctx, &s.data.File, f.Name, hidden)
	}
	data, shared, err := k.share(ctx, stack)
	if err == nil && !shared {
		data, err = k.copy(ctx, k.newPath(f.Name, ".parquet"), k.stored(ctx, stack, read.Request{Columns: k.to.schema.Fields}))
	}
	if err == nil {
		err = k.add(ctx, data, f.FirstRowID.Value, k.view.Options.DataEvolution)
	}
	if err != nil {
		return err
	}
	return k.hide(ctx, &data, f.Name, hidden)
}

// filter shows a copy without the hidden rows.
func (k *bucket) filter(ctx context.Context, stack plan.Stack, hidden *roaring.Bitmap) error {
	f := stack.Anchor()
	visible := k.stored(ctx, stack, read.Request{Columns: k.to.schema.Fields, Positions: rows{f.Name: roaring.Flip(hidden, 0, uint64(f.Rows))}})
	if strings.HasPrefix(f.Name, patchPrefix) && k.paths[f.Name] != "" {
		return k.writePatches(ctx, visible)
	}
	path := k.newPath(f.Name, ledger.Filtered+".parquet")
	data, err := k.copy(ctx, path, visible)
	if err == nil {
		err = k.create(ctx, path+ledger.HiddenSuffix, func(out io.Writer) error {
			_, err := spec.WriteVector(out, &data, hidden)
			return err
		})
	}
	if err != nil {
		return err
	}
	return k.add(ctx, data, 0, false)
}

// hide adds the one file of deletes that a data file has, if it needs one.
func (k *bucket) hide(ctx context.Context, data *spec.File, source string, hidden *roaring.Bitmap) error {
	if hidden.IsEmpty() {
		return nil
	}
	vector, path := k.mode() == options.PuffinVectors, k.newPath(source, ".deletes.parquet")
	if vector {
		path = k.newPath(source, ".puffin")
	}
	var deletes spec.File
	err := k.create(ctx, path, func(out io.Writer) (err error) {
		if vector {
			deletes, err = spec.WriteVector(out, data, hidden)
		} else {
			deletes, err = spec.WritePositions(out, data, hidden, k.view.Options.ParquetV1)
		}
		return err
	})
	if err != nil {
		return err
	}
	deletes.URL = k.next.URLOf(path)
	return k.add(ctx, deletes, 0, false)
}

// hiddenRows returns how many of a source's rows do not show.
func (s *shown) hiddenRows(source *manifest.File) int64 {
	if s.deletes != nil {
		return s.deletes.Rows
	}
	return source.Rows - s.data.Rows
}

// hidden returns the rows that were hidden in a source of the state that is built on. The bitmap
// must not be changed.
func (k *bucket) hidden(ctx context.Context, source *manifest.File) (_ *roaring.Bitmap, err error) {
	s := k.shown[source.Name]
	switch {
	case s == nil || s.data == nil:
		return roaring.Flip(roaring.New(), 0, uint64(source.Rows)), nil
	case s.hidden != nil:
		return s.hidden, nil
	case s.hiddenRows(source) == 0:
		return roaring.New(), nil
	}
	path := k.next.PathOf(s.data.URL) + ledger.HiddenSuffix
	if s.deletes != nil {
		path = k.next.PathOf(s.deletes.URL)
	}
	var hidden *roaring.Bitmap
	if s.deletes != nil && s.deletes.BlobLength == 0 {
		hidden, err = k.readPositions(ctx, path, s.deletes.Size)
	} else if data, getErr := k.view.Get(ctx, path); getErr == nil {
		hidden, err = spec.DecodeVector(data)
	} else {
		err = getErr
	}
	if err == nil && (int64(hidden.GetCardinality()) != s.hiddenRows(source) || int64(hidden.Maximum()) >= source.Rows) {
		err = errs.New(errs.Corrupt, "it does not hide the %d rows that its manifest says", s.hiddenRows(source))
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	s.hidden = hidden
	return hidden, nil
}

// cursorRun makes a run of a cursor.
type cursorRun struct{ *datafile.Cursor }

func (cursorRun) String() string { return "position deletes" }

func (k *bucket) readPositions(ctx context.Context, path string, size int64) (*roaring.Bitmap, error) {
	file, err := datafile.Open(ctx, k.view, path, size)
	if err != nil {
		return nil, err
	}
	found := newOrigins(make([]*manifest.File, 1))
	for group := range file.RowGroups() {
		cursor, err := file.Read(ctx, group, []types.Field{spec.PositionField}, datafile.ReadOptions{})
		if err == nil {
			err = merge.Each(ctx, cursorRun{cursor}, func(b column.Batch) error {
				for _, position := range column.Values[int64](b.Columns[0].Data()) {
					found.add(int64(uint32(position)))
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return found.of(nil), nil
}
