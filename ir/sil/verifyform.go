package sil

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
)

// Swift's verifier has rules beyond those of SSA and ownership: on types, on the
// stack, on the shape of the graph. Hand-written and older SIL often breaks them
// and still has a meaning, so [Function.Verify] lets them pass. A pass, though,
// may not break one that its input keeps.

// formRule returns an instruction that breaks one such rule and what is wrong with it, or nil.
type formRule func(*Function) (*Instr, string)

var formRules = [...]formRule{
	eachInstr(needsOwnership), eachInstr(copiesNoncopyable), eachInstr(mistakesTriviality), eachInstr(countsWrongType),
	eachInstr(mistypesOperand), eachInstr(loadsAddressOnly), eachInstr(ignoresError), eachInstr(miscoversEnum),
	eachInstr(misqualifiesCopy), eachInstr(mistakesPayload), eachInstr(repeatsSuccessor),
	eachInstr(projectsOtherType), eachInstr(passesAddress), mistypesArgument,
	eachInstr(destroysDropped), eachInstr(skipsDeinit), eachInstr(passesOnDropped), bypassesStoreBorrow,
	returnsTwice, opensTwice, hasCriticalEdge, misnestsStack, misnestsAccesses,
}

// NewFormError returns the first rule of Swift's verifier, other than those that
// [Function.Verify] checks, that f breaks and old keeps, or nil. Both must be in SSA form.
func (f *Function) NewFormError(old *Function) *ir.Diagnostic {
	for _, rule := range formRules {
		if in, problem := rule(f); in != nil {
			if before, _ := rule(old); before == nil {
				return f.Source.Errorf(in.Pos, "%s %s", in.Opcode(), problem)
			}
		}
	}
	return nil
}

// eachInstr makes a rule of a test that says what is wrong with one instruction, or returns "".
func eachInstr(test func(*Function, *Instr) string) formRule {
	return func(f *Function) (*Instr, string) {
		for in := range f.Instrs {
			if problem := test(f, in); problem != "" {
				return in, problem
			}
		}
		return nil, ""
	}
}

func needsOwnership(f *Function, in *Instr) string {
	needs := false
	switch in.Op {
	case OpCopyValue, OpExplicitCopyValue, OpDestroyValue, OpMoveValue, OpBeginBorrow, OpEndBorrow, OpBorrowed, OpLoadBorrow, OpStoreBorrow,
		OpExtendLifetime, OpDropDeinit, OpUncheckedOwnershipConversion, OpUncheckedValueCast, OpUnmanagedRetainValue, OpUnmanagedReleaseValue:
		needs = true
	case OpLoad, OpStore:
		needs = len(in.Attrs) > 0
	}
	if needs && !f.IsOSSA() {
		return "is only allowed, in this form, in a function with ownership"
	}
	return ""
}

// Copies reports whether an instruction makes a second value of its first operand, or of what that points to.
func (in *Instr) Copies() bool {
	switch in.Op {
	case OpCopyValue, OpExplicitCopyValue, OpRetainValue, OpRetainValueAddr, OpUnmanagedRetainValue:
		return true
	case OpLoad:
		return in.Has("copy")
	case OpCopyAddr, OpExplicitCopyAddr:
		return !in.Has("take")
	}
	return false
}

// copiesNoncopyable passes over a generic type such as Box<Int>, which an extension may make Copyable.
func copiesNoncopyable(f *Function, in *Instr) string {
	if !in.Copies() || in.Op == OpExplicitCopyValue || in.Op == OpExplicitCopyAddr {
		return ""
	}
	if t := f.TypeOf(in.Args[0]).Object(); f.Layout(t).NoCopy && (len(t.Args) == 0 || t.Kind != NamedType) {
		return "copies a " + t.text + ", which is ~Copyable"
	}
	return ""
}

func mistakesTriviality(f *Function, in *Instr) string {
	if in.Op != OpCopyValue && in.Op != OpDestroyValue && (in.Op != OpLoad && in.Op != OpStore || len(in.Attrs) == 0) {
		return ""
	}
	t := f.TypeOf(in.Args[0]).Object()
	// Functions with ownership treat these as values to be destroyed.
	isManaged := func(t *Type, l *Layout) (found, descend bool) {
		return l.NoEscape || l.Generic || t.Kind == AttributedType && t.Name == "@moveOnly", l.isAggregate()
	}
	switch triviality := f.Triviality(t); {
	case in.Has("trivial") && triviality == NonTrivial && !f.anyPart(t, isManaged):
		return "takes " + t.text + " for trivial"
	case !in.Has("trivial") && triviality == Trivial && !f.anyPart(t, isManaged):
		return "needs a type that is not trivial, and " + t.text + " is"
	}
	return ""
}

func countsWrongType(f *Function, in *Instr) string {
	if in.CountsWrongType(f) {
		return "cannot count a " + f.TypeOf(in.Args[0]).text
	}
	return ""
}

