package driver

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/symbols"
)

// UnnamedPass stands for the pass behind a change that the log shows under no pass's name.
const UnnamedPass = "a pass that the log does not name"

// llvmSteps follows a module through the dumps of LLVM's pass managers.
type llvmSteps struct {
	*sink
	machine *mirSteps
	current *outline
	last    dump
	// silent are the passes since the current dump that were invalidated and printed nothing.
	silent    []string
	lackScope bool
	optimises bool // the compilation began in the optimiser
	selects   bool // it has reached the back end
}

func (s *llvmSteps) add(d dump) {
	previous := s.last
	s.last = d
	switch {
	case d.text == "" && d.when == afterPass:
		s.refuseOnce(d, "the dump holds no IR; print with -print-changed itself, and not with one of its forms")
		return
	case d.text == "":
		printed := previous.when == invalidated && previous.pass == d.pass && previous.text != ""
		if d.when == invalidated && !printed && !slices.Contains(s.silent, d.pass) {
			s.silent = append(s.silent, d.pass)
		}
		return
	case !strings.HasPrefix(d.text, "; ModuleID"):
		if d.when != atSelection {
			s.refuseOnce(d, "the dump holds part of a module; print with -print-module-scope")
		}
		s.selects = s.selects || d.when == atSelection
		return
	case d.when == atStart:
		s.finish()
		s.optimises = true
	case d.when == beforePass && d.pass == firstInBackEnd && s.selects:
		s.finish() // the log goes on with another run of llc
	case d.when == beforePass && previous.when == afterPass && previous.pass == d.pass && previous.subject == d.subject:
		// -print-after has shown what the pass did, and -print-changed is about to tell it again.
		return
	}
	s.selects = s.selects || d.when == atSelection || d.pass == firstInBackEnd
	if s.current != nil && s.current.text == d.text {
		s.silent = nil
		return
	}
	next := newOutline(s.snapshot(d, d.text))
	for _, name := range next.order {
		s.contents.Functions[name] = true
	}
	if s.current != nil && s.current.id == next.id {
		s.compare(d, s.current, next)
	} else {
		s.begin(d, next)
	}
	s.current, s.silent = next, nil
}

func (s *llvmSteps) refuseOnce(d dump, why string) {
	if !s.lackScope {
		s.lackScope = true
		s.emit(Step{Pass: d.pass, Err: fmt.Errorf("%s:%d: %s", s.log, d.line, why)})
	}
}

// begin takes the first dump of a module.
func (s *llvmSteps) begin(d dump, first *outline) {
	s.unit = Unit{Name: cmp.Or(first.sourceFile, s.log)}
	switch id := first.id; {
	case report.IsStream(id):
		_, content, _ := strings.Cut(first.text, "\n")
		s.unit.Content = Digest(strings.Replace(content, `source_filename = "`+id+`"`, "", 1))
	case s.isLive:
		s.unit.Path = id
	}
	if d.when == afterPass {
		s.skip(d.pass, "", "steps whose input the log does not show")
	}
}

// Digest returns a short name for a text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

func (s *llvmSteps) compare(d dump, before, after *outline) {
	if text := symbols.Renumber(before.text, after.text); text != after.text {
		after = newOutline(s.snapshot(d, text))
	}
	// A declaration has no body to check its attributes against, so its callers answer for them.
	callees := redeclared(before, after)
	if len(callees) > 0 && strings.HasPrefix(d.pass, "InferFunctionAttrs") {
		s.emit(Step{Pass: d.pass, Skipped: "steps that give library functions the attributes that LLVM knows them to have", Aside: true})
		callees = nil
	}
	retyped := redefinesType(before, after)
	for _, name := range after.order {
		_, existed := before.bodies[name]
		changed := existed && (retyped || before.fingerprint(name) != after.fingerprint(name) || after.calls(name, callees))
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

// blame names the passes that may have changed a symbol, unless the change is skipped.
func (s *llvmSteps) blame(d dump, name string, in *outline) (passes string, ok bool) {
	if suspects := s.suspects(d, name, in); len(suspects) > 0 {
		return strings.Join(suspects, " or "), true
	}
	if d.when == atSelection {
		s.skipInBackEnd("", name, "changes that the code generator made to LLVM IR without a dump")
		return "", false
	}
	return UnnamedPass, true
}

func (s *llvmSteps) skipInBackEnd(pass, function, why string) {
	s.emit(Step{Pass: pass, Function: function, Skipped: why, Aside: s.optimises && s.current != nil && !s.current.isRISCV64()})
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
		s.skip(pass, "", "passes that were invalidated after the last dump")
	}
	if s.selects && s.current != nil {
		for _, name := range s.current.order {
			if _, shown := s.machine.latest[name]; !shown && !strings.HasPrefix(s.current.bodies[name], "define available_externally ") {
				s.skipInBackEnd("", name, "functions whose Machine IR the log does not show")
			}
		}
	}
	clear(s.machine.latest)
	s.current, s.silent, s.optimises, s.selects = nil, nil, false, false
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
