package avrofile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// paimonRecord is the name that Paimon gives the record of its files.
const paimonRecord = "org.apache.paimon.avro.generated.record"

// bindRoot returns a builder with a child for each field, which is nil if the file lacks it.
func bindRoot(fields []types.Field, schema *avro.Type) (*builder, error) {
	record, branch := schema.WithoutNull()
	if record.Kind != avro.Record {
		return nil, errors.New("it does not hold records")
	}
	root := &builder{op: opRecord, typ: types.Type{Kind: types.Row, NotNull: true}, branch: branch}
	// A file that was migrated into a table may lack any column. Paimon's own lack only system
	// columns, so there a name was damaged, which no checksum would tell.
	mayLack := func(f types.Field) bool {
		return !f.Type.NotNull && (record.Name != paimonRecord || strings.HasPrefix(f.Name, "_"))
	}
	return root, root.bindRecord(fields, record, mayLack)
}

func (b *builder) bindRecord(fields []types.Field, record *avro.Type, mayLack func(types.Field) bool) (err error) {
	b.children, b.steps = make([]*builder, len(fields)), make([]step, len(record.Parts))
	for i, stored := range record.Parts {
		b.steps[i].stored = stored
	}
	for i, f := range fields {
		at := slices.Index(record.Names, f.Name)
		switch {
		case at < 0 && mayLack != nil && mayLack(f):
			continue
		case at < 0:
			return fmt.Errorf("it lacks %q", f.Name)
		case b.steps[at].into != nil || slices.Contains(record.Names[at+1:], f.Name):
			return fmt.Errorf("%q occurs twice", f.Name)
		}
		if b.children[i], err = bind(f.Type, record.Parts[at]); err != nil {
			return fmt.Errorf("%q: %w", f.Name, err)
		}
		b.steps[at].into = b.children[i]
	}
	return nil
}

// bind matches a wanted type to a stored one.
func bind(t types.Type, stored *avro.Type) (b *builder, err error) {
	b = &builder{typ: t, arrow: t.Arrow()}
	stored, b.branch = stored.WithoutNull()
	switch {
	case b.arrow == nil:
		return nil, errs.New(errs.Unsupported, "type %s cannot be read", t)
	case t.Scalar() && b.bindScalar(stored):
	case t.Kind == types.Row && (stored.Kind == avro.Record || stored.Kind == avro.Null):
		b.op, b.width = opRecord, 0
		err = b.bindRecord(t.Fields, stored, nil)
	case t.Elem != nil && stored.Kind == avro.Array:
		err = b.bindCollection(stored.Parts[0])
	default:
		err = fmt.Errorf("its Avro type cannot hold %s", t)
	}
	return b, err
}

// bindCollection takes Avro's maps, and the arrays of pairs that stand for those whose keys are not text.
func (b *builder) bindCollection(stored *avro.Type) error {
	b.op, b.width = opList, 4
	itemType := *b.typ.Elem
	if b.typ.Kind == types.Vector {
		b.op, b.width = opVector, 0
	} else if b.typ.Key != nil {
		itemType = types.Type{Kind: types.Row, NotNull: true, Fields: []types.Field{
			{Name: "key", Type: b.typ.Key.Required()}, {Name: "value", Type: *b.typ.Elem},
		}}
	}
	item, err := bind(itemType, stored)
	if b.children = []*builder{item}; err == nil && b.typ.Key != nil {
		item.children[0].nullableKey = !b.typ.Key.NotNull
	}
	return err
}

var timestampUnits = map[string]time.Duration{
	"timestamp-millis": time.Millisecond, "timestamp-micros": time.Microsecond, "timestamp-nanos": time.Nanosecond,
}

var integerWidths = map[types.Kind]int64{types.TinyInt: 1, types.SmallInt: 2, types.Int: 4, types.Date: 4, types.Time: 4, types.BigInt: 8}

// bindScalar reports whether the stored type can hold b's.
func (b *builder) bindScalar(stored *avro.Type) bool {
	switch t := b.typ; t.Kind {
	case types.Boolean:
		b.op, b.width = opBoolean, 1
		return stored.Name == "boolean" && stored.Kind == avro.Fixed
	case types.Float:
		b.op, b.width = opFloat, 4
		return stored.Name == "float" && stored.Kind == avro.Fixed
	case types.Double:
		b.op, b.width = opFloat, 8
		return stored.Name == "double" && stored.Kind == avro.Fixed
	case types.Decimal:
		b.op, b.width, b.fixedSize = opDecimal, 16, stored.Size
		return stored.Logical == "decimal" && stored.Scale == t.Scale && holdsBytes(stored)
	case types.Char, types.VarChar, types.Binary, types.VarBinary:
		b.op, b.width, b.fixedSize = opBytes, 4, stored.Size
		return stored.Logical != "decimal" && holdsBytes(stored)
	case types.Timestamp, types.TimestampLTZ:
		// Paimon marks the instants as local and the others not, the reverse of Avro. Neither shifts a value.
		from, to := timestampUnits[strings.TrimPrefix(stored.Logical, "local-")], t.Unit().Multiplier()
		if b.op, b.width = opInteger, 8; from != to && from != 0 {
			b.op, b.up, b.down = opRescale, int64(max(from/to, 1)), int64(max(to/from, 1))
		}
		return stored.Kind == avro.Long && from != 0
	default:
		b.op, b.width = opInteger, integerWidths[t.Kind]
		return stored.Kind == avro.Long && (stored.Name == "int" || stored.Name == "long" && stored.Logical == "")
	}
}

func holdsBytes(t *avro.Type) bool {
	return t.Kind == avro.Bytes || t.Kind == avro.Fixed && t.Name == "fixed"
}
