package region

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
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

// settlingLemma returns a pair whose source computes a value for several picks of a parameter, and is undefined unless all agree.
// The target is always undefined, so it refines the source only if that is too.
func (p *proof) settlingLemma(demanded, param *expr) *Excerpt {
	d := p.newDraft(moment{})
	d.isLemma, d.IsOptional, d.roots[source] = true, true, []*expr{demanded}
	if !d.chooseInputs(0) || !slices.Contains(d.inputs, param) {
		return nil
	}
	for side := range d.Functions {
		f := d.begin(side, void(), func(*expr) bool { return false })
		for _, input := range f.Params {
			// An input that is always poison would make the source undefined as a pick, even where the real one does not use it.
			input.Attrs = input.Attrs.Without(llvm.AttrRange, llvm.AttrNonNull, llvm.AttrAlign)
		}
		end := &llvm.Instr{Op: llvm.OpUnreachable, Typ: void()}
		if side == source {
			inputs, first := maps.Clone(d.values), llvm.Value(nil)
			for _, pick := range lists.Map(d.picksFor(param), d.value) {
				d.values = maps.Clone(inputs)
				d.values[param] = pick
				result := d.value(demanded)
				first = cmp.Or(first, result)
				agrees := d.emit(d.instr(&llvm.Instr{Op: llvm.OpICmp, Pred: llvm.IntEQ, Typ: boolType()}, first, result))
				d.emit(d.call("llvm.assume", nil, void(), agrees))
			}
			end.Op = llvm.OpRet
		}
		d.close(f, []*llvm.Block{{Name: "entry", Instrs: append(d.code, end)}})
	}
	return d.Excerpt
}

// picksFor guesses values of a parameter that give different results: zero and the other inputs, and values near to and far from those.
func (d *draft) picksFor(param *expr) (picks []*expr) {
	step, offsets := llvm.Instr{Op: llvm.OpAdd, Typ: param.typ}, param.typ
	if param.typ.IsPointer() {
		step.Op, step.ElemType, offsets = llvm.OpGetElementPtr, llvm.IntType(8), llvm.IntType(64)
	}
	bases := lists.Filter(d.inputs, func(x *expr) bool { return x != param && x.typ.Equal(param.typ) })
	if len(bases) == 0 {
		bases = append(bases, d.symbol(source, llvm.ZeroConst(param.typ)))
	}
	far := int64(1) << max(min(offsets.Bits, 64)-2, 0)
	for _, base := range bases[:min(len(bases), maxTried)] {
		picks = append(picks, base)
		for _, offset := range [...]int64{1, far, -far} {
			picks = append(picks, d.build(step, base, d.number(offsets, offset)))
		}
	}
	return picks
}
