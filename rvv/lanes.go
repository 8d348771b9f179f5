package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// operation is one execution of a vector pseudo, with its operands read.
type operation struct {
	*world
	inst           *pseudo.Inst
	abstract       bool              // floating-point operations stay uninterpreted
	computable     func(datum) datum // that of the machine
	flags          flagged
	vl             *smt.Term
	mask, passthru *vector
	agnostic       *vector // what an agnostic lane holds
	hasNoPassthru  bool
	sources        []value
	rounding       *smt.Term
}

// laneFunc gives the lane at an index.
type laneFunc func(i *smt.Term) datum

// sharesAcrossWidths reports whether a physical result overlaps a source whose lanes have
// another width. The V specification makes such an instruction agnostic, whatever its policy.
func sharesAcrossWidths(in *mir.Instr, inst *pseudo.Inst) bool {
	for i, t := range inst.Sources {
		if inst.HasPassthru() && t.InVectorRegister() && inst.Width(t) != inst.Width(inst.Result) && overlap(in.Defs[0].Reg, inst.Args[i].Reg) {
			return true
		}
	}
	return false
}

func (m *machine) readOperands(inst *pseudo.Inst) *operation {
	if sharesAcrossWidths(m.at, inst) {
		inst.Policy = pseudo.TailAgnostic | pseudo.MaskAgnostic
	}
	op := &operation{world: m.world, inst: inst, abstract: m.pair != nil, computable: m.computable, rounding: m.vectorRounding(inst)}
	op.agnostic = m.undefinedValue(m.resultName(), shape{registers: 8}).vec
	op.passthru, op.hasNoPassthru = op.agnostic, !inst.HasPassthru() || m.isUndefinedPassthru(inst.Passthru)
	if inst.Kind == pseudo.Lanewise {
		op.flags = m.takeFlags()
	}
	if inst.AVL.Reg == mir.NoReg || inst.AVL.Reg == "$x0" {
		m.unsupported("%s as an AVL", inst.AVL)
	}
	if inst.Kind != pseudo.Extract {
		op.vl = m.vlFor(m.mustBeDefined(m.readScalar(inst.AVL, 64)), inst.Ratio())
	}
	if !op.hasNoPassthru {
		op.passthru = m.readVector(inst.Passthru, inst.ResultGroup())
	}
	if inst.Mask.Kind != mir.Absent {
		op.mask = m.readVector(inst.Mask, 0)
	}
	for i, t := range inst.Sources {
		switch {
		case t.InVectorRegister():
			op.sources = append(op.sources, value{vec: m.readVector(inst.Args[i], inst.SourceGroup(i))})
		case t == pseudo.Scalar:
			op.sources = append(op.sources, value{datum: m.readScalar(inst.Args[i], inst.SEW)})
		default:
			op.sources = append(op.sources, value{datum: m.readScalar(inst.Args[i], 64)})
		}
	}
	if m.guesses && m == m.pair.src && inst.Result.InVectorRegister() {
		m.guessUndefined(op)
	}
	return op
}

func (op *operation) width() int { return op.inst.Width(op.inst.Result) }

// source returns lane i of source n as the input of a computation.
func (op *operation) source(n int, i *smt.Term) datum { return op.computable(op.moved(n, i)) }

// maskBit returns bit i of the mask operand.
func (op *operation) maskBit(i *smt.Term) datum { return op.computable(op.lane(op.mask, 1, i)) }

// moved returns lane i of source n, for an instruction that puts it in one place at most. A scalar fills every lane.
func (op *operation) moved(n int, i *smt.Term) datum {
	if v := op.sources[n]; v.vec != nil {
		return op.lane(v.vec, op.inst.Width(op.inst.Sources[n]), i)
	}
	return op.low(op.sources[n].datum, op.inst.SEW)
}

// kept returns lane i of the passthru.
func (op *operation) kept(i *smt.Term) datum { return op.lane(op.passthru, op.width(), i) }

// selected returns the bit that enables lane i if that lies below vl.
func (op *operation) selected(i *smt.Term) datum {
	if !op.inst.Masked {
		return op.flag(op.True())
	}
	return op.maskBit(i)
}

// active returns whether lane i is computed.
func (op *operation) active(i *smt.Term) datum {
	return op.both(op.flag(op.Ult(i, op.vl)), op.selected(i))
}

// unlessAgnostic returns lane i of the passthru, or nothing if the policy has any of the given bits.
func (op *operation) unlessAgnostic(bits pseudo.Policy, i *smt.Term) datum {
	policy := op.inst.Policy
	if op.inst.Result == pseudo.Mask {
		policy |= pseudo.TailAgnostic
	}
	if policy&bits != 0 {
		return op.lane(op.agnostic, op.width(), i)
	}
	return op.kept(i)
}

