package llvm

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/proofs/goal"
)

// randomLoop is a loop over three i3 variables and a byte of memory, which can be written in several forms.
// In its text, $0 to $2 are the variables and # makes a name unique.
type randomLoop struct {
	first    [3]string
	test     string
	body     []string
	next     [3]string
	result   int
	progress string
}

func newRandomLoop(rng *rand.Rand) randomLoop {
	pick := func(xs ...string) string { return xs[rng.IntN(len(xs))] }
	outer := func() string { return pick("%n", "%a", "0", "1", "2", "-1") }
	l := randomLoop{first: [3]string{pick("0", "0", "%a"), outer(), outer()}, result: rng.IntN(3), progress: pick("", "mustprogress")}
	l.test = "icmp " + pick("ult", "slt", "ne", "ule") + " i3 $0, " + pick("%n", "%n", "3", "$2")
	values := []string{"$0", "$1", "$2"}
	operand := func() string { return pick(pick(values...), pick(values...), outer()) }
	for i := range 2 + rng.IntN(3) {
		v := fmt.Sprintf("%%v%d#", i)
		switch rng.IntN(9) {
		case 0:
			l.body = append(l.body, v+"w = load i8, ptr @g", v+" = trunc i8 "+v+"w to i3")
		case 1:
			l.body = append(l.body, v+"w = zext i3 "+operand()+" to i8", "store i8 "+v+"w, ptr @g")
			continue
		case 2:
			l.body = append(l.body, v+"c = icmp slt i3 "+operand()+", "+operand(), v+" = select i1 "+v+"c, i3 "+operand()+", i3 "+operand())
		case 3:
			l.body = append(l.body, "br label "+v+"pre", v[1:]+"pre:", "br label "+v+"loop", v[1:]+"loop:",
				fmt.Sprintf("%sj = phi i3 [ 0, %[1]spre ], [ %[1]sk, %[1]sloop ]", v),
				fmt.Sprintf("%ss = phi i3 [ %s, %[1]spre ], [ %[1]s, %[1]sloop ]", v, operand()),
				fmt.Sprintf("%s = %s i3 %[1]ss, %[3]s", v, pick("add", "xor"), pick(v+"j", operand())), v+"k = add i3 "+v+"j, 1",
				v+"c = icmp ult i3 "+v+"k, "+operand(), fmt.Sprintf("br i1 %sc, label %[1]sloop, label %[1]send", v), v[1:]+"end:")
		default:
			l.body = append(l.body, v+" = "+pick("add", "add", "add nsw", "sub", "mul", "xor", "and", "or", "udiv")+" i3 "+operand()+", "+operand())
		}
		values = append(values, v)
	}
	l.body = append(l.body, "%i# = "+pick("add", "add", "add nuw", "add nsw")+" i3 $0, "+pick("1", "1", "1", "2"))
	l.next = [3]string{"%i#", values[len(values)-1], pick(values...)}
	return l
}

// loopWriter spells a randomLoop.
type loopWriter struct {
	randomLoop
	lines []string
	exits []string
}

