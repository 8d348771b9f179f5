package mir

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
)

// An instruction of an extension that the core lacks traps. The source's
// instructions and the function's target features say which the core has.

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
		have = append(have, slices.DeleteFunc(p.src.ExtensionsOf(in), func(e string) bool { return slices.Contains(have, e) })...)
	}
	have = withImplied(have...)
	for in := range p.tgt.Instrs() {
		for _, extension := range p.tgt.ExtensionsOf(in) {
			if !slices.Contains(have, extension) {
				return in, strings.NewReplacer("fpr16", "zfhmin", "frm", "f").Replace(extension)
			}
		}
	}
	return nil, ""
}
