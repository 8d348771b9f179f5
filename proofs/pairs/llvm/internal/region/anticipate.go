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
// the source is undefined, and the region that ends at that cut may assume that it can. The same
// goes for a load that each arm of a branch makes, which SimplifyCFG hoists.

// How many instructions of a block are looked at, and how many branches are followed.
const (
	maxAnticipated      = 200
	anticipatedBranches = 2
)

// anticipation is a load that the source is sure to make.
type anticipation struct {
	*llvm.Instr
	isAfterStore bool // so it may give another value than it would now
}

// anticipated lists the loads that are sure to run from some code on, and whose addresses pass a test.
func (s *side) anticipated(code []*llvm.Instr, branches int, isKnown func(part *expr) bool) (loads []anticipation) {
	isKnownStill := func(part *expr) bool {
		return isKnown(part) && (part.instr().Parent != code[0].Parent || part.instr().ID < code[0].ID)
	}
	isUnknown := func(part *expr) bool { return part.kind == state && !isKnownStill(part) }
	hasStored := false
	for _, in := range code[:min(len(code), maxAnticipated)] {
		s.pool.Step()
		switch {
		case in.Op == llvm.OpStore && isPlainAccess(in):
			hasStored = true
		case in.Op == llvm.OpBr && branches > 0:
			for _, later := range s.onEveryArm(in, branches-1, isKnownStill) {
				loads = append(loads, anticipation{later.Instr, later.isAfterStore || hasStored})
			}
		case s.classes[in.ID] == anchored:
			return loads
		case in.Op == llvm.OpLoad && canOutline(in) && !s.rootOf(in.Args[0]).isSlot() && !s.expr(in.Args[0]).any(isUnknown):
			loads = append(loads, anticipation{in, hasStored})
		}
	}
	return loads
}

// onEveryArm lists the loads that are anticipated alike at each successor of a branch.
func (s *side) onEveryArm(branch *llvm.Instr, branches int, isKnown func(part *expr) bool) (common []anticipation) {
	for i, next := range successors(branch) {
		found := s.anticipated(next.Instrs, branches, isKnown)
		if i == 0 {
			common = found
		}
		common = slices.DeleteFunc(slices.Clone(common), func(x anticipation) bool {
			return !slices.ContainsFunc(found, func(y anticipation) bool {
				return s.operation(x.Instr) == s.operation(y.Instr) && s.expr(x.Args[0]) == s.expr(y.Args[0]) && (x.isAfterStore || !y.isAfterStore)
			})
		})
	}
	return common
}

// anticipate makes those loads at the end of a piece.
func (b *body) anticipate(p *piece) {
	code := p.block.Instrs[p.stop.ID-p.block.Instrs[0].ID:]
	for _, load := range b.anticipated(code, anticipatedBranches, func(part *expr) bool { return b.dominates(part.instr(), p.stop) }) {
		early := b.d.copyInstr(load.Instr)
		early.Args[0] = b.value(b.expr(load.Args[0]), p)
		early.Metadata = slices.DeleteFunc(early.Metadata, func(a llvm.Attachment) bool {
			isAboutAccess := slices.Contains([]string{"tbaa", "alias.scope", "noalias"}, a.Kind)
			isAboutValue := slices.Contains([]string{"noundef", "range", "nonnull", "align"}, a.Kind)
			return !isAboutAccess && (load.isAfterStore || !isAboutValue)
		})
		b.emit(p, early)
	}
}
