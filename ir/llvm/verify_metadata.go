package llvm

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
)

// attachmentProblem says what is wrong with the metadata of an instruction, or returns "".
func attachmentProblem(in *Instr, a Attachment) string {
	elems := a.Node.Elems
	isAccess := in.Op == OpLoad || in.Op == OpStore || in.Op == OpAtomicRMW || in.Op == OpCmpXchg
	switch a.Kind {
	case "range":
		if in.Op != OpLoad && in.Call == nil {
			return "applies only to loads and calls"
		}
		return rangeProblem(elems, in.Typ.Scalar())
	case "noalias.addrspace":
		if !isAccess && in.Op != OpCall {
			return "applies only to accesses and calls"
		}
		return rangeProblem(elems, IntType(32))
	case "nonnull":
		if in.Op != OpLoad || !in.Typ.IsPointer() {
			return "applies only to loads of pointers"
		}
		if len(elems) > 0 {
			return "must be empty"
		}
	case "align", "dereferenceable", "dereferenceable_or_null":
		if !in.Typ.IsPointer() || in.Op != OpLoad && (in.Op != OpIntToPtr || a.Kind == "align") {
			return "applies only to loads of pointers"
		}
		if len(elems) != 1 || elems[0].Int() == nil || elems[0].Int().Typ.Bits != 64 {
			return "needs one i64"
		}
		if n := elems[0].Int().Int.Uint64(); a.Kind == "align" && (!isPowerOfTwo(n) || n > 1<<32) {
			return "needs a power of two, at most 2^32"
		}
	case "nofree":
		if in.Op != OpIntToPtr || len(elems) > 0 {
			return "applies only to inttoptr, and must be empty"
		}
	case "invariant.group":
		if in.Op != OpLoad && in.Op != OpStore {
			return "applies only to loads and stores"
		}
	case "captures":
		isComponent := func(md *Metadata) bool {
			return isString(md) && slices.Contains([]string{"address", "address_is_null", "provenance", "read_provenance"}, md.Str)
		}
		if in.Op != OpStore || !in.Args[0].Type().IsPointer() || len(elems) == 0 || !lists.All(elems, isComponent) {
			return "applies only to stores of pointers, and needs a list of components"
		}
	case "fpmath":
		if !in.Typ.Scalar().IsFloat() || len(elems) != 1 || !isPositiveFloat(elems[0]) {
			return "applies only to floating-point results, and needs one positive float"
		}
	case "alias.scope", "noalias":
		if !isScopeList(a.Node) {
			return "needs a list of scopes, each with a name and a domain"
		}
	case "llvm.access.group":
		isGroup := func(md *Metadata) bool { return isTuple(md) && md.Distinct && len(md.Elems) == 0 }
		if !lists.All(elems, isGroup) {
			return "needs a distinct empty node, or a list of those"
		}
	case "tbaa":
		if !isAccess && in.Op != OpCall && in.Op != OpVAArg {
			return "applies only to accesses and calls"
		}
		return accessTagProblem(elems)
	case "prof":
		return profileProblem(in, elems)
	case "callsite", "memprof":
		if in.Call == nil || len(elems) == 0 {
			return "applies only to calls, and cannot be empty"
		}
	case "mmra":
		if !isAccess && in.Op != OpFence && in.Call == nil {
			return "applies only to accesses, fences and calls"
		}
	case "annotation":
		if len(elems) == 0 || !lists.All(elems, func(md *Metadata) bool { return isString(md) || isTuple(md) && lists.All(md.Elems, isString) }) {
			return "needs strings"
		}
	}
	return ""
}

func isString(md *Metadata) bool { return md != nil && md.Kind == MetadataString }

func isTuple(md *Metadata) bool { return md != nil && md.Kind == MetadataTuple }

func isPositiveFloat(md *Metadata) bool {
	if md == nil {
		return false
	}
	const infinity = 0x7f800000
	c, ok := md.Value.(*Const)
	return ok && c.Kind == ConstFloat && c.Typ.Kind == TypeFloat && c.Int.Sign() > 0 && c.Int.Uint64() < infinity
}

func rangeProblem(bounds []*Metadata, t *Type) string {
	if len(bounds) == 0 || len(bounds)%2 != 0 {
		return "needs pairs of bounds"
	}
	var ranges []Range
	for pair := range slices.Chunk(bounds, 2) {
		lo, hi := pair[0].Int(), pair[1].Int()
		if lo == nil || hi == nil || !lo.Typ.Equal(t) || !hi.Typ.Equal(t) {
			return "needs integer bounds of the result's type, " + t.String()
		}
		if lo.Int.Cmp(hi.Int) == 0 {
			return "cannot have equal bounds"
		}
		ranges = append(ranges, Range{lo.Signed(), hi.Signed()})
	}
	// reaches reports whether n lies in r or is its upper bound. The range may wrap.
	reaches := func(r Range, n *big.Int) bool {
		past := func(n *big.Int) *big.Int { return IntConst(t, new(big.Int).Sub(n, r.Lo)).Int }
		return past(n).Cmp(past(r.Hi)) <= 0
	}
	for i, r := range ranges[1:] {
		touches := func(other Range) bool { return reaches(r, other.Lo) || reaches(other, r.Lo) }
		if r.Lo.Cmp(ranges[i].Lo) <= 0 || touches(ranges[i]) || i == len(ranges)-2 && touches(ranges[0]) {
			return "needs ascending ranges that do not touch"
		}
	}
	return ""
}

