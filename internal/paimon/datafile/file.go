package datafile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
	"github.com/tarnlake/tarn/store"
)

const (
	smallFileBytes = 512 << 10 // a file up to this size is read whole
	tailBytes      = 64 << 10  // of a larger one, in the hope that it holds the footer
	trailerBytes   = 8         // the footer's length and the magic
)

// File is an open data file. It holds no handle, and is safe for goroutines.
type File struct {
	store   store.Reader
	name    string
	whole   []byte // of a small file
	dataEnd int64  // where the footer starts
	meta    footer.File
	columns map[string]*fileNode

	footerBytes int // that meta refers to, unless they are in whole
	kept        kept
}

// fileNode is a node of a file's schema.
type fileNode struct {
	*footer.Element
	children []*fileNode
	leaf     int   // the position of its first leaf
	def, rep uint8 // the levels at which it is present
}

// Open reads the footer of a file of the given size.
func Open(ctx context.Context, r store.Reader, name string, size int64) (*File, error) {
	f := &File{store: r, name: name}
	err := f.readFooter(ctx, size)
	if err == nil {
		err = f.index()
	}
	if err != nil {
		return nil, f.failure(err)
	}
	return f, nil
}

// RowGroups returns the number of row groups.
func (f *File) RowGroups() int { return len(f.meta.RowGroups) }

// Rows returns the number of rows in a row group.
func (f *File) Rows(group int) int64 { return f.meta.RowGroups[group].Rows }

func (f *File) failure(err error) error { return Failure(f.name, err) }

func (f *File) readAt(ctx context.Context, p []byte, offset int64) error {
	return ReadAt(ctx, f.store, f.name, p, offset)
}

func (f *File) readFooter(ctx context.Context, size int64) error {
	if size < int64(len(footer.Magic)+trailerBytes) {
		return fmt.Errorf("%d bytes are too few for Parquet", size)
	}
	n := int64(tailBytes)
	if size <= smallFileBytes {
		n = size
	}
	tail := make([]byte, n, n+pack.Padding)
	if err := f.readAt(ctx, tail, size-n); err != nil {
		return err
	}
	switch string(tail[n-4:]) {
	case footer.Magic:
	case "PARE":
		return errs.New(errs.Unsupported, "encrypted Parquet is not supported")
	default:
		return errors.New("it does not end as Parquet does")
	}
	if n == size {
		f.whole = tail
	}
	length := int64(binary.LittleEndian.Uint32(tail[n-trailerBytes:]))
	if f.dataEnd = size - trailerBytes - length; f.dataEnd < int64(len(footer.Magic)) {
		return fmt.Errorf("a footer of %d bytes does not fit", length)
	}
	return f.decodeFooter(ctx, tail[:n-trailerBytes], length)
}

// decodeFooter decodes a footer that ends where tail does.
func (f *File) decodeFooter(ctx context.Context, tail []byte, length int64) error {
	if start := int64(len(tail)) - length; start >= 0 {
		if f.whole != nil {
			return f.decodeMeta(tail[start:])
		}
		f.footerBytes = int(length)
		return f.decodeMeta(bytes.Clone(tail[start:]))
	}
	// A damaged length can claim most of a large file, so memory grows only while the bytes parse.
	for n := min(length, 16<<20); ; n = min(length, 4*n) {
		data := make([]byte, n)
		f.footerBytes = len(data)
		if err := f.readAt(ctx, data, f.dataEnd); err != nil {
			return err
		}
		if err := f.decodeMeta(data); n == length || !errors.Is(err, footer.ErrShort) {
			return err
		}
	}
}

func (f *File) decodeMeta(data []byte) (err error) {
	if f.meta, err = footer.DecodeFile(data); err != nil {
		return err
	}
	// A tool that rewrites the file may keep our checksum, but names itself as the writer.
	if f.ours() && !footer.Intact(data) {
		return errors.New("its footer fails its checksum")
	}
	return nil
}

// ours reports whether Tarn wrote the file.
func (f *File) ours() bool { return strings.HasPrefix(f.meta.CreatedBy, creator) }

// index builds the schema's tree. Other writers' footers have no checksum, so all that one says
// twice is compared.
func (f *File) index() error {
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
