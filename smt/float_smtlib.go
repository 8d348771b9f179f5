package smt

import "context"

// floatExpression prints a floating-point operation as its circuit. The
// solvers' own theory of floats is no faster, and released versions compute
// wrong values in it.
func (p *printer) floatExpression(t *Term) string {
	b := NewBuilder(context.Background())
	args := make([]*Term, len(t.args))
	for i, a := range t.args {
		args[i] = b.Const(a.sort, a.value)
		if !a.IsConst() {
			args[i] = b.Var("operand", a.sort)
			p.names[args[i]] = p.names[a]
		}
	}
	result := b.Circuit(t, args...)
	Walk(func(t *Term) {
		if t.op != OpVar {
			p.define(t)
		}
	}, result)
	return p.names[result]
}
