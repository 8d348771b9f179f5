package region

import (
	"hash/fnv"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/product"
)

// This file guesses which anchors are the same instruction before and after the pass. Nothing here is trusted.

// looks is what an anchor is known by.
type looks struct {
	kind          uint64 // anchors of different kinds are never paired
	shallow, deep uint64 // of its operands
	ahead         uint64 // the kinds of the anchors that follow
	left          int    // how many anchors its block has after it
}

// The depths to which operands and successors are compared.
const (
	shallowDepth = 2
	deepDepth    = 5
	aheadDepth   = 3
)

// scorer remembers the looks of anchors.
type scorer struct {
	sides   [2]*side
	looks   [2]map[product.Point]looks
	hashes  map[exprAt]uint64
	samples map[*expr]uint64 // see sample.go
	kinds   map[*llvm.Instr]uint64
	aheads  map[anchorAt]uint64

	counterparts [2]map[product.Point]product.Point // see counterpart.go
}

type exprAt struct {
	x     *expr
	depth int
}

type anchorAt struct {
	in    *llvm.Instr
	depth int
}

func newScorer(sides [2]*side) *scorer {
	return &scorer{sides: sides, looks: [2]map[product.Point]looks{{}, {}},
		hashes: map[exprAt]uint64{}, samples: map[*expr]uint64{}, kinds: map[*llvm.Instr]uint64{}, aheads: map[anchorAt]uint64{}}
}

// scoreCounterparts pairs an anchor with its counterpart alone.
func (c *scorer) scoreCounterparts(cut product.Cut) product.Score {
	if score := c.score(cut); score > 0 {
		if theirs, isPaired := c.counterparts[source][cut[source]]; isPaired && theirs == cut[target] {
			return product.Unchanged
		}
	}
	return 0
}

func (c *scorer) score(cut product.Cut) product.Score {
	c.sides[source].pool.Step()
	s, t := c.looksOf(c.sides[source], cut[source]), c.looksOf(c.sides[target], cut[target])
	if s.kind != t.kind {
		return 0
	}
	score := product.Score(1)
	for _, sign := range [...]struct {
		seen   bool
		weight product.Score
	}{{s.shallow == t.shallow, 2}, {s.deep == t.deep, 5}, {s.ahead == t.ahead, 3}, {s.left == t.left, 1}} {
		if sign.seen {
			score += sign.weight
		}
	}
	if c.counterparts[source] == nil {
		c.findCounterparts()
	}
	ours, isPaired := c.counterparts[source][cut[source]]
	_, isTaken := c.counterparts[target][cut[target]]
	switch {
	case isPaired && ours == cut[target]:
		return max(score, product.Similar)
	case isPaired && isTaken:
		return min(score, product.Similar-1)
	}
	return score
}

