package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
)

// A warm get should cost under one part in getTarget of a scan of 10,000,000 rows.
const getTarget = 500

func (u *upkeepBench) timeGets(ctx context.Context, dir string) error {
	table, err := loadOrders(ctx, dir, u.getRows, nil)
	if err != nil {
		return err
	}
	scanSeconds, err := timeScan(ctx, table, digestOf(initialOrders(u.getRows)))
	if err != nil {
		return err
	}
	held, err := table.Scan(ctx, nil)
	if err != nil {
		return err
	}
	latest := func() (*tarn.Scan, error) { return table.Scan(ctx, nil) }
	runtime.GC()
	if _, err := u.timeGet(ctx, latest, 1); err != nil { // fills the cache
		return err
	}
	var fresh, pinned float64
	err = profiled(u.profile("get"), func() (err error) {
		fresh, err = u.timeGet(ctx, latest, 2)
		return err
	})
	if err == nil {
		pinned, err = u.timeGet(ctx, func() (*tarn.Scan, error) { return held, nil }, 3)
	}
	if err != nil {
		return err
	}
	fmt.Printf("\nGets of whole rows among %d, median of %d; the target is under 1/%d of a scan\n", u.getRows, u.gets, getTarget)
	fmt.Printf("%-28s %10.3f ms\n", "scan", 1000*scanSeconds)
	fmt.Printf("%-28s %10.3f ms   1/%.0f\n", "get from the latest snapshot", 1000*fresh, scanSeconds/fresh)
	fmt.Printf("%-28s %10.3f ms   1/%.0f\n", "get from a held scan", 1000*pinned, scanSeconds/pinned)
	return nil
}

// timeGet returns the median time of gets, each of another key, and checks their rows.
func (u *upkeepBench) timeGet(ctx context.Context, open func() (*tarn.Scan, error), seed uint64) (float64, error) {
	schema := arrow.NewSchema(orderSchema.Fields()[:1], nil)
	ids := array.NewInt64Builder(memory.DefaultAllocator)
	times := make([]float64, u.gets)
	for i := range times {
		id := mix(seed<<32|uint64(i)) % uint64(u.getRows)
		var got, want digest
		want.add(newOrder(id, initial))
		started := time.Now()
		scan, err := open()
		if err != nil {
			return 0, err
		}
		ids.Append(int64(id))
		for batch, err := range scan.Get(ctx, array.NewRecordBatch(schema, []arrow.Array{ids.NewArray()}, 1)) {
			if err == nil {
				err = got.addBatch(batch)
			}
			if err != nil {
				return 0, err
			}
		}
		if times[i] = time.Since(started).Seconds(); got != want {
			return 0, fmt.Errorf("the get of id %d gave %d rows, and not its own alone", id, got.rows)
		}
	}
	slices.Sort(times)
	return median(times), nil
}
