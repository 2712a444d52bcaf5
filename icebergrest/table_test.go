package icebergrest

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

const tableT = "/v1/namespaces/db/tables/t"

type loadResult struct {
	Location string `json:"metadata-location"`
	Metadata map[string]any
	Config   map[string]string
}

func (f fixture) load(path string) (result loadResult, etag string) {
	f.Helper()
	header := f.get(path, &result)
	return result, header.Get("ETag")
}

func (r loadResult) snapshots() (ids []float64) {
	for _, s := range r.Metadata["snapshots"].([]any) {
		ids = append(ids, s.(map[string]any)["snapshot-id"].(float64))
	}
	slices.Sort(ids)
	return ids
}

func TestALoadBringsTheViewUpToDate(t *testing.T) {
	f := newFixture(t, store.Disk(t.TempDir()), nil, "db.t")
	f.want("HEAD "+tableT, 204, "")
	if view := must(f.table("db.t").IcebergStatus(t.Context())); view.Location != "" {
		t.Errorf("HEAD published %s", view.Location)
	}
	_, etag := f.load(tableT + "?snapshots=refs")
	for id := range int64(2) {
		f.commit("db.t")
		if w := f.do("GET "+tableT, "If-None-Match: "+etag); w.Code != 200 {
			t.Errorf("got %d after a commit", w.Code)
		}
		var got, want loadResult
		got, etag = f.load(tableT)
		view := must(f.table("db.t").IcebergStatus(t.Context()))
		want.Location, want.Config = view.MetadataLocation, map[string]string{}
		f.check(json.Unmarshal(view.Metadata, &want.Metadata))
		if view.Stale || view.Snapshot != id+1 || !reflect.DeepEqual(got, want) {
			t.Errorf("after commit %d the view is at %d; got %v, want %v", id+1, view.Snapshot, got, want)
		}
		for _, held := range []string{etag, `"other", W/` + etag, "*"} {
			f.want("GET "+tableT, 304, "", "If-None-Match: "+held)
		}
	}

	must(f.catalog.Drop(t.Context(), "db.t", nil))
	f.wantFailure("GET "+tableT, 404, "NoSuchTableException", "If-None-Match: "+etag)
}

func TestOnlyReferencedSnapshots(t *testing.T) {
	f := newFixture(t, store.Disk(t.TempDir()), nil, "db.t")
	for range 3 {
		f.commit("db.t")
		f.load(tableT)
	}
	must(f.table("db.t").CreateTag(t.Context(), "first", &tarn.CreateTagOptions{Snapshot: 1}))
	all, allTag := f.load(tableT + "?snapshots=all")
	refs, refsTag := f.load(tableT + "?snapshots=refs")
	if !slices.Equal(all.snapshots(), []float64{1, 2, 3}) || !slices.Equal(refs.snapshots(), []float64{1, 3}) || allTag == refsTag {
		t.Errorf("got all %v as %s, and refs %v as %s", all.snapshots(), allTag, refs.snapshots(), refsTag)
	}
	if refs.Metadata["snapshots"] = all.Metadata["snapshots"]; !reflect.DeepEqual(refs, all) {
		t.Errorf("more than the snapshots differs: %v and %v", refs, all)
	}
	f.wantFailure("GET "+tableT+"?snapshots=some", 400, "BadRequestException")
}

func TestAViewThatLagsIsNeverServed(t *testing.T) {
	var (
		fault error
		log   strings.Builder
	)
	f := newFixture(t, storetest.Watch(store.Disk(t.TempDir()), func(op storetest.Op) error {
		if op.Method == "Create" && !op.Done {
			return fault
		}
		return nil
	}), &Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, "db.t")
	_, etag := f.load(tableT)
	f.commit("db.t")

	fault = errors.New("the disk is full")
	message := f.wantFailure("GET "+tableT, 500, "InternalServerError", "If-None-Match: "+etag)
	if !strings.Contains(message, fault.Error()) || !strings.Contains(log.String(), fault.Error()) {
		t.Errorf("answered %q and logged %q", message, &log)
	}
	fault = context.DeadlineExceeded
	f.wantFailure("GET "+tableT, 503, "ServiceUnavailableException")
	fault = nil
	if got, _ := f.load(tableT); got.Metadata["current-snapshot-id"] != 1.0 {
		t.Errorf("got %v", got)
	}

	f.check(f.table("db.t").Alter(t.Context(), tarn.SetOption("tarn.iceberg.mode", "off")))
	f.wantFailure("GET "+tableT, 406, "UnsupportedOperationException")
}

func TestLoadsSeeEveryCommitThatCameBefore(t *testing.T) {
	f := newFixture(t, store.Disk(t.TempDir()), nil, "db.t")
	var (
		committed atomic.Int64
		clients   sync.WaitGroup
	)
	for id := range int64(4) {
		f.commit("db.t")
		committed.Store(id + 1)
		for range 3 {
			clients.Go(func() {
				least := committed.Load()
				var got struct {
					Metadata struct {
						Current int64 `json:"current-snapshot-id"`
					}
				}
				if w := f.do("GET " + tableT); json.Unmarshal(w.Body.Bytes(), &got) != nil || got.Metadata.Current < least {
					t.Errorf("after commit %d: got %d %s", least, w.Code, w.Body)
				}
			})
		}
	}
	clients.Wait()
}
