package plan

import (
	"context"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// List returns the rows of one manifest list, which are shared and must not change. A size of 0 is unknown.
func List(ctx context.Context, v *gate.View, name string, size int64) ([]manifest.Meta, error) {
	return readList(ctx, v, name, size)
}
