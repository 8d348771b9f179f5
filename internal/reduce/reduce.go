// Package reduce shrinks code that shows a failure, by trying edits and keeping
// those after which it fails in the same way.
package reduce

import (
	"context"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/semantics"
)

// Case is code that fails: the two functions of a pair, or one that a compiler gets wrong.
type Case struct {
	Functions []assay.Function
	Result    assay.Result // refuted
}

// Test checks the functions of a smaller case.
type Test func(functions []assay.Function) assay.Result

// editor knows how to shrink the code of one language.
type editor interface {
	// trim drops what the named functions do not need.
	trim(m *assay.Module, names []string) string
	sites(f assay.Function) []site
	edits() []edit
}

// site is a place to edit. Sites of equal shape in two functions may stand for each other.
type site struct {
	pos   ir.Pos
	shape string
}

// edit makes code smaller.
type edit struct {
	// apply returns the new text of the function's module, or false if the edit does not fit.
	apply func(at spot) (string, bool)
	// alone allows the edit on one side of a pair.
	alone bool
}

// spot is a site, with what the counterexample says about it.
type spot struct {
	assay.Function
	pos    ir.Pos
	value  string // the result here, if it is the same in both runs and each time
	inputs []semantics.Binding
}

type reducer struct {
	Case
	editor
	test  Test
	tried map[[sha256.Size]byte]bool
}

// Reduce returns the smallest case that it finds before ctx ends.
//
// Edits could turn any pair into one that fails for a reason of their own
// making. So its sides are edited together, where they do the same, and the
// counterexample must keep its inputs. After an edit that tells the sides
// further apart, it must keep its outcomes as well.
func Reduce(ctx context.Context, c Case, test Test) Case {
	r := &reducer{Case: c, editor: lineEditor{}, test: test, tried: map[[sha256.Size]byte]bool{}}
	if c.Functions[0].Module().Language() == assay.LLVM {
		r.editor = llvmEditor{}
	}
	r.try(r.Functions, func(Case) bool { return true })
	for progress := true; progress; {
		progress = false
		for _, e := range r.edits() {
			groups := r.groups()
			for i := len(groups) - 1; i >= 0 && ctx.Err() == nil; i-- {
				if r.apply(e, groups[i]) {
					groups, progress = r.groups(), true
					i = min(i, len(groups))
				}
			}
		}
	}
	return r.Case
}

// Size returns the number of instructions in the case's functions.
func (c Case) Size() (n int) {
	for _, f := range c.Functions {
		for _, b := range f.Blocks() {
			n += int(b.Last-b.First) + 1
		}
	}
	return n
}

// group has a position for each function; an invalid one leaves that function alone.
type group []ir.Pos

func (r *reducer) groups() []group {
	var groups []group
	first := r.sites(r.Functions[0])
	if len(r.Functions) == 1 {
		for _, s := range first {
			groups = append(groups, group{s.pos})
		}
		return groups
	}
	second := r.sites(r.Functions[1])
	i, j := 0, 0
	end := lcs.Diff{Start: len(first), End: len(first), ReplStart: len(second), ReplEnd: len(second)}
	for _, d := range append(lcs.DiffLines(shapes(first), shapes(second)), end) {
		for ; i < d.Start; i, j = i+1, j+1 {
			groups = append(groups, group{first[i].pos, second[j].pos})
		}
		for ; i < d.End; i++ {
			groups = append(groups, group{first[i].pos, {}})
		}
		for ; j < d.ReplEnd; j++ {
			groups = append(groups, group{{}, second[j].pos})
		}
	}
	return groups
}

func shapes(sites []site) []string {
	return lists.Map(sites, func(s site) string { return s.shape })
}

func (r *reducer) apply(e edit, g group) bool {
	oneSided := slices.Contains(g, ir.Pos{})
	if oneSided && !e.alone {
		return false
	}
	functions, order := slices.Clone(r.Functions), []int{0, 1}[:len(g)]
	if len(g) == 2 && g[0].Line < g[1].Line {
		slices.Reverse(order) // in one file, the later edit must not move the earlier
	}
	for _, i := range order {
		if g[i].IsValid() {
			text, ok := e.apply(spot{functions[i], g[i], r.valueAt(g), r.Result.Counterexample.Inputs})
			if !ok || !replaceModule(functions, functions[i].Module(), text) {
				return false
			}
		}
	}
	return r.try(functions, func(smaller Case) bool {
		before, after := r.Result.Counterexample, smaller.Result.Counterexample
		return len(g) == 1 || sameInputs(before, after) && (sameOutcomes(before, after) || !oneSided && !r.differsAnew(smaller.Functions))
	})
}

