package cli

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/cli/output"
)

func TestLargeBucketsAreWarnedOf(t *testing.T) {
	for _, test := range []struct {
		key, buckets string
		largest      int64
		want         string
	}{
		{"id", "4", 2 << 30, ""},
		{"id", "4", 3 << 30, "3.0 GiB, which makes compactions slow; 'tarn compact --buckets 32'"},
		{"id", "-1", 3 << 30, ""},
		{"", "4", 3 << 30, ""},
	} {
		d := description{Key: strings.Fields(test.key), Options: map[string]string{"bucket": test.buckets}, contents: &contents{health: health{LargestBucket: test.largest}}}
		if got := d.bucketWarning(); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestHealthIsDrawn(t *testing.T) {
	small, large := sql.Null[string]{V: "day=1", Valid: true}, sql.Null[string]{V: "day=2", Valid: true}
	files := []storedFile{
		{small, 0, 0, 100, 2}, {small, 0, 0, 100, 2}, {small, 0, 5, 100, 2}, {small, 0, 5, 100, 2},
		{large, 9, 5, 910, 12},
	}
	for bucket := range int32(9) {
		files = append(files, storedFile{large, bucket, 0, 10, 12})
	}
	var h health
	if err := h.readFiles(func(yield func(storedFile, error) bool) {
		for _, f := range files {
			yield(f, nil)
		}
	}, true); err != nil {
		t.Fatal(err)
	}
	page := output.Page{Screen: output.Screen{Width: 36}}
	h.draw(&page)
	if want := `
Levels
  level  files     size
      0     11    290 B  ■■■
      5      3  1.1 KiB  ■■■■■■■■■■■
  A read merges up to 3 sorted runs
  in a bucket.

Buckets of the largest partition,
day=2
  bucket  files   size
       9      1  910 B  ■■■■■■■■■■■■
       0      1   10 B  ■
       1      1   10 B  ■
       2      1   10 B  ■
       3      1   10 B  ■
       4      1   10 B  ■
       5      1   10 B  ■
       …      …      …
       8      1   10 B  ■
  The largest of 12 holds 10.9 times
  their mean, and 2 are empty.`; page.String() != want {
		t.Errorf("got%s\nwant%s", &page, want)
	}
}
