package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// A view that is further behind than this skips to the latest snapshot.
const maxSteps = 8

// draft is the next version of the view. It decides which snapshots that has.
type draft struct {
	Publisher
	*target
	permit *gate.Permit
	next   *ledger.Version
	made   []*spec.Snapshot
}

// state is a snapshot of the table, read by a schema.
type state struct {
	snapshot *meta.Snapshot
	schema   *meta.Schema
	shown    *spec.Snapshot // once it is in the view
}

func (d *draft) build(ctx context.Context) (ledger.Garbage, error) {
	d.describe()
	if _, err := d.addSchema(d.view.Schema); err != nil {
		return ledger.Garbage{}, err
	}
	earliest, err := meta.EarliestSnapshotID(ctx, d.view)
	if err != nil {
		return ledger.Garbage{}, err
	}
	head, err := d.resume(ctx)
	if err == nil && d.latest != nil {
		earliest = min(max(earliest, d.next.Floor()), d.latest.ID)
		err = d.advance(ctx, head, earliest)
	}
	if err == nil && (d.next.Properties[ledger.TagsKey] != d.tagsDigest) {
		err = d.addTags(ctx)
	}
	if err != nil {
		return ledger.Garbage{}, err
	}
	if d.next.CurrentSchemaID = d.view.Schema.ID; d.next.Head() != nil {
		d.next.CurrentSchemaID = d.next.Head().SchemaID
	}
	d.next.Forget(d.view.Options.Iceberg.History, earliest)
	return ledger.Unused(ctx, d.view, d.last, d.next, d.made...)
}

// rebase makes the draft follow a version in which an expiry only took old snapshots out, and reports
// whether it could. Starting again instead, a long publication might never get in between two expiries.
func (d *draft) rebase(ctx context.Context) bool {
	now, err := findTarget(ctx, d.view)
	if err != nil || d.latest == nil || now.tagsDigest != d.tagsDigest || !now.last.Trims(d.last) || now.last.Floor() > d.latest.ID {
		return false
	}
	d.last = now.last
	d.next.Rebase(d.last, d.view.Options.Iceberg.History)
	return !slices.ContainsFunc(d.next.Snapshots, func(s *spec.Snapshot) bool { return !slices.Contains(d.made, s) && d.last.Find(s.ID) == nil })
}

func (d *draft) describe() {
	m := d.next
	if m.UUID == "" {
		m.UUID = uuid.NewString()
	}
	m.FormatVersion, m.Location, m.Orders = spec.FormatVersion(d.mode()), ledger.Location(d.view), spec.Unsorted
	m.Specs = make([]spec.PartitionSpec, 1)
	m.Specs[0], m.LastPartitionID = m.Layout(d.view).Spec()
	if m.FormatVersion < 3 {
		m.NextRowID = nil
	} else if m.NextRowID == nil {
		m.NextRowID = new(int64)
	}
	m.Properties[settingsKey], m.Properties[schemaKey] = d.settings(), strconv.FormatInt(d.view.Schema.ID, 10)
	m.Properties[schemaTimeKey] = strconv.FormatInt(d.view.Schema.TimeMillis, 10)
	if d.forked {
		m.Schemas = nil
	}
	if delete(m.Properties, "comment"); d.view.Schema.Comment != "" {
		m.Properties["comment"] = d.view.Schema.Comment
	}
}

func (d *draft) addSchema(s *meta.Schema) (spec.Schema, error) {
	converted, highest, err := spec.SchemaOf(s.ID, s.Fields, d.next.FormatVersion)
	if err == nil && !slices.ContainsFunc(d.next.Schemas, func(known spec.Schema) bool { return known.ID == s.ID }) {
		d.next.Schemas, d.next.LastColumnID = append(d.next.Schemas, converted), max(d.next.LastColumnID, highest)
	}
	return converted, err
}

// resume returns the state that the view shows, or nil if there is none to build on. It empties a
// view whose snapshots are not those of the table as it is now.
func (d *draft) resume(ctx context.Context) (*state, error) {
	head := d.last.Head()
	if head != nil && d.fits() && d.latest != nil && d.shown().SnapshotID <= d.latest.ID {
		s, err := meta.FindSnapshot(ctx, d.view, d.shown().SnapshotID)
		if s == nil {
			return nil, err
		}
		if d.shown().Is(s) {
			schema, err := d.view.SchemaByID(ctx, head.SchemaID)
			return &state{s, schema, head}, err
		}
	}
	d.next.CurrentID, d.next.Snapshots, d.next.Log = 0, d.next.Snapshots[:0], d.next.Log[:0]
	clear(d.next.Refs)
	delete(d.next.Properties, ledger.TagsKey)
	return nil, nil
}

