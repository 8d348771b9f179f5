package sil

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
)

// event is an instruction that bears on the lifetime being checked.
type event struct {
	Operand
	role role
}

// role orders the events of one instruction.
type role uint8

const (
	roleUse    role = iota
	roleUnsure      // may or may not end the lifetime
	roleWrite       // changes the memory that the value is borrowed from
	roleEnd
	roleHeld // a use that lasts as long as the call does, and so outlasts an end in the same call
)

// step is one block on a path that is being followed.
type step struct {
	block *Block
	from  int // the index of the previous step, or -1

	unsure  bool   // the value may have been consumed
	endedBy *Instr // nil while the value is alive
	endedAt int    // the index of the step that holds endedBy
}

// spellPath spells the blocks from step first, or from the start, to step last.
func spellPath(steps []step, last, first int) string {
	var labels []string
	for i := last; i >= 0; i = steps[i].from {
		labels = append(labels, steps[i].block.Label)
		if i == first {
			break
		}
	}
	slices.Reverse(labels)
	return strings.Join(labels, " -> ")
}

// lifetimeWalk follows every path from the definition of one value.
type lifetimeWalk struct {
	*verifier
	value  Value
	events map[*Block][]event
	steps  []step
}

// checkLifetime reports the first path on which x is not ended exactly once, or is needed after its end.
func (v *verifier) checkLifetime(x Value) {
	if v.life.Of(x) != Owned && !v.life.opensScope(x) {
		return
	}
	w := &lifetimeWalk{verifier: v, value: x, events: map[*Block][]event{}}
	w.collect()
	home := v.f.Values[x].Block
	w.steps = []step{{block: home, from: -1}}
	type visit struct {
		block         *Block
		ended, unsure bool
	}
	seen, last := map[visit]bool{}, 0
	for b := range w.events {
		last = max(last, v.rank[b.Index])
	}
	for i := 0; i < len(w.steps); i++ {
		if !w.run(i) {
			return
		}
		s := w.steps[i]
		if s.endedBy != nil && len(w.events) == 1 && s.block == home {
			return
		}
		for _, t := range s.block.Terminator().Targets {
			next, key := s, visit{t.Block, s.endedBy != nil, s.unsure}
			next.block, next.from = t.Block, i
			if !seen[key] && (s.endedBy == nil || v.reach[t.Block.Index] <= last && v.graph.Dominates(home.Index, t.Block.Index)) {
				seen[key], w.steps = true, append(w.steps, next)
			}
		}
	}
}

func (w *lifetimeWalk) collect() {
	add := func(u Operand, r role) { w.events[u.Instr.Block] = append(w.events[u.Instr.Block], event{u, r}) }
	for _, u := range w.life.Needs(w.value) {
		own, use := w.life.unwrapped(u.Value()) == w.value, w.life.useOf(u)
		switch {
		case own && w.life.Ends(u):
			add(u, roleEnd)
		case own && use == useUnsure && w.life.Of(w.value) == Owned:
			add(u, roleUnsure)
		case u.Instr.Op.IsCall() && use != useAny:
			add(u, roleHeld)
		default:
			add(u, roleUse)
		}
	}
	if def := w.f.Def(w.value); def != nil && def.Op == OpLoadBorrow {
		for _, u := range w.writesTo(def.Args[0]) {
			add(u, roleWrite)
		}
	}
	for _, events := range w.events {
		slices.SortFunc(events, func(a, b event) int {
			if a.Instr != b.Instr {
				return w.index[a.Instr] - w.index[b.Instr]
			}
			return int(a.role) - int(b.role)
		})
	}
}

// run takes step i through its block and reports whether that went without error.
func (w *lifetimeWalk) run(i int) bool {
	s, info := &w.steps[i], &w.f.Values[w.value]
	defAt := -1
	if info.Def != nil {
		defAt = w.index[info.Def]
	}
	backHome := i > 0 && s.block == info.Block
	for _, e := range w.events[s.block] {
		if s.block == info.Block && (w.index[e.Instr] <= defAt) != backHome {
			continue
		}
		switch {
		case e.role == roleWrite && s.endedBy == nil:
			w.report(e.Instr, w.definedHere(w.value), "the memory that %s borrows is changed by %s inside the scope (path %s)",
				w.name(), w.quote(e.Instr), spellPath(w.steps, i, -1))
			return false
		case e.role == roleWrite:
		case s.endedBy != nil:
			w.reportAfterEnd(i, e)
			return false
		case e.role == roleEnd:
			s.endedBy, s.endedAt = e.Instr, i
		case e.role == roleUnsure:
			s.unsure = true
		}
	}
	if s.endedBy == nil && !s.unsure && w.returns[s.block.Index] && (backHome || leavesFunction(s.block.Terminator())) {
		w.reportLeak(i, backHome)
		return false
	}
	if backHome { // what follows belongs to the next value of this name, which the first step covered
		s.block = &Block{Label: s.block.Label, Instrs: []*Instr{{}}}
	}
	return true
}

