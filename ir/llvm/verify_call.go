package llvm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
)

func (v *verifier) call(in *Instr) {
	c := in.Call
	args := lists.Map(in.Args, Value.Type)
	if len(c.ArgAttrs) != len(args) {
		v.errorf(in.Pos, "%s has %d arguments, but attributes for %d", in.Op, len(args), len(c.ArgAttrs))
		return
	}
	v.attrs(site{in.Pos, in.Typ, args, c.Attrs, c.RetAttrs, c.ArgAttrs, len(c.Sig.Fields), v.f.Parent.Layout})
	if callee := in.Callee(); callee != nil {
		v.header(callee)
		if callee.IsIntrinsic() {
			v.intrinsic(in, callee)
		}
	}
	problem := cmp.Or(calleeProblem(in), bundleProblem(in))
	if in.Flags.Has(MustTail) {
		problem = cmp.Or(problem, v.tailPositionProblem(in), tailSignatureProblem(in, v.f))
	}
	if problem != "" {
		v.errorf(in.Pos, "%s", problem)
	}
}

// passesAs reports whether argument i of a call has an attribute, at the call or in the callee's header.
func (in *Instr) passesAs(i int, kind AttrKind) bool {
	if i < len(in.Call.ArgAttrs) && in.Call.ArgAttrs[i].Has(kind) {
		return true
	}
	callee := in.Callee()
	return callee != nil && i < len(callee.Params) && callee.Params[i].Attrs.Has(kind)
}

// calleeProblem checks what a call may have only with a certain kind of callee.
func calleeProblem(in *Instr) string {
	c, callee := in.Call, in.Callee()
	asm, _ := c.Callee.(*InlineAsm)
	isIntrinsic := callee != nil && callee.IsIntrinsic()
	switch {
	case c.Attrs.Has(AttrSpeculatable) && (callee == nil || !callee.Attrs.Has(AttrSpeculatable)) && !isIntrinsic:
		return "a call can be 'speculatable' only if its callee is"
	case !isIntrinsic && (in.Typ.Kind == TypeToken || slices.ContainsFunc(c.Sig.Fields, func(t *Type) bool { return t.Kind == TypeToken || t.Kind == TypeMetadata })):
		return "only an intrinsic can take or return a token or metadata"
	case in.Op == OpCallBr && asm == nil && !isIntrinsic:
		return "callbr needs inline assembly"
	case c.CallConv.isKernel() && c.CallConv != "spir_kernel":
		return "a kernel cannot be called"
	case c.Attrs.Has(AttrPreallocated) && !isIntrinsic:
		return "only an intrinsic call can be 'preallocated'"
	case c.Sig.Variadic && in.Flags.Has(MustTail) && in.Parent.Parent.Sig.Variadic && !c.ForwardsAll:
		return "a musttail call in a variadic function must pass on '...'"
	case asm != nil && in.Flags.Has(MustTail):
		return "inline assembly cannot be called with musttail"
	}
	for i, as := range c.ArgAttrs {
		slot, _ := in.Args[i].(*Instr)
		switch {
		case as.Has(AttrImmArg) && !isIntrinsic, as.Has(AttrElementType) && !isIntrinsic && asm == nil:
			return "'immarg' and 'elementtype' are only for intrinsics"
		case as.Has(AttrImmArg) && !isNumber(in.Args[i]):
			return "an 'immarg' argument must be a constant number"
		case as.Has(AttrPreallocated) && in.Flags.Has(MustTail) == in.hasBundle("preallocated"):
			return "a 'preallocated' argument needs either musttail or a \"preallocated\" bundle"
		case in.passesAs(i, AttrSwiftError) && !isSwiftError(in.Args[i]):
			return "a 'swifterror' argument must be a swifterror alloca or parameter"
		case in.passesAs(i, AttrInAlloca) && slot != nil && slot.Op == OpAlloca && !slot.Flags.Has(InAlloca):
			return "an 'inalloca' argument needs an inalloca alloca"
		}
	}
	if asm != nil {
		return constraintProblem(in, asm)
	}
	return ""
}

// constraintProblem checks that the constraints of inline assembly match the call's result, arguments and labels.
func constraintProblem(in *Instr, asm *InlineAsm) string {
	var results, args, labels int
	pastOutputs := false
	for constraint := range strings.FieldsFuncSeq(asm.Constraints, func(r rune) bool { return r == ',' }) {
		indirect := strings.HasPrefix(strings.TrimPrefix(constraint, "="), "*")
		if constraint[0] == '=' && pastOutputs {
			return "the outputs of inline assembly must come before its other constraints"
		}
		pastOutputs = constraint[0] != '=' && (pastOutputs || !indirect)
		switch {
		case constraint[0] == '~':
		case constraint[0] == '!':
			labels++
		case constraint[0] == '=' && !indirect:
			results++
		case args < len(in.Args) && in.Call.ArgAttrs[args].Has(AttrElementType) != indirect:
			return "an argument of inline assembly needs 'elementtype' just if its constraint is indirect"
		default:
			args++
		}
	}
	returns := results == 0 && in.Typ.IsVoid() || results == 1 && in.Typ.Kind != TypeStruct ||
		results > 1 && in.Typ.Kind == TypeStruct && len(in.Typ.Fields) == results
	// LLVM 14 passes labels as arguments, and has no constraint for them.
	passesLabels := slices.ContainsFunc(in.Args, func(v Value) bool { c, ok := v.(*Const); return ok && c.Block != nil })
	jumps := in.Op == OpCallBr && (labels == len(in.Blocks)-1 || passesLabels) || in.Op != OpCallBr && labels == 0
	if !returns || args != len(in.Args) || !jumps {
		return "the constraints of the inline assembly do not match its result, arguments and labels"
	}
	return ""
}

