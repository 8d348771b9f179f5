package mir

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// loops sets up the induction for a product program, and proposes the candidate invariants for Houdini.
//
// A loop here is a cycle of regions, and its header is a cut. Each region is walked once, with back
// edges cut. At a header, the registers that the loop defines are made arbitrary. Those are the header's
// PHIs, and more if a pass has rotated the loop. Every other register keeps its definition, since in
// SSA form that equation holds wherever the register can be read. The state of all headers forms one
// cut point, and each edge into a header updates that header's part of it. For
// `%3:gpr = PHI %1, %bb.0, %4, %bb.1`, one candidate is that %3 is the same on both sides.
type loops struct {
	*together
	carried map[int][]*carried // by header
	state   []*smt.Term        // the variables for what the headers hold
	loop    *semantics.Loop
}

// carried is a register that a loop carries, on either side or both.
type carried struct {
	regs       [2]mir.Reg // empty where a side has none
	shape      rvv.Shape
	values     [2]lanes.Value
	pieces     [2][]*smt.Term // the variables that make up a scalar, the most significant first
	notPoison  [2]*smt.Term   // whether a scalar is free of poison, where that is compared
	agreements []agreement    // of a pair of vectors
}

// agreement is the candidate invariant that two vectors agree on their first bits.
type agreement struct {
	holds *smt.Term // a Bool of the cut's state
	bits  *smt.Term
}

// maxLimits bounds how many AVLs are tried as the extent of an agreement.
const maxLimits = 6

// enter starts an arbitrary iteration of side n, if the current region is a header.
func (l *loops) enter(m *rvv.Machine, n int) {
	header := l.now.region
	if !l.graph.IsHeader(header) {
		return
	}
	var written rvv.UnitSet // by either side
	var defined []mir.Reg
	for _, region := range l.graph.Loops().Of(header).Blocks {
		for side, code := range []*rvv.Machine{l.src, l.tgt} {
			for _, block := range blocksOf(l.regions[region], side) {
				for _, in := range code.Blocks[block].Instrs {
					written.AddChangedBy(in)
					for _, d := range in.Writes() {
						if _, held := m.Virtual[d.Reg]; held && side == n && !slices.Contains(defined, d.Reg) {
							defined = append(defined, d.Reg)
						}
					}
				}
			}
		}
	}
	for unit, changes := range written {
		if changes {
			m.Forget(unit)
		}
		if changes && (unit == rvv.StackUnit || unit == rvv.RoundingUnit) {
			defined = append(defined, mir.Reg(rvv.UnitName(unit)))
		}
	}
	l.carry(m, n, defined)
	for _, c := range l.carried[header] {
		if c.regs[n] != "" {
			c.values[n] = l.havoc(m, c, n)
		}
	}
	for _, c := range l.carried[header] {
		if c.regs[n] != "" {
			m.Assign(c.regs[n], c.values[n])
		}
	}
}

// carry adds the registers of side n to those of the current header. The target's are paired with the
// source's by name, and the rest in order. If they seem to have been renumbered, only the order counts.
func (l *loops) carry(m *rvv.Machine, n int, regs []mir.Reg) {
	all := l.carried[l.now.region]
	pair := func(fits func(source, target mir.Reg) bool) {
		regs = lists.Filter(regs, func(r mir.Reg) bool {
			at := slices.IndexFunc(all, func(c *carried) bool { return c.regs[1] == "" && c.shape == m.ShapeOf(r) && fits(c.regs[0], r) })
			if at >= 0 {
				all[at].regs[1] = r
			}
			return at < 0
		})
	}
	isGone := func(c *carried) bool { return !slices.Contains(regs, c.regs[0]) }
	renumbered := !m.Repeats && len(regs) == len(all) && slices.ContainsFunc(all, isGone)
	pair(func(s, t mir.Reg) bool { return s == t && (!renumbered || !s.IsVirtual()) })
	pair(func(s, t mir.Reg) bool { return s.IsVirtual() && t.IsVirtual() })
	for _, r := range regs {
		c := &carried{shape: m.ShapeOf(r)}
		c.regs[n] = r
		all = append(all, c)
	}
	l.carried[l.now.region] = all
}

