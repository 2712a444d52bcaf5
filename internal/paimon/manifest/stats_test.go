package manifest

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func text(s string) types.Value { return types.BytesValue([]byte(s)) }

func texts(least, most string) types.Stats {
	return types.Stats{Min: text(least), Max: text(most), Nulls: 3}
}

var (
	countsOnly = types.Stats{Nulls: 3}
	numbers    = types.Stats{Min: types.IntValue(1), Max: types.IntValue(2), Nulls: 3}
	upToNaN    = types.Stats{Min: types.FloatValue(1), Max: types.FloatValue(math.NaN()), Nulls: 3}
)

func TestApplyStatsMode(t *testing.T) {
	full := options.StatsMode{Counts: true, Bounds: true}
	two := options.StatsMode{Counts: true, Bounds: true, Truncate: 2}
	for _, c := range []struct {
		sql      string
		mode     options.StatsMode
		in, want types.Stats
	}{
		{"INT", options.StatsMode{}, numbers, types.UnknownStats},
		{"INT", options.StatsMode{Counts: true}, numbers, countsOnly},
		{"INT", two, numbers, numbers},
		{"TIMESTAMP(6)", full, numbers, numbers},
		{"TIMESTAMP(7)", full, numbers, countsOnly},
		{"ARRAY<INT>", full, numbers, countsOnly},
		{"DOUBLE", full, upToNaN, countsOnly},
		{"STRING", full, texts("abc", "xyz"), texts("abc", "xyz")},
		{"STRING", two, texts("", "語語"), texts("", "語語")},
		{"STRING", two, texts("äöü", "😀😀😀"), texts("äö", "😀😁")},
		{"STRING", two, texts("a", "a\x7fz"), texts("a", "a\u0080")},
		{"STRING", two, texts("a", "a\ud7ffz"), texts("a", "a\ue000")},
		{"STRING", two, texts("a", "a\U0010ffffz"), texts("a", "b")},
		{"STRING", two, texts("a", "\U0010ffff\U0010ffffz"), countsOnly},
		{"STRING", two, texts("a", "a\xffz"), countsOnly},
		{"BYTES", two, texts("äö", "\xfe\xffz"), texts("ä", "\xff")},
		{"BYTES", two, texts("a", "\xff\xffz"), countsOnly},
	} {
		wantEqual(t, ApplyStatsMode(must(types.Parse(c.sql)), c.in, c.mode), c.want)
	}
}

func TestTruncatedBoundsStillCover(t *testing.T) {
	rng, alphabet := rand.New(rand.NewPCG(1, 1)), []rune{0, 'a', 0x7f, 0x7ff, 0xd7ff, 0xfffd, 0xffff, utf8.MaxRune}
	for range 2000 {
		runes := make([]rune, rng.IntN(6))
		for i := range runes {
			runes[i] = alphabet[rng.IntN(len(alphabet))]
		}
		for _, dataType := range []types.Type{types.String, types.Bytes} {
			s, v := string(runes), text(string(runes))
			got := ApplyStatsMode(dataType, types.Stats{Min: v, Max: v}, options.StatsMode{Counts: true, Bounds: true, Truncate: 1 + rng.IntN(4)})
			covers := types.Compare(got.Min, text(s)) <= 0 && (got.Max.IsNull() || types.Compare(got.Max, text(s)) >= 0)
			if !covers || string(v.Bytes()) != s || dataType.IsText() && !utf8.Valid(got.Max.Bytes()) {
				t.Fatalf("%s %q has the bounds %q and %q", dataType, s, got.Min.Bytes(), got.Max.Bytes())
			}
		}
	}
}

func TestColumn(t *testing.T) {
	fields := must(types.ParseFields("s STRING, a ARRAY<INT>, f DOUBLE, t TIMESTAMP(6)"))
	far := types.Stats{Min: types.IntValue(1), Max: types.IntValue(math.MaxInt64), Nulls: -1}
	stored := EncodeStats(fields, []types.Stats{texts("a", "a long text"), countsOnly, upToNaN, far})
	for i, want := range []types.Stats{texts("a", "a long text"), countsOnly, countsOnly, far} {
		wantEqual(t, must(stored.Column(i, fields[i].Type)), want)
	}
	wantEqual(t, must(stored.Column(3, must(types.Parse("TIMESTAMP(9)")))), types.Stats{Min: types.IntValue(1000), Nulls: -1})
	for _, none := range []Stats{{}, EncodeStats(nil, nil)} {
		wantEqual(t, must(none.Column(2, types.String)), types.UnknownStats)
	}
	if _, err := stored.Column(4, types.String); !errors.Is(err, errs.Corrupt) {
		t.Errorf("a column past the end fails with %v", err)
	}
}

func TestBoundsCoverAddsAndDeletes(t *testing.T) {
	fields := must(types.ParseFields("s STRING"))
	entry := func(kind Kind, partition types.Value, bucket, level int32, firstRow int64) Entry {
		return Entry{Kind: kind, Partition: binrow.Encode(fields, []types.Value{partition}), Bucket: bucket,
			File: File{Level: level, SchemaID: int64(level), Rows: 10, FirstRowID: Some(firstRow)}}
	}
	entries := []Entry{
		entry(Add, text("m"), 3, 2, 50), entry(Delete, text("z"), -2, 5, 100), entry(Add, types.Value{}, 3, 2, 50),
		entry(Add, types.Value{}, 3, 2, 50), entry(Delete, text("a"), 9, 1, 20), entry(Add, types.Value{}, 3, 2, 50),
	}
	data, got := encodeEntries(t, fields, "", entries...)
	wantEqual(t, got, Meta{
		Name: "manifest-0", Size: int64(len(data)), Added: 4, Deleted: 2, SchemaID: 5,
		PartitionStats: EncodeStats(fields, []types.Stats{texts("a", "z")}),
		MinBucket:      Some[int32](-2), MaxBucket: Some[int32](9), MinLevel: Some[int32](1), MaxLevel: Some[int32](5),
		MinRowID: Some[int64](20), MaxRowID: Some[int64](109),
	})

	entries[2].File.FirstRowID.Valid = false
	if _, got := encodeEntries(t, fields, "", entries...); got.MinRowID.Valid || got.MaxRowID.Valid {
		t.Errorf("row ids are bounded by %v and %v, though an entry has none", got.MinRowID, got.MaxRowID)
	}
	if err := NewBounds(nil).Add(&entries[0]); !errors.Is(err, errs.Corrupt) {
		t.Errorf("a partition of other fields fails with %v", err)
	}
}
