package llvm

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/bdd"
)

// Passes reshape branches all the time. So that this does not make every later
// term differ, a join is rebuilt from what it may hold and when, in a form that
// does not depend on the blocks that led there.

// joiner rebuilds the joins of one encoding.
type joiner struct {
	*bdd.Conditions
	b      *smt.Builder
	terms  map[*smt.Term]fork[*smt.Term] // Bool terms, which lose their shape when they are built
	states map[memory.State]fork[memory.State]
}

// fork is x where a test holds, else y.
type fork[T any] struct {
	test *smt.Term
	x, y T
}

// way is one thing that a join may hold, and when it does.
type way[T any] struct {
	when  bdd.Condition
	holds T
}

// maxWays bounds how far the joins inside a join are taken apart.
const maxWays = 48

func newJoiner(b *smt.Builder) *joiner {
	return &joiner{bdd.NewConditions(b), b, map[*smt.Term]fork[*smt.Term]{}, map[memory.State]fork[memory.State]{}}
}

// rejoin flattens some ways with split, and joins them again with pick.
func rejoin[T comparable](d *bdd.Conditions, ways []way[T], split func(T) (fork[T], bool), pick func(fork[T]) T) T {
	if !slices.ContainsFunc(ways, func(w way[T]) bool { return w.holds != ways[0].holds }) && len(ways) > 1 {
		return ways[0].holds
	}
	var leaves []way[T]
	care, budget := bdd.Never, maxWays
	for work := slices.Clone(ways); len(work) > 0; work = work[1:] {
		w := work[0]
		if w.when == bdd.Never {
			continue
		}
		if f, ok := split(w.holds); ok && budget > 0 && !f.test.Marked() && !d.Full() {
			test := d.Of(f.test)
			work, budget = append(work, way[T]{d.And(w.when, test), f.x}, way[T]{d.And(w.when, d.Not(test)), f.y}), budget-1
		} else if at := slices.IndexFunc(leaves, func(old way[T]) bool { return old.holds == w.holds }); at >= 0 {
			leaves[at].when = d.Or(leaves[at].when, w.when)
		} else {
			leaves = append(leaves, w)
		}
	}
	if len(leaves) == 0 {
		return ways[0].holds
	}
	slices.SortFunc(leaves, func(x, y way[T]) int { return cmp.Compare(y.when, x.when) })
	joined := leaves[0].holds
	for i, w := range leaves {
		care = d.Or(care, w.when)
		if i > 0 {
			joined = pick(fork[T]{d.Term(d.Restrict(w.when, care)), w.holds, joined})
		}
	}
	return joined
}

func (j *joiner) joinTerms(ways []way[*smt.Term]) *smt.Term {
	return rejoin(j.Conditions, ways, func(t *smt.Term) (fork[*smt.Term], bool) {
		if args := t.Args(); t.Op() == smt.OpIte && t.Sort() != smt.Bool {
			return fork[*smt.Term]{args[0], args[1], args[2]}, true
		}
		f, ok := j.terms[t]
		return f, ok
	}, func(f fork[*smt.Term]) *smt.Term {
		t := j.b.Ite(f.test, f.x, f.y)
		if t.Sort() == smt.Bool && t.ID() > max(f.x.ID(), f.y.ID()) {
			j.terms[t] = f
		}
		return t
	})
}

// joinLanes is pick for any number of ways.
func (j *joiner) joinLanes(ways []way[exec.Lane]) exec.Lane {
	part := func(ways []way[exec.Lane], of func(exec.Lane) *smt.Term) *smt.Term {
		terms := lists.Map(ways, func(w way[exec.Lane]) way[*smt.Term] { return way[*smt.Term]{w.when, of(w.holds)} })
		return j.joinTerms(terms)
	}
	l := exec.Lane{Poison: part(ways, func(l exec.Lane) *smt.Term { return l.Poison })}
	if defined := slices.DeleteFunc(slices.Clone(ways), func(w way[exec.Lane]) bool { return w.holds.Poison.IsTrue() }); len(defined) > 0 {
		ways = defined
	}
	l.Bits = part(ways, func(l exec.Lane) *smt.Term { return l.Bits })
	if ways[0].holds.Prov != nil {
		l.Prov = part(ways, func(l exec.Lane) *smt.Term { return l.Prov })
	}
	return l
}

// joins returns the joiner, or nil if joins stay as they are.
func (r *run) joins() *joiner {
	if r.pair.induction == nil || r.pair.induction.joiner.Full() || r.Path.Cond.Marked() {
		return nil
	}
	return r.pair.induction.joiner
}

// Join gives the merge of some arrivals its usual form.
func (r *run) Join(out exec.Arrival, arrivals []exec.Arrival) exec.Arrival {
	j := r.joins()
	if j == nil || out.Path.Cond.Marked() {
		return out
	}
	out.Path = out.Path.Spelled(r.B, j.Canonical(out.Path.Cond))
	if len(arrivals) == 1 {
		return out
	}
	states, counts := make([]way[memory.State], len(arrivals)), make([]way[*smt.Term], len(arrivals))
	for i, a := range arrivals {
		when := j.Of(a.Path.Cond)
		states[i], counts[i] = way[memory.State]{when, a.Memory}, way[*smt.Term]{when, a.Events.Value}
	}
	out.Events.Value = j.joinTerms(counts)
	out.Memory = rejoin(j.Conditions, states, func(st memory.State) (fork[memory.State], bool) {
		f, ok := j.states[st]
		return f, ok
	}, func(f fork[memory.State]) memory.State {
		st := r.Mem.Merge(f.test, f.x, f.y)
		if st != f.x {
			j.states[st] = f
		}
		return st
	})
	for k, v := range out.Values {
		out.Values[k] = slices.Clone(v)
		for n := range v {
			lanes := make([]way[exec.Lane], len(arrivals))
			for i, a := range arrivals {
				lanes[i] = way[exec.Lane]{states[i].when, a.Values[k][n]}
			}
			out.Values[k][n] = j.joinLanes(lanes)
		}
	}
	return out
}

// reselect gives the result of a select the form that a phi would have.
func (r *run) reselect(v exec.Value) exec.Value {
	j := r.joins()
	if j == nil {
		return v
	}
	return v.Each(func(l exec.Lane) exec.Lane {
		if l.Bits.Width() > 1 {
			poison := l.Poison
			l = j.joinLanes([]way[exec.Lane]{{j.Of(r.Path.Cond), l}})
			l.Poison = poison
		}
		return l
	})
}
