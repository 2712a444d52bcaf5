package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

func Example_runTwice() {
	dir, err := os.MkdirTemp("", "exactlyonce")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for range 2 {
		if err := run(context.Background(), dir); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// starting at offset 0
	// checkpoint 0: {"Offset":2}
	// checkpoint 1: {"Offset":4}
	// crashed before the commit
	// starting at offset 4
	// checkpoint 2: {"Offset":6}
	// checkpoint 3: {"Offset":7}
	// starting at offset 7
}

func TestEachClickIsStoredOnceBesideASecondCopyOfTheService(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	err := serve(ctx, dir, func(offset int) bool {
		if offset == 2 { // the copy does all the rest, crash included, while this one stalls
			if err := run(ctx, dir); err != nil {
				t.Error(err)
			}
		}
		return false
	})
	if err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("the service that stalled ended with %v", err)
	}

	clicks, err := openTable(ctx, dir)
	if err != nil {
		t.Fatal(err)
	}
	scan, err := clicks.Scan(ctx, nil)
	if err != nil {
		t.Fatal(err)
	}
	missing := slices.Clone(queue)
	for row, err := range tarn.Rows[click](ctx, scan) {
		at := slices.Index(missing, row)
		if err != nil || at < 0 {
			t.Fatalf("read %v once too often, or failed: %v", row, err)
		}
		missing = slices.Delete(missing, at, at+1)
	}
	if len(missing) > 0 {
		t.Errorf("the table lacks %v", missing)
	}
}
