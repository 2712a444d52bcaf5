package s3store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tarnlake/tarn/store"
)

const (
	partSize      = 8 << 20
	partsInFlight = 4     // for the whole store
	maxParts      = 10000 // S3's limit
)

var errUploadEnded = errors.New("the upload has ended")

// upload holds at most one part. An object that fits in it takes a single request.
type upload struct {
	bucket     *bucket
	key, stamp string
	buffer     []byte

	ctx  context.Context
	stop context.CancelCauseFunc // with the first failure: an object with a hole must not be committed

	begun   chan struct{} // nil for a single request; closed once id is set or the upload has failed
	id      *string       // of the multipart upload, while the server holds one
	parts   []*types.CompletedPart
	senders sync.WaitGroup
}

func (b *bucket) Create(ctx context.Context, name string) (store.Upload, error) {
	key, err := b.key(ctx, opWrite, name)
	if err != nil {
		return nil, err
	}
	if err := b.writable(ctx, key); err != nil {
		return nil, err
	}
	u := &upload{bucket: b, key: key, stamp: rand.Text()}
	u.ctx, u.stop = context.WithCancelCause(ctx)
	return u, nil
}

// stopped is why an upload stopped itself, unlike any cause that its caller's context may have.
type stopped struct{ error }

func (u *upload) fail(err error) {
	if err != nil {
		u.stop(stopped{u.bucket.failure(u.ctx, opWrite, u.key, err)})
	}
}

func (u *upload) err() error {
	if cause, ok := context.Cause(u.ctx).(stopped); ok {
		return cause.error
	}
	return u.ctx.Err()
}

func (u *upload) Write(p []byte) (written int, err error) {
	for u.err() == nil && written < len(p) {
		if len(u.buffer) == partSize {
			u.fail(u.sendPart())
			continue
		}
		n := min(len(p)-written, partSize-len(u.buffer))
		if need := len(u.buffer) + n; need > cap(u.buffer) {
			room := partSize
			if u.begun == nil {
				room = min(max(need, 2*cap(u.buffer)), partSize)
			}
			u.buffer = append(make([]byte, 0, room), u.buffer...)
		}
		u.buffer = append(u.buffer, p[written:written+n]...)
		written += n
	}
	return written, u.err()
}

func (u *upload) begin() error {
	// Were this request cancelled, the server could be left with an upload whose id nobody knows.
	ctx, cancel := outlast(u.ctx)
	defer cancel()
	b := u.bucket
	return b.again(ctx, func() error {
		out, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
			Bucket: &b.name, Key: &u.key, Metadata: map[string]string{stampKey: u.stamp},
		})
		if err != nil {
			return err
		}
		if u.id = out.UploadId; u.id == nil {
			return transient{errors.New("the answer names no upload")}
		}
		return nil
	})
}

// sendPart hands the buffer to a goroutine, waiting while too many parts are on their way.
func (u *upload) sendPart() error {
	b := u.bucket
	if len(u.parts) == maxParts {
		return fmt.Errorf("an object cannot exceed %d parts of %d MiB", maxParts, partSize>>20)
	}
	if u.begun == nil {
		u.begun = make(chan struct{})
		u.senders.Go(func() {
			defer close(u.begun)
			u.fail(u.begin())
		})
	}
	select {
	case b.sending <- struct{}{}:
	case <-u.ctx.Done():
		return u.ctx.Err()
	}
	part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.parts) + 1))}
	in := &s3.UploadPartInput{Bucket: &b.name, Key: &u.key, PartNumber: part.PartNumber, Body: bytes.NewReader(u.buffer)}
	u.parts, u.buffer = append(u.parts, part), nil
	u.senders.Go(func() {
		defer func() { <-b.sending }()
		if <-u.begun; u.err() != nil {
			return
		}
		in.UploadId = u.id
		if out, err := b.client.UploadPart(u.ctx, in, withMD5); err != nil {
			u.fail(err)
		} else {
			part.ETag = out.ETag
		}
	})
	return nil
}

func (u *upload) Commit() error {
	defer u.Abort()
	if u.err() == nil && u.begun != nil {
		u.fail(u.sendPart())
		u.senders.Wait()
	}
	if err := u.err(); err != nil {
		return err
	}
	b := u.bucket
	if u.id != nil {
		return b.failure(u.ctx, opWrite, u.key, u.complete())
	}
	return b.failure(u.ctx, opWrite, u.key, b.claim(u.ctx, u.key, u.stamp, func(counted func(*s3.Options)) error {
		return b.putNew(u.ctx, u.key, u.buffer, u.stamp, counted)
	}))
}

func (u *upload) complete() error {
	b := u.bucket
	// Some servers honour the condition on a single request but not here.
	if _, err := b.head(u.ctx, u.key); err == nil {
		return errTaken
	} else if err != errAbsent {
		return err
	}
	parts := make([]types.CompletedPart, len(u.parts))
	for i, part := range u.parts {
		parts[i] = *part
	}
	id := u.id
	return b.claim(u.ctx, u.key, u.stamp, func(counted func(*s3.Options)) error {
		out, err := b.client.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &b.name, Key: &u.key, UploadId: id, IfNoneMatch: aws.String("*"),
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		}, counted)
		if err != nil {
			return err
		}
		if out.ETag == nil { // the status is sent before the outcome is known
			return transient{errors.New("the answer does not confirm the upload")}
		}
		u.id = nil
		return nil
	})
}

func (u *upload) Abort() {
	u.stop(stopped{errUploadEnded})
	u.senders.Wait()
	if u.id != nil {
		ctx, cancel := outlast(u.ctx)
		defer cancel()
		// Parts that cannot be removed only waste space: no listing shows them.
		_, _ = u.bucket.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &u.bucket.name, Key: &u.key, UploadId: u.id})
	}
	u.id, u.buffer = nil, nil
}
