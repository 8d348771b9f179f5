package transforms_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/sil"
)

func silCorpus(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("../../shared/corpus", pattern))
	if len(paths) == 0 {
		t.Skip("no corpus")
	}
	return paths
}

// ownFunctions returns the definitions that belong to the compiled program, not to the standard library.
func ownFunctions(m *sil.Module) []*sil.Function {
	return slices.DeleteFunc(slices.Clone(m.Functions), func(f *sil.Function) bool {
		return !f.HasBody() || !strings.HasPrefix(f.Name, "$s1M")
	})
}

func countOwn(m *sil.Module, counts func(*sil.Instr) bool) (n int) {
	for _, f := range ownFunctions(m) {
		for in := range f.Instrs {
			if counts(in) {
				n++
			}
		}
	}
	return n
}

func isRetainOrRelease(in *sil.Instr) bool {
	return slices.Contains([]sil.Op{sil.OpStrongRetain, sil.OpStrongRelease, sil.OpRetainValue, sil.OpReleaseValue, sil.OpUnownedRetain, sil.OpUnownedRelease}, in.Op)
}

func isCopy(in *sil.Instr) bool {
	return in.Op == sil.OpCopyValue || in.Op == sil.OpLoad && in.Has("copy")
}

// corpusRun performs passes on a corpus module, and fails unless each change is proved.
func corpusRun(t *testing.T, m *sil.Module, passes ...string) *sil.Module {
	t.Helper()
	for _, name := range passes {
		out, results, err := proveSIL(t, m, lookUp(t, name))
		for _, r := range results {
			if r.Verdict != assay.Proved {
				t.Errorf("%s: %s on @%s: %v: %s", m.Source.Name, name, r.Pair.Source.Name(), r.Verdict, r.Reason)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		m = out
	}
	return m
}

func TestCorpusCounts(t *testing.T) {
	var functions, lowered, raised, retains, copies int
	for _, path := range silCorpus(t, "sil/modules/*/start.sil") {
		start := readSIL(t, path)
		plain := corpusRun(t, start, lower)
		again := corpusRun(t, plain, raiseUp)
		for _, f := range ownFunctions(plain) {
			if functions++; !f.IsOSSA() {
				lowered++
			}
			if again.Function(f.Name).IsOSSA() {
				raised++
			}
		}
		retains += countOwn(corpusRun(t, plain, arcMotion, arcOpt), isRetainOrRelease)
		copies += countOwn(corpusRun(t, start, arcOpt), isCopy)
	}
	t.Logf("%d functions, %d lowered, %d raised again; %d retains and releases, %d copies", functions, lowered, raised, retains, copies)
	if lowered != functions || raised*10 < functions*8 || retains >= 528 || copies > 261 {
		t.Error("swiftc's own passes leave 528 retains and releases, and 261 copies")
	}
}

func TestCorpusSignatures(t *testing.T) {
	ownedOrDead := regexp.MustCompile(`^(.*)Tf4[nxX]*[gd][a-zA-Z]*_[ng]$`)
	theirs, ours := 0, 0
	for _, path := range silCorpus(t, "sil/modules/*/plain5.*.sil") {
		chain, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "plain[1-4].*.sil"))
		out := corpusRun(t, readSIL(t, chain[len(chain)-1]), signatures)
		for _, f := range ownFunctions(readSIL(t, path)) {
			if match := ownedOrDead.FindStringSubmatch(f.Name); match != nil {
				if theirs++; out.Function(match[1]).Attrs.Has("signature_optimized_thunk") {
					ours++
				} else {
					t.Log("missed", f.Name)
				}
			}
		}
	}
	if t.Logf("%d of swiftc's %d", ours, theirs); ours*10 < theirs*8 || theirs == 0 {
		t.Fail()
	}
}

func TestCorpusInlining(t *testing.T) {
	transparentCalls := func(m *sil.Module) (n int) {
		for _, f := range m.Functions {
			for in := range f.Instrs {
				if !in.Op.IsCall() || in.Op == sil.OpPartialApply || f.Def(in.Args[0]) == nil {
					continue
				}
				if callee := m.Function(f.Def(in.Args[0]).Symbol); callee != nil && callee.HasBody() && callee.Attrs.Has("transparent") {
					n++
				}
			}
		}
		return n
	}
	before, after := 0, 0
	for _, path := range silCorpus(t, "sil/modules/*/raw.sil") {
		raw := readSIL(t, path)
		before, after = before+transparentCalls(raw), after+transparentCalls(corpusRun(t, raw, inlining))
	}
	if t.Logf("%d calls of transparent functions, then %d", before, after); before == 0 || after > 0 {
		t.Fail()
	}
}

// swiftc's list for a function is taken from the dumps of its pipeline, and ours is computed on start.sil.
// swiftc has removed copies by then, so arc-opt runs first.
func TestCorpusEffects(t *testing.T) {
	leaves, exact := 0, 0
	for _, path := range silCorpus(t, "sil/modules/*/start.sil") {
		theirs := map[string][]sil.Effects{}
		for _, dump := range silCorpus(t, "sil/pipeline/"+filepath.Base(filepath.Dir(path))+"/*.before.sil") {
			for _, f := range readSIL(t, dump).Functions {
				if f.Effects.Known() {
					theirs[f.Name] = append(theirs[f.Name], f.Effects)
				}
			}
		}
		for _, f := range ownFunctions(corpusRun(t, readSIL(t, path), arcOpt, effects)) {
			if theirs[f.Name] == nil || slices.ContainsFunc(slices.Collect(f.Instrs), func(in *sil.Instr) bool { return in.Op.IsCall() }) {
				continue
			}
			if leaves++; slices.ContainsFunc(theirs[f.Name], func(e sil.Effects) bool { return isWithin(f.Effects, e) }) {
				exact++
			} else {
				t.Logf("@%s: ours %v, swiftc's %v", f.Name, f.Effects, theirs[f.Name][0])
			}
		}
	}
	if t.Logf("%d of %d leaf functions", exact, leaves); exact < leaves || leaves == 0 {
		t.Fail()
	}
}

func isWithin(ours, theirs sil.Effects) bool {
	return !slices.ContainsFunc(ours.Lines, func(l sil.EffectLine) bool { return ours.Of(l.Arg)&^theirs.Of(l.Arg) != 0 })
}
