package spec

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/paimon/avro"
)

// Content is what a file or a manifest holds.
type Content int

// The contents. Tarn writes no equality deletes.
const (
	Data Content = iota
	Deletes
)

// Status is what a manifest's snapshot did to a file.
type Status int

// The statuses, as stored.
const (
	Existing Status = iota
	Added
	Deleted
)

// File is a data file, or the deletes of one.
type File struct {
	Content    Content
	URL        string
	Partition  Tuple
	Rows, Size int64
	Metrics    Metrics
	FirstRowID int64  // of a data file, in format 3
	Referenced string // the URL of the data file that deletes apply to
	BlobLength int64  // of a deletion vector, which is the only blob of its Puffin file
}

// Entry is a row of a manifest.
type Entry struct {
	Status               Status
	SnapshotID, Sequence int64
	File
}

func (l Layout) entrySchema() string {
	fields := []string{
		required("content", 134, `"int"`), required("file_path", 100, `"string"`), required("file_format", 101, `"string"`),
		required("partition", 102, `{"type":"record","name":"r102","fields":[`+l.tupleSchema()+`]}`),
		required("record_count", 103, `"long"`), required("file_size_in_bytes", 104, `"long"`),
		optional("column_sizes", 108, byColumn(117, `"long"`)),
		optional("value_counts", 109, byColumn(119, `"long"`)), optional("null_value_counts", 110, byColumn(121, `"long"`)),
		optional("nan_value_counts", 137, byColumn(138, `"long"`)),
		optional("lower_bounds", 125, byColumn(126, `"bytes"`)), optional("upper_bounds", 128, byColumn(129, `"bytes"`)),
		optional("key_metadata", 131, `"bytes"`), optional("split_offsets", 132, listOf(133, `"long"`)),
		optional("equality_ids", 135, listOf(136, `"int"`)), optional("sort_order_id", 140, `"int"`),
		optional("referenced_data_file", 143, `"string"`),
	}
	if l.Version >= 3 {
		fields = append(fields, optional("first_row_id", 142, `"long"`),
			optional("content_offset", 144, `"long"`), optional("content_size_in_bytes", 145, `"long"`))
	}
	return `{"type":"record","name":"manifest_entry","fields":[` + strings.Join([]string{
		required("status", 0, `"int"`), optional("snapshot_id", 1, `"long"`),
		optional("sequence_number", 3, `"long"`), optional("file_sequence_number", 4, `"long"`),
		required("data_file", 2, `{"type":"record","name":"r2","fields":[`+strings.Join(fields, ",")+`]}`),
	}, ",") + `]}`
}

// unusedFields is the number of those from key_metadata to sort_order_id.
const unusedFields = 4

func (l Layout) appendEntry(dst []byte, e *Entry) []byte {
	dst = appendOptional(avro.AppendLong(dst, int(e.Status)), e.SnapshotID, true)
	dst = appendOptional(appendOptional(dst, e.Sequence, true), e.Sequence, true)
	format := "PARQUET"
	if e.BlobLength > 0 {
		format = "PUFFIN"
	}
	dst = avro.AppendBytes(avro.AppendBytes(avro.AppendLong(dst, int(e.Content)), e.URL), format)
	dst = avro.AppendLong(avro.AppendLong(append(dst, e.Partition...), e.Rows), e.Size)
	dst = append(e.Metrics.appendTo(append(dst, absent)), make([]byte, unusedFields)...)
	if e.Content == Data {
		dst = append(dst, absent)
	} else {
		dst = avro.AppendBytes(append(dst, present), e.Referenced)
	}
	if l.Version >= 3 {
		dst = appendOptional(dst, e.FirstRowID, e.Content == Data)
		dst = appendOptional(appendOptional(dst, int64(len(puffinMagic)), e.BlobLength > 0), e.BlobLength, e.BlobLength > 0)
	}
	return dst
}

func (l Layout) readEntry(r *avro.Reader) (e Entry) {
	e.Status, e.SnapshotID, e.Sequence = Status(r.Long()), readOptional(r), readOptional(r)
	readOptional(r)
	e.Content, e.URL = Content(r.Long()), string(r.Bytes())
	r.Bytes()
	start := r.Pos
	l.readTuple(r)
	e.Partition, e.Rows, e.Size = Tuple(r.Data[start:r.Pos]), r.Long(), r.Long()
	r.Take(1)
	e.Metrics = readMetrics(r)
	r.Take(unusedFields)
	e.Referenced = string(readOptionalBytes(r))
	if l.Version >= 3 {
		e.FirstRowID = readOptional(r)
		readOptional(r)
		e.BlobLength = readOptional(r)
	}
	if e.Status < Existing || e.Status > Deleted || e.Content < Data || e.Content > Deletes || e.Rows < 0 || e.Size < 0 {
		r.Damaged("an entry has status %d, content %d, %d rows and %d bytes", e.Status, e.Content, e.Rows, e.Size)
	}
	return e
}

// EncodeManifest returns a manifest of some entries, all of one content, and its row in the list of
// the snapshot that adds it, but for the URL.
func (l Layout) EncodeManifest(schema Schema, by *Snapshot, entries []Entry) ([]byte, Manifest, error) {
	m := Manifest{Content: entries[0].Content, Sequence: by.Sequence, MinSequence: math.MaxInt64, SnapshotID: by.ID, Partitions: l.summarise(entries)}
	for _, e := range entries {
		m.Files[e.Status]++
		if m.Rows[e.Status] += e.Rows; e.Status != Deleted {
			m.MinSequence = min(m.MinSequence, e.Sequence)
		}
	}
	if m.MinSequence = min(m.MinSequence, by.Sequence); by.FirstRowID != nil {
		m.FirstRowID = *by.FirstRowID // no entry inherits from it: each states its own
	}
	partition, _ := l.Spec()
	schemaJSON, err := json.Marshal(schema)
	if err != nil {
		return nil, m, err
	}
	specJSON, err := json.Marshal(partition.Fields)
	if err != nil {
		return nil, m, err
	}
	data, err := encodeAll(l.entrySchema(), [][2]string{
		{"schema", string(schemaJSON)}, {"schema-id", strconv.FormatInt(schema.ID, 10)},
		{"partition-spec", string(specJSON)}, {"partition-spec-id", "0"},
		{"format-version", strconv.Itoa(l.Version)}, {"content", [...]string{"data", "deletes"}[m.Content]},
	}, entries, l.appendEntry)
	m.Size = int64(len(data))
	return data, m, err
}

// DecodeManifest returns the entries of a manifest. Damage is errs.Corrupt.
func (l Layout) DecodeManifest(data []byte) ([]Entry, error) {
	return decodeAll(l.entrySchema(), data, l.readEntry)
}
