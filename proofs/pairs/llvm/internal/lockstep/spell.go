package lockstep

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// statement is a lemma: wherever the facts hold, y refines x. All three are computed from the inputs.
type statement struct {
	inputs []*expr
	facts  []*expr
	x, y   *expr
	// looks is how many picks of y's undef operands it takes to show a fault. That is 2 if y must not be undef, and else 1.
	looks int
}

// maxPicks bounds the values of one partly undef input that a lemma tells apart.
const maxPicks = 4

// inputsOf lists the source's parameters, and the parts of a pool that are not computed from others in it or are opaque.
func (p *proof) inputsOf(pool []*expr, opaque func(*expr) bool) []*expr {
	var inputs []*expr
	for _, param := range p.src.Params {
		inputs = append(inputs, p.src.expr(param))
	}
	outside := func(a *expr) bool { return a.kind != fixed && !slices.Contains(pool, a) }
	for _, e := range pool {
		if e.kind != fixed && (e.isLeaf() || slices.ContainsFunc(e.args, outside) || opaque(e)) {
			inputs = append(inputs, e)
		}
	}
	return inputs
}

// computation lists what is computed on the way from the inputs to x, operands first.
func (s statement) computation(x *expr) []*expr {
	var order []*expr
	var visit func(e *expr)
	visit = func(e *expr) {
		if e.kind == fixed || slices.Contains(s.inputs, e) || slices.Contains(order, e) {
			return
		}
		for _, a := range e.args {
			visit(a)
		}
		order = append(order, e)
	}
	visit(x)
	return order
}

// picks says for each input from how many values the lemma must pick it.
//
// An input that involves undef is a set of values, such as {0, 1}, from which each use picks
// anew. A fault shows with as many members of the set as the target has uses, and the source
// only gains from further members. It returns false if that is too many.
func (p *proof) picks(s statement) (map[*expr]int, bool) {
	uses := map[*expr]int{s.y: s.looks}
	for _, e := range slices.Backward(s.computation(s.y)) {
		for _, a := range e.args {
			uses[a] = min(uses[a]+uses[e], maxPicks+1)
		}
	}
	picks := map[*expr]int{}
	for _, input := range s.inputs {
		picks[input] = 1
		if uses[input] > 1 && p.mayBeUndef(input) {
			picks[input] = uses[input]
		}
		if picks[input] > maxPicks {
			return nil, false
		}
	}
	return picks, true
}

// decide asks the oracle about a statement, unless it has done so before.
func (p *proof) decide(s statement) bool {
	picks, ok := p.picks(s)
	if !ok {
		return false
	}
	src, tgt := p.spell(s, picks, s.x, s.facts), p.spell(s, picks, s.y, nil)
	text := src.String() + tgt.String()
	result, known := p.lemmas[text]
	if !known && len(p.lemmas) < maxLemmas {
		result = p.Refines(src, tgt)
		p.lemmas[text] = result
	}
	return result
}

