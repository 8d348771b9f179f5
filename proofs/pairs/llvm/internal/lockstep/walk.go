package lockstep

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// stretch is one side's way from an anchor to the next. It changes no memory.
// All its expressions are in terms of the state in which it starts.
type stretch struct {
	*side
	end    *llvm.Instr     // nil if there is no next anchor
	values map[*expr]*expr // what the state is at the end
	deeds  []deed
	blocks []int
	memo   map[*expr]*expr
}

// deed is something on a stretch that may be undefined: a load, a
// division, or a branch that is taken as a select.
type deed struct {
	in    *llvm.Instr
	value *expr // the load's address, the result, or the condition
}

// maxStretch bounds the blocks of a stretch, which a loop without anchors would make endless.
const maxStretch = 200

// atEnd says in terms of the start what x is at the end.
func (s *stretch) atEnd(x *expr) *expr {
	if len(s.values) == 0 {
		return x
	}
	return s.pool.rewrite(x, s.memo, func(leaf *expr) *expr {
		if v := s.values[leaf]; v != nil {
			return v
		}
		return leaf
	})
}

func (s *stretch) now(v llvm.Value) *expr { return s.atEnd(s.expr(v)) }

func (s *stretch) set(leaf, x *expr) {
	s.values[leaf] = x
	clear(s.memo)
}

// walk goes on from an anchor by one of its ways out. A nil anchor stands for the entry.
func (p *proof) walk(on *side, from *llvm.Instr, arm int) *stretch {
	s := &stretch{side: on, values: map[*expr]*expr{}, memo: map[*expr]*expr{}}
	code := on.Blocks[0].Instrs
	if from != nil {
		s.blocks = []int{from.Parent.Index}
		if code = from.Parent.Instrs[slices.Index(from.Parent.Instrs, from)+1:]; len(code) == 0 {
			code = s.enter(from.Parent, from.Blocks[arm])
		}
	}
	for len(s.blocks) < maxStretch {
		in := code[0]
		if code = code[1:]; s.passes(in, on == p.src) {
			continue
		}
		if next := s.onlyWayOut(in, on == p.src); next != nil {
			code = s.enter(in.Parent, next)
		} else if join := joinOf(in); join != nil && p.merging {
			code = s.merge(in, join)
		} else {
			s.end = in
			break
		}
	}
	return s
}

// enter takes an edge, and returns the instructions behind the phis.
func (s *stretch) enter(from, to *llvm.Block) []*llvm.Instr {
	phis := to.Phis()
	values := make([]*expr, len(phis))
	for i, phi := range phis {
		values[i] = s.now(phi.Incoming(from))
	}
	for i, phi := range phis {
		s.set(s.expr(phi), values[i])
	}
	s.blocks = append(s.blocks, to.Index)
	return to.Instrs[len(phis):]
}

// passes executes an instruction, unless it is an anchor or a terminator.
func (s *stretch) passes(in *llvm.Instr, isSource bool) bool {
	var last llvm.Value
	if len(in.Args) > 0 {
		last = in.Args[len(in.Args)-1]
	}
	switch slot, _ := last.(*llvm.Instr); {
	case isPure(in) && chooses(in):
		args := s.operands(in)
		for i, a := range args {
			args[i] = s.atEnd(a)
		}
		s.set(s.expr(in), s.pool.execute(in, args))
	case isPure(in):
		if mayTrap(in) {
			s.deeds = append(s.deeds, deed{in, s.now(in)})
		}
	case s.slots[in]:
		s.set(s.pool.slot(in), s.pool.leaf(fixed, &llvm.Const{Kind: llvm.ConstUndef, Typ: in.ElemType}))
	case s.slots[last] && isLifetime(in):
		s.set(s.pool.slot(slot), s.pool.leaf(fixed, &llvm.Const{Kind: llvm.ConstUndef, Typ: slot.ElemType}))
	case s.slots[last] && in.Op == llvm.OpLoad:
		s.set(s.expr(in), s.atEnd(s.pool.slot(slot)))
	case s.slots[last]:
		s.set(s.pool.slot(slot), s.now(in.Args[0]))
	case in.Op == llvm.OpLoad && isPlainAccess(in):
		address := s.now(last)
		s.deeds = append(s.deeds, deed{in, address})
		s.set(s.expr(in), s.pool.apply(in, address))
	case in.Op == llvm.OpAlloca:
		return !s.used[in] && len(in.Args) == 0 && in.Flags == 0
	case isLifetime(in):
		return slot != nil && slot.Op == llvm.OpAlloca && !s.used[slot] && (isSource || isHarmless(in))
	default:
		return isDebugCall(in) || in.Op == llvm.OpCall && callsite.Intrinsic(in) == "donothing" && isSource
	}
	return true
}

