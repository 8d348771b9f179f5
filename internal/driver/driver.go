// Package driver runs real compilers with the flags that make them print their
// IR, and cuts what they print into steps: one function, before and after one pass.
package driver

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/text"
)

// Unit is what was compiled.
type Unit struct {
	// Name is what the module calls its source file.
	Name string
	// Path is the file that the compiler read. It is empty if that was a stream, and for a unit that a saved log
	// names, since the log does not say in which folder it was made.
	Path string
	// Content is set for a stream, such as standard input. It is a digest that tells one from another.
	Content string
}

// Step is what one pass did to one function.
type Step struct {
	Unit Unit
	// Pass is spelled as the compiler does. It is empty if the step may be any pass's.
	Pass string
	// Function is empty if a skipped step may concern any.
	Function string
	Pair     assay.Pair
	// Doubt, if it is not empty, says why a refutation may be no miscompile.
	Doubt string
	// Skipped, if it is not empty, says why the step has no pair.
	Skipped string
	// Aside says that a skipped step is none that checking a compilation asks for. It states what the C
	// library does, which assay assumes, is in clang's back end for a processor that assay does not know, or has no code.
	Aside bool
	// Err, if it is not nil, says why a dump could not be read. The step then has no pair.
	Err error

	// inModule is set if the pair lies in a fragment of its module, and returns the step in all of it. See [Step.Decide].
	inModule func() Step
}

// Contents is what a log holds, whether or not it changed anything.
type Contents struct {
	Dumps int
	// Passes are those that ran, and Functions the symbols that were there for them to change.
	Passes, Functions map[string]bool
}

// Add joins the contents of another log to these.
func (c *Contents) Add(other Contents) {
	if c.Passes == nil {
		c.Passes, c.Functions = map[string]bool{}, map[string]bool{}
	}
	c.Dumps += other.Dumps
	maps.Copy(c.Passes, other.Passes)
	maps.Copy(c.Functions, other.Functions)
}

// Log is the standard error of a compiler.
type Log struct {
	// Name is for messages, and stands for the unit if the log names none.
	Name   string
	Reader io.Reader
	// Declarations is the output of SILGen, without which swiftc's dumps lack their types.
	Declarations string
	// Messages takes the lines that are part of no dump. It may be nil.
	Messages io.Writer
	// MaxDump is the size in bytes of the largest dump that is read; 0 means [assay.MaxFileSize].
	MaxDump int
	// Args is the command that is printing the log, or nil for a saved one. Some of its options bear on what the code means.
	Args []string
	// Wants, if it is not nil, says which steps in LLVM IR are worth the work of making them.
	Wants func(pass, function string) bool
	// Advise, if it is not nil, is told what would be faster if the log has the optimiser's dumps of whole modules.
	Advise func(advice string)
}

// Steps reads the log, which may be gzipped, and passes on each step as soon as it is
// complete, until yield returns false. It is an error if the log is cut short or shows a crash.
func (l Log) Steps(yield func(Step) bool) (Contents, error) {
	in := bufio.NewReaderSize(l.Reader, 1<<16)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return Contents{}, fmt.Errorf("%s: %w", l.Name, err)
		}
		in = bufio.NewReaderSize(unzipped, 1<<16)
	}
	in = bufio.NewReaderSize(text.NewReader(in), 1<<16)
	out := &sink{yield: yield, log: l.Name, isLive: l.Args != nil, unit: Unit{Name: l.Name}}
	out.contents.Add(Contents{})
	machine := &mirSteps{sink: out, attributes: optionAttributes(l.Args), latest: map[string]dump{}}
	modules := &llvmSteps{sink: out, machine: machine, filter: l.Wants}
	machine.ir = modules
	swift := newSILSteps(out, l.Declarations)
	ending := &ending{log: l.Name, isLive: out.isLive, messages: cmp.Or(l.Messages, io.Discard)}
	namesFiltered := false
	err := split(in, ending.message, cmp.Or(l.MaxDump, assay.MaxFileSize), func(d dump) bool {
		if d.pass != "" {
			out.contents.Passes[d.pass] = true
		}
		if whole := ending.add(d); !whole || d.when == noEvent {
			return true
		}
		if out.contents.Dumps == 0 {
			out.unit = l.defaultUnit(d)
		}
		out.contents.Dumps++
		if d.when == atStart && l.Advise != nil {
			l.Advise(slowLog)
		}
		switch {
		case d.when == filtered:
			out.skip(d.pass, "", leftOutByFilter)
			namesFiltered = true
		case d.language == assay.SIL:
			swift.add(d)
		case d.language == assay.MIR:
			machine.add(d)
		default:
			modules.add(d)
		}
		return !out.stopped
	})
	if err != nil {
		return out.contents, fmt.Errorf("%s: %w", l.Name, err)
	}
	if err := ending.fault(); err != nil && !out.stopped {
		return out.contents, unfinishedError{err}
	}
	modules.finish()
	swift.finish()
	if !namesFiltered && hasFilter(l.Args) {
		out.skip("", "", leftOutByFilter)
	}
	if optimisesWhenLinking(l.Args) {
		out.skip("", "", "passes that the linker runs for -flto")
	}
	return out.contents, nil
}

// defaultUnit serves until a dump names its module, which those of swiftc never do.
// A saved log then stands for what was compiled.
func (l Log) defaultUnit(first dump) Unit {
	unit := Unit{Name: l.Name}
	switch i := slices.IndexFunc(l.Args, func(arg string) bool { return strings.HasSuffix(arg, ".swift") }); {
	case i >= 0:
		unit.Path = l.Args[i]
	case l.Args != nil:
	case report.IsStream(l.Name):
		unit.Content = Digest(first.text)
	default:
		unit.Path = l.Name
	}
	return unit
}

// sink is where steps go.
type sink struct {
	yield    func(Step) bool
	stopped  bool
	log      string
	isLive   bool // the compiler is running in this folder
	unit     Unit
	contents Contents
}

func (s *sink) emit(step Step) {
	step.Unit = s.unit
	if step.Pair.Source.Module() != nil {
		step.Function = step.Pair.Source.Name()
		s.contents.Functions[step.Function] = true
	}
	if step.Pass != "" {
		s.contents.Passes[step.Pass] = true
	}
	s.stopped = s.stopped || !s.yield(step)
}

func (s *sink) skip(pass, function, why string) {
	s.emit(Step{Pass: pass, Function: function, Skipped: why})
}

// snapshot is the text of a module, which is parsed when a step first needs it.
type snapshot struct {
	text   string
	parsed func() (*assay.Module, error)
}

// snapshot names a module after the line of the log at which its dump starts.
func (s *sink) snapshot(d dump, text string) *snapshot {
	name := fmt.Sprintf("%s@%d%s", s.log, d.line, d.language.Extension())
	return &snapshot{text, sync.OnceValues(func() (*assay.Module, error) { return assay.Parse(name, []byte(text)) })}
}

func (s *snapshot) function(name string) (assay.Function, error) {
	m, err := s.parsed()
	if err != nil {
		return assay.Function{}, err
	}
	return m.Function(name)
}

// pair emits the step of a function between two snapshots.
func (s *sink) pair(pass, function string, before, after *snapshot) {
	s.emit(stepBetween(pass, function, before, after))
}

func stepBetween(pass, function string, before, after *snapshot) Step {
	step := Step{Pass: pass}
	if step.Pair.Source, step.Err = before.function(function); step.Err == nil {
		step.Pair.Target, step.Err = after.function(function)
	}
	return step
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, p := range prefixes {
		if strings.HasPrefix(s, p) {
			return true
		}
	}
	return false
}