// spell writes a function that assumes facts and returns x. Each input is a parameter, or an undef pick among several.
func (p *proof) spell(s statement, picks map[*expr]int, x *expr, facts []*expr) *llvm.Function {
	block := &llvm.Block{Name: "entry"}
	f := &llvm.Function{
		Symbol: llvm.Symbol{Name: "lemma", Typ: p.src.Typ, Parent: p.src.Parent, Attrs: environment(p.src.Function), Pos: p.src.Pos},
		Sig:    &llvm.Type{Kind: llvm.TypeFunc, Elem: x.typ}, Blocks: []*llvm.Block{block},
	}
	emit := func(in llvm.Instr, args ...llvm.Value) llvm.Value {
		in.Args, in.Metadata, in.Debug, in.Name = args, nil, nil, fmt.Sprint("v", len(block.Instrs))
		block.Instrs = append(block.Instrs, &in)
		return &in
	}
	param := func(e *expr) llvm.Value {
		made := &llvm.Param{Name: fmt.Sprint("p", len(f.Params)), Typ: e.typ, Attrs: knownAttrs(e)}
		f.Params, f.Sig.Fields = append(f.Params, made), append(f.Sig.Fields, e.typ)
		return made
	}
	values := map[*expr]llvm.Value{}
	for _, e := range s.inputs {
		values[e] = param(e)
		for range picks[e] - 1 {
			values[e] = emit(llvm.Instr{Op: llvm.OpSelect, Typ: e.typ}, &llvm.Const{Kind: llvm.ConstUndef, Typ: boolType()}, values[e], param(e))
		}
	}
	var value func(e *expr) llvm.Value
	value = func(e *expr) llvm.Value {
		if values[e] == nil && e.kind == fixed {
			values[e] = e.value
		} else if values[e] == nil {
			args := make([]llvm.Value, len(e.args))
			for i, a := range e.args {
				args[i] = value(a)
			}
			values[e] = emit(*e.op, args...)
		}
		return values[e]
	}
	void := llvm.BasicType(llvm.TypeVoid)
	assume := &llvm.Function{Symbol: llvm.Symbol{Name: "llvm.assume", Typ: llvm.PointerType(0)}, Sig: &llvm.Type{Kind: llvm.TypeFunc, Elem: void, Fields: []*llvm.Type{boolType()}}}
	for _, fact := range facts {
		emit(llvm.Instr{Op: llvm.OpCall, Typ: void, Call: &llvm.Call{Callee: assume, Sig: assume.Sig, ArgAttrs: make([]llvm.Attrs, 1)}}, value(fact))
	}
	emit(llvm.Instr{Op: llvm.OpRet, Typ: void}, value(x))
	f.Renumber()
	return f
}

// knownAttrs returns the attributes that an input of a lemma has in the source.
func knownAttrs(x *expr) llvm.Attrs {
	if param, ok := x.value.(*llvm.Param); ok {
		return valueAttrs(param.Attrs)
	}
	return resultAttrs(x.instr())
}

// environment returns the attributes of f but for its promises.
func environment(f *llvm.Function) llvm.Attrs {
	return f.Attrs.Without(llvm.AttrNoReturn, llvm.AttrMemory, llvm.AttrSpeculatable, llvm.AttrAllocSize, llvm.AttrAllocKind, llvm.AttrNoCreateUndefOrPoison)
}

// resultAttrs returns what is known of the result of an instruction, which may be nil.
func resultAttrs(in *llvm.Instr) llvm.Attrs {
	switch {
	case in == nil:
		return nil
	case in.Op == llvm.OpAlloca || in.Op == llvm.OpFreeze:
		return llvm.Attrs{{Kind: llvm.AttrNoUndef}}
	case in.Op == llvm.OpPhi && in.Parent != nil && in.Typ.IsInt() && in.Typ.Bits > 1 && neverNegative(in, map[llvm.Value]bool{}):
		half := new(big.Int).Lsh(big.NewInt(1), uint(in.Typ.Bits-1))
		return llvm.Attrs{{Kind: llvm.AttrRange, Type: in.Typ, Ranges: []llvm.Range{{Lo: new(big.Int), Hi: half}}}}
	case in.Call == nil:
		return nil
	}
	return valueAttrs(callsite.ResultAttrs(in))
}

// neverNegative reports whether a value is poison or at least 0, as a counter that starts there and cannot wrap is.
func neverNegative(v llvm.Value, assumed map[llvm.Value]bool) bool {
	in, computed := v.(*llvm.Instr)
	if c, ok := v.(*llvm.Const); ok || !computed || assumed[v] {
		return assumed[v] || ok && c.Kind == llvm.ConstInt && c.Signed().Sign() >= 0
	}
	assumed[v] = true
	if in.Op == llvm.OpPhi || (in.Op == llvm.OpAdd || in.Op == llvm.OpMul) && in.Flags.Has(llvm.NSW) {
		return !slices.ContainsFunc(in.Args, func(arg llvm.Value) bool { return !neverNegative(arg, assumed) })
	}
	return in.Op == llvm.OpZExt
}
