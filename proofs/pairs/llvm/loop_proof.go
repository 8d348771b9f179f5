package llvm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// attempt is the search for a proof by induction under one alignment.
type attempt struct {
	functions [2]*llvm.Function
	variant   variant
	aligned   []*alignment
	withFacts bool

	shapes    map[*alignment]*cutShape
	restarted bool
	adopts    bool                 // see loop_adopt.go
	own       map[*llvm.Instr]bool // instructions of the target that do not
	encodings int
	pair      *pair // the latest encoding
}

// maxEncodings bounds how often one attempt weakens its shapes.
const maxEncodings = 120

// encode weakens the shapes until nothing is plainly wrong with them, and returns that problem.
func (t *attempt) encode(b *smt.Builder) (problem *semantics.Problem, err error) {
	defer exec.RecoverRefusal(&err)
	for ; t.encodings < maxEncodings; t.encodings++ {
		p := t.run(b)
		if p.regroupAll() {
			// What seemed equal under the old classes means nothing.
			t.adopts = false
		} else if grew := p.widenAll(); grew || !t.adopts {
			t.adopts = true
		} else {
			return p.inductionProblem(), nil
		}
	}
	return nil, fmt.Errorf("no shape was found for the state of the loops")
}

func (t *attempt) run(b *smt.Builder) *pair {
	p := newPair(b, t.functions[source], t.functions[target], t.variant)
	in := &induction{attempt: t, joiner: newJoiner(b), scope: [2][]*alignment{t.aligned, t.aligned}}
	t.pair, p.induction, in.sampler = p, in, p.newSampler()
	p.src.SkipsIterations, p.tgt.SkipsIterations = true, true
	p.bindInputs()
	p.src.runWhole()
	in.asked = p.src.Interactions
	p.showInteractions()
	p.tgt.runWhole()
	p.src.Interactions = in.asked
	return p
}

func (p *pair) widenAll() (grew bool) {
	for _, c := range p.induction.cuts {
		allocated := c.allocates
		for _, r := range p.sides() {
			if c.traversals[r.side] != nil {
				r.findSurvivors(c)
				grew = r.widenMemory(c) || grew
			}
		}
		for _, back := range [...]bool{false, true} {
			ms, ok := c.moments(back)
			if ok {
				grew = p.widenTraits(c, ms, back) || grew
				for side, r := range p.sides() {
					grew = r.widenAreas(c, ms[side]) || grew
				}
			}
		}
		grew = grew || c.allocates != allocated
	}
	return grew
}

func (p *pair) inductionProblem() *semantics.Problem {
	b, in := p.B, p.induction
	p.compareRuns()
	p.legalPlaces()
	p.require("a loop that has no partner runs too long to be unrolled", b.Not(b.Or(p.src.Exceeded, p.tgt.Exceeded)))
	problem := &semantics.Problem{Scope: semantics.ProvesOnly, Incidental: p.World.IsExtent}
	// A block of an earlier iteration may lie where one of the outside's lay on entry.
	if in.withFacts && !slices.ContainsFunc(in.cuts, func(c *cut) bool { return c.allocates }) {
		problem.Lemma = p.sharpen
	}
	for _, c := range in.cuts {
		// Every iteration is granted what some iteration exposes, which would excuse an access through a bare address.
		if len(c.escapes[target]) > 0 && len(p.tgt.Revealed) > 0 && p.tgt.Contents.Has(llvm.OpIntToPtr) {
			exec.GiveUp("%s exposes an object whose address is also taken without provenance", c)
		}
		problem.Loops = append(problem.Loops,
			&semantics.Loop{Name: c.String(), Shape: c.describe(p), Active: c.traversals[source].entry.Path.Cond})
	}
	for i, c := range in.cuts {
		l, iteration := problem.Loops[i], c.traversals[source]
		// The same loop may be cut once in each copy of the one around it.
		if slices.ContainsFunc(problem.Loops[:i], func(old *semantics.Loop) bool { return old.Name == l.Name }) {
			l.Name += fmt.Sprintf(" (%d)", i+1)
		}
		entry, back := p.arrivalAt(c, false), p.arrivalAt(c, true)
		l.Entries, l.Backs = []*semantics.Arrival{&entry}, []*semantics.Arrival{&back}
		entry.Known, entry.Excused = problem.Loops[:i], p.excused(iteration.from.ubConditions, in.cuts[:i])
		back.Known = problem.Loops[:iteration.to.cuts]
		back.Excused = p.excused(iteration.to.ubConditions, slices.Concat(in.cuts[:i], in.cuts[i+1:iteration.to.cuts]))
		p.requireProgress(c, l)
		if in.withFacts {
			p.proposeFacts(c, l)
		}
	}
	problem.Segment = p.segment()
	problem.Undefined, problem.Choices = p.excused(len(p.src.UBConditions), in.cuts), p.causalChoices(problem.Choices)
	problem.Guesses = p.sideObligations(problem)
	return problem
}

