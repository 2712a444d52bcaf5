package worker

import (
	"os"
	"runtime"
	"syscall"
)

// PeakMemory returns the largest resident size of an ended process. Linux starts that count from
// the parent's, so the parent must hold no data.
func PeakMemory(process *os.ProcessState) int64 {
	peak := process.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
