package tarn

import (
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// CommitOptions make a commit happen exactly once, however often it is repeated. The call borrows
// them.
type CommitOptions struct {
	// WriterID names a job across its restarts: up to 200 bytes of text. Without it, the other
	// fields must be zero.
	WriterID string

	// Checkpoint numbers the job's commits, from 0 up, with gaps if need be. A commit at or below the
	// writer's last drops its rows and returns the zero Snapshot, also after expiry, rollback and other
	// engines' commits. One without rows advances the checkpoint, and normally makes no snapshot.
	//
	// If rows are dropped that the job has not committed before, another process has its WriterID.
	// It must then stop, or resume from [Table.LastCheckpoint].
	Checkpoint int64

	// Payload, of up to 64 KiB, is stored if and only if the rows are, for [Table.LastCheckpoint].
	Payload []byte
}

func (o CommitOptions) mark() checkpoint.Mark {
	return checkpoint.Mark{Number: o.Checkpoint, Payload: o.Payload}
}

func (o CommitOptions) check() error {
	if o.WriterID == "" && o.Checkpoint == 0 && len(o.Payload) == 0 {
		return nil
	}
	return checkpoint.Check(o.WriterID, o.mark())
}

// Checkpoint is the last that a writer committed. It is the caller's own.
type Checkpoint struct {
	Number   int64  // -1 if the writer has committed none, so the next can always be Number+1
	Payload  []byte // as given in [CommitOptions]
	Snapshot int64  // that committed it, and may have expired; 0 if it needed none
}

// LastCheckpoint says where a writer should resume. For a new writer that is the Number -1, and no
// error. It is [ErrOutcomeUnknown] if the writer's process died in a commit, and another engine then
// expired that snapshot; a commit with a higher checkpoint ends that.
func (t *Table) LastCheckpoint(ctx context.Context, writerID string) (Checkpoint, error) {
	if err := checkpoint.Check(writerID, checkpoint.Mark{}); err != nil {
		return Checkpoint{}, err
	}
	view, err := t.view(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	state, err := writerState(ctx, view, writerID)
	if err == nil {
		err = state.Unknown()
	}
	if err != nil {
		return Checkpoint{}, t.named(err)
	}
	if state.Last == nil {
		return Checkpoint{Number: -1}, nil
	}
	return Checkpoint{state.Last.Number, state.Last.Payload, state.Last.Snapshot}, nil
}

func writerState(ctx context.Context, v *gate.View, writerID string) (*checkpoint.State, error) {
	latest, err := meta.LatestSnapshot(ctx, v)
	if err != nil {
		return nil, err
	}
	return checkpoint.Find(ctx, v, writerID, latest)
}

// repeats reports whether the options' checkpoint is known to be committed already.
func (o CommitOptions) repeats(ctx context.Context, v *gate.View) bool {
	if o.WriterID == "" {
		return false
	}
	state, err := writerState(ctx, v, o.WriterID) // an error is for the commit to meet
	return err == nil && errors.Is(state.Admit(o.Checkpoint), checkpoint.ErrRepeated)
}
