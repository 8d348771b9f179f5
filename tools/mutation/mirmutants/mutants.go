// Package mirmutants mutates RISC-V Machine IR, and runs the mutants under qemu.
package mirmutants

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/tools/mutation"
)

// Language is the [mutation.Language] of Machine IR. Its zero value is ready for one goroutine.
type Language struct {
	driver []byte // the compiled driver
	parsed map[*ir.Source]*mir.Module
}

// module parses a file, and remembers the last few.
func (l *Language) module(source *ir.Source) (m *mir.Module, err error) {
	const most = 128
	if m = l.parsed[source]; m != nil {
		return m, nil
	}
	if l.parsed == nil || len(l.parsed) == most {
		l.parsed = map[*ir.Source]*mir.Module{}
	}
	m, err = mir.Parse(source)
	l.parsed[source] = m
	return m, err
}

// Mutants yields only functions that pass the verifier, since llc takes no others.
func (l *Language) Mutants(c mutation.Case, rng *rand.Rand) iter.Seq[mutation.Mutant] {
	return func(yield func(mutation.Mutant) bool) {
		const tries = 3000
		whole, err := l.module(c.Pair.Target.Module().Source())
		if err != nil {
			return
		}
		name := c.Pair.Target.Name()
		base := symbols.ExtractMIR(whole, name, c.Pair.Source.Name())
		if m, err := mir.Parse(&ir.Source{Text: base.String()}); err != nil || m.Newest != whole.Newest {
			base = whole // its other functions tell the release
		}
		all := changes()
		for range tries {
			m, mutant, ok := mutate(base, name, pick(rng, all), rng)
			if ok && len(rvv.Verify(m, m.Function(name))) == 0 && !yield(mutant) {
				return
			}
		}
	}
}

// Mutate makes one change to a function of a module, which it leaves as it is.
// The mutant may be ill-formed.
func Mutate(base *mir.Module, name string, rng *rand.Rand) (mutation.Mutant, bool) {
	const tries = 100
	all := slices.Concat(changes(), roughChanges())
	for range tries {
		if _, mutant, ok := mutate(base, name, pick(rng, all), rng); ok {
			return mutant, true
		}
	}
	return mutation.Mutant{}, false
}

// mutate applies a change to a random instruction, in a copy of the module.
func mutate(base *mir.Module, name string, c change, rng *rand.Rand) (*mir.Module, mutation.Mutant, bool) {
	at := slices.IndexFunc(base.Functions, func(f *mir.Function) bool { return f.Name == name })
	e := &editor{Rand: rng, f: clone(base.Functions[at]), release: base.Newest}
	if !e.choose(c.onVectors) {
		return nil, mutation.Mutant{}, false
	}
	description := e.f.Format(e.in)
	if !c.apply(e) {
		return nil, mutation.Mutant{}, false
	}
	if c.onVectors {
		e.v.Store(e.in)
	}
	if e.f.String() == base.Functions[at].String() {
		return nil, mutation.Mutant{}, false
	}
	if after := e.f.Format(e.in); after != description {
		description += " => " + after
	}
	m := *base
	m.Functions = slices.Clone(base.Functions)
	m.Functions[at] = e.f
	return &m, mutation.Mutant{Kind: c.kind, Change: c.kind + " of " + description, Text: m.String()}, true
}

func clone(f *mir.Function) *mir.Function {
	return (&mir.Module{Functions: []*mir.Function{f}}).Clone().Functions[0]
}

// change is one way to alter an instruction. It reports whether it applies.
type change struct {
	kind      string
	onVectors bool
	apply     func(*editor) bool
}

func changes() []change {
	return []change{
		{"policy", true, (*editor).policy},
		{"mask", true, (*editor).mask},
		{"passthru", true, (*editor).passthru},
		{"avl", true, (*editor).avl},
		{"sew", true, (*editor).sew},
		{"opcode", true, (*editor).form},
		{"operand order", true, (*editor).swapSources},
		{"immediate", true, (*editor).vectorImmediate},
		{"opcode", false, (*editor).scalarOpcode},
		{"operand order", false, (*editor).swapScalars},
		{"immediate", false, (*editor).scalarImmediate},
		{"operand", false, (*editor).operand},
		{"flag", false, (*editor).flag},
		{"move", false, (*editor).move},
		{"drop", false, (*editor).drop},
	}
}

// editor changes one instruction of a copy of the function.
type editor struct {
	*rand.Rand
	f       *mir.Function
	release mir.Release
	block   *mir.Block
	in      *mir.Instr
	v       *pseudo.Inst // in taken apart, if it is a vector pseudo
}

func pick[T any](rng *rand.Rand, list []T) T { return list[rng.IntN(len(list))] }

