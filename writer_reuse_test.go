package tarn_test

import (
	"testing"

	"github.com/tarnlake/tarn"
)

func TestBatchMayBeReusedAfterWrite(t *testing.T) {
	const columns = "id INT, p STRING, v BIGINT, s STRING"
	for name, def := range map[string]tarn.Definition{
		"append":      define(columns, "", "", ""),
		"partitioned": define(columns, "", "p", ""),
		"keyed":       define(columns, "id", "", "bucket=1"),
		"text key":    define(columns, "s", "", "bucket=2"),
		"dynamic":     define(columns, "id", "", "bucket=-1"),
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, def)
			w := f.writer(nil)
			rows := numbered(100, `%[1]d, "day", %[1]d, "text %[1]d"`)
			for _, part := range [][]string{rows[:1], rows[1:]} {
				batch := batchOf(w.Schema(), part...)
				check(w.Write(f.ctx, batch))
				for _, c := range batch.Columns() {
					for _, buffer := range c.Data().Buffers() {
						if buffer != nil {
							clear(buffer.Bytes())
						}
					}
				}
			}
			must(w.Commit(f.ctx, nil))
			f.want(nil, numbered(100, "%[1]d day %[1]d text %[1]d")...)
			f.want(where("s = 'text 70' AND v = 70 AND p = 'day'"), "70 day 70 text 70")
		})
	}
}
