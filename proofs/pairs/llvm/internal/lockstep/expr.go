package lockstep

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

type kind uint8

const (
	fixed    kind = iota // a constant, a symbol or a parameter
	state                // what a phi, a load, an anchor, a promoted slot or an instruction that chooses last held
	contents             // what a load from args[0] would give now
	computed             // a pure instruction
)

// expr is a value in terms of the present state of one side. Equal ones are the same pointer.
type expr struct {
	id    int
	kind  kind
	typ   *llvm.Type
	value llvm.Value  // of a fixed or state expression
	op    *llvm.Instr // of the others; its own operands do not count
	shape string      // of op, but for its flags
	args  []*expr
	moves bool // it depends on the state
	reads bool // and on memory
	// chosen says that it holds an execution, so it has a meaning on one edge only.
	chosen bool
}

func (x *expr) isLeaf() bool { return x.kind != computed }

func (x *expr) instr() *llvm.Instr {
	in, _ := x.value.(*llvm.Instr)
	return in
}

// isSettled reports whether x is a result that going back will never turn into another expression.
func (x *expr) isSettled() bool {
	return x.kind == state && (x.instr().Op == llvm.OpAlloca || x.instr().Call != nil && x.chooser() == nil)
}

func (x *expr) is(op llvm.Op) bool { return x.kind == computed && x.op.Op == op }

func (x *expr) constant(kinds ...llvm.ConstKind) *llvm.Const {
	if c, ok := x.value.(*llvm.Const); ok && slices.Contains(kinds, c.Kind) {
		return c
	}
	return nil
}

// pool makes expressions.
type pool struct {
	byValue map[leafKey]*expr
	byText  map[string]*expr
	shapes  map[*llvm.Instr]string
	count   int
}

type leafKey struct {
	value llvm.Value
	slot  bool
}

func newPool() *pool {
	return &pool{byValue: map[leafKey]*expr{}, byText: map[string]*expr{}, shapes: map[*llvm.Instr]string{}}
}

func (p *pool) add(x *expr) *expr {
	p.count++
	x.id, x.moves, x.reads = p.count, x.kind == state || x.kind == contents, x.kind == contents
	x.chosen = x.isExecution()
	for _, a := range x.args {
		x.moves, x.reads, x.chosen = x.moves || a.moves, x.reads || a.reads, x.chosen || a.chosen
	}
	return x
}

func (p *pool) leaf(k kind, v llvm.Value) *expr {
	if c, ok := v.(*llvm.Const); ok && c.Args == nil && c.Expr == nil && !c.Typ.IsAggregate() {
		text := llvm.Operand(c)
		if p.byText[text] == nil {
			p.byText[text] = p.add(&expr{typ: c.Typ, value: c})
		}
		return p.byText[text]
	}
	key := leafKey{value: v}
	if p.byValue[key] == nil {
		p.byValue[key] = p.add(&expr{kind: k, typ: v.Type(), value: v})
	}
	return p.byValue[key]
}

// slot is what a promoted alloca holds.
func (p *pool) slot(alloca *llvm.Instr) *expr {
	key := leafKey{alloca, true}
	if p.byValue[key] == nil {
		p.byValue[key] = p.add(&expr{kind: state, typ: alloca.ElemType, value: &llvm.Instr{Op: llvm.OpPhi, Name: alloca.Name, Slot: alloca.Slot}})
	}
	return p.byValue[key]
}

func (p *pool) integer(t *llvm.Type, n *big.Int) *expr { return p.leaf(fixed, llvm.IntConst(t, n)) }

// shapeOf spells what an instruction does with its operands, flags aside.
func (p *pool) shapeOf(in *llvm.Instr) string {
	if p.shapes[in] == "" {
		text := fmt.Sprint(in.Op, in.Pred, in.Indices, layoutOf(in.Typ), layoutOf(in.ElemType))
		if in.Call != nil {
			text += fmt.Sprint(in.Callee().Name, spellAttrs(in.Call.RetAttrs), spellAttrs(in.Callee().RetAttrs))
			for i := range in.Args {
				text += "," + spellAttrs(callsite.ArgumentAttrs(in, i))
			}
		}
		p.shapes[in] = text
	}
	return p.shapes[in]
}

// layoutOf spells a type without the names of structs, which two modules need not agree on.
func layoutOf(t *llvm.Type) string {
	switch {
	case t == nil:
		return ""
	case t.Kind == llvm.TypeArray:
		return fmt.Sprint("[", t.Len, layoutOf(t.Elem), "]")
	case t.Kind != llvm.TypeStruct:
		return t.String()
	}
	text := fmt.Sprint("{", t.Packed)
	for _, field := range t.Fields {
		text += "," + layoutOf(field)
	}
	return text + "}"
}

func spellAttrs(attrs llvm.Attrs) string {
	var out strings.Builder
	for _, a := range attrs {
		out.WriteString(a.String() + " ")
	}
	return out.String()
}