// havoc returns what side n holds in c on an arbitrary iteration, and proposes candidate invariants about it.
func (l *loops) havoc(m *rvv.Machine, c *carried, n int) lanes.Value {
	name := fmt.Sprintf("%s in bb.%d", c.regs[n], m.Blocks[m.Block].Number)
	// The prover tells candidates apart by their texts, so each names its side, register and block.
	subject := [...]string{"", "the target's "}[n] + name
	propose := func(text string, holds *smt.Term) {
		l.loop.Candidates = append(l.loop.Candidates, semantics.Fact{Text: subject + " " + text, Holds: holds})
	}
	paired := n == 1 && c.regs[0] != ""
	if c.shape.Registers > 0 {
		v := l.perhapsPoison(name, l.ArbitraryVector(name, c.shape.Registers))
		v.Width = m.Virtual[c.regs[n]].Vec.Width
		if paired {
			return l.agreeingLanes(m, c, v, propose)
		}
		return lanes.Value{Vec: v}
	}
	// Each fact equates a variable with older terms, which the prover can then put in its place.
	texts := []string{"is the same on both sides"}
	if l.detailed && c.shape.Bits == 64 {
		texts = []string{"has the same upper half on both sides", "has the same lower half on both sides"}
		low := l.Variable(name, 32)
		sign := l.Extract(l.SExt(low, 64), 63, 32)
		c.pieces[n] = []*smt.Term{l.Variable(name, 32), low}
		propose("is sign-extended in the "+[...]string{"source", "target"}[n], l.Eq(c.pieces[n][0], sign))
	} else {
		c.pieces[n] = []*smt.Term{l.Variable(name, c.shape.Bits)}
	}
	for i := 0; paired && i < len(texts); i++ {
		propose(texts[i], l.Eq(c.pieces[0][i], c.pieces[1][i]))
	}
	// A pass that copies a block gives the copy new registers, whose order says little.
	for _, other := range l.carried[l.now.region] {
		if n == 1 && m.Repeats && c.regs[0] != c.regs[1] && other != c && other.regs[0] != "" && other.shape == c.shape {
			propose("is the source's "+string(other.regs[0]), l.Eq(l.Concat(other.pieces[0]...), l.Concat(c.pieces[1]...)))
		}
	}
	l.state = append(l.state, c.pieces[n]...)
	return lanes.Value{Datum: l.Spoil(l.carriedPoison(c, n, propose), l.Defined(l.Concat(c.pieces[n]...)))}
}

// agreeingLanes returns a vector that is the source's as far as some agreement holds, and unrelated beyond.
func (l *loops) agreeingLanes(m *rvv.Machine, c *carried, unrelated *lanes.Vector, propose func(string, *smt.Term)) lanes.Value {
	limits := map[string]*smt.Term{"is the same on both sides": l.AllOnes(64)}
	if l.detailed {
		l.addLimits(m, limits)
	}
	for _, text := range slices.Sorted(maps.Keys(limits)) {
		holds := l.Var("claim", smt.Bool)
		c.agreements, l.state = append(c.agreements, agreement{holds, limits[text]}), append(l.state, holds)
		propose(text, holds)
	}
	same := c.values[0].Vec
	at := func(width int, i *smt.Term) lanes.Datum {
		agrees := l.False()
		for _, a := range c.agreements {
			agrees = l.Or(agrees, l.And(a.holds, l.Ule(l.Scale(l.ZExt(l.Add(i, l.Index(1)), 64), lanes.Log2(width)), a.bits)))
		}
		return l.Choose(agrees, l.Lane(same, width, i), l.Lane(unrelated, width, i))
	}
	return lanes.Value{Vec: &lanes.Vector{Registers: same.Registers, Width: same.Width, AnyWidth: true, At: at}}
}

