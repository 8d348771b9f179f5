package arcopt

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// borrow turns a copy that is only ever destroyed into a borrow. Copies that
// are joined in one aggregate become borrows together.
func (c *copyRewriter) borrow(v sil.Value) bool {
	copies, e := []sil.Value{v}, siledit.Edit(c.f)
	var chains []*ossa.Chain
	for i := 0; i < len(copies); i++ {
		def, chain := c.f.Def(copies[i]), ossa.FindChain(c.f, c.life, copies[i])
		if def == nil || !isCopy(def) || chain == nil {
			return false
		}
		chains = append(chains, chain)
		for _, other := range chain.Others {
			if !slices.Contains(copies, other) {
				copies = append(copies, other)
			}
		}
	}
	keeps := make([][]*sil.Instr, len(copies))
	var marks []sil.Value
	markKeeps := map[sil.Value][]*sil.Instr{}
	for i, chain := range chains {
		keeps[i] = c.observers(chain.Values)
		for _, mark := range c.neededMarks(chain) {
			if markKeeps[mark] == nil {
				marks, markKeeps[mark] = append(marks, mark), c.observers([]sil.Value{mark})
			}
		}
	}
	for i, chain := range chains {
		chain.Lend(e, c.life, marks...)
		if def := c.f.Def(copies[i]); def.Op == sil.OpLoad {
			siledit.Requalify(def, sil.OpLoadBorrow)
		} else {
			siledit.Requalify(def, sil.OpBeginBorrow)
		}
	}
	e.Commit()
	for _, mark := range slices.Backward(marks) {
		ossa.EndScope(c.f, mark, markKeeps[mark])
	}
	for i, scope := range copies {
		if span := ossa.EndScope(c.f, scope, keeps[i]); !c.isUndisturbed(scope, span) || !c.widenEnclosing(scope, span) {
			return false
		}
	}
	c.dropNestedScopes(copies)
	return true
}

// neededMarks returns the [lexical] moves of a chain that protect their object at a deinit barrier.
// The copy of a guaranteed argument needs none, because the caller holds the object.
func (c *copyRewriter) neededMarks(chain *ossa.Chain) []sil.Value {
	if original := c.f.Def(chain.Values[0]).Args[0]; slices.Contains(c.f.Blocks[0].Args, original) && c.life.Of(original) == sil.Guaranteed {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(chain.Values), func(v sil.Value) bool {
		def := c.f.Def(v)
		return def == nil || !rc.IsLexical(def) ||
			!slices.ContainsFunc(c.observers([]sil.Value{v}), func(in *sil.Instr) bool { return rc.IsBarrier(c.module, c.f, in) })
	})
}

// isUndisturbed reports whether instrs leave alone the memory that scope borrows, if it borrows any.
func (c *copyRewriter) isUndisturbed(scope sil.Value, instrs []*sil.Instr) bool {
	def := c.f.Def(scope)
	if def.Op != sil.OpLoadBorrow {
		return true
	}
	place := rc.PlaceOf(c.f, def.Args[0])
	private, constant := place.IsPrivate(c.f), place.IsConstant(c.module, c.f)
	return !slices.ContainsFunc(instrs, func(in *sil.Instr) bool {
		return c.writesTo(place, private, in) || !private && !constant && c.writesAnywhere(in)
	})
}

// writesTo reports whether in may change the place through one of its operands.
func (c *copyRewriter) writesTo(place rc.Place, private bool, in *sil.Instr) bool {
	for i, v := range in.Args {
		if !c.f.TypeOf(v).IsAddress() {
			continue
		}
		other := rc.PlaceOf(c.f, v)
		switch {
		case in.Op == sil.OpEndBorrow && other.Base == place.Base:
			return true
		case !rc.Writes(in, i), in.Op == sil.OpStore && in.Has("trivial"):
		case other.Base == place.Base && (place.Via == nil || other.Via == nil):
			return true
		case private || other.IsPrivate(c.f):
		case place.Via == nil || other.Via == nil || place.Via.Field() == other.Via.Field():
			if !place.IsConstant(c.module, c.f) || place.Via != nil && other.Via != nil {
				return true
			}
		}
	}
	return false
}

// writesAnywhere reports whether in may run code that changes memory which it was not given.
func (c *copyRewriter) writesAnywhere(in *sil.Instr) bool {
	effect := rc.Effect(c.module, c.f, in)
	return effect&sil.EffectDestroy != 0 || in.Op.IsCall() && effect&sil.EffectWrite != 0
}

// widenEnclosing stretches the borrow scopes that scope was taken from until they contain its span.
func (c *copyRewriter) widenEnclosing(scope sil.Value, span []*sil.Instr) bool {
	for def := c.f.Def(scope); ; {
		v := def.Args[0]
		if c.f.TypeOf(v).IsAddress() {
			if place := rc.PlaceOf(c.f, v); place.Kind == rc.ObjectPlace {
				v = place.Base
			} else {
				return place.Kind != rc.UnknownPlace || def.Op == sil.OpLoadBorrow
			}
		}
		life := c.f.Lifetimes()
		def = c.f.Def(v)
		if def == nil {
			def, _ = rc.FindLeaves(c.f).SoleEntry(c.f.Values[v].Block)
		}
		if life.Of(v) != sil.Guaranteed || def == nil || def.Op == sil.OpBr || def.Op == sil.OpBeginApply || len(def.Args) == 0 {
			return true
		}
		if def.Op != sil.OpBeginBorrow && def.Op != sil.OpLoadBorrow {
			continue
		}
		if siledit.Invalid(c.f) != nil {
			span = ossa.EndScope(c.f, v, c.lastInScope(life, v))
		}
		if !c.isUndisturbed(v, span) {
			return false
		}
	}
}

// lastInScope returns the instruction before each end of a scope, so that ending it anew does not shrink it.
func (c *copyRewriter) lastInScope(life *sil.Lifetimes, scope sil.Value) (last []*sil.Instr) {
	for _, u := range life.Uses(scope) {
		if b := u.Instr.Block; u.Instr.Op == sil.OpEndBorrow && b.Instrs[0] != u.Instr {
			last = append(last, b.Instrs[slices.Index(b.Instrs, u.Instr)-1])
		}
	}
	return last
}

// dropNestedScopes removes those of the new scopes that borrow a value that is guaranteed anyway.
func (c *copyRewriter) dropNestedScopes(scopes []sil.Value) {
	if siledit.Invalid(c.f) != nil {
		return
	}
	e, life := siledit.Edit(c.f), c.f.Lifetimes()
	for _, scope := range scopes {
		if def := c.f.Def(scope); def.Op == sil.OpBeginBorrow && life.Of(def.Args[0]) != sil.Owned {
			e.Bypass(def)
			e.Remove(slices.DeleteFunc(ossa.Users(life.Uses(scope)), func(in *sil.Instr) bool { return in.Op != sil.OpEndBorrow })...)
		}
	}
	e.Commit()
}
