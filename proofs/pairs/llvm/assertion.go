package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// An assertion is metadata that makes some runs undefined, such as !tbaa. Those of
// the source that alias.go does not model are ignored. That is sound for a
// proof, but a counterexample may be one that they rule out. Each of the
// target's must repeat one that the source makes about the same address.

// noteAssertion records that the present instruction carries an assertion.
func (r *run) noteAssertion(in *llvm.Instr, kind string) {
	accesses := slices.ContainsFunc(r.Touches[r.Steps[len(r.Steps)-1].Touched:], func(t exec.Touch) bool { return t.Instr == in })
	if !r.isSource() && !accesses {
		r.requireCounterpart(in, kind)
	} else if r.isSource() && (!accesses || !r.isModelled(in, kind)) {
		r.asserted[kind] = r.B.Or(r.OrFalse(r.asserted[kind]), r.Steps[len(r.Steps)-1].Cond)
	}
}

// isModelled reports whether all that an assertion of an access says is that it meets no other access of some kind.
func (r *run) isModelled(in *llvm.Instr, kind string) bool {
	switch kind {
	case "tbaa":
		tag, ok := exec.TypeTagOf(in.Metadata.Get(kind))
		return ok && !tag.Immutable && r.pair.inquiry == nil
	case "alias.scope", "noalias":
		return r.pair.inquiry == nil && !slices.ContainsFunc(scopesIn(in, kind), func(scope *llvm.Metadata) bool {
			return len(r.declarations(scope)) > 1 || len(r.declarations(scope)) > 0 && r.Loops.Of(r.declarations(scope)[0].Parent.Index) != nil
		})
	}
	return kind == "tbaa.struct"
}

func unjustified(kind string) string {
	return "the target's !" + kind + " could not be traced to the source's"
}

// requireCounterpart handles an assertion on an instruction that accesses nothing itself, such as a call.
func (r *run) requireCounterpart(in *llvm.Instr, kind string) {
	alike := func(f *llvm.Function) []*llvm.Instr {
		return slices.DeleteFunc(slices.Collect(f.Instrs()), func(other *llvm.Instr) bool {
			return other.Op != in.Op || in.Callee() != nil && other.Call.Callee.Ref() != in.Call.Callee.Ref()
		})
	}
	ours, found := alike(r.pair.src.Fn), r.B.False()
	if last := len(r.Interactions) - 1; last >= 0 && r.Interactions[last].Step == len(r.Steps) && in.Call != nil && !r.IsModelledCall(in) {
		// A call's counterpart is the one that it is matched with.
		for _, m := range r.pair.matches {
			if m.to == r.Interactions[last] && r.pair.implies(m.from.Instr, in, kind, false) {
				inStep := r.pair.sameIteration(exec.Touch{Instr: m.from.Instr, Step: m.from.Step}, exec.Touch{Instr: in, Step: m.to.Step}, kind)
				found = r.B.Or(found, r.B.And(m.chosen, inStep, r.pair.sameRenewals(m.from.Step-1, len(r.Steps), in, kind)))
			}
		}
		r.Unmodelled(r.B.And(r.Path.Cond, r.B.Not(found)), unjustified(kind))
		return
	}
	// Unless all make the assertion, the counterpart is the one that comes as late in its run.
	some := slices.ContainsFunc(ours, func(other *llvm.Instr) bool { return !r.pair.implies(other, in, kind, false) })
	turn := r.timesRun(alike(r.Fn), len(r.Steps)-1)
	for i, s := range r.pair.src.Steps {
		if !slices.Contains(ours, s.Instr) || !r.pair.implies(s.Instr, in, kind, false) {
			continue
		}
		counterpart := r.B.And(s.Cond, r.pair.sameRenewals(i, len(r.Steps), in, kind))
		if in.Op == llvm.OpIntToPtr && len(s.Result) == 1 {
			operand := r.Use(in.Args[0])[0].Rewrite(r.Settled).Bits
			counterpart = r.B.And(counterpart, r.B.Eq(r.pair.src.Settled(s.Result[0].Bits), r.B.ZExt(operand, s.Result[0].Bits.Width())))
		} else if some {
			counterpart = r.B.And(counterpart, r.B.Eq(turn, r.pair.src.timesRun(ours, i)))
		}
		found = r.B.Or(found, counterpart)
	}
	r.Unmodelled(r.B.And(r.Path.Cond, r.B.Not(found)), unjustified(kind))
}

