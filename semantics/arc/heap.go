package arc

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// heap is the meaning of one path from the entry, over terms. On each side an object's count is
//
//	what the frame holds + what the outside holds - what the deaths of other objects have taken
//
// The outside's counts, and what each death takes, are unknowns that both sides share.
type heap struct {
	w       *walker
	b       *smt.Builder
	st      *state
	open    []int // the entries at which to check the rules; cover has cleared the rest
	objects []object
	index   map[*node]int
	known   []int // the objects that the path has come to
	mortals []int // of those, the ones whose death may take counts from others
	unsure  []int // and those from a global that the file does not declare, which may be a constant
	counts
	inputs  []*smt.Term // variables to make small in a counterexample
	history []counts    // after each entry

	given        *smt.Term // the path is taken, and the source has no undefined behaviour on it
	so           *smt.Term // what the target's run so far implies
	holdsAtStops *smt.Term // the target keeps the rules on the runs that stop part way
	checks       []check
	doubts       []check // rules that a proof needs, but whose failure refutes nothing
	guesses      []guess
	overdrawn    []*smt.Term // a rule fails for an object of which the source ends with fewer than no counts
}

// heaps says which heaps a counterexample is looked for in. The simpler ones are quicker to search, and to read.
type heaps uint8

const (
	allHeaps       heaps = iota
	unaliasedHeaps       // different leaves are different objects
	plainHeaps           // and no death takes a count from another object
	quietHeaps           // and each object starts with one count, which no callee changes
)

// object is a leaf that the path mentions.
type object struct {
	leaf    *node
	id      *smt.Term   // 0 if there is none, or if it is immortal
	takes   []*smt.Term // from each object, when it dies; nil if the frame never releases it
	owners  []int       // -1 for a global
	isKnown bool
}

// counts holds a term per object. Its slices are replaced, never changed.
type counts struct {
	outside          []*smt.Term
	held, lost, gone [2][]*smt.Term
}

// check is a rule that must hold at an entry of the trace.
type check struct {
	failure string
	holds   *smt.Term
	at      int
	object  int // -1 if it concerns none
	site
}

// guess is a condition under which a counterexample may be spurious.
type guess struct {
	used   *smt.Term
	reason string
}

func (w *walker) newHeap(st *state, open []int) *heap {
	b := w.b
	h := &heap{w: w, b: b, st: st, open: open, index: map[*node]int{}, given: b.True(), so: b.True(), holdsAtStops: b.True()}
	for _, c := range st.choices {
		h.given = b.And(h.given, w.scalars.holds(c))
	}
	for _, e := range st.trace {
		for _, leaf := range append(slices.Clip(e.leaves), e.leaf) {
			if leaf != nil && !st.facts.isNull(leaf) {
				h.add(leaf)
			}
		}
	}
	h.outside = h.unknownCounts("outside")
	for r := range h.held {
		h.held[r], h.gone[r] = slices.Repeat([]*smt.Term{b.Int(0)}, len(h.objects)), slices.Repeat([]*smt.Term{b.False()}, len(h.objects))
		h.lost[r] = h.held[r]
	}
	if w.heaps == unaliasedHeaps || w.heaps == plainHeaps {
		h.inputs = h.outside
	}
	if w.heaps < plainHeaps {
		h.chooseDeinits()
	}
	return h
}

func (h *heap) add(leaf *node) int {
	i, ok := h.index[leaf]
	if !ok {
		i = len(h.objects)
		h.index[leaf], h.objects = i, append(h.objects, object{leaf: leaf, id: h.w.scalars.object(leaf)})
		for _, owner := range h.w.owners(leaf) {
			at := -1
			if owner != nil {
				at = h.add(owner)
			}
			h.objects[i].owners = append(h.objects[i].owners, at)
		}
		if t := h.w.guessed[leaf]; t != nil {
			h.guess(h.b.NonZero(h.objects[i].id), "a counterexample needs a reference in a "+t.String()+", whose layout the file does not give")
		}
	}
	return i
}

func (h *heap) guess(used *smt.Term, reason string) {
	h.guesses = append(h.guesses, guess{used, reason})
}

func (h *heap) isStorage(i int) bool { return h.objects[i].leaf.kind == kindStorage }

// unknownCounts returns a number for each object, equal for those that alias.
func (h *heap) unknownCounts(name string) []*smt.Term {
	f := h.b.Func(name, smt.Int, smt.Int, smt.Bool)
	terms := make([]*smt.Term, len(h.objects))
	for i, o := range h.objects {
		switch h.w.heaps {
		case allHeaps:
			terms[i] = h.b.Apply(f, o.id, h.b.Bool(h.isStorage(i)))
		case quietHeaps:
			terms[i] = h.b.Int(1)
		default:
			terms[i] = h.b.Var(name, smt.Int)
		}
	}
	return terms
}

// chooseDeinits leaves open what each death takes, except that no object keeps itself alive.
// Only objects that the frame counts need this: any other dies in the wake of one of those, or of a call.
func (h *heap) chooseDeinits() {
	b, rank := h.b, h.unknownCounts("rank")
	for _, e := range h.st.trace {
		q, ok := h.index[e.leaf]
		if !ok || e.change() == 0 && e.action != doFree || h.isStorage(q) || h.objects[q].takes != nil {
			continue
		}
		h.objects[q].takes = h.unknownCounts("takes")
		for i, n := range h.objects[q].takes {
			h.given = b.And(h.given, b.Sle(b.Int(0), n), b.Or(b.IsZero(n), b.Slt(rank[q], rank[i])))
		}
	}
}

func (h *heap) same(i, j int) *smt.Term {
	if h.w.heaps != allHeaps || !mayAlias(h.objects[i].leaf, h.objects[j].leaf) {
		return h.b.Bool(i == j)
	}
	return h.b.Eq(h.objects[i].id, h.objects[j].id)
}

