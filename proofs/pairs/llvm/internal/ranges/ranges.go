// Package ranges finds the values that each integer of an LLVM module may have, and which pointers are not null.
//
// It is sparse conditional propagation (Wegman and Zadeck) over sets of intervals, and follows arguments and results
// between functions. A fact says that in every run of the module that is defined so far, a value is poison
// or lies in a set. If the value may be undef, that holds of every pick from it.
package ranges

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// Module holds the facts of each function that a module defines and may run.
type Module map[*llvm.Function]*Facts

// Facts is what is known of one function.
type Facts struct {
	fn       *llvm.Function
	graph    *ir.Graph
	values   []cell // by ID
	result   cell
	reached  []bool                  // by block
	taken    map[[2]*llvm.Block]bool // the edges
	isClosed bool                    // only the module's own calls lead here
	callers  []*llvm.Instr

	users   map[llvm.Value][]*llvm.Instr
	guards  map[llvm.Value][]guard
	guarded map[llvm.Value][]llvm.Value // the values whose guards compare them with this one
	queued  []bool                      // by ID
	effort  *effort                     // nil once the search is over
}

// effort counts the steps of the search, so that its time is linear in the size of the module. A step is about one look at a guard.
type effort struct{ spent, limit int }

// These are numbers of steps.
const (
	stepsPerOperation = 100 // an operation on sets
	stepsPerModule    = 200_000 * stepsPerOperation
	stepsPerValue     = 16 * stepsPerOperation
)

// spend counts some steps, and reports whether the search may go on.
func (e *effort) spend(steps int) bool {
	if e == nil {
		return true
	}
	e.spent += steps
	return e.spent <= e.limit
}

// cell holds the sets of a value: one for a scalar, and one for each field of a struct.
type cell struct {
	sets   []Set // nil until there is a value
	growth int   // how often they have grown
}

// Calls is what the analysis needs to know of the calls in a module.
type Calls struct {
	// Callee returns the function whose body an instruction is sure to run, or nil.
	Callee func(*llvm.Instr) *llvm.Function
	// AreAllKnown reports whether a function is only run by instructions for which Callee returns it.
	AreAllKnown func(*llvm.Function) bool
}

// analysis is the search for the facts. Each set starts empty, and grows until no instruction adds to it.
type analysis struct {
	Calls
	facts  Module
	work   []*llvm.Instr
	called map[*llvm.Instr]bool // the calls that their callees know of
	effort effort
}

// Analyse returns the facts of a module, or nil if they take too long to find.
func Analyse(m *llvm.Module, calls Calls) Module {
	a := &analysis{Calls: calls, facts: Module{}, called: map[*llvm.Instr]bool{}, effort: effort{limit: stepsPerModule}}
	for _, fn := range m.Funcs {
		a.effort.limit += fn.NumValues * stepsPerValue
	}
	// All entries come first, so that a function with many callers is not gone through anew for each.
	for _, fn := range m.Funcs {
		if !fn.IsDeclaration() && !calls.AreAllKnown(fn) {
			a.enter(fn)
		}
	}
	for len(a.work) > 0 {
		in := a.work[0]
		f := a.facts[in.Parent.Parent]
		a.work, f.queued[in.ID] = a.work[1:], false
		a.visit(f, in)
		if !a.effort.spend(stepsPerOperation) {
			return nil
		}
	}
	if a.effort.spent > a.effort.limit {
		return nil // some instructions were not queued
	}
	for _, f := range a.facts {
		f.effort = nil
	}
	return a.facts
}

// enter notes that a function may run.
func (a *analysis) enter(fn *llvm.Function) *Facts {
	if f := a.facts[fn]; f != nil {
		return f
	}
	f := &Facts{
		fn: fn, graph: fn.Graph(), values: make([]cell, fn.NumValues), reached: make([]bool, len(fn.Blocks)),
		taken: map[[2]*llvm.Block]bool{}, isClosed: a.AreAllKnown(fn), users: fn.Users(),
		guards: map[llvm.Value][]guard{}, guarded: map[llvm.Value][]llvm.Value{}, queued: make([]bool, fn.NumValues),
		effort: &a.effort,
	}
	a.facts[fn] = f
	f.findGuards()
	for _, p := range fn.Params {
		if !f.isClosed {
			f.values[p.ID].sets = f.limited(anything(p.Typ), p.Typ, p.Attrs)
		}
	}
	f.reached[0] = true
	a.enqueue(fn.Blocks[0].Instrs)
	return f
}

func (a *analysis) enqueue(instrs []*llvm.Instr) {
	if !a.effort.spend(1 + len(instrs)) {
		return
	}
	for _, in := range instrs {
		if f := a.facts[in.Parent.Parent]; f.reached[in.Parent.Index] && !f.queued[in.ID] {
			a.work, f.queued[in.ID] = append(a.work, in), true
		}
	}
}

// A set that may depend on itself is widened once it has grown this many times more than it has sources.
const (
	growthInLoop    = 3
	growthOverCalls = 12
	neverWidened    = -1
)

