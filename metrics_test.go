package tarn_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

type metricLog struct {
	mu  sync.Mutex
	all []tarn.Metric
}

func (l *metricLog) add(m tarn.Metric) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, m)
}

// take returns the metrics of one name and table since the last call. A time shows only as positive.
func (l *metricLog) take(name, table string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var found []string
	l.all = slices.DeleteFunc(l.all, func(m tarn.Metric) bool {
		if m.Name != name || m.Table != table {
			return false
		}
		text := fmt.Sprint(m.Value)
		if strings.HasSuffix(name, "_seconds") && m.Value > 0 {
			text = "+"
		}
		if m.Failed {
			text += "!"
		}
		found = append(found, m.Operation+text)
		return true
	})
	return strings.Join(found, " ")
}

func TestCommitsAreMeasured(t *testing.T) {
	var log metricLog
	var before func(storetest.Op) error
	inner := store.Memory()
	f := createIn(t, storetest.Watch(inner, func(op storetest.Op) error {
		if hook := before; hook != nil && op.Method == "Create" && strings.Contains(op.Name, "/t/snapshot/snapshot-") {
			before = nil
			return hook(op)
		}
		return nil
	}), &tarn.Options{Metrics: log.add}, define("id INT", "id", "", "bucket=1 num-sorted-run.compaction-trigger=9"))

	f.commit("1")
	before = func(storetest.Op) error { f.through(inner).commit("2"); return nil }
	f.commit("3")
	before = func(storetest.Op) error { return errInjected }
	wantError(t, errorOf(f.writer(nil, "4").Commit(f.ctx, nil)), errInjected, "")
	must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
	f.commit("5")

	wantEqual(t, "times", log.take("commit_seconds", "db.t"), "append+ append+ append+! compact+ append+")
	wantEqual(t, "retries", log.take("commit_retries", "db.t"), "append0 append1 append0! compact0 append0")
	wantEqual(t, "runs", log.take("sorted_runs", "db.t"), "1 3 3 2")
	wantEqual(t, "the catalog's", log.take("commit_retries", "__manifest"), "overwrite0 append0 append0")
}

func TestEveryStoreCallIsMeasured(t *testing.T) {
	var log, calls metricLog
	operations := map[string]string{"Get": "get", "ReadAt": "get", "Stat": "stat", "List": "list", "Commit": "create", "Put": "put", "Swap": "put"}
	f := createIn(t, storetest.Watch(store.Disk(t.TempDir()), func(op storetest.Op) error {
		if operation := operations[op.Method]; operation != "" && !op.Done {
			calls.add(tarn.Metric{Name: "request_seconds", Operation: operation, Value: 1})
		}
		if strings.HasSuffix(op.Name, "tag/tag-broken") {
			return errInjected
		}
		return nil
	}), &tarn.Options{Metrics: log.add}, define("id INT", "id", "", "bucket=1"))
	f.commit("1")
	f.commit("2")
	f.want(nil, "1", "2")
	must(f.Expire(f.ctx, keepOne))

	got, want := log.take("request_seconds", ""), calls.take("request_seconds", "")
	for _, operation := range operations {
		wantEqual(t, operation, strings.Count(got, operation+"+"), strings.Count(want, operation+"+"))
	}
	wantEqual(t, "deletes are measured", strings.Contains(got, "delete+"), true)
	wantEqual(t, "failures", strings.Count(got, "!"), 0)

	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Tag: "broken"})), errInjected, "")
	wantEqual(t, "failures", strings.Count(log.take("request_seconds", ""), "get+!"), 1)
}

func TestIcebergLagIsMeasured(t *testing.T) {
	var log metricLog
	f := createIn(t, store.Disk(t.TempDir()), &tarn.Options{Metrics: log.add}, define("id INT", "id", "", "bucket=1"))
	f.commit("1")
	must(f.PublishIceberg(f.ctx))
	log.take("iceberg_lag_snapshots", "db.t")
	f.commit("2")
	f.commit("3")
	must(f.IcebergStatus(f.ctx))
	wantEqual(t, "when asked", log.take("iceberg_lag_snapshots", "db.t"), "2")
	must(f.PublishIceberg(f.ctx))
	wantEqual(t, "before and after publishing", log.take("iceberg_lag_snapshots", "db.t"), "2 0")
}

func TestWorkIsLogged(t *testing.T) {
	var log strings.Builder
	f := createIn(t, store.Disk(t.TempDir()), &tarn.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, define("id INT", "id", "", "bucket=1"))
	f.commit("1")
	f.checkpoint(7, "2")
	f.checkpoint(7, "2")
	f.checkpoint(8)
	must(f.Expire(f.ctx, keepOne))
	must(f.Clean(f.ctx, nil))
	must(f.PublishIceberg(f.ctx))
	must(f.catalog.Drop(f.ctx, "db.t", nil))

	rest := log.String()
	for _, want := range []string{
		`level=INFO msg="changed the catalog" table=db.t exists=true`,
		`msg=committed table=db.t snapshot=1 kind=append files=1 retries=0 took=`,
		`msg=committed table=db.t writer=job checkpoint=7 snapshot=2 `,
		`msg="skipped a checkpoint that was committed before" table=db.t writer=job checkpoint=7`,
		`msg="recorded a checkpoint without rows" table=db.t writer=job checkpoint=8`,
		`msg="expired snapshots" table=db.t snapshots=1 files=`,
		`msg="removed orphan files" table=db.t snapshots=0 files=0 bytes=0`,
		`msg="published the Iceberg view" table=db.t snapshot=2 `,
		`msg="changed the catalog" table=db.t exists=false`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("no %s in its place in\n%s", want, &log)
		}
	}
}
