package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// A va_list is modelled as a count of the arguments taken, in its first bytes.
// That is exact for a list that only these intrinsics and va_arg touch.
const cursorBits = 16

func variadicIntrinsics() map[string]intrinsic {
	set := func(cursor func(r *run, in *llvm.Instr, args []value) lane) intrinsic {
		return func(r *run, in *llvm.Instr, args []value) value {
			if !r.onlyWalksLists() {
				return r.opaqueCall(in, args)
			}
			r.store(r.cursorOf(in.Args[0], args[0], llvm.Write), value{cursor(r, in, args)}, llvm.IntType(cursorBits))
			return nil
		}
	}
	return map[string]intrinsic{
		"va_start": set(func(r *run, _ *llvm.Instr, _ []value) lane { return r.defined(r.b.BV(cursorBits, 0)) }),
		"va_end":   set(func(r *run, _ *llvm.Instr, _ []value) lane { return r.poisonLane(llvm.IntType(cursorBits)) }),
		"va_copy": set(func(r *run, in *llvm.Instr, args []value) lane {
			return r.load(r.cursorOf(in.Args[1], args[1], llvm.Read), llvm.IntType(cursorBits))[0]
		}),
	}
}

func (r *run) cursorOf(operand llvm.Value, list value, mode llvm.ModRef) memory.Access {
	return r.access(r.demand(list, "the va_list")[0], operand.Type(), r.world.Address(cursorBits/8), 1, mode)
}

func walksList(in *llvm.Instr) bool {
	name := callsite.Intrinsic(in)
	return in.Op == llvm.OpVAArg || name == "va_start" || name == "va_end" || name == "va_copy"
}

// onlyWalksLists reports whether, on both sides, every va_list is an alloca or a parameter that nothing else uses.
func (p *pair) onlyWalksLists() bool {
	for _, r := range p.runs() {
		lists, others := map[llvm.Value]bool{}, map[llvm.Value]bool{}
		for in := range r.top.Instrs() {
			for _, a := range in.Args {
				if walksList(in) {
					lists[a] = true
				} else if name := callsite.Intrinsic(in); name != "lifetime.start" && name != "lifetime.end" {
					others[a] = true
				}
			}
		}
		for list := range lists {
			if in, ok := list.(*llvm.Instr); others[list] || ok && in.Op != llvm.OpAlloca {
				return false
			}
		}
	}
	return true
}

func nextArgument(r *run, in *llvm.Instr) value {
	b, t := r.b, llvm.IntType(cursorBits)
	if !r.onlyWalksLists() || in.Typ.IsAggregate() {
		r.unsupported("va_arg on a list that is used in other ways too")
	}
	at := r.cursorOf(in.Args[0], r.use(in.Args[0]), llvm.ReadWrite)
	cursor := r.demand(r.load(at, t), "the va_list")[0].bits
	r.store(at, value{r.defined(b.Add(cursor, b.BV(cursorBits, 1)))}, t)
	// A list from outside walks arguments of its own.
	list := b.Ite(r.isStack(r.mem.BlockOf(at.Prov)), r.world.Address(0), at.Addr)
	r.ubIf(b.Not(r.shared("variadic argument is a "+in.Typ.String(), smt.Bool, list, cursor)), "no argument of this type is left")
	return r.build(in.Typ, func(i int, t *llvm.Type) lane {
		part := func(what string, s smt.Sort) *smt.Term {
			return r.shared("variadic "+what+" of "+in.Typ.String(), s, list, cursor, b.BV(16, uint64(i)))
		}
		l := lane{bits: part("bits", smt.BV(r.width(t))), poison: part("poison", smt.Bool)}
		if t.IsPointer() {
			l.prov = r.world.FromOutside(part("object", memory.IDSort), nil)
		}
		return l
	})
}
