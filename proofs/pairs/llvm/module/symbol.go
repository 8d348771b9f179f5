package module

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// compareSymbols checks that the target's symbol can stand in for the source's.
func (c *comparison) compareSymbols(l link) {
	s, t := l.src, l.tgt
	switch {
	case s.isDefined() && !t.isDefined() && s.Linkage != llvm.LinkAvailableExternally:
		c.report(l, wrong, "the target uses this %s %s but only declares it, and no other module need define it", s.Linkage, s.kind())
		return
	case !s.isDefined() && t.isDefined():
		c.report(l, certainty(t.Linkage.IsLocal()),
			"the target has a definition of its own for a symbol that the source takes from another module")
		return
	case s.Name == t.Name && t.kind() == "alias" && c.isMergedFunction(s, c.tgt.byValue[t.global.Init]):
		c.compareLinkage(l)
		c.compareProperty(l, doubtful, "partition", quoted(s.Partition), quoted(t.Partition))
		if s.Comdat != nil || c.tgt.byValue[t.global.Init].Comdat != nil {
			c.report(l, doubtful, "this function becomes an alias, and a comdat may part it from its aliasee")
		}
		return
	case s.kind() != t.kind() && s.isDefined() && t.isDefined():
		// MergeFunctions and GlobalOpt turn functions into aliases, and aliases into their aliasees.
		mayAlias := s.kind() == "alias" || t.kind() == "alias" || s.kind() == "ifunc" || t.kind() == "ifunc"
		c.report(l, certainty(l.exposed() && !mayAlias),
			"this %s is of another kind in the target (%s), and the two are not compared", s.kind(), t.kind())
		return
	}
	if s.Name == t.Name {
		c.compareLinkage(l)
	}
	c.comparePlacement(l)
	c.compareAttachments(l)
	c.compareAddressSignificance(l)
	switch {
	case s.kind() != t.kind():
		c.report(l, doubtful, "the target declares this %s as a %s", s.kind(), t.kind())
	case s.function != nil:
		c.compareFunctions(l)
	case s.isVariable():
		c.compareVariables(l)
	default:
		c.compareProperty(l, wrong, "thread-local mode", threadLocalMode(s.global), threadLocalMode(t.global))
		c.compareProperty(l, doubtful, "model of thread-local storage", s.global.TLSModel, t.global.TLSModel)
		if from, to := sizeOf(s.global), sizeOf(t.global); from != to && s.isExported() {
			// The loader copies as many bytes as the symbol table gives.
			c.report(l, doubtful, "the size changes from %d to %d bytes", from, to)
		}
		if m := c.compareConstants(l, s.global.Init, t.global.Init); m != nil {
			c.report(l, m.certainty && certainty(l.exposed()), "this %s %s", s.kind(), m.what)
		}
	}
}

// isMergedFunction reports whether t, which may be nil, is a function of another name that may stand for s.
func (c *comparison) isMergedFunction(s, t *symbol) bool {
	return c.merged != nil && t != nil && s.hasBody() && t.hasBody() && s.Name != t.Name && c.merged(s.function, t.function)
}

// compareProperty reports a property that has changed. An empty value stands for none.
func (c *comparison) compareProperty(l link, how certainty, property, from, to string) {
	if from != to {
		c.report(l, how, "the %s changes from %s to %s", property, cmp.Or(from, "none"), cmp.Or(to, "none"))
	}
}

func quoted(text string) string {
	if text == "" {
		return ""
	}
	return strconv.Quote(text)
}

