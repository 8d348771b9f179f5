package pseudo

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
)

// Policy says which lanes that are not computed may be overwritten.
type Policy uint8

// The policy bits. Without them, such lanes keep the passthru.
const (
	TailAgnostic Policy = 1 << iota
	MaskAgnostic
)

// VLMax is the AVL immediate that asks for every lane.
const VLMax = -1

// DynamicRounding is the frm operand that defers to the register $frm.
const DynamicRounding = 7

// Inst is a vector pseudo taken apart. An operand that it lacks has the kind [mir.Absent].
type Inst struct {
	Form
	SEW    int
	LMUL   LMUL
	Masked bool
	Tied   bool // the first source is the passthru, and is left out of the operand list

	Passthru mir.Operand
	Args     []mir.Operand // one for each of Sources
	Mask     mir.Operand
	Rounding int64
	AVL      mir.Operand
	Policy   Policy

	suffix     string // what stands between the form's name and _MASK
	alwaysTied bool   // vmsbf and its kin in LLVM 18, which have a passthru even without a mask
	policyLess bool   // a masked compare of LLVM 20 or earlier
}

func log2(n int) int { return bits.Len(uint(n)) - 1 }

// Width returns the bits in a lane of the type.
func (in *Inst) Width(t Type) int {
	switch t {
	case Mask:
		return 1
	case wide:
		return 2 * in.SEW
	case half:
		return in.SEW / 2
	case quarter:
		return in.SEW / 4
	case eighth:
		return in.SEW / 8
	case indexes:
		return in.eew
	}
	return in.SEW
}

// Ratio returns the base-2 logarithm of SEW/LMUL, so that VLMAX is VLEN >> Ratio.
func (in *Inst) Ratio() int { return log2(in.SEW) - int(in.LMUL) }

// ResultGroup returns the size of the register group that holds the result.
func (in *Inst) ResultGroup() LMUL {
	if in.Kind == Reduce || in.Kind == Insert {
		return 0
	}
	return LMUL(log2(in.Width(in.Result)) - in.Ratio())
}

// SourceGroup returns the size of the register group that holds source i.
func (in *Inst) SourceGroup(i int) LMUL {
	if in.Kind == Reduce && i == 1 || in.Kind == Extract {
		return 0
	}
	return LMUL(log2(in.Width(in.Sources[i])) - in.Ratio())
}

// HasPassthru reports whether the instruction takes a passthru operand.
func (in *Inst) HasPassthru() bool {
	return in.Result.InVectorRegister() && (in.Result != Mask || in.Masked || in.Kind == Load || in.alwaysTied)
}

// HasPolicy reports whether the instruction takes a policy operand.
func (in *Inst) HasPolicy() bool { return in.HasPassthru() && !in.Is(noPolicy) && !in.policyLess }

// Results returns how many registers the instruction defines.
func (in *Inst) Results() int {
	switch {
	case in.Is(FaultOnlyFirst):
		return 2
	case in.Result == None:
		return 0
	}
	return 1
}

// New returns an instruction without operands, spelled as the newest release
// spells it, or false if the form does not exist at that SEW and LMUL.
func New(f Form, sew int, lmul LMUL) (*Inst, bool) {
	in := &Inst{Form: f, SEW: sew, LMUL: lmul, Args: make([]mir.Operand, len(f.Sources))}
	if in.checkWidths() != nil || f.onMasks() && sew != 8 || in.Ratio() > 6 {
		return nil, false
	}
	index := slices.Index(f.Sources, indexes)
	switch {
	case f.Kind == Insert || f.Kind == Extract:
		return in, lmul == 0
	case f.onMasks():
		in.suffix = "_B" + strconv.Itoa(1<<in.Ratio())
	case index >= 0 && f.Kind != Gather:
		in.suffix = "_" + in.SourceGroup(index).String() + "_" + lmul.String()
	default:
		in.suffix = "_" + lmul.String()
	}
	if f.Is(namesSEW) {
		in.suffix += "_E" + strconv.Itoa(sew)
	}
	if index >= 0 && f.Kind == Gather {
		in.suffix += "_" + in.SourceGroup(index).String()
	}
	return in, true
}

