package cli

import (
	"os"
	"runtime"

	"golang.org/x/term"

	"github.com/tarnlake/tarn/internal/cli/output"
)

// screenOf returns the zero Screen unless f is a terminal.
func screenOf(f *os.File) output.Screen {
	if !term.IsTerminal(int(f.Fd())) {
		return output.Screen{}
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil || width <= 0 {
		width = 80
	}
	return output.Screen{Width: width, Color: obeysEscapes() && os.Getenv("NO_COLOR") == ""}
}

// obeysEscapes reports whether the terminal can be expected to know ANSI's sequences. The old
// console of Windows, which sets neither variable, would print them.
func obeysEscapes() bool {
	kind := os.Getenv("TERM")
	return kind != "dumb" && (runtime.GOOS != "windows" || kind != "" || os.Getenv("WT_SESSION") != "")
}
