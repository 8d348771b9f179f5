package llvmir

import (
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

func (m mutator) flag(in *llvm.Instr) bool {
	var flags []llvm.Flags
	switch op := in.Op; {
	case op == llvm.OpAdd || op == llvm.OpSub || op == llvm.OpMul || op == llvm.OpShl || op == llvm.OpTrunc:
		flags = append(flags, llvm.NSW, llvm.NUW)
	case op == llvm.OpUDiv || op == llvm.OpSDiv || op == llvm.OpLShr || op == llvm.OpAShr:
		flags = append(flags, llvm.Exact)
	case op == llvm.OpOr:
		flags = append(flags, llvm.Disjoint)
	case op == llvm.OpZExt || op == llvm.OpUIToFP:
		flags = append(flags, llvm.NNeg)
	case op == llvm.OpICmp:
		flags = append(flags, llvm.SameSign)
	case op == llvm.OpGetElementPtr:
		flags = append(flags, llvm.InBounds, llvm.NUSW, llvm.NUW)
	case op == llvm.OpLoad || op == llvm.OpStore:
		flags = append(flags, llvm.Volatile)
	case op == llvm.OpFCmp || in.Typ.Scalar().IsFloat() && (op.IsFloatBinary() || slices.Contains(takeFastMath, op)):
		flags = append(flags, llvm.NNaN, llvm.NInf, llvm.NSZ, pick(m.Rand, llvm.Reassoc, llvm.ARcp, llvm.Contract, llvm.AFn))
	case op == llvm.OpCall && in.Flags&(llvm.MustTail|llvm.NoTail) == 0:
		flags = append(flags, llvm.Tail)
	default:
		return false
	}
	in.Flags ^= pick(m.Rand, flags...)
	return true
}

var takeFastMath = []llvm.Op{llvm.OpFNeg, llvm.OpFPExt, llvm.OpFPTrunc, llvm.OpSelect, llvm.OpPhi, llvm.OpCall}

func (m mutator) alignment(in *llvm.Instr) bool {
	if in.Op != llvm.OpLoad && in.Op != llvm.OpStore && in.Op != llvm.OpAlloca {
		return false
	}
	in.Align = pick(m.Rand, 1, 2*max(1, in.Align), 2*max(2, in.Align))
	return true
}

func (m mutator) predicate(in *llvm.Instr) bool {
	switch in.Op {
	case llvm.OpICmp:
		in.Pred = llvm.IntEQ + llvm.Pred(m.IntN(int(llvm.IntSLE-llvm.IntEQ)+1))
	case llvm.OpFCmp:
		in.Pred = llvm.FloatFalse + ((in.Pred - llvm.FloatFalse) ^ 1<<m.IntN(4))
	default:
		return false
	}
	return true
}

// Opcodes and intrinsics that are easily mistaken for each other.
var (
	opcodeKin = [][]llvm.Op{
		{llvm.OpAdd, llvm.OpSub, llvm.OpOr, llvm.OpXor}, {llvm.OpAnd, llvm.OpOr, llvm.OpXor, llvm.OpMul},
		{llvm.OpShl, llvm.OpLShr, llvm.OpAShr}, {llvm.OpUDiv, llvm.OpSDiv}, {llvm.OpURem, llvm.OpSRem},
		{llvm.OpUDiv, llvm.OpURem, llvm.OpLShr}, {llvm.OpFAdd, llvm.OpFSub}, {llvm.OpFMul, llvm.OpFDiv, llvm.OpFRem},
		{llvm.OpZExt, llvm.OpSExt}, {llvm.OpFPToUI, llvm.OpFPToSI}, {llvm.OpUIToFP, llvm.OpSIToFP},
	}
	intrinsicKin = []string{
		"smin smax umin umax", "sadd.sat uadd.sat ssub.sat usub.sat", "ctlz cttz", "ctpop bitreverse", "fshl fshr", "scmp ucmp",
		"sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow", "smul.with.overflow umul.with.overflow",
		"minnum maxnum minimum maximum copysign", "floor ceil trunc round roundeven fabs", "fma fmuladd", "memcpy memmove",
		"vector.reduce.add vector.reduce.or vector.reduce.xor vector.reduce.and vector.reduce.umin vector.reduce.smin",
	}
)

func (m mutator) opcode(in *llvm.Instr) bool {
	var others []llvm.Op
	for _, kin := range opcodeKin {
		if slices.Contains(kin, in.Op) {
			others = append(others, kin...)
		}
	}
	if others = slices.DeleteFunc(others, func(op llvm.Op) bool { return op == in.Op }); len(others) > 0 {
		in.Op, in.Flags = pick(m.Rand, others...), in.Flags&llvm.FastMath
		return true
	}
	for _, kin := range intrinsicKin {
		if old, names := in.Callee(), strings.Fields(kin); old != nil && slices.Contains(names, old.Intrinsic()) {
			name := strings.Replace(old.Name, old.Intrinsic(), pick(m.Rand, names...), 1)
			if m.f.Parent.Func(name) == nil {
				declared := *old
				declared.Name = name
				m.f.Parent.Funcs = append(m.f.Parent.Funcs, &declared)
			}
			in.Call.Callee = m.f.Parent.Func(name)
			return true
		}
	}
	return false
}

func (m mutator) constant(in *llvm.Instr) bool {
	for _, i := range m.Perm(len(in.Args)) {
		if c, ok := in.Args[i].(*llvm.Const); ok && !(in.Op == llvm.OpShuffleVector && i == 2) {
			if in.Args[i] = m.near(c); in.Args[i] != c {
				return true
			}
		}
	}
	return false
}

// near returns a constant that differs a little from c, or c.
func (m mutator) near(c *llvm.Const) *llvm.Const {
	switch t := c.Typ; {
	case t.IsVector() && !t.Scalable && c.Member(0) != nil:
		lanes := make([]llvm.Value, t.Len)
		for i := range lanes {
			lanes[i] = c.Member(uint64(i))
		}
		at := m.IntN(len(lanes))
		if lane, ok := lanes[at].(*llvm.Const); ok {
			lanes[at] = m.near(lane)
		}
		return &llvm.Const{Kind: llvm.ConstAggregate, Typ: t, Args: lanes}
	case !t.IsInt() && !t.IsFloat() && !t.IsPointer():
		return c
	case m.IntN(8) == 0 || c.Kind == llvm.ConstUndef && m.IntN(2) == 0:
		return &llvm.Const{Kind: pick(m.Rand, llvm.ConstPoison, llvm.ConstUndef), Typ: t}
	case c.Int == nil:
		return llvm.ZeroConst(t)
	case t.IsFloat():
		bit := pick(m.Rand, 0, t.Bits-1, t.Bits-2, m.IntN(t.Bits))
		return &llvm.Const{Kind: llvm.ConstFloat, Typ: t, Int: new(big.Int).SetBit(c.Int, bit, c.Int.Bit(bit)^1)}
	}
	one, bit := big.NewInt(1), pick(m.Rand, c.Typ.Bits-1, m.IntN(c.Typ.Bits))
	return llvm.IntConst(c.Typ, pick(m.Rand, new(big.Int).Add(c.Int, one), new(big.Int).Sub(c.Int, one), new(big.Int).Neg(c.Int),
		new(big.Int).Lsh(c.Int, 1), new(big.Int).SetBit(c.Int, bit, c.Int.Bit(bit)^1)))
}

func (m mutator) mask(in *llvm.Instr) bool {
	if in.Op != llvm.OpShuffleVector || in.Typ.Scalable {
		return false
	}
	old := in.Args[2].(*llvm.Const)
	lanes := make([]llvm.Value, in.Typ.Len)
	for i := range lanes {
		lanes[i] = old.Member(uint64(i))
	}
	at := m.IntN(len(lanes))
	if lanes[at] = llvm.IntConst(old.Typ.Elem, big.NewInt(m.Int64N(2*int64(in.Args[0].Type().Len)))); m.IntN(4) == 0 {
		lanes[at] = &llvm.Const{Kind: llvm.ConstPoison, Typ: old.Typ.Elem}
	}
	in.Args[2] = &llvm.Const{Kind: llvm.ConstAggregate, Typ: old.Typ, Args: lanes}
	return true
}

func (m mutator) swapOperands(in *llvm.Instr) bool {
	for _, i := range m.Perm(len(in.Args)) {
		for j := range i {
			if a := in.Args; a[i].Type().Equal(a[j].Type()) && a[i].Ref() != a[j].Ref() {
				a[i], a[j] = a[j], a[i]
				return true
			}
		}
	}
	return false
}

// alternative returns another value of v's type that is defined before in, or nil.
func (m mutator) alternative(v llvm.Value, in *llvm.Instr) llvm.Value {
	var values []llvm.Value
	for _, p := range m.f.Params {
		values = append(values, p)
	}
	graph := m.f.Graph()
	for def := range m.f.Instrs() {
		if def.Parent == in.Parent && def.ID < in.ID || def.Parent != in.Parent && graph.Dominates(def.Parent.Index, in.Parent.Index) {
			values = append(values, def)
		}
	}
	if values = slices.DeleteFunc(values, func(w llvm.Value) bool { return w == v || !w.Type().Equal(v.Type()) }); len(values) == 0 {
		return nil
	}
	return pick(m.Rand, values...)
}

func (m mutator) replaceOperand(in *llvm.Instr) bool {
	for _, i := range m.Perm(len(in.Args)) {
		if v := m.alternative(in.Args[i], in); v != nil {
			in.Args[i] = v
			return true
		}
	}
	return false
}

// bypass replaces a result by an operand, as when a freeze is dropped, or a load by an earlier value.
func (m mutator) bypass(in *llvm.Instr) bool {
	if in.Typ.IsVoid() || in.Op.IsTerminator() {
		return false
	}
	var with llvm.Value
	if in.Op == llvm.OpLoad {
		with = m.alternative(in, in)
	}
	for _, i := range m.Perm(len(in.Args)) {
		if with == nil && in.Args[i].Type().Equal(in.Typ) {
			with = in.Args[i]
		}
	}
	if with != nil {
		m.f.ReplaceUses(in, with)
		m.f.Remove(func(other *llvm.Instr) bool { return other == in })
	}
	return with != nil
}

func hasEffect(in *llvm.Instr) bool {
	return slices.Contains([]llvm.Op{llvm.OpStore, llvm.OpCall, llvm.OpFence, llvm.OpAtomicRMW}, in.Op)
}

func (m mutator) drop(in *llvm.Instr) bool {
	if !hasEffect(in) || !in.Typ.IsVoid() && !in.Typ.Sized() {
		return false
	}
	m.f.ReplaceUses(in, llvm.ZeroConst(in.Typ))
	m.f.Remove(func(other *llvm.Instr) bool { return other == in })
	return true
}

// move takes an access, a call or a division past another, or into a neighbouring block. It may leave a copy behind.
func (m mutator) move(in *llvm.Instr) bool {
	matters := func(in *llvm.Instr) bool {
		return hasEffect(in) || in.Op == llvm.OpLoad || in.Op >= llvm.OpUDiv && in.Op <= llvm.OpSRem
	}
	graph, home := m.f.Graph(), in.Parent
	near := slices.Concat(graph.Preds(home.Index), graph.Succs(home.Index))
	var places []*llvm.Instr // it goes before one of these
	for place := range m.f.Instrs() {
		if place.Parent == home && place != in && place.ID != in.ID+1 && (matters(place) || place.Op.IsTerminator()) ||
			place.Op.IsTerminator() && slices.Contains(near, place.Parent.Index) {
			places = append(places, place)
		}
	}
	if !matters(in) || len(places) == 0 {
		return false
	}
	if at := slices.Index(home.Instrs, in); in.Typ.IsVoid() && m.IntN(4) == 0 {
		copied := *in
		home.Instrs[at] = &copied
	} else {
		home.Instrs = slices.Delete(home.Instrs, at, at+1)
	}
	place := pick(m.Rand, places...)
	place.Parent.Instrs = slices.Insert(place.Parent.Instrs, slices.Index(place.Parent.Instrs, place), in)
	return true
}

// branch exchanges two successors, or fixes the condition.
func (m mutator) branch(in *llvm.Instr) bool {
	if in.Op != llvm.OpBr && in.Op != llvm.OpSwitch || len(in.Blocks) < 2 {
		return false
	}
	if order := m.Perm(len(in.Blocks)); m.IntN(2) == 0 {
		in.Blocks[order[0]], in.Blocks[order[1]] = in.Blocks[order[1]], in.Blocks[order[0]]
	} else {
		in.Args[0] = llvm.IntConst(in.Args[0].Type(), big.NewInt(m.Int64N(2)))
	}
	return true
}
