package arc

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// An enum in memory is built by storing a payload and then injecting the tag. A
// loadable enum with several payloads is packed: it may keep its tag in their spare
// bits, which unchecked_take_enum_data_addr clears. So at any time either the enum
// or its payload can be read. A cell's content does not say which; state.untagged does.

// payloadAddress returns the address of the payload of the enum at an address, and notes whether that enum is packed.
func (a actor) payloadAddress(address operand, name string) *node {
	v := address.as(nil, address.typ.Object())
	l, payload := v.layout(), a.plain(kindPayloadAt, name, address.node)
	a.packed[payload] = l.Kind != sil.EnumLayout || payloads(l) > 1 && !a.isAddressOnly(v, 0)
	return payload
}

// payloads counts the cases of an enum that have one.
func payloads(l *sil.Layout) int {
	return lists.Count(l.Fields, func(f sil.Field) bool { return f.Type != nil })
}

// untag notes that the tag of the enum at an address has been cleared.
func (a actor) untag(address operand) {
	a.untagged = append(slices.Clip(a.untagged), address.node)
	a.forgetAliases(a.cell(address))
}

// retag notes that the enums at an address, and inside it, have been written or deallocated.
func (st *state) retag(address *node) {
	if len(st.untagged) > 0 {
		st.untagged = slices.DeleteFunc(slices.Clone(st.untagged), func(e *node) bool { return isWithin(e, address) })
	}
}

// untagAround notes a store that is about to be made at an address. Each enum around
// it then has no valid tag, unless it has that case already and keeps its tag apart.
func (a actor) untagAround(address operand) {
	for n := address.bare(); n.kind == kindPartAt || n.kind == kindPayloadAt; n = n.args[0].bare() {
		if n.kind == kindPayloadAt && (a.packed[n] || a.facts.of(a.project(a.cell(address).content.node, n.args[0])).is != n.key) {
			a.untagged = append(slices.Clip(a.untagged), n.args[0])
		}
	}
}

// isUnderTag reports whether an address lies in the payload of a packed enum whose tag is set.
func (a actor) isUnderTag(address *node) bool {
	for n := address.bare(); n.kind == kindPartAt || n.kind == kindPayloadAt; n = n.args[0].bare() {
		if a.packed[n] && !slices.ContainsFunc(a.untagged, func(e *node) bool { return e.bare() == n.args[0].bare() }) {
			return true
		}
	}
	return false
}

// checkTags checks that this side reads no enum that lacks its tag, and no payload that has tag bits in it.
func (a actor) checkTags(address operand) {
	switch {
	case !a.isUnderTag(address.node) && !slices.ContainsFunc(a.untagged, func(e *node) bool { return isWithin(e, address.node) }):
	case a.role == source:
		a.misreads = true
	default:
		// A generic enum may be laid out without spare bits, and a load does no harm until its result is used.
		t, in := address.typ.Object(), a.top().instr()
		isUnused := len(in.Results) > 0 && len(a.top().usesOf(in.Results[0])) == 0
		unsure := isUnused || len(t.Args) > 0 || address.scope.Layout(t).Kind != sil.EnumLayout
		a.faults = append(a.faults, fault{at: len(a.trace), failure: failUntagged, unsure: unsure, site: a.top().site()})
	}
}
