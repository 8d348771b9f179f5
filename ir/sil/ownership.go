package sil

import "slices"

// Ownership is the kind of responsibility that comes with a value.
type Ownership uint8

// The kinds of ownership.
const (
	NoOwnership Ownership = iota // trivial values, addresses, and enum cases with no payload
	Owned
	Guaranteed
	Unowned
)

var ownershipNames = [...]string{"@none", "@owned", "@guaranteed", "@unowned"}

// String returns the attribute that stands for o.
func (o Ownership) String() string { return ownershipNames[o] }

func ownershipIn(attrs ...string) (Ownership, bool) {
	for _, a := range attrs {
		if a == "@reborrow" {
			return Guaranteed, true
		}
		if i := slices.Index(ownershipNames[:], a); i >= 0 {
			return Ownership(i), true
		}
	}
	return NoOwnership, false
}

// Ownership returns the ownership of a value that is passed directly with convention c.
func (c Convention) Ownership() Ownership {
	switch {
	case c.IsIndirect():
		return NoOwnership
	case c == ConvOwned, c == ConvAutoreleased:
		return Owned
	case c == ConvGuaranteed:
		return Guaranteed
	}
	return Unowned
}

// Lifetimes holds the ownership of each value of a function, and what each use
// does to it. It describes the function as it was when it was computed.
type Lifetimes struct {
	f        *Function
	uses     [][]Operand
	kinds    []Ownership
	reborrow []bool
	incoming [][]*Instr // by block: the terminators that lead to it
	inner    [][]Value  // by value: those that are only valid while it is
}

// Lifetimes analyses f as a function with ownership. Where f is not marked
// [ossa], block arguments take their ownership from what is passed to them.
func (f *Function) Lifetimes() *Lifetimes {
	l := &Lifetimes{
		f: f, uses: f.Uses(), kinds: make([]Ownership, len(f.Values)),
		reborrow: make([]bool, len(f.Values)), incoming: make([][]*Instr, len(f.Blocks)),
	}
	for _, b := range f.Blocks {
		for _, t := range b.Terminator().Targets {
			l.incoming[t.Block.Index] = append(l.incoming[t.Block.Index], b.Terminator())
		}
	}
	order := f.Graph().Order()
	for again := true; again; {
		again = false
		for _, b := range order {
			again = l.classify(f.Blocks[b]) || again
		}
	}
	l.findReborrows()
	l.findInner()
	return l
}

// Of returns the ownership of v.
func (l *Lifetimes) Of(v Value) Ownership { return l.kinds[v] }

// Uses returns the direct uses of v.
func (l *Lifetimes) Uses(v Value) []Operand { return l.uses[v] }

// classify settles the values of b that have no ownership yet, and reports whether a block argument got one.
func (l *Lifetimes) classify(b *Block) (changed bool) {
	for i, v := range b.Args {
		if l.kinds[v] == NoOwnership {
			l.kinds[v] = l.argumentKind(b, i)
			changed = changed || l.kinds[v] != NoOwnership && !l.f.IsOSSA()
		}
	}
	for _, in := range b.Instrs {
		for i, v := range in.Results {
			l.kinds[v] = l.forType(v, l.resultKind(in, i))
		}
	}
	return changed
}

func (l *Lifetimes) argumentKind(b *Block, i int) Ownership {
	v := b.Args[i]
	if kind, stated := ownershipIn(l.f.Values[v].Attrs...); stated || l.f.IsOSSA() {
		if l.isPlain(l.f.TypeOf(v)) {
			return NoOwnership
		}
		return kind
	}
	if b.Index == 0 {
		if args := l.f.Signature().Arguments(); i < len(args) {
			return l.forType(v, args[i].Conv.Ownership())
		}
	}
	for _, term := range l.incoming[b.Index] {
		if kind, _ := l.passed(term, b, i); kind != NoOwnership {
			return l.forType(v, kind)
		}
	}
	return NoOwnership
}

