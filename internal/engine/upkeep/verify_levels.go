package upkeep

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// checkLevels holds that deletion vectors leave each key one row above level 0, since readers do
// not merge there. Then merging the levels of a bucket takes no row away.
func (c *verifier) checkLevels(ctx context.Context, s *meta.Snapshot) error {
	v := c.view
	count := func(split plan.Split, files []*manifest.File) (int64, error) {
		split.Files = files
		req := read.Request{Schema: v.Schema, Limit: -1, Memory: int64(cap(c.readers)) * memoryPerCheck}
		return read.Count(ctx, v, plan.Given(split), req)
	}
	for split, err := range plan.Splits(ctx, v, plan.Request{Snapshot: s, MinLevel: manifest.Some[int32](1)}) {
		if err != nil {
			return err
		}
		levels := map[int32][]*manifest.File{}
		for _, f := range split.Files {
			levels[f.Level] = append(levels[f.Level], f)
		}
		if len(levels) < 2 {
			continue
		}
		keys, err := count(split, split.Files)
		if err != nil {
			return err
		}
		var rows int64
		for _, files := range levels {
			n, err := count(split, files)
			if err != nil {
				return err
			}
			rows += n
		}
		if rows != keys {
			return errs.New(errs.Corrupt, "a key is live on two levels: in the bucket of %s, deletion vectors leave %d rows for %d keys", split.Files[0].Name, rows, keys)
		}
	}
	return nil
}
