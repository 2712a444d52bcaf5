package datafile

import (
	"math"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func countsMillis(t types.Type) bool {
	return t.Kind == types.Time || t.IsTimestamp() && t.Unit() == arrow.Millisecond
}

// describeForIceberg changes what describeScalar gave, where the two formats differ.
func describeForIceberg(e *footer.Element, t types.Type) {
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch instant := t.Kind == types.TimestampLTZ; {
	case t.Kind == types.Time:
		annotate(e, &format.TimeType{Unit: micros}, deprecated.TimeMicros)
	case !t.IsTimestamp():
		return
	case t.Unit() == arrow.Nanosecond:
		e.Logical.Value = &format.TimestampType{IsAdjustedToUTC: instant, Unit: format.TimeUnit{Value: &format.NanoSeconds{}}}
	default:
		annotate(e, &format.TimestampType{IsAdjustedToUTC: instant, Unit: micros}, deprecated.TimestampMicros)
	}
	e.Type.Set(format.Int64)
}

// scaledEncoder stores milliseconds as microseconds.
type scaledEncoder struct {
	wordEncoder[int64]
	overflowed bool
}

func (e *scaledEncoder) add(src *source, from, to int, valid []byte) {
	start := len(e.values)
	run := extend(&e.values, to-from)
	if e.kind == types.Time {
		for i, v := range cast[int32](src.data)[from:to] {
			run[i] = int64(v)
		}
	} else {
		copy(run, cast[int64](src.data)[from:to])
	}
	run = run[:compact(run, valid, from)]
	for i, v := range run {
		run[i], e.overflowed = v*1000, e.overflowed || v > math.MaxInt64/1000 || v < math.MinInt64/1000
	}
	e.values = e.values[:start+len(run)]
}

// SuitsIceberg reports whether an Iceberg reader would get from the file what Read gets for the
// fields: each is stored under its id, in the form that Iceberg gives its type. Columns that are not
// among the fields must have ids too, none of which is wanted.
func (f *File) SuitsIceberg(fields []types.Field, wanted func(id int) bool) bool {
	for name, n := range f.columns {
		if !n.FieldID.Valid || types.IndexOf(fields, name) < 0 && wanted(int(n.FieldID.V)) {
			return false
		}
	}
	for _, field := range fields {
		expected := schemaBuilder{iceberg: true}
		n := f.columns[field.Name]
		if n == nil || expected.field(field) != nil || !n.matches(&expected.elements) {
			return false
		}
	}
	return true
}

// matches takes the node and those below it off the front of the expected elements.
func (n *fileNode) matches(expected *[]footer.Element) bool {
	e := (*expected)[0]
	*expected = (*expected)[1:]
	same := n.Name == e.Name && n.Children == e.Children && n.Repetition == e.Repetition
	if e.Repetition.V != format.Repeated { // the level between a list and its element says no more
		same = same && n.FieldID == e.FieldID && reflect.DeepEqual(n.Logical.Value, e.Logical.Value) &&
			(e.Children > 0 || n.Type == e.Type && (e.Type.V != format.FixedLenByteArray || n.Length == e.Length))
	}
	for _, child := range n.children {
		same = same && child.matches(expected)
	}
	return same
}
