package datafile

import (
	"context"
	"fmt"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// javaPageRows is where Java's writer ends a page of small values.
const javaPageRows = 20_000

// PartSize is the bytes of some rows, in the file and as Arrow arrays.
type PartSize struct{ Stored, Decoded int64 }

// Division cuts a row group into parts that are read side by side.
type Division struct {
	Rows   int64 // in each part but the last
	Stored int64 // about the bytes that a part fetches
}

// Divide returns parts of about the given size, or one part where their pages cannot be found cheaply.
func (f *File) Divide(group int, fields []types.Field, want PartSize) Division {
	var all PartSize
	var chunks, longest, dictionaries int64
	rows, indexed := f.Rows(group), true
	for c := range f.chunksOf(group, fields) {
		all.Stored += c.Column.CompressedSize
		all.Decoded += int64(min(decodedBytes(&c.Column), 1<<40))
		chunks, longest = chunks+1, max(longest, c.Column.CompressedSize)
		dictionaries += dictionaryBytes(&c.Column)
		indexed = indexed && c.OffsetIndexLength != 0
	}
	least := max(1<<20, chunks*(16<<10)) // to repay a request and a reader for each column
	parts := 1 + max(all.Stored/max(want.Stored, least), all.Decoded/max(want.Decoded, 4*least), longest/(maxWindow*3/4))
	// The parts share the dictionaries, which are then held for longer than one cursor would.
	if parts == 1 || !indexed || dictionaries > max(want.Stored, least) {
		return Division{Rows: rows, Stored: all.Stored}
	}
	// A page that two parts share is decoded twice.
	each, page := rows/parts+1, int64(javaPageRows)
	if f.ours() {
		page = pageRows
	}
	if each > page {
		each += page - 1 - (each-1)%page
	}
	return Division{Rows: each, Stored: int64(float64(all.Stored) * float64(each) / float64(max(rows, each)))}
}

// Shared is what the cursors over the parts of one row group fetch once for all of them. They read
// the same fields.
type Shared struct {
	turn         chan struct{} // a lock that is held across calls of the store
	dictionaries []*entries    // by leaf of the cursor; nil until they are fetched
}

// NewShared returns a Shared that holds nothing yet.
func NewShared() *Shared { return &Shared{turn: make(chan struct{}, 1)} }

// locate is File.locate, after which the leaves have their dictionaries too.
func (s *Shared) locate(ctx context.Context, f *File, group int, leaves []*leafReader, ranges []RowRange) error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if err := f.locate(ctx, group, leaves, ranges); err != nil {
		return err
	}
	if s.dictionaries == nil {
		dictionaries := make([]*entries, len(leaves))
		var fetches []func() error
		for i, l := range leaves {
			if l.values == nil || l.pages.index == nil || l.pages.index.pages[0].Offset == l.pages.chunk.Start() {
				continue
			}
			fetches = append(fetches, func() (err error) {
				if dictionaries[i], err = f.readDictionary(ctx, l); err != nil {
					return fmt.Errorf("column %q: %w", l.pages.chunk.Path[0], err)
				}
				return nil
			})
		}
		if err := together(fetches); err != nil {
			return err
		}
		s.dictionaries = dictionaries
	}
	for i, d := range s.dictionaries {
		if d != nil {
			leaves[i].fetchDictionary = func() (*entries, error) { return d, nil }
		}
	}
	return nil
}
