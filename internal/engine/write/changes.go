package write

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

func dataPath(p *gate.Permit, e manifest.Entry) (string, error) {
	return meta.DataPath(p.Schema, p.Options, e.Partition, e.Bucket, e.File.Name)
}

// paths leaves out a file whose partition has no directory, since it cannot have been written.
func paths(p *gate.Permit, c commit.Changes) []string {
	names := slices.Clone(c.Superseded)
	for _, e := range slices.Concat(c.Added, c.Changelog) {
		if name, err := dataPath(p, e); err == nil {
			names = append(names, name)
		}
	}
	for i := range c.AddedIndexes {
		if name, err := plan.IndexPath(p.View, &c.AddedIndexes[i]); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// Discard removes the files of changes that will not be committed, as far as the permit owns them.
func Discard(ctx context.Context, p *gate.Permit, c commit.Changes) error {
	return p.Discard(ctx, paths(p, c)...)
}

// Keep puts the files of changes beyond the reach of Discard, since another process may commit them.
func Keep(p *gate.Permit, c commit.Changes) { p.Keep(paths(p, c)...) }
