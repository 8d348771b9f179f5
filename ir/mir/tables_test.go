package mir

import (
	"reflect"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
)

func TestTablesAreRead(t *testing.T) {
	m, err := Parse(&ir.Source{Text: `name: f
fixedStack:
  - { id: 1, offset: -8, size: 4, isImmutable: true }
stack:
  - id: 0
    size: 16
jumpTable:
  kind: custom32
  entries:
    - { id: 3, blocks: [ '%bb.2.loop' ] }
`})
	if err != nil {
		t.Fatal(err)
	}
	f := m.Functions[0]
	got := []any{f.FixedStack, f.Stack, f.JumpTables}
	want := []any{
		[]StackObject{{ID: 1, Offset: -8, Size: 4, Other: map[string]string{"isImmutable": "true"}}},
		[]StackObject{{Size: 16}},
		JumpTables{Kind: "custom32", Entries: []JumpTable{{ID: 3, Blocks: []BlockName{"%bb.2.loop"}}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	if number, ok := f.JumpTables.Entries[0].Blocks[0].Number(); number != 2 || !ok {
		t.Errorf("the destination is block %d, want 2", number)
	}
}

func TestMalformedTablesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"stack: 3":                                              "2:8: ",
		"stack: [ { id: 0, size: big } ]":                       "2:10: ",
		"fixedStack: [ { id: 0 }, { id: 0 } ]":                  "declared twice",
		"stack: [ { id: 0, size: 8.5 } ]":                       "2:10: ",
		"stack: [ { id: 0, size: 1_6 } ]":                       "2:10: ",
		"jumpTable: { entries: [ { blocks: [ ~ ] } ] }":         "2:12: ",
		"jumpTable: { entries: [ { blocks: [ 'block 1' ] } ] }": "which is no block",
		"jumpTable: { entries: 1 }":                             "2:12: ",
	} {
		if _, err := Parse(&ir.Source{Text: "name: f\n" + text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want an error with %q", text, err, want)
		}
	}
}
