package region

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// This file covers a pair that has an inttoptr. Such a pointer is bare: it leads to whichever exposed object holds its address.
// So an excerpt may have to start from bare pointers, and both sides must expose the function's own objects alike.

func isIntToPtr(in *llvm.Instr) bool { return in.Op == llvm.OpIntToPtr }

// spread says where some pointers may get to.
type spread struct {
	values map[llvm.Value]bool
	memory reach // where memory may hold one
}

// spreadOf follows the values that pass a test through all instructions that give pointers, and through memory.
func (s *side) spreadOf(isSeed func(llvm.Value) bool) spread {
	found := spread{values: map[llvm.Value]bool{}}
	for _, param := range s.Params {
		found.values[param] = isSeed(param)
	}
	for in := range s.Instrs() {
		for operand := range in.Operands() {
			if c, ok := (*operand).(*llvm.Const); ok && isSeed(c) {
				found.values[c] = true
			}
		}
	}
	has := func(v llvm.Value) bool { return found.values[v] }
	for grown := true; grown; {
		grown = false
		found.memory = s.reachOf(lists.Filter(s.instrs[len(s.Params):], func(in *llvm.Instr) bool { return mayStore(in, has) }))
		for in := range s.Instrs() {
			s.pool.Step()
			reads := in.Op == llvm.OpLoad || in.Op == llvm.OpVAArg || in.Op == llvm.OpLandingPad || in.Call != nil || in.Ordering != llvm.NotAtomic
			passes := in.Op != llvm.OpLoad && slices.ContainsFunc(in.Args, has)
			if !has(in) && in.Typ.Contains((*llvm.Type).IsPointer) && (isSeed(in) || reads && found.memory.holds(in) || passes) {
				found.values[in], grown = true, true
			}
		}
	}
	return found
}

// mayStore reports whether an instruction may put one of some pointers into memory.
func mayStore(in *llvm.Instr, has func(llvm.Value) bool) bool {
	switch {
	case in.Op == llvm.OpStore:
		return has(in.Args[0])
	case in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg:
		return slices.ContainsFunc(in.Args[1:], has)
	case in.Call == nil || isLifetime(in) || in.IsSimpleTransfer() && len(in.Call.Bundles) == 0:
		return false
	}
	for operand := range in.Operands() {
		if has(*operand) && !borrows(in, *operand) {
			return true
		}
	}
	return false
}

// makesBare reports whether a value is an inttoptr, or a constant that holds one or a null at which an object may lie.
func (s *side) makesBare(v llvm.Value) bool {
	switch v := v.(type) {
	case *llvm.Instr:
		return isIntToPtr(v)
	case *llvm.Const:
		if v.Expr != nil {
			return v.Type().Scalar().IsPointer() && (isIntToPtr(v.Expr) || slices.ContainsFunc(v.Expr.Args, s.makesBare))
		} else if len(v.Args) > 0 {
			return slices.ContainsFunc(v.Args, s.makesBare)
		}
		return v.Kind != llvm.ConstPoison && v.Type().Contains(func(t *llvm.Type) bool {
			return t.IsPointer() && (t.AddrSpace != 0 || s.Attrs.Has(llvm.AttrNullPointerIsValid))
		})
	}
	return false
}

// isOwnObject reports whether a value points to an object that only a ptrtoint of the function can expose.
func isOwnObject(v llvm.Value) bool {
	if param, ok := v.(*llvm.Param); ok {
		return param.Attrs.Has(llvm.AttrNoAlias) || isOnStack(param)
	}
	in, ok := v.(*llvm.Instr)
	if !ok {
		return false
	}
	return in.Op == llvm.OpAlloca || in.Call != nil && (exec.MayAllocate(in) || mayHaveMeaning(in) || callsite.ResultAttrs(in).Has(llvm.AttrNoAlias))
}

// classifyCasts finds the bare pointers, and makes an anchor of each cast whose meaning is more than its operands.
func (p *proof) classifyCasts() {
	for _, s := range p.sides {
		s.bare = s.spreadOf(s.makesBare)
	}
	// What is exposed matters only if a side looks for the object of a bare pointer.
	resolves := slices.ContainsFunc(p.sides[:], func(s *side) bool {
		isBare := func(v llvm.Value) bool { return s.bare.values[v] }
		return s.HasInstr(func(in *llvm.Instr) bool {
			return slices.ContainsFunc(addressesOf(in), isBare) || isBare(in) && asksForObject(in)
		})
	})
	for _, s := range p.sides {
		own := s.spreadOf(isOwnObject)
		for in := range s.Instrs() {
			if in.Op == llvm.OpPtrToInt && resolves && own.values[in.Args[0]] || isIntToPtr(in) && !s.isPlainCast(in) {
				s.classes[in.ID] = anchored
			}
		}
	}
}

