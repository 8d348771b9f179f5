package mir

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// How many lanes a table, and a line of a trace, show.
const (
	tableLanes = 16
	lineLanes  = 4
)

// searchLanes bounds the search for a differing lane before the one that the model names.
const searchLanes = 1024

// viewer reads terms in the model of a counterexample.
type viewer struct {
	*relation
	model   *smt.Model
	differs semantics.Spot // set while the failure is explained
}

func (v *viewer) number(t *smt.Term) int { return int(v.model.Eval(t).Uint64()) }

// show prints a datum in hexadecimal, with "?" for a digit that has an undefined bit.
func (v *viewer) show(d lanes.Datum) string {
	width, bits := d.Bits.Width(), v.model.Eval(d.Bits).Uint64()
	holes := v.model.Eval(v.HolesOf(d)).Uint64()
	switch {
	case holes == 1<<width-1:
		return "undefined"
	case holes == 0 && bits < 10:
		return strconv.FormatUint(bits, 10)
	case holes == 0:
		return fmt.Sprintf("%#x", bits)
	}
	digits := []byte(fmt.Sprintf("%0*x", (width+3)/4, bits))
	for i := range digits {
		if holes>>(4*i)&15 != 0 {
			digits[len(digits)-1-i] = '?'
		}
	}
	return "0x" + string(digits)
}

