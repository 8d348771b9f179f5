package mir

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assay-tv/assay/internal/lists"
)

// StackObject is an entry under "stack:" or "fixedStack:", such as
// "{ id: 0, offset: -8, size: 8, alignment: 8 }". The code names it %stack.0 or %fixed-stack.0.
type StackObject struct {
	ID           int
	Offset, Size int64
	// Other holds the remaining keys, such as "alignment" and "isImmutable".
	Other map[string]string `yaml:",inline"`
}

// JumpTables is what stands under "jumpTable:".
type JumpTables struct {
	Kind    string // how an entry is encoded, such as "custom32"
	Entries []JumpTable
	Other   map[string]string `yaml:",inline"`
}

// JumpTable lists the destinations of an indirect branch. The code names it %jump-table.0.
type JumpTable struct {
	ID     int
	Blocks []BlockName
	Other  map[string]string `yaml:",inline"`
}

// BlockName is a reference to a block, such as "%bb.2" or "%bb.2.loop".
type BlockName string

// Number returns the number of the block, or false if the name is malformed.
func (b BlockName) Number() (int, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(string(b)), "%bb.")
	digits, _, _ := strings.Cut(rest, ".")
	number, err := strconv.ParseUint(digits, 10, 31)
	return int(number), ok && err == nil
}

// isPlain reports whether n avoids the YAML that llc rejects and that decoding would hide:
// a null, an alias, a merge, and a number such as 8.5, +8 or 1_6 where an integer belongs.
func isPlain(n *yaml.Node) bool {
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if key, value := n.Content[i].Value, n.Content[i+1].Value; key == "id" || key == "offset" || key == "size" {
			if _, err := strconv.ParseInt(value, 0, 64); err != nil || strings.ContainsAny(value, "+_") {
				return false
			}
		}
	}
	return n.Kind != yaml.AliasNode && n.Tag != "!!merge" && (n.Tag != "!!null" || n.Value == "") && lists.All(n.Content, isPlain)
}

func (p *parser) jumpTables(n *yaml.Node) (tables JumpTables, err error) {
	if n.Decode(&tables) != nil || !isPlain(n) {
		return tables, p.src.Errorf(posOf(n), "expected `kind:`, and `entries:` with an `id:` and `blocks:` for each jump table")
	}
	for _, table := range tables.Entries {
		for _, name := range table.Blocks {
			if _, ok := name.Number(); !ok {
				return tables, p.src.Errorf(posOf(n), "jump table %d lists %q, which is no block such as `%%bb.1`", table.ID, name)
			}
		}
	}
	return tables, nil
}

func (p *parser) stackObjects(list *yaml.Node) (objects []StackObject, err error) {
	if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
		return nil, p.src.Errorf(posOf(list), "expected a list of stack objects")
	}
	for _, entry := range list.Content {
		var object StackObject
		if entry.Decode(&object) != nil || !isPlain(entry) {
			return nil, p.src.Errorf(posOf(entry), "expected a stack object such as `{ id: 0, size: 8 }`")
		}
		if slices.ContainsFunc(objects, func(o StackObject) bool { return o.ID == object.ID }) {
			return nil, p.src.Errorf(posOf(entry), "stack object %d is declared twice", object.ID)
		}
		objects = append(objects, object)
	}
	return objects, nil
}
