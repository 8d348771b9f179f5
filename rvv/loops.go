package rvv

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// loops sets up the induction for two functions that run in step.
//
// Each function is walked once, with back edges cut and the PHIs of each loop
// header made arbitrary. Every other register keeps its definition, even one
// from before the loop, since in SSA form that equation holds wherever the
// register can be read. The state of all headers forms one cut, and each edge
// into a header updates that header's part of it.
type loops struct {
	*pairing
	// detailed allows PHIs to differ: in their upper half, or past some AVL.
	detailed bool
	carried  map[int][]*carried // by header
	arrivals [2][]edge          // edges into headers, of the source and of the target
	state    []*smt.Term        // the variables for what the headers hold
	loop     *semantics.Loop
}

// carried is a register that a loop carries, on either side or both.
type carried struct {
	regs   [2]mir.Reg // empty where a side has none
	shape  shape
	values [2]value
	pieces [2][]*smt.Term // the variables that make up a scalar, the most significant first
	sound  [2]*smt.Term   // whether a scalar is free of poison, where that is compared
	claims []claim        // of a pair of vectors
}

// claim says that two vectors agree on their first bits.
type claim struct {
	holds *smt.Term // a Bool of the cut's state
	bits  *smt.Term
}

// maxLimits bounds how many AVLs are tried as the extent of a claim.
const maxLimits = 6

func newLoops(p *pairing, detailed bool) *loops {
	return &loops{pairing: p, detailed: detailed, carried: map[int][]*carried{}, loop: &semantics.Loop{Name: "the loop headers", Active: p.True()}}
}

func (l *loops) enter(m *machine, edges []edge) {
	if !m.graph.IsHeader(m.block) {
		return
	}
	n := 1
	if m == l.src {
		n, l.carried[m.block] = 0, l.pairPhis(m.block)
	}
	l.arrivals[n] = append(l.arrivals[n], edges...)
	for _, c := range l.carried[m.block] {
		if c.regs[n] != "" {
			c.values[n] = l.havoc(m, c, n)
		}
	}
	for unit, written := range l.writtenInLoop(m.block) {
		if written {
			m.file[unit] = slot{lost: true}
		}
	}
	for _, c := range l.carried[m.block] {
		if unit, _, ok := physical(c.regs[n]); ok && unit == roundingUnit { // which has three bits
			m.file[unit] = slot{value: value{datum: l.low(l.low(c.values[n].datum, 3), 64)}}
		} else if ok {
			m.file[unit] = slot{value: c.values[n]}
		} else if c.regs[n] != "" {
			m.virtual[c.regs[n]] = c.values[n]
		}
	}
}

// writtenInLoop returns the physical registers that either function may change in a loop.
func (l *loops) writtenInLoop(header int) (written [len(registerFile{})]bool) {
	for _, b := range l.src.graph.Loops().Of(header).Blocks {
		for _, in := range slices.Concat(l.src.Blocks[b].Instrs, l.tgt.Blocks[b].Instrs) {
			markWritten(&written, in)
			call := in.IsCall()
			for unit := 1; call && unit < roundingUnit; unit++ {
				written[unit] = written[unit] || !isPreserved(unit)
			}
			written[roundingUnit] = written[roundingUnit] || mayChangeModes(in) || writesRounding(in)
			written[fixedRoundingUnit] = written[fixedRoundingUnit] || mayChangeModes(in) || in.Opcode == "WriteVXRMImm"
		}
	}
	return written
}

// pairPhis matches PHIs by name if both headers have the same names, and otherwise in order.
func (l *loops) pairPhis(header int) []*carried {
	var names [2][]mir.Reg
	for n, m := range []*machine{l.src, l.tgt} {
		for _, phi := range phisOf(m.Blocks[header]) {
			names[n] = append(names[n], phi.Defs[0].Reg)
		}
	}
	byName := len(names[0]) != len(names[1]) || slices.Equal(slices.Sorted(slices.Values(names[0])), slices.Sorted(slices.Values(names[1])))
	var out []*carried
	for _, r := range names[0] {
		c := &carried{regs: [2]mir.Reg{r}, shape: l.src.shapeOf(r)}
		at := slices.IndexFunc(names[1], func(t mir.Reg) bool { return (t == r || !byName) && l.tgt.shapeOf(t) == c.shape })
		if at >= 0 {
			c.regs[1] = names[1][at]
			names[1] = slices.Delete(names[1], at, at+1)
		}
		out = append(out, c)
	}
	for _, r := range names[1] {
		out = append(out, &carried{regs: [2]mir.Reg{1: r}, shape: l.tgt.shapeOf(r)})
	}
	written := l.writtenInLoop(header)
	for _, unit := range []int{stackUnit, roundingUnit} {
		if r := mir.Reg(unitName(unit)); written[unit] {
			out = append(out, &carried{regs: [2]mir.Reg{r, r}, shape: shape{bits: 64}})
		}
	}
	return out
}

