package lockstep

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
)

// How far a lemma looks into an expression, and how many conditions it may assume.
const (
	lemmaDepth = 6
	lemmaSize  = 80
	maxFacts   = 6
	maxGuards  = 200 // dominating blocks in which they are looked for
)

// lemma shows a claim as a pair of small functions. The target's expression is
// first written over parts of the source's that its own parts refine.
func (p *proof) lemma(c claim) bool {
	if c.x.typ.IsAggregate() && c.x.isLeaf() || c.x.kind == fixed && c.y.kind == fixed && c.x.constant(llvm.ConstUndef) == nil {
		return false
	}
	own := parts(lemmaDepth, c.x)
	facts := p.factsAbout(c.at, own)
	pool := parts(lemmaDepth, append([]*expr{c.x}, facts...)...)
	if len(pool) > lemmaSize {
		facts, pool = nil, parts(lemmaDepth/2, c.x)
	}
	y := p.restate(c, c.y, pool, lemmaDepth, map[*expr]*expr{})
	if y == nil || y == c.x {
		return y != nil
	}
	return p.decide(p.spell(pool, c.x, facts), p.spell(pool, y, nil))
}

func (p *proof) decide(src, tgt *llvm.Function) bool {
	text := src.String() + tgt.String()
	result, ok := p.lemmas[text]
	if !ok && len(p.lemmas) < maxLemmas {
		result = p.Refines(src, tgt)
		p.lemmas[text] = result
	}
	return result
}

// restate returns an expression of the source that a part of the target's refines, or nil.
func (p *proof) restate(c claim, y *expr, pool []*expr, depth int, memo map[*expr]*expr) *expr {
	if out, ok := memo[y]; ok {
		return out
	}
	if k, ok := y.value.(*llvm.Const); ok && k.Expr == nil && !k.Typ.Scalar().IsPointer() && !k.Typ.IsAggregate() || y.constant(llvm.ConstNull, llvm.ConstUndef, llvm.ConstPoison) != nil {
		return y
	} else if param, ok := y.value.(*llvm.Param); ok {
		return p.src.expr(p.src.Params[param.ID])
	}
	i := p.firstMatch(len(pool), func(i int, lenient bool) bool {
		x := pool[i]
		if x == c.x && y == c.y || x.kind == fixed && y.kind != fixed || !x.isLeaf() && !y.isLeaf() && x.shape != y.shape || lenient && !(x.isLeaf() && y.isLeaf()) {
			return false
		}
		return p.holds(claim{c.at, x, y, lenient}, 0)
	})
	var out *expr
	if i >= 0 {
		out = pool[i]
	} else if !y.isLeaf() && depth > 0 {
		var args []*expr
		for _, a := range y.args {
			if args = append(args, p.restate(c, a, pool, depth-1, memo)); args[len(args)-1] == nil {
				memo[y] = nil
				return nil
			}
		}
		out = p.apply(y.op, args...)
	}
	memo[y] = out
	return out
}

// factsAbout returns the conditions of the source's branches that hold at a point and bear on some expressions.
func (p *proof) factsAbout(at point, subjects []*expr) (facts []*expr) {
	add := func(branch *llvm.Instr, arm int) {
		g := p.guardOf(branch, arm)
		if len(facts) < maxFacts && slices.ContainsFunc(g.about, func(x *expr) bool { return slices.Contains(subjects, x) }) {
			facts = append(facts, g.fact)
		}
	}
	anchor, g := at.node.src, p.src.graph
	if anchor == nil {
		return nil
	} else if at.edge != nil {
		add(anchor, at.edge.arm)
	}
	for b, left := anchor.Parent.Index, maxGuards; b > 0 && left > 0; b, left = g.Idom(b), left-1 {
		if preds := g.Preds(b); len(preds) == 1 {
			branch := p.src.Blocks[preds[0]].Terminator()
			if arm := slices.Index(branch.Blocks, p.src.Blocks[b]); !slices.Contains(branch.Blocks[arm+1:], p.src.Blocks[b]) {
				add(branch, arm)
			}
		}
	}
	return facts
}

// guard is the condition on one way out of a branch, and its parts but for constants.
type guard struct {
	fact  *expr
	about []*expr
}

type exit struct {
	branch *llvm.Instr
	arm    int
}

func (p *proof) guardOf(branch *llvm.Instr, arm int) guard {
	g, ok := p.guards[exit{branch, arm}]
	if !ok {
		if g.fact = p.condition(branch, arm); g.fact != nil {
			g.about = slices.DeleteFunc(parts(3, g.fact), func(x *expr) bool {
				_, isConst := x.value.(*llvm.Const)
				return isConst
			})
		}
		p.guards[exit{branch, arm}] = g
	}
	return g
}

// condition returns what holds when the source leaves an instruction by one arm, or nil.
func (p *proof) condition(in *llvm.Instr, arm int) *expr {
	switch {
	case in.Op == llvm.OpBr && len(in.Args) > 0 && arm == 0:
		return p.src.expr(in.Args[0])
	case in.Op == llvm.OpBr && len(in.Args) > 0:
		return p.not(p.src.expr(in.Args[0]))
	case in.Op == llvm.OpSwitch && arm > 0:
		return p.apply(&llvm.Instr{Op: llvm.OpICmp, Pred: llvm.IntEQ, Typ: boolType()}, p.src.expr(in.Args[0]), p.src.expr(in.Args[arm]))
	}
	return nil
}

// spell writes a function that assumes facts and returns x. Its parameters are
// the source's, and the parts of the pool that are not computed from others in it.
func (p *proof) spell(pool []*expr, x *expr, facts []*expr) *llvm.Function {
	block := &llvm.Block{Name: "entry"}
	f := &llvm.Function{
		Symbol: llvm.Symbol{Name: "lemma", Typ: p.src.Typ, Parent: p.src.Parent, Attrs: environment(p.src.Function), Pos: p.src.Pos},
		Sig:    &llvm.Type{Kind: llvm.TypeFunc, Elem: x.typ}, Blocks: []*llvm.Block{block},
	}
	values := map[*expr]llvm.Value{}
	param := func(e *expr, attrs llvm.Attrs) {
		made := &llvm.Param{Name: fmt.Sprint("p", len(f.Params)), Typ: e.typ, Attrs: attrs}
		f.Params, f.Sig.Fields, values[e] = append(f.Params, made), append(f.Sig.Fields, e.typ), made
	}
	for _, q := range p.src.Params {
		param(p.src.expr(q), valueAttrs(q.Attrs))
	}
	for _, e := range pool {
		if e.kind != fixed && (e.isLeaf() || slices.ContainsFunc(e.args, func(a *expr) bool { return a.kind != fixed && !slices.Contains(pool, a) })) {
			param(e, resultAttrs(e.instr()))
		}
	}
	emit := func(in llvm.Instr, args ...llvm.Value) llvm.Value {
		in.Args, in.Metadata, in.Debug, in.Name = args, nil, nil, fmt.Sprint("v", len(block.Instrs))
		block.Instrs = append(block.Instrs, &in)
		return &in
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
