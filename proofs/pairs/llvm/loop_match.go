package llvm

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// This file splits classes until the items of each seem to agree. It judges by
// terms and by samples, and leaves the proof to the solver.

const (
	samples = 12
	// sameTerm is the agreement of two items with the same term.
	sameTerm = samples + 1
)

// sampler evaluates terms on a few fixed inputs: mostly small numbers, and no poison.
type sampler struct {
	*pair
	values map[*smt.Term]*[samples]uint64
	usual  func(*smt.Term) *smt.Term // is plain, with the source following the target into loops
}

func (p *pair) newSampler() sampler {
	var follow func(*smt.Term) *smt.Term
	open := map[*smt.Term]bool{}
	follow = p.B.Rewriter(func(t *smt.Term) *smt.Term {
		for _, c := range p.induction.cuts {
			if (t == c.enters || t == c.stays) && !open[t] {
				ms, _ := c.moments(t == c.stays)
				open[t] = true
				return follow(p.plain(p.reached(ms[target])))
			}
		}
		return nil
	})
	return sampler{p, map[*smt.Term]*[samples]uint64{}, func(t *smt.Term) *smt.Term { return follow(p.plain(t)) }}
}

func (s sampler) sample(t *smt.Term) *[samples]uint64 {
	if s.values[t] != nil {
		return s.values[t]
	}
	program, values := smt.Compile(s.B.ZExt(t, min(t.Width(), 64))), new([samples]uint64)
	for n := range values {
		s.B.Tick()
		values[n] = program.Run(func(i int, args []smt.Value) smt.Value { return sampleLeaf(program.Leaves()[i], args, n) }).Uint64()
	}
	s.values[t] = values
	return values
}

func sampleLeaf(leaf *smt.Term, args []smt.Value, n int) smt.Value {
	seed := uint64(leaf.ID())
	if leaf.Op() == smt.OpApply {
		seed = uint64(leaf.Func().ID())
		for _, a := range args {
			seed = rand.NewPCG(seed, a.Uint64()).Uint64()
		}
	}
	x := rand.NewPCG(seed, uint64(n)*0x9e3779b97f4a7c15).Uint64()
	if leaf.Sort() == smt.Bool {
		return smt.Truth(false)
	}
	return smt.FromInt(leaf.Sort(), int64(x%[...]uint64{3, 11, 61, 127}[n%4]))
}

// agreement counts the samples in which the low bits of two lanes are the same.
func (s sampler) agreement(x, y exec.Lane) int {
	width := min(x.Bits.Width(), y.Bits.Width())
	t, u := s.B.ZExt(s.usual(x.Bits), width), s.B.ZExt(s.usual(y.Bits), width)
	if t == u {
		return sameTerm
	}
	count := 0
	for n, v := range s.sample(t) {
		if v == s.sample(u)[n] {
			count++
		}
	}
	return count
}

// link is the case for two items being partners.
type link struct {
	from, to item
	score    int
	full     bool // they agree in every sample
}

// links rates every pair of a source's and a target's item in a class, best first.
func (s sampler) links(c *cut, members []item, back bool) []link {
	var links []link
	for _, from := range members {
		for _, to := range members {
			if from.side != source || to.side != target {
				continue
			}
			l := link{from: from, to: to, full: true}
			for _, way := range []bool{false, back} {
				if ms, ok := c.moments(way); ok {
					x, y := ms[source].values[from], ms[target].values[to]
					n := s.agreement(x, y)
					if s.plain(x.Poison).IsTrue() && n < samples || x.Bits.Marked() && x.Bits.Op() == smt.OpVar && n < samples {
						n = samples - 1
					}
					if !way {
						// How a value is spelled on entry says little about where it goes.
						n = min(n, samples)
					}
					l.full, l.score = l.full && n >= samples, l.score+2*n
					if way && s.plain(x.Poison) == s.plain(y.Poison) {
						l.score++
					}
				}
			}
			if from.t.Bits == to.t.Bits {
				l.score += 8
			}
			links = append(links, l)
		}
	}
	slices.SortStableFunc(links, func(x, y link) int { return cmp.Compare(y.score, x.score) })
	return links
}

// regroup splits a class by what its items enter with, and if back is set, by
// what they come back with too. It reports whether anything changed.
func (s sampler) regroup(c *cut, k class, back bool) bool {
	members := c.members(k)
	links := s.links(c, members, back)
	group, best := map[item]int{}, map[item]int{}
	for i, it := range members {
		group[it] = i
	}
	join := func(l link) {
		old, now := group[l.to], group[l.from]
		for it, g := range group {
			if g == old {
				group[it] = now
			}
		}
		best[l.from], best[l.to] = max(best[l.from], l.score, 1), max(best[l.to], l.score, 1)
	}
	for _, l := range links {
		// Until the way back is known, it is too early to prefer one partner to another.
		if l.full && (!back || best[l.from] <= l.score || best[l.to] <= l.score) {
			join(l)
		}
	}
	guessed := map[item]bool{}
	for _, derive := range [...]bool{true, false} {
		for _, l := range links {
			if best[l.from] == 0 && best[l.to] == 0 && (l.from.t.Bits == l.to.t.Bits || !derive) && (back || l.score >= 2*samples) {
				join(l)
				guessed[l.to] = true
			}
		}
		for _, it := range members {
			if derive && it.side == target && best[it] == 0 && s.findDerivation(c, it) {
				return true
			}
		}
	}
	if !back {
		// Those that have no partner yet stay together until the way back is known.
		for _, l := range links {
			if (best[l.from] == 0 || best[l.from] == -1) && (best[l.to] == 0 || best[l.to] == -1) {
				join(l)
				best[l.from], best[l.to], guessed[l.to] = -1, -1, true
			}
		}
	}
	return c.split(k, group, guessed)
}

