package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/lockstep"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// leastForLockstep is the size below which a function without loops is as quickly encoded whole.
const leastForLockstep = 24

// lockstepGoal returns the proof that leaves out all that a pass did not touch, or nil if that does not apply.
func lockstepGoal(src, tgt *llvm.Function, o Options) goal.Goal {
	if src.Parent.Layout.Text != tgt.Parent.Layout.Text || !sameButResult(src, tgt) || !sameParallelism(src, tgt) || defeatsLockstep(tgt) {
		return nil
	}
	// A lemma's parameters stand for values from anywhere in the function. It spells out those that may be undef.
	inLemma := o
	inLemma.NoUndefInput, inLemma.NoPoisonInput = true, false
	return goal.Argument{Trust: goal.Lockstep, Argue: func(b *smt.Builder, holds func(goal.Goal) bool) ([]semantics.Invariant, error) {
		oracle := newOracle(tgt)
		oracle.NoUndefInput, oracle.Step = o.NoUndefInput, func() { b.Spend(lockstepStepCost) }
		oracle.Refines = func(from, to *llvm.Function) bool { return holds(lockstepLemma(from, to, inLemma)) }
		if invariants, ok := lockstep.Prove(src, tgt, oracle); ok {
			return invariants, nil
		}
		return nil, goal.ErrNoArgument
	}}
}

// lockstepStepCost is what one step of its search counts for.
const lockstepStepCost = budget.Microsecond

// lockstepLemma is the claim that one small function refines another. It has no use for a counterexample.
func lockstepLemma(from, to *llvm.Function, o Options) goal.Goal {
	if identical(from, to) {
		return goal.Trusted{Trust: goal.Identical}
	}
	v := variant{Options: o, scope: semantics.ProvesOnly}
	if usesScalable(from) || usesScalable(to) {
		v = scales(v, from)[0]
	}
	return goal.Formula{Strategy: goal.Exact, Encode: encoder(from, to, v)}
}

// defeatsLockstep reports whether a function has a construct that only the whole encoding treats with care.
func defeatsLockstep(f *llvm.Function) bool {
	for in := range f.Instrs() {
		if in.Metadata.Get("captures") != nil {
			return true // lockstep would forward the stored pointer with all its rights
		}
	}
	return exec.CatchesFaults(f) || f.Parent.Layout.Unknown && dependsOnLayout(f)
}

// sameButResult reports whether two headers differ at most in the attributes that constrain the result.
func sameButResult(src, tgt *llvm.Function) bool {
	f, g := *src, *tgt
	f.RetAttrs, g.RetAttrs = f.RetAttrs.Without(lockstep.ValueAttrs()...), g.RetAttrs.Without(lockstep.ValueAttrs()...)
	return newLikeness().header(&f, &g)
}

func newOracle(tgt *llvm.Function) lockstep.Oracle {
	names := exec.NewMetadataNames(map[string]string{})
	// Distinct nodes must correspond throughout, and a comparison that fails spoils what a likeness remembers.
	scopes, spoiled := newLikeness(), false
	sameScopes := func(x, y *llvm.Metadata) bool {
		spoiled = spoiled || !scopes.node(x, y)
		return !spoiled
	}
	return lockstep.Oracle{
		SameValue: func(x, y llvm.Value) bool {
			if md, ok := x.(*llvm.Metadata); ok {
				other, _ := y.(*llvm.Metadata)
				return sameScopes(md, other)
			}
			return likenessIn(tgt).value(x, y)
		},
		SameNode: func(kind string, x, y *llvm.Metadata) bool {
			if kind == "tbaa" || kind == "tbaa.struct" || !slices.Contains(exec.AssertionKinds, kind) {
				return newLikeness().node(x, y)
			}
			return sameScopes(x, y)
		},
		TypesApart: names.TypesApart,
		Writes: func(call *llvm.Instr) bool {
			known := exec.PromisesOf(call.Call.Attrs)
			if f := callsite.Callee(call); f != nil {
				known = known.And(exec.PromisesOf(f.Attrs))
			}
			return known.Allows(llvm.Write) || len(call.Call.Bundles) > 0
		},
	}
}
