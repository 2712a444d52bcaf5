package datafile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func readGroup(ctx context.Context, f *File, group int, fields []types.Field, opts ReadOptions) (batches []column.Batch, err error) {
	c, err := f.Read(ctx, group, fields, opts)
	for err == nil {
		var b column.Batch
		if b, err = c.Next(); err == nil {
			batches = append(batches, b)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return batches, err
}

// randomRanges returns ranges and gaps of any scale, some of which touch each other or an end.
func randomRanges(rng *rand.Rand, rows int64) []RowRange {
	scale := func() int64 { return 1 + rows>>rng.IntN(11) }
	ranges, gap, length := []RowRange{}, scale(), scale()
	for at := rng.Int64N(gap) * rng.Int64N(2); at < rows; at += rng.Int64N(gap + 1) {
		ranges = append(ranges, RowRange{at, min(at+1+rng.Int64N(length), rows)})
		at = ranges[len(ranges)-1].To
	}
	if n := len(ranges); n > 0 && ranges[n-1].To < rows && rng.IntN(3) == 0 {
		ranges = append(ranges, RowRange{rows - 1, rows})
	}
	return ranges
}

func rowsOf(b column.Batch, ranges []RowRange) column.Batch {
	var spans []column.Span
	for _, r := range ranges {
		spans = append(spans, column.Span{Row: int32(r.From), Len: int32(r.To - r.From)})
	}
	if spans == nil {
		return column.Batch{}
	}
	return column.GatherBatch([]column.Batch{b}, spans)
}

// selectionsHold checks random selections, and the pages' statistics, against all of a file's rows.
// It returns the most pages that a chunk has statistics for.
func selectionsHold(t *testing.T, data []byte, fields []types.Field, all column.Batch, trials int) (mostPages int) {
	t.Helper()
	rng, held, streamed := seeded(len(data)), open(t, data), open(t, data)
	streamed.whole = nil
	for group := range held.RowGroups() {
		rows := held.Rows(group)
		want := all.Slice(0, int(rows))
		all = all.Slice(int(rows), all.Rows)
		for trial := range trials {
			opts := ReadOptions{Rows: randomRanges(rng, rows), BatchRows: 20 + rng.IntN(700), BufferBytes: rng.Int64N(2)}
			got, err := readGroup(t.Context(), []*File{streamed, held, streamed}[trial%3], group, fields, opts)
			check(t, err)
			sameRows(t, fields, got, rowsOf(want, opts.Rows))
			for i, b := range got {
				if b.Rows > opts.BatchRows || b.Rows < opts.BatchRows && i < len(got)-1 {
					t.Fatalf("batch %d of %d has %d rows, not %d", i, len(got), b.Rows, opts.BatchRows)
				}
			}
		}
		for c, field := range fields {
			mostPages = max(mostPages, len(pagesHold(t, streamed, group, field, want.Columns[c])))
		}
	}
	return mostPages
}

func TestSelectionsFromOurFiles(t *testing.T) {
	fields := columntest.AllTypes()
	want := columntest.Random(seeded(1), fields, 2*pageRows+100)
	for _, groupBytes := range []int64{0, 600 << 10} { // the second makes pages small and uneven
		data, _ := write(t, fields, WriterOptions{RowGroupBytes: groupBytes}, want)
		if pages := selectionsHold(t, data, fields, want, 9); pages < 3 {
			t.Errorf("at most %d pages", pages)
		}
	}
	fields, rows := orders(t, 1)
	data, _ := write(t, fields, ordersOptions, rows...)
	selectionsHold(t, data, fields, rows[0], 20)
}

func TestSelectionsFromArrowsFiles(t *testing.T) {
	fields := columntest.AllTypes()
	for seed := range 8 {
		version, indexed, dictionary := parquet.DataPageVersion(seed&1), seed&2 != 0, seed&4 != 0
		t.Run(fmt.Sprintf("v%d, index %t, dictionary %t", version+1, indexed, dictionary), func(t *testing.T) {
			want := columntest.Random(seeded(seed), fields, 600)
			data := arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{
				parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDataPageVersion(version),
				parquet.WithPageIndexEnabled(indexed), parquet.WithDictionaryDefault(dictionary),
				parquet.WithDictionaryPageSizeLimit(1 << 10), parquet.WithDataPageSize(100), parquet.WithBatchSize(30),
				parquet.WithMaxRowGroupLength(400),
			})
			if pages := selectionsHold(t, data, fields, want, 6); pages > 3 != indexed {
				t.Errorf("at most %d pages", pages)
			}
		})
	}
}

func TestSelectionsInEveryEncoding(t *testing.T) {
	for encoding, sql := range encodedColumns {
		fields := parseFields(t, sql)
		for seed := range 2 {
			t.Run(fmt.Sprint(encoding, seed), func(t *testing.T) {
				want := columntest.Random(seeded(seed), fields, 3000)
				data := arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{
					parquet.WithEncoding(encoding), parquet.WithDictionaryDefault(false), parquet.WithPageIndexEnabled(seed == 0),
					parquet.WithDataPageSize(8 << 10),
				})
				selectionsHold(t, data, fields, want, 9)
			})
		}
	}
}

func TestBadSelections(t *testing.T) {
	fields := parseFields(t, "a INT")
	data, _ := write(t, fields, WriterOptions{}, fromJSON(t, fields, `[1, 2, 3]`))
	for _, ranges := range [][]RowRange{{{-1, 1}}, {{1, 1}}, {{0, 4}}, {{0, 2}, {1, 3}}, {{2, 3}, {0, 1}}} {
		if _, err := open(t, data).Read(t.Context(), 0, fields, ReadOptions{Rows: ranges}); !errors.Is(err, errs.Invalid) {
			t.Errorf("%v: got %v", ranges, err)
		}
	}
}

