package interproc

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// maxSize bounds the instructions of a function that calls are inlined into.
func (b *body) maxSize() int {
	if b.replays {
		return 20_000
	}
	return 5000
}

// canInline reports whether a call means the same as its callee's body would in its place.
func (b *body) canInline(call *llvm.Instr) bool {
	f := definedCallee(call)
	if f == nil || f.Name == b.Name || slices.Contains(b.origins[call], f) || b.NumValues+f.NumValues > b.maxSize() {
		return false
	}
	if f.Sig.Variadic || f.CallConv != call.Call.CallConv || len(call.Call.Bundles) > 0 || call.Flags.Has(llvm.MustTail) ||
		f.GC != b.GC || !b.canHostCodeOf(f) || hasAddressedBlocks(f) ||
		callsite.Has(call, llvm.AttrReturnsTwice) || f.Attrs.Has(llvm.AttrPresplitCoroutine) || len(llvm.Verify(f)) > 0 {
		return false
	}
	if !b.canMergePads(call) {
		return false
	}
	// These limit where the target may make the call, which its body would no longer show.
	if b.isTarget && (callsite.Has(call, llvm.AttrNoDuplicate) || callsite.Has(call, llvm.AttrConvergent)) {
		return false
	}
	// Nor would it show a call that is made in another way than its callee expects.
	if b.isTarget && slices.ContainsFunc(call.Call.Attrs, func(a llvm.Attr) bool {
		return callsite.ChangesCall(a) && a.Key != "trap-func-name" && !slices.ContainsFunc(f.Attrs, a.Equal)
	}) {
		return false
	}
	if len(gained(f.RetAttrs, call.Call.RetAttrs, conventionAttrs...)) > 0 {
		return false
	}
	for i, param := range f.Params {
		// allocalign promises something of the result that no lemma checks.
		if !passesPlainly(call.Call.ArgAttrs[i], param.Attrs) || b.isTarget && callsite.ArgumentAttrs(call, i).Has(llvm.AttrAllocAlign) {
			return false
		}
	}
	for in := range f.Instrs() {
		if in.Op == llvm.OpAlloca && !isStatic(in) || in.Flags.Has(llvm.MustTail) || slices.Contains(frameIntrinsics, callsite.Intrinsic(in)) {
			return false
		}
		if b.isTarget && staysInItsFunction(in) {
			return false
		}
		if in.Call != nil && (callsite.Has(in, llvm.AttrReturnsTwice) || callsite.Has(in, llvm.AttrNoDuplicate) && !isCalledOnce(f)) {
			return false
		}
	}
	return true
}

// frameIntrinsics are those whose meaning depends on the function that calls them.
var frameIntrinsics = []string{
	"returnaddress", "frameaddress", "addressofreturnaddress", "sponentry", "stackaddress", "eh.dwarf.cfa", "localaddress", "localescape",
	"experimental.deoptimize", "experimental.convergence.entry",
}

// staysInItsFunction reports whether an instruction may be inlined, but not moved out into a new function. A slot that is moved to the
// caller's entry would no longer be popped, and would outlast the return of its address. A convergent call needs a convergent
// caller, a guard returns from its own function, llvm.is.constant and llvm.objectsize see only their own function's constants,
// and the others read or change that function's frame or tables.
func staysInItsFunction(in *llvm.Instr) bool {
	if in.Op == llvm.OpAlloca {
		return slices.ContainsFunc(pointerUses(in.Parent.Parent, in), func(u use) bool { return u.in.Op == llvm.OpRet })
	}
	if in.Call != nil && callsite.Has(in, llvm.AttrConvergent) {
		return true
	}
	name := callsite.Intrinsic(in)
	return strings.HasPrefix(name, "eh.") || slices.Contains([]string{
		"stackrestore", "experimental.guard", "read_register", "read_volatile_register", "write_register",
		"get.dynamic.area.offset", "swift.async.context.addr", "is.constant", "objectsize",
	}, name)
}

// conventionAttrs say where or how a value is passed. A call must not have one that its callee lacks.
var conventionAttrs = []llvm.AttrKind{llvm.AttrSignExt, llvm.AttrZeroExt, llvm.AttrInReg, llvm.AttrNest,
	llvm.AttrSwiftSelf, llvm.AttrSwiftAsync, llvm.AttrAlignStack}

