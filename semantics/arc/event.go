package arc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// event is an instruction that the other side must match: the same key, on equal operands.
type event struct {
	in       *sil.Instr
	key      string
	operands []operand
	call     *callee // set for whatever behaves like a call
	borrowed []int   // operands that the event consumes, although this side only lends them
}

// describe returns the event that an instruction is. It changes nothing that the other side could see.
func (a actor) describe(in *sil.Instr) *event {
	e := &event{in: in, key: in.Opcode(), operands: a.operands(in.Args)}
	op := in.Op
	if a.replaced.node != nil {
		op = sil.OpDestroyValue
	}
	switch op {
	case sil.OpStore, sil.OpStoreBorrow:
		e.key = "store"
	case sil.OpCopyAddr, sil.OpExplicitCopyAddr:
		e.key, e.operands[0] = "store", a.peek(e.operands[0])
	case sil.OpStrongCopyUnownedValue, sil.OpCopyUnownedValue, sil.OpStrongRetainUnowned:
		e.key = strengthenKey
	case sil.OpAutoreleaseValue, sil.OpUnmanagedAutoreleaseValue:
		e.key = "autorelease_value"
	case sil.OpReturn, sil.OpReturnBorrow:
		e.key, e.operands = "return", e.operands[:1]
	case sil.OpAllocStack:
		e.key += a.withPairedNames(a.resultType(in).Key()) + a.loneOpenings(a.resultType(in).Key())
	case sil.OpBr:
		e.operands = nil
	case sil.OpEndAccess:
		// Accesses to one address have one node, so their kinds tell them apart.
		e.key = a.shape(in)
		if a.top().Def(in.Args[0]) != nil {
			e.key += strings.Join(a.top().Def(in.Args[0]).Attrs, ",")
		}
	case sil.OpAssign:
		e.key = a.shape(in) + uninitializedMark(a.top().Function, in.Args[1])
	case sil.OpDestroyValue, sil.OpReleaseValue, sil.OpDestroyAddr, sil.OpReleaseValueAddr, sil.OpStrongRelease, sil.OpUnownedRelease, sil.OpUnmanagedReleaseValue:
		deinits, _ := a.doomed(in)
		// Nodes do not tell two types with the same fields apart, but each has its own deinit.
		e.operands = deinits[a.deinits : a.deinits+1]
		e.key = deinitKey + a.withPairedNames(e.operands[0].typ.Key())
		e.call = opaqueCallee(sil.ConvOwned)
	case sil.OpApply, sil.OpTryApply, sil.OpBeginApply, sil.OpPartialApply:
		e.call = a.calleeOf(in)
		a.redirect(e)
		e.key += e.call.key
	case sil.OpEndApply, sil.OpAbortApply, sil.OpThrow, sil.OpThrowAddr, sil.OpUnwind, sil.OpUnreachable, sil.OpYield, sil.OpCondFail:
	default:
		e.key = a.shape(in)
	}
	return e
}

// uninitializedMark returns the kind of the mark_uninitialized that an address comes from, or "".
// It decides whether an assign destroys an old value.
func uninitializedMark(f *sil.Function, address sil.Value) string {
	for range f.Values {
		def := f.Def(address)
		if def == nil || len(def.Args) == 0 {
			break
		}
		if def.Op == sil.OpMarkUninitialized {
			return strings.Join(def.Attrs, ",")
		}
		address = def.Args[0]
	}
	return ""
}

// The keys of events that have several spellings.
const (
	deinitKey     = "deinit of " // before the type
	strengthenKey = "strong_copy_unowned_value"
)

// meeting is an event that both sides have reached.
type meeting struct {
	actor   // the source, which also acts for both
	both    [2]actor
	events  [2]*event
	outcome int // the successor that a terminator takes
}

func (m meeting) in() *sil.Instr { return m.events[source].in }

func (m meeting) operand(i int) operand { return m.events[source].operands[i] }

