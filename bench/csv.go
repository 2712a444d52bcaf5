package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const (
	csvBudget    = "256MiB"
	csvPeakLimit = 512 << 20
)

// checkCSVLoad has the binary infer and load a keyed table from a CSV file of the given size, and
// fails if it takes too much memory or the table differs from the file.
func checkCSVLoad(ctx context.Context, mib int, scratch string) error {
	binary, input, output := filepath.Join(scratch, "tarn"), filepath.Join(scratch, "orders.csv"), filepath.Join(scratch, "orders.arrows")
	if err := buildTarn(ctx, binary); err != nil {
		return err
	}
	want, err := writeCSV(ctx, input, int64(mib)<<20)
	if err != nil {
		return err
	}
	tarn := func(args ...string) (int64, error) {
		process := exec.CommandContext(ctx, binary, append(args, "--warehouse", filepath.Join(scratch, "warehouse"), "--memory", csvBudget)...)
		if out, err := process.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%s: %w\n%s", process, err, out)
		}
		return peakMemory(process.ProcessState), nil
	}

	started := time.Now()
	peak, err := tarn("load", "orders", input, "--key", "id")
	if err != nil {
		return err
	}
	fmt.Printf("Keyed load of %d MiB of CSV (%d rows) under --memory %s: %.1f s, peak %.0f MiB\n",
		mib, want.rows, csvBudget, time.Since(started).Seconds(), mebibytes(peak))
	if peak >= csvPeakLimit {
		return fmt.Errorf("the load must peak below %.0f MiB", mebibytes(csvPeakLimit))
	}
	if _, err := tarn("scan", "orders", "--format", "arrow", "-o", output); err != nil {
		return err
	}
	return checkStream(output, want)
}

func buildTarn(ctx context.Context, binary string) error {
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/tarn")
	build.Dir, build.Stderr = checkout, os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("build tarn: %w", err)
	}
	return nil
}

func writeCSV(ctx context.Context, path string, size int64) (written digest, err error) {
	file, err := os.Create(path)
	if err != nil {
		return written, err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	defer func() { err = errors.Join(err, w.Flush(), file.Close()) }()
	line := []byte("id,customer,amount,status,note,updated\n")
	for {
		if _, err := w.Write(line); err != nil {
			return written, err
		}
		if size -= int64(len(line)); size <= 0 || ctx.Err() != nil {
			return written, ctx.Err()
		}
		row := newOrder(shuffled(uint64(written.rows), 1<<32-1, 0), 0)
		written.add(row)
		line = row.appendCSV(line[:0])
	}
}

func (o order) appendCSV(b []byte) []byte {
	b = append(strconv.AppendInt(b, o.id, 10), ',')
	b = append(strconv.AppendInt(b, o.customer, 10), ',')
	b = append(strconv.AppendFloat(b, o.amount, 'f', -1, 64), ',')
	b = append(append(b, o.status...), ',')
	b = append(append(b, o.note...), ',')
	return append(time.UnixMicro(o.updated).UTC().AppendFormat(b, "2006-01-02 15:04:05.000000"), '\n')
}
