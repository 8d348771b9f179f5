package arc_test

import (
	"context"
	"strings"
	"testing"

	"github.com/assay-tv/assay/semantics/arc"
	"github.com/assay-tv/assay/smt"
)

const runnable = `
sil @pass : $@convention(thin) (@owned C, C) -> @owned C {
bb0(%x : $C, %y : $C):
  strong_release %x
  strong_retain %y
  return %y
}
sil @hoard : $@convention(thin) (@guaranteed Optional<C>, Int) -> Int {
bb0(%o : $Optional<C>, %n : $Int):
  %zero = integer_literal $Builtin.Int64, 0
  %one = integer_literal $Builtin.Int64, 1
  %end = struct_extract %n, #Int._value
  br loop(%zero)
loop(%i : $Builtin.Int64):
  %done = builtin "cmp_sge_Int64"(%i, %end) : $Builtin.Int1
  cond_br %done, exit, again
again:
  retain_value %o
  %next = builtin "add_Int64"(%i, %one) : $Builtin.Int64
  br loop(%next)
exit:
  %r = struct $Int (%i)
  return %r
}
sil @spin : $@convention(thin) () -> () {
bb0:
  br loop
loop:
  br loop
}
`

func TestRun(t *testing.T) {
	m := parse(t, expand(t, runnable))
	for call, want := range map[string]string{
		"pass a b":     "returns b; a is freed; count of b: 2",
		"pass a a":     "undefined behaviour: use after free of a",
		"pass a:1 a":   "returns a; count of a: 2",
		"hoard a 3":    "returns 3; count of a: 4",
		"hoard none 2": "returns 2",
		"hoard a -5":   "returns 0; count of a: 1",
		"hoard a x":    `argument 2: "x" is not a Builtin.Int64; write _ to leave it open`,
		"pass 1 b":     `argument 1: "1" is not an object: write a name, or name:N to give it N other owners`,
		"pass a":       "@pass takes 2 argument(s), not 1",
		"spin":         "a run of so many steps is not supported",
	} {
		words := strings.Fields(call)
		trace, err := arc.Run(smt.NewBuilder(context.Background()), named(m, words[0]), words[1:])
		if err != nil {
			trace.Outcome = err.Error()
		}
		if trace.Outcome != want || trace.Undefined != strings.HasPrefix(want, "undefined") {
			t.Errorf("%s: got %q, want %q", call, trace.Outcome, want)
		}
		if call == "pass a:1 a" && trace.Steps[0].Value != "count of a: 1" {
			t.Errorf("%s: the release shows %q", call, trace.Steps[0].Value)
		}
	}
}

func TestRunGivesATimeline(t *testing.T) {
	m := parse(t, expand(t, runnable))
	trace, err := arc.Run(smt.NewBuilder(context.Background()), named(m, "pass"), []string{"a", "a"})
	if err != nil || len(trace.Tables) != 1 {
		t.Fatal(err, trace.Tables)
	}
	got, rows := trace.Tables[0].Title, trace.Tables[0].Rows
	for _, row := range rows {
		got += "; " + strings.Join(row.Cells[1:], "|")
	}
	if want := "count of a; entry|received|1; strong_release %x|release|freed; strong_retain %y|retain|freed"; got != want || !rows[2].Marked {
		t.Errorf("got %q, want %q with the last row marked", got, want)
	}
}
