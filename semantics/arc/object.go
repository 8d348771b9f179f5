package arc

import (
	"maps"

	"github.com/assay-tv/assay/ir/sil"
)

// performObject carries out the events that make, inspect or free objects.
func (m meeting) performObject(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpAllocRef, sil.OpAllocRefDynamic, sil.OpAllocBox, sil.OpAllocExistentialBox:
		m.allocate()
	case sil.OpPartialApply:
		m.allocateClosure()
	case sil.OpDeallocRef, sil.OpDeallocPartialRef, sil.OpDeallocBox, sil.OpDeallocExistentialBox:
		m.onBoth(func(a actor, e *event) { a.use(e.operands[0]) })
		m.each(doFree, m.leaves(m.operand(0)))
		m.released = m.released || destroysFields(m.top().Function, in)
	case sil.OpDeallocStackRef:
		m.each(doFree, m.leaves(m.operand(0)))
	case sil.OpBeginDeallocRef:
		m.each(doSettle, m.leaves(m.operand(0)))
		m.yields(m.operand(0).node)
	case sil.OpDestroyNotEscapedClosure:
		m.each(doSettle, m.leaves(m.operand(0)))
		m.onBoth(func(a actor, e *event) { a.count(doRelease, e.operands[0]) })
		m.unknowns()
	case sil.OpIsUnique:
		m.useOperands()
		m.openAccess(m.operand(0))
		m.onBoth(func(a actor, e *event) { a.use(a.load(e.operands[0])) })
		m.yields(m.checkUnique(m.peek(m.operand(0))))
		m.surrender(m.operand(0))
		m.log(entry{action: doRaise})
		m.overwrite(m.operand(0))
		m.peek(m.operand(0)).vague = true
		m.closeAccess(m.operand(0))
	case sil.OpBeginCOWMutation:
		m.useOperands()
		v := m.operand(0)
		answer, renamed := m.checkUnique(v), v.as(m.fresh(kindResult), v.typ)
		renamed.vague = true
		m.each(doGive, m.leaves(v))
		m.log(entry{action: doRaise})
		m.each(doTake, m.leaves(renamed))
		m.yields(answer, renamed.node)
	case sil.OpEndCOWMutation:
		m.yields(m.operand(0).node)
	case sil.OpStrongCopyUnownedValue, sil.OpCopyUnownedValue, sil.OpStrongRetainUnowned, sil.OpStrongCopyUnmanagedValue:
		m.strengthen()
	case sil.OpFixLifetime, sil.OpMarkDependenceAddr:
		m.onBoth(func(a actor, e *event) {
			for _, o := range e.operands {
				a.use(o)
				if o.typ.IsAddress() {
					a.useContent(o)
				}
			}
		})
		if in.Op == sil.OpMarkDependenceAddr {
			address := m.operand(0)
			m.noteDependence(address, m.operand(1))
			dependent, c := m.depend(m.peek(address), m.operand(1)), m.cell(address)
			c.content.node = m.replace(c.content.node, address.node, dependent)
		}
	case sil.OpCheckedCastBr, sil.OpUnconditionalCheckedCast:
		m.useOperands()
		if in.Op == sil.OpUnconditionalCheckedCast {
			m.log(entry{action: doMayStop})
		}
		if v, out := m.operand(0), m.outputs(); m.outcome == 0 && len(out) > 0 {
			m.yields(m.cast(v, m.top().typeOf(out[0])))
		} else {
			m.yields(v.node)
		}
	default:
		return false
	}
	return true
}

// destroysFields reports whether in is a dealloc_partial_ref whose object may be of a
// subclass of the class that it names. It destroys the fields that such a subclass adds.
func destroysFields(f *sil.Function, in *sil.Instr) bool {
	if in.Op != sil.OpDeallocPartialRef {
		return false
	}
	class := f.TypeOf(in.Args[0])
	return !f.Layout(class).Final || f.TypeOf(in.Args[1]).Key() != "@thick "+class.Key()+".Type"
}

// skipStrengthen lets the source alone make a strong reference, so that the
// target can still be refuted by its counts. It can no longer be proved.
func (a actor) skipStrengthen() {
	v := a.arg(0)
	strong := v.as(a.convert(kindReferent, v.node), v.typ.Referent())
	a.use(v)
	a.count(doRetain, strong)
	a.define(strong.node)
	a.top().index++
}

func (m meeting) allocate() *node {
	object := m.fresh(kindObject)
	m.log(entry{action: doAllocate, leaf: object})
	m.yields(object)
	m.allocated[object] = m.operands(m.outputs())[0]
	return object
}

func (m meeting) allocateClosure() {
	e, object := m.events[source], m.allocate()
	object.args, object.types = nodesOf(e.operands)
	object.call = e.call
	captured := m.leaves(e.operands[0])
	for i, p := range e.call.captured(len(e.operands) - 1) {
		switch v := e.operands[1+i]; {
		case !p.Conv.IsIndirect():
			captured = append(captured, m.leaves(v)...)
		case p.Conv == sil.ConvIn || p.Conv == sil.ConvInGuaranteed:
			m.consume(v)
		default:
			m.escape(v)
		}
	}
	m.each(doGive, captured)
	for _, leaf := range captured {
		m.captors[leaf] = append(m.captors[leaf], object)
	}
}

// checkUnique returns the answer of a uniqueness check. The caller then gives the
// checked reference a new name, so that later uses of the old one are uses of a copy.
func (m meeting) checkUnique(v operand) *node {
	// A buffer that is found unique is about to change, so an earlier load of its [immutable] parts vouches for no later one.
	maps.DeleteFunc(m.defined, func(root *node, _ bool) bool { return root.frozen && objectOf(root) != nil })
	answer := m.fresh(kindResult)
	for _, leaf := range m.leaves(v) {
		m.log(entry{action: doUnique, leaf: leaf, value: answer})
	}
	return answer
}

// strengthen makes a strong reference from an unowned or unmanaged one.
func (m meeting) strengthen() {
	v := m.operand(0)
	strong := v.as(m.convert(kindReferent, v.node), v.typ.Referent())
	m.useOperands()
	m.barrier()
	if m.in().Op != sil.OpStrongCopyUnmanagedValue {
		m.log(entry{action: doMayStop}) // it traps if the object is dead
		m.each(doAlive, m.leaves(strong))
	}
	m.onBoth(func(a actor, _ *event) { a.count(doRetain, strong) })
	m.yields(strong.node)
}
