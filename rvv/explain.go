package rvv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics"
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
	*world
	model   *smt.Model
	differs semantics.Spot // set while the failure is explained
}

func (v *viewer) number(t *smt.Term) int { return int(v.model.Eval(t).Uint64()) }

// show prints a datum in hexadecimal, with "?" for a digit that has an undefined bit.
func (v *viewer) show(d datum) string {
	width, bits := d.bits.Width(), v.model.Eval(d.bits).Uint64()
	holes := v.model.Eval(v.holesOf(d)).Uint64()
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

func (v *viewer) showFlags(flags datum) string {
	if v.model.Holds(flags.undef) {
		return "undefined flags"
	}
	var names []string
	for i, name := range []string{"inexact", "underflow", "overflow", "divide by zero", "invalid"} {
		if v.number(flags.bits)>>i&1 != 0 {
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
func (v *viewer) showValue(x value) (text string) {
	defer catch(new(error))
	if x.vec == nil {
		return v.show(x.datum)
	}
	if x.vec.width == 0 {
		return ""
	}
	var lanes []string
	count := v.number(v.lanes(x.vec.registers, x.vec.width))
	for i := range min(count, lineLanes) {
		lanes = append(lanes, v.show(v.lane(x.vec, x.vec.width, v.index(i))))
	}
	if count > lineLanes {
		lanes = append(lanes, "...")
	}
	return fmt.Sprintf("e%d [%s]", x.vec.width, strings.Join(lanes, ", "))
}

func (a apart) explain(model *smt.Model, failed observation) *semantics.Counterexample {
	v := &viewer{world: a.world, model: model}
	c := &semantics.Counterexample{Source: v.trace(a.src), Target: v.trace(a.tgt)}
	c.Inputs = []semantics.Binding{{Name: "VLEN", Value: strconv.Itoa(v.number(a.vlen))}}
	failed.explain(v, c)
	inputs := slices.Clone(a.inputs)
	slices.SortStableFunc(inputs, func(x, y input) int { return x.unit - y.unit })
	for _, in := range inputs {
		if text := v.showValue(in.value); text != "" {
			c.Inputs = append(c.Inputs, semantics.Binding{Name: in.name, Value: text})
		}
	}
	if a.src.seesFaults || a.tgt.seesFaults {
		c.Inputs = append(c.Inputs, semantics.Binding{Name: "faulting byte", Value: v.show(a.defined(a.badByte()))})
	}
	if a.needsRestless(v) {
		c.Inputs = append(c.Inputs, semantics.Binding{Name: "volatile memory", Value: "changes between reads"})
	}
	semantics.MarkParting(c, v.flow(a.src), v.flow(a.tgt))
	c.Machine = a.hardwareState(v)
	return c
}

func (v *viewer) trace(m *machine) semantics.Trace {
	t := semantics.Trace{File: m.path, Function: m.Name, Outcome: "returns"}
	for _, s := range m.trace {
		if !v.model.Holds(s.reached) {
			continue
		}
		var shown []string
		for _, result := range s.results {
			if result.vec != nil && result.vec.writer != nil && s.at.Opcode != "COPY" && s.at.Opcode != "PHI" {
				shown = append(shown, fmt.Sprint("vl ", v.number(result.vec.writer.vl)))
			}
			shown = append(shown, v.showValue(result))
		}
		t.Steps = append(t.Steps, semantics.Step{
			Pos: s.at.Pos, Block: fmt.Sprint("bb.", m.Blocks[s.block].Number), Text: m.Format(s.at), Value: strings.Join(shown, ", "),
		})
	}
	return t
}

// writerOf returns the pseudo that computed x in this run, or nil.
func (v *viewer) writerOf(x *vector) *operation {
	for x.origin != nil {
		x = x.origin(v.model)
	}
	return x.writer
}

// describe returns lane i's mask bit and state under op, which may be nil.
func (v *viewer) describe(op *operation, i int) (mask, state string) {
	if op == nil {
		return "", "-"
	}
	if op.mask != nil {
		mask = v.show(v.lane(op.mask, 1, v.index(i)))
	}
	switch first := op.inst.Kind == pseudo.Reduce || op.inst.Kind == pseudo.Insert; {
	case i >= v.number(op.vl) || first && i > 0:
		return mask, "tail"
	case op.inst.Masked && mask == "0" && !first:
		return mask, "inactive"
	}
	return mask, "active"
}

// laneTable has a row for each lane around the first that differs. Each side
// gives the operation that wrote it, the index of a lane there, and a lane's value.
func (v *viewer) laneTable(title string, ops [2]*operation, first, count int, cell func(side, i int) (lane int, value string)) semantics.Table {
	t := semantics.Table{
		Kind:   semantics.LaneTable,
		Title:  fmt.Sprintf("%s at VLEN %d", title, v.number(v.vlen)),
		Header: []string{"lane", "mask", "source lane", "source", "target lane", "target"},
	}
	for side, op := range ops {
		if op != nil {
			t.Title += fmt.Sprintf(", %s vl %d", [...]string{"source", "target"}[side], v.number(op.vl))
		}
	}
	from := max(min(first-tableLanes/2, count-tableLanes), 0)
	for i := from; i < min(from+tableLanes, count); i++ {
		row := semantics.Row{Cells: []string{strconv.Itoa(i), "-"}, Marked: i == first}
		for side, op := range ops {
			lane, value := cell(side, i)
			mask, state := v.describe(op, lane)
			if row.Cells = append(row.Cells, state, value); mask != "" && row.Cells[1] == "-" {
				row.Cells[1] = mask
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (v *viewer) explainLanes(c *semantics.Counterexample, name string, sides [2]*vector, width, first, count int) {
	lane := func(side, i int) datum { return v.lane(sides[side], width, v.index(i)) }
	for i := 0; i < min(first, searchLanes); i++ {
		if !v.model.Holds(v.refines(lane(0, i), lane(1, i))) {
			first = i
		}
	}
	ops := [2]*operation{v.writerOf(sides[0]), v.writerOf(sides[1])}
	c.Tables = append(c.Tables, v.laneTable(fmt.Sprintf("%s in lanes of %d bits", name, width), ops, first, count, func(side, i int) (int, string) {
		if op := ops[side]; op != nil {
			return i * width / op.width(), v.show(lane(side, i))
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
		sides := [2][]*access{a.src.accesses, a.tgt.accesses}
		if contents {
			sides = [2][]*access{stores(sides[0]), stores(sides[1])}
			v.differs = semantics.Spot{Address: v.model.Eval(address).Uint64(), Bits: 8}
		}
		deed := func(side, width int, at *smt.Term) string {
			if !v.model.Holds(a.touches(sides[side], at)) {
				return "untouched"
			} else if !contents {
				return "accessed"
			}
			return v.show(a.readBytes(width, a.defined(at), func(p *smt.Term) datum { return a.byteAfter(sides[side], p) }))
		}
		where := v.show(a.defined(address))
		c.Source.Outcome = fmt.Sprintf("returns with the byte at %s %s", where, deed(0, 8, address))
		c.Target.Outcome = fmt.Sprintf("returns with the byte at %s %s", where, deed(1, 8, address))
		shown, ops := v.accessAt(sides, address)
		if shown == nil || shown.op == nil && shown.vl.IsConst() && v.number(shown.vl) == 1 {
			return
		}
		first := v.laneAt(shown, address)
		for i := 0; contents && i < min(first, searchLanes); i++ {
			if at := a.address(shown, a.index(i)).bits; deed(0, shown.width, at) != deed(1, shown.width, at) && deed(0, shown.width, at) != "undefined" {
				first = i
			}
		}
		title := fmt.Sprintf("memory under %s from address %s", shown.at.Opcode, v.show(shown.base))
		c.Tables = append(c.Tables, v.laneTable(title, ops, first, v.number(shown.vl), func(side, i int) (int, string) {
			return i, deed(side, shown.width, a.address(shown, a.index(i)).bits)
		}))
	}
}

// accessAt returns the last access that reaches a byte, the target's if it has
// one, and on each side the pseudo that has the same base address.
func (v *viewer) accessAt(sides [2][]*access, address *smt.Term) (shown *access, ops [2]*operation) {
	for _, a := range slices.Concat(sides[0], sides[1]) {
		if v.model.Holds(v.touches([]*access{a}, address)) {
			shown = a
		}
	}
	for side, accesses := range sides {
		for _, a := range accesses {
			if shown != nil && v.model.Holds(a.reached) && (a.data == nil) == (shown.data == nil) && v.number(a.base.bits) == v.number(shown.base.bits) {
				ops[side] = a.op
			}
		}
	}
	return shown, ops
}

// laneAt returns the lane of a that holds a byte.
func (v *viewer) laneAt(a *access, address *smt.Term) int {
	if a.offset == nil {
		return v.number(v.Sub(address, a.base.bits)) / (a.width / 8)
	}
	for i := range v.number(a.vl) {
		offset := v.model.Eval(v.Sub(address, v.address(a, v.index(i)).bits)).Uint64()
		if offset < uint64(a.width/8) && v.model.Holds(v.maybe(v.active(a, v.index(i)))) {
			return i
		}
	}
	return 0
}
