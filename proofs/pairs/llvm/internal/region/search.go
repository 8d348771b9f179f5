package region

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// This file guesses the claims at each cut. It starts from the operands of each pair of anchors, compares them
// by their structure, and follows what is left back through the regions before. Nothing here is trusted.

// moment is a time in a region: its start, or just after its anchors, on an arm if it has those.
type moment struct {
	*region
	after bool
	arm   *arm
}

// effort says how far the search goes to show a claim.
type effort uint8

const (
	byStructure effort = iota
	withLemmas
	// byHope is content if the target's operands can all be spelled in the source's. The region's formula then decides.
	byHope
)

var efforts = [...]effort{byStructure, withLemmas, byHope}

// question is a claim at a moment.
type question struct {
	claim
	at     moment
	effort effort
	// backwards says that it is being shown from the regions that lead here.
	backwards bool
}

// hints say by which lemma to show a claim at a moment.
type hints map[question]*lemma

type search struct {
	*proof
	hints hints
	known map[question]bool
	open  map[question]*opening
	// stepsBack counts the cuts that the open questions have been followed back over.
	stepsBack int
	// assumed lists the claims at each cut that are being shown from the regions before it.
	assumed map[*region][]claim
	pending map[*expr]*expr // for the y of such claims, the latest x
	trail   []question      // what is known only as long as the open assumptions hold
	// cutOffs counts the questions that were given up because of those that are open. Such a failure goes on the trail too.
	cutOffs int
	// These limit the search with lemmas; see beginLemmas.
	isCounting               bool
	questionsLeft, exhausted int
	// asked lists the source's expressions that have been tried for one of the target's at a cut.
	asked map[askedAt][]*expr
}

// opening is a question that is being answered.
type opening struct {
	stepsBack int
	isAssumed bool // some answer since rests on it
}

type askedAt struct {
	*region
	y *expr
}

// maxChanges bounds how often a claim is rewritten on its way back, which a loop would do forever.
const maxChanges = 12

// search fills in the guessed claims of each region.
func (p *proof) search() hints {
	for _, r := range p.regions {
		r.guessed, r.claims = nil, nil
	}
	s := &search{proof: p, hints: hints{}, known: map[question]bool{}, open: map[question]*opening{},
		assumed: map[*region][]claim{}, pending: map[*expr]*expr{}, asked: map[askedAt][]*expr{}}
	for _, r := range p.regions {
		if r.arms == nil && len(r.next) > 0 || !s.relateStep(r) {
			s.restateRegion(r)
		}
	}
	for _, q := range s.trail {
		if r := q.at.region; q.backwards && s.known[q] && !slices.Contains(r.guessed[q.y], q.x) {
			if r.guessed == nil {
				r.guessed = map[*expr][]*expr{}
			}
			r.guessed[q.y] = append(r.guessed[q.y], q.x)
		}
	}
	return s.hints
}

// relateStep reports whether the target's operands and deeds all seem to have their like in the source.
func (s *search) relateStep(r *region) bool {
	operands, related := s.operandPairs(r)
	for _, c := range operands {
		related = s.refines(moment{region: r}, c) && related
	}
	for _, a := range r.arms {
		for _, y := range a.tgt.deeds {
			related = s.firstMatch(moment{r, true, a}, a.src.deeds, y, withLemmas, func(x *expr, _ effort) bool {
				return x.op != nil && x.op.shape == y.op.shape
			}) != nil && related
		}
	}
	return related && r.IsStep()
}

func (s *search) refines(at moment, c claim) bool {
	return slices.ContainsFunc(efforts[:], func(e effort) bool { return s.holds(question{claim: c, at: at, effort: e}, 0) })
}

// maxTried bounds the candidates for which more than a comparison of structure is tried.
const maxTried = 3

// firstMatch returns the candidate that y refines with the least effort, or nil.
func (s *search) firstMatch(at moment, candidates []*expr, y *expr, most effort, worthTrying func(*expr, effort) bool) *expr {
	candidates = s.scorer.likestFirst(candidates, y)
	for _, e := range efforts[:most+1] {
		tried := 0
		for _, x := range candidates {
			if !worthTrying(x, e) {
				continue
			}
			tried++
			if e > byStructure && tried > maxTried {
				break
			}
			if s.corresponds(question{claim: claim{x, y}, at: at, effort: e}) {
				return x
			}
		}
	}
	return nil
}

