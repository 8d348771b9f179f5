package decide

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// maxCases bounds how many cases one formula is split into.
const maxCases = 1024

// From manyCases on, each case is first tried without the facts, which may be as many.
const manyCases = 8

// split returns simpler formulas, one of which has a model exactly when
// formula does. A model of any of them is a model of formula.
func (s *Decider) split(formula *smt.Term) []*smt.Term {
	facts := Operands(s.b, s.propagate(formula), smt.OpAnd)
	// The last disjunction made is the one that lists the obligations.
	at := -1
	for i, f := range facts {
		if len(Operands(s.b, f, smt.OpOr)) > 1 && (at < 0 || f.ID() > facts[at].ID()) {
			at = i
		}
	}
	if at < 0 {
		return []*smt.Term{s.b.And(facts...)}
	}
	options := Operands(s.b, facts[at], smt.OpOr)
	if len(options) > maxCases {
		return []*smt.Term{s.b.And(facts...)}
	}
	rest := s.b.And(slices.Delete(facts, at, at+1)...)
	var cases []*smt.Term
	for _, option := range options {
		// The builder stops only at the end of the whole goal's work, which an attempt must not use up.
		if s.Err() != nil {
			return []*smt.Term{formula}
		}
		if len(options) >= manyCases && s.propagate(option).IsFalse() {
			continue
		}
		if c := s.propagate(s.b.And(rest, option)); !c.IsFalse() {
			cases = append(cases, c)
		}
	}
	return cases
}

// Operands flattens a conjunction or a disjunction, looking through negations.
func Operands(b *smt.Builder, t *smt.Term, op smt.Op) []*smt.Term {
	var out []*smt.Term
	var seenPlain, seenNegated smt.Map[bool]
	var add func(t *smt.Term, negated bool)
	add = func(t *smt.Term, negated bool) {
		seen := &seenPlain
		if negated {
			seen = &seenNegated
		}
		if _, again := seen.Get(t); again {
			return
		}
		seen.Set(t, true)
		switch {
		case t.Op() == smt.OpNot:
			add(t.Args()[0], !negated)
		case (t.Op() == smt.OpAnd || t.Op() == smt.OpOr) && (t.Op() == op) != negated:
			add(t.Args()[0], negated)
			add(t.Args()[1], negated)
		case negated:
			out = append(out, b.Not(t))
		default:
			out = append(out, t)
		}
	}
	add(t, false)
	return out
}

// propagate simplifies each conjunct of a formula by the others. The result is equivalent.
func (s *Decider) propagate(formula *smt.Term) *smt.Term {
	for range 6 {
		if formula.IsConst() {
			break
		}
		facts := Operands(s.b, formula, smt.OpAnd)
		next, changed := s.propagateOnce(facts)
		if !changed {
			break
		}
		formula = next
	}
	return formula
}

// propagateOnce only ever replaces a term by an older one, and only below the
// fact's own root. By induction on age, then, no fact helps to erase itself.
func (s *Decider) propagateOnce(facts []*smt.Term) (result *smt.Term, changed bool) {
	b := s.b
	known := map[*smt.Term]*smt.Term{}
	defines := map[*smt.Term]*smt.Term{} // equation to the side it replaces
	for _, f := range facts {
		atom, value := literal(b, f)
		if old := known[atom]; old != nil && old.IsConst() && old != value {
			return b.False(), true
		}
		known[atom] = value
	}
	for _, f := range facts {
		if f.Op() != smt.OpEq {
			continue
		}
		older, newer := f.Args()[0], f.Args()[1]
		if newer.IsConst() {
			older, newer = newer, older
		}
		if known[newer] == nil && (older.IsConst() || len(newer.Args()) == 0 || newer.Op() == smt.OpApply) {
			known[newer], defines[f] = older, newer
		}
	}
	var rewrite func(*smt.Term) *smt.Term
	rewrite = b.Rewriter(func(t *smt.Term) *smt.Term {
		if to := known[t]; to != nil {
			return rewrite(to)
		}
		return nil
	})
	below := func(t, kept *smt.Term, inner func(*smt.Term) *smt.Term) *smt.Term {
		args := slices.Clone(t.Args())
		for i, a := range args {
			if a == kept {
				args[i] = inner(a)
			} else {
				args[i] = rewrite(a)
			}
		}
		return b.Rebuild(t, args)
	}
	result = b.True()
	for _, f := range facts {
		atom, value := literal(b, f)
		next := below(atom, defines[f], func(side *smt.Term) *smt.Term { return below(side, nil, nil) })
		changed = changed || next != atom
		result = b.And(result, b.Eq(next, value))
	}
	return result, changed
}

// literal splits a fact into a term and the truth value that it has.
func literal(b *smt.Builder, fact *smt.Term) (atom, value *smt.Term) {
	if fact.Op() == smt.OpNot {
		return fact.Args()[0], b.False()
	}
	return fact, b.True()
}

// maxNamedWords bounds the passes that nameWords makes over a formula.
const maxNamedWords = 4

// nameWords replaces a word that is put together from pieces, as one from
// memory is, by what a conjunct says it equals. The result is equivalent.
func (s *Decider) nameWords(formula *smt.Term) *smt.Term {
	b := s.b
	isPieced := func(t *smt.Term) bool { return t.Op() == smt.OpConcat && !t.Args()[0].IsConst() }
	done := map[*smt.Term]bool{}
	for range maxNamedWords {
		facts := Operands(s.b, formula, smt.OpAnd)
		at := slices.IndexFunc(facts, func(f *smt.Term) bool {
			return !done[f] && f.Op() == smt.OpEq && isPieced(f.Args()[0]) != isPieced(f.Args()[1])
		})
		if at < 0 {
			break
		}
		equation := facts[at]
		word, name := equation.Args()[0], equation.Args()[1]
		if isPieced(name) {
			word, name = name, word
		}
		done[equation] = true
		rest := b.And(slices.Delete(facts, at, at+1)...)
		formula = s.propagate(b.And(equation, b.Substitution(map[*smt.Term]*smt.Term{word: name})(rest)))
	}
	return formula
}
