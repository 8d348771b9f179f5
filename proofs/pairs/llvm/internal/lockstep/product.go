package lockstep

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// node is a pair of anchors at which the two runs may stand together. Both are nil at the entry.
type node struct {
	src, tgt *llvm.Instr
	in, out  []*edge
	crossed  bool // the source's branch goes one way where the target's goes the other
	doubtful bool // the other guess is as good
}

// edge is a pair of stretches.
type edge struct {
	from, to *node // to is nil if the source gets to "unreachable"
	arm      int   // of the source
	src, tgt *stretch
}

// pairAnchors builds the graph of pairs, and reports whether all are of the same kind of instruction.
func (p *proof) pairAnchors() bool {
	p.nodes = []*node{{}}
	for i := 0; i < len(p.nodes); i++ {
		n := p.nodes[i]
		if isBranch(n.src) {
			p.orient(n)
		}
		for _, arms := range armsOf(n.src, n.tgt, n.crossed) {
			e := &edge{from: n, arm: arms[0], src: p.walk(p.src, n.src, arms[0]), tgt: p.walk(p.tgt, n.tgt, arms[1])}
			if n.out = append(n.out, e); e.src.end != nil && e.src.end.Op == llvm.OpUnreachable {
				continue
			}
			if !sameKind(e.src.end, e.tgt.end) || len(p.nodes) > p.units*maxNodes {
				return false
			}
			pair := [2]*llvm.Instr{e.src.end, e.tgt.end}
			if p.byPair[pair] == nil {
				p.byPair[pair] = &node{src: pair[0], tgt: pair[1]}
				p.nodes = append(p.nodes, p.byPair[pair])
			}
			e.to = p.byPair[pair]
			e.to.in = append(e.to.in, e)
		}
	}
	return true
}

// armsOf pairs the ways out of two anchors.
func armsOf(s, t *llvm.Instr, crossed bool) [][2]int {
	switch {
	case s == nil || !s.Op.IsTerminator():
		return [][2]int{{0, 0}}
	case crossed:
		return [][2]int{{0, 1}, {1, 0}}
	case s.Op != llvm.OpSwitch:
		return [][2]int{{0, 0}, {1, 1}}[:len(s.Blocks)]
	}
	arms, byCase := [][2]int{{0, 0}}, map[string]int{}
	for side, in := range [...]*llvm.Instr{s, t} {
		for i, v := range in.Args[1:] {
			at, known := byCase[v.Ref()]
			if !known {
				at, arms = len(arms), append(arms, [2]int{})
				byCase[v.Ref()] = at
			}
			arms[at][side] = cmp.Or(arms[at][side], i+1)
		}
	}
	return arms
}

func sameKind(s, t *llvm.Instr) bool {
	if s == nil || t == nil || s.Op != t.Op || !s.Typ.Equal(t.Typ) {
		return false
	}
	if s.Op == llvm.OpSwitch {
		return s.Args[0].Type().Equal(t.Args[0].Type())
	}
	if f, g := s.Callee(), t.Callee(); f != nil && g != nil && f.Name != g.Name {
		return false
	}
	return slices.EqualFunc(s.Args, t.Args, func(x, y llvm.Value) bool { return x.Type().Equal(y.Type()) })
}

// orient guesses which arm of the target's branch goes with which of the source's.
func (p *proof) orient(n *node) {
	const lookahead = 3
	straight, crossed := p.agreement(n.src, n.tgt, false, lookahead), p.agreement(n.src, n.tgt, true, lookahead)
	if n.crossed, n.doubtful = crossed > straight, min(straight, crossed) >= 1; crossed == straight {
		n.crossed = (negated(p.src.expr(n.src.Args[0])) == nil) != (negated(p.tgt.expr(n.tgt.Args[0])) == nil)
	}
	n.crossed = n.crossed != p.flipped[[2]*llvm.Instr{n.src, n.tgt}]
}

// agreement returns for how many steps, up to depth, every way on from two anchors meets anchors of the same kind.
func (p *proof) agreement(s, t *llvm.Instr, crossed bool, depth int) int {
	least := depth
	for _, arms := range armsOf(s, t, crossed) {
		if least == 0 {
			break
		}
		x, y := p.walk(p.src, s, arms[0]).end, p.walk(p.tgt, t, arms[1]).end
		switch {
		case x != nil && x.Op == llvm.OpUnreachable:
		case !sameKind(x, y):
			return 0
		case isBranch(x):
			least = 1 + max(p.agreement(x, y, false, least-1), p.agreement(x, y, true, least-1))
		case x.Op != llvm.OpSwitch:
			least = 1 + p.agreement(x, y, false, least-1)
		}
	}
	return least
}