// corresponds is holds without a lemma about the two expressions themselves.
func (s *search) corresponds(q question) bool {
	if q.effort == byStructure {
		return s.holds(q, 0)
	}
	return s.alike(q) || q.y.isOpaque() && s.earlier(q, 0)
}

// assuming runs show while a question counts as answered. That is an induction, since
// show gets to the same question only at an earlier time.
func (s *search) assuming(q question, show func() bool) bool {
	if result, ok := s.known[q]; ok {
		return result
	}
	mark, cutOffs := len(s.trail), s.cutOffs
	s.known[q], s.trail = true, append(s.trail, q)
	if show() {
		return true
	}
	s.forgetFrom(mark)
	s.known[q] = false
	if s.cutOffs > cutOffs {
		s.trail = append(s.trail, q)
	}
	return false
}

// A search with lemmas that fails tries many wrong partners, so it may ask only so many questions. Each that uses them up halves that.
const (
	mostQuestions   = 4000
	fewestQuestions = 60
)

// beginLemmas starts the count of questions, unless one with lemmas is open. It returns what ends the count.
func (s *search) beginLemmas() (end func()) {
	if s.isCounting {
		return func() {}
	}
	s.isCounting, s.questionsLeft = true, max(mostQuestions>>s.exhausted, fewestQuestions)
	return func() {
		if s.isCounting = false; s.questionsLeft < 0 {
			s.exhausted++
		}
	}
}

// forgetFrom takes back the answers from a place on the trail on.
func (s *search) forgetFrom(mark int) {
	for _, later := range s.trail[mark:] {
		delete(s.known, later)
	}
	s.trail = s.trail[:mark]
}

func (s *search) holds(q question, changes int) bool {
	if q.x == q.y || q.x.constant(llvm.ConstPoison) != nil && q.x.typ.Equal(q.y.typ) {
		return true
	}
	if result, ok := s.known[q]; ok {
		return result
	}
	s.Step()
	if !q.x.typ.Equal(q.y.typ) || changes > maxChanges {
		return false
	}
	if q.effort == withLemmas {
		defer s.beginLemmas()()
		if s.questionsLeft--; s.questionsLeft < 0 {
			s.cutOffs++
			return false
		}
	}
	if open := s.open[q]; open != nil && open.stepsBack < s.stepsBack {
		// It has come up again on the way round a loop, and so holds by induction if it holds at all.
		open.isAssumed = true
		return true
	} else if open != nil {
		s.cutOffs++
		return false
	}
	open, mark, cutOffs := &opening{stepsBack: s.stepsBack}, len(s.trail), s.cutOffs
	s.open[q] = open
	result := s.show(q, changes)
	delete(s.open, q)
	if !result && open.isAssumed {
		s.forgetFrom(mark)
	}
	s.known[q] = result
	if result || s.cutOffs > cutOffs {
		s.trail = append(s.trail, q)
	}
	return result
}

func (s *search) show(q question, changes int) bool {
	if easier := q; q.effort > byStructure {
		easier.effort--
		if s.holds(easier, changes) {
			return true
		}
	}
	x, y := q.x, q.y
	opaque := x.isOpaque() && x.moves || y.isOpaque() && y.moves
	switch {
	case q.effort == byStructure:
		return s.alike(q) || (opaque || x.kind == fixed || y.kind == fixed) && s.earlier(q, changes)
	case !x.isLeaf() && x.isOpaque() && s.alike(q):
		return true
	case q.effort == byHope && !x.isOpaque() && !y.isOpaque() && s.scorer.likeness(x, y) >= shallowDepth && s.alike(q):
		return true
	case x.isOpaque() && y.isOpaque() && x.moves && y.moves:
		return s.earlier(q, changes) || q.effort == byHope && !y.isLeaf() && s.byLemma(q)
	case opaque && y.kind != fixed:
		return s.earlier(q, changes) || s.byLemma(q)
	case y.kind == fixed && opaque && !q.at.after && q.effort == byHope:
		// The region's formula would know no more of x than a lemma did.
		return s.earlier(q, changes)
	case y.kind == fixed:
		// A fact that is being assumed needs no lemma.
		return s.isAssumed(q) || s.byLemma(q) || s.earlier(q, changes)
	}
	// Several small lemmas are far cheaper than one that spans the changes and the arithmetic between them.
	if q.effort == withLemmas && x.op == y.op && s.scorer.seemAlike(x, y) && s.alike(q) {
		return true
	}
	return s.byLemma(q) || q.effort == withLemmas && (s.alike(q) || changes == 0 && s.earlier(q, maxChanges-1))
}

