package llvm

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/callsite"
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
		r := &run{frame: newFrame(f)}
		nests[side] = r.nests(r.units(nil))
	}
	// A loop that is gone was unrolled if its code is still there.
	shrinks := tgt.NumValues <= src.NumValues
	var all []attempt
	strategies := []strategy{{drop: shrinks}, {drop: !shrinks}, {straight: true}, {straight: true, peel: 1}}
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
		if len(t.aligned) > 0 && (s.peel == 0 || al.peels) && !slices.ContainsFunc(all, func(old attempt) bool { return outline(old.aligned) == outline(t.aligned) }) {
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
	for in := range f.Instrs() {
		if strings.HasPrefix(callsite.Intrinsic(in), "experimental.constrained") || in.Call != nil && in.Call.Attrs.Has(llvm.AttrStrictFP) {
			return true
		}
	}
	return f.Attrs.Has(llvm.AttrStrictFP)
}

func (t attempt) stage(withFacts bool, share float64) semantics.Stage {
	return semantics.Stage{Share: share, Encode: func(b *smt.Builder) (*semantics.Problem, error) {
		fresh := t
		fresh.withFacts, fresh.shapes, fresh.own = withFacts, map[*alignment]*cutShape{}, map[*llvm.Instr]bool{}
		// Why an induction cannot be encoded says nothing about the pair.
		problem, _ := fresh.encode(b)
		return problem, nil
	}}
}

// Sizes of a function, in values.
const (
	worthSharing = 40  // from here on, proving only what differs beats proving all at once
	tooBigToDig  = 120 // and from here on, unrolling seldom ends in time
)

// sharingStages is the encoding of an induction for a large pair that needs no cut.
func sharingStages(src, tgt *llvm.Function, o Options) semantics.Plan {
	if min(src.NumValues, tgt.NumValues) < worthSharing || readsEnvironment(src) || readsEnvironment(tgt) {
		return nil
	}
	o.SrcUnroll, o.TgtUnroll = 0, 0
	return semantics.Plan{attempt{functions: [2]*llvm.Function{src, tgt}, variant: variant{Options: o}}.stage(false, 0.15)}
}

// loopPlan puts proofs by induction among the stages that unroll, of which the
// first is the shallowest. Unrolling is what costs most, so it comes last unless the pair is small or a depth was asked for.
func loopPlan(src, tgt *llvm.Function, unrollings []variant, unroll func(variant, float64) semantics.Stage) semantics.Plan {
	shallow := unrollings[0]
	all, small := attempts(src, tgt, shallow.Options), isSelfContained(src) && isSelfContained(tgt)
	var plain, withFacts semantics.Plan
	for i, t := range all {
		part := float64(min(i+1, 3))
		plain, withFacts = append(plain, t.stage(false, 0.15/part)), append(withFacts, t.stage(true, 0.5/part))
	}
	if len(all) == 0 {
		plain = sharingStages(src, tgt, shallow.Options)
	}
	once := shallow
	once.SrcUnroll, once.TgtUnroll = 0, 0
	if len(all) > 0 && len(unrollings) > 1 && !small && src.NumValues >= tooBigToDig {
		return slices.Concat(plain, withFacts, semantics.Plan{unroll(once, 0.6), deeper(unroll(shallow, 0.2))})
	}
	likely := min(len(all), 1)
	plan := slices.Concat(plain, withFacts[:likely], semantics.Plan{unroll(shallow, 0.65)}, withFacts[likely:])
	if small || len(all) == 0 || len(unrollings) == 1 {
		plan = slices.Concat(plain, semantics.Plan{unroll(shallow, 0.7)}, withFacts)
	}
	if len(unrollings) == 1 {
		return plan
	}
	plan = append(plan, retry(unroll(once, 0.5), "out of time"))
	plan = append(append(plan, concreteRuns(src, tgt, shallow.Options)...), deeper(unroll(unrollings[1], 0.2)))
	if deepest := shallow; small {
		deepest.SrcUnroll, deepest.TgtUnroll = deepestUnroll, deepestUnroll
		plan = append(plan, deeper(unroll(deepest, 0.15)))
	}
	return plan
}

// deeper makes a stage run only if a shallower one has given an answer.
func deeper(s semantics.Stage) semantics.Stage {
	s.After = func(last string) bool { return last == "" }
	return s
}
