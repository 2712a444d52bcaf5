package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack is only a hint. It waits for nothing, so the sync that follows still reports every
// failure of the disk.
func startWriteBack(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
