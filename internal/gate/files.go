package gate

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

func (p *Permit) resolveFile(name string) (string, error) {
	if name == "." || !strings.HasPrefix(name+"/", p.within) {
		return "", errs.New(errs.Corrupt, "%q is not a file inside %s", name, path.Join(p.Location, p.within))
	}
	return resolve(p.Location, name)
}

// Create starts a new file. The permit owns it from the upload's Commit until Keep or Discard.
func (p *Permit) Create(ctx context.Context, name string) (store.Upload, error) {
	full, err := p.resolveFile(name)
	if err != nil {
		return nil, err
	}
	inner, err := p.warehouse.store.Create(ctx, full)
	if err != nil {
		return nil, err
	}
	return &upload{Upload: inner, ctx: ctx, permit: p, name: name}, nil
}

type upload struct {
	store.Upload
	ctx    context.Context
	permit *Permit
	name   string
	ended  bool
}

func (u *upload) Commit() error {
	err := u.Upload.Commit()
	if !u.ended && !errors.Is(err, fs.ErrExist) { // after any other error the file may be there
		u.permit.mu.Lock()
		defer u.permit.mu.Unlock()
		u.permit.owned[u.name] = struct{}{}
	}
	u.ended = true
	return err
}

func (u *upload) Abort() {
	u.Upload.Abort()
	if !u.ended {
		u.ended = true
		ctx, cancel := Outlast(u.ctx)
		defer cancel()
		_ = u.permit.prune(ctx, []string{u.name}) // an empty directory does no harm
	}
}

// CreateBytes creates a whole file.
func (p *Permit) CreateBytes(ctx context.Context, name string, data []byte) error {
	u, err := p.Create(ctx, name)
	if err != nil {
		return err
	}
	defer u.Abort()
	if _, err := u.Write(data); err != nil {
		return err
	}
	return u.Commit()
}

// Put sets a small file, replacing any earlier one.
func (p *Permit) Put(ctx context.Context, name string, data []byte) error {
	full, err := p.resolveFile(name)
	if err != nil {
		return err
	}
	return p.warehouse.store.Put(ctx, full, data)
}

// Swap is Put provided that the file holds old, or is absent if old is nil.
func (p *Permit) Swap(ctx context.Context, name string, old, data []byte) error {
	full, err := p.resolveFile(name)
	if err != nil {
		return err
	}
	return p.warehouse.store.Swap(ctx, full, old, data)
}

// Delete removes files of the table, whoever made them, if the table still passes the gate.
func (p *Permit) Delete(ctx context.Context, names ...string) error {
	if _, err := p.Recheck(ctx); err != nil {
		return err
	}
	return p.remove(ctx, names)
}

// Owns reports whether the permit created a file and can still discard it.
func (p *Permit) Owns(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, ok := p.owned[name]
	return ok
}

// Owned returns the files that the permit created and can still discard.
func (p *Permit) Owned() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.owned))
}

// Keep puts files beyond the reach of Discard, once a snapshot or another process may refer to them.
func (p *Permit) Keep(names ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range names {
		delete(p.owned, name)
	}
}

// Discard removes those of the files that the permit owns, and the directories that this leaves
// empty. It works after ctx has ended.
func (p *Permit) Discard(ctx context.Context, names ...string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !p.Owns(name) })
	if len(names) == 0 {
		return nil
	}
	ctx, cancel := Outlast(ctx)
	defer cancel()
	if err := p.remove(ctx, names); err != nil {
		return err
	}
	return p.prune(ctx, names)
}

func (p *Permit) remove(ctx context.Context, names []string) error {
	full := make([]string, len(names))
	for i, name := range names {
		var err error
		if full[i], err = p.resolveFile(name); err != nil {
			return err
		}
	}
	if err := p.warehouse.store.Delete(ctx, full...); err != nil {
		return err
	}
	p.Keep(names...)
	return nil
}

// prune removes the empty directories above the files, deepest first. It goes above the table's
// root only for a table that never appeared, and only through directories that it brought along.
func (p *Permit) prune(ctx context.Context, names []string) error {
	p.mu.Lock()
	floor := p.floor
	p.mu.Unlock()
	seen := map[string]struct{}{}
	for _, name := range names {
		for dir := path.Dir(path.Join(p.Location, name)); dir != floor; dir = path.Dir(dir) {
			seen[dir] = struct{}{}
		}
	}
	dirs := slices.Sorted(maps.Keys(seen))
	slices.Reverse(dirs)
	return p.warehouse.store.Delete(ctx, dirs...)
}
