package assay_test

import (
	"strings"
	"testing"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/testtool"
)

// Each case is refuted, and has only the flaws that it names. Each twin adds a second bug to its target, and must have no known issue.
func TestKnownIssues(t *testing.T) {
	testtool.Path(t, "z3")
	const copy8 = "call void @llvm.memcpy.p0.p0.i64(ptr align 4 %d, ptr align 4 %s, i64 8, i1 false); "
	const move8 = "%v = load i64, ptr %s, align 4; store i64 %v, ptr %d, align 4; "
	const wide = "%v = load i64, ptr %s, align 4; "
	const high = "%h = lshr i64 %v, 32; %r = trunc i64 %h to i32; ret i32 %r"
	const loadHigh = "%p = getelementptr i8, ptr %s, i64 4; %r = load i32, ptr %p, align 4; ret i32 %r"
	for _, c := range []struct {
		name, kind, source, target string
		twins                      [][2]string // what to replace in the target, and with what
	}{
		{"copy", "memcpy-as-integer", copy8 + "ret i32 %x", move8 + "ret i32 %x", [][2]string{
			{"ret i32 %x", "ret i32 0"}, {"%s, align 4", "%s, align 8"}, {"%d, align 4", "%d, align 8"}, {"i64", "i32"}, {"i64", "i128"},
			{"%s, align 4", "%s, align 4, !noundef !{}"}, {"%s, align 4", "%s, align 4, !range !{i64 0, i64 9}"},
			{"store i64", "store volatile i64"}, {"ret", "store i8 0, ptr %d; ret"}, {"ptr %d", "ptr %e"},
		}},
		{"copy beside a store", "memcpy-as-integer", "store i8 1, ptr %s; " + copy8 + "ret i32 0", "store i8 1, ptr %s; " + move8 + "ret i32 0",
			[][2]string{{"store i8 1, ptr %s; " + wide, wide + "store i8 1, ptr %s; "}}},
		{"copy beside an integer that the source moves too", "memcpy-as-integer",
			"%w = load i16, ptr %s; store i16 %w, ptr %e; " + copy8 + "ret i32 0", "%w = load i16, ptr %s; store i16 %w, ptr %e; " + move8 + "ret i32 0",
			[][2]string{{"store i16 %w", "store i16 0"}}},
		{"copy through a phi", "memcpy-as-integer",
			"%t = alloca i16; br i1 %c, label %a, label %b; a:; call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %s, i64 2, i1 false); br label %z; " +
				"b:; store i16 7, ptr %t; br label %z; z:; call void @llvm.memcpy.p0.p0.i64(ptr %d, ptr %t, i64 2, i1 false); ret i32 0",
			"br i1 %c, label %a, label %b; a:; %v = load i16, ptr %s, align 1; br label %z; b:; br label %z; " +
				"z:; %w = phi i16 [ %v, %a ], [ 7, %b ]; store i16 %w, ptr %d, align 1; ret i32 0",
			[][2]string{{"[ 7,", "[ 8,"}, {"[ 7,", "[ poison,"}}},
		{"field of a copy", "memcpy-as-integer",
			"%t = alloca i64; call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr align 4 %s, i64 8, i1 false); " + strings.Replace(loadHigh, "%s", "%t", 1),
			wide + high, [][2]string{{"32;", "24;"}, {"lshr", "lshr exact"}, {"trunc", "trunc nsw"}}},
		{"store of undef", "undef-store", "store i32 undef, ptr %d; store i8 1, ptr %e; ret i32 %x", "store i8 1, ptr %e; ret i32 %x",
			[][2]string{{"store i8 1, ptr %e; ", ""}, {"ret i32 %x", "ret i32 0"}, {"store i8 1", "store i32 poison, ptr %d; store i8 1"}}},
		{"copy of a new slot", "undef-store", "%t = alloca i64; " + strings.Replace(copy8, "%s", "%t", 1) + "ret i32 %x", "ret i32 %x",
			[][2]string{{"%x", "0"}}},
		{"forwarded load", "load-forwarding", wide + loadHigh, wide + high, [][2]string{{"32;", "16;"}, {"align 4", "align 8"}}},
		{"two flaws", "memcpy-as-integer,undef-store", copy8 + "store i8 undef, ptr %e; ret i32 %x", move8 + "ret i32 %x",
			[][2]string{{"ret i32 %x", "ret i32 0"}}},
		{"widened load", "", "%n = load i32, ptr %s, align 4; " + loadHigh, wide + high, nil},
		{"copy of a slot that is written", "", "%t = alloca i64; store i8 1, ptr %t; " + strings.Replace(copy8, "%s", "%t", 1) + "ret i32 0", "ret i32 0", nil},
		{"copy that is lost", "", copy8 + "ret i32 0", "ret i32 0", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantIssue(t, c.source, c.target, c.kind)
			for _, twin := range c.twins {
				wantIssue(t, c.source, strings.ReplaceAll(c.target, twin[0], twin[1]), "")
			}
		})
	}
}

func wantIssue(t *testing.T, source, target, kind string) {
	t.Helper()
	text := ""
	for name, body := range map[string]string{"src": source, "tgt": target} {
		text += "define i32 @" + name + "(ptr noundef %d, ptr noundef %s, ptr noundef %e, i32 noundef %x, i1 noundef %c) {\n" +
			strings.ReplaceAll(body, "; ", "\n") + "\n}\n"
	}
	m, err := assay.Parse("pair.ll", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	checker := newChecker(t, assay.Options{})
	if r := checker.Check(t.Context(), assay.PairsIn(m)[0]); r.Verdict != assay.Refuted || r.KnownIssue != kind {
		t.Errorf("%s: got %v with the known issue %q (%s), want refuted with %q", target, r.Verdict, r.KnownIssue, r.Reason, kind)
	}
}
