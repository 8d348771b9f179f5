package foldmasks

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/transforms/internal/edit"
)

func unmask() foldRule {
	return foldRule{
		Name:    "unmask",
		Summary: "a pseudo under an all-ones mask loses the mask",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			return matchUser(f, in, func(v *vector) bool { return v.Masked })
		},
		When: []condition{allOnesMask()},
		Rewrite: func(m *match) {
			m.user.Masked = false
			m.store(m.user.Inst, m.user.at)
		},
		Instances: singles(maskScenes(), pseudo.Form.Maskable),
	}
}

func avlToVLMax() foldRule {
	return foldRule{
		Name:    "avl-to-vlmax",
		Summary: "an AVL that is computed from vlenb, or is a constant under a fixed VLEN, becomes -1",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			m, ok := matchUser(f, in, func(v *vector) bool { return v.Kind != pseudo.Extract })
			if ok {
				_, ok = m.vlenShift()
			}
			return m, ok
		},
		When: []condition{
			when("equals-vlmax", "the AVL equals VLMAX", func(m *match) bool {
				shift, _ := m.vlenShift()
				return shift == m.user.Ratio()
			}),
		},
		Rewrite: func(m *match) {
			m.user.AVL = mir.Imm(pseudo.VLMax)
			m.store(m.user.Inst, m.user.at)
		},
		Instances: singles([]scene{{avl: fromVLENB}, {avl: halfFromVLENB}, {avl: fixedVLMax}}, func(f pseudo.Form) bool { return f.Kind != pseudo.Extract }),
	}
}

// vlenShift returns n if the user's AVL is VLEN >> n.
func (m *match) vlenShift() (n int, ok bool) {
	if c, known := m.constant(m.user.AVL); known {
		vlen := m.Signature.MinVLEN
		return bits.TrailingZeros(uint(vlen)) - bits.TrailingZeros64(uint64(c)), vlen == m.Signature.MaxVLEN && bits.OnesCount64(uint64(c)) == 1
	}
	def, n := m.Def(m.Origin(m.user.AVL)), 3
	if def != nil && (def.Opcode == "SLLI" || def.Opcode == "SRLI") && len(def.Args) == 2 && def.Args[1].Kind == mir.Immediate {
		if def.Opcode == "SLLI" {
			n -= int(def.Args[1].Imm)
		} else {
			n += int(def.Args[1].Imm)
		}
		def = m.Def(m.Origin(def.Args[0]))
	}
	return n, def != nil && def.Opcode == "PseudoReadVLENB"
}

func isUnitStride(f pseudo.Form) bool {
	return f.Kind == pseudo.Load && f.Result == pseudo.Vector && len(f.Sources) == 1 && !f.Is(pseudo.FaultOnlyFirst) ||
		f.Kind == pseudo.Store && slices.Equal(f.Sources, []pseudo.Type{pseudo.Vector, pseudo.Integer})
}

func shorterVL() foldRule {
	return foldRule{
		Name:    "shorter-vl",
		Summary: "a store, move, merge or reduction lends its AVL to the producer of its data",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			m, ok := matchUser(f, in, func(v *vector) bool {
				return v.Kind == pseudo.Store && isUnitStride(v.Form) || isVectorMove(v) || isVectorMerge(v) || v.Kind == pseudo.Reduce
			})
			data := 0
			if ok && isVectorMerge(m.user) {
				data = trueSide
			}
			if !ok || !m.findProducer(data) || m.producer.Results() != 1 || m.user.AVL.String() == m.producer.AVL.String() ||
				m.atMost(m.producer.AVL, m.user.AVL) {
				return nil, false
			}
			m.sinks = !m.Available(m.user.AVL, m.producer.at)
			return m, !m.sinks || m.canMove()
		},
		When: []condition{
			oneUse(), sameWidth(), withinProducerAVL(),
			when("vl-independent", "the producer's lanes do not depend on vl", func(m *match) bool { return !dependsOnVL(m.producer) }),
			noFPException(), notVolatile(), canSink(),
		},
		Rewrite: func(m *match) {
			m.producer.AVL = m.user.AVL
			m.rewriteProducer()
		},
		Instances: pairs(shorterScenes()),
	}
}

func wholeRegister() foldRule {
	return foldRule{
		Name:    "whole-register",
		Summary: "a unit-stride access of every lane becomes a whole-register access",
		Match: func(f *edit.Func, in *mir.Instr) (*match, bool) {
			return matchUser(f, in, func(v *vector) bool { return isUnitStride(v.Form) })
		},
		When: []condition{
			when("unmasked", "the access has no mask", func(m *match) bool { return !m.user.Masked }),
			when("avl-is-vlmax", "the AVL is -1", func(m *match) bool {
				return m.user.AVL.Kind == mir.Immediate && m.user.AVL.Imm == pseudo.VLMax
			}),
			when("whole-group", "LMUL is not a fraction", func(m *match) bool { return m.user.LMUL >= 0 }),
		},
		Rewrite: func(m *match) {
			v := m.user
			v.at.Opcode = fmt.Sprintf("VL%dRE%d_V", v.LMUL.Registers(), v.SEW)
			if v.Kind == pseudo.Store {
				v.at.Opcode = fmt.Sprintf("VS%dR_V", v.LMUL.Registers())
			}
			v.at.Args = append(v.Args, v.at.Args[len(v.at.Explicit()):]...)
		},
		Late:      true,
		Instances: singles(wholeScenes(), isUnitStride),
	}
}
