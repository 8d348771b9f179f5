package arc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// story tells people of one run of a path.
type story struct {
	*heap
	model *smt.Model
}

func (h *heap) explain(m *smt.Model) *semantics.Counterexample {
	s := story{h, m}
	failed := h.checks[slices.IndexFunc(h.checks, func(c check) bool { return !m.Holds(c.holds) })]
	c := &semantics.Counterexample{Failure: failed.failure, Inputs: s.inputs()}
	c.Source, c.Target = s.steps(source, failed.at), s.steps(target, failed.at)
	if n := len(c.Target.Steps); n > 0 {
		c.Target.Steps[n-1].Parts = true
	}
	c.Source.Outcome = "keeps every rule"
	c.Target.Outcome, _, _ = strings.Cut(failed.failure, ":")
	c.Target.Undefined = failed.failure == failUseAfterFree
	if failed.failure == failEarlyDeinit {
		c.Notes = append(c.Notes, s.policy())
	}
	if i := failed.object; i >= 0 {
		c.Target.Outcome += " of " + s.w.name(s.objects[i].leaf)
		c.Tables = []semantics.Table{s.timeline(i, failed.at)}
	}
	c.Notes = append(c.Notes, s.aliases()...)
	return c
}

func (s story) policy() string {
	switch {
	case !s.w.ossa:
		return "outside [ossa] functions, every object is protected at a deinit barrier"
	case s.w.protectsAll():
		return "this is checked under --lifetimes all, which protects every object and not only lexical values"
	}
	return "the value is lexical or ~Copyable, so every --lifetimes policy protects it"
}

// name describes a node by the values of the source.
func (w *walker) name(n *node) string {
	if name := w.names[n]; name != "" {
		return name
	}
	switch n.kind {
	case kindPart, kindPayload, kindPartAt, kindPayloadAt:
		return w.name(n.args[0]) + "." + n.key
	case kindStorage:
		return "the storage of " + w.name(n.args[0])
	case kindReferent, kindWeakened, kindDepends, kindCast:
		return w.name(n.args[0])
	case kindContents:
		return "the value at " + w.name(n.args[0])
	case kindGlobal:
		return "@" + n.key
	}
	return "a value that other code stored"
}

// start returns the first entry after those for the arguments.
func (s story) start() int {
	return slices.IndexFunc(s.st.trace, func(e entry) bool { return e.action == doStep })
}

// inputs lists what fixes the run: the owners of each argument, and the branches taken.
func (s story) inputs() (inputs []semantics.Binding) {
	start := s.start()
	for _, e := range s.st.trace[:start] {
		if i, ok := s.index[e.leaf]; ok {
			inputs = append(inputs, semantics.Binding{Name: s.w.name(e.leaf), Value: s.describe(&s.history[start-1], i)})
		}
	}
	for _, c := range s.st.choices {
		value := c.fact.is
		if value == "" {
			value = "not " + strings.Join(c.fact.not, " or ")
		}
		b := semantics.Binding{Name: s.w.names[c.on], Value: value}
		if b.Name != "" && !slices.Contains(inputs, b) {
			inputs = append(inputs, b)
		}
	}
	return inputs
}

func (s story) describe(c *counts, i int) string {
	if s.model.Holds(s.isImmortal(i)) {
		return "no counted object"
	}
	return "an object with count " + s.countText(c, source, i)
}

// countText gives an object's count on one side.
func (s story) countText(c *counts, r role, i int) string {
	if !s.model.Holds(s.alive(c, r, i)) {
		return "freed"
	}
	return s.model.Eval(s.count(c, r, i)).String()
}

// steps lists the instructions that a side runs up to entry last.
func (s story) steps(r role, last int) semantics.Trace {
	f := s.w.functions[r]
	trace := semantics.Trace{File: f.Source.Name, Function: f.Name}
	for _, e := range s.st.trace[:min(last+1, len(s.st.trace))] {
		if e.action == doStep && e.role == r && e.f.Source == f.Source {
			trace.Steps = append(trace.Steps, semantics.Step{Pos: e.in.Pos, Block: e.in.Block.Label, Text: e.brief()})
		}
	}
	return trace
}

