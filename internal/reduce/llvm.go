package reduce

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

// llvmEditor edits LLVM IR, with its types and control flow in view.
type llvmEditor struct{}

// parsed returns a private copy of a module, which has been parsed once already.
func parsed(m *assay.Module) *llvm.Module {
	copied, _ := llvm.Parse(m.Source())
	return copied
}

// madeUp starts the name that a numbered value is given, so that edits do not rename it.
const madeUp = "v."

func (llvmEditor) trim(m *assay.Module, names []string) string {
	trimmed := symbols.Extract(parsed(m), names...)
	for _, name := range names {
		f := trimmed.Func(name)
		for _, p := range f.Params {
			p.Name = cmp.Or(p.Name, fmt.Sprint(madeUp, p.Slot))
		}
		for in := range f.Instrs() {
			if !in.Typ.IsVoid() {
				in.Name = cmp.Or(in.Name, fmt.Sprint(madeUp, in.Slot))
			}
		}
	}
	return trimmed.String()
}

func (llvmEditor) sites(function assay.Function) []site {
	f := parsed(function.Module()).Func(function.Name())
	sites := []site{{f.Pos, "header"}}
	for i, p := range f.Params {
		sites = append(sites, site{p.Pos, fmt.Sprint("parameter ", i)})
	}
	for in := range f.Instrs() {
		shape := fmt.Sprint(in.Op, in.Pred, in.Typ, len(in.Args))
		if !strings.HasPrefix(in.Name, madeUp) {
			shape += in.Name
		}
		for operand := range in.Operands() {
			if !isLocal(*operand) {
				shape += " " + (*operand).Ref()
			}
		}
		sites = append(sites, site{in.Pos, shape})
	}
	return sites
}

func isLocal(v llvm.Value) bool {
	switch v.(type) {
	case *llvm.Instr, *llvm.Param:
		return true
	}
	return false
}

// edits lists those that cut the most first.
func (llvmEditor) edits() []edit {
	return []edit{
		{onInstr(branchTo(0)), true},
		{onInstr(branchTo(1)), true},
		{onInstr(makeParameter), false},
		{onInstr(deleteUnused), true},
		{onInstr(forward(0)), false},
		{onInstr(forward(1)), false},
		{onInstr(forward(2)), false},
		{onFunction(makeConstant(false)), false},
		{onFunction(makeConstant(true)), false},
		{onInstr(dropMetadata), true},
		{onFunction(dropParameter), false},
		{onFunction(dropAttributes), false},
	}
}

func onFunction(change func(*llvm.Function, spot) bool) func(spot) (string, bool) {
	return func(at spot) (string, bool) {
		m := parsed(at.Module())
		f := m.Func(at.Name())
		if !change(f, at) {
			return "", false
		}
		tidy(f)
		return m.String(), true
	}
}

func onInstr(change func(*llvm.Function, *llvm.Instr) bool) func(spot) (string, bool) {
	return onFunction(func(f *llvm.Function, at spot) bool {
		in := instrAt(f, at.pos)
		return in != nil && change(f, in)
	})
}

func instrAt(f *llvm.Function, pos ir.Pos) *llvm.Instr {
	for in := range f.Instrs() {
		if in.Pos == pos {
			return in
		}
	}
	return nil
}

// worthPinning is how many instructions must go for code without arguments to be the clearer.
const worthPinning = 3

// makeConstant gives an integer result the value that it had in the
// counterexample. That may cut its tie to the arguments, which can be pinned too.
func makeConstant(pin bool) func(*llvm.Function, spot) bool {
	return func(f *llvm.Function, at spot) bool {
		in := instrAt(f, at.pos)
		if in == nil || in.Op.IsTerminator() || integer(in.Typ, at.value) == nil {
			return false
		}
		size := f.NumValues - len(f.Params)
		replace(f, in, integer(in.Typ, at.value))
		var kept []*llvm.Param
		for i, p := range f.Params {
			if pin && i < len(at.inputs) && integer(p.Typ, at.inputs[i].Value) != nil {
				f.ReplaceUses(p, integer(p.Typ, at.inputs[i].Value))
			} else {
				kept = append(kept, p)
			}
		}
		setParameters(f, kept)
		tidy(f)
		return !pin || size-(f.NumValues-len(f.Params)) >= worthPinning
	}
}

