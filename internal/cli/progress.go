package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	progressDelay    = time.Second
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// progress is stderr. On a terminal, once the command has run for a second, it keeps a line of
// status below whatever else is written.
type progress struct {
	w    io.Writer
	done chan struct{}

	mu     sync.Mutex
	status func() string
	shown  string
}

func newProgress(w io.Writer, terminal bool) *progress {
	p := &progress{w: w, done: make(chan struct{})}
	if terminal && os.Getenv("TERM") != "dumb" {
		go p.run()
	}
	return p
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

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
	if line := p.status(); line != p.shown {
		p.shown = line
		_, _ = io.WriteString(p.w, eraseLine+line)
	}
}

// show sets the source of the status line, which another goroutine calls. Nil clears the line.
// Lines are short and hold no user's text, since one that wraps cannot be erased.
func (p *progress) show(status func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = status
	p.erase()
}

func (p *progress) say(line string) { p.show(func() string { return line }) }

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