// excused says that one of the first UB conditions of the source holds, or that the source
// takes the back edge of one of the given loops which the target has dropped. Such a loop
// ends, or the source is undefined, so only the iteration that leaves it needs to be compared.
func (p *pair) excused(ubConditions int, cuts []*cut) *smt.Term {
	excused := p.B.False()
	for _, h := range p.src.UBConditions[:ubConditions] {
		excused = p.B.Or(excused, h.Cond)
	}
	for _, c := range cuts {
		if back := c.traversals[source].back; !c.paired() && back != nil {
			excused = p.B.Or(excused, back.Path.Cond)
		}
	}
	return excused
}

// arrivalBuilder collects obligations. Each may come with a way to weaken the invariant if it fails.
type arrivalBuilder struct {
	*pair
	semantics.Arrival
	weakenings []func(*smt.Model) bool
}

func (a *arrivalBuilder) add(failure string, holds *smt.Term, weaken func(*smt.Model) bool) {
	holds = a.B.Implies(a.Taken, holds)
	if !holds.IsTrue() {
		a.Obligations = append(a.Obligations, semantics.Obligation{Failure: failure, Holds: holds})
		a.weakenings = append(a.weakenings, weaken)
	}
}

func (p *pair) reached(m *moment) *smt.Term {
	if m == nil {
		return p.B.False()
	}
	return m.Path.Cond
}

// arrivalAt demands that both sides take one way to a cut together, in a state of its shape.
func (p *pair) arrivalAt(c *cut, back bool) semantics.Arrival {
	b, in := p.B, p.induction
	a := &arrivalBuilder{pair: p, Arrival: semantics.Arrival{Taken: b.True()}}
	ms, ok := c.moments(back)
	if c.paired() {
		a.add("one side gets to the loop's start and the other does not", b.Eq(p.reached(ms[source]), p.reached(ms[target])), nil)
	}
	a.Taken = p.reached(ms[source])
	if ok {
		a.compareItems(c, ms)
		a.compareAreas(c, ms, back)
	}
	a.Revise = func(failed int, m *smt.Model) (*semantics.Problem, error) {
		if failed >= len(a.weakenings) || a.weakenings[failed] == nil || !a.weakenings[failed](m) {
			return nil, nil
		}
		in.encodings++
		return in.encode(b)
	}
	return a.Arrival
}

