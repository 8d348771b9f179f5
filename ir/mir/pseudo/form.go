// Package pseudo is the table of LLVM's RISC-V vector pseudo-instructions. It
// takes an instruction such as PseudoVFADD_VV_M1_E32_MASK apart into its
// family, its configuration and the roles of its operands, and puts one
// together again. It says nothing about what an instruction computes, or about
// when one may be rewritten.
package pseudo

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Kind says which lanes of its sources a lane of the result is made from.
type Kind uint8

// The kinds of instruction.
const (
	Lanewise   Kind = iota // the same lane of each source
	Merge                  // vmerge: the second source where the mask is set, else the first
	Move                   // vmv.v.*
	Insert                 // vmv.s.x: a scalar into lane 0
	Extract                // vmv.x.s: lane 0 into a scalar
	Reduce                 // all active lanes into lane 0
	Count                  // vcpop.m, vfirst.m: all active lanes into a scalar
	Scan                   // viota, vmsbf, vmsif, vmsof: the active lanes up to this one
	Index                  // vid
	Compress               // vcompress
	SlideUp                // vslideup
	SlideDown              // vslidedown
	Slide1Up               // vslide1up
	Slide1Down             // vslide1down
	Gather                 // vrgather
	Load                   // a base address, then perhaps a stride or indexes
	Store                  // the data, then as for Load
)

// Traits is a set of facts about a form.
type Traits uint16

// The traits.
const (
	Float          Traits = 1 << iota // works on floating-point values
	Raises                            // may set fflags
	RoundsFloat                       // has an frm operand
	RoundsFixed                       // has a vxrm operand
	Accumulates                       // the passthru is also a source
	MaskIsData                        // always has a mask operand, and that disables no lane
	FaultOnlyFirst                    // has a second result: how many lanes were loaded
	Unordered                         // accesses its lanes in any order
	Saturates                         // may set vxsat
	neverMasked
	noPolicy
	namesSEW // the opcode has an _E<sew> suffix
)

// Type is the type of a source or result.
type Type byte

// The types. Vectors of other widths than SEW are told apart by [Inst.Width].
const (
	None      Type = 0
	Vector    Type = 'v'
	Mask      Type = 'm'
	Integer   Type = 'x'
	Scalar    Type = 'f' // a floating-point register
	Immediate Type = 'i'
	wide      Type = 'w'
	half      Type = 'h'
	quarter   Type = 'q'
	eighth    Type = 'o'
	indexes   Type = 'e'
)

// InVectorRegister reports whether t is a mask or a vector of any width.
func (t Type) InVectorRegister() bool { return strings.IndexByte("vmwhqoe", byte(t)) >= 0 }

// Form is a family with one choice of operand types, such as VADD_VX.
type Form struct {
	Name    string // "VADD_VX"
	Family  string // "VADD"
	Kind    Kind
	Result  Type
	Sources []Type

	traits Traits
	eew    int // the width in the name of a load, a store or vrgatherei16
}

// Is reports whether the form has any of the traits.
func (f Form) Is(t Traits) bool { return f.traits&t != 0 }

// Maskable reports whether the form has a _MASK variant.
func (f Form) Maskable() bool { return !f.Is(neverMasked | MaskIsData) }

// Tieable reports whether the form has a _TIED variant, whose passthru is its first source.
func (f Form) Tieable() bool { return f.Result == wide && strings.HasSuffix(f.Name, "_WV") }

// onMasks reports whether the form has no vector but masks, so that it has no SEW of its own.
func (f Form) onMasks() bool {
	return !slices.ContainsFunc(append([]Type{f.Result}, f.Sources...), func(t Type) bool { return t.InVectorRegister() && t != Mask })
}

// Forms returns every form, in the order of the table.
func Forms() []Form {
	var forms []Form
	for _, r := range rows() {
		for name := range strings.FieldsSeq(r.names) {
			widths := []int{0}
			if strings.Contains(name, "#") {
				widths = []int{8, 16, 32, 64}
			} else if strings.HasSuffix(name, "EI16") {
				widths = []int{16}
			}
			for _, eew := range widths {
				for suffix := range strings.FieldsSeq(r.forms) {
					forms = append(forms, r.form(strings.Replace(name, "#", strconv.Itoa(eew), 1), suffix, eew))
				}
			}
		}
	}
	return forms
}

func (r row) form(family, suffix string, eew int) Form {
	f := Form{Name: family + "_" + suffix, Family: family, Kind: r.kind, traits: r.traits, eew: eew}
	result, sources, _ := strings.Cut(r.signature, "=")
	if result != "" {
		f.Result = Type(result[0])
	}
	for _, letter := range []byte(sources) {
		if letter == '*' {
			letter = strings.ToLower(strings.ReplaceAll(suffix, "_", ""))[1]
		}
		f.Sources = append(f.Sources, Type(letter))
	}
	return f
}

var formsByName = sync.OnceValue(func() map[string]Form {
	byName := map[string]Form{}
	for _, f := range Forms() {
		byName[f.Name] = f
	}
	return byName
})

// Lookup returns the form with a name such as "VADD_VX".
func Lookup(name string) (Form, bool) {
	f, ok := formsByName()[name]
	f.Sources = slices.Clone(f.Sources)
	return f, ok
}

// LMUL is the base-2 logarithm of a register group's size: -3 is MF8 and 3 is M8.
type LMUL int

func (l LMUL) String() string {
	if l < 0 {
		return "MF" + strconv.Itoa(1<<-l)
	}
	return "M" + strconv.Itoa(1<<l)
}

// Registers returns how many registers the group takes.
func (l LMUL) Registers() int { return 1 << max(l, 0) }
