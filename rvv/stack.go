package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/smt"
)

// In a search for a counterexample, stack objects lie far apart in a region of
// their own, which never faults and which the caller does not see.
const (
	stackRegion     = 0x7f00
	stackRegionBits = 16
	stackSpacing    = 1 << 32
)

// symbolAddress returns the address that a symbol stands for.
func (m *machine) symbolAddress(text string) *smt.Term {
	address := m.symbol(m.symbolName(text), 64)
	switch {
	case m.pair != nil:
	case strings.HasPrefix(text, "%fixed-stack."):
		m.unsupported("stack object %s, in code that differs by more than its registers' values,", text)
	case strings.HasPrefix(text, "%stack."):
		m.warn("stack objects were checked at fixed addresses, and not for their bounds")
		if !slices.Contains(m.stackObjects, address) {
			m.stackObjects = append(m.stackObjects, address)
		}
	}
	return address
}

// stackIsLaidOut reports whether each stack object is in its place.
func (w *world) stackIsLaidOut() *smt.Term {
	c := w.True()
	for n, object := range w.stackObjects {
		c = w.And(c, w.Eq(object, w.BV(64, stackRegion<<(64-stackRegionBits)+uint64(n+1)*stackSpacing)))
	}
	return c
}

func (w *world) onStack(address *smt.Term) *smt.Term {
	if len(w.stackObjects) == 0 {
		return w.False()
	}
	return w.Eq(w.Extract(address, 63, 64-stackRegionBits), w.BV(stackRegionBits, stackRegion))
}

// strays reports whether an access through a stack object leaves the region, or any other enters it.
func (w *world) strays(accesses []*access) *smt.Term {
	c := w.False()
	if len(w.stackObjects) == 0 {
		return c
	}
	for _, a := range accesses {
		local := w.Bool(w.isOffsetFromStack(a.base.bits, maxOffsets))
		check := func(i *smt.Term) {
			c = w.Or(c, w.And(a.reached, w.maybe(w.active(a, i)), w.Ne(local, w.onStack(w.address(a, i).bits))))
		}
		if a.offset != nil {
			w.eachLane(a.vl, a.op.inst.Ratio(), check)
		} else {
			c = w.Or(c, w.And(a.reached, w.Or(w.Ne(local, w.onStack(a.base.bits)), w.Ne(local, w.onStack(w.Add(a.base.bits, w.size(a)))))))
		}
	}
	return c
}

// maxOffsets bounds how many additions may lie between a stack object and an address in it.
const maxOffsets = 8

func (w *world) isOffsetFromStack(address *smt.Term, depth int) bool {
	if slices.Contains(w.stackObjects, address) {
		return true
	}
	return depth > 0 && address.Op() == smt.OpAdd &&
		slices.ContainsFunc(address.Args(), func(t *smt.Term) bool { return w.isOffsetFromStack(t, depth-1) })
}