// isAssumed reports whether a claim is known at the start of its region.
func (s *search) isAssumed(q question) bool {
	before := q.claim
	if q.at.after {
		before = s.beforeAnchors(q.at.region, q.claim)
	}
	return s.known[question{before, moment{region: q.at.region}, q.effort, true}] && s.earlier(q, 0)
}

// alike compares two expressions by their structure.
func (s *search) alike(q question) bool {
	x, y := q.x, q.y
	if x.isLeaf() || y.isLeaf() {
		return q.at.isResult(q.claim)
	}
	if x.op.shape != y.op.shape || len(x.args) != len(y.args) {
		return false
	}
	var pairs []claim
	operands := func(ours ...*expr) bool {
		pairs = nil
		for i, a := range ours {
			pairs = append(pairs, claim{a, y.args[i]})
			if !s.holds(question{claim: pairs[i], at: q.at, effort: q.effort}, 0) {
				return false
			}
		}
		return true
	}
	orders := [][]*expr{x.args}
	if commutes(x.op.Instr) {
		swapped := []*expr{x.args[1], x.args[0]}
		fit := func(ours []*expr) int {
			return s.scorer.likeness(ours[0], y.args[0]) + s.scorer.likeness(ours[1], y.args[1])
		}
		if straight, crossed := fit(x.args), fit(swapped); crossed > straight {
			orders[0] = swapped
		} else if crossed == straight {
			orders = append(orders, swapped)
		}
	}
	order := slices.IndexFunc(orders, func(ours []*expr) bool { return operands(ours...) })
	if order < 0 {
		return false
	} else if x.op == y.op && slices.Equal(orders[order], x.args) {
		return true
	}
	if x.op.class == pure {
		// Without a lemma the two still correspond, and the region's formula may know more.
		return s.findLemma(q, pairs, true) || q.effort != withLemmas
	}
	return true
}

// beforeAnchors says in terms of a region's start what a claim is just after its anchors. Either part may be nil.
func (s *search) beforeAnchors(r *region, c claim) claim {
	ours, theirs := r.anchors[source], r.anchors[target]
	if c.y.impure || c.y.any(func(part *expr) bool { return theirs != nil && part.instr() == theirs }) {
		return claim{}
	}
	var before func(x *expr) *expr
	memo := map[*expr]*expr{}
	before = func(x *expr) *expr {
		return s.rewrite(x, memo, func(part *expr) *expr {
			switch {
			case part.kind == state && part.instr() == ours, part.op != nil && (part.op.class == anchored || part.is(llvm.OpLandingPad)):
				return nil
			case part.kind == execution:
				if args := lists.Map(part.args, before); !slices.Contains(args, nil) {
					return s.apply(part.op, args...)
				}
				return nil
			case part.is(llvm.OpLoad):
				if out := s.forwardOver(part, s.writeOf(r)); !out.chosen {
					return out
				}
				return nil
			}
			return part
		})
	}
	return claim{before(c.x), c.y}
}

// isSettled reports whether going back will never turn x into another expression.
func isSettled(x *expr) bool {
	return !x.moves || x.kind == state && x.instr().Op != llvm.OpPhi && classOf(x.instr()) == anchored
}

