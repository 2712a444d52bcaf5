package unfinished

import (
	"crypto/rand"
	"strings"
)

const prefix, suffix = ".tarn-", ".tmp"

// Name returns a new name for a file that is not meant to stay.
func Name() string { return prefix + rand.Text() + suffix }

// Is reports whether a name, without its directory, is one of Name's.
func Is(name string) bool { return strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) }
