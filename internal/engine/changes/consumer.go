package changes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Resume returns the state that a consumer has read up to, which is nil for the empty table, and
// whether there is such a consumer.
func Resume(ctx context.Context, v *gate.View, id string) (_ *meta.Snapshot, found bool, err error) {
	c, err := meta.FindConsumer(ctx, v, id)
	if c == nil {
		return nil, false, err
	}
	reached := c.NextSnapshot
	if c.ReadMillis == nil {
		reached = max(reached-1, 0)
	}
	s, err := retained(ctx, v, reached)
	if err == nil && s != nil && c.ReadMillis != nil && s.TimeMillis != *c.ReadMillis {
		err = errs.New(errs.NotFound, "snapshot %d is no longer the one that it read", reached)
	}
	if err != nil {
		return nil, true, fmt.Errorf("consumer %q: %w", id, err)
	}
	return s, true, nil
}

// retained finds a snapshot in the history, or else in a tag. Snapshot 0 is nil.
func retained(ctx context.Context, v *gate.View, id int64) (*meta.Snapshot, error) {
	if id == 0 {
		return nil, nil
	}
	if s, err := meta.FindSnapshot(ctx, v, id); s != nil || err != nil {
		return s, err
	}
	names, err := meta.TagNames(ctx, v)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if s, err := meta.ReadTag(ctx, v, name); err != nil || s.ID == id {
			return s, err
		}
	}
	return meta.ReadSnapshot(ctx, v, id) // for its account of why there is none
}

// SetConsumer records that a consumer has read up to a snapshot, which then does not expire.
func SetConsumer(ctx context.Context, p *gate.Permit, id string, snapshot int64) error {
	path, err := meta.ConsumerPath(id)
	if err != nil {
		return err
	}
	if snapshot < 0 {
		return errs.New(errs.Invalid, "there is no snapshot %d", snapshot)
	}
	s, err := retained(ctx, p.View, snapshot)
	if err != nil {
		return err
	}
	c := meta.Consumer{NextSnapshot: snapshot, ReadMillis: new(int64)}
	if s != nil {
		c.ReadMillis = &s.TimeMillis
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := p.Put(ctx, path, data); err != nil {
		return readBack(ctx, p, path, data, fmt.Errorf("write %s: %w", path, err))
	}
	return nil
}

// readBack learns whether a call that failed has still left a file as wanted, which is nil for absent.
func readBack(ctx context.Context, p *gate.Permit, path string, wanted []byte, failure error) error {
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	switch stored, err := p.Get(ctx, path); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return errs.New(errs.OutcomeUnknown, "the consumer may or may not have changed: %v", failure)
	case (err == nil) == (wanted != nil) && bytes.Equal(stored, wanted):
		return nil
	}
	return failure
}

// DeleteConsumer also deletes one whose file is damaged.
func DeleteConsumer(ctx context.Context, p *gate.Permit, id string) error {
	path, err := meta.ConsumerPath(id)
	if err != nil {
		return err
	}
	if c, err := meta.FindConsumer(ctx, p, id); c == nil && err == nil {
		return errs.New(errs.NotFound, "consumer %q does not exist", id)
	}
	if err := p.Delete(ctx, path); err != nil {
		return readBack(ctx, p, path, nil, err)
	}
	return nil
}