// integer returns nil unless text spells a plain integer of that type.
func integer(t *llvm.Type, text string) *llvm.Const {
	n, ok := new(big.Int).SetString(strings.NewReplacer("true", "1", "false", "0").Replace(text), 10)
	if !ok || !t.IsInt() {
		return nil
	}
	return llvm.IntConst(t, n)
}

func branchTo(successor int) func(*llvm.Function, *llvm.Instr) bool {
	return func(_ *llvm.Function, in *llvm.Instr) bool {
		if in.Op != llvm.OpBr && in.Op != llvm.OpSwitch || len(in.Blocks) < 2 {
			return false
		}
		in.Op, in.Args, in.Blocks, in.Metadata = llvm.OpBr, nil, []*llvm.Block{in.Blocks[successor]}, nil
		return true
	}
}

func replace(f *llvm.Function, in *llvm.Instr, with llvm.Value) {
	f.ReplaceUses(in, with)
	f.Remove(func(other *llvm.Instr) bool { return other == in })
}

// makeParameter turns a result into an argument, which is a plain value.
func makeParameter(f *llvm.Function, in *llvm.Instr) bool {
	if in.Op.IsTerminator() || !in.Typ.Sized() || !isUsed(f, in) {
		return false
	}
	p := &llvm.Param{Name: in.Name, Slot: in.Slot, Typ: in.Typ, Attrs: llvm.Attrs{{Kind: llvm.AttrNoUndef}}}
	setParameters(f, append(f.Params, p))
	replace(f, in, p)
	return true
}

func setParameters(f *llvm.Function, params []*llvm.Param) {
	f.Params, f.Sig = params, &llvm.Type{Kind: f.Sig.Kind, Elem: f.Sig.Elem, Variadic: f.Sig.Variadic}
	for _, p := range params {
		f.Sig.Fields = append(f.Sig.Fields, p.Typ)
	}
}

func deleteUnused(f *llvm.Function, in *llvm.Instr) bool {
	if in.Op.IsTerminator() || isUsed(f, in) {
		return false
	}
	f.Remove(func(other *llvm.Instr) bool { return other == in })
	return true
}

// forward replaces a result by an operand.
func forward(operand int) func(*llvm.Function, *llvm.Instr) bool {
	return func(f *llvm.Function, in *llvm.Instr) bool {
		if in.Op.IsTerminator() || operand >= len(in.Args) || !isLocal(in.Args[operand]) || !in.Args[operand].Type().Equal(in.Typ) {
			return false
		}
		replace(f, in, in.Args[operand])
		return true
	}
}

func dropMetadata(_ *llvm.Function, in *llvm.Instr) bool {
	had := len(in.Metadata) > 0
	in.Metadata = nil
	return had
}

func dropParameter(f *llvm.Function, at spot) bool {
	i := slices.IndexFunc(f.Params, func(p *llvm.Param) bool { return p.Pos == at.pos })
	if i < 0 || isUsed(f, f.Params[i]) {
		return false
	}
	setParameters(f, slices.Delete(f.Params, i, i+1))
	return true
}

func dropAttributes(f *llvm.Function, at spot) bool {
	f.Attrs, f.RetAttrs, f.Metadata, f.DSOLocal = nil, nil, nil, false
	return at.pos == f.Pos
}

func isUsed(f *llvm.Function, v llvm.Value) bool { return usedValues(f)[v] }

func usedValues(f *llvm.Function) map[llvm.Value]bool {
	used := map[llvm.Value]bool{}
	for in := range f.Instrs() {
		for operand := range in.Operands() {
			used[*operand] = used[*operand] || *operand != llvm.Value(in)
		}
	}
	return used
}
