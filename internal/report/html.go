package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/assay-tv/assay"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

// WriteHTML writes one page that needs nothing else.
func WriteHTML(w io.Writer, r *Report) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"text": Printable,
		"details": func(r Result) string {
			r.Counterexample, r.KnownIssue = nil, ""
			return Text{Verbose: true}.Details(&r)
		},
		"issues":     func(r Result) []assay.KnownIssue { return r.knownIssues() },
		"verdicts":   Verdicts,
		"sideBySide": sideBySide,
		"drawGraph":  drawGraph,
		"drawCounts": drawCounts,
		"transpose":  transpose,
		"sides":      func(c *Counterexample) []side { return []side{{"Source", c.Source}, {"Target", c.Target}} },
		"ms":         func(seconds float64) float64 { return 1000 * seconds },
		"style":      func() template.CSS { return template.CSS(pageCSS) },
		"script":     func() template.JS { return template.JS(pageJS) },
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	return page.Execute(w, newPage(r))
}

// page is a report in the order in which it is shown.
type page struct {
	*Report
	Sorted []Result // the worst first
	Passes []string
}

type side struct {
	Name string
	Trace
}

func newPage(r *Report) page {
	p := page{Report: r, Sorted: slices.Clone(r.Results)}
	order := []Verdict{Refuted, Unknown, Unsupported, Bounded, Proved}
	slices.SortStableFunc(p.Sorted, func(a, b Result) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	for i := range r.Results {
		if pass := r.Results[i].Pass; pass != "" {
			p.Passes = append(p.Passes, pass)
		}
	}
	slices.Sort(p.Passes)
	p.Passes = slices.Compact(p.Passes)
	return p
}

// codeLine is one side of a row of a diff. A Number of 0 leaves it blank.
type codeLine struct {
	Number              int
	Text                string
	Changed, Ran, Parts bool
}

// sideBySide lines up the code of the two functions.
func sideBySide(c *Counterexample) [][2]codeLine {
	left, leftKeys := c.Source.codeLines()
	right, rightKeys := c.Target.codeLines()
	var rows [][2]codeLine
	i, j := 0, 0
	advance := func(endLeft, endRight int, changed bool) {
		for i < endLeft || j < endRight {
			var row [2]codeLine
			if i < endLeft {
				row[0], i = left[i], i+1
				row[0].Changed = changed
			}
			if j < endRight {
				row[1], j = right[j], j+1
				row[1].Changed = changed
			}
			rows = append(rows, row)
		}
	}
	for _, d := range lcs.DiffLines(leftKeys, rightKeys) {
		advance(d.Start, d.ReplStart, false)
		advance(d.End, d.ReplEnd, true)
	}
	advance(len(left), len(right), false)
	return rows
}

// codeLines also returns what to compare, in which spacing and the function's name do not count.
func (t *Trace) codeLines() (lines []codeLine, keys []string) {
	for text := range strings.Lines(t.Code) {
		lines = append(lines, codeLine{Number: t.FirstLine + len(lines), Text: strings.TrimSuffix(text, "\n")})
		if len(keys) == 0 {
			text = strings.Replace(text, t.Function, "", 1)
		}
		keys = append(keys, strings.Join(strings.Fields(text), " "))
	}
	for _, s := range t.Steps {
		if i := s.Line - t.FirstLine; i >= 0 && i < len(lines) {
			lines[i].Ran, lines[i].Parts = true, lines[i].Parts || s.Parts
		}
	}
	return lines, keys
}

// gridCell is a cell of a table whose rows have become columns.
type gridCell struct {
	Text   string
	Marked bool
}

// transpose gives each lane a column, as vectors are drawn.
func transpose(t Table) [][]gridCell {
	grid := make([][]gridCell, len(t.Header))
	for i, title := range t.Header {
		grid[i] = []gridCell{{Text: title}}
		for _, row := range t.Rows {
			cell := gridCell{Marked: row.Marked}
			if i < len(row.Cells) {
				cell.Text = row.Cells[i]
			}
			grid[i] = append(grid[i], cell)
		}
	}
	return grid
}
