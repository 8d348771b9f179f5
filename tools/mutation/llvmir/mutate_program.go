package llvmir

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// programEdits are the changes of instructions that only a run of the whole program can judge.
// One that is listed twice is drawn twice as often.
var programEdits = []edit{
	{"landing pad", mutator.landingPad},
	{"landing pad", mutator.landingPad},
	{"landing pad", mutator.invokeToCall},
	{"callee", mutator.otherSymbol},
	{"assumed value", mutator.assumeResult},
	{"assumed value", mutator.assumeInitializer},
	{"argument", mutator.argument},
	{"call convention", mutator.passing},
	{"unreachable", mutator.unreachable},
	{"added store", mutator.writeBack},
	{"alias metadata", mutator.aliasMetadata},
}

// landingPad toggles cleanup, or drops, adds, replaces or reorders clauses.
func (m mutator) landingPad(in *llvm.Instr) bool {
	if in.Op != llvm.OpLandingPad {
		return false
	}
	catchAll := llvm.ZeroConst(llvm.PointerType(0))
	switch choice := m.IntN(6); {
	case choice < 2:
		in.Flags ^= llvm.Cleanup
	case choice == 2 || len(in.Args) == 0:
		in.Args = slices.Insert(in.Args, m.IntN(len(in.Args)+1), llvm.Value(catchAll))
	case choice == 3:
		at := m.IntN(len(in.Args))
		in.Args = slices.Delete(in.Args, at, at+1)
	case choice == 4:
		at := m.IntN(len(in.Args))
		in.Args[at] = m.similarSymbol(in.Args[at])
	default:
		slices.Reverse(in.Args)
	}
	return true
}

// invokeToCall lets an exception pass the function by.
func (m mutator) invokeToCall(in *llvm.Instr) bool {
	if in.Op != llvm.OpInvoke {
		return false
	}
	normal, unwind := in.Blocks[0], in.Blocks[1]
	forgetEdge(in.Parent, unwind)
	in.Op, in.Blocks = llvm.OpCall, nil
	in.Parent.Instrs = append(in.Parent.Instrs, &llvm.Instr{Op: llvm.OpBr, Typ: llvm.BasicType(llvm.TypeVoid), Blocks: []*llvm.Block{normal}})
	return true
}

// forgetEdge takes one edge out of the phis of its target.
func forgetEdge(from, to *llvm.Block) {
	for _, phi := range to.Phis() {
		if at := slices.Index(phi.Blocks, from); at >= 0 {
			phi.Args, phi.Blocks = slices.Delete(phi.Args, at, at+1), slices.Delete(phi.Blocks, at, at+1)
		}
	}
}

// unreachable claims that the end of a block is never reached.
func (m mutator) unreachable(in *llvm.Instr) bool {
	if !slices.Contains([]llvm.Op{llvm.OpRet, llvm.OpBr, llvm.OpResume}, in.Op) {
		return false
	}
	for _, to := range in.Blocks {
		forgetEdge(in.Parent, to)
	}
	in.Op, in.Args, in.Blocks, in.Metadata = llvm.OpUnreachable, nil, nil, nil
	return true
}

// otherSymbol calls another function of the same type, or uses another global.
func (m mutator) otherSymbol(in *llvm.Instr) bool {
	for operand := range in.Operands() {
		if other := m.similarSymbol(*operand); other != *operand {
			*operand = other
			return true
		}
	}
	return false
}

// assumeResult uses what the body of a callee returns in place of the result of the call,
// which is wrong if another body is linked in. The call may stay.
func (m mutator) assumeResult(in *llvm.Instr) bool {
	callee := in.Callee()
	if callee == nil || in.Typ.IsVoid() {
		return false
	}
	for ret := range callee.Instrs() {
		if ret.Op != llvm.OpRet {
			continue
		}
		result := ret.Args[0]
		switch v := result.(type) {
		case *llvm.Instr:
			continue
		case *llvm.Param:
			result = in.Args[v.ID]
		}
		m.f.ReplaceUses(in, result)
		if in.Op == llvm.OpCall && m.IntN(2) == 0 {
			m.f.Remove(func(other *llvm.Instr) bool { return other == in })
		}
		return true
	}
	return false
}

