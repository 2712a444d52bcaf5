package types

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/errs"
)

func TestFromArrow(t *testing.T) {
	ints := arrow.PrimitiveTypes
	for want, dt := range map[string]arrow.DataType{
		"SMALLINT":                          ints.Uint8,
		"BIGINT":                            ints.Uint32,
		"DECIMAL(20, 0)":                    ints.Uint64,
		"FLOAT":                             arrow.FixedWidthTypes.Float16,
		"DECIMAL(7, 0)":                     &arrow.Decimal32Type{Precision: 5, Scale: -2},
		"DECIMAL(4, 4)":                     &arrow.Decimal256Type{Precision: 2, Scale: 4},
		"STRING":                            &arrow.DictionaryType{IndexType: ints.Int8, ValueType: arrow.BinaryTypes.LargeString},
		"BYTES":                             arrow.BinaryTypes.BinaryView,
		"BINARY(16)":                        &arrow.FixedSizeBinaryType{ByteWidth: 16},
		"DATE":                              arrow.RunEndEncodedOf(ints.Int32, ints.Date64),
		"TIME(3)":                           arrow.FixedWidthTypes.Time32ms,
		"TIMESTAMP(0)":                      &arrow.TimestampType{Unit: arrow.Second},
		"TIMESTAMP(9) WITH LOCAL TIME ZONE": &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"},
		"ARRAY<INT NOT NULL>":               arrow.LargeListOfNonNullable(ints.Uint16),
		"ARRAY<DOUBLE>":                     arrow.FixedSizeListOf(3, ints.Float64),
		"MAP<TINYINT NOT NULL, INT>":        arrow.MapOf(ints.Int8, ints.Int32),
		"ROW<a INT NOT NULL, b STRING>":     arrow.StructOf(arrow.Field{Name: "a", Type: ints.Int32}, arrow.Field{Name: "b", Type: arrow.Null}),
	} {
		got, err := FromArrow(arrow.Field{Name: "c", Type: dt, Nullable: true})
		if err != nil || got.Name != "c" || got.Type.String() != want {
			t.Errorf("%s gives %s, %v; want %s", dt, got.Type, err, want)
		}
	}
}

func TestFromArrowRefusesWhatHasNoCounterpart(t *testing.T) {
	twice := arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8}
	for _, dt := range []arrow.DataType{
		arrow.FixedWidthTypes.Duration_s,
		arrow.ListOf(arrow.FixedWidthTypes.MonthInterval),
		&arrow.Decimal256Type{Precision: 39},
		arrow.StructOf(twice, twice),
	} {
		_, err := FromArrow(arrow.Field{Name: "c", Type: dt})
		if !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), `column "c"`) {
			t.Errorf("%s fails with %v", dt, err)
		}
	}
}
