package arc

import "slices"

// A mark_dependence orders two deaths: the base must outlive the value that depends on it.

// noteDependence records that the source makes the objects in v depend on those in base. An address stands for its content.
func (a actor) noteDependence(v, base operand) {
	if a.role == target {
		return
	}
	leaves := func(o operand) []*node {
		if o.typ.IsAddress() {
			o = a.peek(o)
		}
		return a.leaves(o)
	}
	for _, leaf := range leaves(v) {
		for _, support := range leaves(base) {
			if support != leaf && !slices.Contains(a.supports[leaf], support) {
				a.supports[leaf] = append(a.supports[leaf], support)
			}
		}
	}
}

// checkBasesOutlive lets the target release a value after its base only if the source does. The value's deinit may use the base.
func (a actor) checkBasesOutlive(v operand) {
	if len(a.supports) == 0 {
		return
	}
	for _, leaf := range a.leaves(v) {
		for _, base := range a.supports[leaf] {
			if !slices.Contains(a.pinned, base) && a.hasReleased(base) {
				a.attempt(a.plain(kindPure, "released after its base", leaf, base))
			}
		}
	}
}

// hasReleased reports whether this side has released a base more often than it has retained it.
func (a actor) hasReleased(base *node) bool {
	n := 0
	if slices.Contains(a.spent, base) {
		n--
	}
	for _, e := range a.trace {
		switch {
		case e.role != a.role || e.leaf != base:
		case e.action == doRetain:
			n++
		case e.action == doRelease:
			n--
		}
	}
	return n < 0
}

// noteSpent lists the bases that this side has released, at a cut where its trace ends.
func (a actor) noteSpent() {
	var spent []*node
	for _, bases := range a.supports {
		for _, base := range bases {
			if a.hasReleased(base) {
				spent = append(spent, base)
			}
		}
	}
	a.spent = spent
}

// mergeSpent keeps the bases that the source has released on every path, or the target on any.
func (m *merger) mergeSpent(s *side) {
	var spent []*node
	for _, p := range m.paths {
		spent = append(spent, p.sides[s.role].spent...)
	}
	slices.SortFunc(spent, func(a, b *node) int { return a.id - b.id })
	s.spent = slices.DeleteFunc(slices.Compact(spent), func(base *node) bool {
		return s.role == source && slices.ContainsFunc(m.paths, func(p *path) bool { return !slices.Contains(p.sides[source].spent, base) })
	})
}
