package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// Compilers trade one output function for another. Each call that prints a
// constant text, one character or one line is therefore the same kind of event,
// whichever function it uses.

func outputModels() map[string]intrinsic {
	const stdout = -1
	return map[string]intrinsic{
		"printf": formatted(stdout, 0), "fprintf": formatted(0, 1),
		"puts":    func(r *Run, in *llvm.Instr, args []value) value { return printer{r, in, args, stdout}.text(0, "\n") },
		"fputs":   func(r *Run, in *llvm.Instr, args []value) value { return printer{r, in, args, 1}.text(0, "") },
		"putchar": func(r *Run, in *llvm.Instr, args []value) value { return printer{r, in, args, stdout}.character(0) },
		"fputc":   func(r *Run, in *llvm.Instr, args []value) value { return printer{r, in, args, 1}.character(0) },
		"fwrite":  writeItems,
	}
}

// printer is a call that prints to the stream in one of its arguments, or to stdout if that is negative.
type printer struct {
	*Run
	in     *llvm.Instr
	args   []value
	stream int
}

// constantText returns the bytes behind an argument: count of them, or those
// before a zero if count is negative.
func (p printer) constantText(arg int, count int) (string, bool) {
	t, l := p.in.Args[arg].Type(), p.args[arg][0]
	if !t.IsPointer() || !l.poison.IsFalse() || !p.isConstant(p.blockOf(l)).IsTrue() {
		return "", false
	}
	var text []byte
	for i := 0; i != count; i++ {
		at := p.offsetBy(l, t, p.world.Address(uint64(i)))
		if i == maxScanned || !p.dereferenceable(at, t, p.world.Address(1)).IsTrue() {
			return "", false
		}
		c := p.load(p.access(at, t, p.world.Address(1), 1, llvm.Read), llvm.IntType(8))[0]
		n, ok := c.bits.Uint64()
		if !ok || !c.poison.IsFalse() {
			return "", false
		}
		if n == 0 && count < 0 {
			break
		}
		text = append(text, byte(n))
	}
	return string(text), true
}

func formatted(stream, format int) intrinsic {
	return func(r *Run, in *llvm.Instr, args []value) value {
		p := printer{r, in, args, stream}
		text, ok := p.constantText(format, -1)
		operand := func(is func(*llvm.Type) bool) bool { return len(args) == format+2 && is(in.Args[format+1].Type()) }
		switch {
		case ok && !strings.Contains(text, "%"):
			return p.literal(text)
		case text == "%c" && operand((*llvm.Type).IsInt):
			return p.character(format + 1)
		case (text == "%s" || text == "%s\n") && operand((*llvm.Type).IsPointer):
			return p.text(format+1, text[2:])
		}
		return r.opaqueCall(in, args)
	}
}

func writeItems(r *Run, in *llvm.Instr, args []value) value {
	p := printer{r, in, args, 3}
	size, sized := args[1][0].bits.Uint64()
	count, counted := args[2][0].bits.Uint64()
	if sized && counted && max(size, count) < maxScanned && args[1][0].poison.IsFalse() && args[2][0].poison.IsFalse() {
		if size*count == 0 {
			return p.nothing()
		}
		if text, ok := p.constantText(0, int(size*count)); ok {
			// The result counts items, so it depends on their size too.
			status := p.literal(text)[0].bits
			return value{r.defined(r.shared("items written", status.Sort(), status, r.b.BV(64, size)))}
		}
	}
	return r.opaqueCall(in, args)
}

// streamUse is a call that shows a stream to be open between two events.
type streamUse struct {
	stream          lane
	reached, events *smt.Term
}

// nothing is a call that prints no character. It is no event, but it needs an open stream.
func (p printer) nothing() value {
	result := value{p.defined(p.b.BV(p.in.Typ.Bits, 0))}
	if p.stream < 0 {
		return result
	}
	stream := p.freezeUndef(p.args[p.stream])[0]
	p.observer.PrintedNothing(streamUse{stream, p.path.cond, p.events.value})
	return result
}

func (p printer) literal(text string) value {
	switch len(text) {
	case 0:
		return p.nothing()
	case 1:
		return p.emit("a character", argument{value: value{p.defined(p.b.BV(8, uint64(text[0])))}, what: "the character"})
	}
	return p.emit(fmt.Sprintf("%q", text))
}

func (p printer) character(arg int) value {
	l := p.args[arg][0]
	return p.emit("a character", argument{value: value{{bits: p.b.ZExt(l.bits, 8), poison: l.poison}}, what: "the character"})
}

func (p printer) text(arg int, suffix string) value {
	if text, ok := p.constantText(arg, -1); ok && text+suffix != "" {
		return p.literal(text + suffix)
	}
	p.accessArgument(p.in, p.args, arg, p.world.Address(1), llvm.Read)
	return p.emit(fmt.Sprintf("a string and %q", suffix), argument{value: p.args[arg], what: "the string", uses: uses{access: llvm.Read}})
}

func (p printer) emit(what string, args ...argument) value {
	b := p.b
	c := &interaction{instr: p.in, what: "printing of " + what, result: llvm.IntType(64), args: slices.Clone(args)}
	c.promises = promises{flags: noUnwind | noFree, memory: only(llvm.ReadWrite)}.and(promisesOf(p.in.Call.Attrs))
	if p.stream >= 0 {
		c.args = append(c.args, argument{value: p.args[p.stream], what: "the stream", uses: uses{access: llvm.ReadWrite}})
	}
	c.kind, c.tail = fmt.Sprint(c.what, len(c.args)), p.in.Flags&(llvm.Tail|llvm.MustTail) != 0
	p.approximateIf(b.True(), "output is compared call by call, not as a stream of characters")
	// Each function reports success in its own way.
	status := p.interact(c)[0].bits
	return value{p.defined(p.shared("result of "+p.in.Callee().Name, smt.BV(p.in.Typ.Bits), status))}
}
