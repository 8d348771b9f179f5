package arc

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/semantics"
)

// Differences lists the changes to a module that the proofs of its function
// bodies do not cover. What swiftc may drop, because it is private to the module
// and nothing refers to it, is left out.
func Differences(src, tgt *sil.Module) []semantics.Difference {
	c := &moduleComparison{src: src, tgt: tgt, used: map[string]bool{}, dispatched: map[string]bool{}}
	c.findUses()
	for _, f := range src.Functions {
		if f == src.Function(f.Name) {
			c.compareFunction(f, tgt.Function(f.Name))
		}
	}
	for _, g := range src.Globals {
		c.compareGlobal(g, tgt.Global(g.Name))
	}
	for _, t := range src.Tables {
		c.compareTable(t)
	}
	for _, t := range tgt.Tables {
		// swiftc brings in the tables of other modules, and makes shared ones as it specializes.
		if findTable(src, t) == nil && t.Keyword == "sil_witness_table" && !isCopy(t.Linkage) {
			c.add(tableName(t), ir.Pos{}, t.Pos, doubtful("the target adds a conformance, which a cast can find"))
		}
	}
	for _, name := range src.ChangedTypes(tgt) {
		c.add(name, ir.Pos{}, ir.Pos{}, doubtful("the two files declare this type differently"))
	}
	return c.found
}

type moduleComparison struct {
	src, tgt   *sil.Module
	used       map[string]bool // the symbols that the target refers to
	dispatched map[string]bool // the methods that it looks up in a table, by their last names
	found      []semantics.Difference
}

// change is what has happened to one symbol. The zero value is no change.
type change struct {
	reason string
	wrong  bool
}

func wrong(format string, args ...any) change    { return change{fmt.Sprintf(format, args...), true} }
func doubtful(format string, args ...any) change { return change{fmt.Sprintf(format, args...), false} }

// add records the worst of a symbol's changes, if it has any.
func (c *moduleComparison) add(symbol string, before, after ir.Pos, changes ...change) {
	at := slices.IndexFunc(changes, func(ch change) bool { return ch.wrong })
	if at < 0 {
		at = slices.IndexFunc(changes, func(ch change) bool { return ch.reason != "" })
	}
	if at >= 0 {
		c.found = append(c.found, semantics.Difference{Symbol: symbol, Source: before, Target: after, Reason: changes[at].reason, Wrong: changes[at].wrong})
	}
}

var symbolReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@([\w$]+)`) })

func (c *moduleComparison) findUses() {
	for _, f := range c.tgt.Functions {
		for in := range f.Instrs {
			c.used[in.Symbol] = true
			if in.Op == sil.OpUnknown {
				c.findUsesIn(in.Shape()) // such as the accessors of a keypath
			}
			if in.Op == sil.OpClassMethod || in.Op == sil.OpSuperMethod || in.Op == sil.OpWitnessMethod {
				c.dispatched[in.Field()] = true
			}
		}
	}
	for _, t := range c.tgt.Tables {
		for _, e := range t.Entries {
			c.used[e.Function] = true
		}
		c.findUsesIn(t.Subject + " " + strings.Join(t.Others, " "))
	}
	for _, g := range c.tgt.Globals {
		c.findUsesIn(g.Initializer)
	}
}

// findUsesIn notes the symbols in a text that is not parsed.
func (c *moduleComparison) findUsesIn(text string) {
	for _, m := range symbolReference().FindAllStringSubmatch(text, -1) {
		c.used[m[1]] = true
	}
}

// isExported reports whether other modules can link to a definition with this linkage.
func isExported(linkage string) bool {
	return linkage == "" || linkage == "public" || linkage == "package"
}

// isCopy reports whether a definition with this linkage only repeats one that is made elsewhere, or on demand.
func isCopy(linkage string) bool {
	return strings.HasSuffix(linkage, "_external") || strings.HasSuffix(linkage, "non_abi") || linkage == "shared"
}

// linkageChange compares the linkages of two definitions.
func linkageChange(before, after string) change {
	switch {
	case isExported(before) && !isExported(after), isExported(before) && before != "package" && after == "package":
		return wrong("it was exported, and is %s in the target", after)
	case !isCopy(before) && strings.HasSuffix(after, "_external"):
		return wrong("the target leaves its definition to another module")
	case isCopy(before) && !isCopy(after):
		return doubtful("it was %s, and the target has a definition of its own", before)
	case before == "hidden" && after == "private":
		return doubtful("the target hides it from the other files of its module")
	case strings.HasSuffix(before, "non_abi") && after != before:
		return doubtful("it was %s, and other modules may need its serialized body", before)
	}
	return change{}
}

// removal judges a definition that the target lacks.
func (c *moduleComparison) removal(name, linkage string) change {
	switch {
	case isExported(linkage):
		return wrong("it is exported, and the target does not define it")
	case !c.used[name], strings.HasSuffix(linkage, "_external"):
		return change{}
	case isCopy(linkage):
		return doubtful("the target refers to it, and leaves it to be defined on demand")
	}
	return wrong("the target refers to it, and does not define it")
}

func (c *moduleComparison) compareFunction(old, now *sil.Function) {
	var changes []change
	var after ir.Pos
	switch {
	case old.HasBody() && hasBody(now):
		changes = append(changes, linkageChange(old.Linkage, now.Linkage))
		if old.Attrs.Has("dynamically_replacable") && !now.Attrs.Has("dynamically_replacable") {
			changes = append(changes, wrong("the target no longer lets it be replaced at run time"))
		}
	case old.HasBody():
		changes = append(changes, c.removal(old.Name, old.Linkage))
	case hasBody(now) && !isCopy(now.Linkage):
		changes = append(changes, doubtful("the source only declares it, so nothing checks the target's body"))
	}
	if now != nil {
		after = now.Pos
		changes = append(changes, loaderChange(old.Attrs, now.Attrs))
	}
	if now != nil && !now.HasBody() {
		changes = append(changes, declarationChange(old, now))
	}
	if !hasBody(now) && old.HasBody() && strings.HasSuffix(old.Linkage, "non_abi") && old.Attrs.Has("serialized") {
		changes = append(changes, doubtful("the target does not define it, and other modules may need its serialized body"))
	}
	if old.HasBody() && !hasBody(now) && isRoot(old.Attrs) {
		changes = append(changes, doubtful("the target does not define it, and the linker or the runtime looks for it"))
	}
	// What a definition promises is checked with its body.
	if now != nil && !now.HasBody() && promisesMore(old, now) {
		changes = append(changes, doubtful("the target's declaration promises more about its effects, and has no body to check"))
	}
	c.add(old.Name, old.Pos, after, changes...)
}

// declarationChange compares a function that the target only declares with the source's.
func declarationChange(old, now *sil.Function) change {
	switch {
	case !old.Type.Equal(now.Type):
		return doubtful("its type changes from %s to %s", old.Type, now.Type)
	case !old.HasBody() && now.Linkage == "hidden_external" && old.Linkage != now.Linkage:
		return doubtful("the target looks for it in its own module only")
	}
	return change{}
}

// isForLoader reports whether an attribute tells the linker or the runtime what to do with a symbol.
func isForLoader(attr string) bool {
	word, _, _ := strings.Cut(attr, " ")
	return isRoot(sil.Attrs{attr}) || word == "asmname" || word == "section" || word == "weak_imported" || word == "available" || word == "thread_local"
}

// isRoot reports whether a definition with these attributes has an effect although nothing refers to it.
func isRoot(attrs sil.Attrs) bool {
	return slices.ContainsFunc(attrs, func(attr string) bool { return attr == "used" || strings.Contains(attr, "_replacement_for ") })
}

// loaderChange compares the attributes of a symbol that are for the linker or the runtime.
func loaderChange(before, after sil.Attrs) change {
	if lost := before.Without(after...); slices.ContainsFunc(lost, isForLoader) {
		return doubtful("the target drops [%s]", lost[slices.IndexFunc(lost, isForLoader)])
	}
	if gained := after.Without(before...); slices.ContainsFunc(gained, isForLoader) {
		return doubtful("the target adds [%s]", gained[slices.IndexFunc(gained, isForLoader)])
	}
	return change{}
}

func promisesMore(old, now *sil.Function) bool {
	isNew := func(attr string) bool { return isPromise(attr) && !old.Attrs.Has(attr) }
	return slices.ContainsFunc(now.Attrs, isNew) || newEscapeClaim(old.Effects, now.Effects) != "" ||
		claimsMore(old.Effects, now.Effects, len(now.Type.Func.Arguments()))
}

func (c *moduleComparison) compareGlobal(old, now *sil.Global) {
	if now == nil {
		// swiftc prints no linkage for a global of another module, nor for a public one of its own.
		ch := c.removal(old.Name, old.Linkage)
		if old.Linkage == "" && old.Initializer == "" && !c.used[old.Name] {
			ch = doubtful("the target lacks it, and it may be exported")
		}
		if ch.reason == "" && isRoot(old.Attrs) {
			ch = doubtful("the target lacks it, and it is marked [used]")
		}
		c.add(old.Name, old.Pos, ir.Pos{}, ch)
		return
	}
	changes := []change{linkageChange(old.Linkage, now.Linkage), initializerChange(old.Initializer, now.Initializer), loaderChange(old.Attrs, now.Attrs)}
	if !old.Type.Equal(now.Type) {
		changes = append(changes, doubtful("its type changes from %s to %s", old.Type, now.Type))
	}
	if now.Attrs.Has("let") && !old.Attrs.Has("let") {
		changes = append(changes, doubtful("the target marks it [let], which is not checked"))
	}
	// A new value shows only if the global is exported or read.
	for i := range changes {
		changes[i].wrong = changes[i].wrong && (isExported(old.Linkage) || c.used[old.Name])
	}
	c.add(old.Name, old.Pos, now.Pos, changes...)
}

// initializerToken matches a string, a comment, the name of a value, or any other word or sign.
var initializerToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//.*|%\w+|-?\w+|\S`) })

