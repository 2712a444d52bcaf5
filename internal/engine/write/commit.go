package write

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// A large commit may never get in between a stream of small ones. It gives up once past both of these.
const (
	patientTries = 10
	patientTime  = 10 * time.Minute
)

// Commit is commit.Apply for rows that do not depend on what the table holds. If another commit has
// changed the index of their dynamic buckets, it places them again and goes on.
func Commit(ctx context.Context, p *gate.Permit, given commit.Changes, writing Options, o commit.Options) (*meta.Snapshot, error) {
	started, changes := time.Now(), given
	for tries := 0; ; tries++ {
		s, err := commit.Apply(ctx, p, changes, o)
		if !errors.Is(err, commit.ErrIndexChanged) {
			if err != nil && tries > 0 {
				discardExcept(ctx, p, changes, given)
			}
			return s, err
		}
		// Combined parts have yet to be placed for the first time.
		if waited := time.Since(started); changes.RoutedBy.Valid &&
			(tries >= p.Options.CommitMaxRetries || waited > p.Options.CommitTimeout || tries > patientTries && waited > patientTime) {
			discardExcept(ctx, p, changes, given)
			return nil, errs.New(errs.Conflict, "%w, %d times in %s", err, tries+1, waited.Round(time.Millisecond))
		}
		if tries > 0 {
			commit.Pause(ctx, p.View, tries)
		}
		next, err := reroute(ctx, p, changes, writing)
		if err != nil {
			discardExcept(ctx, p, next, given)
			discardExcept(ctx, p, changes, given)
			return nil, err
		}
		next.Superseded = pathsExcept(p, given, next)
		discardExcept(ctx, p, changes, next)
		changes = next
	}
}

func pathsExcept(p *gate.Permit, c, other commit.Changes) []string {
	kept := map[string]bool{}
	for _, path := range paths(p, other) {
		kept[path] = true
	}
	return slices.DeleteFunc(paths(p, c), func(path string) bool { return kept[path] })
}

// discardExcept cannot fail a commit: a file that stays is an orphan.
func discardExcept(ctx context.Context, p *gate.Permit, c, other commit.Changes) {
	_ = p.Discard(ctx, pathsExcept(p, c, other)...)
}
