package pseudo_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

func decode(t *testing.T, text string, release mir.Release) (*pseudo.Inst, error) {
	t.Helper()
	m, err := mir.Parse(ir.NewSource("t.mir", []byte("name: f\nbody: |\n  "+text)))
	if err != nil {
		t.Fatal(err)
	}
	return pseudo.Decode(m.Functions[0].Blocks[0].Instrs[0], release)
}

// variants returns every spelling of a form, with placeholder operands.
func variants(form pseudo.Form) (out []*pseudo.Inst) {
	for n := range 4 * 7 * 4 {
		in, ok := pseudo.New(form, 8<<(n%4), pseudo.LMUL(n/4%7-3))
		if masked, tied := n/28&1 != 0, n/28&2 != 0; ok && (!masked || form.Maskable()) && (!tied || form.Tieable()) {
			in.Masked, in.Tied, in.Passthru, in.Mask, in.AVL = masked, tied, mir.Use("%0"), mir.Use("%1"), mir.Imm(-1)
			for i, source := range form.Sources {
				if in.Args[i] = mir.Use("%2"); source == pseudo.Immediate {
					in.Args[i] = mir.Imm(1)
				}
			}
			out = append(out, in)
		}
	}
	return out
}

func TestDecodeUndoesStore(t *testing.T) {
	for _, form := range pseudo.Forms() {
		all := variants(form)
		if len(all) == 0 {
			t.Errorf("%s exists at no SEW and LMUL", form.Name)
		}
		for _, in := range all {
			instr := &mir.Instr{Defs: make([]mir.Operand, in.Results())}
			in.Store(instr)
			got, err := pseudo.Decode(instr, mir.NewestRelease)
			if err != nil || got == nil || got.Name != in.Name || got.SEW != in.SEW || got.LMUL != in.LMUL || got.Opcode() != instr.Opcode {
				t.Fatalf("%s at SEW %d decodes as %+v, %v", instr.Opcode, in.SEW, got, err)
			}
		}
	}
}

// TestAgainstLLVM compares the table with the operand counts that libLLVM reports.
func TestAgainstLLVM(t *testing.T) {
	data, err := os.ReadFile("../../../shared/corpus/rvv/opcodes22.tsv")
	if err != nil {
		t.Skip("no corpus")
	}
	operands := map[string]int{}
	for line := range strings.Lines(string(data)) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		stem := strings.TrimSuffix(strings.TrimSuffix(cells[0], "_TIED"), "_MASK")
		for suffix := range strings.FieldsSeq(cells[5]) {
			operands["Pseudo"+stem+strings.TrimSuffix("_"+suffix, "_-")+cells[0][len(stem):]] = len(strings.Fields(cells[2]))
		}
	}
	for _, form := range pseudo.Forms() {
		for _, in := range variants(form) {
			if got, want := len(in.Operands()), operands[in.Opcode()]; got != want {
				t.Errorf("%s has %d operands here and %d in LLVM", in.Opcode(), got, want)
			}
		}
	}
}

func TestSpellingsOfOlderReleases(t *testing.T) {
	for _, c := range []struct {
		text    string
		release mir.Release
		ratio   int
	}{
		{"%0:vr = PseudoVMSET_M_B2 -1, 0", 19, 5},
		{"%0:vr = PseudoVMSET_M_B2 -1, 0", 20, 1},
		{"%0:vr = PseudoVMSET_M_B8 2, 5", 18, 5},
		{"%0:vr = PseudoVMSBF_M_B2 $noreg, %1, -1, 0, 3", 18, 5},
		{"%0:vr = PseudoVMAND_MM_MF4 %1, %2, -1, 0", 19, 5},
		{"%0:vr = PseudoVFADD_VV_M2 $noreg, %1, %2, 7, -1, 5, 0", 18, 4},
		{"%0:vr = PseudoVMSEQ_VV_M1_MASK %1, %1, %2, $v0, -1, 4", 20, 4},
	} {
		in, err := decode(t, c.text, c.release)
		if in == nil || in.Ratio() != c.ratio || len(in.Operands()) != strings.Count(c.text, ",")+1 {
			t.Errorf("%s in LLVM %d: got %+v, %v", c.text, c.release, in, err)
		}
	}
}

func TestBadOperands(t *testing.T) {
	for text, want := range map[string]string{
		"%0:vr = PseudoVADD_VV_M1 %1, %2, -1, 5, 0":              "takes 6 operands",
		"%0:vr = PseudoVADD_VV_M1 $noreg, %1, 2, -1, 5, 0":       "operand 3 must be a register",
		"%0:vr = PseudoVADD_VI_M1 $noreg, %1, 16, -1, 5, 0":      "from -16 to 15",
		"%0:vr = PseudoVADD_VV_M1 $noreg, %1, %2, -1, 64, 0":     "logarithm of SEW",
		"%0:vr = PseudoVADD_VV_MF8 $noreg, %1, %2, -1, 6, 0":     "too wide",
		"%0:vr = PseudoVDIV_VV_M1_E8 $noreg, %1, %2, -1, 5, 0":   "names SEW 8",
		"%0:vr = PseudoVWADD_VV_M1 $noreg, %1, %2, -1, 6, 0":     "does not exist",
		"%0:vr = PseudoVLE8_V_M1 $noreg, %1, -1, 5, 0":           "needs SEW 8",
		"%0:vr = PseudoVLUXEI8_V_M1_M1 $noreg, %1, %2, -1, 5, 0": "do not fit",
	} {
		if _, err := decode(t, text, 22); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	unknown := []string{"PseudoVLSEG2E8_V_M1", "PseudoVADD_VV", "PseudoVMAND_MM_B8_MASK", "PseudoVFADD_ALT_VV_M1_E16", "ADD"}
	if at := slices.IndexFunc(unknown, func(op string) bool { in, err := decode(t, op, 22); return in != nil || err != nil }); at >= 0 {
		t.Errorf("%s is not in the table", unknown[at])
	}
}
