// Package report holds results as plain data, and writes them in each format.
// The JSON form loses nothing, so any format can be made from it later.
package report

import (
	"fmt"
	"strings"
)

// Version is the version of the JSON form.
const Version = 1

// StandardInput is the name of a file that was read from there, and whose own name is not known.
const StandardInput = "<stdin>"

// IsStream reports whether a name stands for standard input or a pipe, and so says nothing of what was read.
func IsStream(name string) bool {
	return name == StandardInput || name == "-" || name == "/dev/stdin" || strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/self/fd/")
}

// An Input starts with one of these.
const (
	InputByContent = "sha256:" // then the start of a digest of a stream
	InputByName    = "name:"   // then the name that a saved log gives the unit
)

// Report is the outcome of one run.
type Report struct {
	Version int      `json:"version"`
	Results []Result `json:"results"`
	// Functions is worked out from the rest when a report on the steps of a compiler is written.
	Functions *Functions `json:"functions,omitempty"`
	// Errors are the inputs that could not be read, and the like.
	Errors []Diagnostic `json:"errors,omitempty"`
	// Skipped counts, by reason, what was seen but has no result.
	Skipped map[string]int `json:"skipped,omitempty"`
	// Unchecked names what Skipped counts. Reports of the first release have only the counts.
	Unchecked []Unchecked `json:"unchecked,omitempty"`
	// Partial says that only some functions or passes were asked for.
	Partial bool `json:"partial,omitempty"`
	// Base leads from the folder of the report's file to the one from which its paths start.
	Base string `json:"base,omitempty"`
	// Interrupted says that a signal cut the run short.
	Interrupted bool `json:"interrupted,omitempty"`
	// Stale lists the entries of the baseline that no longer fail.
	Stale []Entry `json:"stale,omitempty"`
	// Shard is set if the results are one part of a job.
	Shard *Shard `json:"shard,omitempty"`
	// Module is the output of "opt", when it has no other place to go.
	Module string `json:"module,omitempty"`
}

// Shard says which part of a job a report holds.
type Shard struct {
	Index int    `json:"index"` // from 1
	Count int    `json:"count"`
	Job   string `json:"job"`   // a digest of all the job's items and options
	Total int    `json:"total"` // the number of results in the whole job
	// Positions gives the place of each result among those of the whole job.
	Positions []int `json:"positions"`
	// ByFile says that the job was divided by compilation. Total then counts those, and a position is that of a result's compilation.
	ByFile bool `json:"by_file,omitempty"`
}

// Verdict is the answer for one function.
type Verdict string

// The verdicts.
const (
	Proved      Verdict = "proved"
	Refuted     Verdict = "refuted"
	Bounded     Verdict = "bounded"
	Unknown     Verdict = "unknown"
	Unsupported Verdict = "unsupported"
	// NotChecked is no verdict of a result. It marks what is Unchecked in a baseline.
	NotChecked Verdict = "unchecked"
)

// Verdicts lists the verdicts in the order of summaries.
func Verdicts() []Verdict { return []Verdict{Proved, Refuted, Bounded, Unknown, Unsupported} }

// Question is what a verdict answers.
type Question string

// The questions.
const (
	Refinement  Question = ""
	Equivalence Question = "equivalence" // each side refines the other
	Validity    Question = "validity"    // the function keeps the rules of its IR
)

// Result is what was found about one function.
type Result struct {
	Function string   `json:"function"`
	Verdict  Verdict  `json:"verdict"`
	Pass     string   `json:"pass,omitempty"`
	Language string   `json:"language,omitempty"`
	Question Question `json:"question,omitempty"`
	// Symbol says that the result is about what Function names, apart from any body that it has.
	Symbol bool `json:"symbol,omitempty"`
	// File holds the source function; TargetFile and TargetFunction are set where they differ.
	File           string `json:"file,omitempty"`
	TargetFile     string `json:"target_file,omitempty"`
	TargetFunction string `json:"target_function,omitempty"`
	// Input is set if File is no path from the working folder, or may not be. It tells this input from others.
	Input string `json:"input,omitempty"`
	// Unit is what the module calls its source file, where that is not File.
	Unit string `json:"unit,omitempty"`
	ExactNames

	Step           string          `json:"step,omitempty"`
	Reason         string          `json:"reason,omitempty"`
	Hint           string          `json:"hint,omitempty"`
	Location       Location        `json:"location,omitzero"`
	Counterexample *Counterexample `json:"counterexample,omitempty"`
	Diagnostics    []Diagnostic    `json:"diagnostics,omitempty"`
	Invariants     []Invariant     `json:"invariants,omitempty"`
	Vacuous        bool            `json:"vacuous,omitempty"`
	Reversed       bool            `json:"reversed,omitempty"`
	LeftOut        bool            `json:"left_out,omitempty"`
	CrossCheck     string          `json:"cross_check,omitempty"`
	Repro          string          `json:"repro,omitempty"`
	Saved          *Saved          `json:"saved,omitempty"`
	Cached         bool            `json:"cached,omitempty"`
	// Trusts is set on every proof of a pair. It names what that rests on besides formulas.
	Trusts []string `json:"trusts,omitzero"`
	Proof  *Proof   `json:"proof,omitempty"`
	// KnownIssue names the open flaws of LLVM that explain a refutation, with commas between them, and Upstream links to
	// their reports. Allowed says that the refutation does not fail the run for that reason.
	KnownIssue string   `json:"known_issue,omitempty"`
	Upstream   []string `json:"upstream,omitempty"`
	Allowed    bool     `json:"allowed,omitempty"`
	// NoSolver says that the function stayed undecided with no solver installed. It then always fails the run.
	NoSolver bool `json:"no_solver,omitempty"`
	// Fails says that the result fails the run, and Known that it would but for the baseline.
	Fails   bool    `json:"fails,omitempty"`
	Known   bool    `json:"known,omitempty"`
	Seconds float64 `json:"time"`
}

