package driver

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
)

func dumped(banner string, lines ...string) string {
	return "*** " + banner + " ***\n; ModuleID = 'm'\nsource_filename = \"m.c\"\n" + strings.Join(lines, "\n") + "\n"
}

func returning(name string, n int) string {
	return fmt.Sprintf("define i8 @%s() {\n  ret i8 %d\n}", name, n)
}

func describe(s Step) string {
	switch {
	case s.Err != nil:
		return "error"
	case s.Skipped != "":
		return s.Pass + " skipped"
	}
	return s.Pass + " @" + s.Pair.Source.Name()
}

type logCase struct {
	name, log string
	want      []string
}

func logCases() []logCase {
	f0, f1, g0, g1 := returning("f", 0), returning("f", 1), returning("g", 0), returning("g", 1)
	start := dumped("IR Dump At Start", f0, g0)
	const end = "*** IR Pass Adaptor on [module] ignored ***\n"
	tagged := func(group, node int, attr string) string {
		return fmt.Sprintf("define i8 @f(ptr %%p) #%d {\n  %%v = load i8, ptr %%p, !noundef !%d\n  ret i8 %%v\n}\nattributes #%[1]d = { %[3]s }\n!%[2]d = !{}", group, node, attr)
	}
	calling := func(attr string) string {
		return "define void @f() {\n  call void @e()\n  ret void\n}\ndeclare void @e() #0\nattributes #0 = { " + attr + " }"
	}
	dying := func(body string) string { return "define internal i8 @h() {\n  " + body + "\n}" }
	return []logCase{
		{"only what changed", start + dumped("IR Dump After A on [module]", f0, g1), []string{"A @g"}},
		{"odd names", start + dumped("IR Dump After P<a, b> on Loop at depth 1 containing: %l<header>", f1, g0) + dumped("IR Dump After Work on it (work) on g", f1, g1),
			[]string{"P<a, b> @f", "work @g"}},
		{"quoted function", dumped("IR Dump At Start", returning(`"a b\22"`, 0)) + dumped("IR Dump After A on x", returning(`"a b\22"`, 1)), []string{`A @a b"`}},
		{"invalidated, with a dump", start + "; " + dumped("IR Dump After D on loop %l in function f (invalidated)", f1, g0) + "*** IR Pass D invalidated ***\n" + dumped("IR Dump After A on g", f1, g1),
			[]string{"D @f", "A @g"}},
		{"invalidated, without", start + "*** IR Pass D invalidated ***\n*** IR Pass PassManager<Loop> invalidated ***\n" + dumped("IR Dump After A on g", f1, g1) + end,
			[]string{"D @f", "D or A @g"}},
		{"invalidated last", start + "*** IR Pass D invalidated ***\n", []string{"D skipped"}},
		{"renumbered", dumped("IR Dump At Start", tagged(0, 0, "nounwind")) + dumped("IR Dump After A on f", tagged(3, 7, "nounwind")) + dumped("IR Dump After B on f", tagged(3, 7, "nofree")), []string{"B @f"}},
		{"dead callee", dumped("IR Dump At Start", dying("ret i8 0")) + dumped("IR Dump After A on (f)", dying("unreachable")), nil},
		{"live callee", dumped("IR Dump At Start", dying("ret i8 0"), "@p = global ptr @h") + dumped("IR Dump After A on (f)", dying("unreachable"), "@p = global ptr @h"), []string{"A @h"}},
		{"changed data", dumped("IR Dump At Start", "@p = global i8 0", f0) + dumped("IR Dump After A on [module]", "@p = global i8 1", f0), []string{"A @p"}},
		{"deleted export", start + dumped("IR Dump After A on [module]", f0), []string{"A @g"}},
		{"changed declaration", dumped("IR Dump At Start", calling("nounwind"), g0) + dumped("IR Dump After A on [module]", calling("noreturn"), g0), []string{"A @f"}},
		{"library attributes", dumped("IR Dump At Start", calling("nounwind")) + dumped("IR Dump After InferFunctionAttrsPass on [module]", calling("nofree")),
			[]string{"InferFunctionAttrsPass skipped"}},
		{"told twice", start + "; " + dumped("IR Dump After I on (f)", f1, g0) + dumped("IR Dump Before I on (f)", f0, g0) + dumped("IR Dump After I on (f)", f1, g0), []string{"I @f"}},
		{"unnamed pass", start + dumped("IR Dump Before A on [module]", f1, g0) + dumped("IR Dump After A on [module]", f1, g1), []string{UnnamedPass + " @f", "A @g"}},
		{"no input", dumped("IR Dump After A on f", f1, g0), []string{"A skipped"}},
		{"filtered", start + "*** IR Dump After A on [module] filtered out ***\n", []string{"A skipped"}},
		{"a diff", start + "*** IR Dump After A on f ***\n-  ret i8 0\n+  ret i8 1\n", []string{"error"}},
		{"messages", start + "m.c:1:1: warning: odd\n    1 | int x;\n" + dumped("IR Dump After A on f", f1, g0) + "1 warning generated.\n", []string{"A @f"}},
		{"two compilations", start + end + dumped("IR Dump At Start", f1, g1) + end, nil},
		{"changes", start + changed("A on function", f1) + changed("B on cycle", f0, g1) + dumped("IR Dump After C on [module]", f1, g1),
			[]string{"A @f", "B @f", "B @g", "C @f"}},
		{"changes that miss one", start + changed("A on function", f1) + dumped("IR Dump Before B on [module]", f1, g1) + end,
			[]string{"A @f", UnnamedPass + " @g"}},
		{"changes to a declaration", dumped("IR Dump At Start", calling("nounwind"), g0) +
			changed("A on function", "attributes #1 = { noreturn }", "declare void @e() #1"), []string{"A @f"}},
		{"changes to metadata", dumped("IR Dump At Start", tagged(0, 0, "nounwind")) + changed("A on function", "!0 = !{i8 1}"),
			[]string{"A @f"}},
		{"changes to data", dumped("IR Dump At Start", "@p = global i8 0", f0) + changed("A on function", "@p = global i8 1"), []string{"A @p"}},
		{"changes that delete", start + changed("A on cycle", "; deleted @g"), []string{"A @g"}},
		{"changes that name nothing known", start + changed("A on function", "define i8 @f() {\n  %r = call i8 @h()\n  ret i8 %r\n}"),
			[]string{"error"}},
		{"changes alone", changed("A on function", f1), []string{"error"}},
		{"no module scope", start + "*** IR Dump After A on f ***\n" + f1 + "\n", []string{"error"}},
	}
}

