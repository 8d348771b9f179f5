package eliminator

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// markCaptures states with mark_dependence that an on-stack closure borrows its
// captures, which ownership implied.
func markCaptures(f *sil.Function, closure *sil.Instr) {
	e, last := siledit.Edit(f), closure.Results[0]
	uses := f.Uses()[last]
	for _, capture := range closure.Args[1:] {
		if !f.IsTrivial(f.TypeOf(capture)) {
			var mark *sil.Instr
			mark, last = siledit.Make(f, sil.OpMarkDependence, f.TypeOf(last), last, capture)
			e.After(closure, mark)
		}
	}
	for _, u := range uses {
		if u.Instr.Op != sil.OpDeallocStack {
			u.Instr.Args[u.Index] = last
		}
	}
	e.Commit()
}

// slot is a stack allocation, and its dealloc_stack if that waits for later allocations to go first.
type slot struct {
	value   sil.Value
	waiting *sil.Instr
}

// renestStack delays each dealloc_stack until its allocation is on top. With
// ownership, on-stack closures take no part in the stack discipline; now they do.
func renestStack(f *sil.Function) {
	e, g := siledit.Edit(f), f.Graph()
	stacks := map[int][]slot{}
	for _, b := range g.Order() {
		stack := slices.Clone(stacks[b])
		for _, in := range f.Blocks[b].Instrs {
			switch in.Op {
			case sil.OpAllocStack, sil.OpPartialApply:
				if in.Op == sil.OpAllocStack || in.Has("on_stack") {
					stack = append(stack, slot{value: in.Results[0]})
				}
			case sil.OpDeallocStack:
				stack = pop(e, stack, in)
			}
		}
		for _, s := range g.Succs(b) {
			if _, seen := stacks[s]; !seen {
				stacks[s] = stack
			}
		}
	}
	e.Commit()
}

func pop(e *siledit.Editor, stack []slot, dealloc *sil.Instr) []slot {
	i := slices.IndexFunc(stack, func(s slot) bool { return s.value == dealloc.Args[0] })
	if i < 0 {
		return stack
	}
	if i < len(stack)-1 {
		stack[i].waiting = dealloc
		e.Remove(dealloc)
		return stack
	}
	for stack = stack[:i]; len(stack) > 0 && stack[len(stack)-1].waiting != nil; stack = stack[:len(stack)-1] {
		e.After(dealloc, stack[len(stack)-1].waiting.Clone())
	}
	return stack
}
