package region

import "slices"

// That true refines a condition says only that some pick from undef makes it true. A fact about a value that may be undef
// has to hold for every pick, as the condition of a branch does. Such a fact is a claim whose y is always, and only a lemma
// can establish it: if it holds whichever one value each input has, and uses no input twice, then it holds for every pick.

// factClaim returns the claim that a condition is true or poison for every pick from undef.
func (p *proof) factClaim(fact *expr) claim {
	if p.mayBeUndef(fact) {
		return claim{fact, p.always}
	}
	return claim{fact, p.number(boolType(), 1)}
}

// canAssume reports whether a claim says that its x is true or poison each time that it is evaluated, and not only for some choice.
func (p *proof) canAssume(on claim) bool {
	return on.isFact() && !chooses(on.x) && (on.y == p.always || !p.mayBeUndef(on.x))
}

// hasSlots reports whether the source has an object that the target lacks. A path then
// replaces some loads by values that refine them, which says nothing of every pick.
func (p *proof) hasSlots() bool { return slices.ContainsFunc(p.objects, (*object).isSlot) }

// hideRepeats makes an input of each smallest part of an expression that uses a value twice which may be undef.
// It returns the values that the expression then uses.
func (d *draft) hideRepeats(x *expr, memo map[*expr][]*expr) []*expr {
	used, known := memo[x]
	if known || !d.mayBeUndef(x) {
		return used
	}
	for _, a := range x.args {
		for _, leaf := range d.hideRepeats(a, memo) {
			d.hidden[x] = d.hidden[x] || slices.Contains(used, leaf)
			used = append(used, leaf)
		}
	}
	if d.stops(x) {
		used = []*expr{x}
	}
	memo[x] = used
	return used
}

// usesEachPickOnce reports whether one value for each input stands for all that an expression may give.
func (d *draft) usesEachPickOnce(x *expr) bool {
	for part, uses := range d.countUses(x) {
		if d.mayBeUndef(part) && (d.isInput[part] && uses > 1 || !d.isInput[part] && part.isLeaf()) {
			return false
		}
	}
	return true
}

// keepsUniversal reports whether a region that is outlined establishes a fact about every pick at an exit, since its formula cannot.
func (c *checker) keepsUniversal(r, exit *region, next claim) bool {
	return r.arms != nil && !slices.ContainsFunc(r.arms, func(a *arm) bool {
		return a.exit == exit && !c.refines(moment{r, true, a}, claim{a.src.atEnd(next.x), next.y})
	})
}
