package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

type description struct {
	Table       string              `json:"table"`
	Location    string              `json:"location"`
	Comment     string              `json:"comment"`
	Columns     []columnDescription `json:"columns"`
	Key         []string            `json:"key"`
	PartitionBy []string            `json:"partition_by"`
	Options     map[string]string   `json:"options"`
	*contents                       // nil where Tarn cannot read the table

	Iceberg *icebergView `json:"iceberg"` // of the table as it is now
}

type contents struct {
	Snapshot     snapshotID `json:"snapshot"`
	SnapshotTime *time.Time `json:"snapshot_time"`
	health
	Space space `json:"space"` // of the table as it is now
}

type columnDescription struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Comment string `json:"comment"`
}

// describe prints the definition even of a table whose rows Tarn cannot read, and then fails.
func (a *app) describe(ctx context.Context, table *tarn.Table, version *tarn.ScanOptions) error {
	a.watch("Reading metadata", nil)
	var refusal error
	err := a.report(func() (result, error) {
		def, err := table.Definition(ctx)
		if err != nil {
			return nil, err
		}
		d := description{
			Table: table.Name(), Location: table.Location(), Comment: def.Comment, Columns: describeColumns(def.Columns),
			Key: append([]string{}, def.Key...), PartitionBy: append([]string{}, def.PartitionBy...), Options: map[string]string{},
		}
		maps.Copy(d.Options, def.Options)
		d.Iceberg = a.describeIceberg(ctx, table)
		if err = d.readVersion(ctx, table, *version); errors.Is(err, tarn.ErrUnsupported) {
			refusal, err = err, nil
		} else if err == nil && d.bucketWarning() != "" {
			a.warnf("%s", d.bucketWarning())
		}
		return d, err
	})
	return cmp.Or(err, refusal)
}

func describeColumns(columns []tarn.Column) (described []columnDescription) {
	for _, c := range columns {
		described = append(described, columnDescription(c))
	}
	return described
}

// readVersion fills in what depends on the snapshot.
func (d *description) readVersion(ctx context.Context, table *tarn.Table, version tarn.ScanOptions) error {
	rows, err := table.Scan(ctx, &version)
	if err != nil {
		return err
	}
	d.Columns = describeColumns(rows.Columns())
	files, err := table.Metadata(ctx, "files", &version)
	if err != nil {
		return err
	}
	var c contents
	if s := files.Snapshot(); s.ID != 0 {
		c.Snapshot, c.SnapshotTime = snapshotID(s.ID), new(s.Time.UTC())
	}
	if err := c.readFiles(tarn.Rows[storedFile](ctx, files), len(d.Key) > 0); err != nil {
		return err
	}
	if err := c.readCommits(ctx, table, version, int64(c.Snapshot)); err != nil {
		return err
	}
	held, err := table.Space(ctx)
	c.Space = space(held)
	d.contents = &c
	return err
}

func (d description) String() string { return d.draw(output.Screen{}) }

func (d description) draw(screen output.Screen) string {
	var snapshot, data, stored string
	if d.contents != nil {
		snapshot, data = "none yet", output.Count(d.Files, "file")+", "+output.Size(d.Bytes)
		if d.Snapshot != 0 {
			stored = d.Space.String()
			snapshot = fmt.Sprintf("%d, committed %s (%s)", d.Snapshot, d.SnapshotTime.Local().Format(time.DateTime+" MST"), humanize.Time(*d.SnapshotTime))
		}
	}
	page := output.Page{Screen: screen}
	page.Pairs(slices.DeleteFunc([][2]string{
		{"Table", d.Table},
		{"Comment", d.Comment},
		{"Location", d.Location},
		{"Key", strings.Join(d.Key, ", ")},
		{"Partitioned by", strings.Join(d.PartitionBy, ", ")},
		{"Snapshot", snapshot},
		{"Data", data},
		{"Space", stored},
		{"Iceberg view", d.Iceberg.summary()},
	}, func(pair [2]string) bool { return pair[1] == "" }))

	var columns, options [][2]string
	for _, c := range d.Columns {
		if c.Comment != "" {
			c.Type += "  -- " + c.Comment
		}
		columns = append(columns, [2]string{c.Name, c.Type})
	}
	for _, key := range slices.Sorted(maps.Keys(d.Options)) {
		options = append(options, [2]string{key, d.Options[key]})
	}
	page.Section("Columns")
	page.Pairs(columns)
	if len(options) > 0 {
		page.Section("Options")
		page.Pairs(options)
	}
	if d.contents != nil {
		d.health.draw(&page)
	}
	return page.String()
}

// space is tarn.Space with the keys of the report.
type space struct {
	Live         int64 `json:"live"`
	History      int64 `json:"history"`
	Consumers    int64 `json:"consumers"`
	Tags         int64 `json:"tags"`
	Branches     int64 `json:"branches"`
	Iceberg      int64 `json:"iceberg"`
	Unreferenced int64 `json:"unreferenced"`
}

func (s space) String() string {
	parts := []string{output.Size(s.Live) + " live"}
	for _, part := range []struct {
		bytes int64
		why   string
	}{
		{s.History, "held by older snapshots"}, {s.Consumers, "held by consumers"}, {s.Tags, "held by tags"},
		{s.Branches, "held by branches"}, {s.Iceberg, "held by the Iceberg view"}, {s.Unreferenced, "unreferenced"},
	} {
		if part.bytes > 0 {
			parts = append(parts, output.Size(part.bytes)+" "+part.why)
		}
	}
	return strings.Join(parts, ", ")
}
