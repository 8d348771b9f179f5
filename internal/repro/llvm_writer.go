package repro

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

var errNotPrintable = errors.New("a value to be shown is a pointer, or has no fixed size")

// shape returns the number of members of a type and its brackets, or no brackets.
func shape(t *llvm.Type) (count int, open, closing string) {
	switch {
	case t.Kind == llvm.TypeVector && !t.Scalable:
		return int(t.Len), "<", ">"
	case t.Kind == llvm.TypeArray:
		return int(t.Len), "[", "]"
	case t.Kind == llvm.TypeStruct && t.Packed:
		return len(t.Fields), "<{", "}>"
	case t.Kind == llvm.TypeStruct:
		return len(t.Fields), "{", "}"
	}
	return 0, "", ""
}

// writer writes the instructions of a function that prints.
type writer struct {
	strings.Builder
	world  *world
	module *llvm.Module
	values int
}

func (w *writer) define(format string, args ...any) string {
	w.values++
	name := fmt.Sprintf("%%v%d", w.values)
	fmt.Fprintf(w, "  %s = %s\n", name, fmt.Sprintf(format, args...))
	return name
}

func (w *writer) print(t *llvm.Type, value string) error {
	if t.IsInt() || t.IsFloat() {
		w.printScalar(t, value)
		return nil
	}
	count, open, _ := shape(t)
	if open == "" {
		return errNotPrintable
	}
	extract := "extractvalue %s %s, %d"
	if t.IsVector() {
		extract = "extractelement %s %s, i32 %d"
	}
	for i := range count {
		if err := w.print(t.Member(uint64(i)), w.define(extract, t, value, i)); err != nil {
			return err
		}
	}
	return nil
}

// printScalar prints a small integer in decimal, and anything else as words of bits, highest first.
func (w *writer) printScalar(t *llvm.Type, value string) {
	layout, _ := llvm.ParseDataLayout("")
	bits := int(layout.SizeInBits(t))
	decimal, words, widen := t.IsInt() && bits <= 64, (bits+63)/64, "zext"
	if t.IsFloat() {
		value = w.define("bitcast %s %s to i%d", t, value, bits)
	} else if decimal && bits > 1 {
		widen = "sext"
	}
	if bits < 64*words {
		value = w.define("%s i%d %s to i%d", widen, bits, value, 64*words)
	}
	for i := words - 1; i >= 0; i-- {
		word := value
		if words > 1 {
			word = w.define("trunc i%d %s to i64", 64*words, w.define("lshr i%d %s, %d", 64*words, value, 64*i))
		}
		fmt.Fprintf(w, "  call void @show(i64 %s, i1 %t)\n", word, decimal)
	}
}

func (w *writer) put(text ...byte) {
	for _, c := range text {
		fmt.Fprintf(w, "  call i32 @putchar(i32 %d)\n", c)
	}
}

// constant spells a value of a counterexample as a constant with its type.
func (w *writer) constant(t *llvm.Type, value string) (string, error) {
	lanes := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("<>[]{},", r) })
	lanes = slices.DeleteFunc(lanes, func(lane string) bool { return lane == " " })
	return w.takeConstant(t, &lanes)
}

func (w *writer) takeConstant(t *llvm.Type, lanes *[]string) (text string, err error) {
	count, open, closing := shape(t)
	if open == "" {
		if len(*lanes) == 0 || t.IsVector() || t.AddrSpace != 0 {
			return "", fmt.Errorf("assay cannot make a value of type %s", t)
		}
		text, *lanes = strings.TrimSpace((*lanes)[0]), (*lanes)[1:]
		if t.IsPointer() && !isOpen(text) {
			text, err = w.world.pointer(w.module, text)
		}
		return t.String() + " " + text, err
	}
	members := make([]string, count)
	for i := 0; i < count && err == nil; i++ {
		members[i], err = w.takeConstant(t.Member(uint64(i)), lanes)
	}
	return t.String() + " " + open + strings.Join(members, ", ") + closing, err
}
