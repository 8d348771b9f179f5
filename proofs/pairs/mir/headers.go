package mir

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/rvv"
)

// Later passes read a function's header and its embedded IR, and no encoding does.
// So the target may change them only in ways that are known to be harmless.

// changedIR refuses a change to the IR function. A target that people type may have no IR at all.
func (p *planner) changedIR(src, tgt *mir.Module) error {
	if tgt.IR == nil {
		return nil
	}
	signature := tgt.Signature(p.tgt.Function)
	signature.Callees = p.signature.Callees // only calls that the source makes too are ever matched
	if !p.signature.Declared {              // llc makes up a declaration for a function that has none
		signature.Declared, signature.DefaultRounding, signature.Features, signature.Disabled = false, false, nil, nil
	}
	if !reflect.DeepEqual(p.signature, signature) ||
		p.signature.Declared && src.Attributes(p.src.Function) != tgt.Attributes(p.tgt.Function) {
		return p.tgt.Refuse("a change to the function's type or attributes")
	}
	if objects := tgt.Objects(p.tgt.Function); objects != "" && objects != src.Objects(p.src.Function) {
		return p.tgt.Refuse("a change to the IR whose values the memory operands name")
	}
	before, after := src.Declarations(p.src.Function), tgt.Declarations(p.tgt.Function)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if was := before[name]; was != "" && was != after[name] {
			return p.tgt.Refuse("a change to the declaration of @%s", name)
		}
	}
	return nil
}

// changedMetadata refuses a node whose content differs, since the encodings compare memory operands by the numbers of their nodes.
func (p *planner) changedMetadata(src, tgt *mir.Module) error {
	if node := mir.ChangedMetadata(src, tgt, p.src.Function, p.tgt.Function); node != "" {
		return p.tgt.Refuse("a change to the metadata %s of a memory operand or annotation", node)
	}
	return nil
}

// tableKeys returns the keys of the tables whose entries the code names, or that the prologue follows.
func tableKeys() []string {
	return []string{"stack", "fixedStack", "constants", "jumpTable", "calleeSavedRegisters"}
}

func (p *planner) changedTable() error {
	for _, key := range tableKeys() {
		// A new block shifts the indices of those after it. The product pairs blocks by their entries in the table.
		if key == "jumpTable" && len(p.src.Blocks) != len(p.tgt.Blocks) && reflect.DeepEqual(p.src.JumpTables, p.tgt.JumpTables) {
			continue
		}
		if !reflect.DeepEqual(headerTable(p.src, key), headerTable(p.tgt, key)) {
			return p.tgt.Refuse("a change under `%s:`", key)
		}
	}
	return nil
}

// changedHeader refuses a change under any other key. A key that is left out has its default value, as it has for llc.
func (p *planner) changedHeader() error {
	for _, key := range slices.Concat(p.src.Keys(), p.tgt.Keys()) {
		before, after := settings(p.src, key), settings(p.tgt, key)
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
			switch {
			case before[name] == after[name] || mayChange(key, name, before[name], after[name]):
			case name == key:
				return p.tgt.Refuse("a change of `%s:`", key)
			default:
				return p.tgt.Refuse("a change of `%s` under `%s:`", name, key)
			}
		}
	}
	// No encoding checks that all uses of the frame lie between these blocks.
	if strings.Contains(p.tgt.Header("frameInfo"), "%bb.") {
		return p.tgt.Refuse("a `savePoint` or `restorePoint` under `frameInfo:`")
	}
	return p.changedLiveIns()
}

// mayChange reports whether a pass may give a setting under a key that new value.
func mayChange(key, name, before, after string) bool {
	least, _ := strconv.Atoi(before)
	now, _ := strconv.Atoi(after)
	switch key {
	case "alignment": // code may rely on the low bits of the function's address
		return now >= least
	case "tracksRegLiveness":
		return after == "true"
	case "frameInfo": // a pass may set a flag for frame lowering, and raise what it measures
		measured := name == "maxAlignment" || name == "localFrameSize" || name == "maxCallFrameSize"
		return after == "true" && name != "isCalleeSavedInfoValid" || measured && now >= least
	}
	return false
}

// settings returns the entries under a key that do not have their default values.
// It returns none for a key that has a check of its own, or that only a debugger needs.
func settings(s *rvv.Code, key string) map[string]string {
	const (
		checked = "name body registers liveins noPhis isSSA noVRegs hasFakeUses machineMetadataNodes"
		debug   = "callSites debugInstrRef debugValueSubstitutions entry_values tracksDebugUserValues"
	)
	if slices.Contains(slices.Concat(strings.Fields(checked), strings.Fields(debug), tableKeys()), key) {
		return nil
	}
	settings := map[string]string{}
	for line := range strings.Lines(s.Header(key)) {
		line, _, _ = strings.Cut(" "+line, " #")
		name, value, named := strings.Cut(strings.Join(strings.Fields(line), " "), ":")
		value = strings.TrimSpace(value)
		if !named {
			name, value = key, name
		}
		isAlignment := name == "alignment" || name == "maxAlignment"
		if !slices.Contains([]string{"", "0", "false", "''", "[]", "{}", "4294967295"}, value) && (!isAlignment || value != "1") {
			settings[name] += value
		}
	}
	return settings
}

// changedLiveIns refuses a header that forgets an argument, or says anew that a virtual
// register holds one when it does not. llc knows a sign-extended argument by that entry.
func (p *planner) changedLiveIns() error {
	before, after := p.src.LiveIns(), p.tgt.LiveIns()
	for _, was := range before {
		if !slices.ContainsFunc(after, func(now mir.LiveIn) bool { return now.Physical == was.Physical }) {
			return p.tgt.Refuse("the loss of %s under `liveins:`", was.Physical)
		}
	}
	for _, now := range after {
		if misnames(p.tgt, now) && (!slices.Contains(before, now) || !misnames(p.src, now)) {
			return p.tgt.Refuse("an entry under `liveins:` for %s, which is no copy of %s,", now.Virtual, now.Physical)
		}
	}
	return nil
}

// misnames reports whether the virtual register of a live-in is defined as anything but a copy of the physical one.
func misnames(s *rvv.Code, l mir.LiveIn) bool {
	def := s.Defs[l.Virtual]
	return def != nil && def.At != nil && (def.At.Opcode != "COPY" || !rvv.Reads(def.At, l.Physical))
}

// headerTable returns what stands under a key of the header. llc renumbers blocks and fixed
// stack objects when it reads a file, so their numbers are replaced by what they stand for.
func headerTable(s *rvv.Code, key string) any {
	switch key {
	case "stack":
		return s.Stack
	case "fixedStack":
		objects := lists.Map(s.FixedStack, rvv.FixedObjectName)
		slices.Sort(objects)
		return objects
	case "jumpTable":
		content := []any{s.JumpTables.Kind, s.JumpTables.Other}
		for _, table := range s.JumpTables.Entries {
			content = append(content, table.ID, table.Other)
			for _, name := range table.Blocks {
				if index, ok := indexOf(s, name); ok {
					name = mir.BlockName(fmt.Sprint("block ", index))
				}
				content = append(content, name)
			}
		}
		return content
	case "calleeSavedRegisters": // An empty list saves nothing, and no list saves what the convention says.
		return []any{slices.Contains(s.Keys(), key), s.Header(key)}
	}
	return s.Header(key)
}

// indexOf returns the index of the block that a jump table names.
func indexOf(s *rvv.Code, name mir.BlockName) (index int, ok bool) {
	number, isBlock := name.Number()
	index, ok = s.IndexOf[number]
	return index, ok && isBlock
}
