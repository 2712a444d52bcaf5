package s3store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarnlake/tarn/store"
)

// trustedLength is the most memory that is set aside on a header's word.
const trustedLength = 64 << 20

func cut(err error) error { return transient{fmt.Errorf("the response was cut short: %v", err)} }

func (b *bucket) Get(ctx context.Context, name string) ([]byte, error) {
	key, err := b.key(ctx, opRead, name)
	if err != nil {
		return nil, err
	}
	var data []byte
	err = b.again(ctx, func() (err error) {
		data, _, err = b.get(ctx, key)
		return err
	})
	return data, b.failure(ctx, opRead, key, err)
}

func (b *bucket) get(ctx context.Context, key string) (data []byte, etag *string, err error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return nil, nil, b.readError(ctx, key, err)
	}
	defer func() { _ = out.Body.Close() }()
	b.reached.Store(true)
	size := out.ContentLength
	body := bytes.NewBuffer(make([]byte, 0, min(max(aws.ToInt64(size), 0), trustedLength)+bytes.MinRead))
	if _, err := body.ReadFrom(out.Body); err != nil {
		return nil, nil, cut(err)
	}
	if size == nil { // a proxy dropped the length, so a cut may have looked like the end
		head, err := b.head(ctx, key)
		if err != nil {
			return nil, nil, err
		}
		size = head.ContentLength
	}
	if int64(body.Len()) != aws.ToInt64(size) {
		return nil, nil, cut(fmt.Errorf("%d of %d bytes", body.Len(), aws.ToInt64(size)))
	}
	return body.Bytes(), out.ETag, nil
}

func (b *bucket) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	key, err := b.key(ctx, opRead, name)
	switch {
	case err != nil:
		return err
	case offset < 0 || offset > math.MaxInt64-int64(len(p)):
		return &fs.PathError{Op: opRead, Path: b.url(key), Err: fs.ErrInvalid}
	case len(p) == 0: // HTTP has no empty range
		_, err = b.head(ctx, key)
	default:
		err = b.again(ctx, func() error { return b.getRange(ctx, key, p, offset) })
	}
	return b.failure(ctx, opRead, key, err)
}

func (b *bucket) getRange(ctx context.Context, key string, p []byte, offset int64) error {
	end := offset + int64(len(p))
	wanted := fmt.Sprintf("bytes=%d-%d", offset, end-1)
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key, Range: &wanted})
	if status(err) == http.StatusRequestedRangeNotSatisfiable {
		return errTooShort
	} else if err != nil {
		return b.readError(ctx, key, err)
	}
	defer func() { _ = out.Body.Close() }()
	// An answer that names no range is the whole object.
	first, last, size := int64(0), int64(0), *cmp.Or(out.ContentLength, aws.Int64(math.MaxInt64))
	if out.ContentRange != nil {
		_, err = fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &first, &last, &size)
	}
	switch {
	case err != nil || first != offset:
		return fmt.Errorf("the server answered a request for %s with the range %q", wanted, aws.ToString(out.ContentRange))
	case size < end:
		return errTooShort
	}
	if _, err := io.ReadFull(out.Body, p); err != nil {
		return cut(err)
	}
	return nil
}

func (b *bucket) Stat(ctx context.Context, name string) (store.Info, error) {
	key, err := b.key(ctx, opRead, name)
	if err != nil {
		return store.Info{}, err
	}
	out, err := b.head(ctx, key)
	if err != nil {
		return store.Info{}, b.failure(ctx, opRead, key, err)
	}
	return store.Info{Name: path.Base(name), Size: aws.ToInt64(out.ContentLength), ModTime: aws.ToTime(out.LastModified)}, nil
}

func (b *bucket) head(ctx context.Context, key string) (*s3.HeadObjectOutput, error) {
	out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	switch {
	case err == nil:
		b.reached.Store(true)
		return out, nil
	case status(err) == http.StatusNotFound && b.reached.Load():
		return nil, errAbsent
	}
	return nil, b.readError(ctx, key, err)
}

// readError returns errAbsent only on proof. A bare 404 may be about the bucket, or come from a
// proxy, and a 403 is also what a missing key earns under a narrow policy: a listing decides both.
func (b *bucket) readError(ctx context.Context, key string, err error) error {
	switch code(err) {
	case "NoSuchKey":
		b.reached.Store(true)
		return errAbsent
	case "NotFound", "Forbidden", "AccessDenied":
	default:
		return err
	}
	page, listErr := b.page(ctx, &s3.ListObjectsV2Input{Prefix: &key, MaxKeys: aws.Int32(1)})
	switch {
	case code(listErr) == "AccessDenied":
		return err
	case listErr != nil:
		return listErr
	case len(page.Contents) > 0 && *page.Contents[0].Key != key, len(page.Contents) == 0 && !*page.IsTruncated:
		return errAbsent
	}
	return err
}
