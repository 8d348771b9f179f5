package llvm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/interproc"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	exec "github.com/assay-tv/assay/semantics/llvm"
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

	excerpt *excerpt // set if the two functions stand for a part of another pair
}

// Settings returns the part of the options that bears on a single run.
func (o Options) Settings() exec.Settings {
	return exec.Settings{NoUndefInput: o.NoUndefInput, NoPoisonInput: o.NoPoisonInput, CaptureRules: o.CaptureRules}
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
	findsHangs    bool // see [exec.Policy]
	choosesPlaces bool // see placement.go
	pins          bool // see [exec.Settings]
}

// Goal returns what decides whether tgt refines src.
func Goal(src, tgt *llvm.Function, o Options) goal.Goal { return goalWith(bodyGoal, src, tgt, o) }

// goalWith is Goal with a given way to decide two bodies.
func goalWith(bodyGoal func(src, tgt *llvm.Function, o Options) goal.Goal, src, tgt *llvm.Function, o Options) goal.Goal {
	alone := func(src, tgt *llvm.Function) goal.Goal {
		return withCaptures(src, tgt, o, func() goal.Goal { return bodyGoal(src, tgt, o) })
	}
	fresh := func(f *llvm.Function) bool { return returnsFresh(f, hasNoAliasResult) }
	g := interproc.Planner{Goal: alone, Identical: identical, SameValue: sameValue,
		ReturnsFresh: fresh, WholeModule: o.WholeModule}.InContext(src, tgt)
	if err := newMisuse(src, tgt); err != nil {
		return goal.Unproved(g, err)
	}
	// Even a target that refines the source may create the poison that an attribute gave there.
	if tgt.Attrs.Has(llvm.AttrNoCreateUndefOrPoison) && !identical(src, tgt) {
		return goal.Unproved(g, errors.New("the target is nocreateundeforpoison, which assay cannot justify"))
	}
	if readsMovingStackPointer(tgt) && !identical(src, tgt) {
		return goal.Unproved(g, errors.New("the target may read the stack pointer, and how a dynamic alloca moves that is not modelled"))
	}
	return g
}

// encoder returns the encoding of a pair in one variant.
func encoder(src, tgt *llvm.Function, v variant) goal.Encoder {
	return func(b *smt.Builder) (p *semantics.Problem, err error) {
		defer exec.RecoverRefusal(&err)
		return newPair(b, src, tgt, v).refinement(), nil
	}
}

// bodyGoal is Goal but for the rest of the module and the address rule.
func bodyGoal(src, tgt *llvm.Function, o Options) goal.Goal {
	if identical(src, tgt) {
		return goal.Trusted{Trust: goal.Identical}
	}
	for _, f := range [...]*llvm.Function{src, tgt} {
		if len(f.Blocks) > maxLoopDepth && slices.ContainsFunc(f.Graph().Loops().All, func(l *ir.Loop) bool { return l.Depth > maxLoopDepth }) {
			return goal.Open{Reason: &semantics.Unsupported{What: fmt.Sprintf("a nest of more than %d loops", maxLoopDepth),
				Where: exec.PlaceIn(f, f.Pos)}}
		}
	}
	if !exec.HasLoop(src) && src.NumValues < leastForRegions {
		return wholeGoal(src, tgt, o)
	}
	offers := goal.Offers{goal.WholeFunction: {goal.Lazy(func() goal.Goal { return wholeGoal(src, tgt, o) })}}
	if g := regionsGoal(src, tgt, o); g != nil {
		offers.Add(goal.ByRegions, g)
	}
	return goal.Bodies.Arrange(offers)
}

// wholeGoal lists the encodings of two bodies as wholes. Aligning their loops takes time, so it is called only when it is needed.
func wholeGoal(src, tgt *llvm.Function, o Options) goal.Goal {
	offers, first, loops := goal.Offers{}, variant{Options: o}, exec.HasLoop(src) || exec.HasLoop(tgt)
	if loops {
		first = unrollings(o)[0]
	}
	schedule := goal.LoopFree
	switch {
	case usesScalable(src) || usesScalable(tgt):
		schedule, first = goal.Scalable, offerScales(offers, src, tgt, first)
	case loops:
		schedule = offerLoops(offers, src, tgt, unrollings(o))
	default:
		if exec.AssumesAddress(src) {
			offers.Encode(goal.Pinned, encoder(src, tgt, variant{Options: o, scope: semantics.ProvesOnly, pins: true}))
		}
		offerSharing(offers, src, tgt, o)
		offers.Encode(goal.Exact, encoder(src, tgt, first))
	}
	if moved := first; lendsSlots(src) {
		moved.relocates, moved.scope = true, semantics.ProvesOnly
		offers.Encode(goal.Relocated, encoder(src, tgt, moved))
	}
	if placed := first; mayChoosePlaces(src, tgt) && !mixesAddressSpaces(src, tgt) {
		placed.choosesPlaces = true
		offers.Encode(goal.Placed, encoder(src, tgt, placed))
	}
	if plain := first; len(offers) > 1 || !o.NoUndefInput && slices.ContainsFunc(src.Params, exec.MayBeUndef) {
		plain.NoUndefInput, plain.scope = true, semantics.RefutesOnly
		offers.Encode(goal.WithoutUndef, encoder(src, tgt, plain))
	}
	return schedule.Arrange(offers)
}

// offerScales offers the pair at each value of vscale that is checked, and returns the variant for the least.
func offerScales(offers goal.Offers, src, tgt *llvm.Function, v variant) variant {
	variants := scales(v, src)
	offers.Encode(goal.Exact, encoder(src, tgt, variants[0]))
	for _, larger := range variants[1:] {
		offers.Encode(goal.LargerScales, encoder(src, tgt, larger))
		larger.scope = semantics.RefutesOnly
		offers.Encode(goal.SearchAtScales, encoder(src, tgt, larger))
	}
	return variants[0]
}

func unrollings(o Options) []variant {
	at := func(src, tgt int) variant {
		v := variant{Options: o, findsHangs: true, boundIsGiven: o.SrcUnroll > 0}
		v.SrcUnroll, v.TgtUnroll = src, tgt
		return v
	}
	if given := max(o.SrcUnroll, o.TgtUnroll); given > 0 {
		return []variant{at(cmp.Or(o.SrcUnroll, given), cmp.Or(o.TgtUnroll, given))}
	}
	return []variant{at(shallowUnroll, shallowUnroll), at(deepUnroll, deepUnroll)}
}

func scales(v variant, f *llvm.Function) []variant {
	least, most := exec.VScaleRange(f)
	var variants []variant
	for _, factor := range boundedScales {
		v.vscale = int(least) * factor
		if uint64(v.vscale) <= most {
			variants = append(variants, v)
		}
	}
	return variants
}

func usesScalable(f *llvm.Function) bool {
	isScalable := func(v llvm.Value) bool { return v.Type().HasScalable() }
	return f.Sig.Elem.HasScalable() || slices.ContainsFunc(f.Sig.Fields, (*llvm.Type).HasScalable) || f.HasInstr(func(in *llvm.Instr) bool {
		return isScalable(in) || in.ElemType != nil && in.ElemType.HasScalable() || slices.ContainsFunc(in.Args, isScalable)
	})
}
