package avrofile

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Cursor reads a file, for one goroutine. It holds nothing but memory, so it can be abandoned.
type Cursor struct {
	ctx        context.Context
	file       *File
	batchRows  int
	batchBytes int64
	root       *builder
	absent     []column.Constant // a NULL for each field, in case the file lacks it

	blocks   blocks
	in       decoder
	row      int64               // the position of the record that in is at
	blockEnd int64               // that of the first record of the next block
	ranges   []datafile.RowRange // not yet finished
	left     int64               // rows not yet returned
	rowBytes int64               // in the last batch
	err      error
}

// Read starts on the file, with the contract of datafile.File.Read.
func (f *File) Read(ctx context.Context, fields []types.Field, opts datafile.ReadOptions) (*Cursor, error) {
	ranges, rows, err := datafile.Selection(opts.Rows, f.rows)
	if err != nil {
		return nil, fmt.Errorf("read data file %s: %w", f.name, err)
	}
	limits := opts.Limits()
	c := &Cursor{
		ctx: ctx, file: f, ranges: ranges, left: rows,
		batchRows:  limits.BatchRows,
		batchBytes: min(limits.BatchBytes, maxBatchBytes/2),
		blocks:     blocks{file: f, readAhead: limits.BufferBytes, offset: f.firstBlock, window: f.head[f.firstBlock:]},
	}
	if c.root, err = bindRoot(fields, f.schema); err != nil {
		return nil, datafile.Failure(f.name, err)
	}
	for _, field := range fields {
		c.absent = append(c.absent, column.Constant{Type: field.Type})
	}
	c.rowBytes = c.root.leastBytes() + 1
	return c, nil
}

// Next returns the next rows, in memory that is never reused, or io.EOF after the last.
func (c *Cursor) Next() (column.Batch, error) {
	if c.err = datafile.Halt(c.ctx, c.err, c.left); c.err != nil {
		return column.Batch{}, c.err
	}
	rows, err := c.decode()
	if c.left -= int64(rows); err == nil && c.left == 0 {
		err = c.finish()
	}
	if err != nil {
		c.err = datafile.Failure(c.file.name, err)
		return column.Batch{}, c.err
	}
	b := column.Batch{Columns: make([]arrow.Array, len(c.absent)), Rows: rows}
	for i, child := range c.root.children {
		if child == nil {
			b.Columns[i] = c.absent[i].Array(rows)
		} else {
			b.Columns[i] = array.MakeFromData(child.finish())
		}
	}
	return b, nil
}

// decode gives the builders one batch.
func (c *Cursor) decode() (rows int, err error) {
	planned := int(min(c.left, int64(c.batchRows), c.batchBytes/c.rowBytes+1))
	c.root.begin(planned)
	for c.in.built = 0; rows < planned && c.in.built < c.batchBytes; rows++ {
		if c.row == c.ranges[0].To {
			c.ranges = c.ranges[1:]
		}
		if c.row < c.ranges[0].From || c.row == c.blockEnd {
			if err := c.seek(max(c.row, c.ranges[0].From)); err != nil {
				return 0, err
			}
		}
		c.root.read(&c.in)
		if c.row++; c.in.Err != nil {
			return 0, fmt.Errorf("row %d: %w", c.row, c.in.Err)
		}
	}
	c.rowBytes = c.in.built/int64(rows) + 1
	return rows, nil
}

// seek moves on to a row. Blocks that lie wholly before it are not decompressed.
func (c *Cursor) seek(row int64) error {
	if row >= c.blockEnd {
		if err := c.leaveBlock(); err != nil {
			return err
		}
	}
	for row >= c.blockEnd {
		if c.blocks.atEnd() {
			return c.errTooFew()
		}
		if err := c.nextBlock(row); err != nil {
			return err
		}
	}
	return c.skipTo(row)
}

// nextBlock enters the next block if that holds the row, and otherwise passes over it.
func (c *Cursor) nextBlock(row int64) error {
	block, err := c.blocks.next(c.ctx)
	if err != nil {
		return err
	}
	if block.Records > c.file.rows-c.blockEnd {
		return fmt.Errorf("it has more than the %d rows that its manifest says", c.file.rows)
	}
	if c.blockEnd += block.Records; row >= c.blockEnd {
		c.row = c.blockEnd
		return nil
	}
	c.in.Pos = 0
	c.in.Data, err = c.file.header.Decompress(c.in.Data, block)
	return err
}

func (c *Cursor) skipTo(row int64) error {
	for ; c.row < row; c.row++ {
		if c.in.Skip(c.file.schema); c.in.Err != nil {
			return fmt.Errorf("row %d: %w", c.row+1, c.in.Err)
		}
	}
	return nil
}

func (c *Cursor) leaveBlock() error {
	if err := c.skipTo(c.blockEnd); err != nil {
		return err
	}
	if c.in.Left() > 0 {
		return errors.New("an Avro block has bytes after its last record")
	}
	return nil
}

// finish counts the rest of the rows. No checksum covers a block's count, and a wrong one in a block
// that was passed over would shift the position of every later row.
func (c *Cursor) finish() error {
	err := c.leaveBlock()
	for err == nil && !c.blocks.atEnd() {
		err = c.nextBlock(c.file.rows)
	}
	if err == nil && c.blockEnd != c.file.rows {
		return c.errTooFew()
	}
	c.blocks, c.in = blocks{}, decoder{}
	return err
}

func (c *Cursor) errTooFew() error {
	return fmt.Errorf("it has %d rows, and its manifest says %d", c.blockEnd, c.file.rows)
}
