// Package jitter draws the random amounts that keep rivals out of step. They come from crypto/rand,
// as ids do, because that is the one source which a test can seed.
package jitter

import (
	"crypto/rand"
	"encoding/binary"
)

// N returns a number from 0 up to but not including n, or 0 if there is none.
func N[T ~int64](n T) T {
	if n <= 0 {
		return 0
	}
	var b [8]byte
	_, _ = rand.Read(b[:]) // it never fails
	return T(binary.LittleEndian.Uint64(b[:]) % uint64(n))
}
