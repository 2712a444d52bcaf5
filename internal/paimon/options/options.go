// Package options reads a table's options, and says which of Paimon's options Tarn honours, which
// it can ignore, and which it must refuse.
package options

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
)

// Values of Options.Bucket that are not a count.
const (
	NoFixedBuckets  = -1 // dynamic buckets in a keyed table, none in an append table
	PostponeBuckets = -2
)

// Options holds the options that Tarn honours, with defaults filled in. It is never changed.
type Options struct {
	Bucket         int32
	BucketKey      []string // empty: the primary key, less the partition columns
	BucketFunction string
	MergeEngine    string
	RowKindField   string

	IgnoreDelete              bool
	IgnoreUpdateBefore        bool
	ThinMode                  bool
	WriteOnly                 bool
	OverwriteUpgrade          bool
	DynamicPartitionOverwrite bool
	LegacyPartitionNames      bool
	DenseStats                bool
	SnapshotOrdering          bool
	Lookup                    bool // a file leaves level 0 only by a lift, which looks up its keys in the higher levels
	HidesLevelZero            bool // its rows are invisible until a compaction has looked up their keys
	RowTracking               bool
	DataEvolution             bool
	DeletionVectors           bool
	WideDeletionVectors       bool
	IndexInDataDirectory      bool

	DefaultPartitionName string
	DataDirectory        string
	DataFilePrefix       string
	Compression          string
	ZstdLevel            int
	TargetFileSize       int64
	RowGroupSize         int64
	RowGroupSizeStated   bool
	ParquetV1            bool // only if asked for, though it is Java's default
	TopLevel             int32
	Compaction           Compaction
	Dynamic              Dynamic
	Changelog            Changelog
	Retention            Retention
	Iceberg              Iceberg

	ManifestCodec         string
	ManifestTargetSize    int64
	ManifestFullMergeSize int64
	ManifestMergeMinCount int

	CommitMaxRetries int           // math.MaxInt unless set
	CommitTimeout    time.Duration // math.MaxInt64 unless set
	CommitMinWait    time.Duration
	CommitMaxWait    time.Duration

	stats       StatsMode
	levelStats  map[int32]StatsMode
	columnStats map[string]StatsMode
}

// StatsMode says which statistics of a column a manifest keeps.
type StatsMode struct {
	Counts, Bounds bool
	Truncate       int // 0 keeps bounds whole
}

// StatsMode returns the mode of a column in a file of the given level.
func (o *Options) StatsMode(column string, level int32) StatsMode {
	if mode, ok := o.columnStats[column]; ok {
		return mode
	}
	if mode, ok := o.levelStats[level]; ok {
		return mode
	}
	return o.stats
}

// Parse reads the options stored in a schema. A value that it cannot read is errs.Corrupt.
func Parse(stored map[string]string, keyed bool) (*Options, error) {
	o, err := parse(stored, keyed)
	if err != nil {
		return nil, errs.New(errs.Corrupt, "%w", err)
	}
	return o, nil
}

// BucketKey returns the columns that the option bucket-key names.
func BucketKey(stored map[string]string) []string {
	var names []string
	for name := range strings.SplitSeq(stored["bucket-key"], ",") {
		if strings.TrimSpace(name) != "" {
			names = append(names, name)
		}
	}
	return names
}

