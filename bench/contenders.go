package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// contender is a worker program. It reads a JSON list of steps from stdin, does them in order, and
// prints the seconds that the last one took, without reading its input or writing its output.
type contender struct {
	name    string
	command []string
}

// The first is the one that the ratios compare with.
var contenders = []contender{
	{"tarn", []string{os.Args[0], workerArgument}},
	pythonContender("pypaimon"),
	pythonContender("pypaimon-rust"),
	pythonContender("pyarrow"),
}

func pythonContender(name string) contender {
	return contender{name, []string{filepath.Join(checkout, ".tools", "pypaimon", "bin", "python"), filepath.Join("python", "worker.py"), name}}
}

const (
	opCreate = "create"
	opWrite  = "write" // one commit
	opScan   = "scan"  // all rows into memory
)

// step is one operation on the table in Dir.
type step struct {
	Op      string `json:"op"`
	Dir     string `json:"dir"`
	Buckets int    `json:"buckets"` // 0 for a table with no key
	Input   string `json:"input"`   // the rows to write; for opCreate, only their schema counts
	Output  string `json:"output"`  // where to save the rows scanned, if anywhere
	Profile string `json:"profile"` // where Tarn saves a CPU profile, if anywhere
}

type measurement struct {
	seconds float64
	peak    int64 // bytes
}

// do runs the steps in a new process.
func (c contender) do(ctx context.Context, steps ...step) (m measurement, err error) {
	request, err := json.Marshal(steps)
	if err != nil {
		return m, err
	}
	process := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	process.Stdin, process.Stderr = bytes.NewReader(request), os.Stderr
	reply, err := process.Output()
	if err != nil {
		return m, fmt.Errorf("run %s: %w", process, err)
	}
	m.peak = peakMemory(process.ProcessState)
	return m, json.Unmarshal(reply, &m.seconds)
}

// peakMemory returns the largest resident size of an ended process. Linux starts that count from
// the parent's, which is why this program streams its data and never holds it.
func peakMemory(process *os.ProcessState) int64 {
	peak := process.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
