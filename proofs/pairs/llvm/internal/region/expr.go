package region

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

type kind uint8

const (
	fixed     kind = iota // a constant, a symbol, a parameter or a fixed alloca, which is the same on both sides
	state                 // the value that an instruction of one side gave when it last ran
	computed              // what an instruction would give if it ran now
	execution             // what one execution of a choosing instruction gives; it has a meaning on one path only
)

// expr is a value in terms of the present state of a run. Equal ones are the same pointer, even across
// the two sides. An SSA value that is pure can be spelled so at each of its uses, because its operands
// have not been defined anew since it was.
type expr struct {
	pool  *pool
	id    int
	seen  int // the last of the pool's walks that met it
	kind  kind
	typ   *llvm.Type
	value llvm.Value // of a fixed or a state expression
	op    *operation // of the others
	args  []*expr

	moves  bool // it depends on the state or on memory
	reads  bool // it holds a load
	impure bool // it holds an instruction that is not pure
	chosen bool // it holds an execution
	object bool // it holds the address of an object that may be the function's alone; see objects.go
}

// operation is an instruction without its operands. Equal ones are the same pointer.
type operation struct {
	*llvm.Instr
	class class
	shape string // all but its flags, alignment and metadata
	role  Role   // if it is a select that means something else
}

func (x *expr) isLeaf() bool { return x.kind == fixed || x.kind == state }

// isOpaque reports whether x is more than a pure function of its operands.
func (x *expr) isOpaque() bool { return x.isLeaf() || x.op.class != pure }

func (x *expr) is(op llvm.Op) bool { return x.op != nil && x.op.Op == op }

func (x *expr) hasRole(role Role) bool { return x.op != nil && x.op.role == role }

func (x *expr) instr() *llvm.Instr {
	in, _ := x.value.(*llvm.Instr)
	return in
}

func (x *expr) constant(kinds ...llvm.ConstKind) *llvm.Const {
	if c, ok := x.value.(*llvm.Const); ok && slices.Contains(kinds, c.Kind) {
		return c
	}
	return nil
}

// pool makes expressions.
type pool struct {
	Oracle
	symbols       map[string]*expr
	operations    map[string]*operation
	applied       map[application]*expr
	typeNames     map[*llvm.Type]string
	count         int
	walks         int
	settled       map[int]bool // parameters, by their index; see settled.go
	makesPointers bool         // a side has an inttoptr; see provenance.go
}

// application is the key of an expression that is computed.
type application struct {
	op    *operation
	first [3]*expr
	rest  string
}

func newPool(o Oracle) *pool {
	return &pool{Oracle: o, symbols: map[string]*expr{}, operations: map[string]*operation{}, applied: map[application]*expr{},
		typeNames: map[*llvm.Type]string{}, settled: map[int]bool{}}
}

func (p *pool) add(x *expr) *expr {
	p.Step()
	p.count++
	x.pool, x.id = p, p.count
	x.reads, x.chosen = x.is(llvm.OpLoad), x.kind == execution
	x.impure = x.op != nil && x.op.class != pure
	x.moves = x.kind == state || x.impure
	for _, a := range x.args {
		x.moves, x.reads, x.impure = x.moves || a.moves, x.reads || a.reads, x.impure || a.impure
		x.chosen, x.object = x.chosen || a.chosen, x.object || a.object
	}
	return x
}

func (p *pool) leaf(k kind, v llvm.Value) *expr {
	return p.add(&expr{kind: k, typ: v.Type(), value: v})
}

// symbol returns the expression for a constant, a global or metadata. It is that of the other side if the two mean the same.
func (p *pool) symbol(side int, v llvm.Value) *expr {
	text := p.typeName(v.Type()) + " " + v.Ref()
	c, isConst := v.(*llvm.Const)
	md, isMetadata := v.(*llvm.Metadata)
	if isMetadata {
		text = "metadata " + p.NodeName(side, md)
	}
	old := p.symbols[text]
	switch {
	case old == nil:
		p.symbols[text] = p.leaf(fixed, v)
		return p.symbols[text]
	case old.value == v || isConst && c.Args == nil && c.Expr == nil || isMetadata && holdsNoValue(md):
		return old
	case !isMetadata && (side == target && p.SameValue(old.value, v) || side == source && p.SameValue(v, old.value)):
		return old
	}
	return p.leaf(fixed, v)
}

// holdsNoValue reports whether metadata is a list of nodes, such as the operand of llvm.experimental.noalias.scope.decl, or a string.
func holdsNoValue(md *llvm.Metadata) bool {
	return md.Kind == llvm.MetadataString ||
		md.Kind == llvm.MetadataTuple && !slices.ContainsFunc(md.Elems, func(e *llvm.Metadata) bool { return e == nil || e.Value != nil })
}

// typeName spells a type without the names of structs, which two modules need not agree on.
func (p *pool) typeName(t *llvm.Type) string {
	if t == nil {
		return ""
	}
	name, known := p.typeNames[t]
	switch {
	case known:
		return name
	case t.IsPointer():
		name = "p" + strconv.Itoa(int(t.AddrSpace))
	case t.Kind == llvm.TypeArray:
		name = "[" + strconv.FormatUint(t.Len, 10) + " x " + p.typeName(t.Elem) + "]"
	case t.Kind == llvm.TypeStruct && !t.Opaque:
		name = "{" + strconv.FormatBool(t.Packed)
		for _, field := range t.Fields {
			name += "," + p.typeName(field)
		}
		name += "}"
	default:
		name = t.String()
	}
	p.typeNames[t] = name
	return name
}

