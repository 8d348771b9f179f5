package llvmir

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// library gives the number of arguments of the C functions that the runtime has.
var library = map[string]int{
	"malloc": 1, "free": 1, "strlen": 1, "strnlen": 2, "strchr": 2, "strrchr": 2, "memchr": 3, "memrchr": 3,
	"strcmp": 2, "strncmp": 3, "memcmp": 3, "bcmp": 3,
}

func isLibrary(f *llvm.Function, call *llvm.Instr) bool {
	return f.IsDeclaration() && len(call.Args) > 0 && len(call.Args) == library[f.Name] && call.Typ.IsVoid() == (f.Name == "free") &&
		!f.Attrs.Has(llvm.AttrNoBuiltin) && !call.Call.Attrs.Has(llvm.AttrNoBuiltin)
}

func (w *writer) call(in *llvm.Instr) (result []lane) {
	callee := in.Callee()
	if callee == nil || !callee.IsIntrinsic() && !isLibrary(callee, in) {
		result, _ = w.opaque(in)
		return result
	}
	if strings.HasPrefix(callee.Intrinsic(), "dbg.") {
		return nil
	}
	_, resultAttrs, argAttrs := callAttrs(in)
	args := w.operands(in)
	for i := range args {
		args[i] = w.constrain(args[i], argAttrs[i])
	}
	switch name := strings.TrimSuffix(callee.Intrinsic(), ".inline"); {
	case name == "":
		result = w.libraryCall(in, callee.Name, slices.Concat(args...))
	case strings.HasPrefix(name, "x86.") && in.Typ.IsVector() && !slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().IsPointer() }):
		result = w.native(in, args)
	case name == "assume":
		w.undefinedIf(args[0][0].poison, w.not(args[0][0].bits))
	case name == "lifetime.start" || name == "lifetime.end":
		w.rt("lifetime", args[len(args)-1][0], name == "lifetime.start")
	case name == "memset":
		to, value, size := args[0][0], args[1][0], args[2][0]
		w.undefinedIf(size.poison, w.and(to.poison, w.icmp("ne", size, 0)))
		w.rt("set", to, value, bit(value.poison), size)
	case name == "memcpy" || name == "memmove":
		to, from, size := args[0][0], args[1][0], args[2][0]
		w.undefinedIf(size.poison, w.and(w.or(to.poison, from.poison), w.icmp("ne", size, 0)))
		w.rt("move", to, from, size, name == "memmove")
	default:
		result = w.intrinsic(in, name, args)
	}
	for i, attrs := range argAttrs {
		w.checkReturned(attrs, args[i], result)
	}
	if in.Call.Attrs.Has(llvm.AttrNoReturn) {
		w.undefinedIf("true")
	}
	return w.constrain(result, resultAttrs)
}

// plainIntrinsics give poison only for an operand that is poison, or as their last operand asks.
var plainIntrinsics = strings.Fields(`smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat ctpop bswap bitreverse fshl fshr scmp ucmp
	abs ctlz cttz fabs copysign is.fpclass fptosi.sat fptoui.sat sqrt fma floor ceil trunc round roundeven rint nearbyint minnum maxnum minimum maximum`)

func (w *writer) intrinsic(in *llvm.Instr, name string, args [][]lane) []lane {
	if op, ok := strings.CutSuffix(name, ".with.overflow"); ok {
		values := w.lanewise(in.Typ.Fields[0], args, func(_ *llvm.Type, x []lane) lane { return w.poisonIf(w.binary(op[1:], x[0], x[1]), w.anyPoison(x)) })
		return append(values, w.lanewise(in.Typ.Fields[1], args, func(_ *llvm.Type, x []lane) lane {
			return w.poisonIf(bit(w.overflows(op[1:], op[0] == 's', x[0], x[1])), w.anyPoison(x))
		})...)
	}
	if op, ok := strings.CutPrefix(name, "vector.reduce."); ok && in.Typ.IsInt() {
		r := args[0][0]
		for _, l := range args[0][1:] {
			if slices.Contains(plainIntrinsics, op) {
				r = w.let(r.typ, "call %s @llvm.%s(%s, %s)", r.typ, op, r, l)
			} else {
				r = w.binary(op, r, l)
			}
		}
		return []lane{w.poisonIf(r, w.anyPoison(args[0]))}
	}
	if !slices.Contains(plainIntrinsics, name) {
		panic(beyond("another intrinsic"))
	}
	return w.lanewise(in.Typ, args, func(t *llvm.Type, x []lane) lane {
		var spelled []string
		poison := w.anyPoison(x)
		for i, l := range x {
			if i == 1 && slices.Contains([]string{"abs", "ctlz", "cttz"}, name) {
				special := map[bool]any{false: 0, true: leastOf(t)}[name == "abs"]
				poison, l = w.or(poison, w.and(l.bits, w.icmp("eq", x[0], special))), bit("false")
			}
			spelled = append(spelled, l.String())
		}
		r := w.poisonIf(w.let(t, "call %s @llvm.%s(%s)", t, name, strings.Join(spelled, ", ")), poison)
		if name == "minnum" || name == "maxnum" {
			const open = anyZero | llvm.FPSignalingNaN
			w.loosenIf(func() string { return w.or(w.inClass(x[0], open), w.inClass(x[1], open)) })
		}
		if t.IsFloat() && name != "fabs" && name != "copysign" {
			w.looseNaN(r)
		}
		return w.fastMath(in, r, x...)
	})
}

func (w *writer) libraryCall(in *llvm.Instr, name string, args []lane) []lane {
	limit, isString := args[len(args)-1], strings.HasPrefix(name, "str")
	if isString && !strings.HasPrefix(name, "strn") {
		limit = number(word, -1)
	}
	if w.undefinedIf(limit.poison); len(args) > 1 {
		w.undefinedIf(w.and(w.anyPoison(args), w.icmp("ne", limit, 0)))
	} else {
		w.undefinedIf(args[0].poison)
	}
	var r lane
	switch name {
	case "malloc":
		return w.allocate(in, args[0], 16, true, false)
	case "free":
		w.rt("free", args[0])
		return nil
	case "strlen", "strnlen":
		r = w.rt("length", args[0], limit)
	case "strchr", "strrchr", "memchr", "memrchr":
		r = w.rt("search", args[0], args[1], limit, isString, name[3] == 'r')
	default:
		r = w.rt("order", args[0], args[1], limit, isString)
	}
	return []lane{w.convert(r, w.leaves(in.Typ)[0].typ, "sext")}
}

// native leaves a whole vector operation to the processor. Any poison lane spoils all of the source's, and none of the target's.
func (w *writer) native(in *llvm.Instr, args [][]lane) (result []lane) {
	var spelled []string
	for i, arg := range args {
		whole := arg[0]
		if t := in.Args[i].Type(); t.IsVector() {
			whole = number(t, "poison")
			for j, l := range arg {
				whole = w.let(t, "insertelement %s, %s, i32 %d", whole, l, j)
			}
		}
		spelled = append(spelled, whole.String())
	}
	r := w.let(in.Typ, "call %s %s(%s)", in.Typ, in.Callee().Ref(), strings.Join(spelled, ", "))
	poison := "false"
	if w.isSource() {
		poison = w.anyPoison(slices.Concat(args...))
	}
	for i := range in.Typ.Len {
		result = append(result, w.poisonIf(w.let(in.Typ.Elem, "extractelement %s, i32 %d", r, i), poison))
	}
	return result
}
