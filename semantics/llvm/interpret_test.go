package llvm_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/llvmtest"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// machineType is an integer, or a vector of them if lanes is not 0.
type machineType struct{ lanes, bits int }

func (t machineType) of(bits int) string {
	if t.lanes == 0 {
		return fmt.Sprint("i", bits)
	}
	return fmt.Sprintf("<%d x i%d>", t.lanes, bits)
}

func (t machineType) size() int { return max(t.lanes, 1) * t.bits }

// sample returns the bits of a value whose lanes are small, extreme or random.
func (t machineType) sample(rng *rand.Rand) *big.Int {
	all, limit := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(t.bits))
	for range max(t.lanes, 1) {
		n := big.NewInt(rng.Int64N(8) - 2)
		switch rng.IntN(4) {
		case 0:
			n.Add(n, new(big.Int).Rsh(limit, 1))
		case 1:
			n.Mul(big.NewInt(rng.Int64()), big.NewInt(rng.Int64()))
		}
		all.Or(all.Lsh(all, uint(t.bits)), n.Mod(n, limit))
	}
	return all
}

// snippet is instructions, separated by semicolons, of which the last gives a value of type T.
//
//	A  an earlier value, another at each use     T, E  the type, and that of a lane
//	%_x  a name of the snippet's own             C, W  T with lanes of one bit, and with wider lanes
//	N  a number below 4                          O     an offset into the buffer %m
//	M  a shuffle mask, of type H                 F     the type of a lane of W
//	|  a comma, within a list of words
type snippet struct {
	text string
	fits func(machineType) bool
}

func snippets() []snippet {
	var all []snippet
	add := func(fits func(machineType) bool, format, words string) {
		for word := range strings.SplitSeq(words, ",") {
			all = append(all, snippet{strings.ReplaceAll(format, "?", word), fits})
		}
	}
	always := func(machineType) bool { return true }
	several := func(t machineType) bool { return t.bits > 4 }
	vector := func(t machineType) bool { return t.lanes > 0 }
	bytes := func(t machineType) bool { return t.size()%8 == 0 }
	add(always, "? T A, A", "add,add nuw,add nsw,sub,sub nuw,sub nsw,mul,mul nuw,mul nsw,and,or,or disjoint,xor,udiv,sdiv,urem,srem")
	add(several, "%_n = and T A, splat (E 3); ? T A, %_n", "shl,shl nuw,shl nsw,lshr,lshr exact,ashr,ashr exact")
	add(several, "%_n = mul T A, splat (E 6); ? exact T %_n, splat (E 3)", "udiv,sdiv")
	add(always, "%_c = icmp ? T A, A; select C %_c, T A, T A", "eq,ne,ult,ule,ugt,uge,slt,sle,sgt,sge,samesign ult")
	add(always, "%_w = ? T A to W; %_s = lshr W %_w, splat (F 1); trunc W %_s to T", "zext,sext,zext nneg")
	add(always, "freeze T A", "")
	add(always, "%_s = insertvalue {i8, [2 x T]} zeroinitializer, T A, 1, 1; extractvalue {i8, [2 x T]} %_s, 1, 1", "")
	add(always, "call T @llvm.?(T A, T A)", "smin,smax,umin,umax,uadd.sat,sadd.sat,usub.sat,ssub.sat")
	// lli cannot compile this, or fixed-point division, for every vector.
	add(func(t machineType) bool { return t.lanes == 0 }, "call T @llvm.clmul(T A, T A)", "")
	add(several, "call T @llvm.?(T A, T A)", "ucmp,scmp")
	add(several, "%_n = and T A, splat (E 3); call T @llvm.?(T A, T %_n)", "ushl.sat,sshl.sat")
	add(always, "%_s = call {T, C} @llvm.?.with.overflow(T A, T A); %_v = extractvalue {T, C} %_s, 0; %_c = extractvalue {T, C} %_s, 1; select C %_c, T A, T %_v",
		"uadd,sadd,usub,ssub,umul,smul")
	add(always, "call T @llvm.?(T A, T A, T A)", "fshl,fshr")
	add(always, "call T @llvm.?(T A)", "ctpop,bitreverse")
	add(func(t machineType) bool { return t.bits%16 == 0 }, "call T @llvm.bswap(T A)", "")
	add(always, "call T @llvm.?", "abs(T A|i1 false),abs(T A|i1 true),ctlz(T A|i1 false),ctlz(T A|i1 true),cttz(T A|i1 false),cttz(T A|i1 true)")
	add(func(t machineType) bool { return several(t) && t.bits <= 32 && t.lanes != 3 }, "call T @llvm.?(T A, T A, i32 N)",
		"umul.fix,smul.fix,udiv.fix,sdiv.fix,umul.fix.sat,smul.fix.sat,udiv.fix.sat,sdiv.fix.sat")
	add(vector, "%_e = extractelement T A, i32 N; insertelement T A, E %_e, i32 N", "")
	add(vector, "shufflevector T A, T A, H M", "")
	add(vector, "%_e = call E @llvm.vector.reduce.?(T A); insertelement T A, E %_e, i32 N", "add,mul,and,or,xor,smin,smax,umin,umax")
	add(vector, "call T @llvm.vector.reverse(T A)", "")
	add(vector, "%_h = call <2 x E> @llvm.vector.extract(T A, i64 0); call T @llvm.vector.insert(T A, <2 x E> %_h, i64 0)", "")
	add(func(t machineType) bool { return t.lanes == 4 },
		"%_s = call {<2 x E>, <2 x E>} @llvm.vector.deinterleave2(T A); %_x = extractvalue {<2 x E>, <2 x E>} %_s, 0; "+
			"%_y = extractvalue {<2 x E>, <2 x E>} %_s, 1; call T @llvm.vector.interleave2(<2 x E> %_y, <2 x E> %_x)", "")
	add(bytes, "%_p = getelementptr inbounds i8, ptr %m, i64 O; %_q = getelementptr i16, ptr %m, i32 N; ?; load T, ptr %_q, align 1",
		"store T A|ptr %_p|align 1,store i24 1193046|ptr %_p|align 1,call void @llvm.memset(ptr %_p|i8 -86|i64 O|i1 false),"+
			"call void @llvm.memmove(ptr %_q|ptr %_p|i64 O|i1 false),call void @llvm.memcpy(ptr %_q|ptr @table|i64 O|i1 false)")
	return all
}

