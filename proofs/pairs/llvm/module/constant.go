package module

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// mismatch says how a constant of the target fails to refine one of the source.
type mismatch struct {
	certainty certainty
	what      string // continues a sentence about the constant
}

func mismatchf(how certainty, format string, args ...any) *mismatch {
	return &mismatch{how, fmt.Sprintf(format, args...)}
}

// compareConstants compares two constants that the symbols of l hold, over the
// bytes that both have. The symbols that they point to are compared later.
func (c *comparison) compareConstants(l link, from, to llvm.Value) *mismatch {
	var worst *mismatch
	ours, theirs := imageOf(c.src.Layout, from), imageOf(c.tgt.Layout, to)
	for len(ours) > 0 && len(theirs) > 0 {
		p, q := ours[0], theirs[0]
		if m := c.comparePieces(l, p, q); m != nil && (worst == nil || m.certainty == wrong && worst.certainty != wrong) {
			worst = m
		}
		if p.end <= q.end {
			ours = ours[1:]
		}
		if q.end <= p.end {
			theirs = theirs[1:]
		}
	}
	return worst
}

// comparePieces compares two pieces where they overlap.
func (c *comparison) comparePieces(l link, p, q piece) *mismatch {
	start, end := max(p.start, q.start), min(p.end, q.end)
	switch {
	case p.kind == undefPiece && q.kind == exprPiece && !c.tgt.isAddress(q.value):
		return mismatchf(doubtful, "becomes an expression that may be poison at byte %d", start)
	case p.kind == poisonPiece, p.kind == undefPiece && q.kind != poisonPiece, p.kind == zeroPiece && q.kind == zeroPiece:
		return nil
	case q.kind == poisonPiece:
		return mismatchf(p.kind != exprPiece || certainty(c.src.isAddress(p.value)), "becomes poison at byte %d", start)
	case q.kind == undefPiece:
		// A zero piece may be padding, which nothing promises to be zero.
		return mismatchf(p.kind == bytesPiece || certainty(c.src.isAddress(p.value)), "becomes undef at byte %d", start)
	case p.kind == exprPiece && q.kind == exprPiece && p.start == q.start && p.end == q.end:
		m := c.compareExpressions(l, p.value, q.value)
		if m != nil && start > 0 {
			m.what += fmt.Sprintf(" at byte %d", start)
		}
		return m
	case p.kind == exprPiece || q.kind == exprPiece:
		// No number is sure to be the address of a symbol.
		plain := q.kind != exprPiece && c.src.isAddress(p.value) || p.kind != exprPiece && c.tgt.isAddress(q.value)
		return mismatchf(certainty(plain), "changes at byte %d", start)
	}
	for at := start; at < end; at++ {
		if x, y := p.byteAt(at), q.byteAt(at); x != y {
			return mismatchf(wrong, "changes at byte %d, from 0x%02x to 0x%02x", at, x, y)
		}
	}
	return nil
}

func (p piece) byteAt(offset uint64) byte {
	if p.kind == zeroPiece {
		return 0
	}
	return p.bytes[offset-p.start]
}

// address is a constant pointer into a symbol.
type address struct {
	base   *symbol
	offset *big.Int
	// safe says that no flag of a getelementptr can make the pointer poison.
	safe    bool
	inRange string // the limits on its use, if there are any
}

// addressIn reads a constant as an address. It does not look through aliases.
func (x *index) addressIn(v llvm.Value) (a address, ok bool) {
	base, geps := stripOffsets(v)
	a = address{base: x.byValue[base], offset: new(big.Int), safe: true}
	if a.base == nil {
		return a, false
	}
	size := new(big.Int)
	if a.base.isVariable() && a.base.Linkage != llvm.LinkExternWeak {
		size.SetUint64(sizeOf(a.base.global))
	}
	for _, gep := range geps {
		steps, ok := x.Layout.IndexOffsets(gep.ElemType, gep.Args[1:])
		if !ok {
			return a, false
		}
		for _, step := range steps {
			inBounds := a.offset.Sign() >= 0 && a.offset.Cmp(size) <= 0
			a.offset.Add(a.offset, step)
			inBounds = inBounds && a.offset.Sign() >= 0 && a.offset.Cmp(size) <= 0
			a.safe = a.safe && (gep.Flags == 0 || inBounds && (step.Sign() >= 0 || !gep.Flags.Has(llvm.NUW)))
		}
		if r := gep.InRange; r != nil && r.Arg == 0 {
			a.inRange += fmt.Sprint(new(big.Int).Add(a.offset, r.Lo), " to ", new(big.Int).Add(a.offset, r.Hi), ";")
		} else if r != nil {
			a.inRange += fmt.Sprint(gep.ElemType, steps[:r.Arg], ";")
		}
	}
	a.offset = llvm.IntConst(llvm.IntType(x.Layout.IndexBits(a.base.Typ.AddrSpace)), a.offset).Signed()
	return a, true
}

