package lockstep

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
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
	spent := func(e *expr) bool { return e.isExecution() && !p.isFreeFor(e, c) }
	s := statement{inputs: p.inputsOf(pool, spent), facts: facts, x: c.x, y: y, looks: 1}
	if _, ok := p.picks(s); !ok {
		// What both sides compute alike, such as x*x, uses its undef operands only once if it is an input itself.
		shared := s.computation(y)
		s.inputs = p.inputsOf(pool, func(e *expr) bool { return spent(e) || slices.Contains(shared, e) })
	}
	if loses, exposesOthers := p.losesExposure(s); loses && !c.x.typ.Scalar().Equal(boolType()) {
		// The cast may go only if the value owes nothing to the address, as in the difference of two offsets.
		if exposesOthers {
			return false
		}
		s.facts = nil
	}
	if !p.decide(s) {
		return false
	}
	for _, e := range s.computation(c.x) {
		if e.isExecution() {
			p.spend(e, c)
		}
	}
	return true
}

// losesExposure reports whether x casts to an integer a pointer into an object that y does not.
// A callee could turn that integer back into a pointer, which only the cast allows.
func (p *proof) losesExposure(s statement) (loses, exposesOthers bool) {
	exposed := func(x *expr) (objects []*expr) {
		for _, e := range s.computation(x) {
			if e.is(llvm.OpPtrToInt) {
				objects = append(objects, p.placeOf(e.args[0], nil).object)
			}
		}
		return objects
	}
	theirs := exposed(s.y)
	return slices.ContainsFunc(exposed(s.x), func(object *expr) bool { return !slices.Contains(theirs, object) }), len(theirs) > 0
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
