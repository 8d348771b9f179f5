package llvm

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func randomType(rng *rand.Rand, depth int) string {
	leaves := []string{"i1", "i8", "i17", "i32", "i64", "i65", "i200", "half", "double", "x86_fp80", "fp128", "ptr", "ptr addrspace(1)", "ptr addrspace(2)"}
	leaf := leaves[rng.IntN(len(leaves))]
	switch choice := rng.IntN(6); {
	case depth == 0 || choice == 0:
		return leaf
	case choice == 1:
		return fmt.Sprintf("<%d x %s>", 1+rng.IntN(9), leaf)
	case choice == 2:
		return fmt.Sprintf("[%d x %s]", rng.IntN(4), randomType(rng, depth-1))
	case choice == 3:
		return fmt.Sprintf("<{ %s, %s }>", randomType(rng, depth-1), leaf)
	}
	return fmt.Sprintf("{ %s, %s }", leaf, randomType(rng, depth-1))
}

// LLVM fills in alignments as it reads, and folds offsets from null to numbers.
func TestLayoutAgreesWithLLVM(t *testing.T) {
	const function = `define [2 x i64] @f%d(ptr %%p) {
  %%a = alloca T
  %%v = load volatile T, ptr %%a
  %%size = getelementptr T, ptr null, i32 1
  %%offset = getelementptr { i8, T }, ptr null, i32 0, i32 1
  %%s = ptrtoint ptr %%size to i64
  %%o = ptrtoint ptr %%offset to i64
  %%r = insertvalue [2 x i64] poison, i64 %%s, 0
  %%q = insertvalue [2 x i64] %%r, i64 %%o, 1
  ret [2 x i64] %%q
}
`
	rng := rand.New(rand.NewPCG(5, 6))
	for _, layout := range []string{"", "E-p:32:32-p1:16:16:32-i64:64-i128:128-f80:32-v128:64:128-a:0:32", "p1:128:128:128:64-i8:8:32-f64:32:64-a:32:64-v96:32"} {
		text := fmt.Sprintf("target datalayout = %q\n", layout)
		for i := range 150 {
			text += strings.ReplaceAll(fmt.Sprintf(function, i), "T", randomType(rng, 3))
		}
		ours, theirs := mustParse(t, text), mustParse(t, run(t, text, "opt-22", "-S", "-passes=instsimplify"))
		for i, f := range ours.Funcs {
			dl, in, folded := ours.Layout, f.Blocks[0].Instrs, theirs.Funcs[i].Blocks[0]
			result := folded.Terminator().Args[0].(*Const)
			got := fmt.Sprint(dl.AccessAlign(in[0]), dl.AccessAlign(in[1]), dl.AllocSize(in[0].ElemType), dl.FieldOffset(in[3].ElemType, 1))
			want := fmt.Sprint(folded.Instrs[0].Align, folded.Instrs[1].Align, result.Member(0).(*Const).Int, result.Member(1).(*Const).Int)
			if got != want {
				t.Errorf("%q, %s: got %s, want %s", layout, in[0].ElemType, got, want)
			}
		}
	}
}

func TestLayoutOfPointers(t *testing.T) {
	dl, err := ParseDataLayout("E-p:32:32-p1:64:64:64:16-pu2:64:64-pe3:128:128:128:64-ni:4-A5")
	if err != nil {
		t.Fatal(err)
	}
	for space, want := range []string{"32 32 false false", "64 16 false false", "64 64 true true", "128 64 false true", "32 32 true true"} {
		as := uint32(space)
		if got := fmt.Sprint(dl.PointerBits(as), dl.IndexBits(as), dl.Unstable(as), dl.NonIntegral(as)); got != want {
			t.Errorf("address space %d: got %s, want %s", space, got, want)
		}
	}
	if !dl.BigEndian || dl.allocaAddrSpace != 5 || dl.StoreSize(IntType(17)) != 3 {
		t.Errorf("misread: %+v", dl)
	}
}
