package meta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

// The values of Snapshot.CommitKind that Tarn writes. Java also writes ANALYZE.
const (
	CommitAppend    = "APPEND"
	CommitCompact   = "COMPACT"
	CommitOverwrite = "OVERWRITE"
)

// Snapshot is the state of a table after one commit. It is shared and never changed. A size of 0
// is unknown.
type Snapshot struct {
	Version                   int               `json:"version"`
	UUID                      string            `json:"uuid,omitempty"`
	ID                        int64             `json:"id"`
	SchemaID                  int64             `json:"schemaId"`
	BaseManifestList          string            `json:"baseManifestList"`
	BaseManifestListSize      int64             `json:"baseManifestListSize,omitempty"`
	DeltaManifestList         string            `json:"deltaManifestList"`
	DeltaManifestListSize     int64             `json:"deltaManifestListSize,omitempty"`
	ChangelogManifestList     string            `json:"changelogManifestList,omitempty"`
	ChangelogManifestListSize int64             `json:"changelogManifestListSize,omitempty"`
	IndexManifest             string            `json:"indexManifest,omitempty"`
	CommitUser                string            `json:"commitUser"`
	CommitIdentifier          int64             `json:"commitIdentifier"`
	CommitKind                string            `json:"commitKind"`
	TimeMillis                int64             `json:"timeMillis"`
	TotalRecordCount          int64             `json:"totalRecordCount"`
	DeltaRecordCount          int64             `json:"deltaRecordCount"`
	ChangelogRecordCount      *int64            `json:"changelogRecordCount,omitempty"`
	Watermark                 *int64            `json:"watermark,omitempty"`
	Statistics                string            `json:"statistics,omitempty"`
	Properties                map[string]string `json:"properties,omitempty"`
	NextRowID                 *int64            `json:"nextRowId,omitempty"`
	Operation                 string            `json:"operation,omitempty"`
}

// Encode returns the snapshot's file.
func (s *Snapshot) Encode() ([]byte, error) { return encode(s) }

// UnmarshalJSON also takes the commit identifier as a string of digits, as the earliest versions wrote it.
func (s *Snapshot) UnmarshalJSON(data []byte) error {
	type plain Snapshot
	file := struct {
		*plain
		CommitIdentifier json.Number `json:"commitIdentifier"`
	}{(*plain)(s), "0"}
	err := json.Unmarshal(data, &file)
	if err == nil {
		s.CommitIdentifier, err = file.CommitIdentifier.Int64()
	}
	return err
}

// Time returns when the snapshot was committed.
func (s *Snapshot) Time() time.Time { return time.UnixMilli(s.TimeMillis).UTC() }

// Same reports whether s and other are one commit, or both nil. Ids do not tell: a rollback frees them.
func (s *Snapshot) Same(other *Snapshot) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.ID == other.ID && s.UUID == other.UUID &&
		s.BaseManifestList == other.BaseManifestList && s.DeltaManifestList == other.DeltaManifestList
}

func (s *Snapshot) check() error {
	if s.Version > Version {
		return errs.New(errs.Unsupported, "snapshot version %d is newer than this build, which knows %d", s.Version, Version)
	}
	if s.ID < 1 || s.BaseManifestList == "" || s.DeltaManifestList == "" || s.CommitKind == "" {
		return errors.New("it lacks id, baseManifestList, deltaManifestList or commitKind")
	}
	for _, name := range []string{s.BaseManifestList, s.DeltaManifestList, s.ChangelogManifestList, s.IndexManifest, s.Statistics} {
		if name != "" && !plainName(name) {
			return fmt.Errorf("%q is not a file name", name)
		}
	}
	return nil
}

// SnapshotPath returns the name of a snapshot's file.
func SnapshotPath(id int64) string { return fmt.Sprintf("snapshot/snapshot-%d", id) }

// SnapshotIDs lists a table's snapshots, oldest first.
func SnapshotIDs(ctx context.Context, r store.Reader) ([]int64, error) {
	return listIDs(ctx, r, "snapshot")
}

// FindSnapshot reads a snapshot, and returns nil if there is none with that id.
func FindSnapshot(ctx context.Context, r store.Reader, id int64) (*Snapshot, error) {
	s := new(Snapshot)
	switch err := read(ctx, r, SnapshotPath(id), s); {
	case absent(err):
		return nil, nil
	case err != nil:
		return nil, err
	case s.ID != id:
		return nil, errs.New(errs.Corrupt, "read %s: it holds snapshot %d", SnapshotPath(id), s.ID)
	}
	return s, nil
}

// ReadSnapshot reads a snapshot. One that has expired or is yet to come is errs.NotFound.
func ReadSnapshot(ctx context.Context, r store.Reader, id int64) (*Snapshot, error) {
	if s, err := FindSnapshot(ctx, r, id); s != nil || err != nil {
		return s, err
	}
	ids, err := SnapshotIDs(ctx, r)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, errs.New(errs.NotFound, "snapshot %d does not exist; the table has no snapshots", id)
	}
	earliest, err := ReadableFrom(ctx, r)
	if err != nil {
		return nil, err
	}
	switch first, last := max(ids[0], earliest), max(ids[len(ids)-1], earliest); {
	case id < 1 || id > last:
		return nil, errs.New(errs.NotFound, "snapshot %d does not exist; the table has %d to %d", id, first, last)
	case id < first:
		return nil, errs.New(errs.NotFound, "snapshot %d has expired; the table has %d to %d", id, first, last)
	}
	if s, err := FindSnapshot(ctx, r, id); s != nil || err != nil { // committed since the first look
		return s, err
	}
	return nil, errs.New(errs.Corrupt, "%s is missing", SnapshotPath(id))
}
