package assay

import (
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/transforms"
)

// This file names the types of other packages that the API hands out. A caller
// who uses these names is not affected when a type moves to another package.

// Input text, and the errors in it.
type (
	// Source is the text of one input file.
	Source = ir.Source
	// Pos is a line and a column in a [Source].
	Pos = ir.Pos
	// Diagnostic is an error at a place in a file.
	Diagnostic = ir.Diagnostic
	// Note points at a second place that a [Diagnostic] involves.
	Note = ir.Note
)

// The evidence in a [Result].
type (
	// Step names a method of the prover. Print it, but do not rely on its value.
	Step = proofs.Step
	// Invariant is what holds at one cut point of a loop.
	Invariant = semantics.Invariant
	// Counterexample is an input on which the target does not refine the source, with both runs.
	Counterexample = semantics.Counterexample
	// Binding is a named value, spelled as its language spells it.
	Binding = semantics.Binding
	// TraceStep is one executed instruction of a [Trace].
	TraceStep = semantics.Step
	// Table is evidence that does not fit a [Trace].
	Table = semantics.Table
	// TableKind says what the rows of a [Table] stand for.
	TableKind = semantics.TableKind
	// Row is one line of a [Table].
	Row = semantics.Row
	// Machine is a [Counterexample] as hardware can repeat it.
	Machine = semantics.Machine
	// Spot is the place in a [Machine] that differs on exit.
	Spot = semantics.Spot
)

// The kinds of table.
const (
	MemoryTable   = semantics.MemoryTable   // a row per range of bytes in an object
	TimelineTable = semantics.TimelineTable // a row per event, with reference counts
	LaneTable     = semantics.LaneTable     // a row per vector lane
	RouteTable    = semantics.RouteTable    // a row per hop of an escaping pointer
)

// The parts of an [Escape].
type (
	// PointerKind says where a pointer comes from.
	PointerKind = escape.Kind
	// Captures says what may be captured through the returned value, and what in any other way.
	Captures = llvm.Captures
	// CaptureSet is a set of the components of a pointer, as "captures(...)" lists them.
	CaptureSet = llvm.CaptureSet
	// Finding is a component that is captured, with a witness, or that may be, with a reason.
	Finding = escape.Finding
	// Component is one thing that may be captured. Print it, but do not rely on its value.
	Component = escape.Component
)

// The kinds of pointer.
const (
	ArgumentPointer  = escape.Argument
	AllocatedPointer = escape.Allocation
	LoadedPointer    = escape.Loaded // it lay in memory, and is named by its load
)

// The members of a [CaptureSet]. CaptureAddress includes CaptureAddressIsNull,
// and CaptureProvenance includes CaptureReadProvenance.
const (
	CaptureNone           = llvm.CaptureNone
	CaptureAddressIsNull  = llvm.CaptureAddressIsNull
	CaptureAddress        = llvm.CaptureAddress
	CaptureReadProvenance = llvm.CaptureReadProvenance
	CaptureProvenance     = llvm.CaptureProvenance
	CaptureAll            = llvm.CaptureAll
)

// Pass is a transform for [Checker.Transform]. [transforms.Lookup] and [transforms.All]
// return assay's own. The fields that hold its code work on assay's IR, which changes freely.
type Pass = transforms.Pass