// machineProgram is a function that grows by snippets. checked is its body
// with a call of @report that compares each value with what Run computed.
type machineProgram struct {
	rng           *rand.Rand
	t             machineType
	values        int
	args          []string
	body, checked string
}

const machineGlobals = "@table = constant {i8, i24, [2 x i16]} {i8 1, i24 -2, [2 x i16] [i16 770, i16 -3]}\n"

func newMachineProgram(rng *rand.Rand, t machineType) *machineProgram {
	p := &machineProgram{rng: rng, t: t, values: 4, body: "%m = alloca [32 x i8]\ncall void @llvm.memset(ptr %m, i8 7, i64 32, i1 false)\n"}
	for i := range p.values {
		p.args = append(p.args, fmt.Sprintf("i%d %s", t.size(), t.sample(rng)))
		p.body += fmt.Sprintf("%%v%d = bitcast i%d %%a%[1]d to %[3]s\n", i, t.size(), t.of(t.bits))
	}
	p.checked = p.body
	return p
}

func (p *machineProgram) function(name, body string) string {
	return fmt.Sprintf("define void @%s(i%d %%a0, i%[2]d %%a1, i%[2]d %%a2, i%[2]d %%a3) noinline {\n%sret void\n}\n", name, p.t.size(), body)
}

var placeholder = regexp.MustCompile(`\b[A-Z]\b|%_|\|`)

func (p *machineProgram) expand(word string) string {
	t := p.t
	switch word {
	case "A":
		return fmt.Sprintf("%%v%d", p.rng.IntN(p.values))
	case "N":
		return fmt.Sprint(p.rng.IntN(4))
	case "O":
		return fmt.Sprint(p.rng.IntN(9))
	case "M":
		lanes := make([]string, t.lanes)
		for i := range lanes {
			lanes[i] = fmt.Sprint("i32 ", p.rng.IntN(2*t.lanes))
		}
		return "<" + strings.Join(lanes, ", ") + ">"
	}
	return map[string]string{"T": t.of(t.bits), "E": fmt.Sprint("i", t.bits), "C": t.of(1), "W": t.of(2 * t.bits), "F": fmt.Sprint("i", 2*t.bits),
		"H": t.of(32), "%_": fmt.Sprintf("%%v%d.", p.values), "|": ", "}[word]
}

