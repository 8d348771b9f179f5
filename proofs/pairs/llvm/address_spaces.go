package llvm

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// The model has one range of addresses for all address spaces, and finds a byte by a pointer's provenance and
// address alone. This file keeps proofs from resting on that.

// requireSameSpaces keeps the target from reaching a byte of the source with the same address in another address
// space, or with other bits beside the address. A load of the bits as another pointer type, or an inttoptr, would do so.
func (p *pair) requireSameSpaces() {
	b, dl := p.B, p.src.Layout
	for _, t := range p.tgt.Touches {
		space := t.ViaType.AddrSpace
		width, index := dl.PointerBits(space), dl.IndexBits(space)
		// With no access of the source to compare, an integer may still be the address of a pointer of another space.
		foreign := p.isMade(t) && slices.ContainsFunc(spacesOfAddresses(p.tgt.Fn), func(other uint32) bool { return other != space })
		if !foreign && width == index && !slices.ContainsFunc(p.src.Touches, func(s exec.Touch) bool { return s.ViaType.AddrSpace != space }) {
			continue
		}
		alike, unlike, punned := b.False(), b.Bool(foreign), b.False()
		for _, s := range p.src.Touches {
			other, meets := s.ViaType.AddrSpace, p.Overlaps(s, p.inSource(t))
			near := b.Sub(s.Addr, t.Addr).IsConst()
			switch {
			case other == space && width > index:
				alike = b.Or(alike, b.And(meets, b.Eq(b.Extract(s.Via.Bits, width-1, index), b.Extract(t.Via.Bits, width-1, index))))
			case other != space && near:
				punned = b.Or(punned, b.And(s.Cond, meets))
			case other == space || p.CastsBetween(other, space):
				alike = b.Or(alike, meets)
			}
			// A speculated load may meet an unrelated access by chance.
			if t.Mode != llvm.Read || near || p.src.BlockOf(s.Via) == p.tgt.BlockOf(t.Via) || p.isMade(s) || p.isMade(t) {
				unlike = b.Or(unlike, b.And(s.Cond, meets))
			}
		}
		p.Unmodelled(b.And(t.Cond, b.Or(punned, b.And(unlike, b.Not(alike)))),
			"the target accesses memory in another address space, or with other bits beside the address")
	}
}

// constantSpaces lists, for each family of GPUs, the address spaces whose memory does not change while a kernel runs.
// On both, space 0 is the generic one and has the addresses of space 1, the global one.
func constantSpaces(triple string) []uint32 {
	switch {
	case strings.HasPrefix(triple, "amdgcn"), strings.HasPrefix(triple, "r600"):
		return []uint32{4, 6}
	case strings.HasPrefix(triple, "nvptx"):
		return []uint32{4, 101}
	}
	return nil
}

// spaceUse is an object that a run accesses, or lets a callee access, through a pointer of some address space.
type spaceUse struct {
	space    uint32
	id, cond *smt.Term
	writes   bool
	// afterWrite holds if a callee or another thread may have written before. The model lets those change even a constant object.
	afterWrite *smt.Term
}

// spaceUses lists those of both runs, each once.
func (p *pair) spaceUses() (uses []spaceUse) {
	seen := map[spaceUse]bool{}
	add := func(r *run, t *llvm.Type, prov, cond *smt.Term, mode llvm.ModRef, step int) {
		u := spaceUse{t.AddrSpace, r.Settled(p.World.BlockOf(prov)), cond, mode&llvm.Write != 0, p.B.False()}
		for _, c := range r.Interactions {
			if c.Step < step && c.Memory[llvm.OtherMem]&llvm.Write != 0 {
				u.afterWrite = p.B.Or(u.afterWrite, c.Before.Path.Cond)
			}
		}
		if !seen[u] {
			seen[u], uses = true, append(uses, u)
		}
	}
	for _, r := range p.sides() {
		for _, t := range r.Touches {
			add(r, t.ViaType, t.Prov, t.Cond, t.Mode, t.Step)
		}
		for _, c := range r.Interactions {
			c.Pointers(func(a *exec.Argument, l exec.Lane) {
				if a.Type != nil && a.Type.Scalar().IsPointer() && a.Access != llvm.NoAccess {
					add(r, a.Type.Scalar(), l.Prov, c.Before.Path.Cond, a.Access, c.Step)
				}
			})
		}
	}
	return uses
}

