package mir_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
)

func parse(t testing.TB, text string) *mir.Module {
	t.Helper()
	m, err := mir.Parse(ir.NewSource("t.mir", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// short wraps instructions as a person would, so that the first is on line 3, column 3.
func short(lines ...string) string {
	return "name: f\nbody: |\n  " + strings.Join(lines, "\n  ") + "\n"
}

var layout = regexp.MustCompile(`\s+|/\*[^*]*\*/ ::|::`)

func TestCompilerOutputSurvivesPrinting(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.mir")
	corpus, _ := filepath.Glob("../../../shared/corpus/rvv/llvm*/[cgls]*.after.mir")
	for _, path := range append(paths, corpus...) {
		text := read(t, path)
		m := parse(t, text)
		if layout.ReplaceAllString(m.String(), "") != layout.ReplaceAllString(text, "") {
			t.Errorf("%s prints as something else", path)
		}
		for _, f := range m.Functions {
			if errs := m.Check(f); len(errs) > 0 {
				t.Errorf("%s: %v", path, errs[0])
			}
		}
		if v := regexp.MustCompile(`ll(?:c|vm)(\d\d)`).FindStringSubmatch(path); v != nil && (m.Newest < 20) != (v[1] < "20") {
			t.Errorf("%s is taken for LLVM %d to %d", path, m.Oldest, m.Newest)
		}
	}
}

func TestWindowsFileReadsTheSame(t *testing.T) {
	text := read(t, "testdata/llc22.mir")
	if parse(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")).String() != parse(t, text).String() {
		t.Error("a byte order mark and CR LF change the module")
	}
}

func TestOperands(t *testing.T) {
	f := parse(t, short(`early-clobber %a:vr, dead %b:gpr = nsw OP killed %c.sub_vrm1_0, -1 /* x */, @"g, h", implicit-def dead $vl :: (volatile load (s8)) ; note`)).Functions[0]
	in := f.Blocks[0].Instrs[0]
	if got := in.Explicit(); len(got) != 3 || got[0].Sub != "sub_vrm1_0" || got[0].Flags != mir.Killed || got[1].Imm != -1 || got[2].Text != `@"g, h"` {
		t.Errorf("explicit operands: %+v", got)
	}
	if len(in.Writes()) != 3 || !in.HasFlag("nsw") || !in.IsOrdered() || f.Classes["%b"] != "gpr" || in.Args[1].Pos != (ir.Pos{Line: 3, Col: 67}) {
		t.Errorf("instruction: %+v", in)
	}
}

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		short("%0:gpr COPY $x1"):                          "3:10: expected `=`",
		short("%0:gpr = COPY $x1 $x2"):                    "3:21: expected `,`",
		short("%0:gpr = ADDI $x1, 99999999999999999999"):  "3:22: expected a decimal integer",
		short("%0:gpr = add $x1"):                         "3:12: expected an opcode",
		short("%0:gpr = COPY $x1,"):                       "3:21: expected an operand",
		short("%0:gpr = COPY %0:vr"):                      "3:20: %0 has class vr here and gpr before",
		short("SD $x1 :: (store"):                         "3:19: expected a closing bracket",
		short("bb.0:", "bb.0:"):                           "4:3: block bb.0 is defined twice",
		short("BUNDLE {", "NOP"):                          "4:6: expected `}`",
		short("PseudoRET") + short("PseudoRET"):           `4:1: key "name" appears twice`,
		short("PseudoRET") + "---\n" + short("PseudoRET"): `5:7: function "f" is defined twice`,
		"body: |\n  PseudoRET\n":                          "1:1: machine function has no `name:`",
		"name: f\nbody: PseudoRET\n":                      "2:7: expected `body: |`",
		"name: f\nregisters:\n  - { id: x }\n":            "3:5: expected a register",
		"name: f\nbody: |\n\tPseudoRET\n":                 "2:1: not valid YAML: found a tab",
		"name: f\rbody: |\r":                              "1:8: lines must end in",
		short("\x1b[0mPseudoRET"):                         "3:3: control character U+001B",
		"define void @f()\n":                              "1:1: expected a machine function",
		"--- |\n  define void @f() {\n    oops\n  }\n":    "3:5: ",
	} {
		_, err := mir.Parse(ir.NewSource("t.mir", []byte(text)))
		if err == nil || !strings.HasPrefix(err.Error(), "t.mir:"+want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestCheck(t *testing.T) {
	diamond := func(join string) string {
		return short("bb.0:", "%0:gpr = COPY $x10", "BEQ %0, $x0, %bb.2", "bb.1:", "%1:gpr = COPY %0", "bb.2:", join)
	}
	for text, want := range map[string]string{
		diamond("%2:gpr = PHI %0, %bb.0, %1, %bb.1"):             "",
		diamond("%2:gpr = PHI %1, %bb.0, %1, %bb.1"):             "does not dominate",
		diamond("%2:gpr = PHI internal %0, %bb.0, %1, %bb.1"):    "an operand of a PHI",
		diamond("%2:gpr = PHI %0, %bb.0"):                        "no value for predecessor bb.1",
		diamond("%2:gpr = COPY %1"):                              "does not dominate",
		diamond("%1:gpr = COPY %0"):                              "defined twice",
		diamond("%2:gpr = COPY %7"):                              "never defined",
		diamond("%2 = COPY %0"):                                  "no register class",
		diamond("PseudoBR %bb.9"):                                "does not exist",
		short("PseudoRET", "%0:gpr = COPY $x0"):                  "follows the branch",
		short("bb.0:", "successors:", "PseudoBR %bb.1", "bb.1:"): "not listed as a successor",
	} {
		m := parse(t, text)
		errs := m.Check(m.Functions[0])
		if (want == "") != (len(errs) == 0) || want != "" && !strings.Contains(errs[0].Msg, want) {
			t.Errorf("%s: got %v, want %q", text, errs, want)
		}
	}
}

func TestRelease(t *testing.T) {
	for text, want := range map[string][2]mir.Release{
		short("PseudoRET"): {18, 22},
		short("%0:vr = PseudoVMAND_MM_M1 $v1, $v2, 1, 0"):                       {18, 19},
		short("%0:vr = PseudoVFADD_VV_M1 $noreg, $v1, $v2, 7, 1, 5, 0"):         {18, 18},
		short("PseudoVSE8_V_M1_MASK $v1, $x10, $v0, 1, 3"):                      {18, 20},
		short("%0:vmv0 = COPY $v0", "PseudoVSE8_V_M1_MASK $v1, $x10, %0, 1, 3"): {21, 22},
		"isSSA: true\n" + short("PseudoVSE8_V_M1_MASK $v1, $x10, $v0, 1, 3"):    {20, 20},
	} {
		if m := parse(t, text); [2]mir.Release{m.Oldest, m.Newest} != want {
			t.Errorf("%s: got %d to %d, want %v", text, m.Oldest, m.Newest, want)
		}
	}
	if m := parse(t, ""); m.SetRelease(17) == nil || m.SetRelease(19) != nil || m.Newest != 19 {
		t.Error("SetRelease must take 19 and refuse 17")
	}
}

func TestSignature(t *testing.T) {
	for header, want := range map[string]mir.Signature{
		"signext i32 @f(ptr, <vscale x 2 x i32>, i8 zeroext) vscale_range(4,16)": {
			MinVLEN: 256, MaxVLEN: 1024, Declared: true, DefaultRounding: true, Typed: true, Extended: []mir.Extension{{Reg: "$x11", Bits: 8}}, Returns: []mir.Returned{{Bits: 64}}},
		`{ <vscale x 1 x i16>, i32 } @f() "target-features"="+zve64x"`: {
			MinVLEN: 64, MaxVLEN: 65536, Features: []string{"zve64x"}, Declared: true, DefaultRounding: true, Typed: true, Returns: []mir.Returned{{Bits: 16, Lanes: 1, Scalable: true}, {Bits: 32}}},
		"void @f(i256, i32 signext) strictfp": {MinVLEN: 128, MaxVLEN: 65536, Declared: true, Unplaced: []mir.Extension{{Bits: 32, Signed: true}}},
	} {
		m := parse(t, "--- |\n  declare "+header+"\n...\n---\n"+short("PseudoRET"))
		if got := m.Signature(m.Functions[0]); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", header, got, want)
		}
	}
}

func TestSharedReadsAndPrivateClones(t *testing.T) {
	m := parse(t, read(t, "testdata/llc22.mir"))
	want := m.String()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			f := m.Clone().Functions[0]
			f.Classes["%0"], f.Blocks[0].Instrs[0].Args[0] = "vr", mir.Imm(1)
			if m.Check(m.Functions[0]) != nil || m.String() != want {
				t.Error("changing a clone changed the original")
			}
		})
	}
	group.Wait()
}

