package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

const (
	// unpairedUnroll bounds a loop that an induction unrolls because it has no partner.
	unpairedUnroll = 8
	// deepestUnroll is for functions that use integers only.
	deepestUnroll = 16
)

// attempts returns the ways to align a pair that are worth a try, likeliest first.
func attempts(src, tgt *llvm.Function, o Options) []attempt {
	if readsEnvironment(src) || readsEnvironment(tgt) {
		return nil
	}
	var nests [2][]*nest
	for side, f := range [...]*llvm.Function{src, tgt} {
		body := exec.NewFrame(f)
		nests[side] = nestsOf(body, body.Units(nil))
	}
	// A loop that is gone was unrolled if its code is still there.
	shrinks := tgt.NumValues <= src.NumValues
	var all []attempt
	strategies := []strategy{{drop: shrinks}, {drop: !shrinks}, {straight: true}, {straight: true, peel: 1}, {drop: shrinks, unrollsShort: true}}
	if callsIn(nests[target]) < callsIn(nests[source]) {
		strategies = slices.Insert(strategies, 1, strategy{drop: shrinks, warmUp: true})
	}
	for _, s := range strategies {
		al := &aligner{strategy: s}
		t := attempt{functions: [2]*llvm.Function{src, tgt}, variant: variant{Options: o}, aligned: al.align(nests[source], nests[target])}
		bound := max(al.widest-1, 0)
		if al.unpaired {
			bound = max(bound, unpairedUnroll)
		}
		t.variant.SrcUnroll, t.variant.TgtUnroll = bound, bound
		if len(t.aligned) > 0 && (s.peel == 0 || al.peels) && !slices.ContainsFunc(all, func(old attempt) bool {
			return outline(old.aligned) == outline(t.aligned)
		}) {
			all = append(all, t)
		}
	}
	return all
}

func callsIn(nests []*nest) (calls int) {
	for _, n := range nests {
		for _, in := range n.instrs() {
			if in.Call != nil && callsite.Intrinsic(in) == "" {
				calls++
			}
		}
	}
	return calls
}

// readsEnvironment reports whether a function may depend on the floating-point
// environment, which is state that a cut does not carry.
func readsEnvironment(f *llvm.Function) bool {
	return f.Attrs.Has(llvm.AttrStrictFP) || f.HasInstr(func(in *llvm.Instr) bool {
		return strings.HasPrefix(callsite.Intrinsic(in), "experimental.constrained") || in.Call != nil && in.Call.Attrs.Has(llvm.AttrStrictFP)
	})
}

func (t attempt) encoder(withFacts bool) goal.Encoder {
	return func(b *smt.Builder) (*semantics.Problem, error) {
		fresh := t
		fresh.withFacts, fresh.shapes, fresh.own = withFacts, map[*alignment]*cutShape{}, map[*llvm.Instr]bool{}
		// Why an induction cannot be encoded says nothing about the pair.
		problem, _ := fresh.encode(b)
		return problem, nil
	}
}

// Sizes of a function, in values.
const (
	worthSharing = 40  // from here on, proving only what differs beats proving all at once
	tooBigToDig  = 120 // and from here on, unrolling seldom ends in time
)

// offerSharing offers the encoding of an induction for a large pair that needs no cut.
func offerSharing(offers goal.Offers, src, tgt *llvm.Function, o Options) {
	if min(src.NumValues, tgt.NumValues) < worthSharing || readsEnvironment(src) || readsEnvironment(tgt) {
		return
	}
	o.SrcUnroll, o.TgtUnroll = 0, 0
	offers.Encode(goal.Sharing, attempt{functions: [2]*llvm.Function{src, tgt}, variant: variant{Options: o}}.encoder(false))
}

// offerInductions offers an induction for each way to align the loops, and reports whether there is one.
func offerInductions(offers goal.Offers, src, tgt *llvm.Function, o Options) bool {
	all, withFacts := attempts(src, tgt, o), goal.WithCandidates
	for _, t := range all {
		offers.Encode(goal.Induction, t.encoder(false))
		offers.Encode(withFacts, t.encoder(true))
		withFacts = goal.OtherAlignments
	}
	if len(all) == 0 {
		offerSharing(offers, src, tgt, o)
	}
	return len(all) > 0
}

// offerLoops offers the inductions and the unrollings, of which the first is the shallowest. It returns the schedule that suits the pair.
func offerLoops(offers goal.Offers, src, tgt *llvm.Function, unrollings []variant) goal.Schedule {
	shallow, depthIsGiven := unrollings[0], len(unrollings) == 1
	aligned, small := offerInductions(offers, src, tgt, shallow.Options), isSelfContained(src) && isSelfContained(tgt)
	offers.Encode(goal.Shallow, encoder(src, tgt, shallow))
	if depthIsGiven {
		return goal.SmallLoops
	}
	unrolled := func(n int) goal.Encoder {
		v := shallow
		v.SrcUnroll, v.TgtUnroll = n, n
		return encoder(src, tgt, v)
	}
	offers.Encode(goal.NoBackEdge, unrolled(0))
	offers.Encode(goal.Deep, encoder(src, tgt, unrollings[1]))
	switch {
	case small:
		offerConcreteRuns(offers, src, tgt, shallow.Options)
		offers.Encode(goal.Deepest, unrolled(deepestUnroll))
		return goal.SmallLoops
	case !aligned:
		return goal.SmallLoops
	case src.NumValues >= tooBigToDig:
		return goal.LargeLoops
	}
	return goal.Loops
}
