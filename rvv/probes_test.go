package rvv

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/mirgen"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// A probe is a function that loads an instruction's operands from a block of
// memory, runs it, and stores its results there.
type probe struct {
	mirgen.Func
	name   string
	block  mir.Operand
	used   int // bytes of the block
	fills  []func(rng *rand.Rand, block []byte, vlen int)
	checks []func(vlen int) (from, to int) // the bytes to compare
	// total is set if the model must leave none of those bytes undefined.
	total bool
}

// The layout of a block. Loads and stores start in the middle of the scratch area.
const (
	blockSize    = 2048
	scratchSize  = 384
	groupBytes   = 128 // four registers at VLEN 256
	largestGroup = 2
)

func newProbe(name string) *probe {
	p := &probe{name: name, used: 8 + scratchSize, total: true}
	p.block = p.Integer()
	return p
}

func (p *probe) reserve(size int) int {
	p.used += size
	return p.used - size
}

type generator func(rng *rand.Rand, vlen int) uint64

func (p *probe) scalar(class mir.Class, next generator) mir.Operand {
	at := p.reserve(8)
	p.fills = append(p.fills, func(rng *rand.Rand, block []byte, vlen int) {
		binary.LittleEndian.PutUint64(block[at:], next(rng, vlen))
	})
	return p.Define(class, "%sL%s %s, %d", floatPrefix(class), sizeLetter(class), p.block, at)
}

func floatPrefix(class mir.Class) string { return map[byte]string{'f': "F"}[class[0]] }

func sizeLetter(class mir.Class) string {
	return map[mir.Class]string{"fpr16": "H", "fpr32": "W", "fpr64": "D", "gpr": "D", "gprnox0": "D"}[class]
}

func (p *probe) vector(group pseudo.LMUL, width int, next generator) mir.Operand {
	at, width := p.reserve(groupBytes), max(width, 8)
	p.fills = append(p.fills, func(rng *rand.Rand, block []byte, vlen int) {
		for i := at; i < at+groupBytes; i += width / 8 {
			copy(block[i:i+width/8], binary.LittleEndian.AppendUint64(nil, next(rng, vlen)))
		}
	})
	return p.Define(group.Class()+"nov0", "VL%dRE%d_V %s", group.Registers(), width, p.Define("gpr", "ADDI %s, %d", p.block, at))
}

func (p *probe) keepScalar(r mir.Operand, class mir.Class) {
	at := p.reserve(8)
	p.Line("%sS%s %s, %s, %d", floatPrefix(class), sizeLetter(class), r, p.block, at)
	p.checks = append(p.checks, func(int) (int, int) { return at, at + 8 })
}

func (p *probe) keepVector(r mir.Operand, group pseudo.LMUL) {
	at := p.reserve(groupBytes)
	p.Line("VS%dR_V %s, %s", group.Registers(), r, p.Define("gpr", "ADDI %s, %d", p.block, at))
	p.checks = append(p.checks, func(vlen int) (int, int) { return at, at + group.Registers()*vlen/8 })
}

func (p *probe) keepScratch() {
	p.checks = append(p.checks, func(int) (int, int) { return 8, 8 + scratchSize })
}

func (p *probe) randomRounding() {
	p.Line("WriteFRM %s, implicit-def $frm", p.scalar("gpr", below(5)))
}

func noise(rng *rand.Rand, _ int) uint64 { return rng.Uint64() }

func below(n uint64) generator { return func(rng *rand.Rand, _ int) uint64 { return rng.Uint64N(n) } }

// sparse gives mask bytes with few bits set, so that the first of them comes late.
func sparse(rng *rand.Rand, _ int) uint64 { return rng.Uint64() & rng.Uint64() }

func integers(width int) generator {
	return func(rng *rand.Rand, _ int) uint64 {
		switch near := rng.Uint64N(5) - 2; rng.IntN(5) {
		case 0:
			return near
		case 1:
			return 1<<(width-1) + near
		case 2:
			return uint64(int64(rng.Uint64()) >> rng.IntN(64))
		}
		return rng.Uint64()
	}
}

func floats(width int) generator {
	if width == 8 {
		return integers(width)
	}
	f := format(width)
	top := uint64(1)<<f.ExponentBits() - 1
	return func(rng *rand.Rand, _ int) uint64 {
		bias := uint64(f.Bias())
		exponents := []uint64{
			0, 0, 1, top, top - 1, rng.Uint64N(top),
			bias - 1, bias, bias, bias + 1, bias + 2, min(bias+rng.Uint64N(65), top),
		}
		fractions := []uint64{0, math.MaxUint64, 1 << 63, rng.Uint64() >> rng.IntN(8), rng.Uint64(), rng.Uint64()}
		return rng.Uint64N(2)<<(width-1) | exponents[rng.IntN(len(exponents))]<<f.FractionBits() |
			fractions[rng.IntN(len(fractions))]>>(64-f.FractionBits())
	}
}

