package region

import (
	"slices"
	"strconv"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

// A region that does not cancel becomes a pair of functions. Each has a prelude, which makes the state at the
// start, and a copy of its side's code. At each exit it calls a function that reads all memory, with its side of the claims there:
//
//	call void @region.exit0(i32 %next, ptr captures(none) %buffer)
//	ret void
//
// So the target refines the source only if both take the same exit, and memory and the claims hold there.

// maxOutlined bounds the instructions that one side of a region may run.
const maxOutlined = 4000

// outline returns the excerpt for a region, or nil if it can have none.
func (c *checker) outline(r *region) *Excerpt {
	d := c.newDraft(moment{region: r})
	d.isResumed = r.anchors[source] != nil
	d.Undef = d.isResumed && c.undefsOf(c.src).memory
	var bodies [2]*body
	for _, s := range c.sides {
		d.side, d.names = s.index, 1<<16
		bodies[s.index] = d.newBody(r.layout(s))
		if bodies[s.index] == nil {
			return nil
		}
	}
	for i, exit := range r.next {
		for _, next := range exit.claims {
			switch {
			case c.passesThrough(r, next):
			case next.y == c.always:
				if !c.keepsUniversal(r, exit, next) {
					return nil
				}
			default:
				bodies[source].claims[i] = append(bodies[source].claims[i], next.x)
				bodies[target].claims[i] = append(bodies[target].claims[i], next.y)
			}
		}
	}
	for _, b := range bodies {
		d.side = b.index
		b.copyCode()
	}
	markLoops(bodies)
	if !d.complete(bodies, c.startOf(r, bodies)) {
		return nil
	}
	return d.Excerpt
}

// canOutlineTarget reports whether it is harmless that an excerpt lacks the target's promises.
// Even a load whose value is not used is undefined through a readnone parameter.
func (p *proof) canOutlineTarget() bool {
	return !slices.ContainsFunc(p.tgt.Params, func(param *llvm.Param) bool {
		return param.Attrs.Has(llvm.AttrReadNone) && len(p.tgt.users[param]) > 0
	})
}

// passesThrough reports whether a claim holds at an exit because it does at the start, and the region leaves it alone.
func (c *checker) passesThrough(r *region, next claim) bool {
	ours := r.layout(c.src)
	changes := func(part *expr) bool {
		return part.is(llvm.OpLoad) && ours.hasInstr(func(in *llvm.Instr) bool { return c.mayChange(in, part) })
	}
	return !ours.defines(next.x) && !r.layout(c.tgt).defines(next.y) && !next.x.any(changes) && c.rely(r, next)
}

// complete gives both bodies their prelude.
func (d *draft) complete(bodies [2]*body, st *start) bool {
	if st == nil {
		return false
	}
	values := [2][]*expr{lists.Map(bodies[source].needed, st.ofSource), lists.Map(bodies[target].needed, st.ofTarget)}
	d.roots = [2][]*expr{slices.Concat(values[source], st.facts, st.guards), slices.Clone(values[target])}
	for _, held := range st.slots {
		d.roots[source] = append(d.roots[source], held.x.args[0], held.y)
	}
	if !d.chooseInputs(sharedDepth) {
		return false
	}
	// The source has run the loads and divisions in the claims, so they are defined.
	executed := slices.DeleteFunc(d.spelled(), func(x *expr) bool { return x.op == nil || x.op.class != partial })
	if slices.ContainsFunc(executed, d.cannotRestate) {
		return false
	}
	needsStack := bodies[target].hasInstr(func(in *llvm.Instr) bool { return in.Flags.Has(llvm.Tail) }) && d.hasOtherStack()
	for side, b := range bodies {
		f := d.begin(side, void(), d.mayBeUndef)
		allocas := d.allocate(needsStack)
		if side == source {
			for _, x := range executed {
				d.value(x)
			}
			for _, held := range st.slots {
				d.Roles[d.emit(d.call("llvm.fake.use", nil, void(), d.value(held.x.args[0]), d.value(held.y)))] = Holding
			}
			d.assume(st.guards, st.facts)
		}
		for i, x := range b.needed {
			b.holes[b.placeholders[x]] = d.value(values[side][i])
		}
		b.finish(f, allocas)
	}
	return true
}

// body is the copy of one side's code.
type body struct {
	*layout
	d      *draft
	whole  []*ir.Loop // see wholeLoops
	claims [][]*expr  // this side of those at each exit
	blocks []*llvm.Block
	ends   []*llvm.Instr // the terminator of each block, which is added last
	phis   [][]*llvm.Instr
	exits  []exitCall
	copies map[valueAt]llvm.Value
	copied map[valueAt]*llvm.Instr
	later  []func()

	// The values from before the region are placeholders until the prelude is written.
	needed       []*expr
	placeholders map[*expr]*llvm.Instr
	holes        map[llvm.Value]llvm.Value
	inside       map[*expr]bool
}

type exitCall struct {
	index int
	*llvm.Instr
}

type valueAt struct {
	x *expr
	*piece
}

func (d *draft) newBody(l *layout) *body {
	size := 0
	for _, p := range l.pieces {
		size += len(p.code)
	}
	loops, whole := l.wholeLoops()
	staysInPlace := func(in *llvm.Instr) bool {
		isAnchoredCast := changesProvenance(in) && l.classes[in.ID] == anchored
		return !isFixedAlloca(in) && !canOutline(in) || isAnchoredCast && (isIntToPtr(in) || len(loops) > 0)
	}
	if !whole || size > maxOutlined || l.hasInstr(staysInPlace) || !d.canOutlineTarget() {
		return nil
	}
	b := &body{layout: l, d: d, whole: loops, claims: make([][]*expr, len(d.at.next)), ends: make([]*llvm.Instr, len(l.pieces)),
		phis: make([][]*llvm.Instr, len(l.pieces)), copies: map[valueAt]llvm.Value{}, copied: map[valueAt]*llvm.Instr{},
		placeholders: map[*expr]*llvm.Instr{}, holes: map[llvm.Value]llvm.Value{}, inside: map[*expr]bool{}}
	for i := range l.pieces {
		b.blocks = append(b.blocks, &llvm.Block{Name: "b" + strconv.Itoa(i)})
	}
	return b
}

func (b *body) emit(p *piece, in *llvm.Instr) *llvm.Instr {
	b.blocks[p.index].Instrs = append(b.blocks[p.index].Instrs, in)
	return in
}

// copyCode copies each instruction that is not pure. A pure one is written where it is used.
func (b *body) copyCode() {
	for _, i := range b.graph.Order() {
		p := b.pieces[i]
		for _, in := range p.code {
			if class := b.classes[in.ID]; class != pure && class != structural {
				b.copyInstr(p, in)
			}
		}
		if p.stop != nil {
			b.end(p)
		}
	}
	for i := 0; i < len(b.later); i++ {
		b.later[i]()
	}
}

// copyOf returns the copy that a piece has of an instruction. It may not have its operands yet.
func (b *body) copyOf(p *piece, in *llvm.Instr) *llvm.Instr {
	key := valueAt{b.expr(in), p}
	if b.copied[key] == nil {
		b.copied[key] = b.d.copyInstr(in)
	}
	return b.copied[key]
}

func (b *body) copyInstr(p *piece, original *llvm.Instr) {
	in := b.copyOf(p, original)
	if onlySuccessor(original) != nil {
		in.Args = nil
	}
	for operand := range in.Operands() {
		switch (*operand).(type) {
		case *llvm.Instr, *llvm.Param:
			*operand = b.value(b.expr(*operand), p)
		}
	}
	switch {
	case in.Op == llvm.OpRet:
		b.leave(p, b.d.returnMarker(in.Args))
	case in.Op.IsTerminator():
		in.Blocks = lists.Map(p.succs, func(next *piece) *llvm.Block { return b.blocks[next.index] })
		b.ends[p.index] = in
	default:
		b.emit(p, in)
	}
}

// leave ends a piece with a call that shows how the region ends.
func (b *body) leave(p *piece, marker *llvm.Instr) {
	b.emit(p, marker)
	b.ends[p.index] = &llvm.Instr{Op: llvm.OpRet, Typ: void()}
}

// end writes an exit or a stray. The target must never get to a stray, and it makes no call that could match the source's.
func (b *body) end(p *piece) {
	i := slices.IndexFunc(b.d.at.next, func(exit *region) bool { return exit.anchors[b.index] == p.stop })
	switch {
	case i >= 0:
		if b.index == source && (b.d.at.anchors[source] == nil || b.d.hard[b.d.at.anchors[source]]) {
			b.anticipate(p)
		}
		args := lists.Map(b.claims[i], func(x *expr) llvm.Value { return b.value(x, p) })
		marker := b.d.exitMarker(i, args, nil)
		b.exits = append(b.exits, exitCall{i, marker})
		b.leave(p, marker)
	case b.index == source:
		b.leave(p, b.d.call("region.stray", markerAttrs(llvm.NoAccess), void()))
	default:
		b.ends[p.index] = &llvm.Instr{Op: llvm.OpUnreachable, Typ: void()}
	}
}

// isInside reports whether an expression may have another value in the region than at its start.
func (b *body) isInside(x *expr) bool {
	result, known := b.inside[x]
	if !known {
		result = x.impure || x.kind == state && b.defines(x) || x.moves && slices.ContainsFunc(x.args, b.isInside)
		b.inside[x] = result
	}
	return result
}

// value returns an expression at the present end of a piece.
func (b *body) value(x *expr, p *piece) llvm.Value {
	if !b.isInside(x) {
		return b.fromBefore(x)
	}
	v := b.copies[valueAt{x, p}]
	switch {
	case v != nil:
	case x.kind == state:
		return b.read(x, p)
	default:
		in := b.emit(p, b.d.probe(x, lists.Map(x.args, func(a *expr) llvm.Value { return b.value(a, p) })))
		v = in
		if !chooses(x) {
			b.copies[valueAt{x, p}] = v
		}
	}
	return v
}

func (b *body) fromBefore(x *expr) llvm.Value {
	if _, isParam := x.value.(*llvm.Param); x.kind == fixed && !isParam && !x.object {
		return b.d.symbolOf(x)
	}
	if b.placeholders[x] == nil {
		b.placeholders[x], b.needed = &llvm.Instr{Typ: x.typ}, append(b.needed, x)
	}
	return b.placeholders[x]
}

// read returns the latest result of an instruction in a piece, and adds the phis that this needs
// (Braun et al., "Simple and Efficient Construction of Static Single Assignment Form", CC 2013).
func (b *body) read(x *expr, p *piece) llvm.Value {
	key, in := valueAt{x, p}, x.instr()
	if b.copies[key] != nil {
		return b.copies[key]
	}
	preds := lists.Map(b.graph.Preds(p.index), func(i int) *piece { return b.pieces[i] })
	merge := func(incoming func(from *piece) *expr) llvm.Value {
		phi := b.d.instr(&llvm.Instr{Op: llvm.OpPhi, Typ: x.typ})
		b.phis[p.index] = append(b.phis[p.index], phi)
		b.later = append(b.later, func() {
			for _, from := range preds {
				phi.Args, phi.Blocks = append(phi.Args, b.value(incoming(from), from)), append(phi.Blocks, b.blocks[from.index])
			}
		})
		return phi
	}
	var v llvm.Value
	switch idom := b.graph.Idom(p.index); {
	case p.holds(in) && in.Op == llvm.OpPhi:
		v = merge(func(from *piece) *expr { return b.expr(in.Incoming(from.block)) })
	case p.holds(in):
		v = b.copyOf(p, in)
	case p.index == 0:
		v = b.fromBefore(x)
	case !b.definesBetween(in, idom, p):
		v = b.read(x, b.pieces[idom])
	default:
		v = merge(func(*piece) *expr { return x })
	}
	b.copies[key] = v
	return v
}

// definesBetween reports whether an instruction may run on a way from the end of a piece's immediate dominator to that piece.
func (b *body) definesBetween(in *llvm.Instr, idom int, p *piece) bool {
	seen := map[int]bool{idom: true}
	for work := slices.Clone(b.graph.Preds(p.index)); len(work) > 0; work = work[1:] {
		if i := work[0]; !seen[i] {
			if b.pieces[i].holds(in) {
				return true
			}
			seen[i], work = true, append(work, b.graph.Preds(i)...)
		}
	}
	return false
}

// finish puts the prelude and the body into a function.
func (b *body) finish(f *llvm.Function, compared []llvm.Value) {
	d := b.d
	for _, exit := range b.exits {
		*exit.Instr = *d.exitMarker(exit.index, exit.Args, compared)
	}
	for i, block := range b.blocks {
		block.Instrs = slices.Concat(b.phis[i], block.Instrs, []*llvm.Instr{b.ends[i]})
		for _, in := range block.Instrs {
			for operand := range in.Operands() {
				if v := b.holes[*operand]; v != nil {
					*operand = v
				}
			}
		}
	}
	b.blocks[0].Instrs = slices.Concat(d.code, b.blocks[0].Instrs)
	d.close(f, b.blocks)
}
