package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// Where the two sides differ in structure, this file guesses how to spell the target's
// operands in those of the source, and which facts a lemma needs. Nothing here is trusted.

// How far a lemma looks into an expression.
const (
	lemmaDepth = 8
	lemmaSize  = 120
)

// restatement finds partners in the source for the parts of an expression of the target.
type restatement struct {
	*search
	question
	candidates []*expr
	partners   []claim
	done       map[*expr]bool
}

// restate returns the partners that cover q.y, or nil if a part of the target's state has none.
func (s *search) restate(q question, candidates []*expr) *restatement {
	r := &restatement{search: s, question: q, candidates: candidates, done: map[*expr]bool{}}
	if !r.cover(q.y) {
		return nil
	}
	return r
}

func (r *restatement) cover(y *expr) bool {
	covered, known := r.done[y]
	if known || !y.moves {
		return covered || !known
	}
	var x *expr
	mayBeLowered := y.isLeaf() && r.effort == byHope
	isLowered := mayBeLowered && r.isLoweredTo(y, byStructure)
	if !isLowered {
		x = r.partnerOf(y)
	}
	covered = x != nil
	if covered {
		r.partners = append(r.partners, claim{x, y})
	} else if y.isLeaf() {
		covered = isLowered || mayBeLowered && r.isLoweredTo(y, byHope)
	} else {
		covered = true
		for _, a := range y.args {
			covered = r.cover(a) && covered
		}
	}
	r.done[y] = covered
	return covered
}

func (r *restatement) partnerOf(y *expr) *expr {
	worthTrying := func(x *expr, e effort) bool {
		switch {
		case x == r.x && y == r.y || x.kind == fixed:
			return false
		case !y.isOpaque():
			deservesLemmas := e == withLemmas && r.scorer.likeness(x, y) >= shallowDepth
			return !x.isLeaf() && x.op.shape == y.op.shape && (e == byStructure || deservesLemmas)
		}
		return e == byStructure || x.isOpaque()
	}
	if !y.isOpaque() && r.effort > byStructure {
		// A lemma about two parts that seem equal keeps what lies below them out of the lemma about the whole.
		for _, x := range r.candidates {
			if x != r.x && y != r.y && !x.isOpaque() && x.typ.Equal(y.typ) && r.scorer.seemEqual(x, y) &&
				r.holds(question{claim: claim{x, y}, at: r.at, effort: withLemmas}, 0) {
				return x
			}
		}
	}
	if !y.isLeaf() {
		return r.firstMatch(r.at, r.candidates, y, r.effort, worthTrying)
	}
	// What is being assumed of a value comes first, as the pool may not hold it.
	for _, x := range r.asked[askedAt{r.at.region, y}] {
		for _, e := range efforts[:r.effort+1] {
			q := question{claim: claim{x, y}, at: r.at, effort: e}
			isRelevant := x.isLeaf() && slices.Contains(r.candidates, x) || !x.isLeaf() && sharesLeaf(x, r.candidates)
			if isRelevant && q.claim != r.claim && r.isAssumed(q) {
				return x
			}
		}
	}
	// So does what is being assumed of it at another cut.
	if x := r.pending[y]; x != nil && (slices.Contains(r.candidates, x) || sharesLeaf(x, r.candidates)) {
		if q := (question{claim: claim{x, y}, at: r.at, effort: r.effort}); q.claim != r.claim && r.earlier(q, 0) {
			return x
		}
	}
	if x := r.firstMatch(r.at, r.candidates, y, min(r.effort, withLemmas), worthTrying); x != nil || r.effort == byStructure {
		return x
	}
	derived := slices.Concat(slices.DeleteFunc(slices.Clone(r.candidates), (*expr).isOpaque), r.castsTo(y.typ))
	if x := r.firstMatch(r.at, derived, y, withLemmas, func(x *expr, _ effort) bool { return x != r.x || y != r.y }); x != nil {
		return x
	}
	return r.firstMatch(r.at, r.candidates, y, r.effort, worthTrying)
}

