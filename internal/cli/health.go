package cli

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tarnlake/tarn"
)

// Past this size, each compaction of a bucket is long, and one core does most of it.
const largeBucket = 2 << 30

// space is tarn.Space with the keys of the report.
type space struct {
	Live         int64 `json:"live"`
	History      int64 `json:"history"`
	Consumers    int64 `json:"consumers"`
	Tags         int64 `json:"tags"`
	Branches     int64 `json:"branches"`
	Iceberg      int64 `json:"iceberg"`
	Unreferenced int64 `json:"unreferenced"`
}

func (s space) String() string {
	parts := []string{humanize.IBytes(uint64(s.Live)) + " live"}
	for _, part := range []struct {
		bytes int64
		why   string
	}{
		{s.History, "held by older snapshots"}, {s.Consumers, "held by consumers"}, {s.Tags, "held by tags"},
		{s.Branches, "held by branches"}, {s.Iceberg, "held by the Iceberg view"}, {s.Unreferenced, "unreferenced"},
	} {
		if part.bytes > 0 {
			parts = append(parts, humanize.IBytes(uint64(part.bytes))+" "+part.why)
		}
	}
	return strings.Join(parts, ", ")
}

// readFiles sums up the rows of the metadata table "files".
func (c *contents) readFiles(ctx context.Context, files *tarn.Scan) error {
	type bucket struct {
		Partition sql.Null[string]
		Bucket    int32
	}
	type file struct {
		Partition sql.Null[string]
		Bucket    int32
		Size      int64 `tarn:"file_size"`
	}
	sizes := map[bucket]int64{}
	for f, err := range tarn.Rows[file](ctx, files) {
		if err != nil {
			return err
		}
		b := bucket{f.Partition, f.Bucket}
		c.Files, c.Bytes, sizes[b] = c.Files+1, c.Bytes+f.Size, sizes[b]+f.Size
		c.LargestBucket = max(c.LargestBucket, sizes[b])
	}
	return nil
}

// bucketWarning returns "" unless a table's fixed buckets have grown too large.
func (d description) bucketWarning() string {
	buckets, _ := strconv.ParseInt(d.Options["bucket"], 10, 32)
	if len(d.Key) == 0 || buckets < 1 || d.LargestBucket <= largeBucket {
		return ""
	}
	for size := d.LargestBucket; size > largeBucket/4; size /= 2 {
		buckets *= 2
	}
	return fmt.Sprintf("the largest bucket holds %s, which makes compactions slow; 'tarn compact --buckets %d' spreads the rows",
		humanize.IBytes(uint64(d.LargestBucket)), buckets)
}
