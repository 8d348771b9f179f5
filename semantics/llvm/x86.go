package llvm

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// x86Family is the intrinsics that do one thing at several widths.
type x86Family struct {
	// names lists them, with braces for alternatives as in a shell.
	names string
	// shape checks the types: it is given the result's and the arguments'.
	shape   func(result *llvm.Type, args []*llvm.Type) bool
	meaning intrinsic
}

func x86Families() []x86Family {
	type builder = smt.Builder
	families := []x86Family{
		{"{sse2,avx2}.pavg.{b,w} avx512.pavg.{b,w}.512", alike(2), total(average)},
		{"{sse2,avx2}.pmulh.w avx512.pmulh.w.512", alike(2), total(highProduct((*builder).SExt))},
		{"{sse2,avx2}.pmulhu.w avx512.pmulhu.w.512", alike(2), total(highProduct((*builder).ZExt))},
		{"ssse3.pmul.hr.sw.128 avx2.pmul.hr.sw avx512.pmul.hr.sw.512", alike(2), total(roundedHighProduct)},
		{"ssse3.psign.{b,w,d}.128 avx2.psign.{b,w,d}", alike(2), total(applySign)},
		{"ssse3.phadd.{w,d}.128 avx2.phadd.{w,d}", alike(2), horizontal((*builder).Add)},
		{"ssse3.phsub.{w,d}.128 avx2.phsub.{w,d}", alike(2), horizontal((*builder).Sub)},
		{"ssse3.phadd.sw.128 avx2.phadd.sw", alike(2), horizontal((*builder).SAddSat)},
		{"ssse3.phsub.sw.128 avx2.phsub.sw", alike(2), horizontal((*builder).SSubSat)},
		{"{sse2,avx2}.pmadd.wd avx512.pmaddw.d.512", regrouped(2, 1), multiplyAdd((*builder).SExt, (*builder).Add)},
		{"ssse3.pmadd.ub.sw.128 avx2.pmadd.ub.sw avx512.pmaddubs.w.512", regrouped(2, 1), multiplyAdd((*builder).ZExt, (*builder).SAddSat)},
		{"{sse2,avx2}.psad.bw avx512.psad.bw.512", regrouped(8, 1), sumOfDistances},
		{"sse2.{packsswb,packssdw}.128 avx2.{packsswb,packssdw} avx512.{packsswb,packssdw}.512", regrouped(1, 2), pack(true)},
		{"sse2.packuswb.128 sse41.packusdw avx2.{packuswb,packusdw} avx512.{packuswb,packusdw}.512", regrouped(1, 2), pack(false)},
		{"ssse3.pshuf.b.128 avx2.pshuf.b avx512.pshuf.b.512", alike(2), shuffleBytes},
		{"avx2.{permd,permps} avx512.permvar.{qi,hi}.{128,256,512} avx512.permvar.{di,df}.{256,512} avx512.permvar.{si,sf}.512",
			alike(2), permute},
		{"avx512.vpermi2var.{qi,hi,d,q,ps,pd}.{128,256,512}", alike(3), permute},
		{"avx.vpermilvar.{ps,pd}{,.256} avx512.vpermilvar.{ps,pd}.512", alike(2), permuteInBlocks},
		{"sse41.{pblendvb,blendvps,blendvpd} avx2.pblendvb avx.blendv.{ps,pd}.256", alike(3), blend},
		{"sse.movmsk.ps sse2.{movmsk.pd,pmovmskb.128} avx.movmsk.{ps,pd}.256 avx2.pmovmskb", toScalar, signMask},
		{"avx512.pternlog.{d,q}.{128,256,512}", withScalar(3), lanewise(ternaryLogic)},
	}
	for name, op := range map[string]termOp{"psll": (*builder).Shl, "psrl": (*builder).LShr, "psra": (*builder).AShr} {
		uniform := "{sse2,avx2}.%.{w,d,q} avx512.%.{w,d,q}.512"
		varying := "avx2.%.{d,q}{,.256} avx512.%.{d,q}.512 avx512.%.w.{128,256,512}"
		if name == "psra" {
			uniform = "{sse2,avx2}.%.{w,d} avx512.%.{w,d}.512 avx512.%.q.{128,256,512}"
			varying = "avx2.%.d{,.256} avx512.%.d.512 avx512.%.{w,q}.{128,256,512}"
		}
		families = append(families,
			x86Family{strings.ReplaceAll(uniform, "%", name), withCount, shiftAll(op)},
			x86Family{strings.ReplaceAll(uniform, "%", name+"i"), withScalar(1), shiftAll(op)},
			x86Family{strings.ReplaceAll(varying, "%", name+"v"), alike(2), total(op)})
	}
	return families
}

