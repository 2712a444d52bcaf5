package tarn

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/catalog"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/structs"
)

// Definition describes a table. Calls borrow the one that they are given, and one that they return
// is the caller's own.
type Definition struct {
	// Columns are the table's columns, in order.
	Columns []Column

	// Key is the primary key. It includes the PartitionBy columns, and its columns are NOT NULL
	// whether or not they say so. A table without a key only appends.
	Key []string

	// PartitionBy names the columns that split the table into directories.
	PartitionBy []string

	// Lineage gives each row an id and the versions at which it was created and last updated, which
	// a scan can name as the columns _row_id, _row_created_at_version and
	// _row_last_updated_at_version. It lets columns be rewritten without their rows. A table with a
	// Key cannot have it, and it cannot be switched on or off later.
	Lineage bool

	// Iceberg keeps an Iceberg view of the table, which shows each commit's rows when the commit
	// returns. The option "tarn.iceberg.mode" says how, and switches it on or off later.
	Iceberg bool

	// Options are Paimon's table options, such as "bucket".
	Options map[string]string

	// Comment describes the table to people.
	Comment string

	// ExpectedBytes is the likely size of the largest partition, uncompressed. Where a table has a
	// key and no option "bucket", it gets 4 buckets, doubled until each holds at most 1 GiB of
	// this. The size itself is not stored.
	ExpectedBytes int64
}

// Column is a column of a table. It is a plain value.
type Column struct {
	Name    string // matched exactly, case included
	Type    string // in SQL, such as "DECIMAL(10, 2) NOT NULL" or "ARRAY<STRING>"
	Comment string // for people
}

// DefinitionOf derives a table from the exported fields of a struct. A tag gives the column's name,
// which is otherwise the field's in snake_case, and then any of key, partition and type=:
//
//	type Order struct {
//		Day   time.Time `tarn:"day,key,partition,type=DATE"`
//		ID    int64     `tarn:",key"`
//		Total string    `tarn:",type=DECIMAL(10,2)"`
//		Note  *string
//		Cache []byte    `tarn:"-"`
//	}
//
// Pointers, slices, maps and sql.Null types may be NULL; other fields give NOT NULL columns. The
// fields of an embedded struct are columns too. Unexported fields are not stored, and in a struct that
// is a ROW, key and partition have no effect. A field also pairs with an existing column of the types
// on the right:
//
//	bool                BOOLEAN
//	int8 to int64, int  TINYINT to BIGINT                  any integer, or DECIMAL of scale 0
//	uint8 to uint32     SMALLINT to BIGINT                 the same
//	uint64, uint        DECIMAL(20, 0)                     the same
//	float32, float64    FLOAT, DOUBLE                      each other
//	string              STRING                             any scalar, as text such as "19.99"
//	[]byte, [N]byte     BYTES, BINARY(N)                   text
//	time.Time           TIMESTAMP(6) WITH LOCAL TIME ZONE  any timestamp, or DATE
//	time.Duration       BIGINT, in nanoseconds             TIME, since midnight
//	slice, array        ARRAY                              VECTOR
//	map                 MAP                                MULTISET
//	struct              ROW
//
// The definition is the caller's own, to add options to.
func DefinitionOf[T any]() (Definition, error) {
	d, err := structs.Describe(reflect.TypeFor[T]())
	if err != nil {
		return Definition{}, err
	}
	return Definition{Columns: columnsOf(d.Fields), Key: d.Key, PartitionBy: d.PartitionBy}, nil
}

// ParseColumns reads columns as SQL declares them: "id BIGINT NOT NULL, name STRING COMMENT 'full'".
// They are the caller's own.
func ParseColumns(sql string) ([]Column, error) {
	fields, err := types.ParseFields(sql)
	if err != nil {
		return nil, err
	}
	return columnsOf(fields), nil
}

// ColumnsOf returns columns that hold the fields of an Arrow schema, less [RowKindColumn]. They are
// the caller's own.
func ColumnsOf(schema *arrow.Schema) ([]Column, error) {
	if schema == nil {
		return nil, invalid("the schema is nil")
	}
	var fields []types.Field
	for _, f := range schema.Fields() {
		if f.Name == RowKindColumn {
			continue
		}
		field, err := types.FromArrow(f)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return columnsOf(fields), nil
}

func (c Column) field() (types.Field, error) {
	t, err := types.Parse(c.Type)
	if err != nil {
		return types.Field{}, fmt.Errorf("column %q: %w", c.Name, err)
	}
	return types.Field{Name: c.Name, Type: t, Description: c.Comment}, nil
}

func columnsOf(fields []types.Field) []Column {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = Column{Name: f.Name, Type: f.Type.String(), Comment: f.Description}
	}
	return columns
}

func definitionOf(s *meta.Schema) Definition {
	return Definition{
		Columns:     columnsOf(s.Fields),
		Key:         slices.Clone(s.PrimaryKeys),
		PartitionBy: slices.Clone(s.PartitionKeys),
		Lineage:     options.HasLineage(s.Options),
		Iceberg:     options.HasIceberg(s.Options),
		Options:     maps.Clone(s.Options),
		Comment:     s.Comment,
	}
}

func (d Definition) spec() (catalog.Spec, error) {
	spec := catalog.Spec{Key: d.Key, PartitionBy: d.PartitionBy, Options: d.Options, Comment: d.Comment, ExpectedBytes: d.ExpectedBytes}
	if d.Lineage {
		if len(d.Key) > 0 {
			return spec, invalid("a table cannot have both lineage and a key: Paimon tracks rows by their place in a file, which an upsert changes")
		}
		var err error
		if spec.Options, err = options.WithLineage(d.Options); err != nil {
			return spec, err
		}
	}
	if d.Iceberg {
		var err error
		if spec.Options, err = options.WithIceberg(spec.Options); err != nil {
			return spec, err
		}
	}
	for _, c := range d.Columns {
		f, err := c.field()
		if err != nil {
			return spec, err
		}
		spec.Fields = append(spec.Fields, f)
	}
	return spec, nil
}
