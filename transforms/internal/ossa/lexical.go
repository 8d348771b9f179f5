package ossa

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// MarkLexical makes a move_value [lexical] stand for each of the owned values among values, so that
// swiftc keeps them across deinit barriers. A begin_borrow [lexical] would not do: Swift 6.0 deletes one that has no use.
func MarkLexical(f *sil.Function, values []sil.Value) {
	if len(values) == 0 || !f.IsOSSA() {
		return
	}
	e, life := siledit.Edit(f), f.Lifetimes()
	for _, v := range slices.Compact(slices.Sorted(slices.Values(values))) {
		if life.Of(v) != sil.Owned || isLexical(f, v) || rc.DiesUnseen(f, f.TypeOf(v)) || slices.ContainsFunc(life.Uses(v), needsAllocation) {
			continue
		}
		move, marked := siledit.Like(f, sil.OpMoveValue, v)
		move.Attrs = sil.Attrs{"lexical"}
		e.AtDefinition(v, move)
		for _, u := range life.Uses(v) {
			u.Instr.Args[u.Index] = marked
		}
	}
	e.Commit()
}

// isLexical reports whether v needs no mark. The language itself fixes the lifetime of a ~Copyable value.
func isLexical(f *sil.Function, v sil.Value) bool {
	if i := slices.Index(f.Blocks[0].Args, v); i >= 0 && rc.IsLexicalArgument(f, i) {
		return true
	}
	return f.Def(v) != nil && rc.IsLexical(f.Def(v)) || f.IsNoCopy(f.TypeOf(v))
}

// needsAllocation reports whether swiftc needs u to name an allocation itself, and not a move of it.
func needsAllocation(u sil.Operand) bool {
	return u.Instr.Op == sil.OpProjectExistentialBox || u.Instr.Op == sil.OpMarkUninitialized
}
