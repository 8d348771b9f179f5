package mir

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/lanes"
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
				tooWide = err == nil && c.Machine == nil && !p.needsStep
				if tooWide {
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
	defer rvv.Catch(new(error))
	state := &semantics.Machine{VLEN: v.number(a.VLEN), Registers: map[string][]byte{}, Memory: map[uint64]byte{}, Differs: v.differs}
	readsVXRM := slices.ContainsFunc(a.Inputs, func(in rvv.Input) bool { return in.Unit == rvv.FixedRoundingUnit })
	if state.VLEN > maxHardwareVLEN || a.needsVolatileChange(v) || len(a.StackObjects) > 0 || len(a.src.Calls) > 0 || readsVXRM {
		return nil
	}
	for _, in := range a.Inputs {
		state.Registers[rvv.UnitName(in.Unit)] = v.bytesOf(in.Value)
	}
	for _, x := range slices.Concat(a.src.Accesses, a.tgt.Accesses) {
		for i := 0; v.model.Holds(x.Reached) && i < v.number(x.VL); i++ {
			if !v.model.Holds(v.Maybe(v.Active(x, v.Index(i)))) {
				continue
			}
			first := v.model.Eval(v.Address(x, v.Index(i)).Bits).Uint64()
			for n := range uint64(x.Width / 8) {
				state.Memory[first+n] = byte(v.number(v.ByteAfter(nil, v.BV(64, first+n)).Bits))
			}
		}
	}
	return state
}

func (a apart) needsVolatileChange(v *viewer) bool {
	return (a.src.SeesVolatile || a.tgt.SeesVolatile) && v.model.Holds(a.VolatileChanges())
}

// bytesOf returns a register's content, lowest byte first.
func (v *viewer) bytesOf(x lanes.Value) []byte {
	var lanes []*smt.Term
	if x.Vec == nil {
		lanes = append(lanes, x.Bits)
	} else {
		width := x.Vec.LaneWidth()
		for i := range v.number(v.LaneCount(x.Vec.Registers, width)) {
			lanes = append(lanes, v.Lane(x.Vec, width, v.Index(i)).Bits)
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
