package meta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

// The values of Snapshot.CommitKind.
const (
	CommitAppend    = "APPEND"
	CommitCompact   = "COMPACT"
	CommitOverwrite = "OVERWRITE"
	CommitAnalyze   = "ANALYZE"
)

// The hints: files that hold the id of a snapshot, and may be absent or wrong.
const (
	LatestHint   = "snapshot/LATEST"
	EarliestHint = "snapshot/EARLIEST"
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
	earliest, err := EarliestSnapshotID(ctx, r) // below it lie only the snapshots of stalled writers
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

// CheckInHistory returns errs.NotFound if a snapshot that was just read lies below the earliest, is
// not the one that a journal knows, or has no neighbour and yet is not the latest. It has then expired,
// or was never committed: a writer that stalls can create its file in a number that expiry has freed,
// and die before it withdraws it.
func CheckInHistory(ctx context.Context, r store.Reader, s *Snapshot) error {
	id := s.ID
	_, err := r.Stat(ctx, SnapshotPath(id-1))
	first := absent(err)
	if err != nil && !first {
		return err
	}
	if first { // before the hint, which an expiry sets before it removes its journal
		journals, err := Journals(ctx, r)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(journals, func(j Journal) bool { return j.Replaced(s) }) {
			return errs.New(errs.NotFound, "snapshot %d has expired", id)
		}
	}
	if earliest, err := EarliestSnapshotID(ctx, r); err != nil {
		return err
	} else if id < earliest {
		return errs.New(errs.NotFound, "snapshot %d has expired; the earliest is %d", id, earliest)
	}
	if !first {
		return nil
	}
	if _, err := r.Stat(ctx, SnapshotPath(id+1)); !absent(err) {
		return err
	}
	latest, err := LatestSnapshot(ctx, r)
	if err != nil || latest == nil || latest.ID <= id {
		return err
	}
	if _, err := r.Stat(ctx, SnapshotPath(id+1)); !absent(err) { // committed since the first look
		return err
	}
	return errs.New(errs.NotFound, "snapshot %d has expired; the latest is %d", id, latest.ID)
}

// LatestSnapshot reads the newest snapshot, and returns nil if nothing was ever committed.
func LatestSnapshot(ctx context.Context, r store.Reader) (*Snapshot, error) {
	hint, err := ReadHint(ctx, r, LatestHint)
	if err != nil {
		return nil, err
	}
	if hint > 0 {
		if s, err := followHint(ctx, r, hint); s != nil || err != nil {
			return s, err
		}
	}
	for missing := int64(0); ; {
		ids, err := SnapshotIDs(ctx, r)
		switch {
		case err != nil:
			return nil, err
		case len(ids) == 0 && hint > 0:
			return nil, errs.New(errs.Corrupt, "%s is missing: %s names it, and the table has no other", SnapshotPath(hint), LatestHint)
		case len(ids) == 0:
			return nil, nil
		case ids[len(ids)-1] == missing:
			return nil, errs.New(errs.Corrupt, "%s is listed but cannot be opened", SnapshotPath(missing))
		}
		missing = ids[len(ids)-1]
		if s, err := FindSnapshot(ctx, r, missing); s != nil || err != nil {
			return s, err
		}
	}
}

// followHint finds the newest snapshot at or shortly after id without a listing, or returns nil.
func followHint(ctx context.Context, r store.Reader, id int64) (*Snapshot, error) {
	const probes = 8
	for range probes {
		// Expiry removes the oldest first. So if id is there after id+1 was not, id+1 had not
		// expired: it had not been made.
		switch _, err := r.Stat(ctx, SnapshotPath(id+1)); {
		case absent(err):
			return findWithParent(ctx, r, id)
		case err != nil:
			return nil, err
		}
		id++
	}
	return nil, nil
}

// findWithParent returns nil unless the snapshot before id is still there afterwards. Without it, id
// may be a number that expiry freed and a stalled writer took. No hint can tell, as both may be old.
func findWithParent(ctx context.Context, r store.Reader, id int64) (*Snapshot, error) {
	s, err := FindSnapshot(ctx, r, id)
	if s == nil {
		return nil, err
	}
	if _, err := r.Stat(ctx, SnapshotPath(id-1)); absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s, nil
}

// ReadHint returns 0 for a hint that is absent or unreadable.
func ReadHint(ctx context.Context, r store.Reader, name string) (int64, error) {
	data, err := r.Get(ctx, name)
	if err != nil && !absent(err) {
		return 0, err
	}
	return ParseHint(data), nil
}

// ParseHint returns the snapshot that a hint names, or 0 if it is unreadable.
func ParseHint(data []byte) int64 {
	id, err := strconv.ParseUint(strings.TrimSpace(string(data)), 10, 62)
	if err != nil {
		return 0
	}
	return int64(id)
}

// EarliestSnapshotID returns the id of the oldest snapshot, or 0 if there is none.
func EarliestSnapshotID(ctx context.Context, r store.Reader) (int64, error) {
	hint, err := ReadHint(ctx, r, EarliestHint)
	if err != nil {
		return 0, err
	}
	if hint > 0 {
		if _, err := r.Stat(ctx, SnapshotPath(hint)); !absent(err) {
			return hint, err
		}
	}
	ids, err := SnapshotIDs(ctx, r)
	if len(ids) == 0 {
		return 0, err
	}
	// The hint has moved on since it was read, or is damaged if all snapshots lie below it.
	first, _ := slices.BinarySearch(ids, hint)
	return ids[first%len(ids)], err
}

// SnapshotAt reads the last snapshot committed at or before t, or fails with errs.NotFound.
func SnapshotAt(ctx context.Context, r store.Reader, t time.Time) (*Snapshot, error) {
	ids, err := SnapshotIDs(ctx, r)
	if err != nil {
		return nil, err
	}
	var before, after *Snapshot
	sort.Search(len(ids), func(i int) bool {
		var s *Snapshot
		if err == nil {
			s, err = FindSnapshot(ctx, r, ids[i])
		}
		if s != nil && s.Time().After(t) {
			after = s
			return true
		}
		before = s // nil if it expired since the listing, as then did all before it
		return false
	})
	switch asked := t.UTC().Format(time.RFC3339Nano); {
	case err != nil:
		return nil, err
	case before != nil:
		return before, nil
	case after == nil:
		return nil, errs.New(errs.NotFound, "no snapshot at or before %s; the table has no snapshots", asked)
	case after.ID > 1:
		return nil, errs.New(errs.NotFound, "no snapshot at or before %s; those before snapshot %d, of %s, have expired",
			asked, after.ID, after.Time().Format(time.RFC3339Nano))
	default:
		return nil, errs.New(errs.NotFound, "no snapshot at or before %s; the first is of %s", asked, after.Time().Format(time.RFC3339Nano))
	}
}
