package driver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/plugin"
	"github.com/assay-tv/assay/internal/testtool"
)

// unstableName matches what the plugin and LLVM's own printing may spell differently: unnamed symbols and types.
var unstableName = regexp.MustCompile(`@\d+|@unnamed[.\d]+|getelementptr (inbounds )?%(\d+|"unnamed type \d+")`)

// compilation is what a command wrote, and what was found about its steps.
type compilation struct {
	output    []byte
	steps     []string
	verdicts  []assay.Verdict
	fragments int
}

func compile(t *testing.T, checker *assay.Checker, command string, withPlugin bool) (c compilation) {
	output := filepath.Join(t.TempDir(), "output")
	compiler := Compiler{Args: append(strings.Fields(command), "-o", output)}
	if testtool.Path(t, compiler.Args[0]); withPlugin {
		compiler.Advise = func(advice string) { testtool.Missing(t, advice) }
	}
	_, err := compiler.Steps(t.Context(), func(s Step) bool {
		if s.Err != nil {
			t.Error(s.Err)
		}
		if s.Err != nil || s.Aside {
			return true
		}
		text, verdict := fmt.Sprintln(s.Pass, s.Function, s.Skipped), assay.Unknown
		if s.inModule != nil {
			c.fragments++
		}
		if s.Skipped == "" && s.Pair.Source.Module().Language() == assay.LLVM {
			for _, f := range []assay.Function{s.Pair.Source, s.Pair.Target} {
				text += newOutline(&snapshot{text: f.Module().Source().Text}).fingerprint(f.Name())
			}
			_, result := s.Decide(func(pair assay.Pair) assay.Result { return checker.Check(t.Context(), pair) })
			verdict = result.Verdict
		}
		text = unstableName.ReplaceAllString(strings.ReplaceAll(text, "\n\n", "\n"), "_")
		c.steps, c.verdicts = append(c.steps, text), append(c.verdicts, verdict)
		return true
	})
	if err == nil {
		c.output, err = os.ReadFile(output)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// The plugin must show the steps that LLVM's own printing does, with the same code on both sides, and must not change the output.
func TestThePluginAgreesWithThePlainLog(t *testing.T) {
	checker, err := assay.NewChecker(assay.Options{Timeout: 5 * time.Second, WholeModule: true})
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	for _, command := range []string{
		"clang-22 --target=x86_64-linux-gnu -O3 -g -c testdata/mixed.c",
		"clang-22 --target=riscv64-linux-gnu -O2 -c testdata/mixed.cpp",
		"opt-22 -passes=function(instcombine),cgscc(inline,function-attrs),globalopt,globaldce testdata/odd.ll",
	} {
		t.Run(command, func(t *testing.T) {
			fast, plain := compile(t, checker, command, true), compile(t, checker, command, false)
			if !bytes.Equal(fast.output, plain.output) {
				t.Error("the plugin changes the output")
			}
			if fast.fragments == 0 || len(fast.steps) != len(plain.steps) {
				t.Errorf("the plugin gives %d steps, %d of them in fragments, and the log %d", len(fast.steps), fast.fragments, len(plain.steps))
			}
			for i, step := range plain.steps[:min(len(plain.steps), len(fast.steps))] {
				if fast.steps[i] != step || fast.verdicts[i] != plain.verdicts[i] {
					t.Fatalf("the log's step is %v and the plugin's %v: %.200q\n%s", plain.verdicts[i], fast.verdicts[i], step,
						udiff.Unified("log", "plugin", step, fast.steps[i]))
				}
			}
		})
	}
}

// This pass adds a module flag, which no digest covers, and says that it changed nothing. No pass that admits a change follows it.
func TestThePluginShowsAChangeThatTheLastPassDenies(t *testing.T) {
	opt := testtool.Path(t, "opt-22")
	path, err := plugin.For(t.Context(), opt, os.Getenv(pluginVariable))
	if err != nil {
		testtool.Missing(t, err.Error())
	}
	const module = `declare void @g()
define void @f() !prof !{!"function_entry_count", i64 5} {
  call void @g()
  ret void
}`
	for _, option := range []string{"-disable-verify", "-S"} {
		cmd := exec.CommandContext(t.Context(), opt, "-load-pass-plugin="+path, "-passes=cg-profile", "-disable-output", option)
		cmd.Stdin = strings.NewReader(module)
		if log, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(log, []byte("CG Profile")) {
			t.Errorf("with %s, the log lacks the flag: %v\n%s", option, err, log)
		}
	}
}

func changed(banner string, lines ...string) string {
	return "*** IR Changes After " + banner + " ***\n" + strings.Join(lines, "\n") + "\n" + endOfDump
}

// A fragment does not show what the callee returns, but the module does.
func TestAStepThatAFragmentLeavesOpenIsCheckedInItsModule(t *testing.T) {
	checker, err := assay.NewChecker(assay.Options{WholeModule: true})
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	const calling = "define i8 @f() {\n  %r = call i8 @g()\n  ret i8 %r\n}"
	for result, want := range map[int]assay.Verdict{1: assay.Proved, 2: assay.Refuted} {
		// The second change comes before the first is decided, as it may when steps are checked in parallel.
		log := dumped("IR Dump At Start", calling, returning("g", 1)) +
			changed("A on function", returning("f", result)) + changed("B on function", returning("g", 2))
		var steps []Step
		_, err := Log{Name: "log", Reader: strings.NewReader(log)}.Steps(func(s Step) bool {
			steps = append(steps, s)
			return true
		})
		if err != nil || len(steps) != 2 {
			t.Fatalf("there are %d steps: %v", len(steps), err)
		}
		var got []assay.Verdict
		steps[0].Decide(func(pair assay.Pair) assay.Result {
			r := checker.Check(t.Context(), pair)
			got = append(got, r.Verdict)
			return r
		})
		if !slices.Equal(got, []assay.Verdict{assay.Unknown, want}) {
			t.Errorf("returning %d is %v", result, got)
		}
	}
}

// Each of these changes would be proved without some code that the changed functions do not name.
func TestWhatAFragmentLeavesOutDoesNotHideAWrongStep(t *testing.T) {
	checker, err := assay.NewChecker(assay.Options{WholeModule: true})
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	function := func(header string, code ...string) string {
		return "define " + header + " {\n  " + strings.Join(code, "\n  ") + "\n}"
	}
	for _, c := range []struct {
		name            string
		module, changes []string
	}{
		{"a caller drops the one call that a callee's new header does not fit", []string{
			"@v = global i8 0",
			// The collector keeps the check from inlining the callee.
			function(`internal void @callee(i1 noundef %c) gc "shadow-stack"`,
				"br i1 %c, label %a, label %b", "a:", "store i8 1, ptr @v", "ret void", "b:", "ret void"),
			function("void @f()", "call void @callee(i1 true)", "ret void"),
			function("void @other()", "call void @callee(i1 false)", "ret void"),
		}, []string{
			"attributes #0 = { nounwind willreturn memory(none) }",
			function(`internal void @callee(i1 noundef %c) #0 gc "shadow-stack"`, "ret void"),
			function("void @f()", "ret void"),
		}},
		{"a function that moves is reached only by way of one that is not emitted", []string{
			function("internal void @f()", "call void @f()", "ret void"),
			function("available_externally void @between()", "call void @f()", "ret void"),
			function("void @other()", "call void @between()", "ret void"),
		}, []string{
			function(`internal void @f() section "elsewhere"`, "call void @f()", "ret void"),
		}},
		{"another function makes a trampoline", []string{
			"declare ptr @llvm.adjust.trampoline(ptr)",
			function("i8 @f(ptr noundef %code)", "store i8 1, ptr %code", "%r = call i8 %code() #0", "store i8 2, ptr %code", "ret i8 %r"),
			"attributes #0 = { nounwind willreturn memory(none) }",
		}, []string{
			function("i8 @f(ptr noundef %code)", "%r = call i8 %code() #0", "store i8 2, ptr %code", "ret i8 %r"),
		}},
	} {
		var steps []Step
		log := dumped("IR Dump At Start", c.module...) + changed("A on function", c.changes...)
		if _, err := (Log{Name: "log", Reader: strings.NewReader(log)}).Steps(func(s Step) bool {
			steps = append(steps, s)
			return true
		}); err != nil {
			t.Fatal(err)
		}
		isProved := true
		for _, s := range steps {
			if s.Err != nil {
				t.Fatal(s.Err)
			}
			_, result := s.Decide(func(pair assay.Pair) assay.Result { return checker.Check(t.Context(), pair) })
			isProved = isProved && result.Verdict == assay.Proved
		}
		if isProved {
			t.Errorf("%s: every step is proved", c.name)
		}
	}
}
