package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// Operation is one execution of a vector pseudo, with its operands read.
type Operation struct {
	*World
	Inst           *pseudo.Inst
	abstract       bool                          // floating-point operations stay uninterpreted
	computable     func(lanes.Datum) lanes.Datum // that of the machine
	flags          flagged
	VL             *smt.Term
	Mask, Passthru *lanes.Vector
	Agnostic       *lanes.Vector // what an agnostic lane holds
	HasNoPassthru  bool
	Sources        []lanes.Value
	rounding       *smt.Term
}

// sharesAcrossWidths reports whether a physical result overlaps a source whose lanes have
// another width. The V specification makes such an instruction agnostic, whatever its policy.
func sharesAcrossWidths(in *mir.Instr, inst *pseudo.Inst) bool {
	for i, t := range inst.Sources {
		if inst.HasPassthru() && t.InVectorRegister() && inst.Width(t) != inst.Width(inst.Result) &&
			Overlap(in.Defs[0].Reg, inst.Args[i].Reg) {
			return true
		}
	}
	return false
}

func (m *Machine) readOperands(inst *pseudo.Inst) *Operation {
	if sharesAcrossWidths(m.At, inst) {
		inst.Policy = pseudo.TailAgnostic | pseudo.MaskAgnostic
	}
	op := &Operation{World: m.World, Inst: inst, abstract: m.env != nil, computable: m.Computable, rounding: m.vectorRounding(inst)}
	op.Agnostic = m.UndefinedValue(m.resultName(), Shape{Registers: 8}).Vec
	op.Passthru, op.HasNoPassthru = op.Agnostic, !inst.HasPassthru() || m.isUndefinedPassthru(inst.Passthru)
	if inst.Kind == pseudo.Lanewise {
		op.flags = m.takeFlags()
	}
	if inst.AVL.Reg == mir.NoReg || inst.AVL.Reg == "$x0" {
		m.Unsupported("%s as an AVL", inst.AVL)
	}
	if inst.Kind != pseudo.Extract {
		op.VL = m.VLFor(m.mustBeDefined(m.readScalar(inst.AVL, 64)), inst.Ratio())
	}
	if !op.HasNoPassthru {
		op.Passthru = m.readVector(inst.Passthru, inst.ResultGroup())
	}
	if inst.Mask.Kind != mir.Absent {
		op.Mask = m.readVector(inst.Mask, 0)
	}
	for i, t := range inst.Sources {
		switch {
		case t.InVectorRegister():
			op.Sources = append(op.Sources, lanes.Value{Vec: m.readVector(inst.Args[i], inst.SourceGroup(i))})
		case t == pseudo.Scalar:
			op.Sources = append(op.Sources, lanes.Value{Datum: m.readScalar(inst.Args[i], inst.SEW)})
		default:
			op.Sources = append(op.Sources, lanes.Value{Datum: m.readScalar(inst.Args[i], 64)})
		}
	}
	if m.env != nil && inst.Result.InVectorRegister() {
		m.env.ChooseAgnostic(m, op)
	}
	return op
}

// Width returns the bits in a lane of the result.
func (op *Operation) Width() int { return op.Inst.Width(op.Inst.Result) }

// source returns lane i of source n as the input of a computation.
func (op *Operation) source(n int, i *smt.Term) lanes.Datum { return op.computable(op.Moved(n, i)) }

// maskBit returns bit i of the mask operand.
func (op *Operation) maskBit(i *smt.Term) lanes.Datum { return op.computable(op.Lane(op.Mask, 1, i)) }

// Moved returns lane i of source n, for an instruction that puts it in one place at most. A scalar fills every lane.
func (op *Operation) Moved(n int, i *smt.Term) lanes.Datum {
	if v := op.Sources[n]; v.Vec != nil {
		return op.Lane(v.Vec, op.Inst.Width(op.Inst.Sources[n]), i)
	}
	return op.Low(op.Sources[n].Datum, op.Inst.SEW)
}

// kept returns lane i of the passthru.
func (op *Operation) kept(i *smt.Term) lanes.Datum { return op.Lane(op.Passthru, op.Width(), i) }

// selected returns the bit that enables lane i if that lies below vl.
func (op *Operation) selected(i *smt.Term) lanes.Datum {
	if !op.Inst.Masked {
		return op.Flag(op.True())
	}
	return op.maskBit(i)
}

// active returns whether lane i is computed.
func (op *Operation) active(i *smt.Term) lanes.Datum {
	return op.Both(op.Flag(op.Ult(i, op.VL)), op.selected(i))
}

// unlessAgnostic returns lane i of the passthru, or nothing if the policy has any of the given bits.
func (op *Operation) unlessAgnostic(bits pseudo.Policy, i *smt.Term) lanes.Datum {
	policy := op.Inst.Policy
	if op.Inst.Result == pseudo.Mask {
		policy |= pseudo.TailAgnostic
	}
	if policy&bits != 0 {
		return op.Lane(op.Agnostic, op.Width(), i)
	}
	return op.kept(i)
}

