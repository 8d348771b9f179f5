package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// site is an allocation of the source, of the target, or one of each that are
// taken to be the same. Its nth execution on either side makes the same block.
type site struct {
	instrs    [2]*llvm.Instr // the source's and the target's
	instances []*exec.Object
}

// pairAllocations matches the two sides' allocations by name, then in order.
func (p *pair) pairAllocations() {
	var lists [2][]*llvm.Instr
	for side, r := range p.sides() {
		for in := range r.Fn.Instrs() {
			if in.Op == llvm.OpAlloca || r.Allocator(in) != nil {
				lists[side] = append(lists[side], in)
			}
		}

	}
	alike := func(s, t *llvm.Instr) bool {
		return (s.Op == llvm.OpAlloca) == (t.Op == llvm.OpAlloca) && (s.Op == llvm.OpAlloca || exec.Family(s) == exec.Family(t)) &&
			p.src.Observed(s) == p.tgt.Observed(t)
	}
	for _, matches := range []func(s, t *llvm.Instr) bool{
		func(s, t *llvm.Instr) bool { return s.Name != "" && s.Name == t.Name && s.Op == t.Op },
		func(s, t *llvm.Instr) bool { return alike(s, t) && s.ElemType.Equal(t.ElemType) },
		alike,
	} {
		for _, s := range lists[0] {
			at := slices.IndexFunc(lists[1], func(t *llvm.Instr) bool { return p.src.sites[s] == nil && p.tgt.sites[t] == nil && matches(s, t) })
			if at >= 0 {
				both := &site{instrs: [2]*llvm.Instr{s, lists[1][at]}}
				p.src.sites[s], p.tgt.sites[lists[1][at]] = both, both
			}
		}
	}
}

// Object gives the nth execution of a site the same block on both sides.
func (r *run) Object(in *llvm.Instr) *exec.Object {
	s := r.sites[in]
	if s == nil {
		s = &site{}
		r.sites[in] = s
	}
	n := r.allocated[s]
	r.allocated[s]++
	if n == len(s.instances) {
		s.instances = append(s.instances, r.NewObject(in.Typ))
	}
	return s.instances[n]
}

// request is a heap allocation of the source.
type request struct{ size, reached *smt.Term }

// Grant fails an allocation of the target where the outside does. The source's may succeed
// all the same, since a compiler may remove it. The target may ask for no more than the source.
func (r *run) Grant(made *exec.Object, size, tooLarge *smt.Term, neverNull bool) (fails, granted *smt.Term) {
	b, p := r.B, r.pair
	removed := r.isSource() && r.sites[r.At].instrs[target] == nil
	if r.isSource() {
		p.requests[made] = request{size, r.Path.Cond}
	}
	fails = made.Fails
	switch ours, paired := p.requests[made]; {
	case !r.isSource():
		if paired {
			r.UnmodelledIf(b.And(ours.reached, b.Ult(ours.size, size)),
				"the target asks for more memory, which may fail where the source does not")
		}
		if slices.ContainsFunc(p.src.Mem.Locals(), func(block *memory.Block) bool { return block.Kind == memory.Heap }) {
			const reason = "an allocation fails in the target that assay could not pair with one of the source"
			r.ApproximateIf(b.And(fails, b.Not(r.OrFalse(ours.reached))), reason)
		}
	case removed || p.choosesPlaces:
		fails = b.And(fails, r.Choose(b.Bool(!removed)))
	default:
		r.ApproximateAsIf(semantics.Placement, fails, placementReason)
	}
	if removed && neverNull && !tooLarge.IsFalse() {
		// C++ lets the compiler omit a call of new, which then succeeds at any size. It gives the largest object there is.
		fails = b.Or(fails, b.And(tooLarge, r.Choose(b.False())))
		return fails, b.Ite(tooLarge, b.ZExt(b.AllOnes(r.Layout.IndexBits(r.At.Typ.AddrSpace)-1), r.World.Width()), size)
	}
	r.ApproximateAsIf(semantics.Placement, b.And(tooLarge, b.Bool(removed && !tooLarge.IsTrue())), placementReason)
	return b.Or(fails, tooLarge), size
}

// KeepsCalls is false in a question about escape, where an allocator is given no pointer that it could keep.
func (r *run) KeepsCalls(in *llvm.Instr) bool {
	return r.pair.inquiry == nil && len(exec.CallsLike(r.pair.src.Fn, in)) == len(exec.CallsLike(r.pair.tgt.Fn, in))
}

// TrustsAllocKind demands that it is the source that states the allockind. LLVM deletes such a call even if
// it may unwind or is handed an arena, but relies on neither while the call is there, and then it is an ordinary one.
func (r *run) TrustsAllocKind(in *llvm.Instr) bool {
	describe := func(call *llvm.Instr) string {
		return fmt.Sprint(exec.AttributeOf(call, llvm.AttrAllocKind), exec.AttributeOf(call, llvm.AttrAllocSize), exec.Family(call),
			exec.ArgumentWith(call, llvm.AttrAllocAlign), exec.ArgumentWith(call, llvm.AttrAllocPtr))
	}
	before, after := exec.CallsLike(r.pair.src.Fn, in), exec.CallsLike(r.pair.tgt.Fn, in)
	stated := slices.ContainsFunc(before, func(call *llvm.Instr) bool { return describe(call) == describe(in) })
	if declared := r.pair.src.Fn.Parent.Func(exec.CalleeName(in)); declared != nil && !stated {
		bare := &llvm.Call{Callee: declared, Sig: in.Call.Sig, ArgAttrs: make([]llvm.Attrs, len(in.Args))}
		stated = describe(&llvm.Instr{Op: llvm.OpCall, Args: in.Args, Call: bare}) == describe(in)
	}
	return stated && (len(after) == 0 || exec.OnlyAllocate(slices.Concat(before, after)))
}