// passed returns the ownership of what term gives to argument i of b, if term's opcode says.
func (l *Lifetimes) passed(term *Instr, b *Block, i int) (kind Ownership, known bool) {
	edge := slices.IndexFunc(term.Targets, func(t Target) bool { return t.Block == b })
	switch term.Op {
	case OpBr, OpCondBr:
		if args := term.BranchArgs(edge); i < len(args) {
			return l.kinds[args[i]], true
		}
	case OpSwitchEnum, OpCheckedCastBr:
		return l.forwarded(term), true
	case OpTryApply:
		if edge == 1 {
			return Owned, true
		}
		kind = resultOwnership(term.Callee())
		return kind, kind != Unowned
	}
	return NoOwnership, false
}

// isPlain reports whether values of type t never have ownership.
func (l *Lifetimes) isPlain(t *Type) bool {
	return t.IsAddress() || l.f.IsTrivial(t) && !l.f.anyPart(t, func(_ *Type, part *Layout) (found, descend bool) {
		return part.NoEscape, t.Kind != NamedType || len(t.Args) > 0
	})
}

// forType drops the ownership of v if its type is trivial. An undeclared type
// counts as trivial unless the function handles v as if it were not.
func (l *Lifetimes) forType(v Value, kind Ownership) Ownership {
	t, def := l.f.TypeOf(v), l.f.Def(v)
	switch {
	case kind == NoOwnership || l.isPlain(t):
		return NoOwnership
	case l.f.Triviality(t) != MaybeTrivial:
		return kind
	case kind == Unowned:
		return NoOwnership
	case def != nil && ops[def.Op].result == typeParts, def != nil && ops[def.Op].result == typeField:
		if !l.isManaged(v) {
			return NoOwnership
		}
	}
	return kind
}

// isManaged reports whether some use of v makes sense only for a value with ownership.
func (l *Lifetimes) isManaged(v Value) bool {
	return slices.ContainsFunc(l.uses[v], func(u Operand) bool {
		switch u.Instr.Op {
		case OpCopyValue, OpBeginBorrow:
			return true
		case OpStore:
			return !u.Instr.Has("trivial")
		}
		return l.declaredUse(u) == useConsume
	})
}

func (l *Lifetimes) resultKind(in *Instr, i int) Ownership {
	switch ops[in.Op].gives {
	case givesOwned:
		return Owned
	case givesGuaranteed:
		if in.Op == OpBorrowed {
			return l.kinds[in.Args[0]]
		}
		return Guaranteed
	case givesUnowned:
		return Unowned
	case givesForwarded:
		kind := l.forwarded(in)
		if v := in.Results[i]; kind == NoOwnership && (in.Op == OpStruct || in.Op == OpEnum) && l.f.Layout(l.f.TypeOf(v)).NoCopy {
			return l.ownedIfConsumed(v, NoOwnership)
		}
		return kind
	case givesLoaded:
		if in.Has("copy") || in.Has("take") {
			return Owned
		}
	case givesConverted:
		kind, _ := ownershipIn(in.Attrs[1])
		return kind
	case givesReturned:
		return l.returnedKind(in, i)
	}
	return NoOwnership
}

func (l *Lifetimes) returnedKind(in *Instr, i int) Ownership {
	switch in.Op {
	case OpBuiltin:
		return l.ownedIfConsumed(in.Results[i], NoOwnership)
	case OpBeginApply:
		if yields := in.Types[0].Func.Yields; i < len(yields) {
			return yields[i].Conv.Ownership()
		}
		return NoOwnership
	}
	if kind := resultOwnership(in.Types[0].Func); kind != Unowned {
		return kind
	}
	// Compilers differ on whether an unowned result arrives retained.
	return l.ownedIfConsumed(in.Results[i], Unowned)
}

func (l *Lifetimes) ownedIfConsumed(v Value, otherwise Ownership) Ownership {
	if slices.ContainsFunc(l.uses[v], func(u Operand) bool { use := l.declaredUse(u); return use == useConsume || use == useForward }) {
		return Owned
	}
	return otherwise
}

