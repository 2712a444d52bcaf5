package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/cache"
	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Checked is what Verify looked at.
type Checked struct {
	Snapshots    int64 // tags and those of branches included
	Files, Bytes int64
	Rows         int64 // stored in those files, whether or not newer ones replace them
}

const (
	verifyCacheBytes = 32 << 20
	memoryPerCheck   = 32 << 20
	damagesNamed     = 10
)

// Verify checks every file that a holder refers to against what its metadata says. Of data files it
// reads the footers and the keys, and if deep all columns, of changelog files too. Damage is errs.Corrupt.
func Verify(ctx context.Context, cached *gate.View, deep bool, memory int64) (Checked, error) {
	// What is in the shared cache may since have been damaged in the store.
	v := &gate.View{Reader: cached.Reader, Location: cached.Location, Schema: cached.Schema, Options: cached.Options, Cache: cache.New(verifyCacheBytes)}
	if err := checkHistory(ctx, v); err != nil {
		return Checked{}, err
	}
	if _, err := meta.Consumers(ctx, v); err != nil {
		return Checked{}, err
	}
	readers := runtime.GOMAXPROCS(0)
	if memory > 0 {
		readers = max(min(readers, int(memory/memoryPerCheck)), 1)
	}
	c := &verifier{view: v, deep: deep, readers: make(chan struct{}, readers), sound: map[string]bool{}, holders: map[string]bool{}}
	c.soundVectors = map[plan.Deletion]bool{}
	c.walker = walker{view: v, keepStats: true, wants: func(name string) bool { return !c.sound[name] }, visit: func(f file) {
		if !c.sound[f.name] {
			c.pending[f.name] = f
		}
	}}
	err := (&census{view: v, each: c.holder, skip: map[string]bool{}}).take(ctx)
	c.Snapshots = int64(len(c.holders))
	return c.Checked, err
}

type verifier struct {
	Checked
	view    *gate.View
	deep    bool
	readers chan struct{} // bounds the open data files

	walker  walker
	holders map[string]bool // by path
	sound   map[string]bool // by name
	pending map[string]file // of the holder at hand

	soundVectors map[plan.Deletion]bool
}

func (c *verifier) holder(ctx context.Context, h holder) error {
	c.pending = map[string]file{}
	if err := c.walker.walk(ctx, h); err != nil {
		return err
	}
	// A branch has schemas of its own, and a changelog is neither whole nor sorted.
	whole := !strings.HasPrefix(h.path, "branch/") && !h.partial()
	if err := c.files(ctx, h, whole); err != nil {
		return err
	}
	if whole {
		if _, err := c.view.SchemaByID(ctx, h.SchemaID); err != nil {
			return err
		}
	}
	if latest := len(c.holders) == 0; whole && (latest || c.deep) {
		if err := c.checkState(ctx, h.Snapshot); err != nil {
			return err
		}
	}
	if latest := len(c.holders) == 0; whole && latest && hashindex.Applies(c.view) {
		if err := hashindex.Verify(ctx, c.view, h.Snapshot, int64(cap(c.readers))*memoryPerCheck); err != nil {
			return err
		}
	}
	if latest := len(c.holders) == 0; whole && latest && c.deep && c.view.Schema.Keyed() && c.view.Options.DeletionVectors {
		if err := c.checkLevels(ctx, h.Snapshot); err != nil {
			return err
		}
	}
	c.holders[h.path] = true
	return nil
}

// files checks all that are pending before it fails, to name several that are damaged.
func (c *verifier) files(ctx context.Context, h holder, whole bool) error {
	files := slices.SortedFunc(maps.Values(c.pending), func(a, b file) int { return cmp.Compare(a.name, b.name) })
	damages := make([]error, len(files))
	err := inParallel(ctx, len(files), func(ctx context.Context, i int) error {
		err := forgive(c.file(ctx, &files[i], whole), h.partial())
		if errors.Is(err, errs.Corrupt) {
			damages[i], err = err, nil
		}
		return err
	})
	if damages = slices.DeleteFunc(damages, func(err error) bool { return err == nil }); err != nil || len(damages) > 0 {
		return cmp.Or(err, joinDamages(damages))
	}
	for _, f := range files {
		c.sound[f.name], c.Files, c.Bytes = true, c.Files+1, c.Bytes+f.size
		if f.kind == dataFile {
			c.Rows += f.entry.File.Rows
		}
	}
	return nil
}