func TestLogs(t *testing.T) {
	for _, c := range logCases() {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		w.Write([]byte(c.log))
		w.Close()
		for _, text := range []string{c.log, zipped.String(), strings.ReplaceAll(c.log, "\n", "\r\n")} {
			var got []string
			_, err := Log{Name: "log", Reader: strings.NewReader(text)}.Steps(func(s Step) bool {
				got = append(got, describe(s))
				return true
			})
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
			}
		}
	}
}

// A real log is cut after each of its lines and in the middle of some. Only between two passes on the module can that go unnoticed.
func TestALogThatIsCutShortIsAnError(t *testing.T) {
	opt := exec.Command(testtool.Path(t, "opt-22"), "-passes=instsimplify,simplifycfg", "-disable-output", "-print-changed", "-print-before-changed", "-print-module-scope")
	opt.Stdin = strings.NewReader("define i8 @f(i8 %x) {\n %r = add i8 %x, 0\n br label %e\ne:\n ret i8 %r\n}\n" + returning("g", 0))
	printed, err := opt.CombinedOutput()
	if err != nil {
		t.Fatal(err)
	}
	read := func(log string) (steps int, err error) {
		_, err = Log{Name: "log", Reader: strings.NewReader(log)}.Steps(func(s Step) bool {
			if steps++; s.Err != nil || s.Pair.Source.IsSymbol() {
				t.Errorf("a log of %d bytes gives the step %s", len(log), describe(s))
			}
			return true
		})
		return steps, err
	}
	log := string(printed)
	if steps, err := read(log); steps != 2 || err != nil {
		t.Fatalf("the whole log gives %d steps and %v", steps, err)
	}
	for end := range strings.Index(log, "ModuleToFunctionPassAdaptor") {
		if end%7 != 0 && log[end-1] != '\n' {
			continue
		}
		if steps, err := read(log[:end]); err == nil && steps > 0 {
			t.Errorf("no error for a log that ends in %q", log[max(end-60, 0):end])
		}
	}
	for _, last := range []string{"Stack dump:", "LLVM ERROR: out of memory", "opt: Value.cpp:9: Assertion `x' failed.", "clang: error: unable to execute command", "Killed"} {
		if _, err := read(log + last + "\n"); err == nil {
			t.Errorf("no error for a log that ends in %q", last)
		}
	}
}

