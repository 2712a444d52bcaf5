// Package spec is the bytes of Iceberg's table format, versions 2 and 3, as far as Tarn writes them.
// It reads back only what it wrote.
package spec

import "encoding/json"

// Main is the branch that readers follow.
const Main = "main"

// Metadata is a table's metadata file.
type Metadata struct {
	FormatVersion   int               `json:"format-version"`
	UUID            string            `json:"table-uuid"`
	Location        string            `json:"location"`
	LastSequence    int64             `json:"last-sequence-number"`
	LastUpdated     int64             `json:"last-updated-ms"`
	LastColumnID    int               `json:"last-column-id"`
	CurrentSchemaID int64             `json:"current-schema-id"`
	Schemas         []Schema          `json:"schemas"`
	DefaultSpecID   int               `json:"default-spec-id"`
	Specs           []PartitionSpec   `json:"partition-specs"`
	LastPartitionID int               `json:"last-partition-id"`
	DefaultOrderID  int               `json:"default-sort-order-id"`
	Orders          json.RawMessage   `json:"sort-orders"`
	Properties      map[string]string `json:"properties"`
	CurrentID       int64             `json:"current-snapshot-id,omitempty"`
	NextRowID       *int64            `json:"next-row-id,omitempty"`
	Refs            map[string]Ref    `json:"refs"`
	Snapshots       []*Snapshot       `json:"snapshots"`
	Log             []LogEntry        `json:"snapshot-log"`
}

// Unsorted is the sort orders of a table that promises none.
var Unsorted = json.RawMessage(`[{"order-id":0,"fields":[]}]`)

// Snapshot is one state of a table. It is never changed once published.
type Snapshot struct {
	ID         int64             `json:"snapshot-id"`
	ParentID   int64             `json:"parent-snapshot-id,omitempty"`
	Sequence   int64             `json:"sequence-number"`
	TimeMillis int64             `json:"timestamp-ms"`
	List       string            `json:"manifest-list"`
	Summary    map[string]string `json:"summary"`
	SchemaID   int64             `json:"schema-id"`
	FirstRowID *int64            `json:"first-row-id,omitempty"`
	AddedRows  *int64            `json:"added-rows,omitempty"`
}

// Ref names a snapshot.
type Ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"` // branch or tag
}

// LogEntry says from when a snapshot was the current one.
type LogEntry struct {
	TimeMillis int64 `json:"timestamp-ms"`
	SnapshotID int64 `json:"snapshot-id"`
}

// Find returns a snapshot, or nil.
func (m *Metadata) Find(id int64) *Snapshot {
	for _, s := range m.Snapshots {
		if s.ID == id {
			return s
		}
	}
	return nil
}
