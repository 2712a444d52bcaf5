package upkeep

import (
	"context"

	"golang.org/x/sync/errgroup"
)

const requests = 16 // in flight at once

// inParallel calls do for 0 to n-1, and stops at the first error.
func inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, inGroup := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	for i := 0; i < n && inGroup.Err() == nil; i++ {
		group.Go(func() error { return do(inGroup, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
