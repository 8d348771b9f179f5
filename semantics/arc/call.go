package arc

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
)

// callee is what a call site says of the code that it runs.
type callee struct {
	key    string // its conventions and generic arguments
	typ    *sil.FuncType
	subs   []*sil.Type
	params []sil.Convention // one per operand, the function included
	made   *sil.Instr
	powers
	ends []operand // of a coroutine: its operands, then what it yielded
}

// powers is what a callee may do.
type powers struct {
	releases, writes, isBarrier bool
	vague                       bool // the file may have lost attributes that rule these out
	stops                       bool // it ends the program
}

func allPowers() powers { return powers{releases: true, writes: true, isBarrier: true} }

func opaqueCallee(params ...sil.Convention) *callee {
	return &callee{params: params, powers: allPowers()}
}

// captured returns the last n parameters, which a closure captures.
func (c *callee) captured(n int) []sil.Param { return c.typ.Params[len(c.typ.Params)-n:] }

func (a actor) calleeOf(in *sil.Instr) *callee {
	subst := a.top().subst
	c := a.callees[in]
	if c != nil && len(subst) == 0 {
		return c
	}
	subs := lists.Map(in.Subs, subst.Apply)
	c = a.newCallee(subst.Apply(in.Types[0]).Func.Instantiate(subs), subs)
	c.made = in
	if in.Op == sil.OpPartialApply && in.Has("callee_guaranteed") {
		c.key += " guaranteed"
	}
	if in.Has("isolated_any") {
		c.key += " isolated"
	}
	if in.Has("noasync") {
		c.key += " noasync"
	}
	lone := ""
	for _, t := range subs {
		lone += a.loneOpenings(t.Key())
	}
	c.key += lone
	if len(subst) == 0 && lone == "" {
		a.callees[in] = c
	}
	return c
}

func (p *pair) newCallee(typ *sil.FuncType, subs []*sil.Type) *callee {
	c := &callee{typ: typ, subs: subs, params: []sil.Convention{typ.CalleeConvention()}}
	for _, arg := range typ.Arguments() {
		c.params = append(c.params, arg.Conv)
	}
	var key strings.Builder
	for _, conv := range c.params {
		key.WriteString("," + conv.String())
	}
	for _, r := range slices.Concat(typ.Results, typ.Yields) {
		key.WriteString(">" + r.Conv.String())
	}
	for _, attr := range typ.Attrs {
		if attr == "@async" || strings.HasPrefix(attr, "@convention(") {
			key.WriteString(" " + evenConvention(attr))
		}
	}
	for _, t := range subs {
		key.WriteString(";" + p.withPairedNames(t.Key()))
	}
	c.key = key.String()
	return c
}

// evenConvention drops the protocol of a witness method and the C type of a C function.
func evenConvention(attr string) string {
	if end := strings.IndexAny(attr, ":,)"); end >= 0 {
		return attr[:end]
	}
	return attr
}

// powersOf reads what a function may do from the source's file.
func (w *walker) powersOf(function *node) powers {
	p := allPowers()
	function = function.bare()
	if function.kind != kindFunction {
		return p
	}
	f := w.modules[source].Function(function.key)
	if f != nil && f.Effects.Known() {
		all := f.Effects.All()
		p = powers{releases: all&sil.EffectDestroy != 0, isBarrier: all&sil.EffectBarrier != 0}
		p.writes = p.releases || all&sil.EffectWrite != 0
	}
	switch {
	case f == nil || !f.HasBody() && !f.Effects.Known() && len(f.Attrs) == 0:
		p.vague = isStandard(function.key)
	case f.Attrs.Has("readnone"), f.Attrs.Has("readonly"):
		p.releases, p.writes = false, false
	case f.Attrs.Has("releasenone"):
		p.releases = false
	}
	p.stops = f != nil && f.HasSemantics("programtermination_point")
	return p
}

