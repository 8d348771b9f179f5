package llvm

import (
	"cmp"
	"strings"
	"sync"
)

// intrinsicFamilies has one row for the intrinsics that share a signature and traits.
//
// A signature is written as the result and the parameters, separated by spaces.
// Alternatives, for intrinsics that changed between releases, are separated by "|".
//
//	I F V   the overloaded type: integers, floats (scalars or vectors of them), or any vector
//	T       the overloaded type, whatever it is
//	e       its lane type
//	m       i1 in its shape
//	i p     any integer or pointer type in its shape
//	v       any vector with its lane type
//	O X     {T, m} and {T, i}
//	S       a struct of two equal fields with its lane type
//	P N f   any scalar pointer, integer or float
//	1 8 ... the integer type of that width
//	M -     metadata, and void
//
// A "#" after a parameter says that the argument must be an integer constant.
var intrinsicFamilies = []struct {
	signature string
	traits    Traits
	names     string
}{
	{"I I", Pure, "ctpop bitreverse bswap"},
	{"I I 1#", Pure, "abs ctlz cttz"},
	{"I I I", Pure, "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat expect"},
	{"I I I", 0, "sshl.sat ushl.sat clmul"},
	{"I I I f", 0, "expect.with.probability"},
	{"I I I I", Pure, "fshl fshr"},
	{"O I I", Pure, "sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow umul.with.overflow"},
	{"I I I 32#", 0, "smul.fix umul.fix smul.fix.sat umul.fix.sat sdiv.fix udiv.fix sdiv.fix.sat udiv.fix.sat"},
	{"i I I", Pure, "scmp ucmp"},
	{"- 1", 0, "assume"},
	{"N", 0, "vscale"},
	{"-", 0, "trap debugtrap donothing sideeffect"},
	{"- 8#", 0, "ubsantrap"},
	{"1 T", 0, "is.constant"},
	{"T T", Pure, "ssa.copy"},
	{"F F", Pure, "fabs"},
	{"F F", Pure | Chooses, "sqrt"},
	{"F F", 0, "floor ceil trunc rint nearbyint round roundeven canonicalize arithmetic.fence " +
		"sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10"},
	{"F F F", 0, "copysign minnum maxnum minimum maximum minimumnum maximumnum pow atan2"},
	{"F F F F", Pure | Chooses, "fma fmuladd"},
	{"F F N", 0, "powi"},
	{"F F i", 0, "ldexp"},
	{"X F", 0, "frexp"},
	{"i F", 0, "lrint llrint lround llround fptosi.sat fptoui.sat"},
	{"m F 32#", 0, "is.fpclass"},
	{"e V", 0, "vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or vector.reduce.xor " +
		"vector.reduce.smin vector.reduce.smax vector.reduce.umin vector.reduce.umax " +
		"vector.reduce.fmin vector.reduce.fmax vector.reduce.fminimum vector.reduce.fmaximum"},
	{"e e V", 0, "vector.reduce.fadd vector.reduce.fmul"},
	{"V V", 0, "vector.reverse"},
	{"V V v 64#", 0, "vector.insert"},
	{"v V 64#", 0, "vector.extract"},
	{"V", 0, "stepvector"},
	{"- P P N 1#", Copies, "memcpy"},
	{"- P P N 1#", Copies | MayOverlap, "memmove"},
	{"- P 8 N 1#", Fills, "memset"},
	{"- P P N 1#|- P P N 32# 1#", Copies | Inline, "memcpy.inline"},
	{"- P 8 N 1#|- P 8 N 32# 1#", Fills | Inline, "memset.inline"},
	{"- P|- N P", Lifetime, "lifetime.start lifetime.end"},
	{"T T i", 0, "ptrmask"},
	{"N P 1# 1# 1#", 0, "objectsize"},
	{"V P m V|V P 32# m V", 0, "masked.load"},
	{"- V P m|- V P 32# m", 0, "masked.store"},
	{"V p m V|V p 32# m V", 0, "masked.gather"},
	{"- V p m|- V p 32# m", 0, "masked.scatter"},
	{"V P m V", 0, "masked.expandload"},
	{"- V P m", 0, "masked.compressstore"},
	{"V V m V", 0, "experimental.vector.compress"},
	{"V V V 32#", 0, "vector.splice vector.splice.left vector.splice.right"},
	{"v V V", 0, "vector.interleave2"},
	{"S V", 0, "vector.deinterleave2"},
	{"S F", 0, "sincos sincospi modf"},
	{"N V 1#", 0, "experimental.cttz.elts"},
	{"- P P N 32#", Copies | ElementAtomic, "memcpy.element.unordered.atomic"},
	{"- P P N 32#", Copies | MayOverlap | ElementAtomic, "memmove.element.unordered.atomic"},
	{"- P 8 N 32#", Fills | ElementAtomic, "memset.element.unordered.atomic"},
	{"- P P", 0, "gcroot"},
	{"- P", 0, "va_start va_end stackrestore"},
	{"- P P", 0, "va_copy"},
	{"P", 0, "stacksave thread.pointer"},
	{"P 32#", 0, "returnaddress frameaddress"},
	{"T T", 0, "launder.invariant.group strip.invariant.group threadlocal.address"},
	{"P 64# P", 0, "invariant.start"},
	{"- P 64# P", 0, "invariant.end"},
	{"- P 32# 32# 32#", 0, "prefetch"},
	{"- M", 0, "experimental.noalias.scope.decl"},
	{"32", 0, "get.rounding"},
	{"32 P", 0, "eh.typeid.for"},
	{"64", 0, "readcyclecounter readsteadycounter"},
	{"1", 0, "experimental.widenable.condition"},
	{"V N N", 0, "get.active.lane.mask"},
	{"- 64 64 32 64", 0, "pseudoprobe"},
}