// initializerTokens splits a static initializer, drops its comments and numbers its values in order.
func initializerTokens(text string) (tokens []string) {
	var values []string
	for _, token := range initializerToken().FindAllString(text, -1) {
		if token[0] == '%' {
			if !slices.Contains(values, token) {
				values = append(values, token)
			}
			token = "%" + strconv.Itoa(slices.Index(values, token))
		}
		if !strings.HasPrefix(token, "//") {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

func initializerChange(before, after string) change {
	old, now := initializerTokens(before), initializerTokens(after)
	if slices.Equal(old, now) {
		return change{}
	}
	if len(old) == len(now) {
		// "integer_literal $Builtin.Int64, 7" has five tokens between the opcode and the number.
		for i := 6; i < len(old); i++ {
			x, errX := strconv.ParseInt(old[i], 0, 64)
			y, errY := strconv.ParseInt(now[i], 0, 64)
			bits := min(widthOf(old[i-2]), 64)
			isOnlyChange := func() bool { return slices.Equal(old[:i], now[:i]) && slices.Equal(old[i+1:], now[i+1:]) }
			if old[i-6] == "integer_literal" && errX == nil && errY == nil && bits > 0 && (x^y)<<(64-bits) != 0 && isOnlyChange() {
				return wrong("its initial value has %d in place of %d", y, x)
			}
		}
	}
	return doubtful("its static initializer changes, and the two are not compared by value")
}

func tableName(t *sil.Table) string {
	return t.Keyword + " " + strings.Join(strings.Fields(t.Subject), " ")
}

func findTable(m *sil.Module, like *sil.Table) *sil.Table {
	if at := slices.IndexFunc(m.Tables, func(t *sil.Table) bool { return t.Name == like.Name && tableName(t) == tableName(like) }); at >= 0 {
		return m.Tables[at]
	}
	return nil
}

func (c *moduleComparison) compareTable(old *sil.Table) {
	now := findTable(c.tgt, old)
	if now == nil {
		if !isCopy(old.Linkage) {
			c.add(tableName(old), old.Pos, ir.Pos{}, doubtful("the target lacks this table"))
		}
		return
	}
	changes := []change{linkageChange(old.Linkage, now.Linkage)}
	for _, e := range old.Entries {
		changes = append(changes, c.entryChange(e, now))
	}
	for _, e := range now.Entries {
		if len(old.Entries) > 0 && !slices.ContainsFunc(old.Entries, func(other sil.TableEntry) bool { return other.Member == e.Member }) {
			changes = append(changes, doubtful("the target adds an entry for #%s", e.Member))
		}
	}
	// A method that has been removed stays in a witness table, as "nil".
	facts := func(t *sil.Table) []string {
		return slices.DeleteFunc(slices.Clone(t.Others), func(line string) bool { return strings.HasSuffix(line, " nil") })
	}
	if !slices.Equal(facts(old), facts(now)) && (!isCopy(old.Linkage) || len(facts(old)) > 0 && len(facts(now)) > 0) {
		changes = append(changes, doubtful("a part of it that is not a method changes"))
	}
	c.add(tableName(old), old.Pos, now.Pos, changes...)
}

// entryChange says what has become of one entry of a table.
func (c *moduleComparison) entryChange(old sil.TableEntry, table *sil.Table) change {
	// Overloads share a name, so an entry that keeps its function is looked for first.
	at := slices.IndexFunc(table.Entries, func(e sil.TableEntry) bool { return e.Member == old.Member && e.Function == old.Function })
	if at >= 0 {
		return c.orderChange(old, table, at)
	}
	before := c.src.Function(old.Function)
	for _, now := range table.Entries {
		if now.Member != old.Member || c.sourceEntry(table, now) >= 0 {
			continue
		}
		if after := c.src.Function(now.Function); differInResult(before, after) {
			return wrong("#%s leads to @%s in place of @%s, which returns another value", old.Member, now.Function, old.Function)
		}
		return doubtful("#%s leads to @%s in place of @%s", old.Member, now.Function, old.Function)
	}
	// The runtime calls these, and other modules call the methods of a protocol or a superclass that they can see.
	isForRuntime := old.Member.Name() == "deinit" || strings.Contains(string(old.Member), "!ivar")
	isVisible := old.Member.Owner() != table.Name && !c.src.IsInternal(old.Member) && !isCopy(table.Linkage)
	if c.dispatched[old.Member.Name()] || isForRuntime || isVisible || hasBody(before) && isExported(before.Linkage) {
		return doubtful("the entry for #%s is gone, and may still be called", old.Member)
	}
	return change{}
}

// sourceEntry returns the place of an entry in the source's version of a table, or -1.
func (c *moduleComparison) sourceEntry(table *sil.Table, e sil.TableEntry) int {
	return slices.IndexFunc(findTable(c.src, table).Entries, func(old sil.TableEntry) bool { return old.Member == e.Member && old.Function == e.Function })
}

// orderChange judges an entry that has kept its function. Its place matters, since only that tells overloads apart.
func (c *moduleComparison) orderChange(old sil.TableEntry, table *sil.Table, at int) change {
	isLater := func(e sil.TableEntry) bool {
		return e.Member == old.Member && c.sourceEntry(table, e) > c.sourceEntry(table, old)
	}
	switch {
	case slices.ContainsFunc(table.Entries[:at], isLater):
		return doubtful("the overloads of #%s change places", old.Member)
	case table.Entries[at].Attrs.Has("nonoverridden") && !old.Attrs.Has("nonoverridden") && c.isOverridden(old.Member):
		return doubtful("#%s is marked [nonoverridden], and a class may override it", old.Member)
	}
	return change{}
}

func (c *moduleComparison) isOverridden(member sil.Member) bool {
	return slices.ContainsFunc(c.src.Tables, func(t *sil.Table) bool {
		return slices.ContainsFunc(t.Entries, func(e sil.TableEntry) bool { return e.Member == member && e.Attrs.Has("override") })
	})
}

// differInResult reports whether two functions each return a constant integer, and not the same one.
func differInResult(f, g *sil.Function) bool {
	constant := func(f *sil.Function) string {
		if !hasBody(f) || f.Blocks[0].Terminator().Op != sil.OpReturn {
			return ""
		}
		def := f.Def(f.Blocks[0].Terminator().Args[0])
		if def != nil && def.Op == sil.OpStruct && len(def.Args) == 1 {
			def = f.Def(def.Args[0])
		}
		if def == nil || def.Op != sil.OpIntegerLiteral {
			return ""
		}
		return def.Literal
	}
	x, y := constant(f), constant(g)
	return x != "" && y != "" && x != y
}