// isStandard reports whether a symbol is of the standard library.
func isStandard(name string) bool {
	return strings.HasPrefix(name, "$sS") || strings.HasPrefix(name, "$ss")
}

// performCall carries out the events in which other code runs.
func (m meeting) performCall(in *sil.Instr) bool {
	operands := m.events[source].operands
	switch in.Op {
	case sil.OpApply, sil.OpTryApply:
		m.apply()
	case sil.OpBeginApply:
		m.beginApply()
	case sil.OpEndApply, sil.OpAbortApply:
		return m.endApply()
	case sil.OpYield:
		c := opaqueCallee()
		for _, y := range m.top().Signature().Yields {
			c.params = append(c.params, y.Conv)
		}
		if len(c.params) != len(operands) {
			return false
		}
		m.invoke(c, operands, nil)
	case sil.OpHopToExecutor:
		m.invoke(opaqueCallee(sil.ConvUnowned), operands, nil)
	case sil.OpAutoreleaseValue, sil.OpUnmanagedAutoreleaseValue:
		m.invoke(&callee{params: []sil.Convention{sil.ConvOwned}}, operands, nil)
	case sil.OpCheckedCastAddrBr, sil.OpUnconditionalCheckedCastAddr:
		c := &callee{params: []sil.Convention{sil.ConvIn, sil.ConvOut}}
		if in.Has("copy_on_success") || in.Has("borrow_always") || in.Has("take_on_success") && m.outcome == 1 {
			c.params[0] = sil.ConvInGuaranteed
		}
		// Even a cast that copies may run the program's code, to hash the elements of a set.
		// Whether that code releases anything depends on the types, so no counterexample rests on it.
		c.powers = powers{releases: true, writes: true, vague: c.params[0] != sil.ConvIn}
		m.invoke(c, operands, func(int) bool { return m.outcome == 0 })
	case sil.OpBuiltin:
		class := builtinClass(in.Symbol)
		if class == builtinUnknown {
			return false
		}
		c := &callee{params: make([]sil.Convention, len(operands))}
		c.powers = powers{releases: class == builtinReleases, writes: class != builtinMarker, isBarrier: class != builtinMarker}
		m.invoke(c, operands, nil)
		m.unknowns()
	default:
		return false
	}
	return true
}

// indirectError returns the place of the error's address among the arguments of a function, or -1.
func indirectError(t *sil.FuncType) int {
	if t.Error == nil || !t.Error.Conv.IsIndirect() {
		return -1
	}
	return len(t.Arguments()) - len(t.Params) - 1
}

// addressor is the key of the pointer that a global's addressor returns.
const addressor = "addressor"

func (m meeting) apply() {
	e := m.events[source]
	c, function := *e.call, e.operands[0].bare()
	c.powers = m.powersOf(function)
	if c.stops {
		m.terminate(&c)
		return
	}
	var lenders []operand // what an address that the callee returns may point into
	if slices.ContainsFunc(c.typ.DirectResults(), func(r sil.Param) bool { return r.Conv.IsIndirect() }) {
		for i, o := range e.operands {
			if isLent(c.params[i]) && c.params[i] != sil.ConvIn {
				lenders = append(lenders, o)
			}
		}
	}
	m.invoke(&c, e.operands, func(i int) bool { return (i-1 == indirectError(c.typ)) == (m.outcome == 1) })
	if f := m.modules[source].Function(function.key); function.kind == kindFunction && f != nil && f.Attrs.Has("global_init") {
		if name, ok := strings.CutSuffix(function.key, "vau"); ok {
			m.yields(m.plain(kindPure, addressor, m.plain(kindImmortal, name+"vp")))
			return
		}
	}
	if results := m.unknowns(); len(results) > 0 {
		m.receive(&c, results[0])
		m.pointInto(lenders)
		if function.kind == kindFunction && function.key == m.functions[source].Name && m.lendsResult {
			leaves := m.leaves(results[0])
			for _, leaf := range leaves {
				m.log(entry{action: doSpare, leaf: leaf, leaves: leaves})
			}
		}
	}
}

