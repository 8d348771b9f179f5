// Package smt builds, simplifies, evaluates and prints logical terms.
//
// Terms are hash-consed by a [Builder]: two terms of one Builder that it can
// tell are equal are the same pointer. Operators mean what SMT-LIB says,
// division by zero and oversized shifts included.
package smt

import "fmt"

// Sort is the type of a term: [Bool], [Int], or a bit-vector from [BV].
type Sort int32

// The sorts that have no width. Int also serves where a sort needs only equality.
const (
	Bool Sort = 0
	Int  Sort = -1
)

// BV returns the sort of bit-vectors of a positive width.
func BV(width int) Sort {
	if width <= 0 {
		panic(fmt.Sprintf("smt: bit-vector of width %d", width))
	}
	return Sort(width)
}

// IsBV reports whether s is a bit-vector sort.
func (s Sort) IsBV() bool { return s > 0 }

// Width returns the number of bits in a value of s: 1 for Bool, and 0 for Int.
func (s Sort) Width() int {
	if s == Bool {
		return 1
	}
	return max(int(s), 0)
}

// String returns the sort in SMT-LIB.
func (s Sort) String() string {
	switch s {
	case Bool:
		return "Bool"
	case Int:
		return "Int"
	}
	return fmt.Sprintf("(_ BitVec %d)", int(s))
}

// Op is the operator at the root of a term.
type Op uint8

// The operators. Not, And, Or and Xor serve Bool and bit-vectors; Add, Sub,
// Mul and Slt serve bit-vectors and Int.
const (
	OpConst Op = iota
	OpVar
	OpApply
	OpNot
	OpAnd
	OpOr
	OpXor
	OpIte
	OpEq
	OpUlt
	OpSlt
	OpAdd
	OpSub
	OpMul
	OpUDiv
	OpSDiv
	OpURem
	OpSRem
	OpShl
	OpLShr
	OpAShr
	OpUMulOverflows
	OpSMulOverflows
	OpConcat
	OpExtract
	OpSExt
	OpFAdd
	OpFMul
	OpFDiv
	OpFMA
	OpFSqrt
	OpFRem
	OpFRound
	OpFScale
	OpFConvert
	OpFFromInt
	OpFWithNaN
	numOps
)

type opInfo struct {
	name, intName string // in SMT-LIB, on bit-vectors and on Bool or Int
	commutes      bool
}

var ops = [numOps]opInfo{
	OpNot:           {name: "bvnot", intName: "not"},
	OpAnd:           {name: "bvand", intName: "and", commutes: true},
	OpOr:            {name: "bvor", intName: "or", commutes: true},
	OpXor:           {name: "bvxor", intName: "xor", commutes: true},
	OpIte:           {name: "ite", intName: "ite"},
	OpEq:            {name: "=", intName: "=", commutes: true},
	OpUlt:           {name: "bvult"},
	OpSlt:           {name: "bvslt", intName: "<"},
	OpAdd:           {name: "bvadd", intName: "+", commutes: true},
	OpSub:           {name: "bvsub", intName: "-"},
	OpMul:           {name: "bvmul", intName: "*", commutes: true},
	OpUDiv:          {name: "bvudiv"},
	OpSDiv:          {name: "bvsdiv"},
	OpURem:          {name: "bvurem"},
	OpSRem:          {name: "bvsrem"},
	OpShl:           {name: "bvshl"},
	OpLShr:          {name: "bvlshr"},
	OpAShr:          {name: "bvashr"},
	OpUMulOverflows: {name: "bvumulo", commutes: true},
	OpSMulOverflows: {name: "bvsmulo", commutes: true},
	OpConcat:        {name: "concat"},
	OpExtract:       {name: "extract"},
	OpSExt:          {name: "sign_extend"},
	OpFAdd:          {name: "fp.add", commutes: true},
	OpFMul:          {name: "fp.mul", commutes: true},
	OpFDiv:          {name: "fp.div"},
	OpFMA:           {name: "fp.fma"},
	OpFSqrt:         {name: "fp.sqrt"},
	OpFRem:          {name: "fmod"},
	OpFRound:        {name: "fp.roundToIntegral"},
	OpFScale:        {name: "ldexp"},
	OpFConvert:      {name: "convert"},
	OpFFromInt:      {name: "from-integer"},
	OpFWithNaN:      {name: "with-nan"},
}

// Term is an immutable node of a Builder's graph.
type Term struct {
	id     int32
	sort   Sort
	aux    int32 // OpExtract: the lowest bit taken; floating point: the packed FloatMode
	op     Op
	marked bool
	leaves uint8 // for a constant or a small if-then-else tree of constants, their number
	args   []*Term
	value  Value // OpConst
	fn     *Func // OpVar and OpApply
	known  knownBits
	poly   polynomial // nil unless the term is arithmetic
	table  *truthTable
}

// ID numbers the terms of one Builder densely, operands before their users.
func (t *Term) ID() int { return int(t.id) }

// Op returns the operator at the root.
func (t *Term) Op() Op { return t.op }

// Sort returns the term's sort.
func (t *Term) Sort() Sort { return t.sort }

// Width returns the width of the term's sort.
func (t *Term) Width() int { return t.sort.Width() }

// Args returns the operands, which the caller must not change.
func (t *Term) Args() []*Term { return t.args }

// Func returns the function that an OpApply applies, or the declaration of an OpVar.
func (t *Term) Func() *Func { return t.fn }

// LowBit returns the lowest bit that an OpExtract takes.
func (t *Term) LowBit() int { return int(t.aux) }

// IsConst reports whether t is a constant.
func (t *Term) IsConst() bool { return t.op == OpConst }

// Value returns the value of a constant.
func (t *Term) Value() Value { return t.value }

// Uint64 returns the value of t if it is a constant that fits.
func (t *Term) Uint64() (uint64, bool) { return t.value.small, t.op == OpConst && t.value.wide == nil }

// IsTrue reports whether t is the constant true.
func (t *Term) IsTrue() bool { return t.sort == Bool && t.op == OpConst && t.value.small == 1 }

// IsFalse reports whether t is the constant false.
func (t *Term) IsFalse() bool { return t.sort == Bool && t.isZero() }

// Marked reports whether a variable from [Builder.MarkedVar] occurs in t.
func (t *Term) Marked() bool { return t.marked }

func (t *Term) isZero() bool { return t.op == OpConst && t.value.IsZero() }
func (t *Term) isOne() bool  { return t.op == OpConst && t.value == Uint(1) }

func (t *Term) isAllOnes() bool {
	return t.op == OpConst && t.sort != Int && t.value.Equal(allOnes(t.Width()))
}

// String shows the top few levels of t, for debugging.
func (t *Term) String() string { return t.show(6) }

func (t *Term) show(depth int) string {
	head := ops[t.op].name
	switch {
	case t.op == OpConst:
		return t.value.String()
	case t.op == OpVar:
		return t.fn.name
	case depth == 0:
		return fmt.Sprintf("#%d", t.id)
	case t.op == OpApply:
		head = t.fn.name
	case t.op == OpExtract:
		head = fmt.Sprintf("extract[%d:%d]", int(t.aux)+t.Width()-1, t.aux)
	}
	for _, a := range t.args {
		head += " " + a.show(depth-1)
	}
	return "(" + head + ")"
}

// Func is an uninterpreted function.
type Func struct {
	id     int32
	name   string
	params []Sort
	result Sort
}

// Name returns the name given at declaration. It is for people, and never reaches a solver.
func (f *Func) Name() string { return f.name }

// ID grows in the order in which a Builder declares functions.
func (f *Func) ID() int { return int(f.id) }
