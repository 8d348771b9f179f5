package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"

	"github.com/assay-tv/assay"
)

// Text writes results for people to read.
type Text struct {
	Color   bool
	Verbose bool // also the deciding step, the time and the invariants
	Quiet   bool // nothing about what was proved
}

// Write writes a whole report.
func (t Text) Write(w io.Writer, r *Report) error {
	var out strings.Builder
	for i := range r.Results {
		out.WriteString(t.Result(&r.Results[i]))
	}
	for _, e := range r.Errors {
		out.WriteString(e.Text())
	}
	_, err := io.WriteString(w, out.String()+t.Summary(r))
	return err
}

// Printable escapes what would steer a terminal or break a line, and the "##[" with which
// a command to a CI runner may start anywhere in a line.
func Printable(s string) string {
	s = strings.ReplaceAll(s, "##[", `##\x5b`)
	if !strings.ContainsFunc(s, unprintable) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unprintable(r) {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteRune(r)
		}
		s = s[size:]
	}
	return out.String()
}

func unprintable(r rune) bool {
	return r != '\t' && !unicode.IsGraphic(r) || r == utf8.RuneError
}

// indented is Printable for text of several lines, each of which it indents.
func indented(indent, s string) string {
	var out strings.Builder
	for line := range strings.Lines(s) {
		out.WriteString(indent + Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

// Text returns the diagnostic as lines for a terminal.
func (d Diagnostic) Text() string {
	if d.Rendered == "" {
		return Printable(d.Message) + "\n"
	}
	// A name in the message may hold a line break, which is not one of the excerpt's.
	return indented("", strings.Replace(d.Rendered, d.Message, Printable(d.Message), 1))
}

func (t Text) paint(s string, attributes ...color.Attribute) string {
	if !t.Color || s == "" {
		return s
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(s)
}

func (t Text) verdict(v Verdict) string {
	hue := color.FgYellow
	switch v {
	case Proved:
		hue = color.FgGreen
	case Refuted:
		hue = color.FgRed
	}
	return t.paint(string(v), hue, color.Bold)
}

// Result returns the lines for one result.
func (t Text) Result(r *Result) string {
	if t.Quiet && r.Verdict == Proved {
		return ""
	}
	var out strings.Builder
	if r.Location.File != "" {
		out.WriteString(Printable(r.Location.String()) + ": ")
	}
	out.WriteString(t.verdict(r.Verdict) + ": " + t.paint(Printable(r.Title()), color.Bold))
	if r.Reason != "" {
		out.WriteString(": " + Printable(r.Reason))
	}
	if remarks := t.remarks(r); len(remarks) > 0 {
		out.WriteString(t.paint(" ("+strings.Join(remarks, ", ")+")", color.Faint))
	}
	if (r.Known || r.Allowed) && !t.Verbose {
		return out.String() + "\n"
	}
	return out.String() + "\n" + t.Details(r)
}

func (t Text) remarks(r *Result) []string {
	var remarks []string
	if r.Vacuous {
		remarks = append(remarks, "vacuous: the source is undefined on every input")
	}
	if r.LeftOut {
		remarks = append(remarks, "change left out")
	}
	if r.KnownIssue != "" {
		remarks = append(remarks, r.IssueRemark())
	}
	if r.Known {
		remarks = append(remarks, "known")
	}
	switch assay.CrossCheck(r.CrossCheck) {
	case assay.Confirmed:
		remarks = append(remarks, "confirmed by the second solver")
	case assay.Unconfirmed:
		remarks = append(remarks, "the second solver gave no answer")
	case assay.Unseen:
		remarks = append(remarks, "no second opinion: the proof is not all formulas")
	}
	if r.NoSolver {
		remarks = append(remarks, "no solver is installed")
	}
	if t.Verbose {
		if r.Cached {
			remarks = append(remarks, "cached")
		}
		if r.Step != "" {
			remarks = append(remarks, "by "+Printable(r.Step))
		}
		remarks = append(remarks, fmt.Sprintf("%.1f ms", 1000*r.Seconds))
	}
	return remarks
}

// Details returns the lines that follow a result's first.
func (t Text) Details(r *Result) string {
	var out strings.Builder
	for i, d := range r.Diagnostics {
		text := d.Text()
		if i == 0 && d.Location == r.Location && strings.HasSuffix(r.Reason, d.Message) {
			_, text, _ = strings.Cut(text, "\n") // the result's own line has said it
		}
		out.WriteString(indented("  ", text))
	}
	if r.Hint != "" {
		out.WriteString(indented("  ", "hint: "+r.Hint))
	}
	out.WriteString(indented("  ", r.issueNotes()))
	if t.Verbose && r.Proof != nil {
		out.WriteString(indented("  ", r.Proof.lines()))
	}
	if t.Verbose {
		for _, i := range r.Invariants {
			out.WriteString("  invariant at " + Printable(i.Cut) + ":\n")
			for _, fact := range i.Facts {
				out.WriteString("    " + Printable(fact) + "\n")
			}
		}
	}
	if r.Saved != nil {
		out.WriteString("  saved as " + Printable(r.Saved.Before) + " and " + Printable(r.Saved.After) + "\n")
	}
	if r.Repro != "" {
		out.WriteString("  to reproduce: " + Printable(r.Repro) + "\n")
	}
	if r.Counterexample != nil {
		out.WriteString(t.Counterexample(r.Counterexample))
	}
	return out.String()
}

// Counterexample returns the inputs, the two runs, the tables and the notes.
func (t Text) Counterexample(c *Counterexample) string {
	var sections []string
	if len(c.Inputs) > 0 {
		inputs := t.heading("Input")
		for _, b := range c.Inputs {
			inputs += "    " + Printable(strings.TrimSpace(b.Type+" "+b.Name)+" = "+b.Value) + "\n"
		}
		sections = append(sections, inputs)
	}
	for i, trace := range []*Trace{&c.Source, &c.Target} {
		if len(trace.Steps) > 0 || trace.Outcome != "" {
			title := fmt.Sprintf("%s @%s (%s)", []string{"Source", "Target"}[i], trace.Function, trace.File)
			sections = append(sections, t.heading(title)+t.Trace(trace))
		}
	}
	for _, table := range c.Tables {
		sections = append(sections, t.heading(table.Title)+t.table(table))
	}
	for _, note := range c.Notes {
		sections = append(sections, "  note: "+Printable(note)+"\n")
	}
	return "\n" + strings.Join(sections, "\n") + "\n"
}

func (t Text) heading(s string) string { return "  " + t.paint(Printable(s), color.Bold) + "\n" }

// alignUpTo is the widest instruction after which values still line up.
const alignUpTo = 64

// Trace returns the executed instructions with their values, the outcome and the tables.
func (t Text) Trace(trace *Trace) string {
	width, digits, branches := 0, 3, false
	for _, s := range trace.Steps {
		if n := utf8.RuneCountInString(Printable(s.Text)); n <= alignUpTo && s.Value != "" {
			width = max(width, n)
		}
		digits = max(digits, len(strconv.Itoa(s.Line)))
		branches = branches || s.Block != trace.Steps[0].Block
	}
	var out strings.Builder
	for i, s := range trace.Steps {
		if branches && s.Block != "" && (i == 0 || s.Block != trace.Steps[i-1].Block) {
			fmt.Fprintf(&out, "    %*s %s\n", digits, "", t.paint(Printable(s.Block)+":", color.Faint))
		}
		number, text := "", Printable(s.Text)
		if s.Line > 0 {
			number = strconv.Itoa(s.Line)
		}
		if s.Value != "" {
			text = fmt.Sprintf("%-*s  ; %s", width, text, Printable(s.Value))
		}
		if s.Parts {
			out.WriteString(t.paint(fmt.Sprintf("  > %*s   %s  <- the runs part here", digits, number, text), color.FgRed) + "\n")
		} else {
			out.WriteString(t.paint(fmt.Sprintf("    %*s", digits, number), color.Faint) + "   " + text + "\n")
		}
	}
	if trace.Outcome != "" {
		out.WriteString("    " + t.paint(Printable(trace.Outcome), color.Bold) + "\n")
	}
	for _, table := range trace.Tables {
		out.WriteString("\n" + t.heading(table.Title) + t.table(table))
	}
	return out.String()
}

func (t Text) table(table Table) string {
	rows := table.Rows
	if len(table.Header) > 0 {
		rows = append([]Row{{Cells: table.Header}}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(Printable(cell)))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row.Cells {
			fmt.Fprintf(&line, "%-*s  ", widths[i], Printable(cell))
		}
		if text := strings.TrimRight(line.String(), " "); row.Marked {
			out.WriteString(t.paint("  > "+text, color.FgRed) + "\n")
		} else {
			out.WriteString("    " + text + "\n")
		}
	}
	return out.String()
}

// Summary returns the closing lines of a report.
func (t Text) Summary(r *Report) string {
	var out strings.Builder
	most := namesInBrief
	if t.Verbose {
		most = 0
	}
	for _, gap := range r.Gaps() {
		out.WriteString(gap.Title() + "\n" + indented("  ", gap.Names(most)))
	}
	if r.failingUnchecked() > 0 {
		out.WriteString("hint: what was not checked fails the run; ask for less, record it in a baseline, or give --fail-on unknown\n")
	}
	for _, e := range r.Stale {
		out.WriteString(Printable(e.StaleNotice()) + "\n")
	}
	summary, known, vacuous := r.Summary(), 0, 0
	for i := range r.Results {
		if r.Results[i].Vacuous {
			vacuous++
		}
		if r.Results[i].Known {
			known++
		}
	}
	for _, u := range r.Unchecked {
		if u.Known {
			known++
		}
	}
	if vacuous > 0 {
		summary += fmt.Sprintf("; %d vacuous", vacuous)
	}
	summary += r.issueSummary()
	if known > 0 {
		summary += fmt.Sprintf("; %d known from the baseline", known)
	}
	if r.Shard != nil {
		summary += fmt.Sprintf("; shard %d/%d", r.Shard.Index, r.Shard.Count)
	}
	if len(r.Errors) > 0 {
		summary += "; incomplete because of an error"
	}
	if r.Interrupted {
		summary += "; interrupted, so the rest was not checked"
	}
	if lead := r.Lead(); lead != "" {
		out.WriteString(t.paint(lead, color.Bold) + "\n")
	}
	return out.String() + t.paint(summary, color.Bold) + "\n"
}
