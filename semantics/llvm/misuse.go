package llvm

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// A misuse is a construct that passes the verifier, but that the LangRef forbids or that the
// code generator rejects, whatever values it is given. The encoding gives it its ordinary
// meaning, so a pass must be kept from adding one by other means.

// MisusesFrom describes the misuses in a function and in the chosen ones among those that its calls lead to.
func MisusesFrom(top *llvm.Function, follows func(*llvm.Function) bool) (found []string) {
	seen := map[*llvm.Function]bool{top: true}
	for work := []*llvm.Function{top}; len(work) > 0; work = work[1:] {
		for in := range work[0].Instrs() {
			found = append(found, MisusesAt(in)...)
			if f := in.Callee(); f != nil && !f.IsDeclaration() && !seen[f] && follows(f) {
				seen[f], work = true, append(work, f)
			}
		}
	}
	return found
}

// mayBeLabel reports whether a value is the address of a block, or a phi or select that may give one.
func mayBeLabel(v llvm.Value, seen map[*llvm.Instr]bool) bool {
	if in, ok := v.(*llvm.Instr); ok && in.Typ.IsPointer() && derivesPointer(in) && !seen[in] {
		seen[in] = true
		return slices.ContainsFunc(in.Args, func(arg llvm.Value) bool { return mayBeLabel(arg, seen) })
	}
	c, ok := v.(*llvm.Const)
	return ok && c.Block != nil
}

// MisusesAt describes the misuses in one instruction of a function.
func MisusesAt(in *llvm.Instr) (found []string) {
	isLabel := func(v llvm.Value) bool { return mayBeLabel(v, map[*llvm.Instr]bool{}) }
	switch f := in.Parent.Parent; {
	case in.Op == llvm.OpICmp && isLabel(in.Args[0]) && isLabel(in.Args[1]):
		return []string{"compares the addresses of labels"}
	case in.Metadata.Get("irr_loop") != nil && !inIrreducibleLoop(in.Parent):
		return []string{"has !irr_loop outside an irreducible loop"}
	case callsite.Intrinsic(in) == "ptrmask" && f.Parent.Layout.Unstable(in.Typ.Scalar().AddrSpace):
		return []string{"masks a pointer whose bits are unstable"}
	case f.Attrs.Has(llvm.AttrStrictFP) && (in.Op == llvm.OpFCmp || slices.Contains(floatOpcodes(), in.Op) || hasConstrainedForm(in)):
		return []string{"has a floating-point operation that is not constrained in a strictfp function"}
	case in.Metadata.Get("fpmath") != nil && !isApproximable(in):
		return []string{"has !fpmath on an exact operation, " + cmp.Or(CalleeName(in), in.Op.String())}
	case IsConstrained(in) && stringArgument(in, len(in.Args)-1) == "fpexcept.ignore":
		return []string{"ignores the exceptions of " + in.Callee().Ref()}
	case strings.HasSuffix(callsite.Intrinsic(in), "cttz.elts") && len(in.Args) > 0 && bits.Len64(mostLanes(f, in.Args[0].Type())) > in.Typ.Bits:
		return []string{"counts lanes in a type that is too narrow for their number"}
	case slices.ContainsFunc(in.Args, isUnnamedAlias):
		return []string{"uses the address of an unnamed_addr alias, which need not be that of its aliasee"}
	case in.Call == nil:
		return nil
	}
	if asm, ok := in.Call.Callee.(*llvm.InlineAsm); ok {
		found = missingImmediates(in, asm)
	}
	callee, listed := in.Callee(), possibleCallees(in)
	if in.Metadata.Get("callees") != nil && (len(listed) == 0 || callee != nil && !slices.Contains(listed, in.Call.Callee)) {
		found = append(found, "calls a function that is not among the !callees")
	}
	if callee == nil || callee.IsIntrinsic() {
		return found
	}
	if _, ok := callee.Attrs.Lookup("dontcall-error"); ok {
		found = append(found, "calls "+callee.Ref()+`, which is "dontcall-error"`)
	}
	if callsite.Callee(in) != nil {
		found = append(found, abiMismatches(in, callee)...)
	}
	return found
}

func isUnnamedAlias(v llvm.Value) bool {
	g, ok := v.(*llvm.Global)
	return ok && g.Kind == llvm.GlobalAlias && g.UnnamedAddr == llvm.AddrUnnamed
}

// isApproximable reports whether the accuracy that an instruction asks for is compared as a [Licence].
func isApproximable(in *llvm.Instr) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(callsite.Intrinsic(in), "experimental.constrained."), "vector.reduce.")
	op := floatOps()[cmp.Or(name, in.Op.String())]
	return op != nil && op.approximable || in.Call != nil && name == "" && !isMathName(CalleeName(in))
}

// mostLanes returns the greatest number of lanes that a vector can have in a function.
func mostLanes(f *llvm.Function, t *llvm.Type) uint64 {
	if !t.Scalable {
		return uint64(t.Len)
	}
	_, most := VScaleRange(f)
	return uint64(t.Len) * most
}

