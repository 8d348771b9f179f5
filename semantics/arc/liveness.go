package arc

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir/sil"
)

// liveness knows which values have a use to come at each point of a function.
type liveness struct {
	*body
	ignores func(*sil.Instr) bool // the instructions that do not count as uses
	atEntry []big.Int             // by block
	before  map[*sil.Instr][]sil.Value
}

// liveBefore lists the values that in, or an instruction after it, uses.
func (b *body) liveBefore(in *sil.Instr) []sil.Value {
	if b.live == nil {
		b.live = newLiveness(b, func(in *sil.Instr) bool { return in.Op == sil.OpDebugValue })
	}
	return b.live.at(in)
}

// neededBefore is like liveBefore, but leaves out the values that are only left to be destroyed.
func (b *body) neededBefore(in *sil.Instr) []sil.Value {
	if b.needed == nil {
		b.needed = newLiveness(b, func(in *sil.Instr) bool { return in.Op == sil.OpDebugValue || endsLifetime(in.Op) })
	}
	return b.needed.at(in)
}

func endsLifetime(op sil.Op) bool {
	switch op {
	case sil.OpDestroyValue, sil.OpStrongRelease, sil.OpReleaseValue, sil.OpDestroyAddr, sil.OpDeallocStack, sil.OpEndBorrow:
		return true
	}
	return false
}

func newLiveness(b *body, ignores func(*sil.Instr) bool) *liveness {
	l := &liveness{body: b, ignores: ignores, atEntry: make([]big.Int, len(b.Blocks)), before: map[*sil.Instr][]sil.Value{}}
	for changed := true; changed; {
		changed = false
		for _, i := range slices.Backward(b.graph.Order()) {
			set := l.from(b.Blocks[i], 0)
			for _, v := range b.Blocks[i].Args {
				set.SetBit(set, int(v), 0)
			}
			if set.Cmp(&l.atEntry[i]) != 0 {
				l.atEntry[i].Set(set)
				changed = true
			}
		}
	}
	return l
}

// at returns the live values in order.
func (l *liveness) at(in *sil.Instr) []sil.Value {
	values, ok := l.before[in]
	if !ok {
		set := l.from(in.Block, slices.Index(in.Block.Instrs, in))
		for v := range set.BitLen() {
			if set.Bit(v) == 1 {
				values = append(values, sil.Value(v))
			}
		}
		l.before[in] = values
	}
	return values
}

func (l *liveness) from(block *sil.Block, index int) *big.Int {
	set := new(big.Int)
	for _, s := range l.graph.Succs(block.Index) {
		set.Or(set, &l.atEntry[s])
	}
	for _, in := range slices.Backward(block.Instrs[index:]) {
		for _, v := range in.Results {
			set.SetBit(set, int(v), 0)
		}
		for _, v := range in.Args {
			if !l.ignores(in) && !l.Values[v].IsUndef() {
				set.SetBit(set, int(v), 1)
			}
		}
	}
	return set
}
