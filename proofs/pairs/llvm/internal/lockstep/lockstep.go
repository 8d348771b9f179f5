// Package lockstep proves the many steps that leave a function's stores, calls
// and branches in place, at a cost that follows the size of the change.
//
// It walks both functions from one such instruction, an anchor, to the next,
// and pairs them. Each operand of the target's must then refine the source's.
// That is shown on expressions: by their structure, by going back over the pairs
// of edges that lead here, which is an induction on the length of the run, or by
// a lemma about the few instructions that differ. It never refutes.
package lockstep

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
)

// Oracle answers what depends on the meaning of LLVM IR.
type Oracle struct {
	// Refines decides a pair of small functions without loops, on arguments that are not undef.
	Refines func(src, tgt *llvm.Function) bool
	// SameValue compares constants and symbols of the two modules, and SameNode their metadata.
	SameValue func(src, tgt llvm.Value) bool
	SameNode  func(kind string, src, tgt *llvm.Metadata) bool
	// TypesApart compares two !tbaa tags of the source.
	TypesApart func(x, y *llvm.Metadata) bool
	// Writes reports whether a call may write memory or free it.
	Writes func(call *llvm.Instr) bool
	// NoUndefInput says that no argument of the function is undef.
	NoUndefInput bool
	// Step counts one step of the search. It panics if the work is spent.
	Step func()
}

// Limits on the work for one pair. Those on nodes and steps hold for each sizeUnit of values.
const (
	sizeUnit   = 2000
	maxNodes   = 4000
	maxSteps   = 300_000
	maxLemmas  = 400
	maxRetries = 12
)

// proof is one attempt, under one guess of how the branches correspond.
type proof struct {
	Oracle
	*pool
	src, tgt *side
	flipped  map[[2]*llvm.Instr]bool
	lemmas   map[string]bool
	guards   map[exit]guard
	units    int // of size

	undefExprs   map[*expr]bool
	undefResults map[*llvm.Instr]bool

	nodes   []*node
	byPair  map[[2]*llvm.Instr]*node
	known   map[goal]bool
	choices map[*expr][2]*expr // for each execution of the source, the two sides of the claim that it was chosen for
	trail   []goal             // what is known only as long as the open assumptions hold
	steps   int
	merging bool // branches around pure code count as selects
}

// Prove reports whether tgt refines src, and what holds at the heads of their loops.
// The two must have the same header, but for attributes that constrain the result.
func Prove(src, tgt *llvm.Function, o Oracle) (invariants []semantics.Invariant, ok bool) {
	// ptrtoaddr gives the number that ptrtoint does, but does not expose the object.
	if !supported(src) || !supported(tgt) || uses(src, llvm.OpPtrToInt) && uses(tgt, llvm.OpPtrToAddr) {
		return nil, false
	}
	p := &proof{Oracle: o, pool: newPool(), lemmas: map[string]bool{}, guards: map[exit]guard{}, undefExprs: map[*expr]bool{}, units: 1 + src.NumValues/sizeUnit}
	p.src, p.tgt = p.newSide(src), p.newSide(tgt)
	if len(promotable(tgt)) == 0 {
		p.src.slots = promotable(src)
	}
	for _, p.merging = range []bool{true, false} {
		p.flipped = map[[2]*llvm.Instr]bool{}
		for range maxRetries {
			p.nodes, p.byPair, p.known, p.trail = nil, map[[2]*llvm.Instr]*node{}, map[goal]bool{}, nil
			p.choices = map[*expr][2]*expr{}
			if !p.pairAnchors() || !p.keepsProgress() || p.duplicatesCall() {
				break
			}
			failed := p.firstFailure()
			if failed == nil {
				return p.invariants(), true
			}
			pair := [2]*llvm.Instr{failed.src, failed.tgt}
			if !failed.doubtful || p.flipped[pair] || p.exhausted() {
				break
			}
			p.flipped[pair] = true
		}
		if !p.src.merged && !p.tgt.merged {
			break
		}
	}
	return nil, false
}

// exhausted counts a step, and reports whether there have been too many.
func (p *proof) exhausted() bool {
	p.steps++
	p.Step()
	return p.steps >= p.units*maxSteps
}

func supported(f *llvm.Function) bool {
	for in := range f.Instrs() {
		switch in.Op {
		case llvm.OpIndirectBr, llvm.OpCallBr, llvm.OpCatchSwitch, llvm.OpCatchRet, llvm.OpCleanupRet, llvm.OpCatchPad, llvm.OpCleanupPad, llvm.OpIntToPtr:
			return false
		case llvm.OpPhi:
			if in.Flags != 0 || len(meaningful(in)) > 0 {
				return false
			}
		case llvm.OpCall, llvm.OpInvoke:
			if callsite.Has(in, llvm.AttrReturnsTwice) || callsite.Has(in, llvm.AttrConvergent) || strings.HasPrefix(callsite.Intrinsic(in), "experimental.convergence.") {
				return false
			}
		}
	}
	for _, a := range f.Attrs {
		// Any call may then change what floating-point instructions compute.
		if text := a.String(); strings.Contains(text, "denormal") && strings.Contains(text, "dynamic") {
			return false
		}
	}
	return !f.Attrs.Has(llvm.AttrStrictFP) && !f.Attrs.Has(llvm.AttrPresplitCoroutine) && !f.Attrs.Has(llvm.AttrNaked)
}

func uses(f *llvm.Function, op llvm.Op) bool {
	for in := range f.Instrs() {
		if in.Op == op {
			return true
		}
	}
	return false
}

// duplicatesCall reports whether a noduplicate call of the source is paired with two of the target.
func (p *proof) duplicatesCall() bool {
	seen := map[*llvm.Instr]bool{}
	for _, n := range p.nodes[1:] {
		if seen[n.src] {
			return true
		}
		seen[n.src] = n.src.Call != nil && callsite.Has(n.src, llvm.AttrNoDuplicate)
	}
	return false
}

// firstFailure returns the first pair of anchors about which something could not be shown, or nil.
func (p *proof) firstFailure() *node {
	// A wrong guess at a branch is likely to spoil the rest, so branches come first.
	for _, n := range p.nodes {
		if isBranch(n.src) && !p.operandsRefine(n) {
			return n
		}
	}
	for _, n := range p.nodes {
		n.doubtful = false
		if !p.operandsRefine(n) || slices.ContainsFunc(n.out, func(e *edge) bool { return !p.isSafe(e) }) {
			return n
		}
	}
	return nil
}

// invariants lists, for each loop of the target, the values that its phis were shown to refine.
func (p *proof) invariants() (all []semantics.Invariant) {
	refined := map[*llvm.Instr][]llvm.Value{}
	for _, g := range p.trail {
		if g.way != alreadyReads && g.x.kind == state && g.y.kind == state {
			refined[g.y.instr()] = append(refined[g.y.instr()], g.x.value)
		}
	}
	for _, l := range p.tgt.loops.All {
		header := p.tgt.Blocks[l.Header]
		facts := []string{"memory is the same on both sides"}
		for _, phi := range header.Phis() {
			for _, v := range refined[phi] {
				facts = append(facts, v.Ref()+" = "+phi.Ref()+"'")
			}
		}
		slices.Sort(facts)
		all = append(all, semantics.Invariant{Cut: header.Ref(), Facts: slices.Compact(facts)})
	}
	return all
}
