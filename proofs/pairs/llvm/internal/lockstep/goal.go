package lockstep

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// point is a moment of the two runs: just before a pair of anchors, or just after it, on an edge.
type point struct {
	node *node
	edge *edge
}

// claim says that whenever the runs are at a point, y of the target refines x of the source.
type claim struct {
	at      point
	x, y    *expr
	lenient bool // lemmas may be used
}

// goal is a claim, and the way in which it is being shown.
type goal struct {
	claim
	way way
}

type way uint8

const (
	anyWay       way = iota
	backwards        // from the points that come before
	alreadyReads     // not refinement: the source has made the load x from the address y
)

// maxChanges bounds how often a claim is rewritten on its way back, which a loop would do forever.
const maxChanges = 10

func (p *proof) refines(at point, x, y *expr) bool {
	return p.holds(claim{at, x, y, false}, 0) || p.holds(claim{at, x, y, true}, 0)
}

// assuming runs show while a goal counts as true. That is an induction, since
// show gets to the same goal only at an earlier moment.
func (p *proof) assuming(g goal, show func() bool) bool {
	if result, ok := p.known[g]; ok {
		return result
	}
	if p.exhausted() {
		return false
	}
	mark := len(p.trail)
	p.known[g], p.trail = true, append(p.trail, g)
	if show() {
		return true
	}
	for _, later := range p.trail[mark:] {
		delete(p.known, later)
	}
	p.known[g], p.trail = false, p.trail[:mark]
	return false
}

func (p *proof) holds(c claim, changes int) bool {
	g := goal{c, anyWay}
	if result, ok := p.known[g]; ok {
		return result
	}
	if p.exhausted() || !c.x.typ.Equal(c.y.typ) || changes > maxChanges {
		return false
	}
	result := p.show(c, changes)
	if p.known[g] = result; result {
		p.trail = append(p.trail, g)
	}
	return result
}

func (p *proof) show(c claim, changes int) bool {
	x, y := c.x, c.y
	if c.lenient && p.holds(claim{c.at, x, y, false}, changes) || !c.lenient && p.alike(c) {
		return true
	}
	leaf := x.isLeaf() && x.moves || y.isLeaf() && y.moves
	switch {
	case !c.lenient:
		return (leaf || x.kind == fixed || y.kind == fixed) && p.earlier(c, changes)
	case x.kind == contents && y.kind == contents && p.alike(c):
		return true
	case x.isLeaf() && y.isLeaf() && x.moves && y.moves:
		return p.earlier(c, changes)
	case leaf:
		return p.earlier(c, changes) || p.lemma(c)
	}
	return p.lemma(c) || p.alike(c) || c.at.edge == nil && changes == 0 && p.earlier(c, maxChanges-1)
}

// alike compares two expressions by their structure.
func (p *proof) alike(c claim) bool {
	x, y := c.x, c.y
	if in := y.chooser(); in != nil && x.isExecution() {
		// The target has made its choice already, and the source can make the same.
		y = p.apply(in, p.tgt.operands(in)...)
	}
	switch {
	case x.constant(llvm.ConstPoison) != nil:
		return true
	case x.kind != y.kind:
		return false
	case x.kind == fixed:
		return p.SameValue(x.value, y.value)
	case x.kind == state:
		return c.at.edge != nil && x.instr() == c.at.node.src && y.instr() == c.at.node.tgt
	case x.shape != y.shape || len(x.args) != len(y.args) || !impliedFlags(x.op).Has(y.op.Flags&^(llvm.Tail|llvm.NoTail)):
		return false
	case x.kind == contents && !p.poisonsNoMore(x.op, y.op):
		return false
	}
	operands := func(ours []*expr) bool {
		for i, a := range ours {
			if !p.holds(claim{c.at, a, y.args[i], c.lenient}, 0) {
				return false
			}
		}
		return true
	}
	if !operands(x.args) && !(commutes(x.op) && operands([]*expr{x.args[1], x.args[0]})) {
		return false
	}
	return !x.isExecution() || p.spend(x, c)
}

func impliedFlags(in *llvm.Instr) llvm.Flags {
	if in.Flags.Has(llvm.InBounds) {
		return in.Flags | llvm.NUSW
	}
	return in.Flags
}

func commutes(in *llvm.Instr) bool {
	return slices.Contains([]llvm.Op{llvm.OpAdd, llvm.OpMul, llvm.OpAnd, llvm.OpOr, llvm.OpXor, llvm.OpFAdd, llvm.OpFMul}, in.Op) || in.Pred == llvm.IntEQ
}

// valueMetadata returns the attachments of a load that may change its result.
func valueMetadata(load *llvm.Instr) llvm.Attachments {
	return slices.DeleteFunc(meaningful(load), func(a llvm.Attachment) bool {
		return slices.Contains([]string{"tbaa", "noundef", "alias.scope", "noalias"}, a.Kind)
	})
}

func (p *proof) poisonsNoMore(ours, theirs *llvm.Instr) bool {
	return p.keepsMetadata(ours, &llvm.Instr{Metadata: valueMetadata(theirs)})
}

// earlier shows a claim from what holds one step before its point.
func (p *proof) earlier(c claim, changes int) bool {
	n := c.at.node
	if n.src == nil || !c.x.moves && (!c.y.moves || c.y.isSettled()) || !c.y.moves && c.x.isSettled() {
		return false
	}
	onward := func(at point, x, y *expr) bool {
		switch moved := (claim{at, x, y, c.lenient}); {
		case x == nil || y == nil:
			return false
		case x != c.x || y != c.y:
			return p.holds(moved, changes+1)
		default:
			return x.kind == state && p.alike(moved) || p.earlier(moved, changes)
		}
	}
	if c.at.edge != nil {
		return onward(point{node: n}, p.beforeAnchor(p.src, n.src, c.x), p.beforeAnchor(p.tgt, n.tgt, c.y))
	}
	return p.assuming(goal{c, backwards}, func() bool {
		return !slices.ContainsFunc(n.in, func(e *edge) bool { return !onward(point{e.from, e}, e.src.atEnd(c.x), e.tgt.atEnd(c.y)) })
	})
}