func parse(stored map[string]string, keyed bool) (*Options, error) {
	const mib = 1 << 20
	fileSize := int64(256 * mib)
	if keyed {
		fileSize = 128 * mib
	}
	r := &reader{stored: stored}
	trigger := get(r, intFrom(1), 5, "num-sorted-run.compaction-trigger")
	o := &Options{
		Bucket:         get(r, parseBucket, NoFixedBuckets, "bucket"),
		BucketKey:      BucketKey(stored),
		BucketFunction: get(r, parseWord, "default", "bucket-function.type"),
		MergeEngine:    get(r, parseWord, "deduplicate", "merge-engine"),
		RowKindField:   stored["rowkind.field"],

		IgnoreDelete: get(r, parseFlag, false,
			"ignore-delete", "first-row.ignore-delete", "deduplicate.ignore-delete", "partial-update.ignore-delete"),
		IgnoreUpdateBefore:        get(r, parseFlag, false, "ignore-update-before"),
		ThinMode:                  get(r, parseFlag, false, "data-file.thin-mode"),
		WriteOnly:                 get(r, parseFlag, false, "write-only", "write.compaction-skip"),
		OverwriteUpgrade:          get(r, parseFlag, true, "overwrite-upgrade"),
		DynamicPartitionOverwrite: get(r, parseFlag, true, "dynamic-partition-overwrite"),
		LegacyPartitionNames:      get(r, parseFlag, true, "partition.legacy-name"),
		DenseStats:                get(r, parseFlag, true, "metadata.stats-dense-store"),
		SnapshotOrdering:          get(r, parseFlag, false, "sequence.snapshot-ordering"),
		RowTracking:               get(r, parseFlag, false, "row-tracking.enabled"),
		DataEvolution:             get(r, parseFlag, false, "data-evolution.enabled"),
		DeletionVectors:           get(r, parseFlag, false, "deletion-vectors.enabled"),
		WideDeletionVectors:       get(r, parseFlag, false, "deletion-vectors.bitmap64"),
		IndexInDataDirectory:      get(r, parseFlag, false, "index-file-in-data-file-dir"),

		DefaultPartitionName: get(r, parseText, "__DEFAULT_PARTITION__", "partition.default-name"),
		DataDirectory:        strings.TrimRight(stored["data-file.path-directory"], "/"),
		DataFilePrefix:       get(r, parseText, "data-", "data-file.prefix"),
		Compression:          get(r, parseWord, "zstd", "file.compression"),
		ZstdLevel:            get(r, intFrom(math.MinInt32), 1, "file.compression.zstd-level"),
		TargetFileSize:       get(r, parseSize, fileSize, "target-file-size"),
		RowGroupSize:         get(r, parseSize, 128*mib, "file.block-size", "parquet.block.size"),
		RowGroupSizeStated:   stored["file.block-size"] != "" || stored["parquet.block.size"] != "",
		ParquetV1:            slices.Contains([]string{"v1", "parquet_1_0"}, get(r, parseWord, "", "parquet.writer.version")),
		TopLevel:             int32(get(r, intFrom(2), min(trigger, math.MaxInt32-1)+1, "num-levels") - 1),
		Compaction:           parseCompaction(r, trigger),
		Dynamic:              parseDynamic(r),
		Changelog:            parseChangelog(r, keyed),
		Retention:            parseRetention(r),
		Iceberg:              parseIceberg(r),

		ManifestCodec:         get(r, parseWord, "zstd", "manifest.compression"),
		ManifestTargetSize:    get(r, parseSize, 8*mib, "manifest.target-file-size"),
		ManifestFullMergeSize: get(r, parseSize, 16*mib, "manifest.full-compaction-threshold-size"),
		ManifestMergeMinCount: get(r, intFrom(0), 30, "manifest.merge-min-count"),

		CommitMaxRetries: get(r, intFrom(0), math.MaxInt, "commit.max-retries"),
		CommitTimeout:    get(r, parseDuration, math.MaxInt64, "commit.timeout"),
		CommitMinWait:    get(r, parseDuration, 2*time.Millisecond, "commit.min-retry-wait"),
		CommitMaxWait:    get(r, parseDuration, 250*time.Millisecond, "commit.max-retry-wait"),

		stats:       get(r, parseStatsMode, StatsMode{Counts: true, Bounds: true, Truncate: 16}, "metadata.stats-mode"),
		levelStats:  get(r, parseLevelStats, nil, "metadata.stats-mode.per.level"),
		columnStats: map[string]StatsMode{},
	}
	mergeOnRead := get(r, parseFlag, false, "deletion-vectors.merge-on-read")
	o.HidesLevelZero = keyed && (o.DeletionVectors && !mergeOnRead || o.MergeEngine == "first-row")
	forced := get(r, parseFlag, false, "force-lookup")
	o.Lookup = keyed && (o.DeletionVectors || o.MergeEngine == "first-row" || o.Changelog.Lookup || forced)
	o.readStatsOverrides(r)
	return o, r.err
}

// readStatsOverrides reads the modes whose column or level is part of the key.
func (o *Options) readStatsOverrides(r *reader) {
	levels := map[int32]StatsMode{}
	for key := range r.stored {
		if column, ok := match("fields.*.stats-mode", key); ok {
			o.columnStats[column] = get(r, parseStatsMode, StatsMode{}, key)
		}
		if level, ok := match("metadata.stats-mode.per.level.*", key); ok {
			withLevel := func(mode string) (map[int32]StatsMode, error) { return parseLevelStats(level + ":" + mode) }
			for level, mode := range get(r, withLevel, nil, key) {
				levels[level] = mode
			}
		}
	}
	if o.levelStats == nil {
		o.levelStats = levels
	}
}

// reader keeps the first error of a series of gets.
type reader struct {
	stored map[string]string
	err    error
}

// get returns the value of the first of keys that is set.
func get[T any](r *reader, parse func(string) (T, error), otherwise T, keys ...string) T {
	for _, key := range keys {
		if text, ok := r.stored[key]; ok {
			value, err := parse(text)
			if err != nil && r.err == nil {
				r.err = badValue(key, text, err)
			}
			return value
		}
	}
	return otherwise
}
