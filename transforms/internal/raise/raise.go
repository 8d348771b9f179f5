// Package raise is the pass raise-ownership. It rewrites retains and releases as
// copy_value, copy_unowned_value and destroy_value, and marks the function [ossa].
//
// It first checks that the counts of each value balance. Then it drops the
// retains, lets each value own a count from its definition to its last use or
// release, and copies it where it is consumed sooner. Last, it marks the lifetimes
// that swiftc must not shorten.
package raise

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// Run raises every function of m that has no ownership. The notes say which it left alone, and why.
func Run(m *sil.Module) (*sil.Module, []*ir.Diagnostic) {
	return siledit.Each(m, func(f *sil.Function) (bool, *ir.Diagnostic) { return Raise(m, f) })
}

// refusal is the reason why a function cannot be raised.
type refusal struct {
	at  *sil.Instr
	why string
}

// Raise raises f, whose callees are in m, in place. After a note, f is fit only to be discarded.
func Raise(m *sil.Module, f *sil.Function) (changed bool, note *ir.Diagnostic) {
	if f.IsOSSA() {
		return false, nil
	}
	if r := raise(f); r != nil {
		return false, siledit.Skip(f, r.at.Pos, r.why)
	}
	markLexical(m, f)
	if found := f.Verify(sil.VerifyOptions{}); len(found.Errors) > 0 {
		return false, siledit.Skip(f, found.Errors[0].Pos, "with ownership it would fail the verifier: "+found.Errors[0].Msg)
	}
	return true, nil
}

func raise(f *sil.Function) *refusal {
	siledit.RemoveUnreachable(f)
	siledit.SplitCriticalEdges(f)
	if r := normalise(f); r != nil {
		return r
	}
	b, r := findBalance(f)
	if r != nil {
		return r
	}
	f.Attrs = append(f.Attrs, "ossa")
	a := &annotator{Editor: siledit.Edit(f), balance: b, lent: map[sil.Value]bool{}}
	a.annotate()
	for _, scope := range slices.Backward(a.scopes) {
		ossa.EndScope(f, scope, nil)
	}
	settle(f)
	foldAssignments(f)
	for in := range f.Instrs {
		if in.Op == sil.OpCopyValue && f.IsNoCopy(f.TypeOf(in.Args[0])) {
			return &refusal{in, "a value of the ~Copyable type " + f.TypeOf(in.Args[0]).String() + " would need a copy"}
		}
	}
	return checkSlots(f)
}

// normalise leaves plain retains and releases as the only spelling of counts, and refuses what it cannot follow.
func normalise(f *sil.Function) *refusal {
	e := siledit.Edit(f)
	for in := range f.Instrs {
		switch in.Op {
		case sil.OpCopyValue:
			e.Before(in, siledit.Retain(f, in.Args[0])...)
			e.Bypass(in)
		case sil.OpStrongRetainUnowned:
			next := in.Block.Instrs[slices.Index(in.Block.Instrs, in)+1]
			if next.Op != sil.OpUnownedToRef || next.Args[0] != in.Args[0] {
				return &refusal{in, "no unowned_to_ref follows strong_retain_unowned to name its result"}
			}
			e.Remove(in)
			next.Types = nil
			siledit.Requalify(next, sil.OpCopyUnownedValue)
		case sil.OpSwitchEnum:
			nameLastCase(f, in)
			if lacksPayloadType(f, in) {
				return &refusal{in, "a successor needs an argument for a payload that is a function or a metatype"}
			}
		case sil.OpReturn:
			if slices.ContainsFunc(f.Signature().Results, func(r sil.Param) bool { return r.Conv.Ownership() == sil.Unowned && !f.IsTrivial(r.Type) }) {
				return &refusal{in, "the result is returned without a count, so nothing can own it"}
			}
		case sil.OpUnknown, sil.OpRetainValueAddr, sil.OpReleaseValueAddr, sil.OpDeallocStackRef, sil.OpLoadBorrow,
			sil.OpStoreBorrow, sil.OpBeginBorrow, sil.OpMoveValue, sil.OpEndLifetime:
			return &refusal{in, "what " + in.Opcode() + " does to counts cannot be followed"}
		}
		defined := in.Results
		if in == in.Block.Instrs[0] {
			defined = slices.Concat(in.Block.Args, defined)
		}
		for _, v := range defined {
			if t := f.TypeOf(v); f.Triviality(t) == sil.MaybeTrivial {
				return &refusal{in, "the file does not say whether " + f.NameOf(v) + ", of type " + t.String() + ", holds a reference"}
			}
		}
	}
	e.Commit()
	return nil
}

