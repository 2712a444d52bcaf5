package spec

import (
	"fmt"
	"math"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const firstPartitionID = 1000

// PartitionSpec is how a table is partitioned.
type PartitionSpec struct {
	ID     int              `json:"spec-id"`
	Fields []PartitionField `json:"fields"`
}

// PartitionField partitions by one column.
type PartitionField struct {
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
	ID        int    `json:"field-id"`
}

// Layout is what the manifests of a table depend on. Paimon never changes its partition columns.
type Layout struct {
	Version   int
	Partition []types.Field
}

// Spec returns the table's only partition spec, and its last field id.
func (l Layout) Spec() (PartitionSpec, int) {
	fields := make([]PartitionField, len(l.Partition))
	for i, f := range l.Partition {
		fields[i] = PartitionField{f.Name, "identity", f.ID, firstPartitionID + i}
	}
	return PartitionSpec{Fields: fields}, firstPartitionID + len(fields) - 1
}

// Tuple is the values of a partition, in Avro. Equal partitions have equal tuples.
type Tuple string

// TupleOf converts Paimon's form of a partition.
func (l Layout) TupleOf(row []byte) (Tuple, error) {
	values, err := binrow.Decode(nil, l.Partition, row)
	var tuple []byte
	for i := 0; i < len(values) && err == nil; i++ {
		t := l.Partition[i].Type
		v, fits := inUnits(t, values[i])
		switch {
		case !fits:
			err = errs.New(errs.Unsupported, "partition column %q has a timestamp beyond what 64 bits of microseconds hold", l.Partition[i].Name)
		case v.IsNull():
			tuple = append(tuple, absent)
		case t.Kind == types.Decimal:
			tuple = append(append(tuple, present), decimalBytes(v)[16-datafile.DecimalWidth(t.Precision):]...)
		case t.Kind == types.Boolean || t.IsFloat():
			tuple = append(append(tuple, present), encodeBound(t, v)...)
		case width(t) == 0:
			tuple = avro.AppendBytes(append(tuple, present), v.Bytes())
		default:
			tuple = avro.AppendLong(append(tuple, present), v.Int())
		}
	}
	return Tuple(tuple), err
}

func (l Layout) readTuple(r *avro.Reader) []types.Value {
	values := make([]types.Value, len(l.Partition))
	for i, f := range l.Partition {
		switch t := f.Type; {
		case r.Long() == 0:
		case t.Kind == types.Decimal:
			values[i] = decodeBound(t, r.Take(int64(datafile.DecimalWidth(t.Precision))))
		case t.Kind == types.Boolean || t.IsFloat():
			values[i] = decodeBound(t, r.Take(int64(width(t))))
		case width(t) == 0:
			values[i] = types.BytesValue(r.Bytes())
		default:
			values[i] = types.IntValue(r.Long())
		}
	}
	return values
}

func (l Layout) values(t Tuple) []types.Value { return l.readTuple(&avro.Reader{Data: []byte(t)}) }

// tupleSchema returns the fields of the Avro record.
func (l Layout) tupleSchema() string {
	fields := make([]string, len(l.Partition))
	for i, f := range l.Partition {
		var avroType string
		switch t, name := f.Type, scalarName(f.Type); {
		case t.Kind == types.Decimal:
			avroType = fmt.Sprintf(`{"type":"fixed","name":"decimal_%d","size":%d,"logicalType":"decimal","precision":%d,"scale":%d}`,
				i, datafile.DecimalWidth(t.Precision), t.Precision, t.Scale)
		case t.Kind == types.Date:
			avroType = `{"type":"int","logicalType":"date"}`
		case t.Kind == types.Time:
			avroType = `{"type":"long","logicalType":"time-micros"}`
		case t.IsTimestamp():
			unit := map[bool]string{false: "micros", true: "nanos"}[countsNanos(t)]
			avroType = fmt.Sprintf(`{"type":"long","logicalType":"timestamp-%s","adjust-to-utc":%t}`, unit, t.Kind == types.TimestampLTZ)
		case t.IsBytes():
			avroType = `"bytes"`
		default:
			avroType = `"` + name + `"`
		}
		fields[i] = optional(avroName(f.Name), firstPartitionID+i, avroType)
	}
	return strings.Join(fields, ",")
}

// avroName spells out what Avro does not allow in a name, as Iceberg's readers expect.
func avroName(name string) string {
	var out strings.Builder
	for i, r := range name {
		switch digit := r >= '0' && r <= '9'; {
		case digit && i == 0:
			out.WriteString("_" + string(r))
		case digit || r == '_' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z':
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "_x%X", r)
		}
	}
	return out.String()
}

// Summary bounds one partition column over a manifest. The bounds leave out NULL and NaN, and are
// nil if there is nothing else.
type Summary struct {
	HasNull, HasNaN bool
	Lower, Upper    []byte
}

func (l Layout) summarise(entries []Entry) []Summary {
	summaries := make([]Summary, len(l.Partition))
	for i, e := range entries {
		if i > 0 && e.Partition == entries[i-1].Partition {
			continue
		}
		for c, v := range l.values(e.Partition) {
			s, t := &summaries[c], l.Partition[c].Type
			switch {
			case v.IsNull():
				s.HasNull = true
			case t.IsFloat() && math.IsNaN(v.Float()):
				s.HasNaN = true
			case s.Lower == nil:
				s.Lower, s.Upper = encodeBound(t, v), encodeBound(t, v)
			case types.Compare(v, decodeBound(t, s.Lower)) < 0:
				s.Lower = encodeBound(t, v)
			case types.Compare(v, decodeBound(t, s.Upper)) > 0:
				s.Upper = encodeBound(t, v)
			}
		}
	}
	return summaries
}

// MayHold reports whether a manifest's summaries allow for a partition.
func (l Layout) MayHold(m *Manifest, partition Tuple) bool {
	for c, v := range l.values(partition) {
		if c >= len(m.Partitions) {
			break
		}
		var may bool
		switch s, t := m.Partitions[c], l.Partition[c].Type; {
		case v.IsNull():
			may = s.HasNull
		case t.IsFloat() && math.IsNaN(v.Float()):
			may = s.HasNaN
		default:
			may = s.Lower != nil && types.Compare(decodeBound(t, s.Lower), v) <= 0 && types.Compare(v, decodeBound(t, s.Upper)) <= 0
		}
		if !may {
			return false
		}
	}
	return true
}
