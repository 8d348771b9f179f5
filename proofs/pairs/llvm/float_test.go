package llvm

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/smt/solver"
)

// floatTwins is a source with targets that must get each verdict. A body is
// instructions separated by semicolons, the last of which gives the result.
// T stands for the type of %x, %y and %z.
type floatTwins struct {
	name, typ, result, attrs string
	src                      string
	proved, refuted, unknown []string
}

func floatTwinTable() []floatTwins {
	list := func(bodies ...string) []string { return bodies }
	const (
		x       = "bitcast T %x to T"
		ignore  = `metadata !"fpexcept.ignore")`
		strict  = `metadata !"round.dynamic", metadata !"fpexcept.strict")`
		product = "%p = fmul T %x, %y; "
	)
	add := func(operands, env string) string {
		return "call T @llvm.experimental.constrained.fadd(" + operands + ", " + env
	}
	return []floatTwins{
		{name: "commutes", src: "fadd T %x, %y", proved: list("fadd T %y, %x", "%n = fneg T %y; fsub T %x, %n"),
			refuted: list("fadd nnan T %x, %y", "fadd ninf T %x, %y", "fadd nsz T %x, %y"), unknown: list("fadd reassoc T %x, %y")},
		{name: "adds zero", src: "fadd T %x, -0.0", proved: list(x), refuted: list("fadd T %x, 0.0")},
		{name: "nsz", src: "fadd nsz T %x, 0.0", proved: list(x, "fadd T %x, 0.0"), refuted: list("fneg T %x")},
		{name: "nsz divisor", src: "fdiv nsz T 1.0, -0.0", proved: list("fdiv T 1.0, 0.0"), refuted: list("fdiv T 0.0, 0.0")},
		{name: "arithmetic may change a NaN", src: x, refuted: list("fmul T %x, 1.0")},
		{name: "negation", src: "fsub T -0.0, %x", proved: list("fneg T %x"), refuted: list("fsub T 0.0, %x")},
		{name: "negated product", src: product + "fneg T %p", proved: list("%n = fneg T %x; fmul T %n, %y"), refuted: list("fmul T %x, %y")},
		{name: "stored product", src: product + "%n = fneg T %p; %s = fadd T %n, %z; store T %s, ptr %p0; " + x,
			proved: list("%n = fneg T %y; %p = fmul T %x, %n; %s = fadd T %p, %z; store T %s, ptr %p0; " + x), refuted: list(product + "%s = fadd T %p, %z; store T %s, ptr %p0; " + x)},
		{name: "payloads", typ: "double", src: "fdiv T 0.0, 0.0", proved: list("fneg T 0x7FF8000000000000"), refuted: list("fneg T 0x7FF8000000000001", "fneg T 0x7FF0000000000001")},
		{name: "payload in conversion", src: "%w = fpext T %x to double; fptrunc double %w to T", proved: list(x), refuted: list("%w = fptrunc T %x to half; fpext half %w to T")},
		{name: "promotion", src: "%a = fpext T %x to double; %b = fpext T %y to double; %q = fdiv double %a, %b; fptrunc double %q to T",
			proved: list("fdiv T %x, %y"), refuted: list("fdiv T %y, %x")},
		{name: "self difference", src: "fsub nnan T %x, %x", proved: list("fneg T -0.0"), refuted: list("fneg T 0.0")},
		{name: "reciprocal", typ: "fp128", src: "%c = fpext float 4.0 to T; fdiv T %x, %c", proved: list("%c = fpext float 0.25 to T; fmul T %x, %c"), refuted: list("%c = fpext float 0.5 to T; fmul T %x, %c")},
		{name: "x87", typ: "x86_fp80", src: "fadd T %x, %x", proved: list("fmul T %x, 0xK40008000000000000000"), refuted: list("fmul T %x, 0xK4000C000000000000000")},
		{name: "double-double", typ: "ppc_fp128", src: "%u = fmul T %x, %x; fadd T %x, %y", proved: list("fadd T %x, %y"), unknown: list("fsub T %x, %y")},
		{name: "comparison", result: "i1", src: "fcmp ult T %x, %y", proved: list("%c = fcmp ole T %y, %x; xor i1 %c, true"), refuted: list("fcmp olt T %x, %y")},
		{name: "class", typ: "bfloat", result: "i1", src: "fcmp ueq T %x, 0.0", proved: list("call i1 @llvm.is.fpclass(T %x, i32 99)"), refuted: list("call i1 @llvm.is.fpclass(T %x, i32 98)")},
		{name: "denormal operands", result: "i1", attrs: `"denormal-fp-math"="ieee,preserve-sign"`, src: "fcmp oeq T %x, 0.0",
			proved: list("call i1 @llvm.is.fpclass(T %x, i32 240)"), refuted: list("call i1 @llvm.is.fpclass(T %x, i32 96)")},
		{name: "denormal results", attrs: `"denormal-fp-math"="preserve-sign,ieee"`, src: "fmul T 0x3810000000000000, -0.5",
			proved: list("fneg T 0.0", "fneg T 0x3800000000000000"), refuted: list("fneg T -0.0")},
		{name: "nofpclass", src: "call nofpclass(nan ninf nnorm nsub) T @llvm.copysign(T %x, T %x)",
			proved: list("%c = fcmp olt T %x, 0.0; select i1 %c, T 1.0, T %x"), refuted: list("call T @llvm.fabs(T %x)")},
		{name: "select", src: "%c = fcmp olt T %x, %y; select nnan nsz i1 %c, T %x, T %y",
			proved: list("call T @llvm.minimumnum(T %x, T %y)"), refuted: list("call T @llvm.minimum(T %x, T %y)"), unknown: list("call T @llvm.minnum(T %x, T %y)")},
		{name: "minnum", src: "call T @llvm.minnum(T %x, T %y)", proved: list("call T @llvm.minnum(T %y, T %x)", "call T @llvm.minimumnum(T %x, T %y)"), refuted: list("call T @llvm.maxnum(T %x, T %y)")},
		{name: "fmuladd", src: "call T @llvm.fmuladd(T %x, T %y, T %z)", proved: list("call T @llvm.fma(T %x, T %y, T %z)", product+"fadd T %p, %z"), refuted: list("fmul T %x, %y")},
		{name: "fusing", src: product + "fadd T %p, %z", refuted: list("call T @llvm.fma(T %x, T %y, T %z)", "call T @llvm.fmuladd(T %x, T %y, T %z)")},
		{name: "contract", src: "%p = fmul contract T %x, %y; fadd contract T %p, %z", proved: list(product + "fadd contract T %z, %p"), unknown: list("call T @llvm.fma(T %x, T %y, T %z)", product+"fadd contract reassoc T %p, %z")},
		{name: "merged flags", src: "%a = fmul reassoc T %x, %y; %b = fmul T %x, %y; fdiv T %a, %b",
			proved: list(product + "fdiv T %p, %p"), unknown: list("%p = fmul reassoc T %x, %y; fdiv T %p, %p")},
		{name: "integers", result: "i8", src: "%f = call T @llvm.trunc(T %x); fptosi T %f to i8", proved: list("fptosi T %x to i8", "call i8 @llvm.fptosi.sat(T %x)"), refuted: list("fptoui T %x to i8")},
		{name: "lrint", result: "i32", src: "call i32 @llvm.lrint(T %x)", proved: list("%f = call T @llvm.roundeven(T %x); call i32 @llvm.fptosi.sat(T %f)"),
			refuted: list("%f = call T @llvm.roundeven(T %x); fptosi T %f to i32", "call i32 @llvm.lround(T %x)")},
		{name: "sine", src: "%n = fneg T %x; call T @llvm.sin(T %n)", proved: list("%s = call T @llvm.sin(T %x); fneg T %s"), unknown: list("call T @llvm.sin(T %x)")},
		{name: "constant sine", src: "call T @llvm.sin(T 1.0)", proved: list("fneg T 0xBFEAED5480000000"), unknown: list("fneg T 0xBFEAED54A0000000")},
		{name: "errno", src: "call T @sqrtf(T %x)", proved: list("%u = fneg T %y; call T @sqrtf(T %x)"), unknown: list("call T @llvm.sqrt(T %x)")},
		{name: "no errno", src: "call T @sqrtf(T %x) memory(none)", proved: list("call T @llvm.sqrt(T %x)"), refuted: list(x), unknown: list("call T @sqrtf(T %x)")},
		{name: "opaque function", src: "call nnan T @tgammaf(T %x)", proved: list("call T @tgammaf(T %x)"), unknown: list("call afn T @tgammaf(T %x)", x)},
		{name: "rounding mode", attrs: "strictfp", src: add("T 1.0, T -1.0", `metadata !"round.downward", `+ignore), proved: list("fneg T 0.0"), refuted: list("fneg T -0.0")},
		{name: "dynamic rounding", attrs: "strictfp", src: add("T 1.0, T -1.0", `metadata !"round.dynamic", `+ignore),
			proved: list(add("T 2.0, T -2.0", `metadata !"round.dynamic", `+ignore)), refuted: list("fneg T 0.0", "fneg T -0.0")},
		{name: "exceptions", attrs: "strictfp", src: "%a = " + add("T %x, T %y", strict) + "; %b = " + add("T 1.0, T 1.0", strict) + "; " + x,
			proved: list("%a = " + add("T %x, T %y", strict) + "; " + x), unknown: list(x, "%a = "+add("T %x, T %y", strict)+"; %b = "+add("T %x, T %z", strict)+"; "+x)},
		{name: "undef operands", src: "fsub T undef, undef", proved: list("bitcast T undef to T"), refuted: list("bitcast T poison to T")},
		{name: "x86 shift", typ: "<4 x i32>", src: "call T @llvm.x86.sse2.psrai.d(T %x, i32 40)", proved: list("ashr T %x, splat (i32 31)"), refuted: list("ashr T %x, splat (i32 8)")},
	}
}

