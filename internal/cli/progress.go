package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tarnlake/tarn/internal/cli/output"
)

const (
	progressDelay    = time.Second
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// progress is stderr. On a terminal, once the command has run for a second, it keeps a line of
// status below whatever else is written.
type progress struct {
	w      io.Writer
	screen output.Screen
	done   chan struct{}

	mu     sync.Mutex
	status func() string
	shown  string
}

func newProgress(w io.Writer, screen output.Screen) *progress {
	p := &progress{w: w, screen: screen, done: make(chan struct{})}
	if screen.Width > 0 && obeysEscapes() {
		go p.run()
	}
	return p
}

func (p *progress) run() {
	for wait := progressDelay; ; wait = progressInterval {
		select {
		case <-p.done:
			return
		case <-time.After(wait):
			p.draw()
		}
	}
}

// draw leaves an unchanged line alone, so a command that waits for a pager does not scribble on it.
func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.status == nil {
		return
	}
	if line := (output.Screen{Width: p.screen.Width - 1}).Cut(p.status()); line != p.shown {
		p.shown = line
		_, _ = io.WriteString(p.w, eraseLine+line)
	}
}

// show sets the source of the status line, which another goroutine calls. Nil clears the line.
// Lines hold no user's text. They are cut to fit, since one that wraps cannot be erased.
func (p *progress) show(status func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = status
	p.erase()
}

func (p *progress) stop() {
	p.show(nil)
	close(p.done)
}

func (p *progress) erase() {
	if p.shown != "" {
		p.shown = ""
		_, _ = io.WriteString(p.w, eraseLine)
	}
}

func (p *progress) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	return p.w.Write(b)
}

// printf drops its error: there is nowhere left to report it.
func (p *progress) printf(format string, args ...any) { _, _ = fmt.Fprintf(p, format, args...) }