// operation returns what an instruction that is not anchored does with its operands.
func (p *pool) operation(side int, in *llvm.Instr, c class) *operation {
	var text strings.Builder
	write := func(words ...string) {
		for _, word := range words {
			text.WriteString(word)
			text.WriteByte(';')
		}
	}
	write(in.Op.String(), in.Pred.String(), p.typeName(in.Typ), p.typeName(in.ElemType))
	for _, index := range in.Indices {
		write(strconv.Itoa(int(index)))
	}
	if in.Call != nil {
		write(in.Callee().CanonicalName())
	}
	shape := text.Len()
	// A tail call promises not to access the stack, which no such instruction does.
	write(strconv.Itoa(int(in.Flags&^llvm.Tail)), strconv.FormatUint(in.Align, 10), strconv.Itoa(int(c)))
	if in.Call != nil && !in.Callee().IsIntrinsic() {
		write(strconv.Itoa(p.symbol(side, in.Callee()).id))
	}
	if in.Call != nil {
		write(callsite.ResultAttrs(in).String(), in.Call.Attrs.String())
		for i := range in.Args {
			write(callsite.ArgumentAttrs(in, i).String())
		}
	}
	for _, md := range meaningful(in) {
		write(md.Kind, p.NodeName(side, md.Node))
	}
	key := text.String()
	if p.operations[key] == nil {
		p.operations[key] = &operation{Instr: in, class: c, shape: key[:shape]}
	}
	return p.operations[key]
}

// roleOperation returns the select that has a role.
func (p *pool) roleOperation(role Role, t *llvm.Type) *operation {
	key := role.String() + " " + p.typeName(t)
	if p.operations[key] == nil {
		p.operations[key] = &operation{&llvm.Instr{Op: llvm.OpSelect, Typ: t}, pure, key, role}
	}
	return p.operations[key]
}

// apply returns what an operation would give now.
func (p *pool) apply(op *operation, args ...*expr) *expr {
	key := application{op: op}
	for i, a := range args {
		if i < len(key.first) {
			key.first[i] = a
		} else {
			key.rest += " " + strconv.Itoa(a.id)
		}
	}
	if p.applied[key] == nil {
		p.applied[key] = p.add(&expr{kind: computed, typ: op.Typ, op: op, args: args})
	}
	return p.applied[key]
}

// execute returns the result of a new execution of an operation.
func (p *pool) execute(op *operation, args ...*expr) *expr {
	return p.add(&expr{kind: execution, typ: op.Typ, op: op, args: args})
}

// build returns an instruction that neither function need have, such as a comparison for a fact.
func (p *pool) build(in llvm.Instr, args ...*expr) *expr {
	return p.apply(p.operation(source, &in, pure), args...)
}

func boolType() *llvm.Type { return llvm.IntType(1) }

func (p *pool) number(t *llvm.Type, n int64) *expr { return p.symbol(source, integer(t, n)) }

func (p *pool) compare(pred llvm.Pred, x, y *expr) *expr {
	return p.build(llvm.Instr{Op: llvm.OpICmp, Pred: pred, Typ: boolType()}, x, y)
}

func (p *pool) not(x *expr) *expr {
	return p.build(llvm.Instr{Op: llvm.OpXor, Typ: x.typ}, x, p.number(x.typ, 1))
}

// rewrite rebuilds x, operands first, with what f makes of each part that moves and is not pure. If f returns nil, so does rewrite.
func (p *pool) rewrite(x *expr, memo map[*expr]*expr, f func(*expr) *expr) *expr {
	if !x.moves {
		return x
	} else if out, ok := memo[x]; ok {
		return out
	}
	p.Step()
	out := x
	if x.kind == computed {
		args := make([]*expr, len(x.args))
		for i, a := range x.args {
			args[i] = p.rewrite(a, memo, f)
			if args[i] == nil {
				memo[x] = nil
				return nil
			}
		}
		if !slices.Equal(args, x.args) {
			out = p.apply(x.op, args...)
		}
	}
	if x.isOpaque() {
		out = f(out)
	}
	memo[x] = out
	return out
}

// parts lists some expressions and what they are computed from, nearest first, down to a depth. It does not look into those that stop.
func parts(depth int, stops func(*expr) bool, roots ...*expr) []*expr {
	if len(roots) == 0 {
		return nil
	}
	p := roots[0].pool
	p.walks++
	var all []*expr
	add := func(list []*expr) {
		for _, x := range list {
			if x.seen != p.walks {
				x.seen, all = p.walks, append(all, x)
			}
		}
	}
	add(roots)
	for from := 0; from < len(all) && depth > 0; depth-- {
		p.Step()
		level := all[from:]
		from = len(all)
		for _, x := range level {
			if !stops(x) {
				add(x.args)
			}
		}
	}
	return all
}

// unlimited is a depth that no expression has.
const unlimited = 1 << 30

// any reports whether a part of x that moves passes a test.
func (x *expr) any(test func(*expr) bool) bool {
	if x.isLeaf() {
		return x.moves && test(x)
	}
	isStill := func(part *expr) bool { return !part.moves }
	return slices.ContainsFunc(parts(unlimited, isStill, x), func(part *expr) bool { return part.moves && test(part) })
}
