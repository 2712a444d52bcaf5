package spec

import (
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/paimon/avro"
)

// Manifest is a row of a manifest list.
type Manifest struct {
	URL                   string
	Size                  int64
	Content               Content
	Sequence, MinSequence int64
	SnapshotID            int64
	Files, Rows           [3]int64 // by Status
	Partitions            []Summary
	FirstRowID            int64 // of data, in format 3
}

// LiveFiles returns the number of files that are not deleted.
func (m *Manifest) LiveFiles() int64 { return m.Files[Added] + m.Files[Existing] }

// countOrder is the order of the counts in a list.
var countOrder = [...]Status{Added, Existing, Deleted}

func (l Layout) listSchema() string {
	summary := `{"type":"record","name":"r508","fields":[` + strings.Join([]string{
		required("contains_null", 509, `"boolean"`), optional("contains_nan", 518, `"boolean"`),
		optional("lower_bound", 510, `"bytes"`), optional("upper_bound", 511, `"bytes"`),
	}, ",") + `]}`
	fields := []string{
		required("manifest_path", 500, `"string"`), required("manifest_length", 501, `"long"`),
		required("partition_spec_id", 502, `"int"`), required("content", 517, `"int"`),
		required("sequence_number", 515, `"long"`), required("min_sequence_number", 516, `"long"`),
		required("added_snapshot_id", 503, `"long"`),
		required("added_files_count", 504, `"int"`), required("existing_files_count", 505, `"int"`), required("deleted_files_count", 506, `"int"`),
		required("added_rows_count", 512, `"long"`), required("existing_rows_count", 513, `"long"`), required("deleted_rows_count", 514, `"long"`),
		optional("partitions", 507, listOf(508, summary)), optional("key_metadata", 519, `"bytes"`),
	}
	if l.Version >= 3 {
		fields = append(fields, optional("first_row_id", 520, `"long"`))
	}
	return `{"type":"record","name":"manifest_file","fields":[` + strings.Join(fields, ",") + `]}`
}

func (l Layout) appendManifest(dst []byte, m *Manifest) []byte {
	dst = avro.AppendBytes(dst, m.URL)
	for _, n := range []int64{m.Size, 0, int64(m.Content), m.Sequence, m.MinSequence, m.SnapshotID} {
		dst = avro.AppendLong(dst, n)
	}
	for _, counts := range [][3]int64{m.Files, m.Rows} {
		for _, status := range countOrder {
			dst = avro.AppendLong(dst, counts[status])
		}
	}
	flag := map[bool]byte{true: 1}
	dst = avro.AppendArray(append(dst, present), m.Partitions, func(dst []byte, s Summary) []byte {
		return appendOptionalBytes(appendOptionalBytes(append(dst, flag[s.HasNull], present, flag[s.HasNaN]), s.Lower), s.Upper)
	})
	if dst = append(dst, absent); l.Version >= 3 {
		dst = appendOptional(dst, m.FirstRowID, m.Content == Data)
	}
	return dst
}

func (l Layout) readManifest(r *avro.Reader) (m Manifest) {
	m.URL, m.Size, _ = string(r.Bytes()), r.Long(), r.Long()
	m.Content, m.Sequence, m.MinSequence, m.SnapshotID = Content(r.Long()), r.Long(), r.Long(), r.Long()
	for _, counts := range []*[3]int64{&m.Files, &m.Rows} {
		for _, status := range countOrder {
			counts[status] = r.Long()
		}
	}
	r.Take(1)
	for n := r.Items(); n > 0; n = r.Items() {
		for ; n > 0 && r.Err == nil; n-- {
			m.Partitions = append(m.Partitions, Summary{r.Long() != 0, readOptional(r) != 0, readOptionalBytes(r), readOptionalBytes(r)})
		}
	}
	if r.Take(1); l.Version >= 3 {
		m.FirstRowID = readOptional(r)
	}
	if m.Content < Data || m.Content > Deletes || len(m.Partitions) != len(l.Partition) {
		r.Damaged("a manifest has content %d and %d partition columns", m.Content, len(m.Partitions))
	}
	return m
}

// EncodeList returns the manifest list of a snapshot.
func (l Layout) EncodeList(s *Snapshot, manifests []Manifest) ([]byte, error) {
	parent := "null"
	if s.ParentID != 0 {
		parent = strconv.FormatInt(s.ParentID, 10)
	}
	header := [][2]string{
		{"snapshot-id", strconv.FormatInt(s.ID, 10)}, {"parent-snapshot-id", parent},
		{"sequence-number", strconv.FormatInt(s.Sequence, 10)}, {"format-version", strconv.Itoa(l.Version)},
	}
	if s.FirstRowID != nil {
		header = append(header, [2]string{"first-row-id", strconv.FormatInt(*s.FirstRowID, 10)})
	}
	return encodeAll(l.listSchema(), header, manifests, l.appendManifest)
}

// DecodeList returns the rows of a manifest list. Damage is errs.Corrupt.
func (l Layout) DecodeList(data []byte) ([]Manifest, error) {
	return decodeAll(l.listSchema(), data, l.readManifest)
}
