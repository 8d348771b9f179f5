// Package mir relates two RISC-V machine functions, each of which package rvv
// runs, and returns the goal that decides whether the target refines the source.
//
// A pair is encoded in two ways. In step, the functions form a product program
// (Barthe, Crespo and Kunz, "Relational Verification Using Product Programs",
// FM 2011): they meet at the cuts that package product finds, share their memory and
// cross-lane results, and are compared at one symbolic lane. That proves, for every
// VLEN and any number of iterations. Apart, each runs on its own with exact arithmetic and unrolled
// loops. That finds counterexamples. What later passes read but no run shows,
// such as the function's header, is compared as text.
package mir

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// Options chooses among readings and bounds. The zero Options is the default.
type Options struct {
	// Unroll is how many back edges a search for a counterexample follows; 0 means 2.
	Unroll int
	// AnyVL lets a core pick any vl that the specification allows for an AVL
	// between VLMAX and 2*VLMAX. Without it, vl is the lesser of AVL and VLMAX.
	AnyVL bool
}

const defaultUnroll = 2

// Goal returns what decides the claim that function to of tgt refines function from of src.
func Goal(src, tgt *mir.Module, from, to *mir.Function, options Options) goal.Goal {
	p := &planner{options: options, signature: src.Signature(from)}
	p.src, p.tgt = rvv.NewCode(src, from, releaseOf(src, tgt)), rvv.NewCode(tgt, to, releaseOf(tgt, src))
	err := errors.Join(admit(src, p.src), admit(tgt, p.tgt))
	if err == nil {
		err = cmp.Or(p.changedIR(src, tgt), p.changedTable(), p.changedMetadata(src, tgt))
	}
	if err != nil {
		return goal.Open{Reason: err}
	}
	if from.String() == to.String() && (p.src.Release < 20) == (p.tgt.Release < 20) {
		return goal.Trusted{Trust: goal.Identical}
	}
	for _, s := range []*rvv.Code{p.src, p.tgt} {
		if !s.IsSSA() {
			return goal.Open{Reason: s.Refuse("Machine IR that is not in SSA form")}
		}
	}
	shareCSRUse(&p.src.CSRs, &p.tgt.CSRs)
	p.findKeptRegisters()
	p.fitWidestLane()
	offers := goal.Offers{}
	offers.Encode(goal.InStep, p.inStep(variant{}))
	offers.Encode(goal.InStepDetailed, p.inStep(variant{detailed: true}))
	offers.Encode(goal.InStepGuessing, p.inStep(variant{guesses: true}))
	offers.Encode(goal.InStepWidening, p.inStep(variant{widens: true}))
	if refusal := p.whyOnlyInStep(); refusal != nil {
		p.needsStep = true
		offers.Add(goal.Refusal, goal.Open{Reason: refusal})
	}
	p.offerSearches(offers)
	goals := goal.All{goal.Machine.Arrange(offers)}
	if err := p.newFault(src, tgt); err != nil {
		return append(goals, goal.Open{Reason: err})
	}
	if flagged := p.tgt.Find(func(in *mir.Instr) bool { return len(rvv.PoisonFlags(in)) > 0 }); flagged != nil {
		goals = append(goals, p.flagsHold(flagged))
	}
	return goals
}

// whyOnlyInStep returns the refusal for a pair that running apart cannot prove, or nil.
func (p *planner) whyOnlyInStep() error {
	isCall := func(in *mir.Instr) bool { return in.IsCall() || rvv.IsCallFrame(in) }
	if side, in := p.find(isCall); in != nil {
		call := cmp.Or(side.Find((*mir.Instr).IsCall), in)
		return side.RefuseAt(call.Pos, rvv.NotInStep, call.Opcode)
	}
	if side, in := p.find(func(in *mir.Instr) bool { return p.src.PointerSetBy(in) != "" }); in != nil {
		name := map[mir.Reg]string{"$x2": "stack", "$x3": "global", "$x4": "thread", "$x8": "frame", "$x9": "base"}[side.PointerSetBy(in)]
		return side.RefuseAt(in.Pos, rvv.NotInStep, "a change of the "+name+" pointer")
	}
	if side, in := p.find(rvv.IsAnnotated); in != nil {
		return side.RefuseAt(in.Pos, rvv.NotInStep, "an annotated "+in.Opcode)
	}
	return nil
}

