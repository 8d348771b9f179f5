package llvm

import (
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
)

const verifyFrame = `declare i32 @personality(...)
declare i8 @g()
define i8 @f(i8 %x, i1 %c, ptr %p, float %r, <2 x i8> %v) personality ptr @personality {
entry:
BODY
}
`

// brokenBodies pairs a body with the start of its first error. A body without a ret gets one.
var brokenBodies = [][2]string{
	{"%y = add i16 %x, 1", "5:14: %x has type i8, but is used as i16"},
	{"%y = add i16 %z, 1\n%z = add i8 %x, 1", "5:1: the definition of %z does not"},
	{"%y = add i8 %x, 1.0", "5:17: 1.0 is not exactly"},
	{"%y = add i8 %x, true", "5:17: this 'true' constant"},
	{"%y = add <2 x i8> %v, <i8 1>", "5:23: this constant of 1 members"},
	{"%y = add float %r, %r", "5:1: add needs integers"},
	{"%y = fadd i8 %x, %x", "5:1: fadd needs floating-point"},
	{"%y = icmp eq float %r, %r", "5:1: icmp needs integers or pointers"},
	{"%y = zext i8 %x to i8", "5:1: zext cannot convert"},
	{"%y = sext <2 x i8> %v to i16", "5:1: sext cannot convert"},
	{"%y = bitcast ptr %p to i64", "5:1: bitcast cannot convert"},
	{"%y = bitcast <2 x i8> %v to i15", "5:1: bitcast cannot convert"},
	{"%y = ptrtoaddr ptr %p to i32", "5:1: ptrtoaddr cannot convert"},
	{"%y = add i8 %x, trunc (ptr @g to i8)", "5:17: trunc cannot convert"},
	{"%y = select i8 %x, i8 1, i8 2", "5:1: select cannot choose"},
	{"%y = select i1 %c, i8 1, i16 2", "5:1: select needs matching types"},
	{"%y = select nnan i1 %c, i8 1, i8 2", "5:1: select has fast-math flags"},
	{"%y = extractelement i8 %x, i8 0", "5:1: extractelement needs a vector"},
	{"%y = insertelement <2 x i8> %v, i1 %c, i8 0", "5:1: insertelement needs matching"},
	{"%y = shufflevector <2 x i8> %v, <2 x i8> %v, <1 x i32> <i32 4>", "5:1: shufflevector needs a constant"},
	{"%y = extractvalue { i8 } undef, 1", "5:1: extractvalue has indices"},
	{"%y = insertvalue { i8 } undef, i1 %c, 0", "5:1: insertvalue needs matching"},
	{"%y = load i8, i8 %x", "5:1: load needs a pointer"},
	{"%y = load atomic i8, ptr %p release, align 1", "5:1: load cannot have the ordering"},
	{"store atomic i1 %c, ptr %p release, align 1", "5:1: store cannot access i1"},
	{"%y = atomicrmw fadd ptr %p, i8 1 monotonic", "5:1: atomicrmw fadd cannot"},
	{"%y = getelementptr { i8 }, ptr %p, i8 0, i8 %x", "5:1: getelementptr has indices"},
	{"%y = getelementptr i8, ptr %p, float %r", "5:1: getelementptr needs integer"},
	{"%y = load i8, ptr %p, !range !{i16 0, i16 1}", "5:1: !range needs integer bounds"},
	{"%y = load i8, ptr %p, !nonnull !{}", "5:1: !nonnull applies only"},
	{"%y = load ptr, ptr %p, !align !{i64 3}", "5:1: !align needs a power"},
	{"call void (i8) %p()", "5:1: call has the wrong number"},
	{"call void (i8) %p(i1 %c)", "5:1: call passes i1"},
	{"call void %p(i8 nonnull %x)", "5:1: parameter 1: 'nonnull' does not apply"},
	{"call void %p(i8 range(i4 0, 1) %x)", "5:1: parameter 1: 'range(i4 0, 1)' does not apply"},
	{"call void %p(i8 signext zeroext %x)", "5:1: parameter 1: 'zeroext' and 'signext'"},
	{"call void %p(i8 returned %x)", "5:1: parameter 1: 'returned' needs"},
	{"call void %p() noundef", "5:1: function: 'noundef' is not allowed"},
	{"%y = call nocapture ptr %p()", "5:1: return value: 'nocapture' is not allowed"},
	{"%y = call captures(none) ptr %p()", "5:1: return value: 'captures(none)' is not allowed"},
	{"%y = musttail call i8 @f(i8 %x, i1 %c, ptr %p, float %r, <2 x i8> %v)", "5:1: a musttail call must"},
	{"%y = call i8 @llvm.umax.i8(i8 %x)", "5:1: @llvm.umax.i8 cannot have the type"},
	{"%y = call i8 @llvm.bswap.i8(i8 %x)", "5:1: @llvm.bswap.i8 cannot have the type"},
	{"%y = call { i8, i8 } @llvm.uadd.with.overflow(i8 %x, i8 %x)", "5:1: @llvm.uadd.with.overflow cannot"},
	{"%y = call i8 @llvm.abs.i8(i8 %x, i1 %c)", "5:1: argument 2 of @llvm.abs.i8 must be"},
	{"%y = call i8 @llvm.smul.fix.i8(i8 %x, i8 %x, i32 8)", "5:1: @llvm.smul.fix.i8 has a scale"},
	{"%y = call <1 x i8> @llvm.vector.extract(<2 x i8> %v, i64 2)", "5:1: @llvm.vector.extract needs an index"},
	{"ret i1 %c", "5:1: ret gives i1"},
	{"ret void", "5:1: ret gives void"},
	{"%y = add i8 %y, 1", "5:1: the definition of %y does not"},
	{"br i8 %x, label %a, label %a\na:", "5:1: br needs a condition"},
	{"br label %entry\na:", "5:1: nothing may branch"},
	{"switch i8 %x, label %a [ i8 -1, label %a i8 255, label %a ]\na:", "5:1: switch has two cases for -1"},
	{"br i1 %c, label %a, label %b\na:\n%y = add i8 %x, 1\nbr label %b\nb:\nret i8 %y", "10:1: the definition of %y"},
	{"br label %a\na:\n%y = phi i8 [ %y, %entry ]", "7:1: the definition of %y"},
	{"br label %a\na:\n%y = phi i8 [ 0, %a ]", "7:1: phi has a value for %a"},
	{"br i1 %c, label %a, label %a\na:\n%y = phi i8 [ 0, %entry ]", "7:1: phi has no value"},
	{"br i1 %c, label %a, label %a\na:\n%y = phi i8 [ 0, %entry ], [ 1, %entry ]", "7:1: phi has different values"},
	{"br label %a\na:\n%y = freeze i8 0\n%z = phi i8 [ 0, %entry ]", "8:1: a phi must come before"},
	{"invoke i8 @g() to label %a unwind label %b\na:\nbr label %b\nb:", "5:1: invoke unwinds to %b"},
	{"br label %a\na:\nlandingpad i8 cleanup", "5:1: %a starts with an exception pad"},
	{"%y = invoke i8 @g() to label %a unwind label %b\nb:\nlandingpad i8 cleanup\nbr label %a\na:\nret i8 %y", "10:1: the definition of %y"},
}