// earlier shows a claim from what holds one step before its moment.
func (s *search) earlier(q question, changes int) bool {
	r := q.at.region
	onward := func(at moment, c claim) bool {
		moved := question{claim: c, at: at, effort: q.effort}
		switch {
		case c.x == nil:
			return false
		case c != q.claim && c.x.isLeaf() && c.y.isLeaf():
			// There are only so many pairs of values, however long the chain of phis is.
			return s.holds(moved, min(changes, 1))
		case c != q.claim:
			return s.holds(moved, changes+1)
		}
		return at.isResult(c) || s.earlier(moved, changes)
	}
	if q.at.after {
		return s.isTested(q) || onward(moment{region: r}, s.beforeAnchors(r, q.claim))
	}
	if r.anchors[source] == nil || !q.x.moves && isSettled(q.y) || !q.y.moves && isSettled(q.x) || q.y.impure {
		return false
	}
	q.backwards = true
	if hoped := (question{q.claim, q.at, byHope, true}); s.known[hoped] {
		// One place in a large loop that needs hope must not keep all the others from their lemmas.
		return true
	}
	if key := (askedAt{r, q.y}); !slices.Contains(s.asked[key], q.x) {
		s.asked[key] = append(s.asked[key], q.x)
	}
	if _, isKnown := s.known[q]; !isKnown && slices.ContainsFunc(s.assumed[r], q.grewFrom) {
		s.cutOffs++
		return false
	}
	return s.assuming(q, func() bool {
		s.assumed[r], s.stepsBack = append(s.assumed[r], q.claim), s.stepsBack+1
		outer := s.pending[q.y]
		s.pending[q.y] = q.x
		defer func() {
			s.assumed[r], s.stepsBack, s.pending[q.y] = s.assumed[r][:len(s.assumed[r])-1], s.stepsBack-1, outer
		}()
		for _, from := range r.before {
			for _, a := range from.arms {
				if a.exit == r && !onward(moment{from, true, a}, claim{a.src.atEnd(q.x), a.tgt.atEnd(q.y)}) {
					return false
				}
			}
			if from.arms == nil && !s.through(from, r, q, onward) {
				return false
			}
		}
		return true
	})
}

// isTested reports whether the arm of a question has just tested a load that is claimed to give a constant, as in
//
//	%tag = load i8, ptr %p
//	switch i8 %tag, label %other [ i8 1, label %one ]
//
// The region's formula can then show the claim, if it knows that the load still gives the value that is tested.
func (s *search) isTested(q question) bool {
	if q.at.arm == nil || q.at.anchors[source] == nil || !isBranch(q.at.anchors[source]) || q.y.moves || !q.x.is(llvm.OpLoad) {
		return false
	}
	tested := parts(guardDepth, (*expr).isLeaf, s.tgt.expr(q.at.anchors[target].Args[0]))
	return slices.ContainsFunc(tested, func(y *expr) bool {
		isLoaded := y.kind == state && y.instr().Op == llvm.OpLoad
		return isLoaded && s.holds(question{claim: claim{q.x, y}, at: moment{region: q.at.region}}, 0)
	})
}

// grewFrom reports whether each side of a claim holds that of an earlier one. If that is what
// a way round a loop has made of it, the next will make it larger still.
func (c claim) grewFrom(earlier claim) bool {
	holds := func(whole, part *expr) bool {
		if !part.moves {
			return !whole.moves
		}
		return whole.any(func(each *expr) bool { return each == part })
	}
	return c != earlier && (earlier.x.moves || earlier.y.moves) && holds(c.x, earlier.x) && holds(c.y, earlier.y)
}

// through shows a claim at an exit of a region that is more than a step. Which paths go together is left to its formula.
func (s *search) through(r, exit *region, q question, onward func(moment, claim) bool) bool {
	var values [2][]*expr
	for side, x := range [...]*expr{q.x, q.y} {
		for _, w := range r.paths[side] {
			if w.end == exit.anchors[side] && !slices.Contains(values[side], w.atEnd(x)) {
				values[side] = append(values[side], w.atEnd(x))
			}
		}
	}
	at := moment{region: r, after: true}
	if q.y == s.always && !slices.Equal(values[source], []*expr{q.x}) {
		return false
	} else if len(values[source]) == 1 && len(values[target]) == 1 {
		return onward(at, claim{values[source][0], values[target][0]})
	}
	if q.isFact() {
		for _, x := range values[source] {
			if !onward(at, claim{x, q.y}) {
				return false
			}
		}
		return true
	}
	if s.hard[r.anchors[source]] {
		s.relyOnFacts(at, parts(lemmaDepth, (*expr).isLeaf, values[source]...))
	}
	allLeaves := !slices.ContainsFunc(values[source], func(x *expr) bool { return !x.isLeaf() })
	for _, y := range values[target] {
		likest := s.scorer.likestFirst(values[source], y)
		switch {
		case slices.ContainsFunc(likest[:min(len(likest), maxTried)], func(x *expr) bool { return onward(at, claim{x, y}) }):
		case q.effort == byStructure, q.effort == withLemmas && y.isLeaf() && allLeaves:
			return false
		case s.restate(question{claim: claim{nil, y}, at: at, effort: q.effort}, s.poolOf(r, values[source])) == nil:
			return false
		}
	}
	return true
}
