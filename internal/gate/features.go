package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// check infers from a schema the features that a table uses, since Java writes no flags, and
// refuses those that Tarn lacks for this access.
func check(s *meta.Schema, access options.Access) (*options.Options, error) {
	if err := options.Check(s.Options, s.Keyed(), access); err != nil {
		return nil, err
	}
	o, err := options.Parse(s.Options, s.Keyed())
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", meta.SchemaPath(s.ID), err)
	}
	switch {
	case o.RowTracking && (s.Keyed() || o.Bucket != options.NoFixedBuckets), o.DataEvolution && !o.RowTracking:
		return nil, errs.New(errs.Unsupported, "row-tracking.enabled needs a table without a key or buckets, and data-evolution.enabled needs row tracking")
	case o.Bucket == options.PostponeBuckets && !s.Keyed():
		return nil, errs.New(errs.Unsupported, "postponed buckets (bucket=-2) need a table with a key")
	}
	for _, f := range s.Fields {
		if err := checkType(f.Name, f.Type); err != nil {
			return nil, err
		}
	}
	for _, f := range slices.Concat(s.PartitionFields(), s.KeyFields(), s.BucketFields()) {
		if !f.Type.Scalar() {
			return nil, errs.New(errs.Unsupported, "column %q: a key of type %s is not supported", f.Name, f.Type)
		}
	}
	if s.Keyed() && access >= options.Read {
		if _, err := s.MergeRules(); err != nil {
			return nil, err
		}
	}
	if access == options.Write {
		if err := checkWritable(s, o); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func checkType(column string, t types.Type) error {
	if t.Kind == types.Variant || t.Kind == types.Blob {
		return errs.New(errs.Unsupported, "column %q: type %s is not supported", column, t.Kind)
	}
	for part := range t.Parts() {
		if err := checkType(column, part); err != nil {
			return err
		}
	}
	return nil
}

func checkWritable(s *meta.Schema, o *options.Options) error {
	for _, f := range s.Fields {
		if f.Default != nil {
			return errs.New(errs.Unsupported, "column %q: a default value is not supported for writing", f.Name)
		}
	}
	for _, f := range s.PartitionFields() {
		if s.Keyed() && !slices.Contains(s.PrimaryKeys, f.Name) {
			return errs.New(errs.Unsupported, "cross-partition upsert is not supported: the key must include the partition column %q", f.Name)
		}
		if err := meta.CheckPartitionType(f.Type, o); err != nil {
			return errs.New(errs.Unsupported, "partition column %q: %w", f.Name, err)
		}
	}
	switch kind := types.IndexOf(s.Fields, o.RowKindField); {
	case o.RowKindField != "" && (!s.Keyed() || kind < 0 || !s.Fields[kind].Type.IsText()):
		return errs.New(errs.Unsupported, "rowkind.field=%s is supported only for a column of text in a table with a key", o.RowKindField)
	case o.RowTracking && strings.EqualFold(s.Options["write.sequence-number-init-mode"], "snapshot"):
		// Java's writers would start above 0, and its commits would then give their rows no version.
		return errs.New(errs.Unsupported, "write.sequence-number-init-mode=snapshot with row-tracking.enabled is not supported for writing")
	case s.Keyed() && o.MergeEngine == meta.FirstRow && (o.DeletionVectors || o.Changelog.Input):
		return errs.New(errs.Unsupported, "merge-engine=first-row with deletion-vectors.enabled or changelog-producer=input is not supported, by Java either")
	case o.Bucket < 0 && s.Keyed() && !o.Dynamic.Usable():
		return errs.New(errs.Unsupported, "dynamic buckets are supported only if the dynamic-bucket.* options are positive, or max-buckets is -1")
	case o.Bucket < 0:
		return nil
	case len(s.BucketFields()) == 0:
		return errs.New(errs.Unsupported, "buckets without a key or a bucket-key are not supported for writing")
	}
	if _, err := binrow.NewBucketer(s.BucketFields(), o.BucketFunction); err != nil {
		return fmt.Errorf("option bucket-function.type=%q: %w", o.BucketFunction, err)
	}
	return nil
}
