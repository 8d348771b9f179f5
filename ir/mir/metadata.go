package mir

import (
	"regexp"
	"sync"
)

var (
	nodeName       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`!\d+`) })
	nodeDefinition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ '-]*(!\d+) = (.*)$`) })
)

const nodesKey = "machineMetadataNodes"

// ChangedMetadata returns a node such as "!3" that a memory operand or annotation of function to reaches
// in tgt, and that function from of src defines in another way. It returns "" if there is none.
func ChangedMetadata(src, tgt *Module, from, to *Function) string {
	if src.irText == tgt.irText && from.Header(nodesKey) == to.Header(nodesKey) {
		return ""
	}
	before, after := nodesIn(src.irText+from.Header(nodesKey)), nodesIn(tgt.irText+to.Header(nodesKey))
	for _, name := range to.reachedNodes(after) {
		if text, ok := before[name]; ok && text != after[name] {
			return name
		}
	}
	return ""
}

// Metadata returns the definitions of the nodes that the memory operands and annotations of f reach.
func (m *Module) Metadata(f *Function) (definitions []string) {
	if len(f.reachedNodes(nil)) == 0 {
		return nil
	}
	nodes := nodesIn(m.irText + f.Header(nodesKey))
	for _, name := range f.reachedNodes(nodes) {
		definitions = append(definitions, name+" = "+nodes[name])
	}
	return definitions
}

// reachedNodes returns the nodes that the memory operands and annotations name, and those that the definitions of these name.
func (f *Function) reachedNodes(nodes map[string]string) (reached []string) {
	seen := map[string]bool{}
	note := func(text string) {
		for _, name := range nodeName().FindAllString(text, -1) {
			if !seen[name] {
				seen[name], reached = true, append(reached, name)
			}
		}
	}
	for in := range f.Instrs() {
		note(in.Memory)
		for _, o := range in.Args {
			if o.AttachesMetadata() {
				note(o.Text)
			}
		}
	}
	for i := 0; i < len(reached); i++ {
		note(nodes[reached[i]])
	}
	return reached
}

// nodesIn returns the text of each metadata node that a line of text defines.
func nodesIn(text string) map[string]string {
	nodes := map[string]string{}
	for _, match := range nodeDefinition().FindAllStringSubmatch(text, -1) {
		nodes[match[1]] = match[2]
	}
	return nodes
}
