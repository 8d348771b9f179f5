package module

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// profileVersion is the variable that pgo-instr-gen exports. Only LLVM's profile runtime reads it.
const profileVersion = "__llvm_profile_raw_version"

// checkNewSymbols looks for what the target must not add: ill-formed symbols, new exports, and new demands on the linker.
func (c *comparison) checkNewSymbols() {
	for _, t := range c.tgt.symbols {
		s := c.src.byName[t.Name]
		if faults := uncheckedFaults(s, t); len(faults) > 0 {
			c.add(semantics.Difference{
				Symbol: t.Name, Source: positionOf(s), Target: faults[0].Pos, Wrong: true,
				Reason: "the target is not well-formed: " + faults[0].Msg,
			})
		}
		switch l := (link{src: s, tgt: t}); {
		case t.IsList():
		case s == nil && t.live && t.isVariable() && (!t.isDefined() && t.Linkage != llvm.LinkExternWeak || t.Linkage == llvm.LinkAvailableExternally):
			c.report(l, doubtful, "the target uses a new variable, which no other module need define")
		case t.namedByLiveCode && t.isVariable() && t.Section == "llvm.metadata" && (s == nil || !s.namedByLiveCode):
			c.report(l, doubtful, "only the target's code uses this variable, which is not emitted")
		case s == nil && t.live && !t.isDefined() && (t.Visibility != "" || t.DLLStorage != ""):
			c.report(l, doubtful, "the target declares a new %s, and says where the linker must find it", t.kind())
		case s == nil && t.live && t.Linkage.IsLocal() && t.isUsedOutsideComdat():
			c.report(l, doubtful, "the linker may discard this new %s with its comdat, though other code uses it", t.kind())
		case s != nil && s.Linkage.IsLocal() && (t.Linkage == llvm.LinkAvailableExternally || t.isVariable() && !t.isDefined()):
			c.report(l, doubtful, "the target takes from another module a symbol that was %s, so even a use in unused data may not link", s.Linkage)
		case !t.isExported() || s != nil && s.isExported():
		case s == nil && t.isVariable() && t.Name == profileVersion && t.Section == "" && (t.Comdat == nil || t.Comdat.Name == t.Name):
		case s == nil:
			c.report(l, doubtful, "the target exports a new %s, which is not checked and may replace one of another module", t.kind())
		case s.Linkage.IsLocal():
			c.report(l, doubtful, "the target exports a symbol that was %s, which may clash with one of another module", s.Linkage)
		default:
			c.report(l, certainty(!t.Linkage.IsDiscardable()), "the target defines a symbol that the source takes from another module")
		}
	}
}

func (s *symbol) isUsedOutsideComdat() bool {
	return s.Comdat != nil && slices.ContainsFunc(s.users, func(in *llvm.Instr) bool { return in.Parent.Parent.Comdat != s.Comdat })
}

// lookThroughNewSymbols counts as named by code all that the code reaches through
// a symbol that the source lacks, such as a new table or alias. No link leads there.
func (c *comparison) lookThroughNewSymbols() {
	work := lists.Filter(c.tgt.symbols, func(t *symbol) bool { return t.namedByLiveCode })
	for i := 0; i < len(work); i++ {
		if c.src.byName[work[i].Name] != nil {
			continue
		}
		for _, v := range work[i].data() {
			c.tgt.eachNamed(v, func(t *symbol) {
				if !t.namedByLiveCode {
					t.namedByLiveCode, work = true, append(work, t)
				}
			})
		}
	}
}

// compareSections checks what lies in named sections and stands for no symbol of the source yet.
// Unused data may be dropped from a section, but the loader or the program may read all that stays.
func (c *comparison) compareSections() {
	linked := map[*symbol]bool{}
	for pair := range c.queued {
		linked[pair[1]] = true
	}
	for _, t := range c.tgt.symbols {
		if linked[t] || !t.live || !t.isInSection() {
			continue
		}
		if s := c.src.byName[t.Name]; s != nil {
			c.enqueue(link{src: s, tgt: t})
		} else if !t.namedByLiveCode || t.isVariable() || !c.src.hasCodeIn(t.Section) {
			c.report(link{tgt: t}, doubtful, "the target adds this %s to the section %q, which the loader or the program may read",
				t.kind(), t.Section)
		}
	}
	c.drain()
	c.compareSectionOrder()
}

func (x *index) hasCodeIn(section string) bool {
	return slices.ContainsFunc(x.symbols, func(s *symbol) bool { return s.hasBody() && s.Section == section })
}

// compareSectionOrder checks that the variables of a named section keep the order in which the loader or the program may walk them.
func (c *comparison) compareSectionOrder() {
	place, origin := map[*symbol]int{}, map[*symbol]*symbol{}
	for i, s := range c.src.symbols {
		place[s] = i
	}
	for pair := range c.queued {
		if s, t := pair[0], pair[1]; origin[t] == nil || place[s] < place[origin[t]] {
			origin[t] = s
		}
	}
	last := map[string]*symbol{}
	for _, t := range c.tgt.symbols {
		s := origin[t]
		if s == nil || !t.isVariable() || !t.isInSection() || s.Section != t.Section {
			continue
		}
		if before := last[t.Section]; before != nil && place[before] > place[s] {
			c.report(link{src: s, tgt: t}, doubtful, "it changes places with %s in the section %q", before.Ref(), t.Section)
		}
		last[t.Section] = s
	}
}

// uncheckedFaults returns the rules that t breaks, if s breaks none and no check of a function will find them.
func uncheckedFaults(s, t *symbol) []*ir.Diagnostic {
	if s != nil && s.hasBody() && t.hasBody() || t.isAbandoned() {
		return nil
	}
	faults := t.verify()
	if len(faults) > 0 && s != nil && len(s.verify()) > 0 {
		return nil
	}
	return faults
}

func positionOf(s *symbol) ir.Pos {
	if s == nil {
		return ir.Pos{}
	}
	return s.Pos
}
