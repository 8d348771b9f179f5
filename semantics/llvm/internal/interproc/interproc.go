// Package interproc brings what the rest of a module says into a pair of LLVM
// functions: the bodies of callees, the arguments that an internal function is
// given, and the uses of internal globals. It rewrites copies of the two
// functions, so that every way of proving a plain pair serves these too.
//
// A source is only ever rewritten to a function that refines it, and a target
// to one that it refines. A caller's verdict assumes the verdict of each callee that
// changed, but only for a callee whose body is the one that runs, and for the calls that it covers.
package interproc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Planner decides pairs without looking at other functions' bodies.
type Planner struct {
	Plan      func(src, tgt *llvm.Function) semantics.Plan
	Identical func(src, tgt *llvm.Function) bool
	// SameValue compares constants of the two modules, and all that they name.
	SameValue func(src, tgt llvm.Value) bool
	// ReturnsFresh reports whether a function's result deserves noalias.
	ReturnsFresh func(*llvm.Function) bool
	// WholeModule allows a target to drop writes to an internal global that the module never reads.
	WholeModule bool
}

// Unfollowed is the reason why a counterexample that calls f may be spurious.
func Unfollowed(f *llvm.Function) string { return "the body of " + f.Ref() + unfollowed }

const unfollowed = " is not followed"

// unmet ends the claim of a lemma that arguments meet a precondition.
const unmet = " that only the target's version requires"

// rewriting is a pair on its way to being encoded.
type rewriting struct {
	Planner
	src, tgt *body
	lemmas   []semantics.Lemma
	followed map[*llvm.Function]bool // the callees whose promises have a lemma
}

// InContext returns the stages that decide whether tgt refines src, each in its module.
func (p Planner) InContext(src, tgt *llvm.Function) semantics.Plan {
	if p.Identical(src, tgt) {
		return p.Plan(src, tgt)
	}
	plan := p.rewritten(src, tgt)
	if err := unjustified(src, tgt); err != nil {
		return Unproved(plan, err)
	}
	return plan
}

func (p Planner) rewritten(src, tgt *llvm.Function) semantics.Plan {
	if hasAddressedBlocks(src) || hasAddressedBlocks(tgt) {
		return p.Plan(src, tgt)
	}
	if plan := p.mergedTarget(src, tgt); plan != nil {
		return plan
	}
	w := p.begin(src, tgt)
	w.inlineLikeTarget()
	w.alignGlobals()
	if !w.alignInterfaces() {
		w = p.begin(src, tgt)
		w.alignGlobals()
	}
	w.dischargeAttributes()
	plan := w.plan()
	if len(w.lemmas) > 0 {
		lemmas, rest := w.lemmas, plan
		plan = semantics.Plan{{Derive: func() ([]semantics.Lemma, semantics.Plan) { return lemmas, rest }}}
	}
	needsBodies := func(reason string) bool {
		return strings.HasSuffix(reason, unfollowed) || strings.HasSuffix(reason, unmet) || reason == droppedPromises
	}
	return append(plan,
		semantics.Stage{After: needsBodies, Derive: func() ([]semantics.Lemma, semantics.Plan) { return p.begin(src, tgt).followExact() }},
		semantics.Stage{After: needsBodies, Derive: func() ([]semantics.Lemma, semantics.Plan) { return p.begin(src, tgt).followODR() }})
}

func (p Planner) begin(src, tgt *llvm.Function) *rewriting {
	w := &rewriting{Planner: p, src: newBody(src), tgt: newBody(tgt), followed: map[*llvm.Function]bool{}}
	w.tgt.isTarget = true
	return w
}

func (w *rewriting) plan() semantics.Plan {
	src, tgt := w.src.result(), w.tgt.result()
	if w.src.edited {
		// Most inlining leaves nothing to prove once the checks on arguments are gone.
		if lean := withoutChecks(src); w.Identical(lean, tgt) {
			return w.Plan(lean, tgt)
		}
	}
	if reason := cmp.Or(w.src.inexact, w.tgt.inexact); reason != "" {
		return approximated(w.Plan(src, tgt), reason)
	}
	return w.Plan(src, tgt)
}

// Unproved adds to a plan a claim that stays open for a reason. The plan can still refute.
func Unproved(plan semantics.Plan, reason error) semantics.Plan {
	open := semantics.Plan{{Encode: func(*smt.Builder) (*semantics.Problem, error) { return nil, reason }}}
	return append(plan, semantics.Stage{Also: open})
}

// approximated keeps a plan from refuting. Its lemmas never do, so they stay as they are.
func approximated(plan semantics.Plan, reason string) semantics.Plan {
	plan = slices.Clone(plan)
	for i, stage := range plan {
		switch {
		case stage.Also != nil:
			plan[i].Also = approximated(stage.Also, reason)
		case stage.Derive != nil:
			plan[i].Derive = func() ([]semantics.Lemma, semantics.Plan) {
				lemmas, rest := stage.Derive()
				return lemmas, approximated(rest, reason)
			}
		case stage.Encode != nil:
			plan[i].Encode = func(b *smt.Builder) (*semantics.Problem, error) {
				p, err := stage.Encode(b)
				if p != nil {
					p.Approximations = append(p.Approximations, semantics.Approximation{Used: b.True(), Reason: reason})
				}
				return p, err
			}
		}
	}
	return plan
}
