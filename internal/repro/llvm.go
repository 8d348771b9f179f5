package repro

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

const llvmScript = `lli=${LLI:-$(command -v lli-22 || command -v lli || echo lli)}
printf 'source:'; "$lli" source-main.ll
printf 'target:'; "$lli" target-main.ll
`

func llvmProgram(pair assay.Pair, c *semantics.Counterexample) (*program, error) {
	w := newWorld(c)
	if err := observable(c, w); err != nil {
		return nil, err
	}
	var sides [2]*llvm.Function
	for i, f := range []assay.Function{pair.Source, pair.Target} {
		m, err := llvm.Parse(f.Module().Source())
		if err != nil {
			return nil, err
		}
		sides[i] = symbols.Extract(m, f.Name()).Func(f.Name())
		if len(c.Inputs) != len(sides[i].Params) {
			return nil, errors.New("the run depends on more than its arguments and memory")
		}
		if err := w.learn(sides[i], c.Inputs, []semantics.Trace{c.Source, c.Target}[i]); err != nil {
			return nil, err
		}
	}
	p := &program{files: map[string]string{}, script: llvmScript,
		needs: "LLVM's lli, on the PATH or in $LLI; clang -O0 can build each *-main.ll as well"}
	for i, name := range []string{"source-main.ll", "target-main.ll"} {
		var err error
		if p.files[name], err = withMain(sides[i], c.Inputs, w); err != nil {
			return nil, err
		}
	}
	for _, s := range slices.Concat(c.Source.Steps, c.Target.Steps) {
		if strings.Contains(s.Text, " undef") || strings.Contains(s.Text, "= freeze ") || isOpen(s.Value) || strings.Contains(s.Text, "ptr") {
			p.caveat = "A run picks its own addresses, NaNs and undefined values, and may pick some that hide the difference."
		}
	}
	return p, nil
}

// isOpen reports whether the spelling of a value holds poison or undef.
func isOpen(value string) bool {
	return strings.Contains(value, "poison") || strings.Contains(value, "undef")
}

// observable says why a machine, which has no poison and ignores undefined behaviour, would show nothing.
func observable(c *semantics.Counterexample, w *world) error {
	values := fmt.Sprint(c.Failure, c.Source.Outcome, c.Target.Outcome, c.Inputs, w.differs)
	switch {
	case c.Source.Undefined || c.Target.Undefined:
		return errors.New("the difference is undefined behaviour, which a run need not show")
	case isOpen(values):
		return errors.New("the difference rests on poison or undef, which a run cannot show")
	case !strings.Contains(c.Failure, "value differs") || !strings.HasPrefix(c.Source.Outcome, "returns") || !strings.HasPrefix(c.Target.Outcome, "returns"):
		return errors.New("the difference is not in a value of a run that returns")
	}
	return nil
}

// withMain returns a module for this machine that calls f and prints what can be seen of the call.
func withMain(f *llvm.Function, inputs []semantics.Binding, w *world) (string, error) {
	m := f.Parent
	if err := makeNative(m); err != nil {
		return "", err
	}
	main := &writer{world: w, module: m}
	added, err := w.setUp(m, main)
	args := make([]string, len(f.Params))
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = main.constant(f.Params[i].Typ, inputs[i].Value)
	}
	var stubs []string
	for _, g := range m.Funcs {
		if name := g.Name; !g.IsIntrinsic() && err == nil {
			// Under its own name it could clash with main, or with the C library.
			g.Name, g.Numbered, g.Linkage, g.Comdat = "checked."+name, false, llvm.LinkExternal, nil
			if g.IsDeclaration() {
				var stub string
				stub, err = w.stub(g, name)
				added, stubs = added+stub, append(stubs, g.Name)
			}
		}
	}
	if err != nil {
		return "", err
	}
	call := fmt.Sprintf("call %s %s %s(%s)", f.CallConv, f.Sig, f.Ref(), strings.Join(args, ", "))
	if f.Sig.Elem.IsVoid() {
		main.WriteString("  " + call + "\n")
	} else {
		err = main.print(f.Sig.Elem, main.define("%s", call))
	}
	if err = cmp.Or(err, w.showMemory(main)); err != nil {
		return "", err
	}
	main.put('\n')
	m.Funcs = slices.DeleteFunc(m.Funcs, func(g *llvm.Function) bool { return slices.Contains(stubs, g.Name) })
	runtime := strings.NewReplacer("TEXT", pointerTo(m, "[8 x i8]"), "CHAR", pointerTo(m, "i8")).Replace(llvmRuntime)
	return m.String() + "\n" + added + "\ndefine i32 @main() {\n" + main.String() + "  ret i32 0\n}\n" + runtime, nil
}

// llvmRuntime prints numbers. TEXT and CHAR stand for pointer types.
const llvmRuntime = `
@show.decimal = private constant [8 x i8] c" %lld\00\00\00"
@show.bits = private constant [8 x i8] c" 0x%llx\00"

define private void @show(i64 %value, i1 %isDecimal) {
  %either = select i1 %isDecimal, TEXT @show.decimal, TEXT @show.bits
  %format = bitcast TEXT %either to CHAR
  call i32 (CHAR, ...) @printf(CHAR %format, i64 %value)
  ret void
}

declare i32 @printf(CHAR, ...)
declare i32 @putchar(i32)
`

// makeNative takes the target out of a module, unless its meaning depends on one.
func makeNative(m *llvm.Module) error {
	if m.Layout.BigEndian || m.Layout.PointerBits(0) != 64 {
		return errors.New("the code is not for a little-endian 64-bit machine")
	}
	for _, g := range m.Globals {
		if g.Init == nil && g.Constant || !g.ValueType.Sized() {
			return fmt.Errorf("the content of %s is not known", g.Ref())
		} else if g.Init == nil {
			g.Init, g.Linkage = llvm.ZeroConst(g.ValueType), llvm.LinkExternal
		}
	}
	for _, f := range m.Funcs {
		f.Attrs = slices.DeleteFunc(slices.Clone(f.Attrs), func(a llvm.Attr) bool {
			return a.Key == "target-cpu" || a.Key == "target-features" || a.Key == "tune-cpu"
		})
	}
	m.Triple, m.Asm = "", nil
	m.Layout, _ = llvm.ParseDataLayout("") // the defaults always parse
	return nil
}
