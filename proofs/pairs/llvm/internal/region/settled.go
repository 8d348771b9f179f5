package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// A parameter without noundef, such as an iterator that C++ passes by value, is often tested at once:
//
//	%empty = icmp eq ptr %first, %last
//	br i1 %empty, label %done, label %loop
//
// A scalar argument is undef as a whole or not at all. If a formula shows that test to be undefined for undef,
// the rest of the proof may take the parameter to be one value.

// findSettled notes the parameters for which undef makes the source undefined.
func (p *proof) findSettled() {
	for _, demanded := range p.src.demandedAtEntry() {
		for _, x := range parts(sourceDepth, (*expr).isOpaque, demanded) {
			param, isParam := x.value.(*llvm.Param)
			if isParam && (x.typ.IsInt() || x.typ.IsPointer()) && p.mayBeGivenUndef(param) && p.decide(p.settlingLemma(demanded, x)) {
				p.settled[param.ID] = true
			}
		}
	}
}

// mayBeGivenUndef reports whether a parameter may be undef on a run on which the source is defined.
func (p *pool) mayBeGivenUndef(param *llvm.Param) bool {
	return !p.NoUndefInput && !param.Attrs.Has(llvm.AttrNoUndef) && !param.Attrs.Has(llvm.AttrDereferenceable) && !p.settled[param.ID]
}

// demandedAtEntry lists the addresses and the condition that every run uses before it can end, hang or take another way.
func (s *side) demandedAtEntry() (demanded []*expr) {
	for block, left := s.Blocks[0], len(s.Blocks); block != nil && left > 0; block, left = onlySuccessor(block.Terminator()), left-1 {
		for _, in := range block.Instrs {
			switch {
			case isPlainAccess(in):
				demanded = append(demanded, s.expr(in.Args[len(in.Args)-1]))
			case isBranch(in) && len(in.Args) > 0:
				demanded = append(demanded, s.expr(in.Args[0]))
			case s.classes[in.ID] == anchored && !isBranch(in) && !isLifetime(in) && !changesProvenance(in):
				return demanded
			}
		}
	}
	return demanded
}

// settlingLemma returns a pair whose source computes a value with undef for a parameter, and demands that it is well defined.
// The target is always undefined, so it refines the source only if that is too.
func (p *proof) settlingLemma(demanded, param *expr) *Excerpt {
	d := p.newDraft(moment{})
	d.isLemma, d.roots[source] = true, []*expr{demanded}
	if !d.chooseInputs(0) || !slices.Contains(d.inputs, param) {
		return nil
	}
	for side := range d.Functions {
		f := d.begin(side, void(), func(*expr) bool { return false })
		if side == source {
			d.values[param] = &llvm.Const{Kind: llvm.ConstUndef, Typ: param.typ}
			use := d.emit(d.call("region.demand", markerAttrs(llvm.NoAccess), void(), d.value(demanded)))
			use.Call.ArgAttrs[0] = llvm.Attrs{{Kind: llvm.AttrNoUndef}}
			d.emit(&llvm.Instr{Op: llvm.OpRet, Typ: void()})
		} else {
			d.emit(&llvm.Instr{Op: llvm.OpUnreachable, Typ: void()})
		}
		d.close(f, []*llvm.Block{{Name: "entry", Instrs: d.code}})
	}
	return d.Excerpt
}
