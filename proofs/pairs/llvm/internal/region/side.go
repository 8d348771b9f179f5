package region

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/product"
)

// The two sides, as indices.
const (
	source = product.Source
	target = product.Target
)

// entry is the point at which a function starts. Any other is the ID of the instruction that runs next.
const entry product.Point = -1

// side is one of the two functions.
type side struct {
	*llvm.Function
	pool  *pool
	index int // source or target
	graph *ir.Graph
	loops *ir.Loops
	users map[llvm.Value][]*llvm.Instr

	instrs      []*llvm.Instr // by ID, as are the next three
	classes     []class
	exprs       []*expr
	ops         []*operation
	symbols     map[llvm.Value]*expr
	objects     map[llvm.Value]*object
	next        map[product.Point][]product.Point
	undefsFound *undefs
	bare        spread // see provenance.go
}

func (p *pool) newSide(index int, f *llvm.Function) *side {
	n := f.NumValues
	s := &side{
		Function: f, pool: p, index: index, graph: f.Graph(), users: f.Users(),
		instrs: make([]*llvm.Instr, n), classes: make([]class, n), exprs: make([]*expr, n), ops: make([]*operation, n),
		symbols: map[llvm.Value]*expr{}, objects: map[llvm.Value]*object{}, next: map[product.Point][]product.Point{},
	}
	s.loops = s.graph.Loops()
	for in := range f.Instrs() {
		s.instrs[in.ID], s.classes[in.ID] = in, classOf(in)
	}
	return s
}

// owns reports whether an expression is a part of this side's state.
func (s *side) owns(x *expr) bool {
	return x.kind == state && x.instr().ID >= 0 && x.instr().ID < len(s.exprs) && s.exprs[x.instr().ID] == x
}

// canState reports whether an expression has a meaning in each state of this side.
func (s *side) canState(x *expr) bool {
	return !x.chosen && !x.any(func(part *expr) bool {
		return part.kind == state && !s.owns(part) || part.op != nil && (part.op.class == anchored || part.is(llvm.OpLandingPad))
	})
}

// at returns the instruction that runs next at a point, or nil at the entry.
func (s *side) at(p product.Point) *llvm.Instr {
	if p == entry {
		return nil
	}
	return s.instrs[p]
}

// expr returns a value at one of its uses.
func (s *side) expr(v llvm.Value) *expr {
	switch v := v.(type) {
	case *llvm.Param:
		return s.exprs[v.ID]
	case *llvm.Instr:
		if s.exprs[v.ID] == nil && s.classes[v.ID] == pure {
			s.exprs[v.ID] = s.pool.apply(s.operation(v), s.operands(v)...)
			if isIntToPtr(v) {
				s.exprs[v.ID] = s.basedOnOrigin(v, s.exprs[v.ID])
			}
		} else if s.exprs[v.ID] == nil {
			s.exprs[v.ID] = s.pool.leaf(state, v)
		}
		return s.exprs[v.ID]
	}
	if s.symbols[v] == nil {
		s.symbols[v] = s.pool.symbol(s.index, v)
	}
	return s.symbols[v]
}

func (s *side) operation(in *llvm.Instr) *operation {
	if s.ops[in.ID] == nil {
		s.ops[in.ID] = s.pool.operation(s.index, in, s.classes[in.ID])
	}
	return s.ops[in.ID]
}

// operands returns the arguments of an instruction.
func (s *side) operands(in *llvm.Instr) []*expr {
	args := make([]*expr, len(in.Args))
	for i, a := range in.Args {
		args[i] = s.expr(a)
	}
	return args
}

// allOperands adds the callee and the operands of bundles.
func (s *side) allOperands(in *llvm.Instr) []*expr {
	var all []*expr
	for operand := range in.Operands() {
		all = append(all, s.expr(*operand))
	}
	return all
}

// isAnchor reports whether a cut may lie just before an instruction.
func (s *side) isAnchor(in *llvm.Instr) bool {
	return s.classes[in.ID] == anchored && onlySuccessor(in) == nil && !s.writesOnlySlot(in)
}

// dominates reports whether one instruction has run whenever another is about to. None has at the entry, which is nil.
func (s *side) dominates(first, next *llvm.Instr) bool {
	if next == nil || first.Parent == next.Parent {
		return next != nil && first.ID < next.ID
	}
	return s.graph.Dominates(first.Parent.Index, next.Parent.Index)
}

// after returns the instructions that follow one in its block.
func after(in *llvm.Instr) []*llvm.Instr {
	block := in.Parent.Instrs
	return block[in.ID-block[0].ID+1:]
}

// ways lists where a run goes on from a point: the rest of a block, or a successor for each arm of a terminator.
func (s *side) ways(p product.Point) [][]*llvm.Instr {
	in := s.at(p)
	if in == nil {
		return [][]*llvm.Instr{s.Blocks[0].Instrs}
	} else if !in.Op.IsTerminator() {
		return [][]*llvm.Instr{after(in)}
	}
	var ways [][]*llvm.Instr
	for _, b := range in.Blocks {
		ways = append(ways, b.Instrs)
	}
	return ways
}

// nextPoints lists the anchors that a run may meet first after a point.
func (s *side) nextPoints(p product.Point) []product.Point {
	found, known := s.next[p]
	if known {
		return found
	}
	for _, code := range s.ways(p) {
		// A loop that holds no anchor leads to none.
		for range s.Blocks {
			s.pool.Step()
			if i := slices.IndexFunc(code, s.isAnchor); i >= 0 {
				if point := product.Point(code[i].ID); !slices.Contains(found, point) {
					found = append(found, point)
				}
				break
			}
			code = onlySuccessor(code[len(code)-1]).Instrs
		}
	}
	s.next[p] = found
	return found
}

// reach holds, for each block, the ID of the first instruction from which on it may run after one of some instructions.
type reach []int

// reachOf returns what may run after some instructions, or with a phi among them, after its block is entered.
func (s *side) reachOf(instrs []*llvm.Instr) reach {
	if len(instrs) == 0 {
		return nil
	}
	from := slices.Repeat(reach{s.NumValues}, len(s.Blocks))
	var work []int
	for _, in := range instrs {
		from[in.Parent.Index] = min(from[in.Parent.Index], in.ID+1)
		work = append(work, s.graph.Succs(in.Parent.Index)...)
	}
	for ; len(work) > 0; work = work[1:] {
		if b := work[0]; from[b] != 0 {
			from[b], work = 0, append(work, s.graph.Succs(b)...)
		}
	}
	return from
}

// holds reports whether one of the instructions may have run when another is about to. None has at the entry, which is nil.
func (r reach) holds(in *llvm.Instr) bool {
	return r != nil && in != nil && in.ID >= r[in.Parent.Index]
}

func integer(t *llvm.Type, n int64) *llvm.Const { return llvm.IntConst(t, big.NewInt(n)) }
