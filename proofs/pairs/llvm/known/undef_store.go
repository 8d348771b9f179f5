package known

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// dropUndefStores deletes from the source what only writes undef, as the pass did. The target stays as it is.
func dropUndefStores(src, tgt *llvm.Function) (_, _ *llvm.Function, ok bool) {
	// Without its store the source would break a promise to initialise, and that would excuse any target.
	promises := slices.ContainsFunc(src.Params, func(p *llvm.Param) bool { return p.Attrs.Has(llvm.AttrInitializes) })
	if promises || count(src, writesUndef(src)) <= count(tgt, writesUndef(tgt)) {
		return nil, nil, false
	}
	src = editable(src)
	src.Remove(writesUndef(src))
	return src, tgt, true
}

// writesUndef returns a test for the instructions of f that store undef, or copy from a stack slot that nothing writes.
func writesUndef(f *llvm.Function) func(*llvm.Instr) bool {
	users, blank := f.Users(), map[llvm.Value]bool{}
	for in := range f.Instrs() {
		if in.Op == llvm.OpAlloca {
			for _, pointer := range onlyRead(in, users) {
				blank[pointer] = true
			}
		}
	}
	return func(in *llvm.Instr) bool {
		if in.IsSimpleTransfer() {
			return blank[in.Args[1]] || !isCopy(in) && in.Args[1].Ref() == "undef"
		}
		return in.Op == llvm.OpStore && isPlain(in) && in.Args[0].Ref() == "undef"
	}
}

// onlyRead returns a pointer and those at an offset from it, or nil if any of them may be written through.
func onlyRead(pointer *llvm.Instr, users map[llvm.Value][]*llvm.Instr) []llvm.Value {
	all := []llvm.Value{pointer}
	for _, user := range users[pointer] {
		switch callee := user.Callee(); {
		case user.Op == llvm.OpGetElementPtr:
			derived := onlyRead(user, users)
			if derived == nil {
				return nil
			}
			all = append(all, derived...)
		case user.Op == llvm.OpLoad, isCopy(user) && user.Args[0] != pointer:
		case callee == nil || !strings.HasPrefix(callee.Intrinsic(), "lifetime."):
			return nil
		}
	}
	return all
}