// requireAssertions traces the assertions on the target's accesses.
func (p *pair) requireAssertions() {
	b := p.B
	for _, kind := range exec.AssertionKinds {
		if cond := p.src.asserted[kind]; cond != nil {
			p.ApproximateAs(semantics.SourceLicence, cond, "!"+kind+" is not modelled, and may rule out the counterexample")
		}
	}
	for _, c := range p.src.Interactions {
		if p.src.typed && c.Memory[llvm.OtherMem]&llvm.Write == 0 && c.Memory[llvm.ErrnoMem]&llvm.Write != 0 {
			p.Approximate(c.Before.Path.Cond, "the types of accesses may keep them apart from errno")
		}
	}
	for _, t := range p.tgt.Touches {
		if p.excerpt != nil && p.excerpt.invariant && t.Mode&llvm.Write != 0 {
			p.Unmodelled(b.And(t.Cond, p.writesAnotherValue(p.anyByteOf(t))),
				"the target adds a write, and another region may say that its bytes never change")
		}
		if t.Instr == nil {
			continue
		}
		for _, md := range t.Instr.Metadata {
			if slices.Contains(exec.AssertionKinds, md.Kind) {
				p.Unmodelled(b.And(t.Cond, b.Or(b.Not(p.assertedAt(t, md.Kind)), p.misusesAssertion(t, md.Kind))), unjustified(md.Kind))
			}
		}
	}
}

// outsideGroup says that the source accesses the bytes of an access without !invariant.group.
// If the target has no such access, the one in the group may stand for it, though the value differs.
func (p *pair) outsideGroup(t exec.Touch) *smt.Term {
	outside := p.B.False()
	plain := func(s exec.Touch) bool {
		return s.Instr != nil && s.Mode&t.Mode != 0 && s.Instr.Metadata.Get("invariant.group") == nil
	}
	for _, s := range p.src.Touches {
		if plain(s) && !slices.ContainsFunc(p.tgt.Touches, func(kept exec.Touch) bool { return plain(kept) && kept.Addr == s.Addr }) {
			outside = p.B.Or(outside, p.B.And(s.Cond, p.Overlaps(s, t)))
		}
	}
	return outside
}

// assertedAt reports whether the source makes an assertion of the target about every byte that it accesses.
func (p *pair) assertedAt(t exec.Touch, kind string) *smt.Term {
	b := p.B
	if p.implies(&llvm.Instr{}, t.Instr, kind, !p.cutsLoops()) {
		return b.True()
	}
	each, found := p.anyByteOf(t), b.False()
	for _, s := range p.src.Touches {
		if s.Instr == nil || s.Mode&t.Mode != t.Mode && s.Mode&llvm.Write == 0 || !p.implies(s.Instr, t.Instr, kind, !p.cutsLoops()) {
			continue
		}
		// An access that its scopes keep apart from itself cannot share them with another.
		if (kind == "alias.scope" || kind == "noalias") && p.src.scopesApart(s, s) {
			continue
		}
		timely := b.And(p.sameRenewals(s.Step, t.Step, t.Instr, kind), p.sameSubject(s, t, each, kind), p.sameIteration(s, t, kind))
		if timely.IsTrue() && s.Cond == t.Cond && s.Addr == t.Addr && b.Ule(t.Size, s.Size).IsTrue() &&
			p.World.BlockOf(s.Prov) == p.World.BlockOf(t.Prov) {
			return b.True()
		}
		found = b.Or(found, b.And(s.Cond, timely, p.Overlaps(s, each)))
	}
	if kind == "noalias.addrspace" {
		return found
	}
	// Nothing writes a constant, so no assertion about it can reorder anything.
	return b.Or(found, p.tgt.Mem.Among(p.World.BlockOf(t.Prov), func(block *memory.Block) bool { return block.Byte != nil }))
}

