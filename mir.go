package assay

import (
	"fmt"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/proofs/goal"
	pairs "github.com/assay-tv/assay/proofs/pairs/mir"
	"github.com/assay-tv/assay/rvv"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/transforms"
)

func mirLanguage() *language {
	return &language{
		id:         MIR,
		extensions: []string{".mir"},
		openers:    []string{"---", "name:", "body:"},
		parse: func(source *ir.Source) (unit, error) {
			m, err := mir.Parse(source)
			if err != nil {
				return nil, err
			}
			return mirUnit{m}, nil
		},
	}
}

type mirUnit struct{ *mir.Module }

// from returns the module as written by a release, or as it is if that is 0.
func (u mirUnit) from(release int) (*mir.Module, error) {
	m := *u.Module
	if release == 0 {
		return &m, nil
	}
	return &m, m.SetRelease(mir.Release(release))
}

func (u mirUnit) definitions() []definition {
	var defs []definition
	for _, f := range u.Functions {
		if len(f.Blocks) > 0 {
			defs = append(defs, definition{f.Name, f.Pos})
		}
	}
	return defs
}

func (u mirUnit) text(name string) string { return u.Function(name).String() }

func (u mirUnit) context(name string, target unit, targetName string) string {
	return digest(u.header(name), target.(mirUnit).header(targetName))
}

func (u mirUnit) header(name string) string {
	f := u.Function(name)
	return fmt.Sprint(u.Triple(), u.IR != nil, u.Oldest, u.Newest,
		u.Signature(f), u.Attributes(f), u.Objects(f), u.Metadata(f), u.Declarations(f))
}

func (u mirUnit) blocks(name string) []Block {
	f := u.Function(name)
	graph := f.Graph()
	blocks := make([]Block, len(f.Blocks))
	for i, b := range f.Blocks {
		blocks[i] = Block{fmt.Sprint("bb.", b.Number), b.Pos.Line, b.Pos.Line, graph.Succs(i)}
		if n := len(b.Instrs); n > 0 {
			blocks[i].First, blocks[i].Last = b.Instrs[0].Pos.Line, b.Instrs[n-1].Pos.Line
		}
	}
	return blocks
}

func (u mirUnit) verify(name string) (broken, unchecked []*ir.Diagnostic) {
	f := u.Function(name)
	if !u.IsRV64() {
		return nil, []*ir.Diagnostic{u.Source.Errorf(f.Pos, "Machine IR for %s is not supported", u.Triple())}
	}
	return rvv.Verify(u.Module, f), nil
}

// malformed leaves out the rules on register classes, which do not bear on meaning.
func (u mirUnit) malformed(name string) []*ir.Diagnostic {
	if !u.IsRV64() {
		return nil
	}
	return u.Check(u.Function(name))
}

func (u mirUnit) rejected(name string, o Options) []*ir.Diagnostic {
	m, err := u.from(o.LLVMVersion)
	if err != nil || !m.IsRV64() {
		return nil
	}
	return rvv.Rejected(m, m.Function(name))
}

func (u mirUnit) refinement(name string, target unit, targetName string, o Options) goal.Goal {
	src, err := u.from(o.LLVMVersion)
	if err != nil {
		what := fmt.Sprint("the Machine IR of LLVM ", o.LLVMVersion)
		return goal.Open{Reason: &semantics.Unsupported{What: what, Where: Place{File: u.Source.Name}}}
	}
	tgt, _ := target.(mirUnit).from(o.LLVMVersion)
	options := pairs.Options{Unroll: max(o.SrcUnroll, o.TgtUnroll), AnyVL: o.AVLRule == AnyVL}
	return pairs.Goal(src, tgt, src.Function(name), tgt.Function(targetName), options)
}

func (u mirUnit) alwaysUndefined(name string, o Options) goal.Goal {
	m, err := u.from(o.LLVMVersion)
	if err != nil {
		return nil
	}
	return pairs.AlwaysUndefined(m, m.Function(name), pairs.Options{AnyVL: o.AVLRule == AnyVL})
}

func (u mirUnit) run(*smt.Builder, string, []string, Options) (semantics.Trace, error) {
	return semantics.Trace{}, errNotYet
}

func (u mirUnit) transform(pass transforms.Pass, env transforms.Env) (string, error) {
	before, err := u.from(env.LLVMVersion)
	if err != nil {
		return "", err
	}
	after, err := pass.MIR(before, env)
	if err != nil {
		return "", err
	}
	for i, f := range before.Functions {
		if env.Frozen(f.Name) {
			after.Functions[i] = f
		}
	}
	return after.String(), nil
}
