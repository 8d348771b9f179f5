package repro

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// world is what a counterexample says about all that lies outside the functions.
type world struct {
	failure string
	objects [][]string          // rows of name, address, size and state
	differs []string            // the place and the type of memory that differs, if any does
	initial []content           // what the runs load before they store there
	results map[string][]string // what each function without a body returns, call by call
}

// content is a value in memory, as a counterexample spells it.
type content struct {
	place string
	typ   *llvm.Type
	value string
}

// maxObject bounds the size of an object that a program allocates.
const maxObject = 1 << 24

func newWorld(c *semantics.Counterexample) *world {
	w := &world{failure: c.Failure, results: map[string][]string{}}
	for _, t := range c.Tables {
		for _, row := range t.Rows {
			switch {
			case t.Kind == semantics.MemoryTable && t.Header[0] == "object":
				w.objects = append(w.objects, row.Cells)
			case t.Kind == semantics.MemoryTable && t.Header[0] == "place":
				w.differs = row.Cells
			}
		}
	}
	return w
}

// span is a range of bytes in an object.
type span struct {
	object   string
	from, to int64
}

// spanAt reads a pointer such as "obj1+4".
func spanAt(place string, size uint64) span {
	s := span{object: place}
	if i := strings.LastIndexAny(place, "+-"); i > 0 {
		if offset, err := strconv.ParseInt(place[i:], 10, 64); err == nil {
			s.object, s.from = place[:i], offset
		}
	}
	s.to = s.from + int64(size)
	return s
}

// learn follows a run of f, and notes what it takes from outside.
func (w *world) learn(f *llvm.Function, inputs []semantics.Binding, trace semantics.Trace) error {
	values, instrs, results := map[llvm.Value]string{}, map[ir.Pos]*llvm.Instr{}, map[string][]string{}
	for i, p := range f.Params {
		values[p] = inputs[i].Value
	}
	for in := range f.Instrs() {
		instrs[in.Pos] = in
	}
	placeOf := func(v llvm.Value) string {
		if g, ok := v.(*llvm.Global); ok {
			return g.Ref()
		}
		return values[v]
	}
	var written []span
	called := false
	for _, step := range trace.Steps {
		in := instrs[step.Pos]
		if in == nil {
			continue
		}
		switch callee := in.Callee(); {
		case in.Op == llvm.OpStore:
			written = append(written, spanAt(placeOf(in.Args[1]), f.Parent.Layout.StoreSize(in.Args[0].Type())))
		case in.Op == llvm.OpLoad:
			place := placeOf(in.Args[0])
			read := spanAt(place, f.Parent.Layout.StoreSize(in.Typ))
			if called || place == "" {
				return errors.New("the run loads what a call may have written, or from a constant address")
			}
			if !slices.ContainsFunc(written, func(s span) bool { return s.object == read.object && s.from < read.to && read.from < s.to }) {
				w.initial = append(w.initial, content{place, in.Typ, step.Value})
			}
		case callee != nil && callee.IsDeclaration() && !callee.IsIntrinsic() && in.Op == llvm.OpCall:
			called, results[callee.Name] = true, append(results[callee.Name], step.Value)
		case in.Op == llvm.OpAtomicRMW, in.Op == llvm.OpCmpXchg, strings.Contains(step.Text, "round.dynamic"),
			in.Call != nil && (callee == nil || !callee.IsIntrinsic() || takesPointer(in) && !strings.HasPrefix(callee.Name, "llvm.lifetime.")):
			return fmt.Errorf("assay cannot set up the surroundings of %s", step.Text)
		}
		values[in] = step.Value
	}
	for name, list := range results {
		if len(list) > len(w.results[name]) {
			w.results[name] = list
		}
	}
	return nil
}

func takesPointer(in *llvm.Instr) bool {
	return slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().Scalar().IsPointer() })
}

