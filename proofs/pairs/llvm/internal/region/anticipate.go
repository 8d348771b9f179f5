package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// LICM hoists a load that the source is sure to make in the first iteration, perhaps after a store:
//
//	loop:
//	  store i32 0, ptr %p
//	  %v = load i32, ptr %q
//
// A plain store neither ends a run nor changes which objects are alive. So if %q cannot be read at a cut before it,
// the source is undefined, and the region that ends at that cut may assume that it can.

// maxAnticipated bounds the instructions that are looked at.
const maxAnticipated = 200

// anticipated lists loads that the source is sure to make after a cut, and whose addresses are known at the cut.
func (s *side) anticipated(next *llvm.Instr) (loads []*llvm.Instr) {
	code := next.Parent.Instrs[next.ID-next.Parent.Instrs[0].ID:]
	isAhead := func(part *expr) bool {
		return part.kind == state && part.instr().Parent == next.Parent && part.instr().ID >= next.ID
	}
	for _, in := range code[:min(len(code), maxAnticipated)] {
		switch {
		case s.classes[in.ID] == anchored && (in.Op != llvm.OpStore || !isPlainAccess(in)):
			return loads
		case in.Op == llvm.OpLoad && canOutline(in) && !s.rootOf(in.Args[0]).isSlot() && !s.expr(in.Args[0]).any(isAhead):
			loads = append(loads, in)
		}
	}
	return loads
}

// anticipate makes those loads at the end of a piece. They keep nothing that is about their values, which a store may yet change.
func (b *body) anticipate(p *piece) {
	for _, load := range b.anticipated(p.stop) {
		early := b.d.copyInstr(load)
		early.Args[0] = b.value(b.expr(load.Args[0]), p)
		early.Metadata = slices.DeleteFunc(early.Metadata, func(a llvm.Attachment) bool {
			return !slices.Contains([]string{"tbaa", "alias.scope", "noalias"}, a.Kind)
		})
		b.emit(p, early)
	}
}
