package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// A question about escape follows one tag. One run shows the routes by which
// the tagged pointer itself gets out (capture_route.go), and two runs show
// whether anything depends on its address (capture_twin.go).

// Pointers lists the pointers of f that [CapturePlan] can be asked about.
func Pointers(f *llvm.Function) []escape.Pointer {
	r := &run{pair: &pair{}, frame: newFrame(f), top: f}
	r.src, r.tgt = r, r
	return escape.Pointers(f, func(in *llvm.Instr) bool { return in.Op == llvm.OpAlloca || r.allocator(in) != nil })
}

// CapturePlan returns the stages that decide the claim that a component is not
// captured. A counterexample to it is a witness of the capture.
func CapturePlan(q escape.Question, o Options) semantics.Plan {
	plan := captureStages(q, o, semantics.Exact, (*pair).routeProblem)
	if needsTwin(q, o) {
		plan = append(plan, semantics.Stage{Also: captureStages(q, o, semantics.Exact, (*pair).twinProblem)})
	}
	return plan
}

func needsTwin(q escape.Question, o Options) bool {
	return (q.Component == escape.Address || q.Component == escape.AddressIsNull) && !o.CaptureRules.Exempt(q.Pointer)
}

func captureStages(q escape.Question, o Options, scope semantics.Scope, encode func(*pair) *semantics.Problem) semantics.Plan {
	rules := o.CaptureRules
	// What a callee's captures(...) says of it is true under either rule set.
	o.CaptureRules = escape.LangRef
	variants := []variant{{Options: o}}
	if hasLoop(q.Func) {
		variants = unrollings(o)
	}
	for i := range variants {
		variants[i].scope = scope
	}
	if hasLoop(q.Func) && scope != semantics.ProvesOnly {
		// Most witnesses need neither undef nor a third iteration.
		quick := variant{Options: Options{SrcUnroll: 1, TgtUnroll: 1, NoUndefInput: true, NoPoisonInput: true}, scope: semantics.RefutesOnly}
		variants = slices.Insert(variants, 0, quick)
	}
	var plan semantics.Plan
	for i, v := range variants {
		plan = append(plan, semantics.Stage{Share: 1 / float64(min(len(variants)-i, 2)), Encode: func(b *smt.Builder) (_ *semantics.Problem, err error) {
			defer recoverRefusal(&err)
			p := newPair(b, q.Func, q.Func, v)
			p.ask(q, rules)
			return encode(p), nil
		}})
	}
	return plan
}

// withCaptures completes the plan of a pair, which main makes, by the
// components that the target newly promises not to capture.
func withCaptures(src, tgt *llvm.Function, o Options, main func() semantics.Plan) semantics.Plan {
	if !src.Sig.Equal(tgt.Sig) {
		return main()
	}
	questions := openPromises(src, tgt, o)
	if identicalButCaptures(src, tgt) {
		plan := semantics.Plan{{Encode: func(*smt.Builder) (*semantics.Problem, error) { return &semantics.Problem{}, nil }}}
		for _, q := range questions {
			plan = append(plan, semantics.Stage{Also: CapturePlan(q, o.judging(q.Value.(*llvm.Param)))})
		}
		if len(questions) == 0 {
			return plan
		}
		// As one stage, it can be followed by others if a claim stays unknown.
		return semantics.Plan{{Derive: func() ([]semantics.Lemma, semantics.Plan) { return nil, plan }}}
	}
	// The pair's own encoding follows the tags, which leaves the address rule.
	// A witness counts only if the source is defined on it.
	plan := append(main(), initializesClaims(src, tgt, o)...)
	for _, q := range questions {
		o := o.judging(q.Value.(*llvm.Param))
		if ours := (escape.Question{Pointer: escape.ArgumentOf(src.Params[q.Value.(*llvm.Param).ID]), Component: q.Component}); needsTwin(q, o) {
			plan = append(plan, semantics.Stage{Also: slices.Concat(
				captureStages(q, o, semantics.ProvesOnly, (*pair).twinProblem),
				captureStages(ours, o, semantics.RefutesOnly, (*pair).twinProblem))})
		}
	}
	return plan
}

// judging returns the options under which a parameter's promise is decided.
// D97924 cannot state one that allows some components, so the LangRef decides it.
func (o Options) judging(param *llvm.Param) Options {
	if promise := escape.Allowed(param.Attrs); escape.D97924.Coarsen(promise) != promise {
		o.CaptureRules = escape.LangRef
	}
	return o
}

// openPromises lists what only the target rules out, and its uses alone do not.
func openPromises(src, tgt *llvm.Function, o Options) []escape.Question {
	var open []escape.Question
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
			if c != escape.Whole && c.Exceeds(bound, after) {
				open = append(open, escape.Question{Pointer: escape.ArgumentOf(param), Component: c})
			}
		}
	}
	return open
}

// inquiry is a question that is being encoded.
type inquiry struct {
	escape.Question
	rules  escape.Rules
	tag    memory.Tag
	which  *smt.Term // the execution that makes the pointer, if its instruction is in a loop
	births map[*run][]birth
	routes []route
	twin   *twin // nil unless there are two runs
}

// birth is a point at which the pointer may come to be.
type birth struct {
	cond    *smt.Term
	pointer lane
	home    *touch // where a loaded pointer lay
}

