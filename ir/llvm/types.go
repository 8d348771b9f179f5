package llvm

import "slices"

// TypeKind tells the families of types apart.
type TypeKind uint8

// The kinds of types.
const (
	TypeVoid TypeKind = iota
	TypeInt
	TypeHalf
	TypeBFloat
	TypeFloat
	TypeDouble
	TypeX86FP80
	TypeFP128
	TypePPCFP128
	TypePointer
	TypeVector
	TypeArray
	TypeStruct
	TypeFunc
	TypeLabel
	TypeMetadata
	TypeToken
	TypeX86MMX
	TypeX86AMX
	TypeTarget
	numTypeKinds
)

// typeTable gives the keyword and the width of each kind that has one.
var typeTable = [numTypeKinds]struct {
	name string
	bits int
}{
	TypeVoid: {"void", 0}, TypeHalf: {"half", 16}, TypeBFloat: {"bfloat", 16}, TypeFloat: {"float", 32},
	TypeDouble: {"double", 64}, TypeX86FP80: {"x86_fp80", 80}, TypeFP128: {"fp128", 128},
	TypePPCFP128: {"ppc_fp128", 128}, TypeLabel: {"label", 0}, TypeMetadata: {"metadata", 0},
	TypeToken: {"token", 0}, TypeX86MMX: {"x86_mmx", 64}, TypeX86AMX: {"x86_amx", 8192},
}

// Type is an LLVM type. Types are immutable; compare them with Equal.
type Type struct {
	Kind      TypeKind
	Scalable  bool     // a vector of vscale times Len lanes
	Packed    bool     // a struct without padding
	Opaque    bool     // a named struct without a body
	Variadic  bool     // a function that ends in "..."
	numbered  bool     // a named struct whose Name is a number, as in %0
	AddrSpace uint32   // of a pointer
	Bits      int      // width of an integer or floating-point type
	Len       uint64   // of a vector or an array
	Elem      *Type    // element of a vector or an array, result of a function, pointee of a typed pointer
	Fields    []*Type  // of a struct; parameters of a function or a target type
	Ints      []uint64 // integer parameters of a target type
	Name      string   // of a named struct or a target type

	spelled extent // of the type's text, in which a named struct is one word
	large   bool   // whether the type has very many parts once its named structs are written out
}

// BasicType returns the type of a kind that takes no parameters, such as TypeVoid or TypeFloat.
func BasicType(kind TypeKind) *Type { return &Type{Kind: kind, Bits: typeTable[kind].bits} }

// IntType returns the integer type of a width.
func IntType(bits int) *Type { return &Type{Kind: TypeInt, Bits: bits} }

// PointerType returns the opaque pointer type of an address space.
func PointerType(addrSpace uint32) *Type { return &Type{Kind: TypePointer, AddrSpace: addrSpace} }

// IsVoid reports whether t is void.
func (t *Type) IsVoid() bool { return t.Kind == TypeVoid }

// IsInt reports whether t is a scalar integer type.
func (t *Type) IsInt() bool { return t.Kind == TypeInt }

// IsFloat reports whether t is a scalar floating-point type of any format.
func (t *Type) IsFloat() bool { return t.Kind >= TypeHalf && t.Kind <= TypePPCFP128 }

// IsPointer reports whether t is a scalar pointer type.
func (t *Type) IsPointer() bool { return t.Kind == TypePointer }

// IsVector reports whether t is a fixed or scalable vector type.
func (t *Type) IsVector() bool { return t.Kind == TypeVector }

// IsAggregate reports whether t is an array or a struct.
func (t *Type) IsAggregate() bool { return t.Kind == TypeArray || t.Kind == TypeStruct }

// Scalar returns the lane type of a vector, and any other type itself.
func (t *Type) Scalar() *Type {
	if t.IsVector() {
		return t.Elem
	}
	return t
}

// NumMembers returns how many members a struct, array or vector has, and 0 for other types.
func (t *Type) NumMembers() uint64 {
	if t.Kind == TypeStruct {
		return uint64(len(t.Fields))
	}
	return t.Len
}

// Member returns the type of member i of a struct, array or vector.
func (t *Type) Member(i uint64) *Type {
	if t.Kind == TypeStruct {
		return t.Fields[i]
	}
	return t.Elem
}

