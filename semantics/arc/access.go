package arc

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/ir/sil"
)

// A deinitializer may read and write globals and what raw pointers point to, so an
// access to them is a barrier. A release gives such a cell a new content in the source.
// Each access by the target is held against one by the source, and sees what that one saw.

// view is what one instruction of the target sees in a cell, which the source may have read anew since.
type view struct {
	root, content *node
}

// isShared reports whether an address may point into a global, or come from a raw pointer.
// So may one that a coroutine, a call or an unknown instruction gives, or that differs among the paths to a cut.
func isShared(address *node) bool {
	switch base := baseOf(address); base.kind {
	case kindInterior:
		return base.key == existentialContent && isShared(base.args[1])
	case kindSlot, kindInput:
		return false
	}
	return true
}

// access notes a load or store, which is a barrier if a deinitializer may reach the memory.
func (a actor) access(address operand) {
	switch {
	case !isShared(address.node):
	case a.role == source:
		a.markAccess(address)
	default:
		if a.keepsOldContent(address) {
			return
		}
		at := a.partnerOf(address)
		a.holdAgainst(at)
		a.view = view{rootOf(address.node), a.trace[at].content}
	}
}

// accessToRead is access for an instruction that reads the memory.
func (a actor) accessToRead(address operand) {
	a.renew(address)
	a.access(address)
}

// markAccess notes an access by the source, and what it finds in the cell.
func (a actor) markAccess(address operand) int {
	at := a.mark(ordinaryBarrier, address.node)
	a.trace[at].content = a.cell(address).content.node
	return at
}

// renew gives a shared cell an unknown content if the source has released something since it got its last.
func (a actor) renew(address operand) {
	if c := a.findCell(rootOf(address.node)); a.role == source && c != nil && c.exposed && !c.inFrame() && isShared(address.node) {
		c.content.node, c.exposed = a.plain(kindContents, "", c.root, a.fresh(kindResult)), false
	}
}

// keepsOldContent reports whether the target still finds in a cell what it held at the last
// event, while the source has gone on to a release and has not accessed the cell since.
func (a actor) keepsOldContent(address operand) bool {
	c := a.findCell(rootOf(address.node))
	return c != nil && c.exposed && !c.stale[target] && !c.taken && !slices.ContainsFunc(a.trace[a.stretch:], func(e entry) bool {
		return e.action == doMark && e.value != nil && rootOf(e.value) == c.root
	})
}

// partnerOf returns the source's mark for an access by the target. That is the first one of the same memory that
// has no partner, or else the last one if the target has released nothing since it met it. Failing
// both, the target has hoisted the access, and it is held against the place where the source stands.
func (a actor) partnerOf(address operand) int {
	isMark := func(at int) bool {
		e := &a.trace[at]
		return at >= a.stretch && e.action == doMark && e.value != nil && overlaps(e.value, address.node)
	}
	for at := a.stretch; at < len(a.trace); at++ {
		if isMark(at) && !slices.ContainsFunc(a.trace[at:], func(e entry) bool { return e.action == doBarrier && e.mark == at }) {
			return at
		}
	}
	for _, e := range slices.Backward(a.trace[a.stretch:]) {
		if e.role == target && e.action == doRelease {
			break
		}
		if e.action == doBarrier && isMark(e.mark) {
			return e.mark
		}
	}
	src := a.actor(a.state, source)
	src.renew(address)
	return src.markAccess(address)
}

// awaitTarget prepares the reads of the instruction at which the source has stopped. The target may make them as loads before it.
func (a actor) awaitTarget(in *sil.Instr) {
	isCopy := in.Op == sil.OpCopyAddr || in.Op == sil.OpExplicitCopyAddr
	if peeksOperand(in) || in.Op == sil.OpSwitchEnumAddr {
		a.renew(a.arg(0))
	}
	if isCopy && !in.Has("init") || in.Op == sil.OpStore && in.Has("assign") {
		a.renew(a.arg(1))
	}
	if in.Op == sil.OpSwitchEnumAddr {
		a.accessTag()
	}
}

// accessTag notes the access of the switch_enum_addr that this side stands at, unless it has just done so.
func (a actor) accessTag() {
	for _, e := range slices.Backward(a.trace[a.stretch:]) {
		if e.role == a.role && e.action != doStep {
			if e.action == doMark && e.site.in == a.top().instr() {
				return
			}
			break
		}
	}
	a.accessPeeked()
}

// peeksOperand reports whether in can be an event whose operand is the value at its first address.
func peeksOperand(in *sil.Instr) bool {
	return in.Op == sil.OpCopyAddr || in.Op == sil.OpExplicitCopyAddr || in.Op == sil.OpDestroyAddr || in.Op == sil.OpReleaseValueAddr
}

// accessPeeked notes the access of the first operand, whose value the walk takes to be the source's latest.
func (a actor) accessPeeked() {
	latest := a.cell(a.arg(0)).content.node
	a.access(a.arg(0))
	if a.view.root != nil && a.view.content != latest {
		a.skipped = cmp.Or(a.skipped, "the target runs "+a.top().site().String()+" on the other side of a release whose deinit may write that memory")
	}
}

// accessOperands makes an event a barrier if it is handed shared memory. Both sides
// stand at it, so it is not held against a load that the source has made before.
func (m meeting) accessOperands() {
	switch m.in().Op {
	case sil.OpBeginAccess, sil.OpEndAccess, sil.OpFixLifetime, sil.OpMarkDependenceAddr, sil.OpMarkFunctionEscape:
		return
	}
	for _, o := range m.events[source].operands {
		if address, ok := sharedAddressIn(o, 0); ok {
			m.both[target].holdAgainst(m.markAccess(address))
			return
		}
	}
}

// sharedAddressIn returns a shared address that a value is, or that it holds as a closure or a coroutine.
func sharedAddressIn(v operand, depth int) (address operand, ok bool) {
	var held []operand
	switch n := v.bare(); {
	case v.typ.IsAddress():
		return v, isShared(n)
	case depth == maxDepth:
	case n.kind == kindToken:
		held = n.call.ends
	case n.kind == kindBorrower, n.kind == kindObject:
		for i, t := range n.types {
			held = append(held, v.as(n.args[i], t))
		}
	}
	for _, o := range held {
		if address, ok = sharedAddressIn(o, depth+1); ok {
			break
		}
	}
	return address, ok
}
