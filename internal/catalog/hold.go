package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// holdTime is how long a hold keeps its directory from others, should its process never come back.
const holdTime = time.Hour

// hold is a process's mark in the row of a directory, taken before it writes a first schema there
// or deletes a dropped table. While any hold stands the directory goes to no other table, so a
// process that stalls and wakes can harm none.
type hold struct {
	catalog         *Catalog
	location, token string
}

func (c *Catalog) newHold(location string) hold { return hold{c, location, rand.Text()} }

func (s state) liveHolds() map[string]int64 {
	live := map[string]int64{}
	for token, since := range s.Holds {
		if time.Since(time.UnixMilli(since)) < holdTime {
			live[token] = since
		}
	}
	return live
}

func (s state) unfinished() bool { return s.Dropped != "" || s.Schema != "" }

// abandoned reports whether the directory has a dropped table that nobody is deleting.
func (s state) abandoned() bool { return s.Dropped != "" && len(s.liveHolds()) == 0 }

func (h hold) take(s state) state {
	s.Holds = s.liveHolds()
	s.Holds[h.token] = time.Now().UnixMilli()
	return s
}

// resume does what a create or a drop left undone in a directory. It is safe while that still runs.
func (c *Catalog) resume(ctx context.Context, location string) error {
	h := c.newHold(location)
	var d row
	err := c.change(ctx, func(tx *txn) error {
		if d = tx.get(directoryRow, location); d.unfinished() {
			tx.putDirectory(location, h.take(d.state))
		}
		return nil
	})
	if err != nil || !d.unfinished() {
		return err
	}
	return h.finish(ctx, d.state)
}

var (
	errUnswept = errors.New("the dropped table's files come first")
	errMovedOn = errors.New("another engine has made a table in the directory")
	errBegun   = errors.New("the first snapshot is not awaited any more")
)

// sweep is how far the holder has come in deleting a dropped table.
type sweep uint8

const (
	notSwept sweep = iota
	partlySwept
	swept
)

// finish stores the first schema and snapshot if s has them, deletes the table if it is dropped, and lets go.
func (h hold) finish(ctx context.Context, s state) error {
	var taken error
	if s.Schema != "" {
		taken = h.storeFirst(ctx, s)
		if taken != nil && !errors.Is(taken, errs.Exists) {
			return taken // the file may yet appear, so the hold stays
		}
		if err := h.release(ctx, notSwept); !errors.Is(err, errUnswept) {
			return errors.Join(taken, err)
		}
	}
	progress, err := partlySwept, h.site(h.checkDropped).Clear(ctx)
	if err == nil || errors.Is(err, errMovedOn) {
		progress, err = swept, nil
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	return errors.Join(taken, err, h.release(ctx, progress))
}

// storeFirst stores the schema first, so that no table of another engine can adopt the snapshot.
func (h hold) storeFirst(ctx context.Context, s state) error {
	err := h.site(h.checkHeld).StoreSchema(ctx, []byte(s.Schema))
	if err != nil || s.First == "" {
		return err
	}
	awaited := func(ctx context.Context) error {
		d, err := h.held(ctx)
		if err == nil && d.First == "" { // another process has stored it, or dropped the table
			err = errBegun
		}
		return err
	}
	if err := h.site(awaited).StoreSnapshot(ctx, []byte(s.First)); !errors.Is(err, errBegun) {
		return err
	}
	return nil
}

func (h hold) site(check func(context.Context) error) *gate.Site {
	return h.catalog.warehouse.Site(h.location, check)
}

// held returns the directory's row, provided that the hold stands and the flags allow a change.
func (h hold) held(ctx context.Context) (d row, err error) {
	err = h.catalog.read(ctx, func(tx *txn) error {
		if err := tx.load(ctx, directoryRow, h.location); err != nil {
			return err
		}
		d, tx.settled = tx.get(directoryRow, h.location), true
		return h.catalog.warehouse.CatalogFlags().Check(tx.version.properties, options.Write)
	})
	if _, stands := d.Holds[h.token]; err == nil && !stands {
		err = errs.New(errs.Conflict, "work in %s took so long that another process has taken it over", h.location)
	}
	return d, err
}

func (h hold) checkHeld(ctx context.Context) error {
	_, err := h.held(ctx)
	return err
}

// checkDropped comes before each batch of deletes.
func (h hold) checkDropped(ctx context.Context) error {
	d, err := h.held(ctx)
	if err != nil {
		return err
	}
	found, err := h.catalog.look(ctx, h.location)
	if err == nil && (d.Dropped == "" || found.isTable && !found.is(d.Birth)) {
		err = errMovedOn
	}
	return err
}

// release lets go. The last to let go of a dropped table, once its files are gone, frees the directory.
func (h hold) release(ctx context.Context, progress sweep) error {
	return h.catalog.change(ctx, func(tx *txn) error {
		d := tx.get(directoryRow, h.location)
		if _, held := d.Holds[h.token]; !held {
			return nil
		}
		if d.Dropped != "" && progress == notSwept {
			return errUnswept
		}
		d.Holds, d.Schema, d.First = d.liveHolds(), "", ""
		delete(d.Holds, h.token)
		if progress == swept && len(d.Holds) == 0 {
			// A creator that woke late may have stored the schema again, and failed to delete it.
			if found, err := h.catalog.look(ctx, h.location); err != nil || !found.is(d.Birth) {
				tx.remove(directoryRow, h.location)
				return err
			}
		}
		tx.putDirectory(h.location, d.state)
		return nil
	})
}
