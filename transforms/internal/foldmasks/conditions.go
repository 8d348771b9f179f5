package foldmasks

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/transforms/internal/edit"
)

// This file holds the conditions that several rules share.

type condition = edit.Condition[*match]

func when(name, summary string, holds func(*match) bool) condition {
	return condition{Name: name, Summary: summary, Holds: holds}
}

func oneUse() condition {
	return when("one-use", "nothing else reads the producer's result, or a copy of it", (*match).usedOnce)
}

func (m *match) usedOnce() bool {
	for o := m.operand; len(m.Uses(o.Reg)) == 1; o = m.Def(o).Args[0] {
		if o.Reg == m.result() {
			return true
		}
	}
	return false
}

func sameWidth() condition {
	return when("same-width", "the producer's lanes are as wide as the user's", func(m *match) bool {
		return m.producer.Width(m.producer.Result) == m.user.SEW
	})
}

func coversUser() condition {
	return when("covers-vlmax", "the producer's VLMAX is at least the user's", func(m *match) bool {
		return m.producer.Ratio() <= m.user.Ratio()
	})
}

func upperLanesUnread() condition {
	return when("upper-lanes", "lanes of the producer past the user's VLMAX are undefined in the user, or never read", func(m *match) bool {
		return writesLaneZero(m.producer) || m.producer.Ratio() >= m.user.Ratio() || m.undefined(m.user.Passthru) ||
			m.readsAtMost(m.user.at.Defs[0].Reg, m.user.LMUL)
	})
}

func producerPassthru() condition {
	return when("producer-passthru", "the producer's passthru is undefined, or is the new one, if need be by commuting", func(m *match) bool {
		return m.undefined(m.producer.Passthru) || m.same(m.producer.Passthru, m.passthru)
	})
}

func commutesAgnostic() condition {
	return when("commute-agnostic", "a multiply-add that is commuted keeps no lane of its old tied operand", func(m *match) bool {
		p := m.producer
		return !m.commuted || p.Policy&pseudo.TailAgnostic != 0 && (!p.Masked || p.Policy&pseudo.MaskAgnostic != 0)
	})
}

func withinProducerAVL() condition {
	return when("avl-within", "the user's AVL is at most the producer's", func(m *match) bool {
		return m.atMost(m.user.AVL, m.producer.AVL)
	})
}

func allOnesMask() condition {
	return when("all-ones", "the mask comes from a vmset", func(m *match) bool { return m.allOnes(m.user) })
}

func noFPException() condition {
	return when("no-fp-exception", "the producer's effect on fflags does not count", func(m *match) bool {
		return !m.producer.Is(pseudo.Raises) || m.producer.at.HasFlag("nofpexcept")
	})
}

func notVolatile() condition {
	return when("not-volatile", "the producer is no volatile or atomic access", func(m *match) bool {
		return !m.producer.at.IsOrdered()
	})
}

// dependsOnVL reports whether a smaller vl changes lanes below it.
func dependsOnVL(v *vector) bool {
	return v.Kind == pseudo.Reduce || v.Kind == pseudo.Compress || v.Kind == pseudo.Slide1Down
}

func canSink() condition {
	return when("can-sink", "a producer that moves down passes nothing that changes what it reads, or that sees its effects", func(m *match) bool {
		p := m.producer
		hasEffects := p.at.IsOrdered() || p.Is(pseudo.Raises) && !p.at.HasFlag("nofpexcept")
		return !m.sinks || !slices.ContainsFunc(m.between, func(in *mir.Instr) bool {
			if hasEffects && in.Opcode != "COPY" || (p.Kind == pseudo.Load || reads(p, "$frm")) && m.disturbs(in) {
				return true
			}
			return edit.Clobbers(in) && reads(p, "$v0") || slices.ContainsFunc(in.Writes(), func(d mir.Operand) bool {
				return edit.IsV0(d.Reg) && reads(p, "$v0")
			})
		})
	})
}

func reads(v *vector, physical mir.Reg) bool {
	return slices.ContainsFunc(v.at.Args, func(o mir.Operand) bool { return o.IsUse() && o.Reg == physical })
}

// disturbs reports whether in may change the memory or the rounding mode that the producer reads.
func (m *match) disturbs(in *mir.Instr) bool {
	if m.producer.Kind == pseudo.Load {
		return m.mayStore(in)
	}
	return edit.Clobbers(in) || strings.HasPrefix(in.Opcode, "CSR") ||
		slices.ContainsFunc(in.Writes(), func(d mir.Operand) bool { return d.Reg == "$frm" })
}