// knownIntrinsic is a row of intrinsicFamilies with each alternative of its signature split into codes.
type knownIntrinsic struct {
	signatures [][]string
	traits     Traits
}

// knownIntrinsics holds the row of each name.
var knownIntrinsics = sync.OnceValue(func() map[string]knownIntrinsic {
	table := map[string]knownIntrinsic{}
	for _, family := range intrinsicFamilies {
		row := knownIntrinsic{traits: family.traits}
		for alternative := range strings.SplitSeq(family.signature, "|") {
			row.signatures = append(row.signatures, strings.Fields(alternative))
		}
		for name := range strings.FieldsSeq(family.names) {
			table[name] = row
		}
	}
	return table
})

// Intrinsic returns the name of an intrinsic without "llvm." and the types
// mangled into it: "umul.with.overflow" for llvm.umul.with.overflow.v4i32.
// An intrinsic that was renamed gets its name in LLVM 22. The result is "" for other functions.
func (f *Function) Intrinsic() string {
	name, ok := strings.CutPrefix(f.Name, "llvm.")
	if !ok {
		return ""
	}
	// LLVM mangles a name anew, so after the first type of a known intrinsic anything may follow.
	for i := range len(name) {
		if name[i] == '.' && isMangledType(name[i+1:]) {
			if known := currentName(name[:i]); knownIntrinsics()[known].signatures != nil {
				return known
			}
		}
	}
	for {
		dot := strings.LastIndexByte(name, '.')
		if dot < 0 || !isMangledType(name[dot+1:]) {
			return currentName(name)
		}
		name = name[:dot]
	}
}

// CanonicalName returns the name by which two callees of one type are the same function.
// It leaves out the spelling of an intrinsic that we know. In a target's intrinsic,
// what looks like a mangled type may choose the operation, so that name stays whole.
func (f *Function) CanonicalName() string {
	if name := f.Intrinsic(); knownIntrinsics()[name].signatures != nil || strings.HasSuffix(name, "annotation") {
		return "llvm." + name
	}
	return f.Name
}

// isMangledType reports whether s looks like "i32", "f64", "p0", "nxv4i8", "a2i8" or "sl_i32i1s".
func isMangledType(s string) bool {
	for _, prefix := range [...]string{"i", "f", "p", "v", "nxv", "a", "bf", "ppcf"} {
		if rest, ok := strings.CutPrefix(s, prefix); ok && rest != "" && isDigit(rest[0]) {
			return true
		}
	}
	return strings.HasPrefix(s, "sl_") || s == "isVoid"
}

