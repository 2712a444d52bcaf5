package commit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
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
