package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// A claim is metadata that makes some runs undefined, such as !tbaa. Those of
// the source that alias.go does not model are ignored. That is sound for a
// proof, but a counterexample may be one that they rule out. Each of the
// target's must repeat one that the source makes about the same address.

// noteClaim records that the present instruction carries a claim.
func (r *run) noteClaim(in *llvm.Instr, kind string) {
	accesses := slices.ContainsFunc(r.touches[r.steps[len(r.steps)-1].touched:], func(t touch) bool { return t.instr == in })
	if !r.isSource() && !accesses {
		r.requireTwin(in, kind)
	} else if r.isSource() && (!accesses || !r.isModelled(in, kind)) {
		r.claimed[kind] = r.b.Or(r.orFalse(r.claimed[kind]), r.steps[len(r.steps)-1].cond)
	}
}

// isModelled reports whether all that a claim of an access says is that it meets no other access of some kind.
func (r *run) isModelled(in *llvm.Instr, kind string) bool {
	switch kind {
	case "tbaa":
		tag, ok := typeTagOf(in.Metadata.Get(kind))
		return ok && !tag.immutable && r.pair.inquiry == nil
	case "alias.scope", "noalias":
		return r.pair.inquiry == nil && !slices.ContainsFunc(scopesIn(in, kind), func(scope *llvm.Metadata) bool {
			return len(r.declarations(scope)) > 1 || len(r.declarations(scope)) > 0 && r.loops.Of(r.declarations(scope)[0].Parent.Index) != nil
		})
	}
	return kind == "tbaa.struct"
}

func unjustified(kind string) string {
	return "the target's !" + kind + " could not be traced to the source's"
}

// requireTwin handles a claim on an instruction that accesses nothing itself, such as a call.
func (r *run) requireTwin(in *llvm.Instr, kind string) {
	alike := func(f *llvm.Function) []*llvm.Instr {
		return slices.DeleteFunc(slices.Collect(f.Instrs()), func(other *llvm.Instr) bool {
			return other.Op != in.Op || in.Callee() != nil && other.Call.Callee.Ref() != in.Call.Callee.Ref()
		})
	}
	ours, found := alike(r.pair.src.fn), r.b.False()
	if last := len(r.interactions) - 1; last >= 0 && r.interactions[last].step == len(r.steps) && in.Call != nil && !r.isModelledCall(in) {
		// A call's twin is the one that it is matched with.
		for _, m := range r.pair.matches {
			if m.to == r.interactions[last] && r.pair.implies(m.from.instr, in, kind, false) {
				found = r.b.Or(found, r.b.And(m.chosen, r.pair.sameRenewals(m.from.step-1, len(r.steps), in, kind)))
			}
		}
		r.unmodelled(r.b.And(r.path.cond, r.b.Not(found)), unjustified(kind))
		return
	}
	// Unless all make the claim, the twin is the one that comes as late in its run.
	some := slices.ContainsFunc(ours, func(other *llvm.Instr) bool { return !r.pair.implies(other, in, kind, false) })
	turn := r.timesRun(alike(r.fn), len(r.steps)-1)
	for i, s := range r.pair.src.steps {
		if !slices.Contains(ours, s.instr) || !r.pair.implies(s.instr, in, kind, false) {
			continue
		}
		twin := r.b.And(s.cond, r.pair.sameRenewals(i, len(r.steps), in, kind))
		if in.Op == llvm.OpIntToPtr && len(s.result) == 1 {
			operand := r.use(in.Args[0])[0].rewrite(r.settled).bits
			twin = r.b.And(twin, r.b.Eq(r.pair.src.settled(s.result[0].bits), r.b.ZExt(operand, s.result[0].bits.Width())))
		} else if some {
			twin = r.b.And(twin, r.b.Eq(turn, r.pair.src.timesRun(ours, i)))
		}
		found = r.b.Or(found, twin)
	}
	r.unmodelled(r.b.And(r.path.cond, r.b.Not(found)), unjustified(kind))
}

