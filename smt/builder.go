package smt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/smt/budget"
)

// maxTerms bounds a Builder's memory, at roughly 300 bytes a term.
const maxTerms = 4 << 20

// ErrTooLarge reports that a Builder has reached its limit on terms.
var ErrTooLarge = errors.New("the formula is too large")

// Builder makes and owns terms. It is not safe for concurrent use.
// Operands of the wrong sort are a bug in the caller, and panic.
type Builder struct {
	account *budget.Account
	plain   bool
	terms   int32
	funcs   int32
	steps   uint32
	results table[nodeKey, *Term] // what each operator application became
	consts  table[constKey, *Term]
	applies map[uint64][]*Term
	polys   map[uint64][]*Term
	tables  table[tableKey, *Term]
	truth   [2]*Term
	onRule  func(name string) // tells tests which rule fired

	termSlab  slab[Term]
	listSlab  slab[*Term]
	tableSlab slab[truthTable]
}

type nodeKey struct {
	args [3]int32
	sort Sort
	aux  int32
	op   int32
}

func (k nodeKey) hash() uint32 {
	return spread(mix(uint64(k.args[0])<<32|uint64(k.args[1]), uint64(k.args[2])<<32^uint64(k.sort)<<20^uint64(k.aux)<<8^uint64(k.op)))
}

type constKey struct {
	sort  Sort
	small uint64
	wide  string
}

// NewBuilder returns a Builder that simplifies terms as it makes them.
// It charges its work to the account of ctx. Once that ends, it interrupts its caller: see [Guard].
func NewBuilder(ctx context.Context) *Builder {
	b := &Builder{
		account: budget.Of(ctx),
		applies: map[uint64][]*Term{},
		polys:   map[uint64][]*Term{},
	}
	b.truth = [2]*Term{b.Const(Bool, Uint(0)), b.Const(Bool, Uint(1))}
	return b
}

// NewPlainBuilder returns a Builder that folds operators on constants and rewrites nothing else.
func NewPlainBuilder(ctx context.Context) *Builder {
	b := NewBuilder(ctx)
	b.plain = true
	return b
}

type interrupt struct{ err error }

