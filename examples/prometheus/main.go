// Command prometheus upserts a row every second, and serves Tarn's metrics at /metrics.
//
// It is a module of its own, so that Tarn does not depend on Prometheus.
package main

import (
	"context"
	"flag"
	"log"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

type heartbeat struct {
	Service string `tarn:"service,key"`
	At      time.Time
}

func main() {
	dir := flag.String("warehouse", "warehouse", "the warehouse's folder")
	address := flag.String("listen", "127.0.0.1:2112", "where to serve /metrics")
	flag.Parse()

	ctx := context.Background()
	table, err := open(ctx, *dir, &tarn.Options{Logger: slog.Default(), Metrics: hook(prometheus.DefaultRegisterer)})
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/metrics", promhttp.Handler())
	go func() { log.Fatal(http.ListenAndServe(*address, nil)) }()
	for now := range time.Tick(time.Second) {
		if err := beat(ctx, table, now); err != nil {
			log.Fatal(err)
		}
	}
}

func open(ctx context.Context, dir string, opts *tarn.Options) (*tarn.Table, error) {
	catalog, err := tarn.Open(ctx, store.Disk(dir), opts)
	if err != nil {
		return nil, err
	}
	def, err := tarn.DefinitionOf[heartbeat]()
	if err != nil {
		return nil, err
	}
	def.Iceberg = true
	return catalog.CreateIfNotExists(ctx, "heartbeats", def)
}

func beat(ctx context.Context, table *tarn.Table, now time.Time) error {
	w, err := table.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = w.Close() }()
	if err := tarn.WriteRows(ctx, w, []heartbeat{{"example", now.Truncate(time.Second)}}); err != nil {
		return err
	}
	_, err = w.Commit(ctx, nil)
	return err
}
