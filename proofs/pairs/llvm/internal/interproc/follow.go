package interproc

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
)

// An ODR function may run any of its definitions. The source may pick the one that
// the module shows, which is why a compiler can inline it. The target must be
// right whichever runs, so there that body can show a fault but can prove nothing.

// followExact inlines on both sides each callee whose body is the one that runs.
// That is exact if each keeps the promises that inlining drops, which is what the lemmas say.
func (w *rewriting) followExact() goal.Given {
	w.follow(w.tgt, func() *llvm.Instr { return w.tgt.nextCall((*llvm.Function).HasExactDefinition) })
	kept, inlinedByTarget := callCounts(w.tgt.Function), w.inlinedByTarget()
	w.follow(w.src, func() *llvm.Instr {
		if call := w.src.nextCall(func(f *llvm.Function) bool { return f.HasExactDefinition() || kept[f.Name] == 0 }); call != nil {
			return call
		}
		if call := inlinedByTarget(); call != nil && !promisesAtSite(call) {
			return call
		}
		return nil
	})
	w.hideODRBodies()
	return w.finish()
}

// followODR is followExact for a program that has no other definition of any ODR function. It only refutes.
func (w *rewriting) followODR() goal.Given {
	anyCallee := func(*llvm.Function) bool { return true }
	w.follow(w.tgt, func() *llvm.Instr { return w.tgt.nextCall(anyCallee) })
	if !w.tgt.inlinedODR {
		return goal.Given{}
	}
	w.follow(w.src, func() *llvm.Instr { return w.src.nextCall(anyCallee) })
	given := w.finish()
	if given.Goal != nil {
		given.Goal = goal.Unproved(given.Goal, errors.New("the target may run another definition of an ODR function than the module shows"))
	}
	return given
}

// nextCall returns a call of a wanted function that can be inlined without losing what the call itself says.
func (b *body) nextCall(wanted func(*llvm.Function) bool) *llvm.Instr {
	for in := range b.Instrs() {
		if f := in.Callee(); f != nil && wanted(f) && b.canInline(in) && !promisesAtSite(in) {
			return in
		}
	}
	return nil
}

// follow inlines the calls that next returns, and asks for the lemmas that make it exact.
func (w *rewriting) follow(side *body, next func() *llvm.Instr) {
	side.inlineWhile(next, func(call *llvm.Instr) {
		callee := call.Callee()
		side.inlinedODR = side.inlinedODR || !callee.HasExactDefinition()
		if !w.followed[callee] && (losesPromises(callee) || side.isTarget && hidesStack(callee)) {
			w.followed[callee] = true
			w.lemmas = append(w.lemmas, goal.Lemma{
				Claim: callee.Ref() + " keeps the promises of its attributes", Goal: w.keepsPromises(callee),
			})
		}
	})
}

func (w *rewriting) finish() goal.Given {
	if !w.src.edited && !w.tgt.edited {
		return goal.Given{}
	}
	w.alignGlobals()
	if !w.alignInterfaces() {
		return goal.Given{}
	}
	w.dischargeAttributes()
	return goal.Given{Lemmas: w.lemmas, Goal: w.goal()}
}

func (p Planner) keepsPromises(f *llvm.Function) goal.Goal {
	w := p.begin(f, f)
	w.src.dropPromises()
	w.dischargeAttributes()
	return w.goal()
}

// hideODRBodies treats ODR callees as if they were only declared, if the target
// inlined none of them. Another definition may then do whatever a counterexample needs,
// and the source must pick it too, since it may have effects that the body shown has not.
func (w *rewriting) hideODRBodies() {
	ours, theirs := callCounts(w.src.Function), callCounts(w.tgt.Function)
	var hidden []string
	for _, side := range []*body{w.src, w.tgt} {
		for in := range side.Instrs() {
			f := in.Callee()
			if f == nil || !f.IsInlinable() || f.HasExactDefinition() {
				continue
			}
			if ours[f.Name] != theirs[f.Name] || leadsTo(f, f.Name, f.Parent) || effectsOf(in)[llvm.InaccessibleMem] != llvm.ReadWrite {
				return
			}
			hidden = append(hidden, f.Name)
		}
	}
	if w.src.inlinedODR {
		return
	}
	for _, side := range []*body{w.src, w.tgt} {
		for in := range side.Instrs() {
			if f := in.Callee(); f != nil && slices.Contains(hidden, f.Name) {
				weak := *f
				weak.Linkage = llvm.LinkWeak
				in.Call.Callee, side.edited = &weak, true
			}
		}
	}
}

// WithCallees returns f with its exact callees inlined, as far as it stays within
// a number of values. The result refines f, so it is undefined only where f is.
func WithCallees(f *llvm.Function, maxValues int) *llvm.Function {
	fits := func(caller, callee *llvm.Function) bool {
		return callee != nil && callee.HasExactDefinition() && caller.NumValues+callee.NumValues <= maxValues
	}
	if !f.HasInstr(func(in *llvm.Instr) bool { return fits(f, in.Callee()) }) || hasAddressedBlocks(f) {
		return f
	}
	b := newBody(f)
	b.inlineWhile(func() *llvm.Instr {
		return b.nextCall(func(callee *llvm.Function) bool { return fits(b.Function, callee) })
	}, func(*llvm.Instr) {})
	return b.result()
}