// ask sets up a question and the inputs of the function.
func (p *pair) ask(q escape.Question, rules escape.Rules) {
	p.inquiry = &inquiry{Question: q, rules: rules, tag: memory.Tag(len(q.Func.Params) + 1), births: map[*run][]birth{}}
	if len(q.Func.Params) >= memory.MaxTag {
		p.src.unsupported("a function of more than %d parameters", memory.MaxTag-1)
	}
	p.compareSignatures()
	for _, param := range q.Func.Params {
		in := p.newInput(param)
		if param == q.Value {
			p.inquiry.tag = tagOf(param)
			for i := range in.value {
				in.value[i].poison, in.undef[i] = p.b.False(), p.b.False()
			}
		}
		p.inputs = append(p.inputs, in)
	}
	if in, ok := q.Value.(*llvm.Instr); ok && p.src.loops.Of(in.Parent.Index) != nil {
		p.inquiry.which = p.b.Var("iteration", smt.BV(16))
	}
}

// follows reports whether a lane is a copy of the pointer in question.
func (p *pair) follows(l lane) *smt.Term {
	if l.prov == nil {
		return p.b.False()
	}
	return p.b.And(p.b.Not(l.poison), p.world.HasTag(l.prov, p.inquiry.tag))
}

// mark is shown each value as it is defined. It tags the pointer in question, and moves it in the second run.
func (r *run) mark(v llvm.Value, result value) value {
	q, b := r.inquiry, r.b
	if q == nil || v != q.Value {
		return result
	}
	return result.each(func(l lane) lane {
		chosen := b.True()
		if q.which != nil {
			chosen = b.Eq(q.which, b.BV(16, uint64(len(q.births[r]))))
		}
		if q.Kind == escape.Allocation {
			chosen = b.And(chosen, r.world.IsLocal(r.blockOf(l)))
		}
		l.prov = b.Ite(chosen, r.world.Provenance(r.blockOf(l), q.tag), l.prov)
		born := birth{cond: b.And(r.path.cond, chosen), pointer: l}
		if q.Kind == escape.Loaded {
			born.home = &r.touches[len(r.touches)-1]
		}
		q.births[r] = append(q.births[r], born)
		return r.pick(chosen, r.shifted(l), l)
	})
}

// perform runs the function. A loop that provably spins does not count as passing the bound.
func (r *run) perform() {
	r.runFunction()
	visits := map[*llvm.Block]int{}
	for i, s := range r.steps {
		block := s.instr.Parent
		if s.instr != block.Instrs[0] {
			continue
		}
		if visits[block]++; visits[block] != 2 || !r.headsIdleLoop(block) {
			continue
		}
		r.exceeded = r.b.And(r.exceeded, r.b.Not(s.cond))
		latches := slices.DeleteFunc(slices.Clone(r.graph.Preds(block.Index)), func(from int) bool { return !r.graph.IsBackEdge(from, block.Index) })
		if r.promised.has(mustProgress) || !slices.ContainsFunc(latches, func(from int) bool { return !r.fn.Blocks[from].Terminator().PromisesProgress() }) {
			r.hazards = append(r.hazards, hazard{s.cond, "a loop that must make progress makes none", i})
		}
	}
}

// headsIdleLoop reports whether a block heads an outermost loop that changes
// nothing, so that a run which gets back to it stays in the loop.
func (f *frame) headsIdleLoop(header *llvm.Block) bool {
	loop := f.loops.Of(header.Index)
	return loop != nil && loop.Parent == nil && loop.Header == header.Index && !slices.ContainsFunc(loop.Blocks, func(block int) bool {
		return !f.graph.Dominates(header.Index, block) || slices.ContainsFunc(f.fn.Blocks[block].Instrs, func(in *llvm.Instr) bool {
			changes := []llvm.Op{llvm.OpPhi, llvm.OpFreeze, llvm.OpStore, llvm.OpAlloca, llvm.OpVAArg}
			return slices.Contains(changes, in.Op) || in.Call != nil || isOrdered(in)
		})
	})
}

// captureProblem completes a problem whose obligations hold wherever excused does.
func (p *pair) captureProblem(segment semantics.Segment, excused *smt.Term) *semantics.Problem {
	b := p.b
	segment.Undefined = b.Or(excused, p.src.exceeded)
	for _, in := range p.inputs {
		p.approximate(b.Or(in.undef...), "the only witness found needs an argument that is undef")
	}
	p.approximate(p.orFalse(p.src.claimed["captures"]), "!captures is not modelled, and may rule out the witness")
	problem := &semantics.Problem{Scope: p.scope, Segment: segment, Bound: p.bound(), Inputs: p.inputVars(), Sharpen: p.sharpen, Wishes: p.wishes}
	if problem.Bound != nil {
		problem.Bound.Exceeded = b.And(problem.Bound.Exceeded, b.Not(excused))
	}
	// Both runs place their objects alike, so where they lie is no approximation.
	problem.Approximations = slices.DeleteFunc(p.approximations, func(a semantics.Approximation) bool { return a.Reason == placementReason })
	return problem
}

// misplaced is the condition under which the run's own blocks overlap others.
func (r *run) misplaced() *smt.Term {
	if r.inspected.IsFalse() {
		return r.b.False()
	}
	return r.b.Not(r.b.And(r.mem.Placement()...))
}
