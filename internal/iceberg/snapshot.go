package iceberg

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

const (
	requests = 16 // in flight at once

	// A manifest ends at manifestEntries. Those under half of that are merged once there are
	// smallManifests of them.
	manifestEntries = 1024
	smallManifests  = 16
)

// builder writes the files of one snapshot of the view.
type builder struct {
	*draft
	from   *state // nil to build from nothing
	to     state
	layout spec.Layout
	schema spec.Schema
	rules  *meta.MergeRules
	// workers has a token for each bucket that may hold rows in memory.
	workers chan struct{}

	old []*oldManifest

	mu        sync.Mutex
	pending   [2][]spec.Entry // by content
	manifests []spec.Manifest
	removed   map[string]bool // by URL
	nextRowID int64
}

// oldManifest is one of the snapshot that is built on.
type oldManifest struct {
	spec.Manifest
	entries []spec.Entry // nil until read
}

// write fills in the manifest list and the summary of a state's snapshot.
func (d *draft) write(ctx context.Context, from *state, to state) (err error) {
	b := &builder{draft: d, from: from, to: to, layout: d.next.Layout(d.view), rules: rulesOf(to.schema), removed: map[string]bool{}}
	b.workers = make(chan struct{}, column.Workers(d.Memory))
	if b.schema, err = d.addSchema(to.schema); err != nil {
		return err
	}
	if first := d.next.NextRowID; first != nil {
		to.shown.FirstRowID, b.nextRowID = first, *first
	}
	earlier := d.permit.Owned()
	if err = b.updateBuckets(ctx); err == nil {
		err = b.finish(ctx)
	}
	if err != nil {
		_ = d.permit.Discard(ctx, slices.DeleteFunc(d.permit.Owned(), func(name string) bool { return slices.Contains(earlier, name) })...)
	}
	return err
}

func (b *builder) updateBuckets(ctx context.Context) error {
	if b.from != nil {
		list, err := b.next.List(ctx, b.view, b.from.shown)
		if err != nil {
			return err
		}
		for _, m := range list {
			b.old = append(b.old, &oldManifest{Manifest: m})
		}
	}
	group, inGroup := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	err := b.eachChange(inGroup, func(k *bucket) error {
		group.Go(func() error { return k.update(inGroup) })
		return context.Cause(inGroup)
	})
	return cmp.Or(group.Wait(), err)
}

// load reads some of the old manifests.
func (b *builder) load(ctx context.Context, wanted func(*oldManifest) bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	for _, m := range b.old {
		if m.entries == nil && m.LiveFiles() > 0 && wanted(m) {
			group.Go(func() (err error) {
				m.entries, err = b.next.Entries(ctx, b.view, &m.Manifest)
				return err
			})
		}
	}
	return group.Wait()
}

// add enters a new file. firstRowID is that of a table with data evolution, whose ids the view
// keeps as long as a file has all its rows; any other file gets fresh ones.
func (b *builder) add(ctx context.Context, f spec.File, firstRowID int64, keepsIDs bool) error {
	b.mu.Lock()
	if f.Content == spec.Data {
		if f.FirstRowID = b.nextRowID; keepsIDs {
			f.FirstRowID = firstRowID
		}
		b.nextRowID = max(b.nextRowID, f.FirstRowID+f.Rows)
	}
	b.mu.Unlock()
	return b.enter(ctx, spec.Entry{Status: spec.Added, SnapshotID: b.to.shown.ID, Sequence: b.to.shown.Sequence, File: f})
}

func (b *builder) remove(e *spec.Entry) {
	if e != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.removed[e.URL] = true
	}
}

func (b *builder) enter(ctx context.Context, e spec.Entry) error {
	b.mu.Lock()
	entries := append(b.pending[e.Content], e)
	if len(entries) < manifestEntries {
		b.pending[e.Content], entries = entries, nil
	} else {
		b.pending[e.Content] = nil
	}
	b.mu.Unlock()
	return b.writeManifest(ctx, entries)
}

func (b *builder) writeManifest(ctx context.Context, entries []spec.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	slices.SortFunc(entries, func(x, y spec.Entry) int {
		return cmp.Or(cmp.Compare(x.Partition, y.Partition), cmp.Compare(x.Sequence, y.Sequence), cmp.Compare(x.URL, y.URL))
	})
	data, m, err := b.layout.EncodeManifest(b.schema, b.to.shown, entries)
	if err != nil {
		return err
	}
	path := fmt.Sprintf("%s/manifest-%s.avro", ledger.MetadataDir, rand.Text())
	m.URL = b.next.URLOf(path)
	b.mu.Lock()
	b.manifests = append(b.manifests, m)
	b.mu.Unlock()
	return b.permit.CreateBytes(ctx, path, data)
}

