package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// mentions reports whether v is what, or a constant that holds it.
func mentions(v, what llvm.Value) bool {
	c, ok := v.(*llvm.Const)
	if !ok || v == what {
		return v == what
	}
	holds := func(arg llvm.Value) bool { return mentions(arg, what) }
	return slices.ContainsFunc(c.Args, holds) || c.Expr != nil && slices.ContainsFunc(c.Expr.Args, holds)
}

// users lists the instructions of f that mention v.
func users(f *llvm.Function, v llvm.Value) []*llvm.Instr {
	var found []*llvm.Instr
	for in := range f.Instrs() {
		for operand := range in.Operands() {
			if mentions(*operand, v) {
				found = append(found, in)
				break
			}
		}
	}
	return found
}

// namedOutsideCode reports whether an initialiser or a function's header mentions v.
func namedOutsideCode(m *llvm.Module, v llvm.Value) bool {
	places := m.Mentions(v)
	return slices.ContainsFunc(places.Globals, func(g *llvm.Global) bool { return mentions(g.Init, v) }) ||
		slices.ContainsFunc(places.Funcs, func(f *llvm.Function) bool {
			return mentions(f.Personality, v) || mentions(f.Prefix, v) || mentions(f.Prologue, v)
		})
}

// callsOf returns every call of f, if it is internal and nothing else is done with its address.
func callsOf(f *llvm.Function) (calls []*llvm.Instr, all bool) {
	if !f.Linkage.IsLocal() || namedOutsideCode(f.Parent, f) {
		return nil, false
	}
	for _, caller := range f.Parent.Mentions(f).Funcs {
		for _, in := range functionUsers(caller)[f] {
			if definedCallee(in) != f || len(in.Call.Bundles) > 0 ||
				slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return mentions(v, f) }) {
				return nil, false
			}
			calls = append(calls, in)
		}
	}
	return calls, true
}

// functionUsers is users for all the functions that f mentions. One caller may have thousands of callees, so it is computed once.
func functionUsers(f *llvm.Function) map[*llvm.Function][]*llvm.Instr {
	type key struct{ f *llvm.Function }
	return llvm.Remember(f.Parent, key{f}, func() map[*llvm.Function][]*llvm.Instr {
		found := map[*llvm.Function][]*llvm.Instr{}
		for in := range f.Instrs() {
			for operand := range in.Operands() {
				eachFunction(*operand, func(g *llvm.Function) {
					if n := len(found[g]); n == 0 || found[g][n-1] != in {
						found[g] = append(found[g], in)
					}
				})
			}
		}
		return found
	})
}

// eachFunction visits v if it is a function, and the functions that it holds if it is a constant.
func eachFunction(v llvm.Value, visit func(*llvm.Function)) {
	switch v := v.(type) {
	case *llvm.Function:
		visit(v)
	case *llvm.Const:
		for _, member := range v.Args {
			eachFunction(member, visit)
		}
		if v.Expr != nil {
			for _, operand := range v.Expr.Args {
				eachFunction(operand, visit)
			}
		}
	}
}

// definedCallee returns the function that in calls at its own type, if the call may run the body that the module shows.
func definedCallee(in *llvm.Instr) *llvm.Function {
	if f := callsite.Callee(in); f != nil && f.IsInlinable() && len(in.Args) >= len(f.Params) && !callsite.MayBeDeactivated(in) {
		return f
	}
	return nil
}

// use is one operand through which an instruction gets a pointer that is based on some root.
type use struct {
	in     *llvm.Instr
	mode   llvm.ModRef
	kept   bool  // the pointer may outlive the instruction, or its address be looked at
	offset int64 // from the root, if placed
	placed bool
	size   int64 // of the access, or 0 if it is not known
	arg    int
}

// basedOn returns the instructions of f whose result may be a pointer based on root.
func basedOn(f *llvm.Function, root llvm.Value) map[llvm.Value]bool {
	derived := map[llvm.Value]bool{}
	for grown := true; grown; {
		grown = false
		for in := range f.Instrs() {
			if passesOn(in) && !derived[in] && slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return derived[v] || mentions(v, root) }) {
				derived[in], grown = true, true
			}
		}
	}
	return derived
}

func passesOn(in *llvm.Instr) bool {
	return in.Typ.IsPointer() && (in.Op == llvm.OpGetElementPtr || in.Op == llvm.OpBitCast || in.Op == llvm.OpPhi || in.Op == llvm.OpSelect)
}

