package arc_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/internal/twins"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics/arc"
)

// TestSwiftRejectsWhatIsIllFormed has Swift's verifier judge the targets that are refuted as ill-formed, and their right twins.
func TestSwiftRejectsWhatIsIllFormed(t *testing.T) {
	swiftc := testtool.Path(t, "swiftc")
	for _, c := range twins.Read(t, "testdata/twins/illformed.twins") {
		c.Run(t, func(t *testing.T) {
			t.Parallel()
			verify := func(text string) ([]byte, error) {
				path := filepath.Join(t.TempDir(), "main.sil")
				if err := os.WriteFile(path, []byte(expand(t, text)), 0o644); err != nil {
					t.Fatal(err)
				}
				return exec.CommandContext(t.Context(), swiftc, "-frontend", "-emit-sil", "-sil-verify-all", path, "-o", os.DevNull).CombinedOutput()
			}
			for _, w := range c.Twins {
				if output, err := verify(w.Target); err != nil && w.Verdict == "proved" {
					t.Errorf("Swift rejects %s: %v\n%.600s", w.Line, err, output)
				} else if err == nil && w.Verdict != "proved" {
					t.Errorf("Swift accepts %s", w.Line)
				}
			}
		})
	}
}

// TestAssumptionsThatSwiftcReliesOn proves real steps of swiftc, each of which needs one
// assumption of docs/soundness-sil.md. An edit that takes the ground away must lose the proof.
func TestAssumptionsThatSwiftcReliesOn(t *testing.T) {
	p := newProver(t)
	for _, c := range []struct{ file, function, old, new string }{
		{"effects", "$s1m6nextIdySiAA3ResCF", "[global: ]", "[global: destroy]"},
		{"layouts", "$s1m4bothySS_SayAA3ResCGtSS_AEtF", "final class Res", "struct _StringGuts { var _object: _StringObject; var other: Res }\nfinal class Res"},
		{"loaded_copy", "$s1m3getyAA3ResCADzF", "  return %2", "  %3 = alloc_stack $Res\n  copy_addr %0 to [init] %3\n  destroy_addr %3\n  dealloc_stack %3\n  return %2"},
		{"deinit", "$s1M7GuardedCfd", "@guaranteed $Guarded):\n  %1 = ref_element_addr [immutable]", "@guaranteed $Guarded):\n  %1 = ref_element_addr"},
	} {
		decide := func(edit func(string) string) proofs.Result {
			side := func(name string) arc.Function {
				return named(parse(t, edit(readFile(t, "testdata/swiftc/"+c.file+"."+name+".sil"))), c.function)
			}
			return prove(p, side("before"), side("after"), arc.Options{})
		}
		if r := decide(func(text string) string { return text }); r.Verdict != proofs.Proved {
			t.Errorf("%s: %v: %s", c.file, r.Verdict, r.Reason)
		}
		if r := decide(func(text string) string { return strings.Replace(text, c.old, c.new, 1) }); r.Verdict == proofs.Proved {
			t.Errorf("%s is still proved with %q for %q", c.file, c.new, c.old)
		}
	}
}
