// Package sextw removes RISC-V sext.w instructions (ADDIW x, 0) that are not needed.
package sextw

import (
	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/transforms/internal/edit"
	"github.com/assay-tv/assay/transforms/rule"
)

// Run returns a copy of m without them. It leaves alone a function that is not well-formed SSA.
func Run(m *mir.Module) *mir.Module { return pass().Run(m) }

// Rules returns the rules that Run applies, in the order in which it tries them.
func Rules() []rule.Rule { return pass().Describe() }

// match is a sext.w.
type match struct {
	*edit.Func
	at     *mir.Instr
	source mir.Operand
	// narrow lists the producers of the source that have a W form, and stuck is
	// set if some other producer is not known to extend its result.
	narrow []*mir.Instr
	stuck  bool
}

type condition = edit.Condition[*match]

func pass() edit.Pass[*match] {
	extended := condition{Name: "extended", Summary: "each value that reaches the operand is sign-extended from 32 bits",
		Holds: func(m *match) bool { return !m.stuck && len(m.narrow) == 0 }}
	resultLow := condition{Name: "low-bits", Summary: "every use of the result reads its low 32 bits at most",
		Holds: func(m *match) bool { return m.readsLowHalf(m.at.Defs[0].Reg, map[mir.Reg]bool{}) }}
	othersExtended := condition{Name: "others-extended", Summary: "each other value that reaches the operand is sign-extended",
		Holds: func(m *match) bool { return !m.stuck }}
	producersLow := condition{Name: "low-bits", Summary: "every use of those producers reads their low 32 bits at most",
		Holds: func(m *match) bool {
			return lists.All(m.narrow, func(in *mir.Instr) bool { return m.readsLowHalf(in.Defs[0].Reg, map[mir.Reg]bool{}) })
		}}
	return edit.Pass[*match]{Rules: []edit.Rule[*match]{{
		Name: "already-extended", Summary: "a sext.w of a sign-extended value is that value",
		Match: matchSext, When: []condition{extended}, Rewrite: (*match).remove, Instances: producerInstances(),
	}, {
		Name: "upper-half-unread", Summary: "a sext.w whose upper half nothing reads is its operand",
		Match: matchSext, When: []condition{resultLow}, Rewrite: (*match).remove, Instances: userInstances(),
	}, {
		Name: "extend-in-producer", Summary: "the producers of a sext.w's operand take their W forms instead",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			m, ok := matchSext(f, in)
			return m, ok && len(m.narrow) > 0
		},
		When: []condition{othersExtended, producersLow}, Rewrite: (*match).narrowProducers, Instances: narrowInstances(),
	}}}
}

func matchSext(f *edit.Func, in *mir.Instr) (*match, bool) {
	if in.Opcode != "ADDIW" || len(in.Defs) != 1 || len(in.Args) < 2 || !edit.IsPlain(in.Defs[0]) || !edit.IsPlain(in.Args[0]) ||
		!immediateIn(in, 0, 0) || edit.Meet(f.Classes[in.Defs[0].Reg], f.Classes[in.Args[0].Reg]) == "" {
		return nil, false
	}
	m := &match{Func: f, at: in, source: in.Args[0]}
	m.trace(m.source, map[mir.Reg]bool{})
	return m, true
}

func (m *match) remove() { m.Replace(m.at, m.source.Reg) }

func (m *match) narrowProducers() {
	for _, in := range m.narrow {
		in.Opcode, in.Flags = wordForm(in), nil // no-wrap flags spoke of 64 bits
	}
	m.remove()
}

// immediateIn reports whether the second operand is an immediate from lo to hi.
func immediateIn(in *mir.Instr, lo, hi int64) bool {
	return len(in.Args) > 1 && in.Args[1].Kind == mir.Immediate && lo <= in.Args[1].Imm && in.Args[1].Imm <= hi
}