// nameLastCase turns the default of a switch into a case, if it stands for only one. With ownership,
// Swift passes such a block that case's payload, where any other default gets the whole enum.
func nameLastCase(f *sil.Function, choice *sil.Instr) {
	layout := f.Layout(f.TypeOf(choice.Args[0]))
	missing := slices.DeleteFunc(slices.Clone(layout.Fields), func(c sil.Field) bool {
		return slices.ContainsFunc(choice.Members, func(m sil.Member) bool { return m.Name() == c.Name })
	})
	if len(choice.Targets) > len(choice.Members) && len(missing) == 1 {
		choice.Members = append(choice.Members, siledit.Case(layout, missing[0]))
		choice.Reshape()
	}
}

// lacksPayloadType reports whether a case leaves out the argument for a payload whose SIL type the file does not spell.
func lacksPayloadType(f *sil.Function, choice *sil.Instr) bool {
	layout := f.Layout(f.TypeOf(choice.Args[0]))
	for i, t := range choice.Targets {
		c := layout.Field(choice.Case(i))
		if c >= 0 && len(t.Block.Args) == 0 && layout.Fields[c].Type != nil && layout.Fields[c].Type.NeedsLowering() {
			return true
		}
	}
	return false
}

// settle copies what is consumed without being owned, and gives each owned value its exact lifetime.
func settle(f *sil.Function) {
	e, life, g := siledit.Edit(f), f.Lifetimes(), f.Graph()
	var owned []sil.Value
	for i, info := range f.Values {
		v := sil.Value(i)
		if info.Block == nil {
			continue
		}
		if life.Of(v) == sil.Owned {
			owned = append(owned, v)
			continue
		}
		for _, u := range life.Uses(v) {
			if u.Instr.Op == sil.OpDestroyValue {
				e.Remove(u.Instr)
			} else if life.Of(v) != sil.NoOwnership && life.NeedsOwned(u) {
				ossa.CopyOperand(e, u)
			}
		}
	}
	e.Commit()
	// An on-stack closure settles first, because its destroys extend what it captures.
	for _, closures := range []bool{true, false} {
		life = f.Lifetimes()
		for _, v := range owned {
			if f.Layout(f.TypeOf(v)).NoEscape == closures {
				ossa.Settle(e, life, g, v, ossa.Users(life.Uses(v)))
			}
		}
		e.Commit()
	}
}

// foldAssignments writes a take, a store and a destroy of the old value as one store [assign].
func foldAssignments(f *sil.Function) {
	e, uses := siledit.Edit(f), f.Uses()
	for _, b := range f.Blocks {
		for i := 1; i+1 < len(b.Instrs); i++ {
			store, destroy := b.Instrs[i], b.Instrs[i+1]
			if store.Op != sil.OpStore || destroy.Op != sil.OpDestroyValue {
				continue
			}
			if old, ok := rc.Overwritten(store); ok && old == destroy.Args[0] && len(uses[old]) == 1 && f.Def(old).Has("take") {
				siledit.Requalify(store, sil.OpStore, "assign")
				e.Remove(f.Def(old), destroy)
			}
		}
	}
	e.Commit()
}
