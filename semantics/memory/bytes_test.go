package memory_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

const (
	blockSize = 16
	blocks    = 4 // a global, two slots, and one that the function cannot name
)

// plainByte is what a byte holds in the one model that a trial looks at.
type plainByte struct {
	data   byte
	poison bool
	prov   memory.ID
}

type plainMemory [blocks][blockSize]plainByte

// trial does the same to a Space and to an array. It gives each new variable a
// value at once, which the Space never sees.
type trial struct {
	*memory.Space
	b         *smt.Builder
	rng       *rand.Rand
	model     *smt.Model
	bigEndian bool
	ids       [blocks]memory.ID
	bases     [blocks]memory.Pointer
	places    []place
	state     memory.State
	plain     plainMemory
}

type place struct {
	memory.Access
	block, offset int
}

func (t *trial) variable(sort smt.Sort, value uint64) *smt.Term {
	v := t.b.Var("v", sort)
	t.model.Set(v, smt.Uint(value))
	return v
}

func (t *trial) condition(holds bool) *smt.Term {
	return t.b.Eq(t.variable(smt.BV(2), map[bool]uint64{true: 1}[holds]), t.b.BV(2, 1))
}

// number is a constant, a variable, or a variable with low bits that are known to be zero.
func (t *trial) number(n int) *smt.Term {
	switch sort := smt.BV(t.Width()); {
	case t.rng.IntN(3) == 0:
		return t.Address(uint64(n))
	case n%2 == 0 && t.rng.IntN(2) == 0:
		unit := min((n|8)&-(n|8), 2<<t.rng.IntN(3))
		return t.b.Mul(t.variable(sort, uint64(n/unit)), t.Address(uint64(unit)))
	default:
		return t.variable(sort, uint64(n))
	}
}

func newTrial(b *smt.Builder, seed uint64) *trial {
	t := &trial{b: b, rng: rand.New(rand.NewPCG(seed, 1)), model: &smt.Model{}, bigEndian: seed%2 == 1}
	w := memory.NewWorld(b, []int{16, 32, 64}[seed%3], t.bigEndian)
	t.Space = w.NewSpace(func(width int) *smt.Term { return b.BV(width, 0) })
	t.ids[0], _ = w.NewGlobalID()
	t.ids[1], _ = w.NewLocalID()
	t.ids[2], _ = w.NewLocalID()
	t.ids[3] = 5
	for i, id := range t.ids {
		// The blocks often share addresses: provenance alone must keep them apart.
		start := w.Place(t.variable(smt.BV(w.Width()), 256+8*t.rng.Uint64N(3)), w.Address(blockSize), 8, id)
		if t.bases[i] = (memory.Pointer{Prov: w.Untagged(id), Addr: start}); i < 3 {
			t.Add(&memory.Block{ID: id, Kind: []memory.Kind{memory.Global, memory.Stack, memory.Heap}[i], Start: start, Size: w.Address(blockSize), Align: 8})
		}
	}
	return t
}

// pointer spells the address of a byte in one of several ways.
func (t *trial) pointer(block, offset int) memory.Pointer {
	b, base := t.b, t.bases[block]
	switch way := t.rng.IntN(5); {
	case way == 0:
		c, other := t.rng.IntN(2) == 0, t.pointer(t.rng.IntN(blocks), t.rng.IntN(blockSize))
		x, y := t.pointer(block, offset), other
		if !c {
			x, y = y, x
		}
		cond := t.condition(c)
		return memory.Pointer{Prov: b.Ite(cond, x.Prov, y.Prov), Addr: b.Ite(cond, x.Addr, y.Addr)}
	case way == 1 && (block == 0 || block == 3):
		id := t.OutsideID("object")
		t.model.Set(smt.Vars(id)[0], smt.Uint(uint64(t.ids[block])))
		return memory.Pointer{Prov: t.Provenance(id, 1), Addr: t.variable(base.Addr.Sort(), t.model.Eval(base.Addr).Uint64()+uint64(offset))}
	}
	return memory.Pointer{Prov: base.Prov, Addr: b.Add(base.Addr, t.number(offset))}
}

