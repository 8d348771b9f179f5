package arc

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/smt"
)

// walker runs both functions side by side along every path. Each side runs on
// its own to its next event; the two events must match, and happen once for both.
type walker struct {
	*pair
	*graph
	b       *smt.Builder
	scalars *scalars
	heaps   heaps
	inlined map[string]bool
	fuel    int

	// A walk either cuts paths or bounds them.
	cutsAt func(*state) bool
	unroll int
	dice   *rand.Rand // set to follow one path at random
	script *script    // set to follow one path only
	arrive func(*state, ending)

	pinned      []*node             // what the caller keeps alive
	guessed     map[*node]*sil.Type // leaves of a type whose layout is not known
	noncopyable map[*node]bool      // leaves that have been destroyed as part of a ~Copyable value, or that box one
	allocated   map[*node]operand   // new objects and boxes, with their types
	bases       map[*node]bool      // cells on which a value depends, and into which it may point
	lentInout   map[*node]bool      // cells that a callee has had as @inout, and into which its results may point
	packed      map[*node]bool      // the addresses of payloads that may share bits with a tag
	boxed       map[*node]bool      // the boxes of indirect enum cases
	captors     map[*node][]*node   // the closures that hold a leaf
	wrappers    map[*node][]*node   // the existentials in which a leaf has been stored
	supports    map[*node][]*node   // the leaves on which the source marks a leaf as dependent
	builtins    map[string]string   // the names of pure builtins, by key
	selects     map[string]*sil.Instr
	shapes      map[*sil.Instr]string
	callees     map[*sil.Instr]*callee
	numbers     map[*sil.Instr]int
	names       map[*node]string // set if steps are recorded for people
}

// ending says why a path ends.
type ending uint8

const (
	endsAtExit     ending = iota
	endsAtDeadEnd         // the program stops
	endsAtCut             // an induction goes on from here
	endsAtBound           // a loop has run as often as allowed
	endsAtMismatch        // the sides reach different events
)

// The walk panics with one of these, and its goal recovers.
type (
	// malformed is an instruction that cannot be run.
	malformed struct {
		site
		problem string
	}
	// abandoned ends a walk that has gone on for too long, or has found enough.
	abandoned struct{}
)

// maxSteps bounds the instructions that one walk runs.
const maxSteps = 400_000

func (p *pair) newWalker(b *smt.Builder, inlined map[string]bool) *walker {
	w := &walker{
		pair: p, graph: newGraph(), b: b, inlined: inlined, fuel: maxSteps,
		guessed: map[*node]*sil.Type{}, boxed: map[*node]bool{}, captors: map[*node][]*node{}, wrappers: map[*node][]*node{},
		noncopyable: map[*node]bool{}, allocated: map[*node]operand{}, bases: map[*node]bool{}, packed: map[*node]bool{},
		supports: map[*node][]*node{}, lentInout: map[*node]bool{},
		builtins: map[string]string{}, selects: map[string]*sil.Instr{}, shapes: map[*sil.Instr]string{},
		callees: map[*sil.Instr]*callee{}, numbers: map[*sil.Instr]int{},
	}
	w.scalars = newScalars(w)
	return w
}

// number tells instructions apart in a text.
func (w *walker) number(in *sil.Instr) int {
	if w.numbers[in] == 0 {
		w.numbers[in] = len(w.numbers) + 1
	}
	return w.numbers[in]
}

func (w *walker) newFrame(f *sil.Function) frame {
	return frame{body: w.bodyOf(f), scope: f, values: map[sil.Value]*node{}, block: f.Blocks[0]}
}

