package driver

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
)

const machineOpener = "# Machine code for function "

const otherTarget = "steps in the Machine IR of a target other than riscv64"

// These say what the number counts where the log does not show each of those steps.
const (
	otherTargetByFunction = otherTarget + ", counted as one for each function"
	otherTargetByCrate    = otherTarget + ", counted as one for each crate"
)

// mirSteps follows functions through the dumps of the code generator.
type mirSteps struct {
	*sink
	ir         *llvmSteps
	attributes string          // those that stand for options of the compiler
	latest     map[string]dump // by function
}

func (s *mirSteps) add(d dump) {
	header, _, _ := strings.Cut(strings.TrimPrefix(d.text, machineOpener), "\n")
	name := header[:max(strings.LastIndex(header, ": "), 0)]
	before := s.latest[name]
	s.latest[name], s.contents.Functions[name] = d, true
	pass := d.pass
	if d.when != afterPass {
		pass = UnnamedPass
	}
	switch module := s.ir.current; {
	case !hasBlocks(d.text) && !hasBlocks(before.text), before.text == "" && d.when != afterPass, machineCode(before.text) == machineCode(d.text):
	case module != nil && !module.isRISCV64(), module == nil && !strings.Contains(d.text, " Pseudo"):
		s.ir.skipInBackEnd(pass, name, otherTarget)
	case !hasBlocks(before.text):
		s.skip(pass, name, "steps with no Machine IR before them, such as instruction selection")
	case !inSSA(before.text) || !inSSA(d.text):
		s.skip(pass, name, "steps in Machine IR that is no longer in SSA form")
	case module == nil:
		s.skip(pass, name, "steps in Machine IR for which the log has no LLVM IR (-print-isel-input)")
	default:
		embedded := withAttributes(module.text, s.attributes)
		s.pair(pass, name, s.snapshot(before, asMIR(embedded, name, before.text)), s.snapshot(d, asMIR(embedded, name, d.text)))
	}
}

func hasBlocks(text string) bool {
	return strings.Contains(text, "\nbb.") || strings.Contains(text, "\tbb.")
}

// optionAttributes returns the function attributes that record the options of a command that bound VLEN.
func optionAttributes(args []string) (attributes string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(strings.TrimLeft(strings.TrimPrefix(arg, "-mllvm="), "-"), "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if _, err := strconv.Atoi(value); err == nil && (name == mir.MinVLENOption || name == mir.MaxVLENOption) {
			attributes += fmt.Sprintf(" %q=%q", name, value)
		}
	}
	return attributes
}

// withAttributes adds attributes to each attribute group of a module. A function that uses vectors has a group, for its target features.
func withAttributes(module, attributes string) string {
	if attributes == "" {
		return module
	}
	return attributeGroup().ReplaceAllString(module, "${0}"+attributes)
}

func inSSA(text string) bool {
	header, _, _ := strings.Cut(text, "\n")
	return strings.Contains(header[strings.LastIndex(header, ":")+1:], "IsSSA")
}

var (
	slotIndex       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(\d+B)?\t`) })
	functionLiveIns = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^Function Live Ins:.*`) })
	attributeGroup  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^attributes #\d+ = \{`) })
	liveIn          = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\$\w+)(?: in (%\w+))?`) })
	// Dumps spell these out, and .mir files leave them to be inferred or spell them otherwise.
	remark = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"[^"]*"|\(tied-def \d+\)|,? debug-location .*|\s*;.*`)
	})
	// localOffset is where a stack object has been put, which is no part of what it is.
	localOffset = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(  fi#\d.*), at location .*`) })
)

// withoutRemarks leaves quoted text, such as that of inline assembly, as it is.
func withoutRemarks(line string) string {
	return remark().ReplaceAllStringFunc(line, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return ""
	})
}

// tableOpeners gives the text with which a .mir file opens each table of a dump.
func tableOpeners() map[string]string {
	return map[string]string{"Frame Objects:\n": "stack:\n", "Constant Pool:\n": "constants: |\n", "Jump Tables:\n": "jumpTable:\n  entries:\n"}
}

// tableEntry turns a line of a dump's table into one of a .mir file. All that
// the dump says of a stack object, fixed or not, is kept as text under one key.
func tableEntry(line string) string {
	name, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
	if id, ok := strings.CutPrefix(name, "fi#"); ok {
		return fmt.Sprintf("  - { id: %s, description: %q }\n", id, strings.TrimSpace(rest))
	}
	if id, ok := strings.CutPrefix(name, "%jump-table."); ok {
		blocks := strings.Fields(rest)
		for i, block := range blocks {
			blocks[i] = strconv.Quote(block)
		}
		return fmt.Sprintf("    - { id: %s, blocks: [ %s ] }\n", id, strings.Join(blocks, ", "))
	}
	return "  " + strings.TrimLeft(line, " ")
}

// machineCode is the tables and the code of a dump, without the numbers that analyses add.
func machineCode(text string) string {
	_, text, _ = strings.Cut(slotIndex().ReplaceAllString(text, ""), "\n")
	return functionLiveIns().ReplaceAllString(localOffset().ReplaceAllString(text, "$1"), "")
}

// asMIR turns a dump into the form of a .mir file.
func asMIR(module, name, text string) string {
	var out strings.Builder
	out.WriteString("--- |\n")
	for line := range strings.Lines(module) {
		out.WriteString("  " + line)
	}
	out.WriteString("...\n---\nname: '" + strings.ReplaceAll(name, "'", "''") + "'\ntracksRegLiveness: true\n")
	inBody, inTable, tables := false, false, tableOpeners()
	for line := range strings.Lines(localOffset().ReplaceAllString(slotIndex().ReplaceAllString(text, ""), "$1")) {
		inTable = inTable && (line[0] == ' ' || line[0] == '%')
		switch {
		case !inBody && tables[line] != "":
			inTable = true
			out.WriteString(tables[line])
		case inTable:
			out.WriteString(tableEntry(line))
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
			out.WriteString("  " + withoutRemarks(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	return out.String() + "...\n"
}
