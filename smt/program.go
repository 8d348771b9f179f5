package smt

import "slices"

// Program is a term compiled for evaluation on many inputs.
type Program struct {
	steps  []step
	slots  []Value
	leaves []*Term
	consts []*Term
	floats []FloatFormat
	args   []Value
}

type step struct {
	operation
	out, x, y, z int32
	leaf         int32   // index in leaves, for a variable or an application
	more         []int32 // an application's arguments
}

// Compile prepares root for [Program.Run].
func Compile(root *Term) *Program {
	var terms []*Term
	Walk(func(t *Term) { terms = append(terms, t) }, root)
	p := &Program{steps: make([]step, 0, len(terms)), slots: make([]Value, 0, len(terms))}
	var slots Map[int32]
	slotOf := func(t *Term) int32 {
		at, _ := slots.Get(t)
		return at
	}
	for _, t := range terms {
		s := step{out: int32(len(p.slots))}
		slots.Set(t, s.out)
		p.slots = append(p.slots, t.value)
		switch t.op {
		case OpConst:
			p.consts = append(p.consts, t)
			continue
		case OpVar, OpApply:
			s.op, s.leaf = OpApply, int32(len(p.leaves))
			p.leaves = append(p.leaves, t)
			for _, a := range t.args {
				s.more = append(s.more, slotOf(a))
			}
		default:
			var in [3]int32
			for i, a := range t.args {
				in[i] = slotOf(a)
			}
			if t.op.IsFloat() && !slices.Contains(p.floats, t.FloatMode().From) && t.op != OpFFromInt {
				p.floats = append(p.floats, t.FloatMode().From)
			}
			s.operation, s.x, s.y, s.z = t.operation(), in[0], in[1], in[2]
		}
		p.steps = append(p.steps, s)
	}
	return p
}

// Len returns the number of steps in one run.
func (p *Program) Len() int { return len(p.steps) }

// Leaves returns the variables and function applications, operands first.
func (p *Program) Leaves() []*Term { return p.leaves }

// Constants returns the constants in the term.
func (p *Program) Constants() []*Term { return p.consts }

// FloatFormats returns the formats in which the term reads operands.
func (p *Program) FloatFormats() []FloatFormat { return p.floats }

// Run evaluates the term. It asks leaf for the value of Leaves()[i], in order,
// passing an application's arguments in a slice that it will reuse.
func (p *Program) Run(leaf func(i int, args []Value) Value) Value {
	slots := p.slots
	for i := range p.steps {
		s := &p.steps[i]
		if s.op != OpApply {
			slots[s.out] = s.apply(slots[s.x], slots[s.y], slots[s.z])
			continue
		}
		p.args = p.args[:0]
		for _, a := range s.more {
			p.args = append(p.args, slots[a])
		}
		slots[s.out] = leaf(int(s.leaf), p.args)
	}
	return slots[len(slots)-1]
}

// Model runs the program once and records the values that leaf gave.
// Where leaf gives one function two values at one point, the first counts.
func (p *Program) Model(leaf func(i int, args []Value) Value) *Model {
	m := &Model{}
	p.Run(func(i int, args []Value) Value {
		t := p.leaves[i]
		if t.op == OpVar {
			m.Set(t, leaf(i, args))
		} else if m.point(t.fn, args) == nil {
			m.SetPoint(t.fn, args, leaf(i, args))
		}
		return m.Leaf(t, args)
	})
	return m
}