// onlyWayOut returns the successor of a terminator that has no choice here, or nil.
func (s *stretch) onlyWayOut(in *llvm.Instr, isSource bool) *llvm.Block {
	if in.Op != llvm.OpBr && in.Op != llvm.OpSwitch {
		return nil
	}
	if len(in.Args) == 0 || isSource && !slices.ContainsFunc(in.Blocks, func(b *llvm.Block) bool { return b != in.Blocks[0] }) {
		return in.Blocks[0]
	}
	switch c := s.now(in.Args[0]).constant(llvm.ConstInt); {
	case c == nil:
		return nil
	case in.Op == llvm.OpBr:
		return in.Blocks[1-c.Int.Sign()]
	default:
		return in.Blocks[1+slices.IndexFunc(in.Args[1:], func(v llvm.Value) bool { return s.expr(v).value == llvm.Value(c) })]
	}
}

// pureChain lists b and the blocks that it jumps to, as far as there is only harmless code on the way.
func pureChain(b *llvm.Block) []*llvm.Block {
	const longest = 5
	chain := []*llvm.Block{b}
	for len(chain) < longest {
		jump := b.Terminator()
		if jump.Op != llvm.OpBr || len(jump.Args) > 0 || slices.ContainsFunc(b.Instrs[len(b.Phis()):len(b.Instrs)-1], func(in *llvm.Instr) bool {
			return !isPure(in) || mayTrap(in) || chooses(in)
		}) {
			break
		}
		b = jump.Blocks[0]
		chain = append(chain, b)
	}
	return chain
}

// joinOf returns where the two arms of a branch meet after harmless code, or nil.
func joinOf(in *llvm.Instr) *llvm.Block {
	if in.Op != llvm.OpBr {
		return nil
	}
	other := pureChain(in.Blocks[1])
	for _, b := range pureChain(in.Blocks[0]) {
		if slices.Contains(other, b) {
			return b
		}
	}
	return nil
}

// merge takes both arms of a branch up to their join.
func (s *stretch) merge(in *llvm.Instr, join *llvm.Block) (code []*llvm.Instr) {
	cond, start := s.now(in.Args[0]), s.values
	var arms [2]map[*expr]*expr
	for i, first := range in.Blocks {
		s.values, s.memo = maps.Clone(start), map[*expr]*expr{}
		for from, b := in.Parent, first; ; from, b = b, b.Succs()[0] {
			if code = s.enter(from, b); b == join {
				break
			}
		}
		arms[i] = s.values
	}
	s.values, s.merged, s.deeds = start, true, append(s.deeds, deed{in, cond})
	leaves := slices.Concat(slices.Collect(maps.Keys(arms[0])), slices.Collect(maps.Keys(arms[1])))
	slices.SortFunc(leaves, func(x, y *expr) int { return x.id - y.id })
	for _, leaf := range leaves {
		values := [2]*expr{leaf, leaf}
		for i, arm := range arms {
			if arm[leaf] != nil {
				values[i] = arm[leaf]
			}
		}
		if values[0] != values[1] {
			values[0] = s.pool.apply(&llvm.Instr{Op: llvm.OpSelect, Typ: leaf.typ}, cond, values[0], values[1])
		}
		s.set(leaf, values[0])
	}
	return code
}
