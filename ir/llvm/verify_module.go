package llvm

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
)

// NamedMetadataProblem says which rule the named metadata of a name breaks, or returns "".
func NamedMetadataProblem(m *Module, name string) string {
	var nodes []*Metadata
	for _, named := range m.NamedMetadata {
		if named.Name == name {
			nodes = append(nodes, named.Nodes...)
		}
	}
	switch name {
	case "llvm.ident", "llvm.commandline":
		if !lists.All(nodes, func(md *Metadata) bool { return isTuple(md) && len(md.Elems) == 1 && isString(md.Elems[0]) }) {
			return "each entry of !" + name + " needs one string"
		}
	case "llvm.module.flags":
		return flagsProblem(nodes)
	}
	return ""
}

// The behaviours of module flags, which say how two flags of one key are merged.
const (
	flagError = iota + 1
	flagWarning
	flagRequire
	flagOverride
	flagAppend
	flagAppendUnique
	flagMax
	flagMin
)

func flagsProblem(flags []*Metadata) string {
	var keys []string
	for _, flag := range flags {
		if !isTuple(flag) || len(flag.Elems) != 3 || flag.Elems[0].Int() == nil || !isString(flag.Elems[1]) {
			return "a module flag needs a behaviour, a string and a value"
		}
		key, value := flag.Elems[1].Str, flag.Elems[2]
		var fits bool
		switch flag.Elems[0].Int().Int.Int64() {
		case flagError, flagWarning, flagOverride:
			fits = true
		case flagRequire:
			if isTuple(value) && len(value.Elems) == 2 && isString(value.Elems[0]) {
				continue // any number of requirements may share a key
			}
		case flagAppend, flagAppendUnique:
			fits = isTuple(value) || value != nil && value.Kind == MetadataSpecial
		case flagMax, flagMin:
			fits = value.Int() != nil
		}
		if !fits {
			return "the module flag \"" + key + "\" needs a known behaviour, and a value that suits it"
		}
		if slices.Contains(keys, key) {
			return "there are two module flags \"" + key + "\""
		}
		keys = append(keys, key)
	}
	return ""
}