// carry reuses the old manifests that lost no file, unless too many are small, and enters the
// files of the others again.
func (b *builder) carry(ctx context.Context) (reused []spec.Manifest, err error) {
	var small [2]int
	isSmall := func(m *oldManifest) bool { return m.LiveFiles() < manifestEntries/2 }
	for _, m := range b.old {
		if isSmall(m) {
			small[m.Content]++
		}
	}
	merges := func(m *oldManifest) bool { return isSmall(m) && small[m.Content] >= smallManifests }
	if err := b.load(ctx, merges); err != nil {
		return nil, err
	}
	for _, m := range b.old {
		if m.LiveFiles() > 0 && !merges(m) && !slices.ContainsFunc(m.entries, func(e spec.Entry) bool { return b.removed[e.URL] }) {
			reused = append(reused, m.Manifest)
			continue
		}
		for _, e := range m.entries {
			if e.Status = spec.Existing; b.removed[e.URL] {
				e.Status, e.SnapshotID = spec.Deleted, b.to.shown.ID
			}
			if err := b.enter(ctx, e); err != nil {
				return nil, err
			}
		}
	}
	return reused, nil
}

func (b *builder) finish(ctx context.Context) error {
	reused, err := b.carry(ctx)
	if err != nil {
		return err
	}
	group, inGroup := errgroup.WithContext(ctx)
	for _, entries := range b.pending {
		group.Go(func() error { return b.writeManifest(inGroup, entries) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s, all := b.to.shown, slices.Concat(b.manifests, reused)
	data, err := b.layout.EncodeList(s, all)
	if err != nil {
		return err
	}
	path := fmt.Sprintf("%s/snap-%d-%s.avro", ledger.MetadataDir, s.ID, rand.Text())
	if err := b.permit.CreateBytes(ctx, path, data); err != nil {
		return err
	}
	origin := ledger.Origin{SnapshotID: b.to.snapshot.ID, Commit: ledger.CommitOf(b.to.snapshot), Chain: rand.Text()[:12], Version: b.next.Number}
	if b.from != nil {
		origin.Chain = ledger.OriginOf(b.from.shown).Chain
	}
	s.List, s.Summary = b.next.URLOf(path), origin.Summary()
	maps.Copy(s.Summary, b.totals(all))
	if s.FirstRowID != nil {
		s.AddedRows, b.next.NextRowID = new(b.nextRowID-*s.FirstRowID), new(b.nextRowID)
	}
	return nil
}

func (b *builder) totals(all []spec.Manifest) map[string]string {
	var files, rows [2]int64
	operation := "append"
	for _, m := range all {
		files[m.Content] += m.LiveFiles()
		rows[m.Content] += m.Rows[spec.Added] + m.Rows[spec.Existing]
		if m.SnapshotID == b.to.shown.ID && (m.Files[spec.Deleted] > 0 || m.Content == spec.Deletes && m.Files[spec.Added] > 0) {
			operation = "overwrite"
		}
	}
	switch s := b.to.snapshot; {
	case b.from == nil && b.to.shown.ParentID != 0:
		operation = "overwrite"
	case b.from != nil && b.from.snapshot.ID == s.ID-1 && s.CommitKind == meta.CommitCompact && !b.view.Options.HidesLevelZero:
		operation = "replace"
	}
	text := func(n int64) string { return strconv.FormatInt(n, 10) }
	return map[string]string{
		"operation": operation, "total-data-files": text(files[spec.Data]), "total-records": text(rows[spec.Data]),
		"total-delete-files": text(files[spec.Deletes]), "total-position-deletes": text(rows[spec.Deletes]), "total-equality-deletes": "0",
	}
}

// splits plans a state, for some partitions or for nil.
func (b *builder) splits(ctx context.Context, s *state, partitions [][]byte, each func(plan.Split) error) error {
	for split, err := range plan.Splits(ctx, b.view, plan.Request{Snapshot: s.snapshot, Schema: s.schema, Partitions: partitions}) {
		if err == nil {
			err = each(split)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
