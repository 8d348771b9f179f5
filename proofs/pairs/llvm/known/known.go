// Package known sets aside the open flaws of LLVM that ordinary code triggers.
//
// To set a flaw aside is to edit one side of a pair, so that the two sides agree on that one point and on nothing else.
// If the edited pair is proved, the flaw is all that is wrong with the original. The edits are never part of a proof.
package known

import "github.com/assay-tv/assay/ir/llvm"

// Issue is an open flaw of LLVM.
type Issue struct {
	Kind, Summary string
	Link          string // to the upstream report
	// SetAside returns the edited pair, in copies of the modules, or false if the pair shows no sign of the flaw.
	SetAside func(src, tgt *llvm.Function) (_, _ *llvm.Function, ok bool)
}

// Issues returns the table of flaws.
func Issues() []Issue {
	return []Issue{
		{"memcpy-as-integer", "a memcpy becomes a load and a store, which spread poison to the bytes beside it and lose provenance",
			"https://github.com/llvm/llvm-project/issues/176685", copyExactly},
		{"undef-store", "a store of undef, or a copy of uninitialised bytes, is dropped, though the bytes that it replaces may be poison",
			"https://github.com/llvm/llvm-project/issues/86261", dropUndefStores},
		{"load-forwarding", "a load is replaced by a part of a wider load, which is poison if any of its other bytes are",
			"https://github.com/llvm/llvm-project/issues/63059", loadFieldsAgain},
	}
}

// editable returns f in a copy of its module.
func editable(f *llvm.Function) *llvm.Function { return f.Parent.Clone().Func(f.Name) }

func count(f *llvm.Function, test func(*llvm.Instr) bool) (n int) {
	for in := range f.Instrs() {
		if test(in) {
			n++
		}
	}
	return n
}

// isPlain reports whether a load or a store is neither volatile nor atomic.
func isPlain(in *llvm.Instr) bool {
	return !in.Flags.Has(llvm.Volatile) && in.Ordering == llvm.NotAtomic
}

// isCopy reports whether an instruction is a memcpy or a memmove that is not volatile.
func isCopy(in *llvm.Instr) bool { return in.IsSimpleTransfer() && in.Args[1].Type().IsPointer() }
