package rollback

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

const (
	parallelCopies = 4
	chunkBytes     = 4 << 20
)

var copyName = regexp.MustCompile(`-of-([0-9a-f]{32})(\.|$)`)

// origin is equal for a file and all copies of it, whose names carry it. So a second rollback to
// one state copies nothing.
func origin(name string) string {
	if match := copyName.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return fmt.Sprintf("%x", xxh3.HashString128(name).Bytes())
}

// copier names copies first, and makes them once nothing speaks against the rollback.
type copier struct {
	permit *gate.Permit
	id     string
	jobs   []job
}

type job struct {
	from, to string
	size     int64 // 0 if the metadata does not say
}

func newCopier(p *gate.Permit) *copier { return &copier{permit: p, id: uuid.NewString()} }

// add returns the name of the copy. It keeps the extension, which tells readers the format.
func (c *copier) add(from, prefix string, size int64) string {
	name := fmt.Sprintf("%s%s-of-%s%s", prefix, c.id, origin(path.Base(from)), path.Ext(from))
	c.jobs = append(c.jobs, job{from, path.Join(path.Dir(from), name), size})
	return name
}

func (c *copier) addFile(e *manifest.Entry) (*manifest.Entry, error) {
	if e.File.ExternalPath.Valid {
		return nil, errs.New(errs.Unsupported, "%s: files outside the table (external paths) are not supported", e.File.Name)
	}
	copied, p := e.Clone(), c.permit
	names := []*string{&copied.File.Name}
	for i := range copied.File.ExtraFiles {
		names = append(names, &copied.File.ExtraFiles[i])
	}
	size := e.File.Size
	for _, name := range names {
		from, err := meta.DataPath(p.Schema, p.Options, e.Partition, e.Bucket, *name)
		if err != nil {
			return nil, err
		}
		*name, size = c.add(from, p.Options.DataFilePrefix, size), 0
	}
	return &copied, nil
}

func (c *copier) addIndex(e manifest.IndexEntry) (manifest.IndexEntry, error) {
	from, err := plan.IndexPath(c.permit.View, &e)
	if err != nil {
		return e, err
	}
	prefix, _, _ := strings.Cut(e.Name, "-")
	e.Name = c.add(from, prefix+"-", e.Size)
	return e, nil
}

func (c *copier) paths() []string {
	paths := make([]string, len(c.jobs))
	for i, j := range c.jobs {
		paths[i] = j.to
	}
	return paths
}

func (c *copier) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCopies)
	for _, j := range c.jobs {
		group.Go(func() error {
			err := c.copy(ctx, j)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
				return errs.New(errs.Corrupt, "copy %s: %w", j.from, err)
			} else if err != nil {
				return fmt.Errorf("copy %s: %w", j.from, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *copier) copy(ctx context.Context, j job) error {
	if j.size == 0 {
		info, err := c.permit.Stat(ctx, j.from)
		if err != nil {
			return err
		}
		j.size = info.Size
	}
	if j.size < 0 {
		return io.ErrUnexpectedEOF
	}
	out, err := c.permit.Create(ctx, j.to)
	if err != nil {
		return err
	}
	defer out.Abort()
	buffer := make([]byte, min(j.size, chunkBytes))
	for offset := int64(0); offset < j.size; offset += chunkBytes {
		chunk := buffer[:min(j.size-offset, chunkBytes)]
		if err := c.permit.ReadAt(ctx, j.from, chunk, offset); err != nil {
			return err
		}
		if _, err := out.Write(chunk); err != nil {
			return err
		}
	}
	return out.Commit()
}
