package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/assay-tv/assay"
)

// Escapes is the outcome of "assay escape".
type Escapes struct {
	Version     int          `json:"version"`
	Results     []Escape     `json:"results"`
	Errors      []Diagnostic `json:"errors,omitempty"`
	Interrupted bool         `json:"interrupted,omitempty"`
}

// Escape is what a function lets out of one pointer.
type Escape struct {
	Function string   `json:"function"`
	Pointer  string   `json:"pointer"`
	Kind     string   `json:"kind"`
	Location Location `json:"location"`
	Capture
	// Compared is the answer under the other rule set.
	Compared *Capture `json:"compared,omitempty"`
}

// Capture is the answer under one rule set.
type Capture struct {
	Rules      string      `json:"rules"`
	Captures   string      `json:"captures"`
	Components []Component `json:"components,omitempty"`
	Declared   string      `json:"declared,omitempty"`
	Attribute  string      `json:"attribute,omitempty"` // how Declared stands to Captures
}

// Component is something that is captured, with its witness, or that is undecided, with the reason.
type Component struct {
	Component string          `json:"component"`
	Witness   *Counterexample `json:"witness,omitempty"`
	Undecided bool            `json:"undecided,omitempty"`
	Bounded   bool            `json:"bounded,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	Hint      string          `json:"hint,omitempty"`
	Suspect   string          `json:"suspect,omitempty"` // an instruction that may capture what is undecided, after its line
}

// FromEscape converts an answer under the named rules.
func FromEscape(e assay.Escape, rules string) Escape {
	out := Escape{Function: e.Function.Name(), Pointer: e.Pointer, Kind: string(e.Kind), Location: FromPlace(e.Where),
		Capture: Capture{Rules: rules, Captures: e.Captures.String(), Attribute: string(e.Judgement)}}
	if e.Declared != nil {
		out.Declared = e.Declared.String()
	}
	for _, f := range e.Findings {
		c := Component{Component: f.Component.String(), Undecided: f.Witness == nil, Bounded: f.Bounded, Reason: f.Undecided, Hint: f.Hint}
		if f.Witness != nil {
			c.Witness = FromCounterexample(f.Witness)
		}
		if f.Suspect != nil {
			c.Suspect = fmt.Sprintf("line %d: %s", f.Suspect.Pos.Line, strings.Join(strings.Fields(f.Suspect.String()), " "))
		}
		out.Components = append(out.Components, c)
	}
	return out
}

// summary is Captures, marked if that is only an upper bound.
func (c *Capture) summary() string {
	for _, part := range c.Components {
		if part.Undecided {
			return c.Captures + " (undecided)"
		}
	}
	return c.Captures
}

func (e *Escape) title() string {
	return Printable(fmt.Sprintf("%s in %s", e.Pointer, (&Result{Function: e.Function}).Title()))
}

// Escape describes one pointer, with a witness for each component.
func (t Text) Escape(e *Escape) string {
	var w strings.Builder
	fmt.Fprintf(&w, "%s: %s %s: captures %s\n", Printable(e.Location.String()), e.Kind, e.title(), e.summary())
	w.WriteString(attributeRemark(&e.Capture))
	for i := 0; i < len(e.Components) && !t.Quiet; i++ {
		c := e.Components[i]
		names, text := c.Component, t.component(c)
		// One witness often serves for the address and the provenance.
		for ; i+1 < len(e.Components) && t.component(e.Components[i+1]) == text; i++ {
			names = e.Components[i+1].Component + ", " + names
		}
		w.WriteString("  " + names + ": " + text)
	}
	return w.String()
}

func attributeRemark(c *Capture) string {
	remark := map[assay.Judgement]string{
		assay.FalseAttribute:     "  error: the declared captures(%s) is false\n",
		assay.WeakAttribute:      "  note: the declared captures(%s) is weaker than it could be\n",
		assay.UndecidedAttribute: "  note: the declared captures(%s) is neither proved nor refuted\n",
	}[assay.Judgement(c.Attribute)]
	if remark == "" {
		return ""
	}
	return fmt.Sprintf(remark, c.Declared)
}

func (t Text) component(c Component) string {
	if c.Witness == nil {
		text := "undecided: " + Printable(c.Reason) + "\n"
		if c.Suspect != "" {
			text += "    perhaps at " + Printable(c.Suspect) + "\n"
		}
		if c.Hint != "" {
			text += "    hint: " + Printable(c.Hint) + "\n"
		}
		return text
	}
	var w strings.Builder
	_, how, _ := strings.Cut(c.Witness.Failure, " is captured: ")
	w.WriteString(Printable(cmp.Or(how, c.Witness.Failure)) + "\n")
	if t.Verbose {
		return w.String() + t.Counterexample(c.Witness)
	}
	for _, table := range c.Witness.Tables {
		for _, row := range table.Rows {
			form := "    line %s: %s\n"
			if table.Header[0] == "address" {
				form = "    at %s it %s\n"
			}
			fmt.Fprintf(&w, form, Printable(row.Cells[0]), Printable(row.Cells[1]))
		}
	}
	return w.String()
}

// ComparedEscapes shows both rule sets side by side.
func (t Text) ComparedEscapes(all []Escape) string {
	if len(all) == 0 {
		return ""
	}
	var w strings.Builder
	table := tabwriter.NewWriter(&w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "pointer\t%s\t%s\n", all[0].Rules, all[0].Compared.Rules)
	cell := func(c *Capture) string {
		if c.Attribute == string(assay.FalseAttribute) {
			return c.summary() + " (the attribute is false)"
		}
		return c.summary()
	}
	for i := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\n", all[i].title(), cell(&all[i].Capture), cell(all[i].Compared))
	}
	table.Flush()
	return w.String()
}
