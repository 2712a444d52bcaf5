// Package icebergtest reads an Iceberg table for tests, by the rules of Iceberg's specification and
// without the view's own code. It is strict, and knows only top-level scalars.
package icebergtest

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarnlake/tarn/internal/paimon/avro/avrotest"
	"github.com/tarnlake/tarn/store"
)

// Table is one metadata file.
type Table struct {
	FormatVersion   int   `json:"format-version"`
	CurrentID       int64 `json:"current-snapshot-id"`
	CurrentSchemaID int64 `json:"current-schema-id"`
	Schemas         []struct {
		ID     int64 `json:"schema-id"`
		Fields []struct{ ID int }
	}
	Snapshots []Snapshot
	Refs      map[string]struct {
		SnapshotID int64 `json:"snapshot-id"`
	}

	store store.Store
}

// Snapshot is one of a table's.
type Snapshot struct {
	ID       int64  `json:"snapshot-id"`
	SchemaID int64  `json:"schema-id"`
	List     string `json:"manifest-list"`
	Summary  map[string]string
}

// Manifest is a row of a manifest list, with the entries that it names.
type Manifest struct {
	Path       string `json:"manifest_path"`
	Length     int    `json:"manifest_length"`
	Content    int    `json:"content"`
	SnapshotID int64  `json:"added_snapshot_id"`
	Added      int    `json:"added_files_count"`
	Existing   int    `json:"existing_files_count"`
	Deleted    int    `json:"deleted_files_count"`
	Partitions []struct {
		HasNull bool    `json:"contains_null"`
		HasNaN  *bool   `json:"contains_nan"`
		Lower   *[]byte `json:"lower_bound"`
		Upper   *[]byte `json:"upper_bound"`
	} `json:"partitions"`
	Entries []Entry `json:"-"`
}

// Entry is a row of a manifest.
type Entry struct {
	Status   int   `json:"status"`
	Sequence int64 `json:"sequence_number"`
	File     struct {
		Content    int                      `json:"content"`
		Path       string                   `json:"file_path"`
		Format     string                   `json:"file_format"`
		Partition  map[string]any           `json:"partition"`
		Rows       int                      `json:"record_count"`
		Size       int                      `json:"file_size_in_bytes"`
		Referenced *string                  `json:"referenced_data_file"`
		Offset     *int                     `json:"content_offset"`
		Length     *int                     `json:"content_size_in_bytes"`
		Lower      []struct{ Value []byte } `json:"lower_bounds"`
		FirstRowID *int64                   `json:"first_row_id"`
	} `json:"data_file"`
}

// Open reads the version that the hint names, in the view's directory of a store.
func Open(ctx context.Context, s store.Store, dir string) (*Table, error) {
	hint, err := s.Get(ctx, dir+"/metadata/version-hint.text")
	if err != nil {
		return nil, err
	}
	data, err := s.Get(ctx, fmt.Sprintf("%s/metadata/v%s.metadata.json", dir, hint))
	if err != nil {
		return nil, err
	}
	t := &Table{store: s}
	return t, json.Unmarshal(data, t)
}

// Name returns a file's name in the store.
func (t *Table) Name(url string) string {
	return strings.TrimPrefix(strings.TrimPrefix(url, "file://"), strings.TrimPrefix(t.store.URL(), "file://")+"/")
}

func (t *Table) get(ctx context.Context, url string, size int) ([]byte, error) {
	data, err := t.store.Get(ctx, t.Name(url))
	if err == nil && size >= 0 && len(data) != size {
		err = fmt.Errorf("%s has %d bytes, not %d", url, len(data), size)
	}
	return data, err
}

