package foldmasks

import (
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/transforms/internal/edit"
)

func isVectorMove(v *vector) bool { return v.Name == "VMV_V_V" }

// agnosticTail keeps what a move without a passthru said about the tail, before forwardMove removes it.
func agnosticTail() foldRule {
	return foldRule{
		Name:    "agnostic-tail",
		Summary: "the source of a vmv.v.v without a passthru becomes tail agnostic",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			m, ok := matchUser(f, in, isVectorMove)
			return m, ok && m.undefined(m.user.Passthru) && m.findProducer(0) && m.producer.HasPolicy() &&
				m.producer.Policy&pseudo.TailAgnostic == 0 && !m.undefined(m.producer.Passthru)
		},
		When: []condition{
			oneUse(), sameWidth(), withinProducerAVL(),
			when("no-tail-moved", "at the same AVL, the move reads no lane of the producer's tail", (*match).fillsUserBody),
		},
		Rewrite: func(m *match) {
			m.producer.Policy |= pseudo.TailAgnostic
			m.rewriteProducer()
		},
		Instances: pairs(agnosticScenes()),
	}
}

// forwardMove is
//
//	r = vmv.v.v _, t   →   t
func forwardMove() foldRule {
	return foldRule{
		Name:    "forward-move",
		Summary: "a vmv.v.v without a passthru is replaced by its source",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			m, ok := matchUser(f, in, isVectorMove)
			return m, ok && edit.IsPlain(m.user.Args[0]) && edit.Meet(f.Classes[m.user.Args[0].Reg], f.Classes[in.Defs[0].Reg]) != ""
		},
		When: []condition{
			when("no-passthru", "the move's passthru is undefined", func(m *match) bool { return m.undefined(m.user.Passthru) }),
		},
		Rewrite:   func(m *match) { m.Replace(m.user.at, m.user.Args[0].Reg) },
		Instances: singles([]scene{{}, {passthru: other}, {avl: userMax}}, func(f pseudo.Form) bool { return f.Name == "VMV_V_V" }),
	}
}

// moveIntoSource is
//
//	t = op _, a, b;  r = vmv.v.v p, t   →   r = op p, a, b
func moveIntoSource() foldRule {
	return foldRule{
		Name:    "move-into-source",
		Summary: "the source of a vmv.v.v takes over its passthru",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			m, ok := matchUser(f, in, isVectorMove)
			if !ok || !m.findProducer(0) || !m.producer.HasPassthru() {
				return nil, false
			}
			m.passthru = m.user.Passthru
			m.commute(m.passthru)
			m.sinks = !m.Available(m.passthru, m.producer.at)
			return m, m.canReplaceUser() && m.canBePassthru(m.passthru, m.producer.Masked) && !(m.sinks && m.countReadEarly())
		},
		When: []condition{
			oneUse(), sameWidth(), upperLanesUnread(), producerPassthru(), commutesAgnostic(),
			when("avl-covers", "the producer's AVL is at most the move's", func(m *match) bool {
				return m.atMost(m.producer.AVL, m.user.AVL)
			}),
			canSink(),
		},
		Rewrite: func(m *match) {
			m.producer.Policy = 0
			if m.atMost(m.user.AVL, m.producer.AVL) && m.fillsUserBody() {
				m.producer.Policy = m.user.Policy & pseudo.TailAgnostic
			}
			m.rewriteProducer()
			m.Replace(m.user.at, m.result())
		},
		Instances: pairs(moveScenes()),
	}
}
