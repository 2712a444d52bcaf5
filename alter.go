package tarn

import (
	"context"

	"github.com/tarnlake/tarn/internal/catalog"
	"github.com/tarnlake/tarn/internal/engine/alter"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Alteration is one change to a table's definition, for [Table.Alter], which reports any mistake in
// it. It holds copies of its arguments and never changes, so goroutines may share it.
type Alteration struct {
	step alter.Change
	err  error
}

// SetOption gives one of Paimon's table options a value.
//
// A new "bucket" count applies to partitions that are new or are overwritten. The others stay
// readable, and any other write to them fails with [ErrConflict].
func SetOption(key, value string) Alteration { return Alteration{step: alter.SetOption(key, value)} }

// UnsetOption gives an option its default.
func UnsetOption(key string) Alteration { return Alteration{step: alter.UnsetOption(key)} }

// AddColumn appends a column, which is NULL in the existing rows and so cannot be NOT NULL. It
// never shows the values of a dropped column of that name.
func AddColumn(c Column) Alteration {
	f, err := c.field()
	return Alteration{alter.AddColumns([]types.Field{f}), err}
}

// AddMember is [AddColumn] for a member of the ROW at a path.
//
// A path is a column's name, or leads into one: "address.city" is a member of a ROW,
// "stops.element" is what an ARRAY holds, and "prices.value" is what a MAP holds.
func AddMember(row string, c Column) Alteration {
	f, err := c.field()
	return Alteration{alter.AddMember(row, f), err}
}

// DropColumn removes the column or member at a path, unless a key or an option names it. Older
// snapshots still show it.
func DropColumn(path string) Alteration { return Alteration{step: alter.DropColumn(path)} }

// RenameColumn gives the column or member at a path a new name. The key and the options follow it.
// A partition column cannot be renamed.
func RenameColumn(path, name string) Alteration {
	return Alteration{step: alter.RenameColumn(path, name)}
}

// SetType gives what is at a path a new type, in SQL, which says NOT NULL if that is to stay. Old
// files are cast as they are read. Unless the type is plainly wider, [Table.Alter] first reads the
// stored values, and is [ErrInvalid] if one would change or could not be read.
func SetType(path, sqlType string) Alteration { return setType(path, sqlType, false) }

// ForceType is [SetType] that lets values be rounded, cut short, wrapped around or made NULL, as
// Java's casts do. The next compaction of a file makes that final.
func ForceType(path, sqlType string) Alteration { return setType(path, sqlType, true) }

func setType(path, sqlType string, allowLoss bool) Alteration {
	f, err := Column{Name: path, Type: sqlType}.field()
	return Alteration{alter.SetType(path, f.Type, allowLoss), err}
}

// Alter makes all of the changes, in order, or none. They become one new schema, which applies at
// once and makes no snapshot. A race with another Alter is retried.
//
// A change that Paimon forbids, as it does many once the table has data, is [ErrInvalid]. One after
// which Tarn could not read and write the table is [ErrUnsupported].
func (t *Table) Alter(ctx context.Context, changes ...Alteration) error {
	steps := make([]alter.Change, len(changes))
	for i, c := range changes {
		if c.err != nil {
			return c.err
		}
		if steps[i] = c.step; c.step == nil {
			return invalid("change %d is the zero Alteration; make it with a function such as SetOption", i+1)
		}
	}
	permit, err := t.permit(ctx)
	if err != nil {
		return err
	}
	if err := alter.Apply(ctx, permit, steps, catalog.CheckAltered); err != nil {
		return t.named(err)
	}
	t.redefined(ctx)
	return nil
}

// grown returns a permit for the schema that has all of the columns.
func (t *Table) grown(ctx context.Context, permit *gate.Permit, columns []Column) (_ *gate.Permit, err error) {
	if len(columns) == 0 {
		return permit, nil
	}
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		if fields[i], err = c.field(); err != nil {
			return nil, err
		}
	}
	permit, err = alter.Stage(ctx, permit, alter.Grow(fields), catalog.CheckAltered)
	return permit, t.named(err)
}
