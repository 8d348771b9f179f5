package eliminator

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// drop_deinit exists only with ownership. It says that a later destroy of a ~Copyable
// value, or of its address, skips the value's own deinit. Lowering destroys the members instead.

// lacksDeinit reports whether v is the result of a drop_deinit, under any other name.
func (l *lowering) lacksDeinit(v sil.Value) bool {
	for range len(l.f.Values) { // unreachable code can define a value by itself
		switch def := l.f.Def(v); {
		case def == nil:
			return false
		case def.Op == sil.OpMoveValue, def.Op == sil.OpBeginAccess, def.Op == sil.OpMarkUnresolvedNonCopyableValue:
			v = def.Args[0]
		default:
			return def.Op == sil.OpDropDeinit
		}
	}
	return false
}

// destroyMembers lowers a destroy_value or destroy_addr whose operand lacks its deinit, or says why it cannot.
func (l *lowering) destroyMembers(destroy *sil.Instr) (why string) {
	whole := destroy.Args[0]
	t := l.f.TypeOf(whole)
	layout := l.f.Layout(t.Object())
	isHardToSpell := func(member sil.Field) bool { return member.Type != nil && member.Type.NeedsLowering() }
	if slices.ContainsFunc(layout.Fields, isHardToSpell) {
		return "a member of " + t.Object().String() + " is a function or a metatype"
	} else if layout.Kind == sil.EnumLayout {
		l.enumDrops = append(l.enumDrops, destroy)
		return ""
	} else if layout.Kind != sil.StructLayout {
		return "the file does not declare the members of " + t.Object().String()
	}
	for i, field := range layout.Fields {
		switch {
		case l.f.IsTrivial(field.Type):
		case t.IsAddress():
			l.Before(destroy, destroyAt(l.f, sil.OpStructElementAddr, whole, sil.Member(layout.Name+"."+field.Name), field.Type)...)
		default:
			member := siledit.Extract(l.f, whole, i)
			l.Before(destroy, member)
			l.Before(destroy, siledit.Release(l.f, member.Results[0])...)
		}
	}
	l.Remove(destroy)
	return ""
}

// destroyAt returns the projection of a member, of type t, from an address, and the destroy of that member.
func destroyAt(f *sil.Function, projection sil.Op, whole sil.Value, member sil.Member, t *sil.Type) []*sil.Instr {
	project, address := siledit.Make(f, projection, t.Address(), whole)
	project.Members = []sil.Member{member}
	return []*sil.Instr{project, siledit.Do(sil.OpDestroyAddr, address)}
}

// destroyPayload replaces the destroy of an enum by a switch that destroys its payload alone.
func destroyPayload(f *sil.Function, destroy *sil.Instr) {
	b, whole := destroy.Block, destroy.Args[0]
	inMemory, layout := f.TypeOf(whole).IsAddress(), f.Layout(f.TypeOf(whole).Object())
	rest, choice := siledit.SplitAfter(f, destroy), siledit.Do(sil.OpSwitchEnum, whole)
	if inMemory {
		choice.Op = sil.OpSwitchEnumAddr
	}
	var arms []*sil.Block
	for _, c := range layout.Fields {
		arm, member := f.NewBlock(), siledit.Case(layout, c)
		switch {
		case c.Type == nil:
		case !inMemory:
			arm.Args = []sil.Value{f.NewValue(c.Type)}
			arm.Instrs = siledit.Release(f, arm.Args[0])
		case !f.IsTrivial(c.Type):
			arm.Instrs = destroyAt(f, sil.OpUncheckedTakeEnumDataAddr, whole, member, c.Type)
		}
		arm.Instrs, arms = append(arm.Instrs, siledit.Branch(rest)), append(arms, arm)
		choice.Members = append(choice.Members, member)
		choice.Targets = append(choice.Targets, sil.Target{Block: arm})
	}
	b.Instrs[len(b.Instrs)-1] = choice
	siledit.InsertBlocks(f, b, arms...)
	f.Reindex()
}
