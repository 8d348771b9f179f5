package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/region"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// An excerpt is a part of a function, which starts from a state that no caller could give it. This file
// gives the meaning of each [region.Role]. Elsewhere an excerpt differs from a function in these ways:
//
//   - Two pointers with one address may lead to different objects, even if both can be accessed. So
//     the proof holds whatever the whole function promises about each, as with noalias or readonly.
//   - An object from outside may be the whole function's own, so it need not be exposed.
//   - Other regions may share an alloca that escapes anywhere with other threads, and may compare its address.
//   - Each alias scope may also be used in other regions, so none counts as new.
//   - Internal globals and metadata are those of the whole function.

type excerpt struct {
	*region.Excerpt
	*whole
	picks picks
}

// wholeFunction returns one side's function, or that from which its excerpt was taken.
func (p *pair) wholeFunction(side int) *llvm.Function {
	if p.excerpt != nil {
		return p.excerpt.functions[side]
	}
	return [...]*run{p.src, p.tgt}[side].Fn
}

// play applies the role of a value, if it has one.
func (r *run) play(v llvm.Value, result exec.Value) exec.Value {
	e := r.pair.excerpt
	if e == nil {
		return result
	}
	switch e.Roles[v] {
	case region.AnySet:
		if e.picks == allPicks {
			return r.settle(r.anySet(v, result))
		}
	case region.Escaped, region.EscapesLater:
		id, _ := r.BlockOf(result[0]).Uint64()
		r.pair.escaping, r.Inspected = append(r.pair.escaping, memory.ID(id)), r.B.True()
	case region.Resumed:
		r.resume()
	case region.Anywhere:
		return r.anywhere(v, result)
	case region.Holding:
		args := v.(*llvm.Instr).Args
		r.Store(memory.Access{Pointer: r.Pointer(r.Use(args[0])[0], args[0].Type()), Align: 1}, r.Use(args[1]), args[1].Type())
	case region.Concrete:
		return exec.Zip(result, r.Use(v.(*llvm.Instr).Args[2]), func(first, second exec.Lane) exec.Lane {
			if first.Prov != nil {
				first.Prov = r.B.Ite(r.World.Is(r.BlockOf(first), memory.Null), second.Prov, first.Prov)
			}
			return r.Pick(first.Poison, second, first)
		})
	case region.Bare, region.Based, region.MaybeBare:
		return r.withProvenance(e.Roles[v], v.(*llvm.Instr), result)
	case region.Exposing, region.Comparing:
		r.noteCast(e.Roles[v], v.(*llvm.Instr))
	case region.NotFalse:
		r.UBIf(r.B.And(r.B.Not(result[0].Poison), r.B.IsZero(result[0].Bits)), "a fact is false")
	case region.Probe:
		if r.isSource() {
			r.requireProbe(v.(*llvm.Instr))
		}
	}
	return result
}

func (p *pair) escapesInWhole(block *memory.Block) bool { return slices.Contains(p.escaping, block.ID) }

// resume puts the allocas so far in an arbitrary state, which is the same on both sides.
func (r *run) resume() {
	b, p := r.B, r.pair
	var blocks []*memory.Block
	for _, step := range r.Steps {
		if step.Instr.Op != llvm.OpAlloca {
			continue
		}
		id, _ := r.BlockOf(step.Result[0]).Uint64()
		blocks = append(blocks, r.Mem.Block(memory.ID(id)))
		if p.excerpt.Roles[step.Instr] == region.Escaped {
			r.Memory = r.Mem.Grant(r.Memory, r.BlockOf(step.Result[0]), memory.Rights{Read: b.True(), Write: b.True()})
		}
	}
	if r.isSource() {
		escaped := r.Mem.EscapedBlocks(r.Memory)
		p.resumed = [2]*memory.Contents{r.World.NewContents(escaped), r.World.NewSets(escaped)}
		if p.excerpt.picks == onePick {
			p.resumed[1] = p.resumed[0]
		}
	}
	isAlloca := func(id *smt.Term) *smt.Term { return r.IsStack(id) }
	if len(r.Mem.EscapedBlocks(r.Memory)) > 0 {
		// Any other memory may hold a pointer to an alloca that has escaped.
		r.Memory = r.Mem.Replace(r.Memory, func(id *smt.Term) *smt.Term { return b.Not(isAlloca(id)) }, p.resumed[0])
	}
	r.Memory = r.Mem.Replace(r.Memory, isAlloca, p.resumed[1])
	for i, block := range blocks {
		if block.Scoped {
			r.Memory = r.Mem.SetAlive(r.Memory, block.ID, r.Shared("is alive", smt.Bool, b.BV(32, uint64(i))))
		}
	}
	// Other threads may have come by since the allocas were made.
	r.Turnovers = nil
}

