package datafile

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// node is a wanted Arrow array, matched to a node of the file's schema.
//
// Each pair of levels of a leaf below it stands for an item of this array if the repetition level
// is at most rep and the definition level is at least slot. The item's parent is not null from
// definition level parent on, and the item itself from def on.
type node struct {
	typ               types.Type
	arrow             arrow.DataType
	rep               uint8
	slot, parent, def uint8
	leaf              *leafReader // the first below it
	children          []*node
}

// binder matches one top-level field.
type binder struct {
	file   *File
	group  int
	leaves []*leafReader
}

// bind matches t to n. A repeated n stands for one of its repetitions if asItem is set, and for
// the list of them otherwise. The levels of the place that it is in come in at.
func (b *binder) bind(t types.Type, n *fileNode, at node, asItem bool) (*node, error) {
	out := &node{typ: t, arrow: t.Arrow(), rep: at.rep, slot: at.slot, parent: at.def, def: n.def}
	bare := n.Repetition.V == format.Repeated && !asItem
	var err error
	switch isList := t.Kind == types.Array || t.Kind == types.Vector; {
	case out.arrow == nil:
		return nil, errs.New(errs.Unsupported, "type %s cannot be read", t)
	case bare && isList:
		out.def = at.def
		err = b.child(out, *t.Elem, n, itemsOf(n), true)
	case bare || t.Scalar() != (n.children == nil):
		err = mismatch(t, n)
	case t.Scalar():
		out.leaf, err = b.addLeaf(n, &t)
	case t.Kind == types.Row:
		err = b.bindRow(out, n)
	case len(n.children) != 1 || n.children[0].Repetition.V != format.Repeated:
		err = mismatch(t, n)
	case isList:
		err = b.bindList(out, n)
	default:
		err = b.bindMap(out, n.children[0])
	}
	return out, err
}

func mismatch(t types.Type, n *fileNode) error {
	if n.children != nil {
		return fmt.Errorf("the group %q cannot hold %s", n.Name, t)
	}
	return fmt.Errorf("%q is stored as %s %s, which cannot hold %s", n.Name, n.Repetition.V, n.Type.V, t)
}

// itemsOf returns the place inside a repeated node.
func itemsOf(n *fileNode) node { return node{rep: n.rep, slot: n.def, def: n.def} }

func (b *binder) child(parent *node, t types.Type, n *fileNode, at node, asItem bool) error {
	c, err := b.bind(t, n, at, asItem)
	if err != nil {
		return err
	}
	parent.children = append(parent.children, c)
	parent.leaf = parent.children[0].leaf
	return nil
}

func (b *binder) bindRow(out *node, n *fileNode) (err error) {
	for _, f := range out.typ.Fields {
		i := slices.IndexFunc(n.children, func(c *fileNode) bool { return c.Name == f.Name })
		if i < 0 {
			return fmt.Errorf("%q has no member %q", n.Name, f.Name)
		}
		if err := b.child(out, f.Type, n.children[i], *out, false); err != nil {
			return err
		}
	}
	if out.leaf == nil { // no member is wanted, but only a leaf can tell which rows are null
		for n.children != nil {
			n = n.children[0]
		}
		out.leaf, err = b.addLeaf(n, nil)
	}
	return err
}

// bindList follows the Parquet format's rules for telling old two-level lists from three levels.
func (b *binder) bindList(out *node, n *fileNode) error {
	items := n.children[0]
	if len(items.children) != 1 || items.Name == "array" || items.Name == n.Name+"_tuple" ||
		items.children[0].Repetition.V == format.Repeated {
		return b.child(out, *out.typ.Elem, items, itemsOf(items), true)
	}
	return b.child(out, *out.typ.Elem, items.children[0], itemsOf(items), false)
}

func (b *binder) bindMap(out *node, entries *fileNode) error {
	if len(entries.children) != 2 {
		return mismatch(out.typ, entries)
	}
	if err := b.child(out, out.typ.Key.Required(), entries.children[0], itemsOf(entries), false); err != nil {
		return err
	}
	return b.child(out, *out.typ.Elem, entries.children[1], itemsOf(entries), false)
}

// addLeaf starts a reader of values of type t, or of levels alone if t is nil.
func (b *binder) addLeaf(n *fileNode, t *types.Type) (*leafReader, error) {
	id := chunkID{b.group, n.leaf}
	chunk := &b.file.chunk(id).Column
	l := &leafReader{id: id, maxDef: n.def, maxRep: n.rep, unread: chunk.Values, pages: pageReader{
		chunk: chunk, ours: b.file.ours(), whole: b.file.whole,
		extents: []extent{{chunk.Start(), chunk.Start() + chunk.CompressedSize}},
	}}
	if t != nil {
		var err error
		if l.values, err = newDecoder(*t, n); err != nil {
			return nil, err
		}
	}
	b.leaves = append(b.leaves, l)
	return l, nil
}
