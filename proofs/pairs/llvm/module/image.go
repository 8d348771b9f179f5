package module

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// pieceKind says what a stretch of a constant holds.
type pieceKind uint8

const (
	zeroPiece   pieceKind = iota
	bytesPiece            // known bytes
	undefPiece            // any bytes
	poisonPiece           // poison
	exprPiece             // an address or an expression, whose bytes only the linker knows
)

// piece is a stretch of a constant as it lies in memory.
type piece struct {
	kind       pieceKind
	start, end uint64
	bytes      string     // of a bytesPiece
	value      llvm.Value // of an exprPiece
}

// image lists the pieces of a constant in order, with no gap between them. Two
// constants of different types may have one image. Padding is zero, as it is emitted.
type image struct {
	layout *llvm.DataLayout
	pieces []piece
	end    uint64
}

func imageOf(dl *llvm.DataLayout, v llvm.Value) []piece {
	m := image{layout: dl}
	m.lay(v, 0)
	m.padTo(dl.AllocSize(v.Type()))
	return m.pieces
}

func (m *image) padTo(offset uint64) {
	if offset > m.end {
		m.pieces, m.end = append(m.pieces, piece{kind: zeroPiece, start: m.end, end: offset}), offset
	}
}

func (m *image) add(p piece, at, size uint64) {
	if size > 0 {
		m.padTo(at)
		p.start, p.end = at, at+size
		m.pieces, m.end = append(m.pieces, p), p.end
	}
}

// maxSplatLanes bounds the splats that are written out. A longer one is compared as an expression.
const maxSplatLanes = 1 << 12

// lay adds a constant at an offset.
func (m *image) lay(v llvm.Value, at uint64) {
	t, dl := v.Type(), m.layout
	size := dl.StoreSize(t)
	c, _ := v.(*llvm.Const)
	number := numberIn(dl, v)
	switch {
	case number != nil:
		bytes := number.FillBytes(make([]byte, size))
		if !dl.BigEndian {
			slices.Reverse(bytes)
		}
		m.add(piece{kind: bytesPiece, bytes: string(bytes)}, at, size)
	case c == nil || c.Expr != nil:
		m.add(piece{kind: exprPiece, value: v}, at, size)
	case c.Kind == llvm.ConstZero:
	case c.Kind == llvm.ConstUndef:
		m.add(piece{kind: undefPiece}, at, size)
	case c.Kind == llvm.ConstPoison:
		m.add(piece{kind: poisonPiece}, at, size)
	case c.Kind == llvm.ConstString:
		m.add(piece{kind: bytesPiece, bytes: c.Str}, at, size)
	case t.Kind == llvm.TypeStruct:
		for i, field := range c.Args {
			m.lay(field, at+dl.FieldOffset(t, i))
		}
	case t.Kind == llvm.TypeArray:
		stride := dl.AllocSize(t.Elem)
		for i, element := range c.Args {
			m.lay(element, at+uint64(i)*stride)
		}
	case t.IsVector() && t.Len <= maxSplatLanes && dl.SizeInBits(t.Elem)%8 == 0:
		for i := range t.Len {
			m.lay(c.Member(i), at+i*dl.StoreSize(t.Elem))
		}
	default:
		m.add(piece{kind: exprPiece, value: v}, at, size)
	}
}

// numberIn returns the bits of a scalar constant that names no symbol, or nil.
func numberIn(dl *llvm.DataLayout, v llvm.Value) *big.Int {
	c, ok := v.(*llvm.Const)
	switch {
	case !ok:
		return nil
	case c.Kind == llvm.ConstInt, c.Kind == llvm.ConstFloat:
		return c.Int
	case c.Kind == llvm.ConstNull:
		return new(big.Int)
	case c.Expr == nil || c.Typ.IsVector() || c.Expr.Flags != 0:
		return nil
	}
	// Front ends write sizes and offsets as addresses from null, and LLVM folds them.
	n := numberIn(dl, c.Expr.Args[0])
	switch op := c.Expr.Op; {
	case n == nil:
		return nil
	case op == llvm.OpGetElementPtr:
		steps, ok := dl.IndexOffsets(c.Expr.ElemType, c.Expr.Args[1:])
		if !ok || dl.IndexBits(c.Typ.AddrSpace) != dl.PointerBits(c.Typ.AddrSpace) {
			return nil
		}
		for _, step := range steps {
			n = new(big.Int).Add(n, step)
		}
	case op != llvm.OpIntToPtr && op != llvm.OpPtrToInt && op != llvm.OpBitCast && op != llvm.OpTrunc:
		return nil
	}
	return llvm.IntConst(llvm.IntType(int(dl.SizeInBits(c.Typ))), n).Int
}

// stripOffsets returns the pointer under any constant getelementptrs and bitcasts, and the former, innermost first.
func stripOffsets(v llvm.Value) (base llvm.Value, geps []*llvm.Instr) {
	for {
		c, ok := v.(*llvm.Const)
		if !ok || c.Expr == nil || !c.Typ.IsPointer() || !c.Expr.Args[0].Type().IsPointer() {
			break
		}
		if c.Expr.Op == llvm.OpGetElementPtr {
			geps = append(geps, c.Expr)
		} else if c.Expr.Op != llvm.OpBitCast {
			break
		}
		v = c.Expr.Args[0]
	}
	slices.Reverse(geps)
	return v, geps
}