// isScopeList reports whether md lists alias scopes. A scope holds its name, its
// domain and perhaps a description; a domain, its name and perhaps a description.
func isScopeList(md *Metadata) bool {
	isNamed := func(md *Metadata, fields int) bool {
		return isTuple(md) && (len(md.Elems) == fields || len(md.Elems) == fields+1 && isString(md.Elems[fields])) &&
			(md.Elems[0] == md || isString(md.Elems[0]))
	}
	return isTuple(md) && lists.All(md.Elems, func(scope *Metadata) bool { return isNamed(scope, 2) && isNamed(scope.Elems[1], 1) })
}

// accessTagProblem checks a !tbaa tag: a base type, an access type, an offset, and perhaps more numbers.
func accessTagProblem(elems []*Metadata) string {
	switch {
	case len(elems) == 0:
		return "cannot be empty"
	case !isTuple(elems[0]) || len(elems) < 3:
		// LLVM takes this for a type, in the oldest form, and makes a tag of it.
		return ""
	case !isTuple(elems[1]) || len(elems) > 5 || !lists.All(elems[2:], func(md *Metadata) bool { return md.Int() != nil }):
		return "needs a base type, an access type and an offset"
	case len(elems[1].Elems) >= 3 && isTuple(elems[1].Elems[0]):
		// The types have the form with sizes.
		return ""
	case len(elems) == 5 || len(elems) == 4 && elems[3].Int().Int.BitLen() > 1:
		return "can only end in a flag that is 0 or 1"
	case len(elems[1].Elems) > 3:
		return "needs a scalar as its access type"
	case !hasMember(elems[0], elems[1], elems[2].Int().Int):
		return "needs an access type that its base type has at that offset"
	}
	return ""
}

// hasMember reports whether a !tbaa type holds another at an offset. A type is
// a name and then pairs of a member and its offset; a scalar's one member is its parent.
func hasMember(base, access *Metadata, offset *big.Int) bool {
	for seen := map[*Metadata]bool{}; isTuple(base) && len(base.Elems) >= 2 && !seen[base]; {
		if base == access || sameNode(base, access) {
			return offset.Sign() == 0
		}
		seen[base] = true
		member, start := base.Elems[1], new(big.Int)
		for i := 1; i+1 < len(base.Elems); i += 2 {
			if at := base.Elems[i+1].Int(); at != nil && at.Int.Cmp(offset) <= 0 {
				member, start = base.Elems[i], at.Int
			}
		}
		base, offset = member, new(big.Int).Sub(offset, start)
	}
	return false
}

// sameNode reports whether two !tbaa types may be one node that is written twice.
func sameNode(x, y *Metadata) bool {
	return len(x.Elems) == len(y.Elems) && isString(x.Elems[0]) && isString(y.Elems[0]) && x.Elems[0].Str == y.Elems[0].Str
}

func profileProblem(in *Instr, elems []*Metadata) string {
	if len(elems) == 0 || !isString(elems[0]) {
		return "needs a string first"
	}
	if elems[0].Str == "VP" && (len(elems) < 5 || len(elems)%2 == 0) {
		return "needs a kind, a total, and pairs of a value and its count"
	}
	if elems[0].Str != "branch_weights" {
		return ""
	}
	weights := elems[1:]
	if len(weights) > 0 && isString(weights[0]) {
		weights = weights[1:]
	}
	var fits bool
	switch in.Op {
	case OpBr, OpSwitch, OpIndirectBr, OpCallBr:
		fits = len(weights) == len(in.Blocks)
	case OpInvoke:
		fits = len(weights) == 1 || len(weights) == 2
	case OpCall:
		fits = len(weights) == 1
	case OpSelect:
		fits = len(weights) == 2
	}
	if !fits || !lists.All(weights, func(md *Metadata) bool { return md.Int() != nil }) {
		return "needs a branch, a select or a call, and an integer weight for each way on"
	}
	return ""
}

// headerMetadataProblem checks the metadata of a function itself.
func headerMetadataProblem(f *Function) string {
	if md := f.Metadata.Get("prof"); md != nil {
		kinds := []string{"function_entry_count", "synthetic_function_entry_count"}
		isCount := len(md.Elems) >= 2 && isString(md.Elems[0]) && (md.Elems[0].Str == "unknown" || slices.Contains(kinds, md.Elems[0].Str) && md.Elems[1].Int() != nil)
		if f.IsDeclaration() || !isCount {
			return "!prof needs a definition, and a count of its entries"
		}
	}
	if md := f.Metadata.Get("kcfi_type"); md != nil && (len(md.Elems) != 1 || md.Elems[0].Int() == nil || md.Elems[0].Int().Typ.Bits != 32) {
		return "!kcfi_type needs one i32"
	}
	return ""
}
