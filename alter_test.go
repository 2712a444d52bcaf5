package tarn_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

// change sets each KEY=VALUE, and unsets each bare KEY.
func (f fixture) change(options string) error {
	var changes []tarn.Alteration
	for option := range strings.FieldsSeq(options) {
		if key, value, ok := strings.Cut(option, "="); ok {
			changes = append(changes, tarn.SetOption(key, value))
		} else {
			changes = append(changes, tarn.UnsetOption(key))
		}
	}
	return f.Alter(f.ctx, changes...)
}

func TestAlterOptions(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", "snapshot.num-retained.min=2 sequence.generation.mode=snapshot"))
	f.wantMetadata("options", "key value", "bucket 4", "snapshot.num-retained.min 2", "snapshot.time-retained 1 d", "write.sequence-number-init-mode snapshot")
	f.alter(1, `{"options": {"bucket": "4", "snapshot.num-retained.min": "2", "their.kept": "x", "their.dropped": "y"}}`)
	check(f.change("bucket-key=id bucket-function.type=mod"))
	f.commit("1, 1")
	check(f.change("snapshot.num-retained.max=5 their.dropped sequence.generation.mode=scan"))
	check(f.change("bucket-key=id write-only")) // changes nothing
	f.wantMetadata("options", "key value", "bucket 4", "bucket-key id", "bucket-function.type mod",
		"snapshot.num-retained.min 2", "snapshot.num-retained.max 5", "their.kept x", "write.sequence-number-init-mode scan")
	f.wantMetadata("schemas", "id", "0", "1", "2", "3")
	f.wantMetadata("snapshots", "id", "1")
	f.want(nil, "1 1")

	both := define("id INT", "id", "", "sequence.generation.mode=scan write.sequence-number-init-mode=snapshot")
	wantError(t, errorOf(f.catalog.Create(f.ctx, "db.u", both)), tarn.ErrInvalid, "another name")
}

func TestAlterRefuses(t *testing.T) {
	const columns = "p INT, id INT, v INT"
	empty := create(t, define(columns, "p id", "p", ""))
	keyed := create(t, define(columns, "p id", "p", "deduplicate.ignore-delete=true ignore-update-before=true"))
	deleted, appended := create(t, define(columns, "p id", "p", "")), create(t, define(columns, "", "p", ""))
	vectors, lineage := create(t, define(columns, "", "", "deletion-vectors.enabled=true")), create(t, withLineage(define(columns, "", "", "")))
	for _, f := range []fixture{keyed, deleted, appended, vectors, lineage} {
		f.commit("1, 1, 1")
	}
	deleted.commit("-D 1, 1, 1")
	for _, tt := range []struct {
		f        fixture
		options  string
		kind     error
		mentions string
	}{
		{keyed, "write-only=true bucket-key=id", tarn.ErrInvalid, "bucket-key cannot be changed once"},
		{keyed, "merge-engine=aggregation", tarn.ErrInvalid, "merge-engine cannot be changed once"},
		{keyed, "merge-engine", tarn.ErrInvalid, "merge-engine cannot be changed once"},
		{keyed, "bucket-function.type=mod", tarn.ErrInvalid, "cannot be changed once"},
		{keyed, "data-file.path-directory=data", tarn.ErrInvalid, "cannot be changed once"},
		{keyed, "partition.default-name=none", tarn.ErrInvalid, "names directories"},
		{keyed, "partition.legacy-name=false", tarn.ErrInvalid, "names directories"},
		{keyed, "bucket", tarn.ErrInvalid, "cannot be unset"},
		{keyed, "bucket=-1", tarn.ErrInvalid, "to or from -1"},
		{appended, "bucket=2", tarn.ErrInvalid, "to or from -1"},
		{keyed, "ignore-delete=false", tarn.ErrInvalid, "switched off"},
		{keyed, "deduplicate.ignore-delete", tarn.ErrInvalid, "switched off"},
		{keyed, "ignore-update-before", tarn.ErrInvalid, "switched off"},
		{deleted, "ignore-delete=true", tarn.ErrInvalid, "would come back"},
		{vectors, "deletion-vectors.enabled=false", tarn.ErrInvalid, "would come back"},
		{lineage, "deletion-vectors.enabled", tarn.ErrInvalid, "would come back"},
		{appended, "streaming-read-overwrite=true", tarn.ErrInvalid, "needs a table with a key"},
		{empty, "tarn.reader-feature-flags=0", tarn.ErrInvalid, "features"},
		{empty, "tarn.writer-feature-flags", tarn.ErrInvalid, "features"},
		{empty, "type=table", tarn.ErrInvalid, "type cannot be changed"},
		{empty, "buckt=2", tarn.ErrInvalid, `did you mean "bucket"`},
		{empty, "buckt", tarn.ErrInvalid, `did you mean "bucket"`},
		{empty, "bucket=0", tarn.ErrInvalid, "positive"},
		{empty, "bucket-key=v", tarn.ErrInvalid, "not part of the key"},
		{empty, "bucket-key=absent", tarn.ErrInvalid, "does not exist"},
		{empty, "snapshot.num-retained.max=5", tarn.ErrInvalid, "below"},
		{empty, "sequence.generation.mode=fast", tarn.ErrInvalid, "scan, snapshot"},
		{empty, "bucket=-1 dynamic-bucket.max-buckets=0", tarn.ErrUnsupported, "dynamic buckets"},
		{empty, "merge-engine=aggregation fields.v.aggregate-function=hll_sketch", tarn.ErrUnsupported, "hll_sketch"},
		{keyed, "sequence.field=v", tarn.ErrInvalid, "once the table has data"},
		{keyed, "bucket=-2", tarn.ErrUnsupported, "bucket"},
		{keyed, "file.format=orc", tarn.ErrUnsupported, "file.format"},
		{keyed, "changelog-producer=full-compaction", tarn.ErrUnsupported, "changelog-producer"},
	} {
		wantError(t, tt.f.change(tt.options), tt.kind, tt.mentions)
		tt.f.wantMetadata("schemas", "id", "0")
	}
	wantError(t, empty.Alter(t.Context(), tarn.Alteration{}), tarn.ErrInvalid, "zero Alteration")
}

