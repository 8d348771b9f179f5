package lockstep

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// side is one of the two functions.
type side struct {
	*llvm.Function
	pool  *pool
	graph *ir.Graph
	loops *ir.Loops
	exprs map[llvm.Value]*expr
	used  map[llvm.Value]bool
	slots map[llvm.Value]bool // the allocas that are taken as variables
	// startsDead holds the allocas that have a lifetime.start, even one that never runs.
	startsDead map[llvm.Value]bool
	merged     bool // some branch was taken as a select
}

func (p *pool) newSide(f *llvm.Function) *side {
	s := &side{Function: f, pool: p, graph: f.Graph(), exprs: map[llvm.Value]*expr{}, used: map[llvm.Value]bool{}, startsDead: map[llvm.Value]bool{}}
	s.loops = s.graph.Loops()
	for in := range f.Instrs() {
		for operand := range in.Operands() {
			s.used[*operand] = s.used[*operand] || !isLifetime(in)
		}
		if callsite.Intrinsic(in) == "lifetime.start" {
			for _, slot := range markedBy(in) {
				s.startsDead[slot] = true
			}
		}
	}
	return s
}

// markedBy returns the values that the pointer of a lifetime marker is derived from. Before LLVM 22 it need not be an alloca itself.
func markedBy(marker *llvm.Instr) []llvm.Value {
	found := slices.Clone(marker.Args)
	for i := 0; i < len(found); i++ {
		if in, ok := found[i].(*llvm.Instr); ok && in.Typ.IsPointer() && (in.Op == llvm.OpPhi || isPure(in)) {
			for _, arg := range in.Args {
				if !slices.Contains(found, arg) {
					found = append(found, arg)
				}
			}
		}
	}
	return found
}

// expr returns a value at one of its uses. Its definition dominates the use, so
// it still is what its operands' latest values make it.
func (s *side) expr(v llvm.Value) *expr {
	if s.exprs[v] == nil {
		switch in, ok := v.(*llvm.Instr); {
		case !ok:
			s.exprs[v] = s.pool.leaf(fixed, v)
		case !isPure(in) || chooses(in):
			s.exprs[v] = s.pool.leaf(state, v)
		default:
			s.exprs[v] = s.pool.apply(in, s.operands(in)...)
		}
	}
	return s.exprs[v]
}

func (s *side) operands(in *llvm.Instr) []*expr {
	args := make([]*expr, len(in.Args))
	for i, a := range in.Args {
		args[i] = s.expr(a)
	}
	return args
}

// promotable returns the allocas that are only loaded and stored whole, as their own type.
func promotable(f *llvm.Function) map[llvm.Value]bool {
	slots := map[llvm.Value]bool{}
	for _, in := range f.Blocks[0].Instrs {
		if in.Op == llvm.OpAlloca && len(in.Args) == 0 && in.Flags == 0 && !in.ElemType.IsAggregate() {
			slots[in] = true
		}
	}
	for in := range f.Instrs() {
		for operand := range in.Operands() {
			if !slots[*operand] || isLifetime(in) {
				continue
			}
			if !isPlainAccess(in) || operand != &in.Args[len(in.Args)-1] || !accessedType(in).Equal((*operand).(*llvm.Instr).ElemType) {
				delete(slots, *operand)
			}
		}
	}
	return slots
}

func isPlainAccess(in *llvm.Instr) bool {
	return (in.Op == llvm.OpLoad || in.Op == llvm.OpStore) && in.Flags == 0 && in.Ordering == llvm.NotAtomic
}

func accessedType(in *llvm.Instr) *llvm.Type {
	if in.Op == llvm.OpStore {
		return in.Args[0].Type()
	}
	return in.Typ
}

func isLifetime(in *llvm.Instr) bool {
	return in.Op == llvm.OpCall && in.Traits().HasAny(llvm.Lifetime)
}

// meaningful returns the metadata that may bear on what an instruction does.
func meaningful(in *llvm.Instr) llvm.Attachments {
	return slices.DeleteFunc(slices.Clone(in.Metadata), func(a llvm.Attachment) bool {
		return slices.Contains([]string{"dbg", "DIAssignID", "prof", "unpredictable", "annotation", "srcloc", "llvm.loop"}, a.Kind)
	})
}

// isPure reports whether an instruction's result depends only on its operands, and on its choice if it makes one.
func isPure(in *llvm.Instr) bool {
	switch in.Op {
	case llvm.OpFNeg, llvm.OpExtractElement, llvm.OpInsertElement, llvm.OpShuffleVector, llvm.OpExtractValue, llvm.OpInsertValue,
		llvm.OpGetElementPtr, llvm.OpICmp, llvm.OpFCmp, llvm.OpSelect:
	case llvm.OpCall:
		if !in.Traits().HasAny(llvm.Pure) || !isPlainCall(in) ||
			!onlyPoisons(slices.Concat(in.Call.RetAttrs, in.Callee().RetAttrs)) {
			return false
		}
		for i := range in.Args {
			if !onlyPoisons(callsite.ArgumentAttrs(in, i)) {
				return false
			}
		}
	case llvm.OpPtrToInt, llvm.OpPtrToAddr:
		// Two casts of an unstable pointer may differ, so each is an anchor.
		if in.Parent.Parent.Parent.Layout.NonIntegral(in.Args[0].Type().Scalar().AddrSpace) {
			return false
		}
	default:
		if !in.Op.IsIntBinary() && !in.Op.IsFloatBinary() && !in.Op.IsCast() {
			return false
		}
	}
	return len(meaningful(in)) == 0
}

// isPlainCall reports whether a call of an intrinsic, its arguments and result aside, does just what the intrinsic does.
func isPlainCall(in *llvm.Instr) bool {
	return len(in.Call.Bundles) == 0 && !in.Flags.Has(llvm.MustTail) && in.Call.CallConv == in.Callee().CallConv &&
		!callsite.Has(in, llvm.AttrNoReturn) && !in.Call.Attrs.Has(llvm.AttrNoCreateUndefOrPoison)
}

// isHarmless reports whether nothing that a call of a marker says of itself or of its arguments can make it undefined.
func isHarmless(marker *llvm.Instr) bool {
	return isPlainCall(marker) && !slices.ContainsFunc(marker.Call.ArgAttrs, func(attrs llvm.Attrs) bool {
		return !onlyPoisons(attrs.Without(llvm.AttrNoCapture, llvm.AttrCaptures))
	})
}

func isDebugCall(in *llvm.Instr) bool {
	return in.Op == llvm.OpCall && slices.Contains([]string{"dbg.value", "dbg.declare", "dbg.assign", "dbg.addr", "dbg.label"}, callsite.Intrinsic(in))
}

func onlyPoisons(attrs llvm.Attrs) bool {
	return len(attrs.Without(llvm.AttrRange, llvm.AttrNonNull, llvm.AttrAlign, llvm.AttrNoFPClass, llvm.AttrImmArg)) == 0
}

// mayTrap reports whether a pure instruction can have undefined behaviour.
func mayTrap(in *llvm.Instr) bool {
	if in.Op != llvm.OpUDiv && in.Op != llvm.OpSDiv && in.Op != llvm.OpURem && in.Op != llvm.OpSRem {
		return false
	}
	c, ok := in.Args[1].(*llvm.Const)
	return !ok || c.Kind != llvm.ConstInt || c.Signed().Sign() <= 0
}

func isBranch(in *llvm.Instr) bool { return in != nil && in.Op == llvm.OpBr }