// choose draws an instruction. Most are copies, so those are drawn less often.
func (e *editor) choose(vector bool) bool {
	for range 20 {
		if e.block = pick(e.Rand, e.f.Blocks); len(e.block.Instrs) == 0 {
			continue
		}
		e.in = pick(e.Rand, e.block.Instrs)
		e.v, _ = pseudo.Decode(e.in, e.release)
		if e.v != nil || !vector && (e.in.Opcode != "COPY" && e.in.Opcode != "PseudoRET" || e.IntN(8) == 0) {
			return true
		}
	}
	return false
}

// register draws a virtual register whose class is one of those given.
func (e *editor) register(classes ...mir.Class) (mir.Operand, bool) {
	fits := slices.DeleteFunc(slices.Sorted(maps.Keys(e.f.Classes)), func(r mir.Reg) bool { return !slices.Contains(classes, e.f.Classes[r]) })
	if len(fits) == 0 {
		return mir.Operand{}, false
	}
	return mir.Use(pick(e.Rand, fits)), true
}

func (e *editor) policy() bool {
	e.v.Policy ^= pseudo.Policy(1 + e.IntN(3))
	return e.v.HasPolicy()
}

// mask takes a mask away, adds one, or uses another.
func (e *editor) mask() (ok bool) {
	if e.v.Masked && e.IntN(3) > 0 {
		e.v.Masked, e.v.Mask = false, mir.Operand{}
		return true
	}
	e.v.Masked = e.v.Maskable()
	if e.v.Passthru.Kind == mir.Absent && e.v.HasPassthru() {
		e.v.Passthru = mir.Use(mir.NoReg)
	}
	e.v.Mask, ok = e.register("vmv0")
	return ok && (e.v.Masked || e.v.Is(pseudo.MaskIsData))
}

func (e *editor) passthru() (ok bool) {
	if !e.v.HasPassthru() || len(e.in.Defs) == 0 {
		return false
	}
	if e.v.Passthru.Reg != mir.NoReg && e.IntN(2) == 0 {
		e.v.Passthru = mir.Use(mir.NoReg)
		return true
	}
	class := e.f.Classes[e.in.Defs[0].Reg]
	e.v.Passthru, ok = e.register(class, class+"nov0")
	return ok
}

func (e *editor) avl() (ok bool) {
	switch old := e.v.AVL; {
	case old.Kind == mir.Absent:
		return false
	case e.IntN(3) == 0:
		e.v.AVL, ok = e.register("gprnox0")
		return ok
	case old.Kind == mir.Immediate && old.Imm > 0 && e.IntN(2) == 0:
		e.v.AVL = mir.Imm(min(old.Imm+int64(2*e.IntN(2)-1), 31))
	default:
		e.v.AVL = mir.Imm(pick(e.Rand, []int64{pseudo.VLMax, pseudo.VLMax, pseudo.VLMax, 0, 1, 2, 4, 31}))
	}
	return true
}

// sew changes the width of a lane, the size of the group, or both.
func (e *editor) sew() bool {
	return e.respell(e.v.Form, pick(e.Rand, []int{e.v.SEW / 2, e.v.SEW, e.v.SEW * 2}), e.v.LMUL+pseudo.LMUL(e.IntN(3)-1))
}

// form takes another operation on the same types of operand.
func (e *editor) form() bool {
	const layout = pseudo.RoundsFloat | pseudo.RoundsFixed | pseudo.MaskIsData | pseudo.FaultOnlyFirst
	alike := slices.DeleteFunc(pseudo.Forms(), func(f pseudo.Form) bool {
		return f.Result != e.v.Result || !slices.Equal(f.Sources, e.v.Sources) || f.Is(layout) != e.v.Is(layout) || f.Is(pseudo.Float) != e.v.Is(pseudo.Float)
	})
	return len(alike) > 0 && e.respell(pick(e.Rand, alike), e.v.SEW, e.v.LMUL)
}

func (e *editor) respell(f pseudo.Form, sew int, lmul pseudo.LMUL) bool {
	if sew < 8 || sew > 64 || lmul < -3 || lmul > 3 {
		return false
	}
	v, ok := pseudo.New(f, sew, lmul)
	if ok {
		old := e.v
		v.Masked, v.Tied, v.Passthru, v.Args, v.Mask = old.Masked, old.Tied, old.Passthru, old.Args, old.Mask
		v.Rounding, v.AVL, v.Policy = old.Rounding, old.AVL, old.Policy
		e.v = v
	}
	return ok && v.HasPassthru() == (v.Passthru.Kind != mir.Absent)
}

func (e *editor) swapSources() bool {
	operands := []*mir.Operand{&e.v.Passthru}
	for i := range e.v.Args {
		operands = append(operands, &e.v.Args[i])
	}
	a, b := pick(e.Rand, operands), pick(e.Rand, operands)
	*a, *b = *b, *a
	return a.Reg.IsVirtual() && b.Reg.IsVirtual()
}

