// Package baseline reads and writes lists of known failures.
package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay-tv/assay/internal/atomicfile"
	"github.com/assay-tv/assay/internal/report"
)

const version = 1

// Baseline is a file of known failures. Its paths are relative to its own folder,
// and it holds no line numbers, so that it outlasts edits and moves of the checkout.
type Baseline struct {
	path, folder string
	known        map[subject][]report.Entry
	refutations  map[subject]int // how many have been offered to Covers
}

// subject is what an entry is about.
type subject struct{ file, function, pass string }

func subjectOf(e report.Entry) subject { return subject{e.File, e.Function, e.Pass} }

// New returns an empty baseline that would be written to path.
func New(path string) (*Baseline, error) {
	folder, err := filepath.Abs(filepath.Dir(path))
	return &Baseline{path, folder, map[subject][]report.Entry{}, map[subject]int{}}, err
}

// Load reads the baseline at path.
func Load(path string) (*Baseline, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Version int
		Known   []report.Entry
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &file); err != nil {
		return nil, fmt.Errorf("%s is not a baseline: %w", path, err)
	}
	if file.Version != version || file.Known == nil {
		return nil, fmt.Errorf("%s is not a baseline of version %d", path, version)
	}
	b, err := New(path)
	for _, e := range file.Known {
		if e.Verdict == report.Proved || !slices.Contains(report.Verdicts(), e.Verdict) {
			return nil, fmt.Errorf("%s: the verdict %q of @%s is no failure", path, e.Verdict, e.Function)
		}
		b.known[subjectOf(e)] = append(b.known[subjectOf(e)], e)
	}
	return b, err
}

func (b *Baseline) entry(r *report.Result) report.Entry {
	file := r.File
	if absolute, err := filepath.Abs(file); err == nil {
		if relative, err := filepath.Rel(b.folder, absolute); err == nil {
			file = relative
		}
	}
	return report.Entry{File: filepath.ToSlash(file), Function: r.Function, Pass: r.Pass, Verdict: r.Verdict, Reason: r.Reason}
}

// Covers reports whether a failure is known. Only a refutation covers a
// refutation, and only one, since a pass may run on a function many times.
// The other verdicts trade places with the load of the machine.
func (b *Baseline) Covers(r *report.Result) bool {
	s := subjectOf(b.entry(r))
	if r.Verdict != report.Refuted {
		return len(b.known[s]) > 0
	}
	b.refutations[s]++
	return b.refutations[s] <= len(slices.DeleteFunc(slices.Clone(b.known[s]), func(e report.Entry) bool { return e.Verdict != report.Refuted }))
}

// Stale returns the entries that no longer fail. If the run is complete, so
// that it has every result of the files it read, they include the entries of
// functions and files that are gone.
func (b *Baseline) Stale(results []report.Result, complete bool) []report.Entry {
	stillFails, read := map[subject]bool{}, map[string]bool{}
	for i := range results {
		s := subjectOf(b.entry(&results[i]))
		stillFails[s], read[s.file] = stillFails[s] || results[i].Fails || results[i].Known, true
	}
	var stale []report.Entry
	for s, entries := range b.known {
		fails, checked := stillFails[s]
		if checked && !fails || !checked && complete && (read[s.file] || b.isGone(s.file)) {
			stale = append(stale, entries...)
		}
	}
	return Sorted(stale)
}

func (b *Baseline) isGone(file string) bool {
	_, err := os.Stat(filepath.Join(b.folder, filepath.FromSlash(file)))
	return errors.Is(err, fs.ErrNotExist)
}

// Update records the known failures of a run, drops stale entries, and writes
// the file. It keeps the entries that the run says nothing about.
func (b *Baseline) Update(results []report.Result, complete bool) error {
	for _, e := range b.Stale(results, complete) {
		delete(b.known, subjectOf(e))
	}
	entries := []report.Entry{}
	for i := range results {
		if e := b.entry(&results[i]); results[i].Known {
			delete(b.known, subjectOf(e))
			entries = append(entries, e)
		}
	}
	for _, kept := range b.known {
		entries = append(entries, kept...)
	}
	slices.SortFunc(entries, compare)
	entries = slices.CompactFunc(entries, func(a, b report.Entry) bool { return a == b && a.Verdict != report.Refuted })
	return atomicfile.Write(b.path, encode(entries))
}

// encode gives each entry a line of its own, for review.
func encode(entries []report.Entry) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "{\n  \"version\": %d,\n  \"known\": [", version)
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for i, e := range entries {
		if i > 0 {
			out.WriteString(",")
		}
		out.WriteString("\n    ")
		encoder.Encode(e) // of strings, into memory
		out.Truncate(out.Len() - 1)
	}
	out.WriteString("\n  ]\n}\n")
	return out.Bytes()
}

// Sorted puts entries in order, without repeats.
func Sorted(entries []report.Entry) []report.Entry {
	slices.SortFunc(entries, compare)
	return slices.Compact(entries)
}

func compare(a, b report.Entry) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Function, b.Function), cmp.Compare(a.Pass, b.Pass),
		cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(a.Reason, b.Reason))
}
