//go:build !(linux || darwin || freebsd || netbsd || openbsd || dragonfly)

package store

import "sync"

var swapping sync.Mutex

// lockDir excludes only this process's goroutines, as the system cannot lock a directory.
func lockDir(string) (unlock func(), err error) {
	swapping.Lock()
	return swapping.Unlock, nil
}
