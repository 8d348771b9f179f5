package arc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/semantics"
)

// cut is a pair of points at which paths end, and from which one walk goes on for them all.
type cut struct {
	key     string
	name    string
	order   []int // the source's place in reverse postorder, frame by frame
	isLoop  bool
	in      []*path
	state   *state // covers every path in
	out     []*path
	joins   []*node
	changes int
	walk    int // its place among the walks, from 1; 0 if it is yet to be walked from
}

// path is one walk from a cut, or from the entry, to an end.
type path struct {
	*state
	from, to *cut
	end      ledger
	failure  [2]string // without and with the invariant at from
	covered  [2]bool   // likewise, whether the invariant holds at to
}

// induction finds a state for each cut that covers all the paths to it.
type induction struct {
	*walker
	uncut  map[string]bool // joins at which merging paths loses too much
	cuts   map[string]*cut
	all    []*cut
	walked []*cut

	// joinsFirst credits a count to a block argument, rather than to the value passed for it.
	joinsFirst bool
}

// maxChanges bounds how often the state of one cut is widened.
const maxChanges = 12

// errRetry reports that some joins are no longer cut, so that the walk must start again.
var errRetry = errors.New("retry")

// induct proves the pair for any number of iterations, by abstract interpretation. It starts with a cut
// at every join, which takes linear time, and gives up those that get in the way.
func (w *walker) induct() ([]semantics.Invariant, error) {
	in := &induction{walker: w, uncut: map[string]bool{}}
	w.cutsAt, w.arrive = in.cutsAt, in.arrive
	for {
		err := in.solve()
		if err == nil {
			err = in.blame()
		}
		if err == nil && in.stalls() {
			return nil, errors.New("the source may stay in a loop for ever, where the target goes on")
		}
		if err == nil {
			return in.invariants(), nil
		} else if err != errRetry {
			if in.joinsFirst || len(in.walked) == 1 {
				return nil, err
			}
			in.joinsFirst = true
		}
	}
}

func (w *walker) place(st *state) string {
	var key strings.Builder
	for r := range st.sides {
		for f := range st.sides[r].frames {
			fmt.Fprint(&key, w.number(f.instr()), " ")
		}
		fmt.Fprint(&key, st.sides[r].deinits, ";")
	}
	return key.String()
}

func (in *induction) cutsAt(st *state) bool {
	s := &st.sides[source]
	return st.crossed == crossedHeader || !(len(s.stack) == 1 && len(s.top().instr().Targets) == 0 && s.top().instr().Op.IsTerminator()) && !in.uncut[in.place(st)]
}

func (in *induction) arrive(st *state, how ending) {
	from := in.walked[len(in.walked)-1]
	p := &path{state: st, from: from}
	in.fuel -= len(st.trace) / 4
	for i := range p.failure {
		c := in.coverPath(st, i == 1)
		p.end, p.failure[i], p.covered[i] = c.ledger, c.failure, c.covers(len(st.trace))
		if c.failure == "" && p.covered[i] && i == 0 {
			p.failure[1], p.covered[1] = p.failure[0], true
			break
		}
	}
	from.out = append(from.out, p)
	if how != endsAtCut {
		return
	}
	key := in.place(st)
	p.to = in.cuts[key]
	if p.to == nil {
		top := st.sides[source].top()
		p.to = &cut{key: key, name: top.block.Label}
		for _, f := range st.sides[source].stack {
			p.to.order = append(p.to.order, f.rank[f.block.Index], f.index)
		}
		in.cuts[key], in.all = p.to, append(in.all, p.to)
	}
	p.to.isLoop = p.to.isLoop || st.crossed == crossedHeader
	p.to.in = append(p.to.in, p)
}

// solve walks from every cut, again whenever its state has to widen.
func (in *induction) solve() error {
	in.cuts, in.all, in.walked = map[string]*cut{}, nil, nil
	for c := (&cut{name: "the entry", state: in.begin()}); c != nil; {
		in.walked = append(in.walked, c)
		c.walk = len(in.walked)
		in.walk(c.state.clone())
		var err error
		if c, err = in.next(c); err != nil {
			return err
		}
	}
	return nil
}

