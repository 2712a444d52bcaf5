package cli

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

const (
	largeBucket  = 2 << 30 // past this size, each compaction of a bucket is long, and one core does most of it
	bucketsShown = 8
	commitsShown = 5
)

// health is how a snapshot's files are spread, and how it came about.
type health struct {
	Files         int64       `json:"files"`
	Bytes         int64       `json:"bytes"`
	LargestBucket int64       `json:"largest_bucket_bytes"`
	Skew          float64     `json:"bucket_skew"` // the largest bucket of the largest partition, over its mean
	SortedRuns    int         `json:"sorted_runs"` // the most that a bucket of a keyed table has
	Levels        []levelSize `json:"levels"`
	Commits       []commit    `json:"recent_commits"` // the newest first

	largest partitionSize
}

type levelSize struct {
	Level int32 `json:"level"`
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

type commit struct {
	Snapshot int64     `json:"snapshot" tarn:"id"`
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Rows     int64     `json:"delta_row_count" tarn:"delta_row_count"`
}

type partitionSize struct {
	name    string
	bytes   int64
	count   int // of its buckets, empty ones too
	buckets map[int32]*bucketSize
}

type bucketSize struct {
	number       int32
	files, bytes int64
	runs         int // each file of level 0, and each other level
	levels       []int32
}

// storedFile is a row of the metadata table "files".
type storedFile struct {
	Partition     sql.Null[string]
	Bucket, Level int32
	Size          int64 `tarn:"file_size"`
	TotalBuckets  int32 `tarn:"total_buckets"`
}

func (h *health) readFiles(files iter.Seq2[storedFile, error], keyed bool) error {
	levels, partitions := map[int32]levelSize{}, map[string]*partitionSize{}
	for f, err := range files {
		if err != nil {
			return err
		}
		h.Files, h.Bytes = h.Files+1, h.Bytes+f.Size
		levels[f.Level] = levelSize{f.Level, levels[f.Level].Files + 1, levels[f.Level].Bytes + f.Size}
		p := partitions[f.Partition.V]
		if p == nil {
			p = &partitionSize{name: strings.Clone(f.Partition.V), buckets: map[int32]*bucketSize{}}
			partitions[p.name] = p
		}
		b := p.add(f)
		if h.LargestBucket = max(h.LargestBucket, b.bytes); keyed {
			h.SortedRuns = max(h.SortedRuns, b.runs)
		}
		if p.bytes > h.largest.bytes {
			h.largest = *p
		}
	}
	h.Levels = slices.AppendSeq([]levelSize{}, maps.Values(levels))
	slices.SortFunc(h.Levels, func(a, b levelSize) int { return cmp.Compare(a.Level, b.Level) })
	for _, b := range h.largest.buckets {
		h.Skew = max(h.Skew, math.Round(100*shareOf(b.bytes, h.largest.bytes)*float64(h.largest.count))/100)
	}
	return nil
}

func (p *partitionSize) add(f storedFile) *bucketSize {
	b := p.buckets[f.Bucket]
	if b == nil {
		b = &bucketSize{number: f.Bucket}
		p.buckets[f.Bucket] = b
	}
	p.bytes, p.count = p.bytes+f.Size, max(p.count, len(p.buckets), int(f.TotalBuckets))
	b.files, b.bytes = b.files+1, b.bytes+f.Size
	if f.Level == 0 {
		b.runs++
	} else if !slices.Contains(b.levels, f.Level) {
		b.runs, b.levels = b.runs+1, append(b.levels, f.Level)
	}
	return b
}

func (h *health) readCommits(ctx context.Context, table *tarn.Table, version tarn.ScanOptions, last int64) error {
	version.Filter = tarn.Where(fmt.Sprintf("id > %d AND id <= %d", last-commitsShown, last))
	commits, err := listed[commit](ctx, table, "snapshots", &version)
	slices.Reverse(commits)
	h.Commits = append([]commit{}, commits...)
	return err
}

func (h *health) draw(page *output.Page) {
	if h.Files > 0 {
		h.drawLevels(page)
	}
	if h.largest.count > 1 {
		h.drawBuckets(page)
	}
	if len(h.Commits) > 0 {
		var rows [][]string
		for _, c := range h.Commits {
			change := humanize.Comma(c.Rows)
			if c.Rows > 0 {
				change = "+" + change
			}
			rows = append(rows, []string{strconv.FormatInt(c.Snapshot, 10), strings.ToLower(c.Kind), change, humanize.Time(c.Time)})
		}
		page.Section("Recent commits")
		page.Figures([]string{"snapshot", "kind", "stored rows", "when"}, rows, nil)
	}
}

func (h *health) drawLevels(page *output.Page) {
	var (
		rows  [][]string
		sizes []int64
	)
	for _, l := range h.Levels {
		rows, sizes = append(rows, sizeRow(l.Level, l.Files, l.Bytes)), append(sizes, l.Bytes)
	}
	page.Section("Levels")
	page.Figures([]string{"level", "files", "size"}, rows, sizes)
	if h.SortedRuns > 1 {
		page.Line(fmt.Sprintf("A read merges up to %d sorted runs in a bucket.", h.SortedRuns))
	}
}

func (h *health) drawBuckets(page *output.Page) {
	var (
		rows  [][]string
		sizes []int64
	)
	buckets := slices.SortedFunc(maps.Values(h.largest.buckets), func(a, b *bucketSize) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.number, b.number))
	})
	for i, b := range buckets {
		if i < bucketsShown-1 || len(buckets) <= bucketsShown+1 || i == len(buckets)-1 {
			rows, sizes = append(rows, sizeRow(b.number, b.files, b.bytes)), append(sizes, b.bytes)
		} else if i == bucketsShown-1 {
			rows, sizes = append(rows, []string{"…", "…", "…"}), append(sizes, 0)
		}
	}
	if h.largest.name == "" {
		page.Section("Buckets")
	} else {
		page.Section("Buckets of the largest partition, " + h.largest.name)
	}
	page.Figures([]string{"bucket", "files", "size"}, rows, sizes)
	skew := fmt.Sprintf("The largest of %d holds %.1f times their mean", h.largest.count, h.Skew)
	if empty := h.largest.count - len(buckets); empty > 0 {
		skew += fmt.Sprintf(", and %d %s empty", empty, english.PluralWord(empty, "is", "are"))
	}
	page.Line(skew + ".")
}

func sizeRow(number int32, files, bytes int64) []string {
	return []string{strconv.Itoa(int(number)), humanize.Comma(files), output.Size(bytes)}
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
		output.Size(d.LargestBucket), buckets)
}
