package plan

import (
	"context"
	"iter"
	"slices"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// This file serves callers that know, from a table's history, which manifests matter to them.

// BaseManifests returns the rows of the manifests that s inherited, merged or not.
func BaseManifests(ctx context.Context, v *gate.View, s *meta.Snapshot) ([]manifest.Meta, error) {
	rows, err := List(ctx, v, s.BaseManifestList, s.BaseManifestListSize)
	return slices.Clone(rows), err
}

// DeltaManifests returns the manifests of the changes that the request's snapshot itself made, less
// those that their list rows rule out.
func DeltaManifests(ctx context.Context, v *gate.View, req Request) ([]manifest.Meta, error) {
	p, err := newPlanner(v, req)
	if err != nil {
		return nil, err
	}
	return p.deltaManifests(ctx)
}

// Listed is an entry and the name of the manifest that has it.
type Listed struct {
	*manifest.Entry
	Manifest string
}

// EntriesOf is Entries for a part of what Choose returned: the files that the manifests in adding
// add, and that none in deleting deletes.
func EntriesOf(ctx context.Context, v *gate.View, req Request, adding, deleting []manifest.Meta) iter.Seq2[Listed, error] {
	return stream(v, req, func(p *planner, yield func(Listed) bool) error {
		deleted, err := p.deleted(ctx, deleting)
		if err != nil {
			return err
		}
		var name string
		packs := func(yieldPack func(*pack, error) bool) {
			rest := adding
			p.scan(ctx, adding, &liveFilter{deleted: deleted}, func(pack *pack, err error) bool {
				name, rest = rest[0].Name, rest[1:]
				return yieldPack(pack, err)
			})
		}
		return p.entries(packs, func(e *manifest.Entry) bool { return yield(Listed{e, name}) })
	})
}
