package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// CalledModel deals with what a call's exact meaning does not look at.
// The target may promise more than that meaning keeps only where the source does.
func (r *run) CalledModel(call modelledCall) {
	in, args := call.instr, call.args
	if r.isSource() {
		r.modelled = append(r.modelled, call)
		return
	}
	r.limitModelledCall(in)
	r.checkLibraryABI(in)
	ours := r.extraPromises(in)
	if len(ours) == 0 {
		return
	}
	b, promised := r.b, r.b.False()
	for _, other := range r.pair.src.modelled {
		if other.instr.Call.Callee.Ref() != in.Call.Callee.Ref() || !other.instr.Call.Sig.Equal(in.Call.Sig) || len(other.args) != len(args) {
			continue
		}
		theirs := r.pair.src.extraPromises(other.instr)
		if slices.ContainsFunc(ours, func(promise string) bool { return !slices.Contains(theirs, promise) }) {
			continue
		}
		same := other.cond
		for i, arg := range other.args {
			same = b.And(same, b.Not(r.differs(arg.rewrite(r.pair.src.settled), args[i])))
		}
		promised = b.Or(promised, same)
	}
	r.unmodelledIf(b.Not(promised), "the target adds promises to a call of "+in.Call.Callee.Ref())
}

// limitModelledCall covers a target whose own memory attribute newly rules out what a call does
// besides accessing its arguments: use the allocator's state or the floating-point environment, or set errno.
func (r *run) limitModelledCall(in *llvm.Instr) {
	newlyDenied := func(location llvm.MemoryLocation) llvm.ModRef {
		return r.pair.src.promised.memory[location] &^ r.promised.memory[location]
	}
	if newlyDenied(llvm.InaccessibleMem) != 0 && r.callsAllocator(in) {
		r.unmodelledIf(r.b.True(), "the target uses an allocator, but promises to leave its state alone")
	}
	if newlyDenied(llvm.InaccessibleMem) != 0 && isConstrained(in) {
		r.unmodelledIf(r.b.True(), "the target uses the floating-point environment, but promises to leave it alone")
	}
	if newlyDenied(llvm.ErrnoMem)&llvm.Write != 0 && r.maySetErrno(in) {
		r.unmodelledIf(r.b.True(), "the target calls "+in.Call.Callee.Ref()+", but promises to leave errno alone")
	}
}