func (v *verifier) intrinsic(in *Instr, callee *Function) {
	name, sig := callee.Intrinsic(), in.Call.Sig
	if !sig.Equal(callee.Sig) {
		v.errorf(in.Pos, "%s is declared as %s, but called as %s", callee.Ref(), callee.Sig, sig)
		return
	}
	if in.Op != OpCall && knownIntrinsics()[name].signatures != nil && name != "donothing" {
		v.errorf(in.Pos, "%s cannot be the callee of %s", callee.Ref(), in.Op)
	}
	for i, param := range callee.Params {
		if param.Attrs.Has(AttrImmArg) && !isNumber(in.Args[i]) {
			v.errorf(in.Pos, "argument %d of %s must be a constant number", i+1, callee.Ref())
			return
		}
	}
	alternatives := knownIntrinsics()[name].signatures
	for _, codes := range alternatives {
		if !fitsSignature(codes, sig) || !fitsIntrinsic(name, sig) {
			continue
		}
		for i, code := range codes[1:] {
			if c, ok := in.Args[i].(*Const); strings.HasSuffix(code, "#") && (!ok || c.Kind != ConstInt) {
				v.errorf(in.Pos, "argument %d of %s must be an integer constant", i+1, callee.Ref())
				return
			}
		}
		if problem := cmp.Or(immediateProblem(name, in), argumentProblem(name, in)); problem != "" {
			v.errorf(in.Pos, "%s %s", callee.Ref(), problem)
		}
		return
	}
	if alternatives != nil {
		v.errorf(in.Pos, "%s cannot have the type %s", callee.Ref(), sig)
	} else if problem := untabledProblem(name, in); problem != "" {
		v.errorf(in.Pos, "%s %s", callee.Ref(), problem)
	}
}

func fitsSignature(codes []string, sig *Type) bool {
	if sig.Variadic || len(codes) != len(sig.Fields)+1 {
		return false
	}
	types := append([]*Type{sig.Elem}, sig.Fields...)
	overloaded := sig.Elem
	for i, code := range codes {
		if strings.Contains("IFVT", code) {
			overloaded = types[i]
		}
	}
	for i, code := range codes {
		if !fitsCode(strings.TrimSuffix(code, "#"), types[i], overloaded) {
			return false
		}
	}
	return true
}

func fitsCode(code string, t, overloaded *Type) bool {
	lane, shaped := t.Scalar(), sameShape(t, overloaded)
	switch code {
	case "I", "F", "V", "T":
		return t.Equal(overloaded) && (code == "T" || code == "I" && lane.IsInt() || code == "F" && lane.IsFloat() || code == "V" && t.IsVector())
	case "e":
		return t.Equal(overloaded.Scalar())
	case "m":
		return shaped && isBool(lane)
	case "i":
		return shaped && lane.IsInt()
	case "f":
		return t.IsFloat()
	case "p":
		return shaped && lane.IsPointer()
	case "v":
		return t.IsVector() && lane.Equal(overloaded.Scalar())
	case "O", "X":
		return t.Kind == TypeStruct && len(t.Fields) == 2 && t.Fields[0].Equal(overloaded) &&
			fitsCode("i", t.Fields[1], overloaded) && (code == "X" || isBool(t.Fields[1].Scalar()))
	case "S":
		return t.Kind == TypeStruct && len(t.Fields) == 2 && t.Fields[0].Equal(t.Fields[1]) && t.Fields[0].Scalar().Equal(overloaded.Scalar())
	case "P":
		return t.IsPointer()
	case "N":
		return t.IsInt()
	case "M":
		return t.Kind == TypeMetadata
	case "-":
		return t.IsVoid()
	}
	return t.IsInt() && decimal(uint64(t.Bits)) == code
}

// fitsIntrinsic holds the rules on types that a signature cannot state.
func fitsIntrinsic(name string, sig *Type) bool {
	lane := sig.Elem.Scalar()
	switch {
	case name == "bswap":
		return lane.Bits%16 == 0
	case name == "scmp" || name == "ucmp":
		return lane.Bits >= 2
	case name == "ptrmask":
		return lane.IsPointer()
	case strings.HasSuffix(name, ".invariant.group"), name == "threadlocal.address":
		return sig.Elem.IsPointer()
	case strings.HasSuffix(name, ".interleave2"):
		return sig.Elem.Len == 2*sig.Fields[0].Len
	case strings.HasSuffix(name, ".deinterleave2"):
		return 2*sig.Elem.Fields[0].Len == sig.Fields[0].Len
	case name == "get.active.lane.mask":
		return isBool(lane) && sig.Fields[0].Equal(sig.Fields[1])
	case strings.HasSuffix(name, "stepvector"):
		return lane.IsInt() && lane.Bits >= 8
	case strings.HasPrefix(name, "vector.reduce.f"):
		return lane.IsFloat()
	case strings.HasPrefix(name, "vector.reduce."):
		return lane.IsInt()
	}
	return true
}
