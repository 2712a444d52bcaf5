package structs_test

import (
	"database/sql"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/structs"
)

type (
	point struct {
		X     int32
		Label *string
	}
	audit struct {
		Author string
		Note   int // hidden by everything.Note
	}
	status string

	everything struct {
		OrderID int64     `tarn:",key"`
		Day     time.Time `tarn:"day,key,partition,type=DATE"`
		audit
		Note       *string
		HTTPStatus status
		UserIDs    []uint64
		Flag       bool
		Small      uint8
		Ratio      float32
		Total      string        `tarn:",type=DECIMAL(10,2)"`
		Opens      time.Duration `tarn:",type=TIME(3)"`
		At         time.Time
		Seen       sql.NullTime
		Count      sql.Null[int16]
		Blob       []byte
		Hash       [2]byte
		Embedding  [2]float32 `tarn:",type=VECTOR<FLOAT, 2>"`
		Tags       map[string][]int8
		Where      *point
		Path       []*point
		Skipped    chan int `tarn:"-"`
	}
)

func TestDescribe(t *testing.T) {
	got := must.Get(structs.Describe(reflect.TypeFor[everything]()))
	want := must.Get(types.ParseFields(`order_id BIGINT NOT NULL, day DATE NOT NULL, author STRING NOT NULL, note STRING,
		http_status STRING NOT NULL, user_ids ARRAY<DECIMAL(20,0) NOT NULL>, flag BOOLEAN NOT NULL, small SMALLINT NOT NULL,
		ratio FLOAT NOT NULL, total DECIMAL(10,2) NOT NULL, opens TIME(3) NOT NULL, at TIMESTAMP(6) WITH LOCAL TIME ZONE NOT NULL,
		seen TIMESTAMP(6) WITH LOCAL TIME ZONE, count SMALLINT, blob BYTES, hash BINARY(2) NOT NULL, embedding VECTOR<FLOAT, 2> NOT NULL,
		tags MAP<STRING NOT NULL, ARRAY<TINYINT NOT NULL>>, where ROW<x INT NOT NULL, label STRING>, path ARRAY<ROW<x INT NOT NULL, label STRING>>`))
	if types.FormatFields(got.Fields) != types.FormatFields(want) {
		t.Errorf("got  %s\nwant %s", types.FormatFields(got.Fields), types.FormatFields(want))
	}
	if !slices.Equal(got.Key, []string{"order_id", "day"}) || !slices.Equal(got.PartitionBy, []string{"day"}) {
		t.Errorf("key %v, partitions %v", got.Key, got.PartitionBy)
	}
}

func TestDescribeRefuses(t *testing.T) {
	type tree struct{ Children []tree }
	for want, value := range map[string]any{
		"not a struct":         0,
		"no exported fields":   struct{}{},
		"contains itself":      tree{},
		"no column type holds": struct{ A any }{},
		"embeds the pointer":   struct{ *point }{},
		"two fields":           struct{ UserID, UserId int }{},
		"unknown tag option": struct {
			A int `tarn:"a,primary"`
		}{},
		"starts with the column's name": struct {
			A int `tarn:"type=INT"`
		}{},
		"does not match": struct {
			A float64 `tarn:",type=DATE"`
		}{},
	} {
		_, err := structs.Describe(reflect.TypeOf(value))
		if !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: got %v, want %q", value, err, want)
		}
	}
}

func encode[T any](fields []types.Field, rows []T) (column.Batch, error) {
	plan, err := structs.NewPlan[T](fields)
	if err != nil {
		return column.Batch{}, err
	}
	record, err := plan.Encode(rows)
	if err != nil {
		return column.Batch{}, err
	}
	b, _, err := conform.Batch(record, fields, nil)
	return b, err
}

func TestRoundTripOfEverySlice(t *testing.T) {
	day := time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC)
	rows := []everything{
		{Total: "0.00"},
		{
			OrderID: math.MinInt64, Day: day, audit: audit{Author: "é"}, Note: new(""), HTTPStatus: "ok", UserIDs: []uint64{math.MaxUint64, 0},
			Flag: true, Small: 255, Ratio: 0.1, Total: "-19.99", Opens: 9 * time.Hour, At: day.Add(time.Microsecond),
			Seen: sql.NullTime{Time: day, Valid: true}, Count: sql.Null[int16]{Valid: true}, Blob: []byte{0, 255}, Hash: [2]byte{1, 2},
			Embedding: [2]float32{1, 2}, Tags: map[string][]int8{"a": {1}, "b": nil, "": {}}, Where: &point{1, new("x")}, Path: []*point{nil, {X: 2}},
		},
		{Total: "1.00", UserIDs: []uint64{}, Blob: []byte{}, Tags: map[string][]int8{}, Where: &point{}, Path: []*point{}},
		{Total: "2.00", Note: new("last"), Tags: map[string][]int8{"z": {2, 3}}, Path: []*point{{3, new("y")}}},
	}
	fields := must.Get(structs.Describe(reflect.TypeFor[everything]())).Fields
	plan := must.Get(structs.NewPlan[everything](fields))
	for from := range len(rows) + 1 {
		for to := from; to <= len(rows); to++ {
			for _, b := range []column.Batch{must.Get(encode(fields, rows)).Slice(from, to), must.Get(encode(fields, rows[from:to]))} {
				if got := must.Get(plan.Decode(b)); !reflect.DeepEqual(got, rows[from:to]) {
					t.Errorf("rows %d to %d:\ngot  %+v\nwant %+v", from, to, got, rows[from:to])
				}
			}
		}
	}
}