// add puts more values into a cell, and reports whether it grew.
func (c *cell) add(sets []Set, patience int) (grew bool) {
	if c.sets == nil {
		c.sets = slices.Clone(sets)
		return sets != nil
	}
	for i, s := range sets {
		if old := c.sets[i]; s.bits > 0 && !s.within(old) {
			c.sets[i], grew = old.union(s), true
			if patience != neverWidened && c.growth >= patience {
				c.sets[i] = old.widened(c.sets[i])
			}
		}
	}
	if grew {
		c.growth++
	}
	return grew
}

// define adds to what a parameter or an instruction may be.
func (a *analysis) define(f *Facts, v llvm.Value, sets []Set, patience int) {
	if patience != neverWidened && a.effort.spent > a.effort.limit/2 {
		patience = 0 // wide facts are better than none
	}
	if id, _ := idOf(v); f.values[id].add(sets, patience) {
		a.enqueue(f.users[v])
		for _, other := range f.guarded[v] {
			a.enqueue(f.users[other])
			for _, further := range f.guarded[other] {
				a.enqueue(f.users[further])
			}
		}
	}
}

func (a *analysis) visit(f *Facts, in *llvm.Instr) {
	switch {
	case callsite.Intrinsic(in) == "experimental.guard":
		// If its condition fails, the function returns whatever the runtime makes of the rest of the call.
		if f.result.add(anything(f.fn.Sig.Elem), neverWidened) {
			a.enqueue(f.callers)
		}
	case in.Call != nil:
		a.define(f, in, a.call(f, in), neverWidened)
	case in.Op == llvm.OpPhi:
		patience := neverWidened
		if f.graph.IsHeader(in.Parent.Index) {
			patience = len(in.Args) + growthInLoop
		}
		a.define(f, in, f.merge(in), patience)
	case in.Op == llvm.OpRet && len(in.Args) == 1:
		if f.result.add(f.limited(f.operand(in, 0), in.Args[0].Type(), f.fn.RetAttrs), growthOverCalls) {
			a.enqueue(f.callers)
		}
	default:
		a.define(f, in, f.evaluate(in), neverWidened)
	}
	if !in.Op.IsTerminator() {
		return
	}
	for i, to := range in.Blocks {
		if edge := [2]*llvm.Block{in.Parent, to}; !f.taken[edge] && f.MayTake(in, i) {
			f.taken[edge], f.reached[to.Index] = true, true
			a.enqueue(to.Instrs)
		}
	}
}

// call passes the arguments of a call to its callee, and returns its results.
func (a *analysis) call(f *Facts, in *llvm.Instr) []Set {
	fn := a.Callee(in)
	if fn == nil {
		return f.limitedResult(in, f.evaluateIntrinsic(in))
	}
	callee := a.enter(fn)
	if !a.called[in] {
		callee.callers, a.called[in] = append(callee.callers, in), true
	}
	for i, p := range fn.Params {
		attrs, passed := slices.Concat(p.Attrs, in.Call.ArgAttrs[i]), f.operand(in, i)
		if attrs.Has(llvm.AttrByVal) {
			passed = anything(p.Typ) // the callee gets the address of a copy
		}
		if callee.isClosed {
			a.define(callee, p, f.limited(passed, p.Typ, attrs), len(callee.callers)+growthOverCalls)
		}
	}
	if callee.result.sets == nil {
		return nil
	}
	return f.limitedResult(in, callee.result.sets)
}

func idOf(v llvm.Value) (id int, isLocal bool) {
	switch v := v.(type) {
	case *llvm.Instr:
		return v.ID, true
	case *llvm.Param:
		return v.ID, true
	}
	return 0, false
}

// Result returns what a function that returns a scalar may return.
func (f *Facts) Result() Set { return scalar(f.result.sets, f.fn.Sig.Elem) }

// Of returns what a scalar value may be anywhere in the function.
func (f *Facts) Of(v llvm.Value) Set { return scalar(f.sets(v), v.Type()) }

// Reaches reports whether a block may run.
func (f *Facts) Reaches(block *llvm.Block) bool { return f.reached[block.Index] }

// MayTake reports whether a terminator may go to its successor i.
func (f *Facts) MayTake(in *llvm.Instr, i int) bool {
	if in.Op != llvm.OpBr && in.Op != llvm.OpSwitch || len(in.Args) == 0 || widthOf(in.Args[0].Type()) == 0 {
		return true
	}
	s := f.Operand(in, 0)
	switch {
	case in.Op == llvm.OpBr:
		return single(1, uint64(1-i)).within(s)
	case i > 0:
		return !s.intersect(f.Of(in.Args[i])).isEmpty()
	}
	// The default is not taken if there is a case for each member. No two cases have the same label.
	return slices.ContainsFunc(s.spans, func(x span) bool {
		var cases uint64
		for _, label := range in.Args[1:] {
			if n, ok := f.Of(label).Only(); ok && x.lo <= n && n <= x.hi {
				cases++
			}
		}
		return cases <= x.hi-x.lo
	})
}

// HarmlessFlags returns those of nuw, nsw and nneg that would never make an instruction poison.
func (f *Facts) HarmlessFlags(in *llvm.Instr) llvm.Flags { return harmlessFlags(in, f.operands(in)) }
