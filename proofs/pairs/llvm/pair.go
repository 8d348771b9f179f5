// Package llvm decides whether one function of LLVM IR refines another, and what a function does with a pointer.
//
// It builds a product program from two runs of the executor in semantics/llvm. The source runs
// first, and its callees may do anything. The target's environment then answers from the source's
// record, so that code which a pass left alone gives the same terms on both sides (side.go).
// [Goal] returns the tree of claims that the prover decides. Functions must have passed llvm.Verify.
package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// pair is the two runs of one encoding, and what is known of how they correspond.
type pair struct {
	*exec.Context
	variant
	src, tgt  *run
	induction *induction // nil if loops are only unrolled
	inquiry   *inquiry   // set if the runs answer a question about escape

	obligations []semantics.Obligation
	matches     []match
	performed   map[*exec.Interaction]*smt.Term // for an event of the source: the target performs it too
	taken       map[*exec.Interaction]*smt.Term // for a query of the source: a call of the target has its answer
	requests    map[*exec.Object]request        // the source's heap allocations
	openStreams []exec.StreamUse
	floats      floatPairing
	aliasing    *aliasing

	plain        func(*smt.Term) *smt.Term // see plainRewriter
	comparisons  int
	skolems      []*smt.Term
	sharedByte   skolem
	probes       []failedProbe
	readTogether []exec.Value // the target's bytes in each linked range; see readings
	keepsSets    []*smt.Term  // for each comparison of memory in an excerpt, that storesSetAgain is false
	spares       []memory.Spare
	axioms       []*smt.Term
	claimed      []exec.Touch        // the loads that state the claims of an excerpt
	resumed      [2]*memory.Contents // see resume
	escaping     []memory.ID         // the allocas of an excerpt that escape anywhere in the whole function
}

func newPair(b *smt.Builder, src, tgt *llvm.Function, v variant) *pair {
	settings := v.Settings()
	settings.VScale, settings.Pins = v.vscale, v.pins
	if v.excerpt != nil {
		settings.Wholes, settings.UndefMemory = v.excerpt.functions[:], v.excerpt.Undef && v.excerpt.picks != onePick
		settings.ExactRoundTrips, settings.StartsBare, settings.BareMemory = true, v.excerpt.MakesPointers, v.excerpt.BareMemory
	}
	p := &pair{
		Context: exec.NewContext(b, settings, src, tgt), variant: v,
		performed: map[*exec.Interaction]*smt.Term{}, taken: map[*exec.Interaction]*smt.Term{}, requests: map[*exec.Object]request{},
	}
	p.src, p.tgt = p.newSide(source), p.newSide(target)

	// A proof needs every encoded behaviour of the source to be one that a compiler may give it,
	// and every behaviour of the target to be encoded.
	p.src.NotesLicences, p.src.Folds, p.src.TrustsCallees, p.src.ExcusesMisses = true, true, true, true
	p.tgt.OverApproximates = true
	p.src.Unroll, p.tgt.Unroll = v.SrcUnroll, v.TgtUnroll
	p.src.FindsHangs, p.tgt.FindsHangs = v.findsHangs && !v.boundIsGiven, v.findsHangs

	p.plain = p.plainRewriter()
	p.LayOutMemory(p.compareGlobal)
	p.limitPicks()
	p.pairAllocations()
	return p
}

func (p *pair) sides() [2]*run { return [2]*run{p.src, p.tgt} }

// countTrue returns how many of the conditions hold.
func (p *pair) countTrue(conditions []*smt.Term) *smt.Term {
	const width = 16
	n := p.B.BV(width, 0)
	for _, c := range conditions {
		n = p.B.Add(n, p.B.ZExt(p.B.FromBool(c), width))
	}
	return n
}

// require adds an obligation.
func (p *pair) require(failure string, holds *smt.Term) {
	if !holds.IsTrue() {
		p.obligations = append(p.obligations, semantics.Obligation{Failure: failure, Holds: holds})
	}
}

// refinement encodes the claim that the target refines the source.
func (p *pair) refinement() *semantics.Problem {
	p.bindInputs()
	p.src.runWhole()
	p.tgt.runWhole()
	p.compareRuns()
	legal := p.legalPlaces()
	problem := &semantics.Problem{Scope: p.scope, Segment: p.segment(), Bound: p.bound(), Inputs: p.inputVars(), Lemma: p.sharpenAliasing}
	problem.Legal, problem.Approximations = legal, p.Approximations
	problem.Explain, problem.Wishes, problem.Typical = p.explain, p.wishes, p.typical()
	return problem
}

