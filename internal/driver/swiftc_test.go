package driver

import (
	"os"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
)

// The steps of each source file need the declarations of both, under the module name of the real build.
func TestSwiftcWithSeveralFiles(t *testing.T) {
	testtool.Path(t, "swiftc")
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"pair.swift": "final class Res { lazy var ids = [1] }\nstruct Pair { var a, b: Res }\n@inline(never) func make() -> Pair { let r = Res(); return Pair(a: r, b: r) }\n",
		"main.swift": "@inline(never) func use() -> Res { make().a }\n_ = use()\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ flags, module string }{{"", "4main"}, {"-o prog", "4prog"}} {
		stepOf := map[string]Step{}
		args := strings.Fields("swiftc pair.swift main.swift " + c.flags)
		_, err := Compiler{Args: args}.Steps(t.Context(), func(s Step) bool {
			if s.Err != nil {
				t.Errorf("%s: %v", args, s.Err)
			} else if s.Skipped == "" {
				stepOf[s.Pair.Source.Name()] = s
			}
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		use, found := stepOf["$s"+c.module+"3useAA3ResCyF"]
		if _, alsoFound := stepOf["$s"+c.module+"4makeAA4PairVyF"]; !found || !alsoFound {
			t.Fatalf("%s: one of the files has no step", args)
		}
		for _, want := range []string{"struct Pair {", "$__lazy_storage_$_ids", "[noinline]"} {
			if !strings.Contains(use.Pair.Source.Module().Source().Text, want) {
				t.Errorf("%s: the module of a step lacks %q", args, want)
			}
		}
	}
}
