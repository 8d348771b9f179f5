package arc_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics/arc"
)

var every = flag.Int("every", 15, "take every Nth pair of the corpus")

// lexical is the policy that all of swiftc's passes keep to.
var lexical = arc.Options{Lifetimes: arc.LexicalLifetimes}

// realPairs returns every nth pair that swiftc made, and skips the test if they are not here.
func realPairs(t testing.TB, n int) (pairs [][2]arc.Function) {
	const root = "../../../shared/corpus/sil"
	if _, err := os.Stat(root); err != nil {
		t.Skip("the corpus is not here")
	}
	modules := map[string]*sil.Module{}
	function := func(file, name string) arc.Function {
		if modules[file] == nil {
			modules[file] = parse(t, readFile(t, filepath.Join(root, file)))
		}
		return named(modules[file], name)
	}
	for i, line := range strings.Split(readFile(t, root+"/cases.tsv"), "\n") {
		if row := strings.Split(line, "\t"); i%n == 0 && len(row) > 4 && row[4] == "presumed" {
			pairs = append(pairs, [2]arc.Function{function(row[0], row[2]), function(row[1], row[2])})
		}
	}
	return pairs
}

// TestRealPairs proves swiftc's output, and then takes one release or retain out of each target.
func TestRealPairs(t *testing.T) {
	p := newProver(t)
	verdicts := map[proofs.Verdict]int{}
	for n, pair := range realPairs(t, *every) {
		src, tgt := pair[0], pair[1]
		if r := prove(p, src, tgt, lexical); r.Verdict != proofs.Proved {
			t.Errorf("%s: %v: %s", src.Name, r.Verdict, r.Reason)
		}
		counts := countsOnTheWayOut(tgt.Function)
		if len(counts) == 0 {
			continue
		}
		in := counts[n%len(counts)]
		tgt.Function = tgt.Clone()
		block, at := tgt.Blocks[in.Block.Index], slices.Index(in.Block.Instrs, in)
		block.Instrs = slices.Delete(block.Instrs, at, at+1)
		r := prove(p, src, tgt, lexical)
		if verdicts[r.Verdict]++; r.Verdict != proofs.Refuted {
			t.Logf("%s without line %d, %s: %v %s", src.Name, in.Pos.Line, tgt.Text(in), r.Verdict, r.Reason)
		}
	}
	// A few of the counts are of immortal objects, or on paths that no run takes.
	if t.Log(verdicts); verdicts[proofs.Refuted] < 20*verdicts[proofs.Proved] || verdicts[proofs.Unknown] > 0 {
		t.Error("too few of the broken targets are refuted")
	}
}

// BenchmarkRealPairs reports the median time for one function, and the share that is proved with no solver.
func BenchmarkRealPairs(b *testing.B) {
	pairs := realPairs(b, 1)
	var times []time.Duration
	proved := 0
	for b.Loop() {
		for _, pair := range pairs {
			start := time.Now()
			if prove(&proofs.Prover{}, pair[0], pair[1], lexical).Verdict == proofs.Proved {
				proved++
			}
			times = append(times, time.Since(start))
		}
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Microseconds()), "median-µs")
	b.ReportMetric(100*float64(proved)/float64(len(times)), "%-without-solver")
}

// countsOnTheWayOut lists the retains and releases of references from which a return can be reached.
func countsOnTheWayOut(f *sil.Function) (counts []*sil.Instr) {
	graph, returns := f.Graph(), map[int]bool{}
	var mark func(int)
	mark = func(b int) {
		if !returns[b] {
			returns[b] = true
			for _, pred := range graph.Preds(b) {
				mark(pred)
			}
		}
	}
	for in := range f.Instrs {
		if in.Op == sil.OpReturn {
			mark(in.Block.Index)
		}
	}
	for in := range f.Instrs {
		if (in.Op == sil.OpStrongRetain || in.Op == sil.OpStrongRelease) && returns[in.Block.Index] {
			counts = append(counts, in)
		}
	}
	return counts
}