func (w *lifetimeWalk) name() string { return w.f.NameOf(w.value) }

func (w *lifetimeWalk) report(at *Instr, note ir.Note, format string, args ...any) {
	d := w.errorf(at.Pos, format, args...)
	d.Notes = append(d.Notes, note)
}

func (w *lifetimeWalk) reportAfterEnd(i int, e event) {
	s, isOwned := w.steps[i], w.life.Of(w.value) == Owned
	problem := pick(isOwned, "use after consume", "use outside a borrow scope")
	ended := pick(isOwned, w.name()+" is consumed", "the scope of "+w.name()+" is ended")
	again := "then used by"
	switch {
	case e.role == roleEnd:
		problem, again = pick(isOwned, "double consume", "borrow scope ended twice"), "again by"
	case w.life.unwrapped(e.Value()) != w.value:
		again = fmt.Sprintf("then %s, which depends on it, is used by", w.f.NameOf(e.Value()))
	}
	w.report(e.Instr, ir.Note{Pos: s.endedBy.Pos, Msg: ended + " here"}, "%s: %s by %s and %s %s (path %s)",
		problem, ended, w.quote(s.endedBy), again, w.quote(e.Instr), spellPath(w.steps, i, s.endedAt))
}

func (w *lifetimeWalk) reportLeak(i int, backHome bool) {
	info, at := &w.f.Values[w.value], w.steps[i].block.Terminator()
	source := "an argument of " + info.Block.Label
	if info.Def != nil {
		source = "from " + w.quote(info.Def)
	}
	end := w.quote(at)
	if backHome {
		at, end = w.steps[w.steps[i].from].block.Terminator(), "the loop defines it again"
	}
	format := pick(w.life.Of(w.value) == Owned, "leak: %s, %s, is not consumed", "open borrow scope: %s, %s, is not ended")
	w.report(at, w.definedHere(w.value), format+" before %s (path %s)", w.name(), source, end, spellPath(w.steps, i, -1))
}

// writesTo returns the operands that certainly overwrite or empty memory that overlaps address.
func (v *verifier) writesTo(address Value) []Operand {
	var path []string // the fields from the root to address, last first
	for def := v.f.Def(address); def != nil && isSubAddress(def); def = v.f.Def(address) {
		address = def.Args[0]
		if def.Op != OpBeginAccess {
			path = append(path, def.Field()+def.Literal)
		}
	}
	type place struct {
		address Value
		left    int // how much of path is still to match
	}
	var writes []Operand
	for work := []place{{address, len(path)}}; len(work) > 0; work = work[1:] {
		at := work[0]
		for _, u := range v.life.uses[at.address] {
			switch in := u.Instr; {
			case !v.graph.Reachable(in.Block.Index):
			case isWrite(u):
				writes = append(writes, u)
			case !isSubAddress(in):
			case in.Op == OpBeginAccess || at.left == 0:
				work = append(work, place{in.Results[0], at.left})
			case in.Field()+in.Literal == path[at.left-1]:
				work = append(work, place{in.Results[0], at.left - 1})
			}
		}
	}
	return writes
}

func isSubAddress(in *Instr) bool {
	return in.Op == OpBeginAccess || in.Op == OpStructElementAddr || in.Op == OpTupleElementAddr
}

func isWrite(u Operand) bool {
	switch in := u.Instr; in.Op {
	case OpStore, OpAssign:
		return u.Index == 1
	case OpDestroyAddr, OpDeallocStack:
		return true
	case OpLoad:
		return in.Has("take")
	case OpCopyAddr:
		return u.Index == 1 || in.Has("take")
	}
	return false
}
