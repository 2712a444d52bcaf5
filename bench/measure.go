package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"

	"github.com/tarnlake/tarn/bench/worker"
)

func profiled(path string, do func() error) (err error) {
	if path == "" {
		return do()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return do()
}

func sizeOnDisk(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}

func peakMemory(process *os.ProcessState) int64 { return worker.PeakMemory(process) }

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func buildTarn(ctx context.Context, binary string) error {
	return runIn(ctx, checkout, "go", "build", "-o", binary, "./cmd/tarn")
}

// runIn runs a program that has nothing to say unless it fails.
func runIn(ctx context.Context, dir, program string, args ...string) error {
	process := exec.CommandContext(ctx, program, args...)
	process.Dir, process.Stdout, process.Stderr = dir, os.Stderr, os.Stderr
	if err := process.Run(); err != nil {
		return fmt.Errorf("%s: %w", process, err)
	}
	return nil
}
