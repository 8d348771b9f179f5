package rvv

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// maxHardwareVLEN is the most that qemu can be set to.
const maxHardwareVLEN = 1024

// preferNarrow is the search with VLEN left open. If its counterexample is too
// wide for qemu, one at the least VLEN is looked for before that one is taken.
func (p *planner) preferNarrow(backEdges int) goal.Goal {
	open, narrow, tooWide := p.apart(0, backEdges), p.apart(p.signature.MinVLEN, backEdges), false
	offers := goal.Offers{}
	offers.Encode(goal.Apart, func(b *smt.Builder) (*semantics.Problem, error) {
		problem, err := open(b)
		if problem != nil && p.signature.MinVLEN <= maxHardwareVLEN {
			explain := problem.Explain
			problem.Explain = func(w semantics.Witness) (*semantics.Counterexample, error) {
				c, err := explain(w)
				if tooWide = err == nil && c.Machine == nil && !p.needsStep; tooWide {
					return nil, errors.New("out of time while looking for a counterexample at a smaller VLEN")
				}
				return c, err
			}
		}
		return problem, err
	})
	ifTooWide := func(encode goal.Encoder) goal.Encoder {
		return func(b *smt.Builder) (*semantics.Problem, error) {
			if !tooWide {
				return nil, nil
			}
			return encode(b)
		}
	}
	offers.Encode(goal.Narrow, ifTooWide(narrow))
	offers.Encode(goal.Wide, ifTooWide(open))
	return goal.MachineApart.Arrange(offers)
}

// hardwareState returns the counterexample as hardware can repeat it, or nil if none can.
func (a apart) hardwareState(v *viewer) (m *semantics.Machine) {
	defer catch(new(error))
	state := &semantics.Machine{VLEN: v.number(a.vlen), Registers: map[string][]byte{}, Memory: map[uint64]byte{}, Differs: v.differs}
	if state.VLEN > maxHardwareVLEN || a.needsRestless(v) || len(a.stackObjects) > 0 || len(a.src.calls) > 0 || a.entry[fixedRoundingUnit] != (slot{}) {
		return nil
	}
	for _, in := range a.inputs {
		state.Registers[unitName(in.unit)] = v.bytesOf(in.value)
	}
	for _, x := range slices.Concat(a.src.accesses, a.tgt.accesses) {
		for i := 0; v.model.Holds(x.reached) && i < v.number(x.vl); i++ {
			if !v.model.Holds(v.maybe(v.active(x, v.index(i)))) {
				continue
			}
			first := v.model.Eval(v.address(x, v.index(i)).bits).Uint64()
			for n := range uint64(x.width / 8) {
				state.Memory[first+n] = byte(v.number(v.byteAfter(nil, v.BV(64, first+n)).bits))
			}
		}
	}
	return state
}

func (a apart) needsRestless(v *viewer) bool {
	return (a.src.seesRestless || a.tgt.seesRestless) && v.model.Holds(a.restless())
}

// bytesOf returns a register's content, lowest byte first.
func (v *viewer) bytesOf(x value) []byte {
	var lanes []*smt.Term
	if x.vec == nil {
		lanes = append(lanes, x.bits)
	} else {
		width := x.vec.laneWidth()
		for i := range v.number(v.lanes(x.vec.registers, width)) {
			lanes = append(lanes, v.lane(x.vec, width, v.index(i)).bits)
		}
	}
	var bytes []byte
	filled := 0
	for _, lane := range lanes {
		bits := v.model.Eval(lane).Uint64()
		for i := range lane.Width() {
			if filled%8 == 0 {
				bytes = append(bytes, 0)
			}
			bytes[filled/8] |= byte(bits>>i&1) << (filled % 8)
			filled++
		}
	}
	return bytes
}
