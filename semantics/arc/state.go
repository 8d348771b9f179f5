package arc

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// frame is one activation: the checked function, or a callee that is followed.
type frame struct {
	*body
	subst  sil.Subst
	scope  *sil.Function // gives the substituted types their meaning
	values map[sil.Value]*node
	block  *sil.Block
	index  int
	opener *sil.Instr // the call that made the frame
	owed   operand    // a closure to release on return
}

func (f *frame) instr() *sil.Instr { return f.block.Instrs[f.index] }

func (f *frame) site() site { return site{f.Function, f.instr()} }

func (f *frame) typeOf(v sil.Value) *sil.Type { return f.subst.Apply(f.TypeOf(v)) }

// side is where one of the two functions stands.
type side struct {
	role     role
	stack    []frame
	parked   []frame            // followed coroutines that have yielded
	replaced operand            // what the current instruction, a store, has yet to destroy
	deinits  int                // how many of the current instruction's deinitializers have run
	bundles  map[*sil.Instr]int // the counts of closures that stay in the frame
	asked    []*node            // what it has branched on, if the walk is from the entry
	emptied  []*node            // addresses in the frame that hold no value
	moved    []operand          // addresses outside the private slots that it has moved out of since the last event
	openings map[string]*node   // the existential of each opened type that has no partner; it is replaced, never changed
	spent    []*node            // the bases of dependences that it had released by the last cut
	view     view               // of the shared cell that its current instruction has accessed
	visits   map[*sil.Block]int // of loop headers
}

func (s *side) top() *frame { return &s.stack[len(s.stack)-1] }

// frames yields every activation, in an order that depends only on where the side stands.
func (s *side) frames(yield func(*frame) bool) {
	for _, list := range [...][]frame{s.stack, s.parked} {
		for i := range list {
			if !yield(&list[i]) {
				return
			}
		}
	}
}

func (s *side) clone() side {
	c := *s
	c.stack, c.parked, c.bundles, c.visits = slices.Clone(s.stack), slices.Clone(s.parked), maps.Clone(s.bundles), maps.Clone(s.visits)
	for f := range c.frames {
		f.values = maps.Clone(f.values)
	}
	return c
}

// isDeadEnd reports whether the side can no longer leave the checked function.
func (s *side) isDeadEnd() bool {
	return slices.ContainsFunc(s.stack, func(f frame) bool { return !f.exits[f.block.Index] })
}

// mustTrap reports whether the side is bound to reach an unreachable.
func (s *side) mustTrap() bool {
	return slices.ContainsFunc(s.stack, func(f frame) bool { return f.traps[f.block.Index] })
}

// crossing says what kind of block the source has entered since the last cut.
type crossing uint8

const (
	crossedNothing crossing = iota
	crossedJoin
	crossedHeader
)

// state is both functions and their shared memory, part way along a path.
type state struct {
	sides   [2]side
	cells   []cell
	memory  *node // the version of all cells that are not listed
	facts   facts
	start   ledger // before the trace
	trace   []entry
	choices []choice
	faults  []fault
	skipped string // how the sides' events differ, if they do
	doubt   string // why a counterexample on this path may be spurious

	defined    map[*node]bool // cells that the source has accessed, and quotients that it has computed
	ventures   []venture
	readings   []reading // since the last event
	untagged   []*node   // addresses of enums whose tag has been cleared
	enforced   int       // how many dynamic accesses are open
	intruders  tally     // see noteEnforced; it is replaced, never changed
	dependents []operand // addresses with a mark of dependence that the source has read
	misreads   bool      // the source reads a slot that holds no value
	advances   bool      // since the last cut there was an event, or the target went round a loop

	lastEvent int  // where in the trace the last event began
	stretch   int  // and where it ended
	released  bool // since then, by either side
	crossed   crossing
}

// choice is a branch that the path took.
type choice struct {
	on   *node
	fact fact
	bits int // the width of an integer, or 0 for an enum
}

// fault is a failure that needs no reasoning about the heap.
type fault struct {
	at       int // in the trace
	failure  string
	src, tgt operand // for failValue
	unsure   bool    // it may do no harm
	assumed  choice  // for failCase
	site
}

// clone returns a state for another path. The two append to one trace in turn,
// so whoever keeps a trace past the end of its path must copy it.
func (st *state) clone() *state {
	c := *st
	c.sides = [2]side{st.sides[source].clone(), st.sides[target].clone()}
	c.cells, c.facts = slices.Clone(st.cells), maps.Clone(st.facts)
	c.defined = maps.Clone(st.defined)
	c.choices, c.faults = slices.Clip(st.choices), slices.Clip(st.faults)
	return &c
}

