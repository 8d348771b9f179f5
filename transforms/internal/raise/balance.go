package raise

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// balance finds what plain loads, stores and block arguments do to counts, which only the
// retains and releases around them reveal, and checks that every count is given up once.
type balance struct {
	*rc.Leaves
	spans   *rc.Spans
	uses    [][]sil.Operand
	doomed  []bool
	brings  map[sil.Value]bool  // loads that take, and block arguments that own
	borrows map[*sil.Instr]bool // stores that lend their value to a stack slot

	// A deinit takes over the count of its guaranteed self, and its caller abandons that count.
	adopted, abandoned map[sil.Value]bool
}

func findBalance(f *sil.Function) (*balance, *refusal) {
	b := &balance{
		Leaves: rc.FindLeaves(f), uses: f.Uses(), doomed: siledit.Doomed(f),
		brings: map[sil.Value]bool{}, borrows: map[*sil.Instr]bool{},
		adopted: map[sil.Value]bool{}, abandoned: map[sil.Value]bool{},
	}
	b.spans = b.FindSpans()
	const rounds = 16 // one for each link in a chain of block arguments and slots
	for i, again := 0, true; again && i < rounds; i++ {
		again = false
		b.findBorrows()
		for x := rc.Leaf(b.Count() - 1); x >= 0; x-- {
			root := b.Root(x)
			if net, ok := b.netOnSomePath(x); ok && b.Arrives(root) == sil.NoOwnership && b.brings[root] != (net < 0) {
				b.brings[root], again = net < 0, true
			}
		}
	}
	b.findDeinit()
	for x := range rc.Leaf(b.Count()) {
		if b.check(x, true) == nil {
			continue
		}
		if r := b.check(x, false); r != nil { // the whole walk knows the place to blame
			return nil, r
		}
	}
	return b, nil
}

// findBorrows marks the stores to stack slots that are only read, and never emptied.
func (b *balance) findBorrows() {
	for in := range b.F.Instrs {
		if in.Op != sil.OpStore || len(b.Of(in.Args[0])) == 0 {
			continue
		}
		if slot := b.F.Def(in.Args[1]); slot != nil && slot.Op == sil.OpAllocStack {
			b.borrows[in] = b.isOnlyRead(in.Args[1], in)
		}
	}
}

func (b *balance) isOnlyRead(address sil.Value, store *sil.Instr) bool {
	return !slices.ContainsFunc(b.uses[address], func(u sil.Operand) bool {
		switch in := u.Instr; {
		case in == store, in.Op == sil.OpDeallocStack:
			return false
		case in.Op == sil.OpLoad:
			return b.brings[in.Results[0]]
		case rc.Writes(in, u.Index):
			return true
		default:
			return rc.IsAddressProjection(in) && !b.isOnlyRead(in.Results[0], store)
		}
	})
}

// delta returns what in does to the count of x.
func (b *balance) delta(in *sil.Instr, x rc.Leaf) (sum int) {
	add := func(v sil.Value, delta int) {
		for _, y := range b.Of(v) {
			if y == x {
				sum += delta
			}
		}
	}
	switch {
	case in.Op == sil.OpBr:
		for i, phi := range in.Targets[0].Block.Args {
			if b.brings[phi] {
				add(in.Args[i], -1)
			}
		}
	case !b.borrows[in]:
		rc.Transfers(b.F, in, add)
	}
	return sum
}

// end is a place where the life of a leaf is over, and the net change of its count until there.
type end struct {
	at  *sil.Instr
	net int
}

// walk follows every path from the definition of x. It returns their ends, nearest
// first, and the start of a block that two paths reach with different counts, if any.
// A brief walk ends early, once only one path is left and x is not mentioned on it.
func (b *balance) walk(x rc.Leaf, brief bool) (ends []end, clash *sil.Instr) {
	info := &b.F.Values[b.Root(x)]
	type state struct {
		instrs []*sil.Instr
		net    int
	}
	seen := map[*sil.Block]int{}
	work := []state{{info.Block.Instrs[slices.Index(info.Block.Instrs, info.Def)+1:], 0}}
	var looped []end
	for ; len(work) > 0; work = work[1:] {
		s := work[0]
		for _, in := range s.instrs {
			s.net += b.delta(in, x)
			if brief && len(work) == 1 && b.spans.Over(x, in) && !b.doomed[in.Block.Index] {
				return slices.Concat(ends, []end{{in, s.net}}, looped), clash
			}
		}
		term := s.instrs[len(s.instrs)-1]
		if term.Op.IsExit() {
			ends = append(ends, end{term, s.net})
		}
		for _, t := range term.Targets {
			net, again := seen[t.Block]
			switch {
			case b.doomed[t.Block.Index] || b.Absent(x, t.Block):
			case !b.Graph.Dominates(info.Block.Index, t.Block.Index):
				ends = append(ends, end{term, s.net})
			case t.Block == info.Block:
				looped = append(looped, end{term, s.net})
			case !again:
				seen[t.Block], work = s.net, append(work, state{t.Block.Instrs, s.net})
			case net != s.net:
				clash = t.Block.Instrs[0]
			}
		}
	}
	return append(ends, looped...), clash
}

// netOnSomePath returns the least net change of x's count over its life.
func (b *balance) netOnSomePath(x rc.Leaf) (net int, ok bool) {
	ends, _ := b.walk(x, true)
	if len(ends) == 0 {
		return 0, false
	}
	return slices.MinFunc(ends, func(p, q end) int { return p.net - q.net }).net, true
}

func (b *balance) findDeinit() {
	args, deallocates := b.F.Blocks[0].Args, false
	if len(args) != 1 || len(b.Of(args[0])) != 1 || !b.F.Type.Func.Attrs.Has("@convention(method)") {
		return
	}
	for in := range b.F.Instrs {
		deallocates = deallocates || in.Op == sil.OpDeallocRef
	}
	net, _ := b.netOnSomePath(b.Of(args[0])[0])
	returnsObject := b.F.Signature().ResultType().String() == "Builtin.NativeObject"
	b.adopted[args[0]] = b.Arrives(args[0]) == sil.Guaranteed && net == -1 && returnsObject
	b.abandoned[args[0]] = b.Arrives(args[0]) == sil.Owned && net == 0 && deallocates
}

func (b *balance) check(x rc.Leaf, brief bool) *refusal {
	root, supply := b.Root(x), 0
	if b.brings[root] || b.adopted[root] || b.Arrives(root) == sil.Owned && !b.abandoned[root] {
		supply = 1
	}
	ends, clash := b.walk(x, brief)
	if clash != nil {
		return &refusal{clash, fmt.Sprintf("paths that meet in %s hold different counts of %s", clash.Block.Label, b.F.NameOf(root))}
	}
	for _, e := range ends {
		if left := supply + e.net; left > 0 {
			return &refusal{e.at, fmt.Sprintf("no release or consuming use was found for a count of %s", b.F.NameOf(root))}
		} else if left < 0 {
			return &refusal{e.at, fmt.Sprintf("no retain or owner was found for a count of %s that is given up", b.F.NameOf(root))}
		}
	}
	return nil
}