// begin returns the state in which both functions have been given the same arguments.
func (w *walker) begin() *state {
	st := &state{memory: w.fresh(kindResult), facts: facts{}, defined: map[*node]bool{}}
	for r, f := range w.functions {
		st.sides[r] = side{role: role(r), stack: []frame{w.newFrame(f)}, bundles: map[*sil.Instr]int{}, visits: map[*sil.Block]int{}}
	}
	a := w.actor(st, source)
	w.pinned = nil
	args := a.top().block.Args
	for i, p := range w.functions[source].Signature().Arguments() {
		v := operand{w.fresh(kindInput), p.Type, w.functions[source]}
		if w.script != nil && w.script.args[i] != nil {
			v.node = w.script.args[i]
		}
		n := v.node
		switch p.Conv {
		case sil.ConvOwned, sil.ConvGuaranteed:
			a.each(doTake, w.leaves(v))
		case sil.ConvUnowned:
			a.each(doAlive, w.leaves(v))
		case sil.ConvOut:
			n, v.node = w.fresh(kindSlot), w.undef
			isError := i == indirectError(w.functions[source].Signature())
			st.cells = append(st.cells, cell{root: n, content: v, private: true, returned: !isError, thrown: isError})
			st.sides[source].emptied, st.sides[target].emptied = append(st.sides[source].emptied, n), append(st.sides[target].emptied, n)
		case sil.ConvIn, sil.ConvInGuaranteed, sil.ConvInout, sil.ConvInCXX:
			n = w.fresh(kindSlot)
			a.each(doTake, w.leaves(v))
			var lexical [2]bool
			for r, f := range w.functions {
				lexical[r] = p.Conv == sil.ConvIn && w.bodyOf(f).isLexicalArgument(f.Blocks[0].Args[i])
			}
			st.cells = append(st.cells, cell{root: n, content: v, private: true, lexical: lexical, returned: p.Conv == sil.ConvInout, lent: p.Conv == sil.ConvInout || p.Conv == sil.ConvInGuaranteed})
		}
		if w.names != nil && v.node != n && v.node != w.undef && w.names[v.node] == "" {
			w.names[v.node] = "the value at " + a.top().NameOf(args[i])
		}
		if (p.Conv == sil.ConvGuaranteed || p.Conv == sil.ConvInGuaranteed) && !a.top().frees {
			w.pinned = append(w.pinned, w.leaves(v)...)
		}
		for r := range st.sides {
			w.actor(st, role(r)).bind(w.functions[r].Blocks[0].Args[i:], n)
		}
	}
	return st
}

// walk follows every path from st, and hands each to arrive at its end.
func (w *walker) walk(st *state) {
	for {
		both := [2]actor{w.actor(st, source), w.actor(st, target)}
		both[source].run()
		both[target].run()
		if st.crossed == crossedHeader && both[source].isDeadEnd() {
			barrierOnBoth(both, finalBarrier)
		}
		if w.cutsAt == nil && both[source].isPastBound(both[target]) {
			w.arrive(st, endsAtBound)
			return
		}
		if st.crossed < crossedHeader && takeKnownBranches(both) {
			continue
		}
		if st.crossed > crossedNothing && w.cutsAt != nil && w.cutsAt(st) {
			w.checkOrderOfEnds(st)
			st.checkEnforced()
			st.closeVentures()
			w.unmarkMoved(st)
			both[source].noteSpent()
			both[target].noteSpent()
			w.arrive(st, endsAtCut)
			return
		}
		st.crossed = crossedNothing
		if takeKnownBranches(both) {
			continue
		}
		if w.fork(both) || !w.meet(both) {
			return
		}
	}
}

// run advances one side to its next event or branch. A loop that has neither stops it at a jump.
func (a actor) run() {
	var headers []*sil.Block
	for {
		f := a.top()
		if f.index == len(f.block.Instrs) {
			last := f.block.Terminator()
			panic(malformed{site{f.Function, last}, "it is not known where " + last.Opcode() + " goes"})
		}
		in := f.instr()
		a.fuel--
		if a.fuel < 0 {
			panic(abandoned{})
		}
		a.b.Tick()
		if in.Op == sil.OpBr && f.header[in.Targets[0].Block.Index] {
			if slices.Contains(headers, in.Targets[0].Block) {
				return
			}
			headers = append(headers, in.Targets[0].Block)
		}
		at := len(a.trace)
		a.view = view{}
		a.note()
		if !a.step(in) {
			a.trace = a.trace[:at]
			if a.role == source && a.replaced.node == nil {
				a.awaitTarget(in)
			}
			return
		}
	}
}

// note logs the current instruction for the trace that people read.
func (a actor) note() {
	if a.names != nil && a.top().instr().Op != sil.OpDebugValue {
		a.log(entry{action: doStep})
	}
}

func (a actor) isPastBound(other actor) bool {
	for _, visits := range [...]map[*sil.Block]int{a.visits, other.visits} {
		for _, n := range visits {
			if n > a.unroll+1 {
				return true
			}
		}
	}
	return false
}

