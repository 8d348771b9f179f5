// Package llvm gives LLVM IR its meaning, as terms. It executes one function
// symbolically, over all its paths at once, and knows nothing of proofs.
//
// A [Run] is one such execution. It asks an [Env] for all that the function does not
// decide itself, follows a [Policy] where the encoding cannot be exact, and leaves a
// [Record] of what it did. The runs of one formula share a [Context].
//
// Functions must have passed llvm.Verify. At a construct that has no meaning
// here a run panics, and a deferred [RecoverRefusal] turns that into an error.
package llvm

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/semantics/internal/memory"
	"github.com/assay-tv/assay/smt"
)

// Settings say which inputs and which machine the runs of a [Context] are about.
type Settings struct {
	NoUndefInput, NoPoisonInput bool
	CaptureRules                escape.Rules
	vscale                      int  // 0 leaves it symbolic, which scalable types do not allow
	pins                        bool // an address that llvm.assume states replaces the pointer's; see pin.go
	// singleThreaded leaves out the stores that other threads may make to the place of an unordered load.
	singleThreaded bool
	// exactRoundTrips keeps inttoptr(ptrtoint %p) based on %p even where it has left the object of %p.
	exactRoundTrips bool
}

// Context holds what the runs of one formula have in common: the arguments, the layout of
// memory and the unknown functions of the machine. Equal code gives equal terms in all its runs.
type Context struct {
	b *smt.Builder
	Settings
	world  *memory.World
	runs   []*Run // one for each function
	inputs []input

	flags, numbers []*smt.Term               // variables to shrink in a counterexample
	addresses      []*smt.Term               // the variables for pointers from outside
	assume         *smt.Term                 // what is true of the outside
	approximations []semantics.Approximation // see approximate
	doubts         []semantics.Approximation // see unmodelled
	usesAtomics    *smt.Term                 // some run performs an ordered atomic operation

	// What the first function and its module declare is taken to be true of the outside.
	reference *frame
	given     promises // those of the reference

	exceptionType  *llvm.Type
	loadsUnordered bool // some function has an unordered load
	callsUnwinder  bool // some function calls _Unwind_Resume

	// These are made on first use.
	symbolicScale *smt.Term
	errno         *smt.Term            // see errnoBlock
	throws        uint64               // how many exceptions have been made
	functions     map[string]*smt.Func // see shared
	casts         map[[2]uint32]*smt.Func
	initialisers  map[memory.ID]llvm.Value
	labels        map[string]*smt.Term
	labelOrder    []*smt.Term
	floatPicks    map[*smt.Term]floatPick // by variable, or by the usual term of one picked at each use
	varying       map[*smt.Term]*smt.Term // results of varies
	shown         []memory.ID             // the unnamed blocks in a counterexample
}

// newContext makes a run for each function. The caller may then give each its own
// [Env], [Observer] and [Policy], and must call layOutMemory before any of them executes.
func newContext(b *smt.Builder, s Settings, functions ...*llvm.Function) *Context {
	c := &Context{
		b: b, Settings: s, assume: b.True(), usesAtomics: b.False(), exceptionType: exceptionTypeOf(functions...),
		initialisers: map[memory.ID]llvm.Value{}, labels: map[string]*smt.Term{}, casts: map[[2]uint32]*smt.Func{},
		functions: map[string]*smt.Func{}, floatPicks: map[*smt.Term]floatPick{}, varying: map[*smt.Term]*smt.Term{},
	}
	structures := map[string]string{}
	for _, f := range functions {
		r := c.newRun(f, newMetadataNames(structures))
		c.runs = append(c.runs, r)
		c.loadsUnordered = c.loadsUnordered || r.contents.loadsUnordered
		c.callsUnwinder = c.callsUnwinder || f.HasInstr(c.isUnwinder)
	}
	c.reference, c.given = c.runs[0].frame, promisesOf(functions[0].Attrs).completed()
	return c
}

// anyFunction reports whether a test holds for some function of the context.
func (c *Context) anyFunction(test func(*llvm.Function) bool) bool {
	return slices.ContainsFunc(c.runs, func(r *Run) bool { return test(r.fn) })
}

// approximate says that where used holds, a counterexample may be spurious.
func (p *Context) approximate(used *smt.Term, reason string) {
	p.approximateAs(semantics.Other, used, reason)
}

// approximateAs is approximate for a cause that some strategy can lift.
func (p *Context) approximateAs(cause semantics.Cause, used *smt.Term, reason string) {
	if !used.IsFalse() {
		p.approximations = append(p.approximations, semantics.Approximation{Used: used, Reason: reason, Cause: cause})
	}
}

// unmodelled says that where cond holds, a function may do worse than it is
// encoded to. That stands in the way of a proof, but not of another failure.
func (p *Context) unmodelled(cond *smt.Term, reason string) {
	if !cond.IsFalse() {
		p.doubts = append(p.doubts, semantics.Approximation{Used: cond, Reason: reason})
	}
}

// shared returns the application of a function that all runs know by name.
func (p *Context) shared(name string, result smt.Sort, args ...*smt.Term) *smt.Term {
	key, params := name+result.String(), make([]smt.Sort, len(args))
	for i, a := range args {
		key, params[i] = key+a.Sort().String(), a.Sort()
	}

	if p.functions[key] == nil {
		p.functions[key] = p.b.Func(name, result, params...)
	}
	return p.b.Apply(p.functions[key], args...)
}

func (p *Context) orFalse(t *smt.Term) *smt.Term {
	if t == nil {
		return p.b.False()
	}
	return t
}

// refusal carries the reason why an encoding stopped up to its entry point.
type refusal struct{ err error }

// recoverRefusal, when deferred, stores in err the reason why a run could not go on.
func recoverRefusal(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.err
	default:
		panic(r)
	}
}

// unsupported stops the encoding at the present instruction.
func (r *Run) unsupported(format string, args ...any) {
	panic(refusal{&semantics.Unsupported{What: fmt.Sprintf(format, args...), Where: r.place()}})
}

// giveUp stops the encoding, with the reason for "unknown".
func giveUp(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }
