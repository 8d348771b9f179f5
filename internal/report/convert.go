package report

import (
	"errors"
	"strings"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics"
)

// FromResult turns a result into plain data, which keeps no module alive.
func FromResult(r assay.Result) Result {
	source, target := r.Pair.Source, r.Pair.Target
	out := Result{
		Function: source.Name(), Verdict: Verdict(r.Verdict.String()), Pass: r.Pass,
		Language: string(source.Module().Language()), File: source.Module().Name(),
		Reason: r.Reason, Hint: r.Hint, Location: FromPlace(source.Place()),
		Symbol: source.IsSymbol(), Vacuous: r.Vacuous,
		Reversed: r.Reversed, LeftOut: r.LeftOut, CrossCheck: string(r.CrossCheck), Cached: r.Cached, NoSolver: r.NoSolver,
		Seconds: r.Time.Round(time.Microsecond).Seconds(),
	}
	if r.Verdict == assay.Proved && r.Proof != nil {
		out.Trusts, out.Proof = r.Proof.Trusts(), fromProof(r.Proof)
	}
	out.KnownIssue = r.KnownIssue
	for _, issue := range out.knownIssues() {
		out.Upstream = append(out.Upstream, issue.Link)
	}
	if r.Step != proofs.NoStep {
		out.Step = r.Step.String()
	}
	if target.Module() != nil && target.Module().Name() != out.File {
		out.TargetFile = target.Module().Name()
	}
	if target.Name() != out.Function {
		out.TargetFunction = target.Name()
	}
	if r.Reversed {
		source, target = target, source
	}
	if r.Counterexample != nil {
		c := FromCounterexample(r.Counterexample)
		c.Source.addCode(source)
		c.Target.addCode(target)
		out.Counterexample, out.Location = c, FromPlace(partingPlace(target, r.Counterexample.Target))
	}
	if r.Where.Pos.IsValid() {
		out.Location = FromPlace(r.Where)
	}
	for _, d := range r.Diagnostics {
		out.Diagnostics = append(out.Diagnostics, FromError(d))
	}
	for _, i := range r.Invariants {
		out.Invariants = append(out.Invariants, Invariant{i.Cut, append([]string{}, i.Facts...)})
	}
	return out
}

// partingPlace is where a counterexample is reported: where the target goes its own way.
func partingPlace(f assay.Function, t semantics.Trace) assay.Place {
	place := f.Place()
	for _, s := range t.Steps {
		if s.Parts && s.Pos.IsValid() {
			place.Pos = s.Pos
			break
		}
	}
	return place
}

// FromPlace converts a position in a file.
func FromPlace(p assay.Place) Location { return Location{p.File, int(p.Pos.Line), int(p.Pos.Col)} }

// FromError converts an error, with its place if it has one.
func FromError(err error) Diagnostic {
	var d *ir.Diagnostic
	if !errors.As(err, &d) {
		return Diagnostic{Message: err.Error()}
	}
	out := Diagnostic{Message: d.Msg, Rendered: d.Render()}
	if d.Source != nil {
		out.Location = FromPlace(assay.Place{File: d.Source.Name, Pos: d.Pos})
	}
	return out
}

// FromCounterexample converts a counterexample, without the code of its functions.
func FromCounterexample(c *semantics.Counterexample) *Counterexample {
	out := &Counterexample{Failure: c.Failure, Source: FromTrace(c.Source), Target: FromTrace(c.Target), Notes: c.Notes}
	for _, b := range c.Inputs {
		out.Inputs = append(out.Inputs, Binding(b))
	}
	out.Tables = fromTables(c.Tables)
	return out
}

func fromTables(tables []semantics.Table) (out []Table) {
	kinds := map[semantics.TableKind]TableKind{
		semantics.MemoryTable: MemoryTable, semantics.TimelineTable: TimelineTable,
		semantics.LaneTable: LaneTable, semantics.RouteTable: RouteTable,
	}
	for _, t := range tables {
		table := Table{Kind: kinds[t.Kind], Title: t.Title, Header: t.Header}
		for _, row := range t.Rows {
			table.Rows = append(table.Rows, Row(row))
		}
		out = append(out, table)
	}
	return out
}

// FromTrace converts a run, without the code of its function.
func FromTrace(t semantics.Trace) Trace {
	out := Trace{File: t.File, Function: t.Function, Outcome: t.Outcome, Undefined: t.Undefined, Tables: fromTables(t.Tables)}
	for _, s := range t.Steps {
		out.Steps = append(out.Steps, Step{int(s.Pos.Line), s.Block, s.Text, s.Value, s.Parts})
	}
	return out
}

// addCode adds the text and the graph of the function that ran.
func (t *Trace) addCode(f assay.Function) {
	t.File, t.Function, t.FirstLine = f.Module().Name(), f.Name(), int(f.Place().Pos.Line)
	last := t.FirstLine
	for _, b := range f.Blocks() {
		t.Blocks = append(t.Blocks, Block{b.Label, int(b.First), int(b.Last), b.Succs})
		last = max(last, int(b.Last))
	}
	var code strings.Builder
	n := 0
	for line := range strings.Lines(f.Module().Source().Text) {
		n++
		if n > last+1 || n > last && !strings.HasPrefix(line, "}") {
			break
		}
		if n >= t.FirstLine {
			code.WriteString(strings.TrimRight(line, "\r\n") + "\n")
		}
	}
	t.Code = code.String()
}