// passesPlainly reports whether a call and its callee agree to pass an argument as a value or as a byval copy.
func passesPlainly(site, param llvm.Attrs) bool {
	both := slices.Concat(param, site)
	if len(only(both, llvm.AttrInAlloca, llvm.AttrPreallocated, llvm.AttrSwiftError)) > 0 ||
		len(gained(param, site, conventionAttrs...)) > 0 {
		return false
	}
	if !both.Has(llvm.AttrByVal) {
		return true
	}
	copied := param.Get(llvm.AttrByVal)
	return copied != nil && copied.Type != nil && copied.Type.Equal(both.Get(llvm.AttrByVal).Type) &&
		len(gained(param, site, llvm.AttrAlign)) == 0
}

// isCalledOnce reports whether inlining f moves its code and does not copy it.
func isCalledOnce(f *llvm.Function) bool {
	calls, all := callsOf(f)
	return all && len(calls) == 1
}

func isStatic(alloca *llvm.Instr) bool {
	return alloca.Parent.Index == 0 && !slices.ContainsFunc(alloca.Args, func(v llvm.Value) bool { _, ok := intValue(v); return !ok })
}

// splice is the inlining of one call.
type splice struct {
	*body
	call        *llvm.Instr
	callee      *llvm.Function
	values      map[llvm.Value]llvm.Value
	blocks      []*llvm.Block
	slots       []*llvm.Instr // allocas for the caller's entry block
	entry, exit []*llvm.Instr // what runs before the callee's body, and after it
}

// inline replaces a call by its callee's body. Blocks and allocas are laid out as LLVM does it.
func (b *body) inline(call *llvm.Instr) {
	b.limitProgress(call)
	if b.mergesPads(call) {
		b.inexact = mergedPads
	}
	s := &splice{body: b, call: call, callee: call.Callee(), values: map[llvm.Value]llvm.Value{}}
	for i, param := range s.callee.Params {
		s.values[param] = s.pass(i)
	}
	s.blocks = copyBlocks(s.callee.Blocks, s.values)
	s.adaptInstructions()
	s.addScopes()
	if b.replays {
		s.inheritScopes()
		s.inheritArgumentAttrs()
		s.inheritResultAttrs()
	}
	s.hoistAllocas()
	if call.Op == llvm.OpInvoke {
		s.catchExceptions()
	}
	s.join()
	if b.Personality == nil {
		b.Personality = s.callee.Personality
	}
	b.Blocks[0].Instrs = append(s.slots, b.Blocks[0].Instrs...)
	b.edited = true
	b.Renumber()
	if b.replays {
		b.tidy()
	}
}

func (s *splice) named(in *llvm.Instr, name string) *llvm.Instr {
	in.Pos = s.call.Pos
	if !in.Typ.IsVoid() {
		in.Name = s.callee.Name + "." + name
	}
	return in
}

// pass returns the value of a parameter inside the callee.
func (s *splice) pass(i int) llvm.Value {
	v, attrs, name := s.call.Args[i], callsite.ArgumentAttrs(s.call, i), "arg"+strconv.Itoa(i+1)
	byval := attrs.Get(llvm.AttrByVal)
	if byval == nil {
		return s.checked(v, attrs, name, &s.entry)
	}
	if s.replays && attrs.Has(llvm.AttrAlign) && needsNoCopy(s.callee, i) {
		return v
	}
	dl := s.Parent.Layout
	slot := s.named(&llvm.Instr{Op: llvm.OpAlloca, Typ: v.Type(), ElemType: byval.Type, Align: dl.PreferredAlign(byval.Type)}, name)
	if s.isTarget {
		// The source's copy may be aligned better than is promised, but the target cannot count on that.
		slot.Align = dl.ABIAlign(byval.Type)
		s.checked(v, attrs.Without(llvm.AttrAlign), name, &s.entry)
	}
	if align := attrs.Get(llvm.AttrAlign); align != nil && (s.isTarget || align.Int > slot.Align) {
		slot.Align = align.Int
	}
	size := llvm.IntConst(llvm.IntType(64), new(big.Int).SetUint64(dl.AllocSize(byval.Type)))
	s.addSlot(slot)
	fill := intrinsicCall("memcpy", void(), slot, v, size, llvm.ZeroConst(llvm.IntType(1)))
	if align := attrs.Get(llvm.AttrAlign); align != nil {
		fill.Call.ArgAttrs[1] = llvm.Attrs{*align}
	}
	s.entry = append(s.entry, s.named(fill, ""))
	if s.isTarget {
		s.checked(slot, only(s.callee.Params[i].Attrs, llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull), name, &s.entry)
	}
	return slot
}

