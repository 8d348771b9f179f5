package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// run is one side of a pair. It is also the environment and the observer of its executor,
// so this file lists every point at which one side's execution depends on the other's.
type run struct {
	*Run
	pair *pair
	side int // source or target

	sites     map[*llvm.Instr]*site
	allocated map[*site]int // how often each site has been executed
	madeBy    map[memory.ID]heapCall
	frees     []heapCall     // of the source
	modelled  []modelledCall // of the source
	inRanges  []touch        // what each inrange allows

	claimed  map[string]*smt.Term     // when the run meets each kind of claim
	typed    bool                     // some access has a !tbaa
	domains  map[string]bool          // of its alias scopes
	declared map[string][]*llvm.Instr // see declarations
}

func (p *pair) newSide(side int) *run {
	r := &run{
		Run: p.runs[side], pair: p, side: side, sites: map[*llvm.Instr]*site{}, allocated: map[*site]int{},
		madeBy: map[memory.ID]heapCall{}, claimed: map[string]*smt.Term{},
	}
	r.env, r.observer = r, r
	return r
}

func (r *run) isSource() bool { return r.side == source }

// Call lets a callee of the source do anything. One of the target does what its match in the source did.
func (r *run) Call(c *interaction) []option {
	if r.isSource() {
		return r.anyOutcome(c)
	}
	c.pointers(func(a *argument, l lane) {
		// A callee that keeps an address alone can compare it after the object's death.
		if a.captures.Other == llvm.CaptureAddress && r.endsLifetimes() {
			r.noteInspection(l)
		}
	})
	if r.pair.inquiry != nil {
		return r.matchTwin(c)
	}
	return r.match(c)
}

// ExcusesHang covers the promises that a target may infer about a callee that never returns.
//
// Such a callee does not break mustprogress (LangRef, "mustprogress"). But LLVM infers
// willreturn for a mustprogress function that only reads, whatever it calls.
func (r *run) ExcusesHang(c *interaction, hangs *smt.Term) bool {
	if r.pair.src.promised.has(mustProgress) {
		return !r.isSource() && !r.promised.allows(llvm.Write)
	}
	if r.promised.has(mustProgress) && !r.fn.Attrs.Has(llvm.AttrWillReturn) && (r.promised.has(willReturn) || c.name == r.fn.Name) {
		r.unmodelledIf(hangs, "the target adds mustprogress, which may be taken to say that a call in it returns")
		return true
	}
	return false
}

// CanAssume keeps assumptions from limiting the source's choices, which are the prover's to make.
func (r *run) CanAssume(t *smt.Term) bool { return r.pair.freeOfSourceChoices(t) }

func (r *run) Computed(v llvm.Value, result value) value {
	if in, ok := v.(*llvm.Instr); ok && in.Op == llvm.OpSelect {
		result = r.reselect(result)
	} else if ok && in.Call != nil && in.Flags&rewriteFlags != 0 && !r.isSource() && !r.isModelledCall(in) {
		r.checkCallLicence(in)
	}
	return r.mark(v, result)
}

func (r *run) Bind(in *llvm.Instr, result value) value {
	for _, md := range in.Metadata {
		if slices.Contains(claimKinds, md.Kind) {
			r.noteClaim(in, md.Kind)
		}
	}
	return r.adopt(in, result)
}

func (r *run) Evaluating(in *llvm.Instr) {
	if !r.isSource() {
		r.checkPlatform(in)
	} else if in.Op == llvm.OpResume && !r.pair.tgt.contents.has(llvm.OpResume) && hasCatchOnlyPad(r.fn) {
		r.approximateIf(r.b.True(), "a landing pad that is no cleanup may never be entered for an exception that it resumes")
	}
}

func (r *run) Accessed(l lane, checked *smt.Term) {
	r.doubtFreedParameter(l, checked)
	r.noteAliasing()
}

// ReadForbidden covers a new promise of the target. Callers may move the
// call past a free of the memory because of it, and then the read can trap.
func (r *run) ReadForbidden(l lane, cond *smt.Term) {
	if !r.isSource() {
		newly := r.b.And(r.path.cond, cond, r.b.Not(r.pair.src.beyondFunction(l, llvm.Read)))
		r.unmodelled(newly, "the target reads memory that it newly promises not to access")
	}
}

// LimitedRange demands that an inrange of the target holds one of the source, since inrange is not modelled.
func (r *run) LimitedRange(allowed touch) {
	r.inRanges = append(r.inRanges, allowed)
	stated := r.b.False()
	for _, ours := range r.pair.src.inRanges {
		stated = r.b.Or(stated, r.covers(allowed, ours))
	}
	r.unmodelledIf(r.b.Not(stated), "the target adds inrange, which is not modelled")
}

func (r *run) TookLabel(block *llvm.Block) {
	r.approximateIf(r.b.Bool(!r.pair.labelIsPinned(block)), "the addresses of labels are paired by name")
}

// PrintedNothing demands that the source shows a stream of the target to be open.
func (r *run) PrintedNothing(use streamUse) {
	if r.isSource() {
		r.pair.openStreams = append(r.pair.openStreams, use)
		return
	}
	b, stream, open := r.b, use.stream, r.b.False()
	for _, ours := range r.pair.openStreams {
		if ours.stream.bits.Sort() == stream.bits.Sort() {
			same := b.And(b.Not(stream.poison), b.Eq(ours.stream.bits, stream.bits), r.world.Same(r.blockOf(ours.stream), r.blockOf(stream)))
			open = b.Or(open, b.And(ours.reached, b.Eq(ours.events, use.events), b.Or(ours.stream.poison, same)))
		}
	}
	r.unmodelledIf(b.Not(open), "the target prints nothing to a stream that may not be open")
}

// The two sides, as indices.
const (
	source = iota
	target
)

func hasCatchOnlyPad(f *llvm.Function) bool {
	return f.HasInstr(func(in *llvm.Instr) bool { return in.Op == llvm.OpLandingPad && !in.Flags.Has(llvm.Cleanup) })
}

// doubtFreedParameter covers the target's access through a dereferenceable
// parameter that a callee has freed, which LLVM takes not to happen.
func (r *run) doubtFreedParameter(l lane, checked *smt.Term) {
	if r.isSource() || len(r.interactions) == 0 {
		return
	}
	promised := r.tagged(l.prov, func(i int) bool {
		attrs := r.pair.src.fn.Params[i].Attrs
		return attrs.Has(llvm.AttrDereferenceable) || attrs.Has(llvm.AttrDereferenceableOrNull)
	})
	id := r.mem.BlockOf(r.touches[len(r.touches)-1].Prov)
	freed := r.b.And(promised, r.b.Not(r.mem.Alive(r.memory, id)))
	r.approximate(r.b.And(checked, freed), "the LangRef does not say whether a parameter stays dereferenceable after a call")
}
