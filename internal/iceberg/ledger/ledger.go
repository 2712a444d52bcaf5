// Package ledger keeps the versions of a table's Iceberg view: it finds the current one, commits the
// next, and removes the files that this leaves unused. What a version shows is for its callers to say.
//
// Versions are numbered, and each is created only if absent, so racing writers form one line. The
// hint follows, and only ever rises.
package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// The view's directories, from the table's root. Java neither writes nor cleans them.
const (
	Dir         = "iceberg"
	MetadataDir = Dir + "/metadata"
	DataDir     = Dir + "/data"

	hintPath = MetadataDir + "/version-hint.text"
)

// Properties of the Iceberg table.
const (
	// floorKey is the snapshot before which expiry may have removed files.
	floorKey = "tarn.earliest-snapshot-id"
	// oldestKey is the first version whose file is kept.
	oldestKey = "tarn.earliest-version"
	// TagsKey says which tags the view was made from.
	TagsKey = "tarn.tags"
)

// CheckRoom refuses a table that keeps its data files in the view's directory.
func CheckRoom(dataDirectory string) error {
	if first, _, _ := strings.Cut(path.Clean(dataDirectory), "/"); strings.EqualFold(first, Dir) {
		return errs.New(errs.Unsupported, "an Iceberg view is not supported with data-file.path-directory=%s, as it needs that directory", dataDirectory)
	}
	return nil
}

// Version is one metadata file of the view.
type Version struct {
	spec.Metadata
	Number int64
	JSON   []byte

	hint []byte // as it was found; nil if absent
}

func versionPath(number int64) string {
	return fmt.Sprintf("%s/v%d.metadata.json", MetadataDir, number)
}

func versionNumber(name string) (int64, bool) {
	digits, _ := strings.CutSuffix(strings.TrimPrefix(name, "v"), ".metadata.json")
	n, err := strconv.ParseInt(digits, 10, 64)
	return n, err == nil && versionPath(n) == MetadataDir+"/"+name
}

// URL returns where other programs find the version's file.
func (v *Version) URL() string { return v.URLOf(versionPath(v.Number)) }

// URLOf returns the URL of a file of the table.
func (v *Version) URLOf(path string) string { return spell(v.root() + path) }

// PathOf undoes URLOf, even if the table has moved since.
func (v *Version) PathOf(url string) string {
	return strings.TrimPrefix(strings.TrimPrefix(url, localScheme), strings.TrimPrefix(v.root(), localScheme))
}

func (v *Version) root() string { return strings.TrimSuffix(v.Location, Dir) }

// Location returns the URL of a table's view.
func Location(v *gate.View) string { return spell(v.URL + "/" + Dir) }

const localScheme = "file://"

// spell gives a local file as a bare path if readers would disagree on what its URL means: some
// unescape a URL and others do not.
func spell(url string) string {
	if strings.ContainsAny(url, "%#?") {
		return strings.TrimPrefix(url, localScheme)
	}
	return url
}

func (v *Version) number(key string) int64 {
	n, _ := strconv.ParseInt(v.Properties[key], 10, 64)
	return n
}

// Floor returns the table's snapshot before which none may be published, but for a tag.
func (v *Version) Floor() int64 { return v.number(floorKey) }

// Head returns the current snapshot, or nil.
func (v *Version) Head() *spec.Snapshot { return v.Find(v.CurrentID) }

// Next returns a copy to be changed and committed. The zero Version comes before the first.
func (v *Version) Next() *Version {
	next := &Version{Metadata: v.Metadata, Number: v.Number + 1, hint: v.hint}
	next.Properties, next.Refs = map[string]string{}, map[string]spec.Ref{}
	maps.Copy(next.Properties, v.Properties)
	maps.Copy(next.Refs, v.Refs)
	next.Schemas, next.Snapshots, next.Log = slices.Clone(v.Schemas), append([]*spec.Snapshot{}, v.Snapshots...), append([]spec.LogEntry{}, v.Log...)
	return next
}