// needsNoCopy reports whether a function cannot tell a byval copy from the original: it writes neither, and does not look at the address.
// Nor may it call the copy invariant, which the original need not be.
func needsNoCopy(f *llvm.Function, param int) bool {
	return onlyReads(f) && !f.HasInstr(mayWriteOutside) && lists.All(pointerUses(f, f.Params[param]), func(u use) bool {
		isInvariant := u.in.Metadata.Get("invariant.load") != nil || u.in.Metadata.Get("invariant.group") != nil
		return !u.kept && u.mode&llvm.Write == 0 && u.in.Op != llvm.OpICmp && !isInvariant
	})
}

// valueAttrs are the attributes that constrain a value, rather than what is done with it.
var valueAttrs = []llvm.AttrKind{
	llvm.AttrNoUndef, llvm.AttrRange, llvm.AttrNonNull, llvm.AttrAlign, llvm.AttrNoFPClass, llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull,
}

func only(attrs llvm.Attrs, kinds ...llvm.AttrKind) llvm.Attrs {
	return lists.Filter(attrs, func(a llvm.Attr) bool { return slices.Contains(kinds, a.Kind) })
}

// checked applies attributes to a value, by a call that does nothing else. Under
// noundef a violation is undefined behaviour, so the value itself can go on.
func (s *splice) checked(v llvm.Value, attrs llvm.Attrs, name string, code *[]*llvm.Instr) llvm.Value {
	attrs = only(attrs, valueAttrs...)
	if def, ok := v.(*llvm.Instr); len(attrs) == 0 || s.replays ||
		ok && def.Op == llvm.OpAlloca && def.Typ.AddrSpace == 0 && len(attrs.Without(llvm.AttrNoUndef, llvm.AttrNonNull)) == 0 {
		return v
	}
	check := intrinsicCall("ssa.copy", v.Type(), v)
	if attrs.Has(llvm.AttrNoUndef) {
		check = intrinsicCall("donothing", void(), v)
	} else {
		v = check
	}
	check.Call.ArgAttrs[0] = attrs
	*code = append(*code, s.named(check, name))
	return v
}

func isCheck(in *llvm.Instr) bool {
	name := callsite.Intrinsic(in)
	return len(in.Args) == 1 && (name == "donothing" || name == "ssa.copy")
}

// withoutChecks returns a function that refines f.
func withoutChecks(f *llvm.Function) *llvm.Function {
	b := newBody(f)
	for in := range b.Instrs() {
		if isCheck(in) && !in.Typ.IsVoid() {
			b.replace(in, in.Args[0])
		}
	}
	b.remove(isCheck)
	return b.result()
}

func (s *splice) adaptInstructions() {
	origins := append(slices.Clone(s.origins[s.call]), s.callee)
	label := func(name string, slot int) string {
		if name == "" {
			return s.callee.Name + "." + strconv.Itoa(slot)
		}
		return name + ".i"
	}
	for _, block := range s.blocks {
		block.Name = label(block.Name, block.Slot)
		for _, in := range block.Instrs {
			if !in.Typ.IsVoid() {
				in.Name = label(in.Name, in.Slot)
			}
			if in.Call == nil {
				continue
			}
			// "tail" spoke of the callee's allocas, not of the caller's.
			s.origins[in] = origins
			if !s.call.Flags.Has(llvm.Tail) || len(s.slots) > 0 {
				in.Flags &^= llvm.Tail
			}
			if callsite.Has(s.call, llvm.AttrNoUnwind) && mayUnwind(in) {
				in.Call.Attrs = in.Call.Attrs.With(llvm.Attr{Kind: llvm.AttrNoUnwind})
			}
		}
	}
}