func (a *arrivalBuilder) compareItems(c *cut, ms [2]*moment) {
	b, in := a.B, a.induction
	for _, it := range slices.Concat(c.items[:]...) {
		if it.slot {
			a.add(it.String()+" holds bytes of several values", ms[it.side].uniform[it], func(*smt.Model) bool {
				c.items[it.side] = slices.DeleteFunc(c.items[it.side], func(other item) bool { return other == it })
				return true
			})
		}
	}
	for _, k := range c.allClasses() {
		leader, members := c.leader(k), c.members(k)
		if l := a.leading(c, k, ms); l.Prov != nil && !c.traits[k].moves {
			a.add(leader.String()+" leads to another object", b.Or(l.Poison, b.Eq(l.Prov, c.held[k].Prov)), func(*smt.Model) bool {
				c.traits[k].moves = true
				return true
			})
		}
		if l := (exec.Value{a.leading(c, k, ms)}); l.HasUndef() && !c.traits[k].undef {
			// A candidate invariant cannot speak of undef. So the value is hoped to be one number,
			// as it is if the source branches on it.
			some, one := a.tgt.Refresh(l)[0], l.Rewrite(a.tgt.Settled)[0]
			a.add(leader.String()+" is undef", b.And(b.Eq(some.Bits, one.Bits), b.Eq(some.Poison, one.Poison)), func(*smt.Model) bool {
				c.traits[k].varies = true
				return true
			})
		}
		for _, it := range members {
			if it == leader {
				continue
			}
			from, to := ms[it.side].values[it], a.resize(c, it, a.tgt.Refresh(exec.Value{a.leading(c, k, ms)})[0])
			if it.side == target {
				from, to = to, from
			}
			a.add(fmt.Sprintf("%s differs from %s", it, leader), a.refines(from, to), func(m *smt.Model) bool {
				a.separate(c, it, ms, m)
				// A likely pair that fails probably needs a fact.
				return in.withFacts || len(members) > 2 || c.guessed[k]
			})
		}
	}
	for _, it := range c.items[target] {
		if from := c.derived[it]; from != nil {
			l, ok := a.derive(c, from, &ms)
			a.add(fmt.Sprintf("%s differs from %s", it, from.Ref()),
				b.And(b.Bool(ok), a.refines(l, ms[target].values[it])), func(*smt.Model) bool {
					c.derived[it], c.underived[it] = nil, true
					in.restart()
					return in.withFacts
				})
		}
	}
}

func (a *arrivalBuilder) compareAreas(c *cut, ms [2]*moment, back bool) {
	b := a.B
	for _, area := range c.written {
		if !area.separate && a.inBoth(c, area.block) {
			a.add("the two sides' memory differs", a.sameBytes(c, area, ms), func(*smt.Model) bool {
				area.separate = true
				return area.block.IsLocal() && area.block != memory.Hidden
			})
		}
	}
	for _, block := range c.mortal {
		id := a.anyIn(block)
		if a.inBoth(c, block) && (back || a.src.IsStack(id).IsTrue()) {
			a.add("an object is alive on one side only",
				b.Eq(a.src.Mem.Alive(ms[source].Memory, id), a.tgt.Mem.Alive(ms[target].Memory, id)), nil)
		}
	}
	if back {
		a.compareSurvivors(c, ms)
		a.compareIterationLives(c, ms)
	}
	if back && c.paired() {
		a.add(leakReason, b.Not(a.leaksMore(ms[source].Memory, ms[target].Memory)), nil)
	}
	if !c.paired() && back {
		a.add("the target leaves out the calls of a loop", b.Eq(ms[source].Events.Value, c.traversals[source].start.Events.Value), nil)
	}
}

func (a *arrivalBuilder) compareSurvivors(c *cut, ms [2]*moment) {
	b := a.B
	for _, id := range a.survivors(c) {
		ours, theirs := a.src.Mem.Block(id), a.tgt.Mem.Block(id)
		born, alive := a.src.Mem.Born(id), a.src.Mem.Alive(ms[source].Memory, a.World.Term(id))
		same := b.And(b.Eq(alive, a.tgt.Mem.Alive(ms[target].Memory, a.World.Term(id))),
			b.Implies(born, b.And(b.Eq(ours.Start, theirs.Start), b.Eq(ours.Size, theirs.Size))))
		a.add("the two sides allocate different objects", b.And(same, a.sameBytes(c, &area{block: id}, ms)), nil)
		// A callee leaves no undef in what it can reach, and now it could reach this block.
		if !slices.ContainsFunc(c.written, func(a *area) bool { return a.undef }) {
			continue
		}
		if slices.ContainsFunc(a.src.Interactions, func(call *exec.Interaction) bool { return call.Memory[llvm.OtherMem]&llvm.Write != 0 }) {
			a.add("a callee cannot reach "+ours.Name+", which may hold undef", b.Implies(alive, a.src.escaped(ms[source].Memory, id)), nil)
		}
	}
}

