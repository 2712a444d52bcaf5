package interop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"testing"
	"time"

	"github.com/tarnlake/tarn/internal/paimon/cast"
)

var (
	ours         Engine = Tarn{}
	java, python *Peer
)

// A missing peer fails the suite: a skip would pass for proof.
func TestMain(m *testing.M) {
	cast.Zone = time.UTC // as for the peers
	var err error
	if java, err = StartJava(".."); err != nil {
		log.Fatal(err)
	}
	if python, err = StartPython(".."); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := errors.Join(java.Close(), python.Close()); err != nil {
		log.Fatal(err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tryCreate has e make the table in a new warehouse, and write the commits.
func tryCreate(t *testing.T, e Engine, table Table, commits ...Commit) (Table, error) {
	table.Warehouse, table.Name = t.TempDir(), "db.by_"+e.Name()
	err := e.Create(t.Context(), table)
	for i := 0; i < len(commits) && err == nil; i++ {
		err = e.Write(t.Context(), table, commits[i])
	}
	return table, err
}

func create(t *testing.T, e Engine, table Table, commits ...Commit) Table {
	t.Helper()
	table, err := tryCreate(t, e, table, commits...)
	check(t, err)
	return table
}

// expect checks that each reader finds exactly the wanted rows, in any order.
func expect(t *testing.T, table Table, q Query, want []Row, readers ...Engine) {
	t.Helper()
	for _, reader := range readers {
		if err := compare(t.Context(), reader, table, q, want); err != nil {
			t.Errorf("%s reading %s %+v: %v", reader.Name(), table.Name, q, err)
		}
	}
}

func compare(ctx context.Context, reader Engine, table Table, q Query, want []Row) error {
	got, err := reader.Read(ctx, table, q)
	if err != nil {
		return err
	}
	surplus := map[string]int{}
	for _, row := range got {
		surplus[spell(row)]++
	}
	for _, row := range want {
		surplus[spell(row)]--
	}
	var missing, extra []string
	for row, n := range surplus {
		if n < 0 {
			missing = append(missing, row)
		} else if n > 0 {
			extra = append(extra, row)
		}
	}
	if missing == nil && extra == nil {
		return nil
	}
	return fmt.Errorf("%d rows, want %d\nmissing %s\nextra   %s", len(got), len(want), sample(missing), sample(extra))
}

func sample(rows []string) string {
	slices.Sort(rows)
	return fmt.Sprintf("%d: %.400s", len(rows), rows[:min(len(rows), 3)])
}

func spell(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func where(column, op string, values ...any) Query {
	return Query{Where: []Condition{{Column: column, Op: op, Values: values}}}
}

// planned returns the files that Java would read.
func planned(t *testing.T, table Table, q Query) []File {
	t.Helper()
	return plannedBy(t, java, table, q)
}

func plannedBy(t *testing.T, peer *Peer, table Table, q Query) (files []File) {
	t.Helper()
	splits, err := peer.Plan(t.Context(), table, q)
	check(t, err)
	for _, split := range splits {
		files = append(files, split.Files...)
	}
	return files
}
