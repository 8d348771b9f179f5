package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/interproc"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// A question about escape follows one tag. One run shows the routes by which
// the tagged pointer itself gets out (capture_route.go), and two runs show
// whether anything depends on its address (capture_address.go).

// CaptureGoal returns what decides the claim that a component is not captured. A counterexample to it is a witness of the capture.
func CaptureGoal(q escape.Question, o Options) goal.Goal {
	claims := goal.All{pointerGoal(q, o, semantics.Exact, (*pair).routeProblem)}
	if needsSecondRun(q, o) {
		claims = append(claims, pointerGoal(q, o, semantics.Exact, (*pair).addressProblem))
	}
	return claims
}

func needsSecondRun(q escape.Question, o Options) bool {
	return (q.Component == escape.Address || q.Component == escape.AddressIsNull) && !o.CaptureRules.Exempt(q.Pointer)
}

// pointerGoal returns what decides a claim about what one function does with one pointer.
func pointerGoal(q escape.Question, o Options, scope semantics.Scope, encode func(*pair) *semantics.Problem) goal.Any {
	rules := o.CaptureRules
	// What a callee's captures(...) says of it is true under either rule set.
	o.CaptureRules = escape.LangRef
	offers := goal.Offers{}
	offer := func(s goal.Strategy, v variant, scope semantics.Scope) {
		v.scope = scope
		offers.Encode(s, func(b *smt.Builder) (_ *semantics.Problem, err error) {
			defer exec.RecoverRefusal(&err)
			p := newPair(b, q.Func, q.Func, v)
			p.ask(q, rules)
			return encode(p), nil
		})
	}
	if !exec.HasLoop(q.Func) {
		offer(goal.Exact, variant{Options: o}, scope)
		return goal.Captures.Arrange(offers)
	}
	if scope != semantics.ProvesOnly {
		offer(goal.QuickWitness, variant{Options: Options{SrcUnroll: 1, TgtUnroll: 1, NoUndefInput: true, NoPoisonInput: true}},
			semantics.RefutesOnly)
	}
	variants := unrollings(o)
	if len(variants) > 1 {
		offer(goal.Shallow, variants[0], scope)
	}
	offer(goal.Deep, variants[len(variants)-1], scope)
	return goal.Captures.Arrange(offers)
}

// promiseGoal decides a promise of the target about a pointer. It is proved of the target's body. A
// witness counts only if the source is defined on it, so it is looked for in the source's.
func promiseGoal(inTarget, inSource escape.Question, o Options, encode func(*pair) *semantics.Problem) goal.Goal {
	return slices.Concat(pointerGoal(inTarget, o, semantics.ProvesOnly, encode), pointerGoal(inSource, o, semantics.RefutesOnly, encode))
}

// withCaptures adds to the goal for a pair's bodies the components that the target newly promises not to capture.
func withCaptures(src, tgt *llvm.Function, o Options, bodies func() goal.Goal) goal.Goal {
	if !src.Sig.Equal(tgt.Sig) {
		return bodies()
	}
	open, analysed := openPromises(src, tgt, o)
	if len(analysed) == 0 {
		return captureClaims(src, tgt, o, open, bodies)
	}
	offers := goal.Offers{goal.AsItStands: {goal.Trusting{Trust: goal.UseAnalysis, Goal: captureClaims(src, tgt, o, open, bodies)}}}
	if tgt.NumValues <= interproc.MostForAttributes {
		offers.Add(goal.WithAttributes, captureClaims(src, tgt, o, slices.Concat(open, analysed), bodies))
	}
	return goal.InModule.Arrange(offers)
}

// captureClaims is the goal for a pair's bodies, together with some questions about the target's parameters.
func captureClaims(src, tgt *llvm.Function, o Options, questions []escape.Question, bodies func() goal.Goal) goal.Goal {
	var claims goal.All
	if identicalButCaptures(src, tgt) {
		claims = append(claims, goal.Trusted{Trust: goal.Identical})
		for _, q := range questions {
			claims = append(claims, CaptureGoal(q, o.judging(q.Value.(*llvm.Param))))
		}
	} else {
		// The pair's own encoding follows the tags, which leaves the address rule.
		claims = append(goal.All{bodies()}, initializesClaims(src, tgt, o)...)
		for _, q := range questions {
			param := q.Value.(*llvm.Param)
			if o := o.judging(param); needsSecondRun(q, o) {
				inSource := escape.Question{Pointer: escape.ArgumentOf(src.Params[param.ID]), Component: q.Component}
				claims = append(claims, promiseGoal(q, inSource, o, (*pair).addressProblem))
			}
		}
	}
	return claims
}

// judging returns the options under which a parameter's promise is decided.
// D97924 cannot state one that allows some components, so the LangRef decides it.
func (o Options) judging(param *llvm.Param) Options {
	if promise := escape.Allowed(param.Attrs); escape.D97924.Coarsen(promise) != promise {
		o.CaptureRules = escape.LangRef
	}
	return o
}