// hashText is the same in every run, so that the guesses are too.
func hashText(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

func mix(h, with uint64) uint64 { return (h ^ h>>29 ^ with) * 0x9e3779b97f4a7c15 }

func (c *scorer) looksOf(s *side, p product.Point) looks {
	l, known := c.looks[s.index][p]
	if known {
		return l
	}
	in := s.at(p)
	l.kind, l.ahead = c.kindOf(s, in), c.ahead(s, in, aheadDepth)
	for _, x := range s.operands(in) {
		l.shallow, l.deep = mix(l.shallow, c.hash(s, x, shallowDepth)), mix(l.deep, c.hash(s, x, deepDepth))
	}
	if !in.Op.IsTerminator() {
		if next := s.nextPoints(p); len(next) == 1 && next[0] > p && s.at(next[0]).Parent == in.Parent {
			l.left = c.looksOf(s, next[0]).left + 1
		}
	}
	c.looks[s.index][p] = l
	return l
}

func (c *scorer) kindOf(s *side, in *llvm.Instr) uint64 {
	if c.kinds[in] == 0 {
		text := in.Op.String() + s.pool.typeName(in.Typ)
		if f := in.Callee(); f != nil {
			text += f.CanonicalName()
		}
		// The cases of a switch come and go.
		for _, arg := range in.Args {
			text += s.pool.typeName(arg.Type())
			if in.Op == llvm.OpSwitch {
				break
			}
		}
		c.kinds[in] = hashText(text)
	}
	return c.kinds[in]
}

// ahead sums up the kinds of the anchors that follow one, in any order of its arms.
func (c *scorer) ahead(s *side, in *llvm.Instr, depth int) uint64 {
	sum, known := c.aheads[anchorAt{in, depth}]
	if known || depth == 0 {
		return sum
	}
	for _, p := range s.nextPoints(product.Point(in.ID)) {
		sum += mix(c.kindOf(s, s.at(p)), c.ahead(s, s.at(p), depth-1))
	}
	c.aheads[anchorAt{in, depth}] = sum
	return sum
}

// hash sums up an expression without what passes often change: flags, casts, the phis of LCSSA,
// the types in a getelementptr, the sense of a comparison, and the choice among operators such as mul and shl.
func (c *scorer) hash(s *side, x *expr, depth int) uint64 {
	h, known := c.hashes[exprAt{x, depth}]
	if known {
		return h
	}
	in, args := x.instr(), x.args
	switch at := placeOf(s.Parent.Layout, s.withoutConstantExpr(x), 0); {
	case at.base != x && at.offset == 0:
		return c.hash(s, at.base, depth)
	case at.base != x:
		return mix(c.hash(s, at.base, depth), uint64(at.offset))
	case x.constant(llvm.ConstInt) != nil:
		return mix(3, uint64(x.constant(llvm.ConstInt).Signed().Int64()))
	case x.kind == fixed:
		return mix(1, uint64(x.id))
	case x.is(llvm.OpZExt) || x.is(llvm.OpSExt) || x.is(llvm.OpTrunc) || x.is(llvm.OpXor) && args[1].kind == fixed && args[1].value.Ref() == "true":
		return c.hash(s, args[0], depth)
	case x.op != nil:
		h, args = c.operatorOf(x)
	case !s.owns(x):
		return 0
	case in.Op == llvm.OpPhi && len(in.Args) == 1 && in.Args[0] != llvm.Value(in) && s.graph.Reachable(in.Parent.Index):
		return c.hash(s, s.expr(in.Args[0]), depth)
	case in.Op == llvm.OpPhi:
		h = mix(6, uint64(in.Typ.Kind))
	case s.classes[in.ID] != anchored:
		h, args = hashText(s.operation(in).shape), s.operands(in)
	default:
		h, args = c.kindOf(s, in), s.operands(in)
	}
	if depth > 1 {
		hashes := make([]uint64, len(args))
		for i, a := range args {
			hashes[i] = c.hash(s, a, depth-1)
		}
		if x.op != nil && (commutes(x.op.Instr) || x.is(llvm.OpICmp)) {
			slices.Sort(hashes)
		}
		for _, part := range hashes {
			h = mix(h, part)
		}
	}
	c.hashes[exprAt{x, depth}] = h
	return h
}

// operatorOf sums up the operator of an expression, and returns the operands that count.
func (c *scorer) operatorOf(x *expr) (uint64, []*expr) {
	variables := lists.Filter(x.args, func(a *expr) bool { return a.constant(llvm.ConstInt) == nil })
	switch op, pred := x.op.Op, x.op.Pred; {
	case pred == llvm.IntEQ || pred == llvm.IntNE:
		return mix(4, uint64(op)), x.args
	case op == llvm.OpICmp || op == llvm.OpGetElementPtr:
		return mix(5, uint64(op)), variables
	case op == llvm.OpAdd || op == llvm.OpOr && x.op.Flags.Has(llvm.Disjoint):
		return mix(5, uint64(llvm.OpAdd)), x.args
	case (op == llvm.OpMul || op == llvm.OpShl) && len(variables) < 2:
		return mix(5, uint64(llvm.OpMul)), variables
	}
	return hashText(x.op.shape), x.args
}

// withoutConstantExpr spells a constant getelementptr as an instruction, and returns any other expression as it is.
func (s *side) withoutConstantExpr(x *expr) *expr {
	if c, ok := x.value.(*llvm.Const); ok && c.Expr != nil && c.Expr.Op == llvm.OpGetElementPtr {
		return s.pool.build(llvm.Instr{Op: llvm.OpGetElementPtr, Typ: x.typ, ElemType: c.Expr.ElemType}, s.operands(c.Expr)...)
	}
	return x
}

// likestFirst returns the expressions of the source that have the type of one of the target, those that look most like it first.
func (c *scorer) likestFirst(candidates []*expr, y *expr) []*expr {
	typed := slices.DeleteFunc(slices.Clone(candidates), func(x *expr) bool { return !x.typ.Equal(y.typ) })
	if len(typed) > 1 {
		signs := make(map[*expr]int, len(typed))
		for _, x := range typed {
			signs[x] = c.likeness(x, y)
		}
		slices.SortStableFunc(typed, func(a, b *expr) int { return signs[b] - signs[a] })
	}
	return typed
}

// likeness counts the depths to which two expressions have one hash. For two phis it adds how many of their values look alike.
func (c *scorer) likeness(x, y *expr) (signs int) {
	src, tgt := c.sides[source], c.sides[target]
	src.pool.Step()
	for depth := 1; depth <= deepDepth && c.hash(src, x, depth) == c.hash(tgt, y, depth); depth++ {
		signs++
	}
	if !x.isOpaque() && !y.isOpaque() && c.seemEqual(x, y) {
		signs += deepDepth
	}
	for x.is(llvm.OpZExt) || x.is(llvm.OpSExt) || x.is(llvm.OpTrunc) {
		x = x.args[0]
	}
	if !src.owns(x) || !tgt.owns(y) || x.instr().Op != llvm.OpPhi || y.instr().Op != llvm.OpPhi {
		return signs
	}
	const mostValues = 8
	ours, theirs := src.operands(x.instr()), tgt.operands(y.instr())
	for _, value := range theirs[:min(len(theirs), mostValues)] {
		for _, depth := range [...]int{1, shallowDepth, deepDepth} {
			if slices.ContainsFunc(ours, func(other *expr) bool { return c.hash(src, other, depth) == c.hash(tgt, value, depth) }) {
				signs++
			}
		}
	}
	return signs
}

func commutes(in *llvm.Instr) bool {
	switch in.Op {
	case llvm.OpAdd, llvm.OpMul, llvm.OpAnd, llvm.OpOr, llvm.OpXor, llvm.OpFAdd, llvm.OpFMul:
		return true
	}
	return in.Pred == llvm.IntEQ || in.Pred == llvm.IntNE
}
