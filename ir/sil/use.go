package sil

import "slices"

// use is what an operand does to the lifetime of its value.
type use uint8

const (
	useNone     use = iota // the value need not be alive
	usePlain               // the operand has no ownership
	useAny                 // a read, which an unowned value allows too
	useLive                // a read of an owned or guaranteed value
	useBorrow              // the result opens a scope inside the operand's lifetime
	useConsume             // ends an owned value
	useForward             // passes the ownership on; resolved to one of the others
	useProject             // the result is valid as long as the guaranteed operand is
	useInterior            // like useProject, but the operand may be owned
	useEnd                 // ends a borrow scope
	useUnsure              // may or may not consume
)

// useLetters decodes opInfo.uses. One more letter, 'a', stands
// for what a calling convention or a block argument says.
var useLetters = [128]use{
	'd': useNone, 'n': usePlain, 'i': useAny, 'u': useLive, 'b': useBorrow, 'c': useConsume, 'f': useForward,
	'g': useProject, 'p': useProject, 'q': useInterior, 'e': useEnd, 'x': useUnsure,
}

func (in *Instr) useLetter(i int) byte {
	letters := ops[in.Op].uses
	return letters[min(i, len(letters)-1)]
}

// declaredUse classifies u without looking at the ownership of any instruction's result.
func (l *Lifetimes) declaredUse(u Operand) use {
	in := u.Instr
	switch letter := in.useLetter(u.Index); {
	case letter == 'a':
		return l.conventionalUse(u)
	case in.Op == OpEndBorrow && u.Index > 0:
		return useNone
	case in.Op == OpEndApply || in.Op == OpAbortApply:
		return useEnd
	case in.Op == OpStore && in.Has("trivial"):
		return usePlain
	default:
		return useLetters[letter]
	}
}

func (l *Lifetimes) useOf(u Operand) use {
	if declared := l.declaredUse(u); declared != useForward {
		return declared
	}
	return [...]use{NoOwnership: useAny, Owned: useConsume, Guaranteed: useProject, Unowned: useAny}[l.forwarded(u.Instr)]
}

func (l *Lifetimes) conventionalUse(u Operand) use {
	in := u.Instr
	switch in.Op {
	case OpBr:
		return l.branchUse(u)
	case OpReturn:
		return [...]use{NoOwnership: usePlain, Owned: useConsume, Guaranteed: useLive, Unowned: useUnsure}[resultOwnership(l.f.Type.Func)]
	case OpYield:
		if yields := l.f.Type.Func.Yields; u.Index < len(yields) {
			return passedUse(yields[u.Index].Conv, useLive)
		}
		return useUnsure
	case OpPartialApply:
		if in.Has("on_stack") {
			return useBorrow
		}
		return useConsume
	}
	ft, borrow := in.Types[0].Func, useLive
	if in.Op == OpBeginApply {
		borrow = useBorrow
	}
	if u.Index == 0 {
		if ft.IsNoEscape() {
			return useAny
		}
		return passedUse(ft.CalleeConvention(), borrow)
	}
	if i := u.Index - (len(in.Args) - len(ft.Params)); i >= 0 {
		return passedUse(ft.Params[i].Conv, borrow)
	}
	return usePlain
}

func passedUse(c Convention, borrow use) use {
	return [...]use{NoOwnership: usePlain, Owned: useConsume, Guaranteed: borrow, Unowned: useAny}[c.Ownership()]
}

func (l *Lifetimes) branchUse(u Operand) use {
	phi, ok := u.Phi()
	if !ok {
		return useUnsure
	}
	kind, stated := ownershipIn(l.f.Values[phi].Attrs...)
	switch {
	case l.reborrow[phi]:
		return useEnd
	case !stated:
		kind = l.kinds[phi]
	}
	return [...]use{NoOwnership: usePlain, Owned: useConsume, Guaranteed: useProject, Unowned: useAny}[kind]
}

// Ends reports whether u consumes an owned value or ends a borrow scope.
func (l *Lifetimes) Ends(u Operand) bool {
	use := l.useOf(u)
	return use == useEnd || use == useConsume && l.kinds[u.Value()] == Owned
}

// NeedsOwned reports whether u consumes its operand, whatever that operand is now.
func (l *Lifetimes) NeedsOwned(u Operand) bool { return l.useOf(u) == useConsume }

// Forwards reports whether u passes its operand's ownership on to the instruction's
// results or successors, be it owned or guaranteed.
func (u Operand) Forwards() bool { return u.Instr.useLetter(u.Index) == 'f' }

// NeedsGuaranteed reports whether u projects a part or an address out of a borrowed operand.
func (u Operand) NeedsGuaranteed() bool { return useLetters[u.Instr.useLetter(u.Index)] == useProject }