// split gives each group of a class a class of its own, if there are several.
func (s *cutShape) split(k class, group map[item]int, guessed map[item]bool) bool {
	members := s.members(k)
	several := slices.ContainsFunc(members, func(it item) bool { return group[it] != group[members[0]] })
	classes := map[int]class{}
	for _, it := range members {
		if several && classes[group[it]] == 0 {
			classes[group[it]] = s.newClass()
		}
		s.classOf[it] = cmp.Or(classes[group[it]], k)
		s.guessed[s.classOf[it]] = s.guessed[s.classOf[it]] || guessed[it]
	}
	return several
}

// findDerivation looks for an instruction of the source that gives what an item of the target enters with.
func (s sampler) findDerivation(c *cut, it item) bool {
	entry, ok := c.moments(false)
	if !ok || c.underived[it] {
		return false
	}
	iteration := c.traversals[source]
	var found *llvm.Instr
	most := 0
	for _, step := range s.src.Steps[iteration.from.steps:iteration.to.steps] {
		in := step.Instr
		if in.Op == llvm.OpPhi || !in.Typ.Equal(it.t) {
			continue
		}
		l, ok := s.derive(c, in, &entry)
		if !ok || s.agreement(l, entry[target].values[it]) < samples {
			continue
		}
		score := 1
		if back, ok := c.moments(true); ok {
			l, ok = s.derive(c, in, &back)
			if ok {
				score += s.agreement(l, back[target].values[it])
			}
		}
		if in.Op == llvm.OpLoad {
			// Its value on the way back may rest on this very guess.
			score += samples
		}
		if score > max(most, samples) {
			found, most = in, score
		}
	}
	if found != nil {
		c.derived[it], s.induction.restarted = found, true
	}
	return found != nil
}

// regroupAll splits the classes of every cut, and reports whether any changed.
func (p *pair) regroupAll() bool {
	s, in := p.induction.sampler, p.induction
	for _, back := range [...]bool{false, true} {
		changed := false
		for _, c := range in.cuts {
			if _, ok := c.moments(false); !ok {
				continue
			}
			for _, k := range c.allClasses() {
				if c.paired() && c.held[k] != nil && !in.restarted && s.regroup(c, k, back) {
					changed = true
				}
				if in.restarted {
					in.restart()
					return true
				}
			}
			if changed {
				return true
			}
		}
	}
	return false
}

// restart unites the classes again: some were split under a guess that has been taken back.
func (t *attempt) restart() {
	t.restarted = false
	for a, s := range t.shapes {
		s.unite(a)
	}
}

// widenTraits makes the traits of each class hold the value that arrives, and reports whether any grew.
func (p *pair) widenTraits(c *cut, ms [2]*moment, back bool) (grew bool) {
	set := func(flag *bool, needed bool) {
		grew, *flag = grew || needed && !*flag, *flag || needed
	}
	for _, k := range c.allClasses() {
		t, l := c.traits[k], p.leading(c, k, ms)
		set(&t.poison, !l.Poison.IsFalse())
		set(&t.undef, exec.Value{l}.HasUndef() && (t.varies || !p.induction.withFacts))
		if l.Prov == nil {
			continue
		}
		if l.Prov.Marked() {
			exec.GiveUp("which object %s leads to depends on undef", c.leader(k))
		}
		set(&t.moves, back && l.Prov != c.held[k].Prov)
		if t.moves {
			grew = p.addOrigins(c, &t.origins, l.Prov) || grew
		}
	}
	return grew
}

// separate takes an item out of its class, with those that it agrees with in a model.
func (p *pair) separate(c *cut, it item, ms [2]*moment, m *smt.Model) {
	k := c.classOf[it]
	leader := c.leader(k)
	if it.t.Bits > leader.t.Bits && !c.retried[it] {
		c.retried[it], c.zeroExtended[it] = true, !c.zeroExtended[it]
		return
	}
	agree := func(x, y item) bool {
		same := x.t.Equal(y.t)
		for i, t := range ms[x.side].values[x].Terms() {
			same = same && m.Eval(t).Equal(m.Eval(ms[y.side].values[y].Terms()[i]))
		}
		return same
	}
	group := map[item]int{}
	for _, other := range c.members(k) {
		if other == it || other != leader && agree(it, other) {
			group[other] = 1
		}
	}
	c.split(k, group, nil)
}
