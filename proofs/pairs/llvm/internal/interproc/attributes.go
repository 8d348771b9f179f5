package interproc

import (
	"math/big"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// dischargeAttributes takes from the target the new attributes that its code evidently keeps.
func (w *rewriting) dischargeAttributes() {
	src, tgt := w.src, w.tgt
	tgt.Renumber()
	if tgt.RetAttrs.Has(llvm.AttrNoAlias) && !src.RetAttrs.Has(llvm.AttrNoAlias) && w.ReturnsFresh(tgt.Function) {
		tgt.RetAttrs, tgt.edited = tgt.RetAttrs.Without(llvm.AttrNoAlias), true
	}
	for in := range tgt.Instrs() {
		if w.redeclaresIntrinsic(in) {
			return
		}
	}
	for i, p := range tgt.Params[:min(len(tgt.Params), len(src.Params))] {
		a, old := p.Attrs.Get(llvm.AttrInitializes), src.Params[i].Attrs.Get(llvm.AttrInitializes)
		if a != nil && (old == nil || old.String() != a.String()) && initializes(tgt.Function, p, a.Ranges) {
			p.Attrs, tgt.edited = p.Attrs.Without(llvm.AttrInitializes), true
		}
	}
	w.dischargeInferred()
}

// maxInitialized bounds the offsets that initializes follows, one bit each.
const maxInitialized = 1 << 22

// bytesAt returns the set of offsets from lo up to hi, as far as it is followed.
func bytesAt(lo, hi int64) *big.Int {
	power := func(n int64) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(min(max(n, 0), maxInitialized))) }
	return new(big.Int).Sub(power(max(hi, lo)), power(lo))
}

func bytesIn(ranges []llvm.Range, offset int64) (set *big.Int, whole bool) {
	set, whole = new(big.Int), true
	for _, r := range ranges {
		if r.Lo.Sign() < 0 || r.Hi.Sign() < 0 || r.Hi.Cmp(big.NewInt(maxInitialized)) > 0 {
			whole = false
			continue
		}
		set.Or(set, bytesAt(offset+r.Lo.Int64(), offset+r.Hi.Int64()))
	}
	return set, whole
}

// initializes reports whether, on every path, f writes the given bytes through
// a parameter before it returns, reads them through it or lets it go.
func initializes(f *llvm.Function, param *llvm.Param, ranges []llvm.Range) bool {
	all, whole := bytesIn(ranges, 0)
	byInstr := map[*llvm.Instr][]use{}
	for _, u := range pointerUses(f, param) {
		byInstr[u.in] = append(byInstr[u.in], u)
	}
	pending := map[*llvm.Block]*big.Int{f.Blocks[0]: all} // the bytes that may be unwritten on entry
	for work := []*llvm.Block{f.Blocks[0]}; len(work) > 0 && whole; work = work[1:] {
		left := new(big.Int).Set(pending[work[0]])
		for _, in := range work[0].Instrs {
			if !overwrite(left, byInstr[in]) || in.Op == llvm.OpRet && left.Sign() != 0 {
				return false
			}
		}
		for _, next := range work[0].Succs() {
			if old := pending[next]; old == nil {
				pending[next], work = left, append(work, next)
			} else if joined := new(big.Int).Or(old, left); joined.Cmp(old) != 0 {
				pending[next], work = joined, append(work, next)
			}
		}
	}
	return whole
}

// overwrite takes from pending what one instruction writes, and reports whether it is sure not to read any of it first.
func overwrite(pending *big.Int, uses []use) bool {
	written := new(big.Int)
	for _, u := range uses {
		touched, exact := new(big.Int).Set(pending), u.placed && u.size > 0
		if exact {
			touched.And(touched, bytesAt(u.offset, u.offset+u.size))
		}
		if u.in.Op == llvm.OpCall && u.arg < len(u.in.Args) && u.placed && len(uses) == 1 {
			if a := callsite.ArgumentAttrs(u.in, u.arg).Get(llvm.AttrInitializes); a != nil &&
				!callsite.ArgumentAttrs(u.in, u.arg).Has(llvm.AttrByVal) {
				written, _ = bytesIn(a.Ranges, u.offset)
				touched.AndNot(touched, written)
			}
		}
		switch {
		case u.in.Op == llvm.OpICmp:
		case u.kept || u.mode&llvm.Read != 0 || u.in.Ordering != llvm.NotAtomic:
			if touched.Sign() != 0 {
				return false
			}
		case exact:
			written.Or(written, touched)
		}
	}
	pending.AndNot(pending, written)
	return true
}