// vectorProbe runs in, under a random policy and rounding mode.
func vectorProbe(rng *rand.Rand, in *pseudo.Inst) *probe {
	p := newProbe(fmt.Sprint(in.Opcode(), " at SEW ", in.SEW))
	lanes := integers
	if in.Is(pseudo.Float) {
		lanes = floats
	}
	if in.HasPolicy() && rng.IntN(2) == 0 {
		in.Policy = pseudo.Policy(rng.IntN(4))
	}
	if in.Rounding = rng.Int64N(4); in.Is(pseudo.RoundsFloat) && rng.IntN(4) > 0 {
		in.Rounding = pseudo.DynamicRounding
		p.randomRounding()
	}
	in.AVL = p.scalar("gprnox0", func(rng *rand.Rand, vlen int) uint64 { return rng.Uint64N(uint64(3*vlen>>in.Ratio()/2 + 2)) })
	in.Mask = p.Define("vmv0", "COPY %s", p.vector(0, 8, noise))
	if in.HasPassthru() {
		in.Passthru = p.vector(in.ResultGroup(), in.Width(in.Result), lanes(max(in.Width(in.Result), 8)))
	}
	for i := range in.Sources {
		in.Args[i] = p.source(rng, in, i, lanes)
	}
	for i, r := range p.Emit(in, mirgen.Effects{Strict: true}) {
		switch {
		case i > 0 || in.Result == pseudo.Integer:
			p.keepScalar(r, "gpr")
		case in.Result == pseudo.Scalar:
			p.keepScalar(r, mirgen.FloatClass(in.SEW))
		default:
			p.keepVector(r, in.ResultGroup())
		}
	}
	if in.Kind == pseudo.Store {
		p.keepScratch()
	}
	p.total = in.Policy == 0 && in.Result != pseudo.Mask && (in.Kind != pseudo.Store || len(in.Sources) == 2)
	return p
}

func (p *probe) source(rng *rand.Rand, in *pseudo.Inst, i int, lanes func(int) generator) mir.Operand {
	t, next := in.Sources[i], lanes(max(in.Width(in.Sources[i]), 8))
	base := map[pseudo.Kind]int{pseudo.Load: 1, pseudo.Store: 2}[in.Kind] - 1
	switch {
	case i == base:
		return p.Define("gpr", "ADDI %s, %d", p.block, 8+scratchSize/2)
	case base >= 0 && i > base && t == pseudo.Integer:
		next = func(rng *rand.Rand, vlen int) uint64 { // a stride that stays in the scratch area
			reach := uint64(min(2, (scratchSize/2-8)/(vlen>>in.Ratio()*in.SEW/8)))
			return (rng.Uint64N(2*reach+1) - reach) * uint64(in.SEW/8)
		}
	case base >= 0 && i > base:
		next = func(rng *rand.Rand, _ int) uint64 { return rng.Uint64N(scratchSize/2) &^ uint64(in.SEW/8-1) }
	case i == 1 && (in.Kind == pseudo.Gather || in.Kind == pseudo.SlideUp || in.Kind == pseudo.SlideDown):
		next = func(rng *rand.Rand, vlen int) uint64 {
			return rng.Uint64N(uint64(vlen>>in.Ratio()+2)) | rng.Uint64N(8)/7<<rng.IntN(63)
		}
	case t == pseudo.Mask:
		next = sparse
	}
	switch t {
	case pseudo.Immediate:
		lo, hi := in.ImmediateRange()
		return mir.Imm(lo + rng.Int64N(hi-lo+1))
	case pseudo.Integer:
		return p.scalar("gpr", next)
	case pseudo.Scalar:
		return p.scalar(mirgen.FloatClass(in.SEW), next)
	}
	return p.vector(in.SourceGroup(i), in.Width(t), next)
}

// vectorProbes returns a probe for each form that runs, with and without its mask and tied operand.
func vectorProbes(rng *rand.Rand, runs func(pseudo.Form) bool) []*probe {
	var probes []*probe
	for _, form := range pseudo.Forms() {
		for variant := range 4 {
			masked, tied := variant&1 != 0, variant&2 != 0
			if runs(form) && (!masked || form.Maskable()) && (!tied || form.Tieable()) {
				configs := slices.DeleteFunc(mirgen.Configurations(form, largestGroup), func(in *pseudo.Inst) bool {
					return form.Kind == pseudo.Store && len(form.Sources) > 2 && in.Ratio() < 6 // each byte asks each lane
				})
				in := configs[rng.IntN(len(configs))]
				in.Masked, in.Tied = masked, tied
				probes = append(probes, vectorProbe(rng, in))
			}
		}
	}
	return probes
}

// segmentProbes returns a probe for each segment access that can run on its own, on three fields of 32 bits.
func segmentProbes() []*probe {
	var probes []*probe
	for _, name := range []string{"VLSEG3E32_V_M1", "VLSSEG3E32_V_M1", "VLUXSEG3EI32_V_M1_M1", "VLOXSEG3EI32_V_M1_M1", "VSSEG3E32_V_M1"} {
		for _, suffix := range []string{"", "_MASK"} {
			probes = append(probes, segmentProbe(name+suffix))
		}
	}
	return probes
}

