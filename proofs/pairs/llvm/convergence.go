package llvm

import (
	"fmt"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// Threads that execute one convergent call together communicate, so the two sides must agree
// on which runs meet at a call (LLVM's "Convergent Operation Semantics"). They do if the calls
// correspond one to one, and each is matched with its partner on every input.

// requireConvergence checks the convergent calls, and the calls that may not be duplicated.
func (p *pair) requireConvergence() {
	p.requireNoDuplicates()
	calls := bijection[*exec.Interaction]{}
	sites := bijection[*llvm.Instr]{}
	// A match under the very same condition is the best guess at a partner.
	for _, sameCondition := range []bool{true, false} {
		for _, m := range p.matches {
			if !exec.IsConvergent(m.from.Instr) || (m.from.Before.Path.Cond == m.to.Before.Path.Cond) != sameCondition {
				continue
			}
			partnered := calls.join(m.from, m.to)
			if p.cutsLoops() {
				// One iteration stands for many executions, so the instructions must correspond too, and lie as deep in loops.
				partnered = partnered && sites.join(m.from.Instr, m.to.Instr) &&
					loopDepth(p.src.Frame, m.from.Instr) == loopDepth(p.tgt.Frame, m.to.Instr)
			}
			if !partnered {
				p.Unmodelled(m.chosen, "the target changes which threads meet at the convergent "+m.from.What)
			}
			if p.dropsConvergent(m) {
				p.Unmodelled(m.chosen, "the target drops convergent from the "+m.to.What+" or from its caller")
			}
		}
	}
}

func loopDepth(f *exec.Frame, in *llvm.Instr) (depth int) {
	for l := f.Loops.Of(in.Parent.Index); l != nil; l = l.Parent {
		depth++
	}
	return depth
}

// dropsConvergent reports whether the target takes the attribute from a call that needs it, or from the function around that.
// A direct call needs it only if its callee has it, and a definition's own check covers what it says.
func (p *pair) dropsConvergent(m match) bool {
	callee := m.from.Instr.Callee()
	if callee != nil && (!callee.Attrs.Has(llvm.AttrConvergent) || p.defined(m.to) && !exec.IsConvergent(m.to.Instr)) {
		return false
	}
	return !exec.IsConvergent(m.to.Instr) ||
		p.src.Fn.Attrs.Has(llvm.AttrConvergent) && !p.tgt.Fn.Attrs.Has(llvm.AttrConvergent) && m.to.Name != p.tgt.Fn.Name
}

// bijection is a one-to-one relation between things of the source and of the target.
type bijection[T comparable] [2]map[T]T

// join relates two things unless either has another partner, and reports whether they are related.
func (r *bijection[T]) join(from, to T) bool {
	if r[source] == nil {
		r[source], r[target] = map[T]T{}, map[T]T{}
	}
	_, fromTaken := r[source][from]
	if _, toTaken := r[target][to]; fromTaken || toTaken {
		return r[source][from] == to
	}
	r[source][from], r[target][to] = to, from
	return true
}

// requireNoDuplicates keeps the target from holding more calls of a noduplicate function than the source.
func (p *pair) requireNoDuplicates() {
	spare := map[string]int{}
	for in := range p.src.Fn.Instrs() {
		if in.Call != nil && exec.AttributeOf(in, llvm.AttrNoDuplicate) != nil {
			spare[exec.CalleeName(in)]++
		}
	}
	if len(spare) == 0 {
		return
	}
	for in := range p.tgt.Fn.Instrs() {
		if in.Call == nil {
			continue
		}
		callee := exec.CalleeName(in)
		if left, marked := spare[callee]; marked && exec.AttributeOf(in, llvm.AttrNoDuplicate) != nil {
			spare[callee]--
			p.require(fmt.Sprintf("target duplicates a call of %s, which is noduplicate", in.Call.Callee.Ref()), p.B.Bool(left > 0))
		}
	}
}
