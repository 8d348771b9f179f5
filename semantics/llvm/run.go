package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// Run is the symbolic execution of one function, over all its paths at once.
type Run struct {
	*Context
	*frame
	*metadataNames
	Policy
	env      Env
	observer Observer
	Record

	state
	at        *llvm.Instr // being executed; nil on entry
	arrivals  [][]arrival // by block: the ways in that wait to be executed
	promised  promises    // by the function's own attributes
	paramUses []uses
	mem       *memory.Space
	globals   map[string]lane
	choiceOf  map[*smt.Term]*choice
	settled   func(*smt.Term) *smt.Term // puts each undef at its usual term

	slots        []slot
	began        map[*ir.Loop]int // the step at which the present iteration began
	aliases      []*llvm.Global   // being resolved
	slotsMade    []memory.ID      // by alloca, in order
	restricted   []memory.ID      // the blocks of noalias parameters
	popped       []turnover       // the allocas that llvm.stackrestore has ended
	firstTouch   int              // of the present instruction
	displacement *Displacement    // nil in an ordinary run
	stops        []stop
	hangs        []hang
}

// Record is what a run did. Each entry has the condition under which it happens.
type Record struct {
	steps            []step
	hazards          []hazard
	interactions     []*interaction
	touches          []touch
	choices          []*choice
	returns, unwinds []arrival
	exceeded         *smt.Term // the run passes the unrolling bound
	cutOff           *cutOff   // the first loop at which it can

	copies       []memory.ID // the blocks of byval parameters
	turnovers    []turnover
	inspected    *smt.Term // the address of one of the function's own blocks is looked at
	exposures    []exposure
	revealed     []*smt.Term // the blocks whose address gets out without their provenance
	strays       []stray
	bareAccesses []bareAccess

	// These help to guess good values for the choices.
	sinks  []sink
	stored []storedBits
}

// state is what flows along an edge besides SSA values.
type state struct {
	path      *path
	memory    memory.State
	events    counter
	epoch     *smt.Term // the count of events at the last synchronisation point; see synchronises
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

func (c *Context) newRun(f *llvm.Function, names *metadataNames) *Run {
	r := &Run{
		Context: c, frame: newFrame(f), metadataNames: names, Policy: Policy{freeSteps: maxFreeSteps},
		Record: Record{exceeded: c.b.False(), inspected: c.b.False()},
		slots:  make([]slot, f.NumValues), arrivals: make([][]arrival, len(f.Blocks)),
		began: map[*ir.Loop]int{}, choiceOf: map[*smt.Term]*choice{},
	}
	r.env, r.observer = alone{r}, alone{r}
	r.path, r.events.value = rootPath(c.b), c.b.BV(32, 0)
	r.epoch = r.events.value
	r.settled = r.overUndef(func(c *choice) *smt.Term { return c.usual })
	return r
}

func (r *Run) place() semantics.Place {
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
func (r *Run) ubIf(cond *smt.Term, reason string) {
	if cond = r.b.And(r.path.cond, cond); !cond.IsFalse() {
		r.hazards = append(r.hazards, hazard{cond, reason, len(r.steps) - 1})
	}
}

// undefined is the condition under which the run has undefined behaviour.
func (r *Run) undefined() *smt.Term {
	some := r.b.False()
	for _, h := range r.hazards {
		some = r.b.Or(some, h.cond)
	}
	return some
}

// approximateIf says that a counterexample in which cond holds here may be spurious.
func (r *Run) approximateIf(cond *smt.Term, reason string) {
	r.approximate(r.b.And(r.path.cond, cond), reason)
}

func (r *Run) approximateAsIf(cause semantics.Cause, cond *smt.Term, reason string) {
	r.approximateAs(cause, r.b.And(r.path.cond, cond), reason)
}

// licensedIf says that where cond holds here, the function may do more than is encoded.
func (r *Run) licensedIf(cause semantics.Cause, cond *smt.Term, reason string) {
	if r.notesLicences {
		r.approximateAsIf(cause, cond, reason)
	}
}

// unmodelledIf says that nothing is known about a run in which cond holds
// here: it can be neither proved nor refuted.
func (r *Run) unmodelledIf(cond *smt.Term, reason string) {
	r.approximateIf(cond, reason)
	r.unmodelled(r.b.And(r.path.cond, cond), reason)
}

func (r *Run) slot(v llvm.Value) *slot {
	switch v := v.(type) {
	case *llvm.Instr:
		return &r.slots[v.ID]
	case *llvm.Param:
		return &r.slots[v.ID]
	}
	return nil
}

func (r *Run) define(v llvm.Value, result value) {
	s := r.slot(v)
	*s = slot{defs: append(s.defs, definition{r.path, result, len(r.steps)})}
}

// use returns an operand's value for one use.
func (r *Run) use(v llvm.Value) value {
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

func (r *Run) useConstant(v llvm.Value) value {
	switch v := v.(type) {
	case *llvm.Const:
		return r.constant(v)
	case *llvm.Metadata:
		return nil
	}
	return value{r.addressOf(v)}
}

// latest returns the definition that ran last. Outside its loop, that may be any iteration's.
func (r *Run) latest(v llvm.Value, s *slot) (result value, merged bool) {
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

func (r *Run) operands(in *llvm.Instr) []value {
	args := make([]value, len(in.Args))
	for i, a := range in.Args {
		args[i] = r.use(a)
	}
	return args
}

// execute runs one instruction other than a phi.
func (r *Run) execute(in *llvm.Instr) {
	at := r.begin(in)
	result := r.evaluate(in)
	r.at = in
	r.finish(in, at, r.env.Bind(in, r.applyMetadata(in, r.env.Computed(in, result))))
	if in.Op == llvm.OpInvoke {
		r.goTo(in.Parent, in.Blocks[0])
	}
}

func (r *Run) begin(in *llvm.Instr) int {
	r.b.Tick()
	r.firstTouch = len(r.touches)
	r.at, r.steps = in, append(r.steps, step{instr: in, cond: r.path.cond, touched: len(r.touches), interacted: len(r.interactions)})
	return len(r.steps) - 1
}

func (r *Run) finish(in *llvm.Instr, at int, result value) {
	if !in.Typ.IsVoid() {
		r.steps[at].result = result
		r.define(in, result)
	}
}

// evaluate gives an instruction or a constant expression its meaning.
func (r *Run) evaluate(in *llvm.Instr) value {
	meaning := instructions[in.Op]
	if meaning == nil {
		r.unsupported("the instruction %s", in.Op)
	}
	r.observer.Evaluating(in)
	return meaning(r, in)
}

// assign records a step in which an instruction has the given result, without executing it.
func (r *Run) assign(in *llvm.Instr, result value) { r.finish(in, r.begin(in), result) }

// definitions lists the values that a parameter or an instruction has had, one for each execution. A constant has none.
func (r *Run) definitions(v llvm.Value) []definition {
	if s := r.slot(v); s != nil {
		return s.defs
	}
	return nil
}