// addLimits adds the extents of the target's results whose AVLs are known before the loop.
func (l *loops) addLimits(m *rvv.Machine, limits map[string]*smt.Term) {
	for _, b := range m.Blocks {
		for _, in := range b.Instrs {
			inst, _ := pseudo.Decode(in, m.Release)
			if inst == nil || !inst.Result.InVectorRegister() || len(limits) > maxLimits {
				continue
			}
			avl := m.Virtual[inst.AVL.Reg].Bits
			if inst.AVL.Kind == mir.Immediate && inst.AVL.Imm != pseudo.VLMax {
				avl = l.BV(64, uint64(inst.AVL.Imm))
			}
			if width := inst.Width(inst.Result); avl != nil && avl.Width() == 64 {
				text := fmt.Sprintf("is the same on both sides in its first %s lanes of %d bits", inst.AVL, width)
				limits[text] = l.Scale(l.ZExt(l.VLFor(avl, inst.Ratio()), 64), lanes.Log2(width))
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
	var updates []update
	for _, from := range l.graph.Order() {
		for exit, to := range l.graph.Succs(from) {
			if log := &l.log[from]; l.graph.IsHeader(to) {
				updates = append(updates, l.arrive(to, log.exits[exit], log.ub[len(log.ub)-1]))
			}
		}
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

// arrive returns the update of the two sides taking an edge into a header, unless the source has had UB.
func (l *loops) arrive(header int, edges [2]*rvv.Edge, ub *smt.Term) update {
	next := map[*smt.Term]*smt.Term{}
	for _, c := range l.carried[header] {
		var brought [2]lanes.Value
		for n, r := range c.regs {
			brought[n] = l.ValueOn(edges[n], r)
		}
		for _, a := range c.agreements {
			k, width := l.everyLane, max(brought[0].Vec.Width, c.values[0].Vec.LaneWidth())
			inside := l.And(l.Ult(k, l.LaneCount(c.shape.Registers, width)), l.Ult(l.Scale(l.ZExt(k, 64), lanes.Log2(width)), a.bits))
			next[a.holds] = l.Implies(inside, l.refines(l.Lane(brought[0].Vec, width, k), l.Lane(brought[1].Vec, width, k)))
		}
		if c.shape.Registers > 0 {
			continue
		}
		fill := l.Variable("undefined", c.shape.Bits) // the target's choice, which the source then follows
		for n := 1; n >= 0; n-- {
			if c.regs[n] != "" {
				if c.notPoison[n] != nil {
					next[c.notPoison[n]] = l.Not(brought[n].Undef)
				}
				if n == 1 {
					brought[n].Datum = l.tgt.Computable(brought[n].Datum)
				}
				fill = l.Settle(brought[n].Datum, fill)
				top := c.shape.Bits
				for _, piece := range c.pieces[n] {
					next[piece], top = l.Extract(fill, top-1, top-piece.Width()), top-piece.Width()
				}
			}
		}
	}
	return update{l.And(edges[0].Taken, l.Not(ub)), next}
}

// carriedPoison returns whether side n holds poison in a scalar that a loop carries, and proposes candidate invariants about that.
func (l *loops) carriedPoison(c *carried, n int, propose func(string, *smt.Term)) *smt.Term {
	if !l.TracksPoison || !c.regs[n].IsVirtual() {
		return l.False()
	}
	c.notPoison[n] = l.Var("not poison", smt.Bool)
	l.state = append(l.state, c.notPoison[n])
	propose("is not poison", c.notPoison[n])
	if n == 1 && c.notPoison[0] != nil {
		propose("is poison only if the source's is", l.Implies(c.notPoison[0], c.notPoison[1]))
	}
	return l.Not(c.notPoison[n])
}

// perhapsPoison lets any lane of a vector that a loop carries be poison, where that is compared.
func (l *loops) perhapsPoison(name string, v *lanes.Vector) *lanes.Vector {
	if !l.TracksPoison {
		return v
	}
	marks := l.ArbitraryVector("poison in "+name, v.Registers)
	return &lanes.Vector{Registers: v.Registers, AnyWidth: true, At: func(width int, i *smt.Term) lanes.Datum {
		return l.Spoil(l.NonZero(l.Lane(marks, width, i).Bits), l.Lane(v, width, i))
	}}
}
