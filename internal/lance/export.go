// Package lance writes rows as a new Lance dataset of file version 2.0.
//
// Numbers given to the methods of message are the field numbers of Lance's protobuf definitions:
// table, file, file2, rowids and encodings_v2_0.
package lance

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

// Suffix ends the name of a dataset's directory, and of its data files.
const Suffix = ".lance"

const (
	dataDir       = "data"
	fragmentRows  = 1 << 20 // as in Lance
	fragmentBytes = 4 << 30
	minPageBytes  = 4 << 10
	maxPageBytes  = 8 << 20
)

// Dataset describes what Export writes.
type Dataset struct {
	Name    string // without Suffix
	Columns []types.Field
	Version int64 // from 1, and no lower than any row's, so that Lance's next commit is later than all

	// With Lineage, each batch has the columns of meta.LineageFields after Columns.
	Lineage   bool
	NextRowID int64

	Memory  int64
	TempDir string
}

// Result counts the rows of an export.
type Result struct {
	Rows            int64
	UnknownCreation int64 // rows that were given creation version 1 for want of their own
}

// Export writes a new dataset at the root of dst. The manifest comes last, so nobody sees a part of
// the rows. After any error but errs.OutcomeUnknown, the files written are removed again.
func Export(ctx context.Context, dst store.Store, d Dataset, batches iter.Seq2[column.Batch, error]) (Result, error) {
	if d.Name == "" || !fs.ValidPath(d.Name) || strings.ContainsAny(d.Name, `/\$`) || strings.ContainsFunc(d.Name, unicode.IsControl) {
		return Result{}, errs.New(errs.Invalid, `%q cannot name a Lance dataset: it must be text without /, \ or $`, d.Name)
	}
	e := exporter{Dataset: d, dst: dst, dir: d.Name + Suffix, manifest: manifest{limit: d.Memory / 16, tempDir: d.TempDir}}
	defer e.manifest.close()
	err := checkDestination(ctx, dst, e.dir)
	if err != nil {
		return Result{}, err
	}
	if e.schema, err = schemaOf(d.Columns); err != nil {
		return Result{}, err
	}
	if err = e.writeFragments(ctx, batches); err == nil {
		err = e.commit(ctx)
	}
	if err == nil {
		return e.result, nil
	}
	if !errors.Is(err, errs.OutcomeUnknown) {
		err = errors.Join(err, e.discard(context.WithoutCancel(ctx)))
	}
	return Result{}, err
}

type exporter struct {
	Dataset
	dst      store.Store
	dir      string
	schema   schema
	manifest manifest
	open     *fragment
	files    []string
	result   Result
}

// fragment is a data file being written, with the lineage of its rows.
type fragment struct {
	name    string
	upload  store.Upload
	file    *fileWriter
	lineage lineage
}

func (e *exporter) writeFragments(ctx context.Context, batches iter.Seq2[column.Batch, error]) error {
	for b, err := range batches {
		if err != nil {
			return err
		}
		for b.Rows > 0 {
			if e.open == nil {
				if err := e.startFragment(ctx); err != nil {
					return err
				}
			}
			n := min(b.Rows, fragmentRows-int(e.open.file.rows))
			if err := e.write(b.Slice(0, n)); err != nil {
				return err
			}
			b = b.Slice(n, b.Rows)
		}
	}
	if e.open == nil {
		return nil
	}
	return e.endFragment()
}

func (e *exporter) startFragment(ctx context.Context) error {
	name := uuid.NewString() + Suffix
	path := e.dir + "/" + dataDir + "/" + name
	upload, err := e.dst.Create(ctx, path)
	if err != nil {
		return err
	}
	pageBytes := min(max(e.Memory/4/int64(len(e.schema)), minPageBytes), maxPageBytes)
	e.files = append(e.files, path)
	e.open = &fragment{name: name, upload: upload, file: newFileWriter(upload, e.schema, int(pageBytes))}
	return nil
}

func (e *exporter) write(b column.Batch) error {
	f := e.open
	if err := f.file.write(b); err != nil {
		return err
	}
	e.result.Rows += int64(b.Rows)
	if e.Lineage {
		columns := b.Columns[len(e.Columns):]
		f.lineage.add(columns)
		e.result.UnknownCreation += int64(columns[1].NullN())
	}
	if f.file.rows < fragmentRows && f.file.size < fragmentBytes {
		return nil
	}
	return e.endFragment()
}

func (e *exporter) endFragment() error {
	f := e.open
	if err := f.file.finish(); err != nil {
		return err
	}
	if err := f.upload.Commit(); err != nil {
		return err
	}
	e.open = nil
	ids := make([]int64, len(e.schema))
	for i, field := range e.schema {
		ids[i] = field.id
	}
	file := message{}.text(1, f.name).packed(2, ids).packed(3, ids).int(4, 2).int(6, f.file.size)
	encoded := wrap(2, file).int(4, f.file.rows)
	if e.Lineage {
		encoded = f.lineage.appendTo(encoded)
	}
	return e.manifest.addFragment(encoded)
}

func (e *exporter) commit(ctx context.Context) error {
	// Much time may have passed, and a dataset of another version would not clash with our manifest.
	if err := checkDestination(ctx, e.dst, e.dir); err != nil {
		return err
	}
	path := e.dir + "/" + versionsDir + "/" + manifestName(e.Version)
	upload, err := e.dst.Create(ctx, path)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if err := errors.Join(e.manifest.writeTo(upload, e.schema, e.Dataset), ctx.Err()); err != nil {
		return err
	}
	switch err := upload.Commit(); {
	case errors.Is(err, fs.ErrExist):
		return exists(e.dir)
	case err != nil:
		return errs.New(errs.OutcomeUnknown, "the export is complete if %s exists, and can be repeated if not: %w", path, err)
	}
	return nil
}

func (e *exporter) discard(ctx context.Context) error {
	if e.open != nil {
		e.open.upload.Abort()
	}
	// A directory goes only if it is empty, so one call after another.
	return errors.Join(
		e.dst.Delete(ctx, e.files...),
		e.dst.Delete(ctx, e.dir+"/"+dataDir, e.dir+"/"+versionsDir),
		e.dst.Delete(ctx, e.dir))
}
