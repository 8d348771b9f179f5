package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// A va_list is modelled as a count of the arguments taken, in its first bytes.
// That is exact where nothing can tell how large a list is or what its bytes are; see OnlyWalksLists.
const cursorBits = 16

func variadicIntrinsics() map[string]intrinsic {
	set := func(cursor func(r *Run, in *llvm.Instr, args []Value) Lane) intrinsic {
		return func(r *Run, in *llvm.Instr, args []Value) Value {
			if !r.OnlyWalksLists() {
				return r.opaqueCall(in, args)
			}
			r.Store(r.cursorOf(in.Args[0], args[0], llvm.Write), Value{cursor(r, in, args)}, llvm.IntType(cursorBits))
			return nil
		}
	}
	return map[string]intrinsic{
		"va_start": set(func(r *Run, _ *llvm.Instr, _ []Value) Lane { return r.Defined(r.B.BV(cursorBits, 0)) }),
		"va_end":   set(func(r *Run, _ *llvm.Instr, _ []Value) Lane { return r.poisonLane(llvm.IntType(cursorBits)) }),
		"va_copy": set(func(r *Run, in *llvm.Instr, args []Value) Lane {
			return r.Load(r.cursorOf(in.Args[1], args[1], llvm.Read), llvm.IntType(cursorBits))[0]
		}),
	}
}

func (r *Run) cursorOf(operand llvm.Value, list Value, mode llvm.ModRef) memory.Access {

	return r.access(r.demand(list, "the va_list")[0], operand.Type(), r.World.Address(cursorBits/8), 1, mode)
}

// WalksList reports whether an instruction is va_arg, or starts, ends or copies a va_list.
func WalksList(in *llvm.Instr) bool {
	name := callsite.Intrinsic(in)
	return in.Op == llvm.OpVAArg || name == "va_start" || name == "va_end" || name == "va_copy"
}

// OnlyWalksLists reports whether, in every function, only va_arg and the intrinsics can reach the bytes of a va_list.
func (c *Context) OnlyWalksLists() bool {
	return c.Wholes == nil && !c.anyFunction(func(f *llvm.Function) bool { return !hidesLists(f) })
}

// hidesLists reports whether each va_list of a function is an alloca that nothing else uses, or a
// parameter that only va_arg uses. With such a parameter, no other pointer may be used, as it may alias the list.
func hidesLists(f *llvm.Function) bool {
	lists, others := map[llvm.Value]bool{}, map[llvm.Value]bool{}
	walksParameter, usesOtherPointer := false, false
	for in := range f.Instrs() {
		name := callsite.Intrinsic(in)
		for _, a := range in.Args {
			param, isParam := a.(*llvm.Param)
			switch {
			case name == "lifetime.start" || name == "lifetime.end":
			case !WalksList(in):
				others[a] = true
				usesOtherPointer = usesOtherPointer || a.Type().Scalar().IsPointer() && SingleAlloca(a) == nil
			case isParam && in.Op == llvm.OpVAArg && !param.Attrs.Has(llvm.AttrByVal):
				walksParameter = true
			case SingleAlloca(a) != nil:
				lists[a] = true
			default:
				return false
			}
		}
	}
	for list := range lists {
		if others[list] {
			return false
		}
	}
	return !walksParameter || !usesOtherPointer
}

// SingleAlloca returns the alloca of one element that a value is, or nil.
func SingleAlloca(v llvm.Value) *llvm.Instr {
	if in, ok := v.(*llvm.Instr); ok && in.Op == llvm.OpAlloca && (len(in.Args) == 0 || in.Args[0].Ref() == "1") {
		return in
	}
	return nil
}

func nextArgument(r *Run, in *llvm.Instr) Value {
	b, t := r.B, llvm.IntType(cursorBits)
	if !r.OnlyWalksLists() || in.Typ.IsAggregate() {
		r.Unsupported("va_arg on a list that is used in other ways too")
	}
	at := r.cursorOf(in.Args[0], r.Use(in.Args[0]), llvm.ReadWrite)
	cursor := r.demand(r.Load(at, t), "the va_list")[0].Bits
	r.Store(at, Value{r.Defined(b.Add(cursor, b.BV(cursorBits, 1)))}, t)
	// A list from outside walks arguments of its own.
	list := at.Addr
	if SingleAlloca(in.Args[0]) != nil {
		list = r.World.Address(0)
	}
	r.UBIf(b.Not(r.Shared("variadic argument is a "+in.Typ.String(), smt.Bool, list, cursor)), "no argument of this type is left")
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
		part := func(what string, s smt.Sort) *smt.Term {
			return r.Shared("variadic "+what+" of "+in.Typ.String(), s, list, cursor, b.BV(16, uint64(i)))
		}
		l := Lane{Bits: part("bits", smt.BV(r.Width(t))), Poison: part("poison", smt.Bool)}
		if !r.NoUndefInput {
			l.Bits = b.Ite(part("undef", smt.Bool), r.Undef(l.Bits), l.Bits)
		}
		if t.IsPointer() {
			l.Prov = r.World.FromOutside(part("object", memory.IDSort), nil)
		}
		return l
	})
}
