// Package meta reads and writes a table's JSON files, which are schemas, snapshots, tags and
// consumers, and says where its other files lie. Every store.Reader here is rooted at the table.
package meta

import (
	"bytes"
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

// encode writes v with the layout and escapes of Jackson's default pretty printer.
func encode(v any) ([]byte, error) {
	compact, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	out, depth := make([]byte, 0, 2*len(compact)), 0
	var open []byte // the brackets around this place
	separate := func() {
		if open[len(open)-1] == '[' { // only objects break lines and indent
			out = append(out, ' ')
			return
		}
		out = append(out, '\n')
		for range depth {
			out = append(out, "  "...)
		}
	}
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; c {
		case '{', '[':
			if next := compact[i+1]; next == '}' || next == ']' {
				out = append(out, c, ' ', next)
				i++
				continue
			}
			if out, open = append(out, c), append(open, c); c == '{' {
				depth++
			}
			separate()
		case '}', ']':
			if c == '}' {
				depth--
			}
			separate()
			out, open = append(out, c), open[:len(open)-1]
		case ',':
			out = append(out, c)
			separate()
		case ':':
			out = append(out, " : "...)
		case '"':
			literal := firstString(compact[i:])
			if out, err = appendRequoted(out, literal); err != nil {
				return nil, err
			}
			i += len(literal) - 1
		default:
			out = append(out, c)
		}
	}
	return out, nil
}

// firstString returns the string, with its quotes, that starts some valid JSON.
func firstString(data []byte) []byte {
	end := 1
	for ; data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	return data[:end+1]
}

// appendRequoted appends a JSON string with Jackson's escapes in place of Go's.
func appendRequoted(out, literal []byte) ([]byte, error) {
	if bytes.IndexByte(literal, '\\') < 0 {
		return append(out, literal...), nil
	}
	var s string
	err := json.Unmarshal(literal, &s)
	return appendQuoted(out, s), err
}

func appendQuoted(out []byte, s string) []byte {
	out = append(out, '"')
	for _, c := range []byte(s) {
		if i := strings.IndexByte("\"\\\b\t\n\f\r", c); i >= 0 {
			out = append(out, '\\', `"\btnfr`[i])
		} else if c < ' ' {
			out = fmt.Appendf(out, `\u%04X`, c)
		} else {
			out = append(out, c)
		}
	}
	return append(out, '"')
}
