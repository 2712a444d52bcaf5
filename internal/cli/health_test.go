package cli

import (
	"strings"
	"testing"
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
		d := description{Key: strings.Fields(test.key), Options: map[string]string{"bucket": test.buckets}, contents: &contents{LargestBucket: test.largest}}
		if got := d.bucketWarning(); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
