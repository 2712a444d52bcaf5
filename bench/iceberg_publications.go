package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

// publicationWindow is how many publications stand for one, since some follow a compaction.
const publicationWindow = 20

func (b *icebergBench) measurePublications(ctx context.Context) error {
	for _, kind := range []struct {
		name string
		key  []string
	}{{"upserts", []string{"id"}}, {"appends", nil}} {
		var seconds []float64
		err := profiled(b.profile(kind.name), func() (err error) {
			seconds, err = b.timePublications(ctx, filepath.Join(b.scratch, kind.name), kind.key)
			return err
		})
		if err != nil {
			return err
		}
		printSection(fmt.Sprintf("Publishing after each of %d %s of %d rows, from %d rows on", b.publications, kind.name, b.commitRows, b.keys))
		window := min(publicationWindow, b.publications/10)
		upTo := func(last int) float64 {
			times := seconds[last-window : last]
			printTime(fmt.Sprintf("Publications %d to %d", last-window+1, last), times, fmt.Sprintf("mean %.2f", 1000*mean(times)))
			return middle(times)
		}
		early, late := upTo(b.publications/10), upTo(b.publications)
		printAtMost("Late over early", late/early, 2, "x")
	}
	return nil
}

// timePublications publishes on demand, and so in the default mode, to leave the commits untimed.
func (b *icebergBench) timePublications(ctx context.Context, dir string, key []string) (seconds []float64, err error) {
	catalog, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return nil, err
	}
	columns, err := tarn.ParseColumns(orderColumns)
	if err != nil {
		return nil, err
	}
	table, err := catalog.Create(ctx, tableName, tarn.Definition{Columns: columns, Key: key})
	if err != nil {
		return nil, err
	}
	var shown int64
	rows := slices.Collect(initialOrders(b.keys))
	for commit := range b.publications {
		if err := write(ctx, table, slices.Collect(toBatches(slices.Values(rows)))); err != nil {
			return nil, err
		}
		started := time.Now()
		view, err := table.PublishIceberg(ctx)
		seconds = append(seconds, time.Since(started).Seconds())
		if err != nil {
			return nil, err
		}
		if view.Snapshot <= shown {
			return nil, fmt.Errorf("publication %d left the view at snapshot %d", commit+1, view.Snapshot)
		}
		shown, rows = view.Snapshot, rows[:0]
		for i := range b.commitRows {
			rows = append(rows, newOrder(mix(uint64(commit*b.commitRows+i))%uint64(b.keys), uint64(commit)))
		}
	}
	return seconds, nil
}
