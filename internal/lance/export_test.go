package lance

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func dataset(columns string) Dataset {
	return Dataset{Name: "t", Columns: must.Get(types.ParseFields(columns)), Version: 3, Memory: 1 << 20}
}

func int64s(values ...int64) arrow.Array {
	return column.FromValues(arrow.PrimitiveTypes.Int64, values)
}

func rowsOf(columns ...arrow.Array) iter.Seq2[column.Batch, error] {
	return func(yield func(column.Batch, error) bool) {
		yield(column.Batch{Columns: columns, Rows: columns[0].Len()}, nil)
	}
}

func exportTo(ctx context.Context, dst store.Store) error {
	_, err := Export(ctx, dst, dataset("id BIGINT"), rowsOf(int64s(1, 2)))
	return err
}

func filesIn(s store.Reader, dir string) (paths []string) {
	for info, err := range s.List(context.Background(), dir) {
		if must.Do(err); info.IsDir {
			paths = append(paths, filesIn(s, dir+"/"+info.Name)...)
		} else {
			paths = append(paths, dir+"/"+info.Name)
		}
	}
	return paths
}

// readOnly fails the test at any write.
func readOnly(t *testing.T, s store.Store) store.Store {
	return storetest.Watch(s, func(op storetest.Op) error {
		if op.Method != "Get" && op.Method != "List" {
			t.Errorf("%s of %s, want only reads", op.Method, op.Name)
		}
		return nil
	})
}

func catalogManifest(keysAndValues ...string) []byte {
	m := message{}.int(3, 1)
	for pair := range slices.Chunk(keysAndValues, 2) {
		m = m.bytes(19, message{}.text(1, pair[0]).text(2, pair[1]))
	}
	file := append(binary.LittleEndian.AppendUint32([]byte("before"), uint32(len(m))), m...)
	return appendEnding(appendUint64s(file, int64(len("before"))), 2)
}

func putCatalog(s store.Store, name string, file []byte) {
	must.Do(s.Put(context.Background(), catalogDir+"/"+versionsDir+"/"+name, file))
}

func TestAnyFlagOfACatalogRefusesBeforeAWrite(t *testing.T) {
	for _, key := range catalogFlagKeys {
		for _, mask := range []string{"1", "9223372036854775808", "18446744073709551616", "-1", "0x0", ""} {
			dst := store.Memory()
			putCatalog(dst, manifestName(1), catalogManifest("owner", "x", key, mask))
			must.Fail(t, exportTo(t.Context(), readOnly(t, dst)), errs.Incompatible, key)
		}
	}
}

func TestOnlyTheLatestVersionOfACatalogCounts(t *testing.T) {
	bare := func(version int64) string { return fmt.Sprint(version, manifestSuffix) }
	for _, name := range []func(int64) string{manifestName, bare} {
		dst := store.Memory()
		putCatalog(dst, name(9), catalogManifest(catalogFlagKeys[0], "1"))
		must.Fail(t, exportTo(t.Context(), dst), errs.Incompatible, "found 1")
		putCatalog(dst, name(10), catalogManifest(catalogFlagKeys[0], "0"))
		must.Do(exportTo(t.Context(), dst))
	}
}

func TestADamagedCatalogIsNamed(t *testing.T) {
	file := catalogManifest(catalogFlagKeys[1], "1")
	for i := range file {
		dst := store.Memory()
		putCatalog(dst, manifestName(1), file[:i])
		must.Fail(t, exportTo(t.Context(), readOnly(t, dst)), errs.Corrupt, manifestName(1))

		// A manifest has no checksum, so a changed byte may go unseen.
		changed := slices.Clone(file)
		changed[i] ^= 0xff
		putCatalog(dst, manifestName(1), changed)
		if err := checkCatalog(t.Context(), dst); err != nil && !errors.Is(err, errs.Incompatible) {
			must.Fail(t, err, errs.Corrupt, manifestName(1))
		}
	}
}

func TestWhatAppearsDuringAnExportStopsIt(t *testing.T) {
	theirs := "t.lance/_versions/" + manifestName(1)
	for kind, meanwhile := range map[error]func(store.Store){
		errs.Incompatible: func(s store.Store) { putCatalog(s, manifestName(1), catalogManifest(catalogFlagKeys[1], "2")) },
		errs.Exists:       func(s store.Store) { must.Do(s.Put(t.Context(), theirs, nil)) },
	} {
		dst := store.Memory()
		err := exportTo(t.Context(), storetest.Watch(dst, func(op storetest.Op) error {
			if op.Method == "Commit" {
				meanwhile(dst)
			}
			return nil
		}))
		must.Fail(t, err, kind, "Lance")
		var want []string
		if errors.Is(kind, errs.Exists) {
			want = []string{theirs}
		}
		if left := filesIn(dst, "t.lance"); !slices.Equal(left, want) {
			t.Errorf("%v left %q", err, left)
		}
	}
}

func TestOnlyAKilledExportMayBeInTheWay(t *testing.T) {
	for path, free := range map[string]bool{"data/x.lance": true, "_versions/1.manifest": false, ".lance-reserved": false} {
		dst := store.Memory()
		must.Do(dst.Put(t.Context(), "t.lance/"+path, nil))
		if free {
			must.Do(exportTo(t.Context(), dst))
		} else {
			must.Fail(t, exportTo(t.Context(), readOnly(t, dst)), errs.Exists, "t.lance")
		}
	}
}

func TestAFaultLeavesNothingOrSaysThatItMay(t *testing.T) {
	fault := errors.New("fault")
	for at := 1; ; at++ {
		dst, calls := store.Memory(), 0
		var failed storetest.Op
		err := exportTo(t.Context(), storetest.Watch(dst, func(op storetest.Op) error {
			if calls++; calls == at {
				failed = op
				return fault
			}
			return nil
		}))
		if calls < at {
			must.Do(err)
			return
		}
		unclear := failed.Method == "Commit" && strings.HasSuffix(failed.Name, manifestSuffix)
		left := filesIn(dst, "t.lance")
		if !errors.Is(err, fault) || errors.Is(err, errs.OutcomeUnknown) != unclear || len(left) > 0 != unclear {
			t.Errorf("a fault at %+v gave %v, and left %q", failed, err, left)
		}
	}
}

func TestAFailedScanLeavesNoDirectory(t *testing.T) {
	dir := t.TempDir()
	_, err := Export(t.Context(), store.Disk(dir), dataset("id BIGINT"), func(yield func(column.Batch, error) bool) {
		if yield(column.Batch{Columns: []arrow.Array{int64s(1)}, Rows: 1}, nil) {
			yield(column.Batch{}, context.Canceled)
		}
	})
	if left := must.Get(os.ReadDir(dir)); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestWhatLanceCannotHoldIsRefused(t *testing.T) {
	for columns, mentions := range map[string]string{
		"a ARRAY<ROW<m MAP<INT, INT>>>": `"a.item.m"`, "b MULTISET<INT>": "MULTISET", "_rowid BIGINT": "reserves", `"a.b" INT`: "dot",
	} {
		_, err := Export(t.Context(), readOnly(t, store.Memory()), dataset(columns), nil)
		must.Fail(t, err, errs.Unsupported, mentions)
	}
	for _, name := range []string{"", "..", "a/b", "a$b", "a\nb"} {
		_, err := Export(t.Context(), readOnly(t, store.Memory()), Dataset{Name: name}, nil)
		must.Fail(t, err, errs.Invalid, "cannot name")
	}
}
