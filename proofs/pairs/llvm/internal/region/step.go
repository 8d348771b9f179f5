package region

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// A region that is a single step needs no outline if lemmas about its anchors are enough. One says what a load gives after
// an instruction that may write, and another that the target's anchor refines the source's although the two differ.

// forwarding is the claim that what a load gives after a write is refined by a guess, in terms of the state before.
type forwarding struct {
	in          *llvm.Instr
	first       [3]*expr // of its operands, which are all that may depend on the path
	load, guess *expr
	thorough    bool
	region      *region

	isTagged, usesAllTags bool
}

// loadBefore returns an expression that refines a load just after a write, in terms of the state just before it, or nil.
// The load is then defined if the expression is. isStored says that it is what the write stores, and no load from before.
// A write without an instruction stands for the function's entry.
// The moment is the start of the region whose anchor the write is, or empty for a write to a slot on a path.
func (p *proof) loadBefore(at moment, w write, load *expr) (before *expr, isStored bool) {
	if w.in != nil && !p.mayChange(w.in, load) || w.in == nil && p.slotOf(load) == nil {
		return load, false
	}
	// The lemma is about any value that may be stored, and on a path it knows nothing of what was loaded.
	general := write{w.in, slices.Clone(w.args)}
	for i, a := range general.args {
		if w.in.Op == llvm.OpStore && i == 0 || a.moves && !a.typ.IsPointer() && !p.hard[w.in] {
			general.args[i] = p.anyValue(a.typ, i)
		} else if at.region == nil {
			general.args[i] = p.withoutImpure(a)
		}
	}
	subject := load
	if at.region == nil {
		subject = p.apply(load.op, p.withoutImpure(load.args[0]))
	}
	claim := forwarding{in: w.in, load: subject, guess: p.forwardOver(subject, general), thorough: p.hard[w.in], region: at.region}
	copy(claim.first[:], general.args)
	if !p.forwards(at, general, claim) {
		if p.tagged[load.op] || p.usesAllTags || load.op.Metadata.Get("tbaa") == nil {
			return nil, false
		}
		p.tagged[load.op] = true
		if !p.forwards(at, general, claim) {
			delete(p.tagged, load.op)
			return nil, false
		}
	}
	return p.rewrite(claim.guess, map[*expr]*expr{}, func(part *expr) *expr {
		if i := slices.Index(general.args, part); i >= 0 {
			return w.args[i]
		}
		return cmp.Or(p.standsFor[part], part)
	}), claim.guess.isLeaf()
}

// forwards decides a forwarding with the tags that are in use.
func (p *proof) forwards(at moment, w write, claim forwarding) bool {
	claim.isTagged, claim.usesAllTags = p.tagged[claim.load.op], p.usesAllTags
	holds, known := p.forwarded[claim]
	if !known {
		holds = !claim.guess.chosen && p.decide(p.forwardingLemma(at, w, claim))
		p.forwarded[claim] = holds
	}
	return holds
}

// anyValue returns a value of which nothing is known. There is one for each type and number.
func (p *proof) anyValue(t *llvm.Type, n int) *expr {
	key := "any " + strconv.Itoa(n) + p.typeName(t)
	if p.symbols[key] == nil {
		p.symbols[key] = p.leaf(state, &llvm.Instr{ID: -1, Typ: t})
	}
	return p.symbols[key]
}

// withoutImpure replaces each part of an expression that is not pure by an unknown value.
func (p *proof) withoutImpure(x *expr) *expr {
	switch {
	case !x.impure:
		return x
	case x.op.class == pure:
		return p.apply(x.op, lists.Map(x.args, p.withoutImpure)...)
	}
	unknown := p.anyValue(x.typ, -x.id)
	p.standsFor[unknown] = x
	return unknown
}

// forwardingLemma returns a pair that runs a write, and then returns the load on one side and the guess on the other.
// It needs no undef. What is stored is a value of its own, so the lemma can hold only because the bytes are left alone, or copied.
func (p *proof) forwardingLemma(at moment, w write, claim forwarding) *Excerpt {
	if w.in != nil && (!canOutline(w.in) || w.in.Op.IsTerminator() && w.in.Op != llvm.OpInvoke) {
		return nil
	}
	d, guess, args := p.newDraft(at), claim.guess, w.args
	d.modules[target], d.isResumed = p.src, w.in != nil
	d.roots = [2][]*expr{append(slices.Clone(args), claim.load.args[0], guess), append(slices.Clone(args), guess)}
	var guards []*expr
	d.chooseInputs(sharedDepth)
	if claim.thorough {
		guards = p.guardsOn(at, d.spelled(), false)
		d.roots[source] = append(d.roots[source], guards...)
	}
	if !d.chooseInputs(sharedDepth) || slices.ContainsFunc(d.roots[source], func(x *expr) bool { return x.chosen || chooses(x) }) ||
		d.cannotRestate(claim.load) || slices.ContainsFunc(d.spelled(), d.cannotRestate) {
		return nil
	}
	for side := range d.Functions {
		f := d.begin(side, claim.load.typ, func(*expr) bool { return false })
		d.allocate(false)
		if side == source {
			d.assume(guards, nil)
		}
		operands, address := lists.Map(args, d.value), d.value(claim.load.args[0])
		// The source may assume that the load was defined before. A load from elsewhere, as after a copy, has to be shown to be.
		var result llvm.Value
		if side == target || guess == claim.load {
			result = d.value(guess)
		}
		var blocks []*llvm.Block
		last := &llvm.Block{Name: "last"}
		if w.in != nil {
			copied := d.emit(d.standAlone(w.in, operands))
			if side == target {
				// The real target may leave out the gaps of a copy, unless that is to a slot.
				copied.Metadata = slices.DeleteFunc(copied.Metadata, func(a llvm.Attachment) bool { return a.Kind != "tbaa.struct" || at.region == nil })
			}
			if copied.Op == llvm.OpInvoke {
				blocks = d.joinArms(copied, last)
			}
		}
		if side == source {
			result = d.emit(d.probe(claim.load, []llvm.Value{address}))
		}
		d.emit(d.instr(&llvm.Instr{Op: llvm.OpRet, Typ: void()}, result))
		last.Instrs = d.code
		d.close(f, append(blocks, last))
	}
	return d.Excerpt
}

