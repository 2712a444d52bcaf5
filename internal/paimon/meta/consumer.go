package meta

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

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

// ConsumerPath returns the name of a consumer's file, if the id makes one on every store.
func ConsumerPath(id string) (string, error) {
	const longest = 200
	if !plainName(id) || len(id) > longest || strings.TrimSpace(id) != id || strings.ContainsFunc(id, unicode.IsControl) || strings.Contains(id, ":") {
		return "", errs.New(errs.Invalid, "%q is not a consumer id: use up to %d bytes of text without slashes, colons or control characters", id, longest)
	}
	return "consumer/consumer-" + id, nil
}

// FindConsumer reads a consumer, and returns nil if there is none with that id.
func FindConsumer(ctx context.Context, r store.Reader, id string) (*Consumer, error) {
	path, err := ConsumerPath(id)
	if err != nil {
		return nil, err
	}
	c := &Consumer{ID: id, NextSnapshot: -1}
	switch err := read(ctx, r, path, c); {
	case absent(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return c, nil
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
