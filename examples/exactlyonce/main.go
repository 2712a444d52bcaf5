// Exactlyonce copies a queue of clicks into a table in ./warehouse. It fails halfway and starts
// again, and yet stores each click once: every commit carries the queue's offset with the rows.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

// click has no key, so a row that was written twice would be there twice.
type click struct {
	User string
	Page string
}

// queue stands for a Kafka partition, or any source that can be read again from an offset.
var queue = []click{
	{"ada", "/"}, {"bo", "/"}, {"ada", "/shop"}, {"cy", "/"}, {"bo", "/help"}, {"ada", "/cart"}, {"ada", "/pay"},
}

const (
	writerID  = "clicks-0" // the same after every restart
	batchSize = 2
)

var errCrash = errors.New("crashed before the commit")

func main() {
	if err := run(context.Background(), "warehouse"); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	err := serve(ctx, dir, func(offset int) bool { return offset == 4 })
	if errors.Is(err, errCrash) {
		fmt.Println(err)
		err = serve(ctx, dir, func(int) bool { return false })
	}
	return err
}

// serve is one life of the service. All that it knows of earlier ones is in the table.
func serve(ctx context.Context, dir string, crashes func(offset int) bool) (err error) {
	clicks, err := openTable(ctx, dir)
	if err != nil {
		return err
	}
	last, err := clicks.LastCheckpoint(ctx, writerID)
	if err != nil {
		return err
	}
	var position struct{ Offset int }
	if last.Number >= 0 {
		if err := json.Unmarshal(last.Payload, &position); err != nil {
			return err
		}
	}
	fmt.Println("starting at offset", position.Offset)

	w, err := clicks.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	for checkpoint := last.Number + 1; position.Offset < len(queue); checkpoint++ {
		batch := queue[position.Offset:min(position.Offset+batchSize, len(queue))]
		if err := tarn.WriteRows(ctx, w, batch); err != nil {
			return err
		}
		if crashes(position.Offset) {
			return errCrash
		}
		position.Offset += len(batch)
		payload, err := json.Marshal(position)
		if err != nil {
			return err
		}
		snapshot, err := w.Commit(ctx, &tarn.CommitOptions{WriterID: writerID, Checkpoint: checkpoint, Payload: payload})
		if err != nil {
			return err // whether or not it landed, the next start finds out
		}
		if snapshot.ID == 0 { // its batch may have ended at another offset
			return fmt.Errorf("another process is writing as %s", writerID)
		}
		fmt.Printf("checkpoint %d: %s\n", checkpoint, payload)
	}
	return nil
}

func openTable(ctx context.Context, dir string) (*tarn.Table, error) {
	cat, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return nil, err
	}
	def, err := tarn.DefinitionOf[click]()
	if err != nil {
		return nil, err
	}
	return cat.CreateIfNotExists(ctx, "web.clicks", def)
}
