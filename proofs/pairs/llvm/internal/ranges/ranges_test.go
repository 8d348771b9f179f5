package ranges

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/llvmtest"
	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// randomSet returns a set of a few short spans near the edges of a width, and some of its members.
func randomSet(random *rand.Rand, bits int) (s Set, members []uint64) {
	var spans []span
	for range 1 + random.IntN(3) {
		edges := []uint64{0, 1 << (bits - 1), 1 << (bits / 2), random.Uint64()}
		lo := (edges[random.IntN(len(edges))] + random.Uint64N(9) - 4) & greatest(bits)
		size := random.Uint64N(6)
		spans = append(spans, wrapping(bits, lo, (lo+size)&greatest(bits))...)
		members = append(members, (lo+[]uint64{0, size, size / 2}[random.IntN(3)])&greatest(bits))
	}
	return setOf(bits, spans...), members
}

// The executor is the second opinion. Each result that it computes must lie in the set, and stay the same under the flags that are called harmless.
func TestSetsHoldWhatTheExecutorComputes(t *testing.T) {
	lines := []string{"trunc T %x to i3", "trunc nuw T %x to i3", "trunc nsw T %x to i3", "zext i3 %z to T", "zext nneg i3 %z to T", "sext i3 %z to T",
		"call T @llvm.abs.T(T %x, i1 true)", "call T @llvm.abs.T(T %x, i1 false)", "call T @llvm.ctlz.T(T %x, i1 false)"}
	for op := range strings.SplitSeq("add,add nuw,add nsw,sub,sub nuw,sub nsw,mul,mul nuw,mul nsw,shl,shl nuw,shl nsw,lshr,ashr,udiv,sdiv,urem,srem,and,or,xor", ",") {
		lines = append(lines, op+" T %x, %y")
	}
	for pred := range strings.FieldsSeq("eq ne ugt uge ult ule sgt sge slt sle") {
		lines = append(lines, "icmp "+pred+" T %x, %y")
	}
	for name := range strings.FieldsSeq("umin umax smin smax") {
		lines = append(lines, "call T @llvm."+name+".T(T %x, T %y)")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, line := range lines {
		for _, bits := range []int{4, 64} {
			text := strings.ReplaceAll("define void @f(T %x, T %y, i3 %z) { %r = "+line+"; ret void }", "T", fmt.Sprint("i", bits))
			fn := llvmtest.Function(t, text, "f")
			for range 60 {
				checkOnRandomSets(t, random, fn)
			}
		}
	}
}

func checkOnRandomSets(t *testing.T, random *rand.Rand, fn *llvm.Function) {
	in := fn.Blocks[0].Instrs[0]
	f, members := &Facts{fn: fn, values: make([]cell, fn.NumValues)}, make([][]uint64, len(fn.Params))
	for i, p := range fn.Params {
		var s Set
		s, members[i] = randomSet(random, p.Typ.Bits)
		f.values[i].sets = []Set{s}
	}
	result := f.evaluate(in)[0]
	if in.Call != nil {
		result = f.evaluateIntrinsic(in)[0]
	}
	for range 3 {
		concrete := *in
		concrete.Args = nil
		for _, arg := range in.Args {
			if p, ok := arg.(*llvm.Param); ok {
				arg = llvm.IntConst(p.Typ, new(big.Int).SetUint64(members[p.ID][random.IntN(len(members[p.ID]))]))
			}
			concrete.Args = append(concrete.Args, arg)
		}
		c := exec.Fold(&concrete)
		if c != nil && !result.MayBe(c.Int) {
			t.Fatalf("%s is %s, but the sets %v give %v", &concrete, c.Ref(), f.operands(in), result)
		}
		if concrete.Flags |= f.HarmlessFlags(in); c != nil && exec.Fold(&concrete) == nil {
			t.Fatalf("%s is poison, but the sets %v allow its flags", &concrete, f.operands(in))
		}
	}
}