// singleBundles are the operand bundles of which a call may have one only.
var singleBundles = []string{"deopt", "funclet", "gc-transition", "gc-live", "cfguardtarget", "ptrauth", "kcfi", "preallocated", "convergencectrl", "clang.arc.attachedcall"}

func bundleProblem(in *Instr) string {
	bundles := in.Call.Bundles
	isFrom := func(v Value, intrinsic string) bool {
		return isResultOf(v, OpCall) && v.(*Instr).Callee() != nil && strings.HasPrefix(v.(*Instr).Callee().Intrinsic(), intrinsic)
	}
	for i, b := range bundles {
		if slices.Contains(singleBundles, b.Tag) && slices.ContainsFunc(bundles[:i], func(earlier Bundle) bool { return earlier.Tag == b.Tag }) {
			return "a call can have only one \"" + b.Tag + "\" bundle"
		}
		fits := true
		switch b.Tag {
		case "funclet":
			fits = len(b.Args) == 1 && isResultOf(b.Args[0], OpCatchPad, OpCleanupPad)
		case "cfguardtarget":
			fits = len(b.Args) == 1
		case "kcfi":
			fits = len(b.Args) == 1 && isInt32Constant(b.Args[0])
		case "ptrauth":
			fits = len(b.Args) == 2 && isInt32Constant(b.Args[0]) && b.Args[1].Type().Equal(IntType(64)) && in.Callee() == nil
		case "preallocated":
			fits = len(b.Args) == 1 && isFrom(b.Args[0], "call.preallocated.setup")
		case "convergencectrl":
			fits = len(b.Args) == 1 && isFrom(b.Args[0], "experimental.convergence.")
		case "clang.arc.attachedcall":
			fits = in.Typ.IsPointer() || in.Typ.IsVoid() && in.Call.Attrs.Has(AttrNoReturn)
		}
		if !fits {
			return "the \"" + b.Tag + "\" bundle does not suit its operands or its call"
		}
	}
	return ""
}

func (in *Instr) hasBundle(tag string) bool {
	return slices.ContainsFunc(in.Call.Bundles, func(b Bundle) bool { return b.Tag == tag })
}

func isNumber(v Value) bool {
	c, ok := v.(*Const)
	return ok && (c.Kind == ConstInt || c.Kind == ConstFloat)
}

func isInt32Constant(v Value) bool {
	c, ok := v.(*Const)
	return ok && c.Kind == ConstInt && c.Typ.Bits == 32
}

func (v *verifier) tailPositionProblem(in *Instr) string {
	result, next := in, v.defs[in.ID+1].(*Instr)
	if next.Op == OpBitCast && next.Args[0] == result {
		result, next = next, v.defs[next.ID+1].(*Instr)
	}
	if next.Op == OpRet && len(next.Args) > 0 {
		c, ok := next.Args[0].(*Const)
		if next.Args[0] == result || ok && (c.Kind == ConstUndef || c.Kind == ConstPoison) {
			return ""
		}
	} else if next.Op == OpRet {
		return ""
	}
	return "a musttail call must be followed by a ret of its result"
}

// frameAttrs decide where an argument lies, so a musttail call must have the same ones as its caller.
var frameAttrs = []AttrKind{
	AttrSRet, AttrByVal, AttrInAlloca, AttrInReg, AttrAlignStack, AttrSwiftSelf, AttrSwiftAsync, AttrSwiftError, AttrPreallocated, AttrByRef,
}

// tailSignatureProblem checks that the callee of a musttail call can take over its caller's frame.
func tailSignatureProblem(in *Instr, caller *Function) string {
	c := in.Call
	switch {
	case c.Sig.Variadic != caller.Sig.Variadic || !c.Sig.Elem.Equal(caller.Sig.Elem):
		return "a musttail call must have its caller's result type, and be variadic just if its caller is"
	case c.CallConv != caller.CallConv:
		return "a musttail call must have its caller's calling convention"
	case c.CallConv == "tailcc" || c.CallConv == "swifttailcc":
		// These conventions allow any arguments that are passed in the usual way.
		isUnusual := func(as Attrs) bool {
			return slices.ContainsFunc([]AttrKind{AttrInAlloca, AttrInReg, AttrSwiftError, AttrPreallocated, AttrByRef}, as.Has)
		}
		if c.Sig.Variadic || slices.ContainsFunc(slices.Concat(c.ArgAttrs, caller.ParamAttrs()), isUnusual) {
			return "a musttail call under " + string(c.CallConv) + " must pass its arguments in the usual way"
		}
		return ""
	case in.Callee() != nil && in.Callee().IsIntrinsic():
		return ""
	case !c.Sig.Equal(caller.Sig):
		return "a musttail call must have its caller's parameter types"
	}
	for i, param := range caller.Params {
		if !samePassing(param.Attrs, c.ArgAttrs[i]) {
			return "a musttail call must pass " + onParam.describe(i) + " as its caller receives it"
		}
	}
	return ""
}

func samePassing(x, y Attrs) bool {
	same := func(kind AttrKind) bool {
		a, b := x.Get(kind), y.Get(kind)
		return a == b || a != nil && b != nil && a.Int == b.Int && a.Type.Equal(b.Type)
	}
	inMemory := x.Has(AttrByVal) || x.Has(AttrByRef)
	return lists.All(frameAttrs, same) && (!inMemory || same(AttrAlign))
}