// sameSubject reports whether an assertion that is about more than the bytes of an access, such
// as their value, is about the same thing on both sides. each is one byte of the target's access t.
func (p *pair) sameSubject(s, t, each exec.Touch, kind string) *smt.Term {
	b := p.B
	switch fields := s.Instr.Metadata.Get("tbaa.struct"); {
	case kind == "mmra":
		return b.Eq(s.Epoch, t.Epoch)
	case kind == "tbaa.struct":
		return b.Eq(s.Addr, t.Addr)
	case kind == "captures" || kind == "invariant.group":
		from, to := p.src.accessedBits(s), p.tgt.accessedBits(t)
		if from == nil || to == nil || from.Sort() != to.Sort() {
			return b.False()
		}
		// A group is tied to one pointer, and not to its address.
		return b.And(b.Eq(from, to), b.Or(b.Bool(kind == "captures"), b.Eq(s.Prov, t.Prov)))
	case kind == "tbaa" && s.Instr.Metadata.Get("tbaa") == nil:
		inField := b.False()
		for field := range slices.Chunk(fields.Elems, 3) {
			if len(field) == 3 && field[0].Int() != nil && field[1].Int() != nil && p.generalizes(t.Instr.Metadata.Get("tbaa"), field[2]) {
				offset := b.Sub(b.Sub(each.Addr, s.Addr), p.World.Address(field[0].Int().Int.Uint64()))
				inField = b.Or(inField, b.Ult(offset, p.World.Address(field[1].Int().Int.Uint64())))
			}
		}
		return inField
	}
	return b.True()
}

// accessedBits returns what a load gave or what a store wrote, or nil for another access.
func (r *run) accessedBits(t exec.Touch) *smt.Term {
	if t.Stored != nil {
		return t.Stored.Bits
	}
	if loaded := r.Steps[t.Step-1].Result; t.Instr.Op == llvm.OpLoad && len(loaded) > 0 {
		return r.JoinLanes(loaded.Rewrite(r.Settled))
	}
	return nil
}

// implies reports whether an assertion of the source's instruction says all that the target's does.
// New scopes may be left out: noteAliasing checks them on the runs that are unrolled.
func (p *pair) implies(from, to *llvm.Instr, kind string, skipNew bool) bool {
	if kind == "alias.scope" || kind == "noalias" {
		return p.scopesImply(from, to, kind, skipNew)
	}
	ours, theirs := from.Metadata.Get(kind), to.Metadata.Get(kind)
	if kind == "tbaa" && ours == nil {
		// A copy of a struct lists the tags of its fields.
		fields := from.Metadata.Get("tbaa.struct")
		return fields != nil && slices.ContainsFunc(fields.Elems, func(tag *llvm.Metadata) bool { return p.generalizes(theirs, tag) })
	}
	if ours == nil || parallelLevels(to, kind)&^parallelLevels(from, kind) != 0 {
		return false
	}
	if kind == "tbaa" {
		return p.generalizes(theirs, ours)
	}
	return p.src.NodeName(ours) == p.tgt.NodeName(theirs)
}

// generalizes reports whether a tag of the target is the source's, or a scalar
// tag for its type or for an ancestor of that.
func (p *pair) generalizes(theirs, ours *llvm.Metadata) bool {
	if ours == nil || p.src.NodeName(ours) == p.tgt.NodeName(theirs) {
		return ours != nil
	}
	if len(theirs.Elems) != 3 || len(ours.Elems) < 3 || theirs.Elems[0] != theirs.Elems[1] {
		return false
	}
	t := ours.Elems[1]
	for range exec.MaxTypeDepth {
		if p.src.NodeName(t) == p.tgt.NodeName(theirs.Elems[1]) {
			return true
		}
		if t == nil || len(t.Elems) < 2 || len(t.Elems) > 3 {
			break
		}
		t = t.Elems[1]
	}
	return false
}

// nameNodes names the assertions of a function in the order of its text.
func (r *run) nameNodes() {
	r.domains = map[string]bool{}
	for in := range r.Fn.Instrs() {
		for _, md := range in.Metadata {
			if slices.Contains(exec.AssertionKinds, md.Kind) {
				r.NodeName(md.Node)
			}
			r.typed = r.typed || md.Kind == "tbaa"
		}
		for _, scope := range slices.Concat(scopesIn(in, "alias.scope"), scopesIn(in, "noalias")) {
			r.domains[r.domainOf(scope)] = true
		}
	}
}