// terminate calls a function that ends the program. It touches no object, but
// may read its indirect arguments, and a deinit that has not run by then never runs.
func (m meeting) terminate(c *callee) {
	m.onBoth(func(a actor, e *event) {
		for i, o := range e.operands {
			if conv := c.params[i]; conv.IsIndirect() && conv != sil.ConvOut {
				a.read(o)
			}
		}
	})
	barrierOnBoth(m.both, finalBarrier)
	m.unknowns()
}

// receive takes over a call's result.
func (m meeting) receive(c *callee, result operand) {
	if m.outcome == 1 {
		m.each(doTake, m.leaves(result))
		return
	}
	direct := c.typ.DirectResults()
	for i, r := range direct {
		v := result
		if l := result.layout(); len(direct) > 1 && i < len(l.Fields) {
			v = v.as(m.part(v.node, fieldName(l, i)), l.Fields[i].Type)
		}
		if r.Conv == sil.ConvOwned || r.Conv == sil.ConvAutoreleased {
			m.each(doTake, m.leaves(v))
			continue
		}
		m.each(doAlive, m.leaves(v))
		m.onBoth(func(a actor, e *event) {
			if a.top().IsOSSA() && e.in.Op == sil.OpApply && r.Conv == sil.ConvUnowned {
				a.count(doRetain, v) // OSSA owns such a result
			}
		})
	}
}

// invoke runs a callee on the source's operands. fills says which indirect results it initializes.
func (m meeting) invoke(c *callee, operands []operand, fills func(int) bool) {
	useEach := func(wanted func(sil.Convention) bool) {
		m.onBoth(func(a actor, e *event) {
			for i, o := range operands {
				switch conv := c.params[i]; {
				case !wanted(conv) && !slices.Contains(e.borrowed, i):
				case conv == sil.ConvInGuaranteed || conv.IsIndirect() && conv != sil.ConvOut && wanted(sil.ConvOwned):
					a.useContent(o)
				default:
					a.use(o)
				}
			}
		})
	}
	useEach(func(sil.Convention) bool { return true })
	if c.isBarrier {
		m.barrier()
	} else {
		barrierOnBoth(m.both, noncopyableBarrier)
	}
	m.onBoth(func(a actor, e *event) {
		for _, i := range e.borrowed {
			a.count(doRetain, operands[i])
		}
	})
	pinned := m.pin(c, operands)
	if c.releases && c.isBarrier && m.ossa {
		m.log(entry{action: doCall, vague: c.vague})
		m.barrier()
	}
	start := len(m.trace)
	m.pass(c, operands)
	if c.releases {
		// swiftc's effect lists count a uniqueness check as a release.
		inspection := entry{action: doInspect, vague: c.vague, mayLeak: m.mustTrap()}
		for _, e := range m.trace[start:] {
			inspection.leaves = append(inspection.leaves, e.leaf)
		}
		for _, i := range m.events[target].borrowed {
			inspection.lent = append(inspection.lent, m.leaves(operands[i])...)
		}
		m.log(entry{action: doCall, vague: c.vague})
		m.log(inspection)
		useEach(isLent)
	}
	m.log(entry{action: doRaise})
	m.log(entry{action: doMayStop})
	m.each(doGive, pinned)
	if c.writes {
		m.forget(anyCell)
		m.forgetPointees()
	}
	for i, o := range operands {
		if conv := c.params[i]; conv == sil.ConvOut && (fills == nil || fills(i)) || m.isRewritten(c, conv) {
			m.overwrite(o)
		} else if conv == sil.ConvOut {
			m.scramble(o)
		} else if conv == sil.ConvInCXX {
			m.onBoth(func(a actor, _ *event) {
				if a.top().IsOSSA() {
					a.count(doRelease, a.take(o))
				}
			})
		}
	}
}

