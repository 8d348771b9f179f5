package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/proofs/product"
)

// checker shows of each region that it does the same on both sides, and establishes the claims at its exits.
// It takes a guessed claim for granted only by adding it to those that the regions before must establish.
type checker struct {
	*proof
	hints    hints
	related  map[question]bool
	suits    map[*expr]*expr // for an execution of the source, the target's whose choice it copies
	excerpts map[*region]*Excerpt
	changed  map[*region]bool // it does not cancel
	stale    map[*region]bool
}

// check returns the regions that could not be proved.
func (p *proof) check(h hints) (failed []*product.Region) {
	tags := len(p.tagged)
	c := &checker{proof: p, hints: h, related: map[question]bool{}, suits: map[*expr]*expr{},
		excerpts: map[*region]*Excerpt{}, changed: map[*region]bool{}, stale: map[*region]bool{}}
	for _, r := range p.regions {
		c.stale[r] = true
	}
	for len(c.stale) > 0 {
		for _, r := range slices.Backward(p.regions) {
			if !c.stale[r] {
				continue
			}
			delete(c.stale, r)
			c.changed[r] = c.changed[r] || !c.cancels(r)
			if c.changed[r] {
				c.excerpts[r] = c.outline(r)
			}
		}
	}
	if len(p.tagged) > tags {
		return p.check(h)
	}
	for _, r := range p.regions {
		if c.changed[r] && !c.decide(c.excerpts[r]) {
			failed = append(failed, r.Region)
		}
	}
	return failed
}

// rely takes a claim for granted at the start of a region, if it has been guessed.
func (c *checker) rely(r *region, on claim) bool {
	if r.anchors[source] == nil || !slices.Contains(r.guessed[on.y], on.x) || on.y == c.always && (on.x.impure || c.hasSlots()) {
		return false
	}
	if !slices.Contains(r.claims, on) {
		if !on.x.typ.Equal(on.y.typ) || on.y.impure || !c.src.canState(on.x) || !c.tgt.canState(on.y) {
			return false
		}
		r.claims = append(r.claims, on)
		for _, from := range r.before {
			c.stale[from] = true
		}
	}
	return true
}

// cancels reports whether the target runs in a region just what the source does, on operands that refine the source's.
// It may leave out an instruction that changes nothing.
func (c *checker) cancels(r *region) bool {
	operands, comparable := c.operandPairs(r)
	if !comparable || r.paths[source] != nil || !r.IsStep() {
		return false
	}
	for _, pair := range operands {
		if !c.refines(moment{region: r}, pair) {
			return false
		}
	}
	for _, a := range r.arms {
		at := moment{r, true, a}
		for _, y := range a.tgt.deeds {
			if !slices.ContainsFunc(a.src.deeds, func(x *expr) bool { return x.op == y.op && c.byOperands(at, claim{x, y}) }) {
				return false
			}
		}
		for _, next := range a.exit.claims {
			here := claim{a.src.atEnd(next.x), a.tgt.atEnd(next.y)}
			if !c.refines(at, here) || next.x.impure && !c.isBacked(at, here) {
				return false
			}
		}
	}
	return c.sameAnchors(r) || c.decide(c.anchorLemma(r, operands))
}

// operandPairs pairs the operands of a region's anchors, and reports whether they have as many.
func (p *proof) operandPairs(r *region) (pairs []claim, ok bool) {
	s, t := r.anchors[source], r.anchors[target]
	switch {
	case s == nil:
		return nil, true
	case s.Op != t.Op:
		return nil, false
	case r.crossed:
		return []claim{{p.not(p.src.expr(s.Args[0])), p.tgt.expr(t.Args[0])}}, true
	case isBranch(s):
		return []claim{{p.src.expr(s.Args[0]), p.tgt.expr(t.Args[0])}}, true
	}
	ours, theirs := p.src.allOperands(s), p.tgt.allOperands(t)
	if isIntToPtr(s) {
		// The result is based on the pointer that its operand was computed from, if there is just one.
		ours, theirs = p.src.withOrigin(ours, s), p.tgt.withOrigin(theirs, t)
	}
	for i := range min(len(ours), len(theirs)) {
		pairs = append(pairs, claim{ours[i], theirs[i]})
	}
	return pairs, len(ours) == len(theirs)
}

// sameAnchors reports whether a region's anchors are the same instruction, but for their operands and successors.
func (c *checker) sameAnchors(r *region) bool {
	s, t := r.anchors[source], r.anchors[target]
	switch {
	case s == nil:
		return true
	case s.Op == llvm.OpRet && c.src.RetAttrs.String() != c.tgt.RetAttrs.String():
		return false
	case s.Op == llvm.OpPtrToInt && c.src.isOnlyCompared(s) != c.tgt.isOnlyCompared(t):
		return false
	case s.Op == llvm.OpAlloca && c.src.survey(s).markers[source] != c.tgt.survey(t).markers[target]:
		return false
	}
	return c.SameOperation(s, t) && c.spelledAlike(s, t) && slices.EqualFunc(meaningful(s), meaningful(t), func(x, y llvm.Attachment) bool {
		return x.Kind == y.Kind && c.NodeName(source, x.Node) == c.NodeName(target, y.Node)
	})
}