// masked applies the mask policy to a body.
func (op *operation) masked(body laneFunc) laneFunc {
	if !op.inst.Masked {
		return body
	}
	return func(i *smt.Term) datum {
		return op.pick(op.selected(i), body(i), op.unlessAgnostic(pseudo.MaskAgnostic, i))
	}
}

// withTail applies the tail policy to the lanes from n on.
func (op *operation) withTail(n *smt.Term, body laneFunc) laneFunc {
	return func(i *smt.Term) datum {
		return op.choose(op.Ult(i, n), body(i), op.unlessAgnostic(pseudo.TailAgnostic, i))
	}
}

// executeVector runs a pseudo from the table.
func (m *machine) executeVector(inst *pseudo.Inst) {
	op := m.readOperands(inst)
	var lanes laneFunc
	switch inst.Kind {
	case pseudo.Extract:
		first, bits := op.source(0, m.index(0)), 64
		if inst.Result == pseudo.Scalar {
			bits = inst.SEW
		}
		m.write(m.at.Defs[0], value{datum: m.rearrange(first, func(t *smt.Term) *smt.Term { return m.SExt(t, bits) })})
	case pseudo.Count:
		m.write(m.at.Defs[0], value{datum: m.count(op)})
	case pseudo.Store:
		m.storeVector(op)
	case pseudo.Load:
		m.loadVector(op)
	case pseudo.Reduce:
		lanes = m.reduce(op)
	case pseudo.Compress:
		lanes = m.compress(op)
	case pseudo.Scan:
		lanes = op.withTail(op.vl, op.masked(m.scan(op)))
	case pseudo.Insert:
		lanes = op.withTail(m.ZExt(m.FromBool(m.NonZero(op.vl)), indexBits), func(i *smt.Term) datum { return op.source(0, i) })
	case pseudo.SlideUp:
		lanes = op.withTail(op.vl, op.slideUp)
	default:
		lanes = op.withTail(op.vl, op.masked(op.body))
		if m.raises(inst.Is(pseudo.Raises)) {
			m.raiseLanes(op)
		} else if inst.Is(pseudo.Saturates) && m.csrs.readsVXSAT && m.pair != nil {
			m.pair.event(m, op.overInputs(), flagsEvent)
		}
	}
	if lanes != nil {
		m.writeVector(op, op.width(), lanes)
	}
}

func (m *machine) writeVector(op *operation, width int, lanes laneFunc) {
	registers := m.shapeOf(m.at.Defs[0].Reg).registers
	if registers < op.inst.ResultGroup().Registers() || op.inst.Passthru.Reg != mir.NoReg && op.passthru.registers < registers {
		m.unsupported("%s as the result of %s", m.at.Defs[0], m.at.Opcode)
	}
	m.write(m.at.Defs[0], value{vec: &vector{
		registers: registers, width: width, writer: op,
		at: func(_ int, i *smt.Term) datum { return lanes(i) },
	}})
}

// body computes an active lane that depends on single lanes of the sources.
func (op *operation) body(i *smt.Term) datum {
	one := op.index(1)
	switch op.inst.Kind {
	case pseudo.Move:
		return op.moved(0, i)
	case pseudo.Merge:
		return op.pick(op.maskBit(i), op.moved(1, i), op.moved(0, i))
	case pseudo.Index:
		return op.defined(op.ZExt(i, op.width()))
	case pseudo.Slide1Up:
		return op.choose(op.IsZero(i), op.source(1, i), op.moved(0, op.Sub(i, one)))
	case pseudo.Slide1Down:
		return op.choose(op.Eq(op.Add(i, one), op.vl), op.source(1, i), op.moved(0, op.Add(i, one)))
	case pseudo.SlideDown:
		offset := op.sources[1].datum
		return op.gather(op.derived(op.Add(op.ZExt(offset.bits, 65), op.ZExt(i, 65)), offset))
	case pseudo.Gather:
		if op.sources[1].vec == nil {
			return op.gather(op.sources[1].datum) // all 64 bits count
		}
		return op.gather(op.source(1, i))
	}
	inputs := op.inputs(i)
	result := op.compute(inputs)
	switch {
	case len(op.flags.flags) == 0:
		return result
	case op.inst.Is(pseudo.Float):
		return op.flags.onFloat(result, op.floats(inputs, result))
	}
	return op.flags.onInteger(op.inst.Family[1:], result, inputs)
}

// floats picks the floats among the inputs and the result of a lane of a floating-point family.
func (op *operation) floats(inputs []datum, result datum) (floats []*smt.Term) {
	reads, writes := floatSides(op.inst)
	if reads {
		floats = bitsOf(inputs)
	}
	if writes {
		floats = append(floats, result.bits)
	}
	return floats
}