// compareLinkage checks how the symbol is bound to those of other modules.
func (c *comparison) compareLinkage(l link) {
	s, t := l.src, l.tgt
	if how, differs := linkageChange(s, t); differs {
		c.compareProperty(l, how, "linkage", s.Linkage.String(), t.Linkage.String())
	}
	if s.Linkage.IsLocal() || t.Linkage.IsLocal() {
		return
	}
	// What a declaration says of its symbol may be true of the definition.
	how := certainty(s.isExported())
	c.compareProperty(l, how, "visibility", cmp.Or(s.Visibility, "default"), cmp.Or(t.Visibility, "default"))
	c.compareProperty(l, how, "DLL storage class", s.DLLStorage, t.DLLStorage)
	c.compareProperty(l, how && certainty(t.DSOLocal), "preemption specifier", preemption(s), preemption(t))
}

func linkageChange(s, t *symbol) (how certainty, differs bool) {
	switch from, to := s.Linkage, t.Linkage; {
	case from == to, from.IsLocal() && to.IsLocal():
		return doubtful, false
	case from == llvm.LinkOnce && to == llvm.LinkWeak, from == llvm.LinkOnceODR && to == llvm.LinkWeakODR:
		// These differ only in that the target keeps the symbol when it is unused.
		return doubtful, false
	case from == llvm.LinkAvailableExternally && to == llvm.LinkExternal && !t.isDefined():
		return doubtful, false
	case !s.isDefined():
		// An absent symbol was null, and is now an error.
		return from == llvm.LinkExternWeak, true
	case to == llvm.LinkAvailableExternally:
		// No module need define the symbol any more.
		return certainty(t.live || !from.IsDiscardable()), true
	}
	// Every module that needs an ODR symbol has an equivalent one, so a private copy may do, unless it holds state.
	isCopy := s.Linkage == llvm.LinkOnceODR || s.Linkage == llvm.LinkAvailableExternally
	return certainty(!s.Linkage.IsLocal() && (!isCopy || s.isVariable() && !s.isConstant())), true
}

func preemption(s *symbol) string {
	if s.DSOLocal || s.Visibility != "" && s.Linkage != llvm.LinkExternWeak {
		return "dso_local"
	}
	return "dso_preemptable"
}

// comparePlacement checks where the symbol lies in the object file.
func (c *comparison) comparePlacement(l link) {
	s, t := l.src, l.tgt
	c.compareProperty(l, certainty(l.exposed()), "type of the address", llvm.PointerType(s.Typ.AddrSpace).String(),
		llvm.PointerType(t.Typ.AddrSpace).String())
	if !s.isDefined() || !t.isDefined() {
		if t.Section != "" {
			// The section of a declaration is a promise about the definition.
			c.compareProperty(l, doubtful, "section", quoted(s.Section), quoted(t.Section))
		}
		return
	}
	emitted := certainty(s.Linkage != llvm.LinkAvailableExternally)
	c.compareProperty(l, emitted, "section", quoted(s.Section), quoted(t.Section))
	c.compareProperty(l, emitted, "partition", quoted(s.Partition), quoted(t.Partition))
	if s.Name == t.Name {
		c.compareProperty(l, certainty(s.isExported() && t.isExported()), "comdat", comdatOf(s), comdatOf(t))
	}
}

// advisoryAttachments are the kinds of a symbol's metadata that serve debuggers, profiles and remarks.
var advisoryAttachments = []string{"dbg", "prof", "section_prefix", "PGOFuncName", "guid",
	"annotation", "srcloc", "thinlto_src_module", "thinlto_src_file"}

// compareAttachments checks the other kinds, which may direct the linker or the optimiser, or check control flow.
func (c *comparison) compareAttachments(l link) {
	s, t := l.src, l.tgt
	kinds := t.Metadata
	if s.isDefined() == t.isDefined() {
		kinds = slices.Concat(s.Metadata, kinds)
	}
	for _, a := range kinds {
		if !slices.Contains(advisoryAttachments, a.Kind) && !slices.EqualFunc(attached(s, a.Kind), attached(t, a.Kind), sameMetadata) {
			c.report(l, doubtful, "its !%s metadata changes", a.Kind)
		}
	}
}

