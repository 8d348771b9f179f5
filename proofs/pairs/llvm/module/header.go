package module

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// compareHeaders checks the parts of a module that belong to no symbol.
func (c *comparison) compareHeaders() {
	report := func(name string, how certainty, format string, args ...any) {
		c.add(semantics.Difference{Symbol: name, Wrong: how == wrong, Reason: fmt.Sprintf(format, args...)})
	}
	if from, to := c.src.Layout, c.tgt.Layout; from.Text != to.Text {
		// Without a layout of its own, a module gets that of its triple.
		plain := from.Text != "" && to.Text != "" && (from.BigEndian != to.BigEndian || from.PointerBits(0) != to.PointerBits(0))
		report("target datalayout", certainty(plain), "the data layout changes from %q to %q", from.Text, to.Text)
	}
	if from, to := c.src.Triple, c.tgt.Triple; from != to {
		report("target triple", doubtful, "the triple changes from %q to %q", from, to)
	}
	if from, to := assemblyOf(c.src.Module), assemblyOf(c.tgt.Module); !slices.Equal(from, to) {
		if len(to) == 0 {
			report("module asm", wrong, "the target drops the module's assembly")
		} else {
			report("module asm", doubtful, "the module's assembly changes, and assay does not read assembly")
		}
	}
	for _, named := range slices.Concat(c.src.NamedMetadata, c.tgt.NamedMetadata) {
		name := named.Name
		if llvm.NamedMetadataProblem(c.src.Module, name) == "" {
			if problem := llvm.NamedMetadataProblem(c.tgt.Module, name); problem != "" {
				report(name, wrong, "the target is not well-formed: %s", problem)
			}
		}
		if name != moduleFlags && !isAdvisoryList(name) &&
			!slices.EqualFunc(namedNodes(c.src.Module, name), namedNodes(c.tgt.Module, name), sameMetadata) {
			report(name, doubtful, "this named metadata changes, and it may direct the linker, the back end or the optimiser")
		}
	}
	ours, theirs := flagsOf(c.src.Module), flagsOf(c.tgt.Module)
	for _, flag := range slices.Concat(ours, theirs) {
		key := flag.Elems[1].Str
		if !sameMetadata(flagNamed(ours, key), flagNamed(theirs, key)) {
			report(moduleFlags, doubtful, "the module flag %q changes", key)
		}
	}
}

// assemblyOf returns the lines of a module's assembly that are not blank.
func assemblyOf(m *llvm.Module) (lines []string) {
	for line := range strings.Lines(strings.Join(m.Asm, "\n")) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func namedNodes(m *llvm.Module, name string) (nodes []*llvm.Metadata) {
	for _, named := range m.NamedMetadata {
		if named.Name == name {
			nodes = append(nodes, named.Nodes...)
		}
	}
	return nodes
}

// isAdvisoryList reports whether named metadata only serves debuggers and profiles, or records how the module was made.
func isAdvisoryList(name string) bool {
	return strings.HasPrefix(name, "llvm.dbg.") || slices.Contains([]string{
		"llvm.ident", "llvm.commandline", "llvm.debugify", "llvm.mir.debugify", "llvm.pseudo_probe_desc", "llvm.gcov", "llvm.stats",
	}, name)
}

const moduleFlags = "llvm.module.flags"

// advisoryFlags are the module flags for debuggers, profiles and the bookkeeping of link-time optimisation.
var advisoryFlags = []string{
	"Debug Info Version", "Dwarf Version", "debug-info-assignment-tracking",
	"CG Profile", "ProfileSummary", "CSProfileSummary", "EnableSplitLTOUnit", "ThinLTO", "UnifiedLTO",
}

// flagsOf returns the module flags that may bear on the code. Each holds a behaviour, a key and a value.
func flagsOf(m *llvm.Module) []*llvm.Metadata {
	return slices.DeleteFunc(namedNodes(m, moduleFlags), func(flag *llvm.Metadata) bool {
		return flag == nil || len(flag.Elems) != 3 || flag.Elems[1] == nil || slices.Contains(advisoryFlags, flag.Elems[1].Str)
	})
}

func flagNamed(flags []*llvm.Metadata, key string) *llvm.Metadata {
	if i := slices.IndexFunc(flags, func(flag *llvm.Metadata) bool { return flag.Elems[1].Str == key }); i >= 0 {
		return flags[i]
	}
	return nil
}

// sameMetadata compares two nodes, either of which may be nil, by what they hold.
func sameMetadata(x, y *llvm.Metadata) bool {
	seen := map[[2]*llvm.Metadata]bool{}
	var same func(x, y *llvm.Metadata) bool
	same = func(x, y *llvm.Metadata) bool {
		if x == nil || y == nil || seen[[2]*llvm.Metadata{x, y}] {
			return (x == nil) == (y == nil)
		}
		seen[[2]*llvm.Metadata{x, y}] = true
		return x.Kind == y.Kind && x.Str == y.Str && (x.Value == nil || x.Value.Ref() == y.Value.Ref()) &&
			slices.EqualFunc(x.Elems, y.Elems, same)
	}
	return same(x, y)
}
