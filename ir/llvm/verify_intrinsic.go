package llvm

import (
	"slices"
	"strings"
)

// immediateProblem checks the values of constant arguments.
func immediateProblem(name string, in *Instr) string {
	last := func() uint64 { return in.Args[len(in.Args)-1].(*Const).Int.Uint64() }
	var whole, part *Type
	switch {
	case strings.Contains(name, ".fix"):
		if width := uint64(in.Typ.Scalar().Bits); last() > width || last() == width && name[0] == 's' {
			return "has a scale that is too large for its type"
		}
		return ""
	case name == "is.fpclass" && last() > uint64(fpAll):
		return "tests for a class that does not exist"
	case name == "prefetch":
		for i, most := range []uint64{1, 3, 1} {
			if in.Args[i+1].(*Const).Int.Uint64() > most {
				return "has a hint that is out of range"
			}
		}
		return ""
	case strings.HasPrefix(name, "vector.splice.") && !in.Typ.Scalable:
		if last() > in.Typ.Len || last() == in.Typ.Len && name == "vector.splice.left" {
			return "has an offset that lies outside its vectors"
		}
		return ""
	case strings.HasSuffix(name, ".element.unordered.atomic"):
		for i, attrs := range in.Call.ArgAttrs {
			align := attrs.Get(AttrAlign)
			if !isPowerOfTwo(last()) || in.Args[i].Type().IsPointer() && (align == nil || align.Int < last()) {
				return "needs elements whose size is a power of two, and pointers that are aligned to it"
			}
		}
		return ""
	case name == "vector.insert":
		whole, part = in.Typ, in.Args[1].Type()
	case name == "vector.extract":
		whole, part = in.Args[0].Type(), in.Typ
	default:
		return ""
	}
	if last()%part.Len != 0 || whole.Scalable == part.Scalable && saturatingAdd(last(), part.Len) > whole.Len {
		return "needs an index that is a multiple of the part's length, and a part that lies within the vector"
	}
	return ""
}

// argumentProblem checks what an intrinsic needs of its arguments and its caller, besides types.
func argumentProblem(name string, in *Instr) string {
	caller := in.Parent.Parent
	switch name {
	case "lifetime.start", "lifetime.end":
		// The form with a size, of the releases before 22, takes any pointer.
		slot, _ := in.Args[0].(*Instr)
		if len(in.Args) == 1 && (slot == nil || slot.Op != OpAlloca) && in.Args[0].Ref() != "poison" {
			return "needs an alloca or poison"
		}
	case "va_start":
		if !caller.Sig.Variadic {
			return "needs a variadic caller"
		}
	case "threadlocal.address":
		if g, ok := in.Args[0].(*Global); !ok || !g.ThreadLocal {
			return "needs a thread-local global"
		}
	case "ptrmask":
		if in.Args[1].Type().Scalar().Bits != caller.Parent.Layout.IndexBits(in.Typ.Scalar().AddrSpace) {
			return "needs a mask as wide as the pointer's index"
		}
	case "expect.with.probability":
		if c, ok := in.Args[2].(*Const); !ok || c.Kind != ConstFloat || c.Typ.Kind != TypeDouble {
			return "needs a constant double as its probability"
		}
	case "experimental.noalias.scope.decl":
		if list, ok := in.Args[0].(*Metadata); !ok || len(list.Elems) != 1 || !isScopeList(list) {
			return "needs a list of one scope"
		}
	case "gcroot":
		if !isResultOf(in.Args[0], OpAlloca, OpBitCast) || caller.GC == "" {
			return "needs an alloca, and a caller with a garbage collector"
		}
	case "assume":
		if len(in.Call.Bundles) > 0 && in.Args[0].Ref() != "true" {
			return "needs the condition true when it has bundles"
		}
		return assumptionProblem(in)
	}
	return ""
}

// assumptionProblem checks the operand bundles of llvm.assume, each of which states an attribute.
func assumptionProblem(in *Instr) string {
	for _, b := range in.Call.Bundles {
		isPointer := func(i int) bool { return b.Args[i].Type().IsPointer() }
		isInt := func(i int) bool { return b.Args[i].Type().IsInt() }
		kind, n := attrKinds[b.Tag], len(b.Args)
		var fits bool
		switch {
		case b.Tag == "ignore":
			fits = n <= 2
		case b.Tag == "separate_storage":
			fits = n == 2 && isPointer(0) && isPointer(1)
		case kind == AttrString:
			return "has the bundle \"" + b.Tag + "\", which names no attribute"
		case kind == AttrAlign:
			fits = (n == 2 || n == 3) && isPointer(0) && isInt(1) && isInt(n-1)
		case kind == AttrDereferenceable:
			fits = n == 2 && isPointer(0) && isInt(1)
		case kind == AttrDereferenceableOrNull:
			fits = n == 2 && isNumber(b.Args[1])
		case attrTable[kind].payload != noPayload:
			fits = n <= 2
		case attrTable[kind].places&onParam != 0:
			fits = n == 1
		default:
			fits = n == 0
		}
		if !fits {
			return "has the wrong operands in its bundle \"" + b.Tag + "\""
		}
	}
	return ""
}

// floatModes lists the strings that the metadata arguments of a constrained intrinsic may hold.
var floatModes = strings.Fields(`round.dynamic round.tonearest round.downward round.upward round.towardzero round.tonearestaway
	fpexcept.ignore fpexcept.maytrap fpexcept.strict oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une`)

// untabledProblem checks the intrinsics whose signatures are not in intrinsicFamilies.
func untabledProblem(name string, in *Instr) string {
	switch {
	case strings.HasPrefix(name, "experimental.constrained."), name == "fptrunc.round":
		for _, arg := range in.Args {
			md, ok := arg.(*Metadata)
			if ok && (!slices.Contains(floatModes, md.Str) || name == "fptrunc.round" && md.Str == "round.dynamic") {
				return "cannot take " + md.Ref()
			}
		}
	case (name == "vp.icmp" || name == "vp.fcmp") && len(in.Args) > 2:
		predicates := "eq ne ugt uge ult ule sgt sge slt sle"
		if name == "vp.fcmp" {
			predicates = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une"
		}
		if md, _ := in.Args[2].(*Metadata); !isString(md) || !slices.Contains(strings.Fields(predicates), md.Str) {
			return "needs a predicate as its third argument"
		}
	case (name == "localescape" || name == "experimental.convergence.entry") && in.Parent.Index != 0:
		return "must stand in the entry block"
	case name == "experimental.convergence.entry" && !in.Parent.Parent.Attrs.Has(AttrConvergent):
		return "needs a convergent caller"
	case (name == "experimental.guard" || name == "experimental.deoptimize") && !in.hasBundle("deopt"):
		return "needs a \"deopt\" bundle"
	case name == "experimental.deoptimize":
		block := in.Parent.Instrs
		if ret := block[len(block)-1]; len(block) < 2 || block[len(block)-2] != in || ret.Op != OpRet || len(ret.Args) > 0 && ret.Args[0] != in {
			return "must be followed by a ret of its result"
		}
	}
	return ""
}
