// Package arcopt is the pass arc-opt. It removes retains and releases that
// cancel, and copies that a borrow or the original value can stand in for.
package arcopt

import (
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// Run optimises every function of m. The notes say which it left alone, and why.
func Run(m *sil.Module) (*sil.Module, []*ir.Diagnostic) {
	return siledit.Each(m, func(f *sil.Function) (bool, *ir.Diagnostic) {
		sweep, changed := removePairs, false
		if f.IsOSSA() {
			sweep = removeCopies
		}
		for sweep(m, f) {
			changed = true
		}
		return changed, nil
	})
}