func joinDamages(damages []error) (all error) {
	for i, err := range damages {
		switch i {
		case 0:
			all = err
		case damagesNamed:
			return fmt.Errorf("%w; and %d more files are damaged", all, len(damages)-i)
		default:
			all = fmt.Errorf("%w; %w", all, err)
		}
	}
	return all
}

// file also fills in the size.
func (c *verifier) file(ctx context.Context, f *file, rows bool) error {
	path, err := f.path(c.view)
	if err != nil {
		return err
	}
	switch info, err := c.view.Stat(ctx, path); {
	case errors.Is(err, fs.ErrNotExist):
		return errs.New(errs.Corrupt, "%s: %w", path, fs.ErrNotExist)
	case err != nil:
		return err
	case f.size != 0 && f.size != info.Size:
		return errs.New(errs.Corrupt, "%s: it has %d bytes, and the metadata says %d", path, info.Size, f.size)
	default:
		f.size = info.Size
	}
	if !rows || f.kind != dataFile || f.changed && !c.deep || f.entry.Bucket < 0 {
		return nil
	}
	c.readers <- struct{}{}
	defer func() { <-c.readers }()
	return checkData(ctx, c.view, path, f.entry, c.deep, f.changed)
}

// checkState checks what the live files of a snapshot must have in common.
func (c *verifier) checkState(ctx context.Context, s *meta.Snapshot) error {
	type tier struct {
		partition     string
		bucket, level int32
	}
	var rows int64
	var tracked []*manifest.Entry // those that may have row ids or vectors
	v := c.view
	live, firsts, tiers := map[string]bool{}, map[string]*manifest.Entry{}, map[tier][]*manifest.Entry{}
	for e, err := range plan.Entries(ctx, v, plan.Request{Snapshot: s}) {
		if err != nil {
			return err
		}
		if live[e.File.Name] {
			return errs.New(errs.Corrupt, "it lists %s twice", e.File.Name)
		}
		live[e.File.Name], rows = true, rows+e.File.Rows
		if e.TotalBuckets > 0 {
			first := cmp.Or(firsts[string(e.Partition)], e)
			if firsts[string(e.Partition)] = first; first.TotalBuckets != e.TotalBuckets {
				return errs.New(errs.Corrupt, "in one partition, %s is for %d buckets and %s for %d", first.File.Name, first.TotalBuckets, e.File.Name, e.TotalBuckets)
			}
		}
		if t := (tier{string(e.Partition), e.Bucket, e.File.Level}); t.level > 0 && v.Schema.Keyed() {
			tiers[t] = append(tiers[t], e)
		}
		if v.Options.RowTracking || s.IndexManifest != "" {
			tracked = append(tracked, e)
		}
	}
	if rows != s.TotalRecordCount && s.TotalRecordCount != 0 { // the earliest versions kept no count
		return errs.New(errs.Corrupt, "its files have %d rows, and it says %d", rows, s.TotalRecordCount)
	}
	for _, entries := range tiers {
		if err := checkDisjoint(v.Schema, entries); err != nil {
			return err
		}
	}
	return c.checkRows(ctx, s, tracked)
}

func checkDisjoint(schema *meta.Schema, entries []*manifest.Entry) (err error) {
	key, keys := schema.KeyFields(), map[*manifest.Entry]binrow.Range{}
	for _, e := range entries {
		if keys[e], err = e.File.KeyRange(key); err != nil {
			return err
		}
	}
	slices.SortFunc(entries, func(a, b *manifest.Entry) int { return binrow.CompareKeys(keys[a].Min, keys[b].Min) })
	for i, e := range entries[1:] {
		if before := entries[i]; keys[before].Overlaps(keys[e]) {
			return errs.New(errs.Corrupt, "the keys of %s and %s overlap on level %d", before.File.Name, e.File.Name, e.File.Level)
		}
	}
	return nil
}
