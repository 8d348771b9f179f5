package llvmir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// function writes the blocks. No check adds a block, since the runtime jumps out of a run that ends.
func (w *writer) function() {
	mode, _ := w.f.Attrs.Lookup("denormal-fp-math")
	mode32, _ := w.f.Attrs.Lookup("denormal-fp-math-f32")
	switch {
	case w.f.NumValues > mostInstrs:
		panic(beyond("too many values"))
	case w.layout.BigEndian:
		panic(beyond("a big-endian layout"))
	case mode+mode32 != "" || w.f.Attrs.Has(llvm.AttrNullPointerIsValid) || w.options.WholeModule:
		panic(beyond("an unusual mode"))
	case !w.f.Sig.Equal(w.source.Sig):
		panic(beyond("another signature"))
	}
	w.line("entry:")
	w.enter()
	w.line("br label %%b0")
	// A phi is a variable that the predecessors set.
	var slots strings.Builder
	graph := w.f.Graph()
	for _, index := range graph.Order() {
		b := w.f.Blocks[index]
		w.line("b%d:", index)
		if slices.ContainsFunc(graph.Preds(index), func(pred int) bool { return pred >= index }) {
			w.rt("step")
		}
		for _, phi := range b.Phis() {
			lanes := []lane{}
			for i, leaf := range w.leaves(phi.Typ) {
				fmt.Fprintf(&slots, "%%v%d.%d = alloca %s\n%%p%[1]d.%[2]d = alloca i1\n", phi.ID, i, leaf.typ)
				l := w.let(leaf.typ, "load %s, ptr %%v%d.%d", leaf.typ, phi.ID, i)
				lanes = append(lanes, w.fastMath(phi, w.poisonIf(l, w.let(boolean, "load i1, ptr %%p%d.%d", phi.ID, i).bits)))
			}
			w.values[phi] = lanes
		}
		for _, in := range b.Instrs[len(b.Phis()) : len(b.Instrs)-1] {
			w.values[in] = w.compute(in)
		}
		w.terminate(b.Terminator())
	}
	body := strings.Replace(w.text.String(), "entry:\n", "entry:\n"+slots.String(), 1)
	w.text.Reset()
	w.text.WriteString(body)
}

// enter draws the arguments as the source's attributes suggest, and applies the function's own.
func (w *writer) enter() {
	for i, p := range w.f.Params {
		attrs := w.source.Params[i].Attrs
		var lanes []lane
		if p.Typ.IsPointer() {
			var size uint64
			if copied := attrs.Get(llvm.AttrByVal); copied != nil {
				size = w.layout.AllocSize(copied.Type)
			}
			hidden := attrs.Has(llvm.AttrNoAlias) || size > 0
			address := w.rt("argument", i%32, hidden || access(attrs) != llvm.ReadWrite, hidden,
				attrs.Has(llvm.AttrDeadOnReturn) || attrs.Has(llvm.AttrDeadOnUnwind), size)
			lanes = []lane{w.convert(address, w.leaves(p.Typ)[0].typ, "")}
		} else {
			lanes = w.inputs(p.Typ, !w.options.NoPoisonInput)
		}
		w.values[p] = lanes
	}
	for _, p := range w.f.Params {
		if w.values[p] = w.constrain(w.values[p], p.Attrs); p.Typ.IsPointer() && access(p.Attrs) != llvm.ReadWrite {
			w.rt("restrict", w.values[p][0], int(access(p.Attrs)))
		}
	}
	w.rt("promise", promises(w.f.Attrs, nil, 0)...)
}

func (w *writer) inputs(t *llvm.Type, mayBePoison bool) (lanes []lane) {
	for _, leaf := range w.leaves(t) {
		lanes = append(lanes, w.gather(leaf.typ, func(_, bits int) lane {
			if leaf.pointer {
				return w.rt("pointer")
			}
			return w.poisonIf(w.rt("input", bits, fractionBits[leaf.typ.Kind], mayBePoison), w.ask("poisoned"))
		}))
	}
	return lanes
}

func (w *writer) terminate(in *llvm.Instr) {
	var condition lane
	switch in.Op {
	case llvm.OpRet:
		if len(in.Args) > 0 {
			result := w.constrain(w.operand(in.Args[0]), w.f.RetAttrs)
			for _, p := range w.f.Params {
				w.checkReturned(p.Attrs, w.values[p], result)
			}
			w.put(in.Args[0].Type(), result, int(llvm.ReadWrite))
		}
		w.rt("leave", false)
	case llvm.OpResume:
		w.rt("leave", true)
	case llvm.OpUnreachable:
		w.undefinedIf("true")
	case llvm.OpInvoke:
		var unwinds string
		w.values[in], unwinds = w.opaque(in)
		condition = bit(w.not(unwinds))
	case llvm.OpBr, llvm.OpSwitch:
		if len(in.Args) > 0 {
			condition = w.operand(in.Args[0])[0]
			w.undefinedIf(condition.poison)
		}
	default:
		panic(beyond(in.Op.String()))
	}
	for _, next := range in.Blocks {
		for _, phi := range next.Phis() {
			for i, l := range w.operand(phi.Incoming(in.Parent)) {
				w.line("store %s, ptr %%v%d.%d\nstore i1 %s, ptr %%p%[2]d.%[3]d", l, phi.ID, i, l.poison)
			}
		}
	}
	switch {
	case len(in.Blocks) == 0:
		w.line("unreachable")
	case len(in.Blocks) == 1:
		w.line("br label %%b%d", in.Blocks[0].Index)
	case in.Op == llvm.OpSwitch:
		var cases string
		for i, next := range in.Blocks[1:] {
			cases += fmt.Sprintf(" %s, label %%b%d", w.operand(in.Args[1+i])[0], next.Index)
		}
		w.line("switch %s, label %%b%d [%s ]", condition, in.Blocks[0].Index, cases)
	default:
		w.line("br %s, label %%b%d, label %%b%d", condition, in.Blocks[0].Index, in.Blocks[1].Index)
	}
}