// find returns the first instruction that passes a test, in the source or else in the target, and its side.
func (p *planner) find(test func(*mir.Instr) bool) (*rvv.Code, *mir.Instr) {
	if in := p.src.Find(test); in != nil {
		return p.src, in
	}
	return p.tgt, p.tgt.Find(test)
}

// flagsHold returns the goal that the target's flags, of which one is given, make no more poison than the source's.
// A pair with a flag, as in `%2:gpr = nsw ADD %0, %1`, is thus proved twice: with the flags ignored, the values
// must agree, and with a broken flag giving poison, the target may show poison only where the source does.
func (p *planner) flagsHold(first *mir.Instr) goal.Goal {
	offers := goal.Offers{}
	offers.Encode(goal.InStep, p.inStep(variant{comparesPoison: true}))
	offers.Encode(goal.InStepDetailed, p.inStep(variant{comparesPoison: true, detailed: true}))
	offers.Encode(goal.InStepWidening, p.inStep(variant{comparesPoison: true, widens: true}))
	if !p.needsStep {
		offers.Encode(goal.Apart, p.flagsApart)
	}
	offers.Add(goal.Refusal, goal.Open{
		Reason: p.tgt.RefuseAt(first.Pos, "a flag such as %s, unless it can be shown to follow from the source's flags,",
			rvv.PoisonFlags(first)[0]),
	})
	return goal.MachineFlags.Arrange(offers)
}

func (p *planner) flagsApart(b *smt.Builder) (*semantics.Problem, error) {
	problem, err := p.encodeApart(b, 0, p.backEdges(), provingFlags)
	if errors.Is(err, rvv.ErrNeedsVLEN) {
		problem, err = p.encodeApart(b, p.signature.MinVLEN, p.backEdges(), provingFlags)
		if err == nil {
			problem.Bound = alsoBounded(problem.Bound, p.onlyAt(b, p.signature.MinVLEN))
		}
	}
	return problem, err
}

// backEdges returns how many back edges a run apart follows.
func (p *planner) backEdges() int {
	if len(p.src.CFG.Headers())+len(p.tgt.CFG.Headers()) == 0 {
		return 0
	}
	return cmp.Or(max(p.options.Unroll, 0), defaultUnroll)
}

// offerSearches offers the encodings that run the two sides apart.
func (p *planner) offerSearches(offers goal.Offers) {
	least, backEdges := p.signature.MinVLEN, p.backEdges()
	at := func(vlen, backEdges int) { offers.Encode(goal.Apart, p.apart(vlen, backEdges)) }
	offers.Add(goal.Apart, p.preferNarrow(0))
	at(least, 0)
	at(2*least, 0)
	if backEdges > 0 {
		// Most wrong loops show it in their second iteration at the least VLEN, which is much the cheapest search.
		for _, n := range slices.Compact([]int{1, backEdges}) {
			at(least, n)
		}
		offers.Add(goal.Apart, p.preferNarrow(backEdges))
		at(2*least, backEdges)
	}
	offers.Encode(goal.LongVectors, p.apartWhenLong(backEdges))
}

// planner holds what all encodings of one pair share.
type planner struct {
	options   Options
	signature mir.Signature
	src, tgt  *rvv.Code
	// kept lists the register units that either function writes and that the calling convention has it keep for its caller.
	kept []int
	// lanesInFull is set once an encoding has turned out to need a fixed VLEN.
	lanesInFull bool
	// needsStep is set if either side makes a call, sets a pointer such as sp or has an annotation, so that runs apart cannot prove.
	needsStep bool
}

// releaseOf returns the newest release that could have written both modules, or else the newest for m.
func releaseOf(m, other *mir.Module) mir.Release {
	if both := min(m.Newest, other.Newest); both >= max(m.Oldest, other.Oldest) {
		return both
	}
	return m.Newest
}

// admit refuses a function to which the model does not apply at all.
func admit(m *mir.Module, s *rvv.Code) error {
	if !m.IsRV64() {
		return s.Refuse("Machine IR for %s", m.Triple())
	}
	if len(s.Blocks) == 0 {
		return s.Refuse("a machine function without blocks")
	}
	if errs := m.Check(s.Function); len(errs) > 0 {
		return s.RefuseAt(errs[0].Pos, "ill-formed code (%s)", errs[0].Msg)
	}
	return nil
}

