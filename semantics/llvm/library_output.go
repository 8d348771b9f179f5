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
		"puts":    func(r *Run, in *llvm.Instr, args []Value) Value { return printer{r, in, args, stdout}.text(0, "\n") },
		"fputs":   func(r *Run, in *llvm.Instr, args []Value) Value { return printer{r, in, args, 1}.text(0, "") },
		"putchar": func(r *Run, in *llvm.Instr, args []Value) Value { return printer{r, in, args, stdout}.character(0) },
		"fputc":   func(r *Run, in *llvm.Instr, args []Value) Value { return printer{r, in, args, 1}.character(0) },
		"fwrite":  writeItems,
	}
}

// printer is a call that prints to the stream in one of its arguments, or to stdout if that is negative.
type printer struct {
	*Run
	in     *llvm.Instr
	args   []Value
	stream int
}

// constantText returns the bytes behind an argument: count of them, or those
// before a zero if count is negative.
func (p printer) constantText(arg int, count int) (string, bool) {
	t, l := p.in.Args[arg].Type(), p.args[arg][0]
	if !t.IsPointer() || !l.Poison.IsFalse() || !p.IsConstant(p.BlockOf(l)).IsTrue() {
		return "", false
	}
	var text []byte
	for i := 0; i != count; i++ {
		at := p.offsetBy(l, t, p.World.Address(uint64(i)))
		if i == maxScanned || !p.dereferenceable(at, t, p.World.Address(1)).IsTrue() {
			return "", false
		}
		c := p.Load(p.access(at, t, p.World.Address(1), 1, llvm.Read), llvm.IntType(8))[0]
		n, ok := c.Bits.Uint64()
		if !ok || !c.Poison.IsFalse() {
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
	return func(r *Run, in *llvm.Instr, args []Value) Value {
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

func writeItems(r *Run, in *llvm.Instr, args []Value) Value {
	p := printer{r, in, args, 3}
	size, sized := args[1][0].Bits.Uint64()
	count, counted := args[2][0].Bits.Uint64()
	if sized && counted && max(size, count) < maxScanned && args[1][0].Poison.IsFalse() && args[2][0].Poison.IsFalse() {
		if size*count == 0 {
			return p.nothing()
		}
		if text, ok := p.constantText(0, int(size*count)); ok {
			// The result counts items, so it depends on their size too.
			status := p.literal(text)[0].Bits
			return Value{r.Defined(r.Shared("items written", status.Sort(), status, r.B.BV(64, size)))}
		}
	}
	return r.opaqueCall(in, args)
}

// StreamUse is a call that shows a stream to be open between two events.
type StreamUse struct {
	Stream          Lane
	Reached, Events *smt.Term
}

// nothing is a call that prints no character. It is no event, but it needs an open stream.
func (p printer) nothing() Value {
	result := Value{p.Defined(p.B.BV(p.in.Typ.Bits, 0))}
	if p.stream < 0 {
		return result
	}
	stream := p.freezeUndef(p.args[p.stream])[0]
	p.Observer.PrintedNothing(StreamUse{stream, p.Path.Cond, p.Events.Value})
	return result
}

func (p printer) literal(text string) Value {
	switch len(text) {
	case 0:
		return p.nothing()
	case 1:
		return p.emit("a character", Argument{Value: Value{p.Defined(p.B.BV(8, uint64(text[0])))}, What: "the character"})
	}
	return p.emit(fmt.Sprintf("%q", text))
}

func (p printer) character(arg int) Value {
	l := p.args[arg][0]
	return p.emit("a character", Argument{Value: Value{{Bits: p.B.ZExt(l.Bits, 8), Poison: l.Poison}}, What: "the character"})
}

func (p printer) text(arg int, suffix string) Value {
	if text, ok := p.constantText(arg, -1); ok && text+suffix != "" {
		return p.literal(text + suffix)
	}
	p.accessArgument(p.in, p.args, arg, p.World.Address(1), llvm.Read)
	return p.emit(fmt.Sprintf("a string and %q", suffix), Argument{Value: p.args[arg], What: "the string", Uses: Uses{Access: llvm.Read}})
}

func (p printer) emit(what string, args ...Argument) Value {
	b := p.B
	c := &Interaction{Instr: p.in, What: "printing of " + what, Result: llvm.IntType(64), Args: slices.Clone(args)}
	c.Promises = Promises{Flags: NoUnwind | NoFree, Memory: only(llvm.ReadWrite)}.And(PromisesOf(p.in.Call.Attrs))
	if p.stream >= 0 {
		c.Args = append(c.Args, Argument{Value: p.args[p.stream], What: "the stream", Uses: Uses{Access: llvm.ReadWrite}})
	}
	c.Kind, c.Tail = fmt.Sprint(c.What, len(c.Args)), p.in.Flags&(llvm.Tail|llvm.MustTail) != 0
	p.ApproximateIf(b.True(), "output is compared call by call, not as a stream of characters")
	// Each function reports success in its own way.
	status := p.interact(c)[0].Bits
	return Value{p.Defined(p.Shared("result of "+p.in.Callee().Name, smt.BV(p.in.Typ.Bits), status))}
}