// jump takes successor i of a br or a cond_br.
func (a actor) jump(i int) {
	in := a.top().instr()
	nodes, _ := nodesOf(a.operands(in.BranchArgs(i)))
	a.bind(in.Targets[i].Block.Args, nodes...)
	a.enter(in.Targets[i].Block)
}

func (a actor) enter(b *sil.Block) {
	f := a.top()
	f.block, f.index = b, 0
	if a.cutsAt == nil {
		// Each arrival from outside a loop starts its count anew.
		for header := range a.visits {
			if header != b && f.header[b.Index] && slices.Contains(f.Blocks, header) && f.rank[header.Index] > f.rank[b.Index] {
				delete(a.visits, header)
			}
		}
		if f.header[b.Index] {
			a.visits[b]++
		}
	}
	switch {
	case a.role == target:
		a.advances = a.advances || f.header[b.Index]
	case f.header[b.Index]:
		a.crossed = crossedHeader
	case len(f.body.graph.Preds(b.Index)) > 1:
		a.crossed = max(a.crossed, crossedJoin)
	}
}

// meet performs the event that both sides have reached, and reports whether the path goes on in their state.
func (w *walker) meet(both [2]actor) bool {
	m := meeting{actor: both[source], both: both}
	st := m.state
	for r, a := range both {
		m.events[r] = a.describe(a.top().instr())
		a.note()
	}
	s, t := m.events[source], m.events[target]
	if s.key != t.key || len(s.operands) != len(t.operands) || len(s.in.Targets) != len(t.in.Targets) {
		st.noteMismatch()
		if s.key == strengthenKey {
			m.skipStrengthen()
			return true
		}
		w.arrive(st, endsAtMismatch)
		return false
	}
	m.compare()
	if a := both[target]; peeksOperand(t.in) && a.replaced.node == nil && a.deinits == 0 {
		a.accessPeeked()
	}
	both[target].checkCalleesEnded(t.in)
	w.checkOrderOfEnds(st)
	switch {
	case s.in.Op.IsExit() && len(m.stack) == 1:
		m.leave()
		st.closeVentures()
		w.arrive(st, endsAtExit)
		return false
	case s.in.Op == sil.OpUnreachable, s.in.Op.IsExit(), s.in.Op == sil.OpCondFail && !m.mayPass():
		barrierOnBoth(both, finalBarrier)
		st.closeVentures()
		w.arrive(st, endsAtDeadEnd)
		return false
	}
	for outcome := 1; outcome < len(s.in.Targets) && w.script == nil && w.dice == nil; outcome++ {
		other := st.clone()
		actors := [2]actor{w.actor(other, source), w.actor(other, target)}
		meeting{actors[source], actors, m.events, outcome}.happen()
		w.walk(other)
	}
	// The other outcomes tend to leave the function, so they are drawn less often.
	if n := len(s.in.Targets); n > 1 && w.dice != nil && w.dice.IntN(4) == 0 {
		m.outcome = 1 + w.dice.IntN(n-1)
	}
	m.happen()
	return true
}

// happen performs the event, and starts the next stretch.
func (m meeting) happen() {
	afterDeinits := func() {
		if m.released {
			m.forget(func(c *cell) bool { return !c.taken })
			m.forgetPointees()
		}
		m.released = false
	}
	// A store must still see the value that a lowered assignment has just loaded.
	if m.events[source].key != "store" {
		afterDeinits()
	}
	m.lastEvent = len(m.trace)
	m.perform()
	afterDeinits()
	m.closeVentures()
	m.unmarkMoved(m.state)
	m.stretch, m.advances = len(m.trace), true
}

// mayPass reports whether a cond_fail may let the program go on, and assumes that it does.
func (m meeting) mayPass() bool {
	v := m.operand(0)
	if m.known(v.node, 1).is == "1" {
		return false
	}
	if v.kind != kindUndef {
		m.log(entry{action: doMayStop, value: v.node})
	}
	return true
}

// noteMismatch records that the sides stand at different events.
func (st *state) noteMismatch() {
	s, t := st.sides[source].top().site(), st.sides[target].top().site()
	st.skipped = cmp.Or(st.skipped, fmt.Sprintf("the functions differ in more than ownership: the source reaches %s where the target reaches %s", s, t))
}

func (s site) String() string { return fmt.Sprintf("%s (line %d)", s.in.Opcode(), s.in.Pos.Line) }
