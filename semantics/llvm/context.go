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
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Settings say which inputs and which machine the runs of a [Context] are about.
type Settings struct {
	NoUndefInput, NoPoisonInput bool
	CaptureRules                escape.Rules
	VScale                      int  // 0 leaves it symbolic, which scalable types do not allow
	Pins                        bool // an address that llvm.assume states replaces the pointer's; see pin.go
	// SingleThreaded leaves out the stores that other threads may make to the place of an unordered load.
	SingleThreaded bool
	// ExactRoundTrips keeps inttoptr(ptrtoint %p) based on %p even where it has left the object of %p.
	ExactRoundTrips bool
	// Wholes is set if the functions are excerpts of these larger ones.
	Wholes []*llvm.Function
	// UndefMemory lets memory involve undef, both on entry and after a call.
	UndefMemory bool
	// StartsBare says that a pointer may have been made from an integer although the function has no inttoptr.
	// BareMemory lets memory hold such pointers, both on entry and after a call.
	StartsBare, BareMemory bool
}

// Context holds what the runs of one formula have in common: the arguments, the layout of
// memory and the unknown functions of the machine. Equal code gives equal terms in all its runs.
type Context struct {
	B *smt.Builder
	Settings
	World  *memory.World
	Runs   []*Run // one for each function
	Inputs []Input

	Flags, Numbers []*smt.Term               // variables to shrink in a counterexample
	Addresses      []*smt.Term               // the variables for pointers from outside
	Assume         *smt.Term                 // what is true of the outside
	Approximations []semantics.Approximation // see approximate
	Doubts         []semantics.Approximation // see unmodelled
	UsesAtomics    *smt.Term                 // some run performs an ordered atomic operation

	// What the first function and its module declare is taken to be true of the outside.
	reference *Frame
	given     Promises // those of the reference

	exceptionType  *llvm.Type
	loadsUnordered bool // some function has an unordered load
	callsUnwinder  bool // some function calls _Unwind_Resume

	// These are made on first use.
	SymbolicScale  *smt.Term
	errno          *smt.Term            // see errnoBlock
	nowhere        *smt.Term            // see arbitrary
	throws         uint64               // how many exceptions have been made
	functions      map[string]*smt.Func // see Shared
	casts          map[[2]uint32]*smt.Func
	initialisers   map[memory.ID]llvm.Value
	labels         map[string]*smt.Term
	labelOrder     []*smt.Term
	comparesLabels *smt.Term               // see doubtLabels
	FloatPicks     map[*smt.Term]FloatPick // by variable, or by the usual term of one picked at each use
	varying        map[*smt.Term]*smt.Term // results of varies
	shown          []memory.ID             // the unnamed blocks in a counterexample
}

// NewContext makes a run for each function. The caller may then give each its own
// [Env], [Observer] and [Policy], and must call LayOutMemory before any of them executes.
func NewContext(b *smt.Builder, s Settings, functions ...*llvm.Function) *Context {
	c := &Context{
		B: b, Settings: s, Assume: b.True(), UsesAtomics: b.False(), exceptionType: exceptionTypeOf(functions...),
		initialisers: map[memory.ID]llvm.Value{}, labels: map[string]*smt.Term{}, casts: map[[2]uint32]*smt.Func{},
		functions: map[string]*smt.Func{}, FloatPicks: map[*smt.Term]FloatPick{}, varying: map[*smt.Term]*smt.Term{},
	}
	names := NewMetadataNames(functions...)
	for i, f := range functions {
		r := c.newRun(f, names[i])
		c.Runs = append(c.Runs, r)
		c.loadsUnordered = c.loadsUnordered || r.Contents.loadsUnordered
		c.callsUnwinder = c.callsUnwinder || f.HasInstr(c.isUnwinder)
	}
	c.reference, c.given = c.Runs[0].Frame, PromisesOf(functions[0].Attrs).Completed()
	return c
}

// anyFunction reports whether a test holds for some function of the context, or for the whole of an excerpt.
func (c *Context) anyFunction(test func(*llvm.Function) bool) bool {
	if c.Wholes != nil {
		return slices.ContainsFunc(c.Wholes, test)
	}
	return slices.ContainsFunc(c.Runs, func(r *Run) bool { return test(r.Fn) })
}

// CastsBetween reports whether some run has had an addrspacecast from one of two address spaces to the other.
func (c *Context) CastsBetween(x, y uint32) bool {
	return c.casts[[2]uint32{x, y}] != nil || c.casts[[2]uint32{y, x}] != nil
}

// Approximate says that where used holds, a counterexample may be spurious.
func (c *Context) Approximate(used *smt.Term, reason string) {
	c.ApproximateAs(semantics.Other, used, reason)
}

// ApproximateAs is approximate for a cause that some strategy can lift.
func (c *Context) ApproximateAs(cause semantics.Cause, used *smt.Term, reason string) {
	if !used.IsFalse() {
		c.Approximations = append(c.Approximations, semantics.Approximation{Used: used, Reason: reason, Cause: cause})
	}
}

// Unmodelled says that where cond holds, a function may do worse than it is
// encoded to. That stands in the way of a proof, but not of another failure.
func (c *Context) Unmodelled(cond *smt.Term, reason string) {
	if !cond.IsFalse() {
		c.Doubts = append(c.Doubts, semantics.Approximation{Used: cond, Reason: reason})
	}
}

// Shared returns the application of a function that all runs know by name.
func (c *Context) Shared(name string, result smt.Sort, args ...*smt.Term) *smt.Term {
	key, params := name+result.String(), make([]smt.Sort, len(args))
	for i, a := range args {
		key, params[i] = key+a.Sort().String(), a.Sort()
	}

	if c.functions[key] == nil {
		c.functions[key] = c.B.Func(name, result, params...)
	}
	return c.B.Apply(c.functions[key], args...)
}

// OrFalse returns a condition, or false if it is nil.
func (c *Context) OrFalse(t *smt.Term) *smt.Term {
	if t == nil {
		return c.B.False()
	}
	return t
}

// refusal carries the reason why an encoding stopped up to its entry point.
type refusal struct{ err error }

// RecoverRefusal, when deferred, stores in err the reason why a run could not go on.
func RecoverRefusal(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.err
	default:
		panic(r)
	}
}

// Unsupported stops the encoding at the present instruction.
func (r *Run) Unsupported(format string, args ...any) {
	panic(refusal{&semantics.Unsupported{What: fmt.Sprintf(format, args...), Where: r.place()}})
}

// GiveUp stops the encoding, with the reason for "unknown".
func GiveUp(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }
