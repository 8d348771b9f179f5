package raise

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// markLexical marks the lifetimes that cross a deinit barrier. Without ownership, swiftc
// moves no release above a barrier. With it, that holds only for what is marked [lexical].
func markLexical(m *sil.Module, f *sil.Function) {
	e, life, g := siledit.Edit(f), f.Lifetimes(), f.Graph()
	for i := range len(f.Values) {
		v := sil.Value(i)
		if !needsMark(f, life, v) {
			continue
		}
		span := ossa.NewRange(f, g, v, ossa.Users(life.Needs(v))).Instrs()
		if !slices.ContainsFunc(span, func(in *sil.Instr) bool { return rc.IsBarrier(m, f, in) }) {
			continue
		}
		if f.TypeOf(v).IsAddress() {
			siledit.Requalify(f.Def(v), sil.OpAllocStack, append(f.Def(v).Attrs, "lexical")...)
		} else {
			ossa.MarkLexical(e, life, v)
		}
	}
	e.Commit()
}

// needsMark reports whether v is an owned value or a stack slot that swiftc could destroy early, and visibly so.
func needsMark(f *sil.Function, life *sil.Lifetimes, v sil.Value) bool {
	info := &f.Values[v]
	if info.Block == nil || rc.DiesUnseen(f, info.Type) || f.IsNoCopy(info.Type.Object()) {
		return false
	}
	if info.Def != nil && info.Def.Op == sil.OpAllocStack {
		isLent := slices.ContainsFunc(life.Uses(v), func(u sil.Operand) bool { return u.Instr.Op == sil.OpStoreBorrow })
		return !rc.IsLexical(info.Def) && !isLent
	}
	if i := slices.Index(f.Blocks[0].Args, v); life.Of(v) != sil.Owned || i >= 0 && rc.IsLexicalArgument(f, i) {
		return false
	}
	// A value that is consumed on every path has to live until then.
	return !slices.ContainsFunc(life.Uses(v), isPartOfInitialization) &&
		slices.ContainsFunc(life.Uses(v), func(u sil.Operand) bool { return u.Instr.Op == sil.OpDestroyValue })
}

// isPartOfInitialization reports whether swiftc needs u to name an allocation itself, and not a move of it.
func isPartOfInitialization(u sil.Operand) bool {
	return u.Instr.Op == sil.OpProjectExistentialBox || u.Instr.Op == sil.OpMarkUninitialized
}
