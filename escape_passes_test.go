package assay_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/transforms"
)

func passNamed(t *testing.T, name string) transforms.Pass {
	t.Helper()
	pass, err := transforms.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return pass
}

// perform runs a pass whose every change must be proved.
func perform(t *testing.T, checker *assay.Checker, pass string, m *assay.Module) *assay.Module {
	t.Helper()
	after, results, err := checker.Transform(t.Context(), m, passNamed(t, pass), assay.TransformOptions{KeepUnproved: true})
	for _, r := range results {
		if r.Verdict != assay.Proved {
			t.Fatalf("%s is %s (%s):\n%s\n%s", pass, r.Verdict, r.Reason, r.Pair.Source, r.Pair.Target)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return after
}

func TestInferCaptures(t *testing.T) {
	checker := escapeChecker(t, assay.LangRef)
	m := escapeModule(t,
		`void @top(ptr %p, ptr %q) { call void @even(ptr %p, ptr %q) | ret void }`,
		`void @even(ptr %p, ptr %q) { store i8 0, ptr %p | call void @odd(ptr %p, ptr %q) | ret void }`,
		`void @odd(ptr %p, ptr %q) { store ptr %q, ptr @cell | call void @even(ptr %p, ptr %q) | ret void }`,
		`ptr @outer(ptr %p) { %r = call ptr @inner(ptr %p, ptr %p) | ret ptr %r }`,
		`ptr @inner(ptr %p, ptr %q) { %c = icmp eq ptr %p, null | br i1 %c, label %a, label %b | a: %r = call ptr @outer(ptr %p) | ret ptr %r | b: ret ptr %q }`,
		`void @wiped(ptr %p) { store ptr %p, ptr @cell | store ptr null, ptr @cell | ret void }`,
		`void @user(ptr captures(address) %p) { call void @wiped(ptr %p) | ret void }`,
		`weak void @replaceable(ptr %p) { ret void }`,
		`void @strange(ptr %p) { store i8 0, ptr %p | callbr void asm "", ""() to label %n [] | n: ret void }`)
	text := perform(t, checker, "infer-captures", m).String()
	for _, header := range []string{
		"@top(ptr captures(none) %p, ptr %q)", "@odd(ptr captures(none) %p, ptr %q)",
		"@outer(ptr captures(address_is_null, ret: address, provenance) %p)", "ptr captures(ret: address, provenance) %q)",
		"@wiped(ptr captures(none) %p)", "@user(ptr captures(none) %p)", "@replaceable(ptr %p)", "@strange(ptr captures(none) %p)",
	} {
		if !strings.Contains(text, header) {
			t.Errorf("%q is missing from\n%s", header, text)
		}
	}
}

func TestInferCapturesLeavesWhatTheLoaderMayReplace(t *testing.T) {
	m, err := assay.Parse("test.ll", []byte(`
define void @preemptable(ptr %p) {
  ret void
}
define dso_local void @local(ptr %p, ptr %q) {
  call void @preemptable(ptr %p)
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
`))
	if err != nil {
		t.Fatal(err)
	}
	text := perform(t, escapeChecker(t, assay.LangRef), "infer-captures", m).String()
	if !strings.Contains(text, "@preemptable(ptr %p)") || !strings.Contains(text, "@local(ptr %p, ptr captures(none) %q)") {
		t.Errorf("wrong attributes in\n%s", text)
	}
}

func TestInferCapturesKeepsTheSpelling(t *testing.T) {
	const functions = "define void @f(ptr %p) {\nret void\n}\ndefine ptr @g(ptr %p) {\nret ptr %p\n}\n"
	ident := func(release int) string {
		return fmt.Sprintf("!llvm.ident = !{!0}\n!0 = !{!\"clang version %d.1.0\"}\n", release)
	}
	checker := escapeChecker(t, assay.LangRef)
	for text, old := range map[string]bool{
		functions: false, functions + ident(22): false, functions + ident(19): true,
		functions + "declare void @h(ptr nocapture)":                  true,
		functions + ident(19) + "declare void @h(ptr captures(none))": false,
		strings.ReplaceAll(functions, "ptr", "i8*"):                   true,
	} {
		m, err := assay.Parse("test.ll", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		got := perform(t, checker, "infer-captures", m).String()
		if strings.Contains(got, "nocapture %p") != old || strings.Contains(got, "captures(ret") == old {
			t.Errorf("wrong spelling in\n%s", got)
		}
	}
}

func TestEscapeDSE(t *testing.T) {
	checker := escapeChecker(t, assay.LangRef)
	for _, c := range []struct {
		name, body    string
		loads, stores int // that are left
	}{
		{"lent", `call void @lend(ptr %a) | store i8 1, ptr %a | call void @opaque()`, 0, 0},
		{"kept", `call void @sink(ptr %a) | store i8 1, ptr %a | call void @opaque()`, 1, 1},
		{"kept later", `store i8 1, ptr %a | call void @opaque() | %u = load i8, ptr %a | store i8 %u, ptr %a | call void @sink(ptr %a) | store i8 2, ptr %a`, 0, 1},
		{"watched", `call void @sink(ptr captures(address, read_provenance) %a) | store i8 1, ptr %a | call void @opaque()`, 0, 1},
		{"only read", `store i8 1, ptr %a | call void @lend(ptr readonly %a)`, 0, 1},
		{"written", `store i8 1, ptr %a | call void @lend(ptr %a)`, 1, 1},
		{"written through a result", `%q = call ptr @find(ptr %a) | store i8 1, ptr %a | store i8 2, ptr %q`, 1, 2},
		{"beside", `store i8 1, ptr %a | %q = getelementptr i8, ptr %a, i64 1 | store i8 2, ptr %q`, 0, 0},
		{"wider", `store i8 1, ptr %a | store i16 2, ptr %a`, 1, 1},
		{"agreeing paths", `br i1 %c, label %x, label %y | x: store i8 1, ptr %a | br label %z | y: store i8 1, ptr %a | br label %z | z: call void @opaque()`, 0, 0},
		{"differing paths", `br i1 %c, label %x, label %y | x: store i8 1, ptr %a | br label %z | y: store i8 2, ptr %a | br label %z | z: call void @opaque()`, 1, 2},
		{"boxed", `%b = alloca ptr | store ptr %a, ptr %b | %q = load ptr, ptr %b | store i8 1, ptr %q | call void @opaque()`, 0, 0},
		{"kept in an earlier round", `br label %l | l: store i8 1, ptr %a | call void @opaque() | store i8 2, ptr %a | call void @sink(ptr %a) | br i1 %c, label %l, label %x | x:`, 1, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := escapeModule(t, `i8 @f(i1 noundef %c) { %a = alloca i16 | `+c.body+` | %v = load i8, ptr %a | ret i8 %v }`)
			text := perform(t, checker, "escape-dse", m).Functions()[0].String()
			if strings.Count(text, "load ") != c.loads || strings.Count(text, "store ") != c.stores {
				t.Errorf("want %d loads and %d stores in\n%s", c.loads, c.stores, text)
			}
		})
	}
}

// misled breaks a pass by showing it an instruction that is not the real one.
func misled(pass transforms.Pass, lie func(*llvm.Instr)) transforms.Pass {
	run := pass.LLVM
	pass.LLVM = func(m *llvm.Module, env transforms.Env) error {
		for in := range m.Func("f").Instrs() {
			truth := *in
			if in.Args = slices.Clone(in.Args); in.Call != nil {
				call := *in.Call
				in.Call, call.ArgAttrs = &call, slices.Clone(call.ArgAttrs)
			}
			lie(in)
			if !slices.Equal(in.Args, truth.Args) {
				defer func() { in.Args = truth.Args }()
			}
			defer func() { in.Call, in.Flags = truth.Call, truth.Flags }()
		}
		return run(m, env)
	}
	return pass
}

func TestBrokenEscapePassesAreRefuted(t *testing.T) {
	believing := func(attr llvm.Attr) func(*llvm.Instr) {
		return func(in *llvm.Instr) {
			for i := 0; in.Call != nil && i < len(in.Args); i++ {
				in.Call.ArgAttrs[i] = llvm.Attrs{attr}
			}
		}
	}
	overlooking := func(op llvm.Op) func(*llvm.Instr) {
		return func(in *llvm.Instr) {
			if in.Op == op && in.Args[0].Type().IsPointer() {
				in.Args[0] = llvm.ZeroConst(in.Args[0].Type())
			}
		}
	}
	noCapture := believing(llvm.Attr{Kind: llvm.AttrNoCapture})
	const slot, overwritten = `i8 @f() { %a = alloca i8 | `, ` | store i8 1, ptr %a | call void @opaque() | store i8 2, ptr %a | ret i8 0 }`
	checker := escapeChecker(t, assay.LangRef)
	for _, c := range []struct {
		name, pass, function string
		lie                  func(*llvm.Instr)
	}{
		{"trusts callees", "infer-captures", `void @f(ptr %p) { call void @sink(ptr %p) | ret void }`, noCapture},
		{"overlooks stores", "infer-captures", `void @f(ptr %p) { store ptr %p, ptr @cell | ret void }`, overlooking(llvm.OpStore)},
		{"overlooks comparisons", "infer-captures", `i1 @f(ptr %p) { %c = icmp ult ptr %p, @byte | ret i1 %c }`, overlooking(llvm.OpICmp)},
		{"overlooks results", "infer-captures", `ptr @f(ptr %p) { ret ptr %p }`, overlooking(llvm.OpRet)},
		{"overlooks volatile", "infer-captures", `void @f(ptr %p) { store volatile i8 0, ptr %p | ret void }`, func(in *llvm.Instr) { in.Flags &^= llvm.Volatile }},
		{"trusts callees", "escape-dse", slot + `call void @sink(ptr %a)` + overwritten, noCapture},
		{"overlooks stores", "escape-dse", slot + `store ptr %a, ptr @cell` + overwritten, overlooking(llvm.OpStore)},
		{"overlooks casts", "escape-dse", slot + `%n = ptrtoint ptr %a to i64 | call void @count(i64 %n)` + overwritten, overlooking(llvm.OpPtrToInt)},
		{"forwards across a loan", "escape-dse", slot + `store i8 1, ptr %a | call void @lend(ptr %a) | %v = load i8, ptr %a | ret i8 %v }`, believing(llvm.Attr{Kind: llvm.AttrReadOnly})},
	} {
		t.Run(c.pass+" "+c.name, func(t *testing.T) {
			m := escapeModule(t, c.function)
			perform(t, checker, c.pass, m)
			if _, _, err := checker.Transform(t.Context(), m, misled(passNamed(t, c.pass), c.lie), assay.TransformOptions{KeepUnproved: true}); !errors.Is(err, assay.ErrRefuted) {
				t.Errorf("got %v, want a refutation", err)
			}
		})
	}
}

// randomFunction does a few things to a parameter and two slots. P stands for any pointer, and N for a new one.
func randomFunction(rng *rand.Rand) string {
	forms := []string{
		"N = getelementptr inbounds i8, ptr P, i64 1", "N = getelementptr i8, ptr P, i64 2", "N = select i1 %c, ptr P, ptr P",
		"N = load ptr, ptr %b", "N = call ptr @find(ptr P)", "store ptr P, ptr %b", "store ptr P, ptr @cell", "store ptr null, ptr @cell",
		"store i8 1, ptr P", "store i8 2, ptr %a", "%v# = load i8, ptr %a | store i8 %v#, ptr @byte", "call void @opaque()", "call void @lend(ptr P)",
		"call void @test(ptr P)", "call void @peek(ptr P)", "call void @sink(ptr captures(address, read_provenance) P)",
		"%t# = icmp eq ptr P, null | %z# = zext i1 %t# to i8 | store i8 %z#, ptr @byte",
		"%t# = icmp ult ptr P, P | %z# = zext i1 %t# to i8 | store i8 %z#, ptr @byte",
	}
	pointers, lines := []string{"%p", "%p", "%a"}, []string{"%a = alloca i32", "%b = alloca ptr", "store ptr null, ptr %b", "store i32 0, ptr %a"}
	for i := range 2 + rng.IntN(4) {
		line := strings.ReplaceAll(forms[rng.IntN(len(forms))], "#", fmt.Sprint(i))
		for strings.Contains(line, "P") {
			line = strings.Replace(line, "P", pointers[rng.IntN(len(pointers))], 1)
		}
		if name := fmt.Sprint("%n", i); line[0] == 'N' {
			line, pointers = name+line[1:], append(pointers, name, name)
		}
		lines = append(lines, line)
	}
	return "void @f(ptr noundef ATTR %p, i1 noundef %c) { " + strings.Join(lines, " | ") + " | ret void }"
}

// The passes, the bound from uses, the questions about one function and the
// encoding of a changed pair are written apart, and none may contradict another.
func TestEscapeAnalysesAgree(t *testing.T) {
	checker, rng := escapeChecker(t, assay.LangRef), rand.New(rand.NewPCG(7, 7))
	for range 25 {
		function := randomFunction(rng)
		m := escapeModule(t, strings.Replace(function, "ATTR", "", 1))
		for _, pass := range []string{"infer-captures", "escape-dse"} {
			if _, results, err := checker.Transform(t.Context(), m, passNamed(t, pass), assay.TransformOptions{KeepUnproved: true}); err != nil {
				t.Errorf("%s: %v (%s) on %s", pass, err, results[0].Reason, function)
			}
		}
		escapes, err := checker.Escapes(t.Context(), m.Functions()[0])
		if err != nil {
			t.Fatal(err)
		}
		// The extra instruction keeps the pair from being one that differs in attributes alone.
		changed := strings.Replace(function, "ret void", "%extra = add i8 1, 1 | ret void", 1)
		claims := map[string]assay.Verdict{escapes[0].Captures.String(): assay.Refuted}
		if escapes[0].Shown != (llvm.Captures{}) {
			claims["none"] = assay.Proved
		}
		for attribute, wrong := range claims {
			target := escapeModule(t, strings.Replace(changed, "ATTR", "captures("+attribute+")", 1))
			if r := checker.Check(t.Context(), assay.Pair{Source: m.Functions()[0], Target: target.Functions()[0]}); r.Verdict == wrong {
				t.Errorf("captures(%s) is %s (%s) on %s", attribute, r.Verdict, r.Reason, function)
			}
		}
	}
}
