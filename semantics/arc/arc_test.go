package arc_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/internal/twins"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics/arc"
	"github.com/assay-tv/assay/smt/solver"
)

// newProver returns a prover with a solver, or ends the test.
func newProver(t testing.TB) *proofs.Prover {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 2048)
	t.Cleanup(pool.Close)
	return &proofs.Prover{Solver: pool}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(t testing.TB, text string) *sil.Module {
	t.Helper()
	m, err := sil.Parse(ir.NewSource("test.sil", []byte(text)))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return m
}

func named(m *sil.Module, name string) arc.Function {
	return arc.Function{Module: m, Function: m.Function(name)}
}

func prove(p *proofs.Prover, src, tgt arc.Function, o arc.Options) proofs.Result {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	return p.Prove(ctx, arc.Goal(src, tgt, o))
}

var shortCall = regexp.MustCompile(`(?m)^ *(?:(\S+|\(.*\)) = )?(apply|try_apply|begin_apply|partial_apply(?: \[\w+\])*) @(\w+)(<.*>)?(\(.*\))(.*)$`)

// expand puts the prelude before text, and spells out each "apply @f(...)" in it.
func expand(t testing.TB, text string) string {
	text = readFile(t, "testdata/prelude.sil") + text
	n := 0
	return shortCall.ReplaceAllStringFunc(text, func(line string) string {
		m := shortCall.FindStringSubmatch(line)
		typ := regexp.MustCompile(`(?m)^sil .*@` + m[3] + ` : (.*?)(?: \{)?$`).FindStringSubmatch(text)
		if typ == nil {
			t.Fatalf("no function for %q", line)
		}
		n++
		ref, result := "%ref"+strings.Repeat("_", n), m[1]+" = "
		if m[1] == "" {
			result = ""
			if m[2] == "apply" {
				result = ref + "r = "
			}
		}
		return ref + " = function_ref @" + m[3] + " : " + typ[1] + "\n" + result + m[2] + " " + ref + m[4] + m[5] + " : " + typ[1] + m[6]
	})
}

func readTwins(t testing.TB) []twins.Case {
	return twins.Read(t, "testdata/twins/*", "all-lifetimes", "lexical-lifetimes")
}

// sides returns the source and the target of a twin.
func sides(t testing.TB, w twins.Twin) (src, tgt arc.Function) {
	name := cmp.Or(w.Function, "f")
	return named(parse(t, expand(t, w.Source)), name), named(parse(t, expand(t, w.Target)), name)
}

func optionsOf(c twins.Case) arc.Options {
	switch {
	case c.Has("all-lifetimes"):
		return arc.Options{Lifetimes: arc.AllLifetimes}
	case c.Has("lexical-lifetimes"):
		return arc.Options{Lifetimes: arc.LexicalLifetimes}
	}
	return arc.Options{}
}

func TestTwins(t *testing.T) {
	prover := twins.NewProver(t)
	for _, c := range readTwins(t) {
		c.Run(t, func(t *testing.T) {
			t.Parallel()
			for _, w := range c.Twins {
				src, tgt := sides(t, w)
				if errs := src.Verify(sil.VerifyOptions{}).Errors; len(errs) > 0 {
					t.Fatal(errs[0])
				}
				prover.Check(t, w, func() goal.Goal { return arc.Goal(src, tgt, optionsOf(c)) })
			}
		})
	}
}

func findCase(t testing.TB, name string) twins.Case {
	for _, c := range readTwins(t) {
		if c.Name == name {
			return c
		}
	}
	t.Fatalf("no case is named %q", name)
	return twins.Case{}
}

func TestProofsNeedNoSolver(t *testing.T) {
	for _, name := range []string{"pair on a guaranteed argument", "lowering", "pair hoisted out of a loop", "inlined closure"} {
		src, tgt := sides(t, findCase(t, name).Twins[0])
		if r := prove(&proofs.Prover{}, src, tgt, arc.Options{}); r.Verdict != proofs.Proved {
			t.Errorf("%s: %v: %s", name, r.Verdict, r.Reason)
		}
	}
}

func TestCounterexampleTellsTheStory(t *testing.T) {
	p := newProver(t)
	for name, wants := range map[string][]string{
		"two references to one object": {"%x and %y are the same object"},
		"pair around a lending call":   {"the callee releases it", "count of %x", "|1|freed"},
		"child outlives its parent":    {"the deinit of %x releases it"},
		"copy across a barrier":        {"--lifetimes all"},
	} {
		c := findCase(t, name)
		src, tgt := sides(t, c.Twins[1])
		r := prove(p, src, tgt, optionsOf(c))
		if r.Counterexample == nil || len(r.Counterexample.Tables) != 1 {
			t.Fatalf("%s: no timeline: %v %s", name, r.Verdict, r.Reason)
		}
		table := r.Counterexample.Tables[0]
		text := table.Title + "\n" + strings.Join(r.Counterexample.Notes, "\n")
		for _, row := range table.Rows {
			text += "\n" + strings.Join(row.Cells, "|")
		}
		for _, want := range wants {
			if !strings.Contains(text, want) || !table.Rows[len(table.Rows)-1].Marked {
				t.Errorf("%s: want %q and a marked last row in\n%s", name, want, text)
			}
		}
	}
}