// masked applies the mask policy to a body.
func (op *Operation) masked(body lanes.Func) lanes.Func {
	if !op.Inst.Masked {
		return body
	}
	return func(i *smt.Term) lanes.Datum {
		return op.Pick(op.selected(i), body(i), op.unlessAgnostic(pseudo.MaskAgnostic, i))
	}
}

// withTail applies the tail policy to the lanes from n on.
func (op *Operation) withTail(n *smt.Term, body lanes.Func) lanes.Func {
	return func(i *smt.Term) lanes.Datum {
		return op.Choose(op.Ult(i, n), body(i), op.unlessAgnostic(pseudo.TailAgnostic, i))
	}
}

// executeVector runs a pseudo from the table.
func (m *Machine) executeVector(inst *pseudo.Inst) {
	op := m.readOperands(inst)
	var elements lanes.Func
	switch inst.Kind {
	case pseudo.Extract:
		first, bits := op.source(0, m.Index(0)), 64
		if inst.Result == pseudo.Scalar {
			bits = inst.SEW
		}
		m.write(m.At.Defs[0], lanes.Value{Datum: m.Rearrange(first, func(t *smt.Term) *smt.Term { return m.SExt(t, bits) })})
	case pseudo.Count:
		m.write(m.At.Defs[0], lanes.Value{Datum: m.count(op)})
	case pseudo.Store:
		m.storeVector(op)
	case pseudo.Load:
		m.loadVector(op)
	case pseudo.Reduce:
		elements = m.reduce(op)
	case pseudo.Compress:
		elements = m.compress(op)
	case pseudo.Scan:
		elements = op.withTail(op.VL, op.masked(m.scan(op)))
	case pseudo.Insert:
		oneUnlessEmpty := m.ZExt(m.FromBool(m.NonZero(op.VL)), lanes.IndexBits)
		elements = op.withTail(oneUnlessEmpty, func(i *smt.Term) lanes.Datum { return op.source(0, i) })
	case pseudo.SlideUp:
		elements = op.withTail(op.VL, op.slideUp)
	default:
		elements = op.withTail(op.VL, op.masked(op.Body))
		if m.raises(inst.Is(pseudo.Raises)) {
			m.raiseLanes(op)
		} else if inst.Is(pseudo.Saturates) && m.CSRs.ReadsVXSAT && m.env != nil {
			m.env.Event(m, op.overInputs(), FlagsEvent)
		}
	}
	if elements != nil {
		m.writeVector(op, op.Width(), elements)
	}
}

func (m *Machine) writeVector(op *Operation, width int, elements lanes.Func) {
	registers := m.ShapeOf(m.At.Defs[0].Reg).Registers
	if registers < op.Inst.ResultGroup().Registers() || op.Inst.Passthru.Reg != mir.NoReg && op.Passthru.Registers < registers {
		m.Unsupported("%s as the result of %s", m.At.Defs[0], m.At.Opcode)
	}
	result := lanes.NewVector(registers, width, elements)
	m.writers[result] = op
	m.write(m.At.Defs[0], lanes.Value{Vec: result})
}

// Body computes an active lane that depends on single lanes of the sources.
func (op *Operation) Body(i *smt.Term) lanes.Datum {
	one := op.Index(1)
	switch op.Inst.Kind {
	case pseudo.Move:
		return op.Moved(0, i)
	case pseudo.Merge:
		return op.Pick(op.maskBit(i), op.Moved(1, i), op.Moved(0, i))
	case pseudo.Index:
		return op.Defined(op.ZExt(i, op.Width()))
	case pseudo.Slide1Up:
		return op.Choose(op.IsZero(i), op.source(1, i), op.Moved(0, op.Sub(i, one)))
	case pseudo.Slide1Down:
		return op.Choose(op.Eq(op.Add(i, one), op.VL), op.source(1, i), op.Moved(0, op.Add(i, one)))
	case pseudo.SlideDown:
		offset := op.Sources[1].Datum
		return op.gather(op.Derived(op.Add(op.ZExt(offset.Bits, 65), op.ZExt(i, 65)), offset))
	case pseudo.Gather:
		if op.Sources[1].Vec == nil {
			return op.gather(op.Sources[1].Datum) // all 64 bits count
		}
		return op.gather(op.source(1, i))
	}
	inputs := op.inputs(i)
	result := op.compute(inputs)
	switch {
	case len(op.flags.flags) == 0:
		return result
	case op.Inst.Is(pseudo.Float):
		return op.flags.onFloat(result, op.floats(inputs, result))
	}
	return op.flags.onInteger(op.Inst.Family[1:], result, inputs)
}

// floats picks the floats among the inputs and the result of a lane of a floating-point family.
func (op *Operation) floats(inputs []lanes.Datum, result lanes.Datum) (floats []*smt.Term) {
	reads, writes := floatSides(op.Inst)
	if reads {
		floats = bitsOf(inputs)
	}
	if writes {
		floats = append(floats, result.Bits)
	}
	return floats
}