type one[T any] struct{ C T }

func columnOf(sqlType, values string) ([]types.Field, column.Batch) {
	fields := must.Get(types.ParseFields("c " + sqlType))
	a, _, err := array.FromJSON(memory.DefaultAllocator, fields[0].Type.Arrow(), strings.NewReader(values))
	return fields, column.Batch{Columns: []arrow.Array{must.Get(a, err)}, Rows: a.Len()}
}

func wantStored[T any](t *testing.T, value T, sqlType, stored string) {
	t.Helper()
	fields, want := columnOf(sqlType, "["+stored+"]")
	if got, err := encode(fields, []one[T]{{value}}); err != nil || !array.Equal(got.Columns[0], want.Columns[0]) {
		t.Errorf("%v as %s: got %v, %v; want %s", value, sqlType, got.Columns, err, stored)
	}
}

func TestStoredValues(t *testing.T) {
	late := time.Date(1970, 1, 1, 23, 0, 0, 0, time.FixedZone("", -2*3600))
	wantStored(t, late, "DATE", "0")
	wantStored(t, late, "TIMESTAMP(3)", "90000000")
	wantStored(t, time.Unix(0, -1), "TIMESTAMP(6)", "-1")
	wantStored(t, time.Unix(1, 999e6), "TIMESTAMP(0)", "1000")
	wantStored(t, time.Second, "TIME(0)", "1000")
	wantStored(t, "1970-01-03", "DATE", "2")
	wantStored(t, "true", "BOOLEAN", "true")
	wantStored(t, []int(nil), "ARRAY<INT>", "null")
	wantStored(t, []int(nil), "ARRAY<INT> NOT NULL", "[]")
	wantStored(t, sql.Null[[]int]{Valid: true}, "ARRAY<INT>", "[]")
	wantStored(t, map[string]int{"a": 2}, "MULTISET<STRING>", `[{"key": "a", "value": 2}]`)
	wantStored(t, struct{ B int }{7}, "ROW<a INT, b INT>", `{"b": 7}`)
}

func wantBadRow(t *testing.T, err error, cause string) {
	t.Helper()
	if bad, ok := errors.AsType[*conform.ValueError](err); !ok || bad.Row != 1 || bad.Column != "c" || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %q about row 1", err, cause)
	}
}

func writeError[T any](sqlType string, good, bad T) error {
	_, err := encode(must.Get(types.ParseFields("c "+sqlType)), []one[T]{{good}, {bad}})
	return err
}

func readError[T any](sqlType, values string) error {
	fields, b := columnOf(sqlType, values)
	_, err := must.Get(structs.NewPlan[one[T]](fields)).Decode(b)
	return err
}

func TestValuesThatDoNotFit(t *testing.T) {
	wantBadRow(t, writeError("TINYINT", 1, 200), "does not fit")
	wantBadRow(t, writeError("INT NOT NULL", new(1), nil), "NULL")
	wantBadRow(t, writeError("DECIMAL(4,2)", "1.5", "1.234"), "1.234")
	wantBadRow(t, writeError("TIMESTAMP(9)", time.Unix(0, 0), time.Time{}), "out of range")
	wantBadRow(t, writeError("TIME(3)", time.Hour, 25*time.Hour), "time of day")
	wantBadRow(t, writeError("ARRAY<DATE>", []string{"2024-01-01"}, []string{"2024-01-02", "soon"}), "element 1")
	wantBadRow(t, writeError("STRING", "a", "\xff"), "UTF-8")

	wantBadRow(t, readError[int]("INT", `[1, null]`), "cannot hold NULL")
	wantBadRow(t, readError[uint32]("BIGINT", `[1, -1]`), "Go uint32")
	wantBadRow(t, readError[int64]("DECIMAL(20,0)", `["-1", "9223372036854775808"]`), "Go int64")
	wantBadRow(t, readError[float32]("DOUBLE", `[0.5, 0.1]`), "Go float32")
	wantBadRow(t, readError[[1]int]("ARRAY<INT>", `[[1], [1, 2]]`), "2 elements")
	wantBadRow(t, readError[[]int]("ARRAY<INT>", `[null, [1, null]]`), "element 1")
	wantBadRow(t, readError[*point]("ROW<x INT, label STRING>", `[null, {}]`), `field "x"`)
	wantBadRow(t, readError[map[int]int]("MAP<INT, INT>", `[[{"key": 1, "value": 1}], [{"key": 1, "value": 1}, {"key": 1, "value": 2}]]`), "twice")
}

func TestNeighboursDoNotShareCapacity(t *testing.T) {
	fields, b := columnOf("ARRAY<INT>", `[[1], [2]]`)
	rows := must.Get(must.Get(structs.NewPlan[one[[]int]](fields)).Decode(b))
	if rows[0].C = append(rows[0].C, 9); rows[1].C[0] != 2 {
		t.Errorf("appending to one row changed the next: %v", rows)
	}
}

func TestAcronymsStayWhole(t *testing.T) {
	got := must.Get(structs.Describe(reflect.TypeFor[struct{ IPv4, ClientIPv6Addr, URLs, IDValue, HTTPVersion bool }]()))
	want := must.Get(types.ParseFields(`ipv4 BOOLEAN NOT NULL, client_ipv6_addr BOOLEAN NOT NULL, urls BOOLEAN NOT NULL,
		id_value BOOLEAN NOT NULL, http_version BOOLEAN NOT NULL`))
	if types.FormatFields(got.Fields) != types.FormatFields(want) {
		t.Errorf("got %s", types.FormatFields(got.Fields))
	}
}
