package region

import (
	"slices"
	"strconv"

	"github.com/assay-tv/assay/ir/llvm"
)

// This file writes what surrounds the code of an excerpt that has memory: its allocas, and the calls that show how it ends.

// cannotRestate reports whether it would show if the target ran a load of a claim again.
func (d *draft) cannotRestate(x *expr) bool {
	if !x.is(llvm.OpLoad) {
		return false
	}
	sanitizers := []llvm.AttrKind{llvm.AttrSanitizeAddress, llvm.AttrSanitizeHWAddress, llvm.AttrSanitizeThread}
	isOdd := func(t *llvm.Type) bool { return !t.IsAggregate() && d.src.Parent.Layout.SizeInBits(t)%8 != 0 }
	return !d.objectOf(x.args[0]).isSlot() && (slices.ContainsFunc(sanitizers, d.tgt.Attrs.Has) || x.typ.Contains(isOdd))
}

// hasOtherStack reports whether a callee could reach a part of the frame that the excerpt does not name.
func (d *draft) hasOtherStack() bool {
	for _, o := range d.objects {
		if o.alloca(source) != nil && o.hasEscaped(d.at.region) && !slices.Contains(d.named, o) {
			return true
		}
	}
	return d.tgt.Sig.Variadic || slices.ContainsFunc(d.tgt.Params, isOnStack) ||
		d.tgt.HasInstr(func(in *llvm.Instr) bool { return in.Op == llvm.OpAlloca && !isFixedAlloca(in) })
}

// isOnStack reports whether a parameter points to a part of the function's own frame.
func isOnStack(p *llvm.Param) bool {
	return p.Attrs.Has(llvm.AttrByVal) || p.Attrs.Has(llvm.AttrInAlloca) || p.Attrs.Has(llvm.AttrPreallocated)
}

// allocate writes the allocas of the prelude, and returns those whose bytes must agree at an exit.
func (d *draft) allocate(needsStack bool) (compared []llvm.Value) {
	var escaped []llvm.Value
	defer d.allowBare()
	for _, o := range d.named {
		like := o.alloca(source)
		if !o.isSlot() {
			like = o.alloca(target)
		}
		in := d.emit(d.instr(like))
		d.values[o.expr] = in
		if !o.isSlot() {
			compared = append(compared, in)
		}
		if o.hasEscaped(d.at.region) {
			escaped = append(escaped, d.withRole(Escaped, in))
		} else if !o.neverEscapes() {
			d.withRole(EscapesLater, in)
		}
	}
	if !d.isResumed && !needsStack {
		return compared
	}
	if needsStack {
		oneByte := &llvm.Instr{Op: llvm.OpAlloca, Typ: llvm.PointerType(0), ElemType: llvm.IntType(8), Align: 1}
		escaped = append(escaped, d.emit(d.withRole(Escaped, d.instr(oneByte, integer(llvm.IntType(8), 1)))))
	}
	if len(d.code) == 0 {
		return compared
	}
	d.Roles[d.emit(d.call("llvm.fake.use", nil, void(), escaped...))] = Resumed
	for _, x := range d.inputs {
		param, _ := x.value.(*llvm.Param)
		if len(escaped) > 0 && (x.kind != fixed || param != nil && isOnStack(param)) && x.typ.Contains((*llvm.Type).IsPointer) {
			in := d.emit(d.call("llvm.ssa.copy", nil, x.typ, d.values[x]))
			d.Roles[in], d.values[x] = Anywhere, in
		}
	}
	return compared
}

// close gives a function its blocks.
func (d *draft) close(f *llvm.Function, blocks []*llvm.Block) {
	f.Blocks = blocks
	// An alloca starts dead, and can be read while it is, if it has lifetime markers anywhere. So they go where they never run.
	d.code = nil
	for _, o := range d.named {
		for _, name := range o.markers[source].names() {
			d.emit(d.call(name, nil, void(), d.values[o.expr]))
		}
	}
	if len(d.code) > 0 {
		f.Blocks = append(f.Blocks, &llvm.Block{Name: "markers", Instrs: append(d.code, &llvm.Instr{Op: llvm.OpUnreachable, Typ: void()})})
	}
	f.Renumber()
}

func (m markers) names() (names []string) {
	if m.start {
		names = append(names, "llvm.lifetime.start")
	}
	if m.end {
		names = append(names, "llvm.lifetime.end")
	}
	return names
}

// markerAttrs are those of a function that is called as an event, and does nothing but look at memory.
func markerAttrs(access llvm.ModRef) llvm.Attrs {
	var effects llvm.MemoryEffects
	for location := range effects {
		effects[location] = access
	}
	effects[llvm.InaccessibleMem] = llvm.ReadWrite
	return llvm.Attrs{{Kind: llvm.AttrNoUnwind}, {Kind: llvm.AttrWillReturn}, {Kind: llvm.AttrNoFree}, {Kind: llvm.AttrNoSync},
		{Kind: llvm.AttrMemory, Memory: effects}}
}

// exitMarker returns a call that shows some values, and all memory: that which the outside can reach, and that of some allocas.
func (d *draft) exitMarker(exit int, values, allocas []llvm.Value) *llvm.Instr {
	call := d.call("region.exit"+strconv.Itoa(exit), markerAttrs(llvm.Read), void(), slices.Concat(values, allocas)...)
	for i := range allocas {
		call.Call.ArgAttrs[len(values)+i] = llvm.Attrs{{Kind: llvm.AttrCaptures}}
	}
	return call
}

// returnMarker returns a call that shows the function's result, if it has one.
func (d *draft) returnMarker(result []llvm.Value) *llvm.Instr {
	call := d.call("region.return", markerAttrs(llvm.NoAccess), void(), result...)
	if len(result) > 0 {
		call.Call.ArgAttrs[0] = slices.DeleteFunc(slices.Clone(d.modules[d.side].RetAttrs), func(a llvm.Attr) bool {
			return !slices.Contains(ValueAttrs(), a.Kind) && a.Kind != llvm.AttrDereferenceable && a.Kind != llvm.AttrDereferenceableOrNull
		})
	}
	return call
}

// copyInstr returns a copy of an instruction whose operands can be replaced.
func (d *draft) copyInstr(original *llvm.Instr) *llvm.Instr {
	in := d.instr(original, slices.Clone(original.Args)...)
	if in.Call != nil {
		call := *in.Call
		call.Bundles = slices.Clone(call.Bundles)
		for i, bundle := range call.Bundles {
			call.Bundles[i].Args = slices.Clone(bundle.Args)
		}
		in.Call = &call
	}
	if original.Op == llvm.OpPtrToInt && d.modules[d.side].isOnlyCompared(original) {
		d.withRole(Comparing, in)
	} else if original.Op == llvm.OpPtrToInt {
		d.withRole(Exposing, in)
	}
	d.Originals[in], d.unspelled = original, append(d.unspelled, d.Context(original)+";"...)
	return in
}

// probe returns an instruction that computes a part of a claim at an exit.
func (d *draft) probe(x *expr, args []llvm.Value) *llvm.Instr {
	in := d.restated(x, args)
	if x.op.class == partial {
		d.withRole(Probe, in)
		if tag := d.typeTag(x); tag != nil {
			d.Originals[in], in.Name = x.op.Instr, d.newName("probe"+d.NodeName(source, tag)+".")
		}
	}
	return in
}
