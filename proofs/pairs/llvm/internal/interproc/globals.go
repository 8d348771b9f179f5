package interproc

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// globalsOf lists the globals that the code of f names.
func globalsOf(f *llvm.Function) []*llvm.Global {
	var found []*llvm.Global
	var visit func(v llvm.Value)
	visit = func(v llvm.Value) {
		switch v := v.(type) {
		case *llvm.Global:
			if !slices.Contains(found, v) {
				found = append(found, v)
			}
		case *llvm.Const:
			if v.Expr != nil {
				visit(v.Expr.Args[0])
			}
		}
	}
	for in := range f.Instrs() {
		for _, arg := range in.Args {
			visit(arg)
		}
	}
	return found
}

// usesOfGlobal returns all that a module does with a variable, if it is internal and its address goes nowhere.
func usesOfGlobal(m *llvm.Module, g *llvm.Global) (uses []use, all bool) {
	if g.Kind != llvm.GlobalVariable || !g.Linkage.IsLocal() || g.Init == nil ||
		g.ExternallyInitialized || g.Section != "" || namedOutsideCode(m, g) {
		return nil, false
	}
	for _, f := range m.Mentions(g).Funcs {
		uses = append(uses, pointerUses(f, g)...)
	}
	return uses, !slices.ContainsFunc(uses, func(u use) bool { return u.kept })
}

func anyMode(uses []use, mode llvm.ModRef) bool {
	return slices.ContainsFunc(uses, func(u use) bool { return u.mode&mode != 0 })
}

// alignGlobals does to the source what the target's module shows was done to an
// internal global, where the uses of that global in the source's module allow it.
func (w *rewriting) alignGlobals() {
	ours, theirs := w.src.original.Parent, w.tgt.original.Parent
	for _, g := range globalsOf(w.src.Function) {
		h := theirs.Global(g.Name)
		switch {
		case !g.Linkage.IsLocal() || g.Kind != llvm.GlobalVariable || h == g:
			continue
		case g.Constant && h == nil:
			w.mergeConstant(g)
			continue
		case g.Constant || h != nil && !h.Constant && h.ValueType.Equal(g.ValueType) && usedAlike(ours, theirs, g, h):
			continue
		}
		switch uses, all := usesOfGlobal(ours, g); {
		case all && !anyMode(uses, llvm.Write):
			w.src.freeze(g)
		case all && !w.WholeModule:
			w.src.inexact = semantics.Reason{Text: "the change to " + g.Ref() + " may be right if the module is no excerpt (--whole-module)"}
		case all && !anyMode(uses, llvm.Read) && w.src.dropWrites(g, h):
		case !all || !w.splitGlobal(g, uses):
			w.src.inexact = semantics.Reason{Text: "what the rest of the module does with " + g.Ref() + " may rule out the counterexample"}
		}
	}
}

// usedAlike reports whether a variable is still read, if it was, and still written.
func usedAlike(ours, theirs *llvm.Module, g, h *llvm.Global) bool {
	before, all := usesOfGlobal(ours, g)
	if !all {
		return true
	}
	after, all := usesOfGlobal(theirs, h)
	return !all || anyMode(before, llvm.Read) == anyMode(after, llvm.Read) && anyMode(before, llvm.Write) == anyMode(after, llvm.Write)
}

// mergeConstant replaces a constant whose address does not matter by an equal one that the target names.
func (w *rewriting) mergeConstant(g *llvm.Global) {
	for _, h := range globalsOf(w.tgt.Function) {
		if g.UnnamedAddr == llvm.AddrUnnamed && h.Constant && h.Linkage.IsLocal() && h.Init != nil &&
			g.Init != nil && h.Align >= g.Align && (g.Align > 0 || h.Align == 0) &&
			h.Section == g.Section && h.Partition == g.Partition && h.Typ.Equal(g.Typ) && h.ValueType.Equal(g.ValueType) &&
			h.ThreadLocal == g.ThreadLocal && !g.ExternallyInitialized && !h.ExternallyInitialized &&
			w.SameValue(g.Init, h.Init) {
			w.src.replace(g, h)
			return
		}
	}
}

// freeze makes a variable constant.
func (b *body) freeze(g *llvm.Global) {
	fixed := *g
	fixed.Constant = true
	b.putGlobal(&fixed)
	b.replace(g, &fixed)
}

// dropWrites deletes the writes to a variable that nothing reads, if its successor is not read either.
func (b *body) dropWrites(g, successor *llvm.Global) bool {
	if successor != nil {
		if uses, all := usesOfGlobal(successor.Parent, successor); !all || len(uses) > 0 {
			return false
		}
	}
	dead := map[*llvm.Instr]bool{}
	for _, u := range pointerUses(b.Function, g) {
		if (u.in.Op == llvm.OpStore || u.in.Op == llvm.OpCall && u.in.Traits().IsBasicTransfer()) && u.in.Ordering == llvm.NotAtomic {
			dead[u.in] = u.mode == llvm.Write && solelyBasedOn(rootOf(b.Parent.Layout, u), g, map[llvm.Value]bool{})
		}
	}
	b.remove(func(in *llvm.Instr) bool { return dead[in] })
	return true
}

func rootOf(dl *llvm.DataLayout, u use) llvm.Value {
	root, _, _ := constantAddress(dl, u.in.Args[u.arg])
	return root
}

// cell is a part of a variable that is only ever loaded and stored whole, as one type.
type cell struct {
	offset, size int64
	initial      llvm.Value
	loaded       bool
	stored       []llvm.Value // other than initial
	home         *llvm.Global // in the target's module
}

func accessedType(in *llvm.Instr) *llvm.Type {
	if in.Op == llvm.OpStore {
		return in.Args[0].Type()
	}
	return in.Typ
}

