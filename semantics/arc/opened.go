package arc

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/sil"
)

// openedName matches the name of an opened existential, which changes from one run of swiftc to the next.
var openedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@opened\("[^"]*"`) })

// pairOpenedNames gives the opened types of two functions names that they share. A name
// that both use stays. The others pair up in order, unless there are more on one side.
func pairOpenedNames(functions [2]*sil.Function) map[string]string {
	var names [2][]string
	for r, f := range functions {
		for in := range f.Instrs {
			if name := archetypeOf(in); name != "" && !slices.Contains(names[r], name) {
				names[r] = append(names[r], name)
			}
		}
	}
	paired := map[string]string{}
	for _, name := range names[source] {
		if slices.Contains(names[target], name) {
			paired[name] = name
		}
	}
	for r := range names {
		names[r] = slices.DeleteFunc(names[r], func(name string) bool { return paired[name] != "" })
	}
	if len(names[source]) == len(names[target]) {
		for i, name := range names[source] {
			paired[name] = "@opened(" + strconv.Itoa(i)
			paired[names[target][i]] = paired[name]
		}
	}
	return paired
}

// withPairedNames returns text with its opened types named as both functions name them.
func (p *pair) withPairedNames(text string) string {
	if !strings.Contains(text, "@opened") {
		return text
	}
	return openedName().ReplaceAllStringFunc(text, func(name string) string { return "@opened(" + p.opened[name] })
}

// archetypeOf returns the name of the opened type that an instruction defines, or "".
func archetypeOf(in *sil.Instr) string {
	if len(in.Types) == 0 || !strings.HasPrefix(in.Opcode(), "open_") {
		return ""
	}
	return openedName().FindString(in.Types[len(in.Types)-1].String())
}

// noteOpening holds the target to the existential from which the source takes an opened type.
// Instructions such as metatype name that type, and have no operand that would tell.
func (a actor) noteOpening(in *sil.Instr) {
	name := archetypeOf(in)
	if name == "" || in.Op == sil.OpUnknown {
		return
	}
	a.bindOpened(in)
	// Inlining renames the callee's opened types, so names with no partner are told apart by loneOpenings alone.
	isLone := func(in *sil.Instr) bool { return archetypeOf(in) != "" && a.opened[archetypeOf(in)] == "" }
	switch {
	case a.role == source || !isLone(in) || len(a.inlined) > 0 || len(a.stack) > 1:
		a.attempt(a.plain(kindPure, "opened "+a.opened[name], a.existential()))
	case slices.ContainsFunc(slices.Collect(a.functions[source].Instrs), isLone):
		a.skipped = cmp.Or(a.skipped, "the type that the target opens at "+a.top().site().String()+" has no partner in the source")
	}
}

// existential returns the value that the current instruction opens.
func (a actor) existential() *node {
	v := a.arg(0)
	if v.typ.IsAddress() {
		v = a.peek(v)
	}
	return v.bare()
}

// bindOpened notes the existential from which an instruction takes an opened type, if that has no partner.
func (a actor) bindOpened(in *sil.Instr) {
	if name := archetypeOf(in); name != "" && a.opened[name] == "" && len(in.Args) > 0 {
		openings := map[string]*node{}
		maps.Copy(openings, a.openings)
		openings[name] = a.existential()
		a.openings = openings
	}
}

// loneOpenings spells the existentials of the opened types in text that have no partner.
// A type whose existential is not known equals none on the other side.
func (a actor) loneOpenings(text string) (spelled string) {
	if !strings.Contains(text, "@opened") {
		return ""
	}
	for _, name := range openedName().FindAllString(text, -1) {
		if n := a.openings[name]; n != nil {
			spelled += " of " + strconv.Itoa(n.id)
		} else if a.opened[name] == "" {
			spelled += " of " + name
		}
	}
	return spelled
}

// mergeOpenings keeps the opened types that a side has on every path.
func (m *merger) mergeOpenings(s *side) {
	names := slices.Sorted(maps.Keys(s.openings))
	s.openings = map[string]*node{}
	for _, name := range names {
		if nodes := m.across(func(p *path) *node { return p.sides[s.role].openings[name] }); !slices.Contains(nodes, nil) {
			s.openings[name] = m.node(nodes)
		}
	}
}
