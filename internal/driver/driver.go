// Package driver runs real compilers with the flags that make them print their
// IR, and cuts what they print into steps: one function, before and after one pass.
package driver

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"strings"

	"github.com/assay-tv/assay"
)

// Step is what one pass did to one function.
type Step struct {
	// Unit names what was compiled, and Pass the pass, as the compiler spells it.
	Unit, Pass string
	Pair       assay.Pair
	// Doubt, if it is not empty, says why a refutation may be no miscompile.
	Doubt string
	// Skipped, if it is not empty, says why the step has no pair.
	Skipped string
	// Err, if it is not nil, says why a dump could not be read. The step then has no pair.
	Err error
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
	// Args is the command that printed the log, if that is known. Some of its options bear on what the code means.
	Args []string
}

// Steps reads the log, which may be gzipped, and passes on each step as soon as
// it is complete, until yield returns false. It returns the number of dumps.
func (l Log) Steps(yield func(Step) bool) (dumps int, err error) {
	in := bufio.NewReaderSize(l.Reader, 1<<16)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", l.Name, err)
		}
		in = bufio.NewReaderSize(unzipped, 1<<16)
	}
	out := &sink{yield: yield, log: l.Name, unit: l.Name}
	modules := &llvmSteps{sink: out}
	machine := &mirSteps{sink: out, ir: modules, attributes: optionAttributes(l.Args)}
	swift := newSILSteps(out, l.Declarations)
	err = split(in, l.Messages, cmp.Or(l.MaxDump, assay.MaxFileSize), func(d dump) bool {
		switch dumps++; {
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
		return dumps, fmt.Errorf("%s: %w", l.Name, err)
	}
	modules.finish()
	swift.finish()
	return dumps, nil
}

// sink is where steps go.
type sink struct {
	yield     func(Step) bool
	stopped   bool
	log, unit string
}

func (s *sink) emit(step Step) {
	step.Unit = s.unit
	s.stopped = s.stopped || !s.yield(step)
}

func (s *sink) skip(pass, why string) { s.emit(Step{Pass: pass, Skipped: why}) }

// snapshot is the text of a module, which is parsed when a step first needs it.
type snapshot struct {
	name, text string
	module     *assay.Module
	err        error
}

// snapshot names a module after the line of the log at which its dump starts.
func (s *sink) snapshot(d dump, text string) *snapshot {
	return &snapshot{name: fmt.Sprintf("%s@%d%s", s.log, d.line, d.language.Extension()), text: text}
}

func (s *snapshot) parsed() (*assay.Module, error) {
	if s.module == nil && s.err == nil {
		s.module, s.err = assay.Parse(s.name, []byte(s.text))
	}
	return s.module, s.err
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
	step := Step{Pass: pass}
	if step.Pair.Source, step.Err = before.function(function); step.Err == nil {
		step.Pair.Target, step.Err = after.function(function)
	}
	if step.Err == nil && isInterprocedural(pass) {
		step.Doubt = contextDoubt(before.text, step.Pair.Source.String())
	}
	s.emit(step)
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, p := range prefixes {
		if strings.HasPrefix(s, p) {
			return true
		}
	}
	return false
}
