package assay

import (
	"fmt"
	"sync"

	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	pairs "github.com/assay-tv/assay/proofs/pairs/llvm"
	"github.com/assay-tv/assay/proofs/pairs/llvm/module"
	"github.com/assay-tv/assay/semantics"
	meaning "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/transforms"
)

func llvmLanguage() *language {
	return &language{
		id:         LLVM,
		extensions: []string{".ll", ".bc"},
		openers:    []string{"define ", "declare ", "target ", "source_filename"},
		parse: func(source *ir.Source) (unit, error) {
			m, err := llvm.Parse(source)
			if err != nil {
				return nil, err
			}
			return newLLVMUnit(m), nil
		},
	}
}

type llvmUnit struct {
	*llvm.Module
	symbols func() *symbols.Index
	// summarized is a copy in which each function says what its uses capture.
	summarized func() *llvm.Module
}

func newLLVMUnit(m *llvm.Module) llvmUnit {
	m.Seal()
	return llvmUnit{m, sync.OnceValue(func() *symbols.Index { return symbols.NewIndex(m) }), sync.OnceValue(func() *llvm.Module { return summarize(m) })}
}

func (u llvmUnit) definitions() []definition {
	var defs []definition
	for _, f := range u.Funcs {
		if !f.IsDeclaration() {
			defs = append(defs, definition{f.Name, f.Pos})
		}
	}
	return defs
}

func (u llvmUnit) text(name string) string { return u.Func(name).String() }

func (u llvmUnit) context(name string, target unit, targetName string) string {
	other := target.(llvmUnit)
	return symbols.Digest(u.symbols(), other.symbols(), u.Func(name), other.Func(targetName))
}

func (u llvmUnit) blocks(name string) []Block {
	f := u.Func(name)
	graph := f.Graph()
	blocks := make([]Block, len(f.Blocks))
	for i, b := range f.Blocks {
		blocks[i] = Block{b.Ref(), b.Instrs[0].Pos.Line, b.Terminator().Pos.Line, graph.Succs(i)}
	}
	return blocks
}

func (u llvmUnit) verify(name string) (broken, unchecked []*ir.Diagnostic) {
	return u.malformed(name), nil
}

func (u llvmUnit) malformed(name string) []*ir.Diagnostic { return llvm.Verify(u.Func(name)) }

func (u llvmUnit) rejected(name string, _ Options) []*ir.Diagnostic { return u.malformed(name) }

func (u llvmUnit) differences(target unit) []semantics.Difference {
	return module.Differences(u.Module, target.(llvmUnit).Module, pairs.Merged)
}

func (u llvmUnit) refinement(name string, target unit, targetName string, o Options) goal.Goal {
	return pairs.Goal(u.Func(name), target.(llvmUnit).Func(targetName), llvmOptions(o))
}

func (u llvmUnit) alwaysUndefined(name string, o Options) goal.Goal {
	return pairs.AlwaysUndefined(u.Func(name), llvmOptions(o))
}

func (u llvmUnit) run(b *smt.Builder, name string, args []string, o Options) (semantics.Trace, error) {
	return meaning.Interpret(b, u.Func(name), args, llvmOptions(o).Settings())
}

func llvmOptions(o Options) pairs.Options {
	return pairs.Options{
		SrcUnroll: o.SrcUnroll, TgtUnroll: o.TgtUnroll,
		NoUndefInput: o.NoUndefInput, NoPoisonInput: o.NoPoisonInput, WholeModule: o.WholeModule,
		CaptureRules: o.CaptureRules.rules(),
	}
}

func (u llvmUnit) transform(pass transforms.Pass, env transforms.Env) (string, error) {
	m := u.Clone()
	if err := pass.LLVM(m, env); err != nil {
		return "", err
	}
	for _, old := range u.Funcs {
		if f := m.Func(old.Name); f != nil && !old.IsDeclaration() && env.Frozen(old.Name) {
			if err := f.Restore(old); err != nil {
				return "", err
			}
		}
	}
	return m.String(), sameSurroundings(u.Module, m)
}

// sameSurroundings refuses a change to a global or a declaration, which no function's proof covers.
func sameSurroundings(before, after *llvm.Module) error {
	for _, old := range before.Globals {
		if g := after.Global(old.Name); g == nil || g.String() != old.String() {
			return fmt.Errorf("its change to %s cannot be checked", old.Ref())
		}
	}
	for _, old := range before.Funcs {
		if f := after.Func(old.Name); f != nil && old.IsDeclaration() && !old.Implicit && f.String() != old.String() {
			return fmt.Errorf("its change to %s cannot be checked", old.Ref())
		}
	}
	return nil
}

// withCalleesOf returns a copy in which direct calls of definitions lead into after.
func (u llvmUnit) withCalleesOf(after unit) unit {
	m := u.Clone()
	for _, f := range m.Funcs {
		for in := range f.Instrs() {
			if old := in.Callee(); old != nil && !old.IsDeclaration() {
				if callee := after.(llvmUnit).Func(old.Name); callee != nil {
					in.Call.Callee = callee
				}
			}
		}
	}
	return newLLVMUnit(m)
}
