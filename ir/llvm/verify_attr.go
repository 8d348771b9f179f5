package llvm

import (
	"strconv"

	"github.com/assay-tv/assay/ir"
)

// header checks the attributes of f, which is the function being verified or one that it calls.
func (v *verifier) header(f *Function) {
	if v.checked[f] {
		return
	}
	v.checked[f] = true
	params := make([]Attrs, len(f.Params))
	for i, param := range f.Params {
		params[i] = param.Attrs
	}
	v.attrs(site{f.Pos, f.Sig.Elem, f.Sig.Fields, f.Attrs, f.RetAttrs, params})
	if f.IsIntrinsic() && !f.IsDeclaration() {
		v.errorf(f.Pos, "the intrinsic %s cannot have a body", f.Ref())
	}
}

func (v *verifier) call(in *Instr) {
	c := in.Call
	args := make([]*Type, len(in.Args))
	for i, arg := range in.Args {
		args[i] = arg.Type()
	}
	if len(c.ArgAttrs) != len(args) {
		v.errorf(in.Pos, "%s has %d arguments, but attributes for %d", in.Op, len(args), len(c.ArgAttrs))
		return
	}
	v.attrs(site{in.Pos, in.Typ, args, c.Attrs, c.RetAttrs, c.ArgAttrs})
	if callee := in.Callee(); callee != nil {
		if v.header(callee); callee.IsIntrinsic() {
			v.intrinsic(in, callee)
		}
	}
	if in.Flags.Has(MustTail) {
		v.mustTail(in)
	}
}

func (v *verifier) mustTail(in *Instr) {
	result, next := in, v.defs[in.ID+1].(*Instr)
	if next.Op == OpBitCast && next.Args[0] == result {
		result, next = next, v.defs[next.ID+1].(*Instr)
	}
	if next.Op == OpRet && len(next.Args) > 0 {
		c, ok := next.Args[0].(*Const)
		if next.Args[0] == result || ok && (c.Kind == ConstUndef || c.Kind == ConstPoison) {
			return
		}
	} else if next.Op == OpRet {
		return
	}
	v.errorf(in.Pos, "a musttail call must be followed by a ret of its result")
}

// site is a function's header or a call, with the types that its attributes apply to.
type site struct {
	pos        ir.Pos
	result     *Type
	params     []*Type
	attrs      Attrs
	retAttrs   Attrs
	paramAttrs []Attrs
}

func (v *verifier) attrs(s site) {
	report := func(as Attrs, where place, t *Type, index int) {
		if problem := attrsProblem(as, where, t); problem != "" {
			v.errorf(s.pos, "%s: %s", where.describe(index), problem)
		}
	}
	report(s.attrs, onFunc, nil, 0)
	report(s.retAttrs, onResult, s.result, 0)
	returned := 0
	for i, as := range s.paramAttrs {
		report(as, onParam, s.params[i], i)
		if !as.Has(AttrReturned) {
			continue
		}
		if returned++; returned > 1 {
			v.errorf(s.pos, "only one parameter may be 'returned'")
		} else if t := s.params[i]; !t.Equal(s.result) && !(t.IsVector() && s.result.IsVector() && bitCastable(t, s.result)) {
			v.errorf(s.pos, "%s: 'returned' needs the result's type %s, not %s", onParam.describe(i), s.result, t)
		}
	}
	if a := s.attrs.Get(AttrAllocSize); a != nil {
		isInt := func(i uint64) bool { return i < uint64(len(s.params)) && s.params[i].IsInt() }
		if !isInt(a.Int) || a.HasInt2 && !isInt(a.Int2) {
			v.errorf(s.pos, "'%s' must name integer parameters", a)
		}
	}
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
	{AttrByVal, AttrSRet}, {AttrByVal, AttrByRef}, {AttrByVal, AttrInAlloca}, {AttrSRet, AttrReturned},
}

func attrsProblem(as Attrs, where place, t *Type) string {
	for i := range as {
		if problem := attrProblem(&as[i], where, t); problem != "" {
			return "'" + as[i].String() + "' " + problem
		}
	}
	for _, pair := range exclusiveAttrs {
		// LLVM turns the old memory attributes of a function into one, and so lets them mix.
		upgraded := where == onFunc && pair[0] != AttrNoInline
		if !upgraded && as.Has(pair[0]) && as.Has(pair[1]) {
			return "'" + pair[0].String() + "' and '" + pair[1].String() + "' exclude each other"
		}
	}
	return ""
}

func attrProblem(a *Attr, where place, t *Type) string {
	row := attrTable[a.Kind]
	switch {
	case row.places&where == 0:
		return "is not allowed here"
	case where == onFunc || a.Kind == AttrString:
		return ""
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
