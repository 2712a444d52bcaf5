// Package fsync is the disk store's only way to make something durable, so that a simulation can
// know what a power failure would lose.
package fsync

import "os"

// File syncs a file or a directory. Only tests replace it.
var File = (*os.File).Sync