// pointer spells a place as a constant, given the module that holds the globals.
func (w *world) pointer(m *llvm.Module, place string) (string, error) {
	s := spanAt(place, 0)
	address, isAddress := strings.CutPrefix(place, "address ")
	switch n, err := strconv.ParseUint(address, 0, 64); {
	case m.TypedPointers:
	case place == "null":
		return place, nil
	case isAddress && err == nil:
		return fmt.Sprintf("inttoptr (i64 %d to ptr)", int64(n)), nil
	case slices.ContainsFunc(m.Globals, func(g *llvm.Global) bool { return g.Ref() == s.object }):
		return fmt.Sprintf("getelementptr (i8, ptr %s, i64 %d)", s.object, s.from), nil
	case slices.ContainsFunc(w.objects, func(row []string) bool { return row[0] == s.object }):
		return fmt.Sprintf("getelementptr (i8, ptr @outside.%s, i64 %d)", s.object, s.from), nil
	}
	return "", fmt.Errorf("assay cannot make the pointer %q", place)
}

// setUp writes the objects, and the stores that fill them and the globals.
func (w *world) setUp(m *llvm.Module, main *writer) (objects string, err error) {
	for _, row := range w.objects {
		if size, err := strconv.ParseUint(row[2], 10, 64); err != nil || size > maxObject {
			return "", fmt.Errorf("%s is too large to allocate", row[0])
		}
		objects += fmt.Sprintf("@outside.%s = global [%s x i8] zeroinitializer, align 4096\n", row[0], row[2])
	}
	for _, c := range w.initial {
		// The function fills its own stack slots, constants are as they are, and any bits serve for poison or undef.
		i := slices.IndexFunc(m.Globals, func(g *llvm.Global) bool { return g.Ref() == spanAt(c.place, 0).object })
		if strings.HasPrefix(c.place, "%") || i >= 0 && m.Globals[i].Constant || isOpen(c.value) {
			continue
		}
		at, err := w.pointer(m, c.place)
		value, bad := main.constant(c.typ, c.value)
		if err = errors.Join(err, bad); err != nil {
			return "", err
		}
		fmt.Fprintf(main, "  store %s, ptr %s, align 1\n", value, at)
	}
	return objects, nil
}

// showMemory prints the place in which the two sides differ, if there is one.
func (w *world) showMemory(out *writer) error {
	if w.differs == nil {
		return nil
	}
	at, err := w.pointer(out.module, w.differs[0])
	if err != nil {
		return err
	}
	typed, err := llvm.Parse(&ir.Source{Text: "@g = external global " + w.differs[1]})
	if err != nil {
		return errNotPrintable
	}
	t := typed.Globals[0].ValueType
	return out.print(t, out.define("load %s, ptr %s, align 1", t, at))
}

// stub defines a function that had no body. It prints its arguments, and returns what it did in the counterexample.
func (w *world) stub(f *llvm.Function, name string) (string, error) {
	out := &writer{world: w, module: f.Parent}
	for _, c := range []byte(" " + name + "(") {
		out.put(c)
	}
	params := make([]string, len(f.Sig.Fields))
	for i, t := range f.Sig.Fields {
		params[i] = fmt.Sprintf("%s %%a%d", t, i)
		if !t.Contains((*llvm.Type).IsPointer) {
			if err := out.print(t, fmt.Sprint("%a", i)); err != nil {
				return "", err
			}
		} else if strings.Contains(w.failure, fmt.Sprintf("argument %d of the call of @%s", i+1, name)) {
			return "", errNotPrintable
		}
	}
	if f.Sig.Variadic {
		params = append(params, "...")
	}
	out.put(' ', ')')
	if err := w.showMemory(out); err != nil {
		return "", err
	}
	counter, result, ret := fmt.Sprintf(`@"calls.%x"`, name), "void", f.Sig.Elem
	if !ret.IsVoid() {
		n := out.define("atomicrmw add %s %s, i32 1 monotonic", pointerTo(f.Parent, "i32"), counter)
		result = ret.String() + " zeroinitializer"
		for i, text := range w.results[name] {
			if value, err := out.constant(ret, text); err != nil {
				return "", err
			} else if !isOpen(text) {
				result = ret.String() + " " + out.define("select i1 %s, %s, %s", out.define("icmp eq i32 %s, %d", n, i), value, result)
			}
		}
	}
	return fmt.Sprintf("\n%s = global i32 0\n\ndefine %s %s %s(%s) {\n%s  ret %s\n}\n", counter, f.CallConv, ret, f.Ref(), strings.Join(params, ", "), out, result), nil
}

func pointerTo(m *llvm.Module, t string) string {
	if m.TypedPointers {
		return t + "*"
	}
	return "ptr"
}
