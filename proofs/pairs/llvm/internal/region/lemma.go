package region

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// lemma shows that one pure expression refines another.
type lemma struct {
	partners []claim // for parts of the target's expression, the parts of the source that they refine
	facts    []*expr // that are true or poison
	// deep says to look into the partners, and to assume the guards on them.
	deep bool
	// thorough adds the guards of accesses.
	thorough bool
}

// translate spells an expression of the target in those of the source, by the partner of each part that has one.
// The result is refined by y. It is nil if a part that is not pure has no partner.
func (p *proof) translate(y *expr, memo map[*expr]*expr, partner func(y *expr) *expr) *expr {
	out, known := memo[y]
	if known || !y.moves {
		if !known {
			return y
		}
		return out
	}
	out = partner(y)
	if out == nil && !y.isOpaque() {
		args := lists.Map(y.args, func(a *expr) *expr { return p.translate(a, memo, partner) })
		if !slices.Contains(args, nil) {
			out = p.apply(y.op, args...)
		}
	}
	memo[y] = out
	return out
}

// spellWith is translate with a list of partners.
func (p *proof) spellWith(y *expr, partners []claim) *expr {
	return p.translate(y, map[*expr]*expr{}, func(y *expr) *expr {
		if i := slices.IndexFunc(partners, func(partner claim) bool { return partner.y == y }); i >= 0 {
			return partners[i].x
		}
		return nil
	})
}

// lemmaHolds decides whether a claim follows from a lemma's partners and facts.
func (p *proof) lemmaHolds(at moment, c claim, l *lemma) bool {
	y := p.spellWith(c.y, l.partners)
	if y == nil || !y.typ.Equal(c.x.typ) || y.typ.HasScalable() || y.typ.Kind == llvm.TypeMetadata {
		return false
	}
	// A choice that has not been made is a set of values, and no input stands for that.
	isOpen := func(x *expr) bool {
		isMade := func(x *expr) bool { return !x.impure || x.kind == execution }
		return slices.ContainsFunc(parts(unlimited, isMade, x), func(part *expr) bool {
			return part.kind == computed && part.op.class == choosing
		})
	}
	if isOpen(c.x) || isOpen(y) {
		return false
	} else if y == c.x {
		return true
	}
	d := p.newDraft(at)
	d.isLemma, d.roots = true, [2][]*expr{append([]*expr{c.x}, l.facts...), {y}}
	if c.y == p.always {
		d.hidden = map[*expr]bool{}
		d.hideRepeats(c.x, map[*expr][]*expr{})
	}
	var guards []*expr
	depth := 0
	if l.deep {
		depth = sharedDepth
		d.chooseInputs(depth)
		guards = p.guardsOn(at, d.spelled(), l.thorough)
		d.roots[source] = append(d.roots[source], guards...)
	}
	if !d.chooseInputs(depth) || c.y == p.always && (p.hasSlots() || !d.usesEachPickOnce(c.x)) {
		return false
	}
	uses := d.countUses(y)
	for side, result := range [...]*expr{c.x, y} {
		// If the target looks at a set only once, the source can see the same member at each of its own uses.
		f := d.begin(side, y.typ, func(x *expr) bool { return uses[x] > 1 && p.mayBeUndef(x) })
		if side == source {
			d.assume(guards, l.facts)
		}
		d.emit(d.instr(&llvm.Instr{Op: llvm.OpRet, Typ: void()}, d.value(result)))
		f.Blocks = []*llvm.Block{{Name: "entry", Instrs: d.code}}
		f.Renumber()
	}
	return p.decide(d.Excerpt)
}

// countUses says whether each input is used once, or more often, if an expression is written out as a tree.
func (d *draft) countUses(y *expr) map[*expr]int {
	uses := map[*expr]int{}
	var visit func(x *expr)
	visit = func(x *expr) {
		uses[x]++
		if uses[x] <= 2 && !d.isInput[x] {
			for _, a := range x.args {
				visit(a)
			}
		}
	}
	visit(y)
	return uses
}
