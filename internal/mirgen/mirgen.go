// Package mirgen writes small machine functions around vector pseudos: the
// instances on which rules are proved and the lane semantics are tested.
package mirgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// Func is a function under construction, in the form of the newest release. The zero Func is empty.
type Func struct {
	liveIns, inputs, body     []string
	registers                 int
	vectors, integers, floats int // how many argument registers are taken
}

// Configurations returns the form at each SEW and LMUL at which it exists with
// no register group larger than most.
func Configurations(form pseudo.Form, most pseudo.LMUL) []*pseudo.Inst {
	var out []*pseudo.Inst
	for sew := 8; sew <= 64; sew *= 2 {
		for lmul := pseudo.LMUL(-3); lmul <= 3; lmul++ {
			in, ok := pseudo.New(form, sew, lmul)
			if ok && fits(in, most) {
				out = append(out, in)
			}
		}
	}
	return out
}

func fits(in *pseudo.Inst, most pseudo.LMUL) bool {
	for i, t := range in.Sources {
		if t.InVectorRegister() && in.SourceGroup(i) > most {
			return false
		}
	}
	return in.LMUL <= most && (!in.Result.InVectorRegister() || in.ResultGroup() <= most)
}

// Line adds an instruction or a label.
func (f *Func) Line(format string, args ...any) {
	f.body = append(f.body, fmt.Sprintf(format, args...))
}

// Register returns a new virtual register.
func (f *Func) Register() mir.Operand {
	f.registers++
	return mir.Use(mir.Reg("%" + strconv.Itoa(f.registers-1)))
}

// Define adds an instruction with one result, and returns that.
func (f *Func) Define(class mir.Class, format string, args ...any) mir.Operand {
	r := f.Register()
	f.Line("%s:%s = %s", r, class, fmt.Sprintf(format, args...))
	return r
}

// Argument returns a register that holds what the caller left in a physical one.
func (f *Func) Argument(class mir.Class, physical string) mir.Operand {
	r := f.Register()
	f.liveIns = append(f.liveIns, physical)
	f.inputs = append(f.inputs, fmt.Sprintf("%s:%s = COPY %s", r, class, physical))
	return r
}

// Integer returns a new integer argument.
func (f *Func) Integer() mir.Operand {
	f.integers++
	return f.Argument("gprnox0", "$x"+strconv.Itoa(9+f.integers))
}

// Vector returns a new vector argument.
func (f *Func) Vector(group pseudo.LMUL) mir.Operand {
	size := group.Registers()
	at := (f.vectors + size) / size * size
	f.vectors = at + size - 1
	return f.Argument(group.Class()+"nov0", physicalGroup(at, group))
}

// Mask returns a new mask argument, ready to be a mask operand.
func (f *Func) Mask() mir.Operand { return f.Define("vmv0", "COPY %s", f.Vector(0)) }

func physicalGroup(first int, group pseudo.LMUL) string {
	return "$v" + strconv.Itoa(first) + strings.TrimPrefix(string(group.Class()), "vr")
}

// Fill gives in a new argument for each operand that it needs and lacks.
func (f *Func) Fill(in *pseudo.Inst) {
	if in.HasPassthru() && in.Passthru.Kind == mir.Absent {
		in.Passthru = f.Vector(in.ResultGroup())
	}
	for i, t := range in.Sources {
		switch {
		case in.Args[i].Kind != mir.Absent:
		case t.InVectorRegister():
			in.Args[i] = f.Vector(in.SourceGroup(i))
		case t == pseudo.Immediate:
			in.Args[i] = mir.Imm(3)
		case t == pseudo.Scalar:
			f.floats++
			in.Args[i] = f.Argument(FloatClass(in.SEW), "$f"+strconv.Itoa(9+f.floats)+floatSuffix(in.SEW))
		default:
			in.Args[i] = f.Integer()
		}
	}
	if (in.Masked || in.Is(pseudo.MaskIsData)) && in.Mask.Kind == mir.Absent {
		in.Mask = f.Mask()
	}
	if in.AVL.Kind == mir.Absent {
		in.AVL = f.Integer()
	}
}

// FloatClass returns the class of the float registers of a width.
func FloatClass(bits int) mir.Class { return mir.Class("fpr" + strconv.Itoa(bits)) }

func floatSuffix(bits int) string { return map[int]string{16: "_h", 32: "_f", 64: "_d"}[bits] }

// Effects says what an instruction must keep doing.
type Effects struct {
	Strict   bool // it sets fflags
	Volatile bool
}

// Emit adds in, after Fill, and returns its results.
func (f *Func) Emit(in *pseudo.Inst, effects Effects) []mir.Operand {
	f.Fill(in)
	instr := &mir.Instr{}
	in.Store(instr)
	classes := map[mir.Reg]mir.Class{}
	for i := range in.Results() {
		r := f.Register()
		instr.Defs = append(instr.Defs, r)
		switch {
		case i == 1 || in.Result == pseudo.Integer:
			classes[r.Reg] = "gpr"
		case in.Result == pseudo.Scalar:
			classes[r.Reg] = FloatClass(in.SEW)
		default:
			classes[r.Reg] = in.ResultGroup().Class() + "nov0"
			instr.Defs[i].Flags = mir.EarlyClobber // always safe, and often needed
		}
	}
	if in.Is(pseudo.Raises) && !effects.Strict {
		instr.Flags = []string{"nofpexcept"}
	}
	if in.Is(pseudo.RoundsFloat) && in.Rounding == pseudo.DynamicRounding {
		instr.Args = append(instr.Args, mir.Operand{Kind: mir.Register, Reg: "$frm", Flags: mir.Implicit})
	}
	if in.Is(pseudo.Saturates) {
		instr.Args = append(instr.Args, mir.Operand{Kind: mir.Register, Reg: "$vxsat", Flags: mir.ImplicitDef | mir.Dead})
	}
	if effects.Volatile {
		instr.Memory = map[pseudo.Kind]string{pseudo.Load: "(volatile load unknown-size, align 8)", pseudo.Store: "(volatile store unknown-size, align 8)"}[in.Kind]
	}
	f.Line("%s", (&mir.Function{Classes: classes}).Format(instr))
	return lists.Map(instr.Defs, func(d mir.Operand) mir.Operand { return mir.Use(d.Reg) })
}

// Return ends the function, returning the results of in, if any.
func (f *Func) Return(in *pseudo.Inst, results []mir.Operand) {
	var returned []string
	for i, r := range results {
		physical := "$x10"
		if i == 0 && in.Result.InVectorRegister() {
			physical = physicalGroup(8, in.ResultGroup())
		} else if in.Result == pseudo.Scalar {
			physical = "$f10" + floatSuffix(in.SEW)
		}
		f.Line("%s = COPY %s", physical, r)
		returned = append(returned, " implicit "+physical)
	}
	f.Line("PseudoRET%s", strings.Join(returned, ","))
}

// Text returns the function as a YAML document.
func (f *Func) Text(name string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "---\nname: %s\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: %s\n", name, strings.Join(f.liveIns, ", "))
	for _, line := range slices.Concat(f.inputs, f.body) {
		if !strings.HasPrefix(line, "bb.") {
			out.WriteString("  ")
		}
		out.WriteString("  " + line + "\n")
	}
	return out.String() + "...\n"
}