// isAddress reports whether v is sure to point into a symbol.
func (x *index) isAddress(v llvm.Value) bool {
	a, ok := x.addressIn(v)
	return ok && a.safe && a.base.Linkage != llvm.LinkExternWeak
}

// resolved looks through the aliases that the linker cannot replace. An alias of a symbol
// that it can replace stays with this module's definition, so it is not that symbol.
func (x *index) resolved(a address) address {
	for range x.Globals { // an ill-formed module may have a cycle of aliases
		g := a.base.global
		if g == nil || g.Kind != llvm.GlobalAlias || g.IsInterposable() {
			break
		}
		inner, ok := x.addressIn(g.Init)
		if !ok || inner.base.IsInterposable() {
			break
		}
		a = address{inner.base, inner.offset.Add(inner.offset, a.offset), inner.safe && a.safe, inner.inRange + a.inRange}
	}
	return a
}

// compareExpressions compares two constants that name symbols.
func (c *comparison) compareExpressions(l link, from, to llvm.Value) *mismatch {
	a, fromIsAddress := c.src.addressIn(from)
	b, toIsAddress := c.tgt.addressIn(to)
	if fromIsAddress && toIsAddress {
		if m := c.compareAddresses(l, a, b); m != nil {
			return m
		}
		if !b.safe && !sameOffsets(c.src.Layout, from, to) || b.inRange != "" && b.inRange != a.inRange {
			return mismatchf(doubtful, "limits its pointer to %s by flags that may not hold", b.base.Ref())
		}
		return nil
	}
	if from.Ref() == to.Ref() && from.Type().Equal(to.Type()) && c.src.byValue[from] == nil && len(operandsOf(from)) == 0 {
		return nil
	}
	if !sameOperation(from, to) {
		return mismatchf(doubtful, "has another expression")
	}
	var worst *mismatch
	for i, operand := range operandsOf(from) {
		if m := c.compareExpressions(l, operand, operandsOf(to)[i]); m != nil {
			// Other operands may make up for this one.
			worst = &mismatch{m.certainty && certainty(len(operandsOf(from)) == 1 && keepsAllBits(from)), m.what}
		}
	}
	return worst
}

func operandsOf(v llvm.Value) []llvm.Value {
	if c, ok := v.(*llvm.Const); ok {
		return partsOf(c)
	}
	return nil
}

// keepsAllBits reports whether a constant with one operand is sure to differ if the operand does.
func keepsAllBits(v llvm.Value) bool {
	c := v.(*llvm.Const)
	return c.Expr == nil || c.Expr.Op == llvm.OpPtrToInt && c.Typ.Bits >= 64
}

// sameOperation reports whether two constants are alike but for their operands, and for flags that only from has.
func sameOperation(from, to llvm.Value) bool {
	x, isConst := from.(*llvm.Const)
	y, alsoConst := to.(*llvm.Const)
	switch {
	case !isConst || !alsoConst || x.Kind != y.Kind || !x.Typ.Equal(y.Typ):
		return false
	case len(partsOf(x)) == 0 || len(partsOf(x)) != len(partsOf(y)):
		return false
	case x.Block != nil:
		// The proof of the function pairs its labels by name.
		return x.Block.Ref() == y.Block.Ref()
	case x.Expr == nil:
		return true
	}
	e, f := x.Expr, y.Expr
	return e.Op == f.Op && e.Pred == f.Pred && e.Flags.Has(f.Flags) && e.ElemType.Equal(f.ElemType) &&
		slices.Equal(e.Indices, f.Indices) && fmt.Sprint(e.InRange) == fmt.Sprint(f.InRange)
}

