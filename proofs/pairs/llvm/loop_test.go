package llvm

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt/solver"
)

func parseLoops(t *testing.T, text string) *llvm.Module {
	t.Helper()
	m, err := llvm.Parse(&ir.Source{Name: "loop.ll", Text: text})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return m
}

func loopProver(t *testing.T) *proofs.Prover {
	path, err := solver.Find("")
	if err != nil {
		testtool.Missing(t, err)
	}
	pool := solver.NewPool(path, 1024)
	t.Cleanup(func() { pool.Close() })
	return &proofs.Prover{Solver: pool}
}

// inductions returns the attempts at a pair that prove by induction.
func inductions(src, tgt *llvm.Function, withFacts bool) (all goal.Any) {
	for _, t := range attempts(src, tgt, Options{}) {
		all = append(all, goal.Attempt{Goal: goal.Formula{Encode: t.encoder(false)}})
		if withFacts {
			all = append(all, goal.Attempt{Goal: goal.Formula{Encode: t.encoder(true)}})
		}
	}
	return all
}

func shallowSearch(src, tgt *llvm.Function) goal.Goal {
	return goal.Formula{Encode: encoder(src, tgt, unrollings(Options{})[0])}
}

// loopTwins is a function in which each <<source|right|wrong>> has three spellings.
// Semicolons end lines. An induction must prove the right target, and none the wrong one.
type loopTwins struct{ name, text string }

func (c loopTwins) spell(which int) string {
	parts := strings.Split(c.text, "<<")
	for i, part := range parts[1:] {
		options, rest, _ := strings.Cut(part, ">>")
		parts[i+1] = strings.Split(options, "|")[which] + rest
	}
	return `@g = external global i8; @h = external global i8; declare void @emit(i8) nounwind; declare void @keep(ptr) nounwind
		declare i8 @ask(ptr) nounwind willreturn memory(read); declare void @llvm.sideeffect(); declare ptr @malloc(i64)
		!0 = distinct !{!0, !1}; !1 = !{!"llvm.loop.mustprogress"}; define ` + strings.Join(parts, "")
}

