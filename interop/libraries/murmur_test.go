package libraries

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/murmur3"

	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func libraryBucket(row []byte, total int32) int32 {
	rest := int32(murmur3.SeedSum32(42, row[4:])) % total // the hash leaves out the arity
	return max(rest, -rest)
}

func TestBucketsAgreeWithAnotherMurmur(t *testing.T) {
	scalars := slices.DeleteFunc(columntest.AllTypes(), func(f types.Field) bool { return !f.Type.Scalar() })
	keys := [][]types.Field{scalars}
	for _, f := range scalars {
		keys = append(keys, []types.Field{f}, []types.Field{{Type: f.Type.Required()}})
	}
	common := must.Get(types.ParseFields("a STRING NOT NULL, b INT NOT NULL, c BYTES NOT NULL, d BIGINT NOT NULL, e DATE NOT NULL, f STRING NOT NULL"))
	keys = append(keys, common, common[1:4], slices.Repeat(common, 10))
	const rows = 712 // more than are hashed side by side
	rng := rand.New(rand.NewPCG(2, 2))
	for _, fields := range keys {
		batch, b, e := columntest.Random(rng, fields, rows), must.Get(binrow.NewBucketer(fields, "")), binrow.NewEncoder(fields)
		e.Reset(batch.Columns)
		got := make([]int32, batch.Rows)
		for _, total := range []int32{1021, 16, 1} {
			b.Buckets(got, batch.Columns, total)
			for i := range got {
				if want := libraryBucket(e.Row(i), total); got[i] != want {
					t.Fatalf("%s: row %d is in bucket %d of %d, want %d", fields[0].Type, i, got[i], total, want)
				}
			}
		}
	}
}

// BenchmarkBuckets sets the direct hash of a column beside a library's hash of the encoded rows.
func BenchmarkBuckets(b *testing.B) {
	const rows = 4096
	for _, sql := range []string{"BIGINT", "STRING"} {
		fields := must.Get(types.ParseFields("a " + sql + " NOT NULL"))
		columns, dst := columntest.Random(rand.New(rand.NewPCG(3, 3)), fields, rows).Columns, make([]int32, rows)
		b.Run(sql+"/direct", func(b *testing.B) {
			bucketer := must.Get(binrow.NewBucketer(fields, ""))
			for b.Loop() {
				bucketer.Buckets(dst, columns, 16)
			}
		})
		b.Run(sql+"/library", func(b *testing.B) {
			e := binrow.NewEncoder(fields)
			e.Reset(columns)
			for b.Loop() {
				for i := range dst {
					dst[i] = libraryBucket(e.Row(i), 16)
				}
			}
		})
	}
}
