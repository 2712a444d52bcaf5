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
	if err = json.Unmarshal(data, doc); err == nil {
		err = doc.check()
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
	p := printer{tokens: json.NewDecoder(bytes.NewReader(compact))}
	p.tokens.UseNumber()
	p.value("\n")
	return p.out, p.err
}

type printer struct {
	tokens *json.Decoder
	out    []byte
	err    error
}

// value prints the next value. Only objects break lines and indent.
func (p *printer) value(newline string) {
	var token json.Token
	if token, p.err = p.tokens.Token(); p.err != nil {
		return
	}
	switch token := token.(type) {
	case json.Delim:
		p.out = append(p.out, byte(token))
		if token == '{' || token == '[' {
			p.members(token == '{', newline)
		}
	case string:
		p.out = appendQuoted(p.out, token)
	case nil:
		p.out = append(p.out, "null"...)
	default:
		p.out = fmt.Append(p.out, token)
	}
}

func (p *printer) members(object bool, newline string) {
	beforeEnd := " "
	for comma := ""; p.err == nil && p.tokens.More(); comma = "," {
		if object {
			beforeEnd = newline
			p.out = append(p.out, comma+newline+"  "...)
			p.value("")
			p.out = append(p.out, " : "...)
			p.value(newline + "  ")
		} else {
			p.out = append(p.out, comma+" "...)
			p.value(newline)
		}
	}
	p.out = append(p.out, beforeEnd...)
	p.value("")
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
