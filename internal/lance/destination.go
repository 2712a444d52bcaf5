package lance

import (
	"context"
	"strconv"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

// catalogDir is the dataset that makes a directory a Lance catalog.
const catalogDir = "__manifest"

var catalogFlagKeys = []string{
	"lance.namespace.manifest.reader_feature_flags",
	"lance.namespace.manifest.writer_feature_flags",
}

// checkDestination makes sure that a new dataset may appear in dir.
func checkDestination(ctx context.Context, r store.Reader, dir string) error {
	if err := checkCatalog(ctx, r); err != nil {
		return err
	}
	// An export that was killed leaves these two directories, and no manifest.
	for info, err := range r.List(ctx, dir) {
		if err != nil {
			return err
		}
		if info.Name != dataDir && info.Name != versionsDir {
			return exists(dir)
		}
	}
	latest, err := latestManifest(ctx, r, dir)
	if latest != "" {
		return exists(dir)
	}
	return err
}

func exists(dir string) error { return errs.New(errs.Exists, "Lance dataset %s already exists", dir) }

// checkCatalog refuses a Lance catalog that has any feature flag. Lance has defined none, so a flag
// could mean anything, such as that a table may no longer be added by making its directory.
func checkCatalog(ctx context.Context, r store.Reader) error {
	path, err := latestManifest(ctx, r, catalogDir)
	if path == "" {
		return err
	}
	file, err := r.Get(ctx, path)
	if err != nil {
		return err
	}
	metadata, err := tableMetadata(file)
	if err != nil {
		return errs.New(errs.Corrupt, "the Lance catalog's %s is damaged: %w", path, err)
	}
	for _, key := range catalogFlagKeys {
		text, present := metadata[key]
		if mask, err := strconv.ParseUint(text, 10, 64); present && err != nil {
			return errs.New(errs.Incompatible, "the Lance catalog's %s is %q, which is not a mask; upgrade Tarn", key, text)
		} else if mask != 0 {
			return errs.New(errs.Incompatible, "the Lance catalog's %s has unknown flags (found %d, known 0); upgrade Tarn", key, mask)
		}
	}
	return nil
}
