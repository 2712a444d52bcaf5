package commit

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// standing is what a snapshot file that we created is to the table.
type standing uint8

const (
	landed     standing = iota
	repeated            // it landed and expired, and we made its file a second time
	tooLate             // another commit had the number, and has expired
	rolledBack          // its parent was taken back
	dropped             // its table is gone
	untraceable
)

// confirm makes sure that the number was free because it was new, and withdraws the file if not.
func (p *publication) confirm(ctx context.Context) error {
	standing, err := insist(ctx, p.inquire)
	switch {
	case err != nil:
		return p.unknown(err)
	case standing == landed:
		return nil
	case standing == untraceable:
		return p.unknown(errors.New("it expired before it could be confirmed"))
	}
	_, err = insist(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, p.withdraw(ctx) })
	switch {
	case standing == repeated:
		return nil
	case err != nil:
		return p.unknown(err)
	case standing == dropped:
		return errs.New(errs.Conflict, "the table was dropped")
	case standing == rolledBack: // it was the latest for a moment, so another commit may build on it
		return p.unknown(errors.New("the table was rolled back meanwhile"))
	}
	// An expiry may have seen the withdrawn snapshot, and will then delete the manifests that it lists.
	p.additions, p.merged = nil, merged{}
	return errLostRace
}

// withdraw removes the snapshot's file, provided that it is still ours.
func (p *publication) withdraw(ctx context.Context) error {
	switch stored, err := p.permit.Get(ctx, p.path); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case !bytes.Equal(stored, p.data):
		return nil
	case p.permit.Owns(p.path): // and Delete would refuse, were the table gone
		return p.permit.Discard(ctx, p.path)
	}
	return p.permit.Delete(ctx, p.path)
}

func (p *publication) inquire(ctx context.Context) (standing, error) {
	id := p.next.ID
	var parent *meta.Snapshot
	if p.parent != nil {
		// Expiry removes the oldest first: if the parent is still there, our number was never freed.
		// But its own writer can have made it again after it expired, and then a journal or the hint lies past it.
		var err error
		if parent, err = meta.FindSnapshot(ctx, p.permit, id-1); err != nil {
			return untraceable, err
		}
		if parent.Same(p.parent) {
			expiring, err := meta.ExpiringBefore(ctx, p.permit)
			if err != nil {
				return untraceable, err
			}
			hint, err := meta.ReadHint(ctx, p.permit, meta.EarliestHint)
			if err != nil {
				return untraceable, err
			}
			if max(expiring, hint) <= id {
				return landed, nil
			}
		}
	}
	if _, err := p.permit.Recheck(ctx); errors.Is(err, errs.Conflict) {
		return dropped, nil
	} else if err != nil && !errors.Is(err, errs.Unsupported) {
		return untraceable, err
	}
	ids, err := meta.SnapshotIDs(ctx, p.permit)
	if err != nil {
		return untraceable, err
	}
	later := slices.IndexFunc(ids, func(other int64) bool { return other > id })
	if later >= 0 {
		return p.trace(ctx, ids[later])
	}
	if !parent.Same(p.parent) && (parent != nil || len(ids) > 0 && ids[0] < id) {
		return p.afterGap(ctx)
	}
	return landed, nil
}

// afterGap judges a snapshot that is the last, and whose parent is gone though earlier numbers are
// taken. A rollback leaves that, and so does an expiry up to ours after which stalled writers took them.
func (p *publication) afterGap(ctx context.Context) (standing, error) {
	expiring, err := meta.ExpiringBefore(ctx, p.permit)
	if err != nil {
		return untraceable, err
	}
	earliest, err := meta.EarliestSnapshotID(ctx, p.permit)
	if err != nil {
		return untraceable, err
	}
	switch earliest = max(earliest, expiring); {
	case earliest < p.next.ID:
		return rolledBack, nil
	case earliest > p.next.ID: // others have committed since the listing
		return p.trace(ctx, earliest)
	}
	return landed, nil
}

// trace tells by the first snapshot after ours whether the table's history runs through ours.
func (p *publication) trace(ctx context.Context, laterID int64) (standing, error) {
	later, err := meta.ReadSnapshot(ctx, p.permit, laterID)
	if err != nil {
		return untraceable, err
	}
	found, err := p.mentionedIn(ctx, later)
	if err != nil {
		return untraceable, err
	}
	// Had ours been in its place in time, expiry would have taken it before its successor.
	successor, err := meta.FindSnapshot(ctx, p.permit, p.next.ID+1)
	if err != nil {
		return untraceable, err
	}
	ours, err := meta.FindSnapshot(ctx, p.permit, p.next.ID)
	if err != nil {
		return untraceable, err
	}
	stranded := successor == nil && ours.Same(p.next)
	switch {
	case found && stranded:
		return repeated, nil
	case found:
		return landed, nil
	case laterID == p.next.ID+1 && len(p.names) > 0, stranded && p.unclear == nil:
		return tooLate, nil
	}
	return untraceable, nil
}

// mentionedIn reports whether a snapshot lists a manifest of ours, or one that names a file of ours.
func (p *publication) mentionedIn(ctx context.Context, s *meta.Snapshot) (found bool, err error) {
	base, _, err := plan.Manifests(ctx, p.permit.View, s)
	if err != nil {
		return false, err
	}
	if s.ID == p.next.ID+1 && len(base) == 0 && p.next.TotalRecordCount == 0 {
		return true, nil // it builds on an empty table, which is all that ours holds
	}
	written := setOf(p.files.names)
	if slices.ContainsFunc(base, func(m manifest.Meta) bool { return written[m.Name] }) {
		return true, nil
	}
	manifests, err := plan.Choose(ctx, p.permit.View, partitionsOf(s, p.buckets))
	if err != nil {
		return false, err
	}
	opts := manifest.DecodeOptions{SkipKeyStats: true, SkipValueStats: true}
	err = plan.ReadManifests(ctx, p.permit.View, manifests, opts, func(_ int, e *manifest.Entry) error {
		found = found || p.names[e.File.Name]
		return nil
	})
	return found, err
}
