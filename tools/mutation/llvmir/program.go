package llvmir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/llvm"
)

// program is what the instrumented functions of one case share.
type program struct {
	options   assay.Options
	source    *llvm.Function // the first to be instrumented
	slots     map[string]int // of globals and allocations, by name
	globals   []*llvm.Global
	setup     strings.Builder // creates the globals
	callees   []string
	hasBodies bool     // a callee is defined, but is run as if it were opaque
	constants []uint64 // worth trying as inputs
}

// beyond says what the instrumentation has no meaning for.
type beyond string

// Bounds that keep a program quick to compile. Slots below firstSlot are the runtime's.
const mostLanes, mostInstrs, firstSlot = 128, 400, 64

func (p *program) slot(name string) int {
	if _, ok := p.slots[name]; !ok {
		p.slots[name] = firstSlot + len(p.slots)
	}
	return p.slots[name]
}

// instrument returns the body of a function that runs f on the runtime's inputs.
func (p *program) instrument(f *llvm.Function) (body string, why beyond) {
	defer func() {
		if r := recover(); r != nil {
			var ours bool
			if why, ours = r.(beyond); !ours {
				panic(r)
			}
		}
	}()
	if p.source == nil {
		p.source = f
	}
	w := &writer{program: p, f: f, layout: f.Parent.Layout, text: &strings.Builder{}, values: map[llvm.Value][]lane{}}
	w.function()
	w.createGlobals()
	return w.text.String(), ""
}

// runtimeFunctions gives the number of arguments of each function of the runtime. All are 64 bits wide.
var runtimeFunctions = map[string]int{
	"undefined": 1, "loosen": 1, "step": 0, "poisoned": 0, "input": 3, "choose": 3, "address": 1, "global": 3, "seal": 1,
	"argument": 5, "pointer": 0, "restrict": 2, "promise": 4, "allocate": 5, "lifetime": 2, "free": 1, "dereferenceable": 2,
	"misaligned": 2, "check": 4, "load": 2, "store": 4, "publish": 2, "set": 4, "move": 4, "advance": 8, "put": 3, "leave": 1, "call": 7,
	"search": 5, "length": 2, "order": 4, "observe": 1,
}

// text returns a module that compares the first body with each other.
func (p *program) text(bodies []string, seed uint64) string {
	var out strings.Builder
	for name, arity := range runtimeFunctions {
		fmt.Fprintf(&out, "declare i64 @rt_%s(%s)\n", name, strings.Join(slices.Repeat([]string{"i64"}, arity), ", "))
	}
	for i, name := range p.callees {
		fmt.Fprintf(&out, "@name%d = private constant [%d x i8] c\"", i, len(name)+1)
		for _, c := range append([]byte(name), 0) {
			fmt.Fprintf(&out, "\\%02X", c)
		}
		out.WriteString("\"\n")
	}
	var targets, pool []string
	for i, body := range bodies {
		fmt.Fprintf(&out, "define internal void @f%d() {\n%s}\n", i, body)
		targets = append(targets, fmt.Sprint("ptr @f", i))
	}
	for _, c := range p.constants {
		pool = append(pool, fmt.Sprint("i64 ", c))
	}
	fmt.Fprintf(&out, `@targets = private constant [%[1]d x ptr] [%[2]s]
@pool = private constant [%[3]d x i64] [%[4]s]
declare void @rt_opaque(ptr)
declare void @rt_compare(ptr, ptr, ptr, i64, ptr, i64, i64)
define internal void @setup() {
%[5]sret void
}
define i32 @main() {
call void @rt_compare(ptr @setup, ptr @f0, ptr @targets, i64 %[1]d, ptr @pool, i64 %[3]d, i64 %[6]d)
ret i32 0
}
`, len(targets)-1, strings.Join(targets[1:], ", "), len(pool), strings.Join(pool, ", "), p.setup.String(), seed)
	return out.String()
}

// createGlobals adds to the setup the globals that w named first. Those that their initialisers name follow.
func (w *writer) createGlobals() {
	s := &writer{program: w.program, f: w.source, layout: w.layout, text: &strings.Builder{}, temporaries: w.setup.Len(), named: w.named}
	var created []*llvm.Global
	for i := 0; i < len(s.named); i++ {
		g := s.named[i]
		if slices.ContainsFunc(slices.Concat(w.globals, created), func(h *llvm.Global) bool { return h.Name == g.Name }) {
			continue
		}
		align := max(g.Align, 1)
		if original := w.source.Parent.Global(g.Name); original != nil {
			g = original
		}
		if g.Kind != llvm.GlobalVariable || !g.ValueType.Sized() || g.Linkage == llvm.LinkExternWeak || g.ValueType.HasScalable() {
			panic(beyond("an unusual global"))
		}
		if g.Align == 0 {
			align = max(align, w.layout.PreferredAlign(g.ValueType))
		}
		created = append(created, g)
		s.rt("global", s.slot("@"+g.Name), w.layout.AllocSize(g.ValueType), max(align, g.Align))
		if address := s.operand(g)[0]; g.Constant {
			if g.Init != nil && !g.Linkage.IsInterposable() {
				s.write(address, g.ValueType, s.operand(g.Init))
			}
			s.rt("seal", address)
		}
	}
	w.globals = append(w.globals, created...)
	w.setup.WriteString(s.text.String())
}
