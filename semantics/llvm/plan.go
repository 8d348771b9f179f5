// Package llvm gives LLVM IR its meaning, as terms, and encodes the claim that
// one function refines another. Functions must have passed llvm.Verify.
package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/semantics/llvm/internal/interproc"
	"github.com/assay-tv/assay/smt"
)

// Options tune an encoding. The zero value is the default.
type Options struct {
	// How often each side may take a loop's back edge; 0 for the default.
	// Iterations whose test is constant do not count.
	SrcUnroll, TgtUnroll        int
	NoUndefInput, NoPoisonInput bool
	WholeModule                 bool // the modules are no excerpts, so writes that they never read do not matter
	CaptureRules                escape.Rules
}

// Without --unroll, a shallow bound gives an early answer and a deep one a better.
const (
	shallowUnroll = 2
	deepUnroll    = 6
)

// maxLoopDepth bounds how deeply loops may nest.
const maxLoopDepth = 64

// boundedScales are the values of vscale at which scalable vectors are checked.
var boundedScales = [...]int{1, 2, 4}

// variant is what differs among the encodings of one pair.
type variant struct {
	Options
	vscale        int // 0 leaves it symbolic, which scalable types do not allow
	scope         semantics.Scope
	relocates     bool // see relocate.go
	boundIsGiven  bool // by the user, so a source that stays in a loop has passed it
	findsHangs    bool // see loop_search.go
	choosesPlaces bool // see placement.go
	pins          bool // see pin.go
}

// Plan returns the stages that decide whether tgt refines src.
func Plan(src, tgt *llvm.Function, o Options) semantics.Plan {
	alone := func(src, tgt *llvm.Function) semantics.Plan {
		return withCaptures(src, tgt, o, func() semantics.Plan { return withLockstep(bodyPlan(src, tgt, o), src, tgt, o) })
	}
	fresh := func(f *llvm.Function) bool { return returnsFresh(f, hasNoAliasResult) }
	plan := interproc.Planner{Plan: alone, Identical: identical, SameValue: sameValue, ReturnsFresh: fresh, WholeModule: o.WholeModule}.InContext(src, tgt)
	if err := newMisuse(src, tgt); err != nil {
		return interproc.Unproved(plan, err)
	}
	return plan
}

// bodyPlan is Plan but for the address rule.
func bodyPlan(src, tgt *llvm.Function, o Options) semantics.Plan {
	stage := func(v variant, share float64) semantics.Stage {
		return semantics.Stage{Share: share, Encode: func(b *smt.Builder) (p *semantics.Problem, err error) {
			defer recoverRefusal(&err)
			return newPair(b, src, tgt, v).refinement(), nil
		}}
	}
	if identical(src, tgt) {
		return semantics.Plan{{Encode: func(*smt.Builder) (*semantics.Problem, error) { return &semantics.Problem{}, nil }}}
	}
	for _, f := range [...]*llvm.Function{src, tgt} {
		if len(f.Blocks) > maxLoopDepth && slices.ContainsFunc(f.Graph().Loops().All, func(l *ir.Loop) bool { return l.Depth > maxLoopDepth }) {
			return semantics.Plan{{Encode: func(*smt.Builder) (*semantics.Problem, error) {
				return nil, &semantics.Unsupported{What: fmt.Sprintf("a nest of more than %d loops", maxLoopDepth), Where: semantics.Place{File: f.Parent.Source.Name, Pos: f.Pos}}
			}}}
		}
	}
	variants := []variant{{Options: o}}
	if hasLoop(src) || hasLoop(tgt) {
		variants = unrollings(o)
	}
	if usesScalable(src) || usesScalable(tgt) {
		variants = scales(variants[0], src)
	}
	var plan semantics.Plan
	for i, v := range variants {
		if i == 0 || v.vscale == 0 {
			plan = append(plan, stage(v, 0.85/float64(min(i+1, 2))))
			continue
		}
		// A bound on vscale includes the smaller values, so after one that stayed open the larger can only refute.
		search := v
		search.scope = semantics.RefutesOnly
		plan = append(plan, retry(stage(search, 0.425), ""), deeper(stage(v, 0.425)))
	}
	if (hasLoop(src) || hasLoop(tgt)) && variants[0].vscale == 0 {
		plan = loopPlan(src, tgt, variants, stage)
	} else if variants[0].vscale == 0 {
		plan = append(sharingStages(src, tgt, o), plan...)
		if assumesAddress(src) {
			plan = slices.Insert(plan, 0, stage(variant{Options: o, scope: semantics.ProvesOnly, pins: true}, 0.1))
		}
	}
	if moved := variants[0]; lendsSlots(src) {
		moved.relocates, moved.scope = true, semantics.ProvesOnly
		plan = append(plan, retry(stage(moved, 0.85), unpairedReason))
	}
	if placed := variants[0]; mayChoosePlaces(src, tgt) {
		placed.choosesPlaces = true
		plan = append(plan, retry(stage(placed, 0.85), placementReason))
	}
	if len(plan) == 1 && (o.NoUndefInput || !slices.ContainsFunc(src.Params, mayBeUndef)) {
		plan[0].Share = 0
		return plan
	}
	// Where undef made the first stage too hard, a plainer counterexample may still be in reach.
	plain := variants[0]
	plain.NoUndefInput, plain.scope = true, semantics.RefutesOnly
	return append(plan, retry(stage(plain, 0.5), ""))
}

