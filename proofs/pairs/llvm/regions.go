package llvm

import (
	"slices"
	"sync"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/interproc"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/region"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// leastForRegions is the size below which a function without loops is as quickly encoded whole.
const leastForRegions = 24

// regionsGoal returns the proof that leaves out all that a pass did not touch, or nil if that does not apply.
func regionsGoal(src, tgt *llvm.Function, o Options) goal.Goal {
	if src.Parent.Layout.Text != tgt.Parent.Layout.Text || !sameButResult(src, tgt) || exec.CatchesFaults(tgt) ||
		tgt.Parent.Layout.Unknown && dependsOnLayout(tgt) {
		return nil
	}
	return goal.Argument{Strategy: goal.ByRegions, Trust: goal.Identical,
		Argue: func(b *smt.Builder, holds func(goal.Goal) bool) ([]semantics.Invariant, error) {
			w := newWhole(src, tgt)
			invariants, ok := region.Prove(src, tgt, region.Oracle{
				Holds:         func(e *region.Excerpt) bool { return holds(excerptGoal(excerpt{Excerpt: e, whole: w}, o)) },
				SameValue:     func(x, y llvm.Value) bool { return likenessIn(tgt).value(x, y) },
				SameOperation: sameOperation,
				NodeName:      func(side int, md *llvm.Metadata) string { return w.names[side].NodeName(md) },
				Context:       w.privatesGiven,
				NoUndefInput:  o.NoUndefInput,
				Step:          func() { b.Spend(budget.SearchCost) },
			})
			if !ok {
				return nil, goal.ErrNoArgument
			}
			return invariants, nil
		}}
}

// sameButResult reports whether two headers differ at most in the attributes that constrain the result.
func sameButResult(src, tgt *llvm.Function) bool {
	f, g := *src, *tgt
	f.RetAttrs, g.RetAttrs = f.RetAttrs.Without(region.ValueAttrs()...), g.RetAttrs.Without(region.ValueAttrs()...)
	return newLikeness().header(&f, &g)
}

// whole is what the excerpts of a pair need to know of the two functions.
type whole struct {
	functions [2]*llvm.Function
	names     [2]*exec.MetadataNames
	privates  func() []*interproc.Private
	invariant bool // the target says of some bytes that they never change
}

func newWhole(src, tgt *llvm.Function) *whole {
	w := &whole{functions: [2]*llvm.Function{src, tgt}}
	w.privates = sync.OnceValue(func() []*interproc.Private { return interproc.Privates(src, tgt) })
	w.names = [2]*exec.MetadataNames(exec.NewMetadataNames(src, tgt))
	for side, f := range w.functions {
		for in := range f.Instrs() {
			for _, md := range in.Metadata {
				if slices.Contains(exec.AssertionKinds, md.Kind) {
					w.names[side].NodeName(md.Node)
					w.invariant = w.invariant || side == target && saysInvariant(in, md.Kind)
				}
			}
		}
	}
	return w
}

// privatesGiven names the private globals to which an instruction may be given a pointer.
func (w *whole) privatesGiven(in *llvm.Instr) (names string) {
	for _, g := range w.privates() {
		if g.MayBeOperandOf(in) {
			names += " @" + g.Name
		}
	}
	return names
}

// excerptGoal is the claim that the target of an excerpt refines its source. It has no use for a counterexample.
func excerptGoal(e excerpt, o Options) goal.Goal {
	o.NoUndefInput, o.NoPoisonInput, o.SrcUnroll, o.TgtUnroll = true, false, 0, 0
	if e.IsOptional {
		return goal.Any{{Goal: e.encodings(o, allPicks), Share: goal.OptionalLemma}}
	} else if !e.MayHoldUndef() {
		return e.encodings(o, allPicks)
	}
	offers := goal.Offers{goal.EveryPick: {e.encodings(o, allPicks)}}
	if !slices.ContainsFunc(e.Functions[:], exec.HasLoop) && !slices.ContainsFunc(e.Functions[:], usesScalable) {
		offers.Add(goal.OnePick, e.linearity(o, onePick), goal.All{e.linearity(o, pickForEachPlace), e.encodings(o, pickForEachPlace)})
	}
	// If the excerpt is wrong, that is far quicker to see without undef.
	return goal.Given{
		Lemmas: []goal.Lemma{{Claim: "the region is right where nothing is undef", Goal: e.encodings(o, onePick)}},
		Goal:   goal.RegionWithUndef.Arrange(offers),
	}
}

// encodings lists the ways to prove an excerpt, for some of the picks from the sets that it starts with.
func (e excerpt) encodings(o Options, among picks) goal.Goal {
	src, tgt := e.Functions[source], e.Functions[target]
	e.picks, o.excerpt = among, &e
	offers, v := goal.Offers{}, variant{Options: o, scope: semantics.ProvesOnly}
	switch {
	case usesScalable(src) || usesScalable(tgt):
		offers.Encode(goal.Exact, encoder(src, tgt, scales(v, src)[0]))
	case exec.HasLoop(src) || exec.HasLoop(tgt):
		offerInductions(offers, src, tgt, o)
		v.SrcUnroll, v.TgtUnroll = shallowUnroll, shallowUnroll
		if !exec.HasLoop(tgt) {
			offers.Encode(goal.Shallow, encoder(src, tgt, v))
			return goal.UnrolledRegion.Arrange(offers)
		}
	default:
		if len(src.Blocks) > 2 || len(tgt.Blocks) > 2 {
			offers.Encode(goal.Sharing, attempt{functions: e.Functions, variant: variant{Options: o}}.encoder(false))
		}
		offers.Encode(goal.Exact, encoder(src, tgt, v))
	}
	return goal.Region.Arrange(offers)
}
