package llvm

import (
	"errors"
	"slices"

	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// explain turns a model into a counterexample that people can read.
func (p *pair) explain(w semantics.Witness) (*semantics.Counterexample, error) {
	m, c := w.Model, &semantics.Counterexample{}
	always, restricted := p.src.Mem.Axioms()
	if slices.ContainsFunc(always, func(fact *smt.Term) bool { return !m.Holds(fact) }) {
		return nil, errors.New("the counterexample may need objects that overlap")
	}
	if slices.ContainsFunc(restricted, func(fact *smt.Term) bool { return !m.Holds(fact) }) && p.comparesAddresses() {
		return nil, errors.New("the counterexample may need a noalias pointer to overlap another")
	}
	if _, meet := p.overlapIn(m); meet != nil {
		return nil, errors.New("the counterexample has accesses overlap that the source's metadata keeps apart")
	}
	if p.src.ReadsPointerBytes(m) {
		return nil, errors.New("the source reads part of a pointer as an integer, which the LangRef gives no meaning")
	}
	undefInput := false
	for i, param := range p.src.Fn.Params {
		shown, undef := p.src.ShowArgument(m, param)
		c.Inputs, undefInput = append(c.Inputs, shown), undefInput || undef
		if gloss := p.src.GlossFloat(m, p.Inputs[i].Value, param.Typ); gloss != "" && shown.Value != "undef" {
			c.Notes = append(c.Notes, param.Ref()+" is "+gloss+".")
		}
	}
	c.Source, c.Target = p.src.Trace(m), p.tgt.Trace(m)
	c.Tables = p.memoryTables(m)
	if p.vscale != 0 || p.SymbolicScale != nil {
		c.Inputs = append(c.Inputs, semantics.Binding{Name: "vscale", Value: m.Eval(p.VScaleTerm()).String()})
	}
	switch {
	case w.Other != nil && len(p.probes) > 0:
		c.Notes = append(c.Notes, "The source has several runs. Each differs from the target's in some byte; one is shown.")
	case w.Other != nil:
		c.Failure = "target is undef where the source has one fixed value"
		c.Notes = append(c.Notes, "Another look at the same run of the target: it "+p.tgt.Trace(w.Other).Outcome+
			". No one run of the source allows everything that the target's undef does.")
	case undefInput || p.tgt.ComputesUndef(m):
		c.Notes = append(c.Notes, "Each use of undef may see another value. The target's picks are shown; none of the source's match them.")
	}
	p.markParting(m, c)
	return c, nil
}

func (p *pair) comparesAddresses() bool {
	return slices.ContainsFunc(slices.Concat(p.src.Steps, p.tgt.Steps), func(s exec.Step) bool { return looksAtAddress(s.Instr) })
}

// markParting marks the steps at which the two traces of c part.
func (p *pair) markParting(m *smt.Model, c *semantics.Counterexample) {
	semantics.MarkParting(c, p.src.FlowOf(m, len(c.Source.Steps)), p.tgt.FlowOf(m, len(c.Target.Steps)))
}
