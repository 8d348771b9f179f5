package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// ExtensionsOf returns the extensions that an instruction or its registers are known to need.
func (s *Code) ExtensionsOf(in *mir.Instr) []string {
	needs := s.extensionsOfOpcode(in)
	for _, o := range slices.Concat(in.Defs, in.Explicit()) {
		switch set, known := registersOf(s.Function, o.Reg); {
		case !known || in.IsDebug():
		case set.Registers > 0:
			needs = append(needs, "zve32x")
		case set.float && set.Bits == 64:
			needs = append(needs, "d")
		case set.float:
			needs = append(needs, "f")
		case set.members&(1<<16-1) == 0: // RV64E ends at x15
			needs = append(needs, "i")
		}
	}
	return needs
}

func (s *Code) extensionsOfOpcode(in *mir.Instr) []string {
	inst, _, _ := DecodeAccessOrPseudo(in, s.Release)
	if inst == nil {
		form, _ := scalarFormOf(in.Opcode)
		if args := in.Explicit(); strings.HasPrefix(in.Opcode, "PseudoVSET") && len(args) == 2 {
			// A core whose widest lane has 32 bits sets vill for these.
			if sew, lmul := splitVType(args[1].Imm); sew == 6 || sew-lmul == 6 {
				return []string{"zve64x"}
			}
		}
		return strings.Fields(form.extension)
	}
	needs, widest := []string{"zve32x"}, inst.Width(inst.Result)
	for _, t := range inst.Sources {
		widest = max(widest, inst.Width(t))
	}
	if widest == 64 || inst.Ratio() == 6 {
		needs = append(needs, "zve64x")
	}
	switch inst.Family {
	case "VANDN", "VROL", "VROR", "VBREV8", "VREV8":
		return append(needs, "zvkb")
	case "VCLZ", "VCTZ", "VBREV", "VWSLL":
		return append(needs, "zvbb")
	case "VMULH", "VMULHU", "VMULHSU", "VSMUL":
		if inst.SEW == 64 {
			return append(needs, "v")
		}
	}
	switch {
	case inst.Name == "VCPOP_V":
		return append(needs, "zvbb")
	case inst.Is(pseudo.Float):
		for _, bits := range floatWidths(inst) {
			if bits == 16 && (inst.Family == "VFWCVT_F_F" || inst.Family == "VFNCVT_F_F") {
				needs = append(needs, "zvfhmin")
			} else {
				needs = append(needs, map[int]string{16: "zvfh", 32: "zve32f", 64: "zve64d"}[bits])
			}
		}
	}
	return needs
}

// floatWidths returns the widths of the floats that a floating-point pseudo reads and writes.
func floatWidths(inst *pseudo.Inst) (widths []int) {
	reads, writes := floatSides(inst)
	if reads {
		widths = append(widths, inst.Width(inst.Sources[0]), inst.Width(inst.Sources[len(inst.Sources)-1]))
	}
	if writes {
		widths = append(widths, inst.Width(inst.Result))
	}
	return widths
}
