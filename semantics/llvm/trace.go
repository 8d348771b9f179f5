package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Trace lists the instructions that run in m, up to any undefined behaviour.
func (r *Run) Trace(m *smt.Model) semantics.Trace {
	end, stopped := r.Returned(), slices.IndexFunc(r.stops, func(s stop) bool { return m.Holds(s.cond) })
	t := semantics.Trace{File: PlaceIn(r.Fn, r.Fn.Pos).File, Function: r.Fn.Name}
	last, looping := len(r.Steps)-1, slices.IndexFunc(r.hangs, func(h hang) bool { return m.Holds(h.cond) })
	switch i := slices.IndexFunc(r.UBConditions, func(h UBCondition) bool { return m.Holds(h.Cond) }); {
	case i >= 0:
		t.Outcome, t.Undefined, last = "undefined behaviour: "+r.UBConditions[i].Reason, true, r.UBConditions[i].Step
	case stopped >= 0:
		t.Outcome = "never gets past the " + r.stops[stopped].in.What
	case looping >= 0:
		t.Outcome = "never leaves loop " + r.hangs[looping].header.Ref() + ", as its state repeats"
	case m.Holds(r.Unwound().Path.Cond):
		t.Outcome = "unwinds"
	case !m.Holds(end.Path.Cond):
		t.Outcome = "is still running"
	case r.Fn.Sig.Elem.IsVoid():
		t.Outcome = "returns"
	default:
		t.Outcome = fmt.Sprintf("returns %s %s", r.Fn.Sig.Elem, r.Show(m, end.Values[0], r.Fn.Sig.Elem))
	}
	for i, s := range r.Steps[:last+1] {
		if !m.Holds(s.Cond) {
			continue
		}
		out := semantics.Step{Pos: s.Instr.Pos, Block: s.Instr.Parent.Ref(), Text: strings.Join(strings.Fields(s.Instr.String()), " ")}
		if s.Result != nil && !(t.Undefined && i == last) {
			out.Value = r.Show(m, s.Result, s.Instr.Typ)
			if gloss := r.GlossFloat(m, s.Result, s.Instr.Typ); gloss != "" {
				out.Value += " (" + gloss + ")"
			}
		}
		t.Steps = append(t.Steps, out)
	}
	return t
}

// Show spells a value of type t as it is in m.
func (r *Run) Show(m *smt.Model, v Value, t *llvm.Type) string {
	return r.showLanes(t, func(i int, t *llvm.Type) string { return r.showLane(m, v[i], t) })
}

// showLanes spells a value of type t, given the spelling of each lane.
func (r *Run) showLanes(t *llvm.Type, lane func(i int, t *llvm.Type) string) string {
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
	if len(r.Scalars(t)) == 0 && !t.IsAggregate() {
		return ""
	}
	return show(t)
}

func (r *Run) showLane(m *smt.Model, l Lane, t *llvm.Type) string {
	bits := m.Eval(l.Bits)
	switch {
	case m.Holds(l.Poison):
		return "poison"
	case t.IsPointer():
		return r.ShowPointer(m, l.Prov, r.Pointer(l, t).Addr)
	case t.IsFloat():
		return (&llvm.Const{Kind: llvm.ConstFloat, Typ: t, Int: bits.Big()}).Ref()
	}
	return llvm.IntConst(t, bits.Big()).Ref()
}

// ComputesUndef reports whether some instruction that runs in m gives more than one value.
func (r *Run) ComputesUndef(m *smt.Model) bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool {
		return m.Holds(s.Cond) && slices.ContainsFunc(s.Result, func(l Lane) bool { return r.isUndefIn(m, l.Bits) })
	})
}

// object is a block as it is in one model.
type object struct {
	name        string
	start, size uint64
	exists      bool
}

