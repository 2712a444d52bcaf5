package iceberg

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	// patchPrefix starts the name of a patch, which is its own source.
	patchPrefix = "merged-"

	// As in Iceberg's own writers, manifests keep statistics of only the first columns.
	columnsWithMetrics = 100
	maxBoundBytes      = 64
)

// newPath names a file of the view's own. Without a source, the file is a patch.
func (k *bucket) newPath(source, suffix string) string {
	name := patchPrefix + rand.Text()
	if source != "" {
		name = source + sourceEnd + rand.Text()[:16]
	}
	return fmt.Sprintf("%s/%s%d/%s%s", ledger.DataDir, bucketPrefix, k.after.Bucket, name, suffix)
}

// patch returns a source as a file that the bucket can read, or nil if it is no patch.
func (k *bucket) patch(source string) *manifest.File {
	s := k.shown[source]
	if s == nil || s.data == nil {
		return nil
	}
	path := k.next.PathOf(s.data.URL)
	if !ledger.IsOwn(path) || !strings.HasSuffix(path, "/"+source) {
		return nil
	}
	if k.paths == nil {
		k.paths = map[string]string{}
	}
	k.paths[source] = path
	return &manifest.File{Name: source, Size: s.data.Size, Rows: s.data.Rows, SchemaID: k.to.schema.ID}
}

// share describes the file of a stack, if an Iceberg reader gets the right rows from it.
func (k *bucket) share(ctx context.Context, stack plan.Stack) (_ spec.File, shared bool, _ error) {
	f, wanted := stack[0], k.to.schema.Fields
	if len(stack) > 1 || f.ExternalPath.Valid || !strings.HasSuffix(f.Name, ".parquet") {
		return spec.File{}, false, nil
	}
	written, err := plan.Written(ctx, k.view, f)
	if err != nil || !fieldsAlike(written, wanted, promotes) {
		return spec.File{}, false, err
	}
	path, err := meta.DataPath(k.to.schema, k.view.Options, k.after.Partition, k.after.Bucket, f.Name)
	if err != nil {
		return spec.File{}, false, err
	}
	file, err := datafile.Open(ctx, k.view, path, f.Size)
	if err != nil {
		return spec.File{}, false, err
	}
	// Dropped columns count too, as some readers refuse a file for any type that they do not know.
	written = slices.DeleteFunc(slices.Clone(written), func(c types.Field) bool { return c.ID > math.MaxInt32/2 })
	if !file.SuitsIceberg(written, func(id int) bool { return types.IndexOfID(wanted, id) >= 0 }) {
		return spec.File{}, false, nil
	}
	data := k.describeFile(file, path, f.Size, written)
	if data.Rows != f.Rows {
		return data, false, errs.New(errs.Corrupt, "read %s: it has %d rows, and its manifest says %d", path, data.Rows, f.Rows)
	}
	return data, true, nil
}

// describeFile takes a file's statistics from its footer, since Paimon's manifests may lack them.
func (k *bucket) describeFile(file *datafile.File, path string, size int64, written []types.Field) spec.File {
	data := spec.File{URL: k.next.URLOf(path), Partition: k.partition, Size: size}
	for group := range file.RowGroups() {
		data.Rows += file.Rows(group)
	}
	var fields []types.Field
	var stats []types.Stats
	for _, f := range k.to.schema.Fields {
		if at := types.IndexOfID(written, f.ID); at >= 0 && f.Type.Scalar() && len(fields) < columnsWithMetrics {
			fields, stats = append(fields, f), append(stats, statsOf(file, written[at]))
		}
	}
	data.Metrics = spec.MetricsOf(fields, stats, data.Rows, maxBoundBytes)
	return data
}

func statsOf(file *datafile.File, field types.Field) (all types.Stats) {
	bounded := true
	for group := range file.RowGroups() {
		s := file.Stats(group, field)
		if all.Nulls += s.Nulls; s.Nulls < 0 {
			all.Nulls = math.MinInt64 / 2
		}
		if s.Nulls == file.Rows(group) {
			continue
		}
		if bounded = bounded && !s.Min.IsNull() && !s.Max.IsNull(); all.Min.IsNull() || types.Compare(s.Min, all.Min) < 0 {
			all.Min = s.Min
		}
		if types.Compare(s.Max, all.Max) > 0 {
			all.Max = s.Max
		}
	}
	if !bounded {
		all.Min, all.Max = types.Value{}, types.Value{}
	}
	return all
}

func (k *bucket) create(ctx context.Context, path string, write func(io.Writer) error) error {
	upload, err := k.permit.Create(ctx, path)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if err := write(upload); err != nil {
		return err
	}
	return upload.Commit()
}

// copy writes rows of all columns to one file.
func (k *bucket) copy(ctx context.Context, path string, rows batches) (spec.File, error) {
	return k.writeData(ctx, path, func(w *datafile.Writer) error {
		for b, err := range rows {
			if err == nil {
				err = w.Write(b)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// writePatches adds rows of all columns, which are in key order, as files of the table's usual size.
func (k *bucket) writePatches(ctx context.Context, rows batches) error {
	next, stop := iter.Pull2(rows)
	defer stop()
	var b column.Batch
	var err error
	for b, err, _ = next(); b.Rows > 0 && err == nil; {
		var data spec.File
		data, err = k.writeData(ctx, k.newPath("", ".parquet"), func(w *datafile.Writer) (err error) {
			for full := false; b.Rows > 0 && err == nil && !full; full = w.Size() >= k.view.Options.TargetFileSize {
				if err = w.Write(b); err == nil {
					b, err, _ = next()
				}
			}
			return err
		})
		if err == nil {
			err = k.add(ctx, data, 0, false)
		}
	}
	return err
}

func (k *bucket) writeData(ctx context.Context, path string, fill func(*datafile.Writer) error) (spec.File, error) {
	var written datafile.Summary
	fields, o := k.to.schema.Fields, k.view.Options
	err := k.create(ctx, path, func(out io.Writer) error {
		w, err := datafile.NewWriter(out, fields, datafile.WriterOptions{RowGroupBytes: max(min(o.RowGroupSize, k.work()/4), 1), NoDeltas: o.ParquetV1, Iceberg: true})
		if err == nil {
			err = fill(w)
		}
		if err == nil {
			written, err = w.Close()
		}
		return err
	})
	if err != nil {
		return spec.File{}, err
	}
	file, err := datafile.Open(ctx, k.view, path, written.Size)
	if err != nil {
		return spec.File{}, err
	}
	return k.describeFile(file, path, written.Size, fields), nil
}
