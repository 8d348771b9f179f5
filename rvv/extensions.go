package rvv

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/pseudo"
	"github.com/assay-tv/assay/ir/mir"
)

// An instruction of an extension that the core lacks traps. The source's
// instructions and the function's target features say which the core has.

// extensionsOf returns the extensions, beyond RV64I, that an instruction is known to need.
func (s *side) extensionsOf(in *mir.Instr) []string {
	inst, _ := pseudo.Decode(in, s.release)
	if inst == nil {
		form, _ := scalarFormOf(in.Opcode)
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
	}
	switch {
	case inst.Name == "VCPOP_V":
		return append(needs, "zvbb")
	case inst.Is(pseudo.Float) && !strings.Contains(inst.Family, "CVT"):
		return append(needs, map[int]string{16: "zvfh", 32: "zve32f", 64: "zve64d"}[inst.SEW])
	}
	return needs
}

// implied gives the extensions that come with some others.
func implied() map[string]string {
	return map[string]string{
		"b": "zba zbb zbs", "m": "zmmul", "d": "f", "zfh": "f", "zvbb": "zvkb", "zvfh": "zve32f",
		"v": "zve64d", "zve64d": "zve64f d", "zve64f": "zve64x zve32f", "zve64x": "zve32x", "zve32f": "zve32x f",
	}
}

// missingExtension returns an instruction of the target and an extension that it needs and the core may lack.
// It returns nil if there is none, or if the function lists no features.
func (p *planner) missingExtension() (*mir.Instr, string) {
	if len(p.signature.Features) == 0 {
		return nil, ""
	}
	have, brings := slices.Clone(p.signature.Features), implied()
	for in := range p.src.Instrs() {
		have = append(have, slices.DeleteFunc(p.src.extensionsOf(in), func(e string) bool { return slices.Contains(have, e) })...)
	}
	for i := 0; i < len(have); i++ {
		have = append(have, strings.Fields(brings[have[i]])...)
	}
	for in := range p.tgt.Instrs() {
		for _, extension := range p.tgt.extensionsOf(in) {
			if !slices.Contains(have, extension) {
				return in, extension
			}
		}
	}
	return nil, ""
}
