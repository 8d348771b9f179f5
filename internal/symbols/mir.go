package symbols

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
)

// ExtractMIR returns a module with only the named machine functions. It also
// trims the embedded IR, unless their code names its globals or metadata.
func ExtractMIR(m *mir.Module, names ...string) *mir.Module {
	c := *m
	c.Functions = lists.Filter(m.Functions, func(f *mir.Function) bool { return slices.Contains(names, f.Name) })
	if m.IR == nil || slices.ContainsFunc(c.Functions, func(f *mir.Function) bool { return strings.ContainsAny(f.String(), "@!") }) {
		return &c
	}
	return c.WithIR(Extract(m.IR, names...))
}