// Trims reports whether the version comes after another, and differs only by having less history.
func (v *Version) Trims(earlier *Version) bool {
	others := func(v *Version) map[string]string {
		properties := maps.Clone(v.Properties)
		delete(properties, floorKey)
		delete(properties, oldestKey)
		return properties
	}
	return v.Number > earlier.Number && v.UUID == earlier.UUID && v.Location == earlier.Location &&
		v.LastSequence == earlier.LastSequence && v.CurrentID == earlier.CurrentID && maps.Equal(others(v), others(earlier))
}

// Rebase makes a version that is yet to be committed follow one that Trims its parent.
func (v *Version) Rebase(last *Version, keep int) {
	v.Number, v.hint, v.Properties[oldestKey] = last.Number+1, last.hint, last.Properties[oldestKey]
	v.Forget(keep, max(v.Floor(), last.Floor()))
}

// Load returns the current version, or the zero Version if there is no view.
func Load(ctx context.Context, v *gate.View) (*Version, error) {
	hint, err := get(ctx, v, hintPath)
	if err != nil {
		return nil, err
	}
	version := &Version{hint: hint}
	if err := version.follow(ctx, v, hinted(hint)); err != nil {
		return nil, err
	}
	// The hint is wrong, or its version was removed a moment ago.
	for tried := int64(0); version.JSON == nil; {
		newest, err := newestListed(ctx, v)
		if err != nil || newest == tried {
			return &Version{hint: hint}, err
		}
		if err := version.follow(ctx, v, newest); err != nil {
			return nil, err
		}
		tried = newest
	}
	if err := version.decode(); err != nil {
		return nil, Remedy(fmt.Errorf("read %s: %w", versionPath(version.Number), err))
	}
	return version, nil
}

// Remedy says what to do about a damaged file of the view.
func Remedy(err error) error {
	return errs.New(errs.Corrupt, "%v; to make the Iceberg view afresh, set %s=%s and then back", err, options.IcebergMode, options.NoView)
}

// get returns nil for a file that is absent.
func get(ctx context.Context, v *gate.View, path string) ([]byte, error) {
	data, err := v.Get(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, data...), err
}

func hinted(hint []byte) int64 {
	n, _ := strconv.ParseInt(string(bytes.TrimSpace(hint)), 10, 64)
	return n
}

// follow reads the last of the versions that follow one another from a number on.
func (v *Version) follow(ctx context.Context, view *gate.View, number int64) error {
	for ; number > 0; number++ {
		data, err := get(ctx, view, versionPath(number))
		if data == nil || err != nil {
			return err
		}
		v.Number, v.JSON = number, data
	}
	return nil
}

func newestListed(ctx context.Context, v *gate.View) (newest int64, _ error) {
	for info, err := range v.List(ctx, MetadataDir) {
		if err != nil {
			return 0, err
		}
		if n, ok := versionNumber(info.Name); ok && !info.IsDir {
			newest = max(newest, n)
		}
	}
	return newest, nil
}

func (v *Version) decode() error {
	if err := json.Unmarshal(v.JSON, &v.Metadata); err != nil {
		return err
	}
	if v.FormatVersion != 2 && v.FormatVersion != 3 || !strings.HasSuffix(v.Location, "/"+Dir) || slices.Contains(v.Snapshots, nil) {
		return errors.New("it is not a metadata file of Tarn's")
	}
	for _, e := range v.Log {
		if v.Find(e.SnapshotID) == nil {
			return fmt.Errorf("it lacks snapshot %d", e.SnapshotID)
		}
	}
	if n := len(v.Log); n > 0 && v.Log[n-1].SnapshotID != v.CurrentID || n == 0 && v.CurrentID != 0 {
		return errors.New("its log does not end with its current snapshot")
	}
	return nil
}
