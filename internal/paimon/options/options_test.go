package options

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
)

// given reads "a=1;b=2".
func given(text string) map[string]string {
	stored := map[string]string{}
	for pair := range strings.SplitSeq(text, ";") {
		key, value, _ := strings.Cut(pair, "=")
		stored[key] = value
	}
	return stored
}

func TestEveryKeyOfJavaHasARuleAndItsType(t *testing.T) {
	data, err := os.ReadFile("testdata/java-keys.tsv")
	if err != nil {
		t.Fatal(err)
	}
	samples := map[string][]string{"Boolean": {"true"}, "Integer": {"20"}, "Long": {"20"}, "Double": {"0.5"}, "MemorySize": {"1 mb"}, "Duration": {"1 h"}}
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		name, javaType, _ := strings.Cut(line, "\t")
		k, ok := lookup(name)
		if !ok {
			t.Errorf("%s has no rule", name)
			continue
		}
		good := samples[javaType]
		if javaType[0] == '[' {
			good = strings.Split(strings.Trim(javaType, "[]"), "|")
		}
		for _, value := range good {
			if err := validate(name, value, nil); err != nil {
				t.Errorf("Java reads this, but: %v", err)
			}
		}
		// A value that Java cannot read could lock it out of the table.
		if good != nil && k.name == name && k.rule.write.allows("junk") && validate(name, "junk", nil) == nil {
			t.Errorf("%s, of type %s, takes any value", name, javaType)
		}
	}
}

func TestTheTableOfRulesIsWellFormed(t *testing.T) {
	seen := map[string]bool{}
	for _, k := range knownKeys() {
		if seen[k.name] || kinds[k.kind] == nil || strings.Count(k.name, "*") > 1 {
			t.Errorf("%s is repeated, or has an unknown kind or two stars", k.name)
		}
		seen[k.name] = true
	}
}

func TestRefusalsNameTheOption(t *testing.T) {
	const never = Write + 1
	for option, from := range map[string]Access{
		"pk-clustering-override=true": ReadFiles,
		"bucket=-2":                   Write, "bucket=-02": Write, "postpone.merge-on-read=true": Read, "manifest.format=orc": ReadFiles, "type=format-table": ReadFiles,
		"data-file.path-directory=../x": ReadFiles, "data-file.path-directory=/x": ReadFiles,
		"data-file.path-directory=s3://b/x": ReadFiles, "data-file.path-directory=snapshot": ReadFiles,

		"chain-table.enabled=true": Read, "scan.fallback-branch=b": Read, "scan.primary-branch=b": Read, "branch=b": Read,
		"scan.snapshot-id=1": Read, "scan.mode=compacted-full": Read, "query-auth.enabled=true": Read,

		"changelog-producer=full-compaction": Write, "file.format=orc": Write,
		"file.compression=lzo": Write, "fields.a.default-value=1": Write, "data-file.prefix=../": Write,
		"metadata.iceberg.storage=table-location": Write,

		"merge-engine=Deduplicate": never, "pk-clustering-override=false": never, "row-tracking.enabled=true": never, "branch=main": never, "bucket=2": never,
		"merge-engine=aggregation": never, "sequence.field=ts": never, "rowkind.field=op": never,
		"write-buffer-size=1gb": never, "data-file.path-directory=data": never, "someone.elses.option=1": never,
	} {
		name, _, _ := strings.Cut(option, "=")
		for access := ReadFiles; access <= Write; access++ {
			err := Check(given(option), true, access)
			if access < from && err != nil || access >= from && (!errors.Is(err, errs.Unsupported) || !strings.Contains(err.Error(), name)) {
				t.Errorf("%s, access %d: got %v", option, access, err)
			}
		}
	}
	if err := Check(given("merge-engine=aggregation"), false, Write); err != nil {
		t.Errorf("a table without a key merges nothing, but: %v", err)
	}
}

func TestValidateSaysWhatIsWrong(t *testing.T) {
	for options, want := range map[string]string{
		"buckets=4":                            `unknown option "buckets"; did you mean "bucket"?`,
		"merge_engine=deduplicate":             `did you mean "merge-engine"?`,
		"Bucket=4":                             `did you mean "bucket"?`,
		"fields.name.stat-mode=none":           `did you mean "fields.name.stats-mode"?`,
		"fields.nmae.stats-mode=none":          `no column "nmae"; did you mean "name"?`,
		"merge-engine=dedupicate":              `did you mean "deduplicate"?`,
		"data-file.external-paths.weights=1,x": "want a 32-bit integer",
		"global-index.external-path=dir":       "want a URL",
		"bucket=0":                             "want a positive number",
		"bucket=4.0":                           "want a 32-bit integer",
		"write-only=yes":                       "want true or false",
		"target-file-size=128MiB":              "want a size such as 128mb",
		"target-file-size=0":                   "above 0",
		"commit.timeout=1h30m":                 "want a duration",
		"metadata.stats-mode=truncate(0)":      "truncate(n)",
		"num-levels=1":                         "at least 2",
		"snapshot.num-retained.max=5":          "below snapshot.num-retained.min, which is 10",
	} {
		if err := Validate(given(options), []string{"id", "name"}); !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", options, err, want)
		}
	}
}

func TestDefaultsAreJavas(t *testing.T) {
	keyed, _ := Parse(nil, true)
	plain, _ := Parse(nil, false)
	if keyed.Bucket != NoFixedBuckets || !keyed.LegacyPartitionNames || keyed.TopLevel != 5 || !keyed.DynamicPartitionOverwrite ||
		keyed.TargetFileSize != 128<<20 || plain.TargetFileSize != 256<<20 || keyed.StatsMode("a", 0) != (StatsMode{true, true, 16}) {
		t.Errorf("got %+v", keyed)
	}
}

func TestParse(t *testing.T) {
	o, err := Parse(given("bucket-key=b,a;target-file-size= 8 KB;commit.timeout=2 min;commit.min-retry-wait=7;"+
		"deduplicate.ignore-delete=True;num-sorted-run.compaction-trigger=9;"+
		"metadata.stats-mode=full;metadata.stats-mode.per.level=0:none, 1:counts;fields.a.stats-mode=Truncate(3)"), true)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(o.BucketKey, []string{"b", "a"}) || o.TargetFileSize != 8<<10 || o.CommitTimeout != 2*time.Minute ||
		o.CommitMinWait != 7*time.Millisecond || !o.IgnoreDelete || o.TopLevel != 9 {
		t.Errorf("got %+v", o)
	}
	modes := []StatsMode{o.StatsMode("a", 0), o.StatsMode("b", 0), o.StatsMode("b", 1), o.StatsMode("b", 2)}
	if want := []StatsMode{{true, true, 3}, {}, {Counts: true}, {true, true, 0}}; !slices.Equal(modes, want) {
		t.Errorf("got statistics modes %v, want %v", modes, want)
	}
	if _, err := Parse(given("bucket=many"), true); !errors.Is(err, errs.Corrupt) {
		t.Errorf("a stored value that cannot be read gives %v", err)
	}
}