// assumeInitializer uses the initial value of a global in place of a load of it.
func (m mutator) assumeInitializer(in *llvm.Instr) bool {
	if in.Op != llvm.OpLoad {
		return false
	}
	g, ok := in.Args[0].(*llvm.Global)
	if !ok || g.Init == nil || !g.Init.Type().Equal(in.Typ) {
		return false
	}
	m.f.ReplaceUses(in, g.Init)
	m.f.Remove(func(other *llvm.Instr) bool { return other == in })
	return true
}

// argument passes another integer. A defined callee may also get a range that admits the new value and not the old one.
func (m mutator) argument(in *llvm.Instr) bool {
	if in.Call == nil || len(in.Args) == 0 {
		return false
	}
	at := m.IntN(len(in.Args))
	t := in.Args[at].Type()
	if !t.IsInt() || t.Bits < 8 {
		return false
	}
	const limit = 8
	in.Args[at] = llvm.IntConst(t, big.NewInt(m.Int64N(limit)))
	if callee := in.Callee(); callee != nil && !callee.IsDeclaration() && at < len(callee.Params) && m.IntN(2) == 0 {
		small := llvm.Attr{Kind: llvm.AttrRange, Type: t, Ranges: []llvm.Range{{Lo: new(big.Int), Hi: big.NewInt(limit)}}}
		callee.Params[at].Attrs = callee.Params[at].Attrs.With(small)
	}
	return true
}

// passing changes how a call passes its arguments, and leaves the callee as it is.
func (m mutator) passing(in *llvm.Instr) bool {
	if in.Call == nil {
		return false
	}
	if len(in.Args) == 0 || m.IntN(4) == 0 {
		in.Call.CallConv = pick[llvm.CallConv](m.Rand, "", "fastcc", "win64cc")
		return true
	}
	at := m.IntN(len(in.Args))
	switch attrs := &in.Call.ArgAttrs[at]; {
	case attrs.Has(llvm.AttrByVal) && m.IntN(2) == 0:
		*attrs = attrs.With(llvm.Attr{Kind: llvm.AttrAlign, Int: pick[uint64](m.Rand, 1, 8, 32, 64)})
	case m.IntN(4) == 0:
		*attrs = attrs.With(llvm.Attr{Kind: pick(m.Rand, llvm.AttrInReg, llvm.AttrNest, llvm.AttrSwiftSelf)})
	case attrs.Has(llvm.AttrSignExt):
		*attrs = attrs.Without(llvm.AttrSignExt).With(llvm.Attr{Kind: llvm.AttrZeroExt})
	default:
		kept := attrs.Without(llvm.AttrByVal, llvm.AttrSRet, llvm.AttrZeroExt)
		changed := len(kept) < len(*attrs)
		*attrs = kept
		return changed
	}
	return true
}

// writeBack stores what was just loaded, which faults if the memory is read-only.
func (m mutator) writeBack(in *llvm.Instr) bool {
	if in.Op != llvm.OpLoad {
		return false
	}
	store := &llvm.Instr{Op: llvm.OpStore, Typ: llvm.BasicType(llvm.TypeVoid), Args: []llvm.Value{in, in.Args[0]}, Align: in.Align}
	in.Parent.Instrs = slices.Insert(in.Parent.Instrs, slices.Index(in.Parent.Instrs, in)+1, store)
	return true
}

// aliasMetadata gives an access the type tag of another, or calls a load invariant.
func (m mutator) aliasMetadata(in *llvm.Instr) bool {
	if in.Op != llvm.OpLoad && in.Op != llvm.OpStore {
		return false
	}
	var choices []llvm.Attachment
	if in.Op == llvm.OpLoad {
		choices = append(choices, llvm.Attachment{Kind: "invariant.load", Node: &llvm.Metadata{ID: -1}})
	}
	for other := range m.f.Instrs() {
		if tag := other.Metadata.Get("tbaa"); tag != nil && tag != in.Metadata.Get("tbaa") {
			choices = append(choices, llvm.Attachment{Kind: "tbaa", Node: tag})
		}
	}
	if len(choices) == 0 {
		return false
	}
	added := pick(m.Rand, choices...)
	in.Metadata = append(slices.DeleteFunc(slices.Clone(in.Metadata), func(a llvm.Attachment) bool { return a.Kind == added.Kind }), added)
	return true
}