// retry makes a stage run only after one that ended in "unknown" for a reason, or for any if it is empty.
func retry(s semantics.Stage, reason string) semantics.Stage {
	s.After = func(last string) bool { return last != "" && (reason == "" || last == reason) }
	return s
}

func unrollings(o Options) []variant {
	at := func(src, tgt int) variant {
		v := variant{Options: o, findsHangs: true, boundIsGiven: o.SrcUnroll > 0}
		v.SrcUnroll, v.TgtUnroll = src, tgt
		return v
	}
	if given := max(o.SrcUnroll, o.TgtUnroll); given > 0 {
		or := func(n int) int { return max(n, given*(1-min(n, 1))) }
		return []variant{at(or(o.SrcUnroll), or(o.TgtUnroll))}
	}
	return []variant{at(shallowUnroll, shallowUnroll), at(deepUnroll, deepUnroll)}
}

func scales(v variant, f *llvm.Function) []variant {
	least, most := vscaleRange(f)
	var variants []variant
	for _, factor := range boundedScales {
		if v.vscale = int(least) * factor; uint64(v.vscale) <= most {
			variants = append(variants, v)
		}
	}
	return variants
}

// vscaleRange returns the limits that f puts on vscale.
func vscaleRange(f *llvm.Function) (least, most uint64) {
	least, most = 1, 1<<32-1
	if a := f.Attrs.Get(llvm.AttrVScaleRange); a != nil {
		if least = max(a.Int, 1); !a.HasInt2 {
			most = least
		} else if a.Int2 != 0 {
			most = max(a.Int2, least)
		}
	}
	return least, most
}

func hasLoop(f *llvm.Function) bool { return len(f.Blocks) > 1 && len(f.Graph().Headers()) > 0 }

func usesScalable(f *llvm.Function) bool {
	if f.Sig.Elem.HasScalable() || slices.ContainsFunc(f.Sig.Fields, (*llvm.Type).HasScalable) {
		return true
	}
	for in := range f.Instrs() {
		if in.Typ.HasScalable() || in.ElemType != nil && in.ElemType.HasScalable() ||
			slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().HasScalable() }) {
			return true
		}
	}
	return false
}

// refusal carries the reason why an encoding stopped up to its entry point.
type refusal struct{ err error }

func recoverRefusal(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.err
	default:
		panic(r)
	}
}

// unsupported stops the encoding at the present instruction.
func (r *run) unsupported(format string, args ...any) {
	panic(refusal{&semantics.Unsupported{What: fmt.Sprintf(format, args...), Where: r.place()}})
}

// giveUp stops the encoding, with the reason for "unknown".
func giveUp(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }
