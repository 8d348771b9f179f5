package growth

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/transforms"
)

func parse(t testing.TB, d dialect, text string) *assay.Module {
	m, err := assay.Parse("program"+d.language.Extension(), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// ample is a timeout that a loaded machine does not reach.
const ample = 5 * time.Minute

func newChecker(t testing.TB, timeout time.Duration) *assay.Checker {
	c, err := assay.NewChecker(assay.Options{Jobs: 1, Timeout: timeout})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// check reads two modules, and returns the result for each function.
func check(t testing.TB, d dialect, before, after string) []assay.Result {
	return checkWithin(t, ample, d, before, after)
}

func checkWithin(t testing.TB, timeout time.Duration, d dialect, before, after string) []assay.Result {
	pairs, err := assay.Pairs(parse(t, d, before), parse(t, d, after))
	if err != nil {
		t.Fatal(err)
	}
	c := newChecker(t, timeout)
	defer c.Close()
	return slices.Collect(c.CheckAll(t.Context(), slices.Values(pairs)))
}

// transform reads a module and performs passes. It returns the results of the last.
func transform(t testing.TB, d dialect, text, passes string) (results []assay.Result) {
	m, c := parse(t, d, text), newChecker(t, ample)
	defer c.Close()
	for name := range strings.SplitSeq(passes, ",") {
		pass, err := transforms.Lookup(name)
		if err == nil {
			m, results, err = c.Transform(t.Context(), m, pass, assay.TransformOptions{})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return results
}

func mustBeProved(t testing.TB, results []assay.Result) {
	for _, r := range results {
		if r.Verdict != assay.Proved {
			t.Errorf("@%s is %v: %s %s", r.Pair.Source.Name(), r.Verdict, r.Reason, r.Hint)
			return
		}
	}
}

func allocatedBy(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

// mustBeLinear goes by the bytes allocated, which do not depend on the machine's speed.
func mustBeLinear(t *testing.T, name string, work func(shape string, scale int)) {
	for _, shape := range shapes() {
		if shape == "module" {
			continue
		}
		small, large := allocatedBy(func() { work(shape, 2) }), allocatedBy(func() { work(shape, 16) })
		if large > 16*small {
			t.Errorf("%s, %s: 8 times the size allocates %.0f times as much", name, shape, large/small)
		}
	}
}

func TestChecksGrowLinearly(t *testing.T) {
	for _, d := range dialects() {
		mustBeLinear(t, string(d.language), func(shape string, scale int) {
			mustBeProved(t, check(t, d, d.program(shape, scale, original), d.program(shape, scale, improved)))
		})
	}
}

func TestPassesGrowLinearly(t *testing.T) {
	for _, d := range []dialect{silDialect(), mirDialect()} {
		for _, passes := range d.passes {
			mustBeLinear(t, passes, func(shape string, scale int) {
				mustBeProved(t, transform(t, d, d.program(shape, scale, original), passes))
			})
		}
	}
}

func TestCopiesSinkInLinearSpace(t *testing.T) {
	const use = "$@convention(thin) (@guaranteed C) -> ()"
	cost := func(copies int) float64 {
		text := fmt.Appendf(nil, "class C {}\nsil @use : %s\nsil [ossa] @f : %[1]s {\nbb0(%%0 : @guaranteed $C):\n%%f = function_ref @use : %[1]s\n", use)
		for i := range copies {
			text = fmt.Appendf(text, "%%c%d = copy_value %%0\n%%t%[1]d = tuple ()\n%%u%[1]d = apply %%f(%%c%[1]d) : %s\ndestroy_value %%c%[1]d\n", i, use)
		}
		return allocatedBy(func() {
			if r := transform(t, silDialect(), string(text)+"return %t0\n}\n", "arc-code-motion"); len(r) != 1 || r[0].Verdict != assay.Proved {
				t.Errorf("got %d results, want one that is proved", len(r))
			}
		})
	}
	if ratio := cost(160) / cost(20); ratio > 16 {
		t.Errorf("8 times the copies allocate %.0f times as much", ratio)
	}
}

// The shortcuts for large functions must not hide one wrong piece among many.
func TestWrongPieceIsNotProved(t *testing.T) {
	for _, d := range dialects() {
		for _, shape := range shapes()[:3] {
			scale := 8
			if d.language != assay.SIL {
				scale = 2
			}
			r := checkWithin(t, 300*time.Millisecond, d, d.program(shape, scale, original), d.program(shape, scale, broken))[0]
			if r.Verdict == assay.Proved {
				t.Errorf("%s, %s: a wrong change is proved", d.language, shape)
			}
		}
	}
}

// Many edges into loops are shown to the prover as one, and each must still establish its facts.
func TestWrongEntryAmongManyLoopsIsNotProved(t *testing.T) {
	d := mirDialect()
	before := d.program("loops", 1, original)
	after := strings.Replace(before, "PHI %51,", "PHI %1,", 1)
	if r := checkWithin(t, time.Second, d, before, after)[0]; r.Verdict == assay.Proved {
		t.Error("a loop that starts elsewhere is proved")
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, d := range dialects() {
		atEachSize(b, string(d.language), func(b *testing.B, shape string, scale int) {
			before, after := d.program(shape, scale, original), d.program(shape, scale, improved)
			measure(b, func() { mustBeProved(b, check(b, d, before, after)) })
		})
	}
}

// BenchmarkTransform includes the proofs, and the passes change every piece that they can.
func BenchmarkTransform(b *testing.B) {
	for _, d := range dialects() {
		for _, passes := range d.passes {
			atEachSize(b, passes, func(b *testing.B, shape string, scale int) {
				if d.language == assay.LLVM && scale > 10 {
					b.Skip("these passes ask the prover about the whole function")
				}
				text := d.program(shape, scale, original)
				measure(b, func() { mustBeProved(b, transform(b, d, text, passes)) })
			})
		}
	}
}

func atEachSize(b *testing.B, name string, run func(b *testing.B, shape string, scale int)) {
	for _, shape := range shapes() {
		for _, scale := range []int{1, 10, 100} {
			b.Run(fmt.Sprintf("%s/%s/x%d", name, shape, scale), func(b *testing.B) { run(b, shape, scale) })
		}
	}
}

// measure reports the CPU time of work, solvers included, what it allocates, and the largest heap seen.
func measure(b *testing.B, work func()) {
	runtime.GC()
	peak := make(chan uint64)
	go func() {
		sample, most := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, uint64(0)
		for tick := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case <-tick:
			case peak <- most:
				return
			}
		}
	}()
	b.ReportAllocs()
	start := cpuTime()
	for b.Loop() {
		work()
	}
	b.ReportMetric(float64(cpuTime()-start)/1e6/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(<-peak)/1e6, "peak-MB")
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
