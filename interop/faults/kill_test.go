package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

var kills = flag.Int("kills", 40, "how many loads to kill, at least")

func checkpoint(n int) string { return fmt.Sprint(load, "--writer w --checkpoint ", n) }

// A killer runs a command, and kills it at a moment that is about that share of its way.
type killer func(w warehouse, input, line string, share float64) *process

// byTheClock learns how long a run takes from the first, and then from those that it kills and those that get away.
func byTheClock() killer {
	var span time.Duration
	return func(w warehouse, input, line string, share float64) *process {
		p, started := w.command(input, line), time.Now()
		if check(p.Start()); span == 0 {
			p.exit()
			span = time.Since(started)
			return p
		}
		defer time.AfterFunc(time.Duration(share*float64(span)), func() { _ = p.Process.Kill() }).Stop()
		if p.exit() == 0 {
			span -= span / 4
		} else {
			span += span / 10
		}
		return p
	}
}

// byRequest kills during one of the requests that change the bucket, which may still take effect.
func byRequest() killer {
	most := 12
	return func(w warehouse, input, line string, share float64) *process {
		var sent atomic.Int64
		var p *process
		started, moment := make(chan struct{}), int64(share*float64(2*most))
		p = w.behind(when(func(r *http.Request) bool {
			return r.Method != http.MethodGet && r.Method != http.MethodHead && sent.Add(1) == 1+moment/2
		}, func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
			if <-started; moment%2 == 1 {
				server.ServeHTTP(httptest.NewRecorder(), r)
			}
			_ = p.Process.Kill()
			panic(http.ErrAbortHandler)
		})).command(input, line)
		check(p.Start())
		close(started)
		if p.exit() == 0 {
			most = int(sent.Load())
		} else {
			most++
		}
		return p
	}
}

// Kills also strike the compaction, expiry and publication that follow each commit.
func TestKilledLoadsLoseAndDoubleNothing(t *testing.T) {
	const upkeep = "snapshot.num-retained.min=1 snapshot.num-retained.max=2 num-sorted-run.compaction-trigger=3 "
	const sums = "merge-engine=aggregation fields.n.aggregate-function=sum "
	for name, tt := range map[string]struct {
		in             func(*testing.T) warehouse
		kill           killer
		flags, options string
	}{
		"appends on disk":           {onDisk, byTheClock(), "--iceberg", ""},
		"sums on disk":              {onDisk, byTheClock(), "--key id", sums + "bucket=2"},
		"sums with vectors on disk": {onDisk, byTheClock(), "--key id", sums + "deletion-vectors.enabled=true"},
		"appends on S3":             {onS3, byRequest(), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, random := tt.in(t), rand.New(rand.NewPCG(*seed, 1))
			w.create("id INT, n BIGINT", tt.flags, upkeep+tt.options)
			var want []string
			var early, late int // kills before the commit, and after it
			for n := 1; early+late < *kills/4 || early == 0 || late == 0; n++ {
				// Each load has a key of its own, and one that all share.
				rows := []string{fmt.Sprint(n, ",1"), fmt.Sprint("0,", n)}
				p := tt.kill(w, csv("id,n", rows), checkpoint(n), random.Float64())
				switch repeated := w.run(csv("id,n", rows), checkpoint(n)).snapshot() == 0; {
				case p.exit() == -1 && repeated:
					late++
				case p.exit() == -1:
					early++
				case p.exit() != 0 || !repeated:
					t.Fatalf("checkpoint %d: %s; the retry was a no-op: %t", n, p, repeated)
				}
				if want = append(want, rows...); strings.Contains(tt.options, sums) {
					want = append(want[:n-1], rows[0], fmt.Sprint("0,", n*(n+1)/2))
				}
				w.wantRows(want)
			}
			t.Logf("%d kills before the commit, and %d after it", early, late)
			w.wantCleanable()
			w.wantRows(want)
		})
	}
}

// Few kills strike while a small file is being written, so this leaves what those would.
func TestCleaningFindsTemporaryFilesInEveryDirectory(t *testing.T) {
	for _, w := range []warehouse{onDisk(t), onS3(t)} {
		w.create("id INT, p INT", "--partition-by p --key id,p --iceberg", "bucket=-1")
		w.run("id,p\n1,1\n", checkpoint(1))
		w.run("id,p\n1,1\n", checkpoint(2))
		w.run("", "tag create t kept")
		w.run("", "consumer set t reader --snapshot 1")
		before := w.files()
		for _, name := range before {
			left := path.Dir(name) + "/.tarn-KILLED.tmp"
			switch {
			case !strings.HasPrefix(name, "default.db/t/"):
			case w.bucket == "":
				check(os.WriteFile(filepath.Join(w.dir, left), nil, 0o600))
			default:
				must(client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &w.bucket, Key: &left}))
			}
		}
		littered := w.files()
		w.run("", "clean t")
		w.wantFiles(littered)
		w.run("", "clean t --older-than 0s")
		w.wantFiles(before)
	}
}

// wantCleanable checks that upkeep removes all that killed processes left in the table.
func (w warehouse) wantCleanable() {
	w.run("", "expire t --keep 1")
	w.run("", "clean t --older-than 0s")
	w.run("", "verify t --deep")
	live := w.run("", "show t files").out.String()
	for _, name := range w.files() {
		name, inTable := strings.CutPrefix(name, "default.db/t/")
		if inTable && (strings.HasSuffix(name, ".tmp") || strings.Contains(name, "tarn-expiry/") || strings.HasPrefix(name, "bucket-") && !strings.Contains(live, name)) {
			w.Errorf("%s was left", name)
		}
	}
}