// requireClaims traces the claims on the target's accesses.
func (p *pair) requireClaims() {
	b := p.b
	for _, kind := range claimKinds {
		if cond := p.src.claimed[kind]; cond != nil {
			p.approximateAs(semantics.SourceLicence, cond, "!"+kind+" is not modelled, and may rule out the counterexample")
		}
	}
	for _, c := range p.src.interactions {
		if p.src.typed && c.memory[llvm.OtherMem]&llvm.Write == 0 && c.memory[llvm.ErrnoMem]&llvm.Write != 0 {
			p.approximate(c.before.path.cond, "the types of accesses may keep them apart from errno")
		}
	}
	for _, t := range p.tgt.touches {
		if t.instr == nil {
			continue
		}
		for _, md := range t.instr.Metadata {
			if slices.Contains(claimKinds, md.Kind) {
				p.unmodelled(b.And(t.cond, b.Or(b.Not(p.claimedAt(t, md.Kind)), p.misusesClaim(t, md.Kind))), unjustified(md.Kind))
			}
		}
	}
}

// outsideGroup says that the source accesses the bytes of an access without !invariant.group.
// If the target has no such access, the one in the group may stand for it, though the value differs.
func (p *pair) outsideGroup(t touch) *smt.Term {
	outside := p.b.False()
	plain := func(s touch) bool {
		return s.instr != nil && s.mode&t.mode != 0 && s.instr.Metadata.Get("invariant.group") == nil
	}
	for _, s := range p.src.touches {
		if plain(s) && !slices.ContainsFunc(p.tgt.touches, func(kept touch) bool { return plain(kept) && kept.Addr == s.Addr }) {
			outside = p.b.Or(outside, p.b.And(s.cond, p.overlaps(s, t)))
		}
	}
	return outside
}

// claimedAt reports whether the source makes a claim of the target about every byte that it accesses.
func (p *pair) claimedAt(t touch, kind string) *smt.Term {
	b := p.b
	if p.implies(&llvm.Instr{}, t.instr, kind, !p.cutsLoops()) {
		return b.True()
	}
	each, found := p.anyByteOf(t), b.False()
	for _, s := range p.src.touches {
		if s.instr == nil || s.mode&t.mode != t.mode && s.mode&llvm.Write == 0 || !p.implies(s.instr, t.instr, kind, !p.cutsLoops()) {
			continue
		}
		timely := b.And(p.sameRenewals(s.step, t.step, t.instr, kind), p.sameSubject(s, t, each, kind))
		if timely.IsTrue() && s.cond == t.cond && s.Addr == t.Addr && b.Ule(t.size, s.size).IsTrue() && p.world.BlockOf(s.Prov) == p.world.BlockOf(t.Prov) {
			return b.True()
		}
		found = b.Or(found, b.And(s.cond, timely, p.overlaps(s, each)))
	}
	// Nothing writes a constant, so no claim about it can reorder anything.
	return b.Or(found, p.tgt.mem.Among(p.world.BlockOf(t.Prov), func(block *memory.Block) bool { return block.Byte != nil }))
}

// sameSubject reports whether a claim that is about more than the bytes of an access, such
// as their value, is about the same thing on both sides. each is one byte of the target's access t.
func (p *pair) sameSubject(s, t, each touch, kind string) *smt.Term {
	b := p.b
	switch fields := s.instr.Metadata.Get("tbaa.struct"); {
	case kind == "mmra":
		return b.Eq(s.epoch, t.epoch)
	case kind == "tbaa.struct":
		return b.Eq(s.Addr, t.Addr)
	case kind == "captures" || kind == "invariant.group":
		from, to := p.src.accessedBits(s), p.tgt.accessedBits(t)
		if from == nil || to == nil || from.Sort() != to.Sort() {
			return b.False()
		}
		return b.Eq(from, to)
	case kind == "tbaa" && s.instr.Metadata.Get("tbaa") == nil:
		inField := b.False()
		for field := range slices.Chunk(fields.Elems, 3) {
			if len(field) == 3 && field[0].Int() != nil && field[1].Int() != nil && p.generalizes(t.instr.Metadata.Get("tbaa"), field[2]) {
				offset := b.Sub(b.Sub(each.Addr, s.Addr), p.world.Address(field[0].Int().Int.Uint64()))
				inField = b.Or(inField, b.Ult(offset, p.world.Address(field[1].Int().Int.Uint64())))
			}
		}
		return inField
	}
	return b.True()
}