// Contains reports whether t, or a member of it at any depth, satisfies want.
// Named structs can make a type exponentially larger than its text, so prefer
// this to a walk of your own.
func (t *Type) Contains(want func(*Type) bool) bool { return t.contains(want, memoFor[*Type, bool](t)) }

// memoFor returns a table for the results of a walk over t, or nil if the walk is short without one.
func memoFor[K comparable, V any](t *Type) map[K]V {
	if t.large {
		return map[K]V{}
	}
	return nil
}

func (t *Type) contains(want func(*Type) bool, seen map[*Type]bool) bool {
	if seen[t] {
		return false
	}
	if seen != nil {
		seen[t] = true
	}
	switch {
	case want(t):
		return true
	case t.Kind == TypeStruct:
		return slices.ContainsFunc(t.Fields, func(f *Type) bool { return f.contains(want, seen) })
	}
	return (t.Kind == TypeArray || t.IsVector()) && t.Elem.contains(want, seen)
}

// Sized reports whether values of t can lie in memory.
func (t *Type) Sized() bool {
	return !t.Contains(func(t *Type) bool {
		k := t.Kind
		return t.Opaque || k == TypeVoid || k == TypeFunc || k == TypeLabel || k == TypeMetadata || k == TypeToken
	})
}

// HasScalable reports whether t is or holds a scalable vector.
func (t *Type) HasScalable() bool { return t.Contains(func(t *Type) bool { return t.Scalable }) }

// Equal reports whether two types, possibly of different modules, have the same
// structure. The names of structs with a body and the pointees of typed pointers
// do not count.
func (t *Type) Equal(u *Type) bool {
	return t == u || t != nil && t.matches(u, false, memoFor[[2]*Type, bool](t))
}

// identical is Equal as LLVM has it within a module, where names tell structs apart.
func (t *Type) identical(u *Type) bool { return t == u || t.matches(u, true, nil) }

func (t *Type) matches(u *Type, byName bool, seen map[[2]*Type]bool) bool {
	switch {
	case t == u || seen[[2]*Type{t, u}]:
		return true
	case t == nil || u == nil || t.Kind != u.Kind:
		return false
	case t.Kind == TypePointer:
		return t.AddrSpace == u.AddrSpace
	case t.Kind == TypeStruct && byName && (t.Name != "" || u.Name != ""):
		return false
	case (t.Opaque || t.Kind == TypeTarget) && t.Name != u.Name:
		return false
	case seen != nil:
		seen[[2]*Type{t, u}] = true // if they differ, the whole comparison ends
	}
	return t.Bits == u.Bits && t.Len == u.Len && t.Scalable == u.Scalable && t.Packed == u.Packed &&
		t.Opaque == u.Opaque && t.Variadic == u.Variadic && t.Elem.matches(u.Elem, byName, seen) && slices.Equal(t.Ints, u.Ints) &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b *Type) bool { return a.matches(b, byName, seen) })
}

// memberAt returns the type that the indices of an extractvalue or insertvalue select, or nil.
func (t *Type) memberAt(indices []uint32) *Type {
	for _, i := range indices {
		if !t.IsAggregate() || uint64(i) >= t.NumMembers() {
			return nil
		}
		t = t.Member(uint64(i))
	}
	return t
}

// pointee returns the type that a getelementptr points to, or nil if its indices select none.
func (in *Instr) pointee() *Type {
	t := in.ElemType
	for _, index := range in.Args[min(2, len(in.Args)):] {
		i, constant := FieldIndex(index)
		switch {
		case t.Kind == TypeArray || t.IsVector():
			t = t.Elem
		case t.Kind == TypeStruct && constant && i < len(t.Fields):
			t = t.Fields[i]
		default:
			return nil
		}
	}
	return t
}

// FieldIndex reads the index with which a getelementptr selects a field of a
// struct: a constant i32, or a vector whose lanes are all that constant.
func FieldIndex(v Value) (index int, ok bool) {
	c, ok := v.(*Const)
	if !ok {
		return 0, false
	}
	if c.Typ.IsVector() {
		index, ok = FieldIndex(c.Member(0))
		for _, lane := range c.Args {
			i, constant := FieldIndex(lane)
			ok = ok && constant && i == index
		}
		return index, ok
	}
	if c.Kind != ConstInt || c.Typ.Bits != 32 || c.Int.Bit(31) != 0 {
		return 0, false
	}
	return int(c.Int.Int64()), true
}