// advance adds the snapshots after head, each read by its own schema, and ends at the table's present.
func (d *draft) advance(ctx context.Context, head *state, earliest int64) error {
	if head != nil && d.latest.ID-head.snapshot.ID <= maxSteps {
		for id := max(head.snapshot.ID+1, earliest); id <= d.latest.ID; id++ {
			s := d.latest
			var err error
			if id < s.ID {
				s, err = meta.FindSnapshot(ctx, d.view, id)
			}
			if err == nil && s != nil {
				head, err = d.stepTo(ctx, head, s)
			}
			if err != nil {
				return err
			}
		}
	}
	if head != nil && head.snapshot.ID == d.latest.ID && readsAlike(head.schema, d.view.Schema) {
		return nil
	}
	_, err := d.extend(ctx, head, state{snapshot: d.latest, schema: d.view.Schema})
	return err
}

// stepTo passes over a snapshot that Iceberg cannot carry, that cannot be read, or that is by an older
// schema than head.
func (d *draft) stepTo(ctx context.Context, head *state, s *meta.Snapshot) (*state, error) {
	schema, err := d.view.SchemaByID(ctx, s.SchemaID)
	if err != nil {
		return nil, err
	}
	if readsAlike(schema, head.schema) {
		schema = head.schema
	}
	if _, err := d.addSchema(schema); err != nil || schema.ID < head.schema.ID {
		return head, nil //nolint:nilerr // the present is published all the same
	}
	next, err := d.extend(ctx, head, state{snapshot: s, schema: schema})
	if past := s.ID < d.latest.ID; past && (ledger.Broken(err) || errors.Is(err, errs.Unsupported)) {
		return head, nil
	}
	return next, err
}

// extend makes a state the current snapshot.
func (d *draft) extend(ctx context.Context, head *state, to state) (_ *state, err error) {
	if to.shown, err = d.add(ctx, head, to, d.next.Head()); err != nil {
		return nil, err
	}
	d.next.CurrentID, d.next.Refs[spec.Main] = to.shown.ID, spec.Ref{SnapshotID: to.shown.ID, Type: "branch"}
	d.next.Log = append(d.next.Log, spec.LogEntry{TimeMillis: to.shown.TimeMillis, SnapshotID: to.shown.ID})
	return &to, nil
}

// schemaShift keeps the ids of snapshots that are read by a later schema apart from all others.
const schemaShift = 40

// add makes the snapshot of a state: from another's where it can, and otherwise from nothing.
func (d *draft) add(ctx context.Context, from *state, to state, parent *spec.Snapshot) (*spec.Snapshot, error) {
	own, err := d.view.SchemaByID(ctx, to.snapshot.SchemaID)
	if err != nil {
		return nil, err
	}
	d.next.LastSequence++
	s := &spec.Snapshot{ID: to.snapshot.ID, Sequence: d.next.LastSequence, TimeMillis: to.snapshot.TimeMillis, SchemaID: to.schema.ID}
	if !readsAlike(own, to.schema) || d.next.Find(s.ID) != nil {
		s.ID, s.TimeMillis = s.ID+(to.schema.ID+1)<<schemaShift, max(s.TimeMillis, to.schema.TimeMillis)
	}
	if parent != nil {
		s.ParentID, s.TimeMillis = parent.ID, max(s.TimeMillis, parent.TimeMillis)
	}
	if from != nil && !carriesOver(from.schema, to.schema) {
		from = nil
	}
	to.shown = s
	if err = d.write(ctx, from, to); from != nil && ledger.Broken(err) {
		err = d.write(ctx, nil, to)
	}
	if err != nil {
		return nil, err
	}
	d.next.Snapshots, d.made = append(d.next.Snapshots, s), append(d.made, s)
	return s, nil
}

// addTags names the snapshot of each tag, and adds those that the view lacks.
func (d *draft) addTags(ctx context.Context) error {
	for name := range d.next.Refs {
		if name != spec.Main {
			delete(d.next.Refs, name)
		}
	}
	for _, name := range d.tags {
		tagged, err := meta.ReadTag(ctx, d.view, name)
		if errors.Is(err, errs.NotFound) {
			continue
		} else if err != nil {
			return err
		}
		s := d.next.Find(tagged.ID)
		if s == nil {
			var schema *meta.Schema
			if schema, err = d.view.SchemaByID(ctx, tagged.SchemaID); err == nil {
				s, err = d.add(ctx, nil, state{snapshot: tagged, schema: schema}, nil)
			}
		}
		// A tag from when the table had a type that Iceberg lacks is left out.
		if err != nil && !errors.Is(err, errs.Unsupported) {
			return fmt.Errorf("tag %q: %w", name, err)
		}
		if err == nil && ledger.OriginOf(s).Is(tagged) {
			d.next.Refs[name] = spec.Ref{SnapshotID: s.ID, Type: "tag"}
		}
	}
	d.next.Properties[ledger.TagsKey] = d.tagsDigest
	return nil
}