// checkWidths refuses lanes and register groups that the architecture does not have.
func (in *Inst) checkWidths() error {
	if in.eew != 0 && in.eew != in.SEW && !slices.Contains(in.Sources, indexes) {
		return fmt.Errorf("%s needs SEW %d, not %d", in.Name, in.eew, in.SEW)
	}
	for i, t := range append([]Type{in.Result}, in.Sources...) {
		if !t.InVectorRegister() || t == Mask {
			continue
		}
		group := in.ResultGroup()
		if i > 0 {
			group = in.SourceGroup(i - 1)
		}
		if w := in.Width(t); w < 8 || w > 64 || group < -3 || group > 3 {
			return fmt.Errorf("%s does not exist at SEW %d and LMUL %s", in.Name, in.SEW, in.LMUL)
		}
	}
	narrowIsInteger := strings.HasPrefix(in.Family, "VFWCVT_F_X") ||
		strings.HasPrefix(in.Family, "VFNCVT") && !strings.Contains(in.Family, "_F_")
	if in.Is(Float) && in.SEW == 8 && !narrowIsInteger {
		return fmt.Errorf("%s does not exist at SEW 8", in.Name)
	}
	return nil
}

// Opcode returns the instruction's name.
func (in *Inst) Opcode() string {
	name := in.Name
	if in.Result == Scalar || slices.Contains(in.Sources, Scalar) {
		at := strings.LastIndexByte(name, 'F')
		name = name[:at] + "FPR" + strconv.Itoa(in.SEW) + name[at+1:]
	}
	name = "Pseudo" + name + in.suffix
	if in.Masked {
		name += "_MASK"
	}
	if in.Tied {
		name += "_TIED"
	}
	return name
}

// Operands returns the explicit operands, in the order in which they are written.
func (in *Inst) Operands() []mir.Operand {
	var out []mir.Operand
	if in.HasPassthru() {
		out = append(out, in.Passthru)
	}
	if in.Tied {
		out = append(out, in.Args[1:]...)
	} else {
		out = append(out, in.Args...)
	}
	if in.Masked || in.Is(MaskIsData) {
		out = append(out, in.Mask)
	}
	if in.Is(RoundsFloat | RoundsFixed) {
		out = append(out, mir.Imm(in.Rounding))
	}
	if in.Kind != Extract {
		out = append(out, in.AVL)
	}
	sew := mir.Imm(int64(log2(in.SEW)))
	if in.onMasks() && in.SEW == 8 {
		sew.Imm = 0
	}
	sew.Comment = "e" + strconv.Itoa(in.SEW)
	out = append(out, sew)
	if in.HasPolicy() {
		policy := mir.Imm(int64(in.Policy))
		policy.Comment = [...]string{"tu, mu", "ta, mu", "tu, ma", "ta, ma"}[in.Policy&3]
		out = append(out, policy)
	}
	return out
}

// Store writes the opcode and explicit operands into to, and leaves the rest of it.
func (in *Inst) Store(to *mir.Instr) {
	to.Opcode, to.Args = in.Opcode(), append(in.Operands(), to.Args[len(to.Explicit()):]...)
}

// Class returns the class of the registers that hold a group.
func (l LMUL) Class() mir.Class {
	if l <= 0 {
		return "vr"
	}
	return mir.Class("vrm" + strconv.Itoa(l.Registers()))
}

// GroupOf returns the size of the vector registers of a class, or false for any other class.
func GroupOf(class mir.Class) (LMUL, bool) {
	switch strings.TrimSuffix(string(class), "nov0") {
	case "vr", "vm", "vmv0":
		return 0, true
	case "vrm2":
		return 1, true
	case "vrm4":
		return 2, true
	case "vrm8":
		return 3, true
	}
	return 0, false
}
