package arc

import "strings"

// builtin says what a builtin may do.
type builtin uint8

const (
	builtinUnknown  builtin = iota
	builtinPure             // computes a value
	builtinMarker           // has an effect, but none on memory or counts
	builtinWrites           // reads and writes memory, and may retain
	builtinReleases         // may also release
)

// builtinClass classifies a builtin by its name, in which types follow the operation.
func builtinClass(name string) builtin {
	switch operation, _ := splitBuiltin(name); operation {
	case "add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "sdiv_exact", "udiv_exact", "and", "or", "xor", "shl", "lshr", "ashr",
		"fadd", "fsub", "fmul", "fdiv", "frem", "fneg",
		"trunc", "zext", "sext", "truncOrBitCast", "zextOrBitCast", "sextOrBitCast", "bitcast", "ptrtoint", "inttoptr",
		"fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "itofp_with_overflow",
		"sadd_with_overflow", "uadd_with_overflow", "ssub_with_overflow", "usub_with_overflow", "smul_with_overflow", "umul_with_overflow",
		"s_to_s_checked_trunc", "s_to_u_checked_trunc", "u_to_s_checked_trunc", "u_to_u_checked_trunc",
		"int_expect", "int_bswap", "int_bitreverse", "int_ctlz", "int_cttz", "int_ctpop", "int_fabs", "int_sqrt", "int_floor", "int_ceil",
		"assumeNonNegative", "assert_configuration", "stringObjectOr", "sizeof", "strideof", "alignof",
		"ispod", "isConcrete", "isbitwisetakable", "is_same_metatype", "canBeClass":
		return builtinPure
	case "willThrow", "int_trap", "int_assume", "onFastPath", "tsanInoutAccess", "ifdef_SWIFT_STDLIB_PRINT_DISABLED":
		return builtinMarker
	case "copyArray", "takeArrayNoAlias", "takeArrayFrontToBack", "takeArrayBackToFront",
		"int_memcpy", "int_memmove", "int_memset", "allocRaw", "deallocRaw":
		return builtinWrites
	case "destroyArray", "assignCopyArrayNoAlias", "assignCopyArrayFrontToBack", "assignCopyArrayBackToFront", "assignTakeArray",
		"once", "onceWithContext":
		return builtinReleases
	default:
		if strings.HasPrefix(operation, "cmp_") || strings.HasPrefix(operation, "fcmp_") {
			return builtinPure
		}
	}
	return builtinUnknown
}

// mayBeUndefined reports whether a pure builtin is undefined for some operands.
func mayBeUndefined(name string) bool {
	operation, _ := splitBuiltin(name)
	operation = strings.TrimSuffix(operation, "_exact")
	switch operation {
	case "sdiv", "udiv", "srem", "urem", "shl", "lshr", "ashr", "assumeNonNegative":
		return true
	}
	return false
}

// splitBuiltin splits a name such as cmp_eq_Int64 into the operation and its types.
func splitBuiltin(name string) (operation string, types []string) {
	words := strings.Split(name, "_")
	for i, word := range words[1:] {
		for _, prefix := range [...]string{"Int", "Word", "RawPointer", "FP", "Vec"} {
			if strings.HasPrefix(word, prefix) {
				return strings.Join(words[:1+i], "_"), words[1+i:]
			}
		}
	}
	return name, nil
}
