package commit_test

import (
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
)

func TestChangedBucketCountNeedsAnOverwrite(t *testing.T) {
	inBothModes(t, func(t *testing.T, options ...string) {
		tb := newTable(options...)
		tb.upsert(file{name: "old", bucket: 1})
		tb.alter("bucket=8")
		tb.upsert(file{name: "elsewhere", partition: 1})
		_, err := tb.writer().begin(false, file{bucket: 5})
		must.Fail(t, err, errs.Conflict, "partition p=0 has files for 4 buckets, and the new rows are for 8")
		tb.overwrite(named("rescaled"))
		tb.upsert(file{name: "new", bucket: 5})
		wantEqual(t, "live", tb.live(), "elsewhere new rescaled")
	})
}

func TestLayoutChangesUnderAWriter(t *testing.T) {
	for option, want := range map[string]string{
		"bucket=8":                      "bucket changed from 4 to 8",
		"bucket-function.type=mod":      "hash function changed",
		"bucket-key=p":                  "bucket key",
		"data-file.path-directory=data": "naming of data directories changed",
		"partition.legacy-name=false":   "naming of data directories changed",
	} {
		for _, overwrite := range []bool{false, true} {
			tb := newTable()
			w := tb.writer()
			c := w.changes(overwrite, named("a"))
			tb.alter(option)
			_, err := w.apply(c)
			must.Fail(t, err, errs.Conflict, want)
			_, err = tb.writer().apply(c)
			must.Fail(t, err, errs.Conflict, want)
		}
	}
}

func TestBucketCountThatChangedAndCameBack(t *testing.T) {
	inBothModes(t, func(t *testing.T, options ...string) {
		tb := newTable(append(options, "manifest.merge-min-count=2")...)
		w := tb.writer()
		c := w.upsert(named("late"))
		tb.alter("bucket=2")
		tb.upsert(file{name: "of two", bucket: 1})
		tb.alter("bucket=4")
		_, err := w.apply(c)
		must.Fail(t, err, errs.Conflict, "files for 2 buckets")

		// A merge hides the entry behind a list row with the newest schema id.
		for i := range 3 {
			tb.upsert(file{name: named(i).name, partition: 1})
		}
		_, err = tb.writer().begin(false, named("later"))
		must.Fail(t, err, errs.Conflict, "files for 2 buckets")
	})
}

func TestPartitionRescaledWithoutASchema(t *testing.T) {
	tb := newTable(snapshotMode, writeOnly)
	tb.upsert(named("a"))
	w := tb.writer()
	rescale := tb.compaction(w, file{name: "of eight", bucket: 7}, 5, "a")
	rescale.Added[0].TotalBuckets = 8
	must.Get(w.apply(rescale))
	_, err := w.apply(w.upsert(named("b")))
	must.Fail(t, err, errs.Conflict, "files for 8 buckets")
}
