package rvv

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

// RegisterSet is the registers of a class, or one physical register.
type RegisterSet struct {
	Shape
	float   bool
	field   int    // the registers in each field of a tuple, or 0
	members uint32 // a bit for each number that a register, or the first of a group, may have
}

// Contains reports whether every register of other is in s.
func (s RegisterSet) Contains(other RegisterSet) bool {
	return s.Shape == other.Shape && s.float == other.float && s.field == other.field && other.members&^s.members == 0
}

const (
	allRegisters = 1<<32 - 1
	compressible = 0xff << 8                  // x8 to x15, or f8 to f15
	jumpable     = allRegisters &^ (1<<6 - 1) // x6 to x31
	temporaries  = 3<<6 | 0xff<<10 | 0xf<<28  // those of them that a callee need not preserve
)

var integerClasses = sync.OnceValue(func() map[mir.Class]uint32 {
	return map[mir.Class]uint32{
		"gpr": allRegisters, "gprnox0": allRegisters &^ 1, "gprnox2": allRegisters &^ (1 << 2), "gprnox0x2": allRegisters &^ (1 | 1<<2),
		"gprnox31": allRegisters &^ (1 << 31), "gprc": compressible, "sr07": 3<<8 | 0x3f<<18,
		"gprjalr": jumpable, "gprjalrnonx7": jumpable &^ (1 << 7), "gprtc": temporaries, "gprtcnonx7": temporaries &^ (1 << 7),
		"gprx1": 1 << 1, "gprx5": 1 << 5, "gprx7": 1 << 7, "gprx1x5": 1<<1 | 1<<5,
	}
})

var tupleClass = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^vrn([2-8])m([124])(?:nov0)?$`) })

// registersOfClass reports false for a class that is not known.
func registersOfClass(class mir.Class) (RegisterSet, bool) {
	if members, ok := integerClasses()[class]; ok {
		return RegisterSet{Shape: Shape{Bits: 64}, members: members}, true
	}
	set := RegisterSet{members: allRegisters}
	if strings.HasSuffix(string(class), "nov0") {
		set.members &^= 1
	} else if class == "vmv0" {
		set.members = 1
	}
	if strings.HasPrefix(string(class), "zzz_vrmf") { // how LLVM 22 names the classes of fractional groups
		class = "vr"
	}
	if group, ok := pseudo.GroupOf(class); ok {
		set.Registers = group.Registers()
		return set, true
	}
	switch class {
	case "fpr32c", "fpr64c":
		set.members = compressible
		fallthrough
	case "fpr16", "fpr32", "fpr64":
		set.float = true
		set.Bits, _ = strconv.Atoi(string(class[3:5]))
		return set, true
	}
	m := tupleClass().FindStringSubmatch(string(class))
	if m == nil {
		return set, false
	}
	set.field = int(m[2][0] - '0')
	set.Registers = int(m[1][0]-'0') * set.field
	return set, set.Registers <= 8
}

// registersOf returns the registers that r, a register of f, may be given.
func registersOf(f *mir.Function, r mir.Reg) (RegisterSet, bool) {
	if r.IsVirtual() {
		return registersOfClass(f.Classes[r])
	}
	unit, size, ok := Physical(r)
	set := RegisterSet{Shape: size, float: FloatUnits <= unit && unit < VectorUnits, members: 1 << (unit % 32)}
	if joints := strings.Count(string(r), "_v"); joints > 0 {
		set.field = size.Registers / (joints + 1)
	}
	return set, ok && unit < RoundingUnit
}

// registersOfOperand is registersOf for an operand, which may name a subregister.
func registersOfOperand(f *mir.Function, o mir.Operand) (RegisterSet, bool) {
	whole, known := registersOf(f, o.Reg)
	if o.Sub == "" {
		return whole, known
	}
	first, registers, ok := parseSubRegister(o.Sub)
	return RegisterSet{Shape: Shape{Registers: registers}, members: whole.members << first}, known && ok
}
