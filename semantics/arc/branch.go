package arc

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/assay-tv/assay/ir/sil"
)

// Branches are not matched. A path assumes an answer for the first side that
// asks, and that answer then decides the other side's branch.

// branch is a terminator that picks its successor by a value.
type branch struct {
	on    operand
	cases []string // per successor; "" for the default
	bits  int      // the width of an integer, or 0 for an enum

	isOpen bool // the enum may hold none of its declared cases
}

// branch returns the branch that this side stands at, or nil.
func (a actor) branch() *branch {
	in := a.top().instr()
	if a.replaced.node != nil {
		return a.hiddenBranch(in)
	}
	switch in.Op {
	case sil.OpCondBr:
		return &branch{on: a.arg(0), cases: []string{"1", "0"}, bits: 1}
	case sil.OpSwitchEnum, sil.OpSwitchEnumAddr:
		b := &branch{on: a.arg(0)}
		if in.Op == sil.OpSwitchEnumAddr {
			b.on = a.peek(b.on)
		}
		for i := range in.Targets {
			b.cases = append(b.cases, in.Case(i))
		}
		b.isOpen = expectsOtherCases(a.functions[source], b.on.layout()) || a.role == source && expectsOtherCases(a.top().Function, b.on.layout())
		return b
	case sil.OpSwitchValue:
		b := &branch{on: a.arg(0), cases: make([]string, len(in.Targets))}
		b.bits = widthOf(b.on.typ.Name)
		if b.bits == 0 || b.bits > 64 || len(in.Args)-1 > len(b.cases) {
			return nil
		}
		for i, v := range a.operands(in.Args[1:]) {
			b.cases[i] = a.known(v.node, b.bits).is
			if !v.constant || b.cases[i] == "" {
				return nil
			}
		}
		return b
	case sil.OpDestroyValue, sil.OpReleaseValue, sil.OpDestroyAddr:
		return a.hiddenBranch(in)
	}
	return nil
}

// expectsOtherCases reports whether f provides for values of an enum that are none of its declared cases.
// A file does not say whether its module is built for library evolution, but a default beside all the cases does.
func expectsOtherCases(f *sil.Function, l *sil.Layout) bool {
	if !l.ObjC && !(l.Unfrozen && f.Attrs.Has("serialized")) {
		return false
	}
	for in := range f.Instrs {
		if n := enumArms(in); n > 0 && f.Layout(f.TypeOf(in.Args[0]).Object()).Name == l.Name && in.Case(n-1) == "" && (l.ObjC || n > len(l.Fields)) {
			return true
		}
	}
	return false
}

// enumArms counts the cases and the default of a switch or a selection on an enum. Other instructions have none.
func enumArms(in *sil.Instr) int {
	switch in.Op {
	case sil.OpSwitchEnum, sil.OpSwitchEnumAddr:
		return len(in.Targets)
	case sil.OpSelectEnum, sil.OpSelectEnumAddr:
		return len(in.Args) - 1
	}
	return 0
}

// hiddenBranch returns the switch that destroying an enum implies, if the deinitializer to run depends on its case.
func (a actor) hiddenBranch(in *sil.Instr) *branch {
	deinits, _ := a.doomed(in)
	if a.deinits >= len(deinits) {
		return nil
	}
	v := deinits[a.deinits]
	whole, dropped := a.victim(in)
	l := v.layout()
	if l.Kind != sil.EnumLayout || l.Deinit && !(dropped && whole.node == v.node) || a.facts.of(v.node).is != "" || v.kind == kindUndef {
		return nil
	}
	b := &branch{on: v}
	for _, f := range l.Fields {
		b.cases = append(b.cases, f.Name)
	}
	return b
}

// known returns what the path knows of an integer or an enum.
func (a actor) known(n *node, bits int) fact {
	if bits > 0 && n.constant {
		if v, ok := a.scalars.integer(n, bits).Uint64(); ok {
			return fact{is: strconv.FormatUint(v, 10)}
		}
	}
	return a.facts.of(n)
}

// open lists the successors that what is known allows.
func (b *branch) open(f fact) (successors []int) {
	for i, name := range b.cases {
		if name == "" && b.mayDefault(f) || name != "" && !f.excludes(name) && !slices.Contains(b.cases[:i], name) {
			successors = append(successors, i)
		}
	}
	return successors
}

func (b *branch) mayDefault(f fact) bool {
	if f.is != "" {
		return !slices.Contains(b.cases, f.is)
	}
	rest, known := b.unlisted(f)
	return !known || len(rest) > 0
}

