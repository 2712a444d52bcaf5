package tarn_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// dynamic returns a table whose buckets take two keys each.
func dynamic(t *testing.T, options string) fixture {
	return create(t, define("id BIGINT, v STRING", "id", "", "bucket=-1 dynamic-bucket.target-row-num=2 "+options))
}

func (f fixture) wantIndexed() {
	f.t.Helper()
	_, err := f.Verify(f.ctx, thorough)
	if orphans := must(f.Clean(f.ctx, anyAge)).Files; err != nil || len(orphans) > 0 {
		f.t.Errorf("verifying: %v; orphans: %q", err, orphans)
	}
}

// wantBuckets takes the rows of each bucket, between commas.
func (f fixture) wantBuckets(buckets ...string) {
	f.t.Helper()
	var all []string
	for bucket, rows := range buckets {
		own := strings.FieldsFunc(rows, func(r rune) bool { return r == ',' })
		f.want(&tarn.ScanOptions{Bucket: &bucket}, own...)
		all = append(all, own...)
	}
	f.want(nil, all...)
	f.wantIndexed()
}

func (f fixture) hashIndexes() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.stored())), func(name string) bool { return !strings.HasPrefix(name, "index/") })
}

func TestAKeyReturnsToItsDynamicBucket(t *testing.T) {
	for _, options := range []string{"", "write-only=true", "write-only=true write.sequence-number-init-mode=snapshot"} {
		f := dynamic(t, options)
		f.commit(`5, "a"`, `3, "a"`, `9, "a"`)
		f.commit(`1, "b"`, `7, "b"`, `-D 5`)
		must(f.Compact(f.ctx, fully))
		before := f.hashIndexes()
		f.commit(`9, "c"`, `5, "c"`)
		f.wantBuckets("3 a,5 c", "1 b,9 c", "7 b")
		wantEqual(t, "index files after a commit of known keys", len(f.hashIndexes()), len(before))
		f.wantChanges(since(2), "5 c insert", "9 a update_before", "9 c update_after")
		f.want(where("id = 7"), "7 b")
		f.expire(1)
		wantEqual(t, "index files after expiry", len(f.hashIndexes()), 3)
	}
}

func TestAWriterThatLostItsBucketsIsRerouted(t *testing.T) {
	f := dynamic(t, "")
	late := f.pausing("Create", "snapshot-1", func() { f.commit(`3, "first"`, `4, "first"`, `1, "first"`) })
	late.commit(`1, "late"`, `2, "late"`, `-D 3`)
	f.wantBuckets("4 first", "1 late,2 late")

	strict := dynamic(t, "commit.max-retries=0")
	part := must(strict.writer(nil, `1, "late"`).Prepare(f.ctx))
	strict.commit(`2, "first"`)
	wantError(t, errorOf(strict.CommitPrepared(f.ctx, []tarn.Prepared{part}, nil)), tarn.ErrConflict, "hash index")
}

func TestRowsThatCanStayKeepTheirFiles(t *testing.T) {
	f := dynamic(t, "")
	part := must(f.writer(nil, `1, "late"`).Prepare(f.ctx))
	prepared := f.stored()
	f.commit(`2, "first"`)
	must(f.CommitPrepared(f.ctx, []tarn.Prepared{part}, nil))
	f.wantBuckets("1 late,2 first")
	wantEqual(t, "the prepared file is live", slices.ContainsFunc(f.liveFiles(), func(path string) bool { return prepared[path] > 0 }), true)
}

// Java finds a bucket by the hash alone, so it would send one of the keys astray.
func TestKeysWithOneHashShareABucket(t *testing.T) {
	fields, seen := []types.Field{{Type: must(types.Parse("BIGINT"))}}, map[int32]int64{}
	var a, b int64
	for a == 0 {
		b += 1<<32 + 7919
		hash := binrow.Hash(binrow.Encode(fields, []types.Value{types.IntValue(b)}))
		a, seen[hash] = seen[hash], b
	}
	f := dynamic(t, "")
	parts := []tarn.Prepared{
		must(f.writer(nil, `1, "x"`, `2, "x"`, fmt.Sprint(a, `, "a"`)).Prepare(f.ctx)),
		must(f.writer(nil, fmt.Sprint(b, `, "b"`)).Prepare(f.ctx)),
	}
	must(f.CommitPrepared(f.ctx, parts, nil))
	f.wantBuckets("1 x,2 x", fmt.Sprintf("%d a,%d b", a, b))
}

func TestAReroutedPartIsCommittedOnce(t *testing.T) {
	f := create(t, define("id BIGINT, v INT", "id", "", "bucket=-1 dynamic-bucket.target-row-num=1 merge-engine=aggregation fields.v.aggregate-function=sum"))
	parts := []tarn.Prepared{must(f.writer(nil, "1, 10").Prepare(f.ctx))}
	f.commit("2, 1", "1, 1")
	twin := f.pausing("Create", "snapshot-2", func() { must(f.CommitPrepared(f.ctx, parts, nil)) })
	wantError(t, errorOf(twin.CommitPrepared(f.ctx, parts, nil)), tarn.ErrConflict, "committed before")
	f.want(nil, "1 11", "2 1")
}

func TestAnUpdateDoesNotReviveAKeyThatLeftItsBucket(t *testing.T) {
	f := dynamic(t, "")
	f.commit(`1, "a"`, `2, "a"`, `3, "a"`)
	slow := f.pausing("ReadAt", "bucket-1", func() { must(f.writer(overwrite, `9, "new"`).Commit(f.ctx, nil)) })
	wantEqual(t, "updated rows", must(slow.setWhere("v", "b", "id = 3")).Updated, 0)
	f.wantBuckets("9 new")
	wantEqual(t, "updated rows", must(f.setWhere("v", "b", "id = 9")).Updated, 1)
	f.wantBuckets("9 b")
}

