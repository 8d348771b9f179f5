package mir

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/mirgen"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/smt/solver"
	"github.com/assay-tv/assay/transforms"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the random tests")
	programs = flag.Int("programs", 40, "random functions for each property")
)

func newSolver(t testing.TB) proofs.Solver {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 2048)
	t.Cleanup(pool.Close)
	return pool
}

func newProver(t testing.TB) func(goal.Goal) proofs.Result {
	pool := newSolver(t)
	return func(plan goal.Goal) proofs.Result {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		return (&proofs.Prover{Solver: pool}).Prove(ctx, plan)
	}
}

func parse(t testing.TB, text string) *mir.Module {
	t.Helper()
	m, err := mir.Parse(&ir.Source{Name: "t.mir", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func goalOf(src, tgt *mir.Module, options Options) goal.Goal {
	return Goal(src, tgt, src.Functions[0], tgt.Functions[0], options)
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// randomFunction chains a few pseudos on single registers, with many merges and moves among them.
func randomFunction(rng *rand.Rand) string {
	var f mirgen.Func
	vectors, masks := []mir.Operand{f.Vector(0), f.Vector(0)}, []mir.Operand{f.Vector(0), f.Vector(0)}
	masks = append(masks, f.Define("vr", "PseudoVMSET_M_B32 %d, 0", oneOf(rng, -1, -1, 3)))
	integers := []mir.Operand{f.Integer(), f.Integer()}
	mask, avl, forms := oneOf(rng, masks...), integers[0], pseudo.Forms()
	recent := func(list []mir.Operand) mir.Operand {
		return oneOf(rng, list[len(list)-1], list[0], oneOf(rng, list...))
	}
	for steps := 2 + rng.IntN(4); steps > 0; steps-- {
		form, named := pseudo.Lookup(oneOf(rng, "", "", "", "", "VMERGE_VVM", "VMERGE_VVM", "VMERGE_VVM", "VMV_V_V", "VMADD_VV", "VSE32_V"))
		if !named {
			form = oneOf(rng, forms...)
		}
		configs := slices.DeleteFunc(mirgen.Configurations(form, 0), func(in *pseudo.Inst) bool { return in.Ratio() < 5 })
		usual := slices.IndexFunc(configs, func(in *pseudo.Inst) bool { return in.Ratio() == 5 && in.Width(in.Result) == 32 })
		if len(configs) == 0 || form.Result == pseudo.Scalar {
			continue
		}
		in := oneOf(rng, configs...)
		if usual >= 0 && rng.IntN(8) > 0 {
			in = configs[usual]
		}
		in.Masked, in.Policy = form.Maskable() && rng.IntN(3) == 0, pseudo.Policy(rng.IntN(4))
		in.Passthru = oneOf(rng, mir.Use(mir.NoReg), vectors[0], oneOf(rng, vectors[0], recent(vectors)))
		in.AVL = oneOf(rng, avl, avl, avl, mir.Imm(pseudo.VLMax), oneOf(rng, mir.Imm(2), mir.Imm(3), integers[1]))
		if in.Masked || in.Is(pseudo.MaskIsData) {
			in.Mask = f.Define("vmv0", "COPY %s", oneOf(rng, mask, mask, recent(masks)))
		}
		for i, t := range in.Sources {
			if list := map[pseudo.Type][]mir.Operand{pseudo.Mask: masks, pseudo.Integer: integers}[t]; list != nil {
				in.Args[i] = recent(list)
			} else if t.InVectorRegister() {
				in.Args[i] = recent(vectors)
			}
		}
		if in.Kind == pseudo.Merge && named && rng.IntN(4) > 0 {
			in.Args[0], in.Args[1] = vectors[0], vectors[len(vectors)-1]
		}
		switch results := f.Emit(in, mirgen.Effects{}); {
		case in.Result == pseudo.Mask:
			masks = append(masks, results[0])
		case in.Result == pseudo.Integer:
			integers = append(integers, results[0])
		case in.Result != pseudo.None:
			vectors = append(vectors, results[0])
		}
	}
	f.Line("$v8 = COPY %s", vectors[len(vectors)-1])
	f.Line("PseudoRET implicit $v8")
	return f.Text("f")
}

// mutate changes how one pseudo treats its lanes.
func mutate(rng *rand.Rand, m *mir.Module) *mir.Module {
	m = m.Clone()
	for range 20 {
		at := oneOf(rng, m.Functions[0].Blocks[0].Instrs...)
		in, _ := pseudo.Decode(at, m.Newest)
		if in == nil {
			continue
		}
		switch rng.IntN(5) {
		case 0:
			in.Policy ^= pseudo.Policy(1 + rng.IntN(2))
		case 1:
			in.Passthru = oneOf(rng, mir.Use(mir.NoReg), mir.Use("%0"))
		case 2:
			in.Masked = false
		default:
			in.AVL = mir.Imm(oneOf[int64](rng, pseudo.VLMax, 1, 2, 3))
		}
		before := m.Functions[0].Format(at)
		if in.Store(at); m.Functions[0].Format(at) != before {
			break
		}
	}
	return m
}

func TestFoldsOfRandomFunctionsAreProved(t *testing.T) {
	prove, rng, changed := newProver(t), rand.New(rand.NewPCG(*seed, 1)), 0
	open := 0 // functions that compute with undefined lanes, whose values the proof failed to guess
	for range *programs {
		before := parse(t, randomFunction(rng))
		pass, _ := transforms.Lookup("fold-masks")
		after, _ := pass.MIR(before, transforms.Env{})
		if after.String() != before.String() {
			changed++
		}
		if r := prove(goalOf(before, after, Options{})); r.Reason == leftOpen {
			open++
		} else if r.Verdict != proofs.Proved {
			t.Errorf("%v: %s\n%s%s", r.Verdict, r.Reason, before, after)
		}
		if errs := rvv.Verify(after, after.Functions[0]); len(errs) > 0 {
			t.Errorf("%v\n%s%s", errs[0], before, after)
		}
	}
	if t.Logf("%d of %d folded functions are left open", open, changed); open > max(changed/10, 1) {
		t.Error("too many are left open")
	}
	if changed < *programs/5 {
		t.Errorf("only %d of %d functions were folded", changed, *programs)
	}
}

// TestEncodingsAgree checks the sharing of symbols in step against the plain lane-by-lane encoding.
func TestEncodingsAgree(t *testing.T) {
	prove, rng, proved := newProver(t), rand.New(rand.NewPCG(*seed, 2)), 0
	for range *programs {
		before := parse(t, randomFunction(rng))
		after := mutate(rng, before)
		claims, encoded := goalOf(before, after, Options{}).(goal.All)
		if !encoded {
			continue
		}
		// The first attempt runs in step, and the fifth and the sixth run apart.
		attempts := claims[0].(goal.Any)
		if prove(attempts[:1]).Verdict != proofs.Proved {
			continue
		}
		proved++
		if r := prove(attempts[4:6]); r.Verdict == proofs.Refuted {
			t.Errorf("proved in step, but apart %s\n%s%s", r.Reason, before, after)
		}
	}
	if proved == 0 || proved == *programs {
		t.Errorf("%d of %d mutants were proved", proved, *programs)
	}
}
