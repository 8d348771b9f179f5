package llvm

import (
	"fmt"

	"github.com/assay-tv/assay/ir/llvm"
)

// Threads that execute one convergent call together communicate, so the two sides must agree
// on which runs meet at a call (LLVM's "Convergent Operation Semantics"). They do if the calls
// correspond one to one, and each is matched with its partner on every input.

func isConvergent(in *llvm.Instr) bool {
	return in.Call != nil && attributeOf(in, llvm.AttrConvergent) != nil
}

// requireConvergence checks the convergent calls, and the calls that may not be duplicated.
func (p *pair) requireConvergence() {
	p.requireNoDuplicates()
	calls := bijection[*interaction]{}
	sites := bijection[*llvm.Instr]{}
	// A match under the very same condition is the best guess at a partner.
	for _, sameCondition := range []bool{true, false} {
		for _, m := range p.matches {
			if !isConvergent(m.from.instr) || (m.from.before.path.cond == m.to.before.path.cond) != sameCondition {
				continue
			}
			// One round of an induction stands for many executions, so there the instructions must correspond too.
			if !calls.join(m.from, m.to) || p.cutsLoops() && !sites.join(m.from.instr, m.to.instr) {
				p.unmodelled(m.chosen, "the target changes which threads meet at the convergent "+m.from.what)
			}
			if isConvergent(m.to.instr) && p.src.top.Attrs.Has(llvm.AttrConvergent) && !p.tgt.top.Attrs.Has(llvm.AttrConvergent) && !p.defined(m.to) {
				p.unmodelled(m.chosen, "the target is not convergent, but makes the convergent "+m.to.what)
			}
		}
	}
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
	for in := range p.src.top.Instrs() {
		if in.Call != nil && attributeOf(in, llvm.AttrNoDuplicate) != nil {
			spare[in.Call.Callee.Ref()]++
		}
	}
	if len(spare) == 0 {
		return
	}
	for in := range p.tgt.top.Instrs() {
		if in.Call == nil {
			continue
		}
		callee := in.Call.Callee.Ref()
		if left, marked := spare[callee]; marked && attributeOf(in, llvm.AttrNoDuplicate) != nil {
			spare[callee]--
			p.require(fmt.Sprintf("target duplicates a call of %s, which is noduplicate", callee), p.b.Bool(left > 0))
		}
	}
}
