package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
)

// typeProblem says what is wrong with the types of an instruction or a constant expression, or returns "".
// It looks at nothing around the instruction.
func typeProblem(in *Instr, dl *DataLayout) string {
	c := typeChecker{in: in, layout: dl}
	switch op := in.Op; {
	case op.IsIntBinary() || op == OpICmp || op.IsFloatBinary() || op == OpFCmp || op == OpFNeg:
		c.arithmetic()
	case op.IsCast():
		c.need(castable(op, c.arg(0), in.Typ, dl), "cannot convert %s to %s", c.arg(0), in.Typ)
	case in.Call != nil:
		c.call()
	case op.IsTerminator():
		c.terminator()
	case op >= OpExtractElement && op <= OpInsertValue:
		c.members()
	case op >= OpAlloca && op <= OpGetElementPtr:
		c.memory()
	default:
		c.other()
	}
	if in.Flags&FastMath != 0 && in.Op != OpFCmp {
		c.need(isFloating(in.Typ), "has fast-math flags, but its type %s is not floating-point", in.Typ)
	}
	for _, v := range in.Args {
		kind := v.Type().Kind
		c.need(kind != TypeLabel && (kind != TypeMetadata || in.Call != nil), "cannot take an operand of type %s", v.Type())
	}
	return c.problem
}

// typeChecker keeps the first rule that an instruction breaks.
type typeChecker struct {
	in      *Instr
	layout  *DataLayout
	problem string
}

func (c *typeChecker) need(ok bool, format string, types ...*Type) bool {
	if !ok && c.problem == "" {
		args := lists.Map(types, func(t *Type) any { return t })
		c.problem = c.in.Op.String() + " " + fmt.Sprintf(format, args...)
	}
	return ok
}

func (c *typeChecker) arg(i int) *Type { return c.in.Args[i].Type() }

func (c *typeChecker) same(t, u *Type) {
	c.need(t.Equal(u), "needs matching types, not %s and %s", t, u)
}

func (c *typeChecker) pointer(i int) {
	c.need(c.arg(i).IsPointer(), "needs a pointer, not %s", c.arg(i))
}

func (c *typeChecker) integer(i int) {
	c.need(c.arg(i).IsInt(), "needs an integer, not %s", c.arg(i))
}

func (c *typeChecker) sized(t *Type) bool {
	return c.need(t.Sized(), "needs a type with a size, not %s", t)
}

func isBool(t *Type) bool { return t.IsInt() && t.Bits == 1 }

func sameShape(t, u *Type) bool {
	return t.IsVector() == u.IsVector() && (!t.IsVector() || t.Len == u.Len && t.Scalable == u.Scalable)
}

// isFloating reports whether t is floating-point, or a vector, array or uniform struct of such values.
func isFloating(t *Type) bool {
	if t.Kind == TypeStruct && t.Name == "" && len(t.Fields) > 0 && lists.All(t.Fields, func(f *Type) bool { return f.Equal(t.Fields[0]) }) {
		t = t.Fields[0]
	}
	for t.Kind == TypeArray {
		t = t.Elem
	}
	return t.Scalar().IsFloat()
}

func (c *typeChecker) arithmetic() {
	t, op := c.arg(0), c.in.Op
	switch lane := t.Scalar(); {
	case op.IsIntBinary():
		c.need(lane.IsInt(), "needs integers, not %s", t)
	case op == OpICmp:
		c.need(lane.IsInt() || lane.IsPointer(), "needs integers or pointers, not %s", t)
	default:
		c.need(lane.IsFloat(), "needs floating-point values, not %s", t)
	}
	if op != OpFNeg {
		c.same(t, c.arg(1))
	}
	if op != OpICmp && op != OpFCmp {
		c.same(t, c.in.Typ)
	}
}

