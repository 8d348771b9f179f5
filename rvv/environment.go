// Package rvv runs one function of RISC-V Machine IR symbolically, vector pseudos
// included, and checks that a function is well formed.
//
// [NewCode] prepares a function, and [NewWorld] makes the core and the inputs.
// [Machine.Run] then follows all paths at once, and leaves in the [Machine] its
// exits, its memory accesses and its UB condition. A machine without an
// [Environment] is exact: memory holds bytes, loops are unrolled, and an operation
// across lanes needs a fixed VLEN. A machine with one leaves these to it, and its
// owner takes it through the blocks with [Machine.Enter] and [Machine.RunBlock].
package rvv

import (
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// Environment stands for all that a [Machine] does not compute lane by lane. The
// machine reports each effect to it, and goes on with the symbols that it returns.
// Arithmetic on floats is then uninterpreted too. A method may end the run with [Abort].
type Environment interface {
	// Event reports an effect other than a load or a store, such as `PseudoCALL @f`.
	// The results of the effect are symbols that are named after what it returns.
	Event(m *Machine, f Footprint, kind EventKind) string
	// Access reports a load or a store, and returns a name for the content of memory after it.
	Access(m *Machine, a *Access) string
	// StoreWidth picks the lane width for a whole-register store such as `VS1R_V`, which stores the same bytes at any.
	StoreWidth(m *Machine, natural int) int
	// FirstFault returns how many lanes a fault-only-first load such as `PseudoVLE8FF_V_M1` reads.
	FirstFault(m *Machine, a *Access) lanes.Datum
	// Summarize returns the results, by name, of an operation across lanes such as `PseudoVREDSUM_VS_M1_E32`.
	Summarize(m *Machine, f Footprint) func(result string, width int, args ...*smt.Term) *smt.Term
	// NameUndefined returns the name of the symbol for an undefined value, given the one that the machine proposes.
	NameUndefined(m *Machine, name string) string
	// ChooseAgnostic may fix the agnostic lanes and the undefined passthru of a pseudo before it runs.
	ChooseAgnostic(m *Machine, op *Operation)
}

// Footprint is all that an effect, or the result of a cross-lane operation, depends on.
type Footprint struct {
	Name    string // the operation, with all of it that is not a value
	Scalars []lanes.Datum
	Lane    func(k *smt.Term) (enabled lanes.Datum, inputs []lanes.Datum) // may be nil
	// Prefix, if set, says that a lane of the result depends on no later lane, and how many there are.
	Prefix  *smt.Term
	Classes []RegisterSet // of an opaque instruction's virtual registers
	Access  *Access       // set for a store or a volatile load
	Ignored bool          // it tells later passes to ignore its exceptions
}

// EventKind says how much an effect may do.
type EventKind uint8

const (
	FlagsEvent  EventKind = iota // sets fflags
	MemoryEvent                  // a store or a volatile access
	OpaqueEvent                  // anything, even never returning
)
