package tarn

import (
	"context"
	"iter"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/changes"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/upkeep"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// ChangeOptions choose the two versions that [Table.Changes] compares, each by a snapshot or a tag.
// The call borrows them.
type ChangeOptions struct {
	From    int64  // 0 for the empty table
	FromTag string // in place of From
	To      int64  // 0 for the latest
	ToTag   string // in place of To

	// Consumer starts where [Table.SetConsumer] left this id. From and FromTag then count only if
	// there is no such consumer yet.
	Consumer string

	Columns []string // in this order, with ChangeTypeColumn last unless it is named; none for all
	// Changed leaves out the updates that change none of these columns. Inserts and deletes stay.
	Changed []string
}

// Changes returns the net change from one version to a later one, read by the later one's schema.
// The earlier state, less the delete and update_before rows, plus the others, is the later state. Each
// update_after directly follows its update_before.
//
// Rows are matched by row id in a table with lineage, and by key in one with a key. Otherwise they
// are matched by all their values, and there are no updates. A version that has expired is
// [ErrNotFound]. The scan's [Scan.Snapshot] is the later version, where the next call should start.
func (t *Table) Changes(ctx context.Context, opts *ChangeOptions) (*Scan, error) {
	o := orZero(opts)
	s, to, err := t.resolve(ctx, ScanOptions{Snapshot: o.To, Tag: o.ToTag})
	if err != nil {
		return nil, err
	}
	if types.IndexOf(to.Schema.Fields, ChangeTypeColumn) >= 0 {
		return nil, invalid("table %s has a column %s of its own; rename it to read changes", t.name, ChangeTypeColumn)
	}
	req := changes.Request{To: to.Snapshot, Schema: to.Schema}
	if req.From, err = startOf(ctx, s.view, o); err != nil {
		return nil, t.named(err)
	}
	from := snapshotOf(req.From).ID
	if from > s.snapshot.ID {
		return nil, invalid("the changes would start at snapshot %d, after their end at snapshot %d; start at the earlier one", from, s.snapshot.ID)
	}
	if req.Changed, err = fieldsNamed(to.Schema.Fields, o.Changed); err != nil {
		return nil, err
	}
	if err := s.chooseChanges(to.Schema, o.Columns); err != nil {
		return nil, err
	}
	s.listing = func(ctx context.Context, r read.Request) iter.Seq2[column.Batch, error] {
		req := req
		req.Columns, req.Memory, req.TempDir = r.Columns, r.Memory, r.TempDir
		return func(yield func(column.Batch, error) bool) {
			for b, err := range changes.Batches(ctx, s.view, req) {
				if !yield(b, upkeep.Explain(ctx, s.view, from, err)) {
					return
				}
			}
		}
	}
	return s, nil
}

func startOf(ctx context.Context, v *gate.View, o ChangeOptions) (*meta.Snapshot, error) {
	if o.Consumer != "" {
		if s, found, err := changes.Resume(ctx, v, o.Consumer); found || err != nil {
			return s, err
		}
	}
	if o.From == 0 && o.FromTag == "" {
		return nil, nil
	}
	s, _, err := plan.Resolve(ctx, v, plan.At{Snapshot: o.From, Tag: o.FromTag})
	return s, err
}

func fieldsNamed(fields []types.Field, names []string) (named []types.Field, err error) {
	if _, err := conform.Match(names, types.Names(fields)); err != nil {
		return nil, err
	}
	for _, name := range names {
		named = append(named, fields[types.IndexOf(fields, name)])
	}
	return named, nil
}

// chooseChanges is chooseRows with the type of the change.
func (s *Scan) chooseChanges(schema *meta.Schema, columns []string) error {
	if len(columns) == 0 {
		columns = types.Names(schema.Fields)
	}
	at := slices.Index(columns, ChangeTypeColumn)
	if at < 0 {
		at = len(columns)
	} else {
		columns = slices.Concat(columns[:at], columns[at+1:])
	}
	if err := s.chooseRows(schema, ScanOptions{Columns: columns}); err != nil {
		return err
	}
	chosen := s.request.Columns[:len(columns)]
	s.request.Columns = slices.Concat(chosen[:at], []types.Field{changes.TypeField}, chosen[at:])
	s.fields = append(slices.Clip(s.fields), changes.TypeField)
	return nil
}

// SetConsumer records that a consumer has read the changes up to a snapshot, which [Scan.Snapshot]
// gives. Call it once those rows are safe. That snapshot and the later ones then do not expire, in
// Tarn or in Java, until the consumer moves on or is deleted.
func (t *Table) SetConsumer(ctx context.Context, id string, snapshot int64) error {
	permit, err := t.permit(ctx)
	if err != nil {
		return err
	}
	return t.named(changes.SetConsumer(ctx, permit, id, snapshot))
}

// DeleteConsumer forgets a consumer, so that the snapshots which it held can expire.
func (t *Table) DeleteConsumer(ctx context.Context, id string) error {
	permit, err := t.permit(ctx)
	if err != nil {
		return err
	}
	return t.named(changes.DeleteConsumer(ctx, permit, id))
}
