package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn/bench/worker"
)

func TestCheckNoticesWrongRows(t *testing.T) {
	command := python("bench", "library.py", "")
	if _, err := os.Stat(command[0]); err != nil {
		t.Fatal("needs interop/install bench")
	}
	p, err := startProcess(command)
	if err != nil {
		t.Fatal(err)
	}
	defer p.stop()
	l := &library{dir: t.TempDir(), process: p}
	save := func(name string, rows ...order) string {
		path := filepath.Join(l.dir, name+".arrows")
		if err := worker.WriteStream(path, orderSchema, toBatches(slices.Values(rows))); err != nil {
			t.Fatal(err)
		}
		return path
	}
	kept, old, overtaken, newest, added := newOrder(1, 1), newOrder(2, 1), newOrder(2, 2), newOrder(2, 3), newOrder(3, 2)
	writes := []string{save("load", kept, old), save("upserts", overtaken, added, newest)}
	altered, keptSwapped, addedSwapped := added, kept, added
	altered.note += "!"
	keptSwapped.note, addedSwapped.note = added.note, kept.note
	for name, rows := range map[string][]order{
		"right":    {added, newest, kept},
		"stale":    {added, overtaken, kept},
		"altered":  {altered, newest, kept},
		"swapped":  {addedSwapped, newest, keptSwapped},
		"short":    {added, newest},
		"repeated": {added, newest, newest},
		"unmerged": {added, newest, kept, old},
	} {
		err := l.check(t.Context(), save(name, rows...), writes, []string{"id"})
		if name == "right" && err != nil || name != "right" && !errors.Is(err, errWrongRows) {
			t.Errorf("%s rows: %v", name, err)
		}
	}
}

func TestEveryTargetHasItsContenders(t *testing.T) {
	r := new(results)
	for _, w := range workloads {
		for _, d := range corpora {
			for _, who := range contenders {
				if w.enters(d.name, who.name) {
					r.Cells = append(r.Cells, cell{Workload: w.name, Corpus: d.name, Contender: who.name, Seconds: []float64{1}})
				}
			}
		}
	}
	for _, target := range targets {
		if len(target.figures(r)) == 0 {
			t.Errorf("%s: nothing measures %q", target.workload, target.measure)
		}
	}
}

func TestSpeedIsOverTheFastestPeer(t *testing.T) {
	r := new(results)
	add := func(corpus, who string, c cell) {
		c.Workload, c.Corpus, c.Contender = "upserts", corpus, who
		r.merge([]cell{c})
	}
	add("orders", "tarn", cell{Seconds: []float64{100}})
	add("orders", "tarn", cell{Seconds: []float64{9, 2, 1}})
	add("orders", "pylance", cell{Seconds: []float64{12}})
	add("orders", "deltalake", cell{Seconds: []float64{40}})
	add("orders", "pyiceberg", cell{Failure: "it broke"})
	add("narrow", "tarn", cell{Seconds: []float64{2}})
	add("narrow", "pylance", cell{Failure: "stopped", StoppedAt: 30})
	target := speed("upserts", "them", 10, upserters...)
	figures := target.figures(r)
	if want := []figure{{"orders", 6, false}, {"narrow", 15, true}}; !slices.Equal(figures, want) {
		t.Errorf("figures are %v, want %v", figures, want)
	}
	if verdict := target.verdict(figures); verdict != "missed on 1 of 2" {
		t.Errorf("the verdict is %q", verdict)
	}
	if text := r.figuresText(); !strings.Contains(text, "| pyiceberg | it broke |") {
		t.Errorf("the failure is not reported:\n%s", text)
	}
}

func TestReplaceMarked(t *testing.T) {
	const page = "a\n<!-- bench: one -->\nold\n<!-- bench: end -->\nb\n<!-- bench: two -->\nkept\n<!-- bench: end -->\n"
	if got, err := replaceMarked(page, "one", "new\n"); err != nil || got != strings.Replace(page, "old", "new", 1) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := replaceMarked(page, "three", ""); err == nil {
		t.Error("missing markers went unnoticed")
	}
}

func TestProxyCountsRequestsInFlight(t *testing.T) {
	const together = 3
	var arrived, answered sync.WaitGroup
	arrived.Add(together)
	back := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	}))
	defer back.Close()
	to, err := url.Parse(back.URL)
	if err != nil {
		t.Fatal(err)
	}
	p := newProxy(to)
	p.begin(0)
	for range together {
		answered.Go(func() {
			p.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPut, back.URL, strings.NewReader("12345")))
		})
	}
	answered.Wait()
	if got := p.end(); got.Requests != together || got.PeakInFlight != together || got.Sent != 5*together || got.MeanInFlight > together {
		t.Errorf("counted %+v", got)
	}
}
