package assay_test

import (
	"strings"
	"testing"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt/solver"
)

const escapePrelude = `target datalayout = "e-ni:7"
@cell = global ptr null
@word = global i64 0
@byte = global i8 0
declare void @opaque()
declare void @sink(ptr)
declare void @lend(ptr captures(none))
declare void @count(i64)
declare void @test(ptr captures(address_is_null))
declare void @peek(ptr) nounwind willreturn memory(read)
declare i64 @mix(i64) nounwind willreturn memory(none)
declare ptr @find(ptr captures(ret: address, provenance))
declare { ptr, i64 } @slice(ptr captures(ret: address, provenance))
declare void @fill(ptr initializes((0, 4)))
declare i8 @hash(ptr) nounwind willreturn memory(read)
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @llvm.assume(i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
`

func escapeChecker(t *testing.T, rules assay.CaptureRules) *assay.Checker {
	t.Helper()
	if _, err := solver.Find(""); err != nil {
		testtool.Missing(t, err)
	}
	return newChecker(t, assay.Options{CaptureRules: rules, Timeout: 6 * assay.DefaultTimeout})
}

// newChecker returns a checker that is closed when the test ends.
func newChecker(t *testing.T, options assay.Options) *assay.Checker {
	t.Helper()
	checker, err := assay.NewChecker(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(checker.Close)
	return checker
}

// escapeModule reads functions whose lines are separated by " | ".
func escapeModule(t *testing.T, functions ...string) *assay.Module {
	t.Helper()
	text := escapePrelude
	for _, f := range functions {
		text += "define " + strings.ReplaceAll(f, " | ", "\n") + "\n"
	}
	m, err := assay.Parse("test.ll", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// In the expectations, a final "?" marks an answer with an undecided component.
func TestEscapes(t *testing.T) {
	const all = "address, provenance"
	checkers := []*assay.Checker{escapeChecker(t, assay.LangRef), escapeChecker(t, assay.D97924)}
	for _, c := range []struct{ name, function, langref, d97924 string }{
		{"stored", `void @f(ptr %p) { store ptr %p, ptr @cell | ret void }`, all, all},
		{"wiped", `void @f(ptr %p) { store ptr %p, ptr @cell | store ptr null, ptr @cell | ret void }`, "none", "none"},
		{"half wiped", `void @f(ptr %p) { store ptr %p, ptr @cell | store i32 0, ptr @cell | ret void }`, all, all},
		{"seen by a fence", `void @f(ptr %p) { store ptr %p, ptr @cell | fence release | store ptr null, ptr @cell | ret void }`, all, all},
		{"copied out", `void @f(ptr %p) { %a = alloca ptr | store ptr %p, ptr %a | call void @llvm.memcpy.p0.p0.i64(ptr @cell, ptr %a, i64 8, i1 false) | ret void }`, all, all},
		{"in a returned box", `ptr @f(ptr %p) { %m = call ptr @malloc(i64 8) | store ptr %p, ptr %m | ret ptr %m }`, all, all},
		{"in a freed box", `void @f(ptr %p) { %m = call ptr @malloc(i64 8) | store ptr %p, ptr %m | call void @free(ptr %m) | ret void }`, "none", "none"},
		{"in a box in a box", `void @f(ptr %p) { %a = alloca ptr | %b = alloca ptr | store ptr %p, ptr %a | store ptr %a, ptr %b | call void @lend(ptr %b) | ret void }`, all, all},
		{"in a private box", `void @f(ptr %p) { %a = alloca [2 x ptr] | %b = getelementptr ptr, ptr %a, i64 1 | store ptr %p, ptr %b | call void @opaque() | ret void }`, "none", "none"},
		{"through a volatile slot", `void @f(ptr %p) { %a = alloca ptr | store ptr %p, ptr %a | %q = load volatile ptr, ptr %a | store ptr %q, ptr @cell | ret void }`, all + "?", all + "?"},
		{"punned", `i64 @f(ptr %p) { %a = alloca ptr | store ptr %p, ptr %a | %n = load i64, ptr %a | ret i64 %n }`, all + "?", all},
		{"in a struct", `{ ptr, i8 } @f(ptr %p) { %s = insertvalue { ptr, i8 } poison, ptr %p, 0 | ret { ptr, i8 } %s }`, "ret: " + all, all},
		{"through a callee", `ptr @f(ptr %p) { %q = call ptr @find(ptr %p) | ret ptr %q }`, "ret: " + all, all},
		{"read through a callee", `i8 @f(ptr %p) { %q = call ptr @find(ptr %p) | %v = load i8, ptr %q | ret i8 %v }`, "none", "none"},
		{"tested through a callee", `i1 @f(ptr %p) { %q = call ptr @find(ptr %p) | %c = icmp eq ptr %q, null | ret i1 %c }`, "address", all},
		{"in a callee's struct", `void @f(ptr %p) { %s = call { ptr, i64 } @slice(ptr %p) | %q = extractvalue { ptr, i64 } %s, 0 | store ptr %q, ptr @cell | ret void }`, all, all},
		{"peeked at", `void @f(ptr %p) { call void @peek(ptr %p) | ret void }`, "none", "none"},
		{"may throw it", `void @f(ptr %p) { call void @sink(ptr %p) memory(read) willreturn | ret void }`, all, all},
		{"stored with a promise", `void @f(ptr %p) { store ptr %p, ptr @cell, !captures !{!"address"} | ret void }`, "address?", all + "?"},
		{"stored through noalias", `void @f(ptr %p, ptr noalias %out) { store ptr %p, ptr %out | ret void }`, all, all},
		{"stored in a byval copy", `void @f(ptr %p, ptr byval(ptr) %own) { store ptr %p, ptr %own | ret void }`, "none", "none"},
		{"passed by value", `void @f(ptr %p) { %a = alloca ptr | store ptr %p, ptr %a | call void @sink(ptr byval(ptr) %a) | ret void }`, all, all},
		{"in a lane", `void @f(ptr %p, ptr %out) { %v = insertelement <2 x ptr> zeroinitializer, ptr %p, i32 1 | store <2 x ptr> %v, ptr %out | ret void }`, all, all},
		{"in a dropped lane", `ptr @f(ptr %p) { %v = insertelement <2 x ptr> zeroinitializer, ptr %p, i32 1 | %q = extractelement <2 x ptr> %v, i32 0 | ret ptr %q }`, "none", "none"},
		{"thrown", `void @f(ptr %p) personality ptr @opaque { invoke void @opaque() to label %a unwind label %b | a: ret void | b: %e = landingpad { ptr, i32 } cleanup | %t = insertvalue { ptr, i32 } %e, ptr %p, 0 | resume { ptr, i32 } %t }`, all, all},
		{"exchanged", `void @f(ptr %p) { %v = cmpxchg ptr @cell, ptr null, ptr %p monotonic monotonic | ret void }`, all + "?", all + "?"},
		{"picked by its address", `ptr @f(ptr %p, ptr %q) { %c = icmp ult ptr %p, %q | %r = select i1 %c, ptr %p, ptr %q | ret ptr %r }`, "address, ret: " + all, all},
		{"noalias and compared", `i1 @f(ptr noalias %p, ptr %q) { store i8 0, ptr %p | %c = icmp ult ptr %p, %q | ret i1 %c }`, "address", all},
		{"compared with a slot", `i1 @f(ptr dereferenceable(1) %p) { %a = alloca i8 | %c = icmp eq ptr %p, %a | ret i1 %c }`, "none", "none"},
		{"called", `void @f(ptr %p) { %c = icmp ult ptr %p, @byte | call void %p() | ret void }`, "none", "none"},
		{"freed", `void @f(ptr %p) { call void @free(ptr %p) | ret void }`, "none", "none"},
		{"null to a callee", `void @f(ptr %p) { call void @test(ptr %p) | ret void }`, "address_is_null", all},
		{"nonnull to a callee", `void @f(ptr nonnull %p) { call void @test(ptr %p) | ret void }`, "none", "none"},
		{"offset to a callee", `void @f(ptr %p) { %q = getelementptr i8, ptr %p, i64 9 | call void @test(ptr %q) | ret void }`, "address", all},
		{"unused comparison", `void @f(ptr %p, ptr %q) { %c = icmp ult ptr %p, %q | ret void }`, "none", "none"},
		{"signed order", `i1 @f(ptr %p) { %q = getelementptr inbounds i8, ptr %p, i64 1 | %c = icmp slt ptr %p, %q | ret i1 %c }`, "address", all},
		{"sentinel", `i8 @f(ptr %p) { %c = icmp eq ptr %p, inttoptr (i64 -1 to ptr) | br i1 %c, label %a, label %b | a: ret i8 0 | b: %v = load i8, ptr %p | ret i8 %v }`, "address", all},
		{"null after a load", `i1 @f(ptr %p) { %v = load i8, ptr %p | %c = icmp eq ptr %p, null | ret i1 %c }`, "none", "none"},
		{"decides a call", `void @f(ptr %p, ptr %q) { %c = icmp eq ptr %p, %q | br i1 %c, label %a, label %b | a: call void @opaque() | br label %b | b: ret void }`, "address", all},
		{"same call either way", `void @f(ptr %p, ptr %q) { %c = icmp eq ptr %p, %q | br i1 %c, label %a, label %b | a: call void @lend(ptr %p) | ret void | b: call void @lend(ptr %p) | ret void }`, "none", "none"},
		{"shown to a callee", `void @f(ptr %p, ptr %q) { %c = icmp eq ptr %p, %q | %n = zext i1 %c to i8 | store i8 %n, ptr @byte | call void @opaque() | store i8 0, ptr @byte | ret void }`, "address", all},
		{"hashed and dropped", `void @f(ptr %p) { %n = ptrtoaddr ptr %p to i64 | %h = call i64 @mix(i64 %n) | ret void }`, "address", "none"},
		{"hashed and kept", `i64 @f(ptr %p) { %n = ptrtoint ptr %p to i64 | %h = call i64 @mix(i64 %n) | ret i64 %h }`, all, all},
		{"distance", `i64 @f(ptr %p, i64 %i) { %q = getelementptr i8, ptr %p, i64 %i | %a = ptrtoint ptr %p to i64 | %b = ptrtoint ptr %q to i64 | %d = sub i64 %b, %a | ret i64 %d }`, all, "none"},
		{"aligned either way", `i8 @f(ptr align 8 %p) { %n = ptrtoint ptr %p to i4 | %c = icmp eq i4 %n, 0 | br i1 %c, label %a, label %b | a: %x = load i8, ptr %p, align 16 | ret i8 1 | b: %q = getelementptr i8, ptr %p, i64 8 | %y = load i8, ptr %q, align 16 | ret i8 2 }`, all, all},
		{"assumed", `void @f(ptr %p) { %c = icmp eq ptr %p, @byte | call void @llvm.assume(i1 %c) | ret void }`, "address?", all + "?"},
		{"non-integral", `i1 @f(ptr addrspace(7) %p, ptr addrspace(7) %q) { %c = icmp eq ptr addrspace(7) %p, %q | ret i1 %c }`, "address", "none"},
		{"non-integral stored", `void @f(ptr addrspace(7) %p) { store ptr addrspace(7) %p, ptr @cell | ret void }`, all, all},
		{"volatile update", `void @f(ptr %p) { %v = atomicrmw volatile add ptr %p, i8 1 monotonic | ret void }`, "address?", all + "?"},
		{"atomic update", `void @f(ptr %p) { %c = icmp eq ptr %p, @byte | %v = atomicrmw add ptr %p, i8 1 monotonic | ret void }`, "none", "none"},
		{"spins", `void @f(ptr %p) { %c = icmp eq ptr %p, null | br label %l | l: br i1 %c, label %l, label %e | e: ret void }`, "address_is_null", all},
		{"must not spin", `void @f(ptr %p) mustprogress { %c = icmp eq ptr %p, null | br label %l | l: br i1 %c, label %l, label %e | e: ret void }`, "none", "none"},
		{"loop must not spin", `void @f(ptr %p) { %c = icmp eq ptr %p, null | br label %l | l: br i1 %c, label %l, label %e, !llvm.loop !0 | e: ret void } | !0 = distinct !{!0, !{!"llvm.loop.mustprogress"}}`, "none", "none"},
		{"through a definition", `void @f(ptr %p) { call void @g(ptr %p) | ret void } | define void @g(ptr %q) { store i8 0, ptr %q | ret void }`, "none", "none"},
		{"kept by a definition", `void @f(ptr %p) { call void @g(ptr %p) | ret void } | define void @g(ptr %q) { store ptr %q, ptr @cell | ret void }`, all + "?", all + "?"},
		{"cursor", `void @f(ptr %p, i64 %n) { s: %e = getelementptr inbounds i8, ptr %p, i64 %n | br label %l | l: %c = phi ptr [ %p, %s ], [ %d, %l ] | store i8 0, ptr %c | %d = getelementptr inbounds i8, ptr %c, i64 1 | %m = icmp ult ptr %d, %e | br i1 %m, label %l, label %x | x: ret void }`, "none", "none"},
		{"late in a loop", `void @f(ptr %p, i8 %n) { s: br label %l | l: %i = phi i8 [ 0, %s ], [ %j, %l ] | %j = add i8 %i, 1 | %h = icmp eq i8 %i, 99 | %q = select i1 %h, ptr %p, ptr null | store ptr %q, ptr @cell | %m = icmp ult i8 %j, %n | br i1 %m, label %l, label %x | x: ret void }`, all + "?", all + "?"},
		{"private slot", `void @f() { %p = alloca i8 | call void @lend(ptr %p) | ret void }`, "none", "none"},
		{"given slot", `void @f() { %p = alloca i8 | call void @sink(ptr %p) | ret void }`, all, all},
		{"two slots equal", `i1 @f() { %p = alloca i8 | %q = alloca i8 | %c = icmp eq ptr %p, %q | ret i1 %c }`, "none", "none"},
		{"two slots in order", `i1 @f() { %p = alloca i8 | %q = alloca i8 | %c = icmp ult ptr %p, %q | ret i1 %c }`, "address", all},
		{"slot's low bits", `i3 @f() { %p = alloca i64, align 8 | %n = ptrtoint ptr %p to i3 | ret i3 %n }`, all, "none"},
		{"returned block", `ptr @f() { %p = call ptr @malloc(i64 8) | ret ptr %p }`, "ret: " + all, all},
		{"loaded and put back", `void @f(ptr %b) { %p = load ptr, ptr %b | store ptr %p, ptr %b | ret void }`, "none", "none"},
		{"loaded and advanced", `void @f(ptr %b) { %p = load ptr, ptr %b | %q = getelementptr i8, ptr %p, i64 1 | store ptr %q, ptr %b | ret void }`, all, all},
		{"loaded and moved", `void @f(ptr %b) { %p = load ptr, ptr %b | %n = getelementptr ptr, ptr %b, i64 1 | store ptr %p, ptr %n | ret void }`, all, all},
		{"loaded and tested", `i1 @f() { %p = load ptr, ptr @cell | %c = icmp eq ptr %p, null | ret i1 %c }`, "address_is_null", all},
		{"loaded twice", `void @f(ptr %b) { %p = load ptr, ptr %b | %q = load ptr, ptr %b | store ptr %q, ptr @cell | ret void }`, all + "?", all + "?"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := escapeModule(t, c.function).Functions()[0]
			for i, want := range []string{c.langref, c.d97924} {
				escapes, err := checkers[i].Escapes(t.Context(), f)
				if got, why := capturesOf(escapes, "%p"); err != nil || got != want {
					t.Errorf("rule set %d: got %q, want %q (%s, %v)", i, got, want, why, err)
				}
			}
		})
	}
}

func capturesOf(escapes []assay.Escape, pointer string) (captures, why string) {
	for _, e := range escapes {
		if e.Pointer != pointer {
			continue
		}
		captures = e.Captures.String()
		for _, f := range e.Findings {
			if f.Witness == nil {
				return captures + "?", f.Undecided
			}
			why = f.Witness.Failure
		}
	}
	return captures, why
}

// Each pair adds a promise while it changes the body, or has a body that cannot be encoded in full.
func TestCapturePromises(t *testing.T) {
	const loop = `{ s: br label %l | l: %c = phi ptr [ %p, %s ], [ %d, %l ] | %d = getelementptr inbounds i8, ptr %c, i64 1 | %v = load i8, ptr %c | %z = icmp eq i8 %v, 0 | br i1 %z, label %x, label %l | x: ret ptr %c }`
	const null, other = `{ %c = icmp eq ptr %p, null | ret i1 %c }`, `{ %c = icmp ne ptr %p, null | %d = xor i1 %c, true | ret i1 %d }`
	checker := escapeChecker(t, assay.LangRef)
	for _, c := range []struct {
		name, src, tgt string
		want           assay.Verdict
	}{
		{"loop", `ptr @src(ptr %p) ` + loop, `ptr @tgt(ptr captures(ret: address, provenance) %p) ` + loop, assay.Proved},
		{"loop, too much", `ptr @src(ptr %p) ` + loop, `ptr @tgt(ptr captures(address) %p) ` + loop, assay.Refuted},
		{"null", `i1 @src(ptr noundef %p) ` + null, `i1 @tgt(ptr noundef captures(address_is_null) %p) ` + other, assay.Proved},
		{"null, too much", `i1 @src(ptr noundef %p) ` + null, `i1 @tgt(ptr noundef captures(none) %p) ` + other, assay.Refuted},
		{"null where the source is undefined", `i1 @src(ptr noundef nonnull %p) ` + null, `i1 @tgt(ptr noundef captures(none) %p) ` + other, assay.Unknown},
		{"dead cast removed", `void @src(ptr %p) { %n = ptrtoaddr ptr %p to i64 | ret void }`, `void @tgt(ptr captures(none) %p) { ret void }`, assay.Proved},
		{"dead cast added", `void @src(ptr %p) { ret void }`, `void @tgt(ptr captures(none) %p) { %n = ptrtoaddr ptr %p to i64 | ret void }`, assay.Refuted},
		{"volatile", `void @src(ptr %p) { store volatile i8 0, ptr %p | ret void }`, `void @tgt(ptr writeonly captures(address) %p) { store volatile i8 0, ptr %p | ret void }`, assay.Proved},
		{"volatile, too much", `void @src(ptr %p) { store volatile i8 0, ptr %p | ret void }`, `void @tgt(ptr writeonly captures(none) %p) { store volatile i8 0, ptr %p | ret void }`, assay.Refuted},
		{"offset tested", `void @src(ptr %p) { %q = getelementptr i8, ptr %p, i64 9 | call void @test(ptr %q) | ret void }`,
			`void @tgt(ptr captures(address_is_null) %p) { %q = getelementptr i8, ptr %p, i32 9 | call void @test(ptr %q) | ret void }`, assay.Refuted},
		{"returned by a definition", `ptr @src(ptr %p) { %q = call ptr @g(ptr %p) | ret ptr %q }`,
			`ptr @tgt(ptr captures(none) %p) { %q = call ptr @g(ptr %p) | ret ptr %q } | define ptr @g(ptr %q) { ret ptr %q }`, assay.Refuted},
		{"dropped by a definition", `ptr @src(ptr %p) { %q = call ptr @g(ptr %p) | ret ptr %q }`,
			`ptr @tgt(ptr captures(none) %p) { %q = call ptr @g(ptr %p) | ret ptr %q } | define ptr @g(ptr %q) { ret ptr null }`, assay.Proved},
		{"in a callee's struct", `void @src(ptr %p) { %s = call { ptr, i64 } @slice(ptr %p) | %q = extractvalue { ptr, i64 } %s, 0 | store ptr %q, ptr @cell | ret void }`,
			`void @tgt(ptr captures(address) %p) { %s = call { ptr, i64 } @slice(ptr %p) | %q = extractvalue { ptr, i64 } %s, 0 | store ptr %q, ptr @cell, align 1 | ret void }`, assay.Refuted},
	} {
		t.Run(c.name, func(t *testing.T) {
			fs := escapeModule(t, c.src, c.tgt).Functions()
			if r := checker.Check(t.Context(), assay.Pair{Source: fs[0], Target: fs[1]}); r.Verdict != c.want {
				t.Errorf("got %s (%s), want %s", r.Verdict, r.Reason, c.want)
			}
		})
	}
}

// Each case gives one body to a source and a target, of which only the target has the attribute in place of ATTR.
func TestInferredAttributes(t *testing.T) {
	const initializes = "initializes((0, 4))"
	checker := escapeChecker(t, assay.LangRef)
	for _, c := range []struct {
		name, attribute, function string
		want                      assay.Verdict
	}{
		{"written", initializes, `i32 @f(ptr ATTR %p) { store i32 1, ptr %p | %v = load i32, ptr %p | ret i32 %v }`, assay.Proved},
		{"half written", initializes, `void @f(ptr ATTR %p) { store i16 1, ptr %p | ret void }`, assay.Refuted},
		{"written on one path", initializes, `void @f(ptr ATTR %p, i1 %c) { br i1 %c, label %a, label %b | a: store i32 1, ptr %p | br label %b | b: ret void }`, assay.Refuted},
		{"written through another", initializes, `void @f(ptr ATTR %p, ptr %q) { store i32 1, ptr %q | ret void }`, assay.Refuted},
		{"read first", initializes, `i32 @f(ptr ATTR %p) { %v = load i32, ptr %p | store i32 1, ptr %p | ret i32 %v }`, assay.Unknown},
		{"given away first", initializes, `void @f(ptr ATTR %p) { store ptr %p, ptr @cell | call void @opaque() | store i32 1, ptr %p | ret void }`, assay.Unknown},
		{"lent first", initializes, `void @f(ptr ATTR %p) { call void @lend(ptr %p) | store i32 1, ptr %p | ret void }`, assay.Unknown},
		{"volatile first", initializes, `void @f(ptr ATTR %p) { store volatile i32 1, ptr %p | store i32 1, ptr %p | ret void }`, assay.Unknown},
		{"after a call", initializes, `void @f(ptr ATTR %p) { call void @opaque() | store i32 1, ptr %p | call void @sink(ptr %p) | ret void }`, assay.Proved},
		{"by a callee", initializes, `void @f(ptr ATTR %p) { call void @fill(ptr %p) | ret void }`, assay.Proved},
		{"by a callee, elsewhere", initializes, `void @f(ptr ATTR %p) { %q = getelementptr i8, ptr %p, i64 1 | call void @fill(ptr %q) | ret void }`, assay.Refuted},
		{"before a loop", initializes, `void @f(ptr ATTR %p) { store i32 1, ptr %p | br label %l | l: %v = call i8 @hash(ptr %p) | store i8 %v, ptr %p | %c = icmp eq i8 %v, 0 | br i1 %c, label %l, label %x | x: ret void }`, assay.Proved},
		{"fresh", "noalias", `ATTR ptr @f(i1 %c) { %m = call ptr @malloc(i64 4) | %r = select i1 %c, ptr %m, ptr null | ret ptr %r }`, assay.Proved},
		{"fresh but kept", "noalias", `ATTR ptr @f() { %m = call ptr @malloc(i64 4) | store ptr %m, ptr @cell | ret ptr %m }`, assay.Unknown},
		{"not fresh", "noalias", `ATTR ptr @f(ptr %p) { ret ptr %p }`, assay.Unknown},
		{"read by a callee", "readonly", `i8 @f(ptr ATTR %p) { %v = call i8 @hash(ptr %p) | store i8 %v, ptr @byte | ret i8 %v }`, assay.Proved},
		{"written after a callee", "readonly", `i8 @f(ptr ATTR %p) { %v = call i8 @hash(ptr %p) | call void @opaque() | ret i8 %v }`, assay.Refuted},
	} {
		t.Run(c.name, func(t *testing.T) {
			with := func(attribute string) assay.Function {
				return escapeModule(t, strings.Replace(c.function, "ATTR", attribute, 1)).Functions()[0]
			}
			if r := checker.Check(t.Context(), assay.Pair{Source: with(""), Target: with(c.attribute)}); r.Verdict != c.want {
				t.Errorf("got %s (%s), want %s", r.Verdict, r.Reason, c.want)
			}
		})
	}
}