// isLent reports whether a callee may use an operand until it returns.
func isLent(conv sil.Convention) bool { return conv == sil.ConvGuaranteed || conv.IsIndirect() }

func (m meeting) isRewritten(c *callee, conv sil.Convention) bool {
	return (conv == sil.ConvInout || conv == sil.ConvInoutAliasable || conv == sil.ConvInCXX) && (c.writes || c.releases)
}

// pin borrows the counts of the cells outside the frame that a callee may only read.
func (m meeting) pin(c *callee, operands []operand) (pinned []*node) {
	for i, o := range operands {
		if c.params[i] != sil.ConvInGuaranteed {
			continue
		}
		if cell := m.cell(o); !cell.inFrame() && !cell.root.frozen && !cell.taken {
			for _, leaf := range m.leaves(m.peek(o)) {
				if !slices.Contains(pinned, leaf) {
					pinned = append(pinned, leaf)
				}
			}
		}
	}
	m.each(doTake, pinned)
	return pinned
}

// pass gives a callee the counts that it consumes.
func (m meeting) pass(c *callee, operands []operand) {
	for i, o := range operands {
		if c.params[i] == sil.ConvInout {
			m.lentInout[rootOf(o.node)] = true
		}
		switch conv := c.params[i]; {
		case conv == sil.ConvOwned:
			m.each(doGive, m.leaves(o))
		case conv == sil.ConvIn, conv == sil.ConvInConstant, m.isRewritten(c, conv):
			m.surrender(o)
			if conv == sil.ConvIn {
				m.onBoth(func(a actor, _ *event) { a.empty(o) })
				m.scramble(o)
			}
		case conv > sil.ConvOut, conv == sil.ConvUnowned && o.typ.IsAddress():
			m.escape(o)
		}
	}
}

func (m meeting) beginApply() {
	e := m.events[source]
	c := *e.call
	c.powers = m.powersOf(e.operands[0].node)
	m.invoke(&c, e.operands, nil)
	m.markLent(&c, e.operands, true)
	results := m.unknowns()
	yielded := results[:len(c.typ.Yields)]
	for i, y := range c.typ.Yields {
		if y.Conv.IsIndirect() {
			m.openAccess(yielded[i])
		} else if y.Conv == sil.ConvUnowned {
			m.each(doAlive, m.leaves(yielded[i]))
		} else {
			m.each(doTake, m.leaves(yielded[i]))
		}
	}
	token := m.fresh(kindToken)
	c.ends, token.call = slices.Concat(e.operands, yielded), &c
	m.onBoth(func(a actor, e *event) { a.bind(e.in.Results[len(yielded):], token) })
}

// endApply resumes a coroutine, which still has what it was lent and takes back what it lent.
func (m meeting) endApply() bool {
	token := m.operand(0)
	if token.kind != kindToken {
		return false
	}
	c := *token.call
	operands, yielded := c.ends[:len(c.params)], c.ends[len(c.params):]
	m.markLent(&c, operands, false)
	for i, y := range c.typ.Yields {
		if y.Conv.IsIndirect() {
			m.closeAccess(yielded[i])
			// What the caller has stored there may lie in any operand, whatever the coroutine's own effects.
			c.writes = c.writes || y.Conv != sil.ConvInGuaranteed
			// The address was good only until now.
			m.forget(func(c *cell) bool { return c.root == yielded[i].node })
			delete(m.defined, yielded[i].node)
		} else if y.Conv == sil.ConvGuaranteed {
			m.each(doGive, m.leaves(yielded[i]))
		}
	}
	var lent []operand
	c.params = nil
	for i, conv := range token.call.params {
		if conv == sil.ConvGuaranteed || conv == sil.ConvInGuaranteed || conv == sil.ConvInout || conv == sil.ConvInoutAliasable {
			lent, c.params = append(lent, operands[i]), append(c.params, conv)
		}
	}
	m.invoke(&c, lent, nil)
	m.unknowns()
	return true
}
