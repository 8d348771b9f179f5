package llvm

import (
	"math/bits"
	"slices"
	"strings"
)

// This file holds the old forms of intrinsics, which LLVM upgrades as it reads them.
//
// An old name stays as it is written, and Function.Intrinsic gives the new one.
// A list of arguments that was old by LLVM 14 is rewritten by Parse, since no
// release that we read prints it. Lists that changed later, such as those of
// lifetime markers and masked loads, are alternatives in intrinsicFamilies.

// currentName returns the name that LLVM 22 has for an intrinsic.
func currentName(name string) string {
	switch name {
	case "flt.rounds":
		return "get.rounding"
	case "invariant.group.barrier":
		return "launder.invariant.group"
	case "arm.thread.pointer", "aarch64.thread.pointer":
		return "thread.pointer"
	case "experimental.vector.reduce.v2.fadd":
		return "vector.reduce.fadd"
	case "experimental.vector.reduce.v2.fmul":
		return "vector.reduce.fmul"
	}
	if rest, ok := strings.CutPrefix(name, "experimental."); ok && slices.Contains(onceExperimental, rest) {
		return rest
	}
	return name
}

// onceExperimental lists the intrinsics that only lost the prefix "experimental.".
// The first vector.reduce.fadd and fmul are not among them: they had another meaning.
var onceExperimental = strings.Fields(`stepvector vector.extract vector.insert vector.reverse vector.splice
	vector.interleave2 vector.deinterleave2 vector.partial.reduce.add
	vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or vector.reduce.xor
	vector.reduce.smin vector.reduce.smax vector.reduce.umin vector.reduce.umax vector.reduce.fmin vector.reduce.fmax`)

// alignArgument is the index of the alignment in an old memcpy, memmove or memset.
const alignArgument = 3

// upgrade is the change from an old list of arguments to today's.
type upgrade struct {
	added   []*Type // of the arguments that are appended, each false or null
	aligned int     // how many leading pointers take the alignment argument as an attribute
}

// upgradeOf returns the change that the declaration f and its calls need, if any.
func upgradeOf(f *Function) (u upgrade, needed bool) {
	if !f.IsIntrinsic() || !f.IsDeclaration() || f.Sig.Variadic {
		return u, false
	}
	name, params := f.Intrinsic(), f.Sig.Fields
	// LLVM knows most old forms only by a name that has a type in it.
	mangled := f.Name != "llvm."+name
	switch n := len(params); {
	case mangled && n == 1 && (name == "ctlz" || name == "cttz"):
		u.added = []*Type{IntType(1)}
	case mangled && (n == 2 || n == 3) && name == "objectsize":
		u.added = slices.Repeat([]*Type{IntType(1)}, 4-n)
	case n == 4 && (name == "ptr.annotation" || name == "var.annotation") && params[1].IsPointer():
		u.added = []*Type{params[1]}
	case mangled && n == 5 && (name == "memcpy" || name == "memmove"):
		u.aligned = 2
	case mangled && n == 5 && name == "memset":
		u.aligned = 1
	default:
		return u, false
	}
	return u, true
}

// upgradeIntrinsics rewrites the declarations that have an old list of arguments, and their calls.
// A call at another type than its callee's is left for Verify to report.
func (p *parser) upgradeIntrinsics() {
	upgrades := map[*Function]upgrade{}
	for _, f := range p.m.Funcs {
		if u, needed := upgradeOf(f); needed {
			upgrades[f] = u
		}
	}
	if len(upgrades) == 0 {
		return
	}
	for _, f := range p.m.Funcs {
		for in := range f.Instrs() {
			if u, ok := upgrades[in.Callee()]; ok && in.Call.Sig.Equal(in.Callee().Sig) && len(in.Args) == len(in.Call.Sig.Fields) {
				p.upgradeCall(f, in, u)
			}
		}
	}
	for f, u := range upgrades {
		if u.aligned > 0 {
			f.Params = slices.Delete(f.Params, alignArgument, alignArgument+1)
		}
		for _, t := range u.added {
			f.Params = append(f.Params, &Param{Slot: len(f.Params), Typ: t, Pos: f.Pos})
		}
		f.Sig = u.signature(f.Sig)
		f.Renumber()
	}
}

// signature returns the new function type for an old one.
func (u upgrade) signature(old *Type) *Type {
	params := slices.Concat(old.Fields, u.added)
	if u.aligned > 0 {
		params = slices.Delete(params, alignArgument, alignArgument+1)
	}
	return &Type{Kind: TypeFunc, Elem: old.Elem, Fields: params}
}

func (p *parser) upgradeCall(caller *Function, in *Instr, u upgrade) {
	c := in.Call
	c.Sig, c.ArgAttrs, in.Args = u.signature(c.Sig), slices.Clone(c.ArgAttrs), slices.Clone(in.Args)
	for _, t := range u.added {
		in.Args, c.ArgAttrs = append(in.Args, ZeroConst(t)), append(c.ArgAttrs, nil)
	}
	if u.aligned == 0 {
		return
	}
	if align, ok := in.Args[alignArgument].(*Const); !ok || align.Kind != ConstInt {
		p.fault(caller, in.Pos, "argument %d of %s must be an integer constant", alignArgument+1, c.Callee.Ref())
	} else {
		// As in LLVM, the argument replaces any attribute and is rounded down to a power of two. Zero promises nothing.
		for i := range u.aligned {
			c.ArgAttrs[i] = c.ArgAttrs[i].Without(AttrAlign)
			if n := align.Int.Uint64(); n != 0 {
				c.ArgAttrs[i] = c.ArgAttrs[i].With(Attr{Kind: AttrAlign, Int: 1 << (bits.Len64(n) - 1)})
			}
		}
	}
	in.Args = slices.Delete(in.Args, alignArgument, alignArgument+1)
	c.ArgAttrs = slices.Delete(c.ArgAttrs, alignArgument, alignArgument+1)
}
