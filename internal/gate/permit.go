package gate

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/store"
)

// graceTime bounds work that goes on after its caller's context has ended.
const graceTime = time.Minute

// Permit is the right to create and delete files inside one table. It is safe for goroutines.
type Permit struct {
	*View
	warehouse *Warehouse
	within    string // if set, the only directory that it may change

	establishing sync.Mutex
	establish    func(context.Context) error                 // if Establish does other than store the schema
	found        func(context.Context, *meta.Snapshot) error // see FoundBy

	mu      sync.Mutex
	owned   map[string]struct{} // files it created and has not given up
	pending bool                // the table does not exist yet
	floor   string              // the deepest directory that pruning leaves alone
}

// Permit opens the table at location for writing: errs.NotFound if there is none, and
// errs.Unsupported if Tarn could not write it rightly.
func (w *Warehouse) Permit(ctx context.Context, location string) (*Permit, error) {
	view, err := w.open(ctx, location, options.Write)
	if err == nil {
		err = w.CheckOwn(location)
	}
	if err != nil {
		return nil, err
	}
	return &Permit{View: view, warehouse: w, owned: map[string]struct{}{}, floor: location}, nil
}

// PermitWithin is Permit for one directory of the table, whose files are derived from the rest. So
// it is enough that Tarn can read the table, and knows its writer flags.
func (w *Warehouse) PermitWithin(ctx context.Context, location, dir string) (*Permit, error) {
	p := &Permit{warehouse: w, within: dir + "/", owned: map[string]struct{}{}, floor: location}
	var err error
	if p.View, err = p.reopen(ctx, location); err == nil {
		err = w.CheckOwn(location)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Permit) reopen(ctx context.Context, location string) (*View, error) {
	if p.within == "" {
		return p.warehouse.open(ctx, location, options.Write)
	}
	view, err := p.warehouse.open(ctx, location, options.Read)
	if err != nil {
		return nil, err
	}
	return view, p.warehouse.TableFlags().Check(view.Schema.Options, options.Write)
}

// PermitNew is Permit for a table that does not exist yet, or else errs.Exists. It writes
// nothing: data files can be written first, and the table appears with Establish.
func (w *Warehouse) PermitNew(ctx context.Context, location string, schema *meta.Schema) (*Permit, error) {
	if err := checkLocation(location); err != nil {
		return nil, err
	}
	view, err := w.admit(location, schema, options.Write)
	if err == nil {
		err = w.CheckOwn(location)
	}
	if err != nil {
		return nil, err
	}
	// Snapshots count too: a new table must not adopt those of one that has lost its schema.
	for _, list := range []func(context.Context, store.Reader) ([]int64, error){meta.SchemaIDs, meta.SnapshotIDs} {
		if ids, err := list(ctx, view); err != nil {
			return nil, err
		} else if len(ids) > 0 {
			return nil, errTaken(location)
		}
	}
	floor, err := w.existingAncestor(ctx, location)
	if err != nil {
		return nil, err
	}
	return &Permit{View: view, warehouse: w, owned: map[string]struct{}{}, pending: true, floor: floor}, nil
}

func errTaken(location string) error {
	return errs.New(errs.Exists, "a table already exists at %s", location)
}

// existingAncestor returns the deepest directory above location that is there.
func (w *Warehouse) existingAncestor(ctx context.Context, location string) (string, error) {
	for dir := path.Dir(location); dir != "."; dir = path.Dir(dir) {
		for info, err := range w.store.List(ctx, path.Dir(dir)) {
			if err != nil || info.Name == path.Base(dir) {
				return dir, err
			}
		}
	}
	return ".", nil
}

// Establish makes the table of PermitNew appear, unless it has already. Of racing creators one
// wins, and the others get errs.Exists.
func (p *Permit) Establish(ctx context.Context) error { return p.EstablishWith(ctx, nil) }

// AwaitsSnapshot reports whether the table is yet to appear, and can do so with its first snapshot.
func (p *Permit) AwaitsSnapshot() bool {
	p.establishing.Lock()
	defer p.establishing.Unlock()
	return p.pending && p.found != nil
}

// EstablishWith is Establish for a permit that AwaitsSnapshot. It commits the snapshot too, so the
// table is never seen without its rows.
func (p *Permit) EstablishWith(ctx context.Context, first *meta.Snapshot) error {
	p.establishing.Lock()
	defer p.establishing.Unlock()
	if !p.pending { // written only under both locks
		return nil
	}
	var err error
	switch {
	case p.found != nil:
		err = p.found(ctx, first)
	case p.establish != nil:
		err = p.establish(ctx)
	default:
		err = p.storeSchema(ctx)
	}
	if errors.Is(err, errs.OutcomeUnknown) {
		p.Keep(p.Owned()...)
	}
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending, p.floor = false, p.Location
	return nil
}

// FoundBy leaves it to found to make the table appear, with its first snapshot if that is not nil.
func (p *Permit) FoundBy(found func(ctx context.Context, first *meta.Snapshot) error) {
	p.found = found
}

func (p *Permit) storeSchema(ctx context.Context) error {
	data, err := p.Schema.Encode()
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := Outlast(ctx)
	defer cancel()
	name := meta.SchemaPath(p.Schema.ID)
	err = p.CreateBytes(ctx, name, data)
	p.Keep(name)
	if errors.Is(err, fs.ErrExist) {
		return errTaken(p.Location)
	}
	if err != nil {
		if stored, readErr := p.Get(ctx, name); readErr != nil {
			return err
		} else if !bytes.Equal(stored, data) {
			return errTaken(p.Location)
		}
	}
	return nil
}

// Outlast returns a context for work that must finish even if ctx ends: cleaning up, or learning
// the outcome of a commit.
func Outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), graceTime)
}

// Recheck passes the table's latest schema through the gate again. A table that was dropped
// since the permit was given, and perhaps made again, is errs.Conflict.
func (p *Permit) Recheck(ctx context.Context) (*View, error) {
	view, err := p.reopen(ctx, p.Location)
	if errors.Is(err, errs.NotFound) {
		return nil, errs.New(errs.Conflict, "the table was dropped")
	}
	if err != nil {
		return nil, err
	}
	if err := view.checkSameTable(ctx, p.Schema); err != nil {
		return nil, err
	}
	return view, nil
}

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