func x86Intrinsics() map[string]intrinsic {
	table := map[string]intrinsic{}
	for _, family := range x86Families() {
		for _, name := range expandBraces(family.names) {
			table["x86."+name] = func(r *Run, in *llvm.Instr, args []Value) Value {
				if !family.shape(in.Typ, in.Call.Sig.Fields) || len(args) != len(in.Call.Sig.Fields) {
					r.Unsupported("llvm.x86.%s with the wrong signature", name)
				}
				return family.meaning(r, in, args)
			}
		}
	}
	return table
}

func expandBraces(patterns string) []string {
	var names []string
	for pattern := range strings.FieldsSeq(patterns) {
		head, rest, found := strings.Cut(pattern, "{")
		if !found {
			names = append(names, pattern)
			continue
		}
		options, tail, _ := strings.Cut(rest, "}")
		for option := range strings.SplitSeq(options, ",") {
			names = append(names, expandBraces(head+option+tail)...)
		}
	}
	return names
}

// blockBits is the size of the blocks within which most instructions work.
const blockBits = 128

func isRegister(t *llvm.Type) bool {
	return t.IsVector() && !t.Scalable && slices.Contains([]int{8, 16, 32, 64}, t.Elem.Bits) &&
		slices.Contains([]int{128, 256, 512}, t.Elem.Bits*int(t.Len))
}

// regrouped accepts two arguments as large as the result, with many lanes for its few.
func regrouped(many, few int) func(*llvm.Type, []*llvm.Type) bool {
	return func(result *llvm.Type, args []*llvm.Type) bool {
		return isRegister(result) && len(args) == 2 && isRegister(args[0]) && args[0].Equal(args[1]) &&
			int(args[0].Len)*few == int(result.Len)*many && args[0].Elem.Bits*many == result.Elem.Bits*few
	}
}

// alike accepts n arguments with the lanes of the result.
func alike(n int) func(*llvm.Type, []*llvm.Type) bool {
	return func(result *llvm.Type, args []*llvm.Type) bool {
		return isRegister(result) && len(args) == n && !slices.ContainsFunc(args, func(t *llvm.Type) bool {
			return !isRegister(t) || t.Len != result.Len || t.Elem.Bits != result.Elem.Bits
		})
	}
}

func withScalar(n int) func(*llvm.Type, []*llvm.Type) bool {
	return func(result *llvm.Type, args []*llvm.Type) bool {
		return len(args) == n+1 && alike(n)(result, args[:n]) && args[n].IsInt() && args[n].Bits == 32
	}
}

func withCount(result *llvm.Type, args []*llvm.Type) bool {
	return len(args) == 2 && alike(1)(result, args[:1]) && isRegister(args[1])
}

func toScalar(result *llvm.Type, args []*llvm.Type) bool {
	return result.IsInt() && len(args) == 1 && isRegister(args[0]) && int(args[0].Len) <= result.Bits
}

func (r *Run) anyPoison(lanes ...Lane) *smt.Term {
	poison := r.B.False()
	for _, l := range lanes {
		poison = r.B.Or(poison, l.Poison)
	}
	return poison
}

// shiftAll shifts every lane by a scalar, or by the low 64 bits of a vector.
// As in SMT-LIB, a count of the width or more shifts everything out.
func shiftAll(op termOp) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		b, w := r.B, in.Typ.Elem.Bits
		parts := args[1][:min(64/args[1][0].Bits.Width(), len(args[1]))]
		count := parts[0].Bits
		for _, l := range parts[1:] {
			count = b.Concat(l.Bits, count)
		}
		count = b.ZExt(b.UMin(count, b.BV(count.Width(), uint64(w))), w)
		return args[0].Each(func(x Lane) Lane {
			return Lane{Bits: op(b, x.Bits, count), Poison: b.Or(x.Poison, r.anyPoison(parts...))}
		})
	}
}

func average(b *smt.Builder, x, y *smt.Term) *smt.Term {
	w := x.Width()
	return b.Extract(b.Add(b.Add(b.ZExt(x, w+1), b.ZExt(y, w+1)), b.BV(w+1, 1)), w, 1)
}

type extension func(b *smt.Builder, x *smt.Term, width int) *smt.Term

func highProduct(extend extension) termOp {
	return func(b *smt.Builder, x, y *smt.Term) *smt.Term {
		w := x.Width()
		return b.Extract(b.Mul(extend(b, x, 2*w), extend(b, y, 2*w)), 2*w-1, w)
	}
}

func roundedHighProduct(b *smt.Builder, x, y *smt.Term) *smt.Term {
	w := x.Width()
	top := b.Extract(b.Mul(b.SExt(x, 2*w), b.SExt(y, 2*w)), 2*w-1, w-2)
	return b.Extract(b.Add(top, b.BV(w+2, 1)), w, 1)
}

func applySign(b *smt.Builder, x, y *smt.Term) *smt.Term {
	return b.Ite(b.IsNegative(y), b.Neg(x), b.Ite(b.IsZero(y), y, x))
}

