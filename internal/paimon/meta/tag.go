package meta

import (
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/suggest"
	"github.com/tarnlake/tarn/store"
)

// TagNames lists a table's tags, sorted.
func TagNames(ctx context.Context, r store.Reader) ([]string, error) { return listNames(ctx, r, "tag") }

// ReadTag reads the snapshot that a tag keeps, or fails with errs.NotFound.
func ReadTag(ctx context.Context, r store.Reader, name string) (*Snapshot, error) {
	if !plainName(name) {
		return nil, errs.New(errs.Invalid, "%q is not a tag name", name)
	}
	s := new(Snapshot)
	switch err := read(ctx, r, "tag/tag-"+name, s); {
	case err == nil:
		return s, nil
	case !absent(err):
		return nil, err
	}
	names, err := TagNames(ctx, r)
	if err != nil {
		return nil, err
	}
	return nil, errs.New(errs.NotFound, "tag %q does not exist%s", name, suggest.Hint(name, names))
}

// Consumer is the progress of a streaming reader. Snapshots from NextSnapshot on do not expire.
type Consumer struct {
	ID           string `json:"-"`
	NextSnapshot int64  `json:"nextSnapshot"`
	// ReadMillis is Tarn's, and says that the snapshot NextSnapshot, which has this time, has been
	// read already. A feed starts from that state, so no engine may expire it.
	ReadMillis *int64 `json:"tarnReadSnapshotMillis,omitempty"`
}

func (c *Consumer) check() error {
	if c.NextSnapshot < 0 {
		return errors.New("it lacks nextSnapshot")
	}
	return nil
}

// Consumers reads a table's consumers, sorted by id.
func Consumers(ctx context.Context, r store.Reader) ([]Consumer, error) {
	ids, err := listNames(ctx, r, "consumer")
	if err != nil {
		return nil, err
	}
	var consumers []Consumer
	for _, id := range ids {
		c := Consumer{ID: id, NextSnapshot: -1}
		if err := read(ctx, r, "consumer/consumer-"+id, &c); err == nil {
			consumers = append(consumers, c)
		} else if !absent(err) {
			return nil, err
		}
	}
	return consumers, nil
}
