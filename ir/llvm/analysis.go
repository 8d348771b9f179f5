package llvm

import (
	"math/big"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
)

// Users lists, for each operand in f, the instructions that use it: in their
// order, and once for each use. It does not look inside constants or metadata.
func (f *Function) Users() map[Value][]*Instr {
	users := make(map[Value][]*Instr, f.NumValues)
	for in := range f.Instrs() {
		for operand := range in.Operands() {
			users[*operand] = append(users[*operand], in)
		}
	}
	return users
}

// BottomUp returns the strongly connected components of the graph of direct
// calls. Each lists its functions in the order of m, and comes after those that it calls.
func (m *Module) BottomUp() [][]*Function {
	index := make(map[*Function]int, len(m.Funcs))
	for i, f := range m.Funcs {
		index[f] = i
	}
	callees := make([][]int, len(m.Funcs))
	for i, f := range m.Funcs {
		for in := range f.Instrs() {
			if j, ok := index[in.Callee()]; ok {
				callees[i] = append(callees[i], j)
			}
		}
	}
	return lists.Map(ir.Components(callees), func(component []int) []*Function {
		return lists.Map(component, func(i int) *Function { return m.Funcs[i] })
	})
}

// IndexOffsets returns the bytes by which each index of a getelementptr over the type t moves
// its pointer: 16 and 4 for "getelementptr {i32, i32}, ptr %p, i64 2, i32 1". It fails if
// an index is not a scalar constant or selects a lane of a vector, or if t is scalable.
func (dl *DataLayout) IndexOffsets(t *Type, indices []Value) (offsets []*big.Int, ok bool) {
	for i, arg := range indices {
		index, ok := arg.(*Const)
		if !ok || index.Kind != ConstInt || t.HasScalable() || i > 0 && t.IsVector() {
			return nil, false
		}
		offset := new(big.Int)
		if i > 0 && t.Kind == TypeStruct {
			field := int(index.Int.Int64())
			offset.SetUint64(dl.FieldOffset(t, field))
			t = t.Fields[field]
		} else {
			if i > 0 {
				t = t.Elem
			}
			offset.Mul(index.Signed(), offset.SetUint64(dl.AllocSize(t)))
		}
		offsets = append(offsets, offset)
	}
	return offsets, true
}

// ConstantOffset returns the sum of [DataLayout.IndexOffsets]. It also fails if one of them
// is 2 GiB or more, so that callers can add up results without overflow. The sum is
// not wrapped to the width of an index.
func (dl *DataLayout) ConstantOffset(t *Type, indices []Value) (sum int64, ok bool) {
	offsets, ok := dl.IndexOffsets(t, indices)
	for _, offset := range offsets {
		if offset.BitLen() > 31 {
			return 0, false
		}
		sum += offset.Int64()
	}
	return sum, ok
}
