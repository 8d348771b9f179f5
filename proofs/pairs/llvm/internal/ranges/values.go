package ranges

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// This file gives the sets of constants and instructions. Each result has one set for each of the type's fields.

// fieldsOf returns the types of the parts of a value that have a set each.
func fieldsOf(t *llvm.Type) []*llvm.Type {
	if t.Kind == llvm.TypeStruct {
		return t.Fields
	}
	return []*llvm.Type{t}
}

func anything(t *llvm.Type) []Set {
	return lists.Map(fieldsOf(t), func(t *llvm.Type) Set { return full(widthOf(t)) })
}

func nothing(t *llvm.Type) []Set {
	return lists.Map(fieldsOf(t), func(t *llvm.Type) Set { return Set{bits: widthOf(t)} })
}

func scalar(sets []Set, t *llvm.Type) Set {
	if sets == nil || widthOf(t) == 0 {
		return Set{bits: widthOf(t)}
	}
	return sets[0]
}

// sets returns what a value may be. The caller must not change the list.
func (f *Facts) sets(v llvm.Value) []Set {
	if id, isLocal := idOf(v); isLocal && f.values[id].sets == nil {
		return nothing(v.Type())
	} else if isLocal {
		return f.values[id].sets
	}
	switch v := v.(type) {
	case *llvm.Function:
		return f.addressOf(&v.Symbol)
	case *llvm.Global:
		if v.Kind == llvm.GlobalVariable {
			return f.addressOf(&v.Symbol)
		}
	case *llvm.Const:
		switch {
		case v.Kind == llvm.ConstPoison:
			return nothing(v.Typ)
		case v.Kind == llvm.ConstInt:
			return []Set{single(widthOf(v.Typ), v.Int.Uint64())}
		case v.Kind == llvm.ConstNull:
			return []Set{single(1, 0)}
		case v.Typ.Kind == llvm.TypeStruct && v.Expr == nil:
			sets := make([]Set, len(v.Typ.Fields))
			for i := range sets {
				sets[i] = f.Of(v.Member(uint64(i)))
			}
			return sets
		case v.Expr != nil && v.Expr.Op == llvm.OpGetElementPtr:
			return f.offsetFrom(v.Expr, f.Of(v.Expr.Args[0]))
		}
	}
	return anything(v.Type())
}

// objectPointer returns the set for a pointer that leads into an object.
func (f *Facts) objectPointer(t *llvm.Type) []Set {
	if t.AddrSpace != 0 || f.fn.Attrs.Has(llvm.AttrNullPointerIsValid) {
		return anything(t)
	}
	return []Set{single(1, 1)}
}

func (f *Facts) addressOf(s *llvm.Symbol) []Set {
	if s.Linkage == llvm.LinkExternWeak || s.Metadata.Get("absolute_symbol") != nil {
		return anything(s.Typ)
	}
	return f.objectPointer(s.Typ)
}

// offsetFrom returns the set for a getelementptr. It cannot get to null from another address if it stays in bounds or does not wrap.
func (f *Facts) offsetFrom(gep *llvm.Instr, base Set) []Set {
	switch {
	case !gep.Typ.IsPointer() || gep.Flags&(llvm.InBounds|llvm.NUW) == 0 || !base.within(single(1, 1)):
		return anything(gep.Typ)
	case base.isEmpty():
		return nothing(gep.Typ)
	}
	return f.objectPointer(gep.Typ)
}

// limited leaves out the values that some attributes make poison or undefined.
func (f *Facts) limited(sets []Set, t *llvm.Type, attrs llvm.Attrs) []Set {
	if widthOf(t) == 0 {
		return sets
	}
	s := sets[0]
	for _, a := range attrs {
		if a.Kind == llvm.AttrDereferenceable && a.Int > 0 && t.IsPointer() {
			s = s.intersect(f.objectPointer(t)[0])
		} else if a.Kind == llvm.AttrNonNull || a.Kind == llvm.AttrRange {
			s = s.intersect(allowedBy(s.bits, a))
		}
	}
	return []Set{s}
}

func (f *Facts) limitedResult(call *llvm.Instr, sets []Set) []Set {
	return f.limitedByMetadata(call, f.limited(sets, call.Typ, callsite.ResultAttrs(call)))
}