// valueAt returns the one result that a group's instructions had in the counterexample, or "".
func (r *reducer) valueAt(g group) string {
	var values []string
	c := r.Result.Counterexample
	for i, trace := range []semantics.Trace{c.Source, c.Target}[:len(g)] {
		for _, s := range trace.Steps {
			if s.Pos == g[i] {
				values = append(values, s.Value)
			}
		}
	}
	values = slices.Compact(values)
	if len(values) != 1 {
		return ""
	}
	return values[0]
}

// replaceModule moves those of the functions that lie in old to a module with another text.
func replaceModule(functions []assay.Function, old *assay.Module, text string) bool {
	m, err := assay.ParseAs(old.Language(), old.Name(), []byte(text))
	for i, f := range functions {
		if err == nil && f.Module() == old {
			functions[i], err = m.Function(f.Name())
		}
	}
	return err == nil
}

// try takes the functions as the new case, if they fail in the same way.
func (r *reducer) try(functions []assay.Function, faithful func(Case) bool) bool {
	functions, key := slices.Clone(functions), ""
	for i := range functions {
		m := functions[i].Module()
		if i > 0 && m == functions[0].Module() {
			continue
		}
		var names []string
		for _, f := range functions {
			if f.Module() == m {
				names = append(names, f.Name())
			}
		}
		text := r.trim(m, names)
		key += text
		if !replaceModule(functions, m, text) {
			return false
		}
	}
	digest := sha256.Sum256([]byte(key))
	if r.tried[digest] {
		return false
	}
	r.tried[digest] = true
	smaller := Case{functions, r.test(functions)}
	if smaller.Result.Counterexample == nil || kind(smaller.Result) != kind(r.Result) || !faithful(smaller) {
		return false
	}
	r.Case = smaller
	return true
}

// differsAnew reports whether one of two functions has a site that the other
// lacks, where the current case has no such difference.
func (r *reducer) differsAnew(functions []assay.Function) bool {
	surplus := func(pair []assay.Function) map[string]int {
		counts := map[string]int{}
		for i, f := range pair {
			for _, s := range r.sites(f) {
				counts[s.shape] += 1 - 2*i
			}
		}
		return counts
	}
	before := surplus(r.Functions)
	for shape, n := range surplus(functions) {
		if n > max(before[shape], 0) || n < min(before[shape], 0) {
			return true
		}
	}
	return false
}

// kind is a failure without the names and numbers that edits change. A known issue is part of it,
// so that a pair which has such a flaw and another bug is not reduced to the flaw.
func kind(r assay.Result) string {
	return regexp.MustCompile(`[%@$][\w.$]+|\b(0x)?\d[0-9a-f]*`).ReplaceAllString(r.Reason, "") + r.KnownIssue
}

func sameOutcomes(a, b *semantics.Counterexample) bool {
	return a.Source.Outcome == b.Source.Outcome && a.Target.Outcome == b.Target.Outcome
}

// sameInputs reports whether each input that the runs of after use has the value that its name had before.
func sameInputs(before, after *semantics.Counterexample) bool {
	known := map[string][]string{}
	for _, b := range before.Inputs {
		known[b.Name] = append(known[b.Name], b.Value)
	}
	for _, s := range before.Source.Steps {
		if name, _, ok := strings.Cut(s.Text, " = "); ok {
			known[name] = append(known[name], s.Value)
		}
	}
	used := map[string]bool{}
	for _, s := range slices.Concat(after.Source.Steps, after.Target.Steps) {
		for _, word := range strings.FieldsFunc(s.Text, func(r rune) bool { return strings.ContainsRune(" ,()[]", r) }) {
			used[word] = true
		}
	}
	return !slices.ContainsFunc(after.Inputs, func(b semantics.Binding) bool {
		return used[b.Name] && known[b.Name] != nil && !slices.Contains(known[b.Name], b.Value)
	})
}
