package symbols

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A fragment is a pair of small modules that stands for a change to a large one. It has what changed and all that this names.
// What it leaves out, it shows as unknown rather than absent, so that what is proved of the fragment holds of the module:
//
//   - A function whose body is left out is a stub (see stub.go), which may do whatever its attributes allow.
//   - If a use of an internal or a changed symbol is left out, an exported variable holds the symbol's address.
//     No check can then think that it has seen all calls of a function, or all accesses to a variable.
//     So it does for an available_externally symbol, or all that this leads to could seem dead.
//
// The converse is false: the module may rule out a counterexample to the fragment, or allow a proof that the fragment does not.
//
// Four checks rest on the absence of code, and so the fragment has all the code that they look for: that a function's calls do not
// lead back to it, that a block's address is not taken, that the module cannot get at errno, and that it makes no trampoline.
type fragment struct {
	*Change
	// isWhole has a key for each definition of the fragment. It is false for a stub.
	isWhole map[int]bool
	undefs  map[int]undefs // of each stub
}

// Symbols returns the symbols that the change may give a step, as the module spells them. It is false if that may be any.
func (c *Change) Symbols() (spellings []string, ok bool) {
	subjects, ok := c.subjects()
	for _, n := range subjects {
		d := c.either(n)
		spellings = append(spellings, d.key)
		for named := range d.names {
			if v := c.After.at(named); v != nil && v.kind == variable {
				spellings = append(spellings, v.key)
			}
		}
	}
	return spellings, ok
}

// either returns a definition as it is after the change, or else as it was.
func (c *Change) either(n int) *definition {
	if d := c.After.at(n); d != nil {
		return d
	}
	return c.Before.at(n)
}

// subjects returns the symbols that changed, and the callers of the declarations that did. It is false if
// something else changed, such as a node of metadata, or if a symbol that other modules can name is gone.
func (c *Change) subjects() (subjects []int, ok bool) {
	for _, n := range c.changed {
		before, after := c.Before.at(n), c.After.at(n)
		switch {
		case before == nil && !after.isSymbol():
		case before != nil && (!before.isSymbol() || after == nil && before.hasBody() && !before.isLocal()):
			return nil, false
		case before != nil && before.kind == function && !before.hasBody():
			subjects = slices.AppendSeq(append(subjects, n), maps.Keys(c.table.users[n]))
		default:
			subjects = append(subjects, n)
		}
	}
	return subjects, true
}

// Fragment returns the texts of a fragment before and after the change. It is false if only the whole module will do.
// If the pass may have inlined calls, the fragment has the bodies of the callees that seem to be gone.
func (c *Change) Fragment(mayInline bool) (before, after string, ok bool) {
	subjects, ok := c.subjects()
	if !ok {
		return "", "", false
	}
	e := &fragment{c, map[int]bool{}, map[int]undefs{}}
	for _, n := range slices.Concat(c.After.common, subjects) {
		e.add(n, true)
	}
	functions := slices.DeleteFunc(slices.Clone(subjects), func(n int) bool { return !c.After.at(n).hasBody() })
	var mayRecur []int
	for _, n := range functions {
		if mayInline {
			e.addInlined(n)
		}
		isRestated := c.Before.at(n).firstLine() != c.After.at(n).firstLine()
		if isRestated || len(functions) > 1 {
			e.addCallers(n)
		}
		if isRestated || len(functions) > 1 || e.callsSpeculatable(n) {
			mayRecur = append(mayRecur, n)
		}
	}
	e.addCycles(mayRecur)
	for n, isWhole := range e.isWhole {
		if !isWhole {
			if e.undefs[n], ok = c.undefsOf(n); !ok {
				return "", "", false
			}
		}
	}
	escapes := e.escapes()
	return e.text(c.Before) + escapes, e.text(c.After) + escapes, true
}

// add puts a definition into the fragment, with all that it names before or after the change.
func (e *fragment) add(n int, withBody bool) {
	// A stub has no labels, and whether their addresses are taken bears on what a branch means.
	isWhole := withBody || !e.either(n).hasBody() || len(e.table.labelUsers[n]) > 0
	if wasWhole, isThere := e.isWhole[n]; isThere && (wasWhole || !isWhole) {
		return
	}
	e.isWhole[n] = isWhole
	for _, v := range []Version{e.Before, e.After} {
		if d := e.form(v, n); d != nil {
			for named := range d.names {
				e.add(named, d.isAlias())
			}
		}
	}
	for user := range e.table.labelUsers[n] {
		e.add(user, true)
	}
	if d := e.either(n); d != nil && d.kind == comdat {
		for member := range e.table.users[n] {
			e.add(member, false)
		}
	}
}

