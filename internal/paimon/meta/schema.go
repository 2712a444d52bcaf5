package meta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

// Version is that of the schemas and snapshots that Tarn writes.
const Version = 3

// KeyPrefix starts the name of a key column's copy in a data file.
const KeyPrefix = "_KEY_"

const firstKeyID = math.MaxInt32 / 2

// The system columns of a keyed table's data files.
var (
	SequenceField = types.Field{ID: math.MaxInt32 - 1, Name: "_SEQUENCE_NUMBER", Type: types.Type{Kind: types.BigInt, NotNull: true}}
	KindField     = types.Field{ID: math.MaxInt32 - 2, Name: "_VALUE_KIND", Type: types.Type{Kind: types.TinyInt, NotNull: true}}
)

// Schema is one version of a table's definition. It is shared and never changed.
type Schema struct {
	Version        int               `json:"version"`
	ID             int64             `json:"id"`
	Fields         []types.Field     `json:"fields"`
	HighestFieldID int               `json:"highestFieldId"`
	PartitionKeys  []string          `json:"partitionKeys"`
	PrimaryKeys    []string          `json:"primaryKeys"`
	Options        map[string]string `json:"options"` // with the defaults that versions 1 and 2 imply
	Comment        string            `json:"comment,omitempty"`
	TimeMillis     int64             `json:"timeMillis"`
}

// SchemaPath returns the name of a schema's file.
func SchemaPath(id int64) string { return fmt.Sprintf("schema/schema-%d", id) }

// SchemaIDs lists a table's schemas, oldest first.
func SchemaIDs(ctx context.Context, r store.Reader) ([]int64, error) {
	return listIDs(ctx, r, "schema")
}

// ReadSchema reads a schema that something refers to, so one that is absent is errs.Corrupt. That
// error also matches fs.ErrNotExist.
func ReadSchema(ctx context.Context, r store.Reader, id int64) (*Schema, error) {
	s := &Schema{Version: 1, ID: -1}
	switch err := read(ctx, r, SchemaPath(id), s); {
	case absent(err):
		return nil, errs.New(errs.Corrupt, "%s is missing: %w", SchemaPath(id), err)
	case err != nil:
		return nil, err
	case s.ID != id:
		return nil, errs.New(errs.Corrupt, "read %s: it holds schema %d", SchemaPath(id), s.ID)
	}
	if _, ok := s.Options["bucket"]; !ok && s.Version <= 1 {
		s.Options["bucket"] = "1"
	}
	if _, ok := s.Options["file.format"]; !ok && s.Version <= 2 {
		s.Options["file.format"] = "orc"
	}
	return s, nil
}

// LatestSchema reads the newest schema. Where there is none, there is no table: errs.NotFound.
func LatestSchema(ctx context.Context, r store.Reader) (*Schema, error) {
	ids, err := SchemaIDs(ctx, r)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, errs.New(errs.NotFound, "the table does not exist")
	}
	return ReadSchema(ctx, r, ids[len(ids)-1])
}

func (s *Schema) check() error {
	if s.Version > Version {
		return errs.New(errs.Unsupported, "schema version %d is newer than this build, which knows %d", s.Version, Version)
	}
	if len(s.Fields) == 0 || s.PartitionKeys == nil || s.PrimaryKeys == nil || s.Options == nil {
		return errors.New("it lacks fields, partitionKeys, primaryKeys or options")
	}
	names, ids := map[string]bool{}, map[int]bool{}
	for _, f := range s.Fields {
		if names[f.Name] || ids[f.ID] {
			return fmt.Errorf("column %q repeats a name or an id", f.Name)
		}
		names[f.Name], ids[f.ID] = true, true
	}
	for _, name := range slices.Concat(s.PartitionKeys, s.PrimaryKeys, options.BucketKey(s.Options)) {
		if !names[name] {
			return fmt.Errorf("a key names %q, which is not a column", name)
		}
	}
	if s.Keyed() && len(s.KeyFields()) == 0 {
		return errors.New("its primary key has only partition columns")
	}
	return nil
}

// Encode returns the schema's file, with the options in alphabetical order.
func (s *Schema) Encode() ([]byte, error) {
	whole := *s // Java takes no null for an empty list or map
	whole.PartitionKeys = append([]string{}, s.PartitionKeys...)
	whole.PrimaryKeys = append([]string{}, s.PrimaryKeys...)
	if whole.Options == nil {
		whole.Options = map[string]string{}
	}
	return encode(whole)
}

// Same reports whether s and other are one file. Ids do not tell: a table can be dropped and made again.
func (s *Schema) Same(other *Schema) bool {
	if reflect.DeepEqual(s, other) {
		return true
	}
	a, errA := s.Encode()
	b, errB := other.Encode()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// Keyed reports whether the table has a primary key.
func (s *Schema) Keyed() bool { return len(s.PrimaryKeys) > 0 }

// PartitionFields returns the partition columns, in partition order.
func (s *Schema) PartitionFields() []types.Field { return s.named(s.PartitionKeys) }

// KeyFields returns the primary key without the partition columns, in key order.
func (s *Schema) KeyFields() []types.Field {
	return slices.DeleteFunc(s.named(s.PrimaryKeys), func(f types.Field) bool { return slices.Contains(s.PartitionKeys, f.Name) })
}

// BucketFields returns the columns that choose a row's bucket.
func (s *Schema) BucketFields() []types.Field {
	if names := options.BucketKey(s.Options); len(names) > 0 {
		return s.named(names)
	}
	return s.KeyFields()
}

// FileFields returns the columns of a data file. A keyed table's begin with copies of KeyFields,
// unless thin, then SequenceField and KindField.
func (s *Schema) FileFields(thin bool) []types.Field {
	if !s.Keyed() {
		return slices.Clone(s.Fields)
	}
	var fields []types.Field
	if !thin {
		for _, f := range s.KeyFields() {
			fields = append(fields, types.Field{ID: firstKeyID + f.ID, Name: KeyPrefix + f.Name, Type: f.Type})
		}
	}
	return append(append(fields, SequenceField, KindField), s.Fields...)
}

func (s *Schema) named(names []string) []types.Field {
	fields := make([]types.Field, len(names))
	for i, name := range names {
		fields[i] = s.Fields[types.IndexOf(s.Fields, name)]
	}
	return fields
}
