package arc

import (
	"cmp"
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
	v := a.arg(0)
	if v.typ.IsAddress() {
		v = a.peek(v)
	}
	// Names with no partner all count as one, which inlining needs, since it renames the callee's opened types.
	isLone := func(in *sil.Instr) bool { return archetypeOf(in) != "" && a.opened[archetypeOf(in)] == "" }
	switch {
	case a.role == source || !isLone(in) || len(a.inlined) > 0 || len(a.stack) > 1:
		a.attempt(a.plain(kindPure, "opened "+a.opened[name], v.bare()))
	case slices.ContainsFunc(slices.Collect(a.functions[source].Instrs), isLone):
		a.skipped = cmp.Or(a.skipped, "the type that the target opens at "+a.top().site().String()+" has no partner in the source")
	}
}