// havoc returns what side n holds in c on an arbitrary iteration, and proposes facts about it.
func (l *loops) havoc(m *machine, c *carried, n int) value {
	name := fmt.Sprintf("%s in bb.%d", c.regs[n], m.Blocks[m.block].Number)
	propose := func(text string, holds *smt.Term) {
		l.loop.Candidates = append(l.loop.Candidates, semantics.Fact{Text: [...]string{"", "the target's "}[n] + name + " " + text, Holds: holds})
	}
	paired := n == 1 && c.regs[0] != ""
	if c.shape.registers > 0 {
		v := l.perhapsPoison(name, l.arbitraryVector(name, c.shape.registers))
		if v.width = m.virtual[c.regs[n]].vec.width; paired {
			return l.claimLanes(m, c, v, propose)
		}
		return value{vec: v}
	}
	// Each fact equates a variable with older terms, which the prover can then put in its place.
	texts := []string{"is the same on both sides"}
	if l.detailed && c.shape.bits == 64 {
		texts = []string{"has the same upper half on both sides", "has the same lower half on both sides"}
		low := l.variable(name, 32)
		sign := l.Extract(l.SExt(low, 64), 63, 32)
		c.pieces[n] = []*smt.Term{l.variable(name, 32), low}
		propose("is sign-extended in the "+[...]string{"source", "target"}[n], l.Eq(c.pieces[n][0], sign))
	} else {
		c.pieces[n] = []*smt.Term{l.variable(name, c.shape.bits)}
	}
	for i := 0; paired && i < len(texts); i++ {
		propose(texts[i], l.Eq(c.pieces[0][i], c.pieces[1][i]))
	}
	l.state = append(l.state, c.pieces[n]...)
	return value{datum: l.spoil(l.carriedPoison(c, n, propose), l.defined(l.Concat(c.pieces[n]...)))}
}

// claimLanes returns a vector that is the source's as far as some claim holds, and unrelated beyond.
func (l *loops) claimLanes(m *machine, c *carried, unrelated *vector, propose func(string, *smt.Term)) value {
	limits := map[string]*smt.Term{"is the same on both sides": l.AllOnes(64)}
	if l.detailed {
		l.addLimits(m, limits)
	}
	for _, text := range slices.Sorted(maps.Keys(limits)) {
		holds := l.Var("claim", smt.Bool)
		c.claims, l.state = append(c.claims, claim{holds, limits[text]}), append(l.state, holds)
		propose(text, holds)
	}
	same := c.values[0].vec
	return value{vec: &vector{registers: same.registers, width: same.width, anyWidth: true, at: func(width int, i *smt.Term) datum {
		agrees := l.False()
		for _, claim := range c.claims {
			agrees = l.Or(agrees, l.And(claim.holds, l.Ule(l.scale(l.ZExt(l.Add(i, l.index(1)), 64), log2(width)), claim.bits)))
		}
		return l.choose(agrees, l.lane(same, width, i), l.lane(unrelated, width, i))
	}}}
}

// addLimits adds the extents of the target's results whose AVLs are known before the loop.
func (l *loops) addLimits(m *machine, limits map[string]*smt.Term) {
	for _, b := range m.Blocks {
		for _, in := range b.Instrs {
			inst, _ := pseudo.Decode(in, m.release)
			if inst == nil || !inst.Result.InVectorRegister() || len(limits) > maxLimits {
				continue
			}
			avl := m.virtual[inst.AVL.Reg].bits
			if inst.AVL.Kind == mir.Immediate && inst.AVL.Imm != pseudo.VLMax {
				avl = l.BV(64, uint64(inst.AVL.Imm))
			}
			if width := inst.Width(inst.Result); avl != nil && avl.Width() == 64 {
				text := fmt.Sprintf("is the same on both sides in its first %s lanes of %d bits", inst.AVL, width)
				limits[text] = l.scale(l.ZExt(l.vlFor(avl, inst.Ratio()), 64), log2(width))
			}
		}
	}
}