// place picks room for size bytes, often at a constant distance from an earlier place.
func (t *trial) place(size int) place {
	p := place{block: t.rng.IntN(blocks), offset: t.rng.IntN(blockSize-size+1) &^ (1<<t.rng.IntN(4) - 1)}
	if len(t.places) > 0 && t.rng.IntN(2) == 0 {
		old := t.places[t.rng.IntN(len(t.places))]
		if p.block = old.block; t.rng.IntN(2) == 0 {
			p.Pointer = t.Advance(old.Pointer, uint64(p.offset-old.offset))
		}
	}
	if p.Prov == nil {
		p.Pointer = t.pointer(p.block, p.offset)
	}
	p.Align = uint64(min((p.offset|8)&-(p.offset|8), 1<<t.rng.IntN(6)))
	t.places = append(t.places, p)
	return p
}

// cell returns a random cell and its bytes in the order of their addresses.
func (t *trial) cell(size int) (memory.Cell, []plainByte) {
	data, poison := t.rng.Uint64()>>(64-8*size), t.rng.IntN(8) == 0
	c, prov := t.Data(t.variable(smt.BV(8*size), data), t.condition(poison)), memory.Null
	if t.rng.IntN(3) == 0 {
		prov = t.ids[t.rng.IntN(blocks)]
		c.Prov = t.Untagged(prov)
	}
	bytes := make([]plainByte, size)
	for i := range bytes {
		bytes[i] = plainByte{byte(data >> (8 * i)), poison, prov}
	}
	if t.bigEndian {
		slices.Reverse(bytes)
	}
	return c, bytes
}

func (t *trial) size() int { return []int{1, 2, 2, 3, 4, 4, 6, 8}[t.rng.IntN(8)] }

func (t *trial) write() {
	switch n := t.rng.IntN(blockSize + 1); t.rng.IntN(6) {
	case 0:
		to := t.place(n)
		c, bytes := t.cell(1)
		t.state = t.Fill(t.state, to.Access, t.number(n), c)
		copy(t.plain[to.block][to.offset:], slices.Repeat(bytes, n))
	case 1:
		to, from := t.place(n), t.place(n)
		t.state = t.Copy(t.state, to.Access, from.Access, t.number(n))
		copy(t.plain[to.block][to.offset:], t.plain[from.block][from.offset:][:n])
	case 2:
		state, plain, taken := t.state, t.plain, t.rng.IntN(2) == 0
		t.write()
		if t.state = t.Merge(t.condition(taken), t.state, state); !taken {
			t.plain = plain
		}
	default:
		c, bytes := t.cell(t.size())
		to := t.place(len(bytes))
		t.state = t.Store(t.state, to.Access, c)
		copy(t.plain[to.block][to.offset:], bytes)
	}
}

// loaded is the value of a cell. Poison hides the rest.
type loaded struct {
	data   uint64
	poison bool
	prov   memory.ID
}

func (t *trial) read() (got, want loaded) {
	size := t.size()
	from := t.place(size)
	bytes := slices.Clone(t.plain[from.block][from.offset:][:size])
	if !t.bigEndian {
		slices.Reverse(bytes)
	}
	want.prov = bytes[0].prov
	for _, one := range bytes {
		if want.data = want.data<<8 | uint64(one.data); one.prov != want.prov {
			want.prov = memory.Null
		}
	}
	if slices.ContainsFunc(bytes, func(one plainByte) bool { return one.poison }) {
		want = loaded{poison: true}
	}
	c := t.Load(t.state, from.Access, uint64(size), true)
	if got.poison = t.model.Holds(c.Poison); !got.poison {
		got.data, got.prov = t.model.Eval(c.Data).Uint64(), memory.ID(t.model.Eval(t.BlockOf(c.Prov)).Uint64())
	}
	return got, want
}

func TestLoadsAgreeWithAnArrayOfBytes(t *testing.T) {
	for seed := range uint64(400) {
		trial := newTrial(smt.NewBuilder(t.Context()), seed)
		for step := range 8 {
			trial.write()
			if got, want := trial.read(); got != want {
				t.Fatalf("seed %d, step %d: loaded %+v, want %+v", seed, step, got, want)
			}
		}
	}
}
