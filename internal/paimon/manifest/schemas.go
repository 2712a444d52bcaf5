package manifest

import "strings"

// The schemas of Java Paimon 2.0, to the byte. The constants after each number its fields.

var manifestLayout = &layout{name: "a manifest", version: 2, schema: topRecord(
	field("_KIND", `"int"`),
	field("_PARTITION", `"bytes"`),
	field("_BUCKET", `"int"`),
	field("_TOTAL_BUCKETS", `"int"`),
	field("_FILE", record("record__FILE",
		field("_FILE_NAME", `"string"`),
		field("_FILE_SIZE", `"long"`),
		field("_ROW_COUNT", `"long"`),
		field("_MIN_KEY", `"bytes"`),
		field("_MAX_KEY", `"bytes"`),
		field("_KEY_STATS", statsRecord("record__FILE__KEY_STATS")),
		field("_VALUE_STATS", statsRecord("record__FILE__VALUE_STATS")),
		field("_MIN_SEQUENCE_NUMBER", `"long"`),
		field("_MAX_SEQUENCE_NUMBER", `"long"`),
		field("_SCHEMA_ID", `"long"`),
		field("_LEVEL", `"int"`),
		field("_EXTRA_FILES", arrayOf(`"string"`)),
		optional("_CREATION_TIME", `{"type":"long","logicalType":"timestamp-millis"}`),
		optional("_DELETE_ROW_COUNT", `"long"`),
		optional("_EMBEDDED_FILE_INDEX", `"bytes"`),
		optional("_FILE_SOURCE", `"int"`),
		optional("_VALUE_STATS_COLS", arrayOf(`"string"`)),
		optional("_EXTERNAL_PATH", `"string"`),
		optional("_FIRST_ROW_ID", `"long"`),
		optional("_WRITE_COLS", arrayOf(`"string"`)),
	)),
)}

const (
	entryVersion = iota
	entryKind
	entryPartition
	entryBucket
	entryTotalBuckets
	entryFile
)

const (
	fileName = iota
	fileSize
	fileRows
	fileMinKey
	fileMaxKey
	fileKeyStats
	fileValueStats
	fileMinSequence
	fileMaxSequence
	fileSchemaID
	fileLevel
	fileExtraFiles
	fileCreationTime
	fileDeleteRows
	fileEmbeddedIndex
	fileSource
	fileStatsColumns
	fileExternalPath
	fileFirstRowID
	fileWriteColumns
)

func statsRecord(name string) string {
	return record(name,
		field("_MIN_VALUES", `"bytes"`),
		field("_MAX_VALUES", `"bytes"`),
		optional("_NULL_COUNTS", arrayOf(orNull(`"long"`))),
	)
}

const (
	statsMin = iota
	statsMax
	statsNulls
)

var listLayout = &layout{name: "a manifest list", version: 2, schema: topRecord(
	field("_FILE_NAME", `"string"`),
	field("_FILE_SIZE", `"long"`),
	field("_NUM_ADDED_FILES", `"long"`),
	field("_NUM_DELETED_FILES", `"long"`),
	field("_PARTITION_STATS", statsRecord("record__PARTITION_STATS")),
	field("_SCHEMA_ID", `"long"`),
	optional("_MIN_BUCKET", `"int"`),
	optional("_MAX_BUCKET", `"int"`),
	optional("_MIN_LEVEL", `"int"`),
	optional("_MAX_LEVEL", `"int"`),
	optional("_MIN_ROW_ID", `"long"`),
	optional("_MAX_ROW_ID", `"long"`),
)}

const (
	listVersion = iota
	listName
	listSize
	listAdded
	listDeleted
	listPartitionStats
	listSchemaID
	listMinBucket
	listMaxBucket
	listMinLevel
	listMaxLevel
	listMinRowID
	listMaxRowID
)

var indexLayout = &layout{name: "an index manifest", version: 1, schema: topRecord(
	field("_KIND", `"int"`),
	field("_PARTITION", `"bytes"`),
	field("_BUCKET", `"int"`),
	field("_INDEX_TYPE", `"string"`),
	field("_FILE_NAME", `"string"`),
	field("_FILE_SIZE", `"long"`),
	field("_ROW_COUNT", `"long"`),
	optional("_DELETIONS_VECTORS_RANGES", arrayOf(orNull(record("record__DELETIONS_VECTORS_RANGES",
		field("f0", `"string"`),
		field("f1", `"int"`),
		field("f2", `"int"`),
		optional("_CARDINALITY", `"long"`),
	)))),
	optional("_EXTERNAL_PATH", `"string"`),
	optional("_GLOBAL_INDEX", record("record__GLOBAL_INDEX",
		field("_ROW_RANGE_START", `"long"`),
		field("_ROW_RANGE_END", `"long"`),
		field("_INDEX_FIELD_ID", `"int"`),
		optional("_EXTRA_FIELD_IDS", arrayOf(`"int"`)),
		optional("_INDEX_META", `"bytes"`),
		optional("_SOURCE_META", `"bytes"`),
	)),
)}

const (
	indexVersion = iota
	indexKind
	indexPartition
	indexBucket
	indexType
	indexName
	indexSize
	indexRows
	indexVectors
	indexExternalPath
	indexGlobal
)

const (
	vectorDataFile = iota
	vectorOffset
	vectorLength
	vectorCardinality
)

const (
	globalFirstRow = iota
	globalLastRow
	globalFieldID
	globalExtraFieldIDs
	globalIndexMeta
	globalSourceMeta
)

func topRecord(fields ...string) string {
	return `{"type":"record","name":"record","namespace":"org.apache.paimon.avro.generated","fields":[` +
		field("_VERSION", `"int"`) + "," + strings.Join(fields, ",") + "]}"
}

func record(name string, fields ...string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(fields, ",") + "]}"
}

func field(name, t string) string    { return `{"name":"` + name + `","type":` + t + "}" }
func optional(name, t string) string { return field(name, orNull(t)+`,"default":null`) }
func orNull(t string) string         { return `["null",` + t + "]" }
func arrayOf(t string) string        { return `{"type":"array","items":` + t + "}" }
