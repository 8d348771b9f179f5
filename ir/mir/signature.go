package mir

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// Signature is what the embedded IR says about a machine function, in terms of
// RV64 registers. Without IR nothing is known but that VLEN is at least 128.
type Signature struct {
	// MinVLEN and MaxVLEN bound the bits in a vector register.
	MinVLEN, MaxVLEN int
	// Extended lists the arguments that arrive sign- or zero-extended.
	Extended []Extension
	// Unplaced lists the other such arguments, whose registers are not known.
	Unplaced []Extension
	// Callees gives, by name, the functions called that return an extended integer.
	Callees map[string]Extension
	// Declared is set if the IR has the function at all.
	Declared bool
	// Typed is set if the IR gives the function a return type other than void.
	Typed bool
	// Returns has an entry for each part of the return type.
	Returns []Returned
	// DefaultRounding is set if the function is not strictfp, and so may count on the default rounding mode.
	DefaultRounding bool
	// HasNoAlias is set if a parameter is noalias.
	HasNoAlias bool
	// Features lists the target features that are turned on, as in "zba", and Disabled those that are turned off.
	Features, Disabled []string
	// CallConv is the calling convention, or "" for that of C.
	CallConv llvm.CallConv
	// Interrupt is set for an interrupt handler, which must keep every register.
	Interrupt bool
	// FramePointer is set if an attribute asks for a frame pointer, or keeps its register free for one.
	FramePointer bool
}

// Extension says that a register holds an integer of Bits bits, extended to 64.
type Extension struct {
	Reg    Reg
	Bits   int
	Signed bool
}

// Returned says how much of a returned register the caller may rely on.
type Returned struct {
	Bits     int  // of a scalar or of each lane
	Lanes    int  // 0 for a scalar
	Scalable bool // there are Lanes lanes for every 64 bits of VLEN
}

const (
	leastVLEN    = 32
	defaultVLEN  = 128
	greatestVLEN = 65536
)

// CapsVLEN reports whether an attribute rules out the greatest VLEN.
func (s Signature) CapsVLEN() bool { return s.MaxVLEN < greatestVLEN }

// Triple returns the target that the embedded IR names, or "".
func (m *Module) Triple() string {
	if m.IR == nil {
		return ""
	}
	return m.IR.Triple
}

// IsRV64 reports whether the module is for little-endian 64-bit RISC-V, which is assumed if it names no target.
func (m *Module) IsRV64() bool {
	architecture, _, _ := strings.Cut(m.Triple(), "-")
	return architecture == "" || architecture == "riscv64"
}

// Signature returns what is known about f, a function of m.
func (m *Module) Signature(f *Function) Signature {
	s := Signature{MinVLEN: defaultVLEN, MaxVLEN: greatestVLEN}
	decl := m.declaration(f)
	if decl == nil {
		return s
	}
	list, _ := decl.Attrs.Lookup("target-features")
	s.Features, s.Disabled = splitFeatures(list)
	s.boundVLEN(decl.Attrs)
	s.CallConv = decl.CallConv
	_, s.Interrupt = decl.Attrs.Lookup("interrupt")
	frames, _ := decl.Attrs.Lookup("frame-pointer")
	s.FramePointer = frames != "" && frames != "none"
	s.Declared, s.DefaultRounding = true, !decl.Attrs.Has(llvm.AttrStrictFP)
	s.HasNoAlias = slices.ContainsFunc(decl.Params, func(p *llvm.Param) bool { return p.Attrs.Has(llvm.AttrNoAlias) })
	s.Returns = returned(decl.Sig.Elem, decl.RetAttrs.Has(llvm.AttrSignExt) || decl.RetAttrs.Has(llvm.AttrZeroExt), 0)
	registers := 8
	if slices.Contains(s.Features, "e") || m.hasEmbeddedABI() {
		registers = 6
	}
	s.placeArguments(decl, f, registers)
	s.Typed, s.Callees = !decl.Sig.Elem.IsVoid(), m.extendingCallees(f)
	return s
}

// splitFeatures reads a list such as "+m,+v,-m", in which the last mention of a feature counts.
func splitFeatures(list string) (on, off []string) {
	for feature := range strings.SplitSeq(list, ",") {
		if name, ok := strings.CutPrefix(feature, "+"); ok {
			on, off = append(on, name), slices.DeleteFunc(off, func(other string) bool { return other == name })
		} else if name, ok := strings.CutPrefix(feature, "-"); ok {
			off, on = append(off, name), slices.DeleteFunc(on, func(other string) bool { return other == name })
		}
	}
	return on, off
}

