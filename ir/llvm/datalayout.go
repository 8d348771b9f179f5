package llvm

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// DataLayout says how types lie in memory. It is immutable.
//
// Sizes are those for vscale = 1, are 0 for types that are not sized and for
// target types, and stop at math.MaxUint64.
type DataLayout struct {
	Text             string // as in the module; empty for the defaults
	BigEndian        bool
	Unknown          bool // the module leaves its layout to a triple whose layout is not known here
	allocaAddrSpace  uint32
	programAddrSpace uint32
	globalAddrSpace  uint32

	ints, floats, vectors map[uint64]alignment // by width in bits
	aggregate             alignment
	pointers              map[uint32]pointerSpec
	nonIntegral           map[uint32]bool
}

// alignment is in bytes.
type alignment struct{ abi, preferred uint64 }

type pointerSpec struct {
	bits, indexBits    int
	align              alignment
	unstable, external bool
}

func defaultLayout() *DataLayout {
	return &DataLayout{
		ints:        map[uint64]alignment{8: {1, 1}, 16: {2, 2}, 32: {4, 4}, 64: {4, 8}},
		floats:      map[uint64]alignment{16: {2, 2}, 32: {4, 4}, 64: {8, 8}, 128: {16, 16}},
		vectors:     map[uint64]alignment{64: {8, 8}, 128: {16, 16}},
		aggregate:   alignment{1, 8},
		pointers:    map[uint32]pointerSpec{0: {bits: 64, indexBits: 64, align: alignment{8, 8}}},
		nonIntegral: map[uint32]bool{},
	}
}

// ParseDataLayout reads the string of "target datalayout". What it leaves out has LLVM's default.
func ParseDataLayout(text string) (*DataLayout, error) {
	dl := defaultLayout()
	dl.Text = text
	if text == "" {
		return dl, nil
	}
	for spec := range strings.SplitSeq(text, "-") {
		if !dl.apply(spec) {
			return nil, fmt.Errorf("malformed specification %q in the data layout", spec)
		}
	}
	return dl, nil
}

// impliedLayout returns the layout that LLVM's tools give a module which states only a triple.
func impliedLayout(triple string) *DataLayout {
	const mixedPointers = "p270:32:32-p271:32:32-p272:64:64-"
	arch, _, _ := strings.Cut(triple, "-")
	dl, specs := defaultLayout(), ""
	switch {
	case triple == "":
	case strings.HasSuffix(triple, "32"): // an ABI with narrow pointers, such as gnux32
		dl.Unknown = true
	case arch == "x86_64":
		specs = mixedPointers + "i64:64-i128:128-f80:128"
	case arch == "aarch64" || arch == "arm64":
		specs = mixedPointers + "i64:64-i128:128"
	case arch == "riscv64":
		specs = "i64:64-i128:128"
	default:
		dl.Unknown = true
	}
	for spec := range strings.FieldsFuncSeq(specs, func(r rune) bool { return r == '-' }) {
		dl.apply(spec)
	}
	return dl
}

