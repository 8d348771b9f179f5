package llvm

import (
	"fmt"

	"github.com/assay-tv/assay/ir/llvm"
)

// unwind leaves the function with an exception, in the present state.
func (r *run) unwind(exception value) {
	if r.fn.Attrs.Has(llvm.AttrNoUnwind) {
		r.ubIf(r.b.True(), "a nounwind function unwinds")
	} else if !r.path.dead() {
		r.unwinds = append(r.unwinds, arrival{r.state, []value{exception}})
	}
}

// raise continues a call that unwinds, in the present state.
func (r *run) raise(in *llvm.Instr, exception value) {
	if in.Op != llvm.OpInvoke {
		r.unwind(exception)
		return
	}
	r.exception = exception
	r.goTo(in.Parent, in.Blocks[1])
}

// catches describes which exceptions a call's landing pad is entered for, and
// with which selector. It is empty if the pad sees them all alike.
func (r *run) catches(in *llvm.Instr) string {
	if in.Op != llvm.OpInvoke {
		return ""
	}
	pad := in.Blocks[1].Instrs[len(in.Blocks[1].Phis())]
	if pad.Op != llvm.OpLandingPad {
		r.unsupported("the instruction %s", pad.Op)
	}
	if len(pad.Args) == 0 {
		return ""
	}
	text := fmt.Sprint(pad.Flags, r.fn.Personality.Ref())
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
