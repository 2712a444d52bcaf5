// Package meta reads and writes a table's JSON files, which are schemas, snapshots, tags and
// consumers, and says where its other files lie. Every store.Reader here is rooted at the table.
package meta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

// document is a JSON file that can tell whether it is whole.
type document interface{ check() error }

// read fills doc from a file. A file that is absent gives fs.ErrNotExist, for the caller to explain.
func read(ctx context.Context, r store.Reader, name string, doc document) error {
	data, err := r.Get(ctx, name)
	if err != nil {
		return err
	}
	switch doc := doc.(type) {
	case *Schema:
		err = schemas.decode(data, doc, doc.check)
	case *Snapshot:
		err = snapshots.decode(data, doc, doc.check)
	default:
		err = unmarshal(data, doc, doc.check)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errs.Unsupported):
		return fmt.Errorf("read %s: %w", name, err)
	default:
		return errs.New(errs.Corrupt, "read %s: %w", name, err)
	}
}

func unmarshal(data []byte, doc any, check func() error) (err error) {
	if own, ok := doc.(json.Unmarshaler); ok {
		err = own.UnmarshalJSON(data) // json.Unmarshal would first scan the file twice
	} else {
		err = json.Unmarshal(data, doc)
	}
	if err != nil {
		return err
	}
	return check()
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// listNames returns, sorted, what follows the prefix in the names of a directory's files.
func listNames(ctx context.Context, r store.Reader, dir string) ([]string, error) {
	var names []string
	for info, err := range r.List(ctx, dir) {
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutPrefix(info.Name, dir+"-"); ok && !info.IsDir {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// listIDs returns the numbers of the files dir/dir-N, in ascending order.
func listIDs(ctx context.Context, r store.Reader, dir string) ([]int64, error) {
	names, err := listNames(ctx, r, dir)
	var ids []int64
	for _, name := range names {
		if id, err := strconv.ParseInt(name, 10, 64); err == nil && id >= 0 && strconv.FormatInt(id, 10) == name {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}