// CountsWrongType reports whether in is a retain, release, copy or destroy that does not fit the type of its operand.
func (in *Instr) CountsWrongType(f *Function) bool {
	switch in.Op {
	case OpStrongRetain, OpStrongRelease:
		l := f.Layout(f.TypeOf(in.Args[0]))
		return l.Kind == StructLayout || l.Kind == TupleLayout || l.Kind == UnownedLayout || l.Kind == ScalarLayout || l.Kind == EnumLayout
	case OpRetainValue, OpReleaseValue, OpCopyValue, OpDestroyValue:
		return f.TypeOf(in.Args[0]).IsAddress()
	case OpDestroyAddr, OpRetainValueAddr, OpReleaseValueAddr:
		t := f.TypeOf(in.Args[0])
		return !t.IsAddress() && t.Kind != UnknownType
	case OpUnownedRetain, OpUnownedRelease:
		kind := f.Layout(f.TypeOf(in.Args[0])).Kind
		return kind != UnownedLayout && kind != OpaqueLayout
	}
	return false
}

func loadsAddressOnly(f *Function, in *Instr) string {
	if in.Op != OpLoad && in.Op != OpLoadBorrow {
		return ""
	}
	t := f.TypeOf(in.Args[0]).Object()
	isAddressOnly := func(t *Type, l *Layout) (found, descend bool) {
		return l.Kind == WeakLayout || f.scope.isUnconstrained(t), l.isAggregate()
	}
	if f.anyPart(t, isAddressOnly) {
		return "reads a " + t.text + ", which is address-only"
	}
	return ""
}

// isUnconstrained reports whether t is a generic parameter that no requirement mentions.
func (s *typeScope) isUnconstrained(t *Type) bool {
	return s.generics != nil && slices.Contains(s.generics.Params, t.text) &&
		!slices.ContainsFunc(s.generics.reqs, func(r requirement) bool { return r.subject.text == t.text || r.bound.text == t.text })
}

func misqualifiesCopy(_ *Function, in *Instr) string {
	if (in.Op == OpCopyAddr || in.Op == OpExplicitCopyAddr) && len(in.Attrs.Without("take", "init")) > 0 {
		return "takes no attribute but [take] and [init]"
	}
	return ""
}

func mistakesPayload(f *Function, in *Instr) string {
	if in.Op != OpEnum {
		return ""
	}
	l := f.Layout(f.TypeOf(in.Results[0]))
	if i := l.Field(in.Field()); i >= 0 && (l.Fields[i].Type != nil) != (len(in.Args) > 0) {
		return "must have an operand exactly if its case has a payload"
	}
	return ""
}

func repeatsSuccessor(_ *Function, in *Instr) string {
	if in.Op == OpCondBr && in.Targets[0].Block == in.Targets[1].Block {
		return "has the same block as both successors"
	}
	return ""
}

func ignoresError(_ *Function, in *Instr) string {
	if in.Op == OpApply && in.Types[0].Func.Error != nil && !in.Has("nothrow") {
		return "calls a function that may throw, and is not [nothrow]"
	}
	return ""
}

func miscoversEnum(f *Function, in *Instr) string {
	n, outcome := len(in.Targets), "successor"
	switch in.Op {
	case OpSwitchEnum, OpSwitchEnumAddr:
	case OpSelectEnum, OpSelectEnumAddr:
		n, outcome = len(in.Args)-1, "result"
	default:
		return ""
	}
	var cases []string
	for i := range n {
		if slices.Contains(cases, in.Case(i)) {
			return "has two " + outcome + "s for one case"
		}
		cases = append(cases, in.Case(i))
	}
	for _, field := range f.Layout(f.TypeOf(in.Args[0]).Object()).Fields {
		if !slices.Contains(cases, field.Name) && !slices.Contains(cases, "") {
			return "has no " + outcome + " for the case " + field.Name
		}
	}
	return ""
}

func destroysDropped(f *Function, in *Instr) string {
	if in.Op == OpDestroyAddr && f.Def(in.Args[0]) != nil && f.Def(in.Args[0]).Op == OpDropDeinit {
		return "destroys as a whole a value whose deinit has been dropped"
	}
	return ""
}

// isDropped reports whether v is the result of a drop_deinit, or a move of one.
func (f *Function) isDropped(v Value) bool {
	def := f.Def(v)
	for def != nil && (def.Op == OpMoveValue || def.Op == OpMarkUnresolvedNonCopyableValue) {
		def = f.Def(def.Args[0])
	}
	return def != nil && def.Op == OpDropDeinit
}

func skipsDeinit(f *Function, in *Instr) string {
	if in.Op == OpDestructureStruct && f.IsOSSA() && f.Layout(f.TypeOf(in.Args[0])).Deinit && !f.isDropped(in.Args[0]) &&
		f.Lifetimes().Of(in.Args[0]) == Owned {
		return "takes apart a value that has a deinit, with no drop_deinit"
	}
	return ""
}

