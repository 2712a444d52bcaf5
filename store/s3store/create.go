package s3store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/unfinished"
)

const (
	// stampKey names the metadata that tells an upload's object from a rival's with the same bytes.
	stampKey = "tarn-upload"

	cleanupTime = 30 * time.Second
)

// outlast returns a context for a request that must be made even if ctx has ended.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
}

// withMD5 has the server check a request's body.
func withMD5(o *s3.Options) {
	o.APIOptions = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware)
}

func (b *bucket) Put(ctx context.Context, name string, data []byte) error {
	key, err := b.key(ctx, opWrite, name)
	if err != nil {
		return err
	}
	if err := b.writable(ctx, key); err != nil {
		return err
	}
	_, err = b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(data)}, withMD5)
	return b.failure(ctx, opWrite, key, err)
}

func (b *bucket) Swap(ctx context.Context, name string, old, data []byte) error {
	key, err := b.key(ctx, opWrite, name)
	if err != nil {
		return err
	}
	if err := b.writable(ctx, key); err != nil {
		return err
	}
	put := s3.PutObjectInput{Bucket: &b.name, Key: &key, Metadata: map[string]string{stampKey: rand.Text()}}
	if old == nil {
		put.IfNoneMatch = aws.String("*")
	} else {
		err = b.again(ctx, func() error {
			stored, etag, err := b.get(ctx, key)
			if put.IfMatch = etag; err == errAbsent || err == nil && !bytes.Equal(stored, old) {
				return errTaken
			}
			return err
		})
	}
	if err == nil {
		err = b.claim(ctx, key, put.Metadata[stampKey], func(counted func(*s3.Options)) error {
			put.Body = bytes.NewReader(data)
			_, err := b.client.PutObject(ctx, &put, counted, withMD5)
			return err
		})
	}
	return b.failure(ctx, opWrite, key, err)
}

func (b *bucket) putNew(ctx context.Context, key string, data []byte, stamp string, options ...func(*s3.Options)) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: bytes.NewReader(data),
		IfNoneMatch: aws.String("*"), Metadata: map[string]string{stampKey: stamp},
	}, append(options, withMD5)...)
	return err
}

// claim sends a conditional request and settles its outcome. A request whose answer was lost is
// sent again and collides with itself, so a refusal counts only once the object proves another's.
func (b *bucket) claim(ctx context.Context, key, stamp string, send func(counted func(*s3.Options)) error) error {
	sent := 0
	counted := func(o *s3.Options) {
		client := o.HTTPClient
		o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			sent++
			return client.Do(r)
		})
	}
	return b.again(ctx, func() error {
		err := send(counted)
		taken, contended := status(err) == http.StatusPreconditionFailed, status(err) == http.StatusConflict
		if !taken && !contended && code(err) != "NoSuchUpload" {
			return err
		}
		switch stored, readErr := b.head(ctx, key); {
		case readErr == nil && stored.Metadata[stampKey] == stamp:
			return nil
		case readErr == nil:
			return errTaken
		case readErr != errAbsent:
			return fmt.Errorf("it may have been created, but reading it back failed: %s", b.explain(opRead, readErr))
		case contended: // with a request that has not won, or not yet
			return transient{err}
		case taken && sent == 1:
			return errTaken
		case taken:
			return errors.New("it may have been created, but is gone again")
		}
		return err
	})
}

// writable refuses a server on which racing commits would overwrite each other. It asks once.
func (b *bucket) writable(ctx context.Context, key string) error {
	select {
	case b.probing <- struct{}{}:
		defer func() { <-b.probing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !b.probed {
		// Beside the object, since the credentials may reach no further than its table.
		dir, _ := path.Split(key)
		honoured, err := b.probe(ctx, dir+unfinished.Name())
		if err != nil {
			return b.failure(ctx, opWrite, key, err)
		}
		b.reached.Store(true)
		if b.probed = true; !honoured {
			b.refusal = errs.New(errs.Unsupported,
				"the server of %s does not honour If-None-Match, so commits could overwrite each other; Tarn only reads from it", b.url(b.prefix))
		}
	}
	return b.refusal
}

// probe creates a scratch object twice, and reports whether the server objected.
func (b *bucket) probe(ctx context.Context, key string) (honoured bool, err error) {
	created := false
	defer func() {
		if created {
			ctx, cancel := outlast(ctx)
			defer cancel()
			_ = b.deleteEach(ctx, []string{key}) // what is left is empty, and orphan cleaning finds it
		}
	}()
	for range 2 {
		err := b.again(ctx, func() error {
			err := b.putNew(ctx, key, nil, "probe")
			if status(err) == http.StatusConflict {
				return transient{err}
			}
			return err
		})
		honoured = status(err) == http.StatusPreconditionFailed
		created = created || err == nil || honoured || ctx.Err() != nil
		if honoured || status(err) == http.StatusNotImplemented {
			return honoured, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}
