package tarn_test

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

// FuzzHandoff replaces a stretch of a split and of a prepared commit. That alone must be refused.
// With the checksum made right again it may mean other work, but must do no harm.
func FuzzHandoff(f *testing.F) {
	f.Add(uint16(0), uint8(1), []byte("T"))
	f.Add(uint16(300), uint8(200), []byte{})
	f.Add(uint16(450), uint8(1), []byte("-1"))
	f.Add(uint16(620), uint8(4), []byte("null"))
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, patch []byte) {
		edit := func(sound []byte) (damaged, resealed []byte) {
			start := bytes.IndexByte(sound, '\n') + 1
			body := sound[start+sha256.Size:]
			from := int(at) % len(body)
			body = slices.Concat(body[:from], patch, body[min(from+int(cut), len(body)):])
			sum := sha256.Sum256(body)
			return slices.Concat(sound[:start+sha256.Size], body), slices.Concat(sound[:start], sum[:], body)
		}
		table := createIn(t, store.Memory(), nil, define("p INT, id INT, v STRING", "p id", "p", "bucket=1 write-only=true"))
		table.commit(`1, 1, "a"`, `1, 2, "b"`)
		table.commit(`1, 2, "c"`)
		for split, err := range must(table.Scan(table.ctx, where("id IN (1, 2) AND NOT v LIKE 'x%'"))).Splits(table.ctx) {
			damaged, resealed := edit(must(split, err))
			if !bytes.Equal(damaged, split) {
				wantError(t, errorOf(table.ScanSplit(table.ctx, damaged)), tarn.ErrInvalid, "damaged")
			}
			if scan, err := table.ScanSplit(table.ctx, resealed); err == nil {
				if rows, _ := rowsOf(table.ctx, scan); len(rows) > 3 {
					t.Errorf("got %q from files of three rows", rows)
				}
			}
		}

		prepared := must(table.writer(nil, `1, 3, "d"`).Prepare(table.ctx))
		damaged, resealed := edit(prepared)
		if !bytes.Equal(damaged, prepared) {
			wantError(t, errorOf(table.CommitPrepared(table.ctx, []tarn.Prepared{damaged}, nil)), tarn.ErrInvalid, "damaged")
		}
		if _, err := table.CommitPrepared(table.ctx, []tarn.Prepared{resealed}, nil); err != nil {
			table.want(nil, "1 1 a", "1 2 c")
		}
	})
}