// objectOf names the blocks that the function does not know obj1, obj2 and so on, as it meets them.
func (r *Run) objectOf(m *smt.Model, id memory.ID) object {
	start, end := r.Mem.Extent(r.World.Term(id))
	o := object{start: m.Eval(start).Uint64(), size: m.Eval(r.B.Sub(end, start)).Uint64()}
	o.exists = m.Holds(r.Mem.Holds(memory.Pointer{Prov: r.World.Untagged(id), Addr: start},
		r.World.Address(0), memory.Region{Bits: r.World.Width()}))
	if block := r.Mem.Block(id); block != nil {
		o.name = block.Name
		return o
	}
	if !o.exists {
		return o
	}
	if !slices.Contains(r.shown, id) {
		r.shown = append(r.shown, id)
	}
	o.name = fmt.Sprint("obj", 1+slices.Index(r.shown, id))
	return o
}

// ShowPointer spells a pointer as an object and an offset, or as a bare address.
func (r *Run) ShowPointer(m *smt.Model, prov, addr *smt.Term) string {
	id, at := memory.ID(m.Eval(r.World.BlockOf(prov)).Uint64()), m.Eval(addr).Uint64()
	o := r.objectOf(m, id)
	switch offset := smt.FromInt(addr.Sort(), int64(at-o.start)).Signed(addr.Width()); {
	case (o.name == "" || !o.exists) && at == 0:
		return "null"
	case o.name == "":
		return fmt.Sprintf("address %#x", at)
	case !o.exists:
		return fmt.Sprintf("address %#x, based on %s", at, o.name)
	case offset.Sign() == 0:
		return o.name
	default:
		return fmt.Sprintf("%s%+d", o.name, offset)
	}
}

// isUndefIn reports whether a term has more than one value in m.
func (r *Run) isUndefIn(m *smt.Model, t *smt.Term) bool {
	return t.Marked() && !r.B.Specializer(m, (*smt.Term).Marked)(t).IsConst()
}

// ObjectTable describes the objects from outside that have been shown so far.
func (r *Run) ObjectTable(m *smt.Model) semantics.Table {
	objects := semantics.Table{Kind: semantics.MemoryTable, Title: "objects from outside",
		Header: []string{"object", "address", "bytes", "on entry"}}
	for _, id := range r.shown {
		o, term, state := r.objectOf(m, id), r.World.Term(id), "writable"
		if !m.Holds(r.Mem.Alive(memory.State{}, term)) {
			state = "freed"
		} else if m.Holds(r.Mem.ReadOnly(term)) {
			state = "constant"
		}
		objects.Rows = append(objects.Rows, semantics.Row{Cells: []string{o.name, fmt.Sprintf("%#x", o.start), fmt.Sprint(o.size), state}})
	}
	return objects
}

// ShowMemory spells the value of type t that lies at a place. The run must be over, since its memory is replaced.
func (r *Run) ShowMemory(m *smt.Model, st memory.State, at memory.Pointer, t *llvm.Type) string {
	r.Memory = st
	v := r.Load(memory.Access{Pointer: at}, t)
	return r.showLanes(t, func(i int, t *llvm.Type) string {
		if m.Holds(v[i].Poison) || !r.isUndefIn(m, v[i].Bits) {
			return r.showLane(m, v[i], t)
		}
		return "undef"
	})
}

// ShowArgument describes what the caller passes in m, before the parameter's attributes can make it poison.
// It also reports whether a lane of that is undef.
func (r *Run) ShowArgument(m *smt.Model, param *llvm.Param) (shown semantics.Binding, undef bool) {
	in := r.Inputs[param.ID]
	text := r.showLanes(param.Typ, func(k int, t *llvm.Type) string {
		l := r.slots[param.ID].defs[0].Value[k]
		l.Poison = in.Value[k].Poison
		if m.Holds(in.Undef[k]) && !m.Holds(l.Poison) {
			undef = true
			return "undef"
		}
		return r.showLane(m, l, t)
	})
	return semantics.Binding{Name: param.Ref(), Type: param.Typ.String(), Value: text}, undef
}
