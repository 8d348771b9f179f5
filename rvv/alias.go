package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/smt"
)

// A pass may swap two accesses that alias analysis tells apart. The model lets
// any pointers alias, so it cannot prove that, and must not refute it either.

// swapsOverlapping returns whether two such accesses overlap, where the target has them in another order.
func (a apart) swapsOverlapping() *smt.Term {
	place := map[string]int{} // of the target's first access with a memory operand
	for i, t := range slices.Backward(a.tgt.accesses) {
		place[t.at.Memory] = i
	}
	c := a.False()
	for i, x := range a.src.accesses {
		for _, y := range a.src.accesses[i+1:] {
			if (x.data != nil || y.data != nil) && place[y.at.Memory] < place[x.at.Memory] && a.mayBeToldApart(x, y) {
				c = a.Or(c, a.And(x.reached, y.reached, a.mayOverlap(x, y)))
			}
		}
	}
	return c
}

// mayBeToldApart reports whether the memory operands of two accesses may say that they do not overlap.
func (w *world) mayBeToldApart(x, y *access) bool {
	both := func(text string) bool {
		return strings.Contains(x.at.Memory, text) && strings.Contains(y.at.Memory, text)
	}
	either := func(text string) bool {
		return strings.Contains(x.at.Memory, text) || strings.Contains(y.at.Memory, text)
	}
	return both("!tbaa") || both("@") || either("!noalias") || w.signature.HasNoAlias && either("%ir.")
}

func (w *world) mayOverlap(x, y *access) *smt.Term {
	if x.offset != nil || y.offset != nil {
		return w.True()
	}
	return w.Or(w.Ult(w.Sub(x.base.bits, y.base.bits), w.size(y)), w.Ult(w.Sub(y.base.bits, x.base.bits), w.size(x)))
}
