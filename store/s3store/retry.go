package s3store

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

// newRetryer is more patient than the SDK's default, since one failed request can cost a whole load.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = 6
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return rand.N(100 * time.Millisecond << min(attempt, 7)), nil
		})
	})
}

// retryingCutErrors also repeats a request whose error was cut short, and so says nothing.
type retryingCutErrors struct{ aws.Retryer }

func (r retryingCutErrors) IsErrorRetryable(err error) bool {
	return status(err) >= http.StatusBadRequest && errors.Is(err, io.ErrUnexpectedEOF) || r.Retryer.IsErrorRetryable(err)
}

// transient is a passing failure that the SDK does not see, such as a body that ends early.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// again repeats a call while it fails in a passing way, within the SDK's retry policy.
func (b *bucket) again(ctx context.Context, call func() error) error {
	for attempt := 1; ; attempt++ {
		err := call()
		if !passing(err) || attempt >= b.retryer.MaxAttempts() {
			return err
		}
		delay, refused := b.retryer.RetryDelay(attempt, err)
		if refused != nil {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func passing(err error) bool {
	if errors.As(err, new(*retry.MaxAttemptsError)) {
		return false
	}
	garbled := errors.As(err, new(*smithy.DeserializationError)) && status(err) == http.StatusOK
	return garbled || errors.As(err, new(transient))
}
