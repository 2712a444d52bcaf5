package commit

import (
	"context"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// checkTypes refuses new files whose values might not fit the latest schema. Whoever changed a type
// could check only the files that were committed by then.
func (c *committer) checkTypes(ctx context.Context, v *gate.View) error {
	if c.Restore {
		return nil // a rollback reads the values themselves
	}
	checked := v.Schema.ID
	for i := range c.Added {
		f := &c.Added[i].File
		if f.SchemaID == checked || !c.names[f.Name] {
			continue
		}
		checked = f.SchemaID
		then, err := v.SchemaByID(ctx, checked)
		if err != nil {
			return err
		}
		for _, now := range v.Schema.Fields {
			at := types.IndexOfID(then.Fields, now.ID)
			if at < 0 && now.Type.NotNull || at >= 0 && !cast.Widens(then.Fields[at].Type, now.Type) {
				return errs.New(errs.Conflict, "column %q became %s after the rows were written: write them again", now.Name, now.Type)
			}
		}
	}
	return nil
}
