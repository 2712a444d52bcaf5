package s3store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tarnlake/tarn/internal/unfinished"
	"github.com/tarnlake/tarn/store"
)

// folderSuffix ends the directory markers of EMR and of Hadoop's s3n. Those of s3a end in a slash.
const folderSuffix = "_$folder$"

func (b *bucket) List(ctx context.Context, dir string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		prefix := b.prefix
		if dir != "." {
			key, err := b.key(ctx, opList, dir)
			if err != nil {
				yield(store.Info{}, err)
				return
			}
			prefix = key + "/"
		}
		in := &s3.ListObjectsV2Input{Prefix: &prefix, Delimiter: aws.String("/")}
		for {
			page, err := b.page(ctx, in)
			if err != nil {
				yield(store.Info{}, b.failure(ctx, opList, prefix, err))
				return
			}
			for _, info := range b.entries(ctx, prefix, page) {
				if !yield(info, nil) {
					return
				}
			}
			if !*page.IsTruncated {
				return
			}
			in.ContinuationToken = page.NextContinuationToken
		}
	}
}

// entries leaves out markers, probes, and keys that no name can spell, such as "a//b".
func (b *bucket) entries(ctx context.Context, prefix string, page *s3.ListObjectsV2Output) (entries []store.Info) {
	add := func(key string, info store.Info) {
		if key == prefix {
			b.markers.Store(key, nil)
		}
		name, isDir := strings.CutSuffix(key[len(prefix):], "/")
		if name != "" && name != "." && name != ".." && (!unfinished.Is(name) || unfinished.Shown(ctx)) {
			info.Name, info.IsDir = name, isDir
			entries = append(entries, info)
		}
	}
	for _, dir := range page.CommonPrefixes {
		add(*dir.Prefix, store.Info{})
	}
	for _, object := range page.Contents {
		if size := aws.ToInt64(object.Size); size > 0 || !strings.HasSuffix(*object.Key, folderSuffix) {
			add(*object.Key, store.Info{Size: size, ModTime: aws.ToTime(object.LastModified)})
		}
	}
	return entries
}

// page returns one page of a listing, checked and with its keys decoded.
func (b *bucket) page(ctx context.Context, in *s3.ListObjectsV2Input) (page *s3.ListObjectsV2Output, err error) {
	in.Bucket, in.EncodingType = &b.name, types.EncodingTypeUrl // XML cannot carry every key
	err = b.again(ctx, func() error {
		// The SDK reads an empty body, or any other document, as an empty listing.
		if page, err = b.client.ListObjectsV2(ctx, in); err == nil && page.IsTruncated == nil {
			return transient{errors.New("the answer is not an S3 listing")}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if next := aws.ToString(page.NextContinuationToken); *page.IsTruncated && (next == "" || next == aws.ToString(in.ContinuationToken)) {
		return nil, errors.New("the server gave part of a listing and no way to continue")
	}
	decode := func(key *string) *string {
		text, bad := aws.ToString(key), error(nil)
		if page.EncodingType == types.EncodingTypeUrl {
			text, bad = url.QueryUnescape(text)
		}
		if bad != nil || !strings.HasPrefix(text, *in.Prefix) {
			err = fmt.Errorf("the server listed the unexpected key %q", aws.ToString(key))
		}
		return &text
	}
	for i, object := range page.Contents {
		page.Contents[i].Key = decode(object.Key)
	}
	for i, dir := range page.CommonPrefixes {
		page.CommonPrefixes[i].Prefix = decode(dir.Prefix)
	}
	b.reached.Store(true)
	return page, err
}