// compareIterationLives keeps the target from ending an object that the source's iteration leaves alive, if
// an address is looked at. A later iteration's object could then lie at the same address in the target alone.
func (a *arrivalBuilder) compareIterationLives(c *cut, ms [2]*moment) {
	if !c.paired() || a.tgt.Inspected.IsFalse() && len(a.tgt.Revealed) == 0 {
		return
	}
	iteration := c.traversals[source]
	for _, block := range a.src.Mem.Locals()[iteration.from.ids:iteration.to.ids] {
		if theirs := a.tgt.Mem.Block(block.ID); theirs != nil && !theirs.Unplaced {
			id := a.World.Term(block.ID)
			a.add("the target ends "+block.Name+" in each round",
				a.B.Implies(a.src.Mem.Alive(ms[source].Memory, id), a.tgt.Mem.Alive(ms[target].Memory, id)), nil)
		}
	}
}

// escaped says that a callee which reads all that it can would find a block.
func (r *run) escaped(st memory.State, id memory.ID) *smt.Term {
	return r.Mem.Rights(r.Leaked(st), r.World.Term(id)).Write
}

// causalChoices keeps the source from picking with knowledge of an iteration that
// has not begun, and adds the choices by which it follows the target into a loop.
func (p *pair) causalChoices(choices []semantics.Choice) []semantics.Choice {
	in := p.induction
	// A late choice that steers the run has to be the same in every query.
	var steering []*smt.Term
	for _, call := range slices.Concat(p.src.Interactions, p.tgt.Interactions) {
		for _, o := range call.Options[:len(call.Options)-1] {
			steering = append(steering, o.When)
		}
	}
	if len(steering) > 0 {
		steering = smt.Vars(steering...)
	}
	first := map[*smt.Term]*smt.Term{}
	for i := range choices {
		ch := &choices[i]
		ch.Late = ch.Late && !slices.Contains(steering, ch.Var)
		if ch.Late {
			continue
		}
		at := slices.IndexFunc(ch.Candidates, func(t *smt.Term) bool { return !t.Marked() && !in.foresees(ch.Var, t) })
		first[ch.Var] = p.B.Zero(ch.Var.Sort())
		if at >= 0 {
			first[ch.Var] = ch.Candidates[at]
		}
	}
	for _, c := range in.cuts {
		for i, v := range []*smt.Term{c.enters, c.stays} {
			if ms, _ := c.moments(i > 0); v != nil {
				first[v], choices = p.reached(ms[target]), append(choices, semantics.Choice{Var: v})
			}
		}
	}
	open := map[*smt.Term]bool{}
	var resolve func(*smt.Term) *smt.Term
	resolve = p.B.Rewriter(func(t *smt.Term) *smt.Term {
		if first[t] == nil {
			return nil
		}
		if open[t] {
			exec.GiveUp("the source's choices depend on one another")
		}
		open[t] = true
		return resolve(first[t])
	})
	for i := range choices {
		if ch := &choices[i]; !ch.Late {
			ch.Candidates = []*smt.Term{resolve(ch.Var)}
		} else {
			ch.Candidates = slices.Clone(ch.Candidates)
			for k, t := range ch.Candidates {
				ch.Candidates[k] = resolve(t)
			}
		}
	}
	return choices
}

// foresees reports whether a term looks at an iteration that begins after the source makes a choice.
func (in *induction) foresees(choice, t *smt.Term) bool {
	at := slices.IndexFunc(in.cuts, func(c *cut) bool { return c.traversals[source].from.term > choice.ID() })
	if at < 0 {
		return false
	}
	found := false
	smt.Walk(func(t *smt.Term) {
		for _, c := range in.cuts[at:] {
			for _, p := range c.traversals {
				found = found || p != nil && p.made(t)
			}
		}
	}, t)
	return found
}

// describe says what a cut takes for granted. The target's names end in a prime.
func (c *cut) describe(p *pair) []string {
	var lines []string
	for _, k := range c.allClasses() {
		names := lists.Map(c.members(k), item.String)
		if len(names) > 1 {
			lines = append(lines, strings.Join(names, " = "))
		}
	}
	for _, it := range c.items[target] {
		if from := c.derived[it]; from != nil {
			lines = append(lines, fmt.Sprintf("%s = %s, computed now", it, from.Ref()))
		}
	}
	for _, a := range c.written {
		name := "memory"
		if block := p.src.Mem.Block(a.block); block != nil {
			name = "the object " + block.Name
		} else if a.block != memory.Outside {
			continue
		}
		if !a.separate && p.inBoth(c, a.block) {
			lines = append(lines, name+" is the same on both sides")
		}
	}
	return lines
}
