package faults

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestThirtyTwoProcessesUpsertBesideExpiry(t *testing.T) {
	for name, tt := range map[string]struct {
		in      func(*testing.T) warehouse
		options string
	}{
		"disk":             {onDisk, "bucket=2 write-only=true"},
		"disk with upkeep": {onDisk, "bucket=2 snapshot.num-retained.min=1 snapshot.num-retained.max=2"},
		// The default waits are shorter than a try on a busy server, so all the losers would return at once.
		"S3": {onS3, "bucket=1 write-only=true commit.min-retry-wait=1s commit.max-retry-wait=20s"},
	} {
		t.Run(name, func(t *testing.T) {
			w := tt.in(t)
			w.create("id INT, writer INT", "--key id", tt.options)
			want := w.race(32)
			w.wantRows(want)
			w.run("", "compact t --full")
			w.wantRows(want)
			w.run("", "expire t --keep 1")
			w.run("", "verify t --deep")
			w.wantRows(want)
		})
	}
}

// race has writers commit at once, and returns the rows that the order of their snapshots implies.
func (w warehouse) race(writers int) (want []string) {
	random := rand.New(rand.NewPCG(*seed, 0))
	processes, keys := make([]*process, writers), make([][]int, writers)
	var inputs []io.Closer
	for writer := range writers {
		// One key that all write, one of its own, and some that it shares with a few.
		keys[writer] = append(random.Perm(64)[:8], 100, 101+writer)
		p := w.command("", load)
		p.Stdin = nil
		input := must(p.StdinPipe())
		check(p.Start())
		must(io.WriteString(input, "id,writer\n"))
		for _, key := range keys[writer] {
			must(fmt.Fprintf(input, "%d,%d\n", key, writer))
		}
		processes[writer], inputs = p, append(inputs, input)
	}

	var done atomic.Bool
	var expiry sync.WaitGroup
	expiry.Go(func() {
		for !done.Load() {
			if p := w.command("", "expire t --keep 1"); p.exit() != 0 {
				w.Error(p)
			}
			time.Sleep(100 * time.Millisecond) // or it would take a core for itself
		}
	})
	for _, input := range inputs {
		check(input.Close())
	}
	writerOf := map[int64]int{}
	for writer, p := range processes {
		if p.exit() != 0 || p.said.Len() > 0 {
			w.Error(p)
		} else {
			writerOf[p.snapshot()] = writer
		}
	}
	done.Store(true)
	expiry.Wait()
	if len(writerOf) != writers {
		w.Fatalf("%d writers made %d snapshots", writers, len(writerOf))
	}

	rows := map[int]string{}
	for _, snapshot := range slices.Sorted(maps.Keys(writerOf)) {
		for _, key := range keys[writerOf[snapshot]] {
			rows[key] = fmt.Sprintf("%d,%d", key, writerOf[snapshot])
		}
	}
	return slices.Collect(maps.Values(rows))
}
