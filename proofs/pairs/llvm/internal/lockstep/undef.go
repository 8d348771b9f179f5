package lockstep

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// mayBeUndef reports whether two uses of an expression of the source may see different values.
func (p *proof) mayBeUndef(x *expr) bool {
	result, known := p.undefExprs[x]
	if known {
		return result
	}
	switch x.kind {
	case contents:
		result = x.op.Metadata.Get("noundef") == nil
	case computed:
		result = slices.ContainsFunc(x.args, p.mayBeUndef)
	default:
		result = p.holdsUndef(x.value)
	}
	p.undefExprs[x] = result
	return result
}

func (p *proof) holdsUndef(v llvm.Value) bool {
	switch v := v.(type) {
	case *llvm.Const:
		return v.Kind == llvm.ConstUndef || slices.ContainsFunc(v.Args, p.holdsUndef) || v.Expr != nil && slices.ContainsFunc(v.Expr.Args, p.holdsUndef)
	case *llvm.Param:
		return !p.NoUndefInput && !v.Attrs.Has(llvm.AttrNoUndef)
	case *llvm.Instr:
		if p.undefResults == nil {
			p.findUndefResults()
		}
		// What has no block is the contents of a promoted alloca.
		return v.Parent == nil || p.undefResults[v]
	}
	return false
}

// findUndefResults spreads undef through the source until nothing changes.
func (p *proof) findUndefResults() {
	p.undefResults = map[*llvm.Instr]bool{}
	for grown := true; grown; {
		grown = false
		for in := range p.src.Instrs() {
			if !p.undefResults[in] && !in.Typ.IsVoid() && p.yieldsUndef(in) {
				p.undefResults[in], grown = true, true
			}
		}
	}
}

func (p *proof) yieldsUndef(in *llvm.Instr) bool {
	switch {
	case in.Op == llvm.OpFreeze || in.Op == llvm.OpAlloca || in.Metadata.Get("noundef") != nil:
		return false
	case in.Op == llvm.OpPhi || isPure(in):
		return slices.ContainsFunc(in.Args, p.holdsUndef)
	case in.Call == nil:
		return true
	case callsite.ResultAttrs(in).Has(llvm.AttrNoUndef):
		return false
	}
	// The result of an opaque call is not undef, unless it is an argument or the module's own code makes it.
	for i := range in.Args {
		if callsite.ArgumentAttrs(in, i).Has(llvm.AttrReturned) {
			return true
		}
	}
	return callsite.Intrinsic(in) != "" || callsite.MayReturnUndef(in)
}