func records[T any](ctx context.Context, t *Table, url string, size int) (all []T, _ error) {
	data, err := t.get(ctx, url, size)
	if err != nil {
		return nil, err
	}
	generic, _, err := avrotest.Read(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	if data, err = json.Marshal(generic); err != nil { // by way of JSON, a struct may lack fields
		return nil, err
	}
	return all, json.Unmarshal(data, &all)
}

func (t *Table) find(id int64) (Snapshot, error) {
	if at := slices.IndexFunc(t.Snapshots, func(s Snapshot) bool { return s.ID == id }); at >= 0 {
		return t.Snapshots[at], nil
	}
	return Snapshot{}, fmt.Errorf("the view has no snapshot %d", id)
}

// Manifests returns those of a snapshot, without their deleted entries.
func (t *Table) Manifests(ctx context.Context, id int64) ([]Manifest, error) {
	s, err := t.find(id)
	if err != nil {
		return nil, err
	}
	manifests, err := records[Manifest](ctx, t, s.List, -1)
	for i := 0; i < len(manifests) && err == nil; i++ {
		m, counts := &manifests[i], [3]int{}
		m.Entries, err = records[Entry](ctx, t, m.Path, m.Length)
		for _, e := range m.Entries {
			if counts[e.Status]++; e.File.Content != m.Content {
				err = fmt.Errorf("%s mixes data and deletes", m.Path)
			}
		}
		if err == nil && counts != [3]int{m.Existing, m.Added, m.Deleted} {
			err = fmt.Errorf("%s has the entries %v, which its list does not say", m.Path, counts)
		}
		m.Entries = slices.DeleteFunc(m.Entries, func(e Entry) bool { return e.Status == 2 })
	}
	return manifests, err
}

// Rows returns the rows of a snapshot, or the current ones for 0: sorted, with spaces between cells.
func (t *Table) Rows(ctx context.Context, id int64) (rows []string, err error) {
	schemaID := t.CurrentSchemaID
	if id == 0 {
		if id = t.CurrentID; id == 0 {
			return nil, nil
		}
	} else if s, err := t.find(id); err == nil {
		schemaID = s.SchemaID
	}
	var fields []int
	for _, s := range t.Schemas {
		for i := 0; s.ID == schemaID && i < len(s.Fields); i++ {
			fields = append(fields, s.Fields[i].ID)
		}
	}
	manifests, err := t.Manifests(ctx, id)
	if err != nil {
		return nil, err
	}
	var files []Entry
	deletes := map[string]Entry{}
	for _, m := range manifests {
		for _, e := range m.Entries {
			if e.File.Content == 0 {
				files = append(files, e)
			} else if _, twice := deletes[*e.File.Referenced]; twice {
				return nil, fmt.Errorf("%s has two files of deletes", *e.File.Referenced)
			} else {
				deletes[*e.File.Referenced] = e
			}
		}
	}
	for _, e := range files {
		cells, err := t.cells(ctx, e, fields)
		hidden := roaring64.New()
		if d, ok := deletes[e.File.Path]; ok && err == nil {
			hidden, err = t.deleted(ctx, e, d)
			delete(deletes, e.File.Path)
		}
		if err != nil {
			return nil, err
		}
		for position, row := range cells {
			if !hidden.Contains(uint64(position)) {
				rows = append(rows, strings.Join(row, " "))
			}
		}
	}
	if slices.Sort(rows); len(deletes) > 0 {
		return nil, fmt.Errorf("%d files of deletes apply to no data file", len(deletes))
	}
	return rows, nil
}

// cells reads a Parquet file's rows, by field id.
func (t *Table) cells(ctx context.Context, e Entry, fields []int) ([][]string, error) {
	data, err := t.get(ctx, e.File.Path, e.File.Size)
	if err != nil {
		return nil, err
	}
	table, err := pqarrow.ReadTable(ctx, bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	if table.NumRows() != int64(e.File.Rows) {
		return nil, fmt.Errorf("%s has %d rows, not %d", e.File.Path, table.NumRows(), e.File.Rows)
	}
	rows := make([][]string, e.File.Rows)
	for i := range rows {
		rows[i] = slices.Repeat([]string{"NULL"}, len(fields))
	}
	for c, f := range table.Schema().Fields() {
		text, _ := f.Metadata.GetValue("PARQUET:field_id")
		id, _ := strconv.Atoi(text)
		at, row := slices.Index(fields, id), 0
		for _, a := range table.Column(c).Data().Chunks() {
			for i := 0; at >= 0 && i < a.Len(); i, row = i+1, row+1 {
				if a.IsValid(i) {
					rows[row][at] = a.ValueStr(i)
				}
			}
		}
	}
	return rows, nil
}

func (t *Table) deleted(ctx context.Context, data, d Entry) (*roaring64.Bitmap, error) {
	hidden := roaring64.New()
	switch {
	case d.Sequence < data.Sequence || fmt.Sprint(d.File.Partition) != fmt.Sprint(data.File.Partition):
		return nil, fmt.Errorf("%s would not apply to its data file", d.File.Path)
	case (d.File.Format == "PUFFIN") != (t.FormatVersion == 3):
		return nil, fmt.Errorf("%s is not of format %d", d.File.Path, t.FormatVersion)
	case d.File.Format == "PUFFIN":
		puffin, err := t.get(ctx, d.File.Path, d.File.Size)
		if err != nil {
			return nil, err
		}
		footer := puffin[len(puffin)-12-int(binary.LittleEndian.Uint32(puffin[len(puffin)-12:])) : len(puffin)-12]
		var listed struct {
			Blobs []struct{ Offset, Length int }
		}
		if err := json.Unmarshal(footer, &listed); err != nil || listed.Blobs[0].Offset != *d.File.Offset || listed.Blobs[0].Length != *d.File.Length {
			return nil, fmt.Errorf("the footer of %s does not list its vector", d.File.Path)
		}
		if err := hidden.UnmarshalBinary(puffin[*d.File.Offset+8 : *d.File.Offset+*d.File.Length-4]); err != nil {
			return nil, err
		}
	default:
		rows, err := t.cells(ctx, d, []int{2147483546, 2147483545})
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if position, err := strconv.ParseUint(row[1], 10, 64); err == nil && row[0] == data.File.Path {
				hidden.Add(position)
			}
		}
	}
	if hidden.GetCardinality() != uint64(d.File.Rows) {
		return nil, fmt.Errorf("%s deletes %d rows, not %d", d.File.Path, hidden.GetCardinality(), d.File.Rows)
	}
	return hidden, nil
}
