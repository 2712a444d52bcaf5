package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/observe"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// Properties of the Iceberg table that say what it was made from.
const (
	settingsKey = "tarn.settings"
	schemaKey   = "tarn.schema-id"
	// schemaTimeKey tells the schema from another that Java gave its id, in a rollback or a fast-forward.
	schemaTimeKey = "tarn.schema-time"
)

// target is a view, and the table that it is to show.
type target struct {
	view   *gate.View
	last   *ledger.Version
	latest *meta.Snapshot // never before the one that last shows, unless Java rolled back
	tags   []string
	// tagsDigest changes when a tag is made, replaced or deleted.
	tagsDigest string
	// forked says that the table no longer has the schema that last was made from.
	forked bool
}

func findTarget(ctx context.Context, v *gate.View) (t *target, err error) {
	t = &target{view: v}
	if t.last, err = ledger.Load(ctx, v); err != nil {
		return nil, err
	}
	if t.latest, err = meta.LatestSnapshot(ctx, v); err != nil {
		return nil, err
	}
	if t.forked, err = t.lostSchema(ctx); err != nil {
		return nil, err
	}
	stamps := map[string]string{}
	for info, err := range v.List(ctx, "tag") {
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutPrefix(info.Name, "tag-"); ok && !info.IsDir && name != spec.Main {
			stamps[name] = fmt.Sprint(info.Size, info.ModTime.UnixNano())
		}
	}
	t.tags = slices.Sorted(maps.Keys(stamps))
	t.tagsDigest = strconv.FormatUint(xxh3.HashString(fmt.Sprintf("%q", stamps)), 16)
	return t, nil
}

func (t *target) lostSchema(ctx context.Context) (_ bool, err error) {
	if t.last.Number == 0 {
		return false, nil
	}
	schema := t.view.Schema
	if id := t.publishedSchemaID(); id != schema.ID {
		if schema, err = meta.ReadSchema(ctx, t.view, id); errors.Is(err, fs.ErrNotExist) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return t.last.Properties[schemaTimeKey] != strconv.FormatInt(schema.TimeMillis, 10), nil
}

func (t *target) mode() string { return cmp.Or(t.view.Options.Iceberg.Mode, options.PositionDeletes) }

// settings are what every snapshot of the view depends on. A read of any snapshot follows the
// latest of these options.
func (t *target) settings() string {
	o := t.view.Options
	settings := []string{t.mode()}
	for name, on := range map[string]bool{
		"ignore-delete": o.IgnoreDelete, "lookup": o.Lookup, "hides-level-0": o.HidesLevelZero, "vectors": o.DeletionVectors && t.view.Schema.Keyed(),
	} {
		if on {
			settings = append(settings, name)
		}
	}
	slices.Sort(settings[1:])
	return strings.Join(settings, " ")
}

// fits reports whether the view's snapshots are right as far as they go.
func (t *target) fits() bool {
	return !t.forked && t.last.Location == ledger.Location(t.view) && t.last.Properties[settingsKey] == t.settings()
}

func (t *target) publishedSchemaID() int64 {
	id, _ := strconv.ParseInt(t.last.Properties[schemaKey], 10, 64)
	return id
}

func (t *target) newestSchemaID() (id int64) {
	if !t.forked {
		id = t.publishedSchemaID()
	}
	if t.latest != nil {
		id = max(id, t.latest.SchemaID)
	}
	return id
}

// outdated reports whether the schema changed after the table was opened.
func (t *target) outdated() bool { return t.newestSchemaID() > t.view.Schema.ID }

func (t *target) shown() ledger.Origin {
	if head := t.last.Head(); head != nil {
		return ledger.OriginOf(head)
	}
	return ledger.Origin{}
}

func (t *target) lag() int64 {
	switch shown := t.shown(); {
	case t.latest == nil:
		return min(shown.SnapshotID, 1)
	case shown.Is(t.latest):
		return 0
	default:
		return max(t.latest.ID-shown.SnapshotID, 1)
	}
}

func (t *target) stale() bool {
	return !t.fits() || t.lag() > 0 || t.publishedSchemaID() < t.view.Schema.ID || t.last.Properties[ledger.TagsKey] != t.tagsDigest
}

// covers reports whether the view has all that an earlier target lacked.
func (t *target) covers(earlier *target) bool {
	return t.fits() && t.publishedSchemaID() >= earlier.view.Schema.ID && t.last.Properties[ledger.TagsKey] == t.tagsDigest &&
		earlier.latest != nil && t.shown() != earlier.shown() && t.shown().SnapshotID >= earlier.latest.ID
}

// moved reports whether the table or its view has changed, which explains a missing file.
func (t *target) moved(ctx context.Context) bool {
	now, err := findTarget(ctx, t.view)
	return err == nil && (now.last.Number != t.last.Number || !now.latest.Same(t.latest) || now.tagsDigest != t.tagsDigest)
}

// Status describes a view. Its locations are empty if there is none.
type Status struct {
	Mode                       string
	Location, MetadataLocation string
	Metadata                   []byte
	Snapshot, Lag              int64
	Stale, FilesGone           bool
}

func (t *target) status() Status {
	s := Status{Mode: t.view.Options.Iceberg.Mode, Snapshot: t.shown().SnapshotID, Lag: t.lag(), Stale: t.stale()}
	if t.last.Number > 0 {
		s.Location, s.MetadataLocation, s.Metadata = t.last.Location, t.last.URL(), t.last.JSON
	}
	return s
}

// measure returns the status, and reports its lag.
func (t *target) measure() Status {
	s := t.status()
	t.view.Observer.Measure(observe.Metric{Name: observe.IcebergLag, Value: float64(s.Lag)})
	return s
}

// Inspect describes the view, and writes nothing.
func Inspect(ctx context.Context, v *gate.View) (Status, error) {
	if v.Options.Iceberg.Mode == options.NoView {
		return Status{Mode: options.NoView}, nil
	}
	t, err := findTarget(ctx, v)
	if err != nil {
		return Status{}, err
	}
	s := t.measure()
	s.Stale = s.Stale || !t.last.Announced()
	if t.last.Head() != nil {
		s.FilesGone, err = t.filesGone(ctx)
	}
	return s, err
}

// filesGone looks for the files of the current snapshot, once the table no longer keeps them for itself.
func (t *target) filesGone(ctx context.Context) (bool, error) {
	if t.last.Location != ledger.Location(t.view) {
		return true, nil
	}
	if s, err := meta.FindSnapshot(ctx, t.view, t.shown().SnapshotID); err != nil || t.shown().Is(s) {
		return false, err
	}
	group, inGroup := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	err := t.last.Files(inGroup, t.view, []*spec.Snapshot{t.last.Head()}, func(path string) {
		group.Go(func() error {
			_, err := t.view.Stat(inGroup, path)
			return err
		})
	})
	if err = cmp.Or(group.Wait(), err); errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return false, err
}