func comdatOf(s *symbol) string {
	if s.Comdat == nil {
		return ""
	}
	return "$" + s.Comdat.Name + " (" + s.Comdat.Selection + ")"
}

func attached(s *symbol, kind string) (nodes []*llvm.Metadata) {
	for _, a := range s.Metadata {
		if a.Kind == kind {
			nodes = append(nodes, a.Node)
		}
	}
	return nodes
}

// compareAddressSignificance checks a gain of unnamed_addr, which lets a
// function or a constant be merged with an equal one.
func (c *comparison) compareAddressSignificance(l link) {
	s, t := l.src, l.tgt
	switch {
	case t.UnnamedAddr <= s.UnnamedAddr, t.isVariable() && !t.isConstant():
	case s.isExported() && t.UnnamedAddr == llvm.AddrUnnamed:
		c.report(l, wrong, "the target says that its address does not matter, but other modules may compare it")
	case !t.Linkage.IsLocal() && t.UnnamedAddr == llvm.AddrUnnamed:
		c.report(l, doubtful, "the target says that its address does not matter, but other modules may compare it")
	case s.UnnamedAddr == llvm.AddrUnnamedLocally && !l.exposed():
	case c.tgt.usage(t).addressMatters() && c.src.usage(s).addressMatters():
		c.report(l, doubtful, "the target says that its address does not matter, but compares it or lets it out")
	}
}

func (c *comparison) compareFunctions(l link) {
	f, g := l.src.function, l.tgt.function
	if g.Align > max(f.Align, 1) && !l.tgt.isDefined() {
		c.report(l, doubtful, "the target assumes an alignment of %d, which the definition may lack", g.Align)
	}
	// InstCombine redirects calls to the functions that these name.
	for _, key := range []string{"alloc-variant-zeroed", "modular-format"} {
		if to, ok := g.Attrs.Lookup(key); ok {
			from, _ := f.Attrs.Lookup(key)
			c.compareProperty(l, doubtful, "attribute "+quoted(key), quoted(from), quoted(to))
		}
	}
	if !l.src.hasBody() || !l.tgt.hasBody() {
		if g.Prefix != nil && (f.Prefix == nil || f.Prefix.Ref() != g.Prefix.Ref() || !f.Prefix.Type().Equal(g.Prefix.Type())) {
			c.report(l, doubtful, "the target declares other prefix data, which the optimiser may take for that of the definition")
		}
		if l.tgt.isAddressTaken() && saysMore(f, g) {
			c.report(l, doubtful, "the target says more of this function, which may be called through a pointer or at another type, where no check sees it")
		}
		return
	}
	if f.Name != g.Name {
		c.report(l, doubtful, "functions of different names are not compared")
	}
	if max(g.Align, 1) < f.Align {
		c.report(l, certainty(l.exposed()), "the alignment shrinks from %d to %d", f.Align, max(g.Align, 1))
	}
	// Prefix data is there to be read, and prologue data is run.
	for i, name := range []string{"prefix", "prologue"} {
		from, to := l.src.data()[i], l.tgt.data()[i]
		how := certainty(l.exposed())
		switch {
		case from == nil && to == nil:
		case from == nil:
			c.report(l, doubtful, "the target adds %s data", name)
		case to == nil:
			c.report(l, how, "the target drops the %s data", name)
		case c.src.Layout.AllocSize(from.Type()) != c.tgt.Layout.AllocSize(to.Type()):
			c.report(l, how, "the size of the %s data changes", name)
		default:
			if m := c.compareConstants(l, from, to); m != nil {
				c.report(l, m.certainty && how, "the %s data %s", name, m.what)
			}
		}
	}
	// A function takes on the collector and the personality of a callee that is inlined into it.
	inherits := func(has func(*llvm.Function) bool) bool { return slices.ContainsFunc(c.src.Funcs, has) }
	if f.GC != "" || g.GC != "" && !inherits(func(h *llvm.Function) bool { return h.GC == g.GC }) {
		c.compareProperty(l, f.GC != "", "garbage collector", quoted(f.GC), quoted(g.GC))
	}
	from, to := personalityOf(f), personalityOf(g)
	if from != "" || to != "" && !inherits(func(h *llvm.Function) bool { return personalityOf(h) == to }) {
		c.compareProperty(l, certainty(from != "" && to != "" && hasPads(f) && hasPads(g)), "personality", from, to)
	}
	if from != "" && from == to {
		c.compareConstants(l, f.Personality, g.Personality)
	}
}

