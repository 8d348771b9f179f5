package raise

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// markLexical marks the lifetimes that cross a deinit barrier or another deinit. Without ownership,
// swiftc moves no release above a barrier, and at -Onone none at all. With ownership, it keeps
// only the lifetimes that are marked [lexical].
func markLexical(m *sil.Module, f *sil.Function) {
	life, g := f.Lifetimes(), f.Graph()
	hasUser := func(v sil.Value, op sil.Op) bool {
		return slices.ContainsFunc(life.Uses(v), func(u sil.Operand) bool { return u.Instr.Op == op })
	}
	isObserved := func(v sil.Value) bool {
		span := ossa.NewRange(f, g, v, ossa.Users(life.Needs(v))).Instrs()
		return slices.ContainsFunc(span, func(in *sil.Instr) bool {
			return rc.IsBarrier(m, f, in) || rc.MayRunDeinit(m, f, in) && !slices.Contains(in.Args, v)
		})
	}
	// Swift promises no lexical lifetime to a collection. Its copy propagation, in 6.0,
	// crashes on a mark for one in a function that also has a ~Copyable value.
	hasNoncopyable := slices.ContainsFunc(f.Values, func(v sil.ValueInfo) bool { return f.IsNoCopy(v.Type.Object()) })
	var values []sil.Value
	for i, info := range f.Values {
		switch v := sil.Value(i); {
		case info.Block == nil, rc.DiesUnseen(f, info.Type), f.IsNoCopy(info.Type.Object()):
		case hasNoncopyable && f.IsEagerMove(info.Type.Object()):
		case info.Def != nil && info.Def.Op == sil.OpAllocStack:
			if !rc.IsLexical(info.Def) && !hasUser(v, sil.OpStoreBorrow) && isObserved(v) {
				siledit.Requalify(info.Def, sil.OpAllocStack, append(info.Def.Attrs, "lexical")...)
			}
		case hasUser(v, sil.OpDestroyValue) && isObserved(v): // any other value has to live until it is consumed
			values = append(values, v)
		}
	}
	ossa.MarkLexical(f, values)
}