// pointerUses lists what f does with the pointers that are based on root, in the order of the text.
func pointerUses(f *llvm.Function, root llvm.Value) []use {
	derived := basedOn(f, root)
	var uses []use
	for in := range f.Instrs() {
		i := -1
		for operand := range in.Operands() {
			i++
			if !derived[*operand] && !mentions(*operand, root) {
				continue
			}
			base, offset, placed := constantAddress(f.Parent.Layout, *operand)
			u := use{in: in, arg: i, mode: llvm.ReadWrite, kept: true, offset: offset, placed: placed && base == root}
			// A constant may turn the pointer into an integer on its way.
			if (derived[*operand] || base == root) && i < len(in.Args) {
				u.describe(f.Parent.Layout)
			}
			if u.kept || !passesOn(in) && !isCheck(in) {
				uses = append(uses, u)
			}
		}
	}
	return uses
}

func (u *use) describe(dl *llvm.DataLayout) {
	in := u.in
	access := func(mode llvm.ModRef, t *llvm.Type) {
		u.mode, u.kept = mode, in.Flags.Has(llvm.Volatile)
		if !t.HasScalable() {
			u.size = int64(dl.StoreSize(t))
		}
	}
	switch {
	case passesOn(in):
		u.mode, u.kept = llvm.NoAccess, false
	case in.Op == llvm.OpLoad:
		access(llvm.Read, in.Typ)
	case in.Op == llvm.OpStore && u.arg == 1:
		access(llvm.Write, in.Args[0].Type())
	case in.Op == llvm.OpICmp:
		other, _ := in.Args[1-u.arg].(*llvm.Const)
		u.mode, u.kept = llvm.NoAccess, other == nil || other.Kind != llvm.ConstNull
	case isCheck(in):
		u.mode, u.kept = llvm.NoAccess, !in.Typ.IsVoid()
	case in.Traits().IsBasicTransfer() && len(in.Args) == 4 && u.arg < 2:
		u.mode, u.kept = []llvm.ModRef{llvm.Write, llvm.Read}[u.arg], !in.IsSimpleTransfer()
		u.size, _ = intValue(in.Args[2])
	case in.Call != nil:
		attrs := callsite.ArgumentAttrs(in, u.arg)
		captures := attrs.Get(llvm.AttrCaptures)
		u.kept = !attrs.Has(llvm.AttrNoCapture) && (captures == nil || captures.Captures != llvm.Captures{}) || isVolatileCall(in)
		for kind, mode := range map[llvm.AttrKind]llvm.ModRef{llvm.AttrReadNone: llvm.NoAccess,
			llvm.AttrReadOnly: llvm.Read, llvm.AttrWriteOnly: llvm.Write} {
			if attrs.Has(kind) {
				u.mode &= mode
			}
		}
		u.mode &= effectsOf(in)[llvm.ArgMem]
		if attrs.Has(llvm.AttrByVal) {
			u.mode, u.kept = llvm.Read, false
		}
	}
}

// intValue returns an integer constant that is small enough to compute offsets with.
func intValue(v llvm.Value) (int64, bool) {
	if c, ok := v.(*llvm.Const); ok && c.Kind == llvm.ConstInt && c.Signed().BitLen() < 31 {
		return c.Signed().Int64(), true
	}
	return 0, false
}

// constantAddress strips getelementptr and bitcast from a pointer, and adds up their offsets if they are constant.
func constantAddress(dl *llvm.DataLayout, v llvm.Value) (base llvm.Value, offset int64, placed bool) {
	const maxDepth = 64 // unreachable code may define a value by itself
	placed = true
	for range maxDepth {
		in, _ := v.(*llvm.Instr)
		if c, ok := v.(*llvm.Const); ok {
			in = c.Expr
		}
		if in == nil || !in.Typ.IsPointer() || in.Op != llvm.OpGetElementPtr && in.Op != llvm.OpBitCast {
			break
		}
		step, constant := dl.ConstantOffset(in.ElemType, in.Args[1:])
		offset, placed = offset+step, placed && constant
		v = in.Args[0]
	}
	return v, offset, placed
}

// live returns the values of f that an instruction with an effect depends on.
func live(f *llvm.Function) map[llvm.Value]bool {
	found := map[llvm.Value]bool{}
	var visit func(in *llvm.Instr)
	visit = func(in *llvm.Instr) {
		for operand := range in.Operands() {
			if !found[*operand] {
				found[*operand] = true
				if def, ok := (*operand).(*llvm.Instr); ok && isPure(def) {
					visit(def)
				}
			}
		}
	}
	for in := range f.Instrs() {
		if !isPure(in) {
			visit(in)
		}
	}
	return found
}

// isPure reports whether an instruction only passes values on.
func isPure(in *llvm.Instr) bool {
	return in.Op == llvm.OpPhi || in.Op == llvm.OpSelect || in.Op == llvm.OpInsertValue || in.Op == llvm.OpExtractValue
}