// accessedBits returns what a load gave or what a store wrote, or nil for another access.
func (r *run) accessedBits(t touch) *smt.Term {
	if t.stored != nil {
		return t.stored.bits
	}
	if loaded := r.steps[t.step-1].result; t.instr.Op == llvm.OpLoad && len(loaded) > 0 {
		return r.joinLanes(loaded.rewrite(r.settled))
	}
	return nil
}

// implies reports whether a claim of the source's instruction says all that the target's does.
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
	return p.src.nodeName(ours) == p.tgt.nodeName(theirs)
}

// generalizes reports whether a tag of the target is the source's, or a scalar
// tag for its type or for an ancestor of that.
func (p *pair) generalizes(theirs, ours *llvm.Metadata) bool {
	if ours == nil || p.src.nodeName(ours) == p.tgt.nodeName(theirs) {
		return ours != nil
	}
	if len(theirs.Elems) != 3 || len(ours.Elems) < 3 || theirs.Elems[0] != theirs.Elems[1] {
		return false
	}
	t := ours.Elems[1]
	for range maxTypeDepth {
		if p.src.nodeName(t) == p.tgt.nodeName(theirs.Elems[1]) {
			return true
		}
		if t == nil || len(t.Elems) < 2 || len(t.Elems) > 3 {
			break
		}
		t = t.Elems[1]
	}
	return false
}

// nameNodes names the claims of a function in the order of its text.
func (r *run) nameNodes() {
	r.domains = map[string]bool{}
	for in := range r.fn.Instrs() {
		for _, md := range in.Metadata {
			if slices.Contains(claimKinds, md.Kind) {
				r.nodeName(md.Node)
			}
			r.typed = r.typed || md.Kind == "tbaa"
		}
		for _, scope := range slices.Concat(scopesIn(in, "alias.scope"), scopesIn(in, "noalias")) {
			r.domains[r.domainOf(scope)] = true
		}
	}
}

// cutsLoops reports whether one round of a loop may stand for all.
func (p *pair) cutsLoops() bool { return p.induction != nil }

// parallelLevels has a bit for each loop around an access, the innermost lowest,
// whose rounds a claim of that access declares independent.
func parallelLevels(in *llvm.Instr, kind string) (levels uint64) {
	claim := in.Metadata.Get(kind)
	if claim == nil || kind != "llvm.access.group" && kind != "llvm.mem.parallel_loop_access" {
		return 0
	}
	names := func(md *llvm.Metadata) bool { return md != nil && (md == claim || slices.Contains(claim.Elems, md)) }
	lists := func(property *llvm.Metadata) bool {
		return isTypeNode(property) && property.Elems[0].Str == "llvm.loop.parallel_accesses" && slices.ContainsFunc(property.Elems, names)
	}
	f := in.Parent.Parent
	loops := f.Graph().Loops()
	for l, level := loops.Of(in.Parent.Index), 0; l != nil; l, level = l.Parent, min(level+1, 63) {
		for _, block := range f.Blocks {
			md := block.Terminator().Metadata.Get("llvm.loop")
			if md != nil && loops.Contains(l, block.Index) && slices.Contains(block.Succs(), f.Blocks[l.Header]) && (names(md) || slices.ContainsFunc(md.Elems, lists)) {
				levels |= 1 << level
			}
		}
	}
	return levels
}

// sameParallelism reports whether tgt declares no access parallel, or the same ones as src.
func sameParallelism(src, tgt *llvm.Function) bool {
	list := func(f *llvm.Function) (all []uint64) {
		for in := range f.Instrs() {
			for _, md := range in.Metadata {
				if levels := parallelLevels(in, md.Kind); levels != 0 {
					all = append(all, levels)
				}
			}
		}
		return all
	}
	theirs := list(tgt)
	return len(theirs) == 0 || slices.Equal(list(src), theirs)
}