func TestRacingAltersAllLand(t *testing.T) {
	f := create(t, define("id INT", "", "", ""))
	var racers sync.WaitGroup
	for _, option := range numbered(8, "sink.racer-%d=on") {
		racers.Go(func() { check(f.through(f.store).change(option)) })
	}
	racers.Wait()
	f.wantMetadata("options", "key", append(numbered(8, "sink.racer-%d"), "snapshot.time-retained")...)
	f.wantMetadata("schemas", "id", append(numbered(8, "%d"), "0")...)
}

func TestAlterChecksAgainAfterALostRace(t *testing.T) {
	f := create(t, define("id INT", "id", "", ""))
	rival := sync.OnceFunc(func() {
		check(f.change("write-only=true"))
		f.commit("1")
	})
	loser := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Create" {
			rival()
		}
		return nil
	}))
	wantError(t, loser.change("bucket-function.type=mod"), tarn.ErrInvalid, "once the table has data")
	f.wantMetadata("options", "key", "bucket", "snapshot.time-retained", "write-only")
}

func TestAlterAfterAnUnclearFailure(t *testing.T) {
	lost := errors.New("the connection was lost")
	for _, tt := range []struct {
		stored, readable bool
		want             error
	}{{true, true, nil}, {false, true, lost}, {true, false, tarn.ErrOutcomeUnknown}} {
		f := create(t, define("id INT", "", "", ""))
		err := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
			if strings.HasSuffix(op.Name, "schema-1") && (op.Method == "Commit" && op.Done == tt.stored || op.Method == "Get" && !tt.readable) {
				return lost
			}
			return nil
		})).change("write-only=true")
		if !errors.Is(err, tt.want) {
			t.Errorf("%+v: got %v", tt, err)
		}
		wantEqual(t, "stored", must(f.Definition(f.ctx)).Options["write-only"] == "true", tt.stored)
	}
}

func TestChangedBucketCountKeepsAKeyInOneBucket(t *testing.T) {
	for _, mode := range []string{"", "sequence.generation.mode=snapshot write-only=true"} {
		f := create(t, define("p INT, id INT, v INT", "p id", "p", "bucket=2 "+mode))
		upsert := func(rows ...string) error { return errorOf(f.writer(nil, rows...).Commit(f.ctx, nil)) }
		wantEach := func(p, v int) {
			t.Helper()
			for id := 1; id <= 12; id++ {
				f.want(where("p = ? AND id = ?", p, id), fmt.Sprint(p, id, v))
			}
		}
		check(upsert(numbered(12, "1, %d, 0")...))
		stale := f.writer(nil, "1, 1, 9")
		check(f.change("bucket=5"))
		wantError(t, errorOf(stale.Commit(f.ctx, nil)), tarn.ErrConflict, "bucket changed from 2 to 5")
		wantError(t, upsert("1, 1, 9"), tarn.ErrConflict, "load --overwrite")
		check(upsert(numbered(12, "2, %d, 0")...))
		wantError(t, upsert("1, 1, 9", "2, 1, 9"), tarn.ErrConflict, "partition p=1")
		wantEach(1, 0)
		wantEach(2, 0)

		must(f.writer(overwrite, numbered(12, "1, %d, 1")...).Commit(f.ctx, nil))
		check(upsert(numbered(12, "1, %d, 2")...))
		wantEach(1, 2)
		f.wantMetadata("partitions", "partition total_buckets", "p=1 5", "p=2 5")
		wantEqual(t, "rows", must(must(f.Scan(f.ctx, nil)).Count(f.ctx)), 24)
	}
}

func TestWriteOnlyUpsertInSnapshotModeOpensNoEarlierManifest(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", "write-only=true"))
	var latest int64
	upsert := func(why string, scans bool) {
		t.Helper()
		earlier := must(rowsOf(f.ctx, must(f.Metadata(f.ctx, "manifests", &tarn.ScanOptions{Columns: []string{"name"}}))))
		watched, opened := f.watchManifests()
		latest = watched.commit(numbered(9, fmt.Sprintf("%%d, %d", latest+1))...).ID
		f.want(nil, numbered(9, fmt.Sprintf("%%d %d", latest))...)
		got := slices.DeleteFunc(opened(), func(name string) bool { return !slices.Contains(earlier, name) })
		wantEqual(t, "earlier manifests were opened "+why, len(got) > 0, scans)
	}
	upsert("in an empty table", false)
	upsert("in scan mode", true)
	check(f.change("sequence.generation.mode=snapshot"))
	upsert("after the switch", true)
	upsert("after the bootstrap", false)
	check(f.change("target-file-size=64mb"))
	upsert("under a new schema", false)

	f.editJSON(meta.SnapshotPath(latest), meta.SnapshotPath(latest), func(s map[string]any) { delete(s, "properties") })
	upsert("after a peer dropped the property", true)
	upsert("after the second bootstrap", false)
}
