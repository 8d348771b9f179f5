package mir

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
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
	rest, ok := strings.CutPrefix(string(b), "%bb.")
	digits, _, _ := strings.Cut(rest, ".")
	number, err := strconv.Atoi(digits)
	return number, ok && err == nil
}

func (p *parser) stackObjects(list *yaml.Node) (objects []StackObject, err error) {
	if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
		return nil, p.src.Errorf(posOf(list), "expected a list of stack objects")
	}
	for _, entry := range list.Content {
		var object StackObject
		if entry.Decode(&object) != nil {
			return nil, p.src.Errorf(posOf(entry), "expected a stack object such as `{ id: 0, size: 8 }`")
		}
		if slices.ContainsFunc(objects, func(o StackObject) bool { return o.ID == object.ID }) {
			return nil, p.src.Errorf(posOf(entry), "stack object %d is declared twice", object.ID)
		}
		objects = append(objects, object)
	}
	return objects, nil
}
