package arcopt

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// removeCopies tries each copy of a function with ownership once, and reports
// whether any went. Each rewrite stands only if the verifier accepts it.
func removeCopies(m *sil.Module, f *sil.Function) (changed bool) {
	life := f.Lifetimes()
	for i := range f.Values {
		v := sil.Value(i)
		def := f.Def(v)
		if def == nil || !isCopy(def) || f.IsNoCopy(f.TypeOf(v)) || !f.Graph().Reachable(def.Block.Index) {
			continue
		}
		try := func(rewrite func(*copyRewriter, sil.Value) bool) bool {
			return siledit.Try(f, func(f *sil.Function) bool {
				before := countCopies(f)
				return rewrite(&copyRewriter{m, f, f.Lifetimes()}, v) && countCopies(f) < before
			})
		}
		destroyed := slices.ContainsFunc(life.Uses(def.Args[0]), func(u sil.Operand) bool { return u.Instr.Op == sil.OpDestroyAddr })
		if life.Of(def.Args[0]) == sil.Owned && try((*copyRewriter).propagate) ||
			ossa.FindChain(f, life, v) != nil && try((*copyRewriter).borrow) ||
			destroyed && try((*copyRewriter).take) {
			life, changed = f.Lifetimes(), true
		}
	}
	return changed
}

func isCopy(in *sil.Instr) bool {
	return in.Op == sil.OpCopyValue || in.Op == sil.OpLoad && in.Has("copy")
}

func countCopies(f *sil.Function) (n int) {
	for in := range f.Instrs {
		if isCopy(in) {
			n++
		}
	}
	return n
}

type copyRewriter struct {
	module *sil.Module
	f      *sil.Function
	life   *sil.Lifetimes
}

// observers returns the instructions that could tell if the lifetimes of values ended sooner:
// the deinit barriers and the other deinits within them, and uses of what escapes from them.
func (c *copyRewriter) observers(values []sil.Value) []*sil.Instr {
	var found []*sil.Instr
	g, escaped := c.f.Graph(), c.escapingUses(values)
	for _, v := range values {
		isSeen := !rc.DiesUnseen(c.f, c.f.TypeOf(v))
		for _, in := range ossa.NewRange(c.f, g, v, ossa.Users(c.life.Needs(v))).Instrs() {
			isOwnEnd := in.Op == sil.OpDestroyValue && slices.Contains(values, in.Args[0])
			if escaped[in] || rc.IsBarrier(c.module, c.f, in) || rc.MayCheckUniqueness(c.module, c.f, in) ||
				isSeen && !isOwnEnd && rc.MayRunDeinit(c.module, c.f, in) {
				found = append(found, in)
			}
		}
	}
	return found
}

// outlastingEnds returns the destroys of v if it outlives a call that consumes its twin, a copy of
// the same object. Were that count the last, the object could die in the callee, ahead of the callee's effects.
func (c *copyRewriter) outlastingEnds(v, twin sil.Value) []*sil.Instr {
	span := ossa.NewRange(c.f, c.f.Graph(), v, ossa.Users(c.life.Needs(v))).Instrs()
	outlasts := slices.ContainsFunc(c.life.Uses(twin), func(u sil.Operand) bool {
		return u.Instr.Op.IsCall() && c.life.Ends(u) && slices.Contains(span, u.Instr) && rc.MayRunDeinit(c.module, c.f, u.Instr)
	})
	if !outlasts || rc.DiesUnseen(c.f, c.f.TypeOf(v)) {
		return nil
	}
	return slices.DeleteFunc(ossa.Users(c.life.Uses(v)), func(in *sil.Instr) bool { return in.Op != sil.OpDestroyValue })
}

// escapingUses returns the users of whatever depends on values without ownership saying so.
func (c *copyRewriter) escapingUses(values []sil.Value) map[*sil.Instr]bool {
	users := map[*sil.Instr]bool{}
	var work []*sil.Instr
	for _, v := range values {
		for _, u := range c.life.Needs(v) {
			switch u.Instr.Op {
			case sil.OpMarkDependence, sil.OpConvertEscapeToNoescape, sil.OpRefToUnowned, sil.OpUnownedToRef, sil.OpRefToUnmanaged,
				sil.OpUncheckedBitwiseCast, sil.OpUncheckedTrivialBitCast, sil.OpRefToRawPointer, sil.OpAddressToPointer,
				sil.OpProjectExistentialBox, sil.OpUncheckedOwnershipConversion, sil.OpUnknown, sil.OpBuiltin:
				work = append(work, u.Instr)
			}
		}
	}
	for ; len(work) > 0; work = work[1:] {
		in := work[0]
		if users[in] {
			continue
		}
		users[in] = true
		results := slices.Clone(in.Results)
		for _, t := range in.Targets {
			results = append(results, t.Block.Args...)
		}
		for _, v := range results {
			work = append(work, ossa.Users(c.life.Uses(v))...)
		}
	}
	return users
}

// propagate merges the copy of an owned value with that value, and copies again only where both are needed.
func (c *copyRewriter) propagate(v sil.Value) bool {
	def := c.f.Def(v)
	original, e := def.Args[0], siledit.Edit(c.f)
	both := []sil.Value{original, v}
	for _, u := range slices.Concat(c.life.Uses(original), c.life.Uses(v)) {
		if op := u.Instr.Op; op == sil.OpUnknown || op == sil.OpBuiltin || op == sil.OpEndLifetime || op == sil.OpExtendLifetime {
			return false
		}
	}
	keep := slices.Concat(c.observers(both), c.outlastingEnds(original, v), c.outlastingEnds(v, original))
	e.Bypass(def)
	e.Commit()
	ossa.Settle(e, c.f.Lifetimes(), c.f.Graph(), original, keep)
	e.Commit()
	return true
}

// take turns a load [copy] into a load [take] when the memory is destroyed next.
func (c *copyRewriter) take(v sil.Value) bool {
	load := c.f.Def(v)
	place := rc.PlaceOf(c.f, load.Args[0])
	if !place.IsPrivate(c.f) {
		return false
	}
	for _, in := range load.Block.Instrs[slices.Index(load.Block.Instrs, load)+1:] {
		switch {
		case in.Op == sil.OpDestroyAddr && in.Args[0] == load.Args[0]:
			e := siledit.Edit(c.f)
			siledit.Requalify(load, sil.OpLoad, "take")
			e.Remove(in)
			return e.Commit()
		case place.IsUsedBy(c.f, in), rc.IsBarrier(c.module, c.f, in), rc.MayRunDeinit(c.module, c.f, in):
			return false
		}
	}
	return false
}
