package mutation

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

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/atomicfile"
	"github.com/assay-tv/assay/proofs"
)

// Report is what a campaign found.
type Report struct {
	// Cases were checked, and Mutated of them were proved quickly enough.
	Cases, Mutated int
	Total          Counts
	Kinds          map[string]*Counts
	// Skipped counts the proved mutants that were not executed, by the reason.
	Skipped map[string]int
	Ladder  map[proofs.Step]*Rung
	Misses  []Trial
}

// Counts is a row of the table.
type Counts struct {
	Mutants, Proved, Refuted int
	// Of the proved: compared on some input, proved again with the simplifier off, and confirmed by the second solver.
	Executed, Unsimplified, Confirmed int
	// Of the refuted: compared on some input, and seen to differ.
	Bitten, Caught int
	Misses         int
}

// Rung counts what became of proofs and refutations with one step off.
type Rung struct{ Same, Undecided, Flipped int }

func newReport() *Report {
	return &Report{Kinds: map[string]*Counts{}, Skipped: map[string]int{}, Ladder: map[proofs.Step]*Rung{}}
}

func (r *Report) add(t *Trial) {
	if r.Kinds[t.Mutant.Kind] == nil {
		r.Kinds[t.Mutant.Kind] = &Counts{}
	}
	r.Kinds[t.Mutant.Kind].add(t)
	r.Total.add(t)
	if t.Result.Verdict == assay.Proved && t.Run.Skipped != "" {
		r.Skipped[t.Run.Skipped]++
	}
	if t.Miss != "" {
		r.Misses = append(r.Misses, *t)
	}
}

func (c *Counts) add(t *Trial) {
	proved, refuted := t.Result.Verdict == assay.Proved, t.Result.Verdict == assay.Refuted
	ran := t.Run.Compared > 0 || t.Run.Difference != ""
	c.Mutants++
	count(&c.Proved, proved)
	count(&c.Refuted, refuted)
	count(&c.Executed, proved && ran)
	count(&c.Unsimplified, t.Unsimplified == assay.Proved)
	count(&c.Confirmed, t.Second == assay.Confirmed)
	count(&c.Bitten, refuted && ran)
	count(&c.Caught, refuted && t.Run.Difference != "")
	count(&c.Misses, t.Miss != "")
}

func count(n *int, happened bool) {
	if happened {
		*n++
	}
}

func (r *Report) addRung(step proofs.Step, with, without assay.Verdict) {
	decided := func(v assay.Verdict) bool { return v == assay.Proved || v == assay.Refuted }
	if !decided(with) {
		return
	}
	if r.Ladder[step] == nil {
		r.Ladder[step] = &Rung{}
	}
	rung := r.Ladder[step]
	count(&rung.Same, without == with)
	count(&rung.Undecided, !decided(without))
	count(&rung.Flipped, decided(without) && without != with)
}

// String prints the tables.
func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d cases, %d of them mutated\n\n", r.Cases, r.Mutated)
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "kind\tmutants\tundecided\trefuted\t(run\tcaught)\tproved\t(run\tunsimplified\tnot\tsecond solver\tnot)\tmisses")
	row := func(name string, c Counts) {
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", name, c.Mutants, c.Mutants-c.Proved-c.Refuted, c.Refuted, c.Bitten, c.Caught,
			c.Proved, c.Executed, c.Unsimplified, c.Proved-c.Unsimplified, c.Confirmed, c.Proved-c.Confirmed, c.Misses)
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Kinds)) {
		row(kind, *r.Kinds[kind])
	}
	row("all", r.Total)
	if len(r.Ladder) > 0 {
		fmt.Fprintln(w, "\nwithout\tsame verdict\tundecided\tflipped")
		for _, step := range slices.Sorted(maps.Keys(r.Ladder)) {
			rung := r.Ladder[step]
			fmt.Fprintf(w, "%s\t%d\t%d\t%d\n", step, rung.Same, rung.Undecided, rung.Flipped)
		}
	}
	if len(r.Skipped) > 0 {
		fmt.Fprintln(w, "\nproved\tbut not run")
		for _, reason := range slices.Sorted(maps.Keys(r.Skipped)) {
			fmt.Fprintf(w, "%d\t%s\n", r.Skipped[reason], reason)
		}
	}
	w.Flush()
	for _, t := range r.Misses {
		fmt.Fprintf(&text, "\nMISS %s\n", t)
	}
	return text.String()
}

// String says what was changed, and what came of it.
func (t Trial) String() string {
	return fmt.Sprintf("%s: %s: %s: %s", t.Case.Name, t.Mutant.Change, t.Result.Verdict, t.Miss+t.Run.Skipped)
}

// ID is the name under which a trial is saved.
func (t Trial) ID() string {
	sum := sha256.Sum256([]byte(t.Case.Name + t.Mutant.Text))
	return fmt.Sprintf("%x", sum[:5])
}

// Save writes the two modules of a trial, and a note, into a folder.
func (t Trial) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	pair := t.Result.Pair
	stem, extension := filepath.Join(dir, t.ID()), pair.Source.Module().Language().Extension()
	return errors.Join(
		atomicfile.Write(stem+".src"+extension, []byte(pair.Source.Module().Source().Text)),
		atomicfile.Write(stem+".tgt"+extension, []byte(pair.Target.Module().Source().Text)),
		atomicfile.Write(stem+".txt", fmt.Appendf(nil, "%s\n--src-fn %s --tgt-fn %s\n", t, pair.Source.Name(), pair.Target.Name())))
}