// Saved names the files that hold one step of a compiler.
type Saved struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

// Location is a place in a file. Lines and columns count from 1; 0 means none.
type Location struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (l Location) String() string {
	if l.Line == 0 {
		return l.File
	}
	return fmt.Sprintf("%s:%d:%d", l.File, l.Line, max(l.Column, 1))
}

// Diagnostic is a fault in an input.
type Diagnostic struct {
	Message  string   `json:"message"`
	Location Location `json:"location,omitzero"`
	// Rendered is the message with its source line, caret, notes and hint.
	Rendered string `json:"rendered,omitempty"`
}

// Invariant is what holds at the head of a loop.
type Invariant struct {
	Cut   string   `json:"cut"`
	Facts []string `json:"facts"`
}

// Counterexample is a run that shows a failure.
type Counterexample struct {
	Failure string    `json:"failure"`
	Inputs  []Binding `json:"inputs,omitempty"`
	Source  Trace     `json:"source"`
	Target  Trace     `json:"target"`
	Tables  []Table   `json:"tables,omitempty"`
	Notes   []string  `json:"notes,omitempty"`
}

// Binding is a named value.
type Binding struct {
	Name  string `json:"name"`
	Type  string `json:"type,omitempty"`
	Value string `json:"value"`
}

// Trace is one run of one function.
type Trace struct {
	File      string  `json:"file,omitempty"`
	Function  string  `json:"function,omitempty"`
	Steps     []Step  `json:"steps,omitempty"`
	Outcome   string  `json:"outcome,omitempty"`
	Undefined bool    `json:"undefined,omitempty"`
	Tables    []Table `json:"tables,omitempty"` // only from "assay run"
	// Code is the function as its file has it, from line FirstLine on.
	Code      string  `json:"code,omitempty"`
	FirstLine int     `json:"first_line,omitempty"`
	Blocks    []Block `json:"blocks,omitempty"`
}

// Step is one executed instruction.
type Step struct {
	Line  int    `json:"line,omitempty"`
	Block string `json:"block,omitempty"`
	Text  string `json:"text"`
	Value string `json:"value,omitempty"`
	Parts bool   `json:"parts,omitempty"`
}

// Block is a node of a control-flow graph.
type Block struct {
	Label string `json:"label"`
	First int    `json:"first_line"`
	Last  int    `json:"last_line"`
	Succs []int  `json:"successors,omitempty"`
}

// TableKind says how a table is best drawn.
type TableKind string

// The kinds of table.
const (
	MemoryTable   TableKind = "memory"
	TimelineTable TableKind = "timeline"
	LaneTable     TableKind = "lanes"
	RouteTable    TableKind = "route"
)

// Table is evidence that does not fit a trace.
type Table struct {
	Kind   TableKind `json:"kind"`
	Title  string    `json:"title"`
	Header []string  `json:"header,omitempty"`
	Rows   []Row     `json:"rows,omitempty"`
}

// Row is one line of a table.
type Row struct {
	Cells  []string `json:"cells,omitempty"`
	Marked bool     `json:"marked,omitempty"`
}

// Count returns how many results have a verdict.
func (r *Report) Count(v Verdict) (n int) {
	for i := range r.Results {
		if r.Results[i].Verdict == v {
			n++
		}
	}
	return n
}

// Summary returns the counts in words, as in "3 proved, 1 refuted".
func (r *Report) Summary() string {
	var parts []string
	for _, v := range Verdicts() {
		if n := r.Count(v); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, v))
		}
	}
	if len(parts) == 0 {
		parts = append(parts, "nothing checked")
	}
	if n := r.failingUnchecked(); n > 0 {
		parts = append(parts, fmt.Sprintf("%d not checked", n))
	}
	return strings.Join(parts, ", ")
}

// Title names the function, and the pass if there is one.
func (r *Result) Title() string {
	title := "@" + r.Function
	if r.Symbol {
		title += " (symbol)"
	}
	if r.Pass != "" {
		title += " after " + r.Pass
	}
	if r.Reversed {
		title += " (sides exchanged)"
	}
	return title
}
