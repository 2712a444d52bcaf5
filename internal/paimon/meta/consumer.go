package meta

import (
	"context"
	"strings"
	"unicode"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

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
