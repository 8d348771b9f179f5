package module

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

func (c *comparison) listNamed(name string) link {
	s := c.src.byName[name]
	return link{src: s, tgt: c.tgt.byName[name], root: s}
}

// elementsOf returns the elements of a list, which may be absent. One that is all zeros lists nothing.
func elementsOf(list *symbol) []llvm.Value {
	if list == nil || !list.isVariable() || list.global.ValueType.Kind != llvm.TypeArray {
		return nil
	}
	return operandsOf(list.global.Init)
}

// compareRetained checks that the symbols that must reach the assembler or the linker still do.
func (c *comparison) compareRetained() {
	kept := map[string]map[string]*symbol{llvm.Used: {}, llvm.CompilerUsed: {}}
	for name := range kept {
		for _, t := range c.tgt.retained(name) {
			// What the linker must keep, the compiler keeps too.
			kept[name][t.Name], kept[llvm.CompilerUsed][t.Name] = t, t
		}
	}
	for _, name := range []string{llvm.Used, llvm.CompilerUsed} {
		list := c.listNamed(name)
		for _, s := range c.src.retained(name) {
			if t := kept[name][s.Name]; t != nil {
				c.enqueue(link{src: s, tgt: t, root: list.root})
			} else {
				c.report(list, certainty(!s.Numbered), "the target's list lacks %s, which may then be discarded", s.Ref())
			}
		}
	}
}

func (x *index) retained(list string) (symbols []*symbol) {
	for _, element := range elementsOf(x.byName[list]) {
		x.eachNamed(element, func(s *symbol) { symbols = append(symbols, s) })
	}
	return symbols
}

// structor is an entry in the list of constructors or of destructors.
type structor struct {
	priority uint64
	function *symbol
	// key is the symbol with whose section the entry is discarded, or nil.
	key *symbol
}

func (s structor) keyName() string {
	if s.key == nil {
		return ""
	}
	return s.key.Ref()
}

// structorsOf returns the entries of a list in the order of their priorities.
// It reports whether each names a function.
func (x *index) structorsOf(list *symbol) (entries []structor, ok bool) {
	for _, element := range elementsOf(list) {
		fields := operandsOf(element)
		if len(fields) < 2 {
			return nil, false
		}
		priority := numberIn(x.Layout, fields[0])
		to, ok := x.addressIn(fields[1])
		if priority == nil || !ok || to.offset.Sign() != 0 {
			return nil, false
		}
		entry := structor{priority: priority.Uint64(), function: x.resolved(to).base}
		if len(fields) > 2 {
			x.eachNamed(fields[2], func(s *symbol) { entry.key = s })
		}
		entries = append(entries, entry)
	}
	slices.SortStableFunc(entries, func(a, b structor) int { return cmp.Compare(a.priority, b.priority) })
	return entries, true
}

// compareStructors checks that the same functions run before and after main, in the same order.
func (c *comparison) compareStructors() {
	for _, name := range []string{llvm.Constructors, llvm.Destructors} {
		list := c.listNamed(name)
		ours, readable := c.src.structorsOf(list.src)
		theirs, alsoReadable := c.tgt.structorsOf(list.tgt)
		if readable && alsoReadable {
			c.compareStructorLists(list, ours, theirs)
		} else if len(elementsOf(list.src)) != len(elementsOf(list.tgt)) ||
			c.compareConstants(list, list.src.global.Init, list.tgt.global.Init) != nil {
			c.report(list, doubtful, "the list changes, and has an entry that is no function")
		}
		if _, reported := c.reported[name]; reported && name == llvm.Constructors {
			c.constructorsDiffer = true
		}
	}
}

