package decide

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// Limits on solveByBytes, which must stay cheaper than a solver query.
const (
	maxByteBits  = 3
	maxByteCases = 40
	maxByteTerms = 30_000 // over all cases
)

// An inWord says that the upper bits of a variable, all but the low ones, equal those of a word's address.
type inWord struct {
	holds, variable, upper *smt.Term
	low                    int
}

// solveByBytes tries each byte of each word that a variable address is compared
// with. Reading at that address then gives the very term that the word was made of.
func (s *Decider) solveByBytes(formula *smt.Term) (m *smt.Model, decided bool) {
	b := s.b
	words, size := wordsOfAddress(formula)
	count := 1
	for _, w := range words {
		count += 1 << w.low
	}
	if len(words) == 0 || count > maxByteCases || count*size > maxByteTerms {
		return nil, false
	}
	var cases []*smt.Term
	elsewhere := formula
	for _, w := range words {
		start := w.start(b, formula)
		for offset := range uint64(1) << w.low {
			address := b.Add(start, b.BV(start.Width(), offset))
			here := b.Substitution(map[*smt.Term]*smt.Term{w.holds: b.True(), w.variable: address})(formula)
			cases = append(cases, b.And(b.Eq(w.variable, address), b.Substitution(map[*smt.Term]*smt.Term{w.variable: address})(w.holds), here))
		}
		elsewhere = b.And(elsewhere, b.Not(w.holds))
	}
	for _, c := range append(cases, elsewhere) {
		m, decided = s.byDiagram(s.probe(s.propagate(c)))
		if m != nil || !decided {
			break
		}
	}
	return m, decided
}

// start returns the address of the word, if it can as a term at which the formula reads.
func (w inWord) start(b *smt.Builder, formula *smt.Term) *smt.Term {
	width := w.variable.Width()
	start := b.Concat(w.upper, b.BV(w.low, 0))
	smt.Walk(func(t *smt.Term) {
		for _, a := range t.Args() {
			if IsApplication(t) && a.Width() == width && b.Extract(a, width-1, w.low) == w.upper {
				// The difference vanishes once a is known to be aligned.
				start = b.Sub(a, b.ZExt(b.Extract(a, w.low-1, 0), width))
			}
		}
	}, formula)
	return start
}

// wordsOfAddress returns the comparisons of the newest variable that has any, and the formula's size.
func wordsOfAddress(formula *smt.Term) (words []inWord, size int) {
	smt.Walk(func(t *smt.Term) {
		size++
		if t.Op() != smt.OpEq {
			return
		}
		for i, side := range t.Args() {
			if side.Op() != smt.OpExtract {
				continue
			}
			if v, low := side.Args()[0], side.LowBit(); v.Op() == smt.OpVar && v.Width() >= minLinearWidth && low <= maxByteBits && low+side.Width() == v.Width() {
				words = append(words, inWord{t, v, t.Args()[1-i], low})
			}
		}
	}, formula)
	newest := 0
	for _, w := range words {
		newest = max(newest, w.variable.ID())
	}
	return slices.DeleteFunc(words, func(w inWord) bool { return w.variable.ID() != newest }), size
}
