package smt

import (
	"maps"
	"slices"
)

// Model gives values to variables and uninterpreted functions. Whatever it was
// not told about is zero, so every term has a value. The zero Model is empty
// and ready to use. A Model is not safe for concurrent use.
type Model struct {
	vars   map[*Term]Value
	points map[*Func][]point
	memo   Map[Value]
}

// point is one row of a function's table.
type point struct {
	args   []Value
	result Value
}

// Clone returns a copy that can be changed apart from m.
func (m *Model) Clone() *Model {
	c := &Model{vars: maps.Clone(m.vars), points: maps.Clone(m.points)}
	for f, rows := range c.points {
		c.points[f] = slices.Clone(rows)
	}
	return c
}

// Set gives a variable its value.
func (m *Model) Set(variable *Term, v Value) {
	if m.vars == nil {
		m.vars = map[*Term]Value{}
	}
	m.vars[variable], m.memo = v, Map[Value]{}
}

// SetPoint gives f its value at args.
func (m *Model) SetPoint(f *Func, args []Value, v Value) {
	m.memo = Map[Value]{}
	if p := m.point(f, args); p != nil {
		p.result = v
		return
	}
	if m.points == nil {
		m.points = map[*Func][]point{}
	}
	m.points[f] = append(m.points[f], point{slices.Clone(args), v})
}

func (m *Model) point(f *Func, args []Value) *point {
	rows := m.points[f]
	for i := range rows {
		if slices.EqualFunc(rows[i].args, args, Value.Equal) {
			return &rows[i]
		}
	}
	return nil
}

// Leaf returns the value of a variable, or of an application at the given arguments.
func (m *Model) Leaf(t *Term, args []Value) Value {
	if t.op == OpVar {
		return m.vars[t]
	}
	if p := m.point(t.fn, args); p != nil {
		return p.result
	}
	return Value{}
}

// Holds reports whether a Bool term is true in m.
func (m *Model) Holds(t *Term) bool { return m.Eval(t).Bool() }

// Eval returns the value of t in m.
func (m *Model) Eval(t *Term) Value {
	switch t.op {
	case OpConst:
		return t.value
	case OpVar:
		return m.vars[t]
	}
	v, ok := m.memo.Get(t)
	if ok {
		return v
	}
	v = m.compute(t)
	m.memo.Set(t, v)
	return v
}

// compute leaves out the operands that do not matter, which in a function with many paths is most of them.
func (m *Model) compute(t *Term) Value {
	switch {
	case t.op == OpIte && m.Holds(t.args[0]):
		return m.Eval(t.args[1])
	case t.op == OpIte:
		return m.Eval(t.args[2])
	case t.sort == Bool && t.op == OpAnd:
		return Truth(m.Holds(t.args[0]) && m.Holds(t.args[1]))
	case t.sort == Bool && t.op == OpOr:
		return Truth(m.Holds(t.args[0]) || m.Holds(t.args[1]))
	}
	var room [3]Value
	args := room[:0]
	for _, a := range t.args {
		args = append(args, m.Eval(a))
	}
	if t.op == OpApply {
		return m.Leaf(t, args)
	}
	return t.operation().apply(room[0], room[1], room[2])
}

// Evaluated returns how many terms have been evaluated since m last changed.
func (m *Model) Evaluated() int { return m.memo.table.used }

// Specializer returns a Rewriter that puts m's values in for every function,
// and for every variable but those that stay.
func (b *Builder) Specializer(m *Model, stays func(variable *Term) bool) func(*Term) *Term {
	var rewrite func(*Term) *Term
	rewrite = b.Rewriter(func(t *Term) *Term {
		switch {
		case t.op == OpVar && !stays(t):
			return b.Const(t.sort, m.vars[t])
		case t.op != OpApply:
			return nil
		}
		result := b.Zero(t.sort)
		for _, p := range m.points[t.fn] {
			here := b.True()
			for i, a := range t.args {
				here = b.And(here, b.Eq(rewrite(a), b.Const(a.sort, p.args[i])))
			}
			result = b.Ite(here, b.Const(t.sort, p.result), result)
		}
		return result
	})
	return rewrite
}
