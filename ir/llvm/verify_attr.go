package llvm

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
)

// site is a function's header or a call, with the types that its attributes apply to.
type site struct {
	pos        ir.Pos
	result     *Type
	params     []*Type
	attrs      Attrs
	retAttrs   Attrs
	paramAttrs []Attrs
	fixed      int // how many of the parameters come before any "..."
	layout     *DataLayout
}

func (v *verifier) attrs(s site) {
	report := func(as Attrs, where place, t *Type, index int) {
		if problem := attrsProblem(as, where, t); problem != "" {
			v.errorf(s.pos, "%s: %s", where.describe(index), problem)
		}
	}
	report(s.attrs, onFunc, nil, 0)
	report(s.retAttrs, onResult, s.result, 0)
	for i, as := range s.paramAttrs {
		report(as, onParam, s.params[i], i)
		if problem := s.positionProblem(i); problem != "" {
			v.errorf(s.pos, "%s: %s", onParam.describe(i), problem)
		}
	}
	if a := s.attrs.Get(AttrAllocSize); a != nil {
		isInt := func(i uint64) bool { return i < uint64(s.fixed) && s.params[i].IsInt() }
		if !isInt(a.Int) || a.HasInt2 && (!isInt(a.Int2) || a.Int == a.Int2) {
			v.errorf(s.pos, "'%s' must name different integer parameters", a)
		}
	}
}

// uniqueAttrs may stand on one parameter only.
var uniqueAttrs = []AttrKind{AttrReturned, AttrSRet, AttrNest, AttrSwiftSelf, AttrSwiftAsync, AttrSwiftError}

// positionProblem checks the attributes of parameter i against the rest of the site.
func (s site) positionProblem(i int) string {
	as, t := s.paramAttrs[i], s.params[i]
	if len(as) == 0 {
		return ""
	}
	for _, kind := range uniqueAttrs {
		if as.Has(kind) && slices.ContainsFunc(s.paramAttrs[:i], func(earlier Attrs) bool { return earlier.Has(kind) }) {
			return "only one parameter may be '" + kind.String() + "'"
		}
	}
	memory := s.attrs.Get(AttrMemory)
	writesNoArgument := memory != nil && memory.Memory[ArgMem]&Write == 0 || s.attrs.Has(AttrReadOnly) || s.attrs.Has(AttrReadNone)
	switch {
	case as.Has(AttrReturned) && !t.Equal(s.result) && !(t.IsVector() && s.result.IsVector() && bitCastable(t, s.result)):
		return "'returned' needs the result's type " + s.result.String() + ", not " + t.String()
	case as.Has(AttrSRet) && (i > 1 || i >= s.fixed):
		return "'sret' must be on the first or the second of the fixed parameters"
	case as.Has(AttrInAlloca) && i != len(s.params)-1 && i != s.fixed-1:
		return "'inalloca' must be on the last parameter"
	case as.Has(AttrByVal) && as.Get(AttrByVal).Type.Sized() && s.layout.AllocSize(as.Get(AttrByVal).Type) >= 1<<32:
		return "a 'byval' argument must be smaller than 4 GiB"
	case as.Has(AttrWritable) && i < s.fixed && writesNoArgument:
		return "'writable' needs a function that may write the memory of its arguments"
	}
	return ""
}

func (p place) describe(index int) string {
	switch p {
	case onFunc:
		return "function"
	case onResult:
		return "return value"
	}
	return "parameter " + strconv.Itoa(index+1)
}

// exclusiveAttrs lists pairs of attributes that contradict each other.
var exclusiveAttrs = [][2]AttrKind{
	{AttrZeroExt, AttrSignExt}, {AttrReadNone, AttrReadOnly}, {AttrReadNone, AttrWriteOnly}, {AttrReadOnly, AttrWriteOnly},
	{AttrWritable, AttrReadNone}, {AttrWritable, AttrReadOnly}, {AttrNoInline, AttrAlwaysInline},
	{AttrSRet, AttrReturned}, {AttrInAlloca, AttrReadOnly},
	{AttrOptNone, AttrOptSize}, {AttrOptNone, AttrMinSize}, {AttrOptNone, AttrOptDebug},
	{AttrOptDebug, AttrOptSize}, {AttrOptDebug, AttrMinSize}, {AttrSanitizeRealtime, AttrSanitizeRealtimeBlocking},
}

// passingAttrs each say how an argument is passed. Only inreg and sret go together.
var passingAttrs = []AttrKind{AttrByVal, AttrByRef, AttrInAlloca, AttrPreallocated, AttrNest, AttrInReg, AttrSRet}

func attrsProblem(as Attrs, where place, t *Type) string {
	for i := range as {
		if problem := attrProblem(&as[i], where, t); problem != "" {
			return "'" + as[i].String() + "' " + problem
		}
	}
	if where == onFunc && as.Has(AttrOptNone) && !as.Has(AttrNoInline) {
		return "'optnone' needs 'noinline'"
	}
	if len(as) < 2 {
		return ""
	}
	exclude := func(a, b AttrKind) string { return "'" + a.String() + "' and '" + b.String() + "' exclude each other" }
	for _, pair := range exclusiveAttrs {
		// LLVM turns the old memory attributes of a function into one, and so lets them mix.
		upgraded := where == onFunc && (pair[0] == AttrReadNone || pair[0] == AttrReadOnly)
		if !upgraded && as.Has(pair[0]) && as.Has(pair[1]) {
			return exclude(pair[0], pair[1])
		}
	}
	for i, a := range passingAttrs {
		if j := slices.IndexFunc(passingAttrs[i+1:], as.Has); j >= 0 && as.Has(a) && a != AttrInReg {
			return exclude(a, passingAttrs[i+1+j])
		}
	}
	for _, a := range as {
		if a.Kind != AttrImmArg && a.Kind != AttrRange && as.Has(AttrImmArg) {
			return "'immarg' excludes '" + a.String() + "'"
		}
	}
	return ""
}

