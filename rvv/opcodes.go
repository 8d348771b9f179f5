package rvv

import (
	"fmt"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// operandRule is what an opcode asks of one of its explicit operands.
type operandRule struct {
	class  mir.Class // of a register
	lo, hi int64     // of an immediate, if there is no class
	symbol bool      // a symbol may stand for the immediate
	block  bool
}

// scalarForm is the syntax of an opcode that is no vector pseudo.
type scalarForm struct {
	defs, args    []operandRule
	implicit      []string // the implicit operands that it must have, as they are printed
	loads, stores bool
	extension     string
}

// scalarRow describes opcodes of one form. Its effects are "load", "store" or a list of implicit operands.
type scalarRow struct{ opcodes, signature, extension, effects string }

// scalarRows lists the opcodes with their signatures, "results=operands", a letter each:
//
//	x  gpr        n  gprnox0    j  gprjalr    h, s, d  a float register
//	i  12 signed bits, or a symbol             u  20 unsigned bits, or a symbol
//	5, 6  as many unsigned bits                *  any immediate or symbol
//	v  a vtype    b  a block
func scalarRows() []scalarRow {
	return []scalarRow{
		{"ADD SUB SLL SRL SRA SLT SLTU AND OR XOR ADDW SUBW SLLW SRLW SRAW", "x=xx", "", ""},
		{"MUL MULH MULHU MULHSU MULW", "x=xx", "zmmul", ""},
		{"DIV DIVU REM REMU DIVW DIVUW REMW REMUW", "x=xx", "m", ""},
		{"SH1ADD SH2ADD SH3ADD ADD_UW SH1ADD_UW SH2ADD_UW SH3ADD_UW", "x=xx", "zba", ""},
		{"ROL ROR ROLW RORW MIN MINU MAX MAXU ANDN ORN XNOR", "x=xx", "zbb", ""},
		{"BSET BCLR BINV BEXT", "x=xx", "zbs", ""},
		{"CZERO_EQZ CZERO_NEZ", "x=xx", "zicond", ""},
		{"ADDI ADDIW ANDI ORI XORI SLTI SLTIU", "x=xi", "", ""},
		{"SLLI SRLI SRAI", "x=x6", "", ""},
		{"SLLI_UW", "x=x6", "zba", ""},
		{"RORI", "x=x6", "zbb", ""},
		{"BSETI BCLRI BINVI BEXTI", "x=x6", "zbs", ""},
		{"SLLIW SRLIW SRAIW", "x=x5", "", ""},
		{"RORIW", "x=x5", "zbb", ""},
		{"SEXT_B SEXT_H ZEXT_H_RV64 CLZ CTZ CPOP CLZW CTZW CPOPW REV8_RV64 ORC_B", "x=x", "zbb", ""},
		{"LUI", "x=u", "", ""},
		{"PseudoMovImm PseudoLLA", "x=*", "", ""},
		{"PseudoMovAddr", "x=ui", "", ""},
		{"PseudoReadVLENB", "x=", "zve32x", ""},
		{"LB LBU LH LHU LW LWU LD", "x=xi", "", "load"},
		{"FLH", "h=xi", "fpr16", "load"},
		{"FLW", "s=xi", "f", "load"},
		{"FLD", "d=xi", "d", "load"},
		{"SB SH SW SD", "=xxi", "", "store"},
		{"FSH", "=hxi", "fpr16", "store"},
		{"FSW", "=sxi", "f", "store"},
		{"FSD", "=dxi", "d", "store"},
		{"BEQ BNE BLT BLTU BGE BGEU", "=xxb", "", ""},
		{"PseudoBR", "=b", "", ""},
		{"PseudoBRIND", "=ji", "", ""},
		{"ReadFRM", "x=", "frm", "implicit $frm"},
		{"WriteFRM", "=x", "frm", "implicit-def $frm"},
		{"WriteFRMImm", "=5", "frm", "implicit-def $frm"},
		{"SwapFRMImm", "x=5", "frm", "implicit-def $frm, implicit $frm"},
		{"WriteVXRMImm", "=5", "zve32x", "implicit-def $vxrm"},
		{"PseudoVSETVLI", "x=nv", "zve32x", "implicit-def $vl, implicit-def $vtype"},
		{"PseudoVSETIVLI", "x=5v", "zve32x", "implicit-def $vl, implicit-def $vtype"},
		{"PseudoVSETVLIX0", "x=xv", "zve32x", "implicit-def $vl, implicit-def $vtype"},
	}
}

func rulesFor(letters string) (rules []operandRule) {
	for _, letter := range letters {
		rules = append(rules, map[rune]operandRule{
			'x': {class: "gpr"}, 'n': {class: "gprnox0"}, 'j': {class: "gprjalr"},
			'h': {class: "fpr16"}, 's': {class: "fpr32"}, 'd': {class: "fpr64"},
			'i': {lo: -2048, hi: 2047, symbol: true}, 'u': {hi: 1<<20 - 1, symbol: true}, '5': {hi: 31}, '6': {hi: 63}, 'v': {hi: 1023},
			'*': {lo: -1 << 63, hi: 1<<63 - 1, symbol: true}, 'b': {block: true},
		}[letter])
	}
	return rules
}

var scalarForms = sync.OnceValue(func() map[string]scalarForm {
	forms := map[string]scalarForm{}
	for _, row := range scalarRows() {
		defs, args, _ := strings.Cut(row.signature, "=")
		form := scalarForm{
			extension: row.extension, defs: rulesFor(defs), args: rulesFor(args),
			loads: row.effects == "load", stores: row.effects == "store",
		}
		if strings.HasPrefix(row.effects, "implicit") {
			form.implicit = strings.Split(row.effects, ", ")
		}
		for opcode := range strings.FieldsSeq(row.opcodes) {
			forms[opcode] = form
		}
	}
	return forms
})

// scalarFormOf reports false for a vector pseudo and for an opcode that is not known.
func scalarFormOf(opcode string) (scalarForm, bool) {
	if form, ok := scalarForms()[opcode]; ok {
		return form, true
	}
	address := operandRule{class: "gpr"}
	if group, kind, ok := pseudo.Whole(opcode); ok && kind == pseudo.Load {
		form := scalarForm{defs: []operandRule{{class: group.Class()}}, args: []operandRule{address}, loads: true, extension: "zve32x"}
		if strings.HasSuffix(opcode, "E64_V") {
			form.extension = "zve64x"
		}
		return form, true
	} else if ok {
		return scalarForm{args: []operandRule{{class: group.Class()}, address}, stores: true, extension: "zve32x"}, true
	}
	f, ok := parseScalarFloat(opcode)
	if !ok {
		return scalarForm{}, false
	}
	form := scalarForm{defs: []operandRule{{class: f.to.class()}}}
	for _, t := range []scalarType{f.from, f.to} {
		switch {
		case t.integer:
		case t.bits > 16:
			form.extension += map[int]string{32: " f", 64: " d"}[t.bits]
		case f.family == "":
			form.extension += " fpr16"
		case f.family == "VFCVT_F_F":
			form.extension += " zfhmin"
		default:
			form.extension += " zfh"
		}
	}
	for range f.operands {
		form.args = append(form.args, operandRule{class: f.from.class()})
	}
	if f.rounds {
		form.args = append(form.args, operandRule{hi: pseudo.DynamicRounding})
	}
	return form, true
}

func (t scalarType) class() mir.Class {
	if t.integer {
		return "gpr"
	}
	return mir.Class(fmt.Sprint("fpr", t.bits))
}
