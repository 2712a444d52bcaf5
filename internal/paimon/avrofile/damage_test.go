package avrofile

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestRefusals(t *testing.T) {
	ints := oneColumn(`"int"`)
	own := func(sql string, record []byte) []byte {
		return oneRow(schemaOf(types.Type{Kind: types.Row, NotNull: true, Fields: must.Get(types.ParseFields(sql))}, paimonRecord), record)
	}
	for _, c := range []struct {
		sql  string
		data []byte
		kind error
		want string
	}{
		{"v INT", nil, errs.Corrupt, "0 bytes"},
		{"v INT", header(ints, "lzo"), errs.Corrupt, `no codec "lzo"`},
		{"v INT", header("{", "null"), errs.Corrupt, "schema is malformed"},
		{"v INT", header(`"int"`, "null"), errs.Corrupt, "does not hold records"},
		{"v INT", header(ints, "null"), errs.Corrupt, "it has 0 rows, and its manifest says 1"},
		{"v INT", appendBlock(oneRow(ints, longs(1)), 1, longs(2)), errs.Corrupt, "more than the 1 rows"},
		{"v INT", append(header(ints, "null"), longs(1, 1<<40)...), errs.Corrupt, "cut short or overwritten"},
		{"v INT", oneRow(ints, longs(1, 2)), errs.Corrupt, "after its last record"},
		{"v INT", own("w INT", longs(1, 2)), errs.Corrupt, `lacks "v"`},
		{"w INT NOT NULL", oneRow(ints, longs(1)), errs.Corrupt, `lacks "w"`},
		{"v INT NOT NULL", own("v INT", longs(0)), errs.Corrupt, "must not be NULL"},
		{"v INT", own("v INT", longs(2, 2)), errs.Corrupt, "no branch 2"},
		{"v TINYINT", oneRow(ints, longs(128)), errs.Corrupt, "128 is out of range"},
		{"v STRING", oneRow(ints, longs(0)), errs.Corrupt, "cannot hold STRING"},
		{"v TIMESTAMP(3)", oneRow(oneColumn(`"long"`), longs(0)), errs.Corrupt, "cannot hold TIMESTAMP"},
		{"v TIME(3)", oneRow(oneColumn(logical("long", "time-micros")), longs(0)), errs.Corrupt, "cannot hold TIME"},
		{"v DECIMAL(5,1)", oneRow(oneColumn(logical("bytes", "decimal")), longs(1, 1)), errs.Corrupt, "cannot hold DECIMAL"},
		{"v DECIMAL(5,2)", oneRow(oneColumn(logical("bytes", "decimal")), longs(0)), errs.Corrupt, "a decimal has 0 bytes"},
		{"v BOOLEAN", oneRow(oneColumn(`"boolean"`), longs(1)), errs.Corrupt, "not an Avro boolean"},
		{"v STRING", own("v STRING", longs(1, 1<<40)), errs.Corrupt, "cut short"},
		{"v ARRAY<INT>", own("v ARRAY<INT>", longs(1, 1<<40)), errs.Corrupt, "cut short"},
		{"v VECTOR<FLOAT,2>", own("v ARRAY<FLOAT>", longs(1, 1, 0, 0)), errs.Corrupt, "has 1 elements"},
		{"v MAP<INT,INT>", own("v MAP<INT,INT>", longs(1, 1, 0, 0, 0)), errs.Unsupported, "NULL key"},
		{"v TIMESTAMP(9)", own("v TIMESTAMP(3)", longs(1, 1<<50)), errs.Unsupported, "beyond"},
	} {
		_, err := read(t, c.data, 1, must.Get(types.ParseFields(c.sql)), datafile.ReadOptions{})
		wantError(t, err, c.kind, c.want)
	}
}

func TestAWrongCountInASkippedBlockIsFound(t *testing.T) {
	data := header(oneColumn(`"int"`), "null")
	data = appendBlock(data, 1, longs(0, 1)) // it has two
	data = appendBlock(appendBlock(data, 2, longs(2, 3)), 1, longs(4))
	_, err := read(t, data, 5, must.Get(types.ParseFields("v INT")), datafile.ReadOptions{Rows: []datafile.RowRange{{From: 2, To: 3}}})
	wantError(t, err, errs.Corrupt, "it has 4 rows, and its manifest says 5")
}

const damagedRows = 4

var damagedFields = must.Get(types.ParseFields("a INT, b MAP<STRING,DECIMAL(20,2)>, c ROW<d VECTOR<FLOAT,2>, e BOOLEAN>"))

func wantKnownKind(t *testing.T, err error) {
	t.Helper()
	if err != nil && !errors.Is(err, errs.Unsupported) {
		wantError(t, err, errs.Corrupt, "")
	}
}

func TestEveryTruncationAndFlippedByte(t *testing.T) {
	all := columntest.Random(rand.New(rand.NewPCG(3, 0)), damagedFields, damagedRows)
	for _, codec := range []string{"null", "snappy"} {
		data := encode(damagedFields, all, codec, 2)
		for i := range data {
			_, err := read(t, data[:i], damagedRows, damagedFields, datafile.ReadOptions{})
			wantError(t, err, errs.Corrupt, "")
			damaged := bytes.Clone(data)
			damaged[i] ^= 0x15
			got, err := read(t, damaged, damagedRows, damagedFields, datafile.ReadOptions{})
			if wantKnownKind(t, err); err == nil && codec == "snappy" { // which has a checksum
				wantRows(t, got, all, datafile.RowRange{To: damagedRows})
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	all := columntest.Random(rand.New(rand.NewPCG(3, 0)), damagedFields, damagedRows)
	for codec := range strings.FieldsSeq("null snappy zstandard deflate") {
		f.Add(encode(damagedFields, all, codec, 2))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := read(t, data, damagedRows, damagedFields, datafile.ReadOptions{})
		wantKnownKind(t, err)
	})
}
