package rvv

import (
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
)

var mutants = flag.Int("mutants", 250, "mutants to show to llc's verifier")

// llcRejects returns the complaint of llc-22's verifier about a file, or "".
func llcRejects(t *testing.T, text string) string {
	cmd := exec.CommandContext(t.Context(), testtool.Path(t, "llc-22"), "-x", "mir", "-mtriple=riscv64", "-mattr=+m,+d,+v,+zba,+zbb,+zbs",
		"-run-pass=none", "-verify-machineinstrs", "-o", os.DevNull)
	cmd.Stdin, cmd.Env = strings.NewReader(text), append(os.Environ(), "LLVM_DISABLE_SYMBOLIZATION=1")
	out, err := cmd.CombinedOutput()
	if err == nil {
		return ""
	}
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, "Bad machine code") || strings.Contains(line, "error:") {
			return line
		}
	}
	return crashed
}

// crashed stands for the complaint where llc gives none.
const crashed = "llc crashed"

// damage makes one random edit that often leaves a function ill formed.
func damage(rng *rand.Rand, f *mir.Function) {
	b := oneOf(rng, f.Blocks...)
	at := rng.IntN(len(b.Instrs))
	in, donor := b.Instrs[at], oneOf(rng, slices.Collect(f.Instrs())...)
	if len(in.Args) == 0 {
		return
	}
	n := rng.IntN(len(in.Args))
	switch o := &in.Args[n]; rng.IntN(9) {
	case 0:
		if len(in.Defs) > 0 && in.Defs[0].Reg.IsVirtual() {
			f.Classes[in.Defs[0].Reg] = oneOf[mir.Class](rng, "gpr", "gprnox0", "gprc", "fpr32", "fpr64",
				"vr", "vrnov0", "vmv0", "vrm2", "vrm2nov0")
		}
	case 1:
		if o.Kind == mir.Immediate {
			o.Imm = oneOf[int64](rng, -2049, -17, -2, -1, 0, 1, 4, 7, 16, 31, 32, 63, 64, 2047, 2048, 1<<20)
		}
	case 2:
		if o.IsUse() {
			o.Flags |= mir.Killed
		}
	case 3:
		if o.IsUse() && o.Flags&mir.Implicit == 0 && len(donor.Defs) > 0 && donor.Defs[0].Reg.IsVirtual() {
			*o = mir.Use(donor.Defs[0].Reg)
		}
	case 4:
		in.Args = slices.Delete(in.Args, n, n+1)
	case 5:
		other := rng.IntN(len(b.Instrs))
		b.Instrs[at], b.Instrs[other] = b.Instrs[other], b.Instrs[at]
	case 6:
		b.Instrs = slices.Delete(b.Instrs, at, at+1)
	case 7:
		in.Memory = oneOf(rng, "(load (s32))", "(store (s32))")
	default:
		if in.Opcode == "COPY" && !o.Reg.IsVirtual() {
			*o = mir.Use(oneOf[mir.Reg](rng, "$x10", "$x17", "$x5", "$f10_f", "$f17_f", "$v8", "$v20"))
		} else if o.IsUse() && o.Flags&mir.Implicit == 0 {
			*o = mir.Imm(1)
		}
	}
}

// TestVerifierAgreesWithLLC damages a function at random. What llc rejects must
// have a fault here, and what is refuted here llc must reject.
func TestVerifierAgreesWithLLC(t *testing.T) {
	data, err := os.ReadFile("testdata/wellformed.mir")
	if err != nil {
		t.Fatal(err)
	}
	original := parse(t, string(data))
	if complaint, faults := llcRejects(t, string(data)), Verify(original, original.Functions[0]); complaint != "" || len(faults) > 0 {
		t.Fatalf("the original is ill formed: %s %v", complaint, faults)
	}
	rng, rejected := rand.New(rand.NewPCG(*seed, 4)), 0
	for n := 0; n < *mutants; {
		mutant := original.Clone()
		damage(rng, mutant.Functions[0])
		text := mutant.String()
		if text == original.String() {
			continue
		}
		n++
		m, err := mir.Parse(&ir.Source{Name: "mutant.mir", Text: text})
		if err != nil || m.SetRelease(mir.NewestRelease) != nil {
			t.Fatal(err)
		}
		switch complaint, ours := llcRejects(t, text), Rejected(m, m.Functions[0]); {
		case complaint == "" && len(ours) > 0 && strings.Contains(ours[0].Msg, "does not dominate"):
			// llc's verifier overlooks some uses before a definition, and its later passes then crash.
		case complaint == "" && len(ours) > 0:
			t.Errorf("llc accepts what is rejected here: %v\n%s", ours[0], changedLines(original.String(), text))
		case complaint != "" && len(Verify(m, m.Functions[0])) == 0:
			t.Errorf("llc rejects what is accepted here: %s\n%s", complaint, changedLines(original.String(), text))
		case len(ours) > 0:
			rejected++
		case complaint != "":
			t.Logf("found, but not refuted: %s\n%s", complaint, changedLines(original.String(), text))
		}
	}
	if t.Logf("both reject %d of %d mutants", rejected, *mutants); rejected < *mutants/4 || rejected == *mutants {
		t.Error("the mutants do not test both answers")
	}
}

// changedLines returns the lines of two texts between their common start and their common end.
func changedLines(before, after string) string {
	x, y := strings.Split(before, "\n"), strings.Split(after, "\n")
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return strings.Join(x, "\n") + "\nbecame\n" + strings.Join(y, "\n")
}

func parse(t testing.TB, text string) *mir.Module {
	t.Helper()
	m, err := mir.Parse(&ir.Source{Name: "t.mir", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
