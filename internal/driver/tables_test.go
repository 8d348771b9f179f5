package driver

import (
	"reflect"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
)

func TestTablesOfADumpAreRead(t *testing.T) {
	const text = `# Machine code for function f: IsSSA, TracksLiveness
Frame Objects:
  fi#-1: size=8, align=16, fixed, at location [SP+8]
  fi#0: size=4, align=4, at location [SP]
Jump Tables:
%jump-table.0: %bb.0 %bb.0
%jump-table.1:

Constant Pool:
  cp#0: 1, align=8

bb.0:
  PseudoRET
`
	m, err := mir.Parse(&ir.Source{Text: asMIR("declare void @f()\n", "f", text)})
	if err != nil {
		t.Fatal(err)
	}
	f := m.Functions[0]
	got := []any{f.Stack, f.JumpTables.Entries, f.Header("constants")}
	want := []any{
		[]mir.StackObject{
			{ID: -1, Other: map[string]string{"description": "size=8, align=16, fixed, at location [SP+8]"}},
			{ID: 0, Other: map[string]string{"description": "size=4, align=4"}},
		},
		[]mir.JumpTable{{ID: 0, Blocks: []mir.BlockName{"%bb.0", "%bb.0"}}, {ID: 1, Blocks: []mir.BlockName{}}},
		"constants: |\n  cp#0: 1, align=8\n",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