func (v *viewer) showFlags(flags lanes.Datum) string {
	if v.model.Holds(flags.Undef) {
		return "undefined flags"
	}
	var names []string
	for i, name := range []string{"inexact", "underflow", "overflow", "divide by zero", "invalid"} {
		if v.number(flags.Bits)>>i&1 != 0 {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "no exception"
	}
	return strings.Join(names, ", ")
}

// showValue prints a scalar, or the first lanes of a vector. It gives "" for a
// result that nothing read and that would take a fixed VLEN to compute.
func (v *viewer) showValue(x lanes.Value) (text string) {
	defer rvv.Catch(new(error))
	if x.Vec == nil {
		return v.show(x.Datum)
	}
	if x.Vec.Width == 0 {
		return ""
	}
	var lanes []string
	count := v.number(v.LaneCount(x.Vec.Registers, x.Vec.Width))
	for i := range min(count, lineLanes) {
		lanes = append(lanes, v.show(v.Lane(x.Vec, x.Vec.Width, v.Index(i))))
	}
	if count > lineLanes {
		lanes = append(lanes, "...")
	}
	return fmt.Sprintf("e%d [%s]", x.Vec.Width, strings.Join(lanes, ", "))
}

func (a apart) explain(model *smt.Model, failed observation) *semantics.Counterexample {
	v := &viewer{relation: a.relation, model: model}
	c := &semantics.Counterexample{Source: v.trace(a.src), Target: v.trace(a.tgt)}
	c.Inputs = []semantics.Binding{{Name: "VLEN", Value: strconv.Itoa(v.number(a.VLEN))}}
	failed.explain(v, c)
	inputs := slices.Clone(a.Inputs)
	slices.SortStableFunc(inputs, func(x, y rvv.Input) int { return x.Unit - y.Unit })
	for _, in := range inputs {
		if text := v.showValue(in.Value); text != "" {
			c.Inputs = append(c.Inputs, semantics.Binding{Name: in.Name, Value: text})
		}
	}
	if a.src.SeesFaults || a.tgt.SeesFaults {
		c.Inputs = append(c.Inputs, semantics.Binding{Name: "faulting byte", Value: v.show(a.Defined(a.BadByte()))})
	}
	if a.needsVolatileChange(v) {
		c.Inputs = append(c.Inputs, semantics.Binding{Name: "volatile memory", Value: "changes between reads"})
	}
	semantics.MarkParting(c, v.flow(a.src), v.flow(a.tgt))
	c.Machine = a.hardwareState(v)
	return c
}

func (v *viewer) trace(m *rvv.Machine) semantics.Trace {
	t := semantics.Trace{File: m.Path, Function: m.Name, Outcome: "returns"}
	for _, s := range m.Trace {
		if !v.model.Holds(s.Reached) {
			continue
		}
		var shown []string
		for _, result := range s.Results {
			if result.Vec != nil && v.Writer(result.Vec) != nil && s.At.Opcode != "COPY" && s.At.Opcode != "PHI" {
				shown = append(shown, fmt.Sprint("vl ", v.number(v.Writer(result.Vec).VL)))
			}
			shown = append(shown, v.showValue(result))
		}
		t.Steps = append(t.Steps, semantics.Step{
			Pos: s.At.Pos, Block: fmt.Sprint("bb.", m.Blocks[s.Block].Number), Text: m.Format(s.At), Value: strings.Join(shown, ", "),
		})
	}
	return t
}

// writerOf returns the pseudo that computed x in this run, or nil.
func (v *viewer) writerOf(x *lanes.Vector) *rvv.Operation {
	for x.Origin != nil {
		x = x.Origin(v.model)
	}
	return v.Writer(x)
}

// describe returns lane i's mask bit and state under op, which may be nil.
func (v *viewer) describe(op *rvv.Operation, i int) (mask, state string) {
	if op == nil {
		return "", "-"
	}
	if op.Mask != nil {
		mask = v.show(v.Lane(op.Mask, 1, v.Index(i)))
	}
	switch first := op.Inst.Kind == pseudo.Reduce || op.Inst.Kind == pseudo.Insert; {
	case i >= v.number(op.VL) || first && i > 0:
		return mask, "tail"
	case op.Inst.Masked && mask == "0" && !first:
		return mask, "inactive"
	}
	return mask, "active"
}

// laneTable has a row for each lane around the first that differs. Each side
// gives the operation that wrote it, the index of a lane there, and a lane's value.
func (v *viewer) laneTable(title string, ops [2]*rvv.Operation, first, count int,
	cell func(side, i int) (lane int, value string)) semantics.Table {
	t := semantics.Table{
		Kind:   semantics.LaneTable,
		Title:  fmt.Sprintf("%s at VLEN %d", title, v.number(v.VLEN)),
		Header: []string{"lane", "mask", "source lane", "source", "target lane", "target"},
	}
	for side, op := range ops {
		if op != nil {
			t.Title += fmt.Sprintf(", %s vl %d", [...]string{"source", "target"}[side], v.number(op.VL))
		}
	}
	from := max(min(first-tableLanes/2, count-tableLanes), 0)
	for i := from; i < min(from+tableLanes, count); i++ {
		row := semantics.Row{Cells: []string{strconv.Itoa(i), "-"}, Marked: i == first}
		for side, op := range ops {
			lane, value := cell(side, i)
			mask, state := v.describe(op, lane)
			row.Cells = append(row.Cells, state, value)
			if mask != "" && row.Cells[1] == "-" {
				row.Cells[1] = mask
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (v *viewer) explainLanes(c *semantics.Counterexample, name string, sides [2]*lanes.Vector, width, first, count int) {
	lane := func(side, i int) lanes.Datum { return v.Lane(sides[side], width, v.Index(i)) }
	for i := 0; i < min(first, searchLanes); i++ {
		if !v.model.Holds(v.refines(lane(0, i), lane(1, i))) {
			first = i
		}
	}
	ops := [2]*rvv.Operation{v.writerOf(sides[0]), v.writerOf(sides[1])}
	title := fmt.Sprintf("%s in lanes of %d bits", name, width)
	c.Tables = append(c.Tables, v.laneTable(title, ops, first, count, func(side, i int) (int, string) {
		if op := ops[side]; op != nil {
			return i * width / op.Width(), v.show(lane(side, i))
		}
		return i, v.show(lane(side, i))
	}))
	v.differs = semantics.Spot{Register: name, Offset: first * width, Bits: width}
	c.Failure = fmt.Sprintf("lane %d of %s differs", first, name)
	c.Source.Outcome = fmt.Sprintf("returns %s with lane %d = %s", name, first, v.show(lane(0, first)))
	c.Target.Outcome = fmt.Sprintf("returns %s with lane %d = %s", name, first, v.show(lane(1, first)))
}

// explainByte shows, along the lanes of an access that reaches a byte, what each side leaves in memory or else does to it.
func (a apart) explainByte(address *smt.Term, contents bool) func(*viewer, *semantics.Counterexample) {
	return func(v *viewer, c *semantics.Counterexample) {
		sides := [2][]*rvv.Access{a.src.Accesses, a.tgt.Accesses}
		if contents {
			sides = [2][]*rvv.Access{rvv.Stores(sides[0]), rvv.Stores(sides[1])}
			v.differs = semantics.Spot{Address: v.model.Eval(address).Uint64(), Bits: 8}
		}
		effect := func(side, width int, at *smt.Term) string {
			if !v.model.Holds(a.Touches(sides[side], at)) {
				return "untouched"
			} else if !contents {
				return "accessed"
			}
			return v.show(a.ReadBytes(width, a.Defined(at), func(p *smt.Term) lanes.Datum { return a.ByteAfter(sides[side], p) }))
		}
		where := v.show(a.Defined(address))
		c.Source.Outcome = fmt.Sprintf("returns with the byte at %s %s", where, effect(0, 8, address))
		c.Target.Outcome = fmt.Sprintf("returns with the byte at %s %s", where, effect(1, 8, address))
		shown, ops := v.accessAt(sides, address)
		if shown == nil || shown.Op == nil && shown.VL.IsConst() && v.number(shown.VL) == 1 {
			return
		}
		first := v.laneAt(shown, address)
		for i := 0; contents && i < min(first, searchLanes); i++ {
			at := a.Address(shown, a.Index(i)).Bits
			if effect(0, shown.Width, at) != effect(1, shown.Width, at) && effect(0, shown.Width, at) != "undefined" {
				first = i
			}
		}
		title := fmt.Sprintf("memory under %s from address %s", shown.At.Opcode, v.show(shown.Base))
		c.Tables = append(c.Tables, v.laneTable(title, ops, first, v.number(shown.VL), func(side, i int) (int, string) {
			return i, effect(side, shown.Width, a.Address(shown, a.Index(i)).Bits)
		}))
	}
}

// accessAt returns the last access that reaches a byte, the target's if it has
// one, and on each side the pseudo that has the same base address.
func (v *viewer) accessAt(sides [2][]*rvv.Access, address *smt.Term) (shown *rvv.Access, ops [2]*rvv.Operation) {
	for _, a := range slices.Concat(sides[0], sides[1]) {
		if v.model.Holds(v.Touches([]*rvv.Access{a}, address)) {
			shown = a
		}
	}
	for side, accesses := range sides {
		for _, a := range accesses {
			if shown != nil && v.model.Holds(a.Reached) && (a.Data == nil) == (shown.Data == nil) &&
				v.number(a.Base.Bits) == v.number(shown.Base.Bits) {
				ops[side] = a.Op
			}
		}
	}
	return shown, ops
}

// laneAt returns the lane of a that holds a byte.
func (v *viewer) laneAt(a *rvv.Access, address *smt.Term) int {
	if a.Offset == nil {
		return v.number(v.Sub(address, a.Base.Bits)) / (a.Width / 8)
	}
	for i := range v.number(a.VL) {
		offset := v.model.Eval(v.Sub(address, v.Address(a, v.Index(i)).Bits)).Uint64()
		if offset < uint64(a.Width/8) && v.model.Holds(v.Maybe(v.Active(a, v.Index(i)))) {
			return i
		}
	}
	return 0
}
