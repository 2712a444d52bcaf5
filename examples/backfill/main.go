// Backfill adds a computed column to a table in ./warehouse without rewriting the other columns, and
// then reads from the change feed which rows that changed.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

type doc struct {
	ID   int64
	Lang string
	Text string
}

func main() {
	if err := run(context.Background(), "warehouse"); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	cat, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return err
	}
	def, err := tarn.DefinitionOf[doc]()
	if err != nil {
		return err
	}
	def.Lineage = true // rows get ids, so a column can be written apart from them
	docs, err := cat.CreateIfNotExists(ctx, "corpus.docs", def)
	if err != nil {
		return err
	}
	loaded, err := load(ctx, docs, []doc{{1, "en", "a small lake"}, {2, "de", "ein Bergsee"}, {3, "en", "still water"}})
	if err != nil {
		return err
	}
	if err := backfill(ctx, docs); err != nil {
		return err
	}
	return printChanges(ctx, docs, loaded)
}

// load overwrites, so that every run starts from the same rows.
func load(ctx context.Context, docs *tarn.Table, rows []doc) (_ tarn.Snapshot, err error) {
	w, err := docs.NewWriter(ctx, &tarn.WriteOptions{Overwrite: true})
	if err != nil {
		return tarn.Snapshot{}, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if err := tarn.WriteRows(ctx, w, rows); err != nil {
		return tarn.Snapshot{}, err
	}
	return w.Commit(ctx, nil)
}

// backfill counts the words of the English documents. The rows stream, so the table may be of any size.
func backfill(ctx context.Context, docs *tarn.Table) error {
	english, err := docs.Scan(ctx, &tarn.ScanOptions{Filter: tarn.Eq("lang", "en")})
	if err != nil {
		return err
	}
	type count struct {
		ID    int64
		Words int // the new column
	}
	counts := func(yield func(count, error) bool) {
		for d, err := range tarn.Rows[doc](ctx, english) {
			if !yield(count{d.ID, len(strings.Fields(d.Text))}, err) {
				return
			}
		}
	}
	merged, err := docs.Merge(ctx, tarn.BatchesOf(counts), &tarn.MergeOptions{On: []string{"id"}})
	if err != nil {
		return err
	}
	fmt.Printf("Updated %d rows, and added the columns %v\n", merged.Updated, merged.AddedColumns)
	return nil
}

func printChanges(ctx context.Context, docs *tarn.Table, since tarn.Snapshot) error {
	feed, err := docs.Changes(ctx, &tarn.ChangeOptions{From: since.ID})
	if err != nil {
		return err
	}
	type change struct {
		Kind  tarn.RowKind `tarn:"_change_type"`
		ID    int64
		Words *int // nil for NULL
	}
	for c, err := range tarn.Rows[change](ctx, feed) {
		switch {
		case err != nil:
			return err
		case c.Words == nil:
			fmt.Printf("%-13s doc %d has no count\n", c.Kind, c.ID)
		default:
			fmt.Printf("%-13s doc %d has %d words\n", c.Kind, c.ID, *c.Words)
		}
	}
	return nil
}
