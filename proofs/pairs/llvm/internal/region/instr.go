package region

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// class says how freely an instruction may be moved. It is all that this package knows of what instructions do.
type class uint8

const (
	// anchored instructions stay in order, as a store, a call and a branch do. Cuts lie just before them.
	anchored class = iota
	// pure instructions give a value that depends on their operands alone, as add does.
	pure
	// partial instructions change nothing and make no choice, but may have undefined behaviour, as load and udiv do.
	partial
	// choosing instructions change nothing, but two executions may give different values, as with freeze and fadd.
	choosing
	// structural instructions are part of how a function is written: a phi, a fixed alloca or a debug intrinsic.
	structural
)

func classOf(in *llvm.Instr) class {
	plain := len(meaningful(in)) == 0
	switch op := in.Op; {
	case op == llvm.OpPhi || isFixedAlloca(in) || isDebugCall(in):
		return structural
	case op == llvm.OpLoad && isPlainAccess(in):
		return partial
	case op == llvm.OpFreeze || op == llvm.OpLandingPad:
		return choosing
	case op == llvm.OpCall && plain && isConstantQuery(in):
		return choosing
	case op == llvm.OpCall && (!in.Traits().HasAny(llvm.Pure) || !isPlainCall(in)):
		return anchored
	case op != llvm.OpCall && !isOperator(op):
		return anchored
	case castsNonIntegral(in, in.Parent.Parent.Parent.Layout):
		return anchored
	case op.IsCast() && op != llvm.OpBitCast && (isDoubleDouble(in.Typ) || isDoubleDouble(in.Args[0].Type())):
		return choosing
	case op == llvm.OpFCmp && isDoubleDouble(in.Args[0].Type()):
		return choosing
	case op == llvm.OpAddrSpaceCast:
		// One that undoes another may give the first operand back, but must then do so for all its uses.
		return choosing
	case op.IsFloatBinary() || op == llvm.OpFPExt || op == llvm.OpFPTrunc:
		return choosing
	case in.Flags&llvm.FastMath != 0 || in.Traits().HasAny(llvm.Chooses):
		return choosing
	case !plain:
		return anchored
	case mayTrap(in):
		return partial
	}
	return pure
}

// isConstantQuery reports whether a call has no argument and no effect, as one of __errno_location has. A later one may give what an earlier one did.
func isConstantQuery(call *llvm.Instr) bool {
	f := call.Callee()
	if f == nil || !f.IsDeclaration() || mayHaveMeaning(call) || len(call.Args) > 0 || !call.Call.Sig.Equal(f.Sig) || call.Typ.IsVoid() {
		return false
	}
	effects := f.Attrs.Get(llvm.AttrMemory)
	return effects != nil && effects.Memory == llvm.MemoryEffects{} && f.Attrs.Has(llvm.AttrWillReturn) && f.Attrs.Has(llvm.AttrNoUnwind) &&
		f.Linkage == llvm.LinkExternal && isPlainCall(call)
}

func isDoubleDouble(t *llvm.Type) bool { return t.Scalar().Kind == llvm.TypePPCFP128 }

// castsNonIntegral reports whether an instruction is a ptrtoint that may give another number each time.
func castsNonIntegral(in *llvm.Instr, dl *llvm.DataLayout) bool {
	return in.Op == llvm.OpPtrToInt && dl.NonIntegral(in.Args[0].Type().Scalar().AddrSpace)
}

// varies reports whether a value is a constant that holds such a cast.
func varies(v llvm.Value, dl *llvm.DataLayout) bool {
	c, isConstant := v.(*llvm.Const)
	inPart := func(part llvm.Value) bool { return varies(part, dl) }
	return isConstant && (slices.ContainsFunc(c.Args, inPart) ||
		c.Expr != nil && (castsNonIntegral(c.Expr, dl) || slices.ContainsFunc(c.Expr.Args, inPart)))
}

func isDebugCall(in *llvm.Instr) bool {
	return in.Op == llvm.OpCall && slices.Contains([]string{"dbg.value", "dbg.declare", "dbg.label", "dbg.assign"}, callsite.Intrinsic(in)) &&
		isPlainCall(in)
}

func isOperator(op llvm.Op) bool {
	switch op {
	case llvm.OpFNeg, llvm.OpExtractElement, llvm.OpInsertElement, llvm.OpShuffleVector, llvm.OpExtractValue, llvm.OpInsertValue,
		llvm.OpGetElementPtr, llvm.OpICmp, llvm.OpFCmp, llvm.OpSelect:
		return true
	}
	return op.IsIntBinary() || op.IsFloatBinary() || op.IsCast()
}

