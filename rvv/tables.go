package rvv

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/mir"
)

// llc renumbers blocks and fixed stack objects when it reads a file, so the
// tables in a function's header are compared by what the numbers stand for.

// symbolObject finds the global or constant in a symbol, without its relocation and offset.
var symbolObject = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[@%&](?:"[^"]*"|\S+)`) })

// table returns what stands under a key of the header, in a form that does not depend on numbering.
func (s *side) table(key string) any {
	switch key {
	case "stack":
		return s.Stack
	case "fixedStack":
		var objects []string
		for _, object := range s.FixedStack {
			objects = append(objects, fixedObjectName(object))
		}
		slices.Sort(objects)
		return objects
	case "jumpTable":
		content := []any{s.JumpTables.Kind, s.JumpTables.Other}
		for _, table := range s.JumpTables.Entries {
			content = append(content, table.ID, table.Other)
			for _, name := range table.Blocks {
				number, ok := name.Number()
				if index, exists := s.blocks[number]; ok && exists {
					name = mir.BlockName(fmt.Sprint("block ", index))
				}
				content = append(content, name)
			}
		}
		return content
	}
	return s.Header(key)
}

// fixedObjectName names a fixed stack object by all that is declared of it but its number.
func fixedObjectName(object mir.StackObject) string {
	return fmt.Sprintf("%%fixed-stack %d %d %q", object.Offset, object.Size, object.Other)
}

func (s *side) symbolOperands() (texts []string) {
	for _, b := range s.Blocks {
		for _, in := range b.Instrs {
			for _, o := range in.Args {
				if o.Kind == mir.Symbol {
					texts = append(texts, o.Text)
				}
			}
		}
	}
	return texts
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// symbolName names the address that a symbol stands for. A fixed stack object is known by its place and size.
func (s *side) symbolName(text string) string {
	if id, ok := strings.CutPrefix(text, "%fixed-stack."); ok {
		for _, object := range s.FixedStack {
			if strconv.Itoa(object.ID) == id {
				return fixedObjectName(object)
			}
		}
	}
	return text
}
