package main

import (
	"context"
	"log"
	"os"
)

func Example_runTwice() {
	dir, err := os.MkdirTemp("", "quickstart")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for range 2 {
		if err := run(context.Background(), dir); err != nil {
			log.Print(err)
		}
	}
	// Output:
	// Snapshot 1, as first written:
	//   1  open       19.99
	//   2  open        5.00
	//   3  open      120.50
	//
	// Snapshot 2, after upserting orders 2 and 4:
	//   1  open       19.99
	//   2  shipped     5.00
	//   3  open      120.50
	//   4  open       42.00
	//
	// Snapshot 3, as first written:
	//   1  open       19.99
	//   2  open        5.00
	//   3  open      120.50
	//
	// Snapshot 4, after upserting orders 2 and 4:
	//   1  open       19.99
	//   2  shipped     5.00
	//   3  open      120.50
	//   4  open       42.00
}