// isPlainCall reports whether all that a call adds to its intrinsic is to make some values poison.
func isPlainCall(in *llvm.Instr) bool {
	onlyPoisons := func(attrs llvm.Attrs) bool {
		return len(attrs.Without(llvm.AttrRange, llvm.AttrNonNull, llvm.AttrAlign, llvm.AttrNoFPClass, llvm.AttrImmArg)) == 0
	}
	for i := range in.Args {
		if !onlyPoisons(callsite.ArgumentAttrs(in, i)) {
			return false
		}
	}
	return onlyPoisons(callsite.ResultAttrs(in)) && len(in.Call.Bundles) == 0 && !in.Flags.Has(llvm.MustTail) &&
		in.Call.CallConv == in.Callee().CallConv &&
		!callsite.Has(in, llvm.AttrNoReturn) && !in.Call.Attrs.Has(llvm.AttrNoCreateUndefOrPoison)
}

// mayTrap reports whether an instruction divides by anything but a positive constant.
func mayTrap(in *llvm.Instr) bool {
	if in.Op != llvm.OpUDiv && in.Op != llvm.OpSDiv && in.Op != llvm.OpURem && in.Op != llvm.OpSRem {
		return false
	}
	c, ok := in.Args[1].(*llvm.Const)
	if ok && c.Kind == llvm.ConstSplat {
		c, ok = c.Args[0].(*llvm.Const)
	}
	return !ok || c.Kind != llvm.ConstInt || c.Signed().Sign() <= 0
}

func isPlainAccess(in *llvm.Instr) bool {
	return (in.Op == llvm.OpLoad || in.Op == llvm.OpStore) && in.Flags == 0 && in.Ordering == llvm.NotAtomic
}

func isLifetime(in *llvm.Instr) bool {
	return in.Op == llvm.OpCall && in.Traits().HasAny(llvm.Lifetime)
}

// changesProvenance reports whether an instruction exposes an object, or makes a pointer to one that is exposed.
func changesProvenance(in *llvm.Instr) bool { return in.Op == llvm.OpPtrToInt || isIntToPtr(in) }

// isDirect reports whether the callee of a call is a symbol, a constant or inline assembly.
func isDirect(call *llvm.Instr) bool {
	switch call.Call.Callee.(type) {
	case *llvm.Instr, *llvm.Param:
		return false
	}
	return true
}

// isFixedAlloca reports whether an instruction makes one object of a constant size for the whole call.
func isFixedAlloca(in *llvm.Instr) bool {
	return in.Op == llvm.OpAlloca && in.Parent.Index == 0 && in.Flags == 0 && !in.ElemType.HasScalable() &&
		(len(in.Args) == 0 || in.Args[0].Ref() == "1")
}

// isBranch reports whether an instruction only decides where to go on.
func isBranch(in *llvm.Instr) bool { return in.Op == llvm.OpBr || in.Op == llvm.OpSwitch }

// onlySuccessor returns where a branch goes if it has no condition or a literal one, and otherwise nil.
func onlySuccessor(in *llvm.Instr) *llvm.Block {
	if in.Op != llvm.OpBr {
		return nil
	}
	if len(in.Args) == 0 {
		return in.Blocks[0]
	}
	if c, ok := in.Args[0].(*llvm.Const); ok && c.Kind == llvm.ConstInt {
		return in.Blocks[1-c.Int.Sign()]
	}
	return nil
}

// successors lists the blocks that a terminator may go to, one for each arm.
func successors(in *llvm.Instr) []*llvm.Block {
	if only := onlySuccessor(in); only != nil {
		return []*llvm.Block{only}
	}
	return in.Blocks
}

// meaningful returns the metadata that may bear on what an instruction does. That of a loop is left to progress.go.
func meaningful(in *llvm.Instr) llvm.Attachments {
	var kept llvm.Attachments
	for _, a := range in.Metadata {
		switch a.Kind {
		case "dbg", "DIAssignID", "prof", "unpredictable", "annotation", "srcloc", "llvm.loop":
		default:
			kept = append(kept, a)
		}
	}
	return kept
}

// canDivide reports whether a function means no more than its regions do, each by itself.
func canDivide(f *llvm.Function) bool {
	for _, a := range f.Attrs {
		// Any call may then change what floating-point instructions compute.
		if strings.Contains(a.Key, "denormal") && strings.Contains(a.Str, "dynamic") {
			return false
		}
	}
	special := []llvm.AttrKind{llvm.AttrStrictFP, llvm.AttrPresplitCoroutine, llvm.AttrNaked, llvm.AttrNoImplicitFloat}
	return !slices.ContainsFunc(special, f.Attrs.Has) && f.Prologue == nil && !f.HasInstr(bindsWholeFunction)
}

