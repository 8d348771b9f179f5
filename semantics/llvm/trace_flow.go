package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// flowBuilder describes the steps of a trace for semantics.MarkParting.
type flowBuilder struct {
	*Run
	model  *smt.Model
	flow   []semantics.FlowStep
	values map[llvm.Value]semantics.Operand // the latest of each
	stores map[string]int                   // the latest to each address
	slots  map[string]bool                  // the objects that allocas made
}

// FlowOf describes the first n steps that run in m.
func (r *Run) FlowOf(m *smt.Model, n int) []semantics.FlowStep {
	f := &flowBuilder{Run: r, model: m, values: map[llvm.Value]semantics.Operand{}, stores: map[string]int{}, slots: map[string]bool{}}
	for i, param := range r.Fn.Params {
		f.values[param] = semantics.Operand{Value: f.lanes(r.Inputs[i].Value, param.Typ), From: semantics.NoStep}
	}
	events := map[int]bool{}
	for _, c := range r.Interactions {
		events[c.Step-1] = events[c.Step-1] || c.IsEvent
	}
	var ran []int
	for i, s := range r.Steps {
		if len(ran) < n && m.Holds(s.Cond) {
			ran = append(ran, i)
		}
	}
	var incoming map[*llvm.Instr]semantics.Operand
	for k, i := range ran {
		s := r.Steps[i]
		step := f.describe(s, incoming)
		if events[i] {
			step.Role = semantics.Interacts
		}
		if in := s.Instr; len(in.Blocks) > 0 && in.Op != llvm.OpPhi && k+1 < len(ran) {
			next := r.Steps[ran[k+1]].Instr.Parent
			incoming = f.crossEdge(in.Parent, next)
			if taken := slices.Index(in.Blocks, next); taken >= 0 && len(in.Blocks) > 1 && in.Call == nil {
				step.Role, step.Taken = semantics.Branches, taken
				for _, to := range in.Blocks {
					step.Edges = append(step.Edges, describeEdge(in.Parent, to))
				}
			}
		}
		f.flow = append(f.flow, step)
	}
	return f.flow
}

// describe describes one step, and records its result. Incoming holds the operands of the current block's phis.
func (f *flowBuilder) describe(s Step, incoming map[*llvm.Instr]semantics.Operand) semantics.FlowStep {
	in, index := s.Instr, len(f.flow)
	out := semantics.FlowStep{Op: operationOf(in), Result: f.lanes(s.Result, in.Typ)}
	for _, arg := range in.Args {
		out.Operands = append(out.Operands, f.operand(arg))
	}
	switch in.Op {
	case llvm.OpPhi:
		out.Operands = nil
		if o, ok := incoming[in]; ok {
			out.Operands, out.Copies = []semantics.Operand{o}, true
		}
	case llvm.OpLoad:
		contents := semantics.Operand{Value: out.Result, From: semantics.NoStep}
		if store, ok := f.stores[fmt.Sprint(out.Operands[0].Value)]; ok && slices.Equal(f.flow[store].Operands[1].Value, out.Result) {
			contents.From = store
		}
		out.Operands, out.Copies = append(out.Operands, contents), true
	case llvm.OpStore:
		slices.Reverse(out.Operands)
		f.noteWrite(&out)
		out.Copies, f.stores[out.Address] = true, index
	case llvm.OpRet:
		out.Role = semantics.Returns
	case llvm.OpAlloca:
		// The two runs may have different slots for one purpose, so an alloca is never the cause.
		f.slots[objectIn(out.Result)], index = true, semantics.NoStep
	}
	if name := callsite.Intrinsic(in); strings.HasPrefix(name, "mem") && len(in.Args) > 0 {
		f.noteWrite(&out)
	} else if name == "masked.store" || name == "masked.scatter" {
		out.Role = semantics.Writes
	} else if in.Call != nil && in.Callee() == nil {
		out.Operands = append(out.Operands, f.operand(in.Call.Callee))
	}
	f.values[in] = semantics.Operand{Value: out.Result, From: index}
	return out
}

// noteWrite makes a step a write through its first operand.
func (f *flowBuilder) noteWrite(s *semantics.FlowStep) {
	s.Role, s.Address = semantics.Writes, fmt.Sprint(s.Operands[0].Value)
	if f.slots[objectIn(s.Operands[0].Value)] {
		s.Role = semantics.WritesLocal
	}
}

func (f *flowBuilder) operand(v llvm.Value) semantics.Operand {
	if o, ok := f.values[v]; ok {
		return o
	}
	lane := v.Ref()
	if lane == "poison" || lane == "undef" {
		lane = semantics.AnyLane
	}
	return semantics.Operand{Value: semantics.Lanes{lane}, From: semantics.NoStep}
}

// crossEdge returns what the phis of a block take. They all read before any of them is set.
func (f *flowBuilder) crossEdge(from, to *llvm.Block) map[*llvm.Instr]semantics.Operand {
	incoming := map[*llvm.Instr]semantics.Operand{}
	for _, phi := range to.Phis() {
		if v := phi.Incoming(from); v != nil {
			incoming[phi] = f.operand(v)
		}
	}
	return incoming
}

// lanes spells a value. A pointer is the number of its object and an offset, since each run has its own name for a slot.
func (f *flowBuilder) lanes(v Value, t *llvm.Type) (out semantics.Lanes) {
	if v == nil {
		return nil
	}
	m := f.model
	for i, scalar := range f.Scalars(t) {
		switch l := v[i]; {
		case m.Holds(l.Poison):
			out = append(out, semantics.AnyLane)
		case scalar.IsPointer():
			id := memory.ID(m.Eval(f.World.BlockOf(l.Prov)).Uint64())
			start, _ := f.Mem.Extent(f.World.Term(id))
			out = append(out, fmt.Sprintf("object %d+%d", id, m.Eval(f.Pointer(l, scalar).Addr).Uint64()-m.Eval(start).Uint64()))
		default:
			out = append(out, f.showLane(m, l, scalar))
		}
	}
	return out
}

// objectIn returns the object of a pointer that lanes spelled.
func objectIn(pointer semantics.Lanes) string {
	object, _, _ := strings.Cut(strings.Join(pointer, ""), "+")
	return object
}

// operationOf returns the opcode, with the callee of a direct call.
func operationOf(in *llvm.Instr) string {
	if f := in.Callee(); f != nil {
		return "call " + f.CanonicalName()
	}
	return in.Op.String()
}

// describeEdge spells the operations and constants that follow an edge, in its block and in the phis after that.
func describeEdge(from, to *llvm.Block) string {
	var words []string
	add := func(in *llvm.Instr, operands ...llvm.Value) {
		words = append(words, operationOf(in))
		for _, v := range operands {
			switch v := v.(type) {
			case *llvm.Const:
				words = append(words, v.Ref())
			case *llvm.Param:
				words = append(words, fmt.Sprint("parameter ", v.ID))
			}
		}
	}
	for _, in := range to.Instrs {
		if in.Op == llvm.OpPhi {
			add(in, in.Incoming(from))
		} else {
			add(in, in.Args...)
		}
	}
	if next := to.Succs(); len(next) == 1 {
		for _, phi := range next[0].Phis() {
			add(phi, phi.Incoming(to))
		}
	}
	return strings.Join(words, " ")
}