// sameOffsets reports whether to is reached by the same steps as from, under no more flags, so that it is poison only if from is.
func sameOffsets(dl *llvm.DataLayout, from, to llvm.Value) bool {
	_, ours := stripOffsets(from)
	_, theirs := stripOffsets(to)
	return slices.EqualFunc(ours, theirs, func(e, f *llvm.Instr) bool {
		isZero := func(n *big.Int) bool { return n.Sign() == 0 }
		x, _ := dl.IndexOffsets(e.ElemType, e.Args[1:])
		y, _ := dl.IndexOffsets(f.ElemType, f.Args[1:])
		x, y = slices.DeleteFunc(x, isZero), slices.DeleteFunc(y, isZero)
		flags := e.Flags
		if flags.Has(llvm.InBounds) {
			flags |= llvm.NUSW
		}
		forwards := !slices.ContainsFunc(x, func(n *big.Int) bool { return n.Sign() < 0 })
		if flags.Has(llvm.NUSW) && forwards {
			flags |= llvm.NUW
		}
		// The two reach the same address, so if from only goes forwards, one step does no worse.
		return flags.Has(f.Flags) &&
			(len(ours) == 1 && forwards && len(y) == 1 || slices.EqualFunc(x, y, func(m, n *big.Int) bool { return m.Cmp(n) == 0 }))
	})
}

// compareAddresses decides whether b can stand for a, and if so has their symbols compared.
func (c *comparison) compareAddresses(l link, a, b address) *mismatch {
	if a.base.Name != b.base.Name {
		a, b = c.src.resolved(a), c.tgt.resolved(b)
	}
	s, t := a.base, b.base
	next := link{src: s, tgt: t, root: l.root}
	if !s.Linkage.IsLocal() && !t.Linkage.IsLocal() {
		// These are compared in their own right, as exports or as declarations.
		next.root = nil
		if s.isExported() {
			next.root = s
		}
	}
	switch {
	case s.Name == t.Name && !s.Numbered && c.pairUp(s, t), c.isRenamed(s, t) && c.pairUp(s, t), c.isMerged(s, t):
	case c.isMergedFunction(s, t) && a.offset.Cmp(b.offset) == 0:
		return nil
	case s.hasBody() && t.hasBody() && s.UnnamedAddr != llvm.AddrSignificant, s.Numbered, !a.safe:
		// MergeFunctions may have found the two equal.
		return mismatchf(doubtful, "points to %s in place of %s", t.Ref(), s.Ref())
	default:
		return mismatchf(certainty(c.tgt.byName[s.Name] != nil || c.src.byName[t.Name] != nil && s.isVariable() || !s.Linkage.IsLocal()),
			"points to %s in place of %s", t.Ref(), s.Ref())
	}
	if a.offset.Cmp(b.offset) != 0 {
		// A constant may have been merged into the middle of another.
		return mismatchf(certainty(s.Name == t.Name && a.safe), "points %d bytes into %s, and not %d", b.offset, t.Ref(), a.offset)
	}
	c.enqueue(next)
	return nil
}

// pairUp records that t stands for s, unless either has another partner.
func (c *comparison) pairUp(s, t *symbol) bool {
	switch {
	case !s.Linkage.IsLocal() && !t.Linkage.IsLocal(), s.isConstant() && s.UnnamedAddr == llvm.AddrUnnamed:
		return true
	case c.partner[s] == nil && c.partner[t] == nil:
		c.partner[s], c.partner[t] = t, s
	}
	return c.partner[s] == t
}

// isRenamed reports whether t may be the local symbol s under a new name.
func (c *comparison) isRenamed(s, t *symbol) bool {
	return s.Linkage.IsLocal() && t.Linkage.IsLocal() && s.kind() == t.kind() &&
		(s.Numbered || c.tgt.byName[s.Name] == nil) && (t.Numbered || c.src.byName[t.Name] == nil)
}

// isMerged reports whether the constant s may have been merged into t, should
// the two turn out equal. The address of one of them must not matter.
func (c *comparison) isMerged(s, t *symbol) bool {
	isFixed := func(s *symbol) bool {
		return s.isConstant() && s.isDefined() && !s.IsInterposable() && !s.global.ExternallyInitialized
	}
	if !s.Linkage.IsLocal() || !isFixed(s) || !isFixed(t) {
		return false
	}
	if s.UnnamedAddr == llvm.AddrUnnamed {
		return true
	}
	// Then t takes over the identity of s, which it can do for one constant only.
	before := c.src.byName[t.Name]
	if before == nil || before.UnnamedAddr != llvm.AddrUnnamed || c.tgt.byName[s.Name] != nil {
		return false
	}
	if c.partner[t] == before {
		delete(c.partner, t)
	}
	return c.pairUp(s, t)
}
