// Package stackroom spares a short-lived goroutine the repeated copying of its stack.
package stackroom

// Reserve grows a new goroutine's stack to 16 KiB in one step, while there are few frames to move.
// Doubling it from deep within a decoder costs more than decoding a small file.
//
//go:noinline
func Reserve() {
	var room [10 << 10]byte
	use(room[:])
}

//go:noinline
func use([]byte) {}