// isLoweredTo reports whether a phi of the source seems to be refined by something that the target computes from one of its own.
// A formula can then start from the target's. That is the case if a pointer that is stepped becomes an offset.
func (r *restatement) isLoweredTo(y *expr, e effort) bool {
	if y.instr().Op != llvm.OpPhi {
		return false
	}
	phis := slices.DeleteFunc(slices.Clone(r.candidates), func(x *expr) bool { return !r.src.owns(x) || x.instr().Op != llvm.OpPhi })
	for _, user := range r.tgt.users[y.instr()] {
		derived := r.tgt.expr(user)
		changesToo := func(a *expr) bool { return a != y && !r.tgt.dominatesAll(a, y.instr()) }
		if derived.isOpaque() || slices.ContainsFunc(derived.args, changesToo) {
			continue
		}
		likest := r.scorer.likestFirst(phis, derived)
		for _, x := range likest[:min(len(likest), maxTried)] {
			if r.earlier(question{claim: claim{x, derived}, at: r.at, effort: e}, 0) {
				return true
			}
		}
	}
	return false
}

// dominatesAll reports whether all the state in an expression is defined before an instruction.
func (s *side) dominatesAll(x *expr, next *llvm.Instr) bool {
	return !x.any(func(part *expr) bool { return part.kind == state && !s.dominates(part.instr(), next) })
}

// plainlyDiffer reports whether two expressions are one value plus different constants.
func (p *proof) plainlyDiffer(x, y *expr) bool {
	split := func(x *expr) (base *expr, offset int64) {
		for x.is(llvm.OpAdd) && x.args[1].constant(llvm.ConstInt) != nil {
			x, offset = x.args[0], offset+x.args[1].constant(llvm.ConstInt).Signed().Int64()
		}
		at := placeOf(p.src.Parent.Layout, x, 0)
		return at.base, offset + at.offset
	}
	ours, a := split(x)
	theirs, b := split(y)
	return ours == theirs && a != b
}

func sharesLeaf(x *expr, candidates []*expr) bool {
	return x.any(func(part *expr) bool { return part.isOpaque() && slices.Contains(candidates, part) })
}

// castsTo widens or narrows the source's phis to a type, as IndVarSimplify and InstCombine do.
func (r *restatement) castsTo(t *llvm.Type) (casts []*expr) {
	for _, x := range r.candidates {
		if x.kind != state || x.instr().Op != llvm.OpPhi || !x.typ.IsInt() || !t.IsInt() {
			continue
		}
		if x.typ.Bits > t.Bits {
			casts = append(casts, r.build(llvm.Instr{Op: llvm.OpTrunc, Typ: t}, x))
		} else if x.typ.Bits < t.Bits {
			casts = append(casts, r.build(llvm.Instr{Op: llvm.OpZExt, Typ: t}, x), r.build(llvm.Instr{Op: llvm.OpSExt, Typ: t}, x))
		}
	}
	return casts
}

// byLemma shows a claim by a formula about the few instructions that differ.
func (s *search) byLemma(q question) bool {
	if q.x.kind == fixed && q.y.kind == fixed && q.x.constant(llvm.ConstUndef) == nil && q.x.constant(llvm.ConstInt) != nil {
		return false
	}
	// On the paths of a larger region, no lemma would be of use to the check.
	isCheckable := !q.at.after || q.at.arm != nil
	unchecked := q.effort == byHope || !isCheckable
	if unchecked && q.y == s.always {
		return false
	}
	stops := (*expr).isOpaque
	if unchecked {
		stops = (*expr).isLeaf
	}
	pool := parts(lemmaDepth, stops, q.x)
	pool = parts(lemmaDepth, stops, append([]*expr{q.x}, s.guardsOn(q.at, pool, false)...)...)
	if !q.x.moves {
		// Only a condition of the source can make the target's value a constant.
		pool = parts(lemmaDepth, stops, append(pool, s.nearestGuards(q.at)...)...)
	}
	if unchecked && (q.isFact() || s.hard[q.at.anchors[source]]) {
		s.relyOnFacts(q.at, pool)
	}
	if unchecked {
		pool = s.poolOf(q.at.region, pool)
	}
	found := s.restate(q, pool[:min(len(pool), lemmaSize)])
	if found == nil {
		return false
	} else if y := s.spellWith(q.y, found.partners); y != nil && s.plainlyDiffer(q.x, y) {
		return false
	} else if unchecked {
		if isCheckable && !q.isFact() {
			// With a lemma the region may cancel, although a partner needed hope.
			s.findLemma(q, found.partners, false)
		}
		return !q.x.isLeaf() || !q.y.isLeaf() || q.effort == byHope
	}
	return s.findLemma(q, found.partners, q.isFact() || s.hard[q.at.anchors[source]])
}

