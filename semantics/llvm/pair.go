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
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// pair is the two runs of one encoding, and what is known of how they correspond.
type pair struct {
	*Context
	variant
	src, tgt  *run
	induction *induction // nil if loops are only unrolled
	inquiry   *inquiry   // set if the runs answer a question about escape

	obligations []semantics.Obligation
	matches     []match
	performed   map[*interaction]*smt.Term // for an event of the source: the target performs it too
	requests    map[*instance]request      // the source's heap allocations
	openStreams []streamUse
	floats      floatPairing
	aliasing    *aliasing

	plain        func(*smt.Term) *smt.Term // see plainRewriter
	comparisons  int
	skolems      []*smt.Term
	sharedByte   skolem
	probes       []failedProbe
	spares       []memory.Spare
	axioms       []*smt.Term
	odrConstants []memory.ID
}

func newPair(b *smt.Builder, src, tgt *llvm.Function, v variant) *pair {
	settings := v.Settings()
	settings.vscale, settings.pins = v.vscale, v.pins
	p := &pair{
		Context: newContext(b, settings, src, tgt), variant: v,
		performed: map[*interaction]*smt.Term{}, requests: map[*instance]request{},
	}
	p.src, p.tgt = p.newSide(source), p.newSide(target)

	// A proof needs every encoded behaviour of the source to be one that a compiler may give it,
	// and every behaviour of the target to be encoded.
	p.src.notesLicences, p.src.folds, p.src.trustsCallees, p.src.excusesMisses = true, true, true, true
	p.tgt.overApproximates = true
	p.src.unroll, p.tgt.unroll = v.SrcUnroll, v.TgtUnroll
	p.src.findsHangs, p.tgt.findsHangs = v.findsHangs && !v.boundIsGiven, v.findsHangs

	p.plain = p.plainRewriter()
	p.layOutMemory(p.compareGlobal)
	p.pairAllocations()
	return p
}

func (p *pair) sides() [2]*run { return [2]*run{p.src, p.tgt} }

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

// refinement encodes the claim that the target refines the source.
func (p *pair) refinement() *semantics.Problem {
	p.bindInputs()
	p.src.runWhole()
	p.tgt.runWhole()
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
	p.src.makeInputs()
}

// runWhole executes one side. The source must go first.
func (r *run) runWhole() {
	r.nameNodes()
	r.runFunction()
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
			performed := b.Implies(c.before.path.cond, b.Or(p.orFalse(p.performed[c]), tgt.exceeded))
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
