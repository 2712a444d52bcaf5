package meta

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

func publishedTable(t *testing.T, dir string) store.Reader {
	return store.Disk(shareddata.Path(t, "paimon/warehouse/"+dir))
}

// members decodes a JSON object exactly, without the members that are null or empty descriptions.
func members(t *testing.T, data []byte) (object map[string]any) {
	data = regexp.MustCompile(`,\s*"(description|comment)" : ""`).ReplaceAll(data, nil)
	data = regexp.MustCompile(`("commitIdentifier" : )"(\d+)"`).ReplaceAll(data, []byte("$1$2"))
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(object, func(_ string, v any) bool { return v == nil })
	return object
}

func TestPublishedFilesLoseNothing(t *testing.T) {
	dirs := must.Get(filepath.Glob(filepath.Join(shareddata.Path(t, "paimon/warehouse"), "*.db", "*")))
	if len(dirs) < 40 {
		t.Fatalf("found only %d tables", len(dirs))
	}
	ctx := t.Context()
	for _, dir := range dirs {
		r := store.Disk(dir)
		compare := func(name string, encoded []byte, ignored ...string) {
			got, want := members(t, encoded), members(t, must.Get(r.Get(ctx, name)))
			for _, key := range ignored {
				delete(want, key)
			}
			for key := range want {
				if !reflect.DeepEqual(got[key], want[key]) {
					t.Errorf("%s/%s: %s is %v, want %v", dir, name, key, got[key], want[key])
				}
			}
		}
		for _, id := range must.Get(SchemaIDs(ctx, r)) {
			s := must.Get(ReadSchema(ctx, r, id))
			if _, err := options.Parse(s.Options, s.Keyed()); err != nil {
				t.Errorf("%s: %v", dir, err)
			}
			var respelt []string
			if s.Version < Version {
				respelt = append(respelt, "options") // they gain the defaults that the version implies
			}
			if s.Version == 1 {
				respelt = append(respelt, "fields") // STRING was VARCHAR(2147483647)
			}
			compare(SchemaPath(id), must.Get(s.Encode()), respelt...)
		}
		ids := must.Get(SnapshotIDs(ctx, r))
		for _, id := range ids {
			compare(SnapshotPath(id), must.Get(must.Get(ReadSnapshot(ctx, r, id)).Encode()), "logOffsets")
		}
		if latest := must.Get(LatestSnapshot(ctx, r)); latest.ID != ids[len(ids)-1] || must.Get(EarliestSnapshotID(ctx, r)) != ids[0] {
			t.Errorf("%s: the latest or earliest snapshot is not that of %v", dir, ids)
		}
	}
}

func TestFilesAreLaidOutAsJavas(t *testing.T) {
	ctx, r := t.Context(), publishedTable(t, "pk.db/v2_tag_branch")
	for _, id := range must.Get(SnapshotIDs(ctx, r)) {
		if got, want := must.Get(must.Get(ReadSnapshot(ctx, r, id)).Encode()), must.Get(r.Get(ctx, SnapshotPath(id))); !bytes.Equal(got, want) {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	// Java's options are in the order of a hash table.
	const last = `"options" : {`
	got, _, _ := bytes.Cut(must.Get(must.Get(ReadSchema(ctx, r, 0)).Encode()), []byte(last))
	if want := must.Get(os.ReadFile(shareddata.Path(t, "paimon/warehouse/pk.db/v2_tag_branch/schema/schema-0"))); !bytes.HasPrefix(want, append(got, last...)) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPublishedTags(t *testing.T) {
	for dir, name := range map[string]string{"pk.db/v2_tag_branch": "fallback-base", "orc.db/pk_dv_tag_retained": "1"} {
		ctx, r := t.Context(), publishedTable(t, dir)
		if names := must.Get(TagNames(ctx, r)); len(names) != 1 || names[0] != name {
			t.Errorf("%s has tags %q, want %q", dir, names, name)
		}
		if tagged := must.Get(ReadTag(ctx, r, name)); !tagged.Same(must.Get(ReadSnapshot(ctx, r, tagged.ID))) {
			t.Errorf("%s: the tag differs from snapshot %d", dir, tagged.ID)
		}
	}
}
