package llvm

import (
	"math/big"
	"slices"
)

// Attr is an attribute of a function, call, parameter or result. Kind says which other fields count.
type Attr struct {
	Kind     AttrKind
	HasInt2  bool          // whether Int2 was written
	Captures Captures      // captures
	Memory   MemoryEffects // memory
	FPClass  FPClass       // nofpclass
	Int      uint64        // align, alignstack, dereferenceable(_or_null); first argument of allocsize and vscale_range
	Int2     uint64        // second argument of allocsize and vscale_range
	Type     *Type         // byval, byref, sret, inalloca, preallocated, elementtype, range
	Ranges   []Range       // range (one, unsigned, may wrap) and initializes (signed byte offsets)
	Key      string        // a string attribute's key
	Str      string        // its value; the argument of uwtable; the comma-separated words of allockind
}

// Range is the half-open interval from Lo up to Hi.
type Range struct{ Lo, Hi *big.Int }

// Attrs is a flat list of attributes, with groups expanded. Lists may be
// shared, so edit them only through With and Without.
type Attrs []Attr

// Get returns the attribute of a kind, or nil. If it is written twice the last one counts, as in LLVM.
func (as Attrs) Get(kind AttrKind) *Attr {
	for i := len(as) - 1; i >= 0; i-- {
		if as[i].Kind == kind {
			return &as[i]
		}
	}
	return nil
}

// Has reports whether there is an attribute of a kind.
func (as Attrs) Has(kind AttrKind) bool { return as.Get(kind) != nil }

// Lookup returns the value of a string attribute.
func (as Attrs) Lookup(key string) (value string, ok bool) {
	for _, a := range slices.Backward(as) {
		if a.Kind == AttrString && a.Key == key {
			return a.Str, true
		}
	}
	return "", false
}

// With returns a new list in which a replaces any attribute of its kind and key.
func (as Attrs) With(a Attr) Attrs {
	return append(slices.DeleteFunc(slices.Clone(as), func(b Attr) bool { return b.Kind == a.Kind && b.Key == a.Key }), a)
}

// Without returns a new list that lacks the given kinds.
func (as Attrs) Without(kinds ...AttrKind) Attrs {
	return slices.DeleteFunc(slices.Clone(as), func(a Attr) bool { return slices.Contains(kinds, a.Kind) })
}

// ModRef is a set of kinds of access to memory.
type ModRef uint8

// The sets of accesses.
const (
	NoAccess ModRef = iota
	Read
	Write
	ReadWrite
)

var modRefNames = [...]string{"none", "read", "write", "readwrite"}

// String returns the keyword.
func (m ModRef) String() string { return modRefNames[m] }

// MemoryLocation is a class of memory that the memory attribute tells apart.
type MemoryLocation uint8

// The classes of memory.
const (
	OtherMem MemoryLocation = iota
	ArgMem
	InaccessibleMem
	ErrnoMem
	TargetMem0
	TargetMem1
	numMemoryLocations
)

var locationNames = [numMemoryLocations]string{"", "argmem", "inaccessiblemem", "errnomem", "target_mem0", "target_mem1"}

// MemoryEffects gives the accesses allowed to each MemoryLocation, with the default filled in.
type MemoryEffects [numMemoryLocations]ModRef

// CaptureSet is a set of the components of a pointer that may be captured.
type CaptureSet uint8

// The components. CaptureAddress includes CaptureAddressIsNull, and
// CaptureProvenance includes CaptureReadProvenance.
const (
	CaptureNone           CaptureSet = 0
	CaptureAddressIsNull  CaptureSet = 1
	CaptureAddress        CaptureSet = 3
	CaptureReadProvenance CaptureSet = 4
	CaptureProvenance     CaptureSet = 12
	CaptureAll                       = CaptureAddress | CaptureProvenance
)

// Has reports whether s holds all of want.
func (s CaptureSet) Has(want CaptureSet) bool { return s&want == want }

// Captures says what may be captured through the returned value, and what in
// any other way. Without "ret:" the two are equal.
type Captures struct{ Other, Ret CaptureSet }

// FPClass is a set of classes of floating-point values, with the bits of llvm.is.fpclass.
type FPClass uint16

// The classes of floating-point values.
const (
	FPSignalingNaN FPClass = 1 << iota
	FPQuietNaN
	FPNegInf
	FPNegNormal
	FPNegSubnormal
	FPNegZero
	FPPosZero
	FPPosSubnormal
	FPPosNormal
	FPPosInf

	fpAll = FPPosInf<<1 - 1
)

// Equal reports whether two attributes say the same. Their spelling does not show that, since
// two modules may give one name to different types.
func (a Attr) Equal(b Attr) bool {
	return a.Kind == b.Kind && a.Type.Equal(b.Type) && a.String() == b.String()
}
