// Package interproc brings what the rest of a module says into a pair of LLVM
// functions: the bodies of callees, the arguments that an internal function is
// given, and the uses of internal globals. It rewrites copies of the two
// functions, so that every way of proving a plain pair serves these too.
//
// A source is only ever rewritten to a function that refines it, and a target
// to one that it refines. A caller's verdict assumes that of each callee that changed.
package interproc

import (
	"errors"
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
	// ReturnsFresh reports whether a function's result deserves noalias.
	ReturnsFresh func(*llvm.Function) bool
	// WholeModule allows a target to drop writes to an internal global that the module never reads.
	WholeModule bool
}

// Unfollowed is the reason why a counterexample that calls f may be spurious.
func Unfollowed(f *llvm.Function) string { return "the body of " + f.Ref() + unfollowed }

const unfollowed = " is not followed"

// rewriting is a pair on its way to being encoded.
type rewriting struct {
	Planner
	src, tgt *body
	lemmas   []semantics.Lemma
	// inexact, if it is not empty, says why the source may have become more defined than it is.
	inexact string
}

// InContext returns the stages that decide whether tgt refines src, each in its module.
func (p Planner) InContext(src, tgt *llvm.Function) semantics.Plan {
	if p.Identical(src, tgt) || hasAddressedBlocks(src) || hasAddressedBlocks(tgt) {
		return p.Plan(src, tgt)
	}
	if addsEnding(src, tgt) && reaches(tgt, tgt.Name) {
		// Each function of the cycle would be proved on the word of the next.
		return semantics.Plan{{Encode: func(*smt.Builder) (*semantics.Problem, error) {
			return nil, errors.New("the target newly promises to end or not to recurse, but its calls lead back to it")
		}}}
	}
	w := p.begin(src, tgt)
	w.inlineLikeTarget()
	if w.alignGlobals(); !w.alignInterfaces() {
		w = p.begin(src, tgt)
	}
	w.dischargeAttributes()
	plan := w.plan()
	if len(w.lemmas) > 0 {
		lemmas, rest := w.lemmas, plan
		plan = semantics.Plan{{Derive: func() ([]semantics.Lemma, semantics.Plan) { return lemmas, rest }}}
	}
	return append(plan, semantics.Stage{
		After:  func(reason string) bool { return strings.HasSuffix(reason, unfollowed) || reason == droppedPromises },
		Derive: func() ([]semantics.Lemma, semantics.Plan) { return p.begin(src, tgt).followAll() },
	})
}

func (p Planner) begin(src, tgt *llvm.Function) *rewriting {
	return &rewriting{Planner: p, src: newBody(src), tgt: newBody(tgt)}
}

func (w *rewriting) plan() semantics.Plan {
	src, tgt := w.src.result(), w.tgt.result()
	if w.src.edited {
		// Most inlining leaves nothing to prove once the checks on arguments are gone.
		if lean := withoutChecks(src); w.Identical(lean, tgt) {
			return w.Plan(lean, tgt)
		}
	}
	if w.inexact == "" {
		return w.Plan(src, tgt)
	}
	return approximated(w.Plan(src, tgt), w.inexact)
}

// approximated keeps a plan from refuting.
func approximated(plan semantics.Plan, reason string) semantics.Plan {
	plan = slices.Clone(plan)
	for i, stage := range plan {
		if stage.Also != nil {
			plan[i].Also = approximated(stage.Also, reason)
		}
		if stage.Encode == nil {
			continue
		}
		plan[i].Encode = func(b *smt.Builder) (*semantics.Problem, error) {
			p, err := stage.Encode(b)
			if p != nil {
				p.Approximations = append(p.Approximations, semantics.Approximation{Used: b.True(), Reason: reason})
			}
			return p, err
		}
	}
	return plan
}

// followAll inlines what it can on both sides. That is exact if each callee
// keeps the promises that inlining drops, which is what the lemmas say.
func (w *rewriting) followAll() ([]semantics.Lemma, semantics.Plan) {
	seen := map[*llvm.Function]bool{}
	addsProgress := w.tgt.Attrs.Has(llvm.AttrMustProgress) && !w.src.Attrs.Has(llvm.AttrMustProgress)
	for _, side := range []*body{w.src, w.tgt} {
		side.inlineWhile(func() *llvm.Instr {
			for in := range side.Instrs() {
				if side.canInline(in) && !promisesAtSite(in) {
					return in
				}
			}
			return nil
		}, func(call *llvm.Instr) {
			if callee := call.Callee(); !seen[callee] && losesPromises(callee) {
				seen[callee] = true
				w.lemmas = append(w.lemmas, semantics.Lemma{
					Claim: callee.Ref() + " keeps the promises of its attributes", Plan: w.keepsPromises(callee),
				})
			}
		})
	}
	// Inlining a loop may drop mustprogress, and with it a claim of the target that needs proof.
	if !w.src.edited && !w.tgt.edited || addsProgress && !w.tgt.Attrs.Has(llvm.AttrMustProgress) {
		return nil, nil
	}
	if w.alignGlobals(); !w.alignInterfaces() {
		return nil, nil
	}
	w.dischargeAttributes()
	return w.lemmas, w.plan()
}

func (p Planner) keepsPromises(f *llvm.Function) semantics.Plan {
	w := p.begin(f, f)
	w.src.dropPromises()
	w.dischargeAttributes()
	return w.plan()
}
