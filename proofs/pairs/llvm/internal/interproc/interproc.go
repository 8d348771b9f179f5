// Package interproc brings what the rest of a module says into a pair of LLVM
// functions: the bodies of callees, the arguments that an internal function is
// given, and the uses of internal globals. It rewrites copies of the two
// functions, so that every way of proving a plain pair serves these too.
//
// A source is only ever rewritten to a function that refines it, and a target
// to one that it refines. A caller's verdict assumes the verdict of each callee that
// changed, but only for a callee whose body is the one that runs, and for the calls that it covers.
//
// Where it can tell what a pass did, it first does the same to the source, so that the two come
// out identical: see replay.go for inlining, propagate.go for ranges and promotion.go for arguments.
package interproc

import (
	"cmp"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
)

// Planner decides pairs without looking at other functions' bodies.
type Planner struct {
	Goal      func(src, tgt *llvm.Function) goal.Goal
	Identical func(src, tgt *llvm.Function) bool
	// SameValue compares constants of the two modules, and all that they name.
	SameValue func(src, tgt llvm.Value) bool
	// ReturnsFresh reports whether a function's result deserves noalias.
	ReturnsFresh func(*llvm.Function) bool
	// WholeModule allows a target to drop writes to an internal global that the module never reads.
	WholeModule bool
}

// rewriting is a pair on its way to being encoded.
type rewriting struct {
	Planner
	src, tgt *body
	lemmas   []goal.Lemma
	followed map[*llvm.Function]bool // the callees whose promises have a lemma
}

// InContext returns what decides whether tgt refines src, each in its module.
func (p Planner) InContext(src, tgt *llvm.Function) goal.Goal {
	if p.Identical(src, tgt) {
		return p.Goal(src, tgt)
	}
	if promoted := withPromotions(src, tgt); promoted != nil {
		return goal.Trusting{Trust: goal.Rewriting, Goal: goal.Approximate{Reason: promotedAway, Goal: p.changed(promoted, tgt)}}
	}
	return p.changed(src, tgt)
}

// changed is InContext once the arguments of the source's module are promoted.
func (p Planner) changed(src, tgt *llvm.Function) goal.Goal {
	g := p.rewritten(src, tgt)
	if replacesAddress(src, tgt) {
		g = goal.Approximate{Reason: mayBeMerged, Goal: g}
	}
	if err := unjustified(src, tgt); err != nil {
		return goal.Unproved(g, err)
	}
	return g
}

// MostForAttributes is the size up to which a formula checks new attributes about as quickly as a look at each instruction does.
const MostForAttributes = 100

func (p Planner) rewritten(src, tgt *llvm.Function) goal.Goal {
	if hasAddressedBlocks(src) || hasAddressedBlocks(tgt) {
		return p.Goal(src, tgt)
	}
	if g := p.mergedTarget(src, tgt); g != nil {
		return g
	}
	// To repeat what the pass did can only prove the pair, but it is by far the quickest way.
	for _, repeat := range []func(src, tgt *llvm.Function) goal.Goal{p.propagated, p.replayed} {
		if g := repeat(src, tgt); g != nil {
			return goal.Any{{Goal: g}, {Goal: goal.Lazy(func() goal.Goal { return p.inModule(src, tgt) })}}
		}
	}
	return p.inModule(src, tgt)
}

// inModule lists the ways to decide a pair that can refute it too.
func (p Planner) inModule(src, tgt *llvm.Function) goal.Goal {
	w := p.begin(src, tgt)
	w.inlineLikeTarget()
	w.alignGlobals()
	if !w.alignInterfaces() {
		w = p.begin(src, tgt)
		w.alignGlobals()
	}
	offers, wasEdited := goal.Offers{}, w.src.edited || w.tgt.edited
	w.dischargeMarks()
	w.dischargeAttributes()
	if !wasEdited && w.tgt.edited && len(w.lemmas) == 0 && tgt.NumValues <= MostForAttributes {
		offers.Add(goal.WithAttributes, p.Goal(src, tgt))
	}
	offers.Add(goal.AsItStands, w.goalWithLemmas())
	offers.Add(goal.FollowCallees,
		goal.Lazy(func() goal.Goal { return p.begin(src, tgt).followExact() }),
		goal.Lazy(func() goal.Goal { return p.begin(src, tgt).followODR() }))
	return goal.InModule.Arrange(offers)
}

func (p Planner) begin(src, tgt *llvm.Function) *rewriting {
	w := &rewriting{Planner: p, src: newBody(src), tgt: newBody(tgt), followed: map[*llvm.Function]bool{}}
	w.tgt.isTarget = true
	return w
}

func (w *rewriting) goalWithLemmas() goal.Goal {
	if len(w.lemmas) == 0 {
		return w.goal()
	}
	return goal.Given{Lemmas: w.lemmas, Goal: w.goal()}
}

// goal returns what decides the pair as it has been rewritten, given the lemmas.
func (w *rewriting) goal() goal.Goal {
	src, tgt := w.src.result(), w.tgt.result()
	inexact := cmp.Or(w.src.inexact, w.tgt.inexact)
	if w.src.edited && !w.src.replays {
		// Most inlining leaves nothing to prove once the checks on arguments are gone.
		if lean := withoutChecks(src); w.Identical(lean, tgt) {
			src, inexact = lean, semantics.Reason{}
		}
	}
	g := w.Goal(src, tgt)
	if inexact != (semantics.Reason{}) {
		g = goal.Approximate{Reason: inexact, Goal: g}
	}
	if w.src.edited || w.tgt.edited {
		g = goal.Trusting{Trust: goal.Rewriting, Goal: g}
	}
	return g
}