// onBoth does for each side what is its own part of the event.
func (m meeting) onBoth(f func(a actor, e *event)) {
	for r, a := range m.both {
		f(a, m.events[r])
	}
}

func (m meeting) useOperands() {
	m.onBoth(func(a actor, e *event) {
		for _, o := range e.operands {
			a.use(o)
		}
	})
}

func (m meeting) barrier() { barrierOnBoth(m.both, ordinaryBarrier) }

// yields binds the results of both instructions, or the arguments of the successor.
func (m meeting) yields(nodes ...*node) {
	m.onBoth(func(a actor, e *event) {
		if len(e.in.Targets) > 0 {
			a.bind(e.in.Targets[m.outcome].Block.Args, nodes...)
		} else {
			a.define(nodes...)
		}
	})
}

// outputs returns the values that the source's instruction defines.
func (m meeting) outputs() []sil.Value {
	if in := m.in(); len(in.Targets) > 0 {
		return in.Targets[m.outcome].Block.Args
	}
	return m.in().Results
}

// unknowns yields a new unknown for each output.
func (m meeting) unknowns() []operand {
	var nodes []*node
	for range m.outputs() {
		nodes = append(nodes, m.fresh(kindResult))
	}
	m.yields(nodes...)
	return m.operands(m.outputs())
}

// perform carries out the event.
func (m meeting) perform() {
	m.onBoth(func(a actor, e *event) {
		a.bindOpened(e.in)
		a.view = view{}
	})
	m.accessOperands()
	switch in := m.in(); {
	case strings.HasPrefix(m.events[source].key, deinitKey):
		m.invoke(m.events[source].call, m.events[source].operands, nil)
		m.onBoth(func(a actor, _ *event) { a.deinits++ })
		return
	case m.performMemory(in), m.performObject(in), m.performCall(in):
	case in.Op == sil.OpBr, in.Op == sil.OpCondFail, in.Op == sil.OpAllocGlobal, in.Op == sil.OpMarkFunctionEscape:
	case in.Op == sil.OpBindMemory, in.Op == sil.OpRebindMemory:
		m.forget(anyCell)
		m.unknowns()
	default:
		m.performUnknown()
	}
	m.onBoth(func(a actor, e *event) {
		a.view = view{}
		switch {
		case e.in.Op == sil.OpBr:
			a.jump(0)
		case len(e.in.Targets) > 0:
			a.enter(e.in.Targets[m.outcome].Block)
		case a.replaced.node == nil:
			a.top().index++
		}
	})
}

