package commit

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// A checkpoint's snapshot has the writer as its commit user, the checkpoint as its identifier, and
// the payload in this property, in base64.
const payloadProperty = "tarn.checkpoint-payload"

// errAdvanced ends a commit whose checkpoint needed no snapshot.
var errAdvanced = errors.New("the checkpoint has advanced")

// admit makes sure that the commit's checkpoint, if it has one, is new.
func (c *committer) admit(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
	if c.options.Writer == "" {
		return nil
	}
	state, err := checkpoint.Find(ctx, v, c.options.Writer, latest, c.intents...)
	if err == nil {
		c.writer, err = state, state.Admit(c.options.Checkpoint.Number)
	}
	// Beside another commit of the writer, only a snapshot can decide which of the two lands.
	if err != nil || !c.empty() || state.Busy() {
		return err
	}
	switch err := state.Advance(ctx, c.permit, c.options.Checkpoint); {
	case err == nil:
		return errAdvanced
	case errors.Is(err, checkpoint.ErrMoved):
		return errLostRace
	default:
		return c.checkAdvanced(ctx, latest, err)
	}
}

// checkAdvanced reads back a record whose writing failed.
func (c *committer) checkAdvanced(ctx context.Context, latest *meta.Snapshot, cause error) error {
	state, err := insist(ctx, func(ctx context.Context) (*checkpoint.State, error) {
		return checkpoint.Find(ctx, c.permit.View, c.options.Writer, latest)
	})
	if err == nil && errors.Is(state.Admit(c.options.Checkpoint.Number), checkpoint.ErrRepeated) {
		return errAdvanced
	}
	return errs.New(errs.OutcomeUnknown, "checkpoint %d, which has no rows, may or may not have been recorded; it is safe to commit it again: %v",
		c.options.Checkpoint.Number, cause)
}

// intend makes next the snapshot of the commit's checkpoint, if it has one, and records that.
func (c *committer) intend(ctx context.Context, parent, next *meta.Snapshot) error {
	if c.writer == nil {
		return nil
	}
	m := c.options.Checkpoint
	if next.CommitIdentifier = m.Number; len(m.Payload) > 0 {
		if next.Properties == nil {
			next.Properties = map[string]string{}
		}
		next.Properties[payloadProperty] = base64.StdEncoding.EncodeToString(m.Payload)
	}
	c.intents = append(c.intents, next.UUID)
	err := c.writer.Intend(ctx, c.permit, m, next, func() error {
		taken, err := meta.FindSnapshot(ctx, c.permit, next.ID)
		if err != nil {
			return err
		} else if taken != nil {
			return errLostRace
		}
		return c.checkParent(ctx, parent) // which would have expired first
	})
	if errors.Is(err, checkpoint.ErrMoved) {
		return errLostRace
	}
	return err
}

// conclude records the outcome, where it is known. If that fails, the snapshots still tell.
func (c *committer) conclude(ctx context.Context, s *meta.Snapshot, err error) {
	if c.writer == nil || errors.Is(err, errs.OutcomeUnknown) || len(c.intents) == 0 && !errors.Is(err, checkpoint.ErrRepeated) {
		return
	}
	var landed *checkpoint.Mark
	if s != nil {
		landed = new(c.options.Checkpoint)
		landed.Snapshot, landed.TimeMillis = s.ID, s.TimeMillis
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	_ = c.writer.Conclude(ctx, c.permit, landed, c.intents)
}
