package arcmotion

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
)

// hoistReleases moves each release of an identity up to the last use or deinit
// barrier. A release leaves a block only if every sibling block brings one.
func hoistReleases(m *motion) {
	h, v, key := m.Held, m.v, m.key
	up := make([]*sil.Instr, len(h.F.Blocks)) // the release that reaches a block's start
	left := make([]bool, len(h.F.Blocks))     // the block took the releases of its successors
	stops := releaseStopper(m)
	for _, i := range slices.Backward(h.Graph.Order()) {
		b := h.F.Blocks[i]
		pending := risingFromAll(h, b, up)
		if pending != nil && stops(b.Terminator(), pending) {
			pending = nil
		}
		left[i] = pending != nil
		for _, in := range slices.Backward(b.Instrs[:len(b.Instrs)-1]) {
			if pending != nil {
				m.span = append(m.span, in)
			} else if !rc.IsRelease(in) {
				continue
			}
			same := m.concerns(in) && (in.Args[0] == v || !h.F.IsOSSA() && slices.Equal(h.Of(in.Args[0]), key))
			isNext := same && rc.IsRelease(in)
			switch {
			case pending == nil:
			case same && rc.IsRetain(in) && in.Op != sil.OpCopyValue:
				m.lift(in)
				pending = nil
			case isNext || stops(in, pending):
				m.after(in, pending)
				pending = nil
			}
			if isNext {
				m.lift(in)
				pending = in
			}
		}
		up[i] = pending
	}
	for i, pending := range up {
		// A block with several predecessors is their only successor, so they took the release.
		if preds := h.Graph.Preds(i); pending != nil && (len(preds) == 0 || !left[preds[0]]) {
			m.atStart(h.F.Blocks[i], pending)
		}
	}
}

// risingFromAll returns a release that can stand for those at the start of all successors of b, or nil.
// Releases do not rise out of a join, where they would multiply.
func risingFromAll(h *rc.Held, b *sil.Block, up []*sil.Instr) *sil.Instr {
	var chosen *sil.Instr
	for _, s := range h.Graph.Succs(b.Index) {
		if up[s] == nil || len(h.Graph.Preds(s)) > 1 {
			return nil
		}
		if isAvailable(h, up[s].Args[0], h.F.Blocks[s]) {
			chosen = up[s]
		}
	}
	return chosen
}

// releaseStopper returns the test of whether a release of the identity must stay below in.
func releaseStopper(m *motion) func(in, release *sil.Instr) bool {
	h, key, needs := m.Held, m.key, map[*sil.Instr]bool{}
	if h.F.IsOSSA() {
		for _, u := range m.life().Needs(m.v) {
			needs[u.Instr] = true
		}
	}
	return func(in, release *sil.Instr) bool {
		switch {
		case needs[in], slices.Contains(in.Results, release.Args[0]), h.IsBarrier(in), rc.ChecksUniqueness(in):
			return true
		case in.Op == sil.OpEndAccess, in.Op == sil.OpEndBorrow, in.Op == sil.OpDebugValue:
			return true // a deinit could conflict with the access, and a debugger would show a dead object
		case in.Op == sil.OpDeallocStack && !h.F.TypeOf(in.Args[0]).IsAddress():
			return true // an on-stack closure borrows its captures until here
		case !rc.IsInert(in) && !h.Owns(in, key):
			return true // the count may come from in: a store hands one over, and so does a retain of an alias
		}
		return !rc.IsInert(in) && (in.Op.IsCall() || h.MayFree(in, key) || !h.OperandsLive(in, key))
	}
}