// next returns the cut to walk from after last, with its state up to date, or nil.
func (in *induction) next(last *cut) (*cut, error) {
	for at, c := range in.walked {
		if !slices.ContainsFunc(last.out, func(p *path) bool { return p.to == c }) {
			continue
		}
		old := c.state
		if err := in.merge(c); err != nil {
			return nil, err
		}
		if !c.state.equal(old) {
			c.changes++
			if c.changes > maxChanges {
				return nil, in.cannotMerge(c, "what the functions hold does not settle")
			}
			in.undo(at)
			return c, nil
		}
	}
	var first *cut
	for _, c := range in.all {
		if len(c.in) > 0 && c.walk == 0 && (first == nil || slices.Compare(c.order, first.order) < 0) {
			first = c
		}
	}
	if first == nil {
		return nil, nil
	}
	return first, in.merge(first)
}

// undo forgets the walks from number at on. Their paths to that cut and to
// earlier ones stay, so that states only ever widen.
func (in *induction) undo(at int) {
	undone := in.walked[at:]
	for _, c := range in.all {
		if c.walk == 0 || c.walk > at+1 {
			c.in, c.changes = slices.DeleteFunc(c.in, func(p *path) bool { return p.from.walk > at }), 0
		}
	}
	for _, c := range undone {
		c.out, c.walk = nil, 0
	}
	in.walked = in.walked[:at]
}

func (in *induction) cannotMerge(c *cut, why string) error {
	if in.giveUp(c) {
		return errRetry
	}
	for _, p := range c.in {
		if in.giveUp(p.from) {
			return errRetry
		}
	}
	return fmt.Errorf("no loop invariant was found at %s: %s", c.name, why)
}

// giveUp stops cutting at a join, and reports whether that is news.
func (in *induction) giveUp(c *cut) bool {
	if c == nil || c.key == "" || c.isLoop || in.uncut[c.key] {
		return false
	}
	in.uncut[c.key] = true
	return true
}

// cutSet is the cuts at which the invariant is not known to hold.
type cutSet map[*cut]bool

// assumed returns the index into a path's failure and covered: 1 if the invariant may be assumed where it starts.
func (uncovered cutSet) assumed(c *cut) int {
	if uncovered[c] {
		return 0
	}
	return 1
}

func (in *induction) uncovered() cutSet {
	uncovered := cutSet{}
	for changed := true; changed; {
		changed = false
		for _, c := range in.walked {
			for _, p := range c.out {
				if p.to != nil && !uncovered[p.to] && !p.covered[uncovered.assumed(c)] {
					uncovered[p.to], changed = true, true
				}
			}
		}
	}
	return uncovered
}

// blame gives up the joins next to the paths that fail.
func (in *induction) blame() error {
	uncovered := in.uncovered()
	for _, c := range in.walked {
		for _, p := range c.out {
			failure := p.failure[uncovered.assumed(c)]
			if failure == "" {
				continue
			}
			if before, after := in.giveUp(c), in.giveUp(p.to); before || after {
				return errRetry
			}
			if c.key != "" && slices.ContainsFunc(in.walked, in.giveUp) {
				for _, c := range in.walked {
					in.giveUp(c)
				}
				return errRetry
			}
			return errors.New("could not rule out this failure after " + c.name + ": " + failure)
		}
	}
	return nil
}

// stalls reports whether the source can go round a loop while the target stands still.
func (in *induction) stalls() bool {
	entered, left := map[*cut]bool{}, map[*cut]bool{}
	var circles func(c *cut) bool
	circles = func(c *cut) bool {
		if entered[c] {
			return !left[c]
		}
		entered[c] = true
		found := slices.ContainsFunc(c.out, func(p *path) bool { return p.to != nil && !p.advances && circles(p.to) })
		left[c] = true
		return found
	}
	return slices.ContainsFunc(in.walked, circles)
}

// invariants says at which cuts the target is known to keep the source's objects alive.
func (in *induction) invariants() (all []semantics.Invariant) {
	uncovered := in.uncovered()
	for _, c := range in.walked[1:] {
		invariant := semantics.Invariant{Cut: c.name}
		if !uncovered[c] {
			invariant.Facts = []string{"every object that is alive in the source is alive in the target"}
		}
		all = append(all, invariant)
	}
	return all
}