func TestEachReleaseBlamesThePassThatDeletesALoop(t *testing.T) {
	const input = "define void @f() {\ne:\n br label %l\nl:\n %i = phi i8 [0, %e], [%j, %l]\n %j = add i8 %i, 1\n %c = icmp slt i8 %j, 4\n br i1 %c, label %l, label %x\nx:\n ret void\n}\n"
	for _, opt := range []string{"opt-14", "opt-16", "opt-19", "opt-22"} {
		t.Run(opt, func(t *testing.T) {
			testtool.Path(t, opt)
			var got []string
			c := Compiler{Args: []string{opt, "-passes=loop(loop-deletion),simplifycfg", "-disable-output"}, Stdin: strings.NewReader(input)}
			_, err := c.Steps(context.Background(), func(s Step) bool {
				got = append(got, describe(s))
				return true
			})
			if want := []string{"LoopDeletionPass @f", "SimplifyCFGPass @f"}; err != nil || !slices.Equal(got, want) {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

func FuzzSteps(f *testing.F) {
	for _, c := range logCases() {
		f.Add(c.log, "")
	}
	const machine = "*** IR Dump After P (p) on f ***\n# Machine code for function f: IsSSA\n\nbb.0:\n  %s\n# End machine code for function f.\n"
	f.Add(dumped("Final LLVM Code input to ISel", `target triple = "riscv64"`)+fmt.Sprintf(machine+machine, "PseudoRET", "PseudoRET implicit $x10"), "")
	const swift = "  *** SIL function %s  #1, stage A, pass 2: P (p)\nsil @f : $() -> () {\nbb0:\n  %s\n} // end sil function 'f'\n"
	f.Add(fmt.Sprintf(swift+swift, "before", "unreachable", "after", "br bb0"), "sil @f : $() -> ()\n")
	for _, folder := range filepath.SplitList(os.Getenv("ASSAY_SEEDS")) {
		paths, _ := filepath.Glob(filepath.Join(folder, "*.log"))
		for _, path := range paths {
			if data, err := os.ReadFile(path); err == nil {
				f.Add(string(data[:min(len(data), 12<<10)]), "")
			}
		}
	}
	f.Fuzz(func(t *testing.T, log, declarations string) {
		Log{Name: "log", Reader: strings.NewReader(log), Declarations: declarations}.Steps(func(s Step) bool {
			if s.Err == nil && s.Skipped == "" && s.Pair.Source.Name() != s.Pair.Target.Name() {
				t.Errorf("a step pairs @%s with @%s", s.Pair.Source.Name(), s.Pair.Target.Name())
			}
			if s.Err != nil && strings.Contains(s.Err.Error(), "internal error") {
				t.Error(s.Err)
			}
			return true
		})
	})
}
