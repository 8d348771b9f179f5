package smt

import "slices"

// Logical and bitwise terms over a few operands are hash-consed by their truth
// table, which covers every identity of Boolean algebra at once.
const maxAtoms = 6

// truthTable gives a term as a function of its atoms: bit r of rows is the
// result when each atom i has the value of bit i of r.
type truthTable struct {
	atoms []*Term // by ascending ID; the result depends on each
	rows  uint64
}

type tableKey struct {
	atoms [maxAtoms]int32
	rows  uint64
}

// columns[i] is the table of atom i.
var columns = [maxAtoms]uint64{
	0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
	0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000,
}

func (t *truthTable) key() tableKey {
	k := tableKey{rows: t.rows}
	for i, a := range t.atoms {
		k.atoms[i] = a.id
	}
	return k
}

func (k tableKey) hash() uint32 {
	h := k.rows
	for _, id := range k.atoms {
		h = h*0x100000001b3 + uint64(id)
	}
	return spread(mix(h, k.rows))
}

// compose evaluates a table on other tables, one per atom.
func compose(rows uint64, inputs []uint64) uint64 {
	if len(inputs) == 0 {
		return -(rows & 1)
	}
	last := len(inputs) - 1
	return compose(rows>>(1<<last), inputs[:last])&inputs[last] | compose(rows, inputs[:last])&^inputs[last]
}

// tableOver returns the table of an operand over the given atoms.
func tableOver(t *Term, atoms []*Term, expand bool) uint64 {
	switch {
	case t.isZero():
		return 0
	case t.isAllOnes():
		return ^uint64(0)
	case t.table == nil || !expand && len(t.table.atoms) > 1:
		return columns[slices.Index(atoms, t)]
	}
	var inputs [maxAtoms]uint64
	for i, a := range t.table.atoms {
		inputs[i] = columns[slices.Index(atoms, a)]
	}
	return compose(t.table.rows, inputs[:len(t.table.atoms)])
}

// atomsOf appends the atoms of some operands to an empty slice.
func atomsOf(atoms, args []*Term, expand bool) []*Term {
	for _, t := range args {
		switch {
		case t.isZero() || t.isAllOnes():
		case t.table == nil || !expand && len(t.table.atoms) > 1:
			atoms = append(atoms, t)
		default:
			atoms = append(atoms, t.table.atoms...)
		}
	}
	slices.SortFunc(atoms, func(a, b *Term) int { return int(a.id - b.id) })
	return slices.Compact(atoms)
}

// findTruthTable returns the table of a logical node, and an existing or
// simpler term that has it, if there is one.
func (b *Builder) findTruthTable(n node) (*truthTable, *Term) {
	if n.op != OpNot && n.op != OpAnd && n.op != OpOr && n.op != OpXor && (n.op != OpIte || n.sort != Bool) {
		return nil, nil
	}
	var room [3 * maxAtoms]*Term
	args := n.args()
	atoms := atomsOf(room[:0], args, true)
	expand := len(atoms) <= maxAtoms
	if !expand {
		atoms = atomsOf(room[:0], args, false)
	}
	var in [3]uint64
	for i, a := range args {
		in[i] = tableOver(a, atoms, expand)
	}
	rows := in[0]&in[1] | ^in[0]&in[2]
	if n.op != OpIte {
		rows = operation{op: n.op, operand: 64}.applySmall(in[0], in[1])
	}

	var kept [maxAtoms]uint64
	var needed [maxAtoms]*Term
	count := 0
	for i, a := range atoms {
		if rows&columns[i]>>(1<<i) != rows&^columns[i] {
			kept[i], needed[count] = columns[count], a
			count++
		}
	}
	if count < len(atoms) {
		rows = compose(rows, kept[:len(atoms)])
	}
	table := truthTable{needed[:count], rows}
	switch {
	case table.rows == 0:
		return nil, b.Zero(n.sort)
	case table.rows == ^uint64(0):
		return nil, b.Not(b.Zero(n.sort))
	case table.rows == columns[0]:
		return nil, table.atoms[0]
	case table.rows == ^columns[0] && (n.op != OpNot || n.x != table.atoms[0]):
		return nil, b.Not(table.atoms[0])
	}
	key := table.key()
	if same, ok := b.tables.get(key.hash(), key); ok {
		return nil, same
	}
	return &b.tableSlab.keep(truthTable{b.listSlab.keep(table.atoms...), table.rows})[0], nil
}