func castable(op Op, from, to *Type, dl *DataLayout) bool {
	if op == OpBitCast {
		return bitCastable(from, to)
	}
	s, d := from.Scalar(), to.Scalar()
	var ok bool
	switch op {
	case OpTrunc:
		ok = s.IsInt() && d.IsInt() && s.Bits > d.Bits
	case OpZExt, OpSExt:
		ok = s.IsInt() && d.IsInt() && s.Bits < d.Bits
	case OpFPTrunc:
		ok = s.IsFloat() && d.IsFloat() && s.Bits > d.Bits
	case OpFPExt:
		ok = s.IsFloat() && d.IsFloat() && s.Bits < d.Bits
	case OpFPToUI, OpFPToSI:
		ok = s.IsFloat() && d.IsInt()
	case OpUIToFP, OpSIToFP:
		ok = s.IsInt() && d.IsFloat()
	case OpPtrToInt:
		ok = s.IsPointer() && d.IsInt()
	case OpPtrToAddr:
		ok = s.IsPointer() && d.IsInt() && d.Bits == dl.IndexBits(s.AddrSpace)
	case OpIntToPtr:
		ok = s.IsInt() && d.IsPointer()
	case OpAddrSpaceCast:
		ok = s.IsPointer() && d.IsPointer() && s.AddrSpace != d.AddrSpace
	}
	return ok && sameShape(from, to)
}

func bitCastable(from, to *Type) bool {
	s, d := from.Scalar(), to.Scalar()
	if from.IsAggregate() || to.IsAggregate() || from.Scalable != to.Scalable {
		return false
	}
	lanesFrom, lanesTo := max(from.Len, 1), max(to.Len, 1)
	if s.Bits == 0 || d.Bits == 0 {
		return s.Equal(d) && s.Sized() && lanesFrom == lanesTo
	}
	return lanesFrom*uint64(s.Bits) == lanesTo*uint64(d.Bits)
}

func (c *typeChecker) members() {
	in, t := c.in, c.arg(0)
	if in.Op == OpExtractValue || in.Op == OpInsertValue {
		member := t.memberAt(in.Indices)
		if !c.need(member != nil, "has indices that select nothing in %s", t) {
			return
		}
		if in.Op == OpInsertValue {
			c.same(member, c.arg(1))
			member = t
		}
		c.same(member, in.Typ)
		return
	}
	if !c.need(t.IsVector(), "needs a vector, not %s", t) {
		return
	}
	switch in.Op {
	case OpExtractElement:
		c.integer(1)
		c.same(t.Elem, in.Typ)
	case OpInsertElement:
		c.same(t.Elem, c.arg(1))
		c.integer(2)
	case OpShuffleVector:
		c.same(t, c.arg(1))
		c.need(isShuffleMask(in.Args[2], t), "needs a constant vector of i32 as its mask, each a lane of the two %s", t)
	}
}

func isShuffleMask(v Value, source *Type) bool {
	mask, ok := v.(*Const)
	if t := v.Type(); !ok || !t.IsVector() || !t.Elem.IsInt() || t.Elem.Bits != 32 || t.Scalable != source.Scalable {
		return false
	}
	limit := 2 * source.Len
	if source.Scalable {
		limit = 1
	}
	return mask.Kind != ConstExpr && !slices.ContainsFunc(mask.Args, func(lane Value) bool {
		c, ok := lane.(*Const)
		return !ok || c.Kind == ConstExpr || c.Kind == ConstInt && c.Int.Uint64() >= limit
	})
}

func (c *typeChecker) memory() {
	switch in := c.in; in.Op {
	case OpAlloca:
		c.sized(in.ElemType)
		if len(in.Args) > 0 {
			c.integer(0)
		}
		if in.Flags.Has(SwiftError) {
			c.need(in.ElemType.IsPointer() && (len(in.Args) == 0 || in.Args[0].Ref() == "1"), "needs one pointer when it is swifterror")
		}
	case OpLoad:
		c.access(0, in.Typ, Release, AcqRel)
	case OpStore:
		c.access(1, c.arg(0), Acquire, AcqRel)
	case OpFence:
		c.ordering(in.Ordering, Unordered, Monotonic)
	case OpCmpXchg:
		c.need(c.arg(1).IsInt() || c.arg(1).IsPointer(), "needs an integer or a pointer, not %s", c.arg(1))
		c.same(c.arg(1), c.arg(2))
		c.access(0, c.arg(1), Unordered)
		c.ordering(in.FailureOrdering, Unordered, Release, AcqRel)
	case OpAtomicRMW:
		t, operation := c.arg(1), in.RMW.String()
		fits := t.IsInt()
		if strings.HasPrefix(operation, "f") {
			fits = t.Scalar().IsFloat()
		}
		c.need(fits || operation == "xchg" && !t.IsVector(), operation+" cannot work on %s", t)
		c.access(0, t, Unordered)
	case OpGetElementPtr:
		c.address()
	}
}