func FuzzParse(f *testing.F) {
	f.Add(read(f, "testdata/llc19.mir"))
	f.Add(short("bb.0 (align 4):", "successors: %bb.1(0x1)", "BUNDLE implicit $x1 {", "%0:_(s32) = G_ADD undef %1:gpr(tied-def 0), 1 /* c */ :: (load)", "}", "bb.1:", "%2:gpr = PHI %0, %bb.0"))
	f.Fuzz(func(t *testing.T, text string) {
		m, err := mir.Parse(ir.NewSource("t.mir", []byte(text)))
		if err != nil {
			if d := (*ir.Diagnostic)(nil); !errors.As(err, &d) || !d.Pos.IsValid() {
				t.Fatalf("error without a position: %v", err)
			}
			return
		}
		for _, fn := range m.Functions {
			m.Check(fn)
			m.Signature(fn)
		}
		_ = m.String()
	})
}

func BenchmarkParseCorpus(b *testing.B) {
	paths, _ := filepath.Glob("../../../shared/corpus/rvv/llvm*/*.mir")
	if len(paths) == 0 {
		b.Skip("no corpus")
	}
	var texts []string
	size := 0
	for _, path := range paths {
		text := read(b, path)
		texts, size = append(texts, text), size+len(text)
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		for _, text := range texts {
			parse(b, text)
		}
	}
}

func TestBigEndianIsAnotherTarget(t *testing.T) {
	for triple, want := range map[string]bool{"riscv64": true, "riscv64-unknown-linux-gnu": true, "riscv64be": false, "riscv64be-unknown-elf": false} {
		m, err := mir.Parse(&ir.Source{Text: "--- |\n  target triple = \"" + triple + "\"\n...\n---\nname: f\nbody: |\n  PseudoRET\n"})
		if err != nil {
			t.Fatal(err)
		}
		if m.IsRV64() != want {
			t.Errorf("IsRV64 of %s is %v, want %v", triple, !want, want)
		}
	}
}
