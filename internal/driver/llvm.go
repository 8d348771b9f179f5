package driver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
)

// llvmSteps follows a module through the dumps of LLVM's pass managers.
type llvmSteps struct {
	*sink
	current *outline
	last    dump
	// silent are the passes since the current dump that were invalidated and printed nothing.
	silent    []string
	lackScope bool
}

func (s *llvmSteps) add(d dump) {
	previous := s.last
	s.last = d
	switch {
	case d.text == "":
		printed := previous.when == invalidated && previous.pass == d.pass && previous.text != ""
		if d.when == invalidated && !printed && !slices.Contains(s.silent, d.pass) {
			s.silent = append(s.silent, d.pass)
		}
		return
	case !strings.HasPrefix(d.text, "; ModuleID"):
		if !s.lackScope && d.when != atSelection {
			s.lackScope = true
			s.emit(Step{Pass: d.pass, Err: fmt.Errorf("%s:%d: the dump holds part of a module; print with -print-module-scope", s.log, d.line)})
		}
		return
	case d.when == atStart:
		s.finish()
	case s.current != nil && s.current.text == d.text:
		s.silent = nil
		return
	}
	next := newOutline(s.snapshot(d, d.text))
	if s.current != nil && s.current.unit == next.unit {
		s.compare(d, s.current, next)
	}
	s.current, s.unit, s.silent = next, cmp.Or(next.unit, s.log), nil
}

func (s *llvmSteps) compare(d dump, before, after *outline) {
	// A declaration has no body to check its attributes against, so its callers answer for them.
	callees := redeclared(before, after)
	if len(callees) > 0 && strings.HasPrefix(d.pass, "InferFunctionAttrs") {
		s.skip(d.pass, "steps that give library functions the attributes that LLVM knows them to have")
		callees = nil
	}
	for _, name := range after.order {
		_, existed := before.bodies[name]
		changed := existed && (before.fingerprint(name) != after.fingerprint(name) || after.calls(name, callees))
		if !changed || after.abandoned(name) {
			continue
		}
		if pass, ok := s.blame(d, name, after); ok {
			s.pair(pass, name, before.snapshot, after.snapshot)
		}
	}
	if !sameSurroundings(before, after) {
		s.compareSymbols(d, before, after)
	}
}

// compareSymbols emits a step for each symbol that changed in a way that no function's step covers.
func (s *llvmSteps) compareSymbols(d dump, before, after *outline) {
	source, sourceErr := before.parsed()
	target, targetErr := after.parsed()
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		s.emit(Step{Pass: d.pass, Err: err})
		return
	}
	for _, pair := range assay.SymbolPairs(source, target) {
		if pass, ok := s.blame(d, pair.Source.Name(), after); ok {
			s.emit(Step{Pass: pass, Pair: pair, Doubt: interfaceDoubt(pass)})
		}
	}
}

// blame names the passes that may have changed a symbol. If the log shows none, the change counts as skipped.
func (s *llvmSteps) blame(d dump, name string, in *outline) (passes string, ok bool) {
	switch suspects := s.suspects(d, name, in); {
	case len(suspects) > 0:
		return strings.Join(suspects, " or "), true
	case d.when == atSelection:
		s.skip("", "changes that the code generator made to LLVM IR without a dump")
	default:
		s.skip("", "changes by passes that the log does not name")
	}
	return "", false
}

// interfaceDoubt excuses the passes whose job is to change what a module offers to others.
func interfaceDoubt(pass string) string {
	if hasAnyPrefix(pass, "Internalize", "FunctionImport", "MetaRenamer", "ExtractGV", "LowerTypeTests", "WholeProgramDevirt") {
		return "the pass may know the whole program, or be meant to change the module's interface"
	}
	return ""
}

// suspects returns the passes that may have changed a function since the last dump.
func (s *llvmSteps) suspects(d dump, function string, in *outline) []string {
	_, onFunction := in.bodies[d.subject]
	elsewhere := onFunction && d.subject != function && len(s.silent) > 0
	if d.when != afterPass && d.when != invalidated || elsewhere || slices.Contains(s.silent, d.pass) {
		return s.silent
	}
	return append(slices.Clip(s.silent), d.pass)
}

// finish ends a compilation.
func (s *llvmSteps) finish() {
	for _, pass := range s.silent {
		s.skip(pass, "passes that were invalidated after the last dump")
	}
	s.current, s.silent = nil, nil
}

// isInterprocedural reports whether a pass may use facts about internal symbols that it finds anywhere in the module.
func isInterprocedural(pass string) bool {
	return hasAnyPrefix(pass, "IPSCCP", "GlobalOpt", "Attributor", "DeadArgumentElimination", "ArgumentPromotion", "FunctionSpecialization", "CalledValuePropagation", "OpenMPOpt")
}

// contextDoubt names an internal function or variable that a function is or mentions. The
// checker knows only some of the ways in which a module can limit what these are given.
func contextDoubt(module, function string) string {
	named := symbol().FindAllString(function, -1)
	for line := range strings.Lines(module) {
		variable := line[0] == '@' && (strings.Contains(line, " = internal ") || strings.Contains(line, " = private ")) && !strings.Contains(line, " constant ")
		if name := symbol().FindString(line); (variable || hasAnyPrefix(line, "define internal ", "define private ")) && slices.Contains(named, name) {
			return "the pass may know more about the internal symbol " + name + " than assay does, and that may rule out the counterexample"
		}
	}
	return ""
}
