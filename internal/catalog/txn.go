package catalog

import (
	"context"
	"iter"
)

// txn is one try at a question or a change: a version of the catalog, and edits on top of it.
type txn struct {
	catalog   *Catalog
	version   *version
	try       int // from 0
	edits     map[key]row
	lastBirth birth

	// settled says that the answer stands even if the catalog has changed since the version.
	settled bool
}

// load reads a row, and those of other kinds that are stored under the same id.
func (tx *txn) load(ctx context.Context, kind kind, id string) error {
	return tx.version.load(ctx, tx.catalog.warehouse, key{id, kind}.storedID())
}

func (tx *txn) loadAll(ctx context.Context) error {
	return tx.version.load(ctx, tx.catalog.warehouse, "")
}

// get returns a row that has been loaded. A change has loaded them all.
func (tx *txn) get(kind kind, id string) row {
	if r, edited := tx.edits[key{id, kind}]; edited {
		return r
	}
	return tx.version.row(key{id, kind})
}

// all yields the version's rows of one kind, without the edits. It needs loadAll.
func (tx *txn) all(kind kind) iter.Seq[row] {
	return func(yield func(row) bool) {
		for k, r := range tx.version.rows {
			if k.kind == kind && !yield(r) {
				return
			}
		}
	}
}

func (tx *txn) put(r row) { tx.edit(r.key, r) }

func (tx *txn) remove(kind kind, id string) {
	if tx.get(kind, id).exists() {
		tx.edit(key{id, kind}, row{})
	}
}

func (tx *txn) edit(k key, r row) {
	if tx.edits == nil {
		tx.edits = map[key]row{}
	}
	tx.edits[k] = r
}

// putDirectory sets a directory's state, and leaves it without a row if that would say nothing.
func (tx *txn) putDirectory(location string, s state) {
	if s.Owner != "" && s.Owner == naturalName(location) && s.Schema == "" && len(s.Holds) == 0 {
		tx.remove(directoryRow, location)
	} else {
		tx.put(row{key: key{location, directoryRow}, location: location, state: s})
	}
}

// bind gives the table in a directory a name, and records the namespaces above it.
func (tx *txn) bind(t tableName, location string, s state) {
	tx.recordNamespace(t.namespace)
	tx.put(row{key: key{t.String(), tableRow}, location: location, state: state{Birth: s.Birth}})
	s.Owner, s.Dropped = t.String(), ""
	tx.putDirectory(location, s)
}

// recordNamespace gives a namespace and those above it a row, where they have none.
func (tx *txn) recordNamespace(name string) {
	for ; name != ""; name = parentOf(name) {
		if !tx.get(namespaceRow, name).exists() {
			tx.put(row{key: key{name, namespaceRow}, location: name + namespaceSuffix})
			tx.remove(droppedNamespaceRow, name)
		}
	}
}
