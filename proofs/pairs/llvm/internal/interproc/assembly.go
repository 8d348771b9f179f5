package interproc

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// immediateConstraints are the letters that ask for a constant (LangRef, "Supported Constraint Code List").
const immediateConstraints = "insIJKLMNOP"

// withVariableImmediate spells the inline assembly that an instruction calls, if an operand that must
// be a constant is none. The code generator rejects such a call. For other instructions it is empty.
func withVariableImmediate(in *llvm.Instr) string {
	if in.Call == nil {
		return ""
	}
	asm, ok := in.Call.Callee.(*llvm.InlineAsm)
	if !ok {
		return ""
	}
	// Clobbers, labels and direct outputs have no operand.
	constraints := slices.DeleteFunc(strings.Split(asm.Constraints, ","), func(c string) bool {
		return c == "" || c[0] == '~' || c[0] == '!' || c[0] == '=' && !strings.Contains(c, "*")
	})
	for i, arg := range in.Args[:min(len(in.Args), len(constraints))] {
		switch arg.(type) {
		case *llvm.Instr, *llvm.Param:
			if strings.Trim(constraints[i], immediateConstraints) == "" {
				return asm.Ref()
			}
		}
	}
	return ""
}

// hasVariableImmediate reports whether a module already has such a call, which inlining may yet give its constant.
func hasVariableImmediate(m *llvm.Module, asm string) bool {
	return slices.ContainsFunc(m.Funcs, func(f *llvm.Function) bool {
		return f.HasInstr(func(in *llvm.Instr) bool { return withVariableImmediate(in) == asm })
	})
}