func BenchmarkLoop(b *testing.B) {
	src, tgt := sides(b, findCase(b, "pair hoisted out of a loop").Twins[0])
	for b.Loop() {
		prove(&proofs.Prover{}, src, tgt, arc.Options{})
	}
}

// A function with 2^40 paths is proved join by join, and a fault in its first branch is still found.
func TestManyPaths(t *testing.T) {
	diamonds := func(first string) arc.Function {
		text := "sil @f : $@convention(thin) (@guaranteed C) -> () {\nbb0(%x : $C):\n  br head0\n"
		for i := range 40 {
			text += fmt.Sprintf("head%d:\n  cond_br undef, head%d, side%[1]d\nside%[1]d:\n  apply @look(%%x)\n%[3]s  br head%[2]d\n", i, i+1, first)
			first = ""
		}
		return named(parse(t, expand(t, text+"head40:\n  %r = tuple ()\n  return %r\n}\n")), "f")
	}
	p, src := newProver(t), diamonds("  strong_retain %x\n  strong_release %x\n")
	if r := prove(p, src, diamonds(""), arc.Options{}); r.Verdict != proofs.Proved {
		t.Errorf("the right target is %v: %s", r.Verdict, r.Reason)
	}
	if r := prove(p, src, diamonds("  strong_retain %x\n"), arc.Options{}); r.Verdict != proofs.Refuted {
		t.Errorf("the wrong target is %v: %s", r.Verdict, r.Reason)
	}
}

func TestUnknownTerminator(t *testing.T) {
	f := named(parse(t, "sil @f : $@convention(thin) () -> () {\nbb0:\n  vanish\n}\n"), "f")
	if r := prove(&proofs.Prover{}, f, f, arc.Options{}); r.Verdict != proofs.Unknown || r.Reason != "test.sil:3:3: it is not known where vanish goes" {
		t.Errorf("%v: %s", r.Verdict, r.Reason)
	}
}

func TestEndlessSourceDoesNotExcuseTheTarget(t *testing.T) {
	function := func(body string) arc.Function {
		head := "sil @f : $@convention(thin) (Builtin.Int1) -> () {\nbb0(%c : $Builtin.Int1):\n  br loop\nloop:\n"
		return named(parse(t, expand(t, head+body+"done:\n  %r = apply @opaque()\n  return %r\n}\n")), "f")
	}
	p, src := newProver(t), function("  cond_br %c, loop, done\n")
	if r := prove(p, src, src, arc.Options{}); r.Verdict != proofs.Proved {
		t.Errorf("the same loop is %v: %s", r.Verdict, r.Reason)
	}
	if r := prove(p, src, function("  br done\n"), arc.Options{}); r.Verdict == proofs.Proved {
		t.Error("a target without the loop is proved")
	}
}

func TestLoadIsNotReusedAcrossAStoreIntoAnExistential(t *testing.T) {
	const text = `sil @f : $@convention(thin) (Builtin.Int64, Builtin.Int64) -> Builtin.Int64 {
bb0(%n : $Builtin.Int64, %m : $Builtin.Int64):
  %s = alloc_stack $Any
  %a = init_existential_addr %s, $Builtin.Int64
  store %n to %a
  %o = open_existential_addr immutable_access %s to $*@opened("00000000-0000-0000-0000-000000000001", Any) Self
  %c = unchecked_addr_cast %o to $*Builtin.Int64
  %old = load %c
  store %m to %a
  %new = load %c
  destroy_addr %s
  dealloc_stack %s
  return %new
}
`
	function := func(text string) arc.Function { return named(parse(t, expand(t, text)), "f") }
	r := prove(newProver(t), function(text), function(strings.Replace(text, "return %new", "return %old", 1)), arc.Options{})
	if r.Verdict != proofs.Unknown || !strings.Contains(r.Reason, "changed in place") {
		t.Errorf("the wrong target is %v: %s", r.Verdict, r.Reason)
	}
}

// Where paths join, facts about values that are gone are forgotten once there are many. One that is still needed must stay.
func TestManyFacts(t *testing.T) {
	function := func(flag, release string) arc.Function {
		text := "sil @flip : $@convention(thin) () -> Builtin.Int1\n" +
			"sil @f : $@convention(thin) (@guaranteed C, Builtin.Int1, Builtin.Int1) -> () {\n" +
			"bb0(%x : $C, %c : $Builtin.Int1, %d : $Builtin.Int1):\n  cond_br %c, done, step0\n"
		for i := range 40 {
			text += fmt.Sprintf("step%d:\n  %%v%[1]d = apply @flip()\n  cond_br %%v%[1]d, done, step%d\n", i, i+1)
		}
		text += "step40:\n  cond_br undef, side, join\nside:\n  apply @look(%x)\n  br join\n" +
			"join:\n  cond_br " + flag + ", bad, done\nbad:\n" + release + "  br done\n"
		return named(parse(t, expand(t, text+"done:\n  %r = tuple ()\n  return %r\n}\n")), "f")
	}
	p := newProver(t)
	for flag, want := range map[string]proofs.Verdict{"%c": proofs.Proved, "%d": proofs.Refuted} {
		if r := prove(p, function(flag, ""), function(flag, "  strong_release %x\n"), arc.Options{}); r.Verdict != want {
			t.Errorf("a release that needs %s is %v: %s", flag, r.Verdict, r.Reason)
		}
	}
}
