package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

const (
	earlyCommit = 100
	// commitWindow is how many commits stand for one: enough to span a merge of manifests or two.
	commitWindow = 60
	counterKeys  = 50
	counterTable = "bench.counters"
)

type counter struct {
	ID     int64 `tarn:"id"`
	Number int64 `tarn:"number"`
}

// counters is a table that takes one row with each commit.
type counters struct {
	dir     string
	writer  *tarn.Writer
	want    map[int64]int64
	seconds []float64 // of each commit
}

// measureCommits times the window before each commit number by one long-lived writer, and the window
// after it by a new catalog and writer for each commit, as the command has.
func (m *metadataBench) measureCommits(ctx context.Context, mode string, options map[string]string) (err error) {
	var tables [2]*counters
	for i, number := range []int{earlyCommit, m.commits} {
		if tables[i], err = newCounters(ctx, filepath.Join(m.scratch, fmt.Sprint(mode, i)), options); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, tables[i].writer.Close()) }()
		for range number - commitWindow {
			if err := tables[i].commit(ctx, false); err != nil {
				return err
			}
		}
	}
	early, late := tables[0], tables[1]
	printSection(fmt.Sprintf("One-row commits, %s mode", mode))
	for _, reopen := range []bool{false, true} {
		// The tables take turns, so that a slow spell of the disk falls on both.
		for range commitWindow {
			if err := errors.Join(early.commit(ctx, reopen), late.commit(ctx, reopen)); err != nil {
				return err
			}
		}
		writer := "one writer"
		if reopen {
			writer = "new writers"
		}
		printTime(fmt.Sprintf("%s, commit %d", writer, earlyCommit), early.window(), "")
		printTime(fmt.Sprintf("%s, commit %d", writer, m.commits), late.window(), "")
		printAtMost("ratio of medians", middle(late.window())/middle(early.window()), 2, "x")
		printAtMost("ratio of means, which count merges", mean(late.window())/mean(early.window()), 2, "x")
	}
	printTime(fmt.Sprintf("all %d commits", len(late.seconds)), late.seconds, fmt.Sprintf("mean %.2f", 1000*mean(late.seconds)))
	return errors.Join(early.check(ctx), late.check(ctx))
}

func newCounters(ctx context.Context, dir string, options map[string]string) (*counters, error) {
	catalog, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return nil, err
	}
	def, err := tarn.DefinitionOf[counter]()
	if err != nil {
		return nil, err
	}
	def.Key, def.Options = []string{"id"}, map[string]string{"bucket": "1"}
	maps.Copy(def.Options, options)
	table, err := catalog.Create(ctx, counterTable, def)
	if err != nil {
		return nil, err
	}
	c := &counters{dir: dir, want: map[int64]int64{}}
	c.writer, err = table.NewWriter(ctx, nil)
	return c, err
}

func (c *counters) open(ctx context.Context) (*tarn.Table, error) {
	catalog, err := tarn.Open(ctx, store.Disk(c.dir), nil)
	if err != nil {
		return nil, err
	}
	return catalog.Table(ctx, counterTable)
}

func (c *counters) commit(ctx context.Context, reopen bool) error {
	number := int64(len(c.seconds) + 1)
	row := counter{ID: number % counterKeys, Number: number}
	started := time.Now()
	if reopen {
		if err := c.writer.Close(); err != nil {
			return err
		}
		table, err := c.open(ctx)
		if err != nil {
			return err
		}
		writer, err := table.NewWriter(ctx, nil)
		if err != nil {
			return err
		}
		c.writer = writer
	}
	if err := tarn.WriteRows(ctx, c.writer, []counter{row}); err != nil {
		return err
	}
	_, err := c.writer.Commit(ctx, nil)
	c.seconds, c.want[row.ID] = append(c.seconds, time.Since(started).Seconds()), row.Number
	return err
}

func (c *counters) window() []float64 { return c.seconds[len(c.seconds)-commitWindow:] }

// check fails unless the table holds the last row of each key, and no other.
func (c *counters) check(ctx context.Context) error {
	table, err := c.open(ctx)
	if err != nil {
		return err
	}
	s, err := table.Scan(ctx, nil)
	if err != nil {
		return err
	}
	got, rows := map[int64]int64{}, 0
	for row, err := range tarn.Rows[counter](ctx, s) {
		if err != nil {
			return err
		}
		got[row.ID] = row.Number
		rows++
	}
	if rows != len(c.want) || !maps.Equal(got, c.want) {
		return fmt.Errorf("after %d commits the table has %d rows, %v, want %v", len(c.seconds), rows, got, c.want)
	}
	return nil
}
