package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// pair is what the two runs of one encoding share.
type pair struct {
	b *smt.Builder
	variant
	src, tgt  *run
	freeSteps int
	induction *induction // nil if loops are only unrolled
	inquiry   *inquiry   // set if the runs answer a question about escape

	inputs         []input
	flags, numbers []*smt.Term // variables to shrink in a counterexample
	addresses      []*smt.Term // the variables for pointers from outside
	assume         *smt.Term
	symbolicScale  *smt.Term
	exceptionType  *llvm.Type
	throws         uint64 // how many exceptions have been made
	obligations    []semantics.Obligation
	approximations []semantics.Approximation
	doubts         []semantics.Approximation // see unmodelled
	comparisons    int
	floats         floatState
	openStreams    []streamUse
	plain          func(*smt.Term) *smt.Term

	world        *memory.World
	casts        map[[2]uint32]*smt.Func
	skolems      []*smt.Term
	initialisers map[memory.ID]llvm.Value
	odrConstants []memory.ID
	labels       map[string]*smt.Term
	labelOrder   []*smt.Term
	sharedByte   skolem
	spares       []memory.Spare
	axioms       []*smt.Term
	probes       []failedProbe
	shown        []memory.ID // the unnamed blocks in a counterexample
	structures   map[string]string
	aliasing     *aliasing
	matches      []match
	errno        *smt.Term // see errnoBlock

	usesAtomics    *smt.Term // some side performs an ordered atomic operation
	loadsUnordered bool      // some side has an unordered load
	callsUnwinder  bool      // some side calls _Unwind_Resume
}

func newPair(b *smt.Builder, src, tgt *llvm.Function, v variant) *pair {
	p := &pair{b: b, variant: v, assume: b.True(), usesAtomics: b.False(), freeSteps: maxFreeSteps, exceptionType: exceptionTypeOf(src, tgt),
		initialisers: map[memory.ID]llvm.Value{}, labels: map[string]*smt.Term{}, casts: map[[2]uint32]*smt.Func{}, structures: map[string]string{}}
	p.src, p.tgt = p.newRun(src, v.SrcUnroll), p.newRun(tgt, v.TgtUnroll)
	p.plain = p.plainRewriter()
	p.loadsUnordered = p.src.contents.loadsUnordered || p.tgt.contents.loadsUnordered
	p.callsUnwinder = src.HasInstr(p.isUnwinder) || tgt.HasInstr(p.isUnwinder)
	p.layOutMemory(src, tgt)
	p.pairAllocations()
	return p
}

func (p *pair) runs() [2]*run { return [2]*run{p.src, p.tgt} }

// countTrue returns how many of the conditions hold.
func (p *pair) countTrue(conditions []*smt.Term) *smt.Term {
	const width = 16
	n := p.b.BV(width, 0)
	for _, c := range conditions {
		n = p.b.Add(n, p.b.ZExt(p.b.FromBool(c), width))
	}
	return n
}

// require adds an obligation.
func (p *pair) require(failure string, holds *smt.Term) {
	if !holds.IsTrue() {
		p.obligations = append(p.obligations, semantics.Obligation{Failure: failure, Holds: holds})
	}
}

// approximate says that where used holds, a counterexample may be spurious.
func (p *pair) approximate(used *smt.Term, reason string) {
	p.approximateAs(semantics.Other, used, reason)
}

// approximateAs is approximate for a cause that some strategy can lift.
func (p *pair) approximateAs(cause semantics.Cause, used *smt.Term, reason string) {
	if !used.IsFalse() {
		p.approximations = append(p.approximations, semantics.Approximation{Used: used, Reason: reason, Cause: cause})
	}
}

// unmodelled says that where cond holds, the target may be worse than it is
// encoded. That stands in the way of a proof, but not of another failure.
func (p *pair) unmodelled(cond *smt.Term, reason string) {
	if !cond.IsFalse() {
		p.doubts = append(p.doubts, semantics.Approximation{Used: cond, Reason: reason})
	}
}

// exit merges the ways of returning, or of unwinding. Its path is dead if there is none.
func (r *run) exit(ways []arrival, t *llvm.Type) arrival {
	if len(ways) == 0 {
		a := arrival{r.state, []value{r.poisonValue(t)}}
		a.path = rootPath(r.b).and(r.b, r.b.False())
		return a
	}
	return r.merge(ways)
}

