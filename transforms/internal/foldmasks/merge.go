package foldmasks

import (
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/transforms/internal/edit"
)

// The sources of a vmerge.
const falseSide, trueSide = 0, 1

func isVectorMerge(v *vector) bool { return v.Name == "VMERGE_VVM" }

// mergeIntoMask is
//
//	t = op _, a, b;  r = vmerge f, f, t, m   →   r = op_MASK f, a, b, m
func mergeIntoMask() foldRule {
	return foldRule{
		Name:    "merge-into-mask",
		Summary: "a vmerge becomes the mask and passthru of its true operand",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			m, ok := matchUser(f, in, isVectorMerge)
			if !ok || !m.findProducer(trueSide) || m.producer.Masked || !m.producer.Maskable() || !m.producer.HasPassthru() {
				return nil, false
			}
			m.passthru, m.sinks = m.user.Args[falseSide], true
			m.commute(m.passthru)
			return m, m.canReplaceUser() && m.canBePassthru(m.passthru, true) && m.maskedClass() != "" && !m.countReadEarly()
		},
		When: []condition{
			oneUse(), sameWidth(), coversUser(), upperLanesUnread(), producerPassthru(), commutesAgnostic(),
			when("merge-passthru", "the vmerge's passthru is undefined or its false operand", func(m *match) bool {
				return m.undefined(m.user.Passthru) || m.same(m.user.Passthru, m.passthru)
			}),
			when("avls-ordered", "one of the two AVLs is known to be at most the other", func(m *match) bool {
				return m.atMost(m.user.AVL, m.producer.AVL) || m.atMost(m.producer.AVL, m.user.AVL)
			}),
			when("keeps-vl", "a producer whose lanes depend on vl keeps its AVL", func(m *match) bool {
				return !dependsOnVL(m.producer) || m.atMost(m.producer.AVL, m.user.AVL)
			}),
			when("mask-independent", "masking a lane of the producer changes no other lane", func(m *match) bool {
				return m.producer.Kind != pseudo.Reduce && m.producer.Kind != pseudo.Scan
			}),
			when("count-unused", "nothing reads the count of a fault-only-first load", func(m *match) bool {
				return len(m.producer.at.Defs) == 1 || len(m.Uses(m.producer.at.Defs[1].Reg)) == 0
			}),
			noFPException(), notVolatile(), canSink(),
		},
		Rewrite:   foldMerge,
		Instances: pairs(mergeScenes()),
	}
}

func (m *match) maskedClass() mir.Class {
	return edit.Meet(m.Classes[m.result()], m.producer.ResultGroup().Class()+"nov0")
}

// countReadEarly reports whether the producer's second result is read where it would no longer exist.
func (m *match) countReadEarly() bool {
	defs := m.producer.at.Defs
	return len(defs) > 1 && (!defs[1].Reg.IsVirtual() ||
		slices.ContainsFunc(m.Uses(defs[1].Reg), func(u edit.Use) bool { return slices.Contains(m.between, u.Instr) }))
}

func foldMerge(m *match) {
	p, merge := m.producer, m.user
	p.Policy = 0
	if m.atMost(merge.AVL, p.AVL) {
		p.AVL = merge.AVL
		// A load that stops early would turn false lanes into tail.
		if m.undefined(merge.Passthru) && !p.Is(pseudo.FaultOnlyFirst) {
			p.Policy = pseudo.TailAgnostic
		}
	}
	p.Masked, p.Mask = true, merge.Mask
	m.Classes[m.result()] = m.maskedClass()
	m.rewriteProducer()
	m.Replace(merge.at, m.result())
}

// allOnesMerge is
//
//	r = vmerge p, f, t, ones   →   r = vmv.v.v p, t
func allOnesMerge() foldRule {
	return foldRule{
		Name:    "all-ones-merge",
		Summary: "a vmerge under an all-ones mask becomes a move of its true operand",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			return matchUser(f, in, func(v *vector) bool { return v.Kind == pseudo.Merge })
		},
		When:      []condition{allOnesMask()},
		Rewrite:   (*match).mergeToMove,
		Instances: singles(maskScenes(), func(f pseudo.Form) bool { return f.Kind == pseudo.Merge }),
	}
}

func (m *match) mergeToMove() {
	merge := m.user
	name := map[pseudo.Type]string{
		pseudo.Vector: "VMV_V_V", pseudo.Integer: "VMV_V_X", pseudo.Immediate: "VMV_V_I", pseudo.Scalar: "VFMV_V_F",
	}[merge.Sources[trueSide]]
	form, _ := pseudo.Lookup(name)
	move, _ := pseudo.New(form, merge.SEW, merge.LMUL) // it exists wherever the merge does
	move.Passthru, move.Args[0], move.AVL = merge.Passthru, merge.Args[trueSide], merge.AVL
	m.store(move, merge.at)
}

// sameMaskMerge is
//
//	t = op_MASK f, a, b, m;  r = vmerge p, f, t, m   →   r = vmv.v.v p, t
//
// The producer is made mask undisturbed, which none of its users can object to.
func sameMaskMerge() foldRule {
	return foldRule{
		Name:    "same-mask-merge",
		Summary: "a vmerge becomes a move of a true operand that is computed under the same mask",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			m, ok := matchUser(f, in, isVectorMerge)
			if !ok || !m.findProducer(trueSide) || !m.producer.Masked || m.producer.Is(pseudo.FaultOnlyFirst) {
				return nil, false
			}
			m.passthru = m.user.Args[falseSide]
			if m.same(m.producer.Passthru, m.passthru) {
				m.passthru = m.producer.Passthru
			}
			m.sinks = !m.Available(m.passthru, m.producer.at)
			return m, m.canBePassthru(m.passthru, true) && !m.same(m.passthru, m.operand) && (!m.sinks || m.canMove())
		},
		When: []condition{
			when("same-mask", "the two masks are one value", func(m *match) bool {
				return m.same(m.maskOf(m.producer), m.maskOf(m.user))
			}),
			when("not-reduction", "the producer writes no lane whose mask bit is clear", func(m *match) bool {
				return m.producer.Kind != pseudo.Reduce
			}),
			sameWidth(), coversUser(), withinProducerAVL(), producerPassthru(), canSink(),
		},
		Rewrite: func(m *match) {
			m.producer.Policy &^= pseudo.MaskAgnostic
			m.rewriteProducer()
			m.mergeToMove()
			m.Revive(m.user.at.Args...)
		},
		Instances: pairs(sameMaskScenes()),
	}
}

// canMove reports whether no instruction before the user reads the producer's results.
func (m *match) canMove() bool {
	return !m.countReadEarly() && !slices.ContainsFunc(m.Uses(m.result()), func(u edit.Use) bool {
		return slices.Contains(m.between, u.Instr)
	})
}
