package llvm

import (
	"slices"
	"sort"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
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

func symbolOf(v llvm.Value) *llvm.Symbol {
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
			if in.Callee() != nil && operand == &in.Call.Callee {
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
	symbol := symbolOf(v)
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

// layOutMemory makes the world and the globals that the functions name.
// Their modules may disagree on a global, so shapeFor says which shape its block has.
func (p *Context) layOutMemory(shapeFor func(v llvm.Value, id memory.ID) shape) {
	s := &survey{values: map[string]llvm.Value{}, compared: map[string]bool{}}
	for _, r := range p.runs {
		s.function(r.fn)
	}
	p.world = memory.NewWorld(p.b, s.width, p.reference.layout.BigEndian)
	p.world.BitPoison = s.bitPoison
	for _, r := range p.runs {
		r.mem = p.world.NewSpace(func(width int) *smt.Term { return r.undef(p.b.BV(width, 0)) })
		r.mem.ReadsByAddress, r.mem.Reuses = p.pins, r.reusesAddress
		r.globals = map[string]lane{}
	}
	for _, symbol := range s.symbols {
		p.addGlobal(s.values[symbol.Name], s.compared[symbol.Name], shapeFor)
	}
}

// own returns the run's symbol of the same name as v, or v if it has none.
func (r *Run) own(v llvm.Value) llvm.Value {
	name := symbolOf(v).Name
	if g := r.fn.Parent.Global(name); g != nil {
		return g
	}
	if f := r.fn.Parent.Func(name); f != nil {
		return f
	}
	return v
}

// shape is the size and alignment of a global. An open one may be larger.
type shape struct {
	size, align uint64
	open        bool
}

func shapeOf(v llvm.Value) shape {
	symbol := symbolOf(v)
	g, ok := v.(*llvm.Global)
	if f, isFunction := v.(*llvm.Function); isFunction && (f.Parent == nil || f.Prefix != nil || !strings.Contains("-"+f.Parent.Layout.Text, "-Fn")) {
		// Unless the layout says so, a function's address need not be as aligned as its code. On Thumb it is odd.
		// With prefix data, it is the data that is aligned. An intrinsic that inlining has added belongs to no module.
		return shape{size: 1, align: 1}
	}
	if !ok || !g.ValueType.Sized() {
		return shape{size: 1, align: max(symbol.Align, 1), open: ok}
	}
	dl := g.Parent.Layout
	s := shape{dl.AllocSize(g.ValueType), symbol.Align, g.Init == nil || g.IsInterposable() || g.Linkage == llvm.LinkAppending}
	if s.align == 0 && (s.open || g.Linkage != llvm.LinkExternal && !g.Linkage.IsLocal()) {
		s.align = dl.ABIAlign(g.ValueType)
	} else if s.align == 0 {
		// LLVM gives a global of more than 16 bytes at least that alignment.
		if s.align = dl.PreferredAlign(g.ValueType); s.size > 16 {
			s.align = max(s.align, 16)
		}
	}
	return s
}

// hasFixedContents reports whether every run finds g holding its initialiser.
func hasFixedContents(g *llvm.Global) bool {
	return g.Constant && g.Init != nil && !g.IsInterposable() && !g.ExternallyInitialized
}

func (p *Context) addGlobal(v llvm.Value, compared bool, shapeFor func(llvm.Value, memory.ID) shape) {
	b, symbol := p.b, symbolOf(v)
	if g, ok := v.(*llvm.Global); ok && g.Kind != llvm.GlobalVariable {
		return
	}
	id, ok := p.world.NewGlobalID()
	if !ok {
		giveUp("the functions name too many globals")
	}
	first := p.runs[0]
	ours, sh, bits := first.own(v), shapeFor(v, id), first.layout.IndexBits(symbol.Typ.AddrSpace)
	if symbol.Metadata.Get("absolute_symbol") != nil {
		first.unsupported("the absolute symbol %s", v.Ref())
	}

	if bits > p.world.Width() || sh.size>>(min(bits, 64)-1) != 0 {
		first.unsupported("a global of this size or address space (%s)", v.Ref())
	}

	size := p.world.Address(sh.size)
	if sh.open && bits > 8 {
		// It is mostly a little larger, which keeps counterexamples simple, but it may have any size.
		huge := b.Var(v.Ref()+" is huge", smt.Bool)
		p.flags = append(p.flags, huge)
		size = b.Ite(huge, b.UMax(size, b.ZExt(b.Var("size", smt.BV(bits-1)), size.Width())),
			b.Add(size, b.ZExt(b.Var("excess size", smt.BV(min(bits-3, 29))), size.Width())))
	}
	place := b.Var("address of "+v.Ref(), smt.BV(bits))
	p.numbers = append(p.numbers, place)

	absent := b.False()
	if symbol.Linkage == llvm.LinkExternWeak {
		absent = b.Var(v.Ref()+" is null", smt.Bool)
	}
	for _, r := range p.runs {
		block := &memory.Block{ID: id, Name: v.Ref(), Size: size, Align: sh.align, ReadOnly: true, Start: p.placeBlock(place, size, sh.align, id, symbol.Typ)}
		if g, ok := r.own(v).(*llvm.Global); ok {
			if block.ReadOnly = g.Constant; hasFixedContents(g) {
				p.initialisers[id] = g.Init
				block.Byte, block.Aliased = func(offset uint64) memory.Cell { return r.initialByte(g.Init, offset) }, compared
			}
		}
		block.Mergeable = block.ReadOnly && symbolOf(ours).UnnamedAddr == llvm.AddrUnnamed
		if g, ok := ours.(*llvm.Global); symbolOf(ours).IsInterposable() || ok && !g.ValueType.Sized() {
			block.Overlaps = true
		}
		r.mem.Add(block)
		null := r.scalar(symbol.Typ, b.BV(r.width(symbol.Typ), 0), b.False())
		r.globals[symbol.Name] = r.pick(absent, null, r.pointerLane(r.mem.Base(block), symbol.Typ))
	}
}

// addressOf returns the pointer that a global or a function stands for.
func (r *Run) addressOf(v llvm.Value) lane {
	if g, ok := v.(*llvm.Global); ok && g.Kind == llvm.GlobalAlias && !g.IsInterposable() && !slices.Contains(r.aliases, g) {
		r.aliases = append(r.aliases, g)
		defer func() { r.aliases = r.aliases[:len(r.aliases)-1] }()
		return r.use(g.Init)[0]
	}
	if symbol := symbolOf(v); symbol != nil {
		if l, ok := r.globals[symbol.Name]; ok {
			return l
		}
	}
	r.unsupported("the address %s", v.Ref())
	return lane{}
}

// initialByte returns one byte of a constant, as it lies in memory.
func (r *Run) initialByte(v llvm.Value, offset uint64) memory.Cell {
	t, dl := v.Type(), r.layout
	c, _ := v.(*llvm.Const)
	switch {
	case offset >= dl.StoreSize(t):
		// Padding is emitted as zeros, and LLVM folds loads of it so.
		return r.mem.Data(r.b.BV(8, 0), r.b.False())
	case t.Kind == llvm.TypeArray && c.Expr == nil:
		stride := dl.AllocSize(t.Elem)
		return r.initialByte(c.Member(offset/stride), offset%stride)
	case t.Kind == llvm.TypeStruct && c.Expr == nil:
		i := sort.Search(len(t.Fields), func(i int) bool { return dl.FieldOffset(t, i) > offset }) - 1
		return r.initialByte(c.Member(uint64(i)), offset-dl.FieldOffset(t, i))
	}
	for _, piece := range r.pieces(r.use(v), t) {
		if offset-piece.offset < piece.cell.Size() {
			return r.mem.Slice(piece.cell, r.mem.Address(offset-piece.offset), 1)
		}
	}
	return r.mem.Data(r.b.BV(8, 0), r.b.False())
}

// isMergeable reports whether a block is a constant that another with its contents may replace.
func (r *Run) isMergeable(id *smt.Term) *smt.Term {
	return r.mem.Among(id, func(block *memory.Block) bool {
		for other, init := range r.initialisers {
			if ours := r.initialisers[block.ID]; block.Mergeable && ours != nil && other != block.ID && init.Type().Equal(ours.Type()) && init.Ref() == ours.Ref() {
				return true
			}
		}
		return false
	})
}

func (r *Run) isConstant(id *smt.Term) *smt.Term {
	return r.mem.Among(id, func(block *memory.Block) bool { return block.Byte != nil })
}
