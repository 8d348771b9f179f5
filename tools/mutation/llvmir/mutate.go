// Package llvmir mutates LLVM IR, and runs the mutants under lli.
package llvmir

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/tools/mutation"
)

// Language is LLVM IR, for a campaign.
type Language struct{}

// mutator edits one function in place.
type mutator struct {
	*rand.Rand
	f *llvm.Function
}

// edit tries to change an instruction, and reports whether it applies to it.
type edit struct {
	kind  string
	apply func(mutator, *llvm.Instr) bool
}

var edits = []edit{
	{"flag", mutator.flag},
	{"attribute", mutator.attribute},
	{"promise", mutator.promise},
	{"alignment", mutator.alignment},
	{"constant", mutator.constant},
	{"predicate", mutator.predicate},
	{"opcode", mutator.opcode},
	{"operand order", mutator.swapOperands},
	{"operand", mutator.replaceOperand},
	{"bypass", mutator.bypass},
	{"drop", mutator.drop},
	{"move", mutator.move},
	{"branch", mutator.branch},
	{"mask", mutator.mask},
}

// Mutants yields well-formed changes of the case's target.
func (Language) Mutants(c mutation.Case, rng *rand.Rand) iter.Seq[mutation.Mutant] {
	const attempts = 400
	return func(yield func(mutation.Mutant) bool) {
		original, err := llvm.Parse(c.Pair.Target.Module().Source())
		if err != nil {
			return
		}
		name := c.Pair.Target.Name()
		before := lines(original.Func(name))
		m := mutator{rng, original.Clone().Func(name)}
		for range attempts {
			edit := pick(rng, edits...)
			if !m.applySomewhere(edit) {
				continue
			}
			m.f.Renumber()
			if change := difference(before, lines(m.f)); change != "" && len(llvm.Verify(m.f)) == 0 &&
				!yield(mutation.Mutant{Kind: edit.kind, Change: edit.kind + ": " + change, Text: m.f.Parent.String()}) {
				return
			}
			m.f = original.Clone().Func(name)
		}
	}
}

// applySomewhere tries an edit on the instructions in random order, until it applies to one.
func (m mutator) applySomewhere(e edit) bool {
	instrs := slices.Collect(m.f.Instrs())
	m.Shuffle(len(instrs), func(i, j int) { instrs[i], instrs[j] = instrs[j], instrs[i] })
	return slices.ContainsFunc(instrs, func(in *llvm.Instr) bool { return e.apply(m, in) })
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

// lines spells the header of a function, and then its instructions.
func lines(f *llvm.Function) []string {
	all := []string{fmt.Sprint("define ", f.RetAttrs, " ", f.Attrs)}
	for _, p := range f.Params {
		all = append(all, fmt.Sprint(p.Attrs, " ", p))
	}
	for in := range f.Instrs() {
		all = append(all, in.String())
	}
	return all
}

// difference shows the first place where two lists differ.
func difference(before, after []string) string {
	for i := range min(len(before), len(after)) {
		if before[i] != after[i] {
			return fmt.Sprintf("%q, was %q", after[i], before[i])
		}
	}
	return ""
}
