package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/smt"
)

// Clang assumes that an object's first word is the address of its vtable. An encoding with
// pins puts that address in place of the pointer's, so that loads from the table fold.
// It can only prove: a function without the assumption reads the same bytes under another name.

// A pin gives the address that a pointer is assumed to have on a path. It says nothing of provenance.
type pin struct {
	path *Path
	bits *smt.Term
}

// assumedAddress returns the pointer that an instruction assumes to equal a place in a constant global, and that place.
func assumedAddress(in *llvm.Instr) (pointer, place llvm.Value) {
	if callsite.Intrinsic(in) != "assume" || len(in.Args) == 0 {
		return nil, nil
	}
	// Only within one block is the comparison sure to be of the pointer's latest definition.
	cmp, ok := in.Args[0].(*llvm.Instr)
	if !ok || cmp.Op != llvm.OpICmp || cmp.Pred != llvm.IntEQ || cmp.Parent != in.Parent {
		return nil, nil
	}
	base := cmp.Args[1]
	if c, ok := base.(*llvm.Const); ok && c.Expr != nil && c.Expr.Op == llvm.OpGetElementPtr {
		base = c.Expr.Args[0]
	}
	if g, ok := base.(*llvm.Global); !ok || !HasFixedContents(g) {
		return nil, nil
	}
	return cmp.Args[0], cmp.Args[1]
}

// pinAddress follows a call of llvm.assume.
func (r *Run) pinAddress(in *llvm.Instr) {
	if !r.Pins {
		return
	}
	pointer, place := assumedAddress(in)
	s := r.slot(pointer)
	if s == nil || r.Width(pointer.Type()) != r.Layout.IndexBits(pointer.Type().AddrSpace) {
		return
	}
	if v := r.Use(place); !v.HasUndef() {
		s.pin = &pin{r.Path, v[0].Bits}
	}
}

// AssumesAddress reports whether [Settings.Pins] can make a difference to a function.
func AssumesAddress(f *llvm.Function) bool {
	return f.HasInstr(func(in *llvm.Instr) bool {
		pointer, _ := assumedAddress(in)
		return pointer != nil
	})
}
