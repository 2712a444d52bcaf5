//go:build linux || darwin || freebsd || netbsd || openbsd || dragonfly

package store

import (
	"io/fs"
	"os"
	"syscall"
)

// lockDir waits for a lock that the system frees if the process dies.
func lockDir(dir string) (unlock func(), err error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = f.Close() }
	for err = syscall.EINTR; err == syscall.EINTR; { //nolint:errorlint // system calls return bare numbers
		err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
	}
	// NFS locks only what is open for writing, which a directory never is.
	if err != nil && err != syscall.EBADF && err != syscall.ENOLCK && err != syscall.ENOTSUP { //nolint:errorlint // as above
		unlock()
		return nil, &fs.PathError{Op: "lock", Path: dir, Err: err}
	}
	return unlock, nil
}