// abiMismatches describes the ABI attributes that a call and its callee do not both state.
func abiMismatches(in *llvm.Instr, callee *llvm.Function) (found []string) {
	compare := func(site, declared llvm.Attrs, what string) {
		if len(site)+len(declared) == 0 {
			return
		}
		for _, kind := range ABIAttributes {
			// On the library calls that it makes up, LLVM leaves these to the declaration.
			implied := slices.Contains([]llvm.AttrKind{llvm.AttrSignExt, llvm.AttrZeroExt, llvm.AttrInReg}, kind) && !site.Has(kind)
			a, b := site.Get(kind), declared.Get(kind)
			if a == nil && b == nil || implied && (IsLibrary(callee) || isMathName(callee.Name)) {
				continue
			}
			if fmt.Sprint(a) != fmt.Sprint(b) {
				found = append(found, fmt.Sprintf("has a call that disagrees with %s about %s on %s", callee.Ref(), kind, what))
			}
		}
	}
	compare(in.Call.RetAttrs, callee.RetAttrs, "the result")
	for i, param := range callee.Params {
		compare(in.Call.ArgAttrs[i], param.Attrs, fmt.Sprint("argument ", i+1))
	}
	return found
}

func hasConstrainedForm(in *llvm.Instr) bool {
	name := callsite.Intrinsic(in)
	return name != "" && intrinsicNamed("experimental.constrained."+name) != nil
}

// numberCodes are the letters of constraints that ask for a plain number on some machine.
const numberCodes = "nejlzABCDIJKLMNOPZ"

// missingImmediates describes the variables that inline assembly is given where it may allow
// no register and no memory, and the constants that are not of the kind that it asks for.
func missingImmediates(in *llvm.Instr, asm *llvm.InlineAsm) (found []string) {
	constraints := slices.DeleteFunc(strings.Split(asm.Constraints, ","), func(c string) bool {
		return c == "" || c[0] == '~' || c[0] == '!' || c[0] == '=' && !strings.HasPrefix(c, "=*")
	})
	hasModifier := func(letters string) bool {
		return strings.ContainsFunc(letters, func(l rune) bool { return strings.Contains(asm.Ref(), ":"+string(l)+"}") })
	}
	// On ARM and MIPS these print a number. Elsewhere some of them name a part of a register.
	printsNumber := hasModifier("BLXxdm")
	module := in.Parent.Parent.Parent
	symbolCodes := []string{"s", "^Ws"}
	if slices.ContainsFunc([]string{"aarch64", "arm64", "riscv"}, func(p string) bool { return strings.HasPrefix(module.Triple, p) }) {
		symbolCodes = append(symbolCodes, "S")
	}
	for i, arg := range in.Args[:min(len(in.Args), len(constraints))] {
		// Any other letter stands for a kind of constant on some machine.
		takesVariable := strings.ContainsAny(constraints[i], "rm*{0123456789") && !strings.Contains(constraints[i], "^")
		takesNumber := !strings.Contains(constraints[i], "{") && strings.ContainsAny(constraints[i], "iX"+numberCodes)
		c, constant := arg.(*llvm.Const)
		address := SymbolOf(arg) != nil || constant && (c.Kind == llvm.ConstExpr || c.Block != nil)
		switch where := fmt.Sprintf("as operand %d of %s", i+1, asm.Ref()); {
		case !constant && !address && (!takesVariable || hasModifier("cn") || takesNumber && printsNumber):
			found = append(found, "gives a variable "+where+", which may need a constant")
		case address && (strings.Trim(constraints[i], "^"+numberCodes) == "" || takesNumber && printsNumber):
			found = append(found, "gives an address "+where+", which needs a number")
		case address && !takesVariable && strings.ContainsAny(constraints[i], "isS") && !isRelocatable(arg, module):
			found = append(found, "gives "+arg.Ref()+" "+where+", which the linker may be unable to compute")
		case !address && slices.Contains(symbolCodes, constraints[i]):
			found = append(found, "gives a number "+where+", which needs a symbol")
		}
	}
	return found
}

// isRelocatable reports whether a constant is a label or a symbol, plus a number.
// Position-independent code must look up a symbol that may lie in another object.
func isRelocatable(v llvm.Value, m *llvm.Module) bool {
	if s := SymbolOf(v); s != nil {
		return s.DSOLocal || s.Linkage.IsLocal() || s.Visibility != "" || !m.HasFlag("PIC Level")
	}
	c, ok := v.(*llvm.Const)
	if !ok || c.Expr == nil {
		return ok && c.Block != nil
	}
	isComputed := func(v llvm.Value) bool { k, ok := v.(*llvm.Const); return !ok || k.Kind != llvm.ConstInt }
	return slices.Contains([]llvm.Op{llvm.OpGetElementPtr, llvm.OpPtrToInt, llvm.OpBitCast, llvm.OpAdd, llvm.OpSub}, c.Expr.Op) &&
		isRelocatable(c.Expr.Args[0], m) && !slices.ContainsFunc(c.Expr.Args[1:], isComputed)
}

// inIrreducibleLoop reports whether a block lies in a loop that has a second entry.
func inIrreducibleLoop(block *llvm.Block) bool {
	f := block.Parent
	loops := f.Graph().Loops()
	for l := loops.Of(block.Index); l != nil; l = l.Parent {
		isSideEntry := func(to *llvm.Block) bool { return to.Index != l.Header && loops.Contains(l, to.Index) }
		if slices.ContainsFunc(f.Blocks, func(from *llvm.Block) bool {
			return !loops.Contains(l, from.Index) && slices.ContainsFunc(from.Succs(), isSideEntry)
		}) {
			return true
		}
	}
	return false
}
