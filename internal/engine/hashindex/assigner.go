package hashindex

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// ErrMisplaced says that rows cannot stay in the buckets they were written to.
var ErrMisplaced = errors.New("the rows belong in other buckets")

// Assigner places the keys of one commit. It writes an index file for each bucket that gains some.
type Assigner struct {
	permit    *gate.Permit
	files     *Files
	overwrite bool // so each partition starts from nothing

	live       map[string]Index // of the latest snapshot; nil until needed
	partitions map[string]*partition

	id      string
	written []string // paths
}

// partition is an index as it was found, and with the keys that were placed since.
type partition struct{ found, current Index }

// NewAssigner returns an Assigner that reads the latest snapshot when it first needs one.
func NewAssigner(p *gate.Permit, files *Files, overwrite bool) *Assigner {
	return &Assigner{permit: p, files: files, overwrite: overwrite, partitions: map[string]*partition{}, id: uuid.NewString()}
}

// Assign returns the buckets for key hashes of one partition. Each call reads its whole index.
func (a *Assigner) Assign(ctx context.Context, row []byte, hashes []int32) ([]int32, error) {
	buckets := make([]int32, len(hashes))
	return buckets, a.place(ctx, row, hashes, func(f *filler, p *placement) error { return f.assign(p, hashes, buckets) })
}

// Adopt indexes the keys of one partition's files where they lie. After ErrMisplaced, the Assigner
// has forgotten the partition.
func (a *Assigner) Adopt(ctx context.Context, files []*manifest.Entry, memory int64) error {
	row := files[0].Partition
	err := eachPortion(ctx, a.permit.View, files, memory, func(keys *portion) error {
		return a.place(ctx, row, keys.hashes, func(f *filler, p *placement) error { return f.admit(p, keys.hashes, keys.buckets) })
	})
	if known := a.partitions[string(row)]; known != nil && errors.Is(err, ErrMisplaced) {
		a.discardReplaced(ctx, known.current, nil)
		delete(a.partitions, string(row))
	}
	return err
}

func (a *Assigner) place(ctx context.Context, row []byte, hashes []int32, fill func(*filler, *placement) error) error {
	if a.live == nil && !a.overwrite {
		if err := a.refresh(ctx); err != nil {
			return err
		}
	}
	for {
		p, begun := a.partitions[string(row)]
		if !begun {
			p = &partition{found: a.live[string(row)], current: a.live[string(row)]}
		}
		next, err := a.extend(ctx, row, p.current, hashes, fill)
		if err == nil {
			a.discardReplaced(ctx, p.current, next)
			p.current, a.partitions[string(row)] = next, p
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) || a.overwrite {
			return err
		}
		// Expiry takes an index file once another has replaced it.
		if refreshErr := a.refresh(ctx); refreshErr != nil {
			return refreshErr
		}
		switch {
		case maps.EqualFunc(p.found, a.live[string(row)], func(a, b manifest.IndexEntry) bool { return a.Name == b.Name }):
			return err
		case begun: // by the new index, a key could go elsewhere than its earlier rows went
			return errs.New(errs.Conflict, "the hash index expired while rows were being placed by it: write them again")
		}
	}
}

func (a *Assigner) refresh(ctx context.Context) error {
	var failed *meta.Snapshot
	for {
		latest, err := a.permit.Latest(ctx)
		if err != nil {
			return err
		}
		a.live, err = Live(ctx, a.permit.View, latest)
		if !errors.Is(err, fs.ErrNotExist) || latest.Same(failed) {
			return err
		}
		failed = latest
	}
}

// extend returns the index with the hashes in it.
func (a *Assigner) extend(ctx context.Context, row []byte, index Index, hashes []int32, fill func(*filler, *placement) error) (Index, error) {
	p, err := a.files.lookUp(ctx, index, hashes)
	if err != nil {
		return nil, err
	}
	f := newFiller(a.permit.Options.Dynamic, row, index)
	if err := fill(f, p); err != nil {
		return nil, err
	}
	next := Index{}
	maps.Copy(next, index)
	for bucket, gained := range f.gained {
		old := index[int32(bucket)]
		e := manifest.IndexEntry{
			Kind: manifest.Add, Partition: row, Bucket: int32(bucket), Type: Type,
			Name: fmt.Sprintf("index-%s-%d", a.id, len(a.written)), Size: f.counts[bucket] * hashBytes, Rows: f.counts[bucket],
		}
		if err := a.write(ctx, e, old, gained); err != nil {
			a.discardReplaced(ctx, next, index)
			return nil, err
		}
		next[e.Bucket] = e
	}
	return next, nil
}

// write stores the hashes of old, which is zero for a new bucket, and then the gained ones.
func (a *Assigner) write(ctx context.Context, e, old manifest.IndexEntry, gained []byte) error {
	path, err := plan.IndexPath(a.permit.View, &e)
	if err != nil {
		return err
	}
	a.written = append(a.written, path)
	upload, err := a.permit.Create(ctx, path)
	if err != nil {
		return err
	}
	defer upload.Abort()
	put := func(hashes []byte) error {
		_, err := upload.Write(hashes)
		return err
	}
	if err = a.files.each(ctx, old, put); err == nil {
		err = put(gained)
	}
	if err == nil {
		err = upload.Commit()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if held := a.files.release(old.Name); int64(len(held)) == old.Size {
		a.files.hold(e.Name, slices.Concat(held, gained))
	}
	return nil
}

// discardReplaced removes the files of this Assigner's that were in an index and are not in the next.
func (a *Assigner) discardReplaced(ctx context.Context, index, next Index) {
	for bucket, e := range index {
		if path, err := plan.IndexPath(a.permit.View, &e); err == nil && e.Name != next[bucket].Name && strings.Contains(e.Name, a.id) {
			a.files.release(e.Name)
			_ = a.permit.Discard(ctx, path) // at worst an orphan
		}
	}
}

// Finish returns the files that a commit must add and delete, and the names of all that the keys
// were placed by.
func (a *Assigner) Finish() (added, deleted []manifest.IndexEntry, consulted []string) {
	for _, row := range slices.Sorted(maps.Keys(a.partitions)) {
		p := a.partitions[row]
		for _, bucket := range slices.Sorted(maps.Keys(p.current)) {
			old, existed := p.found[bucket]
			if existed {
				consulted = append(consulted, old.Name)
			}
			if e := p.current[bucket]; e.Name != old.Name {
				if added = append(added, e); existed {
					deleted = append(deleted, old)
				}
			}
		}
	}
	a.files.sweep()
	return added, deleted, consulted
}

// Discard removes the files that no commit has kept. It works after ctx has ended.
func (a *Assigner) Discard(ctx context.Context) error { return a.permit.Discard(ctx, a.written...) }
