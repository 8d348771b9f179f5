package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/escape"
)

// returnsFresh reports whether a function's result deserves noalias: it is
// null, or leads to a new object that gets out in no other way.
func returnsFresh(f *llvm.Function, allocates func(call *llvm.Instr) bool) bool {
	seen := map[llvm.Value]bool{}
	var stale func(v llvm.Value) bool
	stale = func(v llvm.Value) bool {
		in, ok := v.(*llvm.Instr)
		if c, constant := v.(*llvm.Const); !ok {
			return !constant || c.Kind != llvm.ConstPoison && c.Kind != llvm.ConstUndef && c.Kind != llvm.ConstNull
		}
		if seen[in] {
			return false
		}
		switch seen[in] = true; {
		case in.Op == llvm.OpGetElementPtr || in.Op == llvm.OpBitCast || in.Op == llvm.OpAddrSpaceCast:
			return stale(in.Args[0])
		case in.Op == llvm.OpSelect:
			return stale(in.Args[1]) || stale(in.Args[2])
		case in.Op == llvm.OpPhi:
			return slices.ContainsFunc(in.Args, stale)
		case in.Op == llvm.OpAlloca || in.Call != nil && allocates(in):
			return escape.Bound(escape.Pointer{Func: f, Value: in, Kind: escape.Allocation}, escape.LangRef).Other&llvm.CaptureProvenance != 0
		}
		return true
	}
	for in := range f.Instrs() {
		if in.Op == llvm.OpRet && slices.ContainsFunc(in.Args, stale) {
			return false
		}
	}
	return true
}

func hasNoAliasResult(call *llvm.Instr) bool { return callsite.ResultAttrs(call).Has(llvm.AttrNoAlias) }

// allocates also knows the allocators whose results are not marked.
func (r *run) allocates(call *llvm.Instr) bool {
	return hasNoAliasResult(call) || r.Allocator(call) != nil
}
