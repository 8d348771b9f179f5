package mir

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/smt"
)

// A pass may swap two accesses that alias analysis tells apart. The model lets
// any pointers alias, so it cannot prove that, and must not refute it either.

// swapsOverlapping returns whether two such accesses overlap, where the target has them in another order.
func (a apart) swapsOverlapping() *smt.Term {
	place := map[string]int{} // of the target's first access with a memory operand
	for i, t := range slices.Backward(a.tgt.Accesses) {
		place[t.At.Memory] = i
	}
	c := a.False()
	for i, x := range a.src.Accesses {
		for _, y := range a.src.Accesses[i+1:] {
			if (x.Data != nil || y.Data != nil) && place[y.At.Memory] < place[x.At.Memory] && a.mayBeToldApart(x, y) {
				c = a.Or(c, a.And(x.Reached, y.Reached, a.mayOverlap(x, y)))
			}
		}
	}
	return c
}

// mayBeToldApart reports whether the memory operands of two accesses may say that they do not overlap.
func (w *relation) mayBeToldApart(x, y *rvv.Access) bool {
	both := func(text string) bool {
		return strings.Contains(x.At.Memory, text) && strings.Contains(y.At.Memory, text)
	}
	either := func(text string) bool {
		return strings.Contains(x.At.Memory, text) || strings.Contains(y.At.Memory, text)
	}
	return both("!tbaa") || both("@") || either("!noalias") || w.Signature.HasNoAlias && either("%ir.")
}

func (w *relation) mayOverlap(x, y *rvv.Access) *smt.Term {
	if x.Offset != nil || y.Offset != nil {
		return w.True()
	}
	return w.Or(w.Ult(w.Sub(x.Base.Bits, y.Base.Bits), w.Size(y)), w.Ult(w.Sub(y.Base.Bits, x.Base.Bits), w.Size(x)))
}