// performMemory carries out the events that write or manage cells.
func (m meeting) performMemory(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpStore, sil.OpStoreBorrow, sil.OpCopyAddr, sil.OpExplicitCopyAddr:
		m.performStore()
	case sil.OpAssign:
		m.onBoth(func(a actor, e *event) { a.useAddress(e.operands[1]) })
		m.surrender(m.operand(1))
		m.store(m.operand(1), m.operand(0).node, true)
		m.log(entry{action: doCall, vague: true})
		m.released = m.released || !m.top().scope.IsTrivial(m.operand(0).typ)
	case sil.OpAllocStack:
		if in.Has("dynamic_lifetime") && !m.events[target].in.Has("dynamic_lifetime") && m.functions[target].IsOSSA() {
			m.skipped = cmp.Or(m.skipped, "the target's "+m.both[target].top().site().String()+" has lost its [dynamic_lifetime]")
		}
		slot := m.fresh(kindSlot)
		content := operand{m.undef, m.resultType(in).Object(), m.top().scope}
		lexical := [2]bool{in.Has("lexical"), m.events[target].in.Has("lexical")}
		m.cells = append(m.cells, cell{root: slot, content: content, private: true, lexical: lexical})
		m.onBoth(func(a actor, _ *event) { a.emptied = append(slices.Clip(a.emptied), slot) })
		m.yields(slot)
	case sil.OpDeallocStack:
		m.fill(m.operand(0).node)
		m.retag(m.operand(0).node)
		if m.operand(0).bare().kind == kindSlot {
			m.forgetAliases(m.cell(m.operand(0)))
		}
		delete(m.defined, m.operand(0).bare())
		m.cells = slices.DeleteFunc(m.cells, func(c cell) bool { return c.root == m.operand(0).bare() })
	case sil.OpBeginAccess:
		m.useOperands()
		if !in.Has("unsafe") {
			m.openAccess(m.operand(0))
		}
		if in.Has("dynamic") {
			m.log(entry{action: doMayStop})
			m.enforced++
		}
		m.onBoth(func(a actor, e *event) { a.define(e.operands[0].node) })
	case sil.OpEndAccess:
		m.useOperands()
		begin := m.top().Def(in.Args[0])
		if begin == nil || !begin.Has("unsafe") {
			m.closeAccess(m.operand(0))
		}
		if begin != nil && begin.Has("dynamic") {
			m.enforced--
			m.checkEnforced()
		}
	case sil.OpInjectEnumAddr:
		m.useOperands()
		m.retag(m.operand(0).node)
		v, tagged := m.peek(m.operand(0)), m.plain(kindCase, in.Field())
		if l := v.layout(); v.kind == kindCase && v.key == in.Field() && len(v.args) > 0 {
			return true
		} else if i := l.Field(in.Field()); i < 0 || l.Fields[i].Type != nil {
			tagged = m.plain(kindCase, in.Field(), m.fresh(kindResult))
		}
		m.store(m.operand(0), tagged, true)
	case sil.OpUncheckedTakeEnumDataAddr:
		m.useOperands()
		m.unwrap(m.peek(m.operand(0)), in.Field())
		payload := m.payloadAddress(m.operand(0), in.Field())
		if m.packed[payload] {
			m.untag(m.operand(0))
		}
		m.yields(payload)
	case sil.OpInitExistentialAddr, sil.OpOpenExistentialAddr:
		address := m.operand(0)
		m.useOperands()
		if in.Op == sil.OpOpenExistentialAddr {
			m.onBoth(func(a actor, e *event) { a.useContent(e.operands[0]) })
			m.surrender(address)
		}
		m.log(entry{action: doRaise})
		m.overwrite(address)
		m.yields(m.plain(kindInterior, existentialContent, m.peek(address).node, address.node))
	case sil.OpDeinitExistentialAddr:
		m.useOperands()
		m.consume(m.operand(0))
	case sil.OpStoreWeak, sil.OpStoreUnowned:
		m.useOperands()
		if !in.Has("init") {
			m.surrender(m.operand(1))
		}
		m.log(entry{action: doRaise})
		m.overwrite(m.operand(1))
	case sil.OpLoadWeak, sil.OpLoadUnowned:
		m.onBoth(func(a actor, e *event) { a.useContent(e.operands[0]) })
		m.barrier()
		if in.Has("take") {
			m.consume(m.operand(0))
		}
		m.log(entry{action: doRaise})
		if in.Op == sil.OpLoadUnowned {
			m.log(entry{action: doMayStop})
		}
		m.each(doTake, m.leaves(m.unknowns()[0]))
	default:
		return false
	}
	return true
}

