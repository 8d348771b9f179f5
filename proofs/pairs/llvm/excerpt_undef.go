package llvm

import (
	"errors"
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// An excerpt may start from sets of values, such as that of "and i8 undef, 1", from which each use picks anew. A formula about
// all those picks is hard. Mostly it is enough to prove the excerpt with one pick from each set, which is to say without undef:
//
//   - No value of the target may depend on two picks from one set, nor may the bytes where the source stores one value. Each
//     that the target shows is then as in some run with one pick, and the source can show the same by making that pick throughout.
//   - The target may store a pick only where the source stores too, since the rest of a wider value may lie beside it.
//   - The target's branches and addresses must not depend on the picks, so that all those runs take one path.
//   - The source must not freeze anything, since it would have to do that alike in all those runs.
//
// Two loads may read the same bytes, so all picks from memory count as one set, unless each place gets a pick of its own.

// picks says which picks from an excerpt's sets an encoding covers.
type picks uint8

const (
	allPicks picks = iota
	onePick
	pickForEachPlace // one from each parameter, and one for each term that is the address of a load
)

// limitPicks gives each place in memory one pick, if the encoding asks for that.
func (p *pair) limitPicks() {
	if p.excerpt == nil || p.excerpt.picks != pickForEachPlace {
		return
	}
	pick := exec.Memoized(func(usual *smt.Term) *smt.Term { return p.B.Var("pick", usual.Sort()) })
	p.src.Mem.Pick, p.tgt.Mem.Pick = pick, pick
}

// anySet returns the range of an unknown function, from which each use picks anew.
func (r *run) anySet(param llvm.Value, one exec.Value) exec.Value {
	b, width := r.B, 0
	for _, l := range one {
		width += l.Bits.Width() + 1
	}
	if width == 0 {
		return one
	}
	usual := r.Shared("pick of "+param.Ref(), smt.BV(width), b.True())
	pick, lane := r.Undef(usual), 0
	return one.Each(func(l exec.Lane) exec.Lane {
		lane++
		l.Bits = r.Shared("member of "+param.Ref(), l.Bits.Sort(), b.BV(32, uint64(lane)), pick)
		// A scalar that is poison for some pick is as good as poison.
		if len(one) > 1 {
			l.Poison = r.Shared("poison member of "+param.Ref(), smt.Bool, b.BV(32, uint64(lane)), pick)
		}
		return l
	})
}

// settle takes the undef out of a value of the target that the source demands to be one value, as by a branch on it.
// That spares the prover from finding the picks that make the source undefined.
func (r *run) settle(v exec.Value) exec.Value {
	b, p := r.B, r.pair
	if p.excerpt == nil || r.isSource() || !v.HasUndef() {
		return v
	}
	return v.Each(func(l exec.Lane) exec.Lane {
		// The two sides' terms are compared at the usual picks. That says as much about all picks
		// only if those are arbitrary, unlike that of a literal undef, and if the target makes each once.
		for usual, vars := range r.choicesIn([]*smt.Term{l.Bits}) {
			if len(vars) > 1 || !vars[0].Marked() || usual.Op() != smt.OpApply {
				return l
			}
		}
		one, demanded := r.Settled(l.Bits), b.False()
		for _, s := range p.src.Sinks {
			if s.Key.Demanded == one || s.Key.Demanded == b.Not(one) {
				demanded = b.Or(demanded, s.Cond)
			}
		}
		if b.Implies(r.Path.Cond, demanded).IsTrue() {
			demanded = b.True()
		}
		l.Bits = b.Ite(demanded, one, l.Bits)
		return l
	})
}

const storesSetAgainReason = "the target stores again a byte that may share a pick from undef with others"

// storesSetAgain reports whether only the target stores to a byte, which holds a pick from a set on both sides.
// An earlier region may have stored that byte as part of a wider value, whose bytes then share one pick only in the source.
func (p *pair) storesSetAgain(from, to memory.Pointer, s, t exec.Lane) *smt.Term {
	b := p.B
	holdsSet := func(r *run, l exec.Lane) bool {
		return l.Bits.Marked() && slices.ContainsFunc(smt.Vars(l.Bits), r.isPickFromSet)
	}
	if !holdsSet(p.src, s) || !holdsSet(p.tgt, t) {
		return b.False()
	}
	writes := func(r *run, at memory.Pointer) *smt.Term {
		found := b.False()
		for _, u := range r.Touches {
			if u.Mode&llvm.Write != 0 && (r.isSource() || u.AccessedType() != nil) {
				found = b.Or(found, b.And(u.Cond, p.Overlaps(u, p.ByteAt(at))))
			}
		}
		return found
	}
	ours, theirs := writes(p.src, from), writes(p.tgt, to)
	return b.And(theirs, b.Not(ours), b.Not(s.Poison))
}

var errNotLinear = errors.New("one pick from each undef is not enough")

// linearity is the claim that a proof of a loop-free excerpt for some picks holds for all.
func (e excerpt) linearity(o Options, among picks) goal.Goal {
	e.picks, o.excerpt = allPicks, &e
	return goal.Formula{Strategy: goal.OnePick, Encode: func(b *smt.Builder) (_ *semantics.Problem, err error) {
		defer exec.RecoverRefusal(&err)
		p := newPair(b, e.Functions[source], e.Functions[target], variant{Options: o})
		p.bindInputs()
		p.src.runWhole()
		p.tgt.runWhole()
		p.compareOutcomes()
		if p.src.freezes() || !p.tgt.isLinear(among) {
			return nil, errNotLinear
		}
		segment := semantics.Segment{Assume: p.Assume, Undefined: p.src.Settled(p.src.Undefined())}
		for _, h := range p.tgt.UBConditions {
			if h.Varies && slices.ContainsFunc(smt.Vars(h.Cond), p.tgt.isPickFromSet) {
				segment.Obligations = append(segment.Obligations, semantics.Obligation{Failure: h.Reason, Holds: b.Not(h.Cond)})
			}
		}
		for _, keeps := range p.keepsSets {
			if !keeps.IsTrue() {
				segment.Obligations = append(segment.Obligations, semantics.Obligation{Failure: storesSetAgainReason, Holds: keeps})
			}
		}
		return &semantics.Problem{Scope: semantics.ProvesOnly, Segment: segment, Typical: p.typical()}, nil
	}}
}

// freezes reports whether a run has made a choice once for all uses, other than that of a NaN.
func (r *run) freezes() bool {
	return slices.ContainsFunc(r.Choices, func(c *exec.Choice) bool {
		_, isFloat := r.FloatPicks[c.Var]
		return !c.Var.Marked() && !isFloat
	})
}

// isPickFromSet reports whether a variable is a pick from a set that an excerpt starts with, and not from a literal undef.
// A call or a volatile load may pass such a set on as an undef of its own, and then the two cannot be told apart.
func (r *run) isPickFromSet(v *smt.Term) bool {
	c := r.ChoiceOf[v]
	_, isFloat := r.FloatPicks[v]
	return c != nil && (c.Usual.Op() == smt.OpApply || !isFloat && slices.ContainsFunc(r.Interactions, func(i *exec.Interaction) bool {
		return i.Instr.Call == nil && !i.Result.IsVoid() || i.Instr.Call != nil && (callsite.RunsOwnBody(i.Instr) || callsite.Intrinsic(i.Instr) != "")
	}))
}

// isLinear reports whether no value of a run depends on two picks from one set at a time.
func (r *run) isLinear(among picks) bool {
	if slices.ContainsFunc(r.Choices, func(c *exec.Choice) bool { return !c.Var.Marked() && r.isPickFromSet(c.Var) }) {
		return false
	}
	l := &pickCounter{run: r, among: among, found: map[*smt.Term]pickMap{}}
	values := slices.Clone(r.pair.readTogether)
	for _, step := range r.Steps {
		values = append(values, step.Result)
	}
	for _, v := range values {
		var all pickMap
		for _, t := range v.Terms() {
			all = l.both(all, l.picksIn(t))
		}
	}
	return !l.twice
}

// pickMap has, for each set that a term picks from, the variable of that pick, or the if-then-else that takes one of several.
type pickMap map[any]*smt.Term

type pickCounter struct {
	*run
	among picks
	found map[*smt.Term]pickMap
	twice bool
}

func (l *pickCounter) picksIn(t *smt.Term) pickMap {
	found, known := l.found[t]
	if known || !t.Marked() || l.twice {
		return found
	}
	l.B.Tick()
	switch args := t.Args(); {
	case l.isPickFromSet(t):
		usual := l.ChoiceOf[t].Usual
		switch {
		case usual.Op() != smt.OpApply:
			found = pickMap{nil: t}
		case l.among == onePick && len(usual.Args()) > 1:
			found = pickMap{usual.Func(): t}
		default:
			found = pickMap{usual: t}
		}
	case t.Op() == smt.OpIte:
		found = maps.Clone(l.picksIn(args[1]))
		for set, pick := range l.picksIn(args[2]) {
			if found == nil {
				found = pickMap{}
			}
			if old := found[set]; old != nil && old != pick {
				pick = l.B.Ite(args[0], old, pick)
			}
			found[set] = pick
		}
		found = l.both(l.picksIn(args[0]), found)
	default:
		for _, a := range args {
			found = l.both(found, l.picksIn(a))
		}
	}
	l.found[t] = found
	return found
}

// both joins the picks of two terms that are evaluated together.
func (l *pickCounter) both(x, y pickMap) pickMap {
	if len(x) < len(y) {
		x, y = y, x
	}
	joined, copied := x, false
	for set, pick := range y {
		if old := x[set]; old != nil {
			l.twice = l.twice || old != pick
			continue
		}
		if !copied {
			joined, copied = maps.Clone(x), true
		}
		joined[set] = pick
	}
	return joined
}
