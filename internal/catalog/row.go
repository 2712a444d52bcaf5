package catalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/errs"
)

// kind is the type of a row.
type kind string

const (
	namespaceRow kind = "namespace"
	tableRow     kind = "table"

	// A directory has a row, known by its path, only while it is not simply the home of the
	// table whose name it bears.
	directoryRow kind = "directory"
	// A dropped namespace has one because its directory may remain.
	droppedNamespaceRow kind = "dropped-namespace"
)

type key struct {
	id   string
	kind kind
}

// storedID is the id in __manifest. That of a directory is the name which it bears, if any, so
// that one bucket holds all that finding a table needs.
func (k key) storedID() string {
	if k.kind != directoryRow {
		return k.id
	}
	return cmp.Or(naturalName(k.id), "/"+k.id)
}

// row is shared, and is copied to be changed. The zero row stands for none.
type row struct {
	key
	location   string
	properties map[string]string
	state
}

func (r row) exists() bool { return r.id != "" }

type state struct {
	// Birth tells the table that a row is about from a later one in its directory.
	Birth birth `json:"birth,omitempty"`

	// The rest is for directories.
	Owner   string           `json:"owner,omitempty"`   // the table's name; none hides the directory
	Dropped string           `json:"dropped,omitempty"` // the name of the table whose files are being deleted
	Schema  string           `json:"schema,omitempty"`  // a first schema whose file may not be written yet
	First   string           `json:"first,omitempty"`   // with it, likewise, a first snapshot
	Holds   map[string]int64 `json:"holds,omitempty"`   // when each process at work there began
}

// batchOf returns the edits as rows of __manifest. A zero row deletes its key.
func batchOf(edits map[key]row) (column.Batch, []int8, error) {
	builders := make([]*array.StringBuilder, len(manifestFields))
	for i := range builders {
		builders[i] = array.NewStringBuilder(memory.DefaultAllocator)
	}
	kinds := make([]int8, 0, len(edits))
	byName := func(a, b key) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.kind, b.kind)) }
	for _, k := range slices.SortedFunc(maps.Keys(edits), byName) { // so that one change always makes the same files
		r := edits[k]
		properties, err := json.Marshal(r.properties)
		if err != nil {
			return column.Batch{}, nil, err
		}
		state, err := json.Marshal(r.state)
		if err != nil {
			return column.Batch{}, nil, err
		}
		for i, cell := range []string{k.storedID(), string(k.kind), r.location, string(properties), string(state)} {
			if isJSON := i > 2; cell == "" || isJSON && (cell == "null" || cell == "{}") {
				builders[i].AppendNull()
			} else {
				builders[i].Append(cell)
			}
		}
		if r.exists() {
			kinds = append(kinds, merge.Insert)
		} else {
			kinds = append(kinds, merge.Delete)
		}
	}
	columns := make([]arrow.Array, len(builders))
	for i, b := range builders {
		columns[i] = b.NewArray()
	}
	return column.Batch{Columns: columns, Rows: len(edits)}, kinds, nil
}

func rowAt(b column.Batch, i int) (row, error) {
	cell := func(c int) string {
		if b.Columns[c].IsNull(i) {
			return ""
		}
		return strings.Clone(b.Columns[c].(*array.String).Value(i))
	}
	r := row{key: key{cell(0), kind(cell(1))}, location: cell(2)}
	if r.kind == directoryRow {
		r.id = r.location
	}
	var err error
	if text := cell(3); text != "" {
		err = json.Unmarshal([]byte(text), &r.properties)
	}
	if text := cell(4); text != "" && err == nil {
		err = json.Unmarshal([]byte(text), &r.state)
	}
	if err == nil {
		err = r.check()
	}
	if err != nil { // not wrapped: a bad name here is damage, not the caller's mistake
		return row{}, errs.New(errs.Corrupt, "row %q: %v", r.id, err)
	}
	return r, nil
}

// check keeps a row that another program wrote from leading anywhere but to a table's directory.
func (r row) check() error {
	switch r.kind {
	case tableRow:
		if _, err := parseTable(r.id); err != nil {
			return err
		}
		return checkLocation(r.location)
	case directoryRow:
		return checkLocation(r.id)
	case namespaceRow, droppedNamespaceRow:
		return checkNamespace(r.id)
	}
	return errs.New(errs.Invalid, "its type %q is unknown", r.kind)
}