func (m *Module) extendingCallees(f *Function) map[string]Extension {
	var callees map[string]Extension
	for _, b := range f.Blocks {
		for _, in := range b.Instrs {
			name := in.Callee()
			if name == "" || m.IR.Func(name) == nil {
				continue
			}
			decl := m.IR.Func(name)
			t, signed := decl.Sig.Elem, decl.RetAttrs.Has(llvm.AttrSignExt)
			if t.IsInt() && t.Bits < 64 && (signed || decl.RetAttrs.Has(llvm.AttrZeroExt)) {
				if callees == nil {
					callees = map[string]Extension{}
				}
				callees[name] = Extension{"$x10", t.Bits, signed}
			}
		}
	}
	return callees
}

// The attributes by which a file records the options of llc that bound VLEN, and that override vscale_range.
const (
	MinVLENOption = "riscv-v-vector-bits-min"
	MaxVLENOption = "riscv-v-vector-bits-max"
)

// vlenOf returns the least VLEN that a feature implies, or 0.
func vlenOf(feature string) int {
	switch digits, isLength := strings.CutPrefix(feature, "zvl"); {
	case isLength:
		return number(strings.TrimSuffix(digits, "b"))
	case feature == "v":
		return defaultVLEN
	case slices.Contains(strings.Fields("zve64x zve64f zve64d zvbc zvknhb zvkn zvknc zvkng zvksc"), feature): // they need lanes of 64 bits
		return 64
	case strings.HasPrefix(feature, "zv"): // each of them implies zve32x
		return leastVLEN
	}
	return 0
}

func (s *Signature) boundVLEN(attrs llvm.Attrs) {
	least := 0
	for _, feature := range s.Features {
		least = max(least, vlenOf(feature))
	}
	// To turn a length off is to turn off the features that imply it.
	for _, feature := range s.Disabled {
		if strings.HasPrefix(feature, "zvl") {
			least = min(least, vlenOf(feature)/2)
		}
	}
	var lower, upper int // 0 where nothing is said
	if a := attrs.Get(llvm.AttrVScaleRange); a != nil && a.Int > 0 {
		lower = int(min(a.Int, greatestVLEN)) * 64
		upper = lower
		if a.HasInt2 {
			upper = int(min(a.Int2, greatestVLEN)) * 64
		}
	}
	if bits, ok := attrs.Lookup(MinVLENOption); ok {
		lower = number(bits)
	}
	if bits, ok := attrs.Lookup(MaxVLENOption); ok {
		upper = number(bits)
	}
	if upper != 0 {
		s.MaxVLEN = powerOfTwo(upper)
	}
	least = max(least, lower)
	if least != 0 {
		s.MinVLEN = powerOfTwo(least)
	}
	s.MaxVLEN = max(s.MaxVLEN, s.MinVLEN)
}

func powerOfTwo(vlen int) int {
	return 1 << (bits.Len(uint(min(max(vlen, leastVLEN), greatestVLEN))) - 1)
}

// maxReturned is more parts than registers can return.
const maxReturned = 32

// returned flattens a type. It gives nil for one that is split or passed in memory.
func returned(t *llvm.Type, extended bool, depth int) []Returned {
	switch lane := t.Scalar(); {
	case t.IsAggregate() && t.NumMembers() <= maxReturned && depth < 2:
		var parts []Returned
		for i := range t.NumMembers() {
			member := returned(t.Member(i), false, depth+1)
			if member == nil {
				return nil
			}
			parts = append(parts, member...)
		}
		return parts
	case t.Name == "riscv.vector.tuple" && len(t.Fields) == 1 && len(t.Ints) == 1 && t.Fields[0].Len >= 8 && t.Fields[0].Len <= 64 && t.Ints[0] <= 8:
		return []Returned{{8, int(t.Fields[0].Len * t.Ints[0]), true}} // its fields fill their registers
	case t.IsInt() && 64 < t.Bits && t.Bits <= 128 && depth == 0 && !extended:
		return []Returned{{Bits: 64}, {Bits: t.Bits - 64}}
	case !lane.IsPointer() && (lane.Bits == 0 || lane.Bits > 64) || t.Len > greatestVLEN:
		return nil
	case lane.IsPointer() || extended:
		return []Returned{{64, int(t.Len), t.Scalable}}
	case t.IsVector() && lane.Bits != 1 && (lane.Bits < 8 || bits.OnesCount(uint(lane.Bits)) != 1):
		return nil
	default:
		return []Returned{{lane.Bits, int(t.Len), t.Scalable}}
	}
}