// cellsOf returns the cells of a variable in order, or nil if its uses do not cut it into cells.
func cellsOf(g *llvm.Global, uses []use) []*cell {
	var cells []*cell
	for _, u := range slices.SortedStableFunc(slices.Values(uses), func(x, y use) int { return cmp.Compare(x.offset, y.offset) }) {
		if !u.placed || u.size == 0 || u.in.Op != llvm.OpLoad && u.in.Op != llvm.OpStore || u.in.Ordering != llvm.NotAtomic {
			return nil
		}
		if n := len(cells); n == 0 || cells[n-1].offset+cells[n-1].size <= u.offset {
			cells = append(cells, &cell{offset: u.offset, size: u.size, initial: constantAt(g.Parent.Layout, g.Init, u.offset)})
		}
		c := cells[len(cells)-1]
		if c.offset != u.offset || c.initial == nil || !c.initial.Type().Equal(accessedType(u.in)) {
			return nil
		}
		c.loaded = c.loaded || u.mode == llvm.Read
		if u.mode == llvm.Write && commonConstant([]llvm.Value{c.initial, u.in.Args[0]}) == nil {
			c.stored = append(c.stored, u.in.Args[0])
		}
	}
	return cells
}

// constantAt returns the scalar or vector that starts at an offset of a constant, or nil.
func constantAt(dl *llvm.DataLayout, v llvm.Value, offset int64) llvm.Value {
	c, _ := v.(*llvm.Const)
	switch t := v.Type(); {
	case !t.IsAggregate() && offset == 0:
		return v
	case !t.IsAggregate() || c == nil || c.Expr != nil || offset < 0 || uint64(offset) >= dl.AllocSize(t):
		return nil
	case t.Kind == llvm.TypeArray:
		stride := int64(dl.AllocSize(t.Elem))
		return constantAt(dl, c.Member(uint64(offset/stride)), offset%stride)
	default:
		i := len(t.Fields) - 1
		for int64(dl.FieldOffset(t, i)) > offset {
			i--
		}
		return constantAt(dl, c.Member(uint64(i)), offset-int64(dl.FieldOffset(t, i)))
	}
}

// splitGlobal moves each cell of a variable to the global that the target's module has for it.
func (w *rewriting) splitGlobal(g *llvm.Global, uses []use) bool {
	// Every function must see the cells moved, but those whose labels have addresses are not rewritten.
	if slices.ContainsFunc(uses, func(u use) bool { return hasAddressedBlocks(u.in.Parent.Parent) }) {
		return false
	}
	cells := cellsOf(g, uses)
	homes := slices.DeleteFunc(slices.Clone(w.tgt.original.Parent.Globals), func(h *llvm.Global) bool {
		return ownerOf(h.Name, w.src.original.Parent) != g
	})
	for _, c := range cells {
		if !c.loaded || len(c.stored) == 0 {
			continue
		}
		if len(homes) == 0 || !c.fits(homes[0]) || homes[0].ThreadLocal != g.ThreadLocal {
			return false
		}
		c.home, homes = homes[0], homes[1:]
	}
	if cells == nil || len(homes) > 0 {
		return false
	}
	for _, u := range pointerUses(w.src.Function, g) {
		if i := slices.IndexFunc(cells, func(c *cell) bool { return u.placed && c.offset == u.offset }); i >= 0 {
			w.src.moveAccess(u.in, cells[i])
		}
	}
	return true
}

// ownerOf returns the global of m that a name is, or is a part of as "a.0" is of "a". Each name has one owner at most.
func ownerOf(name string, m *llvm.Module) *llvm.Global {
	for {
		dot := strings.LastIndexByte(name, '.')
		if g := m.Global(name); g != nil || dot < 0 {
			return g
		}
		name = name[:dot]
	}
}

// fits reports whether a global can stand for the cell: as it is, or as the bit that tells its two values apart.
func (c *cell) fits(h *llvm.Global) bool {
	// Code that reads h in any other way might pass for unchanged, and yet see another value.
	uses, all := usesOfGlobal(h.Parent, h)
	if !all || h.Constant || slices.ContainsFunc(uses, func(u use) bool {
		return u.in.Op != llvm.OpLoad && u.in.Op != llvm.OpStore || !accessedType(u.in).Equal(h.ValueType) ||
			hasAddressedBlocks(u.in.Parent.Parent)
	}) {
		return false
	}
	if h.ValueType.Equal(c.initial.Type()) {
		return h.Init.Ref() == c.initial.Ref()
	}
	return h.ValueType.Equal(llvm.IntType(1)) && h.Init.Ref() == "false" && commonConstant(c.stored) != nil && !isUndefined(c.initial)
}

func (b *body) moveAccess(in *llvm.Instr, c *cell) {
	if c.home == nil {
		b.replace(in, c.initial)
		b.remove(func(other *llvm.Instr) bool { return other == in })
		return
	}
	b.putGlobal(c.home)
	in.Args[len(in.Args)-1], in.Align = c.home, min(b.Parent.Layout.AccessAlign(in), max(c.home.Align, 1))
	if c.home.ValueType.Equal(c.initial.Type()) {
		return
	}
	bit := c.home.ValueType
	in.Metadata = nil
	if in.Op == llvm.OpStore {
		changes := in.Args[0].Ref() != c.initial.Ref()
		in.Args[0] = llvm.ZeroConst(bit)
		if changes {
			in.Args[0] = llvm.IntConst(bit, big.NewInt(1))
		}
		return
	}
	value := &llvm.Instr{Op: llvm.OpSelect, Typ: in.Typ, Name: c.home.Name + ".value"}
	b.replace(in, value)
	value.Args, in.Typ = []llvm.Value{in, c.stored[0], c.initial}, bit
	insertAfter(in, value)
}
