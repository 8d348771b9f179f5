package mir

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
)

const skimmable = `--- |
  declare void @f()
  
...
---
name:            f
registers:
  - { id: 0, class: gpr }
  - { id: 1, class: vr, preferred-register: '', flags: [  ] }
liveins:
  - { reg: '$x10', virtual-reg: '%0' }
body:             |
  bb.0:
  
    %0:gpr = COPY $x10
...
---
name:            'g h'
registers:       []
...
`

// skims reports whether the skimmer takes text, and fails the test if the library reads it in another way.
func skims(t *testing.T, text string) bool {
	t.Helper()
	p := newParser(ir.NewSource("t.mir", []byte(text)))
	if p.checkCharacters() != nil {
		return false
	}
	got := p.skim()
	if got == nil {
		return false
	}
	want, err := p.decode()
	if err != nil {
		t.Fatalf("the skimmer misses %v in\n%s", err, text)
	}
	if !reflect.DeepEqual(got.Functions, want.Functions) || got.String() != want.String() ||
		got.IR != nil && got.IR.Source.Text != want.IR.Source.Text {
		t.Fatalf("the skimmer and the library differ on\n%s", text)
	}
	return true
}

func TestCompilerOutputIsSkimmed(t *testing.T) {
	paths, _ := filepath.Glob("testdata/llc*.mir")
	corpus, _ := filepath.Glob("../../../shared/corpus/rvv/llvm*/*.after.mir")
	for _, path := range append(paths, corpus...) {
		text, err := os.ReadFile(path)
		if err != nil || !skims(t, string(text)) {
			t.Errorf("%s is not skimmed (%v)", path, err)
		}
	}
}

func TestSkimmerAgreesOnEditedText(t *testing.T) {
	pieces := []string{"\n", "\n  ", " ", "\t", "'", `"`, "[", "]", "{", "}", ",", ":", ": ", "#", " #", "&a ", "*a", "!x ", "|", ">", "-", "? ",
		"0", "~", "\\", "---", "...", "\n...\n", "\n---\n", "name: x\n", "body: x\n", "registers:\n", "\ufeff", "\u00a0", "\uffff"}
	random := rand.New(rand.NewPCG(1, 2))
	const rounds = 20000
	skimmed := 0
	for range rounds {
		text := []byte(skimmable)
		for range 1 + random.IntN(2) {
			at := random.IntN(len(text) - 2)
			text = slices.Replace(text, at, at+random.IntN(3), []byte(pieces[random.IntN(len(pieces))])...)
		}
		if skims(t, string(text)) {
			skimmed++
		}
	}
	if skimmed < rounds/50 || !skims(t, skimmable) || skims(t, strings.ReplaceAll(skimmable, "\n  ", "\n   ")) {
		t.Errorf("%d of %d edits are skimmed; llc's layout must be, and no other", skimmed, rounds)
	}
}

func FuzzSkim(f *testing.F) {
	f.Add(skimmable)
	f.Fuzz(func(t *testing.T, text string) { skims(t, text) })
}
