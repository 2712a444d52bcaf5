package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
)

// How many buckets a keyed table gets when its options do not say.
const (
	defaultBuckets = 4
	bytesPerBucket = 1 << 30
	mostBuckets    = 1 << 30
)

var reservedColumns = []string{
	meta.SequenceField.Name, meta.KindField.Name, "_LEVEL", "_ROW_ID", "rowkind", "_row_kind",
	meta.RowIDField.Name, meta.CreatedField.Name, meta.UpdatedField.Name, meta.StoredCreatedField.Name, meta.StoredUpdatedField.Name,
}

// Spec describes a new table.
type Spec struct {
	Fields           []types.Field // their ids are ignored
	Key, PartitionBy []string
	Options          map[string]string
	Comment          string
	ExpectedBytes    int64 // of the largest partition
}

func (spec Spec) schema(now time.Time) (*meta.Schema, error) {
	err := types.CheckLimits(spec.Fields)
	if err != nil {
		return nil, errs.New(errs.Invalid, "%w", err)
	}
	if spec.Options, err = options.Named(spec.Options); err != nil {
		return nil, err
	}
	if err := options.Validate(spec.Options, types.Names(spec.Fields)); err != nil {
		return nil, err
	}
	s := &meta.Schema{
		Version:       meta.Version,
		PartitionKeys: slices.Clone(spec.PartitionBy),
		PrimaryKeys:   slices.Clone(spec.Key),
		Options:       spec.storedOptions(),
		Comment:       spec.Comment,
		TimeMillis:    now.UnixMilli(),
	}
	s.Fields, s.HighestFieldID = types.Number(spec.Fields, 1)
	for i, f := range s.Fields {
		if slices.Contains(spec.Key, f.Name) {
			s.Fields[i].Type = f.Type.Required()
		}
	}
	for _, check := range []func(*meta.Schema) error{checkColumns, checkKeys, checkBuckets, checkOptionsFit} {
		if err := check(s); err != nil {
			return nil, errs.New(errs.Invalid, "%w", err)
		}
	}
	if err := checkIceberg(s); err != nil {
		return nil, err
	}
	return s, nil
}

func (spec Spec) storedOptions() map[string]string {
	stored := map[string]string{}
	maps.Copy(stored, spec.Options)
	if names := options.BucketKey(stored); len(names) > 0 {
		for i, name := range names {
			names[i] = strings.TrimSpace(name) // Java does not
		}
		stored["bucket-key"] = strings.Join(names, ",")
	} else {
		delete(stored, "bucket-key")
	}
	if _, ok := stored[options.TimeRetained]; !ok {
		stored[options.TimeRetained] = options.DefaultTimeRetained
	}
	if _, ok := stored["bucket"]; !ok && len(spec.Key) > 0 {
		buckets := int64(defaultBuckets)
		for buckets < mostBuckets && buckets*bytesPerBucket < spec.ExpectedBytes {
			buckets *= 2
		}
		stored["bucket"] = strconv.FormatInt(buckets, 10)
	}
	return stored
}

func checkColumns(s *meta.Schema) error {
	if len(s.Fields) == 0 {
		return errors.New("a table needs at least one column")
	}
	for _, f := range s.Fields {
		if slices.Contains(reservedColumns, f.Name) || strings.HasPrefix(f.Name, meta.KeyPrefix) {
			return fmt.Errorf("column name %q is reserved", f.Name)
		}
	}
	return checkNames("", types.Type{Kind: types.Row, Fields: s.Fields})
}

// checkNames checks the members of every ROW within t, whose path is prefix.
func checkNames(prefix string, t types.Type) error {
	if t.Kind == types.Row && len(t.Fields) == 0 {
		return fmt.Errorf("column %q has a ROW without fields", strings.TrimSuffix(prefix, "."))
	}
	seen := map[string]bool{}
	for _, f := range t.Fields {
		if strings.TrimSpace(f.Name) == "" || !utf8.ValidString(f.Name) {
			return fmt.Errorf("column name %q is blank or is not UTF-8", prefix+f.Name)
		}
		if seen[f.Name] {
			return fmt.Errorf("column %q appears twice", prefix+f.Name)
		}
		seen[f.Name] = true
		if err := checkNames(prefix+f.Name+".", f.Type); err != nil {
			return err
		}
	}
	for _, part := range []*types.Type{t.Key, t.Elem} {
		if part == nil {
			continue
		}
		if err := checkNames(prefix, *part); err != nil {
			return err
		}
	}
	return nil
}

func checkKeys(s *meta.Schema) error {
	if err := checkKey(s, "key", s.PrimaryKeys); err != nil {
		return err
	}
	if err := checkKey(s, "partition", s.PartitionKeys); err != nil {
		return err
	}
	if s.Keyed() && len(s.KeyFields()) == 0 {
		return errors.New("the key needs a column besides the partition columns, or each partition would hold one row")
	}
	return checkKey(s, "bucket-key", options.BucketKey(s.Options))
}

func checkKey(s *meta.Schema, what string, names []string) error {
	for i, name := range names {
		switch at := types.IndexOf(s.Fields, name); {
		case at < 0:
			return fmt.Errorf("%s column %q does not exist%s", what, name, suggest.Hint(name, types.Names(s.Fields)))
		case slices.Contains(names[:i], name):
			return fmt.Errorf("%s column %q appears twice", what, name)
		case !s.Fields[at].Type.Scalar():
			return fmt.Errorf("%s column %q cannot be of type %s", what, name, s.Fields[at].Type.Kind)
		}
	}
	return nil
}

func checkBuckets(s *meta.Schema) error {
	o, err := options.Parse(s.Options, s.Keyed())
	if err != nil {
		return err
	}
	switch {
	case o.Bucket == options.NoFixedBuckets && len(o.BucketKey) > 0:
		return errors.New("option bucket-key needs the option bucket, set to a number of buckets")
	case o.Bucket > 0 && len(s.BucketFields()) == 0:
		return errors.New("option bucket needs a key, or the option bucket-key")
	}
	for _, name := range o.BucketKey {
		if slices.Contains(s.PartitionKeys, name) {
			return fmt.Errorf("bucket-key column %q is a partition column", name)
		}
		if s.Keyed() && !slices.Contains(s.PrimaryKeys, name) {
			return fmt.Errorf("bucket-key column %q is not part of the key", name)
		}
	}
	return nil
}