// floatSides reports whether the sources of a floating-point family are floats, and whether its result is.
func floatSides(inst *pseudo.Inst) (sources, result bool) {
	_, types, _ := strings.Cut(strings.Replace(inst.Family, "RTZ_", "", 1), "CVT_") // as in "X_F"
	return !strings.HasPrefix(types, "F_X"), !strings.HasPrefix(types, "X") && inst.Result != pseudo.Mask && inst.Family != "VFCLASS"
}

// compute returns a lane of a lanewise operation.
func (op *Operation) compute(inputs []lanes.Datum) lanes.Datum {
	switch {
	case op.Inst.Result == pseudo.Mask && !slices.Contains(op.Inst.Sources, pseudo.Vector):
		return op.maskLogic(op.Inst.Family, inputs)
	case op.Inst.Is(pseudo.Float):
		return op.Derived(op.unit().lane(op.Inst.Family, op.Width(), bitsOf(inputs)), inputs...)
	case op.HidesProducts && op.Inst.Family == "VMUL":
		return op.combine("MUL", func(x, y *smt.Term) *smt.Term { return op.hiddenProduct([]*smt.Term{x, y}) }, inputs[0], inputs[1])
	case op.HidesProducts && isCostly(op.Inst):
		return op.Derived(op.hiddenProduct(bitsOf(inputs)), inputs...)
	}
	return op.integerDatum(op.Inst.Family, op.Width(), op.rounding, inputs)
}

// isCostly reports whether an integer family multiplies or divides.
func isCostly(inst *pseudo.Inst) bool {
	return inst.Is(pseudo.Accumulates) || strings.Contains(inst.Family, "MUL") ||
		strings.Contains(inst.Family, "DIV") || strings.Contains(inst.Family, "REM")
}

// hiddenProduct is a lane of such a family, of which only the commuting of multiply-adds is known.
func (op *Operation) hiddenProduct(in []*smt.Term) *smt.Term {
	if !op.Inst.Is(pseudo.Accumulates) || op.Width() != op.Inst.SEW {
		if op.rounding != nil {
			in = append(in, op.rounding)
		}
		return op.Uninterpreted(op.Inst.Family, op.Width(), in...)
	}
	return op.multiplyAdd(op.Inst.Family[1:], in[0], in[1], in[2], func(x, y *smt.Term) *smt.Term {
		x, y = op.sorted(x, y)
		return op.Uninterpreted("product", op.Width(), x, y)
	})
}

// inputs returns all that a lanewise operation reads for lane i.
func (op *Operation) inputs(i *smt.Term) []lanes.Datum {
	var inputs []lanes.Datum
	for n := range op.Sources {
		inputs = append(inputs, op.source(n, i))
	}
	if op.Inst.Is(pseudo.Accumulates) {
		inputs = append(inputs, op.computable(op.kept(i)))
	}
	if op.Inst.Is(pseudo.MaskIsData) {
		inputs = append(inputs, op.maskBit(i))
	}
	return inputs
}

func bitsOf(data []lanes.Datum) []*smt.Term {
	return lists.Map(data, func(d lanes.Datum) *smt.Term { return d.Bits })
}

// gather reads the first source at any index: past vl too, and zero from VLMAX on.
func (op *Operation) gather(at lanes.Datum) lanes.Datum {
	width := max(at.Bits.Width(), lanes.IndexBits)
	inside := op.Ult(op.ZExt(at.Bits, width), op.ZExt(op.Scale(op.VLEN, -op.Inst.Ratio()), width))
	lane := op.Moved(0, op.ZExt(at.Bits, lanes.IndexBits))
	if op.Inst.Kind == pseudo.Gather { // which may copy one lane to many
		lane = op.computable(lane)
	}
	return op.Spoil(at.Undef, op.Choose(inside, lane, op.Defined(op.BV(op.Width(), 0))))
}

// slideUp leaves the lanes below the offset alone, whatever the mask and its policy say.
func (op *Operation) slideUp(i *smt.Term) lanes.Datum {
	offset := op.Sources[1].Datum
	moved := op.masked(func(i *smt.Term) lanes.Datum { return op.Moved(0, op.Sub(i, op.ZExt(offset.Bits, lanes.IndexBits))) })
	return op.Spoil(offset.Undef, op.Choose(op.Ult(op.ZExt(i, 64), offset.Bits), op.kept(i), moved(i)))
}

func (op *Operation) unit() *floatUnit {
	return &floatUnit{World: op.World, abstract: op.abstract, rounding: op.rounding}
}

// raiseLanes accounts for the exceptions of the active lanes.
func (m *Machine) raiseLanes(op *Operation) {
	if m.env != nil {
		m.env.Event(m, op.overInputs(), FlagsEvent)
		return
	}
	m.EachLane(op.VL, op.Inst.Ratio(), func(i *smt.Term) {
		unit, inputs := op.unit().raising(), op.inputs(i)
		unit.lane(op.Inst.Family, op.Width(), bitsOf(inputs))
		m.raise(unit, op.active(i), inputs...)
	})
}