func (c *comparison) compareStructorLists(list link, ours, theirs []structor) {
	matched, last := make([]bool, len(theirs)), -1
	for _, s := range ours {
		name := s.function.Ref()
		i := 0
		for i < len(theirs) && (matched[i] || theirs[i].function.Name != s.function.Name) {
			i++
		}
		if i == len(theirs) {
			if !doesNothing(s.function) {
				c.report(list, certainty(c.losesEffect(list, s, ours, theirs)), "the target no longer runs %s", name)
			}
			continue
		}
		t := theirs[i]
		switch {
		case doesNothing(s.function):
		case s.priority != t.priority:
			c.report(list, wrong, "the priority of %s changes from %d to %d", name, s.priority, t.priority)
		case s.keyName() != t.keyName():
			c.report(list, doubtful, "the symbol that %s is associated with changes", name)
		case i < last:
			// The LangRef leaves this order open, but C++ needs it, and LLVM keeps it.
			c.report(list, doubtful, "%s changes places with a function of the same priority", name)
		}
		matched[i], last = true, max(last, i)
		if !s.function.isExported() {
			c.enqueue(link{src: s.function, tgt: t.function})
			if s.key != nil && s.keyName() == t.keyName() {
				c.enqueue(link{src: s.key, tgt: t.key})
			}
		}
	}
	for i, t := range theirs {
		if !matched[i] && !doesNothing(t.function) {
			// A function that the source lacks may be one of its entries under another name.
			plain := callsOutside(t.function) && (c.src.byName[t.function.Name] != nil || len(ours) == 0)
			c.report(list, certainty(plain), "the target also runs %s", t.function.Ref())
		}
	}
}

func doesNothing(s *symbol) bool {
	return s.hasBody() && s.function.IsInlinable() && !s.Attrs.Has(llvm.AttrNoReturn) && s.function.Blocks[0].Instrs[0].Op == llvm.OpRet
}

// losesEffect reports whether it is plain that the target does not do the work of an entry that it lacks.
func (c *comparison) losesEffect(list link, gone structor, ours, theirs []structor) bool {
	// An entry that the source lacks, or whose body has changed, may have taken over the work.
	for _, t := range theirs {
		s := c.src.byName[t.function.Name]
		if s == nil || s.function == nil || t.function.function == nil || s.function.String() != t.function.function.String() {
			return false
		}
	}
	return callsOutside(gone.function) || list.src.Name == llvm.Constructors && len(ours) == 1 && c.losesStore(gone.function)
}

// callsOutside reports whether a function starts by doing something that no compiler can do ahead of time.
func callsOutside(s *symbol) bool {
	if !s.hasBody() {
		return s.function != nil && mayHaveAnyEffect(s.function.Attrs)
	}
	for _, in := range s.function.Blocks[0].Instrs {
		if in.Op == llvm.OpStore && in.Flags.Has(llvm.Volatile) {
			return true
		}
		if in.Call == nil {
			continue
		}
		callee := in.Callee()
		if callee == nil || !callee.IsDeclaration() || callee.IsIntrinsic() ||
			!mayHaveAnyEffect(callee.Attrs) || !mayHaveAnyEffect(in.Call.Attrs) {
			return false
		}
		// LLVM evaluates or deletes some library calls, but these have a result, or work on memory.
		prints := slices.Contains([]string{"puts", "putchar"}, callee.Name)
		return prints || in.Typ.IsVoid() && !slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().IsPointer() })
	}
	return false
}

func mayHaveAnyEffect(attrs llvm.Attrs) bool {
	return !slices.ContainsFunc([]llvm.AttrKind{llvm.AttrMemory, llvm.AttrReadNone, llvm.AttrReadOnly, llvm.AttrArgMemOnly}, attrs.Has)
}

// losesStore reports whether a constructor only stores numbers, and leaves one
// in an exported variable that starts out with another in the target.
func (c *comparison) losesStore(s *symbol) bool {
	if !s.hasBody() {
		return false
	}
	stored := map[*symbol]llvm.Value{}
	for _, in := range s.function.Blocks[0].Instrs {
		if in.Op == llvm.OpRet {
			break
		}
		if in.Op != llvm.OpStore || c.src.byValue[in.Args[1]] == nil {
			return false
		}
		stored[c.src.byValue[in.Args[1]]] = in.Args[0]
	}
	for variable, value := range stored {
		t := c.tgt.byName[variable.Name]
		if !variable.isExported() || t == nil || !t.isVariable() || !t.isDefined() || !t.global.ValueType.Equal(value.Type()) {
			continue
		}
		want, got := numberIn(c.src.Layout, value), numberIn(c.tgt.Layout, t.global.Init)
		if want != nil && got != nil && want.Cmp(got) != 0 {
			return true
		}
	}
	return false
}