// form returns what the fragment has of a definition in one version, or nil.
func (e *fragment) form(v Version, n int) *definition {
	if d := v.at(n); !d.hasBody() || e.isWhole[n] {
		return d
	}
	return v.at(n).stub
}

// addInlined adds the bodies of the functions that n names less often than it did, and of those that these would have brought in.
func (e *fragment) addInlined(n int) {
	if !e.Before.at(n).hasBody() {
		return
	}
	expected, kept := maps.Clone(e.Before.at(n).names), e.After.at(n).names
	if d := e.After.at(n); len(e.table.users[n]) == 0 && d.text == d.firstLine()+"\n  unreachable\n}\n" {
		return // the inliner has emptied it
	}
	isInlined := map[int]bool{}
	for work := slices.Sorted(maps.Keys(expected)); len(work) > 0; work = work[1:] {
		callee := work[0]
		if d, calls := e.Before.at(callee), expected[callee]-kept[callee]; d.hasBody() && calls > 0 && !isInlined[callee] {
			isInlined[callee] = true
			e.add(callee, true)
			for _, named := range slices.Sorted(maps.Keys(d.names)) {
				const many = 1 << 20
				expected[named], work = min(expected[named]+calls*d.names[named], many), append(work, named)
			}
		}
	}
}

// addCallers adds all callers of an internal function if one of them changed too, even if that one calls it no more.
// It may rely on the function's check, so the two must agree on which calls that covers, though only one is checked in the whole module.
func (e *fragment) addCallers(n int) {
	users := e.table.users[n]
	isOrWasUser := func(other int) bool {
		return users[other] || e.Before.at(other) != nil && e.Before.at(other).names[n] > 0
	}
	if e.After.at(n).isLocal() && slices.ContainsFunc(e.changed, isOrWasUser) {
		for user := range users {
			e.add(user, true)
		}
	}
}

func (e *fragment) callsSpeculatable(n int) bool {
	for callee := range e.After.at(n).names {
		if d := e.After.at(callee); d.hasBody() {
			for named := range d.stub.names {
				if attrs := e.After.at(named); attrs != nil && attrs.kind == group && strings.Contains(attrs.text, " speculatable ") {
					return true
				}
			}
		}
	}
	return false
}

// addCycles adds the body of each function by way of which one of some changed functions may call itself, before or after the change.
func (e *fragment) addCycles(functions []int) {
	var searched []int
	for _, n := range functions {
		// What has been searched before, with no change below it since, cannot lead to a function that has just changed.
		below, callers := []int{n}, map[int][]int{n: nil}
		for i := 0; i < len(below); i++ {
			for _, d := range []*definition{e.Before.at(below[i]), e.After.at(below[i])} {
				if !d.isCode() {
					continue
				}
				for named := range d.names {
					if e.table.isSearched[named] || !e.Before.at(named).isCode() && !e.After.at(named).isCode() {
						continue
					}
					if _, isFound := callers[named]; !isFound {
						below = append(below, named)
					}
					callers[named] = append(callers[named], below[i])
				}
			}
		}
		for above := []int{n}; len(above) > 0; above = above[1:] {
			e.add(above[0], true)
			above = append(above, callers[above[0]]...)
			delete(callers, above[0])
		}
		searched = append(searched, below...)
	}
	for _, n := range searched {
		e.table.isSearched[n] = true
	}
}

// forgetSearches marks a definition, and all that leads to it, as not searched for cycles.
func (t *Table) forgetSearches(n int) {
	delete(t.isSearched, n)
	for user := range t.users[n] {
		if t.isSearched[user] {
			t.forgetSearches(user)
		}
	}
}

// escapes returns an exported variable for each symbol that has a use outside the fragment, if it changed or would seem dead without one.
func (e *fragment) escapes() string {
	shown := map[int]int{}
	for n, isWhole := range e.isWhole {
		if d := e.After.at(n); d != nil && isWhole {
			for named := range d.names {
				shown[named]++
			}
		}
	}
	var out strings.Builder
	for _, n := range slices.Sorted(maps.Keys(e.isWhole)) {
		before, after := e.Before.at(n), e.After.at(n)
		if before.isSymbol() && after.isSymbol() && shown[n] < len(e.table.users[n]) && (after.needsUser() || before != after) {
			fmt.Fprintf(&out, "@\"used elsewhere %d\" = global %s %s\n", n, after.pointerType(), after.key)
		}
	}
	return out.String()
}

func (e *fragment) text(v Version) string {
	all := map[int]*definition{}
	for n := range e.isWhole {
		if d := e.form(v, n); d != v.at(n) {
			all[n] = &definition{kind: function, text: d.text + e.undefs[n].body()}
		} else if d != nil {
			all[n] = d
		}
	}
	return write(all)
}
