package commit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// inquiries is how often a failing store is asked before a commit's outcome is declared unknown.
const inquiries = 4

// publication is the creation of one snapshot file, and the inquiry into what became of it.
type publication struct {
	*committer
	parent, next *meta.Snapshot
	path         string
	data         []byte

	// unclear is the first failure after which the file may exist. A request that timed out can
	// still take effect, so the file's absence proves nothing: only filling its place does.
	unclear error
}

// publish makes next the table's latest snapshot. An error other than errs.OutcomeUnknown means
// that it is not, and never will be, part of the table.
func (c *committer) publish(ctx context.Context, parent, next *meta.Snapshot) error {
	if c.founding {
		return c.permit.EstablishWith(ctx, next)
	}
	data, err := next.Encode()
	if err != nil {
		return err
	}
	// Preparing can take long. This look keeps nearly every stalled writer from a freed number.
	if err := cmp.Or(c.checkParent(ctx, parent), ctx.Err()); err != nil {
		return err
	}
	p := &publication{committer: c, parent: parent, next: next, path: meta.SnapshotPath(next.ID), data: data}
	defer c.permit.Keep(p.path)
	if err := p.create(ctx); err != nil {
		return err
	}
	return p.confirm(ctx)
}

// checkParent returns errLostRace if parent has gone, or if it is nil and the table has a snapshot.
func (c *committer) checkParent(ctx context.Context, parent *meta.Snapshot) (err error) {
	var stored *meta.Snapshot
	if parent == nil {
		stored, err = meta.LatestSnapshot(ctx, c.permit)
	} else {
		stored, err = meta.FindSnapshot(ctx, c.permit, parent.ID)
	}
	if err == nil && !stored.Same(parent) {
		return errLostRace
	}
	return err
}

// insist asks a question until it is answered, whether or not ctx has ended.
func insist[T any](ctx context.Context, ask func(context.Context) (T, error)) (answer T, err error) {
	for n := range inquiries {
		if n > 0 {
			time.Sleep(time.Millisecond << (2 * n))
		}
		ctx, cancel := gate.Outlast(ctx)
		answer, err = ask(ctx)
		cancel()
		if err == nil {
			break
		}
	}
	return answer, err
}

func (p *publication) unknown(cause error) error {
	// The cause is not wrapped: its kind would tell the caller that nothing was committed.
	return errs.New(errs.OutcomeUnknown, "snapshot %d may or may not have been committed (by commit user %s), so its files are kept: %v",
		p.next.ID, p.user, cause)
}

// create returns nil if the snapshot's file is ours, or may have been before it expired.
func (p *publication) create(ctx context.Context) error {
	verdict, err := insist(ctx, func(ctx context.Context) (verdict, err error) {
		sent, err := p.upload(ctx)
		taken := errors.Is(err, fs.ErrExist)
		switch {
		case err == nil:
			return nil, nil
		case !sent && !taken && p.unclear == nil:
			return fmt.Errorf("write %s: %w", p.path, err), nil
		case !taken && p.unclear == nil:
			p.unclear = err
		}
		// Even a name that was taken is read back: a client that retries can collide with itself.
		switch stored, readErr := p.permit.Get(ctx, p.path); {
		case readErr == nil && bytes.Equal(stored, p.data):
			return nil, nil
		case readErr == nil && p.unclear != nil:
			return p.judgeRival(ctx)
		case readErr == nil, taken && p.unclear == nil && errors.Is(readErr, fs.ErrNotExist):
			return errLostRace, nil
		case p.unclear == nil:
			p.unclear = readErr
		}
		return nil, err
	})
	if err != nil {
		return p.unknown(p.unclear)
	}
	return verdict
}

// judgeRival tells whether the snapshot in our number came before ours. One that is no part of the
// history proves nothing: ours may have landed and expired before a stalled writer took the number.
func (p *publication) judgeRival(ctx context.Context) (verdict, err error) {
	rival, err := meta.FindSnapshot(ctx, p.permit, p.next.ID)
	if rival == nil || rival.Same(p.next) {
		return nil, cmp.Or(err, errors.New("the snapshot changed while it was being read"))
	}
	switch err := meta.CheckInHistory(ctx, p.permit, rival); {
	case err == nil:
		return errLostRace, nil
	case errors.Is(err, errs.NotFound):
		return nil, nil
	default:
		return nil, err
	}
}

// upload also reports whether the store was asked to make the file visible.
func (p *publication) upload(ctx context.Context) (sent bool, err error) {
	u, err := p.permit.Create(ctx, p.path)
	if err != nil {
		return false, err
	}
	defer u.Abort()
	if _, err := u.Write(p.data); err != nil {
		return false, err
	}
	return true, u.Commit()
}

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
