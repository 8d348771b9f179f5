package llvmir

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// access returns what may be done through a pointer, or by a function in the spelling before memory(...).
func access(attrs llvm.Attrs) llvm.ModRef {
	allowed := llvm.ReadWrite
	if attrs.Has(llvm.AttrReadOnly) || attrs.Has(llvm.AttrReadNone) {
		allowed &^= llvm.Write
	}
	if attrs.Has(llvm.AttrWriteOnly) || attrs.Has(llvm.AttrReadNone) {
		allowed &^= llvm.Read
	}
	return allowed
}

// The runtime's flags for promises.
const (
	noUnwind = 1 << iota
	willReturn
	noReturn
	tail
)

// promises spells what two lists of function attributes promise, as the runtime's struct promise does.
func promises(first, second llvm.Attrs, flags llvm.Flags) []any {
	attrs := slices.Concat(first, second)
	other, argument, inaccessible, never := access(attrs), access(attrs), access(attrs), 0
	for _, a := range attrs {
		switch a.Kind {
		case llvm.AttrMemory:
			other, argument, inaccessible = other&a.Memory[llvm.OtherMem], argument&a.Memory[llvm.ArgMem], inaccessible&a.Memory[llvm.InaccessibleMem]
		case llvm.AttrArgMemOnly:
			other, inaccessible = 0, 0
		case llvm.AttrInaccessibleMemOnly:
			other, argument = 0, 0
		case llvm.AttrInaccessibleMemOrArgMemOnly:
			other = 0
		case llvm.AttrNoUnwind:
			never |= noUnwind
		case llvm.AttrWillReturn:
			never |= willReturn
		case llvm.AttrNoReturn:
			never |= noReturn
		}
	}
	if flags&(llvm.Tail|llvm.MustTail) != 0 {
		never |= tail
	}
	return []any{int(other), int(argument), int(inaccessible), never}
}

// callAttrs returns the attributes of a call together with those of its callee.
func callAttrs(in *llvm.Instr) (declared, result llvm.Attrs, args []llvm.Attrs) {
	result, args = slices.Concat(in.Call.RetAttrs, metadataAttrs(in)), slices.Clone(in.Call.ArgAttrs)
	callee := in.Callee()
	if len(in.Call.Bundles) > 0 {
		panic(beyond("an operand bundle"))
	}
	if callee == nil {
		return nil, result, args
	}
	if !callee.Sig.Equal(in.Call.Sig) || callee.CallConv != in.Call.CallConv {
		panic(beyond("an unusual call"))
	}
	for i, p := range callee.Params {
		args[i] = slices.Concat(args[i], p.Attrs)
	}
	return callee.Attrs, slices.Concat(result, callee.RetAttrs), args
}

// put passes a value to a callee or the caller.
func (w *writer) put(t *llvm.Type, lanes []lane, allowed int) (words int) {
	for i, leaf := range w.leaves(t) {
		for _, piece := range w.split(lanes[i], word) {
			w.rt("put", piece, bit(piece.poison), map[bool]int{true: allowed}[leaf.pointer])
			words++
		}
	}
	return words
}

func (w *writer) checkReturned(attrs llvm.Attrs, arg, result []lane) {
	if attrs.Has(llvm.AttrReturned) && len(result) == 1 && len(arg) == 1 && result[0].typ.IsInt() {
		differs, poison := w.icmp("ne", arg[0], result[0].bits), w.or(arg[0].poison, result[0].poison)
		if w.isSource() {
			w.undefinedIf(differs, poison)
		} else {
			w.undefinedIf(w.and(differs, w.not(poison)))
		}
	}
}

// opaque calls a function of which only the attributes are known.
func (w *writer) opaque(in *llvm.Instr) (result []lane, unwinds string) {
	const capture = 4
	declared, resultAttrs, argAttrs := callAttrs(in)
	if resultAttrs.Has(llvm.AttrNoAlias) || declared.Has(llvm.AttrAllocKind) || declared.Has(llvm.AttrAllocSize) || strings.HasPrefix(in.Call.Callee.Ref(), "@_Zn") {
		panic(beyond("an allocator"))
	}
	if callee := in.Callee(); callee != nil {
		if w.hasBodies = w.hasBodies || !callee.IsDeclaration(); !slices.Contains(w.callees, callee.Name) {
			w.callees = append(w.callees, callee.Name)
		}
		w.line("call void @rt_opaque(ptr @name%d)", slices.Index(w.callees, callee.Name))
	}
	callee, args, words, returned := w.operand(in.Call.Callee)[0], w.operands(in), 0, -1
	w.undefinedIf(callee.poison)
	for i, attrs := range argAttrs {
		allowed := int(access(attrs))
		if attrs.Has(llvm.AttrByVal) {
			panic(beyond("an unusual call"))
		} else if w.isSource() && !attrs.Has(llvm.AttrNoCapture) && !attrs.Has(llvm.AttrCaptures) && access(attrs) == llvm.ReadWrite {
			allowed |= capture
		}
		if attrs.Has(llvm.AttrReturned) {
			returned = words
		}
		args[i] = w.constrain(args[i], attrs)
		words += w.put(in.Args[i].Type(), args[i], allowed)
	}
	unwinds = w.ask("call", slices.Concat([]any{callee}, promises(declared, in.Call.Attrs, in.Flags), []any{returned, in.Op == llvm.OpInvoke})...)
	result = w.inputs(in.Typ, true)
	for i, l := range result {
		result[i] = w.fastMath(in, l, slices.Concat(args...)...)
	}
	for i, attrs := range argAttrs {
		w.checkReturned(attrs, args[i], result)
	}
	return w.constrain(result, resultAttrs), unwinds
}
