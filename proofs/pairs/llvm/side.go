package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// run is one side of a pair. It is also the environment and the observer of its executor,
// so this file lists every point at which one side's execution depends on the other's.
type run struct {
	*exec.Run
	pair *pair
	side int // source or target

	sites     map[*llvm.Instr]*site
	allocated map[*site]int // how often each site has been executed
	madeBy    map[memory.ID]exec.HeapCall
	frees     []exec.HeapCall     // of the source
	modelled  []exec.ModelledCall // of the source
	inRanges  []exec.Touch        // what each inrange allows

	casts []cast // see noteCast

	asserted map[string]*smt.Term     // when the run meets each kind of assertion
	typed    bool                     // some access has a !tbaa
	domains  map[string]bool          // of its alias scopes
	declared map[string][]*llvm.Instr // see declarations
	calls    map[string][]*llvm.Instr // see callsOf
	after    map[int]memory.State     // the memory after each step that accesses it
}

func (p *pair) newSide(side int) *run {
	r := &run{
		Run: p.Runs[side], pair: p, side: side, sites: map[*llvm.Instr]*site{}, allocated: map[*site]int{},
		madeBy: map[memory.ID]exec.HeapCall{}, asserted: map[string]*smt.Term{}, after: map[int]memory.State{},
	}
	r.Env, r.Observer = r, r
	if p.excerpt != nil {
		r.MetadataNames = p.excerpt.names[side]
	}
	return r
}

func (r *run) isSource() bool { return r.side == source }

// Call lets a callee of the source do anything. One of the target does what its match in the source did.
func (r *run) Call(c *exec.Interaction) []exec.Option {
	if r.isSource() {
		return r.anyOutcome(c)
	}
	if r.pair.inquiry != nil {
		return r.matchDisplaced(c)
	}
	return r.match(c)
}

// ExcusesHang covers the promises that a target may infer about a callee that never returns.
//
// Such a callee does not break mustprogress (LangRef, "mustprogress"). But LLVM infers
// willreturn for a mustprogress function that only reads, whatever it calls.
func (r *run) ExcusesHang(c *exec.Interaction, hangs *smt.Term) bool {
	if r.pair.src.Promised.Has(exec.MustProgress) {
		return !r.isSource() && !r.Promised.Allows(llvm.Write)
	}
	if r.Promised.Has(exec.MustProgress) && !r.Fn.Attrs.Has(llvm.AttrWillReturn) && (r.Promised.Has(exec.WillReturn) || c.Name == r.Fn.Name) {
		r.UnmodelledIf(hangs, "the target adds mustprogress, which may be taken to say that a call in it returns")
		return true
	}
	return false
}

// CanAssume keeps assumptions from limiting the source's choices, which are the prover's to make.
func (r *run) CanAssume(t *smt.Term) bool { return r.pair.freeOfSourceChoices(t) }

func (r *run) Computed(v llvm.Value, result exec.Value) exec.Value {
	if in, ok := v.(*llvm.Instr); ok && in.Op == llvm.OpSelect {
		result = r.reselect(result)
	} else if ok && in.Call != nil && in.Flags&exec.RewriteFlags != 0 && !r.isSource() && !r.IsModelledCall(in) {
		r.checkCallLicence(in)
	}
	return r.mark(v, r.play(v, result))
}

func (r *run) Bind(in *llvm.Instr, result exec.Value) exec.Value {
	if n := len(r.Touches); n > 0 && r.Touches[n-1].Instr == in {
		r.after[len(r.Steps)] = r.Memory
	}
	for _, md := range in.Metadata {
		if slices.Contains(exec.AssertionKinds, md.Kind) {
			r.noteAssertion(in, md.Kind)
		}
	}
	return r.adopt(in, r.settle(result))
}

func (r *run) Evaluating(in *llvm.Instr) {
	if !r.isSource() {
		r.checkPlatform(in)
		r.checkMisuses(in)
	} else if in.Op == llvm.OpResume && !r.pair.tgt.Contents.Has(llvm.OpResume) && hasCatchOnlyPad(r.Fn) {
		r.ApproximateIf(r.B.True(), "a landing pad that is no cleanup may never be entered for an exception that it resumes")
	}
}

func (r *run) Accessed(l exec.Lane, checked *smt.Term) {
	r.doubtFreedParameter(l, checked)
	r.noteAliasing()
}

// ReadForbidden covers a new promise of the target. Callers may move the
// call past a free of the memory because of it, and then the read can trap.
func (r *run) ReadForbidden(l exec.Lane, cond *smt.Term) {
	if !r.isSource() {
		newly := r.B.And(r.Path.Cond, cond, r.B.Not(r.pair.src.BeyondFunction(l, llvm.Read)))
		r.Unmodelled(newly, "the target reads memory that it newly promises not to access")
	}
}

// LimitedRange demands that an inrange of the target holds one of the source, since inrange is not modelled.
func (r *run) LimitedRange(allowed exec.Touch) {
	r.inRanges = append(r.inRanges, allowed)
	stated := r.B.False()
	for _, ours := range r.pair.src.inRanges {
		stated = r.B.Or(stated, r.Covers(allowed, ours))
	}
	r.UnmodelledIf(r.B.Not(stated), "the target adds inrange, which is not modelled")
}

func (r *run) TookLabel(block *llvm.Block) {
	r.ApproximateIf(r.B.Bool(!r.pair.labelIsPinned(block)), "the addresses of labels are paired by name")
}

// PrintedNothing demands that the source shows a stream of the target to be open.
func (r *run) PrintedNothing(use exec.StreamUse) {
	if r.isSource() {
		r.pair.openStreams = append(r.pair.openStreams, use)
		return
	}
	b, stream, open := r.B, use.Stream, r.B.False()
	for _, ours := range r.pair.openStreams {
		if ours.Stream.Bits.Sort() == stream.Bits.Sort() {
			same := b.And(b.Not(stream.Poison), b.Eq(ours.Stream.Bits, stream.Bits), r.World.Same(r.BlockOf(ours.Stream), r.BlockOf(stream)))
			open = b.Or(open, b.And(ours.Reached, b.Eq(ours.Events, use.Events), b.Or(ours.Stream.Poison, same)))
		}
	}
	r.UnmodelledIf(b.Not(open), "the target prints nothing to a stream that may not be open")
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
func (r *run) doubtFreedParameter(l exec.Lane, checked *smt.Term) {
	if r.isSource() || len(r.Interactions) == 0 {
		return
	}
	promised := r.Tagged(l.Prov, func(i int) bool {
		attrs := r.pair.src.Fn.Params[i].Attrs
		return attrs.Has(llvm.AttrDereferenceable) || attrs.Has(llvm.AttrDereferenceableOrNull)
	})
	id := r.Mem.BlockOf(r.Touches[len(r.Touches)-1].Prov)
	freed := r.B.And(promised, r.B.Not(r.Mem.Alive(r.Memory, id)))
	r.Approximate(r.B.And(checked, freed), "the LangRef does not say whether a parameter stays dereferenceable after a call")
}