func loopTwinTable() []loopTwins {
	// Each case goes round %loop until %i reaches %n.
	const (
		counter = "; %i = phi i8 [ 0, %entry ], [ %j, %loop ]; "
		begin   = "; br label %loop; loop:" + counter
		again   = "; %j = add i8 %i, 1; %c = icmp ult i8 %j, %n; br i1 %c, label %loop, label %exit"
		end     = again + "; exit:; "
		integer = "i8 @f(i8 noundef %n, i8 noundef %a) { entry:"
		pointer = "i8 @f(i8 noundef %n, ptr noundef %p) { entry:"
		odd     = "; br label %loop; loop:" + counter + "%j = add i8 %i, 2; %c = icmp ne i8 %j, %n; br i1 %c, label %loop, label %exit"
	)
	return []loopTwins{
		{"late difference", integer + begin + "%s = phi i8 [ 0, %entry ], [ %t, %loop ]; %k = <<urem i8 %i, 64|and i8 %i, 63|and i8 %i, 31>>; %t = add i8 %s, %k" + end + "ret i8 %t }"},
		{"range", integer + begin + "%k = add <<|nuw|nsw>> i8 %i, 1; call void @emit(i8 %k)" + end + "ret i8 0 }"},
		{"undef in a phi", integer + begin + "%s = phi i8 [ 0, %entry ], [ undef, %loop ]; %t = <<mul i8 %s, 2|shl i8 %s, 1|add i8 %s, %s>>" + end + "ret i8 %t }"},
		{"poison in a phi", integer + begin + "%s = phi i8 [ 0, %entry ], [ %t, %loop ]; %t = add <<nsw||nsw>> i8 %s, %a; %u = <<freeze i8 %s|add i8 %s, 0|add i8 %s, 0>>" + end + "ret i8 %u }"},
		{"undef in memory", integer + "; %v = alloca [4 x i8], align 4; store i32 0, ptr %v" + begin +
			"%k = and i8 %i, 3; %q = getelementptr i8, ptr %v, i8 %k; %s = load i8, ptr %q; store i8 undef, ptr %q; %t = <<mul i8 %s, 2|shl i8 %s, 1|add i8 %s, %s>>" + end + "ret i8 %t }"},
		{"one freeze for all rounds", "i8 @f(i8 noundef %n, i8 %a) { entry:; <<%u = freeze i8 %a|%u = freeze i8 %a; %w = add i8 %a, 1|>>" + begin + "<<||%u = freeze i8 %a>>; call void @emit(i8 %u)" + end + "ret i8 0 }"},
		{"hoisted load", integer + "; <<|%s = load i8, ptr @g|%s = load i8, ptr @h>>" + begin + "<<%s = load i8, ptr @g; %r = load i8, ptr @h|%r = load i8, ptr @h|%r = add i8 %s, 0; %s2 = load i8, ptr @g>>" +
			"; %t = add i8 <<%s|%s|%s2>>, %r; store i8 %t, ptr @h" + end + "ret i8 0 }"},
		{"promotion", integer + "; <<|%v = load i8, ptr @g|%v = load i8, ptr @g>>" + begin + "<<%s = load i8, ptr @g|%s = phi i8 [ %v, %entry ], [ %t, %loop ]|%s = phi i8 [ %v, %entry ], [ %t, %loop ]>>" +
			"; %t = add i8 %s, %i; <<store i8 %t, ptr @g||>>" + end + "<<|store i8 %t, ptr @g|store i8 %s, ptr @g>>; ret i8 0 }"},
		{"promotion past a call", integer + "; <<||%v = load i8, ptr @g>>" + begin + "<<%s = load i8, ptr @g|%s = load i8, ptr @g|%s = phi i8 [ %v, %entry ], [ %t, %loop ]>>" +
			"; %t = add i8 <<%s, %i|%i, %s|%s, %i>>; <<store i8 %t, ptr @g|store i8 %t, ptr @g|>>; %x = call i8 @ask(ptr @g); store i8 %x, ptr @h" + end + "store i8 %t, ptr @g; ret i8 0 }"},
		{"escape in an earlier round", integer + "; %v = alloca i8" + begin + "store i8 1, ptr %v; call void @emit(i8 0); %s = load i8, ptr %v; call void @keep(ptr %v); %t = add i8 <<%s, 1|1, %s|1, 1>>" + end + "ret i8 %t }"},
		{"freed in an earlier round", "i8 @f(i8 noundef %n, ptr dereferenceable(1) %p) { entry:" + begin + "%s = <<add i8 %i, 0|or i8 %i, 0|load i8, ptr %p>>; call void @keep(ptr %p)" + end + "ret i8 0 }"},
		{"pointer that changes object", pointer + begin + "%q = phi ptr [ @g, %entry ], [ %p, %loop ]; store i8 1, ptr @h; store i8 2, ptr %q; %s = <<load i8, ptr @h|load i8, ptr @h; %z = add i8 0, 0|add i8 1, 0>>" + end + "ret i8 %s }"},
		{"list that grows", integer + begin + "%q = phi ptr [ @g, %entry ], [ %m, %loop ]; %s = load i8, ptr %q; %m = call ptr @malloc(i64 1); %k = <<add i8 %i, %i|shl i8 %i, 1|add i8 %i, 0>>; store i8 %k, ptr %m" + end + "ret i8 %s }"},
		{"hoisted call", integer + "; <<|%s = call i8 @ask(ptr @g)|%s = call i8 @ask(ptr @h)>>" + begin + "<<%s = call i8 @ask(ptr @g)||>>; %t = add i8 %s, %i" + end + "ret i8 %t }"},
		{"call that a store bears on", integer + "; <<||%s = call i8 @ask(ptr @g)>>" + begin + "<<%s = call i8 @ask(ptr @g)|%s = call i8 @ask(ptr @g)|>>; %k = <<urem i8 %i, 4|and i8 %i, 3|add i8 0, 0>>; store i8 %i, ptr @g" + end + "ret i8 %s }"},
		{"undef that the source rules out", "i8 @f(i8 %a) { entry:; br label %loop; loop:; %i = phi i8 [ %a, %entry ], [ %j, %next ]; %s = phi i8 [ 0, %entry ], [ %t, %next ]; %c = icmp sgt i8 %i, 0" +
			"; br i1 %c, label %next, label %exit; next:; %j = add i8 %i, -1; %t = add i8 %i, %s; br label %loop; exit:; %r = icmp sle i8 %i, %a; %z = zext i1 %r to i8; ret i8 <<%z|1|%s>> }"},
		{"slot", integer + "; <<%v = alloca i8; store i8 %a, ptr %v||>>" + begin + "<<%s = load i8, ptr %v|%s = phi i8 [ %a, %entry ], [ %t, %loop ]|%s = phi i8 [ %a, %entry ], [ %a, %loop ]>>" +
			"; %t = mul i8 %s, 3; <<store i8 %t, ptr %v||>>" + end + "ret i8 %t }"},
		{"widened counter", integer + begin + "%w = phi <<i8|i16|i16>> [ 0, %entry ], [ %x, %loop ]; %x = add <<nsw i8|i16|i16>> %w, <<-1|-1|255>>; %y = <<sext i8 %w to i16|add i16 %w, 0|add i16 %w, 0>>" +
			"; %z = lshr i16 %y, 8; %s = trunc i16 %z to i8" + end + "ret i8 %s }"},
		{"branches to a select", integer + "; br label %loop; loop:; %i = phi i8 [ 0, %entry ], [ %j, %join ]; %d = icmp ult i8 %i, 100; <<br i1 %d, label %then, label %join; then:|; br label %join|>>" +
			"<<; br label %join||br label %join>>; join:; %s = <<phi i8 [ %i, %then ], [ %a, %loop ]|select i1 %d, i8 %i, i8 %a|select i1 %d, i8 %i, i8 %i>>; call void @emit(i8 %s)" + end + "ret i8 0 }"},
		{"dropped call", integer + "<<" + begin + "call void @emit(i8 %i)" + end + "|" + begin + "%k = or i8 %i, 0; call void @emit(i8 %k)" + end + "|; call void @emit(i8 0); >>ret i8 0 }"},
		{"deletion of a loop that ends", integer + "<<" + begin + end + "|; |; >>ret i8 <<%a|%a|%n>> }"},
		{"deletion under mustprogress", integer + "<<" + odd + ", !llvm.loop !0; exit:|; |; >>; ret i8 <<%j|%n|%a>> }"},
		{"a loop that may not end", integer + "<<" + odd + "; exit:|" + odd + "; exit:; %k = add i8 0, 0|>>; ret i8 0 }"},
		{"added progress", integer + odd + "<<|; exit:; %k = add i8 0, 0|, !llvm.loop !0; exit:>><<; exit:||>>; ret i8 0 }"},
		{"added willreturn", "i8 @f(i8 noundef %n, i8 noundef %a) <<|nofree|willreturn>> { entry:" + odd + "; exit:; ret i8 0 }"},
		{"side effect", "i8 @f(i8 noundef %n) mustprogress { entry:; br label %loop; loop:; <<call void @llvm.sideeffect()|call void @llvm.sideeffect(); %k = add i8 0, 0|>>; br label %loop }"},
		{"unswitching", "i8 @f(i8 noundef %n, i1 noundef %b) { entry:; <<br label %loop|br i1 %b, label %loop, label %copy|br i1 %b, label %loop, label %copy>>; loop:" + counter +
			"%s = select i1 <<%b|true|true>>, i8 %i, i8 7; call void @emit(i8 %s)" + end + "ret i8 0<<|" +
			"; copy:; %k = phi i8 [ 0, %entry ], [ %l, %copy ]; call void @emit(i8 7); %l = add i8 %k, 1; %d = icmp ult i8 %l, %n; br i1 %d, label %copy, label %exit|" +
			"; copy:; %k = phi i8 [ 0, %entry ], [ %l, %copy ]; call void @emit(i8 7); %l = add i8 %k, 1; %d = icmp slt i8 %l, %n; br i1 %d, label %copy, label %exit>> }"},
	}
}