func (r *run) returned() arrival { return r.exit(r.returns, r.top.Sig.Elem) }
func (r *run) unwound() arrival  { return r.exit(r.unwinds, r.exceptionType) }

// refinement encodes the claim that the target refines the source.
func (p *pair) refinement() *semantics.Problem {
	p.bindInputs()
	p.src.runFunction()
	p.tgt.runFunction()
	p.compareRuns()
	legal := p.legalPlaces()
	problem := &semantics.Problem{Scope: p.scope, Segment: p.segment(), Bound: p.bound(), Inputs: p.inputVars(), Lemma: p.sharpenAliasing}
	problem.Legal, problem.Approximations = legal, p.approximations
	problem.Explain, problem.Wishes, problem.Typical = p.explain, p.wishes, p.typical()
	return problem
}

// bindInputs checks that the two sides take the same arguments, and makes them.
func (p *pair) bindInputs() {
	p.compareSignatures()
	for _, param := range p.src.top.Params {
		p.inputs = append(p.inputs, p.newInput(param))
	}
}

func (r *run) runFunction() {
	r.nameNodes()
	r.enter(r.inputs)
	r.runBody()
}

// compareRuns adds the obligations that need both runs to be complete.
func (p *pair) compareRuns() {
	b, tgt := p.b, p.tgt
	p.requireSameFloatEnvironment()
	earlier := p.obligations
	p.obligations = nil
	for _, h := range tgt.hazards {
		p.require("target has undefined behaviour where the source has none", b.Not(h.cond))
	}
	p.obligations = append(p.obligations, earlier...)
	p.compareOutcomes()
	p.requireRaceFreedom()
	p.requireExposures()
	p.excuseRoundTrips()
	p.requireConvergence()
	p.requireNoRepeats()
	p.requireInvariantRegions()
	p.requireOneAddressSpace()
	p.requireInitializes()
	p.requireInlineTransfers()
	p.doubtVolatileLoads()
	p.doubtPadding()
	p.requireOddAccesses()
	p.requireClaims()
	p.requireSanitizedReads()
	p.requireKnownConstants()
	p.requireNoDoubt()
}

// compareOutcomes checks that the target performs the source's events, and ends as it does.
func (p *pair) compareOutcomes() {
	b, src, tgt := p.b, p.src, p.tgt
	for _, c := range src.interactions {
		if c.isEvent {
			performed := b.Implies(c.before.path.cond, b.Or(c.matched, tgt.exceeded))
			p.require("target leaves out a "+c.what, performed)
			if len(src.interactions) > 1 || c.has(willReturn|noUnwind) {
				p.doubtOrder(c, b.Not(performed))
			}
		}
	}
	for _, end := range [...]struct {
		exit func(*run) arrival
		verb string
		dead llvm.AttrKind
	}{{(*run).returned, "return", llvm.AttrDeadOnReturn}, {(*run).unwound, "unwind", llvm.AttrDeadOnUnwind}} {
		from, to := end.exit(src), end.exit(tgt)
		p.require("target does not "+end.verb+" where the source does", b.Implies(from.path.cond, b.Or(to.path.cond, tgt.exceeded)))
		p.require("target does "+end.verb+" where the source does not", b.Implies(to.path.cond, from.path.cond))
		p.compareExits(from, to, end.dead)
	}
}

// requireNoDoubt turns what is unmodelled into obligations that never refute.
func (p *pair) requireNoDoubt() {
	if len(p.doubts) == 0 {
		return
	}
	b, others := p.b, p.b.True()
	for _, o := range p.obligations {
		others = b.And(others, o.Holds)
	}
	for _, d := range p.doubts {
		p.require(d.Reason, b.Not(d.Used))
		p.approximate(b.And(d.Used, others), d.Reason)
	}
}

func (p *pair) segment() semantics.Segment {
	s := semantics.Segment{
		Assume: p.assume, Choices: p.sourceChoices(), Obligations: p.obligations,
		Late: slices.Clone(p.skolems), Undefined: p.b.Or(p.src.undefined(), p.src.exceeded),
	}
	for _, c := range p.tgt.choices {
		if c.v.Marked() {
			s.Late = append(s.Late, c.v)
		}
	}
	return s
}

func (p *pair) inputVars() []*smt.Term {
	vars := slices.Concat(p.flags, p.numbers)
	for _, c := range p.tgt.choices[:min(len(p.tgt.choices), 16)] {
		if c.v.Sort() != smt.Bool {
			vars = append(vars, c.v)
		}
	}
	return vars
}
