package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/deletion"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Deletion says where a data file's deletion vector lies. Equal Deletions are the same vector.
type Deletion struct {
	Path           string // of the index file
	FileSize       int64
	Offset, Length int32
	Cardinality    manifest.Maybe[int64]
}

// Deletions returns a snapshot's deletion vectors, by the name of their data file.
func Deletions(ctx context.Context, v *gate.View, s *meta.Snapshot) (map[string]Deletion, error) {
	rows, err := Indexes(ctx, v, s)
	if err != nil {
		return nil, err
	}
	found := map[string]Deletion{}
	for i := range rows {
		e := &rows[i]
		if e.Type != deletion.IndexType {
			continue
		}
		path, err := IndexPath(v, e)
		if err != nil {
			return nil, err
		}
		for _, d := range e.Vectors.Value {
			if _, twice := found[d.DataFile]; twice {
				return nil, damaged("index manifest", s.IndexManifest, fmt.Errorf("%s has two deletion vectors", d.DataFile))
			}
			found[d.DataFile] = Deletion{path, e.Size, d.Offset, d.Length, d.Cardinality}
		}
	}
	return found, nil
}

// IndexPath returns where an index file lies, from the table's root.
func IndexPath(v *gate.View, e *manifest.IndexEntry) (string, error) {
	if e.ExternalPath.Valid {
		return "", errs.New(errs.Unsupported, "read %s: index files outside the table are not supported", e.Name)
	}
	if v.Options.IndexInDataDirectory && !e.Global.Valid {
		return meta.DataPath(v.Schema, v.Options, e.Partition, e.Bucket, e.Name)
	}
	return meta.IndexPath(e.Name)
}

// Load returns the deleted positions among a file's rows, in a bitmap that is the caller's. The
// zero Deletion has none.
func (d Deletion) Load(ctx context.Context, v *gate.View, rows int64) (*roaring.Bitmap, error) {
	if d.Path == "" {
		return roaring.New(), nil
	}
	if d.Offset < 0 || d.Length < 0 || int64(d.Offset)+int64(d.Length) > d.FileSize {
		return nil, errs.New(errs.Corrupt, "read %s: a deletion vector is said to lie outside it", d.Path)
	}
	data := make([]byte, min(int64(d.Length)+deletion.Framing, d.FileSize-int64(d.Offset)))
	if err := v.ReadAt(ctx, d.Path, data, int64(d.Offset)); errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errs.New(errs.Corrupt, "read %s: %w", d.Path, err)
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", d.Path, err)
	}
	positions, err := deletion.Decode(data, d.Length)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", d.Path, err)
	}
	if !positions.IsEmpty() && int64(positions.Maximum()) >= rows {
		return nil, errs.New(errs.Corrupt, "read %s: it deletes row %d of a file of %d", d.Path, positions.Maximum(), rows)
	}
	return positions, nil
}

// checkDeletionVectors refuses vectors that have outlived their option. Java then shows the
// deleted rows again, and neither reading can be called right.
func checkDeletionVectors(ctx context.Context, v *gate.View, s *meta.Snapshot) error {
	if v.Options.DeletionVectors {
		return nil
	}
	found, err := Deletions(ctx, v, s)
	if len(found) > 0 {
		return errs.New(errs.Unsupported, "snapshot %d has deletion vectors, and the option deletion-vectors.enabled is off", s.ID)
	}
	return err
}
