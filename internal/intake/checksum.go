package intake

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
)

// checkPages verifies the checksums of a Parquet file's pages, which the Arrow library ignores.
func checkPages(ctx context.Context, r io.ReaderAt, meta *metadata.FileMetaData) error {
	pages := bufio.NewReaderSize(nil, readBufferBytes)
	for g := range meta.NumRowGroups() {
		group := meta.RowGroup(g)
		for i := range group.NumColumns() {
			column, err := group.ColumnChunk(i)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			start := column.DataPageOffset()
			if dictionary := column.DictionaryPageOffset(); dictionary > 0 && (dictionary < start || start == 0) {
				start = dictionary
			}
			pages.Reset(io.NewSectionReader(r, start, column.TotalCompressedSize()))
			if err := checkChunk(pages); err != nil {
				return fmt.Errorf("column %q, row group %d: %w", column.PathInSchema().String(), g+1, err)
			}
		}
	}
	return nil
}

// checkChunk stops at the first page without a checksum, since a writer gives one to all or to none.
// A header that it cannot read is left for the library to judge.
func checkChunk(pages *bufio.Reader) error {
	for {
		ahead, err := pages.Peek(pages.Size())
		if err != nil && err != io.EOF {
			return err
		}
		var page footer.Page
		n, err := footer.Decode(ahead, &page)
		if checked := err == nil && page.CRC.Valid; !checked {
			return nil
		}
		if _, err := pages.Discard(n); err != nil {
			return err
		}
		sum := crc32.NewIEEE()
		if _, err := io.CopyN(sum, pages, int64(page.CompressedSize)); err != nil {
			return notEOF(err)
		}
		if sum.Sum32() != uint32(page.CRC.V) {
			return errors.New("a page fails its checksum")
		}
	}
}