func (e *editor) vectorImmediate() bool {
	if i := slices.Index(e.v.Sources, pseudo.Immediate); i >= 0 {
		lo, hi := e.v.ImmediateRange()
		e.v.Args[i].Imm = lo + e.Int64N(hi-lo+1)
		return true
	}
	if e.v.Rounding == pseudo.DynamicRounding {
		e.in.Args = slices.DeleteFunc(e.in.Args, func(o mir.Operand) bool { return o.Reg == "$frm" })
	}
	e.v.Rounding = e.Int64N(4)
	return e.v.Is(pseudo.RoundsFloat | pseudo.RoundsFixed)
}

func (e *editor) scalarOpcode() bool {
	for _, family := range []string{
		"ADD ADDW SUB SUBW MUL MULW AND OR XOR SLT SLTU SLL SLLW SRL SRLW SRA SRAW DIV DIVU DIVUW REMU",
		"ADDI ADDIW ANDI ORI XORI SLTI SLTIU", "SLLI SLLIW SRLI SRLIW SRAI SRAIW",
		"BEQ BNE BLT BGE BLTU BGEU", "LB LBU LH LHU LW LWU LD", "SB SH SW SD",
	} {
		if names := strings.Fields(family); slices.Contains(names, e.in.Opcode) {
			e.in.Opcode = pick(e.Rand, names)
			return true
		}
	}
	return false
}

func (e *editor) swapScalars() bool {
	args := e.in.Explicit()
	if e.v != nil || len(args) < 2 || args[0].Kind != mir.Register || args[1].Kind != mir.Register {
		return false
	}
	args[0], args[1] = args[1], args[0]
	return true
}

func (e *editor) scalarImmediate() bool {
	i := slices.IndexFunc(e.in.Args, func(o mir.Operand) bool { return o.Kind == mir.Immediate })
	if e.v != nil || i < 0 {
		return false
	}
	old := e.in.Args[i].Imm
	e.in.Args[i] = mir.Imm(pick(e.Rand, []int64{old - 1, old + 1, 0, old / 2, old * 2}))
	return true
}

// operand reads another register of the same class.
func (e *editor) operand() (ok bool) {
	if len(e.in.Args) == 0 {
		return false
	}
	o := &e.in.Args[e.IntN(len(e.in.Args))]
	if !o.IsUse() || !o.Reg.IsVirtual() || o.Sub != "" {
		return false
	}
	old := o.Reg
	*o, ok = e.register(e.f.Classes[old], e.f.Classes[old]+"nov0")
	return ok && o.Reg != old
}

// flag adds or takes away a flag, or makes an access volatile or plain.
func (e *editor) flag() bool {
	switch {
	case strings.Contains(e.in.Memory, "volatile "):
		e.in.Memory = strings.Replace(e.in.Memory, "volatile ", "", 1)
	case e.in.Memory != "":
		e.in.Memory = strings.Replace(e.in.Memory, "(", "(volatile ", 1)
	case len(e.in.Flags) > 0:
		e.in.Flags = e.in.Flags[1:]
	case e.v != nil && e.v.Is(pseudo.Raises):
		e.in.Flags = []string{"nofpexcept"}
	case e.in.Opcode == "ADD" || e.in.Opcode == "SUB":
		e.in.Flags = []string{"nsw"}
	}
	return true
}

// move puts an instruction elsewhere in its block, or in another one.
func (e *editor) move() bool {
	e.remove()
	if e.IntN(3) == 0 {
		e.block = pick(e.Rand, e.f.Blocks)
	}
	if len(e.block.Instrs) == 0 || e.in.Opcode == "COPY" && !slices.ContainsFunc(e.in.Defs, func(o mir.Operand) bool { return o.Reg == "$v0" }) {
		return false
	}
	at := e.IntN(len(e.block.Instrs))
	e.block.Instrs = slices.Insert(e.block.Instrs, at, e.in)
	return true
}

// drop takes an instruction out. What read its result reads one of its operands.
func (e *editor) drop() bool {
	if e.remove(); len(e.in.Defs) == 0 || len(e.in.Args) == 0 {
		return e.in.Opcode != "PseudoRET"
	}
	result, operand := e.in.Defs[0].Reg, pick(e.Rand, e.in.Args)
	if !result.IsVirtual() {
		return true
	}
	for _, b := range e.f.Blocks {
		for i, in := range b.Instrs {
			if slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return o.Reg == result }) {
				b.Instrs = slices.Insert(b.Instrs, i, copyOf(operand.Reg, result))
				return e.in.Opcode != "COPY" && operand.Reg.IsVirtual() && sameSize(e.f.Classes[result], e.f.Classes[operand.Reg])
			}
		}
	}
	return true
}

func sameSize(a, b mir.Class) bool {
	trim := strings.NewReplacer("nov0", "", "nox0", "")
	return trim.Replace(string(a)) == trim.Replace(string(b))
}

func (e *editor) remove() {
	e.block.Instrs = slices.DeleteFunc(e.block.Instrs, func(in *mir.Instr) bool { return in == e.in })
}
