package arc

import (
	"slices"

	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// AlwaysUndefined returns a goal that is proved if every path through f has
// undefined behaviour, whatever the heap is like. The first path that may be
// defined ends the walk, so for most functions this costs one path.
func AlwaysUndefined(f Function) goal.Goal {
	return goal.Formula{Strategy: goal.AlwaysUndefined, Encode: func(b *smt.Builder) (problem *semantics.Problem, err error) {
		defer recoverMalformed(&err)
		w := newPair(f, f, Options{}).newWalker(b, nil)
		w.unroll = 1
		w.arrive = func(st *state, _ ending) {
			if !st.misreads && !usesDeadObject(st) {
				panic(abandoned{})
			}
		}
		if abandons(func() { w.walk(w.begin()) }) {
			return nil, nil
		}
		return &semantics.Problem{Scope: semantics.ProvesOnly}, nil
	}}
}

// usesDeadObject reports whether the source uses an object that it has deallocated,
// or has released for the last time before any other code could retain it.
func usesDeadObject(st *state) bool {
	private, dead := tally{}, []*node{}
	for _, e := range st.trace {
		_, isPrivate := private[e.leaf]
		switch {
		case e.role == target:
		case e.action <= doUse && slices.Contains(dead, e.leaf):
			return true
		case e.action == doAllocate:
			private.add(e.leaf, 1)
		case e.action == doFree:
			dead = append(dead, e.leaf)
		case e.action == doGive:
			delete(private, e.leaf)
		case e.action == doRaise:
			clear(private)
		case isPrivate && e.change() != 0:
			private.add(e.leaf, e.change())
			if private[e.leaf] == 0 {
				dead = append(dead, e.leaf)
			}
		}
	}
	return false
}
