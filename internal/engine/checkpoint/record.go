package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Dir has a directory of records for each writer. Java neither reads nor cleans it.
const Dir = "tarn-writers"

const (
	recordPrefix  = "record-"
	recordVersion = 1
)

// ErrMoved says that another process wrote to the writer's record first.
var ErrMoved = errors.New("the writer's record has changed")

// record is one file of a writer. They are numbered and created only if absent, and the highest counts.
type record struct {
	Version int      `json:"version"`
	Writer  string   `json:"writer"`
	Birth   int64    `json:"tableTimeMillis"` // of the table's first schema
	Last    *Mark    `json:"last,omitempty"`
	Intents []intent `json:"intents,omitempty"`

	number int64 // 0 if there is no file
}

// intent says that a commit is about to create the snapshot of its Mark, with the given UUID.
type intent struct {
	Mark
	UUID      string `json:"uuid"`
	Tentative bool   `json:"tentative,omitempty"` // it will not before a later record says so
}

// dir suits every file system, whatever the id's length, case and characters. It also keeps what a
// stalled writer of a dropped table stores from counting for the next table in that place.
func (r *record) dir() string {
	sum := sha256.Sum256(fmt.Append(nil, r.Birth, " ", r.Writer))
	return fmt.Sprintf("%s/%x", Dir, sum[:16])
}

func birthOf(ctx context.Context, v *gate.View) (int64, error) {
	if v.Schema.ID == 0 {
		return v.Schema.TimeMillis, nil
	}
	first, err := meta.ReadSchema(ctx, v, 0)
	if err != nil {
		return 0, err
	}
	return first.TimeMillis, nil
}

func recordPath(dir string, number int64) string {
	return dir + "/" + recordPrefix + strconv.FormatInt(number, 10)
}

// numbers returns those of a directory's records, lowest first.
func numbers(ctx context.Context, v *gate.View, dir string) (all []int64, _ error) {
	for info, err := range v.List(ctx, dir) {
		if err != nil {
			return nil, err
		}
		if n, err := strconv.ParseInt(strings.TrimPrefix(info.Name, recordPrefix), 10, 64); err == nil && recordPath(dir, n) == dir+"/"+info.Name {
			all = append(all, n)
		}
	}
	slices.Sort(all)
	return all, nil
}

func load(ctx context.Context, v *gate.View, dir string) (r record, _ error) {
	for {
		all, err := numbers(ctx, v, dir)
		if err != nil || len(all) == 0 {
			return record{}, err
		}
		missed := r.number
		r.number = all[len(all)-1]
		path := recordPath(dir, r.number)
		data, err := v.Get(ctx, path)
		if errors.Is(err, fs.ErrNotExist) && r.number != missed {
			continue // later ones have replaced it
		} else if err != nil {
			return r, err
		}
		switch err := json.Unmarshal(data, &r); {
		case err != nil:
			return r, errs.New(errs.Corrupt, "read %s: %v", path, err)
		case r.Version > recordVersion:
			return r, errs.New(errs.Unsupported, "read %s: version %d is newer than this build, which knows %d", path, r.Version, recordVersion)
		case r.Version < 1 || r.dir() != dir:
			return r, errs.New(errs.Corrupt, "read %s: it is not this writer's record", path)
		}
		return r, nil
	}
}

// store writes the record after the one that r was loaded from. After an error it may exist.
func (r *record) store(ctx context.Context, p *gate.Permit) error {
	r.Version, r.number = recordVersion, r.number+1
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	dir := r.dir()
	path := recordPath(dir, r.number)
	err = p.CreateBytes(ctx, path, data)
	if p.Keep(path); errors.Is(err, fs.ErrExist) {
		return ErrMoved
	} else if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	// A stalled process can take a number that was freed, and nobody would read that record.
	all, err := numbers(ctx, p.View, dir)
	if err != nil {
		return err
	}
	if len(all) == 0 || all[len(all)-1] != r.number {
		return ErrMoved
	}
	if len(r.Intents) == 0 && len(all) > keptRecords {
		var old []string
		for _, n := range all[:len(all)-keptRecords] {
			old = append(old, recordPath(dir, n))
		}
		_ = p.Delete(ctx, old...) // else they go with the next
	}
	return nil
}

// keptRecords is more than one, so that a listing beside a store and its deletes still finds some.
const keptRecords = 2