// Guard runs f. If a Builder that f uses runs out of time or space, f stops
// there and Guard returns the context's error or [ErrTooLarge].
func Guard(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case interrupt:
			err = r.err
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// Tick counts one step of work towards the next look at the Builder's limits.
// Making a term does so too; long loops that make none should call it.
func (b *Builder) Tick() {
	const batch = 256
	b.steps++
	if b.steps%batch == 0 {
		b.Spend(batch * budget.StepCost)
	}
}

// Spend counts work that makes no terms, and looks at the Builder's limits.
func (b *Builder) Spend(w budget.Work) {
	b.account.Spend(w)
	if err := b.account.Err(); err != nil {
		panic(interrupt{err})
	}
	if b.terms > maxTerms {
		panic(interrupt{ErrTooLarge})
	}
}

// A slab hands out values that live as long as their Builder, with one allocation for many.
type slab[T any] struct{ free []T }

// keep returns a copy of some values.
func (s *slab[T]) keep(values ...T) []T {
	const batch = 64
	n := len(values)
	if len(s.free) < n {
		s.free = make([]T, max(n, batch))
	}
	kept := s.free[:n:n]
	s.free = s.free[n:]
	copy(kept, values)
	return kept
}

// add makes a term from a draft and its operands.
func (b *Builder) add(draft Term, args ...*Term) *Term {
	t := &b.termSlab.keep(draft)[0]
	t.args = b.listSlab.keep(args...)
	b.terms++
	b.account.Spend(budget.TermCost)
	t.id = b.terms
	for _, a := range t.args {
		t.marked = t.marked || a.marked
	}
	return t
}

// Const returns the constant v, which must lie in s.
func (b *Builder) Const(s Sort, v Value) *Term {
	if s == Bool && b.truth[v.small] != nil {
		return b.truth[v.small]
	}
	key := constKey{sort: s, small: v.small}
	if v.wide != nil {
		key.wide = v.wide.Text(62)
	}
	hash := spread(mix(v.hash(), uint64(s)))
	t, _ := b.consts.get(hash, key)
	if t == nil {
		b.Tick()
		t = b.add(Term{op: OpConst, sort: s, value: v, leaves: 1})
		if s.IsBV() && s <= 64 {
			t.known = knownBits{zeros: ^v.small & mask(int(s)), ones: v.small}
		}
		b.consts.set(hash, key, t)
	}
	return t
}

// Var returns a new variable. Names need not be unique.
func (b *Builder) Var(name string, s Sort) *Term {
	b.Tick()
	return b.add(Term{op: OpVar, sort: s, fn: b.Func(name, s)})
}

// MarkedVar returns a new variable whose presence in a term [Term.Marked] reports at no cost.
func (b *Builder) MarkedVar(name string, s Sort) *Term {
	t := b.Var(name, s)
	t.marked = true
	return t
}

// Func declares a new uninterpreted function.
func (b *Builder) Func(name string, result Sort, params ...Sort) *Func {
	b.funcs++
	return &Func{id: b.funcs, name: name, params: slices.Clone(params), result: result}
}

// Apply returns f applied to args.
func (b *Builder) Apply(f *Func, args ...*Term) *Term {
	b.Tick()
	if !slices.EqualFunc(args, f.params, func(a *Term, s Sort) bool { return a.sort == s }) {
		panic(fmt.Sprintf("smt: %s%v applied to %v", f.name, f.params, slices.Clone(args)))
	}
	h := uint64(f.id)
	for _, a := range args {
		h = mix(h, uint64(a.id))
	}
	for _, t := range b.applies[h] {
		if t.fn == f && slices.Equal(t.args, args) {
			return t
		}
	}
	t := b.add(Term{op: OpApply, sort: f.result, fn: f}, args...)
	b.applies[h] = append(b.applies[h], t)
	return t
}

// node is an operator application on its way to becoming a term.
type node struct {
	op      Op
	sort    Sort
	aux     int32
	x, y, z *Term
}

func (n node) args() []*Term {
	switch {
	case n.y == nil:
		return []*Term{n.x}
	case n.z == nil:
		return []*Term{n.x, n.y}
	}
	return []*Term{n.x, n.y, n.z}
}

// Rebuild returns t with other operands of the same sorts.
func (b *Builder) Rebuild(t *Term, args []*Term) *Term {
	if slices.Equal(t.args, args) {
		return t
	}
	switch t.op {
	case OpApply:
		return b.Apply(t.fn, args...)
	case OpIte:
		return b.Ite(args[0], args[1], args[2])
	}
	var in [3]*Term
	copy(in[:], args)
	return b.make(node{t.op, t.sort, t.aux, in[0], in[1], in[2]})
}

// make is the one way to a term with an operator. It puts a constant operand
// of a commutative operator last, so rules need not look for it first.
func (b *Builder) make(n node) *Term {
	b.Tick()
	if ops[n.op].commutes && (n.x.IsConst() || !n.y.IsConst() && n.y.id < n.x.id) {
		n.x, n.y = n.y, n.x
	}
	if n.x.IsConst() && (n.y == nil || n.y.IsConst()) && (n.z == nil || n.z.IsConst()) {
		return b.Const(n.sort, operation{n.op, n.sort, n.x.sort, n.aux}.apply(n.x.value, valueOf(n.y), valueOf(n.z)))
	}
	key := nodeKey{[3]int32{n.x.id, termID(n.y), termID(n.z)}, n.sort, n.aux, int32(n.op)}
	hash := key.hash()
	t, _ := b.results.get(hash, key)
	if t == nil {
		t = b.simplify(n)
		b.results.set(hash, key, t)
	}
	return t
}

func valueOf(t *Term) Value {
	if t == nil {
		return Value{}
	}
	return t.value
}

func (b *Builder) simplify(n node) *Term {
	if b.plain {
		return b.add(Term{op: n.op, sort: n.sort, aux: n.aux}, n.args()...)
	}
	for _, r := range rulesFor[n.op] {
		if t := r.rewrite(b, n); t != nil {
			return b.fired(r.name, t)
		}
	}
	known := knownBitsOf(n)
	if n.sort.IsBV() && n.sort <= 64 && known.zeros|known.ones == mask(int(n.sort)) {
		return b.fired("all-bits-known", b.Const(n.sort, Uint(known.ones)))
	}
	poly, same := b.findPolynomial(n)
	if same != nil {
		return b.fired("same-polynomial", same)
	}
	table, same := b.findTruthTable(n)
	if same != nil {
		return b.fired("same-truth-table", same)
	}
	t := b.add(Term{op: n.op, sort: n.sort, aux: n.aux, known: known, poly: poly, table: table}, n.args()...)
	if n.op == OpIte && n.y.leaves > 0 && n.z.leaves > 0 && n.y.leaves+n.z.leaves <= maxLeaves {
		t.leaves = n.y.leaves + n.z.leaves
	}
	if poly != nil {
		h := poly.hash(n.sort)
		b.polys[h] = append(b.polys[h], t)
	}
	if table != nil {
		key := table.key()
		b.tables.set(key.hash(), key, t)
	}
	return t
}

func (b *Builder) fired(rule string, t *Term) *Term {
	if b.onRule != nil {
		b.onRule(rule)
	}
	return t
}