func attrProblem(a *Attr, where place, t *Type) string {
	row := attrTable[a.Kind]
	switch {
	case row.places&where == 0:
		return "is not allowed here"
	case a.Kind == AttrString:
		return stringAttrProblem(a, where)
	case where == onFunc:
		return functionAttrProblem(a)
	case row.payload == intPayload && a.Int == 0:
		return "needs a size that is not zero"
	case !row.domain.holds(t) || a.Kind == AttrNoUndef && t.IsVoid() || a.Kind == AttrRange && !a.Type.Equal(t.Scalar()):
		return "does not apply to type " + t.String()
	case row.payload == typePayload && a.Kind != AttrElementType && !a.Type.Sized():
		return "needs a type with a size"
	case a.Kind == AttrInitializes:
		for i, r := range a.Ranges {
			if r.Lo.Cmp(r.Hi) >= 0 || i > 0 && r.Lo.Cmp(a.Ranges[i-1].Hi) <= 0 || !r.Lo.IsInt64() || !r.Hi.IsInt64() {
				return "needs ascending ranges that are not empty and do not touch"
			}
		}
	}
	return ""
}

func isPowerOfTwo(n uint64) bool { return n != 0 && n&(n-1) == 0 }

var allocKinds = []string{"alloc", "realloc", "free", "uninitialized", "zeroed", "aligned"}

func functionAttrProblem(a *Attr) string {
	switch a.Kind {
	case AttrVScaleRange:
		if !isPowerOfTwo(a.Int) || a.Int2 != 0 && (!isPowerOfTwo(a.Int2) || a.Int2 < a.Int) {
			return "needs powers of two, the least first"
		}
	case AttrAllocKind:
		words := strings.Split(a.Str, ",")
		count := func(among ...string) int {
			return len(slices.DeleteFunc(among, func(word string) bool { return !slices.Contains(words, word) }))
		}
		switch {
		case !lists.All(words, func(word string) bool { return slices.Contains(allocKinds, word) }):
			return "has a word that LLVM does not know"
		case count("alloc", "realloc", "free") != 1:
			return "needs exactly one of alloc, realloc and free"
		case count("uninitialized", "zeroed") == 2, count("free") == 1 && count("uninitialized", "zeroed", "aligned") > 0:
			return "has words that exclude each other"
		}
	}
	return ""
}

// booleanAttrs are the string attributes whose value must be "true" or "false", if there is one.
var booleanAttrs = []string{
	"less-precise-fpmad", "no-infs-fp-math", "no-inline-line-tables", "no-jump-tables", "no-nans-fp-math",
	"no-signed-zeros-fp-math", "profile-sample-accurate", "use-sample-profile",
}

func stringAttrProblem(a *Attr, where place) string {
	valid := true
	switch {
	case slices.Contains(booleanAttrs, a.Key):
		valid = a.Str == "" || a.Str == "true" || a.Str == "false"
	case where != onFunc:
	case a.Key == "frame-pointer":
		valid = slices.Contains([]string{"all", "non-leaf", "non-leaf-no-reserve", "none", "reserved"}, a.Str)
	case a.Key == "denormal-fp-math", a.Key == "denormal-fp-math-f32":
		output, input, _ := strings.Cut(a.Str, ",")
		modes := []string{"", "ieee", "preserve-sign", "positive-zero", "dynamic"}
		valid = slices.Contains(modes, output) && slices.Contains(modes, input)
	case a.Key == "sign-return-address":
		valid = slices.Contains([]string{"none", "all", "non-leaf"}, a.Str)
	case a.Key == "branch-target-enforcement":
		valid = a.Str == "" || a.Str == "true" || a.Str == "false"
	case a.Key == "alloc-variant-zeroed":
		valid = a.Str != ""
	case a.Key == "target-features":
		features := strings.FieldsFunc(a.Str, func(r rune) bool { return r == ',' })
		valid = lists.All(features, func(feature string) bool { return feature[0] == '+' || feature[0] == '-' })
	case a.Key == "patchable-function-prefix", a.Key == "patchable-function-entry", a.Key == "warn-stack-size":
		_, err := strconv.ParseUint(a.Str, 10, 32)
		valid = err == nil
	}
	if !valid {
		return "has a value that LLVM does not know"
	}
	return ""
}

func (d domain) holds(t *Type) bool {
	switch d {
	case forPtr:
		return t.IsPointer()
	case forPtrs:
		return t.Scalar().IsPointer()
	case forInt:
		return t.IsInt()
	case forInts:
		return t.Scalar().IsInt()
	case forFloats:
		return isFloating(t)
	}
	return true
}
