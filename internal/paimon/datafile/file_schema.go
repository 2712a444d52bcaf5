package datafile

import (
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
)

// fileNode is a node of a file's schema.
type fileNode struct {
	*footer.Element
	children []*fileNode
	leaf     int   // the position of its first leaf
	def, rep uint8 // the levels at which it is present
}

// parseSchema builds the schema's tree. Other writers' footers have no checksum, so all that one says
// twice is compared.
func (f *File) parseSchema() error {
	p := schemaParser{elements: f.meta.Schema}
	root, err := p.node(nil, 0)
	if err != nil {
		return err
	}
	if len(p.elements) > 0 {
		return errSchema
	}
	f.columns = make(map[string]*fileNode, len(root.children))
	for _, c := range root.children {
		if f.columns[c.Name] != nil {
			return fmt.Errorf("two columns are named %q", c.Name)
		}
		f.columns[c.Name] = c
	}
	var rows int64
	for i := range f.meta.RowGroups {
		g := &f.meta.RowGroups[i]
		if err := f.checkRowGroup(g, p.leaves, p.columnOf); err != nil {
			return fmt.Errorf("row group %d: %w", i, err)
		}
		if g.Rows < 0 || g.Rows > math.MaxInt64-rows {
			return fmt.Errorf("row group %d has %d rows", i, g.Rows)
		}
		rows += g.Rows
	}
	if rows != f.meta.Rows {
		return fmt.Errorf("its row groups have %d rows, its footer says %d", rows, f.meta.Rows)
	}
	return nil
}

func (f *File) checkRowGroup(g *footer.RowGroup, leaves []*fileNode, columnOf []string) error {
	if len(g.Chunks) != len(leaves) {
		return fmt.Errorf("%d chunks for %d columns", len(g.Chunks), len(leaves))
	}
	for i, l := range leaves {
		c := &g.Chunks[i].Column
		switch start := c.Start(); {
		case c.Type != l.Type.V || len(c.Path) == 0 || c.Path[0] != columnOf[i]:
			return fmt.Errorf("chunk %d is not of column %q", i, columnOf[i])
		case c.Values < g.Rows || l.rep == 0 && c.Values != g.Rows:
			return fmt.Errorf("column %q has %d values in %d rows", columnOf[i], c.Values, g.Rows)
		case start < 0 || c.CompressedSize < 0 || c.CompressedSize > f.dataEnd-start:
			return fmt.Errorf("column %q lies outside the file", columnOf[i])
		}
	}
	return nil
}

var errSchema = errors.New("its schema is malformed")

type schemaParser struct {
	elements []footer.Element // those not yet parsed
	column   string
	leaves   []*fileNode
	columnOf []string // for each leaf, the name of its top-level field
}

func (p *schemaParser) node(parent *fileNode, depth int) (*fileNode, error) {
	if len(p.elements) == 0 || depth > maxDepth {
		return nil, errSchema
	}
	n := &fileNode{Element: &p.elements[0], leaf: len(p.leaves)}
	p.elements = p.elements[1:]
	if depth == 1 {
		p.column = n.Name
	}
	if parent != nil {
		n.def, n.rep = parent.def, parent.rep
		switch repetition := n.Repetition.V; {
		case repetition == format.Repeated:
			n.def, n.rep = n.def+1, n.rep+1
		case repetition == format.Optional:
			n.def++
		case repetition != format.Required || !n.Repetition.Valid:
			return nil, errSchema
		}
		if n.Children <= 0 && !n.Type.Valid {
			return nil, errSchema
		}
		if n.Children <= 0 {
			p.leaves, p.columnOf = append(p.leaves, n), append(p.columnOf, p.column)
		}
	}
	for range n.Children {
		child, err := p.node(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}