// limitedByMetadata leaves out the results that !range or !nonnull make poison.
func (f *Facts) limitedByMetadata(in *llvm.Instr, sets []Set) []Set {
	if in.Typ.IsPointer() && in.Metadata.Get("nonnull") != nil {
		return []Set{sets[0].intersect(single(1, 1))}
	}
	list := in.Metadata.Get("range")
	if list == nil || !in.Typ.IsInt() || widthOf(in.Typ) == 0 {
		return sets
	}
	allowed := Set{bits: in.Typ.Bits}
	for ends := range slices.Chunk(list.Elems, 2) {
		if len(ends) < 2 || ends[0].Int() == nil || ends[1].Int() == nil || ends[0].Int().Int.Cmp(ends[1].Int().Int) == 0 {
			return sets
		}
		allowed = allowed.union(upTo(in.Typ.Bits, ends[0].Int().Int, ends[1].Int().Int))
	}
	return []Set{sets[0].intersect(allowed)}
}

// operand is Operand for a value that may be a struct.
func (f *Facts) operand(in *llvm.Instr, i int) []Set {
	if widthOf(in.Args[i].Type()) == 0 {
		return f.sets(in.Args[i])
	}
	return []Set{f.Operand(in, i)}
}

func (f *Facts) operands(in *llvm.Instr) []Set {
	args := make([]Set, len(in.Args))
	for i := range args {
		args[i] = f.Operand(in, i)
	}
	return args
}

func unite(into, sets []Set) {
	for i, s := range sets {
		into[i] = into[i].union(s)
	}
}

// merge returns what arrives at a phi.
func (f *Facts) merge(phi *llvm.Instr) []Set {
	sets := nothing(phi.Typ)
	for i, from := range phi.Blocks {
		if f.taken[[2]*llvm.Block{from, phi.Parent}] && f.effort.spend(stepsPerOperation/4) {
			unite(sets, f.operand(phi, i))
		}
	}
	return sets
}

// evaluate returns the results of an instruction that is no phi and no call.
func (f *Facts) evaluate(in *llvm.Instr) []Set {
	bits := widthOf(in.Typ)
	isField := len(in.Indices) == 1 && in.Args[0].Type().Kind == llvm.TypeStruct
	switch {
	case in.Op == llvm.OpSelect && in.Args[0].Type().IsInt():
		sets, condition := nothing(in.Typ), f.Operand(in, 0)
		for i := range 2 {
			if single(1, uint64(1-i)).within(condition) {
				unite(sets, f.operand(in, 1+i))
			}
		}
		return sets
	case in.Op == llvm.OpInsertValue && isField:
		sets := slices.Clone(f.sets(in.Args[0]))
		sets[in.Indices[0]] = f.Operand(in, 1)
		return sets
	case bits == 0:
	case in.Op == llvm.OpExtractValue && isField:
		return []Set{f.sets(in.Args[0])[in.Indices[0]]}
	case in.Op.IsIntBinary():
		return []Set{binary(in.Op, in.Flags, f.Operand(in, 0), f.Operand(in, 1))}
	case (in.Op == llvm.OpTrunc || in.Op == llvm.OpZExt || in.Op == llvm.OpSExt) && widthOf(in.Args[0].Type()) > 0:
		return []Set{cast(in.Op, in.Flags, f.Operand(in, 0), bits)}
	case in.Op == llvm.OpICmp && isFollowed(in):
		return []Set{compare(in.Pred, f.Operand(in, 0), f.Operand(in, 1))}
	case in.Op == llvm.OpGetElementPtr:
		return f.offsetFrom(in, f.Operand(in, 0))
	case in.Op == llvm.OpAlloca:
		return f.objectPointer(in.Typ)
	case in.Op == llvm.OpLoad:
		return f.limitedByMetadata(in, anything(in.Typ))
	}
	return anything(in.Typ)
}

// evaluateIntrinsic returns the results of a call whose callee has no body to follow.
func (f *Facts) evaluateIntrinsic(in *llvm.Instr) []Set {
	hasSets := lists.All(in.Args, func(v llvm.Value) bool { return v.Type().IsInt() && widthOf(v.Type()) > 0 })
	if in.Traits() == llvm.Pure && hasSets && len(in.Call.Bundles) == 0 {
		if sets := intrinsic(callsite.Intrinsic(in), f.operands(in)); sets != nil {
			return sets
		}
	}
	return anything(in.Typ)
}