type countingStore struct {
	oneFile
	reads, bytes atomic.Int64
}

func (s *countingStore) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	s.reads.Add(1)
	s.bytes.Add(int64(len(p)))
	return s.oneFile.ReadAt(ctx, name, p, offset)
}

func TestOnlyWantedPagesAreFetched(t *testing.T) {
	const rows = 64 * pageRows
	fields, rng := parseFields(t, "a BIGINT, b STRING"), seeded(1)
	want := batchOf(counting(rows, func(int) int64 { return int64(rng.Uint64()) }),
		texts(rows, func(int) string { return fmt.Sprintf("%x", rng.Uint64()) }))
	ours, _ := write(t, fields, WriterOptions{}, want)
	theirs := func(indexed bool) []byte {
		return arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{
			parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(20 << 10), parquet.WithBatchSize(100),
			parquet.WithPageIndexEnabled(indexed),
		})
	}
	ranges := []RowRange{{5000, 5001}, {5002, 5003}, {rows - 1, rows}}
	for name, data := range map[string][]byte{"ours": ours, "indexed": theirs(true), "not indexed": theirs(false)} {
		s := &countingStore{oneFile: oneFile{data: data}}
		f, err := Open(t.Context(), s, fileName, int64(len(data)))
		check(t, err)
		bare := f.MemorySize()
		for _, share := range []int{8, 28} { // the second time, the pages have been located
			s.reads.Store(0)
			s.bytes.Store(0)
			got, err := readGroup(t.Context(), f, 0, fields, ReadOptions{Rows: ranges})
			check(t, err)
			sameRows(t, fields, got, rowsOf(want, ranges))
			if bytes := int(s.bytes.Load()); bytes > len(data)/share {
				t.Errorf("%s: read %d bytes of %d", name, bytes, len(data))
			}
		}
		if reads := s.reads.Load(); reads != 4 {
			t.Errorf("%s: %d reads for 4 pages", name, reads)
		}
		if size := f.MemorySize(); size <= bare || size > 16<<10 {
			t.Errorf("%s: the file takes %d bytes of memory, and took %d", name, size, bare)
		}
	}
}

func TestDictionaryIsFetchedOnceAndOnlyIfNeeded(t *testing.T) {
	const rows = 50 * pageRows
	fields, rng := parseFields(t, "a ARRAY<BIGINT>, b STRING"), seeded(1)
	want := batchOf(columntest.Random(rng, fields[:1], rows).Columns[0], texts(rows, func(i int) string {
		return fmt.Sprintf("%x", rng.Uint64())[:1+min(i/(4*pageRows), 1)*8]
	}))
	data, _ := write(t, fields, WriterOptions{}, want)
	s := &countingStore{oneFile: oneFile{data: data}}
	f, err := Open(t.Context(), s, fileName, int64(len(data)))
	check(t, err)
	for _, c := range []struct {
		what          string
		column        int
		row, requests int64
	}{
		{"the index and a plain page", 1, rows - 1, 2},
		{"a page and the dictionary", 1, 0, 2},
		{"a page", 1, pageRows, 1},
		{"the index and a page of lists", 0, rows - pageRows - 1, 2},
	} {
		s.reads.Store(0)
		s.bytes.Store(0)
		ranges, field := []RowRange{{c.row, c.row + 1}}, fields[c.column:c.column+1]
		got, err := readGroup(t.Context(), f, 0, field, ReadOptions{Rows: ranges})
		check(t, err)
		sameRows(t, field, got, rowsOf(want.Select([]int{c.column}), ranges))
		if s.reads.Load() != c.requests || s.bytes.Load() > int64(len(data)/40) {
			t.Errorf("%s: %d reads of %d bytes in all, from %d", c.what, s.reads.Load(), s.bytes.Load(), len(data))
		}
	}
}

// The programs that wrote the files are beside them. They have pages of nulls, of NaN and of text
// that is too long for a bound.
func TestSelectionsFromPeersFiles(t *testing.T) {
	fields := parseFields(t, "id BIGINT NOT NULL, sparse INT, nan DOUBLE, long STRING, amount DECIMAL(30, 2), tags ARRAY<INT>")
	for _, name := range []string{"java-pages", "pyarrow-pages-v1", "pyarrow-pages-v2"} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile("testdata/" + name + ".parquet")
			check(t, err)
			want := read(t, data, fields, ReadOptions{})[0]
			arrows, _ := arrowRead(t, data)
			for c, field := range fields {
				samePlainValues(t, field.Name, want.Columns[c], arrows.Columns[c])
			}
			pagesHold(t, open(t, data), 0, fields[2], want.Columns[2])
			// NaN equals nothing, so its column is not selected from.
			fields, want := slices.Concat(fields[:2], fields[3:]), want.Select([]int{0, 1, 3, 4, 5})
			selectionsHold(t, data, fields, want, 30)
			for c, field := range fields[:4] {
				if pages := pagesHold(t, open(t, data), 0, field, want.Columns[c]); len(pages) != 6 || pages[5].Stats.Max.IsNull() {
					t.Errorf("column %s has the pages %v", field.Name, pages)
				}
			}
			if p := pagesHold(t, open(t, data), 0, fields[1], want.Columns[1])[2]; p.Stats.Nulls != 100 {
				t.Errorf("the page of nulls is %v", p)
			}
		})
	}
}