// faultAt returns the trace of a refutation that needs no run. It holds only the instruction at pos, which breaks a rule.
func faultAt(f *sil.Function, pos ir.Pos) semantics.Trace {
	var found *sil.Instr
	for in := range f.Instrs {
		if in.Pos.Line == pos.Line && in.Pos.Col <= pos.Col {
			found = in
		}
	}
	if found == nil {
		return semantics.Trace{}
	}
	step := semantics.Step{Pos: found.Pos, Block: found.Block.Label, Text: f.Text(found), Parts: true}
	return semantics.Trace{File: f.Source.Name, Function: f.Name, Steps: []semantics.Step{step}}
}

// brief returns the instruction's text, without the type of a function.
func (s site) brief() string {
	text := s.f.Text(s.in)
	if s.in.Op.IsCall() || s.in.Op == sil.OpFunctionRef {
		text, _, _ = strings.Cut(text, " : $")
	}
	return text
}

// aliases says which references name one object.
func (s story) aliases() (notes []string) {
	var told []int
	for _, i := range s.known {
		var names []string
		for _, j := range s.known {
			if !slices.Contains(told, j) && s.model.Holds(s.same(i, j)) && !s.model.Holds(s.isImmortal(i)) {
				told, names = append(told, j), append(names, s.w.name(s.objects[j].leaf))
			}
		}
		if len(names) > 1 {
			notes = append(notes, strings.Join(names, " and ")+" are the same object")
		}
	}
	return notes
}

// timeline shows the counts of object i at each instruction that touches it, up to entry last.
func (s story) timeline(i, last int) semantics.Table {
	table := semantics.Table{
		Kind: semantics.TimelineTable, Title: "count of " + s.w.name(s.objects[i].leaf),
		Header: []string{"side", "line", "instruction", "what happens", "source", "target"},
	}
	var before [2]string
	for at, e := range s.st.trace[:min(last+1, len(s.st.trace))] {
		j, ok := s.index[e.leaf]
		touches := ok && s.model.Holds(s.same(i, j))
		if !touches && before[source] == "" {
			continue
		}
		now := [2]string{s.countText(&s.history[at], source, i), s.countText(&s.history[at], target, i)}
		if at == last && e.action == doRetain {
			now[target] = before[target]
		}
		if what := s.happening(e, touches, at, i); now != before || at == last || touches && e.action == doUse {
			side := [...]string{"source", "target"}[e.role]
			if e.action >= doAllocate {
				side = "both"
			}
			cells := []string{side, strconv.Itoa(int(e.in.Pos.Line)), e.brief(), what, now[source], now[target]}
			if at < s.start() {
				cells[1], cells[2] = "", "entry"
			}
			if n := len(table.Rows); n > 0 && slices.Equal(table.Rows[n-1].Cells, cells) {
				table.Rows = table.Rows[:n-1]
			}
			table.Rows = append(table.Rows, semantics.Row{Cells: cells, Marked: at == last})
		}
		before = now
	}
	return table
}

// happening says what entry number at does to object i.
func (s story) happening(e entry, touches bool, at, i int) string {
	switch {
	case e.action == doCall, e.action == doRaise:
		change := s.model.Eval(s.b.Sub(s.history[at].outside[i], s.history[at-1].outside[i])).Big()
		if change.Sign() < 0 {
			return fmt.Sprintf("the callee releases it %s time(s)", change.Neg(change))
		} else if change.Sign() > 0 {
			return fmt.Sprintf("the callee retains it %s time(s)", change)
		}
		return "the callee frees one of its owners"
	case e.leaf != nil && !touches:
		return "the deinit of " + s.w.name(e.leaf) + " releases it"
	}
	return e.action.String()
}

func (do action) String() string {
	return [...]string{
		doRetain: "retain", doRelease: "release", doUse: "use", doLoad: "load", doMark: "deinit barrier", doBarrier: "deinit barrier",
		doAllocate: "allocation", doTake: "received", doGive: "handed over", doAlive: "received", doSpare: "received",
		doUnique: "uniqueness check", doInspect: "the callee checks uniqueness", doSettle: "count inspected", doFree: "deallocation", doMayStop: "may stop", doBalance: "exit",
	}[do]
}