func TestRowsThatAreRewrittenStayInTheirBuckets(t *testing.T) {
	f := dynamic(t, "merge-engine=partial-update")
	f.commit(`1, "a"`, `2, "a"`, `3, "a"`)
	must(f.setWhere("v", nil, "id > 1"))
	must(f.deleteWhere("id = 1"))
	f.wantBuckets("2 NULL", "3 NULL")
}

func TestAnIndexThatExpiresUnderAWriter(t *testing.T) {
	f := dynamic(t, "")
	f.commit(`1, "a"`)
	f.pausing("ReadAt", "index/", func() {
		f.commit(`2, "b"`)
		f.expire(1)
	}).commit(`3, "c"`, `2, "c"`)
	f.wantBuckets("1 a,2 c", "3 c")
}

func TestALoadBeyondTheBudgetIsPlacedInPortions(t *testing.T) {
	const keys = 12_000
	f := createIn(t, store.Memory(), &tarn.Options{Memory: 256 << 10, TempDir: t.TempDir()},
		define("id BIGINT, v INT", "id", "", "bucket=-1 dynamic-bucket.target-row-num=5000"))
	w := f.writer(nil)
	for _, format := range []string{"%d, 1", "%d, 2"} {
		for rows := range slices.Chunk(numbered(keys, format), 1500) {
			check(w.Write(f.ctx, batchOf(w.Schema(), rows...)))
		}
	}
	wantEqual(t, "index files before the commit", len(f.hashIndexes()), 3)
	f.commit("12000, 3")
	must(w.Commit(f.ctx, nil))
	f.want(nil, numbered(keys, "%d 2")...)
	check(f.writer(nil, numbered(2*keys, "%d, 4")[keys+9000:]...).Close())
	f.wantIndexed()
}

func TestEveryNaNHasOneDynamicBucket(t *testing.T) {
	f := create(t, define("id DOUBLE, v INT", "id", "", "bucket=-1 dynamic-bucket.target-row-num=1"))
	for i, bits := range []uint64{0x7ff8000000000000, 0x7ff8000000000001, 0xfff8000000000123} {
		w := f.writer(nil)
		batch := batchOf(w.Schema(), fmt.Sprint("0, ", i))
		binary.LittleEndian.PutUint64(batch.Column(0).Data().Buffers()[1].Bytes(), bits)
		check(w.Write(f.ctx, batch))
		must(w.Commit(f.ctx, nil))
	}
	f.wantBuckets("NaN 2")
}

func TestADamagedHashIndexIsNamed(t *testing.T) {
	sound := dynamic(t, "")
	sound.commit(`1, "a"`, `2, "a"`, `3, "a"`, `4, "a"`)
	names := sound.hashIndexes()
	first, second := sound.load(names[0]), sound.load(names[1])
	for _, test := range []struct {
		first, second []byte
		verify        string
		stopsWriters  bool
	}{
		{second, first, "puts in bucket", false},
		{make([]byte, 8), second, "lacks", false},
		{first, first, "both bucket", true},
		{first[:5], second, names[0], true},
	} {
		f := sound.clone()
		f.save(names[0], test.first)
		f.save(names[1], test.second)
		wantError(t, errorOf(f.Verify(f.ctx, nil)), tarn.ErrCorrupt, test.verify)
		if test.stopsWriters {
			wantError(t, errorOf(f.writer(nil, numbered(4, `%d, "b"`)...).Commit(f.ctx, nil)), tarn.ErrCorrupt, test.verify)
		}
	}

	f := sound.clone()
	f.lose(names[1])
	wantError(t, errorOf(f.writer(nil, `3, "b"`).Commit(f.ctx, nil)), tarn.ErrCorrupt, names[1])
	f.editSnapshot(1, map[string]any{"indexManifest": nil})
	f = f.through(f.store)
	wantError(t, errorOf(f.writer(nil, `3, "b"`).Commit(f.ctx, nil)), tarn.ErrUnsupported, "no hash index")
	must(f.writer(overwrite, `3, "b"`).Commit(f.ctx, nil))
	f.want(nil, "3 b")
}

func TestReroutingSurvivesAFaultAtAnyCall(t *testing.T) {
	base := dynamic(t, "")
	parts := []tarn.Prepared{must(base.writer(nil, `1, "late"`).Prepare(base.ctx))}
	base.commit(`2, "a"`, `3, "a"`, `1, "a"`)
	for n, failed := int64(1), true; failed; n++ {
		var calls atomic.Int64
		var armed atomic.Bool
		f := base.clone()
		faulty := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
			if armed.Load() && !op.Done && calls.Add(1) == n {
				return errors.New("injected")
			}
			return nil
		}))
		armed.Store(true)
		if _, err := faulty.CommitPrepared(f.ctx, parts, nil); err != nil {
			must(f.CommitPrepared(f.ctx, parts, nil))
		}
		failed = calls.Load() >= n
		f.want(nil, "1 late", "2 a", "3 a")
		must(f.Verify(f.ctx, nil))
	}
}

// Java's compaction lists the merged older files after the newer ones.
func TestABucketOfAnAppendTableIsReadInTheOrderOfWriting(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "", "", "bucket=1 bucket-key=id write-only=true"))
	f.commit(`1, "newer"`)
	f.editEntries(1, func(e *manifest.Entry) { e.File.MinSequence, e.File.MaxSequence = 7, 7 })
	f.commit(`1, "older"`)
	f.editEntries(2, func(e *manifest.Entry) { e.File.MinSequence, e.File.MaxSequence = 0, 0 })
	f = f.through(f.store)
	f.want(&tarn.ScanOptions{Limit: 1}, "1 older")
}
