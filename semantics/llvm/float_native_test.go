package llvm

import (
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

// nativeValue is a type, and a way to pick bits for one of its lanes.
type nativeValue struct {
	lanes, bits int // lanes is 0 for a scalar
	float       string
	immediate   bool
}

func (v nativeValue) width() int { return max(v.lanes, 1) * v.bits }

func (v nativeValue) String() string {
	t := v.float
	if t == "" {
		t = fmt.Sprint("i", v.bits)
	}
	if v.lanes > 0 {
		return fmt.Sprintf("<%d x %s>", v.lanes, t)
	}
	return t
}

func (v nativeValue) sample(rng *rand.Rand) *big.Int {
	all, sparse := new(big.Int), rng.IntN(3) == 0
	for i := max(v.lanes, 1) - 1; i >= 0; i-- {
		top := uint64(1) << (v.bits - 1)
		n := []uint64{0, top, top - 1, 2*top - 1, rng.Uint64N(70), rng.Uint64(), rng.Uint64(), rng.Uint64()}[rng.IntN(8)]
		if f, ok := map[string]smt.FloatFormat{"float": smt.Single, "double": smt.Double}[v.float]; ok && rng.IntN(2) == 0 {
			n = f.FromFloat64(float64(rng.IntN(1200)-600) / float64(rng.IntN(3)*rng.IntN(3))).Uint64()
		}
		// A shift count is mostly out of range unless the lanes above the first are zero.
		if v.lanes > 0 && sparse {
			n = rng.Uint64N(20) * uint64(1-min(i, 1))
		}
		all.Or(all.Lsh(all, uint(v.bits)), new(big.Int).SetUint64(n&(2*top-1)))
	}
	return all
}

// nativeCase is one instruction, or two around a semicolon, with $0, $1 and so on for the operands.
type nativeCase struct {
	text   string
	result nativeValue
	args   []nativeValue
}

// function takes and returns integers, so that bits can be compared. A NaN becomes -1.
func (c nativeCase) function(name string) string {
	var params, body []string
	text := c.text
	for i, a := range c.args {
		params = append(params, fmt.Sprintf("i%d %%p%d", a.width(), i))
		body = append(body, fmt.Sprintf("%%a%d = bitcast i%d %%p%[1]d to %[3]s", i, a.width(), a))
		text = strings.ReplaceAll(text, fmt.Sprint("$", i), fmt.Sprint("%a", i))
	}
	if first, last, ok := strings.Cut(text, "; "); ok {
		body, text = append(body, first), last
	}
	w, nan := c.result.width(), "add i1 0, 0"
	if c.result.float != "" && c.result.lanes == 0 {
		nan = fmt.Sprintf("fcmp uno %s %%r, 0.0", c.result)
	}
	return fmt.Sprintf("define i%d @%s(%s) noinline {\n%s\n%%r = %s\n%%n = %s\n%%b = bitcast %s %%r to i%[1]d\n%%s = select i1 %%n, i%[1]d -1, i%[1]d %%b\nret i%[1]d %%s\n}\n",
		w, name, strings.Join(params, ", "), strings.Join(body, "\n"), text, nan, c.result)
}

func nativeCall(name string, result nativeValue, args ...nativeValue) nativeCase {
	var operands []string
	for i, a := range args {
		operands = append(operands, fmt.Sprintf("%s $%d", a, i))
		if a.immediate {
			operands[i] = fmt.Sprintf("%s %d", a, 0x6b)
		}
	}
	return nativeCase{fmt.Sprintf("call %s @llvm.%s(%s)", result, name, strings.Join(operands, ", ")), result, args}
}

// compareWithLLI runs each case on random operands, natively and on the terms.
func compareWithLLI(t *testing.T, cases []nativeCase, samples int) {
	lli := testtool.Path(t, "lli-22")
	if runtime.GOARCH != "amd64" {
		t.Skip("needs x86-64")
	}
	var functions, main strings.Builder
	var want, calls []string
	rng := rand.New(rand.NewPCG(1, 2))
	for i, c := range cases {
		text, w := c.function(fmt.Sprint("f", i)), c.result.width()
		functions.WriteString(text)
		f := parseFloatModule(t, text).Func(fmt.Sprint("f", i))
		for range samples {
			var args []string
			for _, a := range c.args {
				args = append(args, fmt.Sprintf("i%d %s", a.width(), a.sample(rng)))
			}
			trace, err := Interpret(smt.NewBuilder(t.Context()), f, args, Settings{})
			if err != nil {
				t.Fatalf("%s: %v", c.text, err)
			}
			outcome := strings.NewReplacer("true", "1", "false", "0").Replace(strings.Fields(trace.Outcome)[2])
			if outcome == "poison" {
				continue
			}
			n := len(calls)
			calls, want = append(calls, fmt.Sprint(c.text, args)), append(want, outcome)
			fmt.Fprintf(&main, "%%r%d = call i%d @f%d(%s)\n%%c%[1]d = icmp eq i%[2]d %%r%[1]d, %[5]s\ncall void @report(i1 %%c%[1]d)\n", n, w, i, strings.Join(args, ", "), outcome)
		}
	}
	cmd := exec.CommandContext(t.Context(), lli, "-O0")
	cmd.Stdin = strings.NewReader(functions.String() + "declare i32 @putchar(i32)\n" +
		"define void @report(i1 %ok) noinline {\n%c = select i1 %ok, i32 89, i32 78\ncall i32 @putchar(i32 %c)\nret void\n}\n" +
		"define i32 @main() {\n" + main.String() + "ret i32 0\n}\n")
	out, err := cmd.CombinedOutput()
	if err != nil || len(out) != len(calls) {
		t.Fatalf("lli: %v\n%.2000s", err, out)
	}
	for i, answer := range out {
		if answer != 'Y' {
			t.Errorf("%s: the machine does not compute %s", calls[i], want[i])
		}
	}
}

func TestFloatOperationsAgreeWithLLI(t *testing.T) {
	var cases []nativeCase
	i1, i8, i32, i64 := nativeValue{bits: 1}, nativeValue{bits: 8}, nativeValue{bits: 32}, nativeValue{bits: 64}
	single, double := nativeValue{bits: 32, float: "float"}, nativeValue{bits: 64, float: "double"}
	convert := func(op string, from, to nativeValue) {
		cases = append(cases, nativeCase{fmt.Sprintf("%s %s $0 to %s", op, from, to), to, []nativeValue{from}})
	}
	convert("fpext", single, double)
	convert("fptrunc", double, single)
	for _, f := range []nativeValue{single, double} {
		for _, op := range strings.Fields("fadd fsub fmul fdiv frem") {
			cases = append(cases, nativeCase{fmt.Sprintf("%s %s $0, $1", op, f), f, []nativeValue{f, f}})
		}
		for _, pred := range strings.Fields("false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true") {
			cases = append(cases, nativeCase{fmt.Sprintf("fcmp %s %s $0, $1", pred, f), i1, []nativeValue{f, f}})
		}
		for _, n := range []nativeValue{i8, i64} {
			convert("sitofp", n, f)
			convert("uitofp", n, f)
			convert("fptosi", f, n)
			convert("fptoui", f, n)
			cases = append(cases, nativeCall("fptosi.sat", n, f), nativeCall("fptoui.sat", n, f))
		}
		for _, name := range strings.Fields("sqrt fabs floor ceil trunc round roundeven rint nearbyint canonicalize") {
			cases = append(cases, nativeCall(name, f, f))
		}
		for _, name := range strings.Fields("copysign minimum maximum minimumnum maximumnum") {
			cases = append(cases, nativeCall(name, f, f, f))
		}
		vector := nativeValue{lanes: 4, bits: f.bits, float: f.float}
		cases = append(cases, nativeCall("fma", f, f, f, f), nativeCall("ldexp", f, f, i32), nativeCall("vector.reduce.fadd", f, f, vector),
			nativeCall("vector.reduce.fmaximum", f, vector), nativeCall("is.fpclass", i1, f, nativeValue{bits: 32, immediate: true}))
		for _, c := range []struct {
			name           string
			second, result nativeValue
			member         int
		}{{"frexp", i32, f, 0}, {"frexp", i32, i32, 1}, {"modf", f, f, 0}, {"modf", f, f, 1}} {
			text := fmt.Sprintf("%%two = call {%s, %s} @llvm.%s(%[1]s $0); extractvalue {%[1]s, %[2]s} %%two, %[4]d", f, c.second, c.name, c.member)
			cases = append(cases, nativeCase{text, c.result, []nativeValue{f}})
		}
	}
	compareWithLLI(t, cases, 24)
}

// x86Case derives an intrinsic's signature from its name.
func x86Case(name string) nativeCase {
	words := strings.Split(name, ".")
	has := func(options ...string) bool {
		return slices.ContainsFunc(words[2:], func(w string) bool { return slices.Contains(options, w) })
	}
	size, op := 128, words[2]
	switch {
	case has("512"):
		size = 512
	case has("256") || words[1] == "avx2" && !strings.HasSuffix(op, "lv") && op != "psrav":
		size = 256
	}
	lanes := func(bits int) nativeValue { return nativeValue{lanes: size / bits, bits: bits} }
	v := lanes(8)
	switch {
	case has("ps", "sf", "permps", "blendvps"):
		v = nativeValue{lanes: size / 32, bits: 32, float: "float"}
	case has("pd", "df", "blendvpd"):
		v = nativeValue{lanes: size / 64, bits: 64, float: "double"}
	case has("w", "sw", "hi"):
		v = lanes(16)
	case has("d", "wd", "si", "permd"):
		v = lanes(32)
	case has("q", "di", "bw"):
		v = lanes(64)
	case strings.HasSuffix(op, "dw"):
		v = lanes(16)
	}
	index, i32 := lanes(v.bits), nativeValue{bits: 32}
	switch {
	case strings.HasPrefix(op, "pack"):
		return nativeCall(name, v, lanes(2*v.bits), lanes(2*v.bits))
	case strings.HasPrefix(op, "pmadd"):
		return nativeCall(name, v, lanes(v.bits/2), lanes(v.bits/2))
	case has("psad"):
		return nativeCall(name, v, lanes(8), lanes(8))
	case has("psll", "psrl", "psra"):
		return nativeCall(name, v, v, nativeValue{lanes: 128 / v.bits, bits: v.bits})
	case has("pslli", "psrli", "psrai"):
		return nativeCall(name, v, v, i32)
	case strings.Contains(op, "blend"):
		return nativeCall(name, v, v, v, v)
	case strings.Contains(op, "movmsk"):
		return nativeCall(name, i32, v)
	case has("vpermi2var"):
		return nativeCall(name, v, v, index, v)
	case has("pternlog"):
		return nativeCall(name, v, v, v, v, nativeValue{bits: 32, immediate: true})
	}
	return nativeCall(name, v, v, index)
}

func TestX86IntrinsicsAgreeWithTheProcessor(t *testing.T) {
	if !cpu.X86.HasAVX2 {
		t.Skip("needs AVX2")
	}
	var cases []nativeCase
	for _, name := range slices.Sorted(maps.Keys(x86Intrinsics())) {
		if !strings.Contains(name, "avx512") || cpu.X86.HasAVX512VL && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI {
			cases = append(cases, x86Case(name))
		}
	}
	compareWithLLI(t, cases, 6)
}

func TestRunReadsAndGlossesFloats(t *testing.T) {
	f := parseFloatModule(t, "define float @f(<2 x float> %v) {\n%r = call fast float @llvm.vector.reduce.fmul(float 1.0, <2 x float> %v)\n"+
		"%x = extractelement <2 x float> %v, i32 0\nret float %r\n}").Func("f")
	for argument, want := range map[string]string{
		"<0.1, 3>":                          "0x3FD3333340000000 (0.3) 0x3FB99999A0000000 (0.1)",
		"<2 x float> <float -inf, float 2>": "poison 0xFFF0000000000000 (-inf)",
		"<0x7FF4000000000000, nan>":         "poison 0x7FF4000000000000 (signaling NaN)",
	} {
		trace, err := Interpret(smt.NewBuilder(t.Context()), f, []string{argument}, Settings{})
		if err != nil {
			t.Fatal(err)
		}
		if got := trace.Steps[0].Value + " " + trace.Steps[1].Value; got != want {
			t.Errorf("%s: got %s, want %s", argument, got, want)
		}
	}
}

func parseFloatModule(t *testing.T, text string) *llvm.Module {
	t.Helper()
	m, err := llvm.Parse(&ir.Source{Name: "test.ll", Text: text})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return m
}
