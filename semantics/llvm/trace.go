package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// trace lists the instructions that run in m, up to any undefined behaviour.
func (r *Run) trace(m *smt.Model) semantics.Trace {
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

func (r *Run) show(m *smt.Model, v value, t *llvm.Type) string {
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
	if len(r.scalars(t)) == 0 && !t.IsAggregate() {
		return ""
	}
	return show(t)
}

func (r *Run) showLane(m *smt.Model, l lane, t *llvm.Type) string {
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

func (r *Run) computesUndef(m *smt.Model) bool {
	return slices.ContainsFunc(r.steps, func(s step) bool {
		return m.Holds(s.cond) && slices.ContainsFunc(s.result, func(l lane) bool { return r.isUndefIn(m, l.bits) })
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
	start, end := r.mem.Extent(r.world.Term(id))
	o := object{start: m.Eval(start).Uint64(), size: m.Eval(r.b.Sub(end, start)).Uint64()}
	o.exists = m.Holds(r.mem.Holds(memory.Pointer{Prov: r.world.Untagged(id), Addr: start}, r.world.Address(0), memory.Region{Bits: r.world.Width()}))
	if block := r.mem.Block(id); block != nil {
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

// showPointer spells a pointer as an object and an offset, or as a bare address.
func (r *Run) showPointer(m *smt.Model, prov, addr *smt.Term) string {
	id, at := memory.ID(m.Eval(r.world.BlockOf(prov)).Uint64()), m.Eval(addr).Uint64()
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
	return t.Marked() && !r.b.Specializer(m, (*smt.Term).Marked)(t).IsConst()
}

// objectTable describes the objects from outside that have been shown so far.
func (r *Run) objectTable(m *smt.Model) semantics.Table {
	objects := semantics.Table{Kind: semantics.MemoryTable, Title: "objects from outside", Header: []string{"object", "address", "bytes", "on entry"}}
	for _, id := range r.shown {
		o, term, state := r.objectOf(m, id), r.world.Term(id), "writable"
		if !m.Holds(r.mem.Alive(memory.State{}, term)) {
			state = "freed"
		} else if m.Holds(r.mem.ReadOnly(term)) {
			state = "constant"
		}
		objects.Rows = append(objects.Rows, semantics.Row{Cells: []string{o.name, fmt.Sprintf("%#x", o.start), fmt.Sprint(o.size), state}})
	}
	return objects
}

// showMemory spells the value of type t that lies at a place. The run must be over, since its memory is replaced.
func (r *Run) showMemory(m *smt.Model, st memory.State, at memory.Pointer, t *llvm.Type) string {
	r.memory = st
	v := r.load(memory.Access{Pointer: at}, t)
	return r.showLanes(t, func(i int, t *llvm.Type) string {
		if m.Holds(v[i].poison) || !r.isUndefIn(m, v[i].bits) {
			return r.showLane(m, v[i], t)
		}
		return "undef"
	})
}

// showArgument describes what the caller passes in m, before the parameter's attributes can make it poison.
// It also reports whether a lane of that is undef.
func (r *Run) showArgument(m *smt.Model, param *llvm.Param) (shown semantics.Binding, undef bool) {
	in := r.inputs[param.ID]
	text := r.showLanes(param.Typ, func(k int, t *llvm.Type) string {
		l := r.slots[param.ID].defs[0].value[k]
		l.poison = in.value[k].poison
		if m.Holds(in.undef[k]) && !m.Holds(l.poison) {
			undef = true
			return "undef"
		}
		return r.showLane(m, l, t)
	})
	return semantics.Binding{Name: param.Ref(), Type: param.Typ.String(), Value: text}, undef
}