// doubtSpacesOfGPU withholds a counterexample that a GPU may rule out. LLVM's alias analysis for one
// takes the memory of some address spaces to be constant, and that of most to lie apart from the others.
func (p *pair) doubtSpacesOfGPU() {
	b, constant := p.B, constantSpaces(p.src.Fn.Parent.Triple)
	if constant == nil {
		return
	}
	uses, changes, shared := p.spaceUses(), b.False(), b.False()
	for i, u := range uses {
		if slices.Contains(constant, u.space) {
			changes = b.Or(changes, b.And(u.cond, b.Or(u.afterWrite, b.Not(p.src.Mem.ReadOnly(u.id)))))
		}
		for _, v := range uses[:i] {
			if u.space != v.space && max(u.space, v.space) > 1 && (u.writes || v.writes) {
				shared = b.Or(shared, b.And(u.cond, v.cond, p.World.Same(u.id, v.id)))
			}
		}
	}
	p.Approximate(changes, "the target machine may keep the memory of an address space constant")
	p.Approximate(shared, "the target machine may keep the objects of two address spaces apart")
}

// isMade reports whether an access is plainly through a pointer that was made from an integer.
func (p *pair) isMade(t exec.Touch) bool {
	return p.World.Is(p.World.BlockOf(t.Via.Prov), memory.Wild).IsTrue()
}

// requireExternalState keeps the target from moving a pointer that has external state at another type or in
// parts, which may lose that state (LangRef, "Pointers with external state"). Any copy of bytes may move one.
func (p *pair) requireExternalState() {
	b, dl := p.B, p.src.Layout
	hasState := func(t *llvm.Type) bool { return t.IsPointer() && dl.HasExternalState(t.AddrSpace) }
	mayMove := func(in *llvm.Instr) bool {
		return in.Traits().HasAny(llvm.Copies) || in.Typ.Contains(hasState) ||
			slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return v.Type().Contains(hasState) })
	}
	if !dl.AnyExternalState() || !p.src.Fn.HasInstr(mayMove) && !p.tgt.Fn.HasInstr(mayMove) {
		return
	}
	for _, t := range p.tgt.Touches {
		made := b.False()
		for _, s := range p.src.Touches {
			if s.Mode == t.Mode && s.AccessedType().Equal(t.AccessedType()) {
				made = b.Or(made, b.And(b.Eq(s.Size, t.Size), p.Covers(s, p.inSource(t))))
			}
		}
		p.Unmodelled(b.And(t.Cond, b.Not(made)), "the target makes a new kind of access, which may lose the external state of a pointer")
	}
}

// mixesAddressSpaces reports whether some functions make integers of the pointers of several address
// spaces. Two objects in different ones may have the same address, so they must not be taken to lie apart.
func mixesAddressSpaces(fs ...*llvm.Function) bool { return len(spacesOfAddresses(fs...)) > 1 }

// spacesOfAddresses lists the address spaces of the pointers that some functions make integers of.
func spacesOfAddresses(fs ...*llvm.Function) []uint32 {
	spaces := map[uint32]bool{}
	var visit func(in *llvm.Instr)
	visit = func(in *llvm.Instr) {
		if in.Op == llvm.OpPtrToInt || in.Op == llvm.OpPtrToAddr {
			spaces[in.Args[0].Type().Scalar().AddrSpace] = true
		}
		for _, arg := range in.Args {
			if c, ok := arg.(*llvm.Const); ok && c.Expr != nil {
				visit(c.Expr)
			}
		}
	}
	for _, f := range fs {
		for in := range f.Instrs() {
			visit(in)
		}
	}
	return slices.Collect(maps.Keys(spaces))
}
