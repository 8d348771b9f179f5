package assay

import (
	"sync"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/arc"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/transforms"
)

func silLanguage() *language {
	return &language{
		id:         SIL,
		extensions: []string{".sil"},
		openers:    []string{"sil ", "sil_", "import "},
		parse: func(source *ir.Source) (unit, error) {
			m, err := sil.Parse(source)
			if err != nil {
				return nil, err
			}
			return newSILUnit(m), nil
		},
	}
}

type silUnit struct {
	*sil.Module
	digest func() string
}

func newSILUnit(m *sil.Module) silUnit {
	return silUnit{m, sync.OnceValue(func() string { return digest(m.String()) })}
}

func (u silUnit) definitions() []definition {
	var defs []definition
	for _, f := range u.Functions {
		if f.HasBody() {
			defs = append(defs, definition{f.Name, f.Pos})
		}
	}
	return defs
}

func (u silUnit) text(name string) string { return u.Function(name).String() }

// context is the whole module: layouts, deinitialisers and callees all count.
func (u silUnit) context(_ string, target unit, _ string) string {
	return digest(u.digest(), target.(silUnit).digest())
}

func (u silUnit) blocks(name string) []Block {
	f := u.Function(name)
	graph := f.Graph()
	blocks := make([]Block, len(f.Blocks))
	for i, b := range f.Blocks {
		blocks[i] = Block{b.Label, b.Pos.Line, b.Terminator().Pos.Line, graph.Succs(i)}
	}
	return blocks
}

func (u silUnit) verify(name string) (broken, unchecked []*ir.Diagnostic) {
	found := u.Function(name).Verify(sil.VerifyOptions{})
	return found.Errors, found.Unchecked
}

func (u silUnit) verifyOwnership(name string) (broken, unchecked []*ir.Diagnostic) {
	found := u.Function(name).Verify(sil.VerifyOptions{EnforceOwnership: true})
	return found.Errors, found.Unchecked
}

// malformed leaves out the ownership rules: a function that breaks them still has a meaning.
func (u silUnit) malformed(name string) []*ir.Diagnostic {
	plain := *u.Function(name)
	plain.Attrs = plain.Attrs.Without("ossa")
	return plain.Verify(sil.VerifyOptions{}).Errors
}

// rejected leaves the rules on ownership, types and the stack to the goal, which also holds the target's new callees to them.
func (u silUnit) rejected(name string, _ Options) []*ir.Diagnostic { return u.malformed(name) }

func (u silUnit) differences(target unit) []semantics.Difference {
	return arc.Differences(u.Module, target.(silUnit).Module)
}

func (u silUnit) alwaysUndefined(name string, _ Options) goal.Goal {
	return arc.AlwaysUndefined(u.function(name))
}

func (u silUnit) function(name string) arc.Function {
	return arc.Function{Module: u.Module, Function: u.Function(name)}
}

func (u silUnit) refinement(name string, target unit, targetName string, o Options) goal.Goal {
	options := arc.Options{Unroll: max(o.SrcUnroll, o.TgtUnroll)}
	switch {
	case o.Lifetimes == AllLifetimes:
		options.Lifetimes = arc.AllLifetimes
	case o.AllowEarlyDeinit:
		options.Lifetimes = arc.LexicalLifetimes
	}
	src, tgt := u.function(name), target.(silUnit).function(targetName)
	tgt.Function = tgt.WithLayoutsOf(src.Function)
	return arc.Goal(src, tgt, options)
}

func (u silUnit) run(b *smt.Builder, name string, args []string, _ Options) (semantics.Trace, error) {
	return arc.Run(b, u.function(name), args)
}

func (u silUnit) transform(pass transforms.Pass, env transforms.Env) (string, error) {
	after, err := pass.SIL(u.Clone(), env)
	if err != nil {
		return "", err
	}
	// A function that the pass added stays only if a change that stays calls it.
	kept := u.Clone()
	var keep func(f *sil.Function)
	keep = func(f *sil.Function) {
		kept.Put(f)
		for in := range f.Instrs {
			if added := after.Function(in.Symbol); added != nil && kept.Function(in.Symbol) == nil {
				keep(added)
			}
		}
	}
	for _, f := range u.Functions {
		if changed := after.Function(f.Name); changed != nil && changed != f && f.HasBody() && !env.Frozen(f.Name) {
			keep(changed)
		}
	}
	return kept.String(), nil
}
