package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// Env answers all that a function does not decide itself. Each run has its own.
// A new run has one in which callees may do anything that their attributes allow,
// every allocation is new, and loops are unrolled.
type Env interface {
	// Call returns the outcomes that an interaction may have. The first whose condition holds applies, or else the last.
	Call(c *Interaction) []Option
	// Hides returns the condition under which a callee cannot access a block so, although its attributes allow it.
	Hides(c *Interaction, id *smt.Term, mode llvm.ModRef) *smt.Term
	// ExcusesHang reports whether a callee that never returns leaves the function's own willreturn unbroken.
	ExcusesHang(c *Interaction, hangs *smt.Term) bool
	// CanAssume reports whether a fact about a term may be added to the assumptions of the context.
	CanAssume(t *smt.Term) bool

	// TrustsAllocKind reports whether a call with allockind does nothing but allocate or free.
	TrustsAllocKind(call *llvm.Instr) bool
	// KeepsCalls reports whether every run has as many calls of the function that a call names.
	KeepsCalls(call *llvm.Instr) bool
	// Object returns what this execution of an alloca, or of a call of an allocator, makes.
	Object(in *llvm.Instr) *Object
	// Locate returns the bits from which an object's address is made. It may raise the alignment that is asked for.
	Locate(made *Object, a *Allocation) *smt.Term
	// Grant returns when a heap allocation fails, and the size that it has otherwise.
	Grant(made *Object, size, tooLarge *smt.Term, neverNull bool) (fails, granted *smt.Term)

	// RunLoop executes a loop, from the arrivals at its header.
	RunLoop(u Unit)
	// Join may give the merge of some arrivals an equivalent form.
	Join(merged Arrival, arrivals []Arrival) Arrival
	// Computed may replace a parameter or a result, other than a phi's, before attributes and metadata apply to it.
	Computed(v llvm.Value, result Value) Value
	// Bind may replace the final result of an instruction.
	Bind(in *llvm.Instr, result Value) Value
}

// Observer is told, on the run's present path, of operations that matter
// beyond the values and the memory that they leave.
type Observer interface {
	// Evaluating comes before an instruction other than a phi, and before a constant expression.
	Evaluating(in *llvm.Instr)
	// Accessed follows the latest access of the record. It was made through l, and needs a live object where checked holds.
	Accessed(l Lane, checked *smt.Term)
	// ReadForbidden is a read through l that, where cond holds, is of memory that the function promises not to access.
	ReadForbidden(l Lane, cond *smt.Term)
	// ReadNumber is a load of something other than a pointer, which exposes a pointer that lies there.
	ReadNumber(at memory.Access)
	// Disclosed is a pointer that gets out, whatever comes of it.
	Disclosed(l Lane, how Disclosure)
	// LimitedRange is a getelementptr with inrange, and the bytes that it allows.
	LimitedRange(allowed Touch)
	// TookLabel is a use of the address of a block.
	TookLabel(block *llvm.Block)
	// CalledModel comes before a call that has an exact meaning.
	CalledModel(call ModelledCall)
	// CalledAllocator is a call that allocates or frees a block.
	CalledAllocator(call HeapCall)
	// PrintedNothing is a call such as fputs("", %stream), which is no event but needs an open stream.
	PrintedNothing(use StreamUse)
	// ComputedFloat is a floating-point operation on one lane. It returns the result, which may be another if the operation is loose.
	ComputedFloat(use FloatUse) *smt.Term
	// RaisedFloat is one that may raise an exception or set errno.
	RaisedFloat(e FloatEffect)
}

// Policy says what a run does where the encoding cannot be exact.
type Policy struct {
	// Unroll is how often a loop's back edge may be taken. An iteration whose
	// test is constant does not count, until FreeSteps instructions have been executed.
	Unroll, FreeSteps int
	// FindsHangs ends the paths on which a loop gets back to a state that it has been in.
	FindsHangs bool
	// SkipsIterations says that the environment may start an iteration from an
	// arbitrary state, so that the record does not show all that came before.
	SkipsIterations bool
	// NotesLicences adds an approximation wherever the function may do more than is encoded, as under fadd reassoc.
	NotesLicences bool
	// Folds lets an operation give what a compiler may fold it to, such as %x for pow(%x, 1.0).
	Folds bool
	// TrustsCallees takes allocsize, an allocator's align and the C standard to be true of a callee's result.
	TrustsCallees bool
	// ExcusesMisses makes it poison, rather than an argument of the event, that a volatile access misses its object.
	ExcusesMisses bool
	// OverApproximates takes the reading with more undefined behaviour and poison where
	// there are two, and marks as unmodelled the paths on which neither is sure to be enough.
	OverApproximates bool
}

// alone is the environment and the observer of a run that is related to no other.
type alone struct{ r *Run }

func (e alone) Call(c *Interaction) []Option                         { return e.r.AnyOutcome(c) }
func (e alone) Hides(*Interaction, *smt.Term, llvm.ModRef) *smt.Term { return e.r.B.False() }
func (alone) ExcusesHang(*Interaction, *smt.Term) bool               { return false }
func (alone) CanAssume(*smt.Term) bool                               { return true }
func (e alone) TrustsAllocKind(call *llvm.Instr) bool                { return OnlyAllocate(CallsLike(e.r.Fn, call)) }
func (alone) KeepsCalls(*llvm.Instr) bool                            { return false }
func (e alone) Object(in *llvm.Instr) *Object                        { return e.r.NewObject(in.Typ) }
func (alone) Locate(made *Object, _ *Allocation) *smt.Term           { return made.Place }
func (e alone) RunLoop(u Unit)                                       { e.r.UnrollLoop(u) }
func (alone) Join(merged Arrival, _ []Arrival) Arrival               { return merged }
func (alone) Computed(_ llvm.Value, result Value) Value              { return result }
func (alone) Bind(_ *llvm.Instr, result Value) Value                 { return result }

func (e alone) Grant(made *Object, size, tooLarge *smt.Term, _ bool) (fails, granted *smt.Term) {
	return e.r.B.Or(made.Fails, tooLarge), size
}

func (alone) Evaluating(*llvm.Instr)        {}
func (alone) Accessed(Lane, *smt.Term)      {}
func (alone) ReadForbidden(Lane, *smt.Term) {}
func (alone) ReadNumber(memory.Access)      {}
func (alone) Disclosed(Lane, Disclosure)    {}
func (alone) LimitedRange(Touch)            {}
func (alone) TookLabel(*llvm.Block)         {}
func (alone) CalledModel(ModelledCall)      {}
func (alone) CalledAllocator(HeapCall)      {}
func (alone) PrintedNothing(StreamUse)      {}
func (alone) RaisedFloat(FloatEffect)       {}

func (alone) ComputedFloat(use FloatUse) *smt.Term { return use.Result }
