package options

// rules covers every key of Java Paimon 2.0's CoreOptions. docs/options.md is generated from it.
var rules = []rule{
	// Honoured.
	{about: "the number of buckets; with a key, -1 is dynamic buckets and -2 postponed ones",
		read: honoured, write: verdict{support: honoured.support, except: "-2"},
		keys: `bucket:int`},
	{about: "how dynamic buckets are filled", read: harmless, write: honoured,
		keys: `dynamic-bucket.target-row-num:long dynamic-bucket.max-buckets:int dynamic-bucket.initial-buckets:int
			dynamic-bucket.assigner-parallelism:int`},
	{about: "the columns and function that choose a row's bucket", read: honoured, write: honoured,
		keys: `bucket-key bucket-function.type=default|mod|hive`},
	{about: "how the versions of a key are merged", scope: keyedTables,
		read: honoured, write: honoured,
		keys: `merge-engine=deduplicate|partial-update|aggregation|first-row`},
	{about: "the order of a key's versions, and their kinds", scope: keyedTables, read: honoured, write: honoured,
		keys: `sequence.field sequence.field.sort-order=ascending|descending sequence.snapshot-ordering:flag rowkind.field`},
	{about: "partial updates and aggregation; all functions but the sketches", scope: keyedTables, read: honoured, write: honoured,
		keys: `aggregation.remove-record-on-delete:flag partial-update.remove-record-on-delete:flag
			partial-update.remove-record-on-sequence-group fields.default-aggregate-function fields.*.aggregate-function
			fields.*.sequence-group fields.*.ignore-retract:flag fields.*.nested-key fields.*.nested-sequence-field
			fields.*.nested-key-null-strategy=merge|ignore|error fields.*.count-limit:int fields.*.distinct:flag
			fields.*.list-agg-delimiter fields.*.ts-field`},
	{about: "row ids and versions, and columns of one row in several files", read: honoured, write: honoured,
		keys: `row-tracking.enabled:flag data-evolution.enabled:flag`},
	{about: "deletion vectors", read: honoured, write: honoured,
		keys: `deletion-vectors.enabled:flag deletion-vectors.bitmap64:flag deletion-vectors.merge-on-read:flag index-file-in-data-file-dir:flag`},
	{about: "lookups without deletion vectors or a changelog", scope: keyedTables, read: honoured, write: honoured, keys: `force-lookup:flag`},
	{about: "producing a changelog", read: harmless, write: honoured.given("none", "input", "lookup"),
		keys: `changelog-producer=none|input|lookup|full-compaction`},
	{about: "what a changelog leaves out, and the names of its files", read: harmless, write: honoured,
		keys: `changelog-producer.row-deduplicate:flag changelog-producer.row-deduplicate-ignore-fields changelog-file.prefix`},
	{about: "dropping retractions", read: honoured, write: honoured,
		keys: `ignore-delete:flag first-row.ignore-delete:flag deduplicate.ignore-delete:flag
			partial-update.ignore-delete:flag ignore-update-before:flag`},
	{about: "directory names; the data directory must lie inside the table", read: honoured, write: honoured,
		keys: `partition.default-name partition.legacy-name:flag data-file.path-directory`},
	{about: "the format of new data files",
		read: harmless, write: honoured.given("parquet"), keys: `file.format`},
	{about: "the compression of data files", read: harmless,
		write: honoured.given("zstd", "snappy", "gzip", "lz4", "none", "uncompressed"), keys: `file.compression`},
	{about: "the size, name and layout of data files", read: harmless, write: honoured,
		keys: `target-file-size:size file.block-size:size parquet.block.size:long file.compression.zstd-level:int
			data-file.prefix data-file.thin-mode:flag`},
	{about: "the encodings of data files; v1 leaves out deltas, which older readers lack", read: harmless, write: honoured,
		keys: `parquet.writer.version=v1|v2|parquet_1_0|parquet_2_0`},
	{about: "the column statistics kept in manifests", read: harmless, write: honoured,
		keys: `metadata.stats-mode:stats metadata.stats-mode.per.level metadata.stats-mode.per.level.*:stats
			fields.*.stats-mode:stats metadata.stats-dense-store:flag`},
	{about: "the format of manifests", read: honoured.given("avro"), write: honoured.given("avro"), keys: `manifest.format`},
	{about: "the compression of manifests", read: harmless,
		write: honoured.given("zstd", "zstandard", "snappy", "deflate", "null"), keys: `manifest.compression`},
	{about: "the size of manifests, and when a commit merges them", read: harmless, write: honoured,
		keys: `manifest.target-file-size:size manifest.full-compaction-threshold-size:size manifest.merge-min-count:int`},
	{about: "what an overwrite replaces, and the level of its files", read: harmless, write: honoured,
		keys: `dynamic-partition-overwrite:flag overwrite-upgrade:flag num-levels:int num-sorted-run.compaction-trigger:int`},
	{about: "where a writer's sequence numbers start", read: harmless, write: honoured,
		keys: `write.sequence-number-init-mode=scan|snapshot write-only:flag write.compaction-skip:flag`},
	{about: "which files a compaction merges", read: harmless, write: honoured,
		keys: `compaction.max-size-amplification-percent:int compaction.size-ratio:int compaction.min.file-num:int
			compaction.small-file-ratio:ratio compaction.delete-ratio-threshold:ratio num-sorted-run.stop-trigger:int`},
	{about: "the snapshots that stay when a commit expires old ones", read: harmless, write: honoured,
		keys: `snapshot.num-retained.min:count snapshot.num-retained.max:count snapshot.time-retained:time`},
	{about: "retrying a commit that lost a race", read: harmless, write: honoured,
		keys: `commit.max-retries:int commit.timeout:time commit.min-retry-wait:time commit.max-retry-wait:time`},
	{about: "Tarn's Iceberg view", read: harmless, write: honoured,
		keys: `tarn.iceberg.mode=position-deletes|deletion-vectors|no-deletes|off tarn.iceberg.history:count`},

	// Refused for reading, and so for writing.
	{about: "other kinds of table", read: harmless.given("table", "materialized-table"), write: harmless.given("table"), keys: `type`},
	{about: "files sorted by other columns than the key", read: whenOff, write: whenOff, keys: `pk-clustering-override:flag`},
	{about: "columns kept in blob or vector files", read: refused, write: refused,
		keys: `blob-field blob-descriptor-field blob.stored-descriptor-fields blob-view-field vector.file.format`},
	{about: "shredded maps", read: harmless.given("default"), write: harmless.given("default"), keys: `fields.*.map.storage-layout`},
	{about: "encrypted Parquet", read: refused, write: refused, keys: `parquet.encryption.* parquet.crypto.*`},
	{about: "early tables that count equal rows", scope: appendTables,
		read: harmless.given("auto", "append-only"), write: harmless.given("auto", "append-only"), keys: `write-mode`},
	{about: "access control by a catalog", scope: latestSchema, read: whenOff, write: whenOff, keys: `query-auth.enabled:flag`},
	{about: "branches", scope: latestSchema, read: harmless.given("main", ""), write: harmless.given("main", ""), keys: `branch`},
	{about: "fallback branches", scope: latestSchema, read: whenNone, write: whenNone,
		keys: `scan.fallback-branch scan.primary-branch scan.fallback-snapshot-branch scan.fallback-delta-branch`},
	{about: "reading the rows that wait in the postponed bucket", scope: latestSchema, read: whenOff, write: whenOff, keys: `postpone.merge-on-read:flag`},
	{about: "chain tables", scope: latestSchema, read: whenOff, write: whenOff, keys: `chain-table.enabled:flag`},
	{about: "scans pinned to a snapshot, a range or a bucket", scope: latestSchema, read: refused, write: refused,
		keys: `scan.snapshot-id scan.tag-name scan.version scan.timestamp scan.timestamp-millis log.scan.timestamp-millis
			scan.watermark scan.file-creation-time-millis scan.creation-time-millis scan.bucket
			incremental-between incremental-between-timestamp incremental-to-auto-tag`},
	{about: "scans that start elsewhere than the latest snapshot", scope: latestSchema,
		read:  harmless.given("default", "latest", "latest-full", "full"),
		write: harmless.given("default", "latest", "latest-full", "full"), keys: `scan.mode log.scan`},
	{about: "scans for compaction jobs", scope: latestSchema, read: harmless.given("none"), write: harmless.given("none"),
		keys: `batch-scan-mode`},

	// Refused for writing.
	{about: "upserts into an append table", read: harmless, write: refused, keys: `upsert-key`},
	{about: "column defaults", read: harmless, write: refused, keys: `fields.*.default-value`},
	{about: "file formats by level", read: harmless, write: refused, keys: `file.format.per.level file.format.per.level.*`},
	{about: "data files outside the table", read: harmless, write: harmless.given("none"), keys: `data-file.external-paths.strategy`},
	{about: "indexes of a keyed table, which would fall behind", read: harmless, write: whenNone,
		keys: `pk-vector.index.columns pk-btree.index.columns pk-bitmap.index.columns pk-full-text.index.columns`},
	{about: "Java's Iceberg view, which would fall behind", read: harmless, write: harmless.given("disabled"),
		keys: `metadata.iceberg.storage`},
	{about: "callbacks, which a commit would skip", read: harmless, write: whenNone, keys: `commit.callbacks`},
	{about: "partitions in a metastore, which a commit would skip", read: harmless, write: whenOff, keys: `metastore.partitioned-table:flag`},
	{about: "strict commits", read: harmless, write: refused, keys: `commit.strict-mode.last-safe-snapshot`},

	// Harmless.
	{about: "Other settings of compaction, which are left to other writers", read: harmless, write: harmless,
		keys: `commit.force-compact:flag
			compaction.force-rewrite-all-files:flag
			compaction.force-up-level-0:flag compaction.offpeak.start.hour:int compaction.offpeak.end.hour:int
			compaction.offpeak-ratio:int compaction.optimization-interval:time compaction.total-size-threshold:size
			compaction.incremental-size-threshold:size compaction.file-num-limit:int
			compaction.skip-expired-partitions:flag full-compaction.delta-commits:int
			lookup-wait:flag changelog-producer.lookup-wait:flag lookup-compact=radical|gentle
			lookup-compact.max-interval:int record-level.expire-time:time record-level.time-field
			sort-compaction.range-strategy=size|quantity sort-compaction.local-sample.magnification:int zorder.var-length-contribution:int
			clustering.columns clustering.strategy clustering.incremental:flag clustering.history-partition.limit:int
			clustering.history-partition.idle-to-full-sort:time clustering.incremental.optimize-write:flag
			clustering.incremental.mode=global-sort|local-sort
			manifest-sort.enabled:flag manifest-sort.partition-field manifest-sort.max-rewrite-size:size`},
	{about: "Other settings of expiry, automatic tags and partition upkeep, which are left to other writers", read: harmless, write: harmless,
		keys: `snapshot.expire.execution-mode=sync|async snapshot.expire.limit:int snapshot.clean-empty-directories:flag
			snapshot.expire.clean-empty-directories:flag snapshot.watermark-idle-timeout:time
			changelog.num-retained.min:count changelog.num-retained.max:count changelog.time-retained:time
			partition.expiration-strategy partition.expiration-time:time partition.expiration-check-interval:time
			partition.expiration-max-num:int partition.expiration-batch-size:int partition.timestamp-formatter partition.timestamp-pattern
			partition.timestamp-format.strict:flag partition.end-input-to-done:flag partition.mark-done-action partition.mark-done-action.*
			partition.idle-time-to-report-statistic:time end-input.check-partition-expire:flag
			tag.automatic-creation=none|process-time|watermark|batch tag.automatic-completion:flag tag.create-success-file:flag
			tag.creation-period=daily|hourly|two-hours tag.creation-delay:time tag.creation-period-duration:time
			tag.period-formatter=with_dashes|without_dashes|without_dashes_and_spaces
			tag.num-retained-max:int tag.default-time-retained:time tag.time-expire-enabled:flag tag.batch.customized-name
			tag.callbacks tag.callback.*.param metastore.tag-to-partition metastore.tag-to-partition.preview=none|process-time|watermark|batch`},
	{about: "Details of files that change no row", read: harmless, write: harmless,
		keys: `changelog-file.format changelog-file.compression changelog-file.stats-mode:stats
			parquet.* orc.* avro.* file.compression.per.level file.compression.per.level.* file.suffix.include.compression:flag
			target-file-row-num:count metadata.stats-keep-first-n-columns:int manifest.delete-file-drop-stats:flag
			file-index.*.columns file-index.* bucket-append-ordered:flag
			commit.user-prefix commit.force-create-snapshot:flag
			commit.discard-duplicate-files:flag snapshot.ignore-empty-commit:flag`},
	{about: "Memory, threads and caches of other engines", read: harmless, write: harmless,
		keys: `write-buffer-size:size write-buffer-spill.max-disk-size:size write-buffer-spillable:flag write-buffer-for-append:flag
			write-max-writers-to-spill:int write.batch-size:int write.batch-memory:size read.batch-size:int async-file-write:flag
			sort-engine=min-heap|loser-tree sort-spill-threshold:int sort-spill-buffer-size:size spill-compression
			spill-compression.zstd-level:int local-sort.max-num-file-handles:int local-merge-buffer-size:size local-kv-db.block-size:size
			page-size:size cache-page-size:size file-reader-async-threshold:size file-operation.thread-num:int delete-file.thread-num:int
			source.split.target-size:size source.split.open-file-cost:size scan.manifest.parallelism:int scan.max-splits-per-task:int
			scan.parallelism:int scan.infer-parallelism:flag scan.plan-sort-partition:flag
			partition.sink-strategy=none|hash|partition_dynamic lookup.* sink.*`},
	{about: "Streaming reads and other behaviour of other engines", read: harmless, write: harmless,
		keys: `continuous.discovery-interval:time streaming.read.snapshot.delay:time streaming-read-overwrite:flag
			streaming-read-append-overwrite:flag stream-scan-mode=none|compact-bucket-table|file-monitor
			scan.bounded.watermark:long scan.ignore-corrupt-files:flag
			scan.ignore-lost-files:flag scan.plan-auto-tag-for-read.time-retained:time consumer-id consumer.expiration-time:time
			consumer.mode=exactly-once|at-least-once consumer.ignore-progress:flag consumer.changelog-only:flag
			table-read.sequence-number.enabled:flag key-value.sequence_number.enabled:flag auto-create:flag
			alter-column-null-to-not-null.disabled:flag disable-explicit-type-casting:flag add-column-before-partition:flag
			visibility-callback.* path owner primary-key partition`},
	{about: "Settings of features that are refused when switched on", read: harmless, write: harmless,
		keys: `delete.force-produce-changelog:flag deletion-vectors.modifiable:flag
			deletion-vector.index-file.target-size:size row-tracking.partition-group-on-commit:flag
			data-evolution.reassign.* data-evolution.row-id-conflict-rewrite.* data-evolution.row-sidecar.* data-evolution.merge-into.*
			data-evolution.compaction.* cross-partition-upsert.* postpone.*
			data-file.external-paths data-file.external-paths.specific-fs data-file.external-paths.weights:counts
			chain-table.chain-partition-keys chain-table.streaming.* chain-table.split.* scan.fallback-branch.read-fail-fast:flag
			incremental-between-scan-mode=auto|delta|changelog|diff
			incremental-between-tag-to-snapshot:flag commit.callback.*.param metadata.iceberg.*
			variant.* blob.* blob-compaction.* blob-view.* blob-descriptor.* blob-as-descriptor:flag blob-write-null-on-missing-file:flag
			blob-write-null-on-fetch-failure:flag vector-field vector.target-file-size:size vector-search.*
			global-index.external-path:url global-index.* scalar-index.* vector-index.* full-text-index.* format-table.* materialized-table.*`},
}
