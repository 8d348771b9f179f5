package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/smt"
)

// In an exact run, stack objects lie far apart in a region of
// their own, which never faults and which the caller does not see.
const (
	stackRegion     = 0x7f00
	stackRegionBits = 16
	stackSpacing    = 1 << 32
)

// symbolAddress returns the address that a symbol stands for.
func (m *Machine) symbolAddress(text string) *smt.Term {
	address := m.Symbol(m.SymbolName(text), 64)
	switch {
	case m.env != nil:
	case strings.HasPrefix(text, "%fixed-stack."):
		m.Unsupported("stack object %s, in code that differs by more than its registers' values,", text)
	case strings.HasPrefix(text, "%stack."):
		m.warn("stack objects were checked at fixed addresses, and not for their bounds")
		if !slices.Contains(m.StackObjects, address) {
			m.StackObjects = append(m.StackObjects, address)
		}
	}
	return address
}

// StackIsLaidOut reports whether each stack object is in its place.
func (w *World) StackIsLaidOut() *smt.Term {
	c := w.True()
	for n, object := range w.StackObjects {
		c = w.And(c, w.Eq(object, w.BV(64, stackRegion<<(64-stackRegionBits)+uint64(n+1)*stackSpacing)))
	}
	return c
}

// OnStack returns whether an address lies in the region of the stack objects.
func (w *World) OnStack(address *smt.Term) *smt.Term {
	if len(w.StackObjects) == 0 {
		return w.False()
	}
	return w.Eq(w.Extract(address, 63, 64-stackRegionBits), w.BV(stackRegionBits, stackRegion))
}

// Strays reports whether an access through a stack object leaves the region, or any other enters it.
func (w *World) Strays(accesses []*Access) *smt.Term {
	c := w.False()
	if len(w.StackObjects) == 0 {
		return c
	}
	for _, a := range accesses {
		local := w.Bool(w.isOffsetFromStack(a.Base.Bits, maxOffsets))
		check := func(i *smt.Term) {
			c = w.Or(c, w.And(a.Reached, w.Maybe(w.Active(a, i)), w.Ne(local, w.OnStack(w.Address(a, i).Bits))))
		}
		if a.Offset != nil {
			w.EachLane(a.VL, a.Op.Inst.Ratio(), check)
		} else {
			c = w.Or(c, w.And(a.Reached, w.Or(w.Ne(local, w.OnStack(a.Base.Bits)), w.Ne(local, w.OnStack(w.Add(a.Base.Bits, w.Size(a)))))))
		}
	}
	return c
}

// maxOffsets bounds how many additions may lie between a stack object and an address in it.
const maxOffsets = 8

func (w *World) isOffsetFromStack(address *smt.Term, depth int) bool {
	if slices.Contains(w.StackObjects, address) {
		return true
	}
	return depth > 0 && address.Op() == smt.OpAdd &&
		slices.ContainsFunc(address.Args(), func(t *smt.Term) bool { return w.isOffsetFromStack(t, depth-1) })
}