// saysMore reports whether the header of g has another calling convention than that of f, or an attribute that f lacks.
func saysMore(f, g *llvm.Function) bool {
	adds := func(ours, theirs llvm.Attrs) bool {
		return slices.ContainsFunc(theirs, func(a llvm.Attr) bool {
			return !slices.ContainsFunc(ours, a.Equal)
		})
	}
	return f.CallConv != g.CallConv || adds(f.Attrs, g.Attrs) || adds(f.RetAttrs, g.RetAttrs) ||
		!slices.EqualFunc(f.Params, g.Params, func(p, q *llvm.Param) bool { return !adds(p.Attrs, q.Attrs) })
}

func personalityOf(f *llvm.Function) string {
	if f.Personality == nil {
		return ""
	}
	base, _ := stripOffsets(f.Personality)
	return base.Ref()
}

func hasPads(f *llvm.Function) bool {
	return slices.ContainsFunc(f.Blocks, func(b *llvm.Block) bool { return b.Terminator().Op == llvm.OpInvoke })
}

func threadLocalMode(g *llvm.Global) string {
	if !g.ThreadLocal {
		return ""
	}
	return "thread_local"
}

func (c *comparison) compareVariables(l link) {
	g, h := l.src.global, l.tgt.global
	// A variable that never changes is the same in every thread.
	holdsState := !g.Constant && (l.exposed() || c.src.mayBeWritten(l.src))
	c.compareProperty(l, certainty(holdsState || !g.Linkage.IsLocal()), "thread-local mode", threadLocalMode(g), threadLocalMode(h))
	c.compareProperty(l, doubtful, "model of thread-local storage", g.TLSModel, h.TLSModel)
	c.compareProperty(l, doubtful, "code model", quoted(g.CodeModel), quoted(h.CodeModel))
	c.compareProperty(l, doubtful, "list of sanitizer attributes", strings.Join(g.Sanitizers, " "), strings.Join(h.Sanitizers, " "))
	c.compareProperty(l, doubtful, "list of attributes", attrsOf(g), attrsOf(h))
	if g.ExternallyInitialized && !h.ExternallyInitialized {
		c.report(l, wrong, "the target drops externally_initialized, so that its initializer may be taken for its value")
	} else if h.ExternallyInitialized && !g.ExternallyInitialized {
		c.report(l, doubtful, "the target adds externally_initialized")
	}
	c.compareConstness(l)
	from, to := sizeOf(g), sizeOf(h)
	if g.Linkage.IsLocal() && !g.ValueType.Equal(h.ValueType) && everyUserChanged(l) {
		return
	}
	c.compareAlignment(l)
	if from != to {
		c.report(l, certainty(l.exposed() && to < from), "the size changes from %d to %d bytes", from, to)
	}
	if g.Init == nil || h.Init == nil {
		return
	}
	if m := c.compareConstants(l, g.Init, h.Init); m != nil {
		c.reportInitialValue(l, m)
	}
}

func (c *comparison) reportInitialValue(l link, m *mismatch) {
	g := l.src.global
	var doubt string
	switch {
	case m.certainty == doubtful:
	case c.constructorsDiffer && !g.Constant:
		doubt = ", which may be the work of a constructor that is gone"
	case !l.exposed():
		doubt = ", and the module may read it"
	case g.Metadata.Get("vcall_visibility") != nil:
		doubt = ", which may be a virtual function that is never called"
	case g.Section == "llvm.metadata":
		doubt = ", though it is not emitted"
	}
	c.report(l, m.certainty && doubt == "", "the initial value %s%s", m.what, doubt)
}

