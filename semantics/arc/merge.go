package arc

import (
	"maps"
	"slices"
	"strconv"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// merger builds one state that covers the states of several paths. Where their
// values differ it puts a join, the same one wherever the same values meet, and
// so keeps every equality that all the paths have.
type merger struct {
	*induction
	cut     *cut
	paths   []*path
	merged  map[string]*node
	roots   []column          // addresses that differ among the paths
	columns map[*node][]*node // what each join stands for on each path
	joined  []operand         // values that hold a join
	problem string
}

// column is a merged node and what it is on each path.
type column struct {
	merged *node
	nodes  []*node
}

// merge sets the state of a cut from the paths that lead to it.
func (in *induction) merge(c *cut) error {
	m := &merger{induction: in, cut: c, paths: c.in, merged: map[string]*node{}, columns: map[*node][]*node{}}
	first := c.in[0]
	st := &state{facts: facts{}, sides: [2]side{first.sides[source].clone(), first.sides[target].clone()}}
	for r := range st.sides {
		m.mergeSide(&st.sides[r])
		m.mergeOpenings(&st.sides[r])
		m.mergeSpent(&st.sides[r])
	}
	st.memory = m.node(m.across(func(p *path) *node { return p.memory }))
	m.mergeCells(st)
	m.mergeFacts(st)
	m.mergeHazards(st)
	for _, p := range c.in {
		st.released = st.released || p.released
	}
	m.mergeLedgers(st)
	if m.problem != "" {
		return in.cannotMerge(c, m.problem)
	}
	c.state = st
	return nil
}

func (m *merger) across(get func(*path) *node) []*node {
	return lists.Map(m.paths, get)
}

func (m *merger) mergeSide(s *side) {
	s.view = view{}
	frames := make(map[*path][]*frame, len(m.paths))
	for _, p := range m.paths {
		frames[p] = slices.Collect(p.sides[s.role].frames)
		if !maps.Equal(p.sides[s.role].bundles, s.bundles) || p.sides[s.role].replaced.node != s.replaced.node {
			m.problem = "the paths differ in a closure's count, or in what is left to destroy"
		}
	}
	for i, f := range slices.Collect(s.frames) {
		f.values = map[sil.Value]*node{}
		for _, v := range f.liveBefore(f.instr()) {
			if nodes := m.across(func(p *path) *node { return frames[p][i].values[v] }); !slices.Contains(nodes, nil) {
				f.values[v] = m.value(operand{nil, f.typeOf(v), f.scope}, nodes)
			}
		}
		for _, p := range m.paths {
			if other := frames[p][i]; other.owed.node != f.owed.node || !maps.EqualFunc(other.subst, f.subst, (*sil.Type).Equal) {
				m.problem = "the paths call different closures"
			}
		}
	}
}

// value merges the nodes that one value has on the paths. It takes the type of the value from v.
func (m *merger) value(v operand, nodes []*node) *node {
	v.node = m.node(nodes)
	if !allSame(nodes) && v.typ != nil {
		m.joined = append(m.joined, v)
	}
	return v.node
}

func allSame(nodes []*node) bool {
	return lists.All(nodes, func(n *node) bool { return n == nodes[0] })
}

func (m *merger) node(nodes []*node) *node {
	if allSame(nodes) {
		return nodes[0]
	}
	m.b.Tick()
	var key []byte
	for _, n := range nodes {
		key = append(strconv.AppendInt(key, int64(n.id), 36), ',')
	}
	n := m.merged[string(key)]
	if n == nil {
		n = m.generalize(nodes)
		m.merged[string(key)] = n
		if n.kind >= kindGlobal && n.kind <= kindPointee || n.kind == kindJoin {
			m.roots = append(m.roots, column{n, nodes})
		}
	}
	return n
}

func (m *merger) generalize(nodes []*node) *node {
	first := nodes[0]
	if at := slices.IndexFunc(nodes, func(n *node) bool { return n.kind == kindRecord }); at >= 0 {
		record := nodes[at]
		parts := make([]*node, len(record.fields))
		for i, name := range record.fields {
			parts[i] = m.node(lists.Map(nodes, func(n *node) *node { return m.part(n, name) }))
		}
		return m.record(record.fields, record.types, parts)
	}
	if n := m.commonEnum(nodes); n != nil {
		return n
	}
	differs := func(n *node) bool {
		return n.kind != first.kind || n.key != first.key || len(n.args) != len(first.args) || n.frozen != first.frozen
	}
	// The result of a builtin, or of a load from memory that can change, becomes one join. Merging its operands would gain nothing.
	isOpaque := first.isUnknown() || first.kind == kindContents && len(first.args) > 1 ||
		first.kind == kindPure && !first.dependent && m.builtins[first.key] != ""
	if !isOpaque && !slices.ContainsFunc(nodes, differs) {
		args := make([]*node, len(first.args))
		for i := range args {
			args[i] = m.node(lists.Map(nodes, func(n *node) *node { return n.args[i] }))
		}
		return m.make(first.kind, first.key, first.detail, args...)
	}
	for _, n := range nodes {
		if n.dependent || n.kind == kindToken || n.kind == kindCast || baseOf(n).kind == kindSlot || objectOf(n) != nil {
			m.problem = "the paths differ in an address, or in a value that depends on another"
		}
	}
	// Joins keep their names from one merge to the next, so that states can be compared.
	if len(m.columns) == len(m.cut.joins) {
		m.cut.joins = append(m.cut.joins, m.fresh(kindJoin))
	}
	join := m.cut.joins[len(m.columns)]
	m.columns[join] = nodes
	return join
}

// commonEnum returns a value that each path's node is equal to, given the case that the path knows it to have.
func (m *merger) commonEnum(nodes []*node) *node {
	at := slices.IndexFunc(nodes, func(n *node) bool { return n.kind != kindCase })
	if at < 0 || nodes[at].kind == kindUndef {
		return nil
	}
	for i, n := range nodes {
		c := comparison{graph: m.graph, facts: m.paths[i].facts}
		if n != nodes[at] && (n.kind != kindCase || !c.same(nodes[at], n)) {
			return nil
		}
	}
	return nodes[at]
}

// on returns the node that a merged node stands for on path i.
func (m *merger) on(i int, n *node) *node {
	if nodes := m.columns[n]; nodes != nil {
		return nodes[i]
	}
	m.b.Tick()
	if n.isUnknown() || n.kind == kindPure && m.builtins[n.key] != "" || n.kind == kindContents && len(n.args) > 1 {
		return n
	}
	return m.rebuild(n, lists.Map(n.args, func(a *node) *node { return m.on(i, a) })).bare()
}

func (m *merger) mergeCells(st *state) {
	roots := lists.Map(m.paths[0].cells, func(c cell) column { return column{c.root, m.across(func(*path) *node { return c.root })} })
	kept := map[*cell]bool{}
	for _, root := range append(roots, m.roots...) {
		cells := make([]*cell, len(m.paths))
		for i, p := range m.paths {
			cells[i] = p.findCell(root.nodes[i])
		}
		if !slices.ContainsFunc(cells, func(c *cell) bool { return c == nil || kept[c] }) {
			st.cells = append(st.cells, m.mergeCell(root.merged, cells))
			for _, c := range cells {
				kept[c] = true
			}
		}
	}
	for _, p := range m.paths {
		for i := range p.cells {
			if c := &p.cells[i]; c.inFrame() && !kept[c] {
				m.problem = "the paths differ in their stack slots or open accesses"
			}
		}
	}
}

func (m *merger) mergeCell(root *node, cells []*cell) cell {
	merged := *cells[0]
	contents := make([]*node, len(cells))
	for i, c := range cells {
		if c.private != merged.private || c.scopes != merged.scopes {
			m.problem = "the paths differ in their stack slots or open accesses"
		}
		merged.stale = [2]bool{merged.stale[source] || c.stale[source], merged.stale[target] || c.stale[target]}
		merged.exposed = merged.exposed || c.exposed
		contents[i], merged.vacant, merged.taken = c.content.node, merged.vacant && c.vacant, merged.taken && c.taken
	}
	merged.root, merged.content.node, merged.counted = root, m.value(merged.content, contents), nil
	candidates := cells[0].counted
	if !allSame(contents) && merged.content.typ != nil {
		candidates = m.leaves(merged.content)
	}
	for _, leaf := range candidates {
		everywhere := true
		for i, c := range cells {
			everywhere = everywhere && slices.Contains(c.counted, m.on(i, leaf))
		}
		if everywhere && (allSame(contents) || merged.content.typ != nil) {
			merged.counted = append(merged.counted, leaf)
		}
	}
	return merged
}

func (m *merger) mergeFacts(st *state) {
	keep := func(n *node, on func(i int) *node) {
		f := m.paths[0].facts.of(on(0))
		for i, p := range m.paths {
			if other := p.facts.of(on(i)); other.is != f.is || !slices.Equal(other.not, f.not) {
				return
			}
		}
		if f.is != "" || f.not != nil {
			st.facts[n] = f
		}
	}
	matters := func(*node) bool { return true }
	if len(m.paths[0].facts) > manyFacts {
		matters = m.inReach(st)
	}
	for n := range m.paths[0].facts {
		if matters(n) {
			keep(n, func(int) *node { return n })
		}
	}
	for join, nodes := range m.columns {
		keep(join, func(i int) *node { return nodes[i] })
	}
}

// manyFacts is the number beyond which facts about values that are gone are forgotten.
const manyFacts = 32

// inReach returns the test of whether a node can be made of what a merged state still holds.
func (m *merger) inReach(st *state) func(*node) bool {
	known := map[*node]bool{}
	var hold func(n *node)
	hold = func(n *node) {
		if n != nil && !known[n] {
			known[n] = true
			for _, a := range n.args {
				hold(a)
			}
		}
	}
	hold(st.memory)
	for r := range st.sides {
		for f := range st.sides[r].frames {
			for _, n := range f.values {
				hold(n)
			}
		}
	}
	for _, c := range st.cells {
		hold(c.root)
		hold(c.content.node)
	}
	var reached func(n *node) bool
	reached = func(n *node) bool {
		result, ok := known[n]
		if !ok {
			result = !n.isUnknown() && lists.All(n.args, reached)
			known[n] = result
		}
		return result
	}
	return reached
}

// equal reports whether two merged states of one cut are the same.
func (st *state) equal(other *state) bool {
	for r := range st.sides {
		a, b := &st.sides[r], &other.sides[r]
		if !slices.Equal(a.emptied, b.emptied) || !slices.Equal(a.spent, b.spent) || !maps.Equal(a.openings, b.openings) {
			return false
		}
		frames := slices.Collect(other.sides[r].frames)
		for i, f := range slices.Collect(st.sides[r].frames) {
			if !maps.Equal(f.values, frames[i].values) {
				return false
			}
		}
	}
	sameCell := func(a, b cell) bool {
		return a.root == b.root && a.content.node == b.content.node && a.taken == b.taken && a.vacant == b.vacant && a.stale == b.stale &&
			a.exposed == b.exposed && slices.Equal(a.counted, b.counted)
	}
	sameFact := func(a, b fact) bool { return a.is == b.is && slices.Equal(a.not, b.not) }
	a, b := st.start, other.start
	return st.memory == other.memory && st.released == other.released && maps.Equal(st.defined, other.defined) &&
		slices.Equal(st.untagged, other.untagged) &&
		slices.EqualFunc(st.cells, other.cells, sameCell) && maps.EqualFunc(st.facts, other.facts, sameFact) &&
		maps.Equal(a.surplus, b.surplus) && maps.Equal(a.held, b.held) && a.debt == b.debt && a.loose == b.loose
}
