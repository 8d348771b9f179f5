package region

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/product"
)

// layout is the control-flow graph of one side of a region.
type layout struct {
	*side
	pieces []*piece // the start's first
	graph  *ir.Graph
}

// piece is a block, or the part of one that lies in a region. The block in which a region starts may have two.
type piece struct {
	index int
	block *llvm.Block
	code  []*llvm.Instr
	stop  *llvm.Instr // the anchor before which it ends, or nil if it runs its terminator
	succs []*piece    // one for each successor of that
}

func (p *piece) holds(in *llvm.Instr) bool {
	return len(p.code) > 0 && p.code[0].ID <= in.ID && in.ID <= p.code[len(p.code)-1].ID
}

func (r *region) layout(s *side) *layout {
	if r.layouts[s.index] != nil {
		return r.layouts[s.index]
	}
	stops := slices.Clone(r.Strays[s.index])
	for _, exit := range r.Exits {
		stops = append(stops, exit[s.index])
	}
	l, byBlock := &layout{side: s}, map[*llvm.Block]*piece{}
	// The first instructions of a piece, up to skip, are run even if the region may end before them.
	add := func(code []*llvm.Instr, skip int) *piece {
		p := &piece{index: len(l.pieces), block: code[0].Parent, code: code}
		if i := slices.IndexFunc(code[skip:], func(in *llvm.Instr) bool { return slices.Contains(stops, product.Point(in.ID)) }); i >= 0 {
			p.code, p.stop = code[:skip+i], code[skip+i]
		}
		l.pieces = append(l.pieces, p)
		return p
	}
	if anchor := r.anchors[s.index]; anchor == nil {
		add(s.Blocks[0].Instrs, 0)
	} else {
		add(anchor.Parent.Instrs[anchor.ID-anchor.Parent.Instrs[0].ID:], 1)
	}
	var edges [][]int
	for i := 0; i < len(l.pieces); i++ {
		s.pool.Step()
		p := l.pieces[i]
		edges = append(edges, nil)
		if p.stop != nil {
			continue
		}
		for _, b := range successors(p.block.Terminator()) {
			if byBlock[b] == nil {
				byBlock[b] = add(b.Instrs, 0)
			}
			p.succs, edges[i] = append(p.succs, byBlock[b]), append(edges[i], byBlock[b].index)
		}
	}
	l.graph = ir.NewGraph(edges)
	r.layouts[s.index] = l
	return l
}

// repeats reports whether a way to an anchor may take a back edge of a loop.
func (l *layout) repeats(loop *ir.Loop, exit *llvm.Instr) bool {
	var work []int
	seen := map[int]bool{}
	for _, p := range l.pieces {
		if p.stop == exit {
			work = append(work, p.index)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, from := range l.graph.Preds(work[0]) {
			if l.pieces[work[0]].block.Index == loop.Header && l.loops.Contains(loop, l.pieces[from].block.Index) {
				return true
			}
			if !seen[from] {
				seen[from], work = true, append(work, from)
			}
		}
	}
	return false
}

// wholeLoops returns the loop of the function for each cycle of the layout. It fails if the layout has only a part of one.
func (l *layout) wholeLoops() (loops []*ir.Loop, ok bool) {
	if len(l.graph.Headers()) == 0 {
		return nil, true
	}
	for _, cycle := range l.graph.Loops().All {
		header := l.pieces[cycle.Header].block.Index
		loop := l.loops.Of(header)
		if loop == nil || loop.Header != header {
			return nil, false
		}
		if l.loops.Contains(loop, l.pieces[0].block.Index) || len(loop.Blocks) != len(cycle.Blocks) {
			return nil, false
		}
		loops = append(loops, loop)
	}
	return loops, true
}

// defines reports whether the region runs an instruction that x depends on.
func (l *layout) defines(x *expr) bool {
	return x.any(func(part *expr) bool {
		return part.kind == state && slices.ContainsFunc(l.pieces, func(p *piece) bool { return p.holds(part.instr()) })
	})
}

// hasInstr reports whether the region runs an instruction that passes a test.
func (l *layout) hasInstr(test func(*llvm.Instr) bool) bool {
	return slices.ContainsFunc(l.pieces, func(p *piece) bool { return slices.ContainsFunc(p.code, test) })
}
