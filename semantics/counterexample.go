package semantics

import "github.com/assay-tv/assay/ir"

// Counterexample is a failure as people read it, in any language.
type Counterexample struct {
	Failure        string    // in plain words; if empty, the failed obligation's
	Inputs         []Binding // arguments, and whatever else fixes the run
	Source, Target Trace
	Tables         []Table
	Notes          []string
	Machine        *Machine // set if hardware can repeat the run
}

// Binding is a named value, spelled as the language spells it.
type Binding struct {
	Name, Type, Value string
}

// Trace is one run of one function.
type Trace struct {
	File, Function string
	Steps          []Step
	Outcome        string  // such as "returns i8 3" or "undefined behaviour: division by zero"
	Undefined      bool    // the run ends in undefined behaviour
	Tables         []Table // of a run on its own; a counterexample has its own
}

// Step is one executed instruction.
type Step struct {
	Pos   ir.Pos
	Block string // label of the block that holds it
	Text  string
	Value string // its result or effect; may be empty
	Parts bool   // here the two runs part
}

// TableKind tells a report how to draw a table.
type TableKind uint8

// The kinds of table.
const (
	MemoryTable   TableKind = iota // a row per range of bytes in an object
	TimelineTable                  // a row per event, with reference counts
	LaneTable                      // a row per vector lane
	RouteTable                     // a row per hop of an escaping pointer
)

// Table is evidence that does not fit a trace.
type Table struct {
	Kind   TableKind
	Title  string
	Header []string
	Rows   []Row
}

// Row is one line of a Table.
type Row struct {
	Cells  []string
	Marked bool // the row that shows the failure
}