// performStore stores a value. Each side may have it as a store or as a copy, and may release what was there.
func (m meeting) performStore() {
	var old [2]operand
	m.onBoth(func(a actor, e *event) {
		isCopy := e.in.Op == sil.OpCopyAddr || e.in.Op == sil.OpExplicitCopyAddr
		if isCopy {
			if e.in.Has("take") {
				a.take(a.arg(0))
			} else {
				a.count(doRetain, a.load(a.arg(0)))
			}
		}
		a.useAddress(e.operands[1])
		if e.in.Has("assign") || isCopy && !e.in.Has("init") {
			a.access(e.operands[1])
			old[a.role] = a.load(e.operands[1])
		}
		a.view = view{}
	})
	if baseOf(m.operand(1).node).kind == kindInterior {
		barrierOnBoth(m.both, noncopyableBarrier)
	}
	m.store(m.operand(1), m.operand(0).node, m.in().Has("init"))
	m.onBoth(func(a actor, e *event) {
		if v := old[a.role]; v.node != nil && a.hasDeinit(v, false, 0) {
			a.replaced = v
		} else if v.node != nil {
			a.noteNoncopyable(v)
			a.checkBasesOutlive(v)
			a.count(doRelease, v)
		}
		a.define(e.operands[1].node)
	})
}

// performUnknown assumes the worst of an instruction.
func (m meeting) performUnknown() {
	what := m.in().Opcode()
	if m.in().Op == sil.OpBuiltin {
		what += " " + m.in().Symbol
	}
	m.doubtBecause("a counterexample may rest on a guess at what " + what + " does")
	m.useOperands()
	m.barrier()
	for _, o := range m.events[source].operands {
		if o.typ.IsAddress() {
			m.each(doSettle, m.leaves(m.peek(o)))
			m.escape(o)
			if m.cell(o).inFrame() {
				m.surrender(o)
				m.overwrite(o)
			}
			continue
		}
		m.each(doSettle, m.leaves(o))
		m.each(doGive, m.leaves(o))
	}
	m.log(entry{action: doCall})
	m.log(entry{action: doRaise})
	m.log(entry{action: doMayStop})
	m.forget(anyCell)
	m.forgetPointees()
	m.unknowns()
	m.pointInto(lists.Filter(m.events[source].operands, func(o operand) bool { return o.typ.IsAddress() }))
}

// pointInto lets each address that the event has yielded point into any of some objects and cells.
func (m meeting) pointInto(bases []operand) {
	var nodes []*node
	for _, result := range m.operands(m.outputs()) {
		for _, base := range bases {
			if result.typ.IsAddress() || result.typ.Kind == sil.UnknownType {
				m.escape(base)
				result.node = m.depend(result, base)
			}
		}
		nodes = append(nodes, result.node)
	}
	m.yields(nodes...)
}

// leave ends both functions.
func (m meeting) leave() {
	m.onBoth(func(a actor, e *event) {
		if len(e.operands) > 0 && a.lendsResult && a.role == target {
			a.count(doRelease, e.operands[0])
			a.count(doRetain, e.operands[0])
		}
		for _, o := range e.operands {
			a.use(o)
		}
		for _, c := range a.cells {
			isResult := c.returned && e.key == "return" || c.thrown && e.in.Op == sil.OpThrowAddr
			if c.lent || isResult {
				a.read(c.content.as(c.root, c.content.typ.Address()))
			}
			if isResult && c.private && !c.vacant {
				a.use(c.content)
			}
		}
	})
	if len(m.both[target].bundles) > len(m.bundles) {
		m.both[target].breaks(failLeak)
	}
	m.log(entry{action: doBalance})
}

// compare notes the operands on which two events of one key differ.
func (m meeting) compare() {
	for i, s := range m.events[source].operands {
		t := &m.events[target].operands[i]
		if t.node == nil {
			*t = s
		}
		if x, y := widthOf(s.typ.Name), widthOf(t.typ.Name); x != y && x > 0 && y > 0 {
			m.skipped = cmp.Or(m.skipped, "the target's "+m.both[target].top().site().String()+" has an operand of another width")
		}
		c := comparison{graph: m.graph, facts: m.facts}
		if !c.same(s.node, t.node) && !strings.HasPrefix(s.typ.String(), "@thin ") {
			m.faults = append(m.faults, fault{at: len(m.trace), failure: failValue, src: s, tgt: *t, site: m.both[target].top().site()})
		}
	}
}
