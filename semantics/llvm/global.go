package llvm

import (
	"slices"
	"sort"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// survey is what memory must know about all functions before any runs.
type survey struct {
	symbols   []*llvm.Symbol // one per name
	values    map[string]llvm.Value
	compared  map[string]bool // the address may be compared with another pointer
	width     int
	bitPoison bool
}

// SymbolOf returns the symbol of a global or a function, or nil for any other value.
func SymbolOf(v llvm.Value) *llvm.Symbol {
	switch v := v.(type) {
	case *llvm.Global:
		return &v.Symbol
	case *llvm.Function:
		return &v.Symbol
	}
	return nil
}

func (s *survey) function(f *llvm.Function) {
	dl := f.Parent.Layout
	see := func(t *llvm.Type) {
		if t.Scalar().IsPointer() {
			s.width = max(s.width, dl.IndexBits(t.Scalar().AddrSpace))
		}
	}
	see(llvm.PointerType(0))
	for in := range f.Instrs() {
		see(in.Typ)
		if t := in.Typ; in.Op == llvm.OpLoad && t.IsVector() && t.Elem.Bits%8 != 0 {
			s.bitPoison = true
		}
		for _, callee := range possibleCallees(in) {
			s.value(callee, false)
		}
		for operand := range in.Operands() {
			if f := in.Callee(); f != nil && operand == &in.Call.Callee && f.Linkage != llvm.LinkExternWeak {
				continue
			}
			see((*operand).Type())
			s.value(*operand, in.Op == llvm.OpICmp)
		}
	}
	for _, p := range f.Params {
		see(p.Typ)
	}
}

func (s *survey) value(v llvm.Value, compared bool) {
	if c, ok := v.(*llvm.Const); ok {
		for _, a := range c.Args {
			s.value(a, compared)
		}
		if c.Expr != nil {
			for _, a := range c.Expr.Args {
				s.value(a, compared)
			}
		}
	}
	symbol := SymbolOf(v)
	if symbol == nil {
		return
	}
	s.compared[symbol.Name] = s.compared[symbol.Name] || compared
	if s.values[symbol.Name] == v {
		return
	}
	if s.values[symbol.Name] == nil {
		s.symbols = append(s.symbols, symbol)
	}
	s.values[symbol.Name] = v
	if g, ok := v.(*llvm.Global); ok && g.Init != nil && (g.Constant || g.Kind == llvm.GlobalAlias) {
		s.value(g.Init, false)
	}
}

// LayOutMemory makes the world and the globals that the functions name.
// Their modules may disagree on a global, so shapeFor says which shape its block has.
func (c *Context) LayOutMemory(shapeFor func(llvm.Value) Shape) {
	s := &survey{values: map[string]llvm.Value{}, compared: map[string]bool{}}
	for _, r := range c.Runs {
		s.function(r.Fn)
	}
	c.World = memory.NewWorld(c.B, s.width, c.reference.Layout.BigEndian)
	c.World.WildContents = c.BareMemory
	if c.UndefMemory {
		c.World.AllowUndef()
	}
	// A copy keeps the bits of a byte apart, where a load and a store let one poison bit spoil the rest.
	c.World.BitPoison = s.bitPoison || c.Runs[0].Contents.byteCopies > c.Runs[len(c.Runs)-1].Contents.byteCopies
	for _, r := range c.Runs {
		r.Mem = c.World.NewSpace(func(width int) *smt.Term { return r.Undef(c.B.BV(width, 0)) })
		r.Mem.Pick = r.Undef
		r.Mem.ReadsByAddress, r.Mem.Reuses = c.Pins, r.reusesAddress
		r.Globals = map[string]Lane{}
	}
	for _, symbol := range s.symbols {
		c.addGlobal(s.values[symbol.Name], s.compared[symbol.Name], shapeFor)
	}
}

// Own returns the run's symbol of the same name as v, or v if it has none.
func (r *Run) Own(v llvm.Value) llvm.Value {
	name := SymbolOf(v).Name
	if g := r.Fn.Parent.Global(name); g != nil {
		return g
	}
	if f := r.Fn.Parent.Func(name); f != nil {
		return f
	}
	return v
}

// Shape is the size and alignment of a global. An open one may be larger.
type Shape struct {
	Size, Align uint64
	Open        bool
}

// ShapeOf returns what its own module says of the size and alignment of a symbol.
func ShapeOf(v llvm.Value) Shape {
	symbol := SymbolOf(v)
	g, ok := v.(*llvm.Global)
	if f, isFunction := v.(*llvm.Function); isFunction &&
		(f.Parent == nil || f.Prefix != nil || !strings.Contains("-"+f.Parent.Layout.Text, "-Fn")) {
		// Unless the layout says so, a function's address need not be as aligned as its code. On Thumb it is odd.
		// With prefix data, it is the data that is aligned. An intrinsic that inlining has added belongs to no module.
		return Shape{Size: 1, Align: 1, Open: true}
	}
	if !ok || !g.ValueType.Sized() {
		return Shape{Size: 1, Align: max(symbol.Align, 1), Open: true}
	}
	dl := g.Parent.Layout
	s := Shape{dl.AllocSize(g.ValueType), symbol.Align, g.Init == nil || g.IsInterposable() || g.Linkage == llvm.LinkAppending}
	if s.Align == 0 && (s.Open || g.Linkage != llvm.LinkExternal && !g.Linkage.IsLocal()) {
		s.Align = dl.ABIAlign(g.ValueType)
	} else if s.Align == 0 {
		// LLVM gives a global of more than 16 bytes at least that alignment.
		s.Align = dl.PreferredAlign(g.ValueType)
		if s.Size > 16 {
			s.Align = max(s.Align, 16)
		}
	}
	return s
}

// HasFixedContents reports whether every run finds g holding its initialiser.
func HasFixedContents(g *llvm.Global) bool {
	return g.Constant && g.Init != nil && !g.IsInterposable() && !g.ExternallyInitialized
}

func (c *Context) addGlobal(v llvm.Value, compared bool, shapeFor func(llvm.Value) Shape) {
	b, symbol := c.B, SymbolOf(v)
	if g, ok := v.(*llvm.Global); ok && g.Kind != llvm.GlobalVariable {
		return
	}
	id, ok := c.World.NewGlobalID()
	if !ok {
		GiveUp("the functions name too many globals")
	}
	first := c.Runs[0]
	ours, sh, bits := first.Own(v), shapeFor(v), first.Layout.IndexBits(symbol.Typ.AddrSpace)
	if symbol.Metadata.Get("absolute_symbol") != nil {
		first.Unsupported("the absolute symbol %s", v.Ref())
	}

	if f, ok := ours.(*llvm.Function); ok && f.Prefix != nil {
		first.Unsupported("the address of %s, which has prefix data", v.Ref())
	}
	if bits > c.World.Width() || sh.Size>>(min(bits, 64)-1) != 0 {
		first.Unsupported("a global of this size or address space (%s)", v.Ref())
	}

	size := c.World.Address(sh.Size)
	if sh.Open && bits > 8 {
		// It is mostly a little larger, which keeps counterexamples simple, but it may have any size.
		huge := b.Var(v.Ref()+" is huge", smt.Bool)
		c.Flags = append(c.Flags, huge)
		size = b.Ite(huge, b.UMax(size, b.ZExt(b.Var("size", smt.BV(bits-1)), size.Width())),
			b.Add(size, b.ZExt(b.Var("excess size", smt.BV(min(bits-3, 29))), size.Width())))
	}
	place := b.Var("address of "+v.Ref(), smt.BV(bits))
	c.Numbers = append(c.Numbers, place)

	absent := b.False()
	if symbol.Linkage == llvm.LinkExternWeak {
		absent = b.Var(v.Ref()+" is null", smt.Bool)
	}
	for _, r := range c.Runs {
		block := &memory.Block{ID: id, Name: v.Ref(), Size: size, Align: sh.Align, ReadOnly: true,
			Start: c.placeBlock(place, size, sh.Align, id, symbol.Typ)}
		if g, ok := r.Own(v).(*llvm.Global); ok {
			block.ReadOnly = g.Constant
			if HasFixedContents(g) {
				c.initialisers[id] = g.Init
				block.Byte, block.Aliased = func(offset uint64) memory.Cell { return r.constantByte(g, offset) }, compared
			}
		}
		block.Mergeable = block.ReadOnly && SymbolOf(ours).UnnamedAddr == llvm.AddrUnnamed
		if g, ok := ours.(*llvm.Global); SymbolOf(ours).IsInterposable() || ok && !g.ValueType.Sized() {
			block.Overlaps = true
		}
		r.Mem.Add(block)
		null := r.scalar(symbol.Typ, b.BV(r.Width(symbol.Typ), 0), b.False())
		r.Globals[symbol.Name] = r.Pick(absent, null, r.pointerLane(r.Mem.Base(block), symbol.Typ))
	}
}

// addressOf returns the pointer that a global or a function stands for.
func (r *Run) addressOf(v llvm.Value) Lane {
	if g, ok := v.(*llvm.Global); ok && g.Kind == llvm.GlobalAlias && !g.IsInterposable() && !slices.Contains(r.aliases, g) {
		r.aliases = append(r.aliases, g)
		defer func() { r.aliases = r.aliases[:len(r.aliases)-1] }()
		return r.Use(g.Init)[0]
	}
	// An alias stays with its own module's definition, and two copies of an ODR variable hold different values.
	if g, ok := v.(*llvm.Global); ok && !g.Constant &&
		slices.ContainsFunc(r.aliases, func(alias *llvm.Global) bool { return alias.Linkage.IsODR() || g.Linkage.IsODR() }) {
		r.Unsupported("an alias of %s, from which the linker may part it", g.Ref())
	}
	if symbol := SymbolOf(v); symbol != nil {
		if l, ok := r.Globals[symbol.Name]; ok {
			return l
		}
	}
	r.Unsupported("the address %s", v.Ref())
	return Lane{}
}

// constantByte returns one byte of a constant global. Under ODR linkage it is poison if the initializer of
// another module differs there (LangRef, "Linkage Types"). One such byte is enough to show any fault.
func (r *Run) constantByte(g *llvm.Global, offset uint64) memory.Cell {
	b, c := r.B, r.initialByte(g.Init, offset)
	if g.Linkage.IsODR() && len(r.Runs) > 1 {
		differs := b.Eq(r.Shared("differing byte of "+g.Ref(), smt.BV(64)), b.BV(64, offset))
		r.Approximate(differs, "another module may define the constant "+g.Ref()+" otherwise")
		c.Poison = b.Or(c.Poison, differs)
	}
	return c
}

// initialByte returns one byte of a constant, as it lies in memory.
func (r *Run) initialByte(v llvm.Value, offset uint64) memory.Cell {
	t, dl := v.Type(), r.Layout
	c, _ := v.(*llvm.Const)
	switch {
	case offset >= dl.StoreSize(t):
		// Padding is emitted as zeros, and LLVM folds loads of it so.
		return r.Mem.Data(r.B.BV(8, 0), r.B.False())
	case t.Kind == llvm.TypeArray && c.Expr == nil:
		stride := dl.AllocSize(t.Elem)
		return r.initialByte(c.Member(offset/stride), offset%stride)
	case t.Kind == llvm.TypeStruct && c.Expr == nil:
		i := sort.Search(len(t.Fields), func(i int) bool { return dl.FieldOffset(t, i) > offset }) - 1
		return r.initialByte(c.Member(uint64(i)), offset-dl.FieldOffset(t, i))
	}
	for _, piece := range r.pieces(r.Use(v), t) {
		if offset-piece.offset < piece.cell.Size() {
			return r.Mem.Slice(piece.cell, r.Mem.Address(offset-piece.offset), 1)
		}
	}
	return r.Mem.Data(r.B.BV(8, 0), r.B.False())
}

// IsMergeable reports whether a block is a constant that another with its contents may replace.
func (r *Run) IsMergeable(id *smt.Term) *smt.Term {
	return r.Mem.Among(id, func(block *memory.Block) bool {
		for other, init := range r.initialisers {
			if ours := r.initialisers[block.ID]; block.Mergeable && ours != nil && other != block.ID &&
				init.Type().Equal(ours.Type()) && init.Ref() == ours.Ref() {
				return true
			}
		}
		return false
	})
}

// IsConstant reports whether a block is a global whose bytes are fixed.
func (r *Run) IsConstant(id *smt.Term) *smt.Term {
	return r.Mem.Among(id, func(block *memory.Block) bool { return block.Byte != nil })
}