func (p *pool) intern(k kind, op *llvm.Instr, args []*expr) *expr {
	text := fmt.Sprint(k, p.shapeOf(op), uint32(op.Flags&^(llvm.Tail|llvm.NoTail)))
	for _, a := range args {
		text += fmt.Sprint(" ", a.id)
	}
	if k == contents {
		for _, md := range meaningful(op) {
			text += fmt.Sprintf(" %s%p", md.Kind, md.Node)
		}
	}
	if k == computed && chooses(op) {
		text += fmt.Sprintf(" %p", op)
	}
	if p.byText[text] == nil {
		p.byText[text] = p.add(&expr{kind: k, typ: op.Typ, op: op, shape: p.shapeOf(op), args: args})
	}
	return p.byText[text]
}

// apply returns an operation on operands, in a normal form that means exactly the same.
func (p *pool) apply(op *llvm.Instr, args ...*expr) *expr {
	switch op.Op {
	case llvm.OpLoad:
		return p.intern(contents, op, args)
	case llvm.OpICmp:
		if op.Typ.IsInt() {
			return p.compare(op, args[0], args[1])
		}
	case llvm.OpXor:
		if c := args[1].constant(llvm.ConstInt); c != nil && c.Typ.Bits == 1 && c.Int.Sign() != 0 {
			return p.not(args[0])
		}
	case llvm.OpSelect:
		if c := args[0].constant(llvm.ConstInt); c != nil && op.Flags == 0 {
			return args[2-c.Int.Sign()]
		} else if inner := negated(args[0]); inner != nil {
			return p.intern(computed, op, []*expr{inner, args[2], args[1]})
		}
	case llvm.OpZExt:
		if c := args[0].constant(llvm.ConstInt); c != nil && op.Flags == 0 {
			return p.integer(op.Typ, c.Int)
		}
	}
	return p.intern(computed, op, args)
}

func boolType() *llvm.Type { return llvm.IntType(1) }

func (p *pool) truth(holds bool) *expr {
	if holds {
		return p.integer(boolType(), big.NewInt(1))
	}
	return p.integer(boolType(), new(big.Int))
}

// negated returns c if x is "xor c, true", or else nil.
func negated(x *expr) *expr {
	if x.is(llvm.OpXor) && x.typ.IsInt() && x.typ.Bits == 1 {
		if c := x.args[1].constant(llvm.ConstInt); c != nil && c.Int.Sign() != 0 {
			return x.args[0]
		}
	}
	return nil
}

func (p *pool) not(x *expr) *expr {
	if c := x.constant(llvm.ConstInt); c != nil {
		return p.truth(c.Int.Sign() == 0)
	} else if inner := negated(x); inner != nil {
		return inner
	}
	return p.intern(computed, &llvm.Instr{Op: llvm.OpXor, Typ: x.typ}, []*expr{x, p.truth(true)})
}

// compare writes every comparison with eq, ult and slt.
func (p *pool) compare(op *llvm.Instr, x, y *expr) *expr {
	pred, inverted := op.Pred, false
	switch op.Pred {
	case llvm.IntNE:
		pred, inverted = llvm.IntEQ, true
	case llvm.IntUGT, llvm.IntSGT:
		pred, x, y = pred+llvm.IntULT-llvm.IntUGT, y, x
	case llvm.IntUGE, llvm.IntSGE:
		pred, inverted = pred+llvm.IntULT-llvm.IntUGE, true
	case llvm.IntULE, llvm.IntSLE:
		pred, x, y, inverted = pred-1, y, x, true
	}
	var result *expr
	if a, b := x.constant(llvm.ConstInt), y.constant(llvm.ConstInt); a == nil || b == nil || op.Flags != 0 && (a.Signed().Sign() < 0) != (b.Signed().Sign() < 0) {
		result = p.intern(computed, &llvm.Instr{Op: llvm.OpICmp, Pred: pred, Flags: op.Flags, Typ: op.Typ}, []*expr{x, y})
	} else {
		result = p.truth(map[llvm.Pred]bool{llvm.IntEQ: a == b, llvm.IntULT: a.Int.Cmp(b.Int) < 0, llvm.IntSLT: a.Signed().Cmp(b.Signed()) < 0}[pred])
	}
	if inverted {
		return p.not(result)
	}
	return result
}

// rewrite rebuilds x with what f makes of each leaf that moves. It shows f a load
// once its address is rebuilt. If f returns nil, so does rewrite.
func (p *pool) rewrite(x *expr, memo map[*expr]*expr, f func(*expr) *expr) *expr {
	if !x.moves {
		return x
	} else if out, ok := memo[x]; ok {
		return out
	}
	out := x
	if len(x.args) > 0 {
		args := make([]*expr, len(x.args))
		for i, a := range x.args {
			if args[i] = p.rewrite(a, memo, f); args[i] == nil {
				memo[x] = nil
				return nil
			}
		}
		if !slices.Equal(args, x.args) {
			out = p.apply(x.op, args...)
		}
	}
	if x.isLeaf() {
		out = f(out)
	}
	memo[x] = out
	return out
}

// parts lists x and what it is computed from, nearest first, down to a depth.
func parts(depth int, roots ...*expr) []*expr {
	all := slices.Clone(roots)
	for from := 0; depth > 0 && from < len(all); depth-- {
		level := all[from:]
		from = len(all)
		for _, x := range level {
			for _, a := range x.args {
				if !x.isLeaf() && !slices.Contains(all, a) {
					all = append(all, a)
				}
			}
		}
	}
	return all
}