func attrsOf(g *llvm.Global) string {
	texts := make([]string, len(g.Attrs))
	for i := range g.Attrs {
		texts[i] = g.Attrs[i].String()
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}

func sizeOf(g *llvm.Global) uint64 {
	if !g.ValueType.Sized() {
		return 0
	}
	return g.Parent.Layout.AllocSize(g.ValueType)
}

func (x *index) mayBeWritten(s *symbol) bool {
	u := x.usage(s)
	return u.written || u.escapes
}

func (c *comparison) compareConstness(l link) {
	switch g, h := l.src.global, l.tgt.global; {
	case g.Constant == h.Constant:
	case g.Constant:
		// No defined program writes it, but it moves to writable memory, and equal constants may no longer share it.
		c.report(l, doubtful, "the constant becomes a variable")
	case l.exposed() || !g.Linkage.IsLocal():
		c.report(l, certainty(l.exposed() && !c.constructorsDiffer), "the variable becomes a constant, but other modules may write it")
	case c.tgt.mayBeWritten(l.tgt) && c.src.mayBeWritten(l.src):
		c.report(l, doubtful, "the variable becomes a constant, but the module may write it")
	}
}

// alignmentOf returns the alignment that a variable is sure to have, and the one that LLVM may assume of it.
func alignmentOf(g *llvm.Global) (promised, assumed uint64) {
	dl := g.Parent.Layout
	switch {
	case g.Align != 0 || !g.ValueType.Sized():
		return max(g.Align, 1), max(g.Align, 1)
	case !isFinal(g):
		return dl.ABIAlign(g.ValueType), dl.ABIAlign(g.ValueType)
	case sizeOf(g) > 16 && g.Section == "":
		// LLVM gives a variable of more than 16 bytes at least that alignment.
		return dl.ABIAlign(g.ValueType), max(dl.PreferredAlign(g.ValueType), 16)
	}
	return dl.ABIAlign(g.ValueType), dl.PreferredAlign(g.ValueType)
}

// isFinal reports whether this definition of a variable is the one that the linker keeps.
func isFinal(g *llvm.Global) bool {
	return g.Init != nil && (g.Linkage == llvm.LinkExternal || g.Linkage.IsLocal())
}

func (c *comparison) compareAlignment(l link) {
	g, h := l.src.global, l.tgt.global
	promised, from := alignmentOf(g)
	_, to := alignmentOf(h)
	switch {
	case to < from && h.Init != nil:
		c.report(l, certainty(l.exposed() && to < promised), "the alignment shrinks from %d to %d", from, to)
	case to > from && !isFinal(h):
		c.report(l, doubtful, "the target assumes an alignment of %d, which the definition that is linked may lack", to)
	case to > from && g.Section != "":
		// The LangRef forbids this, since the section may be read as one array.
		c.report(l, certainty(g.Align != 0), "the alignment grows from %d to %d, which may pad its section", from, to)
	case to > from && limitsAlignment(h):
		c.report(l, doubtful, "the alignment grows from %d to %d, which may be more than the loader allows", from, to)
	}
}

// limitsAlignment reports whether the LangRef limits the alignment that a pass may give a variable.
func limitsAlignment(g *llvm.Global) bool {
	_, inTOC := g.Attrs.Lookup("toc-data")
	if limit := flagNamed(flagsOf(g.Parent), "MaxTLSAlign"); g.ThreadLocal && limit != nil && limit.Elems[2].Int() != nil {
		return inTOC || g.Align > limit.Elems[2].Int().Int.Uint64()/8 // the flag counts bits
	}
	return inTOC
}
