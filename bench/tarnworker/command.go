package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/bench/worker"
	"github.com/tarnlake/tarn/internal/cli"
)

// command has the binary do the step.
func (w tarnWorker) command(ctx context.Context, r worker.Request) run {
	args := []string{"scan", worker.Table, "--format", "arrow"}
	if r.Op == worker.LoadCSV {
		args = []string{"load", worker.Table, r.Input}
		if len(r.Key) > 0 {
			args = append(args, "--key", strings.Join(r.Key, ","))
		}
	} else if r.Output != "" {
		args = append(args, "-o", r.Output)
	}
	args = append(args, "--warehouse", r.Dir)
	if r.Memory > 0 {
		args = append(args, "--memory", strconv.FormatInt(r.Memory>>20, 10)+"MiB")
	}
	if r.Profile != "" {
		return func() (o worker.Outcome, err error) { return o, inProcess(args) }
	}
	return func() (o worker.Outcome, err error) {
		var said strings.Builder
		process := exec.CommandContext(ctx, w.binary, args...)
		process.Stderr = &said
		if err := process.Run(); err != nil {
			return o, fmt.Errorf("%s: %w: %s", process, err, &said)
		}
		return worker.Outcome{Peak: worker.PeakMemory(process.ProcessState)}, nil
	}
}

// inProcess runs the command here, where the profiler sees it.
func inProcess(args []string) error {
	discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// The replies go to the file that stdout was at the start.
	os.Args, os.Stdout = append(os.Args[:1], args...), discard
	if code := cli.Main(); code != 0 {
		return fmt.Errorf("tarn %s: exit %d", strings.Join(args, " "), code)
	}
	return discard.Close()
}
