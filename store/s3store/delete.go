package s3store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
)

const deleteBatch = 1000 // S3's limit

// Delete also removes the marker of a named directory, if a listing has met one. Whoever empties a
// directory has listed it, and guessing at markers would double every batch.
func (b *bucket) Delete(ctx context.Context, names ...string) error {
	var keys []string
	for _, name := range names {
		key, err := b.key(ctx, opDelete, name)
		if err != nil {
			return err
		}
		keys = append(keys, key)
		if _, ok := b.markers.Load(key + "/"); ok {
			keys = append(keys, key+"/")
		}
	}
	if len(keys) == 0 {
		return nil
	}
	if err := b.writable(ctx, keys[0]); err != nil {
		return err
	}
	for batch := range slices.Chunk(keys, deleteBatch) {
		remove := b.deleteTogether
		if len(batch) == 1 || slices.ContainsFunc(batch, unfitForXML) {
			remove = b.deleteEach
		}
		if err := remove(ctx, batch); err != nil {
			return err
		}
		for _, key := range batch {
			b.markers.Delete(key)
		}
	}
	return nil
}

// unfitForXML reports whether a batch would alter a key, and so delete another.
func unfitForXML(key string) bool {
	return strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r == 0xfffe || r == 0xffff })
}

func (b *bucket) deleteEach(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if _, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key}); err != nil && code(err) != "NoSuchKey" {
			return b.failure(ctx, opDelete, key, err)
		}
	}
	return nil
}

// deleteTogether sends again the keys that failed for a passing reason.
func (b *bucket) deleteTogether(ctx context.Context, keys []string) error {
	total := len(keys)
	err := b.again(ctx, func() error {
		objects := make([]types.ObjectIdentifier, len(keys))
		for i := range keys {
			objects[i].Key = &keys[i]
		}
		// Not in quiet mode, where an answer that was lost looks like success.
		out, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &b.name, Delete: &types.Delete{Objects: objects}}, withMD5)
		if err != nil {
			return err
		}
		if len(out.Deleted)+len(out.Errors) == 0 {
			return transient{errors.New("the answer names no key")}
		}
		failed := slices.DeleteFunc(out.Errors, func(e types.Error) bool { return aws.ToString(e.Code) == "NoSuchKey" })
		if len(failed) == 0 {
			return nil
		}
		keys = make([]string, len(failed))
		for i, e := range failed {
			keys[i] = aws.ToString(e.Key)
		}
		cause := &smithy.GenericAPIError{Code: aws.ToString(failed[0].Code), Message: aws.ToString(failed[0].Message)}
		if slices.Contains([]string{"InternalError", "SlowDown", "ServiceUnavailable"}, cause.Code) {
			return transient{cause}
		}
		return cause
	})
	if err != nil {
		return fmt.Errorf("%d of %d deletions failed: %w", len(keys), total, b.failure(ctx, opDelete, keys[0], err))
	}
	return nil
}
