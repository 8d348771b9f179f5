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
	filter  func(pass, function string) bool
	// table has the plugin's changes since the current outline was made, if there are any. The last of them led to the fragment.
	table    *symbols.Table
	fragment *outline
	// silent are the passes since the current dump that were invalidated and printed nothing.
	silent    []string
	lackScope bool
	optimises bool // the compilation began in the optimiser
	selects   bool // it has reached the back end
}

func (s *llvmSteps) add(d dump) {
	previous := s.last
	s.last = d
	if d.isPartial {
		s.addChanges(d)
		return
	}
	s.catchUp()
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
		} else if strings.HasPrefix(d.text, "; not shown") {
			s.skipInBackEnd("", "", "what the code generator does to LLVM IR, counted as one for each file")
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
		sides := comparison{before: s.current, after: next}
		if text := symbols.Renumber(s.current.text, next.text); text != next.text {
			sides.after = newOutline(s.snapshot(d, text))
		}
		s.compare(d, sides)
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

// comparison is a module before and after a pass.
type comparison struct {
	before, after *outline
	// These are set if the two are fragments, and return the whole of each.
	wholeBefore, wholeAfter func() *outline
}

func (c comparison) isFragment() bool { return c.wholeBefore != nil }

func (c comparison) whole() comparison {
	return comparison{before: c.wholeBefore(), after: c.wholeAfter()}
}

// step returns the step of a function.
func (c comparison) step(pass, function string) Step {
	step := stepBetween(pass, function, c.before.snapshot, c.after.snapshot)
	switch {
	case c.isFragment() && step.Err != nil:
		return c.whole().step(pass, function)
	case c.isFragment():
		step.inModule = func() Step { return c.whole().step(pass, function) }
	case step.Err == nil && isInterprocedural(pass):
		step.Doubt = contextDoubt(c.before, function)
	}
	return step
}

func (s *llvmSteps) wants(pass, function string) bool {
	return s.filter == nil || s.filter(pass, function)
}

func (s *llvmSteps) compare(d dump, sides comparison) {
	before, after := sides.before, sides.after
	// A declaration has no body to check its attributes against, so its callers answer for them.
	callees := redeclared(before, after)
	if len(callees) > 0 && strings.HasPrefix(d.pass, "InferFunctionAttrs") {
		s.emit(Step{Pass: d.pass, Skipped: "steps that give library functions the attributes that LLVM knows them to have", Aside: true})
		callees = nil
	}
	retyped := redefinesType(before, after)
	for _, name := range after.order {
		body, existed := before.bodies[name]
		isSame := sides.isFragment() && body == after.bodies[name] // in a fragment, each number keeps its meaning
		changed := existed && (retyped || !isSame && before.fingerprint(name) != after.fingerprint(name) || after.calls(name, callees))
		if !changed || after.abandoned(name) {
			continue
		}
		if pass, ok := s.blame(d, name, after); ok && s.wants(pass, name) {
			s.emit(sides.step(pass, name))
		}
	}
	if !sameSurroundings(before, after) {
		s.compareSymbols(d, sides)
	}
}

// compareSymbols emits a step for each symbol that changed in a way that no function's step covers.
func (s *llvmSteps) compareSymbols(d dump, sides comparison) {
	source, sourceErr := sides.before.parsed()
	target, targetErr := sides.after.parsed()
	var pairs []assay.Pair
	err := cmp.Or(sourceErr, targetErr)
	if err == nil {
		pairs = assay.SymbolPairs(source, target)
	}
	if sides.isFragment() && (err != nil || len(pairs) > 0) {
		// A fragment exports more than its module does, so it may show differences that no program can see.
		s.compareSymbols(d, sides.whole())
		return
	}
	if err != nil {
		s.emit(Step{Pass: d.pass, Err: err})
	}
	for _, pair := range pairs {
		if pass, ok := s.blame(d, pair.Source.Name(), sides.after); ok {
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
	s.catchUp()
	for _, pass := range s.silent {
		s.skip(pass, "", "passes that were invalidated after the last dump")
	}
	if s.selects && s.current != nil {
		why := "functions whose Machine IR the log does not show"
		if s.optimises && !s.current.isRISCV64() {
			why = otherTargetByFunction
		}
		for _, name := range s.current.order {
			if _, shown := s.machine.latest[name]; !shown && !strings.HasPrefix(s.current.bodies[name], "define available_externally ") {
				s.skipInBackEnd("", name, why)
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
func contextDoubt(module *outline, function string) string {
	for _, name := range symbol().FindAllString(module.bodies[function], -1) {
		if module.internal[name] {
			return "the pass may know more about the internal symbol " + name + " than assay does, and that may rule out the counterexample"
		}
	}
	return ""
}
