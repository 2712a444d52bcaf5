package commit

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/jitter"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// errLostRace ends a try that left the table as it was, and that is worth another.
var errLostRace = errors.New("another commit came first")

// retry tries until the race is won, or the table's options say to give up.
func (c *committer) retry(ctx context.Context) (*meta.Snapshot, error) {
	started, o := time.Now(), c.permit.Options
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s, err := c.try(ctx)
		if !errors.Is(err, errLostRace) {
			return s, err
		}
		if c.lostRaces++; c.lostRaces > o.CommitMaxRetries || time.Since(started) > o.CommitTimeout {
			return nil, errs.New(errs.Conflict, "other commits came first %d times in %s, which is as long as commit.max-retries and commit.timeout allow",
				c.lostRaces, time.Since(started).Round(time.Millisecond))
		}
		c.files.discardExcept(ctx, namesOf(c.additions, c.merged.outputs))
		c.permit.Observer.Log(ctx, slog.LevelDebug, "another commit came first; trying again", "retries", c.lostRaces)
		pause(ctx, backoff(o, c.lostRaces))
	}
}

// backoff doubles with each try. Its spread keeps writers that lost together from returning together.
func backoff(o *options.Options, tries int) time.Duration {
	wait := min(float64(o.CommitMinWait)*math.Exp2(float64(min(tries, 62))), float64(o.CommitMaxWait))
	return max(o.CommitMinWait, jitter.N(time.Duration(wait)))
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Pause waits as a commit does before another try.
func Pause(ctx context.Context, v *gate.View, tries int) { pause(ctx, backoff(v.Options, tries)) }