func (st *state) doubtBecause(reason string) {
	if st.doubt == "" {
		st.doubt = reason
	}
}

// actor is one side of a state, at work.
type actor struct {
	*walker
	*state
	*side
}

func (w *walker) actor(st *state, r role) actor { return actor{w, st, &st.sides[r]} }

// operand returns a value of the innermost frame.
func (a actor) operand(v sil.Value) operand { return a.operandIn(a.top(), v) }

func (w *walker) operandIn(f *frame, v sil.Value) operand {
	n := f.values[v]
	if n == nil {
		if !f.Values[v].IsUndef() {
			panic(malformed{f.site(), f.NameOf(v) + " is used where it is not defined"})
		}
		n = w.undef
	}
	return operand{n, f.typeOf(v), f.scope}
}

func (a actor) arg(i int) operand { return a.operand(a.top().instr().Args[i]) }

func (a actor) operands(values []sil.Value) []operand {
	return lists.Map(values, a.operand)
}

func nodesOf(operands []operand) (nodes []*node, types []*sil.Type) {
	for _, o := range operands {
		nodes, types = append(nodes, o.node), append(types, o.typ)
	}
	return nodes, types
}

// bind gives values of the innermost frame their nodes.
func (a actor) bind(values []sil.Value, nodes ...*node) {
	f := a.top()
	for i, v := range values[:min(len(values), len(nodes))] {
		f.values[v] = nodes[i]
		if a.names != nil && a.names[nodes[i]] == "" {
			a.names[nodes[i]] = f.NameOf(v)
		}
	}
}

// define binds the results of the current instruction.
func (a actor) define(nodes ...*node) { a.bind(a.top().instr().Results, nodes...) }

func (a actor) log(e entry) {
	e.role, e.site = a.role, a.top().site()
	a.trace = append(a.trace, e)
}

// each logs an action on each of the leaves.
func (a actor) each(do action, leaves []*node) {
	for _, leaf := range leaves {
		a.log(entry{action: do, leaf: leaf})
	}
	a.noteEnforced(do, leaves)
	if do == doRelease && len(leaves) > 0 {
		a.released = true
		for i := range a.cells {
			if c := &a.cells[i]; !c.inFrame() && !c.root.frozen {
				c.stale[a.role] = c.stale[a.role] || !c.taken
				c.exposed = c.exposed || a.role == source
			}
		}
	}
}

// count retains or releases v.
func (a actor) count(do action, v operand) {
	if n := v.bare(); n.kind == kindBundle {
		a.useBundle(n, do)
	}
	a.each(do, a.leaves(v))
}

// useBundle keeps the count of a closure's context, which no other code can see.
func (a actor) useBundle(n *node, do action) {
	made := n.call.made
	if a.bundles[made] <= 0 {
		a.breaks(failUseAfterFree)
	}
	switch do {
	case doRetain:
		a.bundles[made]++
	case doRelease:
		a.bundles[made]--
		if a.bundles[made] == 0 {
			delete(a.bundles, made)
		}
	}
}

// breaks records that this side breaks a rule whatever the heap is like.
func (a actor) breaks(failure string) {
	if a.role == source {
		a.doubtBecause("the source itself mishandles the count of a closure")
		return
	}
	a.faults = append(a.faults, fault{at: len(a.trace), failure: failure, site: a.top().site()})
}

// use needs v alive, and all that it depends on.
func (a actor) use(v operand) {
	if v.typ.IsAddress() {
		a.useAddress(v)
		return
	}
	a.each(doUse, a.leaves(v))
	a.useBases(v, map[*node]bool{})
}

func (a actor) useBases(v operand, seen map[*node]bool) {
	if !v.dependent || seen[v.node] {
		return
	}
	seen[v.node] = true
	for i, arg := range v.args {
		if v.kind == kindDepends && i == 1 || v.kind == kindBorrower && i < len(v.types) {
			base := v.as(arg, v.types[i])
			if base.typ.IsAddress() {
				a.useContent(base)
			} else {
				a.each(doUse, a.leaves(base))
			}
		}
		a.useBases(v.as(arg, nil), seen)
	}
	if v.kind == kindBundle {
		a.useBundle(v.node, doUse)
	}
}
