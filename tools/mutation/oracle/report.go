package oracle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/aymanbagabas/go-udiff"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/atomicfile"
)

// Report is what a campaign found.
type Report struct {
	Steps int
	// PassedOver counts the steps that were not mutated, by the reason.
	PassedOver map[string]int
	Total      Counts
	Kinds      map[string]*Counts
	// Forms counts the mutants by how they were read, each with the verdict of that reading.
	Forms  map[string]*Counts
	Misses []Trial
}

// Counts is a row of the table.
type Counts struct {
	Mutants int
	// Every proved mutant is built and run, and Misses of them were wrong.
	Proved, Misses int
	// Of the refuted mutants, RefutedJudged were built and run, and RefutedWrong were seen to be wrong.
	Refuted, RefutedJudged, RefutedWrong int
}

func newReport() *Report {
	return &Report{PassedOver: map[string]int{}, Kinds: map[string]*Counts{}, Forms: map[string]*Counts{}}
}

// add counts the trials of a step, and returns the misses among them.
func (r *Report) add(o outcome) (misses []Trial) {
	r.Steps++
	if o.passedOver != "" {
		r.PassedOver[o.passedOver]++
	}
	for _, t := range o.trials {
		r.Total.add(t, t.Verdict)
		rowOf(r.Kinds, t.Mutant.Kind).add(t, t.Verdict)
		for _, reading := range t.Readings {
			rowOf(r.Forms, reading.Form).add(t, reading.Verdict)
		}
		if t.IsMiss() {
			t.Number = r.Total.Mutants
			misses = append(misses, t)
		}
	}
	r.Misses = append(r.Misses, misses...)
	return misses
}

func rowOf(table map[string]*Counts, name string) *Counts {
	if table[name] == nil {
		table[name] = &Counts{}
	}
	return table[name]
}

func (c *Counts) add(t Trial, verdict assay.Verdict) {
	c.Mutants++
	switch verdict {
	case assay.Proved:
		c.Proved++
		if t.Fault != nil {
			c.Misses++
		}
	case assay.Refuted:
		c.Refuted++
		if t.Judged {
			c.RefutedJudged++
		}
		if t.Fault != nil {
			c.RefutedWrong++
		}
	}
}

// String prints the table.
func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d steps\n", r.Steps)
	for _, reason := range slices.Sorted(maps.Keys(r.PassedOver)) {
		fmt.Fprintf(&text, "%d passed over: %s\n", r.PassedOver[reason], reason)
	}
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nkind\tmutants\tundecided\trefuted\t(run\tseen wrong)\tproved and run\tmisses")
	row := func(name string, c Counts) {
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", name, c.Mutants, c.Mutants-c.Proved-c.Refuted,
			c.Refuted, c.RefutedJudged, c.RefutedWrong, c.Proved, c.Misses)
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Kinds)) {
		row(kind, *r.Kinds[kind])
	}
	row("all", r.Total)
	for _, form := range slices.Sorted(maps.Keys(r.Forms)) {
		row("read as a "+form, *r.Forms[form])
	}
	w.Flush()
	return text.String()
}

// ID is the name under which a trial is saved.
func (t Trial) ID() string {
	sum := sha256.Sum256([]byte(t.Code.Name + t.Mutant.Text))
	return fmt.Sprintf("%x", sum[:5])
}

// String says in one line what was changed, and what came of it.
func (t Trial) String() string {
	text := fmt.Sprintf("mutant %d, of %s: %s in @%s", t.Number, t.Code.Name, t.Mutant.Kind, t.Mutant.Symbol)
	for _, r := range t.Readings {
		text += fmt.Sprintf(", %s as a %s", r.Verdict, r.Form)
	}
	if t.Fault != nil {
		text += fmt.Sprintf(", but %s: %s", t.Fault.Kind, t.Fault.Detail)
	}
	return text
}

// Diff shows how the mutant differs from the target of its step.
func (t Trial) Diff() string { return udiff.Unified("target", "mutant", t.Code.Target, t.Mutant.Text) }

// Save writes the source, the mutant and a note into a folder.
func (t Trial) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	stem, extension := filepath.Join(dir, t.ID()), t.Code.Language.Extension()
	return errors.Join(
		atomicfile.Write(stem+".src"+extension, []byte(t.Code.Source)),
		atomicfile.Write(stem+".tgt"+extension, []byte(t.Mutant.Text)),
		atomicfile.Write(stem+".txt", fmt.Appendf(nil, "%s\n%s", t, t.Diff())))
}
