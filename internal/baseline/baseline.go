// Package baseline keeps lists of known failures.
package baseline

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/assay-tv/assay/internal/atomicfile"
	"github.com/assay-tv/assay/internal/report"
)

// Baseline is a file of known failures. Its paths are relative to its own folder,
// and it holds no line numbers, so that it outlasts edits and moves of the checkout.
type Baseline struct {
	paths
	all   []*entry
	steps map[step][]*entry
}

type entry struct {
	report.Entry
	used bool // it has covered a finding of this run
}

// step is what an entry is about, within its input.
type step struct{ function, pass string }

// stepOf spells the name as JSON does, since that is all that the first release kept of it.
func stepOf(e report.Entry) step { return step{asInJSON(e.Function), e.Pass} }

// asInJSON replaces each byte of a name that is not UTF-8.
func asInJSON(name string) string { return string([]rune(name)) }

// Load reads the baseline at path.
func Load(path string) (*Baseline, error) {
	entries, err := read(path)
	if err != nil {
		return nil, err
	}
	return newBaseline(path, entries)
}

func newBaseline(path string, entries []report.Entry) (b *Baseline, err error) {
	b = &Baseline{steps: map[step][]*entry{}}
	for _, e := range entries {
		known, s := &entry{Entry: e}, stepOf(e)
		b.all, b.steps[s] = append(b.all, known), append(b.steps[s], known)
	}
	b.paths, err = newPaths(path)
	return b, err
}

// Covers reports whether a failure is known, and uses up its entry: a pass may
// run on a function many times, and each run that fails needs an entry of its own.
func (b *Baseline) Covers(f Finding) bool { return b.cover(f) != nil }

func (b *Baseline) cover(f Finding) *entry {
	var best *entry
	for _, e := range b.steps[stepOf(f.Entry)] {
		// What is not checked is named once. An entry without a kind serves as it did in the first release.
		reusable := f.Verdict == report.NotChecked || e.Kind == "" && f.Verdict != report.Refuted
		if e.used && !reusable || !b.sameInput(e, f) || !f.sameKind(e.Entry) {
			continue
		}
		// An entry that is just like the finding goes first, so that a looser one is left for the next.
		if best == nil || e.Verdict == f.Verdict && e.Kind == f.Kind {
			best = e
		}
	}
	if best != nil {
		best.used = true
	}
	return best
}

func (b *Baseline) sameInput(e *entry, f Finding) bool {
	switch {
	case e.Kind != "" && e.Function != f.Function:
		return false
	case e.Input != "":
		return e.Input == f.Input
	case e.Kind != "":
		return f.Input == "" && b.ofEntry(e.File) == b.ofRun(f.File)
	case path.Base(e.File) == report.StandardInput:
		// The first release took this name for a file in the working folder, and did not tell one input from another.
		return f.unit == report.StandardInput
	}
	// The first release knew a compiler's input by the name that the module gives its source file.
	return b.ofEntry(e.File) == b.ofRun(f.unit) || b.ofEntry(e.File) == b.ofRun(f.File)
}

// isFromStream reports whether the entry has no file.
func (e *entry) isFromStream() bool {
	return report.IsStream(e.File) || path.Base(e.File) == report.StandardInput
}

// hasPath reports whether File is surely the path of a file, and not only a name that a log gave.
func (e *entry) hasPath() bool {
	return !e.isFromStream() && !strings.HasPrefix(e.Input, report.InputByName) && (e.Kind != "" || e.Pass == "")
}

// Scope says how much a run has looked at, beyond what it has results for.
type Scope struct {
	// Complete says that the run has a result for every function that its passes changed in the files that it read.
	Complete bool
	// Passes are those that ran, even if they changed nothing.
	Passes map[string]bool
	// Shared says that other runs read the same files with other options, so that no entry can be told to be stale.
	Shared bool
}

// Stale returns the entries that the run has looked at, and that no longer fail. Every failure must have been offered to Covers.
func (b *Baseline) Stale(r *report.Report, scope Scope) []report.Entry {
	var stale []report.Entry
	for e := range b.stale(findingsOf(r), scope) {
		stale = append(stale, e.Entry)
	}
	return Sorted(stale)
}

func (b *Baseline) stale(findings []Finding, scope Scope) map[*entry]bool {
	stale := map[*entry]bool{}
	if scope.Shared {
		return stale
	}
	// An input is known by its file and by its content, since a test that is edited keeps the one and changes the other.
	type place struct{ input, question, pass string }
	read, ran := map[place]bool{}, map[place]bool{}
	present, looked, inconclusive := map[*entry]bool{}, map[*entry]bool{}, map[*entry]bool{}
	for _, f := range findings {
		inputs := []string{f.Input}
		if !report.IsStream(f.File) {
			inputs = append(inputs, b.ofRun(f.File))
		}
		for _, input := range inputs {
			for _, question := range f.answers {
				read[place{input, question, ""}], ran[place{input, question, f.Pass}] = true, true
			}
		}
		for _, e := range b.steps[stepOf(f.Entry)] {
			if b.sameInput(e, f) && !(e.Kind == "" && e.isFromStream()) {
				answered := e.Kind == "" || slices.Contains(f.answers, e.Question)
				present[e], looked[e], inconclusive[e] = true, looked[e] || answered, inconclusive[e] || f.inconclusive
			}
		}
	}
	wouldShow := func(e *entry, input string) bool {
		return input != "" && (ran[place{input, e.Question, e.Pass}] || read[place{input, e.Question, ""}] && scope.Passes[e.Pass])
	}
	for _, e := range b.all {
		absent := wouldShow(e, e.Input) || wouldShow(e, b.ofEntry(e.File)) || e.hasPath() && b.isGone(e.File)
		if !e.used && !inconclusive[e] && (looked[e] || scope.Complete && absent && !present[e]) {
			stale[e] = true
		}
	}
	return stale
}

// Update records the known failures of a run in the baseline at path, which need not exist, and drops
// its stale entries. It keeps those that the run says nothing about. Runs may update one file at once.
func Update(path string, r *report.Report, scope Scope) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	unix.Flock(int(folder.Fd()), unix.LOCK_EX) // a file system without locks still serves one run at a time
	old, err := read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	b, err := newBaseline(path, old)
	if err != nil {
		return err
	}
	var entries []report.Entry
	findings, replaced := findingsOf(r), map[*entry]bool{}
	for _, f := range findings {
		if f.Verdict == report.Proved {
			continue
		}
		e := b.cover(f)
		if !f.recorded || e != nil && scope.Shared {
			continue
		}
		replaced[e] = true
		if !report.IsStream(f.File) && !strings.HasPrefix(f.Input, report.InputByName) {
			f.File = b.toEntry(f.File)
		}
		entries = append(entries, f.Entry)
	}
	stale := b.stale(findings, scope)
	for _, e := range b.all {
		if !stale[e] && !replaced[e] {
			entries = append(entries, e.Entry)
		}
	}
	return atomicfile.Write(path, encode(entries))
}
