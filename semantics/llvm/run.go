package llvm

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Run is the symbolic execution of one function, over all its paths at once. A path condition says
// when each instruction is reached, and the states of several paths are merged where they join.
type Run struct {
	*Context
	*Frame
	*MetadataNames
	Policy
	Env      Env
	Observer Observer
	Record

	State
	At        *llvm.Instr // being executed; nil on entry
	Arrivals  [][]Arrival // by block: the ways in that wait to be executed
	Promised  Promises    // by the function's own attributes
	ParamUses []Uses
	Mem       *memory.Space
	Globals   map[string]Lane
	ChoiceOf  map[*smt.Term]*Choice
	Settled   func(*smt.Term) *smt.Term // puts each undef at its usual term
	HasChoice func(*smt.Term) bool      // one of the run's choices occurs in a term

	slots        []slot
	began        map[*ir.Loop]int // the step at which the present iteration began
	aliases      []*llvm.Global   // being resolved
	slotsMade    []memory.ID      // by alloca, in order
	restricted   []memory.ID      // the blocks of noalias parameters
	popped       []Turnover       // the allocas that llvm.stackrestore has ended
	firstTouch   int              // of the present instruction
	displacement *Displacement    // nil in an ordinary run
	stops        []stop
	hangs        []hang
}

// Record is what a run did. Each entry has the condition under which it happens.
type Record struct {
	Steps            []Step
	UBConditions     []UBCondition
	Interactions     []*Interaction
	Touches          []Touch
	Choices          []*Choice
	Returns, Unwinds []Arrival
	Exceeded         *smt.Term // the run passes the unrolling bound
	CutOff           *CutOff   // the first loop at which it can

	Copies       []memory.ID // the blocks of byval parameters
	Turnovers    []Turnover
	Inspected    *smt.Term // the address of one of the function's own blocks is looked at
	Exposures    []Exposure
	Revealed     []*smt.Term // the blocks whose address gets out without their provenance
	Strays       []Stray
	BareAccesses []BareAccess
	BareSteps    []BareStep

	// These help to guess good values for the choices.
	Sinks  []Sink
	Stored []StoredBits
}

// State is what flows along an edge besides SSA values.
type State struct {
	Path      *Path
	Memory    memory.State
	Events    Counter
	Epoch     *smt.Term // the count of events at the last synchronisation point; see synchronises
	exception Value     // on the way to a landing pad
}

// Arrival is one way of getting to a block, with its phis' values, or to a return, with the result.
type Arrival struct {
	State
	Values []Value
}

// slot holds the definitions of one SSA value: one per unrolled iteration.
type slot struct {
	defs      []Definition
	used      bool    // the last definition has been used, and needs refreshing
	settledAt []*Path // where it is known to be neither undef nor poison
	pin       *pin
}

// Definition is the value that one execution of an instruction gave, and the path on which it did.
type Definition struct {
	Path  *Path
	Value Value
	time  int // index in steps
}

// UBCondition says when an instruction has undefined behaviour. For udiv i8 %x, %y, one is that it is reached and %y is 0.
type UBCondition struct {
	Cond   *smt.Term // includes the path
	Reason string
	Step   int  // index of the instruction in steps, or -1 on entry
	Varies bool // the condition is that two picks from an undef give different values
}

// Step records an executed instruction for traces.
type Step struct {
	Instr  *llvm.Instr
	Cond   *smt.Term
	Result Value

	Touched, Interacted int // how many touches and interactions came before it
}

func (c *Context) newRun(f *llvm.Function, names *MetadataNames) *Run {
	r := &Run{
		Context: c, Frame: NewFrame(f), MetadataNames: names, Policy: Policy{FreeSteps: maxFreeSteps},
		Record: Record{Exceeded: c.B.False(), Inspected: c.B.False()},
		slots:  make([]slot, f.NumValues), Arrivals: make([][]Arrival, len(f.Blocks)),
		began: map[*ir.Loop]int{}, ChoiceOf: map[*smt.Term]*Choice{},
	}
	r.Env, r.Observer = alone{r}, alone{r}
	r.Path, r.Events.Value = rootPath(c.B), c.B.BV(32, 0)
	r.Epoch = r.Events.Value
	r.Settled = r.overUndef(func(c *Choice) *smt.Term { return c.Usual })
	r.HasChoice = smt.Mentions(func(v *smt.Term) bool { return r.ChoiceOf[v] != nil })
	return r
}

func (r *Run) place() semantics.Place {
	if r.At != nil {
		return PlaceIn(r.Fn, r.At.Pos)
	}
	return PlaceIn(r.Fn, r.Fn.Pos)
}

// PlaceIn returns a position in the file that holds a function.
func PlaceIn(f *llvm.Function, pos ir.Pos) semantics.Place {
	place := semantics.Place{Pos: pos}
	if s := f.Parent.Source; s != nil {
		place.File = s.Name
	}
	return place
}

// UBIf makes it undefined behaviour to be here while cond holds.
func (r *Run) UBIf(cond *smt.Term, reason string) {
	cond = r.B.And(r.Path.Cond, cond)
	if !cond.IsFalse() {
		r.UBConditions = append(r.UBConditions, UBCondition{Cond: cond, Reason: reason, Step: len(r.Steps) - 1})
	}
}

// Undefined is the condition under which the run has undefined behaviour.
func (r *Run) Undefined() *smt.Term {
	some := r.B.False()
	for _, h := range r.UBConditions {
		some = r.B.Or(some, h.Cond)
	}
	return some
}

