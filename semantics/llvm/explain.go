package llvm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// explain turns a model into a counterexample that people can read.
func (p *pair) explain(w semantics.Witness) (*semantics.Counterexample, error) {
	m, c := w.Model, &semantics.Counterexample{}
	always, restricted := p.src.mem.Axioms()
	if slices.ContainsFunc(always, func(fact *smt.Term) bool { return !m.Holds(fact) }) {
		return nil, errors.New("the counterexample may need objects that overlap")
	}
	if slices.ContainsFunc(restricted, func(fact *smt.Term) bool { return !m.Holds(fact) }) && p.comparesAddresses() {
		return nil, errors.New("the counterexample may need a noalias pointer to overlap another")
	}
	if _, meet := p.overlapIn(m); meet != nil {
		return nil, errors.New("the counterexample has accesses overlap that the source's metadata keeps apart")
	}
	if p.src.readsPointerBytes(m) {
		return nil, errors.New("the source reads part of a pointer as an integer, which the LangRef gives no meaning")
	}
	undefInput := false
	for i, param := range p.src.fn.Params {
		in := p.inputs[i]
		text := p.src.showLanes(param.Typ, func(k int, t *llvm.Type) string {
			if m.Holds(in.undef[k]) && !m.Holds(in.value[k].poison) {
				undefInput = true
				return "undef"
			}
			return p.src.showLane(m, p.src.slots[i].defs[0].value[k].given(in.value[k]), t)
		})
		c.Inputs = append(c.Inputs, semantics.Binding{Name: param.Ref(), Type: param.Typ.String(), Value: text})
		if gloss := p.src.glossFloat(m, in.value, param.Typ); gloss != "" && text != "undef" {
			c.Notes = append(c.Notes, param.Ref()+" is "+gloss+".")
		}
	}
	c.Source, c.Target = p.src.trace(m), p.tgt.trace(m)
	c.Tables = p.memoryTables(m)
	if p.vscale != 0 || p.symbolicScale != nil {
		c.Inputs = append(c.Inputs, semantics.Binding{Name: "vscale", Value: m.Eval(p.vscaleTerm()).String()})
	}
	switch {
	case w.Other != nil && len(p.probes) > 0:
		c.Notes = append(c.Notes, "The source has several runs. Each differs from the target's in some byte; one is shown.")
	case w.Other != nil:
		c.Failure = "target is undef where the source has one fixed value"
		c.Notes = append(c.Notes, "Another look at the same run of the target: it "+p.tgt.trace(w.Other).Outcome+
			". No one run of the source allows everything that the target's undef does.")
	case undefInput || p.tgt.computesUndef(m):
		c.Notes = append(c.Notes, "Each use of undef may see another value. The target's picks are shown; none of the source's match them.")
	}
	p.markParting(m, c)
	return c, nil
}

func (r *run) computesUndef(m *smt.Model) bool {
	return slices.ContainsFunc(r.steps, func(s step) bool {
		return m.Holds(s.cond) && slices.ContainsFunc(s.result, func(l lane) bool { return r.isUndefIn(m, l.bits) })
	})
}

// given returns a parameter as the caller passed it, before its attributes could make it poison.
func (l lane) given(in lane) lane {
	l.poison = in.poison
	return l
}

func (p *pair) comparesAddresses() bool {
	return slices.ContainsFunc(slices.Concat(p.src.steps, p.tgt.steps), func(s step) bool { return looksAtAddress(s.instr) })
}

// trace lists the instructions that run in m, up to any undefined behaviour.
func (r *run) trace(m *smt.Model) semantics.Trace {
	end, stopped := r.returned(), slices.IndexFunc(r.stops, func(s stop) bool { return m.Holds(s.cond) })
	t := semantics.Trace{File: placeIn(r.fn, r.fn.Pos).File, Function: r.fn.Name}
	last, looping := len(r.steps)-1, slices.IndexFunc(r.hangs, func(h hang) bool { return m.Holds(h.cond) })
	switch i := slices.IndexFunc(r.hazards, func(h hazard) bool { return m.Holds(h.cond) }); {
	case i >= 0:
		t.Outcome, t.Undefined, last = "undefined behaviour: "+r.hazards[i].reason, true, r.hazards[i].step
	case stopped >= 0:
		t.Outcome = "never gets past the " + r.stops[stopped].in.what
	case looping >= 0:
		t.Outcome = "never leaves loop " + r.hangs[looping].header.Ref() + ", as its state repeats"
	case m.Holds(r.unwound().path.cond):
		t.Outcome = "unwinds"
	case !m.Holds(end.path.cond):
		t.Outcome = "is still running"
	case r.fn.Sig.Elem.IsVoid():
		t.Outcome = "returns"
	default:
		t.Outcome = fmt.Sprintf("returns %s %s", r.fn.Sig.Elem, r.show(m, end.values[0], r.fn.Sig.Elem))
	}
	for i, s := range r.steps[:last+1] {
		if !m.Holds(s.cond) {
			continue
		}
		out := semantics.Step{Pos: s.instr.Pos, Block: s.instr.Parent.Ref(), Text: strings.Join(strings.Fields(s.instr.String()), " ")}
		if s.result != nil && !(t.Undefined && i == last) {
			out.Value = r.show(m, s.result, s.instr.Typ)
			if gloss := r.glossFloat(m, s.result, s.instr.Typ); gloss != "" {
				out.Value += " (" + gloss + ")"
			}
		}
		t.Steps = append(t.Steps, out)
	}
	return t
}

func (r *run) show(m *smt.Model, v value, t *llvm.Type) string {
	return r.showLanes(t, func(i int, t *llvm.Type) string { return r.showLane(m, v[i], t) })
}

// showLanes spells a value of type t, given the spelling of each lane.
func (r *run) showLanes(t *llvm.Type, lane func(i int, t *llvm.Type) string) string {
	next := 0
	var show func(t *llvm.Type) string
	show = func(t *llvm.Type) string {
		brackets, ok := map[llvm.TypeKind]string{llvm.TypeVector: "<>", llvm.TypeArray: "[]", llvm.TypeStruct: "{}"}[t.Kind]
		if !ok {
			next++
			return lane(next-1, t)
		}
		members := make([]string, r.members(t))
		for i := range members {
			members[i] = show(t.Member(uint64(i)))
		}
		return brackets[:1] + strings.Join(members, ", ") + brackets[1:]
	}
	if len(r.scalars(t)) == 0 && !t.IsAggregate() {
		return ""
	}
	return show(t)
}

func (r *run) showLane(m *smt.Model, l lane, t *llvm.Type) string {
	bits := m.Eval(l.bits)
	switch {
	case m.Holds(l.poison):
		return "poison"
	case t.IsPointer():
		return r.showPointer(m, l.prov, r.pointer(l, t).Addr)
	case t.IsFloat():
		return (&llvm.Const{Kind: llvm.ConstFloat, Typ: t, Int: bits.Big()}).Ref()
	}
	return llvm.IntConst(t, bits.Big()).Ref()
}