// joinArms ends the code so far with an invoke that goes on to one block, whether it returns or unwinds.
func (d *draft) joinArms(invoke *llvm.Instr, next *llvm.Block) []*llvm.Block {
	original := invoke.Blocks[1].Instrs[len(invoke.Blocks[1].Phis())]
	first, pad := &llvm.Block{Name: "entry", Instrs: d.code}, &llvm.Block{Name: "pad", Instrs: []*llvm.Instr{
		d.instr(&llvm.Instr{Op: llvm.OpLandingPad, Typ: original.Typ, Flags: llvm.Cleanup}),
		{Op: llvm.OpBr, Typ: void(), Blocks: []*llvm.Block{next}},
	}}
	invoke.Blocks, d.code = []*llvm.Block{next, pad}, nil
	return []*llvm.Block{first, pad}
}

// standAlone returns a copy of an anchor with other operands, for a function that has no other code.
func (d *draft) standAlone(anchor *llvm.Instr, operands []llvm.Value) *llvm.Instr {
	in := d.copyInstr(anchor)
	for operand := range in.Operands() {
		*operand, operands = operands[0], operands[1:]
	}
	if in.Call != nil && isDirect(anchor) {
		in.Call.Callee = anchor.Call.Callee
	}
	return in
}

// anchorLemma returns a pair that runs the anchors of a region on the source's operands, which the target's refine.
func (p *proof) anchorLemma(r *region, operands []claim) *Excerpt {
	s, t := r.anchors[source], r.anchors[target]
	if !p.canOutlineTarget() || !canOutline(s) || !canOutline(t) || s.Op.IsTerminator() && s.Op != llvm.OpInvoke && s.Op != llvm.OpRet ||
		!s.Typ.Equal(t.Typ) || changesProvenance(s) || isLifetime(s) && operands[0].x != operands[0].y {
		return nil
	}
	d, thorough := p.newDraft(moment{region: r}), p.hard[s]
	d.isResumed, d.Undef = true, p.undefsOf(p.src).memory
	args := make([]*expr, len(operands))
	for i, pair := range operands {
		// An operand of which the target says nothing new can be any value.
		isAlike := s.Op == llvm.OpStore && i == 0 || s.Call != nil && i < min(len(s.Args), len(t.Args)) && !pair.x.typ.IsPointer() &&
			slices.EqualFunc(s.Call.ArgAttrs[i], t.Call.ArgAttrs[i], llvm.Attr.Equal)
		args[i] = pair.x
		if isAlike && pair.x.moves && !pair.x.object && !thorough {
			args[i] = p.anyValue(pair.x.typ, i)
		}
	}
	d.roots = [2][]*expr{slices.Clone(args), args}
	d.chooseInputs(sharedDepth)
	guards := p.guardsOn(d.at, d.spelled(), thorough)
	d.roots[source] = append(d.roots[source], guards...)
	if !d.chooseInputs(sharedDepth) {
		return nil
	}
	needsStack := t.Flags.Has(llvm.Tail) && d.hasOtherStack()
	for side, anchor := range r.anchors {
		f := d.begin(side, void(), p.mayBeUndef)
		compared := d.allocate(needsStack)
		if side == source {
			d.assume(guards, nil)
		}
		values := lists.Map(args, d.value)
		if anchor.Op == llvm.OpRet {
			d.emit(d.returnMarker(values))
		} else {
			in, results := d.emit(d.standAlone(anchor, values)), []llvm.Value{}
			if in.Op == llvm.OpInvoke {
				in.Op, in.Blocks, f.Attrs = llvm.OpCall, nil, f.Attrs.Without(llvm.AttrNoUnwind)
			}
			if !in.Typ.IsVoid() {
				results = append(results, in)
			}
			d.emit(d.exitMarker(0, results, compared))
		}
		d.emit(&llvm.Instr{Op: llvm.OpRet, Typ: void()})
		d.close(f, []*llvm.Block{{Name: "entry", Instrs: d.code}})
	}
	return d.Excerpt
}