// ApproximateIf says that a counterexample in which cond holds here may be spurious.
func (r *Run) ApproximateIf(cond *smt.Term, reason string) {
	r.Approximate(r.B.And(r.Path.Cond, cond), reason)
}

// ApproximateAsIf is ApproximateIf for a cause that some strategy can lift.
func (r *Run) ApproximateAsIf(cause semantics.Cause, cond *smt.Term, reason string) {
	r.ApproximateAs(cause, r.B.And(r.Path.Cond, cond), reason)
}

// licensedIf says that where cond holds here, the function may do more than is encoded.
func (r *Run) licensedIf(cause semantics.Cause, cond *smt.Term, reason string) {
	if r.NotesLicences {
		r.ApproximateAsIf(cause, cond, reason)
	}
}

// UnmodelledIf says that nothing is known about a run in which cond holds
// here: it can be neither proved nor refuted.
func (r *Run) UnmodelledIf(cond *smt.Term, reason string) {
	r.ApproximateIf(cond, reason)
	r.Unmodelled(r.B.And(r.Path.Cond, cond), reason)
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

func (r *Run) define(v llvm.Value, result Value) {
	s := r.slot(v)
	*s = slot{defs: append(s.defs, Definition{r.Path, result, len(r.Steps)})}
}

// Use returns an operand's value for one use.
func (r *Run) Use(v llvm.Value) Value {
	s := r.slot(v)
	if s == nil {
		return r.useConstant(v)
	}
	result, merged := r.latest(v, s)
	if s.pin != nil && r.Path.within(s.pin.path) && !result.HasUndef() {
		result = Value{{Bits: s.pin.bits, Poison: result[0].Poison, Prov: result[0].Prov}}
	}
	switch {
	case slices.ContainsFunc(s.settledAt, r.Path.within):
		return result.Each(func(l Lane) Lane {
			l.Poison = r.B.False()
			return l.Rewrite(r.Settled)
		})
	case s.used || merged:
		return r.Refresh(result)
	}
	s.used = true
	return result
}

func (r *Run) useConstant(v llvm.Value) Value {
	switch v := v.(type) {
	case *llvm.Const:
		return r.constant(v)
	case *llvm.Metadata:
		return nil
	}
	return Value{r.addressOf(v)}
}

// latest returns the definition that ran last. Outside its loop, that may be any iteration's.
func (r *Run) latest(v llvm.Value, s *slot) (result Value, merged bool) {
	defs := s.defs
	if in, ok := v.(*llvm.Instr); ok && len(defs) > 1 {
		shared := r.Loops.Of(in.Parent.Index)
		for shared != nil && !r.Loops.Contains(shared, r.At.Parent.Index) {
			shared = shared.Parent
		}
		first, _ := slices.BinarySearchFunc(defs, r.began[shared], func(d Definition, time int) int { return d.time - time - 1 })
		defs = defs[first:]
	}
	if len(defs) == 0 {
		// The definition was found unreachable, so this use is too.
		return r.poisonValue(v.Type()), false
	}
	result = defs[0].Value
	for _, d := range defs[1:] {
		result = r.pickValue(d.Path.Cond, d.Value, result)
	}
	return result, len(defs) > 1
}

// LappedSince returns the outermost loop around both an interaction and the present instruction
// that has begun another iteration between the two, or nil.
func (r *Run) LappedSince(c *Interaction) (lapped *ir.Loop) {
	for l := r.Loops.Of(r.At.Parent.Index); l != nil; l = l.Parent {
		if r.Loops.Contains(l, c.Instr.Parent.Index) && c.Step <= r.began[l] {
			lapped = l
		}
	}
	return lapped
}

func (r *Run) operands(in *llvm.Instr) []Value {
	return lists.Map(in.Args, r.Use)
}

// execute runs one instruction other than a phi.
func (r *Run) execute(in *llvm.Instr) {
	at := r.begin(in)
	result := r.evaluate(in)
	r.At = in
	r.finish(in, at, r.Env.Bind(in, r.applyMetadata(in, r.Env.Computed(in, result))))
	if in.Op == llvm.OpInvoke {
		r.goTo(in.Parent, in.Blocks[0])
	}
}

func (r *Run) begin(in *llvm.Instr) int {
	r.B.Tick()
	r.firstTouch = len(r.Touches)
	r.At, r.Steps = in, append(r.Steps, Step{Instr: in, Cond: r.Path.Cond, Touched: len(r.Touches), Interacted: len(r.Interactions)})
	return len(r.Steps) - 1
}

func (r *Run) finish(in *llvm.Instr, at int, result Value) {
	if !in.Typ.IsVoid() {
		r.Steps[at].Result = result
		r.define(in, result)
	}
}

// evaluate gives an instruction or a constant expression its meaning.
func (r *Run) evaluate(in *llvm.Instr) Value {
	meaning := instructions[in.Op]
	if meaning == nil {
		r.Unsupported("the instruction %s", in.Op)
	}
	r.Observer.Evaluating(in)
	return meaning(r, in)
}

// Assign records a step in which an instruction has the given result, without executing it.
func (r *Run) Assign(in *llvm.Instr, result Value) { r.finish(in, r.begin(in), result) }

// Definitions lists the values that a parameter or an instruction has had, one for each execution. A constant has none.
func (r *Run) Definitions(v llvm.Value) []Definition {
	if s := r.slot(v); s != nil {
		return s.defs
	}
	return nil
}
