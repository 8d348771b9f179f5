// Package ossa rewrites lifetimes in functions with ownership.
package ossa

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// Range is the part of a function from a value's definition to the last of some instructions.
type Range struct {
	f       *sil.Function
	value   sil.Value
	graph   *ir.Graph
	points  map[*sil.Instr]bool
	in, out []bool // by block
}

// NewRange returns the range from the definition of v to points. Points that it does not dominate are left out.
func NewRange(f *sil.Function, g *ir.Graph, v sil.Value, points []*sil.Instr) *Range {
	r := &Range{f: f, value: v, graph: g, points: map[*sil.Instr]bool{}, in: make([]bool, len(f.Blocks)), out: make([]bool, len(f.Blocks))}
	home := f.Values[v].Block.Index
	var work []int
	for _, p := range points {
		if g.Reachable(p.Block.Index) && g.Dominates(home, p.Block.Index) {
			r.points[p], work = true, append(work, p.Block.Index)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		if b := work[0]; b != home && !r.in[b] && g.Reachable(b) {
			r.in[b] = true
			for _, p := range g.Preds(b) {
				r.out[p], work = true, append(work, p)
			}
		}
	}
	return r
}

// span returns the instructions of b that lie in the range.
func (r *Range) span(b *sil.Block) []*sil.Instr {
	instrs, info := b.Instrs, &r.f.Values[r.value]
	if b == info.Block {
		instrs = instrs[slices.Index(instrs, info.Def)+1:]
	} else if !r.in[b.Index] {
		return nil
	}
	for !r.out[b.Index] && len(instrs) > 0 && !r.points[instrs[len(instrs)-1]] {
		instrs = instrs[:len(instrs)-1]
	}
	return instrs
}

// Instrs returns the instructions in the range, its last ones included.
func (r *Range) Instrs() []*sil.Instr {
	var instrs []*sil.Instr
	for _, b := range r.f.Blocks {
		instrs = append(instrs, r.span(b)...)
	}
	return instrs
}

// isLast reports whether the range ends at in.
func (r *Range) isLast(in *sil.Instr) bool {
	span := r.span(in.Block)
	return !r.out[in.Block.Index] && len(span) > 0 && span[len(span)-1] == in
}

// Close inserts the instruction op on the value wherever the range ends, except after
// the instructions that ended accepts, and on paths that end in unreachable.
func (r *Range) Close(e *siledit.Editor, op sil.Op, ended func(*sil.Instr) bool) {
	doomed := siledit.Doomed(r.f)
	onEdges := func(b *sil.Block) {
		for _, s := range r.graph.Succs(b.Index) {
			if !r.in[s] && !doomed[s] {
				e.AtStart(r.f.Blocks[s], siledit.Do(op, r.value))
			}
		}
	}
	for _, b := range r.f.Blocks {
		switch span := r.span(b); {
		case !r.in[b.Index] && b != r.f.Values[r.value].Block, doomed[b.Index]:
		case r.out[b.Index]:
			onEdges(b)
		case len(span) == 0:
			e.AtDefinition(r.value, siledit.Do(op, r.value))
		case ended(span[len(span)-1]):
		case span[len(span)-1] == b.Terminator():
			onEdges(b)
		default:
			e.After(span[len(span)-1], siledit.Do(op, r.value))
		}
	}
}

// Users returns the instructions of uses.
func Users(uses []sil.Operand) []*sil.Instr {
	return lists.Map(uses, func(u sil.Operand) *sil.Instr { return u.Instr })
}

// Settle gives the owned value v an exact lifetime that covers its uses and keep. A consuming
// use gets a copy unless it comes last, and v is destroyed where else the lifetime ends.
// Its destroys stay only if they are in keep and come last. It returns the number of copies made.
func Settle(e *siledit.Editor, life *sil.Lifetimes, g *ir.Graph, v sil.Value, keep []*sil.Instr) (copies int) {
	isEnd := func(u sil.Operand) bool {
		return u.Value() == v && (u.Instr.Op == sil.OpDestroyValue || u.Instr.Op == sil.OpEndLifetime)
	}
	needs := life.Needs(v)
	r := NewRange(e.F, g, v, append(Users(slices.DeleteFunc(slices.Clone(needs), isEnd)), keep...))
	ended := map[*sil.Instr]bool{}
	for _, u := range life.Uses(v) {
		switch in := u.Instr; {
		case !life.NeedsOwned(u):
		case r.points[in] && r.isLast(in) && !ended[in] && !alsoReads(life, needs, u):
			ended[in] = true
		case isEnd(u):
			e.Remove(in)
		default:
			CopyOperand(e, u)
			copies++
		}
	}
	r.Close(e, sil.OpDestroyValue, func(in *sil.Instr) bool { return ended[in] })
	return copies
}

// alsoReads reports whether the call that consumes u needs the same value alive meanwhile.
func alsoReads(life *sil.Lifetimes, needs []sil.Operand, u sil.Operand) bool {
	return u.Instr.Op != sil.OpBr && u.Instr.Op != sil.OpMarkDependence &&
		slices.ContainsFunc(needs, func(n sil.Operand) bool { return n.Instr == u.Instr && !life.NeedsOwned(n) })
}

// CopyOperand gives u a copy of its value to consume.
func CopyOperand(e *siledit.Editor, u sil.Operand) {
	in, c := siledit.Like(e.F, sil.OpCopyValue, u.Value())
	e.Before(u.Instr, in)
	u.Instr.Args[u.Index] = c
}

// EndScope ends the borrow scope v just after what needs it and keep, in place of its present ends.
// It returns the new scope.
func EndScope(f *sil.Function, v sil.Value, keep []*sil.Instr) []*sil.Instr {
	e, life := siledit.Edit(f), f.Lifetimes()
	points := slices.Clone(keep)
	for _, u := range life.Needs(v) {
		if u.Instr.Op == sil.OpEndBorrow && u.Value() == v {
			e.Remove(u.Instr)
		} else {
			points = append(points, u.Instr)
		}
	}
	r := NewRange(f, f.Graph(), v, points)
	scope := r.Instrs()
	r.Close(e, sil.OpEndBorrow, func(in *sil.Instr) bool { return in.Op == sil.OpBr && slices.Contains(in.Args, v) })
	e.Commit()
	return scope
}
