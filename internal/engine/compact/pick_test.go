package compact

import (
	"testing"

	"github.com/tarnlake/tarn/internal/paimon/options"
)

func defaults(t *testing.T) *options.Options {
	o, err := options.Parse(map[string]string{"target-file-size": "3200"}, true)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestUniversalPicks(t *testing.T) {
	for name, test := range map[string]struct {
		runs  []runSize
		taken int
		level int32
	}{
		"below the trigger":      {[]runSize{{0, 9}, {0, 9}, {0, 9}, {5, 1}}, 0, 0},
		"amplified":              {[]runSize{{0, 1}, {0, 10}, {3, 40}, {4, 150}, {5, 100}}, 5, 5},
		"at the trigger, spread": {[]runSize{{0, 1}, {0, 10}, {3, 40}, {4, 149}, {5, 100}}, 0, 0},
		"alike in size":          {[]runSize{{0, 100}, {0, 101}, {3, 203}, {4, 409}, {5, 9999}}, 3, 3},
		"above the trigger":      {[]runSize{{0, 1}, {1, 10}, {2, 100}, {3, 1000}, {4, 1e4}, {5, 1e5}}, 2, 1},
		"never to level 0":       {[]runSize{{0, 1}, {0, 1}, {0, 100}, {1, 1000}, {5, 1e5}}, 4, 4},
		"all on level 0":         {[]runSize{{0, 1}, {0, 1}, {0, 100}, {0, 1000}, {0, 1e5}}, 5, 5},
		"above the top level":    {[]runSize{{0, 1}, {0, 1}, {0, 1}, {0, 1}, {7, 1}}, 5, 7},
	} {
		o, level := defaults(t), int32(0)
		taken := pickUniversal(test.runs, o.Compaction)
		if taken > 0 {
			level, taken = outputLevel(test.runs, taken, o.TopLevel)
		}
		if taken != test.taken || level != test.level {
			t.Errorf("%s: got %d runs to level %d, want %d to %d", name, taken, level, test.taken, test.level)
		}
	}
}

func TestTailPicks(t *testing.T) {
	const large = 3200
	many := make([]int64, 32)
	for name, test := range map[string]struct {
		sizes        []int64
		needed, full int
	}{
		"one small file":           {[]int64{large, 1, large}, 3, 3},
		"a few":                    {[]int64{large, 1, 1}, 3, 1},
		"enough":                   {[]int64{large, 1, 1, 1, 1, 1}, 1, 1},
		"a few before a large one": {[]int64{1, 1, large, 1, 1, 1, 1, 1}, 3, 0},
		"many before a large one":  {append(many, large), 0, 0},
		"one too few":              {append(many[1:], large), 32, 0},
	} {
		if needed, full := pickTail(test.sizes, defaults(t), false), pickTail(test.sizes, defaults(t), true); needed != test.needed || full != test.full {
			t.Errorf("%s: got %d as needed and %d in full, want %d and %d", name, needed, full, test.needed, test.full)
		}
	}
}
