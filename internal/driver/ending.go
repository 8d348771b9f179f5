package driver

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
)

// ending watches a saved log for signs that the compiler did not finish, or that the file lacks its end.
type ending struct {
	log      string
	messages io.Writer
	first    error // the first such sign
	last     dump
	// nested says that the log is from -print-changed. That reports on each pass manager too
	// when it ends, and the outermost runs on the module.
	nested  bool
	started bool // the compilation has had its dump "At Start"
}

// failureLine matches what LLVM, Swift and a shell say when a compiler fails.
var failureLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((?i:please) submit a bug report|Stack dump:|LLVM ERROR:|UNREACHABLE executed|Segmentation fault|Killed|Aborted|Terminated|` +
		`(\S+: )*(fatal )?error: |\S.*Assertion .* failed|\S.*: +\d+ (Segmentation fault|Killed|Aborted))`)
})

// message takes a line that is part of no dump.
func (e *ending) message(number int, line string) {
	io.WriteString(e.messages, line)
	if e.first == nil && failureLine().MatchString(line) {
		e.first = fmt.Errorf("%s:%d: the compiler failed, so its later passes are not in the log: %.200s", e.log, number, strings.TrimSpace(line))
	}
}

// add takes the next dump, and reports whether it can be taken as whole.
func (e *ending) add(d dump) bool {
	if d.when == atStart {
		e.note(e.unfinished())
		e.started, e.nested = true, false
	}
	e.nested = e.nested || e.started && (d.when == noEvent || d.when == beforePass && strings.HasSuffix(d.pass, "Pass"))
	// The back end has pass managers that report nothing of themselves.
	e.started = e.started && d.when != atSelection && !d.isMachine()
	e.last = d
	if d.isCut {
		e.note(e.cutShort("inside the dump that starts here"))
	}
	return !d.isCut && !(d.isLast && e.unfinished() != nil)
}

// unfinished returns an error unless a compilation can end with the latest dump.
func (e *ending) unfinished() error {
	switch {
	case e.last.line > 0 && (e.last.when == atStart || e.last.when == beforePass):
		return e.cutShort("before the dump that should follow this one")
	case e.started && e.nested && e.last.subject != "[module]":
		return e.cutShort("before the pipeline does")
	}
	return nil
}

func (e *ending) cutShort(where string) error {
	return fmt.Errorf("%s:%d: the log is cut short: it ends %s", e.log, e.last.line, where)
}

func (e *ending) note(err error) {
	if e.first == nil {
		e.first = err
	}
}

// fault returns why the log is not that of a whole compilation, or nil.
func (e *ending) fault() error {
	e.note(e.unfinished())
	return e.first
}
