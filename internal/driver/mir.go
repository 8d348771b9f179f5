package driver

import (
	"regexp"
	"strings"
	"sync"
)

const machineOpener = "# Machine code for function "

// mirSteps follows functions through the dumps of the code generator.
type mirSteps struct {
	*sink
	ir       *llvmSteps
	function string
	current  dump
}

// machineBlocks returns a dump from its first block on, which leaves out the properties.
func machineBlocks(text string) string { return text[max(strings.Index(text, "bb."), 0):] }

func (s *mirSteps) add(d dump) {
	header, _, _ := strings.Cut(strings.TrimPrefix(d.text, machineOpener), "\n")
	name := header[:max(strings.LastIndex(header, ": "), 0)]
	before, sameFunction := s.current, s.function == name
	s.function, s.current = name, d
	// The first dump follows instruction selection, which has no Machine IR before it.
	if !sameFunction || d.when != afterPass || !strings.Contains(before.text, "\nbb.") && !strings.Contains(before.text, "\tbb.") ||
		machineCode(before.text) == machineCode(d.text) {
		return
	}
	switch module := s.ir.current; {
	case module != nil && !strings.Contains(module.text, "\ntarget triple = \"riscv64"),
		module == nil && !strings.Contains(d.text, " Pseudo"):
		s.skip(d.pass, "steps in the Machine IR of a target other than riscv64")
	case !inSSA(before.text) || !inSSA(d.text):
		s.skip(d.pass, "steps in Machine IR that is no longer in SSA form")
	case module == nil:
		s.skip(d.pass, "steps in Machine IR for which the log has no LLVM IR (-print-isel-input)")
	default:
		s.pair(d.pass, name, s.snapshot(before, asMIR(module.text, name, before.text)), s.snapshot(d, asMIR(module.text, name, d.text)))
	}
}

func inSSA(text string) bool {
	header, _, _ := strings.Cut(text, "\n")
	return strings.Contains(header[strings.LastIndex(header, ":")+1:], "IsSSA")
}

var (
	slotIndex = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(\d+B)?\t`) })
	liveness  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(killed|dead) `) })
	liveIn    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\$\w+)(?: in (%\w+))?`) })
	// Dumps spell these out, and .mir files leave them to be inferred or spell them otherwise.
	remark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(tied-def \d+\)|,? debug-location .*|\s*;.*`) })
)

// machineCode is the code of a dump, without the marks that analyses add.
func machineCode(text string) string {
	return liveness().ReplaceAllString(machineBlocks(slotIndex().ReplaceAllString(text, "")), "")
}

// asMIR turns a dump into the form of a .mir file.
func asMIR(module, name, text string) string {
	var out strings.Builder
	out.WriteString("--- |\n")
	for line := range strings.Lines(module) {
		out.WriteString("  " + line)
	}
	out.WriteString("...\n---\nname: '" + strings.ReplaceAll(name, "'", "''") + "'\ntracksRegLiveness: true\n")
	inBody := false
	for line := range strings.Lines(slotIndex().ReplaceAllString(text, "")) {
		switch {
		case hasPrefix(&line, "Function Live Ins:"):
			out.WriteString("liveins:\n")
			for _, m := range liveIn().FindAllStringSubmatch(line, -1) {
				out.WriteString("  - { reg: '" + m[1] + "', virtual-reg: '" + m[2] + "' }\n")
			}
		case !inBody && strings.HasPrefix(line, "bb."):
			inBody = true
			out.WriteString("body: |\n")
			fallthrough
		case inBody && line[0] != '#' && !strings.HasPrefix(line, "  DBG_"):
			out.WriteString("  " + remark().ReplaceAllString(strings.TrimSuffix(line, "\n"), "") + "\n")
		}
	}
	return out.String() + "...\n"
}
