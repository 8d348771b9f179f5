package symbols_test

import (
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

const module = `
target datalayout = "e"
%inner = type { i8 }
%used = type { %inner }
%unused = type { i16 }
@table = constant { [1 x i8], ptr, [1 x i8] } { [1 x i8] c"@", ptr @"far away", [1 x i8] c"x" }
@"far away" = global %used zeroinitializer, align 1
@other = global %unused zeroinitializer, align 2
declare void @callee() #0
define i8 @f() {
  call void @callee()
  %v = load i8, ptr getelementptr (i8, ptr @table, i64 1), !range !0
  ret i8 %v
}
define i8 @g() {
  %v = load i8, ptr @other, !range !1
  ret i8 %v
}
attributes #0 = { nounwind }
!0 = !{i8 0, i8 5}
!1 = !{i8 0, i8 6}
`

func parse(t *testing.T, text string) *llvm.Module {
	t.Helper()
	m, err := llvm.Parse(&ir.Source{Text: text})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return m
}

func TestDigestFollowsAllThatIsReferenced(t *testing.T) {
	digest := func(text string) string {
		m := parse(t, text)
		return symbols.Digest(symbols.NewIndex(m), symbols.NewIndex(m), m.Func("f"), m.Func("f"))
	}
	for _, edit := range []struct {
		old, new string
		matters  bool
	}{
		{`"e"`, `"E"`, true}, {"{ i8 }", "{ i32 }", true}, {"align 1", "align 4", true},
		{"declare", "declare ptr @__errno_location()\ndeclare", true}, {"nounwind", "noreturn", true}, {"i8 5", "i8 4", true},
		{"align 2", "align 4", false}, {"ptr @other", "ptr null", false}, {"declare", "; a comment\ndeclare", false},
	} {
		if changed := digest(strings.Replace(module, edit.old, edit.new, 1)) != digest(module); changed != edit.matters {
			t.Errorf("%s to %s: changed = %t", edit.old, edit.new, changed)
		}
	}
}

func TestExtractKeepsJustWhatIsNeeded(t *testing.T) {
	text := symbols.Extract(parse(t, module), "f").String()
	parse(t, text)
	for _, gone := range []string{"%unused", "@other", "@g", "!1"} {
		if strings.Contains(text, gone) {
			t.Errorf("%s is still there:\n%s", gone, text)
		}
	}
}

func TestExtractKeepsModuleFlags(t *testing.T) {
	const lists = `!llvm.module.flags = !{!2}
!llvm.ident = !{!3}
!2 = !{i32 1, !"SemanticInterposition", i32 1}
!3 = !{!"a compiler"}
`
	text := symbols.Extract(parse(t, module+lists), "f").String()
	if !parse(t, text).Func("f").IsInterposable() || strings.Contains(text, "a compiler") {
		t.Errorf("the flag is gone, or other named metadata is not:\n%s", text)
	}
}