// findInner records, for each value, those that are directly derived from it and
// only valid while it is: borrows, projections, interior addresses and on-stack closures.
func (l *Lifetimes) findInner() {
	l.inner = make([][]Value, len(l.f.Values))
	var branches []*Instr
	for in := range l.f.Instrs {
		if in.Op == OpBr {
			branches = append(branches, in)
			continue
		}
		for i, v := range in.Args {
			l.inner[v] = append(l.inner[v], l.derived(Operand{in, i})...)
		}
		if in.Op == OpBeginApply {
			for _, v := range in.Results[:len(in.Types[0].Func.Yields)] {
				if l.kinds[v] == Guaranteed || l.f.TypeOf(v).IsAddress() {
					l.inner[in.Token()] = append(l.inner[in.Token()], v)
				}
			}
		}
	}
	branches = slices.DeleteFunc(branches, func(br *Instr) bool {
		return !slices.ContainsFunc(br.Targets[0].Block.Args, func(v Value) bool { return l.kinds[v] == Guaranteed })
	})
	for again := len(branches) > 0; again; {
		again = false
		outer := l.invertInner()
		for _, br := range branches {
			again = l.linkPhis(br, outer) || again
		}
	}
}

// derived returns the values that the instruction makes from operand u and that depend on it.
func (l *Lifetimes) derived(u Operand) []Value {
	in, isAddress := u.Instr, l.f.TypeOf(u.Value()).IsAddress()
	switch use := l.useOf(u); {
	case in.Op == OpBeginApply && (use == useBorrow || isAddress):
		return []Value{in.Token()}
	case in.Op == OpPartialApply && use == useBorrow:
		return l.namesOfClosure(in.Results[0])
	case in.Op == OpBorrowed && u.Index == 0, use == useBorrow,
		in.Op == OpMarkDependence && u.Index == 1 && in.Has("nonescaping") && l.kinds[in.Results[0]] != NoOwnership,
		in.Op == OpLoadBorrow:
		return in.Results
	case use == useProject || use == useInterior:
		results := slices.Clone(in.Results)
		for _, t := range in.Targets {
			results = append(results, t.Block.Args...)
		}
		return slices.DeleteFunc(results, func(v Value) bool { return l.kinds[v] != Guaranteed && !l.f.TypeOf(v).IsAddress() })
	case isAddress && u.Index == 0 && in.Op != OpUnknown && len(in.Results) == 1 && l.f.TypeOf(in.Results[0]).IsAddress():
		return in.Results
	}
	return nil
}

// namesOfClosure returns an on-stack closure and the values that it is forwarded to. All of them borrow its captures.
func (l *Lifetimes) namesOfClosure(closure Value) []Value {
	names := []Value{closure}
	for i := 0; i < len(names); i++ {
		for _, u := range l.uses[names[i]] {
			forwards := u.Instr.Op == OpMarkDependence || u.Instr.Op == OpConvertFunction || u.Instr.Op == OpMoveValue
			if forwards && u.Index == 0 && !slices.Contains(names, u.Instr.Results[0]) {
				names = append(names, u.Instr.Results[0])
			}
		}
	}
	return names
}

func (l *Lifetimes) invertInner() [][]Value {
	outer := make([][]Value, len(l.inner))
	for v, inner := range l.inner {
		for _, w := range inner {
			outer[w] = append(outer[w], Value(v))
		}
	}
	return outer
}

// linkPhis makes each guaranteed argument of br's target depend on what encloses
// the value passed to it or, if the branch passes that on too, on its new name.
func (l *Lifetimes) linkPhis(br *Instr, outer [][]Value) (changed bool) {
	phis := br.Targets[0].Block.Args
	if len(phis) != len(br.Args) {
		return false
	}
	renamed := map[Value]Value{}
	for i, v := range br.Args {
		if l.Ends(Operand{br, i}) {
			renamed[l.unwrapped(v)] = phis[i]
		}
	}
	for i, phi := range phis {
		if l.kinds[phi] != Guaranteed {
			continue
		}
		start := l.unwrapped(br.Args[i])
		work, seen := []Value{start}, map[Value]bool{}
		if l.reborrow[phi] {
			work, seen[start] = slices.Clone(outer[start]), true
		}
		for ; len(work) > 0; work = work[1:] {
			v := work[0]
			if seen[v] {
				continue
			}
			seen[v] = true
			if l.kinds[v] != Owned && !l.opensScope(v) {
				work = append(work, outer[v]...)
				continue
			}
			if next, ok := renamed[v]; ok {
				v = next
			}
			if v != phi && !slices.Contains(l.inner[v], phi) {
				l.inner[v], changed = append(l.inner[v], phi), true
			}
		}
	}
	return changed
}

// Needs returns every use at which v must be alive: its own, and those of the
// borrows, projections and addresses that depend on it.
func (l *Lifetimes) Needs(v Value) []Operand {
	var needs []Operand
	seen := map[Value]bool{v: true}
	for work := []Value{v}; len(work) > 0; work = work[1:] {
		for _, u := range l.uses[work[0]] {
			if l.declaredUse(u) != useNone {
				needs = append(needs, u)
			}
		}
		for _, w := range l.inner[work[0]] {
			if !seen[w] {
				seen[w], work = true, append(work, w)
			}
		}
	}
	return needs
}
