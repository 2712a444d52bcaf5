// Package handoff turns work on a table into bytes for another process: a part of a scan, or files
// that wait to be committed.
//
// The bytes are a line that names their kind and version, a checksum, and JSON. They are bound to
// one schema of one table, so they cannot be taken for work on a table made later under its name.
package handoff

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

type parcel[T any] struct {
	Location  string
	SchemaID  int64
	SchemaSum []byte
	Work      T
}

func header(kind string) []byte { return []byte("tarn " + kind + " 1\n") }

func checksum(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

// Pack returns work of the named kind, made under the given schema of the table.
func Pack[T any](kind string, v *gate.View, schema *meta.Schema, work T) ([]byte, error) {
	encoded, err := schema.Encode()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(parcel[T]{v.Location, schema.ID, checksum(encoded), work})
	if err != nil {
		return nil, err
	}
	return slices.Concat(header(kind), checksum(body), body), nil
}

// Unpack undoes Pack. Bytes that are damaged, or of another kind, version or table, are
// errs.Invalid. Those of a table that was since dropped and made again are errs.Conflict.
func Unpack[T any](ctx context.Context, kind string, v *gate.View, data []byte) (work T, schema *meta.Schema, err error) {
	rest, ok := bytes.CutPrefix(data, header(kind))
	if !ok || len(rest) < sha256.Size || !bytes.Equal(rest[:sha256.Size], checksum(rest[sha256.Size:])) {
		return work, nil, errs.New(errs.Invalid, "not a %s, or one that is damaged or from another version of Tarn", kind)
	}
	var p parcel[T]
	decoder := json.NewDecoder(bytes.NewReader(rest[sha256.Size:]))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&p); err != nil {
		return work, nil, errs.New(errs.Invalid, "the %s is from another version of Tarn: %w", kind, err)
	}
	if p.Location != v.Location {
		return work, nil, errs.New(errs.Invalid, "the %s belongs to the table at %s", kind, p.Location)
	}
	replaced := errs.New(errs.Conflict, "the %s belongs to a table that was dropped and made again, or is in another warehouse", kind)
	if schema, err = v.SchemaByID(ctx, p.SchemaID); errors.Is(err, fs.ErrNotExist) {
		return work, nil, replaced
	} else if err != nil {
		return work, nil, err
	}
	encoded, err := schema.Encode()
	if err == nil && !bytes.Equal(checksum(encoded), p.SchemaSum) {
		err = replaced
	}
	return p.Work, schema, err
}