func loopFunction(t *testing.T, text string) *llvm.Function {
	t.Helper()
	return parseLoops(t, strings.ReplaceAll(text, ";", "\n")).Func("f")
}

func TestLoopTwins(t *testing.T) {
	prover := loopProver(t)
	for _, c := range loopTwinTable() {
		t.Run(c.name, func(t *testing.T) {
			src, right, wrong := loopFunction(t, c.spell(0)), loopFunction(t, c.spell(1)), loopFunction(t, c.spell(2))
			if r := prover.Prove(t.Context(), inductions(src, right, true)); r.Verdict != proofs.Proved || len(r.Invariants) == 0 {
				t.Errorf("the right target is %v: %s%s", r.Verdict, r.Reason, r.Hint)
			}
			if r := prover.Prove(t.Context(), inductions(src, wrong, true)); r.Verdict != proofs.Unknown || strings.HasPrefix(r.Reason, "internal error") {
				t.Errorf("the wrong target is %v: %s%s %v", r.Verdict, r.Reason, r.Hint, r.Invariants)
			}
		})
	}
}

func TestLargeFunctionsAreProvedByTheirDifference(t *testing.T) {
	chain := strings.Repeat("; %v# = mul i32 %v^, %v^; %w# = udiv i32 %v#, %b; %u# = xor i32 %w#, %a", worthSharing/2)
	for i := 1; strings.Contains(chain, "#"); i++ {
		chain = strings.Replace(strings.Replace(chain, "#", strconv.Itoa(i), 5), "%v^", "%u"+strconv.Itoa(i-1), 2)
	}
	c := loopTwins{text: "i32 @f(i32 noundef %a, i32 noundef %b) {; %x = and i32 %a, %b; %y = or i32 %a, %b; %u0 = <<add i32 %a, %b|add i32 %x, %y|add nsw i32 %x, %y>>" +
		chain + "; ret i32 %u" + strconv.Itoa(worthSharing/2) + " }"}
	prover, src := loopProver(t), loopFunction(t, c.spell(0))
	sharing := func(version int) goal.Goal {
		offers := goal.Offers{}
		offerSharing(offers, src, loopFunction(t, c.spell(version)), Options{})
		return goal.LoopFree.Arrange(offers)
	}
	if r := prover.Prove(t.Context(), sharing(1)); r.Verdict != proofs.Proved {
		t.Errorf("the right target is %v: %s", r.Verdict, r.Reason)
	}
	if r := prover.Prove(t.Context(), sharing(2)); r.Verdict != proofs.Unknown {
		t.Errorf("the wrong target is %v", r.Verdict)
	}
}

