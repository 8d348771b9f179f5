package escapedse

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/transforms/internal/leaks"
)

// slot is one alloca, and what is known about the pointers to it.
type slot struct {
	*leaks.Walk
	alloca *llvm.Instr
	fn     *llvm.Function
	graph  *ir.Graph
	// rights says what may be done, at each instruction, through copies that have got out.
	rights map[*llvm.Instr]llvm.ModRef
}

func newSlot(alloca *llvm.Instr, coarse bool) *slot {
	f := alloca.Parent.Parent
	s := &slot{Walk: leaks.Follow(f, alloca, coarse), alloca: alloca, fn: f, graph: f.Graph(), rights: map[*llvm.Instr]llvm.ModRef{}}
	for leak, captures := range s.Leaks {
		var granted llvm.ModRef
		if captures.Other.Has(llvm.CaptureProvenance) {
			granted = llvm.ReadWrite
		} else if captures.Other.Has(llvm.CaptureReadProvenance) {
			granted = llvm.Read
		}
		grant := func(in *llvm.Instr) step {
			if s.rights[in]&granted == granted {
				return stop
			}
			s.rights[in] |= granted
			return onward
		}
		if grant(leak) == onward {
			s.search(leak, forward, grant)
		}
	}
	return s
}

// place is a range of bytes in the slot.
type place struct{ from, to int64 }

func (p place) covers(q place) bool   { return p.from <= q.from && q.to <= p.to }
func (p place) overlaps(q place) bool { return p.from < q.to && q.from < p.to }

// maxOffset keeps sums of offsets and sizes from overflowing.
const maxOffset = 1 << 30

// placeOf returns the bytes of the slot that a plain load or store accesses, if they are fixed.
func (s *slot) placeOf(in *llvm.Instr) (place, bool) {
	if in.Op != llvm.OpLoad && in.Op != llvm.OpStore || in.Flags.Has(llvm.Volatile) || in.Ordering != llvm.NotAtomic {
		return place{}, false
	}
	address, t := in.Args[len(in.Args)-1], in.Typ
	if in.Op == llvm.OpStore {
		t = in.Args[0].Type()
	}
	if !s.Holds(address) || !s.graph.Reachable(in.Parent.Index) || t.HasScalable() || s.fn.Parent.Layout.StoreSize(t) > maxOffset {
		return place{}, false
	}
	offset, ok := s.offsetOf(address)
	return place{offset, offset + int64(s.fn.Parent.Layout.StoreSize(t))}, ok && offset >= 0
}

// offsetOf returns the distance of a pointer from the start of the slot, if it is constant.
func (s *slot) offsetOf(v llvm.Value) (int64, bool) {
	in, ok := v.(*llvm.Instr)
	switch {
	case !ok || in == s.alloca:
		return 0, ok
	case in.Op == llvm.OpBitCast:
		return s.offsetOf(in.Args[0])
	case in.Op != llvm.OpGetElementPtr || in.ElemType.HasScalable() || s.fn.Parent.Layout.IndexBits(in.Typ.AddrSpace) < 32:
		return 0, false
	}
	base, placed := s.offsetOf(in.Args[0])
	step, constant := s.fn.Parent.Layout.ConstantOffset(in.ElemType, in.Args[1:])
	offset := base + step
	return offset, placed && constant && -maxOffset < offset && offset < maxOffset
}

// marker returns the name of a lifetime marker for the slot, or "".
func (s *slot) marker(in *llvm.Instr) string {
	if in.Traits().HasAny(llvm.Lifetime) && len(in.Args) > 0 {
		if offset, ok := s.offsetOf(in.Args[len(in.Args)-1]); ok && offset == 0 {
			return in.Callee().Intrinsic()
		}
	}
	return ""
}

// effect returns what an instruction may do to a place.
func (s *slot) effect(in *llvm.Instr, at place) llvm.ModRef {
	if here, ok := s.placeOf(in); ok && !here.overlaps(at) {
		return llvm.NoAccess
	}
	plain := !in.Flags.Has(llvm.Volatile) && in.Ordering == llvm.NotAtomic
	switch {
	case in.Op == llvm.OpLoad && plain:
		return llvm.Read & s.through(in, in.Args[0])
	case in.Op == llvm.OpStore && plain:
		return llvm.Write & s.through(in, in.Args[1])
	case s.marker(in) != "":
		return llvm.Write
	case in.Call != nil && len(in.Call.Bundles) == 0 && !leaks.IsVolatileCall(in):
		mode := leaks.Effects(in, llvm.OtherMem) & s.rights[in]
		for i, arg := range in.Args {
			if arg.Type().Contains((*llvm.Type).IsPointer) {
				mode |= leaks.ArgumentEffects(in, i) & s.through(in, arg)
			}
		}
		return mode
	case !plain || in.Call != nil || slices.Contains([]llvm.Op{llvm.OpVAArg, llvm.OpCatchPad, llvm.OpCleanupPad, llvm.OpCatchRet, llvm.OpCatchSwitch}, in.Op):
		if slices.ContainsFunc(in.Args, s.Holds) {
			return llvm.ReadWrite
		}
		return s.rights[in]
	}
	return llvm.NoAccess
}

// through returns what an instruction could do to the slot through a pointer.
func (s *slot) through(in *llvm.Instr, pointer llvm.Value) llvm.ModRef {
	if s.Holds(pointer) {
		return llvm.ReadWrite
	}
	switch v := pointer.(type) {
	case *llvm.Param, *llvm.Global:
		return llvm.NoAccess
	case *llvm.Instr:
		if v.Op == llvm.OpAlloca {
			return llvm.NoAccess
		}
	}
	return s.rights[in]
}
