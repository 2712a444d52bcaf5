package lance

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/store"
)

// These tests take an export apart again. That Lance reads it is tested in interop/lance.

func (m message) child(field protowire.Number) message { return message(must.Get(m.last(field))) }

func (m message) number(field protowire.Number) int64 {
	for len(m) > 0 {
		number, _, size := protowire.ConsumeField(m)
		if number == field {
			v, _ := protowire.ConsumeVarint(m[protowire.SizeTag(field):])
			return int64(v)
		}
		m = m[size:]
	}
	return 0
}

func rowIDs(sequence message) (ids []int64) {
	for _, segment := range must.Get(sequence.all(1)) {
		bounds := append(segment.child(1), segment.child(3)...)
		start, present := bounds.number(1), bounds.child(3)
		for id, end := start, bounds.number(2); id < end; id++ {
			if len(present) == 0 || bitutil.BitIsSet(present, int(id-start)) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func rowVersions(sequence message) (versions []int64) {
	for _, run := range must.Get(sequence.all(1)) {
		rows := run.child(1).child(1)
		versions = append(versions, slices.Repeat([]int64{run.number(2)}, int(rows.number(2)-rows.number(1)))...)
	}
	return versions
}

// firstColumn returns the pages of a data file's first column, which has one buffer in each.
func firstColumn(file []byte) (pages [][]byte) {
	table := file[binary.LittleEndian.Uint64(file[len(file)-32:]):]
	metadata := message(file[binary.LittleEndian.Uint64(table):][:binary.LittleEndian.Uint64(table[8:])])
	for _, page := range must.Get(metadata.all(2)) {
		offset, _ := protowire.ConsumeVarint(page.child(1))
		size, _ := protowire.ConsumeVarint(page.child(2))
		pages = append(pages, file[offset:][:size])
	}
	return pages
}

func TestValuesIDsAndVersionsAreStoredInOrder(t *testing.T) {
	const rows, perBatch = 3000, 100
	rng := rand.New(rand.NewPCG(1, 1))
	values, ids, created, updated := make([]int64, rows), make([]int64, rows), make([]int64, rows), make([]int64, rows)
	next := int64(1) << 40
	for i := range ids {
		next += 1 + rng.Int64N([]int64{1, 3, 400}[i/1000])
		values[i], ids[i], created[i], updated[i] = rng.Int64(), next, int64(1+i/2000), 2+rng.Int64N(2)
	}
	slices.Reverse(ids[900:1100])
	all := column.Batch{Columns: []arrow.Array{int64s(values...), int64s(ids...), int64s(created...), int64s(updated...)}, Rows: rows}

	// Without memory, pages are small and the manifest spills.
	for memory, manyPages := range map[int64]bool{0: true, 64 << 20: false} {
		d, dst := dataset("v BIGINT"), store.Memory()
		d.Lineage, d.NextRowID, d.Memory, d.TempDir = true, next+5, memory, t.TempDir()
		result := must.Get(Export(t.Context(), dst, d, func(yield func(column.Batch, error) bool) {
			for from := 0; from < rows && yield(all.Slice(from, from+perBatch), nil); {
				from += perBatch
			}
		}))
		file := must.Get(dst.Get(t.Context(), "t.lance/_versions/18446744073709551612.manifest"))
		m := message(file[4 : len(file)-manifestTail])
		fragment := m.child(2)
		data := must.Get(dst.Get(t.Context(), "t.lance/data/"+string(fragment.child(2).child(1))))
		pages := firstColumn(data)
		for what, right := range map[string]bool{
			"row count":         result == Result{Rows: rows} && fragment.number(4) == rows,
			"manifest's length": int(binary.LittleEndian.Uint32(file)) == len(m),
			"version":           m.number(3) == d.Version,
			"flags":             m.number(9) == stableRowIDsFlag && m.number(10) == stableRowIDsFlag,
			"next row id":       m.number(14) == d.NextRowID,
			"file size":         fragment.child(2).number(6) == int64(len(data)),
			"number of pages":   len(pages) > 1 == manyPages,
			"values":            bytes.Equal(slices.Concat(pages...), appendUint64s(nil, values...)),
			"row ids":           slices.Equal(rowIDs(fragment.child(5)), ids),
			"creation versions": slices.Equal(rowVersions(fragment.child(9)), created),
			"update versions":   slices.Equal(rowVersions(fragment.child(7)), updated),
		} {
			if !right {
				t.Errorf("with %d bytes of memory: wrong %s", memory, what)
			}
		}
	}
}
