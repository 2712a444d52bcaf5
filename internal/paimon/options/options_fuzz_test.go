package options

import (
	"errors"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"bucket=4;bucket-key=a,b;target-file-size=128 mb;snapshot.time-retained=1 h",
		"metadata.stats-mode=truncate(16);fields.a.stats-mode=full;metadata.stats-mode.per.level=0:none,1:counts",
		"snapshot.num-retained.min=2;snapshot.num-retained.max=9;num-sorted-run.compaction-trigger=5;num-levels=3",
		"data-file.path-directory=data/x;file.compression=zstd;file.compression.zstd-level=3;tarn.iceberg.mode=off",
		"dynamic-bucket.target-row-num=10;changelog-producer=lookup;deletion-vectors.enabled=true;fields.a,b.sequence-group=c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stored := given(text)
		invalid := Validate(stored, []string{"a", "b", "c"})
		if invalid != nil && !errors.Is(invalid, errs.Invalid) {
			t.Fatal(invalid)
		}
		for _, keyed := range []bool{false, true} {
			if err := Check(stored, keyed, Write); err != nil && !errors.Is(err, errs.Unsupported) {
				t.Fatal(err)
			}
			o, err := Parse(stored, keyed)
			if err == nil {
				o.StatsMode("a", 1)
				o.SmallFileSize()
			} else if invalid == nil {
				t.Fatalf("a table could be made with these options, and then not opened: %v", err)
			}
		}
	})
}