func (c *typeChecker) ordering(o Ordering, forbidden ...Ordering) {
	if slices.Contains(forbidden, o) {
		c.need(false, "cannot have the ordering "+o.String())
	}
}

func (c *typeChecker) access(pointer int, t *Type, forbidden ...Ordering) {
	c.pointer(pointer)
	if !c.sized(t) || c.in.Ordering == NotAtomic {
		return
	}
	c.ordering(c.in.Ordering, forbidden...)
	c.need(c.in.Align != 0 || !c.in.Flags.Has(Atomic), "needs an alignment when it is atomic")
	size := c.layout.SizeInBits(t)
	lane := t.Scalar()
	c.need((lane.IsInt() || lane.IsFloat() || lane.IsPointer()) && !t.Scalable && size >= 8 && size&(size-1) == 0, "cannot access %s atomically", t)
}

func (c *typeChecker) address() {
	in := c.in
	c.need(c.arg(0).Scalar().IsPointer(), "needs a pointer, not %s", c.arg(0))
	for i := range in.Args {
		t := c.arg(i)
		c.need(i == 0 || t.Scalar().IsInt(), "needs integer indices, not %s", t)
		c.need(!t.IsVector() || sameShape(t, in.Typ), "needs vectors of one length, not %s and %s", in.Typ, t)
	}
	if len(in.Args) > 1 {
		c.sized(in.ElemType)
	}
	c.need(in.ElemType.Kind != TypeStruct || !in.ElemType.HasScalable(), "cannot step over %s, which holds scalable vectors", in.ElemType)
	c.need(in.pointee() != nil, "has indices that select nothing in %s", in.ElemType)
}

func (c *typeChecker) call() {
	call, args := c.in.Call, c.in.Args
	params := call.Sig.Fields
	c.need(call.Callee.Type().IsPointer(), "needs a pointer as its callee, not %s", call.Callee.Type())
	if c.need(len(args) == len(params) || call.Sig.Variadic && len(args) > len(params), "has the wrong number of arguments for %s", call.Sig) {
		for i, t := range params {
			c.need(t.Equal(c.arg(i)), "passes %s where %s takes %s", c.arg(i), call.Sig, t)
		}
	}
	c.need(!call.ForwardsAll || c.in.Flags.Has(MustTail), "may pass on '...' only if it is musttail")
}

func (c *typeChecker) terminator() {
	switch in := c.in; in.Op {
	case OpBr:
		if len(in.Args) > 0 {
			c.need(isBool(c.arg(0)), "needs a condition of type i1, not %s", c.arg(0))
		}
	case OpIndirectBr:
		c.pointer(0)
	case OpSwitch:
		c.integer(0)
		seen := make(map[string]bool, len(in.Args))
		for _, v := range in.Args[1:] {
			c.same(c.arg(0), v.Type())
			if k, ok := v.(*Const); c.need(ok && k.Kind == ConstInt, "needs integer constants as its cases") {
				text := k.Ref()
				c.need(!seen[text], "has two cases for "+text)
				seen[text] = true
			}
		}
	}
}

func (c *typeChecker) other() {
	switch in := c.in; in.Op {
	case OpSelect:
		cond := c.arg(0)
		c.need(isBool(cond) || isBool(cond.Scalar()) && sameShape(cond, in.Typ), "cannot choose between values of type %s by %s", in.Typ, cond)
		c.same(c.arg(1), c.arg(2))
		c.same(c.arg(1), in.Typ)
	case OpPhi, OpFreeze:
		for i := range in.Args {
			c.same(in.Typ, c.arg(i))
		}
	case OpLandingPad:
		c.need(len(in.Args) > 0 || in.Flags.Has(Cleanup), "needs a clause or 'cleanup'")
		return
	default:
		return
	}
	c.need(c.in.Typ.Kind != TypeToken || c.in.Op == OpFreeze, "cannot yield a token")
}
