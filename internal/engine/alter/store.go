package alter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Stage returns a permit to write by the changed schema, which is stored only when the permit is
// established, as the first step of its commit.
func Stage(ctx context.Context, p *gate.Permit, change Change, check Check) (staged *gate.Permit, err error) {
	d, err := nextSchema(ctx, p.View, []Change{change})
	if d == nil {
		return p, err
	}
	if err := check(p.Schema, &d.Schema); err != nil {
		return nil, err
	}
	return p.Ahead(&d.Schema, func(ctx context.Context) error {
		err := d.store(ctx, p, p.View)
		if errors.Is(err, errs.Exists) {
			return errs.New(errs.Conflict, "another writer changed the schema before the new columns were stored: write the rows again")
		}
		return err
	})
}

// store makes the draft the schema after the view's, if the table's values fit it.
//
// A commit that sees the new schema checks itself against it. Those that land before it are
// audited here: until none is new, and once more afterwards.
func (d *draft) store(ctx context.Context, p *gate.Permit, v *gate.View) error {
	audit := read.NewAudit(v, v.Schema, &d.Schema, d.lossy)
	if audit == nil {
		return p.Evolve(ctx, &d.Schema)
	}
	var audited *meta.Snapshot
	catchUp := func(ctx context.Context) (bool, error) {
		latest, err := meta.LatestSnapshot(ctx, v)
		if err != nil || latest.Same(audited) {
			return false, err
		}
		audited = latest
		return true, audit.Check(ctx, latest)
	}
	const rounds = 3 // a busy table never stands still
	for range rounds {
		more, err := catchUp(ctx)
		if misfit, ok := errors.AsType[*read.Misfit](err); ok {
			return refusal(misfit)
		} else if err != nil {
			return err
		} else if !more {
			break
		}
	}
	if err := p.Evolve(ctx, &d.Schema); err != nil {
		return err
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	if _, err := catchUp(ctx); err != nil {
		return d.revert(ctx, p, v.Schema, err)
	}
	return nil
}

func refusal(m *read.Misfit) error {
	var hints string
	if m.Hidden {
		hints = "; a replaced or deleted row counts until a full compaction has removed it"
	}
	if m.Readable {
		hints += lossHint
	}
	return errs.New(errs.Invalid, "%w%s", m, hints)
}

// revert follows the stored draft with a copy of the schema before it.
func (d *draft) revert(ctx context.Context, p *gate.Permit, last *meta.Schema, cause error) error {
	back := *last
	back.Version, back.ID, back.HighestFieldID, back.TimeMillis = d.Version, d.ID+1, d.HighestFieldID, time.Now().UnixMilli()
	cause = fmt.Errorf("rows that were committed meanwhile did not pass the check (%s)", cause.Error())
	if err := p.Evolve(ctx, &back); err != nil {
		return errs.New(errs.OutcomeUnknown, "%w, and the change could not be taken back (%s): set the old type again", cause, err.Error())
	}
	return errs.New(errs.Conflict, "%w, so the change was taken back", cause)
}
