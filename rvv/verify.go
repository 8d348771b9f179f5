package rvv

import (
	"fmt"
	"strings"

	"github.com/assay-tv/assay/internal/pseudo"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
)

// Verify returns the ways in which f, a function of m, is ill formed: those of
// [mir.Module.Check], and vector pseudos whose operands do not fit their opcode.
func Verify(m *mir.Module, f *mir.Function) []*ir.Diagnostic {
	errs := m.Check(f)
	for _, b := range f.Blocks {
		for _, in := range b.Instrs {
			inst, err := pseudo.Decode(in, m.Newest)
			if err != nil {
				errs = append(errs, m.Source.Errorf(in.Pos, "%v", err))
			} else if inst != nil {
				for _, o := range registerOperands(in, inst) {
					if complaint := o.check(f); complaint != "" {
						errs = append(errs, m.Source.Errorf(o.Pos, "%s of %s must be %s", o.Operand, in.Opcode, complaint))
					}
				}
			}
		}
	}
	return errs
}

// wanted is an operand with what its instruction asks of it.
type wanted struct {
	mir.Operand
	shape
	atLeast, inV0, notV0 bool
}

func registerOperands(in *mir.Instr, inst *pseudo.Inst) []wanted {
	integer := shape{bits: 64}
	shapeOf := func(t pseudo.Type, group pseudo.LMUL) shape {
		if t == pseudo.Scalar {
			return shape{bits: inst.SEW}
		} else if t.InVectorRegister() {
			return shape{registers: group.Registers()}
		}
		return integer
	}
	// Older releases give a scalar move the class of the whole group.
	loose := inst.Kind == pseudo.Insert || inst.Kind == pseudo.Extract
	out := []wanted{{Operand: inst.AVL, shape: integer}, {Operand: inst.Mask, shape: shape{registers: 1}, inV0: true}}
	if len(in.Defs) > 0 {
		result := wanted{Operand: in.Defs[0], shape: shapeOf(inst.Result, inst.ResultGroup()), atLeast: loose}
		result.notV0 = inst.Mask.Kind != mir.Absent && result.registers > 0 && inst.Result != pseudo.Mask && inst.Kind != pseudo.Reduce
		out = append(out, result, wanted{Operand: inst.Passthru, shape: result.shape, atLeast: loose})
	}
	for i, t := range inst.Sources {
		out = append(out, wanted{Operand: inst.Args[i], shape: shapeOf(t, inst.SourceGroup(i)), atLeast: loose})
	}
	return out
}

// check returns what the operand must be, or "" if it is that or its class is not known.
func (w wanted) check(f *mir.Function) string {
	class := f.Classes[w.Reg]
	have, known := shapeOfClass(class)
	if !w.Reg.IsVirtual() {
		_, have, known = physical(w.Reg)
	}
	v0 := strings.HasPrefix(string(w.Reg), "$v0")
	switch {
	case !known || w.Sub != "":
	case w.bits > 0 && have != w.shape:
		return fmt.Sprintf("a scalar register of %d bits", w.bits)
	case have.registers < w.registers || have.registers > w.registers && !w.atLeast:
		return fmt.Sprintf("a vector register group of size %d", w.registers)
	case w.inV0 && !v0 && class != "vmv0":
		return "$v0, or have the class vmv0"
	case w.notV0 && (v0 || w.Reg.IsVirtual() && !strings.HasSuffix(string(class), "nov0")):
		return "of a class without v0, such as vrnov0"
	}
	return ""
}
