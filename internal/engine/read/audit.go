package read

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// An audit reads one column of one file at a time.
const auditMemory = 32 << 20

// Audit finds the stored values that would suffer from a change of types. It covers replaced and
// deleted rows, since merges and compactions cast those too.
type Audit struct {
	view    *gate.View
	columns []retyped
	passed  map[heldColumn]bool
}

type retyped struct {
	types.Field // as it is to be
	now         types.Type
	lossy       bool
}

type heldColumn struct {
	file string
	id   int
}

// Misfit is the finding of an Audit.
type Misfit struct {
	Column   types.Field
	Cause    error
	Readable bool // the value would change, but reads would not fail
	Hidden   bool // it may be in a row that no scan shows
}

func (m *Misfit) Error() string {
	return fmt.Sprintf("column %q does not fit %s: %v", m.Column.Name, m.Column.Type, m.Cause)
}

// NewAudit returns nil if no type differs between the schemas. The columns whose ids are in lossy
// need only stay readable.
func NewAudit(v *gate.View, now, next *meta.Schema, lossy []int) *Audit {
	a := &Audit{view: v, passed: map[heldColumn]bool{}}
	for _, f := range next.Fields {
		was := f.Type
		if was.NotNull = false; types.IndexOfID(now.Fields, f.ID) >= 0 {
			was = now.Fields[types.IndexOfID(now.Fields, f.ID)].Type
		}
		if !was.Equal(f.Type) {
			a.columns = append(a.columns, retyped{f, was, slices.Contains(lossy, f.ID)})
		}
	}
	if a.columns == nil {
		return nil
	}
	return a
}

// Trust exempts the values that a snapshot shows from later checks.
func (a *Audit) Trust(ctx context.Context, s *meta.Snapshot) error {
	return a.visit(ctx, s, func(retyped, plan.Split, plan.Holding, bool) error { return nil })
}

// Check returns a *Misfit for the first value of a snapshot that would suffer.
func (a *Audit) Check(ctx context.Context, s *meta.Snapshot) error {
	return a.visit(ctx, s, func(c retyped, file plan.Split, h plan.Holding, hidden bool) error {
		if h.Written == nil {
			if c.Type.NotNull && !c.now.NotNull {
				return &Misfit{Column: c.Field, Cause: cast.ErrNull, Hidden: hidden}
			}
			return nil
		}
		return a.checkFile(ctx, c, file, h.Written[h.Column], hidden)
	})
}

// visit calls look, once only, for each changed column and the file that has its values for a stack.
func (a *Audit) visit(ctx context.Context, s *meta.Snapshot, look func(c retyped, file plan.Split, h plan.Holding, hidden bool) error) error {
	deletions, err := plan.Deletions(ctx, a.view, s)
	if err != nil {
		return err
	}
	// Unlike splits, entries include the files that wait on level 0 for a lookup.
	files, places := []*manifest.File{}, map[*manifest.File]*manifest.Entry{}
	for e, err := range plan.Entries(ctx, a.view, plan.Request{Snapshot: s}) {
		if err != nil {
			return err
		}
		files, places[&e.File] = append(files, &e.File), e
	}
	stacks, err := plan.Stacks(a.view, files)
	if err != nil {
		return err
	}
	for _, stack := range stacks {
		holdings, err := stack.Holdings(ctx, a.view)
		if err != nil {
			return err
		}
		_, hidden := deletions[stack.Anchor().Name]
		for _, c := range a.columns {
			h, held := holdings[c.ID]
			f := stack.Anchor()
			if held {
				f = stack[h.File]
			}
			if a.passed[heldColumn{f.Name, c.ID}] {
				continue
			}
			file := plan.Split{Partition: places[f].Partition, Bucket: places[f].Bucket, Files: []*manifest.File{f}}
			if err := look(c, file, h, hidden || a.view.Schema.Keyed()); err != nil {
				return err
			}
			a.passed[heldColumn{f.Name, c.ID}] = true
		}
	}
	return nil
}

func (a *Audit) checkFile(ctx context.Context, c retyped, file plan.Split, stored types.Field, hidden bool) error {
	convert, err := cast.New(stored.Type, c.Type)
	if err != nil {
		return &Misfit{Column: c.Field, Cause: fmt.Errorf("%w, and some files still have that type until they are rewritten", err)}
	}
	if cast.Widens(stored.Type, c.now) && cast.Widens(c.now, c.Type) && cast.Widens(stored.Type, c.Type) {
		return nil
	}
	schema, err := a.view.SchemaByID(ctx, file.Files[0].SchemaID)
	if err != nil {
		return err
	}
	req := Request{Schema: schema, Columns: []types.Field{stored}, Limit: -1, KeepRetractions: true, KeepDeleted: true, Memory: auditMemory}
	for b, err := range Batches(ctx, a.view, plan.Given(file), req) {
		if err != nil {
			return err
		}
		if readable, err := c.check(b.Columns[0], stored.Type, convert); err != nil {
			return &Misfit{Column: c.Field, Cause: err, Readable: readable, Hidden: hidden}
		}
	}
	return nil
}

func (c retyped) check(values arrow.Array, stored types.Type, convert cast.Cast) (readable bool, err error) {
	_, err = convert.Apply(values)
	if err = cmp.Or(err, cast.Nulls(values, stored, c.Type)); err != nil || c.lossy {
		return false, err
	}
	return true, cast.Check(values, stored, c.now, c.Type)
}
