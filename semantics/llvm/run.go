package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// run is the symbolic execution of one function, over all its paths at once.
type run struct {
	*pair
	*frame
	state
	top *llvm.Function // the function that is checked
	at  *llvm.Instr    // being executed; nil on entry

	promised  promises
	paramUses []uses

	mem          *memory.Space
	globals      map[string]lane
	aliases      []*llvm.Global // being resolved
	sites        map[*llvm.Instr]*site
	allocated    map[*site]int
	slotsMade    []memory.ID // by alloca, in order
	copies       []memory.ID // the blocks of byval parameters
	restricted   []memory.ID // and of noalias ones
	inspected    *smt.Term   // the address of one of the function's own blocks is looked at
	touches      []touch
	turnovers    []turnover
	exposures    []exposure
	revealed     []*smt.Term // the blocks whose address gets out without their provenance
	strays       []stray
	madeBy       map[memory.ID]heapCall
	frees        []heapCall
	modelled     []modelledCall // of the source
	popped       []turnover     // the allocas that llvm.stackrestore has ended
	bareAccesses []bareAccess
	inRanges     []touch // what each inrange allows
	firstTouch   int     // of the present instruction

	interactions []*interaction
	stops        []stop

	claimed   map[string]*smt.Term // when the run meets each kind of claim
	nodeNames map[*llvm.Metadata]string
	distinct  map[string]int
	typed     bool                     // some access has a !tbaa
	domains   map[string]bool          // of its alias scopes
	declared  map[string][]*llvm.Instr // see declarations

	choices  []*choice
	choiceOf map[*smt.Term]*choice
	settled  func(*smt.Term) *smt.Term // puts each undef at its usual term
	sinks    []sink

	unroll   int
	hangs    []hang
	hazards  []hazard
	steps    []step
	exceeded *smt.Term // the run passes the unrolling bound
	cutOff   *cutOff   // the first loop at which it can
}

// frame is one activation of a function.
type frame struct {
	fn        *llvm.Function
	layout    *llvm.DataLayout
	graph     *ir.Graph
	loops     *ir.Loops
	contents  contents
	slots     []slot
	arrivals  [][]arrival // by block
	began     map[*ir.Loop]int
	returns   []arrival
	unwinds   []arrival
	userLists map[llvm.Value][]*llvm.Instr
}

// state is what flows along an edge besides SSA values.
type state struct {
	path      *path
	memory    memory.State
	events    counter
	epoch     *smt.Term // the count of events at the last synchronisation point; see threads.go
	exception value     // on the way to a landing pad
}

// arrival is one way of getting to a block, with its phis' values, or to a return, with the result.
type arrival struct {
	state
	values []value
}

// slot holds the definitions of one SSA value: one per unrolled iteration.
type slot struct {
	defs      []definition
	used      bool    // the last definition has been used, and needs refreshing
	settledAt []*path // where it is known to be neither undef nor poison
	pin       *pin
}

type definition struct {
	path  *path
	value value
	time  int // index in steps
}

// hazard is a way to undefined behaviour.
type hazard struct {
	cond   *smt.Term // includes the path
	reason string
	step   int // index of the instruction in steps, or -1 on entry
}

// step records an executed instruction for traces.
type step struct {
	instr  *llvm.Instr
	cond   *smt.Term
	result value

	touched, interacted int // how many touches and interactions came before it
}

func (p *pair) newRun(f *llvm.Function, unroll int) *run {
	r := &run{pair: p, frame: newFrame(f), unroll: unroll, choiceOf: map[*smt.Term]*choice{}, exceeded: p.b.False(),
		top: f, madeBy: map[memory.ID]heapCall{}, allocated: map[*site]int{}, inspected: p.b.False(),
		claimed: map[string]*smt.Term{}, nodeNames: map[*llvm.Metadata]string{}, distinct: map[string]int{}}
	r.path, r.events.value = rootPath(p.b), p.b.BV(32, 0)
	r.epoch = r.events.value
	r.settled = r.overUndef(func(c *choice) *smt.Term { return c.usual })
	return r
}

func newFrame(f *llvm.Function) *frame {
	g := f.Graph()
	return &frame{fn: f, layout: f.Parent.Layout, graph: g, loops: g.Loops(), contents: contentsOf(f), slots: make([]slot, f.NumValues),
		arrivals: make([][]arrival, len(f.Blocks)), began: map[*ir.Loop]int{}}
}

func (r *run) isSource() bool { return r == r.src }

func (r *run) place() semantics.Place {
	if r.at != nil {
		return placeIn(r.fn, r.at.Pos)
	}
	return placeIn(r.fn, r.fn.Pos)
}

func placeIn(f *llvm.Function, pos ir.Pos) semantics.Place {
	place := semantics.Place{Pos: pos}
	if s := f.Parent.Source; s != nil {
		place.File = s.Name
	}
	return place
}

