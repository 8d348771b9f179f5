// Package escape says what a function in LLVM IR lets out of a pointer.
//
// [Bound] follows the pointer's uses and gives an upper bound that holds for
// any number of loop iterations. [Decide] narrows a bound by asking one
// [Question] per component, which semantics/llvm encodes for the prover.
package escape

import (
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// Rules is a definition of escape.
type Rules uint8

// The rule sets.
const (
	LangRef Rules = iota // the components of captures(...)
	D97924               // the 2021 proposal: one yes-or-no property
)

// Kind says where a pointer comes from.
type Kind string

// The kinds of pointer.
const (
	Argument   Kind = "argument"
	Allocation Kind = "allocation"
	Loaded     Kind = "loaded" // it lay in memory, and is named by its load
)

// Pointer is one copy of a pointer in a function.
type Pointer struct {
	Func  *llvm.Function
	Value llvm.Value // a parameter, or the instruction that allocates or loads
	Kind  Kind
	Pos   ir.Pos
}

// ArgumentOf returns the pointer that a parameter holds.
func ArgumentOf(p *llvm.Param) Pointer { return Pointer{p.Parent, p, Argument, p.Pos} }

// Pointers lists a function's pointer arguments, its allocations, and the
// pointers that it loads from memory that is not its own.
func Pointers(f *llvm.Function, allocates func(*llvm.Instr) bool) []Pointer {
	var all []Pointer
	for _, p := range f.Params {
		if p.Typ.IsPointer() {
			all = append(all, ArgumentOf(p))
		}
	}
	for in := range f.Instrs() {
		if allocates(in) {
			all = append(all, Pointer{f, in, Allocation, in.Pos})
		} else if in.Op == llvm.OpLoad && in.Typ.IsPointer() {
			if base, ok := baseOf(in.Args[0]).(*llvm.Instr); !ok || !allocates(base) {
				all = append(all, Pointer{f, in, Loaded, in.Pos})
			}
		}
	}
	return all
}

// baseOf strips offsets and casts. The limit is for the cycles that unreachable code may hold.
func baseOf(v llvm.Value) llvm.Value {
	for range 64 {
		in, ok := v.(*llvm.Instr)
		if !ok || in.Op != llvm.OpGetElementPtr && in.Op != llvm.OpBitCast {
			break
		}
		v = in.Args[0]
	}
	return v
}

// Exempt reports whether the rules let the pointer's address be looked at freely.
func (r Rules) Exempt(p Pointer) bool {
	return r == D97924 && p.Func.Parent.Layout.NonIntegral(p.Value.Type().Scalar().AddrSpace)
}

// Everything is what a pointer without an attribute may let out.
func Everything() llvm.Captures { return llvm.Captures{Other: llvm.CaptureAll, Ret: llvm.CaptureAll} }

// Allowed returns what attributes allow to be captured.
func Allowed(attrs llvm.Attrs) llvm.Captures {
	c := Everything()
	for _, a := range attrs {
		switch a.Kind {
		case llvm.AttrNoCapture:
			return llvm.Captures{}
		case llvm.AttrCaptures:
			c.Other, c.Ret = c.Other&a.Captures.Other, c.Ret&a.Captures.Ret
		}
	}
	return c
}

// Coarsen returns c as the rules can state it: under D97924, all or nothing.
func (r Rules) Coarsen(c llvm.Captures) llvm.Captures {
	if r == D97924 && c != (llvm.Captures{}) {
		return Everything()
	}
	return c
}

// Component is one thing that may be captured.
type Component uint8

// The components, each before any that it implies.
const (
	Whole Component = iota // the address and the provenance, by one route
	Provenance
	ReadProvenance
	Address
	AddressIsNull
	Returned // the pointer itself is part of the result
)

// Components lists every component.
func Components() []Component {
	return []Component{Whole, Provenance, ReadProvenance, Address, AddressIsNull, Returned}
}

func (c Component) String() string {
	if c == Returned {
		return "ret"
	}
	return c.Set().String()
}

// Set returns what is captured, other than through the result, if c is.
func (c Component) Set() llvm.CaptureSet {
	return [...]llvm.CaptureSet{llvm.CaptureAll, llvm.CaptureProvenance, llvm.CaptureReadProvenance, llvm.CaptureAddress, llvm.CaptureAddressIsNull, llvm.CaptureNone}[c]
}

// Exceeds reports whether, as far as c goes, captured holds more than allowed.
func (c Component) Exceeds(captured, allowed llvm.Captures) bool {
	if c == Returned {
		return !allowed.Ret.Has(captured.Ret)
	}
	return captured.Other.Has(c.Set()) && !allowed.Other.Has(c.Set())
}

// Question asks whether some run without undefined behaviour captures a component.
type Question struct {
	Pointer
	Component
}

// Answer is what is known about a question. The zero Answer says "no".
type Answer struct {
	Witness *semantics.Counterexample // set if the answer is "yes"
	// Undecided, if set, says why there is no answer, and Hint what to try.
	Undecided, Hint string
	Bounded         bool        // there is no witness within the unrolling bound
	Suspect         *llvm.Instr // if it is undecided: an instruction that may capture the component
}

// Finding is a component that is captured, or may be.
type Finding struct {
	Component
	Answer
}

// Result is what a function lets out of one pointer.
type Result struct {
	// Captures counts what is undecided as captured. Its Ret includes its Other.
	Captures llvm.Captures
	// Shown is the part that has witnesses. Its Ret is for the result alone.
	Shown    llvm.Captures
	Findings []Finding
}

// Decide narrows an upper bound to what ask does not rule out.
func Decide(p Pointer, rules Rules, bound llvm.Captures, ask func(Question) Answer) Result {
	var r Result
	for _, c := range Components() {
		if !c.Exceeds(bound, r.Captures) || rules == D97924 && r.Shown != (llvm.Captures{}) {
			continue
		}
		answer := ask(Question{p, c})
		if answer.Witness == nil && answer.Undecided == "" {
			continue
		}
		r.Findings = append(r.Findings, Finding{c, answer})
		// What the pointer lets out anyway, it may let out through the result too.
		r.Captures.Other |= c.Set()
		r.Captures.Ret |= c.Set()
		if c == Returned {
			r.Captures.Ret |= bound.Ret
		}
		if answer.Witness != nil && c == Returned {
			r.Shown.Ret = bound.Ret
		} else if answer.Witness != nil {
			r.Shown.Other |= c.Set()
		}
	}
	r.Captures = rules.Coarsen(r.Captures)
	return r
}
