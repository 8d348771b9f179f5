package llvm

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// shapeBudget bounds the subterms that pairing by shape looks at in one problem.
const shapeBudget = 300_000

// shaper pairs the uses of undef on the two sides by walking down both terms
// together. Where each use is one of many, counting them pairs them badly.
type shaper struct {
	*pair
	first  map[*smt.Term]*smt.Term // a source choice to the target's
	seen   map[*smt.Term]bool
	taken  map[*smt.Term]int                       // how often a term of the target was paired
	below  map[*smt.Term]map[*smt.Term][]*smt.Term // a term's subterms with undef, by their plain form
	budget int
}

func (p *pair) newShaper(first map[*smt.Term]*smt.Term) *shaper {
	return &shaper{pair: p, first: first, seen: map[*smt.Term]bool{}, taken: map[*smt.Term]int{},
		below: map[*smt.Term]map[*smt.Term][]*smt.Term{}, budget: shapeBudget}
}

func (s *shaper) subterms(root *smt.Term) map[*smt.Term][]*smt.Term {
	found := s.below[root]
	if found != nil {
		return found
	}
	found = map[*smt.Term][]*smt.Term{}
	seen := map[*smt.Term]bool{}
	var visit func(t *smt.Term)
	visit = func(t *smt.Term) {
		if !t.Marked() || seen[t] {
			return
		}
		seen[t] = true
		s.budget--
		// Of nested terms with one plain form, the outermost stands for them all.
		plain := s.plain(t)
		nested := len(found[plain])
		for _, a := range t.Args() {
			visit(a)
		}
		found[plain] = append(found[plain][:nested], t)
	}
	visit(root)
	s.below[root] = found
	return found
}

// counterpart returns the least used subterm of within that has the plain form of t, or nil.
func (s *shaper) counterpart(t, within *smt.Term) *smt.Term {
	options := s.subterms(within)[s.plain(t)]
	if len(options) == 0 {
		return nil
	}
	best := slices.MinFunc(options, func(x, y *smt.Term) int { return s.taken[x] - s.taken[y] })
	s.taken[best]++
	return best
}

// align pairs the uses of undef in the source's term with those in the target's.
func (s *shaper) align(src, tgt *smt.Term) {
	if !src.Marked() || !tgt.Marked() || s.seen[src] || s.budget < 0 {
		return
	}
	if src.Op() == smt.OpVar {
		s.pairVariable(src, tgt)
		return
	}
	s.seen[src] = true
	if theirs := s.matchOperands(src, tgt); theirs != nil {
		for i, a := range src.Args() {
			s.align(a, theirs[i])
		}
		return
	}
	for _, a := range src.Args() {
		if !a.Marked() || s.seen[a] {
			continue
		}
		if part := s.counterpart(a, tgt); part != nil {
			s.align(a, part)
		} else {
			s.align(a, tgt)
		}
	}
}

func (s *shaper) pairVariable(v, within *smt.Term) {
	ours := s.src.ChoiceOf[v]
	if ours == nil || s.first[v] != nil {
		return
	}
	var best *smt.Term
	for _, t := range smt.Vars(within) {
		s.budget--
		if c := s.tgt.ChoiceOf[t]; c != nil && t.Marked() && s.plain(c.Usual) == s.plain(ours.Usual) &&
			(best == nil || s.taken[t] < s.taken[best]) {
			best = t
		}
	}
	if best != nil {
		s.first[v] = best
		s.taken[best]++
	}
}

// matchOperands returns the operands of tgt in the order of src's, if the two
// apply one operator to operands that are plainly the same; else nil.
func (s *shaper) matchOperands(src, tgt *smt.Term) []*smt.Term {
	ours, theirs := src.Args(), slices.Clone(tgt.Args())
	if src.Op() != tgt.Op() || len(ours) != len(theirs) {
		return nil
	}
	same := func(x, y *smt.Term) bool { return s.plain(x) == s.plain(y) }
	if slices.EqualFunc(ours, theirs, same) {
		return theirs
	}
	if len(theirs) > 1 {
		theirs[0], theirs[1] = theirs[1], theirs[0]
		if slices.EqualFunc(ours, theirs, same) {
			return theirs
		}
	}
	return nil
}
