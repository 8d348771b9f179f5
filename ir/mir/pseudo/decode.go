package pseudo

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
)

// Decode takes an instruction of the given release apart. It returns nil and
// no error if the opcode is not in the table, and an error if the operands do
// not fit the opcode.
func Decode(instr *mir.Instr, release mir.Release) (*Inst, error) {
	in, named := parseOpcode(instr.Opcode, release)
	if in == nil {
		return nil, nil
	}
	args := instr.Explicit()
	in.SEW = 8
	if in.Masked && in.Result == Mask && in.Kind == Lanewise && len(args) == len(in.Operands())-1 {
		in.policyLess = true
	}
	if in.Kind == Scan && in.Result == Mask {
		in.alwaysTied = in.Masked && release == 18 || !in.Masked && len(args) == len(in.Operands())+2
	}
	if want := len(in.Operands()); len(args) != want || len(instr.Defs) != in.Results() {
		return nil, syntaxError{fmt.Errorf("%s takes %d operands and defines %d, not %d and %d", instr.Opcode, want, in.Results(), len(args), len(instr.Defs))}
	}
	if err := in.readOperands(args); err != nil {
		return nil, syntaxError{fmt.Errorf("%s: %w", instr.Opcode, err)}
	}
	if named != 0 && named != in.SEW {
		return nil, fmt.Errorf("%s names SEW %d, but its operand says %d", instr.Opcode, named, in.SEW)
	}
	if err := in.checkWidths(); err != nil {
		return nil, err
	}
	if in.Ratio() > 6 {
		return nil, fmt.Errorf("SEW %d is too wide for LMUL %s", in.SEW, in.LMUL)
	}
	if !in.indexGroupFits() {
		return nil, fmt.Errorf("the two LMULs of %s do not fit SEW %d", instr.Opcode, in.SEW)
	}
	return in, nil
}

type syntaxError struct{ error }

// IsSyntaxError reports whether an error of [Decode] is about the number or the kinds of the
// operands. Any other is about a SEW that does not fit the opcode, which llc does not check.
func IsSyntaxError(err error) bool { return errors.As(err, new(syntaxError)) }

// IsSpelledAsNew reports whether instr, from which in was decoded, has the opcode and the operands of the newest release.
func (in *Inst) IsSpelledAsNew(instr *mir.Instr) bool {
	fresh, ok := New(in.Form, in.SEW, in.LMUL)
	if !ok {
		return false
	}
	fresh.Masked, fresh.Tied = in.Masked, in.Tied
	want, args := fresh.Operands(), instr.Explicit()
	sew := len(want) - 1
	if fresh.HasPolicy() {
		sew--
	}
	return fresh.Opcode() == instr.Opcode && len(want) == len(args) && want[sew].Imm == args[sew].Imm
}

func (in *Inst) indexGroupFits() bool {
	if !slices.Contains(in.Sources, indexes) {
		return true
	}
	want, _ := New(in.Form, in.SEW, in.LMUL)
	return want.suffix == in.suffix
}

// parseOpcode also returns the SEW that the name implies, or 0.
func parseOpcode(opcode string, release mir.Release) (in *Inst, sew int) {
	name, ok := strings.CutPrefix(opcode, "Pseudo")
	if !ok || !strings.HasPrefix(name, "V") {
		return nil, 0
	}
	in = &Inst{}
	name, in.Tied = strings.CutSuffix(name, "_TIED")
	name, in.Masked = strings.CutSuffix(name, "_MASK")
	var groups []LMUL // last first
	for at := strings.LastIndexByte(name, '_'); at >= 0; at = strings.LastIndexByte(name, '_') {
		token := name[at+1:]
		if l, ok := parseGroup(token, release); ok {
			groups = append(groups, l)
		} else if n := widthAfter(token, "E"); n != 0 {
			sew = n
		} else {
			break
		}
		name, in.suffix = name[:at], name[at:]+in.suffix
	}
	if at := strings.Index(name, "FPR"); at >= 0 && at+5 <= len(name) {
		n := widthAfter(name[at:at+5], "FPR")
		if n == 0 || sew != 0 && sew != n {
			return nil, 0
		}
		name, sew = name[:at+1]+name[at+5:], n
	}
	if in.Form, ok = Lookup(name); !ok || in.Masked && !in.Maskable() || in.Tied && !in.Tieable() {
		return nil, 0
	}
	switch indexed := slices.Contains(in.Sources, indexes); {
	case indexed && len(groups) == 2 && in.Kind == Gather:
		in.LMUL = groups[1]
	case indexed && len(groups) == 2, !indexed && len(groups) == 1:
		in.LMUL = groups[0]
	case len(groups) != 0 || in.Kind != Insert && in.Kind != Extract:
		return nil, 0
	}
	in.Args = make([]mir.Operand, len(in.Sources))
	return in, sew
}