// anywhere gives the pointers in a value any provenance that the outside can have.
func (r *run) anywhere(copied llvm.Value, v exec.Value) exec.Value {
	escaped, lane := r.Mem.EscapedBlocks(r.Memory), 0
	return v.Each(func(l exec.Lane) exec.Lane {
		lane++
		if l.Prov != nil {
			which := r.Shared("object of "+copied.Ref(), memory.IDSort, r.B.BV(32, uint64(lane)))
			for _, e := range escaped {
				l.Prov = r.B.Ite(r.B.Eq(which, r.World.Term(e.ID)), r.World.Untagged(e.ID), l.Prov)
			}
		}
		return l
	})
}

// requireProbe demands that the instruction which the source has just run is defined, and takes it off the record.
func (r *run) requireProbe(probe *llvm.Instr) {
	b, p, step := r.B, r.pair, len(r.Steps)-1
	for len(r.UBConditions) > 0 && r.UBConditions[len(r.UBConditions)-1].Step == step {
		// The source's uses of undef are picked in its favour, so they cannot show that it is defined.
		cond := r.UBConditions[len(r.UBConditions)-1].Cond
		p.require("a claim needs an instruction that may be undefined", b.And(b.Not(cond), b.Bool(!cond.Marked())))
		r.UBConditions = r.UBConditions[:len(r.UBConditions)-1]
	}
	first := r.Steps[step].Touched
	if original := p.excerpt.Originals[probe]; original != nil {
		for _, t := range r.Touches[first:] {
			made := b.False()
			for _, earlier := range r.Touches[:first] {
				if earlier.Instr != nil && r.NodeName(earlier.Instr.Metadata.Get("tbaa")) == r.NodeName(original.Metadata.Get("tbaa")) {
					made = b.Or(made, b.And(earlier.Cond, r.Covers(earlier, t)))
				}
			}
			p.require("a claim needs an access that the source has not made", b.Implies(t.Cond, made))
		}
	}
	p.claimed, r.Touches = append(p.claimed, r.Touches[first:]...), r.Touches[:first]
}

// narrowsInteger reports whether the target has part of a pointer where the source has stored an integer.
// A later region may load that as a pointer, which then leads to any exposed object only in the source.
func (p *pair) narrowsInteger(at memory.Pointer, s, t exec.Lane) *smt.Term {
	b, w := p.B, p.World
	storesPointer := func(u exec.Touch) bool {
		return u.Mode == llvm.Write && u.AccessedType() != nil && u.AccessedType().Contains((*llvm.Type).IsPointer)
	}
	if s.Prov == t.Prov || !slices.ContainsFunc(p.tgt.Touches, storesPointer) {
		return b.False()
	}
	stored := b.False()
	for _, u := range p.src.Touches {
		if u.Mode == llvm.Write && u.AccessedType() != nil && !u.AccessedType().IsPointer() {
			stored = b.Or(stored, b.And(u.Cond, p.Overlaps(u, p.ByteAt(at))))
		}
	}
	theirs := p.tgt.BlockOf(t)
	return b.And(stored, b.Not(s.Poison), b.NonZero(p.src.Settled(s.Bits)), w.Is(p.src.BlockOf(s), memory.Null),
		b.Not(w.Is(theirs, memory.Null)), b.Not(w.Is(theirs, memory.Wild)))
}

// mayBeGiven reports whether an instruction may be given a pointer to a private global.
func (p *pair) mayBeGiven(in *llvm.Instr, mayBeOperandOf func(*llvm.Instr) bool) bool {
	if p.excerpt == nil {
		return mayBeOperandOf(in)
	}
	original := p.excerpt.Originals[in]
	return original == nil || p.excerpt.Roles[in] == region.Probe || mayBeOperandOf(original)
}

// requireSameScopes demands that an excerpt begins each alias scope that the whole target uses as often on both sides.
func (p *pair) requireSameScopes() {
	if p.excerpt == nil {
		return
	}
	var names []string
	for in := range p.src.Fn.Instrs() {
		for _, scope := range declaredScopes(in) {
			names = append(names, p.src.NodeName(scope))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if p.tgt.keepsApartBy(name) {
			p.require("the target begins an alias scope less often", p.sameBeginnings(name, len(p.src.Steps), len(p.tgt.Steps)))
		}
	}
}