// mayMiss reports whether the value may be none of the cases.
func (b *branch) mayMiss(f fact) bool {
	isBoolean := b.bits == 1 && (slices.Contains(b.cases, "0") || f.excludes("0")) && (slices.Contains(b.cases, "1") || f.excludes("1"))
	return !isBoolean && b.mayDefault(f)
}

// unlisted returns the cases that the default may stand for, if the enum's are known.
func (b *branch) unlisted(f fact) (names []string, known bool) {
	l := b.on.layout()
	for _, field := range l.Fields {
		if !f.excludes(field.Name) && !slices.Contains(b.cases, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names, b.bits == 0 && l.Kind == sil.EnumLayout && !b.isOpen
}

// taking returns what is known once successor i is taken.
func (b *branch) taking(f fact, i int) fact {
	if b.cases[i] != "" {
		return fact{is: b.cases[i]}
	}
	if rest, known := b.unlisted(f); known && len(rest) == 1 {
		return fact{is: rest[0]}
	}
	return fact{not: slices.Concat(f.not, b.cases[:i])}
}

func (st *state) learn(c choice) {
	st.facts[c.on] = c.fact
	st.choices = append(st.choices, c)
}

// takeKnownBranches moves each side that stands at a branch with one way to go.
func takeKnownBranches(both [2]actor) (moved bool) {
	for _, a := range both {
		b := a.branch()
		if b == nil || b.on.kind == kindUndef || !a.top().instr().Op.IsTerminator() {
			continue
		}
		f := a.known(b.on.node, b.bits)
		if open := b.open(f); len(open) == 1 && (f.is != "" || b.cases[open[0]] == "") {
			if f.is == "" {
				a.learn(choice{b.on.bare(), b.taking(f, open[0]), b.bits})
			}
			a.takeBranch(b, open[0])
			moved = true
		}
	}
	return moved
}

func (a actor) takeBranch(b *branch, i int) {
	in := a.top().instr()
	next := in.Targets[i].Block
	if a.cutsAt == nil {
		a.asked = append(slices.Clip(a.asked), b.on.bare())
	}
	switch a.note(); {
	case in.Op == sil.OpCondBr:
		a.jump(i)
		return
	case in.Op == sil.OpSwitchEnumAddr:
		a.accessTag()
		a.useAddress(a.arg(0))
		a.read(a.arg(0))
	case len(next.Args) == 0:
	case b.cases[i] != "":
		a.bind(next.Args, a.unwrap(b.on, b.cases[i]))
	case !a.top().typeOf(next.Args[0]).Equal(b.on.typ) && a.facts.of(b.on.node).is != "":
		// A default that stands for one case may take its payload.
		a.bind(next.Args, a.unwrap(b.on, a.facts.of(b.on.node).is))
	default:
		a.bind(next.Args, b.on.node)
	}
	a.enter(next)
}

// fork walks on with each answer to a branch that a side stands at, and reports whether there was one.
func (w *walker) fork(both [2]actor) bool {
	branches := [2]*branch{both[source].branch(), both[target].branch()}
	r := slices.IndexFunc(branches[:], func(b *branch) bool { return b != nil })
	if r < 0 {
		return false
	}
	b, st := branches[r], both[r].state
	f := both[r].known(b.on.node, b.bits)
	open := b.open(f)
	if r == int(target) && !slices.Contains(b.cases, "") && b.mayMiss(f) {
		missed := st.clone()
		missed.skipped = cmp.Or(missed.skipped, "the target's "+both[r].top().site().String()+" may have no case for its value")
		w.arrive(missed, endsAtMismatch)
	}
	if w.script != nil && len(open) > 1 {
		open = []int{w.likeliest(b, f, open)}
	}
	if w.dice != nil && len(open) > 1 {
		open = []int{open[w.dice.IntN(len(open))]}
	}
	if f := both[r].top(); w.cutsAt == nil && len(f.instr().Targets) > 0 {
		// Leaving a loop first finds the short paths first.
		slices.SortStableFunc(open, func(i, j int) int { return f.depth(f.instr().Targets[i].Block) - f.depth(f.instr().Targets[j].Block) })
	}
	for n, i := range open {
		next := st
		if n < len(open)-1 {
			next = st.clone()
		}
		if b.on.kind != kindUndef {
			next.learn(choice{b.on.bare(), b.taking(f, i), b.bits})
		} else {
			// A branch on undef is a free choice, which the sides share.
			for r, other := range branches {
				if other != nil && other.on.kind == kindUndef && slices.Equal(other.cases, b.cases) {
					w.actor(next, role(r)).takeBranch(other, i)
				} else if role(r) == target {
					next.doubtBecause("the source branches on undef, which the target may settle either way")
				}
			}
		}
		w.walk(next)
	}
	return true
}
