// Package iceberg holds the Iceberg view of Tarn's tables against four readers: PyIceberg, DuckDB,
// iceberg-go and Java Iceberg. Run ../install iceberg java python before it.
package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/interop"
)

const checkout = "../.."

const (
	positionDeletes = "position-deletes"
	deletionVectors = "deletion-vectors"
	noDeletes       = "no-deletes"
)

var (
	modes = []string{positionDeletes, deletionVectors, noDeletes}

	pyiceberg, duckdb, icebergGo, javaIceberg *interop.Peer
	javaPaimon, pypaimon                      *interop.Peer
	readers                                   []*interop.Peer

	scratch string // lasts as long as the suite
)

// A missing peer fails the suite: a skip would pass for proof.
func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "tarn-iceberg"); err != nil {
		log.Fatal(err)
	}
	peers := map[**interop.Peer]func(string) (*interop.Peer, error){
		&pyiceberg: interop.StartPyIceberg, &duckdb: interop.StartDuckDB,
		&icebergGo: interop.StartIcebergGo, &javaIceberg: interop.StartJavaIceberg,
		&javaPaimon: interop.StartJava, &pypaimon: interop.StartPython,
	}
	for peer, start := range peers {
		if *peer, err = start(checkout); err != nil {
			log.Fatal(err)
		}
	}
	readers = []*interop.Peer{pyiceberg, duckdb, icebergGo, javaIceberg}
	m.Run()
	err = os.RemoveAll(scratch)
	for peer := range peers {
		err = errors.Join(err, (*peer).Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachMode(t *testing.T, test func(t *testing.T, mode string)) {
	for _, mode := range modes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

// faults gives, by a reader's name, a part of the error that it is known to meet. They are asserted,
// so that the matrix in docs/compatibility.md stays true.
type faults map[string]string

const (
	wrongRows = "wrong rows"
	// notAsked stands for a fault that may or may not show.
	notAsked = "not asked"
)

// expect checks that each reader finds the wanted columns and rows, in any order, or has its known fault.
func expect(t *testing.T, v interop.View, want interop.Result, known faults) {
	t.Helper()
	for _, reader := range readers {
		if known[reader.Name()] == notAsked {
			continue
		}
		got, err := reader.ReadView(t.Context(), v)
		if err == nil {
			err = difference(got, want)
		}
		if fault, ok := known[reader.Name()]; ok && (err == nil || !strings.Contains(err.Error(), fault)) {
			t.Errorf("%s reading %s: want the fault %q, got %.600v", reader.Name(), spell(v), fault, err)
		} else if !ok && err != nil {
			t.Errorf("%s reading %s: %.600v", reader.Name(), spell(v), err)
		}
	}
}

func difference(got, want interop.Result) error {
	if !slices.Equal(got.Columns, want.Columns) {
		return fmt.Errorf("columns %q, want %q", got.Columns, want.Columns)
	}
	var missing, extra []string
	for _, row := range got.Rows {
		extra = append(extra, spell(row))
	}
	for _, row := range want.Rows {
		if at := slices.Index(extra, spell(row)); at >= 0 {
			extra = slices.Delete(extra, at, at+1)
		} else {
			missing = append(missing, spell(row))
		}
	}
	if len(missing)+len(extra) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %d, want %d\nmissing %.250s\nextra   %.250s",
		wrongRows, len(got.Rows), len(want.Rows), strings.Join(missing, " "), strings.Join(extra, " "))
}

func spell(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// rowsIn reads text such as "1 a, 2 NULL".
func rowsIn(text string) (rows []interop.Row) {
	for line := range strings.SplitSeq(text, ",") {
		var row interop.Row
		for _, cell := range strings.Fields(line) {
			if row = append(row, cell); cell == "NULL" {
				row[len(row)-1] = nil
			}
		}
		if row != nil {
			rows = append(rows, row)
		}
	}
	return rows
}

// where makes a filter that is never true of NULL. Alone, Java Iceberg's comparisons take NULL for the least value.
func where(column, op string, values ...any) []interop.Condition {
	filter := []interop.Condition{{Column: column, Op: op, Values: values}}
	if strings.HasPrefix(op, "<") {
		filter = append(filter, interop.Condition{Column: column, Op: "IS NOT NULL"})
	}
	return filter
}
