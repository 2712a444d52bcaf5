package sim

import (
	"crypto/rand"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/google/uuid"
)

const quickSeeds = 80

var (
	seeds     = flag.Uint64("seeds", quickSeeds, "how many seeds to run")
	first     = flag.Uint64("first", 1, "the first seed")
	only      = flag.Uint64("seed", 0, "run this seed alone, and print its trace")
	replays   = flag.Uint64("replays", 6, "how many seeds to run twice")
	processes = flag.Uint64("processes", uint64(runtime.GOMAXPROCS(0)), "how many processes share a long run")
)

func TestMain(m *testing.M) {
	flag.Parse()
	runtime.GOMAXPROCS(1) // Tarn sizes its pools of workers by it, so a trace would depend on the machine
	debug.SetGCPercent(400)
	// The view's reader shares a decoder, whose channel must not belong to the first seed's bubble.
	if zstd, err := compress.GetCodec(compress.Codecs.Zstd); err == nil {
		zstd.Decode(nil, zstd.Encode(nil, []byte("warm")))
	}
	os.Exit(m.Run())
}

// simulate runs one seed. Ids and the clock are global, so only one runs in a process at a time.
func simulate(t *testing.T, seed uint64) (w *world) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		uuid.SetRand(rand.Reader)
		synctest.Test(t, func(t *testing.T) {
			w = newWorld(t, seed)
			w.run()
		})
		if w.failure != nil {
			t.Fail()
			// At once, so that a long run need not end first.
			fmt.Printf("seed %d: %v\n\treplay it with: go test ./internal/sim -run Seeds -v -seed %[1]d\n", seed, w.failure)
		}
	})
	return w
}

func TestSeeds(t *testing.T) {
	switch {
	case *only != 0:
		fmt.Println(strings.Join(simulate(t, *only).lines(), "\n"))
	case *seeds > quickSeeds && *processes > 1:
		spread(t)
	default:
		seen := map[string]int{}
		for i := range *seeds {
			for event, n := range simulate(t, *first+i).seen {
				seen[event] += n
			}
		}
		var tally []string
		for _, event := range slices.Sorted(maps.Keys(seen)) {
			tally = append(tally, fmt.Sprintf("%s %d", event, seen[event]))
		}
		fmt.Printf("%d seeds from %d: %s\n", *seeds, *first, strings.Join(tally, ", "))
		for _, event := range slices.Concat(faultNames[1:], []string{"unknown and landed", "unknown and not landed"}) {
			if seen[event] == 0 && *seeds >= quickSeeds {
				t.Errorf("no seed reached %q", event)
			}
		}
	}
}

func spread(t *testing.T) {
	var running sync.WaitGroup
	for i := range *processes {
		from, to := *seeds*i / *processes, *seeds*(i+1) / *processes
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSeeds$", "-processes=1",
			fmt.Sprint("-first=", *first+from), fmt.Sprint("-seeds=", to-from))
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		running.Go(func() {
			if err := cmd.Run(); err != nil {
				t.Errorf("seeds %d to %d: %v", *first+from, *first+to-1, err)
			}
		})
	}
	running.Wait()
}

func TestSeedReplays(t *testing.T) {
	for i := range *replays {
		seed := *first + i
		a, b := append(simulate(t, seed).lines(), "the end"), append(simulate(t, seed).lines(), "the end")
		for n := range min(len(a), len(b)) {
			if a[n] != b[n] {
				t.Errorf("seed %d: after\n%s\none run has\n%s\nand the other\n%s", seed, strings.Join(a[max(n-3, 0):n], "\n"), a[n], b[n])
				break
			}
		}
	}
}
