package region

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// Passes rely on what they know of a phi, such as that a counter is never negative. This file guesses such facts, and keeps those
// that each edge into the phi's block seems to establish. Nothing here is trusted: each region must establish them again.

// maxPhis bounds the phis whose facts are sought together.
const maxPhis = 10

// factsAbout returns conditions that are true or poison wherever a phi of the source is defined.
func (p *proof) factsAbout(x *expr) []*expr {
	if facts, known := p.facts[x]; known || !p.mayHaveFacts(x) {
		return facts
	}
	phis := []*expr{x}
	for i := 0; i < len(phis); i++ {
		p.facts[phis[i]] = p.candidates(phis[i])
		for _, part := range parts(guardDepth+1, (*expr).isOpaque, p.src.operands(phis[i].instr())...) {
			if _, known := p.facts[part]; !known && p.mayHaveFacts(part) && !slices.Contains(phis, part) && len(phis) < maxPhis {
				phis = append(phis, part)
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for _, phi := range phis {
			kept := slices.DeleteFunc(slices.Clone(p.facts[phi]), func(f *expr) bool { return !p.isEstablished(phi, f) })
			changed, p.facts[phi] = changed || len(kept) < len(p.facts[phi]), kept
		}
	}
	return p.facts[x]
}

func (p *proof) mayHaveFacts(x *expr) bool {
	return p.src.owns(x) && x.instr().Op == llvm.OpPhi && (x.typ.IsPointer() || x.typ.IsInt() && x.typ.Bits > 1) && !(p.mayBeUndef(x) && p.hasSlots())
}

// isEstablished reports whether a fact holds of each value that a phi may take, given the facts so far.
func (p *proof) isEstablished(phi, fact *expr) bool {
	in := phi.instr()
	for i, from := range in.Blocks {
		if !p.src.graph.Reachable(from.Index) {
			continue
		}
		// Lemmas are looked up by their text, so a branch that is an anchor gives the one that the check will ask for.
		branch := from.Terminator()
		at := moment{region: &region{anchors: [2]*llvm.Instr{branch}}}
		if way := slices.Index(branch.Blocks, in.Parent); !slices.Contains(branch.Blocks[way+1:], in.Parent) {
			at.after, at.arm = true, &arm{index: way}
		}
		next := p.rewrite(fact, map[*expr]*expr{}, func(part *expr) *expr {
			if part == phi {
				return p.src.expr(in.Args[i])
			}
			return part
		})
		l := &lemma{deep: true}
		for _, part := range parts(lemmaDepth, (*expr).isOpaque, next) {
			l.facts = append(l.facts, p.facts[part]...)
		}
		if !slices.Contains(l.facts, next) && !p.lemmaHolds(at, claim{next, p.factClaim(fact).y}, l) {
			return false
		}
	}
	return true
}

// candidates proposes facts from the values that a phi takes, and from what it is compared with.
func (p *proof) candidates(phi *expr) (facts []*expr) {
	add := func(pred llvm.Pred, x, limit *expr) {
		if f := p.compare(pred, x, limit); !slices.Contains(facts, f) {
			facts = append(facts, f)
		}
	}
	if phi.typ.IsPointer() {
		add(llvm.IntNE, phi, p.symbol(source, llvm.ZeroConst(phi.typ)))
		return facts
	}
	number := func(n *big.Int) *expr { return p.symbol(source, llvm.IntConst(phi.typ, n)) }
	add(llvm.IntSGE, phi, p.number(phi.typ, 0))
	in := phi.instr()
	addLimits := func(test *llvm.Instr, tested llvm.Value) {
		if limit, preds := p.limitIn(test, tested, in.Parent); limit != nil {
			add(preds[0], phi, limit)
			add(preds[1], phi, limit)
		}
	}
	var bounds []*big.Int
	counters := []llvm.Value{in}
	for i, next := range p.src.operands(in) {
		bounds = append(bounds, boundsOn(next, guardDepth)...)
		if !next.is(llvm.OpAdd) || next.args[0] != phi {
			// What the way here tests of the next value may hold of the phi.
			if branch := in.Blocks[i].Terminator(); next.moves && branch.Op == llvm.OpBr && len(branch.Args) > 0 {
				if test, _ := branch.Args[0].(*llvm.Instr); test != nil && slices.Contains(test.Args, in.Args[i]) {
					addLimits(test, in.Args[i])
				}
			}
			continue
		}
		counters = append(counters, in.Args[i])
		if step := next.args[1].constant(llvm.ConstInt); step != nil && step.Int.TrailingZeroBits() > 0 {
			low := new(big.Int).Lsh(big.NewInt(1), step.Int.TrailingZeroBits())
			masked := p.build(llvm.Instr{Op: llvm.OpAnd, Typ: phi.typ}, phi, number(low.Sub(low, big.NewInt(1))))
			add(llvm.IntEQ, masked, p.number(phi.typ, 0))
		}
	}
	if len(bounds) > 0 {
		add(llvm.IntSLE, phi, number(slices.MaxFunc(bounds, (*big.Int).Cmp)))
		add(llvm.IntSGE, phi, number(slices.MinFunc(bounds, (*big.Int).Cmp)))
	}
	if len(counters) == 1 {
		return facts
	}
	// A counter that is tested after each step has room for the next.
	add(llvm.IntNE, phi, p.number(phi.typ, -1))
	for _, counter := range counters {
		for _, test := range p.src.users[counter] {
			addLimits(test, counter)
		}
	}
	return facts
}

// boundsOn lists constants between which an expression may lie.
func boundsOn(x *expr, depth int) []*big.Int {
	if c := x.constant(llvm.ConstInt); c != nil {
		return []*big.Int{c.Signed()}
	}
	switch {
	case depth == 0:
	case x.is(llvm.OpURem) && x.args[1].constant(llvm.ConstInt) != nil:
		return []*big.Int{new(big.Int), new(big.Int).Sub(x.args[1].constant(llvm.ConstInt).Int, big.NewInt(1))}
	case x.is(llvm.OpAnd) && x.args[1].constant(llvm.ConstInt) != nil:
		return []*big.Int{new(big.Int), x.args[1].constant(llvm.ConstInt).Int}
	case x.is(llvm.OpZExt):
		return []*big.Int{new(big.Int), llvm.IntConst(x.args[0].typ, big.NewInt(-1)).Int}
	case x.is(llvm.OpSelect):
		return append(boundsOn(x.args[1], depth-1), boundsOn(x.args[2], depth-1)...)
	case x.kind == state && x.instr().Op == llvm.OpPhi:
		var bounds []*big.Int
		for _, arg := range x.instr().Args {
			if c, ok := arg.(*llvm.Const); ok && c.Kind == llvm.ConstInt {
				bounds = append(bounds, c.Signed())
			}
		}
		return bounds
	}
	return nil
}

// limitIn returns what a test compares a counter with, if that is known before the counter's
// block, and the side on which the counter may stay.
func (p *proof) limitIn(test *llvm.Instr, counter llvm.Value, header *llvm.Block) (limit *expr, preds [2]llvm.Pred) {
	if test.Op != llvm.OpICmp || !p.src.graph.Reachable(test.Parent.Index) {
		return nil, preds
	}
	swapped := test.Args[0] != counter
	limit = p.src.expr(test.Args[1])
	if swapped {
		limit = p.src.expr(test.Args[0])
	}
	if limit.any(func(part *expr) bool {
		return part.kind == state && (part.instr().Parent == header || !p.src.graph.Dominates(part.instr().Parent.Index, header.Index))
	}) {
		return nil, preds
	}
	below, above := [2]llvm.Pred{llvm.IntULT, llvm.IntULE}, [2]llvm.Pred{llvm.IntUGT, llvm.IntUGE}
	if test.Pred >= llvm.IntSGT {
		below, above = [2]llvm.Pred{llvm.IntSLT, llvm.IntSLE}, [2]llvm.Pred{llvm.IntSGT, llvm.IntSGE}
	}
	if test.Pred != llvm.IntEQ && test.Pred != llvm.IntNE && slices.Contains(above[:], test.Pred) != swapped {
		return limit, above
	}
	return limit, below
}