// bindsWholeFunction reports whether an instruction's meaning depends on code that may lie in another region.
func bindsWholeFunction(in *llvm.Instr) bool {
	// A token has no bits, so no formula can tell two apart.
	if in.Typ.Kind == llvm.TypeToken || slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return varies(v, in.Parent.Parent.Parent.Layout) }) {
		return true
	}
	switch in.Op {
	case llvm.OpIndirectBr, llvm.OpCallBr, llvm.OpCatchSwitch, llvm.OpCatchRet, llvm.OpCleanupRet, llvm.OpCatchPad, llvm.OpCleanupPad:
		return true
	case llvm.OpPtrToAddr:
		// It then matters which objects have been exposed, and when.
		return true
	case llvm.OpPhi:
		return in.Flags != 0 || len(meaningful(in)) > 0
	case llvm.OpRet:
		// A value that refines the source's result need not be the parameter that the function promises to return.
		return slices.ContainsFunc(in.Parent.Parent.Params, func(p *llvm.Param) bool {
			return p.Attrs.Has(llvm.AttrReturned) && !slices.Contains(in.Args, llvm.Value(p))
		})
	case llvm.OpStore, llvm.OpAtomicRMW, llvm.OpCmpXchg:
		if mayPublishWeakly(in) {
			return true
		}
	case llvm.OpCall, llvm.OpInvoke:
		for _, kind := range [...]llvm.AttrKind{llvm.AttrReturnsTwice, llvm.AttrConvergent, llvm.AttrNoDuplicate, llvm.AttrStrictFP} {
			if callsite.Has(in, kind) {
				return true
			}
		}
		name := callsite.Intrinsic(in)
		if strings.HasPrefix(name, "experimental.convergence.") || strings.HasPrefix(name, "experimental.constrained.") {
			return true
		}
		// Distinct nodes are paired in the order in which they are met, which suits only alias scopes.
		for operand := range in.Operands() {
			if _, is := (*operand).(*llvm.Metadata); is && name != "experimental.noalias.scope.decl" && !strings.HasPrefix(name, "dbg.") {
				return true
			}
		}
		if isLifetime(in) && markedSlot(in) == nil || name == "stacksave" && slices.ContainsFunc(after(in), isFixedAlloca) {
			return true
		}
		// A tail call in these conventions is guaranteed only if the return follows at once.
		if name == "invariant.start" || in.Flags.Has(llvm.Tail) && (in.Call.CallConv == "tailcc" || in.Call.CallConv == "swifttailcc") {
			return true
		}
	}
	return slices.ContainsFunc(in.Metadata, func(a llvm.Attachment) bool {
		return slices.Contains([]string{"captures", "invariant.group", "mmra", "llvm.mem.parallel_loop_access"}, a.Kind)
	})
}

// mayPublishWeakly reports whether a write may give an address to another thread without a release of its
// own. Which accesses to the object come before that thread's then depends on an earlier release.
func mayPublishWeakly(in *llvm.Instr) bool {
	stored, dl := in.Args[len(in.Args)-1], in.Parent.Parent.Parent.Layout
	if in.Op == llvm.OpStore {
		stored = in.Args[0]
	}
	_, isConstant := stored.(*llvm.Const)
	return isWeakAtomic(in) && !isConstant && (stored.Type().IsPointer() || dl.SizeInBits(stored.Type()) >= uint64(dl.PointerBits(0)))
}

func isWeakAtomic(in *llvm.Instr) bool {
	return in.Ordering == llvm.Unordered || in.Ordering == llvm.Monotonic
}

// markedSlot returns the alloca that a lifetime marker names, or nil if its operand is anything else.
func markedSlot(marker *llvm.Instr) *llvm.Instr {
	in, _ := marker.Args[len(marker.Args)-1].(*llvm.Instr)
	for in != nil && in.Op == llvm.OpBitCast {
		in, _ = in.Args[0].(*llvm.Instr)
	}
	if in == nil || in.Op != llvm.OpAlloca || marker.Op != llvm.OpCall {
		return nil
	}
	return in
}

// canOutline reports whether an instruction means in a function of its own what it means in place.
func canOutline(in *llvm.Instr) bool {
	if in.Op == llvm.OpAlloca || in.Op == llvm.OpVAArg || in.Flags.Has(llvm.MustTail) {
		return false
	}
	// What other threads see of these depends on the fences and the accesses around them.
	if isWeakAtomic(in) {
		return false
	}
	// A byte that a parameter promises to initialize needs a plain write before any other, even if that is dead.
	isOtherWrite := in.Op != llvm.OpLoad && exec.IsOrdered(in) || in.Traits().IsNonAtomicTransfer() && in.Args[len(in.Args)-1].Ref() == "true"
	if isOtherWrite && slices.ContainsFunc(in.Parent.Parent.Params, func(p *llvm.Param) bool { return p.Attrs.Has(llvm.AttrInitializes) }) {
		return false
	}
	switch callsite.Intrinsic(in) {
	case "stacksave", "stackrestore", "sideeffect", "is.constant", "fake.use":
		return false
	}
	if isLifetime(in) && !isFixedAlloca(markedSlot(in)) {
		return false
	}
	return in.Metadata.Get("llvm.access.group") == nil
}