// spelledAlike compares the operands of which an instruction sees more than the value. A
// direct call, for one, has the attributes of its callee's declaration.
func (c *checker) spelledAlike(s, t *llvm.Instr) bool {
	if s.Call == nil {
		return true
	}
	if (isDirect(s) || isDirect(t)) && c.src.expr(s.Call.Callee) != c.tgt.expr(t.Call.Callee) {
		return false
	}
	asksIfConstant := callsite.Intrinsic(s) == "is.constant"
	return !asksIfConstant && !isLifetime(s) || slices.EqualFunc(c.src.operands(s), c.tgt.operands(t), func(x, y *expr) bool {
		return x == y || asksIfConstant && x.kind != fixed && y.kind != fixed
	})
}

// isResult reports whether a claim is about the results of the anchors, which have just run.
func (at moment) isResult(c claim) bool {
	return at.after && c.x.kind == state && c.y.kind == state && c.x.instr() == at.anchors[source] && c.y.instr() == at.anchors[target]
}

// refines reports whether a claim holds at a moment of a region that cancels.
func (c *checker) refines(at moment, pair claim) bool {
	if pair.x == pair.y || pair.x.constant(llvm.ConstPoison) != nil && pair.x.typ.Equal(pair.y.typ) || at.isResult(pair) {
		return true
	}
	q := question{claim: pair, at: at}
	result, known := c.related[q]
	if known {
		return result
	}
	c.Step()
	c.related[q] = false
	switch l := c.hints[q]; {
	case !at.after && c.rely(at.region, pair):
		result = true
	case l != nil && c.byLemma(at, pair, l):
		result = true
	case pair.x.op != nil && pair.x.op == pair.y.op && c.byOperands(at, pair):
		result = true
	case at.after && pair.x.kind == execution:
		result = c.byEarlierChoice(at, pair)
	case at.after:
		before := c.beforeAnchors(at.region, pair)
		result = before.x != nil && c.refines(moment{region: at.region}, before)
	}
	c.related[q] = result
	return result
}

// byOperands shows a claim about two applications of one operation.
func (c *checker) byOperands(at moment, pair claim) bool {
	x, y := pair.x, pair.y
	if len(x.args) != len(y.args) || x.kind == execution && c.suits[x] != nil && c.suits[x] != y {
		return false
	}
	for i := range x.args {
		if !c.refines(at, claim{x.args[i], y.args[i]}) {
			return false
		}
	}
	if x.kind == execution {
		c.suits[x] = y
	}
	return true
}

// byEarlierChoice shows that an execution of the source may give a value that the target already has, as after CSE.
func (c *checker) byEarlierChoice(at moment, pair claim) bool {
	x := pair.x
	if x.op.class != choosing || x.is(llvm.OpLandingPad) || c.suits[x] != nil && c.suits[x] != pair.y {
		return false
	}
	before := c.beforeAnchors(at.region, claim{c.apply(x.op, x.args...), pair.y})
	if before.x == nil || !c.rely(at.region, before) {
		return false
	}
	c.suits[x] = pair.y
	return true
}

// byLemma shows a claim by a formula, in which each partner of the source stands for a part of the target.
func (c *checker) byLemma(at moment, pair claim, l *lemma) bool {
	for _, partner := range l.partners {
		if !c.refines(at, partner) {
			return false
		}
	}
	for _, fact := range l.facts {
		if !c.refines(at, c.factClaim(fact)) {
			return false
		}
	}
	return c.lemmaHolds(at, pair, l)
}

// writeOf returns the source's anchor as a write.
func (p *proof) writeOf(r *region) write {
	if r.anchors[source] == nil {
		return write{}
	}
	return write{r.anchors[source], p.src.allOperands(r.anchors[source])}
}

// beforeAnchors returns a claim at a region's start from which one follows just after its anchors. Its x is nil if there is none.
func (c *checker) beforeAnchors(r *region, pair claim) claim {
	isResult := func(part *expr) bool {
		return part.kind == state && (part.instr() == r.anchors[source] || part.instr() == r.anchors[target])
	}
	if pair.x.chosen || pair.y.impure || pair.y == c.always && pair.x.impure || pair.x.any(isResult) || pair.y.any(isResult) {
		return claim{}
	}
	return claim{c.rewrite(pair.x, map[*expr]*expr{}, func(part *expr) *expr {
		if part.is(llvm.OpLoad) {
			part, _ = c.loadBefore(moment{region: r}, c.writeOf(r), part)
		}
		return part
	}), pair.y}
}

// isBacked reports whether the source has executed each load and each division in a claim at the end of an arm.
func (c *checker) isBacked(at moment, pair claim) bool {
	isNew := func(part *expr) bool {
		return part.op != nil && part.op.class == partial && !slices.Contains(at.arm.src.deeds, part)
	}
	if !pair.x.any(isNew) {
		return true
	}
	before := c.beforeAnchors(at.region, pair)
	return before.x != nil && (!before.x.impure || c.rely(at.region, before))
}