// placeArguments follows the calling convention as far as it is sure which
// integer register comes next, where it has that many for arguments.
func (s *Signature) placeArguments(decl *llvm.Function, f *Function, registers int) {
	hidden, sure := f.hasResultPointer(decl.Sig.Elem)
	sure = sure && (decl.CallConv == "" || decl.CallConv == "fastcc" || decl.CallConv == "riscv_vector_cc")
	var integers, floats int
	if hidden {
		integers++
	}
	var vectors uint32 // a bit for each register that is taken
	for _, p := range decl.Params {
		t := p.Typ
		if signed := p.Attrs.Has(llvm.AttrSignExt); t.IsInt() && t.Bits < 64 && (signed || p.Attrs.Has(llvm.AttrZeroExt)) {
			if sure && integers < registers {
				s.Extended = append(s.Extended, Extension{Reg("$x" + strconv.Itoa(10+integers)), t.Bits, signed})
			} else if !sure {
				s.Unplaced = append(s.Unplaced, Extension{Bits: t.Bits, Signed: signed})
			}
		}
		switch {
		case p.Attrs.Has(llvm.AttrNest):
			sure = false
		case t.IsPointer() || t.IsInt() && t.Bits <= 64:
			integers++
		case t.IsInt() && t.Bits <= 128:
			integers += 2
		case t.IsFloat() && floats < 8 && t.Bits <= f.floatArgumentBits():
			floats++
		case t.IsVector() && t.Scalable && t.Elem.Bits == 1 && t.Len <= 64 && vectors&1 == 0:
			vectors |= 1
		case !t.IsVector() || !t.Scalable || !takeGroup(&vectors, groupSize(t)):
			sure = false
		}
	}
}

// hasResultPointer reports whether the caller passes the address of the result
// ahead of the arguments, and whether that is known. Beyond scalars and single
// register groups it depends on options that the file does not show, but a
// return then lists registers only if the result is in them.
func (f *Function) hasResultPointer(result *llvm.Type) (hidden, known bool) {
	switch {
	case result.IsInt() || result.IsFloat():
		return result.Bits > 128, true
	case result.IsVoid() || result.IsPointer() || result.IsVector() && result.Scalable && groupSize(result) <= 8:
		return false, true
	}
	for in := range f.Instrs() {
		if in.Opcode == "PseudoRET" {
			lists := slices.ContainsFunc(in.Args, Operand.IsUse)
			return !lists, lists || !isEmpty(result)
		}
	}
	return false, false
}

// isEmpty reports whether a type has no scalar in it.
func isEmpty(t *llvm.Type) bool {
	if !t.IsAggregate() {
		return false
	}
	for i := range min(t.NumMembers(), maxReturned) {
		if !isEmpty(t.Member(i)) {
			return false
		}
	}
	return true
}

// groupSize returns how many registers a scalable vector takes.
func groupSize(t *llvm.Type) int {
	laneBits := max(t.Scalar().Bits, 8) // a mask is split like a vector of bytes
	if t.Scalar().IsPointer() {
		laneBits = 64
	} else if t.Scalar().Bits == 1 && t.Len <= 64 {
		return 1
	}
	return 1 << bits.Len(uint(max(int(min(t.Len, greatestVLEN))*laneBits-1, 0)/64))
}

// takeGroup marks the first free aligned group among v8 to v23.
func takeGroup(taken *uint32, size int) bool {
	for at := 8; size <= 8 && at+size <= 24; at += size {
		if group := uint32(1<<size-1) << at; *taken&group == 0 {
			*taken |= group
			return true
		}
	}
	return false
}

// floatArgumentBits returns the widest float that is seen to arrive in a float
// register, since the file need not name its ABI.
func (f *Function) floatArgumentBits() int {
	widest := 0
	for n := 10; n < 18; n++ {
		for suffix, width := range map[string]int{"_f'": 32, "_d'": 64} {
			if strings.Contains(f.Header("liveins"), "$f"+strconv.Itoa(n)+suffix) {
				widest = max(widest, width)
			}
		}
	}
	return widest
}
