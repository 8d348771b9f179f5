package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// An instruction of an extension that the core lacks traps. The source's
// instructions and the function's target features say which the core has.

// extensionsOf returns the extensions that an instruction or its registers are known to need.
func (s *side) extensionsOf(in *mir.Instr) []string {
	needs := s.extensionsOfOpcode(in)
	for _, o := range slices.Concat(in.Defs, in.Explicit()) {
		switch set, known := registersOf(s.Function, o.Reg); {
		case !known || in.IsDebug():
		case set.registers > 0:
			needs = append(needs, "zve32x")
		case set.float && set.bits == 64:
			needs = append(needs, "d")
		case set.float:
			needs = append(needs, "f")
		case set.members&(1<<16-1) == 0: // RV64E ends at x15
			needs = append(needs, "i")
		}
	}
	return needs
}

func (s *side) extensionsOfOpcode(in *mir.Instr) []string {
	inst, _, _ := decodeAccessOrPseudo(in, s.release)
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

// implied gives the extensions that come with some others. "fpr16" stands for the loads, stores and moves of halves,
// and "frm" for that register, each of which two extensions have.
func implied() map[string]string {
	return map[string]string{
		"b": "zba zbb zbs", "m": "zmmul", "d": "f", "f": "frm", "zfinx": "frm", "zdinx": "zfinx", "zvkb": "zve32x", "zvbb": "zvkb",
		"zfh": "zfhmin", "zfhmin": "f fpr16", "zfbfmin": "f fpr16", "zvfh": "zvfhmin zfhmin", "zvfhmin": "zve32f",
		"v": "zve64d", "zve64d": "zve64f d", "zve64f": "zve64x zve32f", "zve64x": "zve32x", "zve32f": "zve32x f",
	}
}

// withImplied returns some extensions and all that come with them.
func withImplied(extensions ...string) []string {
	all, brings := slices.Clone(extensions), implied()
	for i := 0; i < len(all); i++ {
		all = append(all, strings.Fields(brings[all[i]])...)
	}
	return all
}

// missingExtension returns an instruction of the target and an extension that it needs and the core may lack.
// It returns nil if there is none, or if the function lists no features.
func (p *planner) missingExtension() (*mir.Instr, string) {
	if len(p.signature.Features)+len(p.signature.Disabled) == 0 {
		return nil, ""
	}
	// To turn a feature off is to turn off those that imply it.
	have := slices.DeleteFunc(slices.Clone(p.signature.Features), func(feature string) bool {
		return slices.ContainsFunc(withImplied(feature), func(e string) bool { return slices.Contains(p.signature.Disabled, e) })
	})
	if !slices.Contains(have, "e") {
		have = append(have, "i")
	}
	for in := range p.src.Instrs() {
		have = append(have, slices.DeleteFunc(p.src.extensionsOf(in), func(e string) bool { return slices.Contains(have, e) })...)
	}
	have = withImplied(have...)
	for in := range p.tgt.Instrs() {
		for _, extension := range p.tgt.extensionsOf(in) {
			if !slices.Contains(have, extension) {
				return in, strings.NewReplacer("fpr16", "zfhmin", "frm", "f").Replace(extension)
			}
		}
	}
	return nil, ""
}

// fitWidestLane rules out a VLEN of 32 if either side has lanes of 64 bits, whatever the features say.
// A target that alone has them is refused for its missing extension.
func (p *planner) fitWidestLane() {
	const widest = 64
	hasWide := func(s *side) bool {
		return s.find(func(in *mir.Instr) bool { return slices.Contains(s.extensionsOf(in), "zve64x") }) != nil
	}
	if s := &p.signature; s.MinVLEN < widest && (hasWide(p.src) || hasWide(p.tgt)) {
		s.MinVLEN, s.MaxVLEN = widest, max(s.MaxVLEN, widest)
	}
}
