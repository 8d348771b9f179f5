package mir

import (
	"fmt"
	"strings"
)

// Release is a major version of LLVM. A .mir file does not state its own,
// although the suffix "_B<n>" of an opcode changed its meaning in 20.
type Release int

// The releases whose Machine IR is understood.
const (
	OldestRelease Release = 18
	NewestRelease Release = 22
)

// SetRelease overrides the release that was inferred from the text.
func (m *Module) SetRelease(r Release) error {
	if r < OldestRelease || r > NewestRelease {
		return fmt.Errorf("cannot read the Machine IR of LLVM %d, only of %d to %d", r, OldestRelease, NewestRelease)
	}
	m.Oldest, m.Newest = r, r
	return nil
}

// span is a range of releases. Evidence that contradicts earlier evidence is ignored.
type span struct{ oldest, newest Release }

func (s *span) narrow(oldest, newest Release) {
	if oldest <= s.newest && newest >= s.oldest {
		s.oldest, s.newest = max(s.oldest, oldest), min(s.newest, newest)
	}
}

// inferRelease weighs opcodes before headers, which people edit and omit.
func inferRelease(m *Module) (oldest, newest Release) {
	s := span{OldestRelease, NewestRelease}
	for _, f := range m.Functions {
		for _, b := range f.Blocks {
			for _, in := range b.Instrs {
				s.weigh(f, in)
			}
		}
	}
	for _, f := range m.Functions {
		if f.Header("noPhis") != "" || f.Header("isSSA") != "" {
			s.narrow(20, NewestRelease)
		} else if f.hasOldHeader() {
			s.narrow(OldestRelease, 19)
		}
	}
	return s.oldest, s.newest
}

// hasOldHeader reports whether f has the keys that llc always prints, but not those that it adds from release 20 on.
func (f *Function) hasOldHeader() bool {
	return f.Header("noPhis") == "" && f.Header("isSSA") == "" &&
		f.Header("alignment") != "" && f.Header("frameInfo") != "" && f.Header("machineFunctionInfo") != ""
}

func (s *span) weigh(f *Function, in *Instr) {
	name, vector := strings.CutPrefix(in.Opcode, "PseudoV")
	if !vector {
		return
	}
	switch family, _, _ := strings.Cut(name, "_"); {
	case strings.Contains(name, "_MM_B"):
		s.narrow(20, NewestRelease)
	case strings.Contains(name, "_MM_M"):
		s.narrow(OldestRelease, 19)
	case family != "FADD" && family != "FMUL" && family != "FMADD":
	case strings.Contains(name, "_E"):
		s.narrow(19, NewestRelease)
	default:
		s.narrow(OldestRelease, 18)
	}
	if !strings.Contains(name, "_MASK") && !strings.HasPrefix(name, "MERGE_") {
		return
	}
	var last Reg // the mask is the last vector operand
	for _, a := range in.Explicit() {
		if a.Reg == "$v0" || strings.HasPrefix(string(f.Classes[a.Reg]), "v") {
			last = a.Reg
		}
	}
	if last == "$v0" {
		s.narrow(OldestRelease, 20)
	} else if f.Classes[last] == "vmv0" {
		s.narrow(21, NewestRelease)
	}
}
