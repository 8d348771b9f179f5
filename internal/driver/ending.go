package driver

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
)

// ending watches a log for signs that the compiler did not finish, or that the file lacks its end.
type ending struct {
	log      string
	isLive   bool
	messages io.Writer
	first    error // the first such sign
	last     dump
	mayEnd   bool // a pipeline may end with its pass
	// nested says that the log is from -print-changed. That reports on each pass manager too
	// when it ends, and the outermost runs on the module.
	nested bool
	// verbose says that the log also names those of LLVM's passes that change nothing.
	verbose bool
	started bool // the compilation has had its dump "At Start"
}

const signalNames = `(Segmentation fault|Killed|Aborted|Terminated|Illegal instruction|Bus error|Floating point exception|Trace/breakpoint trap|` +
	`(CPU time|File size) limit exceeded)`

var (
	// crashLine matches what LLVM, Swift, a sanitizer and a shell say when a compiler dies.
	crashLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((?i:please) submit a bug report|Stack dump:|LLVM ERROR:|UNREACHABLE executed|terminate called |==\d+==ERROR: |` +
			`\S.*: Assertion .* failed|Assertion failed: |(\S.*: +\d+ )?` + signalNames + `(: \d+|  .*| \(core dumped\).*)?\s*$)`)
	})
	// errorLine matches an error, but not a warning that quotes one.
	errorLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(((\S+|\S[^:"]*(:\d+)+): )*(fatal )?error: |(\d+ warnings? and )?\d+ errors? generated)`)
	})
	colour = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*m") })
)

// message takes a line that is part of no dump.
func (e *ending) message(number int, line string) {
	io.WriteString(e.messages, line)
	if e.first != nil {
		return
	}
	// A compiler that is running tells of errors by its status, unless it is behind a wrapper and crashes.
	if line = colour().ReplaceAllString(line, ""); crashLine().MatchString(line) || !e.isLive && errorLine().MatchString(line) {
		e.first = fmt.Errorf("%s:%d: the compiler failed, so its later passes are not in the log: %.200s", e.log, number, strings.TrimSpace(line))
	}
}

// add takes the next dump, and reports whether it can be taken as whole.
func (e *ending) add(d dump) bool {
	if d.when == atStart {
		e.note(e.unfinished())
		e.started, e.nested, e.verbose = true, false, false
	}
	e.nested = e.nested || e.started && (d.when == noEvent || d.when == beforePass && strings.HasSuffix(d.pass, "Pass"))
	e.verbose = e.verbose || d.when == noEvent && d.subject != "" && strings.Contains(d.pass, "Pass")
	// The back end has pass managers that report nothing of themselves.
	e.started = e.started && d.when != atSelection && !d.isMachine()
	e.last, e.mayEnd = d, e.endsPipeline(d)
	if d.isCut {
		e.note(e.cutShort("inside the dump that starts here"))
	}
	return !d.isCut && !(d.isLast && e.unfinished() != nil)
}

// unfinished returns an error unless a compilation can end with the latest dump.
func (e *ending) unfinished() error {
	switch {
	case e.isLive: // any options may have been given, so there is no telling what should come last
	case e.last.line > 0 && (e.last.when == atStart || e.last.when == beforePass):
		return e.cutShort("before the dump that should follow this one")
	case e.started && e.nested && e.last.subject != "[module]":
		return e.cutShort("before the pipeline does")
	case e.started && e.verbose && !e.mayEnd:
		return e.cutShort("before the module is verified or written (a log of opt must be made without -disable-verify)")
	}
	return nil
}

// endsPipeline reports whether a compiler may end with a pass, given what it has reported before.
// opt verifies or writes the module last. The last pass of clang's optimiser makes remarks, if there is a function to run on.
func (e *ending) endsPipeline(d dump) bool {
	switch {
	case strings.Contains(d.pass, "PassManager"), strings.Contains(d.pass, "PassAdaptor") && e.last.subject != "[module]":
		return e.mayEnd
	case strings.Contains(d.pass, "PassAdaptor"):
		return true
	}
	return hasAnyPrefix(d.pass, "VerifierPass", "PrintModulePass", "BitcodeWriterPass", "ThinLTOBitcodeWriterPass", "NewPMCheckDebugifyPass", "AnnotationRemarksPass")
}

func (e *ending) cutShort(where string) error {
	return fmt.Errorf("%s:%d: the log is cut short: it ends %s", e.log, e.last.line, where)
}

func (e *ending) note(err error) {
	if e.first == nil {
		e.first = err
	}
}

// unfinishedError is a fault that only the text of a log shows. The status of a compiler that failed says more.
type unfinishedError struct{ error }

// fault returns why the log is not that of a whole compilation, or nil.
func (e *ending) fault() error {
	e.note(e.unfinished())
	return e.first
}
