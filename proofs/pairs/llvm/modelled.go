package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// CalledModel deals with what a call's exact meaning does not look at.
// The target may promise more than that meaning keeps only where the source does.
func (r *run) CalledModel(call exec.ModelledCall) {
	in, args := call.Instr, call.Args
	if r.isSource() {
		r.modelled = append(r.modelled, call)
		return
	}
	r.limitModelledCall(in)
	r.checkLibraryABI(in)
	ours := r.ExtraPromises(in)
	if len(ours) == 0 {
		return
	}
	b, promised := r.B, r.B.False()
	for _, other := range r.pair.src.modelled {
		if other.Instr.Call.Callee.Ref() != in.Call.Callee.Ref() || !other.Instr.Call.Sig.Equal(in.Call.Sig) || len(other.Args) != len(args) {
			continue
		}
		theirs := r.pair.src.ExtraPromises(other.Instr)
		if slices.ContainsFunc(ours, func(promise string) bool { return !slices.Contains(theirs, promise) }) {
			continue
		}
		same := other.Cond
		for i, arg := range other.Args {
			same = b.And(same, b.Not(r.Differs(arg.Rewrite(r.pair.src.Settled), args[i])))
		}
		promised = b.Or(promised, same)
	}
	r.UnmodelledIf(b.Not(promised), "the target adds promises to a call of "+in.Call.Callee.Ref())
}

// limitModelledCall covers a target whose own memory attribute newly rules out what a call does
// besides accessing its arguments: use the allocator's state or the floating-point environment, or set errno.
func (r *run) limitModelledCall(in *llvm.Instr) {
	newlyDenied := func(location llvm.MemoryLocation) llvm.ModRef {
		return r.pair.src.Promised.Memory[location] &^ r.Promised.Memory[location]
	}
	if newlyDenied(llvm.InaccessibleMem) != 0 && r.CallsAllocator(in) {
		r.UnmodelledIf(r.B.True(), "the target uses an allocator, but promises to leave its state alone")
	}
	if newlyDenied(llvm.InaccessibleMem) != 0 && exec.IsConstrained(in) {
		r.UnmodelledIf(r.B.True(), "the target uses the floating-point environment, but promises to leave it alone")
	}
	if newlyDenied(llvm.ErrnoMem)&llvm.Write != 0 && r.MaySetErrno(in) {
		r.UnmodelledIf(r.B.True(), "the target calls "+in.Call.Callee.Ref()+", but promises to leave errno alone")
	}
}