func (c floatTwins) function(name, body string) string {
	typ, result := c.typ, c.result
	if typ == "" {
		typ = "float"
	}
	if result == "" {
		result = typ
	}
	lines := strings.Split(body, "; ")
	lines[len(lines)-1] = "%result = " + lines[len(lines)-1]
	text := fmt.Sprintf("define %s @%s(T %%x, T %%y, T %%z, ptr %%p0) %s {\n%s\nret %[1]s %%result\n}\n", result, name, c.attrs, strings.Join(lines, "\n"))
	return regexp.MustCompile(`\bT\b`).ReplaceAllString(text, typ)
}

func parseFloatModule(t *testing.T, text string) *llvm.Module {
	t.Helper()
	m, err := llvm.Parse(&ir.Source{Name: "test.ll", Text: text})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return m
}

func TestFloatTwins(t *testing.T) { checkFloatTwins(t, floatTwinTable()) }

func checkFloatTwins(t *testing.T, table []floatTwins) {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	defer pool.Close()
	for _, c := range table {
		for want, targets := range map[proofs.Verdict][]string{proofs.Proved: c.proved, proofs.Refuted: c.refuted, proofs.Unknown: c.unknown} {
			for _, target := range targets {
				m := parseFloatModule(t, c.function("src", c.src)+c.function("tgt", target)+"declare float @sqrtf(float)\ndeclare float @tgammaf(float)\n")
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				got := (&proofs.Prover{Solver: pool}).Prove(ctx, Goal(m.Func("src"), m.Func("tgt"), Options{}))
				if got.Verdict != want || ctx.Err() != nil || strings.Contains(got.Reason, "internal") {
					t.Errorf("%s: %q is %v (%s), want %v", c.name, target, got.Verdict, got.Reason, want)
				}
				cancel()
			}
		}
	}
}
