package llvmir

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

func (w *writer) alloca(in *llvm.Instr, count [][]lane) []lane {
	if in.ElemType.HasScalable() {
		panic(beyond("an unusual type"))
	}
	size := number(word, w.layout.AllocSize(in.ElemType))
	if len(count) > 0 {
		w.undefinedIf(count[0][0].poison)
		n := w.convert(count[0][0], word, "zext")
		size = w.binary("mul", size, w.let(word, "call i64 @llvm.umin(%s, i64 65536)", n))
	}
	startsDead := false
	for user := range w.f.Instrs() {
		startsDead = startsDead || user.Callee() != nil && user.Callee().Intrinsic() == "lifetime.start" && slices.Contains(user.Args, llvm.Value(in))
	}
	align := in.Align
	if align == 0 {
		align = w.layout.PreferredAlign(in.ElemType)
	}
	return w.allocate(in, size, align, false, startsDead)
}

// allocate gives the allocations of both sides that have one name the same address.
func (w *writer) allocate(in *llvm.Instr, size lane, align uint64, heap, dead bool) []lane {
	return []lane{w.convert(w.rt("allocate", w.slot(in.Ref()), size, align, heap, dead), w.leaves(in.Typ)[0].typ, "")}
}

func (w *writer) check(address lane, in *llvm.Instr, t *llvm.Type, how llvm.ModRef) {
	w.undefinedIf(address.poison)
	w.rt("check", address, w.layout.StoreSize(t), w.layout.AccessAlign(in), int(how))
	if in.Flags.Has(llvm.Volatile) { // as a call that sees only its address
		w.rt("put", address, false, 0)
		w.rt("call", int(how), 0, 0, int(llvm.ReadWrite), noUnwind|willReturn, -1, false)
	}
}

func (w *writer) at(address lane, leaf leaf, bit int) lane {
	if leaf.offset%8 != 0 {
		panic(beyond("lanes that share a byte"))
	}
	if offset := int(leaf.offset) + bit; offset > 0 {
		return w.binary("add", address, number(address.typ, offset/8))
	}
	return address
}

func (w *writer) read(address lane, leaf leaf) lane {
	return w.gather(leaf.typ, func(at, bits int) lane {
		return w.poisonIf(w.rt("load", w.at(address, leaf, at), (bits+7)/8), w.ask("poisoned"))
	})
}

func (w *writer) load(in *llvm.Instr, address lane) (lanes []lane) {
	leaves := w.leaves(in.Typ)
	w.check(address, in, in.Typ, llvm.Read)
	for _, leaf := range leaves {
		lanes = append(lanes, w.read(address, leaf))
	}
	return w.constrain(lanes, metadataAttrs(in))
}

func (w *writer) write(address lane, t *llvm.Type, lanes []lane) {
	if t.IsAggregate() && w.isSource() { // padding becomes undef
		w.rt("set", address, 0, true, w.layout.StoreSize(t))
	}
	for i, leaf := range w.leaves(t) {
		for j, piece := range w.split(lanes[i], word) {
			w.rt("store", w.at(address, leaf, 64*j), (min(64, leaf.typ.Bits-64*j)+7)/8, piece, bit(piece.poison))
		}
		if leaf.typ.Bits%8 != 0 { // the spare bits are open
			w.loosenIf(func() string { return "true" })
		}
		if leaf.pointer {
			w.rt("publish", lanes[i], address)
		}
	}
}

// offset is getelementptr.
func (w *writer) offset(in *llvm.Instr, x []lane) lane {
	if in.ElemType.HasScalable() {
		panic(beyond("an unusual type"))
	}
	address, t := x[0], in.ElemType
	inBounds, signed, unsigned := in.Flags.Has(llvm.InBounds), in.Flags.Has(llvm.NUSW), in.Flags.Has(llvm.NUW)
	for i, index := range x[1:] {
		scale := uint64(1)
		if field, _ := llvm.FieldIndex(in.Args[1+i]); i > 0 && t.Kind == llvm.TypeStruct {
			index, t = number(word, w.layout.FieldOffset(t, field)), t.Fields[field]
		} else if i > 0 {
			t = t.Elem
			scale = w.layout.AllocSize(t)
		} else {
			scale = w.layout.AllocSize(t)
		}
		narrow := w.convert(index, address.typ, "sext")
		if index.typ.Bits > address.typ.Bits && (inBounds || signed) {
			address = w.poisonIf(address, w.icmp("ne", w.convert(narrow, index.typ, "sext"), index.bits))
		}
		if index.typ.Bits > address.typ.Bits && unsigned {
			address = w.poisonIf(address, w.icmp("ne", w.convert(narrow, index.typ, "zext"), index.bits))
		}
		next := w.rt("advance", x[0], address, w.convert(narrow, word, "sext"), scale, address.typ.Bits, inBounds, signed, unsigned)
		address = w.poisonIf(w.convert(next, address.typ, ""), address.poison, w.ask("poisoned"))
	}
	return address
}

// metadataAttrs returns the attributes that say what an instruction's metadata says of its result.
func metadataAttrs(in *llvm.Instr) (attrs llvm.Attrs) {
	for _, kind := range []llvm.AttrKind{llvm.AttrRange, llvm.AttrNonNull, llvm.AttrNoUndef, llvm.AttrAlign, llvm.AttrDereferenceable, llvm.AttrDereferenceableOrNull} {
		node := in.Metadata.Get(kind.String())
		if node == nil {
			continue
		}
		a := llvm.Attr{Kind: kind}
		for group := range slices.Chunk(node.Elems, 2) {
			if a.Int = group[0].Int().Int.Uint64(); len(group) == 2 {
				a.Ranges = append(a.Ranges, llvm.Range{Lo: group[0].Int().Int, Hi: group[1].Int().Int})
			}
		}
		attrs = append(attrs, a)
	}
	return attrs
}

// constrain applies the attributes of a value.
func (w *writer) constrain(lanes []lane, attrs llvm.Attrs) []lane {
	for i, l := range lanes {
		for _, a := range attrs {
			switch a.Kind {
			case llvm.AttrNonNull:
				l = w.poisonIf(l, w.icmp("eq", l, 0))
			case llvm.AttrAlign:
				l = w.poisonIf(l, w.ask("misaligned", l, a.Int))
			case llvm.AttrNoFPClass:
				l = w.poisonIf(l, w.inClass(l, a.FPClass))
			case llvm.AttrRange:
				inside := "false"
				for _, r := range a.Ranges {
					w.suggest(r.Lo)
					w.suggest(r.Hi)
					size := llvm.IntConst(l.typ, new(big.Int).Sub(r.Hi, r.Lo))
					inside = w.or(inside, w.icmp("ult", w.binary("sub", l, number(l.typ, r.Lo)), size.Ref()))
				}
				l = w.poisonIf(l, w.not(inside))
			}
		}
		for _, a := range attrs {
			switch a.Kind {
			case llvm.AttrNoUndef:
				w.undefinedIf(l.poison)
			case llvm.AttrDereferenceable:
				w.undefinedIf(l.poison, w.not(w.ask("dereferenceable", l, a.Int)))
			case llvm.AttrDereferenceableOrNull:
				w.undefinedIf(l.poison, w.and(w.icmp("ne", l, 0), w.not(w.ask("dereferenceable", l, a.Int))))
			}
		}
		lanes[i] = l
	}
	return lanes
}
