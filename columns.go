package tarn

import (
	"context"
	"fmt"

	"github.com/tarnlake/tarn/internal/catalog"
	"github.com/tarnlake/tarn/internal/engine/alter"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// AddColumn appends a column, which is NULL in the existing rows and so cannot be NOT NULL. It
// never shows the values of a dropped column of that name.
func AddColumn(c Column) Change {
	f, err := c.field()
	return Change{alter.AddColumns([]types.Field{f}), err}
}

// AddMember is [AddColumn] for a member of the ROW at a path.
//
// A path is a column's name, or leads into one: "address.city" is a member of a ROW,
// "stops.element" is what an ARRAY holds, and "prices.value" is what a MAP holds.
func AddMember(row string, c Column) Change {
	f, err := c.field()
	return Change{alter.AddMember(row, f), err}
}

// DropColumn removes the column or member at a path, unless a key or an option names it. Older
// snapshots still show it.
func DropColumn(path string) Change { return Change{step: alter.DropColumn(path)} }

// RenameColumn gives the column or member at a path a new name. The key and the options follow it.
// A partition column cannot be renamed.
func RenameColumn(path, name string) Change { return Change{step: alter.RenameColumn(path, name)} }

// SetType gives what is at a path a new type, in SQL, which says NOT NULL if that is to stay. Old
// files are cast as they are read. Unless the type is plainly wider, [Table.Alter] first reads the
// stored values, and is [ErrInvalid] if one would change or could not be read.
func SetType(path, sqlType string) Change { return setType(path, sqlType, false) }

// ForceType is [SetType] that lets values be rounded, cut short, wrapped around or made NULL, as
// Java's casts do. The next compaction of a file makes that final.
func ForceType(path, sqlType string) Change { return setType(path, sqlType, true) }

func setType(path, sqlType string, allowLoss bool) Change {
	f, err := Column{Name: path, Type: sqlType}.field()
	return Change{alter.SetType(path, f.Type, allowLoss), err}
}

func (c Column) field() (types.Field, error) {
	t, err := types.Parse(c.Type)
	if err != nil {
		return types.Field{}, fmt.Errorf("column %q: %w", c.Name, err)
	}
	return types.Field{Name: c.Name, Type: t, Description: c.Comment}, nil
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
