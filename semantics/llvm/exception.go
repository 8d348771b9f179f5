package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// ClausesReason is given where two runs may catch different exceptions.
const ClausesReason = "the clauses of a landing pad changed"

// thrown is an exception that the outside throws.
type thrown struct {
	value  Value     // what a landing pad gives
	origin *smt.Term // a number for the throw, which decides the clauses that it matches
}

func (r *Run) newException(escaped []memory.Escaped) thrown {
	r.throws++
	return thrown{r.fromOutside(r.exceptionType, "exception", escaped), r.B.BV(32, r.throws)}
}

func (r *Run) pickException(cond *smt.Term, x, y thrown) thrown {
	return thrown{r.pickValue(cond, x.value, y.value), r.B.Ite(cond, x.origin, y.origin)}
}

// unwind leaves the function with an exception, in the present state.
func (r *Run) unwind(exception Value) {
	if r.Fn.Attrs.Has(llvm.AttrNoUnwind) {
		r.UBIf(r.B.True(), "a nounwind function unwinds")
	} else if !r.Path.Dead() {
		r.Unwinds = append(r.Unwinds, Arrival{r.State, []Value{exception}})
	}
}

// raise continues a call that unwinds, in the present state.
func (r *Run) raise(in *llvm.Instr, exception thrown) {
	if in.Op != llvm.OpInvoke {
		r.unwind(exception.value)
		return
	}
	if clauses := r.Catches(in); clauses != "" && !seesEveryException(landingPad(in)) {
		from, matches := r.Path, r.Shared("matches "+clauses, smt.Bool, exception.origin)
		r.Path = from.And(r.B, r.B.Not(matches))
		r.unwind(exception.value)
		r.Path = from.And(r.B, matches)
	}
	r.exception = exception.value
	r.goTo(in.Parent, in.Blocks[1])
}

func landingPad(invoke *llvm.Instr) *llvm.Instr {
	return invoke.Blocks[1].Instrs[len(invoke.Blocks[1].Phis())]
}

// seesEveryException reports whether a landing pad is a cleanup, catches everything, or has an
// empty filter. Any other is passed by when no clause matches (LangRef, "landingpad").
func seesEveryException(pad *llvm.Instr) bool {
	return pad.Flags.Has(llvm.Cleanup) || slices.ContainsFunc(pad.Args, func(clause llvm.Value) bool {
		if clause.Type().IsAggregate() {
			return clause.Type().NumMembers() == 0
		}
		c, ok := clause.(*llvm.Const)
		return ok && (c.Kind == llvm.ConstNull || c.Kind == llvm.ConstZero)
	})
}

// resume goes on unwinding.
func resume(r *Run, in *llvm.Instr) Value {
	if !in.Args[0].Type().Equal(r.exceptionType) {
		r.Unsupported("landing pads of several types")
	}

	exception := r.Use(in.Args[0])
	if r.callsUnwinder {
		exception = r.headerOnly(exception[0])
	}
	r.unwind(exception)
	return nil
}

// resumeByUnwinder is a call of _Unwind_Resume, to which the code generator lowers resume.
func resumeByUnwinder(r *Run, in *llvm.Instr, args []Value) Value {
	r.UBIf(r.B.Bool(AttributeOf(in, llvm.AttrNoUnwind) != nil), "a nounwind call unwinds")
	r.unwind(r.headerOnly(args[0][0]))
	r.Path = r.Path.And(r.B, r.B.False())
	return nil
}

// headerOnly returns an exception without its selector, which the personality computes anew in each frame.
func (r *Run) headerOnly(header Lane) Value {
	exception := r.poisonValue(r.exceptionType)
	exception[0] = header
	return exception
}

// isUnwinder reports whether an instruction calls _Unwind_Resume with the first field of the context's exceptions.
func (c *Context) isUnwinder(in *llvm.Instr) bool {
	t := c.exceptionType
	return in.Op == llvm.OpCall && in.Callee() != nil && in.Callee().Name == "_Unwind_Resume" && in.Callee().IsDeclaration() &&
		signatureOf(in.Call.Sig) == "v(p)" && t.Kind == llvm.TypeStruct && len(t.Fields) > 0 && t.Fields[0].Equal(in.Args[0].Type())
}

// Catches describes which exceptions a call's landing pad is entered for, and
// with which selector. It is empty if the pad sees them all alike.
func (r *Run) Catches(in *llvm.Instr) string {
	if in.Op != llvm.OpInvoke {
		return ""
	}
	pad := landingPad(in)
	if pad.Op != llvm.OpLandingPad {
		r.Unsupported("the instruction %s", pad.Op)
	}
	if len(pad.Args) == 0 {
		return ""
	}
	text := fmt.Sprint(pad.Flags, r.Fn.Personality.Ref())
	for _, clause := range pad.Args {
		text += " " + clause.Type().String() + " " + clause.Ref()
	}
	return text
}

// exceptionTypeOf returns the type of the first landing pad in either function, or void.
func exceptionTypeOf(fs ...*llvm.Function) *llvm.Type {
	for _, f := range fs {
		for in := range f.Instrs() {
			if in.Op == llvm.OpLandingPad {
				return in.Typ
			}
			if in.Op == llvm.OpResume {
				return in.Args[0].Type()
			}
		}
	}
	return llvm.BasicType(llvm.TypeVoid)
}
