package meta

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

type files map[string]string

func (f files) store(t *testing.T) store.Store {
	s := store.Memory()
	for name, data := range f {
		if err := s.Put(t.Context(), name, []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// history holds the snapshots first to last, each committed at the second of its id.
func history(first, last int64) files {
	f := files{}
	for id := first; id <= last; id++ {
		s := Snapshot{Version: Version, ID: id, BaseManifestList: "b", DeltaManifestList: "d", CommitKind: CommitAppend, TimeMillis: 1000 * id}
		f[SnapshotPath(id)] = string(must.Get(s.Encode()))
	}
	return f
}

const plainSchema = `{"version":3,"id":0,"fields":[{"id":0,"name":"p","type":"INT"},{"id":1,"name":"k","type":"INT"}],` +
	`"highestFieldId":1,"partitionKeys":["p"],"primaryKeys":["k","p"],"options":{}}`

func TestOldSchemaVersionsImplyDefaults(t *testing.T) {
	for _, tt := range []struct {
		version, stored, format string
		bucket                  int32
	}{
		{``, `{}`, "orc", 1},
		{`"version":1,`, `{"bucket":"7","file.format":"parquet"}`, "parquet", 7},
		{`"version":2,`, `{}`, "orc", -1},
		{`"version":3,`, `{}`, "", -1},
	} {
		text := strings.NewReplacer(`"version":3,`, tt.version, `{}`, tt.stored).Replace(plainSchema)
		s := must.Get(LatestSchema(t.Context(), files{SchemaPath(0): text}.store(t)))
		if o := must.Get(options.Parse(s.Options, true)); o.Bucket != tt.bucket || s.Options["file.format"] != tt.format {
			t.Errorf("%s: got bucket %d and %v", text, o.Bucket, s.Options)
		}
	}
}

func TestKeysLeaveOutPartitionColumns(t *testing.T) {
	s := must.Get(LatestSchema(t.Context(), files{SchemaPath(0): plainSchema}.store(t)))
	var got string
	for _, fields := range [][]types.Field{s.KeyFields(), s.BucketFields(), s.FileFields(false)} {
		for _, f := range fields {
			got += fmt.Sprintf("%s:%d ", f.Name, f.ID)
		}
		got += "| "
	}
	if want := "k:1 | k:1 | _KEY_k:1073741824 _SEQUENCE_NUMBER:2147483646 _VALUE_KIND:2147483645 p:0 k:1 | "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDamagedSchemas(t *testing.T) {
	for _, tt := range []struct {
		old, new string
		kind     error
	}{
		{plainSchema, "", errs.Corrupt},
		{plainSchema, "null", errs.Corrupt},
		{`"options":{}}`, `"opt`, errs.Corrupt},
		{`"options":{}`, `"options":null`, errs.Corrupt},
		{`"options":{}`, `"options":{"bucket-key":"x"}`, errs.Corrupt},
		{`"id":0,"fields"`, `"id":4,"fields"`, errs.Corrupt},
		{`"id":1`, `"id":0`, errs.Corrupt},
		{`["k","p"]`, `["x"]`, errs.Corrupt},
		{`["k","p"]`, `["p"]`, errs.Corrupt},
		{`"version":3`, `"version":4`, errs.Unsupported},
	} {
		_, err := LatestSchema(t.Context(), files{SchemaPath(0): strings.Replace(plainSchema, tt.old, tt.new, 1)}.store(t))
		must.Fail(t, err, tt.kind, "schema/schema-0")
	}
}

func TestEncodingKeepsText(t *testing.T) {
	s := must.Get(LatestSchema(t.Context(), files{SchemaPath(0): plainSchema}.store(t)))
	s.Comment = "\"\\\n\x01<&>\u2028é"
	encoded := string(must.Get(s.Encode()))
	if want := "\"comment\" : \"\\\"\\\\\\n\\u0001<&>\u2028é\""; !strings.Contains(encoded, want) {
		t.Errorf("%s lacks %s", encoded, want)
	}
}

func TestHintsAreNotTrusted(t *testing.T) {
	for _, latest := range []string{"", "0", "-1", "junk", "3", "5", "29", "30", "30\n", "31", "99999999999999999999"} {
		for _, earliest := range []string{"", "2", "5", "junk", "99"} {
			f := history(5, 30)
			maps.Copy(f, files{LatestHint: latest, EarliestHint: earliest, "snapshot/.snapshot-31.tmp": "", "snapshot/snapshot-031": ""})
			r := f.store(t)
			if first, last := must.Get(EarliestSnapshotID(t.Context(), r)), must.Get(LatestSnapshot(t.Context(), r)).ID; first != 5 || last != 30 {
				t.Errorf("hints %q and %q: got %d to %d, want 5 to 30", earliest, latest, first, last)
			}
		}
	}
}

func TestAStalledWritersSnapshotIsNotTheLatest(t *testing.T) {
	f := history(5, 7)
	maps.Copy(f, history(2, 2))
	maps.Copy(f, files{LatestHint: "2", EarliestHint: "5"})
	if got := must.Get(LatestSnapshot(t.Context(), f.store(t))); got.ID != 7 {
		t.Errorf("got snapshot %d, want 7", got.ID)
	}
}

func TestLostSnapshotsAreDamageAndNotAnOlderTable(t *testing.T) {
	if s, err := LatestSnapshot(t.Context(), store.Memory()); s != nil || err != nil {
		t.Errorf("an empty table gives %v, %v", s, err)
	}
	_, err := LatestSnapshot(t.Context(), files{LatestHint: "3"}.store(t))
	must.Fail(t, err, errs.Corrupt, "snapshot/snapshot-3")

	whole := history(3, 3)[SnapshotPath(3)]
	for _, text := range []string{"", "{}", whole[:40], history(2, 2)[SnapshotPath(2)], strings.Replace(whole, `"b"`, `"../b"`, 1)} {
		f := history(1, 2)
		f[SnapshotPath(3)] = text
		_, err := LatestSnapshot(t.Context(), f.store(t))
		must.Fail(t, err, errs.Corrupt, "snapshot/snapshot-3")
	}
}

func TestTimeTravel(t *testing.T) {
	ctx, f := t.Context(), history(3, 9)
	r := f.store(t)
	for millis, want := range map[int64]int64{3000: 3, 3999: 3, 4000: 4, 8500: 8, 1e9: 9} {
		if got := must.Get(SnapshotAt(ctx, r, time.UnixMilli(millis))); got.ID != want {
			t.Errorf("at %d ms: got snapshot %d, want %d", millis, got.ID, want)
		}
	}
	_, err := SnapshotAt(ctx, r, time.UnixMilli(2999))
	must.Fail(t, err, errs.NotFound, "have expired")
	_, err = ReadSnapshot(ctx, r, 2)
	must.Fail(t, err, errs.NotFound, "snapshot 2 has expired; the table has 3 to 9")
	_, err = ReadSnapshot(ctx, r, 10)
	must.Fail(t, err, errs.NotFound, "snapshot 10 does not exist")
	delete(f, SnapshotPath(5))
	_, err = ReadSnapshot(ctx, f.store(t), 5)
	must.Fail(t, err, errs.Corrupt, "snapshot/snapshot-5")
}

func TestTagsAndConsumers(t *testing.T) {
	ctx := t.Context()
	r := files{"tag/tag-monday": history(2, 2)[SnapshotPath(2)], "consumer/consumer-b": `{"nextSnapshot":4}`, "consumer/consumer-a": `{"nextSnapshot":9}`}.store(t)
	_, err := ReadTag(ctx, r, "mondy")
	must.Fail(t, err, errs.NotFound, `did you mean "monday"`)
	_, err = ReadTag(ctx, r, "x/../../snapshot/snapshot-1")
	must.Fail(t, err, errs.Invalid, "not a tag name")
	if got := must.Get(Consumers(ctx, r)); !slices.Equal(got, []Consumer{{ID: "a", NextSnapshot: 9}, {ID: "b", NextSnapshot: 4}}) {
		t.Errorf("got consumers %v", got)
	}
	_, err = Consumers(ctx, files{"consumer/consumer-a": "{}"}.store(t))
	must.Fail(t, err, errs.Corrupt, "consumer/consumer-a")
}
