package llvm

import (
	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/interproc"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// Two accesses that !tbaa or scopes keep apart make a run undefined if they
// share a byte and one of them writes. There are many such pairs and a pass
// relies on few, so only those with an access that the pass removed or moved are
// encoded at once. The others are added when a model shows one of them.

// aliasing is what a pair knows about accesses that cannot meet.
type aliasing struct {
	shifted  map[*llvm.Instr]bool // the source's accesses that the target does not make in the same place
	privates []*interproc.Private
}

func (p *pair) aliasFacts() *aliasing {
	if p.aliasing == nil {
		p.aliasing = &aliasing{shifted: shiftedAccesses(p.src.Fn, p.tgt.Fn)}
		if p.excerpt != nil {
			p.aliasing.privates = p.excerpt.privates()
		} else if p.inquiry == nil {
			p.aliasing.privates = interproc.Privates(p.src.Fn, p.tgt.Fn)
		}
	}
	return p.aliasing
}

// shiftedAccesses compares the two sequences of accesses, each known by its opcode, address and depth in loops.
func shiftedAccesses(src, tgt *llvm.Function) map[*llvm.Instr]bool {
	list := func(f *llvm.Function) (accesses []*llvm.Instr, keys []string) {
		loops := f.Graph().Loops()
		for in := range f.Instrs() {
			if in.Op != llvm.OpLoad && in.Op != llvm.OpStore && !in.Traits().IsBasicTransfer() {
				continue
			}
			key := in.Op.String() + in.Typ.String() + addressKey(in.Args[len(in.Args)-1], 3)
			for l := loops.Of(in.Parent.Index); l != nil; l = l.Parent {
				key += "'"
			}
			accesses, keys = append(accesses, in), append(keys, key)
		}
		return accesses, keys
	}
	accesses, before := list(src)
	_, after := list(tgt)
	gone := map[string]bool{}
	for _, d := range lcs.DiffLines(before, after) {
		for _, key := range before[d.Start:d.End] {
			gone[key] = true
		}
	}
	shifted := map[*llvm.Instr]bool{}
	for i, in := range accesses {
		shifted[in] = gone[before[i]]
	}
	return shifted
}

// addressKey tells pointers apart by where they come from. It ignores indices, which many passes rewrite.
func addressKey(v llvm.Value, depth int) string {
	in, computed := v.(*llvm.Instr)
	switch {
	case !computed:
		return v.Ref()
	case depth == 0 || in.Op != llvm.OpGetElementPtr && in.Op != llvm.OpLoad:
		return in.Op.String()
	}
	key := in.Op.String() + addressKey(in.Args[0], depth-1)
	if c, ok := in.Args[len(in.Args)-1].(*llvm.Const); ok {
		key += c.Ref()
	}
	return key
}

// noteAliasing applies to the latest access what its metadata and the module rule out.
func (r *run) noteAliasing() {
	last := len(r.Touches) - 1
	t := r.Touches[last]
	if t.Instr == nil || r.pair.inquiry != nil {
		return
	}
	a := r.pair.aliasFacts()
	for _, g := range a.privates {
		if l, named := r.Globals[g.Name]; named && !r.pair.mayBeGiven(t.Instr, g.MayBeOperandOf) {
			r.ruleOut(t, r.World.Same(r.World.BlockOf(t.Prov), r.BlockOf(l)))
		}
	}
	if len(t.Instr.Metadata) == 0 || !r.isSource() && !r.hasNewScopes(t.Instr) {
		return
	}
	for i, earlier := range r.Touches[:last] {
		if earlier.Instr == nil || r.isSource() && !a.shifted[t.Instr] && !a.shifted[earlier.Instr] || !r.keptApart(i, last) {
			continue
		}
		// LLVM does not exploit an overlap that it can see, so a proof does not either.
		if meet := r.Overlaps(earlier, t); !meet.IsTrue() || !r.isSource() {
			r.UBIf(r.B.And(earlier.Cond, t.Cond, meet), "the access overlaps one that its metadata keeps apart from it")
		}
	}
}

// ruleOut excuses the runs in which an access does what no real run's can.
func (r *run) ruleOut(t exec.Touch, impossible *smt.Term) {
	cond := r.B.And(t.Cond, impossible)
	switch {
	case cond.IsFalse():
	case r.isSource():
		r.UBIf(cond, "a pointer from elsewhere leads to a global whose address is never taken")
	case r.pair.freeOfSourceChoices(cond):
		r.Assume = r.B.And(r.Assume, r.B.Not(cond))
	}
}

// Hides reports whether a block is an internal global that a callee cannot access so.
func (r *run) Hides(c *exec.Interaction, id *smt.Term, mode llvm.ModRef) *smt.Term {
	hidden := r.B.False()
	if c.Instr.Call == nil || len(c.Instr.Call.Bundles) > 0 {
		return hidden
	}
	for _, g := range r.pair.aliasFacts().privates {
		if l, named := r.Globals[g.Name]; named && g.HiddenFrom(c.Instr.Callee(), mode) {
			hidden = r.B.Or(hidden, r.World.Same(id, r.BlockOf(l)))
		}
	}
	return hidden
}

// keptApart reports whether the metadata of two of the run's accesses, given by index, forbids them to overlap.
func (r *run) keptApart(i, k int) bool {
	x, y := r.Touches[i], r.Touches[k]
	if x.Instr == nil || y.Instr == nil || (x.Mode|y.Mode)&llvm.Write == 0 || x.Step == y.Step {
		return false
	}
	return r.isSource() && r.TypesApart(x.Instr.Metadata.Get("tbaa"), y.Instr.Metadata.Get("tbaa")) ||
		r.scopesApart(x, y) || r.scopesApart(y, x)
}

// overlapIn finds a forbidden overlap that the source has in a model: when both
// accesses happen, and when they then meet. Both are nil if there is none.
func (p *pair) overlapIn(m *smt.Model) (happen, meet *smt.Term) {
	r := p.src
	byBlock := map[uint64][]int{}
	for k, t := range r.Touches {
		if t.Instr == nil || len(t.Instr.Metadata) == 0 || !m.Holds(t.Cond) {
			continue
		}
		id := m.Eval(p.World.BlockOf(t.Prov)).Big().Uint64()
		for _, i := range byBlock[id] {
			if earlier := r.Touches[i]; r.keptApart(i, k) && m.Holds(p.Overlaps(earlier, t)) {
				return p.B.And(earlier.Cond, t.Cond), p.Overlaps(earlier, t)
			}
		}
		byBlock[id] = append(byBlock[id], k)
	}
	return nil, nil
}

// sharpenAliasing is sharpen for a problem that cuts no loop, where any undefined behaviour excuses the whole run.
func (p *pair) sharpenAliasing(m *smt.Model) *smt.Term {
	if fact := p.sharpen(m); fact != nil {
		return fact
	}
	if happen, meet := p.overlapIn(m); meet != nil && !meet.IsTrue() && p.freeOfSourceChoices(p.B.And(happen, meet)) {
		return p.B.Not(p.B.And(happen, meet))
	}
	return nil
}
