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

var (
	blockName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%bb\.(\d+)`) })
	// symbolObject finds the global or constant in a symbol, without its relocation and offset.
	symbolObject = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[@%&](?:"[^"]*"|\S+)`) })
	tableEntry   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`- \{ id: (\d+),([^}]*)\}`) })
)

// table returns the text under a key of the header, in a form that does not depend on numbering.
func (s *side) table(key string) string {
	text := s.Header(key)
	switch key {
	case "jumpTable":
		return blockName().ReplaceAllStringFunc(oneLine(text), func(name string) string {
			number, _ := strconv.Atoi(name[len("%bb."):])
			if index, ok := s.blocks[number]; ok {
				return fmt.Sprint("block ", index)
			}
			return name
		})
	case "fixedStack":
		var objects []string
		for _, entry := range tableEntry().FindAllStringSubmatch(oneLine(text), -1) {
			objects = append(objects, entry[2])
		}
		slices.Sort(objects)
		return fmt.Sprint(objects, tableEntry().ReplaceAllString(oneLine(text), ""))
	}
	return text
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
		for _, entry := range tableEntry().FindAllStringSubmatch(oneLine(s.Header("fixedStack")), -1) {
			if entry[1] == id {
				return "%fixed-stack" + entry[2]
			}
		}
	}
	return text
}