// grow adds a snippet, unless Run finds it poison or undefined.
func (p *machineProgram) grow(t *testing.T, s snippet) bool {
	text := s.text
	if p.t.lanes == 0 {
		text = regexp.MustCompile(`splat \(. (\d)\)`).ReplaceAllString(text, "$1")
	}
	lines := strings.Split(placeholder.ReplaceAllStringFunc(text, p.expand), "; ")
	name, bits := fmt.Sprintf("%%v%d", p.values), fmt.Sprint("i", p.t.size())
	lines[len(lines)-1] = name + " = " + lines[len(lines)-1]
	text = strings.Join(lines, "\n") + fmt.Sprintf("\n%s.bits = bitcast %s %[1]s to %[3]s\n", name, p.t.of(p.t.bits), bits)
	trace, err := llvm.Interpret(smt.NewBuilder(t.Context()), llvmtest.Verified(t, machineGlobals+p.function("f", p.body+text)).Func("f"), p.args, llvm.Settings{})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	if trace.Undefined || trace.Steps[len(trace.Steps)-2].Value == "poison" {
		return false
	}
	value := strings.Fields(trace.Steps[len(trace.Steps)-2].Value)[0]
	p.values, p.body = p.values+1, p.body+text
	p.checked += text + fmt.Sprintf("%s.ok = icmp eq %s %[1]s.bits, %[3]s\ncall void @report(i1 %[1]s.ok)\n", name, bits, value)
	return true
}

func TestRunAgreesWithLLI(t *testing.T) {
	lli := testtool.Path(t, "lli-22")
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("needs a little-endian machine")
	}
	rng, all := rand.New(rand.NewPCG(5, 6)), snippets()
	var module, main strings.Builder
	var checks []string
	used := map[string]bool{}
	for _, typ := range []machineType{{0, 1}, {0, 5}, {0, 8}, {0, 16}, {0, 32}, {0, 33}, {0, 64}, {0, 128}, {4, 8}, {3, 16}, {4, 32}, {2, 64}} {
		var p *machineProgram
		for n, i := range rng.Perm(len(all)) {
			if n%8 == 0 {
				p = newMachineProgram(rng, typ)
			}
			for try := 0; try < 4 && all[i].fits(typ); try++ {
				if p.grow(t, all[i]) {
					used[all[i].text], checks = true, append(checks, fmt.Sprint(p.args, "\n", p.checked))
					break
				}
			}
			if name := fmt.Sprint("f", module.Len()); n%8 == 7 || n == len(all)-1 {
				module.WriteString(p.function(name, p.checked))
				fmt.Fprintf(&main, "call void @%s(%s)\n", name, strings.Join(p.args, ", "))
			}
		}
	}
	for _, s := range all {
		if !used[s.text] {
			t.Errorf("never had a value: %s", s.text)
		}
	}
	cmd := exec.CommandContext(t.Context(), lli, "-O0")
	cmd.Stdin = strings.NewReader(machineGlobals + module.String() + "declare i32 @putchar(i32)\n" +
		"define void @report(i1 %ok) noinline {\n%c = select i1 %ok, i32 89, i32 78\ncall i32 @putchar(i32 %c)\nret void\n}\n" +
		"define i32 @main() {\n" + main.String() + "ret i32 0\n}\n")
	out, err := cmd.CombinedOutput()
	if err != nil || len(out) != len(checks) {
		t.Fatalf("lli: %v\n%.2000s", err, out)
	}
	if i := strings.IndexByte(string(out), 'N'); i >= 0 {
		t.Errorf("the machine computes another last value for %s", checks[i])
	}
}

// A run with no partner gives a result wherever the function decides it, and an error where only the outside could.
func TestARunAlone(t *testing.T) {
	m := llvmtest.Verified(t, `
declare double @sqrt(double)
declare void @outside()
define double @setsErrno() {
  %r = call double @sqrt(double -1.0)
  ret double %r
}
define void @callsOut() {
  call void @outside()
  ret void
}
define void @takesLabel() {
  indirectbr ptr blockaddress(@takesLabel, %end), [label %end]
end:
  ret void
}`)
	for name, want := range map[string]string{
		"setsErrno":  "returns double 0x7FF8000000000000",
		"callsOut":   "running a call of @outside is not supported",
		"takesLabel": "the address of a label has no value in a single run",
	} {
		trace, err := llvm.Interpret(smt.NewBuilder(t.Context()), m.Func(name), nil, llvm.Settings{})
		got := trace.Outcome
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("@%s: got %q, want %q", name, got, want)
		}
	}
}