// interleaveBlocks lists the lanes of the first block of x, then of y, then of their second blocks.
func interleaveBlocks(x, y Value) Value {
	var out Value
	n := blockBits / x[0].Bits.Width()
	for i := 0; i < len(x); i += n {
		out = slices.Concat(out, x[i:i+n], y[i:i+n])
	}
	return out
}

func horizontal(op termOp) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		lanes := interleaveBlocks(args[0], args[1])
		return r.build(in.Typ, func(i int, _ *llvm.Type) Lane {
			x, y := lanes[2*i], lanes[2*i+1]
			return Lane{Bits: op(r.B, x.Bits, y.Bits), Poison: r.anyPoison(x, y)}
		})
	}
}

func pack(signed bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		return interleaveBlocks(args[0], args[1]).Each(func(x Lane) Lane {
			return Lane{Bits: r.B.TruncSat(x.Bits, in.Typ.Elem.Bits, signed), Poison: x.Poison}
		})
	}
}

// multiplyAdd sums neighbouring products. The second factor is always signed.
func multiplyAdd(extend extension, sum termOp) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		b, x, y := r.B, args[0], args[1]
		return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
			product := func(k int) *smt.Term { return b.Mul(extend(b, x[k].Bits, t.Bits), b.SExt(y[k].Bits, t.Bits)) }
			return Lane{Bits: sum(b, product(2*i), product(2*i+1)), Poison: r.anyPoison(x[2*i], x[2*i+1], y[2*i], y[2*i+1])}
		})
	}
}

func sumOfDistances(r *Run, in *llvm.Instr, args []Value) Value {
	b := r.B
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
		sum, poison := b.BV(16, 0), b.False()
		for k := 8 * i; k < 8*i+8; k++ {
			x, y := args[0][k], args[1][k]
			sum = b.Add(sum, b.ZExt(b.Sub(b.UMax(x.Bits, y.Bits), b.UMin(x.Bits, y.Bits)), 16))
			poison = b.Or(poison, x.Poison, y.Poison)
		}
		return Lane{Bits: b.ZExt(sum, t.Bits), Poison: poison}
	})
}

// lookUp picks from a table, whose size is a power of two, by the bits of index from low up.
func (r *Run) lookUp(table Value, index Lane, low int) Lane {
	if len(table) == 1 {
		return r.PoisonIf(table[0], index.Poison)
	}
	half := len(table) / 2
	switch upper := r.B.Bit(index.Bits, low+bits.Len(uint(half))-1); {
	case upper.IsTrue():
		return r.lookUp(table[half:], index, low)
	case upper.IsFalse():
		return r.lookUp(table[:half], index, low)
	default:
		return r.Pick(upper, r.lookUp(table[half:], index, low), r.lookUp(table[:half], index, low))
	}
}

// blockOf returns the block that holds lane i.
func blockOf(v Value, i int) Value {
	n := blockBits / v[0].Bits.Width()
	return v[i/n*n:][:n]
}

func shuffleBytes(r *Run, in *llvm.Instr, args []Value) Value {
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
		index := args[1][i]
		zero := Lane{Bits: r.B.BV(t.Bits, 0), Poison: index.Poison}
		return r.Pick(r.B.IsNegative(index.Bits), zero, r.lookUp(blockOf(args[0], i), index, 0))
	})
}

// permute indexes the first argument, followed by the third if there is one.
func permute(r *Run, _ *llvm.Instr, args []Value) Value {
	table := slices.Concat(args[0], slices.Concat(args[2:]...))
	return args[1].Each(func(index Lane) Lane { return r.lookUp(table, index, 0) })
}

// permuteInBlocks ignores the lowest bit of an index into doubles.
func permuteInBlocks(r *Run, in *llvm.Instr, args []Value) Value {
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane { return r.lookUp(blockOf(args[0], i), args[1][i], t.Bits/64) })
}

func blend(r *Run, in *llvm.Instr, args []Value) Value {
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane { return r.lookUp(Value{args[0][i], args[1][i]}, args[2][i], t.Bits-1) })
}

func signMask(r *Run, in *llvm.Instr, args []Value) Value {
	b := r.B
	var signs []*smt.Term
	for _, l := range slices.Backward(args[0]) {
		signs = append(signs, b.FromBool(b.IsNegative(l.Bits)))
	}
	return Value{{Bits: b.ZExt(b.Concat(signs...), in.Typ.Bits), Poison: r.anyPoison(args[0]...)}}
}

// ternaryLogic reads its last argument as a truth table.
func ternaryLogic(r *Run, _ *llvm.Instr, x []*smt.Term) (result, poison *smt.Term) {
	b, table := r.B, r.immediate(Value{r.Defined(x[3])})
	result = b.Zero(x[0].Sort())
	for row := range 8 {
		term := b.Num(result.Sort(), -int64(table>>row&1))
		for k, operand := range x[:3] {
			if row>>(2-k)&1 == 0 {
				operand = b.Not(operand)
			}
			term = b.And(term, operand)
		}
		result = b.Or(result, term)
	}
	return result, nil
}