func framed(body string) string {
	if !strings.Contains(body, "ret ") {
		body += "\nret i8 0"
	}
	return strings.Replace(verifyFrame, "BODY", body, 1)
}

func TestVerifyFindsEachFault(t *testing.T) {
	for _, c := range brokenBodies {
		if found := Verify(mustParse(t, framed(c[0])).Func("f")); len(found) == 0 || !strings.HasPrefix(found[0].Error(), "t.ll:"+c[1]) {
			t.Errorf("%q: got %v, want %s", c[0], found, c[1])
		}
	}
}

func TestLLVMRejectsEachFaultToo(t *testing.T) {
	canonical(t, "22", framed(""))
	for _, c := range brokenBodies {
		if accepts("22", framed(c[0])) {
			t.Errorf("llvm-as accepts %q", c[0])
		}
	}
}

func TestVerifyAcceptsOddButValidCode(t *testing.T) {
	for _, body := range []string{
		"ret i8 0\ndead:\n%y = add i8 %z, 1\n%z = add i8 %y, 1\nret i8 %z",
		"br i1 %c, label %a, label %a\na:\n%y = phi <1 x i8> [ zeroinitializer, %entry ], [ <i8 0>, %entry ]",
		"%y = invoke i8 @g() to label %a unwind label %b\nb:\nlandingpad i8 cleanup\nbr label %a\na:\n%z = phi i8 [ %y, %entry ], [ 0, %b ]",
		"%y = call i16 @g(i8 %x)",
		"%y = call i8 @llvm.umin(i8 %x, i8 1)\n%z = call i1 @llvm.umin(i1 %c, i1 true)",
		"%y = bitcast ptr %p to <1 x ptr>",
		"%y = getelementptr i8, i32* %p",
		"call void %p() #9",
	} {
		t.Run(body, func(t *testing.T) { roundTripThroughLLVM(t, "22", framed(body)) })
	}
}

// TestVerifyAgreesWithLLVM reads testdata/rules.txt, whose first lines give its form.
func TestVerifyAgreesWithLLVM(t *testing.T) {
	testtool.Path(t, "llvm-as-22")
	for line := range strings.Lines(readFile(t, "testdata/rules.txt")) {
		label, code, _ := strings.Cut(strings.TrimSpace(line), " ")
		if label != "ok" && label != "bad" {
			continue
		}
		outside, body, hasBoth := strings.Cut(code, "||")
		if !hasBoth {
			outside, body = "", code
		}
		text := outside + "\n" + strings.Replace(verifyFrame, "BODY", body+"\nret i8 0", 1)
		m := mustParse(t, text)
		var found []*ir.Diagnostic
		for _, g := range m.Globals {
			found = append(found, VerifyGlobal(g)...)
		}
		for _, f := range m.Funcs {
			found = append(found, Verify(f)...)
		}
		for _, named := range m.NamedMetadata {
			if problem := NamedMetadataProblem(m, named.Name); problem != "" {
				found = append(found, m.Source.Errorf(ir.Pos{}, "%s", problem))
			}
		}
		if valid, byLLVM := label == "ok", accepts("22", text); (len(found) == 0) != valid || byLLVM != valid {
			t.Errorf("%s %s: LLVM accepts it: %t; our errors: %v", label, code, byLLVM, found)
		}
	}
}

func TestAFaultStaysWithItsFunctionAndCallers(t *testing.T) {
	m := mustParse(t, `
declare void @bad(i8 align 4)
define i8 @wrong(i8 %x) { ret i16 %x }
define void @caller() { call void @bad(i8 0) ret void }
define i8 @fine() { %r = call i8 @wrong(i8 0) ret i8 %r }`)
	for name, want := range map[string]int{"bad": 1, "wrong": 1, "caller": 1, "fine": 0} {
		if found := Verify(m.Func(name)); len(found) != want {
			t.Errorf("@%s: got %v, want %d errors", name, found, want)
		}
	}
}