func resultOwnership(ft *FuncType) Ownership {
	kind := NoOwnership
	for _, r := range ft.Results {
		if k := r.Conv.Ownership(); k != NoOwnership && (kind == NoOwnership || kind == Unowned) {
			kind = k
		}
	}
	return kind
}

// forwarded returns the ownership that a forwarding instruction passes on.
func (l *Lifetimes) forwarded(in *Instr) Ownership {
	if kind, ok := ownershipIn(in.Forwarding); ok {
		return kind
	}
	for i, v := range in.Args {
		if letter := in.useLetter(i); l.kinds[v] != NoOwnership && (letter == 'f' || letter == 'g') {
			if letter == 'g' {
				return Guaranteed
			}
			return l.kinds[v]
		}
	}
	return NoOwnership
}

// Phi returns the block argument that receives a branch's operand.
func (u Operand) Phi() (Value, bool) {
	at := u.Index
	if u.Instr.Op == OpCondBr {
		at--
	}
	for _, t := range u.Instr.Targets {
		if 0 <= at && at < t.NArgs && at < len(t.Block.Args) {
			return t.Block.Args[at], true
		}
		at -= t.NArgs
	}
	return 0, false
}

// Value returns the value that is used.
func (u Operand) Value() Value { return u.Instr.Args[u.Index] }

// unwrapped looks through "borrowed ... from", which only restates a block argument.
func (l *Lifetimes) unwrapped(v Value) Value {
	if def := l.f.Def(v); def != nil && def.Op == OpBorrowed {
		return def.Args[0]
	}
	return v
}

// findReborrows marks the guaranteed block arguments that continue a borrow
// scope. Older SIL does not say so; there, they are those that get ended,
// or that receive a scope which nothing else ends.
func (l *Lifetimes) findReborrows() {
	var work []Value
	mark := func(v Value) {
		v = l.unwrapped(v)
		info := &l.f.Values[v]
		if l.kinds[v] == Guaranteed && info.Def == nil && info.Block != nil && !l.reborrow[v] && l.isPhiBlock(info.Block) {
			l.reborrow[v], work = true, append(work, v)
		}
	}
	for v, info := range l.f.Values {
		ended := slices.ContainsFunc(l.uses[v], func(u Operand) bool { return u.Instr.Op == OpEndBorrow && u.Index == 0 })
		if ended || info.Attrs.Has("@reborrow") {
			mark(Value(v))
		}
		if def := info.Def; !ended && def != nil && (def.Op == OpBeginBorrow || def.Op == OpLoadBorrow) {
			for _, u := range l.uses[v] {
				if phi, ok := u.Phi(); ok {
					mark(phi)
				}
			}
		}
	}
	for ; len(work) > 0; work = work[1:] {
		b := l.f.Values[work[0]].Block
		i := slices.Index(b.Args, work[0])
		for _, br := range l.incoming[b.Index] {
			if br.Op == OpBr && i < len(br.Args) {
				mark(br.Args[i])
			}
		}
	}
}

func (l *Lifetimes) isPhiBlock(b *Block) bool {
	return len(l.incoming[b.Index]) > 0 && l.incoming[b.Index][0].Op == OpBr
}

// opensScope reports whether v starts a borrow scope, which must end once on each
// path: it is a begin_borrow, load_borrow or store_borrow, a reborrow, or a coroutine's token.
func (l *Lifetimes) opensScope(v Value) bool {
	def := l.f.Def(v)
	if def == nil {
		return l.reborrow[v]
	}
	switch def.Op {
	case OpBeginBorrow, OpLoadBorrow:
		return l.kinds[v] == Guaranteed
	case OpUncheckedOwnershipConversion:
		return l.kinds[v] == Guaranteed && slices.ContainsFunc(l.uses[v], l.Ends)
	case OpStoreBorrow:
		return true
	case OpBeginApply:
		return v == def.Token()
	}
	return false
}

// Token returns the result of a begin_apply that end_apply and abort_apply take.
func (in *Instr) Token() Value { return in.Results[len(in.Types[0].Func.Yields)] }
