package plan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/stackroom"
)

// Manifests returns the rows of a snapshot's two manifest lists; a nil snapshot has none. The
// slices are the caller's, but the statistics in them are shared and must not change.
func Manifests(ctx context.Context, v *gate.View, s *meta.Snapshot) (base, delta []manifest.Meta, err error) {
	if s == nil {
		return nil, nil, nil
	}
	var both errgroup.Group
	both.Go(func() (err error) {
		stackroom.Reserve()
		base, err = List(ctx, v, s.BaseManifestList, s.BaseManifestListSize)
		return err
	})
	both.Go(func() (err error) {
		stackroom.Reserve()
		delta, err = List(ctx, v, s.DeltaManifestList, s.DeltaManifestListSize)
		return err
	})
	if err := both.Wait(); err != nil {
		return nil, nil, err
	}
	return slices.Clone(base), slices.Clone(delta), nil
}

// List returns the rows of one manifest list, which are shared and must not change. Only the size,
// which old snapshots give as 0, shows that a list was cut between two blocks.
func List(ctx context.Context, v *gate.View, name string, fileSize int64) ([]manifest.Meta, error) {
	return load(ctx, v, "manifest list", name, func(data []byte) ([]manifest.Meta, int, error) {
		if fileSize != 0 && int64(len(data)) != fileSize {
			return nil, 0, fmt.Errorf("it has %d bytes, and the snapshot says %d", len(data), fileSize)
		}
		rows, err := manifest.DecodeList(data)
		size := 0
		for _, m := range rows {
			size += int(unsafe.Sizeof(m)) + len(m.Name) + len(m.PartitionStats.Min) + len(m.PartitionStats.Max) + 8*len(m.PartitionStats.Nulls)
		}
		return rows, size, err
	})
}

// ReadManifest decodes the manifest that a list row describes, and checks its size and its counts
// of entries against the row. An error from each is returned as it is.
func ReadManifest(ctx context.Context, v *gate.View, m manifest.Meta, opts manifest.DecodeOptions, each func(*manifest.Entry) error) error {
	data, err := loadManifest(ctx, v, m)
	if err != nil {
		return err
	}
	return decodeManifest(ctx, m, data, opts, each)
}

// ReadManifests is ReadManifest for each row in turn. It fetches ahead, but opts.Keep and each are
// called on the caller's goroutine, each with the position of the entry's manifest.
func ReadManifests(ctx context.Context, v *gate.View, rows []manifest.Meta, opts manifest.DecodeOptions, each func(int, *manifest.Entry) error) error {
	fetch := func(ctx context.Context, m manifest.Meta) ([]byte, error) { return loadManifest(ctx, v, m) }
	i := 0
	for data, err := range inOrder(ctx, rows, fetch) {
		if err == nil {
			err = decodeManifest(ctx, rows[i], data, opts, func(e *manifest.Entry) error { return each(i, e) })
		}
		if err != nil {
			return err
		}
		i++
	}
	return nil
}

func loadManifest(ctx context.Context, v *gate.View, m manifest.Meta) ([]byte, error) {
	return load(ctx, v, "manifest", m.Name, func(data []byte) ([]byte, int, error) {
		if int64(len(data)) != m.Size {
			return nil, 0, fmt.Errorf("it has %d bytes, and the list says %d", len(data), m.Size)
		}
		return data, cap(data), nil
	})
}

func decodeManifest(ctx context.Context, m manifest.Meta, data []byte, opts manifest.DecodeOptions, each func(*manifest.Entry) error) error {
	const what = "manifest"
	var added, deleted int64
	keep := opts.Keep
	opts.Keep = func(kind manifest.Kind, partition []byte, bucket, totalBuckets int32) bool {
		if kind == manifest.Add {
			added++
		} else {
			deleted++
		}
		return keep == nil || keep(kind, partition, bucket, totalBuckets)
	}
	var stopped error
	err := manifest.Decode(data, opts, func(e *manifest.Entry) error {
		if stopped = ctx.Err(); stopped == nil {
			stopped = each(e)
		}
		return stopped
	})
	switch {
	case stopped != nil:
		return stopped
	case err != nil:
		return damaged(what, m.Name, err)
	case added != m.Added || deleted != m.Deleted:
		return damaged(what, m.Name, fmt.Errorf("it adds %d files and deletes %d, and the list says %d and %d", added, deleted, m.Added, m.Deleted))
	}
	return nil
}

// Indexes returns the rows of a snapshot's index manifest, which are shared and must not change.
func Indexes(ctx context.Context, v *gate.View, s *meta.Snapshot) ([]manifest.IndexEntry, error) {
	if s == nil || s.IndexManifest == "" {
		return nil, nil
	}
	return load(ctx, v, "index manifest", s.IndexManifest, func(data []byte) ([]manifest.IndexEntry, int, error) {
		rows, err := manifest.DecodeIndex(data)
		size := 0
		for _, e := range rows {
			const perVector = 128
			size += int(unsafe.Sizeof(e)) + len(e.Name) + len(e.Partition) + perVector*len(e.Vectors.Value)
		}
		return rows, size, err
	})
}

// load returns the decoded form of a file in the manifest directory, through the cache. Such files
// have unique names and never change. decode also returns the memory that its result holds.
func load[T any](ctx context.Context, v *gate.View, what, name string, decode func([]byte) (T, int, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	path := meta.ManifestPath(name)
	if strings.ContainsAny(name, `/\`) || !fs.ValidPath(path) {
		return none, errs.New(errs.Corrupt, "read %s %q: not a file name", what, name)
	}
	key := v.Location + "/" + path
	if cached, ok := v.Cache.Get(key); ok {
		if value, ok := cached.(T); ok {
			return value, nil
		}
	}
	data, err := v.Get(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return none, damaged(what, name, fs.ErrNotExist)
	} else if err != nil {
		return none, fmt.Errorf("read %s %s: %w", what, path, err)
	}
	value, size, err := decode(data)
	if err != nil {
		return none, damaged(what, name, err)
	}
	v.Cache.Add(key, value, int64(size))
	return value, nil
}

// damaged names the file in a decoding error, which is errs.Corrupt unless a feature is to blame.
func damaged(what, name string, cause error) error {
	kind := errs.Corrupt
	if errors.Is(cause, errs.Unsupported) {
		kind = errs.Unsupported
	}
	return errs.New(kind, "read %s %s: %w", what, meta.ManifestPath(name), cause)
}
