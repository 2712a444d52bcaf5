package main

import (
	"context"
	"fmt"
	"os"
)

func Example_runTwice() {
	dir, err := os.MkdirTemp("", "backfill")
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
	// Updated 2 rows, and added the columns [words]
	// update_before doc 1 has no count
	// update_after  doc 1 has 3 words
	// update_before doc 3 has no count
	// update_after  doc 3 has 2 words
	// Updated 2 rows, and added the columns []
	// update_before doc 1 has no count
	// update_after  doc 1 has 3 words
	// update_before doc 3 has no count
	// update_after  doc 3 has 2 words
}
