package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// witnessInputs describes the arguments of the first run.
func (p *pair) witnessInputs(m *smt.Model) []semantics.Binding {
	var inputs []semantics.Binding
	for _, param := range p.src.Fn.Params {
		shown, _ := p.src.ShowArgument(m, param)
		inputs = append(inputs, shown)
	}
	return inputs
}

// explainRoute shows one run, and the instructions that the pointer passes on its way out.
func (p *pair) explainRoute(w semantics.Witness) (*semantics.Counterexample, error) {
	m, r, q := w.Model, p.src, p.inquiry
	rt := q.routes[w.Failed]
	c := &semantics.Counterexample{Failure: q.Value.Ref() + " is captured: " + rt.how, Inputs: p.witnessInputs(m), Source: r.Trace(m)}
	c.Target = c.Source
	table := semantics.Table{Kind: semantics.RouteTable, Title: "route of " + q.Value.Ref(), Header: []string{"line", "instruction"}}
	for _, in := range r.hops(m, rt) {
		table.Rows = append(table.Rows, semantics.Row{Cells: []string{fmt.Sprint(in.Pos.Line), strings.Join(strings.Fields(in.String()), " ")}})
	}
	table.Rows[len(table.Rows)-1].Marked = true
	c.Tables = []semantics.Table{table}
	return c, nil
}

// hops lists the executed instructions that bring the pointer to the end of a route.
func (r *run) hops(m *smt.Model, rt route) []*llvm.Instr {
	ran := lists.Filter(r.Steps, func(s exec.Step) bool { return m.Holds(s.Cond) })
	holds := map[llvm.Value]bool{r.pair.inquiry.Value: true}
	for _, s := range ran {
		holds[s.Instr] = holds[s.Instr] || slices.ContainsFunc(s.Result, func(l exec.Lane) bool { return m.Holds(r.pair.follows(l)) })
	}
	last := len(ran) - 1
	for last > 0 && rt.instr != nil && ran[last].Instr != rt.instr {
		last--
	}
	// Walk backwards, wanting the values that hold the pointer, and stores of it once it has come out of memory.
	wanted, inMemory := map[llvm.Value]bool{}, rt.place != nil
	var hops []*llvm.Instr
	for i, s := range slices.Backward(ran[:last+1]) {
		in := s.Instr
		moves := in.Op == llvm.OpStore && holds[in.Args[0]] || in.Traits().HasAny(llvm.Copies)
		if i != last && !wanted[in] && !(inMemory && moves) || slices.Contains(hops, in) {
			continue
		}
		hops, inMemory = append(hops, in), inMemory || in.Op == llvm.OpLoad && in != r.pair.inquiry.Value && i != last
		for _, operand := range in.Args {
			wanted[operand] = wanted[operand] || holds[operand]
		}
	}
	slices.Reverse(hops)
	return hops
}

// explainAddress shows both runs, and the address and the outcome of each.
func (p *pair) explainAddress(w semantics.Witness) (*semantics.Counterexample, error) {
	m, q := w.Model, p.inquiry
	c := &semantics.Counterexample{Inputs: p.witnessInputs(m), Source: p.src.Trace(m), Target: p.tgt.Trace(m)}
	p.markParting(m, c)
	outcomes := p.outcomes(m, [2]string{c.Source.Outcome, c.Target.Outcome})
	table := semantics.Table{Kind: semantics.RouteTable, Title: "two addresses of " + q.Value.Ref(), Header: []string{"address", "outcome"}}
	for i, r := range p.sides() {
		address := "none"
		for _, born := range q.births[r] {
			if bits := m.Eval(r.Shifted(born.pointer).Bits); m.Holds(born.cond) && bits.IsZero() {
				address = "null"
			} else if m.Holds(born.cond) {
				address = fmt.Sprintf("%#x", bits.Big())
			}
		}
		table.Rows = append(table.Rows, semantics.Row{Cells: []string{address, outcomes[i]}})
	}
	c.Tables = []semantics.Table{table}
	c.Notes = []string{"Both runs are of one function, and differ only in the address of " + q.Value.Ref() + "."}
	return c, nil
}

// outcomes describes the first difference between the runs: in their calls, in memory, or in how they end.
func (p *pair) outcomes(m *smt.Model, ends [2]string) [2]string {
	for i, r := range p.sides() {
		if ends[i] == "is still running" && !m.Holds(r.Exceeded) {
			ends[i] = "never ends"
		}
	}
	first, second := p.src.eventTexts(m), p.tgt.eventTexts(m)
	for i := range max(len(first), len(second)) {
		out := ends
		for side, events := range [2][]string{first, second} {
			if i < len(events) {
				out[side] = events[i]
			}
		}
		if out[0] != out[1] {
			return out
		}
	}
	if i := slices.IndexFunc(p.probes, func(f failedProbe) bool { return m.Holds(f.fails) }); i >= 0 {
		cells := p.differenceTable(m, p.probes[i].probe).Rows[0].Cells
		at := slices.IndexFunc(p.src.Interactions, func(c *exec.Interaction) bool {
			return c.Before.Memory == p.probes[i].src && m.Holds(c.Before.Path.Cond)
		})
		if ends[0] == ends[1] && strings.HasPrefix(ends[0], "returns") {
			ends = [2]string{"returns", "returns"}
		}
		for side := range ends {
			if at >= 0 {
				ends[side] = "performs a " + p.src.Interactions[at].What
			}
			ends[side] += fmt.Sprintf(" with %s %s in %s", cells[1], cells[2+side], cells[0])
		}
	}
	if ends[0] == ends[1] && len(first) == 0 {
		for side, r := range p.sides() {
			ends[side] += r.resultOrigin(m)
		}
	}
	return ends
}

// resultOrigin tells apart two results that are spelled alike.
func (r *run) resultOrigin(m *smt.Model) string {
	if slices.ContainsFunc(r.Returned().Values[0], func(l exec.Lane) bool { return m.Holds(r.pair.follows(l)) }) {
		return ", a copy of " + r.pair.inquiry.Value.Ref()
	}
	return ""
}

// eventTexts describes the events of a run, with the null pointers that they can recognise.
func (r *run) eventTexts(m *smt.Model) []string {
	var texts []string
	for _, c := range r.Interactions {
		if !c.IsEvent || !m.Holds(c.Before.Path.Cond) {
			continue
		}
		var args []string
		for _, a := range c.Args {
			switch {
			case a.Type == nil || a.Value == nil:
			case a.Type.IsPointer() && a.Captures.Other != 0 && m.Eval(a.Value[0].Bits).IsZero():
				args = append(args, "null")
			case a.Type.IsPointer() && m.Holds(r.pair.follows(a.Value[0])):
				args = append(args, "a copy of "+r.pair.inquiry.Value.Ref())
			default:
				args = append(args, r.Show(m, a.Value, a.Type))
			}
		}
		text := "performs a " + c.What
		if len(args) > 0 {
			text += " with " + strings.Join(args, ", ")
		}
		texts = append(texts, text)
	}
	return texts
}