func (s *splice) hoistAllocas() {
	s.blocks[0].Instrs = slices.DeleteFunc(s.blocks[0].Instrs, func(in *llvm.Instr) bool {
		if in.Op != llvm.OpAlloca {
			return false
		}
		if slices.ContainsFunc(users(&llvm.Function{Blocks: s.blocks}, in), func(user *llvm.Instr) bool {
			return callsite.Intrinsic(user) == "lifetime.start"
		}) {
			s.slots = append(s.slots, in)
			if !s.replays {
				s.exit = append(s.exit, s.named(intrinsicCall("lifetime.end", void(), in), ""))
			}
		} else {
			s.addSlot(in)
		}
		return true
	})
}

// addSlot makes an alloca of the caller live for the length of the call.
func (s *splice) addSlot(slot *llvm.Instr) {
	s.slots = append(s.slots, slot)
	s.entry = append(s.entry, s.named(intrinsicCall("lifetime.start", void(), slot), ""))
	s.exit = append(s.exit, s.named(intrinsicCall("lifetime.end", void(), slot), ""))
}

func (s *splice) jump(to *llvm.Block) *llvm.Instr {
	return &llvm.Instr{Op: llvm.OpBr, Typ: void(), Blocks: []*llvm.Block{to}, Pos: s.call.Pos}
}

func redirectPhis(blocks []*llvm.Block, from, to *llvm.Block) {
	for _, block := range blocks {
		for _, phi := range block.Phis() {
			for i, pred := range phi.Blocks {
				if pred == from {
					phi.Blocks[i] = to
				}
			}
		}
	}
}

// join puts the callee's blocks between the two halves of the call's block.
func (s *splice) join() {
	head, first := s.call.Parent, s.blocks[0]
	at := slices.Index(head.Instrs, s.call)
	rest := slices.Clone(head.Instrs[at+1:])
	if s.call.Op == llvm.OpInvoke {
		rest = []*llvm.Instr{s.jump(s.call.Blocks[0])}
	}
	tail, result := s.gatherReturns()
	// LLVM moves noundef to a call whose result is returned at once, which means the same.
	if last, ok := result.(*llvm.Instr); ok && last.Op == llvm.OpCall && len(tail.Instrs) > 0 &&
		tail.Instrs[len(tail.Instrs)-1] == last && s.callee.RetAttrs.Has(llvm.AttrNoUndef) {
		last.Call.RetAttrs = last.Call.RetAttrs.With(llvm.Attr{Kind: llvm.AttrNoUndef})
	}
	if result != nil {
		result = s.checked(result, slices.Concat(s.callee.RetAttrs, s.call.Call.RetAttrs), "result", &s.exit)
	}
	if callsite.Has(s.call, llvm.AttrNoReturn) && !s.replays {
		s.exit = append(s.exit, s.named(intrinsicCall("assume", void(), llvm.ZeroConst(llvm.IntType(1))), ""))
	}
	tail.Instrs = slices.Concat(tail.Instrs, s.exit, rest)
	redirectPhis(tail.Succs(), head, tail)
	redirectPhis(first.Succs(), first, head)
	head.Instrs = slices.Concat(head.Instrs[:at], s.entry, first.Instrs)
	s.Blocks = slices.Insert(s.Blocks, head.Index+1, s.blocks[1:]...)
	if result != nil {
		s.replace(s.call, result)
	}
}

// gatherReturns returns the block, still without a terminator, in which the callee is left, and its result.
func (s *splice) gatherReturns() (tail *llvm.Block, result llvm.Value) {
	phi := s.named(&llvm.Instr{Op: llvm.OpPhi, Typ: s.call.Typ}, "value")
	for _, block := range s.blocks {
		if ret := block.Terminator(); ret.Op == llvm.OpRet {
			phi.Args, phi.Blocks = append(phi.Args, ret.Args...), append(phi.Blocks, block)
			block.Instrs = block.Instrs[:len(block.Instrs)-1]
		}
	}
	if len(phi.Blocks) == 1 {
		tail = phi.Blocks[0]
	} else {
		tail = &llvm.Block{Name: s.callee.Name + ".exit", Pos: s.call.Pos}
		s.blocks = append(s.blocks, tail)
		for _, block := range phi.Blocks {
			block.Instrs = append(block.Instrs, s.jump(tail))
		}
	}
	switch {
	case s.call.Typ.IsVoid():
		return tail, nil
	case len(phi.Args) == 0:
		return tail, poison(s.call.Typ)
	case len(phi.Args) == 1:
		return tail, phi.Args[0]
	}
	tail.Instrs = []*llvm.Instr{phi}
	return tail, phi
}
