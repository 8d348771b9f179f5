package rvv

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics"
)

// Code is a machine function, with what is known of it before it runs.
type Code struct {
	*mir.Function
	Path    string
	Release mir.Release
	CFG     *ir.Graph
	IndexOf map[int]int // the index of each block, by its number
	Defs    map[mir.Reg]*Definition
	CSRs    CSRUse
	// namesSaved says whether an operand is a callee-saved register: an integer one, and a float one.
	namesSaved [2]bool
	// Reserved lists the register units that hold global variables, which every opaque instruction may read.
	Reserved []int
	// FramePointers lists those of the reserved registers that may become the frame or base pointer.
	FramePointers []mir.Reg
}

// NewCode prepares f, a function of m, to be read as that release of LLVM means it.
func NewCode(m *mir.Module, f *mir.Function, release mir.Release) *Code {
	s := &Code{Function: f, Path: m.Source.Name, Release: release, CFG: f.Graph(), IndexOf: f.BlockIndex()}
	s.Defs, s.CSRs, s.namesSaved = s.findDefinitions(), s.findCSRUse(), s.findNamedSaved()
	return s
}

// Refuse returns the error that says what is unsupported in the function.
func (s *Code) Refuse(format string, args ...any) error { return s.RefuseAt(s.Pos, format, args...) }

// RefuseAt is Refuse for one place in the function.
func (s *Code) RefuseAt(pos ir.Pos, format string, args ...any) error {
	return &semantics.Unsupported{What: fmt.Sprintf(format, args...), Where: semantics.Place{File: s.Path, Pos: pos}}
}

// IgnoresExceptions reports whether in may raise an exception that it tells later passes to ignore.
func (s *Code) IgnoresExceptions(in *mir.Instr) bool {
	if !in.HasFlag("nofpexcept") {
		return false
	}
	if inst, _ := pseudo.Decode(in, s.Release); inst != nil {
		return inst.Is(pseudo.Raises)
	}
	f, ok := parseScalarFloat(in.Opcode)
	return !ok || f.raises()
}

// HasReservedOverlap reports whether the physical operands of a pseudo share
// registers in a way that the V specification reserves.
func (s *Code) HasReservedOverlap(in *mir.Instr) bool {
	inst, fields, _ := DecodeAccessOrPseudo(in, s.Release)
	if inst != nil && readsAtTwoWidths(inst) {
		return true
	}
	if inst == nil || inst.Kind == pseudo.Reduce || len(in.Defs) == 0 {
		return false
	}
	result := in.Defs[0].Reg
	first, size, _ := Physical(result)
	forbidsAny := fields > 0 ||
		slices.Contains([]pseudo.Kind{pseudo.Gather, pseudo.SlideUp, pseudo.Slide1Up, pseudo.Compress, pseudo.Scan}, inst.Kind)
	for i, t := range inst.Sources {
		if !t.InVectorRegister() || !Overlap(result, inst.Args[i].Reg) {
			continue
		}
		from, part, _ := Physical(inst.Args[i].Reg)
		narrows, widens := inst.Width(inst.Result) < inst.Width(t), inst.Width(inst.Result) > inst.Width(t)
		if forbidsAny || narrows && from != first || widens && (inst.SourceGroup(i) < 0 || from+part.Registers != first+size.Registers) {
			return true
		}
	}
	return false
}

// readsAtTwoWidths reports whether a physical register supplies lanes of two widths, where those of a mask have one bit.
func readsAtTwoWidths(inst *pseudo.Inst) bool {
	operands, types := append(slices.Clone(inst.Args), inst.Mask), append(slices.Clone(inst.Sources), pseudo.Mask)
	if inst.Is(pseudo.Accumulates) {
		operands, types = append(operands, inst.Passthru), append(types, inst.Result)
	}
	for i, x := range types {
		for j, y := range types[:i] {
			if x.InVectorRegister() && inst.Width(x) != inst.Width(y) && Overlap(operands[i].Reg, operands[j].Reg) {
				return true
			}
		}
	}
	return false
}

// FixedObjectName names a fixed stack object by all that is declared of it but its number.
func FixedObjectName(object mir.StackObject) string {
	return fmt.Sprintf("%%fixed-stack %d %d %q", object.Offset, object.Size, object.Other)
}

var fixedObject = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%fixed-stack\.\d+`) })

// SymbolName spells a symbol or a memory operand so that it means the same in both functions of a pair.
// Their numbers for a fixed stack object may differ, so that is known by its place and size.
func (s *Code) SymbolName(text string) string {
	const prefix = "%fixed-stack."
	if !strings.Contains(text, prefix) {
		return text
	}
	return fixedObject().ReplaceAllStringFunc(text, func(name string) string {
		id, err := strconv.Atoi(name[len(prefix):])
		for _, object := range s.FixedStack {
			if err == nil && object.ID == id {
				return FixedObjectName(object)
			}
		}
		return name
	})
}
