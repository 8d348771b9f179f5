package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

// progress counts steps beside a moving bar on a terminal, and is silent elsewhere.
// The total is not known: the compiler runs no further ahead than the checks. Over the files of a build, the bar fills.
type progress struct {
	terminal *os.File
	steps    int
	shown    time.Time                 // zero while the line is empty
	files    atomic.Pointer[fileCount] // set by the goroutine that compiles
}

// fileCount says which of a build's files is being compiled.
type fileCount struct {
	done, total int
	name        string
}

func newProgress(w io.Writer) *progress {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return &progress{terminal: file}
	}
	return &progress{}
}

const (
	eraseLine = "\r\x1b[K"
	barWidth  = 12
)

func (p *progress) count(pass string) {
	if p.steps++; p.terminal == nil || time.Since(p.shown) < 50*time.Millisecond {
		return
	}
	// A line that wraps could not be erased.
	width, _, err := term.GetSize(int(p.terminal.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	fmt.Fprintf(p.terminal, "%s%.*s", eraseLine, width-1, p.line(pass))
	p.shown = time.Now()
}

func (p *progress) line(pass string) string {
	if f := p.files.Load(); f != nil {
		filled := strings.Repeat("=", barWidth*f.done/f.total)
		return fmt.Sprintf("[%-*s] file %d of %d, %d steps, %s", barWidth, filled, f.done+1, f.total, p.steps, f.name)
	}
	at := p.steps % barWidth
	return fmt.Sprintf("[%*s==%*s] %d steps, %s", at, "", barWidth-1-at, "", p.steps, pass)
}

func (p *progress) clear() {
	if !p.shown.IsZero() {
		fmt.Fprint(p.terminal, eraseLine)
		p.shown = time.Time{}
	}
}
