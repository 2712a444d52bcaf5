// Package keeper compacts and expires a table after its commits. They have landed by then, so
// nothing here fails a write: a fault is reported, and the next commit tries again.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/tarnlake/tarn/internal/engine/compact"
	"github.com/tarnlake/tarn/internal/engine/upkeep"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Keeper looks after one table. One goroutine calls its methods.
type Keeper struct {
	View    *gate.View                                  // says whether anything may be due
	Open    func(context.Context) (*gate.Permit, error) // for the table's latest schema
	Compact compact.Options
	// Compacted, if set, is called after a compaction and before the expiry.
	Compacted func(context.Context, *meta.Snapshot)
	Warn      func(error)

	running sync.WaitGroup
	mu      sync.Mutex
	waiting []int64       // commits that no round has taken
	taken   chan struct{} // closed when a round takes them
	busy    bool
}

// Now does one round for the given commits.
func (k *Keeper) Now(ctx context.Context, commits ...int64) {
	if k.View.Options.WriteOnly {
		return
	}
	latest := commits[len(commits)-1]
	compacted, err := k.compact(ctx, commits)
	if k.report(ctx, "compact", err); compacted != nil {
		if latest = compacted.ID; k.Compacted != nil {
			k.Compacted(ctx, compacted)
		}
	}
	k.report(ctx, "expire snapshots", k.expire(ctx, latest))
}

func (k *Keeper) compact(ctx context.Context, commits []int64) (*meta.Snapshot, error) {
	var snapshots []*meta.Snapshot
	for _, id := range commits {
		if s, err := meta.FindSnapshot(ctx, k.View, id); err != nil {
			return nil, err
		} else if s != nil {
			snapshots = append(snapshots, s)
		}
	}
	o := k.Compact
	var err error
	if len(snapshots) == len(commits) {
		if o.Only, err = compact.Crowded(ctx, k.View, snapshots); err == nil && len(o.Only) == 0 {
			return nil, nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	} // Where expiry came first, Only stays nil, and all buckets are looked at.
	p, err := k.Open(ctx)
	if err != nil || p.Options.WriteOnly {
		return nil, err
	}
	result, err := compact.AsNeeded(ctx, p, o)
	return result.Snapshot, err
}

func (k *Keeper) expire(ctx context.Context, latest int64) error {
	if due, err := upkeep.Due(ctx, k.View, latest); due == nil {
		return err
	}
	p, err := k.Open(ctx)
	if err != nil || p.Options.WriteOnly {
		return err
	}
	due, err := upkeep.Due(ctx, p.View, latest) // the options may have changed
	if due != nil {
		_, err = upkeep.Expire(ctx, p, *due)
	}
	return err
}

// report passes over a lost race, since the winner has done the work.
func (k *Keeper) report(ctx context.Context, step string, err error) {
	if err != nil && !errors.Is(err, errs.Conflict) && ctx.Err() == nil {
		k.Warn(fmt.Errorf("%s: %w", step, err))
	}
}

// Later has a round done in the background, which outlives ctx. If that many commits are waiting
// for one, it blocks until a round takes them, so that files cannot pile up behind a fast writer.
func (k *Keeper) Later(ctx context.Context, commit int64, backlog int) {
	k.mu.Lock()
	if k.waiting == nil {
		k.taken = make(chan struct{})
	}
	k.waiting = append(k.waiting, commit)
	behind, taken := len(k.waiting) >= backlog, k.taken
	if !k.busy {
		k.busy = true
		k.running.Go(func() {
			for commits := k.take(); commits != nil; commits = k.take() {
				k.Now(context.WithoutCancel(ctx), commits...)
			}
		})
	}
	k.mu.Unlock()
	if behind {
		select {
		case <-taken:
		case <-ctx.Done():
		}
	}
}

func (k *Keeper) take() (commits []int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	commits, k.waiting = k.waiting, nil
	if k.busy = commits != nil; k.busy {
		close(k.taken)
	}
	return commits
}

// Wait returns once the background has nothing left to do.
func (k *Keeper) Wait() { k.running.Wait() }
