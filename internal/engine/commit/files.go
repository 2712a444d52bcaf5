package commit

import (
	"context"
	"fmt"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// files names and tracks what a commit writes to the manifest directory. Goroutines may share it.
type files struct {
	permit *gate.Permit
	id     string

	mu    sync.Mutex
	count [2]int   // by side
	names []string // given out, and not discarded since
}

func newFiles(p *gate.Permit) *files { return &files{permit: p, id: uuid.NewString()} }

// side tells apart the two halves of a snapshot, which are written at once. Each numbers its own
// files, so that no name depends on which half is the faster.
type side int

const (
	deltaSide side = iota
	baseSide
)

func (f *files) name(prefix string, of side) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	name := fmt.Sprintf("%s-%s-%d", prefix, f.id, 2*f.count[of]+int(of))
	f.count[of], f.names = f.count[of]+1, append(f.names, name)
	return name
}

func (f *files) create(ctx context.Context, name string, data []byte) error {
	path := meta.ManifestPath(name)
	if err := f.permit.CreateBytes(ctx, path, data); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func (f *files) writeList(ctx context.Context, v *gate.View, of side, rows []manifest.Meta) (name string, size int64, err error) {
	data, err := manifest.EncodeList(rows, v.Options.ManifestCodec)
	if err != nil {
		return "", 0, err
	}
	name = f.name("manifest-list", of)
	return name, int64(len(data)), f.create(ctx, name, data)
}

func (f *files) paths() []string {
	paths := make([]string, len(f.names))
	for i, name := range f.names {
		paths[i] = meta.ManifestPath(name)
	}
	return paths
}

// discardExcept removes the files that are of no more use. One that stays behind is an orphan,
// which is no reason to fail.
func (f *files) discardExcept(ctx context.Context, needed []string) {
	keep := setOf(needed)
	var kept, unused []string
	for _, name := range f.names {
		if keep[name] {
			kept = append(kept, name)
		} else {
			unused = append(unused, meta.ManifestPath(name))
		}
	}
	f.names = kept
	_ = f.permit.Discard(ctx, unused...)
}

// settle hands the table the files that its new snapshot refers to, and removes the others.
func (f *files) settle(ctx context.Context, referenced []string) {
	f.discardExcept(ctx, referenced)
	f.permit.Keep(f.paths()...)
}

func namesOf(lists ...[]manifest.Meta) []string {
	var names []string
	for _, list := range lists {
		for i := range list {
			names = append(names, list[i].Name)
		}
	}
	return names
}

// manifestEntries ends a manifest before it reaches manifest.target-file-size. A manifest is the
// unit of pruning, and at the default size it would hold a hundred thousand files.
const manifestEntries = 4096

// roller writes entries to as many manifests as they need.
type roller struct {
	side    side
	files   *files
	view    *gate.View
	uploads *errgroup.Group // if set, stores the manifests, which exist only once it has ended
	open    *manifest.Writer
	entries int // in open
	done    []manifest.Meta
}

func (r *roller) append(ctx context.Context, e *manifest.Entry) (err error) {
	if r.open == nil {
		if r.open, err = manifest.NewWriter(r.view.Schema.PartitionFields(), r.view.Options.ManifestCodec); err != nil {
			return err
		}
	}
	if err := r.open.Append(e); err != nil {
		return err
	}
	if r.entries++; r.entries == manifestEntries || r.open.Size() >= r.view.Options.ManifestTargetSize {
		return r.flush(ctx)
	}
	return nil
}

// flush ends the open manifest, so that done lists all entries so far.
func (r *roller) flush(ctx context.Context) error {
	if r.open == nil {
		return nil
	}
	data, m, err := r.open.Finish(r.files.name("manifest", r.side))
	if err != nil {
		return err
	}
	r.open, r.entries, r.done = nil, 0, append(r.done, m)
	if r.uploads == nil {
		return r.files.create(ctx, m.Name, data)
	}
	r.uploads.Go(func() error { return r.files.create(ctx, m.Name, data) })
	return nil
}