// bindInputs checks that the two sides take the same arguments, and makes them.
func (p *pair) bindInputs() {
	p.compareSignatures()
	p.src.MakeInputs()
}

// runWhole executes one side. The source must go first.
func (r *run) runWhole() {
	r.nameNodes()
	r.RunFunction()
}

// compareRuns adds the obligations that need both runs to be complete.
func (p *pair) compareRuns() {
	b, tgt := p.B, p.tgt
	p.requireSameFloatEnvironment()
	earlier := p.obligations
	p.obligations = nil
	for _, h := range tgt.UBConditions {
		p.require("target has undefined behaviour where the source has none", b.Not(h.Cond))
	}
	p.obligations = append(p.obligations, earlier...)
	p.compareOutcomes()
	p.requireRaceFreedom()
	p.requireExposures()
	p.excuseRoundTrips()
	p.doubtBareSteps()
	p.requireConvergence()
	p.requireNoRepeats()
	p.requireInvariantRegions()
	p.requireOneAddressSpace()
	p.requireSameSpaces()
	p.doubtSpacesOfGPU()
	p.requireExternalState()
	p.requireInitializes()
	p.requireDeadWrites()
	p.requireInlineTransfers()
	p.doubtVolatileLoads()
	p.doubtPadding()
	p.requireOddAccesses()
	p.requireAssertions()
	p.requireSameScopes()
	p.requireSameCasts()
	p.requireSanitizedReads()
	p.requireNoDoubt()
}

// compareOutcomes checks that the target performs the source's events, and ends as it does.
func (p *pair) compareOutcomes() {
	b, src, tgt := p.B, p.src, p.tgt
	for _, c := range src.Interactions {
		if c.IsEvent {
			performed := b.Implies(c.Before.Path.Cond, b.Or(p.OrFalse(p.performed[c]), tgt.Exceeded))
			p.require("target leaves out a "+c.What, performed)
			if len(src.Interactions) > 1 || c.Has(exec.WillReturn|exec.NoUnwind) {
				p.doubtOrder(c, b.Not(performed))
			}
		}
	}
	for _, end := range [...]struct {
		exit func(*run) exec.Arrival
		verb string
		dead llvm.AttrKind
	}{{(*run).Returned, "return", llvm.AttrDeadOnReturn}, {(*run).Unwound, "unwind", llvm.AttrDeadOnUnwind}} {
		from, to := end.exit(src), end.exit(tgt)
		p.require("target does not "+end.verb+" where the source does", b.Implies(from.Path.Cond, b.Or(to.Path.Cond, tgt.Exceeded)))
		p.require("target does "+end.verb+" where the source does not", b.Implies(to.Path.Cond, from.Path.Cond))
		p.compareExits(from, to, end.dead)
	}
}

// requireNoDoubt turns what is unmodelled into obligations that never refute.
func (p *pair) requireNoDoubt() {
	if len(p.Doubts) == 0 {
		return
	}
	b, others := p.B, p.B.True()
	for _, o := range p.obligations {
		others = b.And(others, o.Holds)
	}
	for _, d := range p.Doubts {
		p.require(d.Reason, b.Not(d.Used))
		p.Approximate(b.And(d.Used, others), d.Reason)
	}
}

func (p *pair) segment() semantics.Segment {
	s := semantics.Segment{
		Assume: p.Assume, Choices: p.sourceChoices(), Obligations: p.obligations,
		Late: slices.Clone(p.skolems), Undefined: p.B.Or(p.src.Undefined(), p.src.Exceeded),
	}
	for _, c := range p.tgt.Choices {
		if c.Var.Marked() {
			s.Late = append(s.Late, c.Var)
		}
	}
	return s
}

func (p *pair) inputVars() []*smt.Term {
	vars := slices.Concat(p.Flags, p.Numbers)
	for _, c := range p.tgt.Choices[:min(len(p.tgt.Choices), 16)] {
		if c.Var.Sort() != smt.Bool {
			vars = append(vars, c.Var)
		}
	}
	return vars
}