// cutsLoops reports whether one iteration of a loop may stand for all.
func (p *pair) cutsLoops() bool { return p.induction != nil }

// parallelLevels has a bit for each loop around an access, the innermost lowest,
// whose iterations an assertion of that access declares independent.
func parallelLevels(in *llvm.Instr, kind string) (levels uint64) {
	assertion := in.Metadata.Get(kind)
	if assertion == nil || kind != "llvm.access.group" && kind != "llvm.mem.parallel_loop_access" {
		return 0
	}
	names := func(md *llvm.Metadata) bool {
		return md != nil && (md == assertion || slices.Contains(assertion.Elems, md))
	}
	lists := func(property *llvm.Metadata) bool {
		return exec.IsTypeNode(property) && property.Elems[0].Str == "llvm.loop.parallel_accesses" && slices.ContainsFunc(property.Elems, names)
	}
	f := in.Parent.Parent
	loops := f.Graph().Loops()
	for l, level := loops.Of(in.Parent.Index), 0; l != nil; l, level = l.Parent, min(level+1, 63) {
		for _, block := range f.Blocks {
			md := block.Terminator().Metadata.Get("llvm.loop")
			if md != nil && loops.Contains(l, block.Index) && slices.Contains(block.Succs(), f.Blocks[l.Header]) &&
				(names(md) || slices.ContainsFunc(md.Elems, lists)) {
				levels |= 1 << level
			}
		}
	}
	return levels
}

// sameIteration says that two accesses come in the same iteration of each loop that the target's declares parallel.
// In another, the target's could depend on the accesses that stayed. Loops that are cut keep step anyway.
func (p *pair) sameIteration(s, t exec.Touch, kind string) *smt.Term {
	same := p.B.True()
	ours, theirs := p.src.Loops.Of(s.Instr.Parent.Index), p.tgt.Loops.Of(t.Instr.Parent.Index)
	for levels := parallelLevels(t.Instr, kind); levels != 0 && ours != nil; levels, ours, theirs = levels>>1, ours.Parent, theirs.Parent {
		if levels&1 != 0 && theirs.Depth < ours.Depth {
			return p.B.False() // it may have taken in a loop around it, whose iterations depend on one another
		}
		isCut := func(c *cut) bool { return c.traversals[target] != nil && c.loops[target].Block == theirs.Header }
		if levels&1 != 0 && !(p.cutsLoops() && slices.ContainsFunc(p.induction.cuts, isCut)) {
			before, after := p.src.Fn.Blocks[ours.Header].Instrs[:1], p.tgt.Fn.Blocks[theirs.Header].Instrs[:1]
			same = p.B.And(same, p.B.Bool(!p.joinsLoops(theirs, kind)), p.B.Eq(p.src.timesRun(before, s.Step), p.tgt.timesRun(after, t.Step)))
		}
	}
	return same
}

// joinsLoops reports whether the access groups of a loop of the target lie in more loops of the source than
// of the target. Two loops that are fused may depend on one another across iterations, though each is parallel.
func (p *pair) joinsLoops(l *ir.Loop, kind string) bool {
	groups := map[string]bool{}
	for in := range p.tgt.Fn.Instrs() {
		if md := in.Metadata.Get(kind); md != nil && p.tgt.Loops.Contains(l, in.Parent.Index) {
			groups[p.tgt.NodeName(md)] = true
		}
	}
	count := func(r *run) int {
		loops := map[*ir.Loop]bool{}
		for in := range r.Fn.Instrs() {
			if md := in.Metadata.Get(kind); md != nil && groups[r.NodeName(md)] {
				for at, levels := r.Loops.Of(in.Parent.Index), parallelLevels(in, kind); levels != 0; at, levels = at.Parent, levels>>1 {
					if levels&1 != 0 {
						loops[at] = true
					}
				}
			}
		}
		return len(loops)
	}
	return count(p.src) > count(p.tgt)
}