func widthAfter(token, prefix string) int {
	digits, ok := strings.CutPrefix(token, prefix)
	if n, _ := strconv.Atoi(digits); ok && (n == 8 || n == 16 || n == 32 || n == 64) {
		return n
	}
	return 0
}

// parseGroup reads "M2", "MF4" or "B16". The last counts the mask bits per 64
// bits of VLEN up to LLVM 19, and is SEW/LMUL from 20 on.
func parseGroup(token string, release mir.Release) (LMUL, bool) {
	if i := slices.Index([]string{"MF8", "MF4", "MF2", "M1", "M2", "M4", "M8"}, token); i >= 0 {
		return LMUL(i - 3), true
	}
	i := slices.Index([]string{"B1", "B2", "B4", "B8", "B16", "B32", "B64"}, token)
	if release < 20 {
		return LMUL(i - 3), i >= 0
	}
	return LMUL(3 - i), i >= 0
}

// operandReader hands out operands in order, and keeps the first complaint.
type operandReader struct {
	args []mir.Operand
	next int
	err  error
}

func (r *operandReader) take(what string, fits func(mir.Operand) bool) mir.Operand {
	o := r.args[r.next]
	r.next++
	if !fits(o) && r.err == nil {
		r.err = fmt.Errorf("operand %d must be %s, not %s", r.next, what, o)
	}
	return o
}

func (r *operandReader) register(what string) mir.Operand {
	return r.take(what, mir.Operand.IsUse)
}

func (r *operandReader) immediate(what string, lo, hi int64) mir.Operand {
	return r.take(fmt.Sprintf("%s from %d to %d", what, lo, hi), func(o mir.Operand) bool {
		return o.Kind == mir.Immediate && lo <= o.Imm && o.Imm <= hi
	})
}

func (in *Inst) readOperands(args []mir.Operand) error {
	r := &operandReader{args: args}
	if in.HasPassthru() {
		in.Passthru = r.register("a passthru register or $noreg")
	}
	for i, t := range in.Sources {
		switch {
		case in.Tied && i == 0:
			in.Args[i] = in.Passthru
		case t == Immediate:
			lo, hi := in.ImmediateRange()
			in.Args[i] = r.immediate("an immediate", lo, hi)
		case t == Integer:
			in.Args[i] = r.take("a register", func(o mir.Operand) bool { return o.IsUse() || o.Kind == mir.Symbol })
		default:
			in.Args[i] = r.register("a register")
		}
	}
	if in.Masked || in.Is(MaskIsData) {
		in.Mask = r.register("a mask register")
	}
	if in.Is(RoundsFixed) {
		in.Rounding = r.immediate("a rounding mode", 0, 3).Imm
	} else if in.Is(RoundsFloat) {
		in.Rounding = r.take("a rounding mode from 0 to 4, or 7", func(o mir.Operand) bool {
			return o.Kind == mir.Immediate && (0 <= o.Imm && o.Imm <= 4 || o.Imm == DynamicRounding)
		}).Imm
	}
	if in.Kind != Extract {
		in.AVL = r.take("an AVL", func(o mir.Operand) bool { return o.IsUse() || o.Kind == mir.Immediate && o.Imm >= VLMax })
	}
	sew := r.take("the logarithm of SEW", func(o mir.Operand) bool {
		return o.Kind == mir.Immediate && (3 <= o.Imm && o.Imm <= 6 || o.Imm == 0 && in.onMasks())
	})
	if in.HasPolicy() {
		in.Policy = Policy(r.immediate("a policy", 0, 3).Imm)
	}
	if r.err == nil {
		in.SEW = max(8, 1<<sew.Imm)
	}
	return r.err
}

// ImmediateRange returns the least and greatest value of the form's immediate source.
func (f Form) ImmediateRange() (lo, hi int64) {
	switch f.Family {
	case "VROR":
		return 0, 63
	case "VSLL", "VSRL", "VSRA", "VWSLL", "VNSRL", "VNSRA", "VSSRL", "VSSRA", "VNCLIP", "VNCLIPU", "VSLIDEUP", "VSLIDEDOWN", "VRGATHER":
		return 0, 31
	}
	return -16, 15
}

// Whole reads the opcode of a whole-register access, "VL2RE32_V" or "VS2R_V".
// It returns the group's size and Load or Store.
func Whole(opcode string) (LMUL, Kind, bool) {
	if len(opcode) < len("VS1R_V") || opcode[0] != 'V' || opcode[3] != 'R' || !strings.HasSuffix(opcode, "_V") {
		return 0, 0, false
	}
	group, width := LMUL(strings.IndexByte("1248", opcode[2])), opcode[4:len(opcode)-2]
	if opcode[1] == 'L' {
		return group, Load, group >= 0 && widthAfter(width, "E") != 0
	}
	return group, Store, group >= 0 && opcode[1] == 'S' && width == ""
}