func passesOnDropped(f *Function, in *Instr) string {
	if (in.Op == OpReturn || in.Op == OpStore || in.Op.IsCall()) && slices.ContainsFunc(in.Args, f.isDropped) {
		return "passes on a value whose deinit has been dropped"
	}
	return ""
}

func bypassesStoreBorrow(f *Function) (*Instr, string) {
	slots := map[Value]bool{}
	for in := range f.Instrs {
		if in.Op == OpStoreBorrow && len(in.Results) > 0 {
			slots[in.Args[1]] = true
		}
	}
	for in := range f.Instrs {
		isAllowed := in.Op == OpStoreBorrow || in.Op == OpDeallocStack || in.Op == OpDebugValue
		if !isAllowed && slices.ContainsFunc(in.Args, func(v Value) bool { return slots[v] }) {
			return in, "uses the slot of a store_borrow, and not its result"
		}
	}
	return nil, ""
}

func returnsTwice(f *Function) (*Instr, string) {
	seen := map[Op]bool{}
	for _, b := range f.Blocks {
		in := b.Terminator()
		if seen[in.Op] {
			return in, "ends a second block, where a function may have one"
		}
		seen[in.Op] = in.Op == OpReturn || in.Op == OpThrow || in.Op == OpUnwind
	}
	return nil, ""
}

func opensTwice(f *Function) (*Instr, string) {
	seen := map[string]bool{}
	for in := range f.Instrs {
		if !strings.HasPrefix(in.Opcode(), "open_existential") || len(in.Types) == 0 {
			continue
		}
		if t := in.Types[len(in.Types)-1].Object(); t.Kind == OpenedType {
			if seen[t.Name] {
				return in, "defines the archetype " + t.Name + " a second time"
			}
			seen[t.Name] = true
		}
	}
	return nil, ""
}

func hasCriticalEdge(f *Function) (*Instr, string) {
	graph := f.Graph()
	isJoin := func(t Target) bool { return len(graph.Preds(t.Block.Index)) > 1 }
	for _, b := range f.Blocks {
		if in := b.Terminator(); f.IsOSSA() && len(in.Targets) > 1 && slices.ContainsFunc(in.Targets, isJoin) {
			return in, "has a critical edge, which a function with ownership may not"
		}
	}
	return nil, ""
}

func misnestsStack(f *Function) (*Instr, string) {
	allocates := func(in *Instr) bool {
		return in.Op == OpAllocStack || (in.Op == OpAllocRef || in.Op == OpAllocRefDynamic) && in.Has("stack") ||
			in.Op == OpPartialApply && in.Has("on_stack") && !f.IsOSSA()
	}
	frees := func(in *Instr) bool {
		return in.Op == OpDeallocStack || in.Op == OpDeallocStackRef || in.Op == OpDeallocRef && in.Has("stack")
	}
	return scopes{what: "stack allocation", opens: allocates, closes: frees, nested: true}.check(f)
}

func misnestsAccesses(f *Function) (*Instr, string) {
	is := func(op Op) func(*Instr) bool { return func(in *Instr) bool { return in.Op == op } }
	return scopes{what: "access", opens: is(OpBeginAccess), closes: is(OpEndAccess)}.check(f)
}

// scopes describes instructions that come in pairs, of which the second takes the result of the first.
type scopes struct {
	what          string
	opens, closes func(*Instr) bool
	nested        bool // the last to open is the first to close
}

// check follows the open scopes through f. Paths that meet must agree on them, unless they cannot leave the function.
func (s scopes) check(f *Function) (*Instr, string) {
	v := &verifier{f: f, graph: f.Graph()}
	v.findReturns()
	atEntry := map[*Block][]*Instr{f.Blocks[0]: nil}
	for _, i := range v.graph.Order() {
		open := slices.Clone(atEntry[f.Blocks[i]])
		for _, in := range f.Blocks[i].Instrs {
			if s.opens(in) {
				open = append(open, in)
			}
			if !s.closes(in) || f.Def(in.Args[0]) == nil || !s.opens(f.Def(in.Args[0])) {
				continue
			}
			at := slices.Index(open, f.Def(in.Args[0]))
			switch {
			case !v.returns[i]:
			case at < 0:
				return in, "names no open " + s.what
			case s.nested && at != len(open)-1:
				return in, "does not end the latest " + s.what
			}
			if at >= 0 {
				open = slices.Delete(open, at, at+1)
			}
		}
		last := f.Blocks[i].Terminator()
		if leavesFunction(last) && len(open) > 0 {
			return last, fmt.Sprintf("leaves the %s of line %d open", s.what, open[0].Pos.Line)
		}
		for _, t := range last.Targets {
			others, seen := atEntry[t.Block]
			isMissing := func(in *Instr) bool { return !slices.Contains(others, in) }
			if !seen {
				atEntry[t.Block] = open
			} else if v.returns[t.Block.Index] && (len(open) != len(others) || slices.ContainsFunc(open, isMissing)) {
				return last, "reaches " + t.Block.Label + " with another " + s.what + " open than a second path does"
			}
		}
	}
	return nil, ""
}