// openPromises lists what only the target rules out: that which its uses alone leave open, and that which they settle.
func openPromises(src, tgt *llvm.Function, o Options) (open, analysed []escape.Question) {
	for i, param := range tgt.Params {
		rules := o.judging(param).CaptureRules
		before, after := rules.Coarsen(escape.Allowed(src.Params[i].Attrs)), rules.Coarsen(escape.Allowed(param.Attrs))
		// The caller's pointer never gets as far as a byval parameter.
		if before == after || param.Attrs.Has(llvm.AttrByVal) {
			continue
		}
		bound := escape.Bound(escape.ArgumentOf(param), rules)
		bound.Other, bound.Ret = bound.Other&before.Other, bound.Ret&before.Ret
		for _, c := range escape.Components() {
			switch {
			case c == escape.Whole:
			case c.Exceeds(bound, after):
				open = append(open, escape.Question{Pointer: escape.ArgumentOf(param), Component: c})
			case c.Exceeds(before, after):
				analysed = append(analysed, escape.Question{Pointer: escape.ArgumentOf(param), Component: c})
			}
		}
	}
	return open, analysed
}

// inquiry is a question that is being encoded.
type inquiry struct {
	escape.Question
	rules        escape.Rules
	tag          memory.Tag
	which        *smt.Term // the execution that makes the pointer, if its instruction is in a loop
	births       map[*run][]birth
	routes       []route
	displacement *exec.Displacement // nil unless there are two runs
}

// birth is a point at which the pointer may come to be.
type birth struct {
	cond    *smt.Term
	pointer exec.Lane
	home    *exec.Touch // where a loaded pointer lay
}

// ask sets up a question and the inputs of the function.
func (p *pair) ask(q escape.Question, rules escape.Rules) {
	p.inquiry = &inquiry{Question: q, rules: rules, tag: memory.Tag(len(q.Func.Params) + 1), births: map[*run][]birth{}}
	if len(q.Func.Params) >= memory.MaxTag {
		p.src.Unsupported("a function of more than %d parameters", memory.MaxTag-1)
	}
	p.SingleThreaded, p.ExactRoundTrips = true, true
	p.bindInputs()
	if param, ok := q.Value.(*llvm.Param); ok {
		p.inquiry.tag = exec.TagOf(param)
		in := p.Inputs[param.ID]
		for i := range in.Value {
			in.Value[i].Poison, in.Undef[i] = p.B.False(), p.B.False()
		}
	}
	if in, ok := q.Value.(*llvm.Instr); ok && p.src.Loops.Of(in.Parent.Index) != nil {
		p.inquiry.which = p.B.Var("iteration", smt.BV(16))
	}
}

// follows reports whether a lane is a copy of the pointer in question.
func (p *pair) follows(l exec.Lane) *smt.Term {
	if l.Prov == nil {
		return p.B.False()
	}
	return p.B.And(p.B.Not(l.Poison), p.World.HasTag(l.Prov, p.inquiry.tag))
}

// mark is shown each value as it is defined. It tags the pointer in question, and moves it in the second run.
func (r *run) mark(v llvm.Value, result exec.Value) exec.Value {
	q, b := r.pair.inquiry, r.B
	if q == nil || v != q.Value {
		return result
	}
	return result.Each(func(l exec.Lane) exec.Lane {
		chosen := b.True()
		if q.which != nil {
			chosen = b.Eq(q.which, b.BV(16, uint64(len(q.births[r]))))
		}
		if q.Kind == escape.Allocation {
			chosen = b.And(chosen, r.World.IsLocal(r.BlockOf(l)))
		}
		l.Prov = b.Ite(chosen, r.World.Provenance(r.BlockOf(l), q.tag), l.Prov)
		born := birth{cond: b.And(r.Path.Cond, chosen), pointer: l}
		if q.Kind == escape.Loaded {
			born.home = &r.Touches[len(r.Touches)-1]
		}
		q.births[r] = append(q.births[r], born)
		return r.Pick(chosen, r.Shifted(l), l)
	})
}

// captureProblem completes a problem whose obligations hold wherever excused does.
func (p *pair) captureProblem(segment semantics.Segment, excused *smt.Term) *semantics.Problem {
	b := p.B
	segment.Undefined = b.Or(excused, p.src.Exceeded)
	for _, in := range p.Inputs {
		p.Approximate(b.Or(in.Undef...), "the only witness found needs an argument that is undef")
	}
	p.ApproximateAs(semantics.SourceLicence, p.OrFalse(p.src.asserted["captures"]), "!captures is not modelled, and may rule out the witness")
	problem := &semantics.Problem{Scope: p.scope, Segment: segment, Bound: p.bound(),
		Inputs: p.inputVars(), Lemma: p.sharpen, Wishes: p.wishes}
	if problem.Bound != nil {
		problem.Bound.Exceeded = b.And(problem.Bound.Exceeded, b.Not(excused))
	}
	// Both runs place their objects alike, so where they lie is no approximation.
	problem.Approximations = slices.DeleteFunc(p.Approximations, func(a semantics.Approximation) bool {
		return a.Cause == semantics.Placement
	})
	return problem
}

// perform runs the function for a question about a pointer.
func (r *run) perform() {
	r.runWhole()
	r.EndIdleLoops()
}