// floatSides reports whether the sources of a floating-point family are floats, and whether its result is.
func floatSides(inst *pseudo.Inst) (sources, result bool) {
	_, types, _ := strings.Cut(strings.Replace(inst.Family, "RTZ_", "", 1), "CVT_") // as in "X_F"
	return !strings.HasPrefix(types, "F_X"), !strings.HasPrefix(types, "X") && inst.Result != pseudo.Mask && inst.Family != "VFCLASS"
}

// compute returns a lane of a lanewise operation.
func (op *operation) compute(inputs []datum) datum {
	switch {
	case op.inst.Result == pseudo.Mask && !slices.Contains(op.inst.Sources, pseudo.Vector):
		return op.maskLogic(op.inst.Family, inputs)
	case op.inst.Is(pseudo.Float):
		return op.derived(op.unit().lane(op.inst.Family, op.width(), bitsOf(inputs)), inputs...)
	case op.hidesProducts && op.inst.Family == "VMUL":
		return op.combine("MUL", func(x, y *smt.Term) *smt.Term { return op.hiddenProduct([]*smt.Term{x, y}) }, inputs[0], inputs[1])
	case op.hidesProducts && isCostly(op.inst):
		return op.derived(op.hiddenProduct(bitsOf(inputs)), inputs...)
	}
	return op.integerDatum(op.inst.Family, op.width(), op.rounding, inputs)
}

// isCostly reports whether an integer family multiplies or divides.
func isCostly(inst *pseudo.Inst) bool {
	return inst.Is(pseudo.Accumulates) || strings.Contains(inst.Family, "MUL") || strings.Contains(inst.Family, "DIV") || strings.Contains(inst.Family, "REM")
}

// hiddenProduct is a lane of such a family, of which only the commuting of multiply-adds is known.
func (op *operation) hiddenProduct(in []*smt.Term) *smt.Term {
	if !op.inst.Is(pseudo.Accumulates) || op.width() != op.inst.SEW {
		if op.rounding != nil {
			in = append(in, op.rounding)
		}
		return op.call(op.inst.Family, op.width(), in...)
	}
	return op.multiplyAdd(op.inst.Family[1:], in[0], in[1], in[2], func(x, y *smt.Term) *smt.Term {
		x, y = op.sorted(x, y)
		return op.call("product", op.width(), x, y)
	})
}

// inputs returns all that a lanewise operation reads for lane i.
func (op *operation) inputs(i *smt.Term) []datum {
	var inputs []datum
	for n := range op.sources {
		inputs = append(inputs, op.source(n, i))
	}
	if op.inst.Is(pseudo.Accumulates) {
		inputs = append(inputs, op.computable(op.kept(i)))
	}
	if op.inst.Is(pseudo.MaskIsData) {
		inputs = append(inputs, op.maskBit(i))
	}
	return inputs
}

func bitsOf(data []datum) []*smt.Term {
	out := make([]*smt.Term, len(data))
	for i, d := range data {
		out[i] = d.bits
	}
	return out
}

// gather reads the first source at any index: past vl too, and zero from VLMAX on.
func (op *operation) gather(at datum) datum {
	width := max(at.bits.Width(), indexBits)
	inside := op.Ult(op.ZExt(at.bits, width), op.ZExt(op.scale(op.vlen, -op.inst.Ratio()), width))
	lane := op.moved(0, op.ZExt(at.bits, indexBits))
	if op.inst.Kind == pseudo.Gather { // which may copy one lane to many
		lane = op.computable(lane)
	}
	return op.spoil(at.undef, op.choose(inside, lane, op.defined(op.BV(op.width(), 0))))
}

// slideUp leaves the lanes below the offset alone, whatever the mask and its policy say.
func (op *operation) slideUp(i *smt.Term) datum {
	offset := op.sources[1].datum
	moved := op.masked(func(i *smt.Term) datum { return op.moved(0, op.Sub(i, op.ZExt(offset.bits, indexBits))) })
	return op.spoil(offset.undef, op.choose(op.Ult(op.ZExt(i, 64), offset.bits), op.kept(i), moved(i)))
}

func (op *operation) unit() *floatUnit {
	return &floatUnit{world: op.world, abstract: op.abstract, rounding: op.rounding}
}

// raiseLanes accounts for the exceptions of the active lanes.
func (m *machine) raiseLanes(op *operation) {
	if m.pair != nil {
		m.pair.event(m, op.overInputs(), flagsEvent)
		return
	}
	m.eachLane(op.vl, op.inst.Ratio(), func(i *smt.Term) {
		unit, inputs := op.unit().raising(), op.inputs(i)
		unit.lane(op.inst.Family, op.width(), bitsOf(inputs))
		m.raise(unit, op.active(i), inputs...)
	})
}