// findLemma looks for the least that a formula must know to show a claim from some partners, and notes that as a hint.
func (s *search) findLemma(q question, partners []claim, withFacts bool) bool {
	facts := func() []*expr {
		subjects := parts(lemmaDepth, (*expr).isOpaque, q.x)
		return s.relyOnFacts(q.at, parts(lemmaDepth, (*expr).isOpaque, append(subjects, s.guardsOn(q.at, subjects, false)...)...))
	}
	// What the two sides share is best left unknown, since it may hold a multiplication that would only slow the solver.
	l := &lemma{partners: partners}
	proved := s.lemmaHolds(q.at, q.claim, l)
	// It may take the solver long to find that a claim about a product needs the facts.
	l.deep = !proved
	if l.deep && !(withFacts && q.x.any(isProduct)) {
		proved = s.lemmaHolds(q.at, q.claim, l)
	}
	if !proved && withFacts {
		l.facts, l.thorough = facts(), true
		proved = s.lemmaHolds(q.at, q.claim, l)
	}
	if proved {
		s.hints[question{claim: q.claim, at: q.at}] = l
	}
	return proved
}

func isProduct(x *expr) bool {
	return x.is(llvm.OpMul) && x.args[0].constant(llvm.ConstInt) == nil && x.args[1].constant(llvm.ConstInt) == nil
}

func (p *proof) nearestGuards(at moment) (conditions []*expr) {
	for g := range p.guardsAt(at) {
		if g.isAccess {
			continue
		}
		conditions = append(conditions, g.holds)
		if len(conditions) == maxTried {
			break
		}
	}
	return conditions
}

// relyOnFacts returns the facts about the phis among some expressions, and guesses them back to where those are defined.
func (s *search) relyOnFacts(at moment, pool []*expr) (facts []*expr) {
	for _, x := range pool {
		for _, f := range s.factsAbout(x) {
			q := question{claim: s.factClaim(f), at: at, effort: byHope}
			if q.y == s.always {
				q.effort = withLemmas
			}
			if s.earlier(q, 0) {
				facts = append(facts, f)
			}
		}
	}
	return facts
}

// usesOf lists what one side of a region works with, in terms of the state just after its anchor.
func (r *region) usesOf(side int) (uses []*expr) {
	paths := slices.Clone(r.paths[side])
	for _, a := range r.arms {
		paths = append(paths, [...]*path{a.src, a.tgt}[side])
	}
	for _, w := range paths {
		uses = append(append(uses, w.deeds...), w.uses...)
	}
	return uses
}

// poolOf lists the parts of some expressions of the source, and then of all that it uses in a region.
func (s *search) poolOf(r *region, first []*expr) []*expr {
	roots := slices.Concat(parts(lemmaDepth, (*expr).isLeaf, first...), r.usesOf(source))
	if anchor := r.anchors[source]; anchor != nil {
		roots = append(roots, s.src.allOperands(anchor)...)
	}
	pool := parts(lemmaDepth, (*expr).isLeaf, roots...)
	return parts(lemmaDepth, (*expr).isLeaf, append(pool, s.guardsOn(moment{region: r}, pool, false)...)...)
}

// restateRegion finds partners for all that the target uses in a region whose formula will be needed.
func (s *search) restateRegion(r *region) {
	pool := s.poolOf(r, nil)
	cover := func(at moment, uses []*expr) {
		found := &restatement{search: s, question: question{at: at, effort: byHope}, candidates: pool, done: map[*expr]bool{}}
		for _, y := range uses {
			found.cover(y)
		}
	}
	if anchor := r.anchors[target]; anchor != nil {
		cover(moment{region: r}, s.tgt.allOperands(anchor))
	}
	cover(moment{region: r, after: true}, r.usesOf(target))
	if s.hard[r.anchors[source]] {
		s.relyOnFacts(moment{region: r}, pool)
		s.relateRedundant(r, pool)
		s.ruleOutStrays(r)
	}
}