func segmentProbe(name string) *probe {
	p := newProbe(name)
	var fields []string
	for n := range 3 {
		fields = append(fields, fmt.Sprint(p.vector(0, 32, noise), ", %subreg.sub_vrm1_", n))
	}
	offsets := func(rng *rand.Rand, _ int) uint64 { return 4 * rng.Uint64N(6) }
	args := []string{
		p.Define("vrn3m1nov0", "REG_SEQUENCE %s", strings.Join(fields, ", ")).String(),
		p.Define("gpr", "ADDI %s, %d", p.block, 8+scratchSize/2).String(),
	}
	if strings.Contains(name, "XSEG") {
		args = append(args, p.vector(0, 32, offsets).String())
	} else if strings.HasPrefix(name, "VLSSEG") {
		args = append(args, p.scalar("gpr", offsets).String())
	}
	if strings.HasSuffix(name, "_MASK") {
		args = append(args, p.Define("vmv0", "COPY %s", p.vector(0, 8, noise)).String())
	}
	text := fmt.Sprintf("Pseudo%s %s, %s, 5", name, strings.Join(args, ", "), p.scalar("gprnox0", below(10)))
	if strings.HasPrefix(name, "VS") {
		p.Line("%s", text)
		p.keepScratch()
		return p
	}
	tuple := p.Define("vrn3m1nov0", "%s, 0", text)
	for n := range 3 {
		p.keepVector(p.Define("vr", "COPY %s.sub_vrm1_%d", tuple, n), 0)
	}
	return p
}

// scalarProbes returns a probe for each scalar opcode. In a signature, x is an integer
// register, p a pointer, s and d are floats, r is the rounding mode, and a digit is that immediate.
func scalarProbes() []*probe {
	var probes []*probe
	for _, row := range [][2]string{
		{"x=xx", "ADD SUB MUL MULH MULHU MULHSU DIV DIVU REM REMU AND OR XOR SLL SRL SRA SLT SLTU " +
			"ADDW SUBW MULW DIVW DIVUW REMW REMUW SLLW SRLW SRAW " +
			"ANDN ORN XNOR MIN MINU MAX MAXU ROL ROR ROLW RORW " +
			"SH1ADD SH2ADD SH3ADD ADD_UW SH1ADD_UW SH2ADD_UW SH3ADD_UW BSET BCLR BINV BEXT"},
		{"x=x7", "ADDI ANDI ORI XORI SLLI SRLI SRAI SLTI SLTIU ADDIW SLLIW SRLIW SRAIW RORI RORIW SLLI_UW BSETI BCLRI BINVI BEXTI"},
		{"x=x", "SEXT_B SEXT_H ZEXT_H_RV64 CLZ CTZ CPOP CLZW CTZW CPOPW REV8_RV64 ORC_B"},
		{"x=9", "LUI"}, {"x=", "PseudoReadVLENB"}, {"x=p8", "LB LBU LH LHU LW LWU LD"}, {"=xp8", "SB SH SW SD"},
		{"s=ssr", "FADD_S FSUB_S FMUL_S FDIV_S"}, {"d=ddr", "FADD_D FSUB_D FMUL_D FDIV_D"}, {"s=sr", "FSQRT_S"},
		{"s=sssr", "FMADD_S FMSUB_S FNMADD_S FNMSUB_S"}, {"d=dd", "FMIN_D FMAX_D FSGNJ_D FSGNJN_D FSGNJX_D"},
		{"x=ss", "FEQ_S FLT_S FLE_S"}, {"x=s", "FCLASS_S FMV_X_W"}, {"x=d", "FMV_X_D"}, {"s=x", "FMV_W_X"}, {"d=x", "FMV_D_X"},
		{"x=sr", "FCVT_W_S FCVT_WU_S FCVT_L_S"}, {"x=dr", "FCVT_W_D FCVT_WU_D FCVT_LU_D"},
		{"s=xr", "FCVT_S_W FCVT_S_WU FCVT_S_L"}, {"d=x0", "FCVT_D_W FCVT_D_WU FCVT_D_LU"}, {"s=dr", "FCVT_S_D"}, {"d=s0", "FCVT_D_S"},
	} {
		for opcode := range strings.FieldsSeq(row[1]) {
			probes = append(probes, scalarProbe(opcode, row[0]))
		}
	}
	return probes
}

func scalarProbe(opcode, signature string) *probe {
	p, classes := newProbe(opcode), map[rune]mir.Class{'x': "gpr", 's': "fpr32", 'd': "fpr64"}
	result, sources, _ := strings.Cut(signature, "=")
	var args []string
	for _, letter := range sources {
		switch next := (map[rune]generator{'x': integers(32), 's': floats(32), 'd': floats(64)})[letter]; {
		case next != nil:
			args = append(args, p.scalar(classes[letter], next).String())
		case letter == 'p':
			args = append(args, p.block.String())
		case letter == 'r':
			p.randomRounding()
			args = append(args, "7, implicit $frm")
		default:
			args = append(args, string(letter))
		}
	}
	if text := opcode + " " + strings.Join(args, ", "); result == "" {
		p.Line("%s", text)
		p.keepScratch()
	} else {
		class := classes[rune(result[0])]
		p.keepScalar(p.Define(class, "%s", text), class)
	}
	return p
}
