package intake

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/tarnlake/tarn/internal/intake/cell"
)

type format uint8

const (
	formatCSV format = iota + 1
	formatTSV
	formatJSONL
	formatParquet
	formatArrow
)

// formats has the names and the extensions.
var formats = map[string]format{
	"csv": formatCSV, "txt": formatCSV,
	"tsv": formatTSV, "tab": formatTSV,
	"jsonl": formatJSONL, "ndjson": formatJSONL, "json": formatJSONL,
	"parquet": formatParquet, "pq": formatParquet,
	"arrow": formatArrow, "arrows": formatArrow, "feather": formatArrow, "ipc": formatArrow,
}

const formatNames = "csv, tsv, jsonl, parquet or arrow"

func formatOf(path, given string) (format, error) {
	if given != "" {
		if f, ok := formats[strings.ToLower(given)]; ok {
			return f, nil
		}
		return 0, fmt.Errorf("--input-format %s is not %s", cell.Quote(given), formatNames)
	}
	name := strings.ToLower(path)
	for _, compression := range []string{".gz", ".zst"} {
		name = strings.TrimSuffix(name, compression)
	}
	extension := strings.TrimPrefix(filepath.Ext(name), ".")
	if f, ok := formats[extension]; ok {
		return f, nil
	}
	switch {
	case path == "-":
		return 0, fmt.Errorf("stdin needs --input-format: %s", formatNames)
	case extension == "xlsx" || extension == "xls" || extension == "ods":
		return 0, fmt.Errorf("%s is a spreadsheet; save it as CSV", path)
	}
	return 0, fmt.Errorf("%s: the extension names no format; pass --input-format %s", path, formatNames)
}

// source is one input: a regular file, a pipe, or the temporary file that either was copied to.
type source struct {
	name    string
	format  format
	size    int64
	pipe    func() (io.ReadCloser, error)
	stop    <-chan struct{} // nil unless a pipe is to be live
	drained bool
	spooled *os.File
}

func newSource(path string, opts Options) (s *source, err error) {
	s = &source{name: path, stop: opts.Stop}
	if path == "-" {
		s.name, s.pipe = "stdin", func() (io.ReadCloser, error) { return io.NopCloser(opts.Stdin), nil }
	} else {
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
		case info.IsDir():
			return nil, fmt.Errorf("%s is a directory; name the files in it", path)
		case info.Mode().IsRegular():
			s.size = info.Size()
		default:
			s.pipe = func() (io.ReadCloser, error) { return os.Open(path) }
		}
	}
	s.format, err = formatOf(path, opts.Format)
	return s, err
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// content is the bytes of a source, decompressed.
type content struct {
	*bufio.Reader
	file    *io.SectionReader // the same bytes, if they can be read in any order
	live    *livePipe         // nil unless rows are wanted as they arrive
	closers []func()
}

func (c *content) close() {
	for _, release := range c.closers {
		release()
	}
}

const readBufferBytes = 64 << 10

// open starts reading s. It tells advance how many stored bytes each read takes.
func (s *source) open(ctx context.Context, advance func(int)) (*content, error) {
	c := &content{}
	stored, err := s.openStored(ctx, c)
	if err == nil {
		c.Reader = bufio.NewReaderSize(counted{stored, advance}, readBufferBytes)
		err = c.decompress()
	}
	if err != nil {
		c.close()
		return nil, badFile(s.name, err)
	}
	return c, nil
}

func (s *source) openStored(ctx context.Context, c *content) (io.Reader, error) {
	if s.pipe != nil {
		return s.openPipe(ctx, c)
	}
	file := s.spooled
	if file == nil {
		var err error
		if file, err = os.Open(s.name); err != nil {
			return nil, withoutPath(err)
		}
		c.closers = append(c.closers, func() { _ = file.Close() })
	}
	info, err := file.Stat()
	if err != nil {
		return nil, withoutPath(err)
	}
	c.file = io.NewSectionReader(file, 0, info.Size())
	return io.NewSectionReader(file, 0, info.Size()), nil
}

// openPipe reads on another goroutine, since nothing can interrupt a read that waits for a writer.
func (s *source) openPipe(ctx context.Context, c *content) (io.Reader, error) {
	if s.drained {
		return nil, errors.New("a pipe cannot be read twice")
	}
	s.drained = true
	r, w := io.Pipe()
	open := s.pipe
	go func() {
		from, err := open()
		if err == nil {
			_, err = io.Copy(w, from)
			_ = from.Close()
		}
		w.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	c.closers = append(c.closers, func() { stop(); _ = r.Close() })
	if s.stop != nil {
		c.live = &livePipe{from: r, stop: s.stop}
		return c.live, nil
	}
	return r, nil
}

// decompress goes by the first bytes rather than by the name, which a pipe does not have.
func (c *content) decompress() error {
	const maxWindow = 128 << 20 // as the zstd command allows
	magic, err := c.Peek(4)
	if err != nil && err != io.EOF && !c.wasStopped() {
		return err
	}
	var plain io.Reader
	switch magic := string(magic); {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		plain, err = gzip.NewReader(c.Reader)
	case magic == "\x28\xb5\x2f\xfd" || magic == "\x50\x2a\x4d\x18": // a frame, or the skippable one of pzstd
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(c.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err == nil {
			plain, c.closers = decoder, append(c.closers, decoder.Close)
		}
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot decompress: %w", err)
	}
	c.Reader, c.file = bufio.NewReaderSize(decompressed{plain}, readBufferBytes), nil
	return nil
}

// decompressed keeps a file that is cut short from passing for one that has ended.
type decompressed struct{ io.Reader }

func (d decompressed) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = fmt.Errorf("cannot decompress: %s", err.Error())
	}
	return n, err
}

type counted struct {
	io.Reader
	advance func(int)
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.advance(n)
	return n, err
}

// spool copies the rest of c to a temporary file, which stands for s from then on.
func (s *source) spool(ctx context.Context, c *content) error {
	file, err := createTemporary()
	if err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	s.spooled, s.pipe, s.size = file, nil, 0
	buffer := make([]byte, readBufferBytes)
	for ctx.Err() == nil {
		n, readErr := c.Read(buffer)
		if _, err := file.Write(buffer[:n]); err != nil {
			return fmt.Errorf("%s: %w: %w", s.name, errTemporary, err)
		}
		if s.size += int64(n); readErr == io.EOF {
			c.file = io.NewSectionReader(file, 0, s.size)
			return nil
		} else if readErr != nil && c.wasStopped() {
			return badFile(s.name, errors.New("reading was stopped, and this format has no whole row before its end"))
		} else if readErr != nil && ctx.Err() == nil {
			return badFile(s.name, readErr)
		}
	}
	return ctx.Err()
}

func (s *source) close() error {
	file := s.spooled
	s.spooled = nil
	return removeTemporary(file)
}