func TestLongRunsAndHangsAreRefuted(t *testing.T) {
	const (
		head  = "define i16 @f(i16 noundef %n) { entry:; "
		stuck = head + "br label %loop; loop:; %x = phi i16 [ %n, %entry ], [ %y, %loop ]; %y = ashr i16 %x, 1; %c = icmp ne i16 %y, 0; br i1 %c, label %loop, label %exit; exit:; ret i16 0 }"
		count = head + "br label %loop; loop:; %i = phi i16 [ 0, %entry ], [ %j, %loop ]; %j = add i16 %i, 1; %c = icmp ult i16 %i, %n; br i1 %c, label %loop, label %exit; exit:; ret i16 %i }"
	)
	prover := loopProver(t)
	for _, c := range []struct{ name, src, tgt, shows string }{
		{"source hangs", stuck, head + "ret i16 0 }", "never leaves loop %loop"},
		{"target hangs", head + "ret i16 0 }", stuck, "never leaves loop %loop"},
		{"round 256", count, head + "%r = and i16 %n, 255; ret i16 %r }", "returns i16 259"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		r := prover.Prove(ctx, Goal(loopFunction(t, c.src), loopFunction(t, c.tgt), Options{}))
		cancel()
		if r.Verdict != proofs.Refuted {
			t.Errorf("%s: %v: %s", c.name, r.Verdict, r.Reason)
			continue
		}
		runs := []semantics.Trace{r.Counterexample.Source, r.Counterexample.Target}
		if !slices.ContainsFunc(runs, func(run semantics.Trace) bool { return strings.Contains(run.Outcome, c.shows) }) || len(runs[0].Steps) > 4*shownSteps {
			t.Errorf("%s: the source %s after %d steps and the target %s", c.name, runs[0].Outcome, len(runs[0].Steps), runs[1].Outcome)
		}
	}
}
