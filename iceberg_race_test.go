package tarn_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

// Java's rollback of a schema deletes its file, and that or a fast-forward gives its id to another.
func TestIcebergViewFollowsASchemaThatJavaTookBack(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		f := create(t, viewedTable)
		f.commit("1, 1")
		check(f.Alter(f.ctx, tarn.RenameColumn("v", "ours")))
		var theirs meta.Schema
		check(json.Unmarshal(f.load(meta.SchemaPath(1)), &theirs))
		f.lose(meta.SchemaPath(1))
		want := `"name":"v"`
		if replaced {
			theirs.Fields[1].Name, want = "theirs", `"name":"theirs"`
			theirs.TimeMillis++
			f.save(meta.SchemaPath(1), must(theirs.Encode()))
		}
		wantEqual(t, "stale", must(f.IcebergStatus(f.ctx)).Stale, true)
		view := must(f.PublishIceberg(f.ctx))
		if metadata := string(view.Metadata); view.Stale || !strings.Contains(metadata, want) || strings.Contains(metadata, `"ours"`) {
			t.Errorf("the view is stale (%t), or has other columns than %s: %s", view.Stale, want, metadata)
		}
		f.wantExactView()
		f.wantExactHistory()
	}
}

// Java's expiry removes a snapshot's data files first, and may stop there.
func TestIcebergViewPassesOverAPastThatIsGone(t *testing.T) {
	f := create(t, viewedTable)
	f.commit("1, 1")
	before := f.liveFiles()
	foreign, _ := f.withoutView()
	foreign.commit("1, 2")
	lost := slices.DeleteFunc(f.liveFiles(), func(name string) bool { return slices.Contains(before, name) })
	must(foreign.writer(overwrite, "3, 3").Commit(f.ctx, nil))
	f.lose(lost[0])
	must(f.PublishIceberg(f.ctx))
	f.wantExactView()
	f.wantExactHistory()
}

func TestATagThatStopsAPublicationIsNamed(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", "bucket=1"))
	f.commit("1, 1")
	f.keepAsTag("theirs", 1)
	lost := f.liveFiles()[0]
	must(f.writer(overwrite, "3, 3").Commit(f.ctx, nil))
	f.lose(lost)
	if _, err := f.PublishIceberg(f.ctx); err == nil || !strings.Contains(err.Error(), `tag "theirs"`) {
		t.Errorf("the error is %v", err)
	}
}

func TestExpiryDoesNotRestartAPublication(t *testing.T) {
	for keep, attempts := range map[int]int32{3: 1, 2: 1, 1: 2} { // 1 expires the snapshot that is being published
		f := create(t, define("id INT, v INT", "id", "", "bucket=1 write-only=true"))
		for i := range 3 {
			f.commit(fmt.Sprint("1, ", i), fmt.Sprint(10+i, ", 0"))
			must(f.PublishIceberg(f.ctx))
		}
		must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
		var tries, lists atomic.Int32
		must(f.through(storetest.Watch(f.store, func(op storetest.Op) error {
			if op.Method == "Create" && !op.Done && strings.Contains(op.Name, "/snap-") {
				lists.Add(1)
			}
			if op.Method == "Commit" && !op.Done && strings.Contains(op.Name, "metadata.json") && tries.Add(1) == 1 {
				must(f.writer(overwrite, "3, 3").Commit(f.ctx, nil))
				f.expire(keep)
			}
			return nil
		})).PublishIceberg(f.ctx))
		wantEqual(t, fmt.Sprint("manifest lists written, keeping ", keep), lists.Load(), attempts)
		f.wantExactHistory()
		must(f.PublishIceberg(f.ctx))
		f.wantExactView()
		f.wantExactHistory()
	}
}

func TestATagMadeAgainDuringItsDeletionIsPublished(t *testing.T) {
	f := create(t, viewedTable)
	f.commit("1, 1")
	must(f.CreateTag(f.ctx, "daily", nil))
	f.commit("1, 2")
	must(f.pausing("Commit", "metadata.json", func() { must(f.CreateTag(f.ctx, "daily", nil)) }).DeleteTag(f.ctx, "daily", nil))
	wantEqual(t, "the tag's snapshot", f.icebergView().Refs["daily"].SnapshotID, 2)
	f.wantExactHistory()
}

func TestAStalledPublisherLeavesAViewOff(t *testing.T) {
	f := create(t, viewedTable)
	f.commit("1, 1")
	f.pausing("Create", "snap-", func() { check(f.Alter(f.ctx, tarn.SetOption("tarn.iceberg.mode", "off"))) }).commit("2, 2")
	f.wantTidy()
}
