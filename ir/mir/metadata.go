package mir

import (
	"regexp"
	"sync"
)

var (
	nodeName       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`!\d+`) })
	nodeDefinition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ '-]*(!\d+) = (.*)$`) })
)

// ChangedMetadata returns a node such as "!3" that a memory operand of function to reaches
// in tgt, and that function from of src defines in another way. It returns "" if there is none.
func ChangedMetadata(src, tgt *Module, from, to *Function) string {
	const key = "machineMetadataNodes"
	if src.irText == tgt.irText && from.Header(key) == to.Header(key) {
		return ""
	}
	before, after := nodesIn(src.irText+from.Header(key)), nodesIn(tgt.irText+to.Header(key))
	var reached []string
	for in := range to.Instrs() {
		reached = append(reached, nodeName().FindAllString(in.Memory, -1)...)
	}
	seen := map[string]bool{}
	for i := 0; i < len(reached); i++ {
		name := reached[i]
		if seen[name] {
			continue
		}
		seen[name] = true
		if text, ok := before[name]; ok && text != after[name] {
			return name
		}
		reached = append(reached, nodeName().FindAllString(after[name], -1)...)
	}
	return ""
}

// nodesIn returns the text of each metadata node that a line of text defines.
func nodesIn(text string) map[string]string {
	nodes := map[string]string{}
	for _, match := range nodeDefinition().FindAllStringSubmatch(text, -1) {
		nodes[match[1]] = match[2]
	}
	return nodes
}