// problem returns the pairing's obligations, under an induction if there are loops.
func (l *loops) problem() *semantics.Problem {
	segment := semantics.Segment{Assume: l.assume, Obligations: l.obligations}
	if len(l.carried) == 0 {
		return &semantics.Problem{Scope: semantics.ProvesOnly, Segment: segment}
	}
	targetEdges := map[[2]int]edge{}
	for _, t := range slices.Concat(l.arrivals[1], l.tgt.cutOff) {
		targetEdges[[2]int{t.from, t.to}] = t
	}
	var updates []update
	for _, s := range slices.Concat(l.arrivals[0], l.src.cutOff) {
		updates = append(updates, l.arrive([2]edge{s, targetEdges[[2]int{s.from, s.to}]}))
	}
	if len(updates) > maxEdges {
		updates = []update{l.anyOf(updates)}
	}
	for _, u := range updates {
		l.loop.Backs = append(l.loop.Backs, l.arrival(u, l.loop))
	}
	// A header that has not been reached yet may hold anything that fits the facts.
	start := update{l.True(), map[*smt.Term]*smt.Term{}}
	for _, v := range l.state {
		start.next[v] = l.Zero(v.Sort())
		if v.Sort() == smt.Bool {
			start.next[v] = l.True()
		}
	}
	l.loop.Entries = []*semantics.Arrival{l.arrival(start)}
	return &semantics.Problem{Scope: semantics.ProvesOnly, Segment: segment, Loops: []*semantics.Loop{l.loop}}
}

// arrival says how the candidate invariants read after an update.
func (l *loops) arrival(u update, known ...*semantics.Loop) *semantics.Arrival {
	a, updated := &semantics.Arrival{Known: known, Excused: l.False(), Taken: u.taken}, l.Substitution(u.next)
	for _, f := range l.loop.Candidates {
		a.Facts = append(a.Facts, updated(f.Holds))
	}
	return a
}

// update is what an edge into a header does to that header's part of the cut's state.
type update struct {
	taken *smt.Term
	next  map[*smt.Term]*smt.Term
}

// maxEdges is how many edges the prover is shown apart. Each costs as much as the whole state.
const maxEdges = 12

// anyOf returns an update that makes any one of several, by the value of a new input.
func (l *loops) anyOf(updates []update) update {
	which, place := l.Var("edge", smt.BV(32)), map[*smt.Term]int{}
	for i, v := range l.state {
		place[v] = i
	}
	all := update{l.False(), map[*smt.Term]*smt.Term{}}
	for i, u := range updates {
		chosen := l.Eq(which, l.BV(32, uint64(i)))
		all.taken = l.Or(all.taken, l.And(chosen, u.taken))
		for _, v := range slices.SortedFunc(maps.Keys(u.next), func(v, w *smt.Term) int { return place[v] - place[w] }) {
			all.next[v] = l.Ite(chosen, u.next[v], cmp.Or(all.next[v], v))
		}
	}
	return all
}

// arrive returns the update of the two sides taking an edge into a header.
func (l *loops) arrive(edges [2]edge) update {
	next := map[*smt.Term]*smt.Term{}
	for _, c := range l.carried[edges[0].to] {
		var brought [2]value
		for n, r := range c.regs {
			if brought[n] = edges[n].phis[r]; r != "" && !r.IsVirtual() {
				unit, _, _ := physical(r)
				brought[n] = l.slot(&edges[n].file, unit, 0).value
			}
		}
		for _, claim := range c.claims {
			k, width := l.everyLane, max(brought[0].vec.width, c.values[0].vec.laneWidth())
			inside := l.And(l.Ult(k, l.lanes(c.shape.registers, width)), l.Ult(l.scale(l.ZExt(k, 64), log2(width)), claim.bits))
			next[claim.holds] = l.Implies(inside, l.refines(l.lane(brought[0].vec, width, k), l.lane(brought[1].vec, width, k)))
		}
		if c.shape.registers > 0 {
			continue
		}
		fill := l.variable("undefined", c.shape.bits) // the target's choice, which the source then follows
		for n := 1; n >= 0; n-- {
			if c.regs[n] != "" {
				if c.sound[n] != nil {
					next[c.sound[n]] = l.Not(brought[n].undef)
				}
				if n == 1 {
					brought[n].datum = l.tgt.computable(brought[n].datum)
				}
				fill = l.settle(brought[n].datum, fill)
				top := c.shape.bits
				for _, piece := range c.pieces[n] {
					next[piece], top = l.Extract(fill, top-1, top-piece.Width()), top-piece.Width()
				}
			}
		}
	}
	broken := l.log[edges[0].from].broken
	return update{l.And(edges[0].taken, l.Not(broken[len(broken)-1])), next}
}
