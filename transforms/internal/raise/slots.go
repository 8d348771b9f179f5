package raise

import (
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
)

// With ownership, Swift also verifies that a stack slot is filled and emptied in turn. Optimized
// code need not keep to that: it may overwrite a string literal, which has no count to give up.

// content is the set of states that a slot may be in at some point. A slot
// that is only handled in parts is in none, and then nothing is checked.
type content uint8

const (
	empty content = 1 << iota
	full
)

// checkSlots returns the first use of a stack slot that finds it in the wrong state.
func checkSlots(f *sil.Function) *refusal {
	life := f.Lifetimes()
	for in := range f.Instrs {
		if in.Op != sil.OpAllocStack || in.Has("dynamic_lifetime") || f.IsTrivial(f.TypeOf(in.Results[0]).Object()) {
			continue
		}
		if at := firstMisuse(f, life, in); at != nil {
			return &refusal{at, "the slot " + f.NameOf(in.Results[0]) + " is not filled and emptied in turn, as it must be with ownership"}
		}
	}
	return nil
}

// firstMisuse follows a slot along every path, from its alloc_stack to its dealloc_stack.
func firstMisuse(f *sil.Function, life *sil.Lifetimes, alloc *sil.Instr) *sil.Instr {
	type visit struct {
		block *sil.Block
		state content
	}
	slot, seen := alloc.Results[0], map[visit]bool{}
walk:
	for work := []visit{{alloc.Block, 0}}; len(work) > 0; work = work[1:] {
		b, state := work[0].block, work[0].state
		for _, in := range b.Instrs {
			if in == alloc {
				state = empty
			}
			for i, v := range in.Args {
				if !f.TypeOf(v).IsAddress() || rc.PlaceOf(f, v).Base != slot {
					continue
				}
				before, after := slotEffect(life, sil.Operand{Instr: in, Index: i}, v == slot, state)
				if state&^before != 0 {
					return in
				}
				state = after
				if in.Op == sil.OpDeallocStack {
					continue walk
				}
			}
		}
		for _, t := range b.Terminator().Targets {
			if next := (visit{t.Block, state}); !seen[next] {
				seen[next], work = true, append(work, next)
			}
		}
	}
	return nil
}

// slotEffect returns the states in which a use of a slot, or of a part of it, is allowed, and the state that it leaves.
func slotEffect(life *sil.Lifetimes, u sil.Operand, isWhole bool, now content) (allowed, after content) {
	switch in := u.Instr; {
	case !rc.Writes(in, u.Index) && in.Op != sil.OpSwitchEnumAddr && in.Op != sil.OpSelectEnumAddr:
		return empty | full, now
	case !isWhole:
	case in.Op == sil.OpDeallocStack:
		return empty, empty
	case in.Op == sil.OpStore && life.Of(in.Args[0]) == sil.NoOwnership: // a case with no payload need not be destroyed
	case u.Index == 1 && in.Has("init"):
		return empty, full
	case in.Op == sil.OpDestroyAddr, u.Index == 0 && in.Has("take"):
		return full, empty
	case in.Op == sil.OpApply && rc.ArgumentConvention(in, u.Index) == sil.ConvInout:
		return full, full
	}
	return empty | full, 0
}
