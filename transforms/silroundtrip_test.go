package transforms_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/swift"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/transforms"
	"github.com/aymanbagabas/go-udiff"
)

var everyTrip = flag.Bool("every-trip", false, "take every Swift program through every SIL pass, at every stage")

// trip is a round trip: swiftc prints the SIL of a program at some stage, the
// passes run in turn, and swiftc verifies the result and builds it at some level.
type trip struct {
	program string
	stage   swift.Stage
	level   swift.Level
	passes  []string
}

func (r trip) String() string {
	return fmt.Sprintf("%s/%s/%s/%s", r.program, r.stage, strings.Join(r.passes, ","), r.level)
}

// usualTrips are those that always run. Each pass in them must change something.
var usualTrips = []trip{
	{"discard_self", swift.OSSA, swift.Onone, []string{lower}},
	{"closed_range_loop", swift.OSSA, swift.Onone, []string{lower}},
	{"noncopyable", swift.OSSA, swift.Onone, []string{lower, raiseUp}},
	{"noncopyable_generic", swift.OSSA, swift.Onone, []string{signatures, lower}},
	{"noncopyable", swift.Lowered, swift.O, []string{raiseUp}},
	{"lexical_weak", swift.Lowered, swift.O, []string{raiseUp}},
	{"lexical_weak", swift.Optimized, swift.Onone, []string{raiseUp}},
	{"weak_references", swift.Lowered, swift.O, []string{raiseUp}},
	{"throwing", swift.Lowered, swift.Onone, []string{raiseUp, arcOpt}},
	{"consume_weak", swift.Lowered, swift.Onone, []string{signatures}},
	{"weak_references", swift.OSSA, swift.O, []string{effects, arcOpt, signatures}},
	{"deinit_order", swift.OSSA, swift.Onone, []string{arcOpt, arcMotion, signatures}},
	{"deinit_order", swift.Lowered, swift.Onone, []string{effects, arcOpt, arcMotion, signatures}},
	{"uniqueness", swift.Lowered, swift.Onone, []string{effects, arcOpt, arcMotion, signatures}},
	{"inline_existential_twice", swift.Uninlined, swift.Onone, []string{inlining}},
	{"existentials", swift.Uninlined, swift.Onone, []string{inlining, arcOpt}},
	{"existentials", swift.Lowered, swift.Onone, []string{raiseUp, arcOpt}},
	{"transparent_generic", swift.Uninlined, swift.Onone, []string{inlining}},
	{"transparent", swift.Uninlined, swift.O, []string{inlining}},
	{"captures", swift.Uninlined, swift.Onone, []string{inlining, lower, arcMotion, raiseUp}},
	{"transparent", swift.OSSA, swift.Onone, []string{combine}},
	{"closures", swift.Lowered, swift.Onone, []string{combine}},
}

// allTrips has each pass alone wherever it applies, and all of them in a row.
func allTrips() (trips []trip) {
	optimizations := []string{inlining, combine, effects, arcOpt, arcMotion, signatures}
	for _, program := range swift.Programs() {
		add := func(stage swift.Stage, level swift.Level, passes ...string) {
			trips = append(trips, trip{program, stage, level, passes})
		}
		for _, pass := range optimizations {
			add(swift.OSSA, swift.Onone, pass)
			add(swift.Lowered, swift.Onone, pass)
		}
		add(swift.Uninlined, swift.Onone, inlining)
		add(swift.OSSA, swift.Onone, lower)
		add(swift.Lowered, swift.Onone, raiseUp)
		add(swift.Optimized, swift.Onone, raiseUp)
		add(swift.Optimized, swift.Onone, optimizations...)
		add(swift.Uninlined, swift.Onone, slices.Concat([]string{lower}, optimizations, []string{raiseUp})...)
		add(swift.Optimized, swift.Onone, slices.Concat([]string{raiseUp}, optimizations, []string{lower})...)
		// Only swiftc's optimizer reads lexical marks and effect lists.
		add(swift.Lowered, swift.O, raiseUp)
		add(swift.Uninlined, swift.O, optimizations...)
	}
	return trips
}

func TestEverySILPassHasARoundTrip(t *testing.T) {
	for _, pass := range transforms.All() {
		takesPart := func(r trip) bool { return slices.Contains(r.passes, pass.Name) }
		if pass.SIL != nil && (!slices.ContainsFunc(usualTrips, takesPart) || !slices.ContainsFunc(allTrips(), takesPart)) {
			t.Errorf("%s must be in both usualTrips and allTrips", pass.Name)
		}
	}
}

// memo calls compute once for each key, even from parallel tests.
func memo[V any](cache *sync.Map, key any, compute func() (V, error)) (V, error) {
	once, _ := cache.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

func TestSILRoundTrips(t *testing.T) {
	testtool.Path(t, "swiftc")
	trips := usualTrips
	if *everyTrip {
		trips = allTrips()
	}
	var cache sync.Map
	ctx := t.Context()
	run := func(text string, level swift.Level) (swift.Outcome, error) {
		return memo(&cache, [2]string{text, string(level)}, func() (swift.Outcome, error) { return swift.Run(ctx, text, level) })
	}
	for _, r := range trips {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			before, err := memo(&cache, [2]string{r.program, string(r.stage)}, func() (string, error) { return swift.EmitSIL(ctx, r.program, r.stage) })
			if err != nil {
				t.Fatal(err)
			}
			want, err := run(before, r.level)
			if err != nil || want.Failure != "" || want.Output == "" {
				t.Fatalf("swiftc's own SIL gives %+v: %v", want, err)
			}
			after, changed := applyPasses(t, before, r.passes)
			if !changed {
				return
			}
			got, err := run(after, r.level)
			if err != nil {
				t.Fatal(err)
			}
			if r.level == swift.O {
				want, got = want.InAnyDeinitOrder(), got.InAnyDeinitOrder()
			}
			if got != want {
				t.Errorf("the program behaves differently:\n%s", udiff.Unified("before", "after", want.Output, got.Output+got.Failure))
			}
		})
	}
}

// applyPasses does what assay opt does, and reports whether anything changed.
func applyPasses(t *testing.T, text string, passes []string) (after string, changed bool) {
	m := parseSIL(t, "main.sil", text)
	for _, name := range passes {
		next, results, err := proveSILWithin(t, 5*time.Second, m, lookUp(t, name))
		for _, r := range results {
			if r.Verdict != assay.Proved {
				t.Logf("%s on @%s: %v: %s", name, r.Pair.Source.Name(), r.Verdict, r.Reason)
			}
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if next.String() != m.String() {
			m, changed = next, true
		} else if !*everyTrip {
			t.Errorf("%s changes nothing, so the trip does not test it", name)
		}
	}
	return m.String(), changed
}