// variant says how the sides run in step.
type variant struct {
	detailed       bool // integer products are known, and PHIs may differ
	comparesPoison bool // a broken flag such as nsw gives poison on both sides
	guesses        bool // the source picks its undefined lanes with [together.guessUndefined]
	widens         bool // a region that fails is widened
}

func (p *planner) inStep(v variant) goal.Encoder {
	return func(b *smt.Builder) (*semantics.Problem, error) {
		if v.widens && len(p.src.Blocks)+len(p.tgt.Blocks) == 2 {
			return nil, nil
		}
		return p.encodeInStep(b, v, newPairing(p.src, p.tgt), nil)
	}
}

func (p *planner) encodeApart(b *smt.Builder, vlen, backEdges int, aim purpose) (problem *semantics.Problem, err error) {
	defer rvv.Catch(&err)
	return encodeApart(p.newRelation(b, vlen), p.src, p.tgt, backEdges, aim), nil
}

// longVLEN is a last try for a counterexample that needs many lanes.
const longVLEN = 1024

func (p *planner) apartWhenLong(backEdges int) goal.Encoder {
	return func(b *smt.Builder) (*semantics.Problem, error) {
		vlen := min(longVLEN, p.signature.MaxVLEN)
		if !p.lanesInFull || vlen <= 2*p.signature.MinVLEN {
			return nil, nil
		}
		return p.encodeApart(b, vlen, backEdges, refuting)
	}
}

// apart leaves VLEN open if vlen is 0. A fixed VLEN is then only a quicker way to a
// counterexample, unless a cross-lane operation has ruled the open one out.
func (p *planner) apart(vlen, backEdges int) goal.Encoder {
	least, most := p.signature.MinVLEN, p.signature.MaxVLEN
	return func(b *smt.Builder) (*semantics.Problem, error) {
		if vlen > most || vlen != 0 && least == most || vlen > least && !p.lanesInFull {
			return nil, nil
		}
		aim := deciding
		if p.needsStep || vlen != 0 && !p.lanesInFull {
			aim = refuting
		}
		problem, err := p.encodeApart(b, vlen, backEdges, aim)
		if errors.Is(err, rvv.ErrNeedsVLEN) {
			p.lanesInFull = true
			return nil, nil
		}
		if err == nil && vlen != 0 && aim == deciding {
			problem.Bound = alsoBounded(problem.Bound, p.onlyAt(b, vlen))
		}
		return problem, err
	}
}

func (p *planner) onlyAt(b *smt.Builder, vlen int) semantics.Bound {
	return semantics.Bound{
		Exceeded: b.True(), Where: semantics.Place{File: p.tgt.Path, Pos: p.tgt.Pos},
		Reason: fmt.Sprintf("an operation across lanes needs a fixed VLEN, so this was checked at VLEN %d only", vlen),
	}
}

// shareCSRUse makes the two sides of a pair watch the same registers. Once
// the source is past an insertion pass, so is the target.
func shareCSRUse(src, tgt *rvv.CSRUse) {
	tgt.FRMInserted = tgt.FRMInserted || src.FRMInserted || tgt.WritesFRM && !src.WritesFRM
	tgt.VXRMInserted = tgt.VXRMInserted || src.VXRMInserted
	tgt.SpoilsFRM = tgt.SpoilsFRM || src.SpoilsFRM
	tgt.ReadsFFLAGS = tgt.ReadsFFLAGS || src.ReadsFFLAGS
	tgt.ReadsVXSAT = tgt.ReadsVXSAT || src.ReadsVXSAT
	src.SpoilsFRM, src.ReadsFFLAGS, src.ReadsVXSAT = tgt.SpoilsFRM, tgt.ReadsFFLAGS, tgt.ReadsVXSAT
}

// fitWidestLane rules out a VLEN of 32 if either side has lanes of 64 bits, whatever the features say.
// A target that alone has them is refused for its missing extension.
func (p *planner) fitWidestLane() {
	const widest = 64
	hasWide := func(s *rvv.Code) bool {
		return s.Find(func(in *mir.Instr) bool { return slices.Contains(s.ExtensionsOf(in), "zve64x") }) != nil
	}
	if s := &p.signature; s.MinVLEN < widest && (hasWide(p.src) || hasWide(p.tgt)) {
		s.MinVLEN, s.MaxVLEN = widest, max(s.MaxVLEN, widest)
	}
}