// layoutNumbers reads numbers separated by colons. The first may be left out, and is then 0.
func layoutNumbers(text string) (numbers []uint64) {
	for i, field := range strings.Split(text, ":") {
		n, err := strconv.ParseUint(field, 10, 24)
		if err != nil && (i > 0 || field != "") {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

// layoutAlignment reads an ABI alignment and an optional preferred one, both in bits.
func layoutAlignment(n []uint64) (alignment, bool) {
	if len(n) == 0 || len(n) > 2 {
		return alignment{}, false
	}
	abi, preferred := n[0], n[len(n)-1]
	ok := abi%8 == 0 && abi&(abi-1) == 0 && preferred&(preferred-1) == 0 && preferred >= abi
	return alignment{max(abi/8, 1), max(preferred/8, 1)}, ok
}

func (dl *DataLayout) apply(spec string) bool {
	switch {
	case spec == "":
		return false
	case spec == "e" || spec == "E":
		dl.BigEndian = spec == "E"
		return true
	case strings.HasPrefix(spec, "ni:"):
		spaces := layoutNumbers(spec[3:])
		for _, as := range spaces {
			dl.nonIntegral[uint32(as)] = true
		}
		return spaces != nil && !dl.nonIntegral[0]
	case spec[0] == 'p':
		return dl.applyPointer(spec[1:])
	case strings.IndexByte("mnSFs", spec[0]) >= 0:
		return true // mangling, native widths, stack and code alignment: none bears on types
	}
	n := layoutNumbers(spec[1:])
	if n == nil {
		return false
	}
	if space := dl.namedAddrSpace(spec[:1]); space != nil {
		*space = uint32(n[0])
		return len(n) == 1
	}
	align, ok := layoutAlignment(n[1:])
	switch spec[0] {
	case 'i':
		dl.ints[n[0]] = align
	case 'f':
		dl.floats[n[0]] = align
	case 'v':
		dl.vectors[n[0]] = align
	case 'a':
		dl.aggregate = align
	default:
		return false
	}
	return ok
}

func (dl *DataLayout) namedAddrSpace(letter string) *uint32 {
	switch letter {
	case "A":
		return &dl.allocaAddrSpace
	case "P":
		return &dl.programAddrSpace
	case "G":
		return &dl.globalAddrSpace
	}
	return nil
}

func (dl *DataLayout) applyPointer(spec string) bool {
	rest := strings.TrimLeft(spec, "ue")
	flags := spec[:len(spec)-len(rest)]
	n := layoutNumbers(rest)
	if len(n) < 3 || len(n) > 5 {
		return false
	}
	align, ok := layoutAlignment(n[2:min(len(n), 4)])
	p := pointerSpec{int(n[1]), int(n[1]), align, strings.Contains(flags, "u"), strings.Contains(flags, "e")}
	if len(n) == 5 {
		p.indexBits = int(n[4])
	}
	dl.pointers[uint32(n[0])] = p
	return ok && p.indexBits > 0 && p.indexBits <= p.bits && p.bits <= maxIntBits
}

func (dl *DataLayout) pointer(addrSpace uint32) pointerSpec {
	if p, ok := dl.pointers[addrSpace]; ok {
		return p
	}
	return dl.pointers[0]
}

// PointerBits returns the width of a pointer.
func (dl *DataLayout) PointerBits(addrSpace uint32) int { return dl.pointer(addrSpace).bits }

// IndexBits returns the width of a pointer's address, and of the offsets added to it.
func (dl *DataLayout) IndexBits(addrSpace uint32) int { return dl.pointer(addrSpace).indexBits }

// Unstable reports whether the bits of a pointer may change over time ("ni" or "pu").
func (dl *DataLayout) Unstable(addrSpace uint32) bool {
	return dl.nonIntegral[addrSpace] || dl.pointer(addrSpace).unstable
}

// HasExternalState reports whether a pointer has state outside its bits ("pe").
func (dl *DataLayout) HasExternalState(addrSpace uint32) bool { return dl.pointer(addrSpace).external }

// AnyExternalState reports whether the pointers of some address space have state outside their bits.
func (dl *DataLayout) AnyExternalState() bool {
	for _, p := range dl.pointers {
		if p.external {
			return true
		}
	}
	return false
}

// NonIntegral reports whether pointers are unstable or have external state.
// Pointers that are merely wider than their index do not count.
func (dl *DataLayout) NonIntegral(addrSpace uint32) bool {
	return dl.Unstable(addrSpace) || dl.HasExternalState(addrSpace)
}

func saturatingMul(a, b uint64) uint64 {
	if hi, lo := bits.Mul64(a, b); hi == 0 {
		return lo
	}
	return math.MaxUint64
}

func saturatingAdd(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

func alignUp(n, align uint64) uint64 { return saturatingAdd(n, -n&(align-1)) }

// SizeInBits returns the number of bits in a value of type t, padding inside aggregates included.
func (dl *DataLayout) SizeInBits(t *Type) uint64 {
	switch t.Kind {
	case TypePointer:
		return uint64(dl.PointerBits(t.AddrSpace))
	case TypeVector:
		return t.Len * dl.SizeInBits(t.Elem)
	case TypeArray, TypeStruct:
		return saturatingMul(dl.StoreSize(t), 8)
	}
	return uint64(t.Bits)
}

// StoreSize returns how many bytes a store of type t may overwrite.
func (dl *DataLayout) StoreSize(t *Type) uint64 {
	size, _ := dl.measure(t, memoFor[*Type, measures](t))
	return size
}

// AllocSize returns the distance in bytes between elements of an array of t.
func (dl *DataLayout) AllocSize(t *Type) uint64 {
	size, align := dl.measure(t, memoFor[*Type, measures](t))
	return alignUp(size, align.abi)
}

// ABIAlign returns the alignment in bytes that the ABI requires of t.
func (dl *DataLayout) ABIAlign(t *Type) uint64 {
	_, align := dl.measure(t, memoFor[*Type, measures](t))
	return align.abi
}

// PreferredAlign returns the alignment in bytes that objects of type t get by default.
func (dl *DataLayout) PreferredAlign(t *Type) uint64 {
	_, align := dl.measure(t, memoFor[*Type, measures](t))
	return align.preferred
}

// FieldOffset returns the offset in bytes of field i of a struct.
func (dl *DataLayout) FieldOffset(t *Type, i int) uint64 {
	offset, _ := dl.pack(t.Fields[:i], t.Packed, memoFor[*Type, measures](t))
	if t.Packed {
		return offset
	}
	return alignUp(offset, dl.ABIAlign(t.Fields[i]))
}

// AccessAlign returns the alignment of an alloca, load, store, cmpxchg or
// atomicrmw: the one written, or else the one that LLVM fills in.
func (dl *DataLayout) AccessAlign(in *Instr) uint64 {
	switch {
	case in.Align != 0:
		return in.Align
	case in.Op == OpAlloca:
		return dl.PreferredAlign(in.ElemType)
	case in.Op == OpLoad:
		return dl.ABIAlign(in.Typ)
	case in.Op == OpStore:
		return dl.ABIAlign(in.Args[0].Type())
	}
	return dl.StoreSize(in.Args[1].Type())
}

// pack returns where the last of the fields ends, and the largest alignment among them.
func (dl *DataLayout) pack(fields []*Type, packed bool, known map[*Type]measures) (end, largest uint64) {
	largest = 1
	for _, f := range fields {
		size, align := dl.measure(f, known)
		if !packed {
			end, largest = alignUp(end, align.abi), max(largest, align.abi)
		}
		end = saturatingAdd(end, alignUp(size, align.abi))
	}
	return end, largest
}

type measures struct {
	size  uint64
	align alignment
}

// measure returns the store size and the alignment of t.
func (dl *DataLayout) measure(t *Type, known map[*Type]measures) (uint64, alignment) {
	if m, ok := known[t]; ok {
		return m.size, m.align
	}
	switch t.Kind {
	case TypeArray:
		size, align := dl.measure(t.Elem, known)
		return saturatingMul(t.Len, alignUp(size, align.abi)), align
	case TypeStruct:
		end, largest := dl.pack(t.Fields, t.Packed, known)
		align := alignment{max(largest, dl.aggregate.abi), max(largest, dl.aggregate.preferred)}
		if t.Packed {
			align.abi = 1
		}
		if known != nil {
			known[t] = measures{alignUp(end, largest), align}
		}
		return alignUp(end, largest), align
	}
	return dl.measurePrimitive(t)
}

func (dl *DataLayout) measurePrimitive(t *Type) (uint64, alignment) {
	width := dl.SizeInBits(t)
	size := (width + 7) / 8
	table := dl.vectors
	switch {
	case t.IsInt():
		return size, dl.intAlign(width)
	case t.IsPointer():
		return size, dl.pointer(t.AddrSpace).align
	case t.Kind == TypeX86AMX:
		return size, alignment{64, 64}
	case t.IsFloat():
		table = dl.floats
	}
	if align, ok := table[width]; ok {
		return size, align
	}
	natural := uint64(1) << bits.Len64(max(size, 1)-1)
	return size, alignment{natural, natural}
}

// intAlign uses the narrowest listed integer that is wide enough, or else the widest.
func (dl *DataLayout) intAlign(width uint64) alignment {
	if align, ok := dl.ints[width]; ok {
		return align
	}
	best, widest := uint64(math.MaxUint64), uint64(0)
	for w := range dl.ints {
		widest = max(widest, w)
		if w >= width {
			best = min(best, w)
		}
	}
	return dl.ints[min(best, widest)]
}