func (h *heap) isImmortal(i int) *smt.Term { return h.b.IsZero(h.objects[i].id) }

func (h *heap) count(c *counts, r role, i int) *smt.Term {
	return h.b.Add(c.held[r][i], h.b.Sub(c.outside[i], c.lost[r][i]))
}

func (h *heap) alive(c *counts, r role, i int) *smt.Term {
	b := h.b
	return b.Or(h.isImmortal(i), b.And(b.Not(c.gone[r][i]), b.Slt(b.Int(0), h.count(c, r, i))))
}

// ownedOutside says that the outside has at least n counts of an object.
func (h *heap) ownedOutside(r role, i int, n int64) *smt.Term {
	b := h.b
	return b.Or(h.isImmortal(i), b.Sle(b.Add(h.lost[r][i], b.Int(n)), h.outside[i]))
}

// assume limits the runs. What is assumed of the target excuses nothing that came before.
func (h *heap) assume(r role, fact *smt.Term) {
	if r == source {
		h.given = h.b.And(h.given, fact)
	} else if h.isWatched() {
		h.so = h.b.And(h.so, fact)
	}
}

func (h *heap) assumeOfBoth(fact func(role) *smt.Term) {
	h.assume(source, fact(source))
	h.assume(target, fact(target))
}

func (h *heap) require(at, object int, failure string, holds *smt.Term) {
	h.checks = h.withCheck(h.checks, at, object, failure, holds)
}

// doubt is like require, for a rule that a right target may break too.
func (h *heap) doubt(at, object int, reason string, holds *smt.Term) {
	h.doubts = h.withCheck(h.doubts, at, object, reason, holds)
}

func (h *heap) withCheck(checks []check, at, object int, failure string, holds *smt.Term) []check {
	if at < len(h.st.trace) && !slices.Contains(h.open, at) {
		return checks
	}
	holds = h.b.Implies(h.so, holds)
	if holds.IsTrue() {
		return checks
	}
	return append(checks, check{failure, holds, at, object, h.st.trace[min(at, len(h.st.trace)-1)].site})
}

// plus returns the terms with n added for object i and its aliases.
func (h *heap) plus(terms []*smt.Term, i int, n int64) []*smt.Term {
	out := make([]*smt.Term, len(terms))
	for j, t := range terms {
		out[j] = h.b.Add(t, h.b.Ite(h.same(i, j), h.b.Int(n), h.b.Int(0)))
	}
	return out
}

// mention brings an object into the run, with the owners that were there before it.
func (h *heap) mention(i int) {
	o := &h.objects[i]
	if o.isKnown {
		return
	}
	o.isKnown = true
	for r := range h.gone {
		h.gone[r] = slices.Clone(h.gone[r])
		for _, j := range h.known {
			h.gone[r][i] = h.b.Or(h.gone[r][i], h.b.And(h.gone[r][j], h.same(i, j)))
		}
	}
	for _, owner := range o.owners {
		if owner >= 0 && h.objects[owner].leaf.kind != kindObject {
			h.mention(owner)
		}
	}
	h.known = append(h.known, i)
	if o.takes != nil {
		h.mortals = append(h.mortals, i)
	}
	h.assumeOfBoth(func(r role) *smt.Term { return h.isConsistent(r, i) })
}

// isConsistent says that the outside's count is not negative, and includes those of an object's living owners.
func (h *heap) isConsistent(r role, i int) *smt.Term {
	return h.b.And(h.ownedOutside(r, i, 0), h.b.Implies(h.hasOwner(r, i), h.ownedOutside(r, i, 1)))
}

// hasOwner says that a constant global or a living object has a count of an object, which it cannot give up.
func (h *heap) hasOwner(r role, i int) *smt.Term {
	owned := h.b.False()
	for _, owner := range h.objects[i].owners {
		if owner < 0 {
			owned = h.b.True()
		} else if h.objects[owner].isKnown {
			owned = h.b.Or(owned, h.alive(&h.counts, r, owner))
		}
	}
	return owned
}

// isWatched reports whether a check is yet to come. If not, the rest of the target's run does not matter.
func (h *heap) isWatched() bool {
	for _, at := range slices.Backward(h.open) {
		if h.st.trace[at].action != doBalance {
			return at >= len(h.history)
		}
	}
	return false
}

// settle lets the deaths on one side run their course.
func (h *heap) settle(r role) {
	if r == target && !h.isWatched() {
		return
	}
	b := h.b
	dead := make([]*smt.Term, len(h.mortals))
	h.lost[r] = slices.Repeat([]*smt.Term{b.Int(0)}, len(h.objects))
	for k, q := range h.mortals {
		dead[k] = b.Var("dead", smt.Bool)
		for i, n := range h.objects[q].takes {
			h.lost[r][i] = b.Add(h.lost[r][i], b.Ite(dead[k], n, b.Int(0)))
		}
	}
	for k, q := range h.mortals {
		h.assume(r, b.Xor(dead[k], h.alive(&h.counts, r, q)))
	}
	for _, i := range h.known {
		h.assume(r, h.isConsistent(r, i))
		// An existential keeps its value unless that is overwritten, which is not followed.
		for _, wrapper := range h.w.wrappers[h.objects[i].leaf] {
			if q, ok := h.index[wrapper]; ok && h.objects[q].isKnown {
				h.guess(b.And(h.alive(&h.counts, r, q), b.Not(h.ownedOutside(r, i, 1))), "a counterexample frees a value that a live existential may still hold")
			}
		}
	}
	for _, i := range h.unsure {
		h.guess(b.Not(h.ownedOutside(r, i, 1)), "a counterexample overwrites a global that the file does not declare")
	}
}