// ubIf makes it undefined behaviour to be here while cond holds.
func (r *run) ubIf(cond *smt.Term, reason string) {
	if cond = r.b.And(r.path.cond, cond); !cond.IsFalse() {
		r.hazards = append(r.hazards, hazard{cond, reason, len(r.steps) - 1})
	}
}

// undefined is the condition under which the run has undefined behaviour.
func (r *run) undefined() *smt.Term {
	some := r.b.False()
	for _, h := range r.hazards {
		some = r.b.Or(some, h.cond)
	}
	return some
}

// approximateIf says that a counterexample in which cond holds here may be spurious.
func (r *run) approximateIf(cond *smt.Term, reason string) {
	r.pair.approximate(r.b.And(r.path.cond, cond), reason)
}

func (r *run) approximateAsIf(cause semantics.Cause, cond *smt.Term, reason string) {
	r.pair.approximateAs(cause, r.b.And(r.path.cond, cond), reason)
}

// unmodelledIf says that nothing is known about a run in which cond holds
// here: it can be neither proved nor refuted.
func (r *run) unmodelledIf(cond *smt.Term, reason string) {
	r.approximateIf(cond, reason)
	r.unmodelled(r.b.And(r.path.cond, cond), reason)
}

func (r *run) slot(v llvm.Value) *slot {
	switch v := v.(type) {
	case *llvm.Instr:
		return &r.slots[v.ID]
	case *llvm.Param:
		return &r.slots[v.ID]
	}
	return nil
}

func (r *run) define(v llvm.Value, result value) {
	s := r.slot(v)
	*s = slot{defs: append(s.defs, definition{r.path, result, len(r.steps)})}
}

// use returns an operand's value for one use.
func (r *run) use(v llvm.Value) value {
	s := r.slot(v)
	if s == nil {
		return r.useConstant(v)
	}
	result, merged := r.latest(v, s)
	if s.pin != nil && r.path.within(s.pin.path) && !result.hasUndef() {
		result = value{{bits: s.pin.bits, poison: result[0].poison, prov: result[0].prov}}
	}
	switch {
	case slices.ContainsFunc(s.settledAt, r.path.within):
		return result.each(func(l lane) lane {
			l.poison = r.b.False()
			return l.rewrite(r.settled)
		})
	case s.used || merged:
		return r.refresh(result)
	}
	s.used = true
	return result
}

func (r *run) useConstant(v llvm.Value) value {
	switch v := v.(type) {
	case *llvm.Const:
		return r.constant(v)
	case *llvm.Metadata:
		return nil
	}
	return value{r.addressOf(v)}
}

// latest returns the definition that ran last. Outside its loop, that may be any iteration's.
func (r *run) latest(v llvm.Value, s *slot) (result value, merged bool) {
	defs := s.defs
	if in, ok := v.(*llvm.Instr); ok && len(defs) > 1 {
		shared := r.loops.Of(in.Parent.Index)
		for shared != nil && !r.loops.Contains(shared, r.at.Parent.Index) {
			shared = shared.Parent
		}
		first, _ := slices.BinarySearchFunc(defs, r.began[shared], func(d definition, time int) int { return d.time - time - 1 })
		defs = defs[first:]
	}
	if len(defs) == 0 {
		// The definition was found unreachable, so this use is too.
		return r.poisonValue(v.Type()), false
	}
	result = defs[0].value
	for _, d := range defs[1:] {
		result = r.pickValue(d.path.cond, d.value, result)
	}
	return result, len(defs) > 1
}

func (r *run) operands(in *llvm.Instr) []value {
	args := make([]value, len(in.Args))
	for i, a := range in.Args {
		args[i] = r.use(a)
	}
	return args
}

// execute runs one instruction other than a phi.
func (r *run) execute(in *llvm.Instr) {
	at := r.begin(in)
	result := r.evaluate(in)
	if in.Op == llvm.OpSelect {
		result = r.reselect(result)
	}
	r.at = in
	r.finish(in, at, r.adopt(in, r.applyMetadata(in, r.mark(in, result))))
	if in.Op == llvm.OpInvoke {
		r.goTo(in.Parent, in.Blocks[0])
	}
}

func (r *run) begin(in *llvm.Instr) int {
	r.b.Tick()
	r.firstTouch = len(r.touches)
	r.at, r.steps = in, append(r.steps, step{instr: in, cond: r.path.cond, touched: len(r.touches), interacted: len(r.interactions)})
	return len(r.steps) - 1
}

func (r *run) finish(in *llvm.Instr, at int, result value) {
	if !in.Typ.IsVoid() {
		r.steps[at].result = result
		r.define(in, result)
	}
}

// evaluate gives an instruction or a constant expression its meaning.
func (r *run) evaluate(in *llvm.Instr) value {
	meaning := instructions[in.Op]
	if meaning == nil {
		r.unsupported("the instruction %s", in.Op)
	}
	return meaning(r, in)
}