func (w *loopWriter) line(format string, args ...any) {
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

func spellIn(text, tag string, state [3]string) string {
	return strings.NewReplacer("#", "."+tag, "$0", state[0], "$1", state[1], "$2", state[2]).Replace(text)
}

// leave writes the exit test, in a block of its own.
func (w *loopWriter) leave(tag string, state [3]string, stay string) {
	w.line("br label %%test.%s\ntest.%[1]s:\n%%c.%[1]s = %s\nbr i1 %%c.%[1]s, label %%%[3]s, label %%exit", tag, spellIn(w.test, tag, state), stay)
	w.exits = append(w.exits, fmt.Sprintf("[ %s, %%test.%s ]", state[w.result], tag))
}

func (w *loopWriter) after(tag string, state [3]string) (next [3]string) {
	for i, v := range w.next {
		next[i] = spellIn(v, tag, state)
	}
	return next
}

// round writes the test and the body.
func (w *loopWriter) round(tag string, state [3]string) [3]string {
	w.leave(tag, state, "body."+tag)
	w.line("body.%s:\n%s", tag, spellIn(strings.Join(w.body, "\n"), tag, state))
	return w.after(tag, state)
}

func (w *loopWriter) phis(first, next [3]string, from, latch string) {
	w.line("head:")
	for i := range first {
		w.line("%%x%d = phi i3 [ %s, %%%s ], [ %s, %%%s ]", i, first[i], from, next[i], latch)
	}
}

func (l randomLoop) spell(form string) string {
	w, state := &loopWriter{randomLoop: l}, [3]string{"%x0", "%x1", "%x2"}
	switch first := l.first; form {
	case "deleted":
		w.line("br label %%exit")
		w.exits = []string{"[ " + first[l.result] + ", %entry ]"}
	case "rotated":
		w.leave("0", first, "head")
		w.phis(first, w.after("1", state), "test.0", "test.1")
		w.line("%s", spellIn(strings.Join(w.body, "\n"), "1", state))
		w.leave("1", w.after("1", state), "head")
	case "slots":
		put := func(values [3]string) {
			for i, v := range values {
				w.line("%%w%d = zext i3 %s to i8\nstore i8 %%w%[1]d, ptr %%slot%[3]d", len(w.lines), v, i)
			}
			w.line("br label %%head")
		}
		w.line("%%slot0 = alloca i8\n%%slot1 = alloca i8\n%%slot2 = alloca i8")
		put(first)
		w.line("head:")
		for i := range state {
			w.line("%%y%d = load i8, ptr %%slot%[1]d\n%%x%[1]d = trunc i8 %%y%[1]d to i3", i)
		}
		put(w.round("1", state))
	default:
		if form == "peeled" {
			first = w.round("0", first)
		}
		next := w.after("1", state)
		if form == "unrolled" {
			next = w.after("2", next)
		}
		w.line("br label %%pre\npre:\nbr label %%head")
		w.phis(first, next, "pre", "latch")
		if once := w.round("1", state); form == "unrolled" {
			w.round("2", once)
		}
		w.line("br label %%latch\nlatch:\nbr label %%head")
	}
	return fmt.Sprintf("@g = external global i8\ndefine i3 @f(i3 noundef %%n, i3 noundef %%a) %s {\nentry:\n%s\nexit:\n%%r = phi i3 %s\nret i3 %%r\n}\n",
		l.progress, strings.Join(w.lines, "\n"), strings.Join(w.exits, ", "))
}

// mutate changes one word of a function.
func mutate(rng *rand.Rand, text string) string {
	changes := [][2]string{{`add i3`, "add nsw i3"}, {`add i3`, "add nuw i3"}, {`add ns?u?w`, "add"}, {`xor`, "or"}, {`sub`, "add"}, {`ult`, "ule"}, {`ult|slt`, "ne"},
		{`icmp ne`, "icmp ult"}, {`slt`, "ult"}, {`, 1\n`, ", 2\n"}, {`\[ 0,`, "[ 1,"}, {`, %n\n`, ", %a\n"}, {`i3 %x1`, "i3 %x2"}, {`, %x0\n`, ", %x1\n"},
		{`store i8 \S+ ptr @g`, ""}, {`%a\)  \{`, "%a) mustprogress {"}, {`mustprogress`, "willreturn"}}
	for range 50 {
		change := changes[rng.IntN(len(changes))]
		if places := regexp.MustCompile(change[0]).FindAllStringIndex(text, -1); places != nil {
			at := places[rng.IntN(len(places))]
			return text[:at[0]] + change[1] + text[at[1]:]
		}
	}
	return text
}

// The interpreter below shares nothing with the encoding but the parser.

const poisoned = -1

type ending uint8

const (
	returnsValue ending = iota
	runsForever
	goesWrong
)

type machine struct {
	values []int // unsigned, or poisoned; an alloca's entry is the byte that it holds
	global int
}

func (m *machine) get(v llvm.Value) int {
	switch v := v.(type) {
	case *llvm.Param:
		return m.values[v.ID]
	case *llvm.Instr:
		return m.values[v.ID]
	}
	return int(v.(*llvm.Const).Int.Int64())
}

func (m *machine) cell(v llvm.Value) *int {
	if in, ok := v.(*llvm.Instr); ok {
		return &m.values[in.ID]
	}
	return &m.global
}

func signed3(x int) int { return x - x&4*2 }

func (m *machine) compute(in *llvm.Instr) (result int, defined bool) {
	if in.Op == llvm.OpLoad {
		return *m.cell(in.Args[0]), true
	}
	x, y := m.get(in.Args[0]), m.get(in.Args[min(1, len(in.Args)-1)])
	switch {
	case in.Op == llvm.OpSelect && x != poisoned:
		return m.get(in.Args[2-x]), true
	case in.Op == llvm.OpUDiv && y <= 0:
		return 0, false
	case x == poisoned || y == poisoned,
		in.Flags.Has(llvm.NUW) && x+y > 7, in.Flags.Has(llvm.NSW) && signed3(x)+signed3(y) != signed3((x+y)&7):
		return poisoned, true
	case in.Op == llvm.OpICmp:
		holds := []bool{x < y, x <= y, x != y, signed3(x) < signed3(y)}[slices.Index([]string{"ult", "ule", "ne", "slt"}, in.Pred.String())]
		return slices.Index([]bool{false, true}, holds), true
	}
	ops := []llvm.Op{llvm.OpAdd, llvm.OpSub, llvm.OpMul, llvm.OpXor, llvm.OpAnd, llvm.OpOr, llvm.OpUDiv, llvm.OpZExt, llvm.OpTrunc}
	return []int{x + y, x - y, x * y, x ^ y, x & y, x | y, x / max(y, 1), x, x}[slices.Index(ops, in.Op)] & 7, true
}

func interpretLoop(f *llvm.Function, n, a, global int) (end ending, result, final int) {
	m := &machine{make([]int, f.NumValues), global}
	m.values[0], m.values[1] = n, a
	var from, seenAt *llvm.Block
	var seen machine
	for block, count := f.Blocks[0], 1; ; count++ {
		phis := block.Phis()
		incoming := make([]int, len(phis))
		for i, phi := range phis {
			incoming[i] = m.get(phi.Incoming(from))
		}
		for i, phi := range phis {
			m.values[phi.ID] = incoming[i]
		}
		if block == seenAt && m.global == seen.global && slices.Equal(m.values, seen.values) {
			if f.Attrs.Has(llvm.AttrMustProgress) || f.Attrs.Has(llvm.AttrWillReturn) {
				return goesWrong, 0, 0
			}
			return runsForever, 0, 0
		}
		if count&(count-1) == 0 {
			seenAt, seen = block, machine{slices.Clone(m.values), m.global}
		}
		from = block
		for _, in := range from.Instrs[len(phis):] {
			defined := true
			switch {
			case in.Op == llvm.OpAlloca:
			case in.Op == llvm.OpRet:
				return returnsValue, m.get(in.Args[0]), m.global
			case in.Op == llvm.OpStore:
				*m.cell(in.Args[1]) = m.get(in.Args[0])
			case in.Op != llvm.OpBr:
				m.values[in.ID], defined = m.compute(in)
			case len(in.Args) == 0:
				block = in.Blocks[0]
			default:
				defined, block = m.get(in.Args[0]) != poisoned, in.Blocks[1-max(m.get(in.Args[0]), 0)]
			}
			if !defined {
				return goesWrong, 0, 0
			}
		}
	}
}

// refinesEverywhere runs both functions on every input. One high bit of the global stands for all five.
func refinesEverywhere(src, tgt *llvm.Function) bool {
	globals := 17
	for input := range 64 * globals {
		n, a, global := input&7, input>>3&7, input>>6-1
		end, result, final := interpretLoop(src, n, a, global)
		if end == goesWrong {
			continue
		}
		otherEnd, other, otherFinal := interpretLoop(tgt, n, a, global)
		if otherEnd != end || result != poisoned && result != other || final != poisoned && final != otherFinal {
			return false
		}
	}
	return true
}

func TestInductionAgreesWithExhaustiveExecution(t *testing.T) {
	prover := loopProver(t)
	forms := [][2]string{{"plain", "plain"}, {"plain", "rotated"}, {"slots", "plain"}, {"rotated", "rotated"}, {"plain", "peeled"}, {"plain", "unrolled"}, {"plain", "deleted"}}
	const loops = 70
	proved, unchanged, unchangedProved, refuted := 0, 0, 0, 0
	for seed := range loops {
		rng := rand.New(rand.NewPCG(uint64(seed), 7))
		l, form := newRandomLoop(rng), forms[seed%len(forms)]
		before, after := l.spell(form[0]), l.spell(form[1])
		for i, text := range []string{after, mutate(rng, after), mutate(rng, after)} {
			src, tgt := parseLoops(t, before).Func("f"), parseLoops(t, text).Func("f")
			right := refinesEverywhere(src, tgt)
			// Only the inductions and one shallow search, which must not be wrong either.
			plan := inductions(src, tgt, i == 0 || seed%3 == 0)
			r := prover.Prove(t.Context(), append(plan, goal.Attempt{Goal: shallowSearch(src, tgt)}))
			if r.Verdict == proofs.Proved && !right || r.Verdict == proofs.Refuted && right || strings.HasPrefix(r.Reason, "internal error") {
				t.Fatalf("seed %d: %v (%s%s), but refinement is %v\n%s\n%s", seed, r.Verdict, r.Reason, r.Hint, right, before, text)
			}
			if i == 0 && form[1] != "deleted" {
				unchanged++
			}
			switch {
			case r.Verdict == proofs.Refuted:
				refuted++
			case r.Verdict == proofs.Proved && i == 0 && form[1] != "deleted":
				unchangedProved++
			case r.Step == proofs.Induction:
				proved++
			}
		}
	}
	t.Logf("%d of %d reshaped loops proved; of the other targets, %d proved by induction and %d refuted", unchangedProved, unchanged, proved, refuted)
	if 4*unchangedProved < 3*unchanged || proved < loops/7 || refuted < loops/3 {
		t.Error("too few were decided")
	}
}