// addressesOf lists the operands whose object an instruction may look at, and not only hand on.
func addressesOf(in *llvm.Instr) []llvm.Value {
	switch {
	case in.Op == llvm.OpStore:
		return in.Args[1:]
	case in.Op == llvm.OpLoad || in.Op == llvm.OpVAArg || in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg:
		return in.Args[:1]
	case in.Op == llvm.OpRet && claimsObject(in.Parent.Parent.RetAttrs):
		return in.Args
	case in.Call == nil:
		return nil
	}
	addresses := []llvm.Value{in.Call.Callee}
	for _, bundle := range in.Call.Bundles {
		addresses = append(addresses, bundle.Args...)
	}
	for i, arg := range in.Args {
		if mayHaveMeaning(in) || claimsObject(callsite.ArgumentAttrs(in, i)) {
			addresses = append(addresses, arg)
		}
	}
	return addresses
}

// asksForObject reports whether an instruction says something of the object that its own result points to.
func asksForObject(in *llvm.Instr) bool {
	return in.Flags.Has(llvm.InBounds) || in.Call != nil && claimsObject(callsite.ResultAttrs(in)) ||
		in.Metadata.Get("dereferenceable") != nil || in.Metadata.Get("dereferenceable_or_null") != nil
}

// claimsObject reports whether the attributes of a pointer may say more than that of its address.
func claimsObject(attrs llvm.Attrs) bool {
	return len(attrs.Without(append(ValueAttrs(), llvm.AttrCaptures, llvm.AttrNoCapture, llvm.AttrReadOnly)...)) > 0
}

// isPlainCast reports whether an inttoptr is either bare, or has the provenance of the pointer that its operand was computed from.
// An access straight through such a round trip may also leave that pointer's object.
func (s *side) isPlainCast(cast *llvm.Instr) bool {
	if !cast.Typ.IsPointer() || s.Parent.Layout.NonIntegral(cast.Typ.AddrSpace) {
		return false
	}
	origin := exec.SoleOrigin(cast.Args[0])
	if origin == nil {
		return true
	}
	root := origin
	for in, ok := root.(*llvm.Instr); ok && in.Op == llvm.OpGetElementPtr && s.graph.Reachable(in.Parent.Index); in, ok = root.(*llvm.Instr) {
		root = in.Args[0]
	}
	_, isConstant := root.(*llvm.Const)
	return origin.Type().Equal(cast.Typ) && !isConstant && !s.isAccessed(cast)
}

// isAccessed reports whether a pointer, or a getelementptr of it, may be the address of an access.
func (s *side) isAccessed(pointer llvm.Value) bool {
	return slices.ContainsFunc(s.users[pointer], func(user *llvm.Instr) bool {
		if user.Op == llvm.OpGetElementPtr {
			return s.graph.Reachable(user.Parent.Index) && s.isAccessed(user)
		}
		return slices.Contains(addressesOf(user), pointer)
	})
}

// basedOnOrigin gives the result of a plain inttoptr the provenance of the pointer that its operand was computed from, if there is one.
func (s *side) basedOnOrigin(cast *llvm.Instr, bare *expr) *expr {
	origin := exec.SoleOrigin(cast.Args[0])
	if origin == nil {
		return bare
	}
	return s.pool.apply(s.pool.roleOperation(Based, cast.Typ), s.pool.number(boolType(), 1), bare, s.expr(origin))
}

// withOrigin adds that pointer to the operands of an inttoptr that is an anchor.
func (s *side) withOrigin(operands []*expr, cast *llvm.Instr) []*expr {
	if origin := exec.SoleOrigin(cast.Args[0]); origin != nil {
		return append(operands, s.expr(origin))
	}
	return operands
}

// isOnlyCompared reports whether a ptrtoint may be folded away, so that it does not expose an object on the heap.
func (s *side) isOnlyCompared(cast *llvm.Instr) bool {
	return !slices.ContainsFunc(s.users[cast], func(user *llvm.Instr) bool { return user.Op != llvm.OpICmp })
}

// mayBeBare reports whether an expression may hold a bare pointer.
func (d *draft) mayBeBare(x *expr) bool {
	if !d.makesPointers || !x.typ.Contains((*llvm.Type).IsPointer) {
		return false
	}
	return slices.ContainsFunc(parts(unlimited, func(part *expr) bool { return part.is(llvm.OpLoad) }, x), func(part *expr) bool {
		return part.is(llvm.OpIntToPtr) || part.is(llvm.OpLoad) && d.BareMemory || part.kind == state && part.instr().ID < 0 ||
			d.src.bare.values[part.value] || d.tgt.bare.values[part.value]
	})
}

// allowBare lets each input of an excerpt that has memory be a bare pointer, if it may really be one.
func (d *draft) allowBare() {
	d.MakesPointers = d.makesPointers
	for _, s := range d.sides {
		d.BareMemory = d.BareMemory || s.bare.memory != nil && (d.at.region == nil || s.bare.memory.holds(d.at.anchors[s.index]))
	}
	for _, x := range d.inputs {
		if d.mayBeBare(x) {
			d.values[x] = d.emit(d.withRole(MaybeBare, d.call("llvm.ssa.copy", nil, x.typ, d.values[x])))
		}
	}
}
