package meta

import (
	"context"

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
