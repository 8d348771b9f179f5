package decide

import "github.com/assay-tv/assay/smt"

// byLimbs writes each factor whose upper part is used on its own as the sum of
// its two parts, so that a long multiplication and a product have one polynomial.
// The result is equivalent.
func (s *Decider) byLimbs(formula *smt.Term) *smt.Term {
	b := s.b
	cuts, multiplies := map[*smt.Term]int{}, false
	smt.Walk(func(t *smt.Term) {
		multiplies = multiplies || t.Op() == smt.OpMul && isCostly(t)
		if t.Op() == smt.OpExtract && t.LowBit()+t.Width() == t.Args()[0].Width() && t.Width() > 1 {
			cuts[t.Args()[0]] = t.LowBit()
		}
	}, formula)
	if !multiplies || len(cuts) == 0 {
		return formula
	}
	var rewrite func(*smt.Term) *smt.Term
	factor := func(x *smt.Term) *smt.Term {
		cut, w := cuts[x], x.Width()
		x = rewrite(x)
		if cut == 0 {
			return x
		}
		at := b.BV(w, uint64(cut))
		return b.Add(b.Shl(b.LShr(x, at), at), b.And(x, b.ZExt(b.AllOnes(cut), w)))
	}
	rewrite = b.Rewriter(func(t *smt.Term) *smt.Term {
		if t.Op() == smt.OpMul && isCostly(t) {
			return b.Mul(factor(t.Args()[0]), factor(t.Args()[1]))
		}
		return nil
	})
	return rewrite(formula)
}
