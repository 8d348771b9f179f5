package mir

import "github.com/assay-tv/assay/ir/llvm"

// WithIR returns a module that shares m's machine functions and has other embedded IR.
func (m *Module) WithIR(embedded *llvm.Module) *Module {
	c := *m
	c.IR, c.irText = embedded, embedded.String()
	return &c
}
