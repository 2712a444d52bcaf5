package datafile

import (
	"context"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Page is some rows of one column, and what the file proves about them.
type Page struct {
	Rows  RowRange
	Stats types.Stats
}

// Pages returns what the page index proves about a top-level scalar field in one row group, in row
// order. Without an index it is one Page, with the row group's Stats. The result is shared, and
// must not be changed.
func (f *File) Pages(ctx context.Context, group int, field types.Field) ([]Page, error) {
	if n := f.columns[field.Name]; n.holdsScalar(field.Type) && f.Rows(group) > 0 {
		id := chunkID{group, n.leaf}
		if p := f.kept.get(id).pages; p != nil && p.typ.Equal(field.Type) {
			return p.pages, nil
		}
		pages := []Page{{RowRange{0, f.Rows(group)}, f.Stats(group, field)}}
		if c := f.chunk(id); c.ColumnIndexLength != 0 && c.OffsetIndexLength != 0 {
			var err error
			if pages, err = f.readPages(ctx, id, field, pages[0].Stats); err != nil {
				return nil, f.failure(fmt.Errorf("row group %d: %w", group, err))
			}
		}
		f.kept.keepPages(id, field.Type, pages)
		return pages, nil
	}
	return []Page{{RowRange{0, f.Rows(group)}, f.Stats(group, field)}}, nil
}

func (f *File) readPages(ctx context.Context, id chunkID, field types.Field, whole types.Stats) ([]Page, error) {
	if f.kept.get(id).offsets == nil {
		if err := f.loadOffsets(ctx, []chunkID{id}); err != nil {
			return nil, err
		}
	}
	x, n := f.kept.get(id).offsets, f.columns[field.Name]
	index, err := f.readColumnIndex(ctx, id, len(x.pages))
	var pages []Page
	if err == nil {
		pages, err = f.describePages(x, index, n, field.Type)
	}
	if err == nil && !agree(pages, whole, n) {
		err = errors.New("it disagrees with the footer")
	}
	if err != nil {
		return nil, fmt.Errorf("the column index of %q: %w", field.Name, err)
	}
	return pages, nil
}

func (f *File) readColumnIndex(ctx context.Context, id chunkID, pages int) (*format.ColumnIndex, error) {
	c := f.chunk(id)
	at := extent{c.ColumnIndexOffset, c.ColumnIndexOffset + int64(c.ColumnIndexLength)}
	if !f.holds(at) {
		return nil, errors.New("it lies outside the file")
	}
	data, err := f.bytesAt(ctx, at)
	if err != nil {
		return nil, err
	}
	if !f.indexIntact(id, footer.ColumnIndex, data) {
		return nil, errors.New("it fails its checksum")
	}
	index := new(format.ColumnIndex)
	if _, err := footer.Decode(data, index); err != nil {
		return nil, err
	}
	if len(index.NullPages) != pages || len(index.MinValues) != pages || len(index.MaxValues) != pages ||
		len(index.NullCounts) != pages && len(index.NullCounts) != 0 {
		return nil, errors.New("it has the wrong number of pages")
	}
	return index, nil
}

func (f *File) describePages(x *offsetIndex, index *format.ColumnIndex, n *fileNode, t types.Type) ([]Page, error) {
	stored := make([][]byte, 0, 2*len(x.pages))
	for i, onlyNulls := range index.NullPages {
		if !onlyNulls {
			stored = append(stored, index.MinValues[i], index.MaxValues[i])
		}
	}
	var values []types.Value
	if f.typeOrdered(n, t) {
		values = decodeBounds(t, n, stored)
	}
	pages := make([]Page, 0, len(x.pages))
	for i, onlyNulls := range index.NullPages {
		p := Page{RowRange{x.firstRow(i), x.firstRow(i + 1)}, types.UnknownStats}
		rows := p.Rows.To - p.Rows.From
		if len(index.NullCounts) > 0 {
			p.Stats.Nulls = max(index.NullCounts[i], -1)
		}
		// Writers also mark a page as null for having no bounds: when it has only NaN, or when
		// statistics are off. So only the count proves that it is.
		nulls := p.Stats.Nulls
		if nulls > rows || nulls > 0 && n.def == 0 || onlyNulls && nulls >= 0 && nulls < rows && !t.IsFloat() {
			return nil, fmt.Errorf("page %d has the wrong number of nulls", i)
		}
		if n.def == 0 {
			p.Stats.Nulls = 0
		}
		if !onlyNulls && values != nil {
			var ordered bool
			if p.Stats.Min, p.Stats.Max, ordered = f.proven(t, bounds{values[0], values[1]}); !ordered {
				return nil, fmt.Errorf("the bounds of page %d are out of order", i)
			}
			values = values[2:]
		}
		if rows > 0 {
			pages = append(pages, p)
		}
	}
	return pages, nil
}

// agree reports whether pages add up to what the footer says. Bounds of bytes may be cut at other
// lengths in the two places, so theirs need only overlap.
func agree(pages []Page, whole types.Stats, n *fileNode) bool {
	var all bounds
	var nulls int64
	counted, bounded := whole.Nulls >= 0, !n.isBytes()
	for i := range pages {
		s := &pages[i].Stats
		if above(s.Min, whole.Max) || above(whole.Min, s.Max) {
			return false
		}
		all.include(bounds{s.Min, s.Max})
		nulls, counted = nulls+s.Nulls, counted && s.Nulls >= 0
		bounded = bounded && (!s.Min.IsNull() || s.Nulls == pages[i].Rows.To-pages[i].Rows.From)
	}
	return (!counted || nulls == whole.Nulls) && (!bounded || !above(all.min, whole.Min) && !above(whole.Max, all.max))
}

func above(a, b types.Value) bool { return !a.IsNull() && !b.IsNull() && types.Compare(a, b) > 0 }

// indexIntact checks an index against its checksum, if the file has one for it.
func (f *File) indexIntact(id chunkID, kind footer.IndexKind, data []byte) bool {
	chunk := id.group*len(f.meta.RowGroups[0].Chunks) + id.leaf
	return !f.ours() || f.meta.IndexIntact(chunk, kind, data)
}
