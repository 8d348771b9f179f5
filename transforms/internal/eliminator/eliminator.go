// Package eliminator is the pass ownership-model-eliminator. It lowers SIL with
// ownership, and the three instructions of the 2016 proposal, to retains and releases.
package eliminator

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// Run lowers every function of m. The notes say which it left alone, and why.
func Run(m *sil.Module) (*sil.Module, []*ir.Diagnostic) {
	out, notes := siledit.Each(m, Lower)
	for _, f := range m.Functions {
		if !f.HasBody() && f.IsOSSA() {
			f = f.Clone()
			f.Attrs = f.Attrs.Without("ossa")
			out.Put(f)
		}
	}
	return out, notes
}

// Lower lowers f in place. After a note, f is fit only to be discarded.
func Lower(f *sil.Function) (changed bool, note *ir.Diagnostic) {
	l := &lowering{Editor: siledit.Edit(f), f: f, life: f.Lifetimes(), ossa: f.IsOSSA()}
	for in := range f.Instrs {
		if why := l.instruction(in); why != "" {
			return false, siledit.Skip(f, in.Pos, why)
		}
	}
	if !l.ossa {
		return l.Commit(), nil
	}
	for _, b := range f.Blocks {
		for _, v := range b.Args {
			siledit.SetOwnership(f, v, sil.NoOwnership)
		}
	}
	f.Attrs = f.Attrs.Without("ossa")
	l.Commit()
	for _, in := range l.enumDrops {
		destroyPayload(f, in)
	}
	for _, in := range l.closures {
		markCaptures(f, in)
	}
	if len(l.closures) > 0 {
		renestStack(f)
	}
	return true, nil
}

type lowering struct {
	*siledit.Editor
	f         *sil.Function
	life      *sil.Lifetimes
	ossa      bool
	enumDrops []*sil.Instr // destroys of enums whose deinit was dropped
	closures  []*sil.Instr // partial_apply [on_stack]
}

// instruction lowers in, or says why it cannot.
func (l *lowering) instruction(in *sil.Instr) (why string) {
	in.Forwarding = ""
	switch in.Op {
	case sil.OpCopyValue, sil.OpExplicitCopyValue:
		l.Before(in, l.count(in.Args[0], siledit.Retain, sil.OpRetainValue)...)
		l.Bypass(in)
	case sil.OpDestroyValue:
		return l.destroy(in)
	case sil.OpDestroyAddr:
		if l.ossa && l.lacksDeinit(in.Args[0]) {
			return l.destroyMembers(in)
		}
	case sil.OpCopyUnownedValue:
		ref := &sil.Instr{Op: sil.OpUnownedToRef, Results: in.Results, Args: in.Args, Types: []*sil.Type{l.f.TypeOf(in.Results[0])}}
		l.Swap(in, siledit.Do(sil.OpStrongRetainUnowned, in.Args[0]), ref)
	case sil.OpLoad, sil.OpLoadBorrow, sil.OpStore, sil.OpStoreBorrow:
		l.access(in)
	case sil.OpBeginBorrow, sil.OpBorrowed, sil.OpMoveValue, sil.OpUncheckedOwnershipConversion:
		l.Bypass(in)
	case sil.OpEndBorrow, sil.OpEndLifetime, sil.OpExtendLifetime, sil.OpIgnoredUse:
		l.Remove(in)
	case sil.OpDestructureStruct, sil.OpDestructureTuple:
		return l.destructure(in)
	default:
		if l.ossa {
			l.other(in)
		}
	}
	return ""
}

// count returns a retain or release of v. The 2016 proposal names the general instruction; swiftc picks by type.
func (l *lowering) count(v sil.Value, byType func(*sil.Function, sil.Value) []*sil.Instr, general sil.Op) []*sil.Instr {
	instrs := byType(l.f, v)
	if !l.ossa && len(instrs) > 0 {
		instrs[0].Op = general
	}
	return instrs
}

func (l *lowering) destroy(in *sil.Instr) (why string) {
	switch v := in.Args[0]; {
	case in.Has("dead_end"):
	case l.stackClosure(v) != nil:
		l.Before(in, siledit.Do(sil.OpDeallocStack, l.stackClosure(v).Results[0]))
	case l.lacksDeinit(v):
		return l.destroyMembers(in)
	default:
		l.Before(in, l.count(v, siledit.Release, sil.OpReleaseValue)...)
	}
	l.Remove(in)
	return ""
}

// stackClosure returns the partial_apply [on_stack] whose own lifetime v continues, or nil.
func (l *lowering) stackClosure(v sil.Value) *sil.Instr {
	if !l.f.Layout(l.f.TypeOf(v)).NoEscape {
		return nil
	}
	for range len(l.f.Values) {
		switch def := l.f.Def(v); {
		case def == nil:
			return nil
		case def.Op == sil.OpPartialApply:
			return def
		case def.Op == sil.OpMarkDependence, def.Op == sil.OpConvertFunction, def.Op == sil.OpMoveValue:
			v = def.Args[0]
		default:
			return nil
		}
	}
	return nil
}

func (l *lowering) access(in *sil.Instr) {
	switch {
	case in.Has("copy"):
		l.After(in, siledit.Retain(l.f, in.Results[0])...)
	case in.Has("assign"):
		load, old := siledit.Make(l.f, sil.OpLoad, l.f.TypeOf(in.Args[0]), in.Args[1])
		l.Before(in, load)
		l.After(in, siledit.Release(l.f, old)...)
	case in.Op == sil.OpStoreBorrow:
		l.Replace(in.Results[0], in.Args[1])
		in.Results = nil
	}
	if in.Op == sil.OpLoad || in.Op == sil.OpLoadBorrow {
		siledit.Requalify(in, sil.OpLoad)
	} else {
		siledit.Requalify(in, sil.OpStore)
	}
}

func (l *lowering) destructure(in *sil.Instr) (why string) {
	whole := in.Args[0]
	for i, v := range in.Results {
		if len(l.life.Uses(v)) == 0 {
			continue
		}
		part := siledit.Extract(l.f, whole, i)
		if part == nil || len(l.f.Layout(l.f.TypeOf(whole)).Fields) != len(in.Results) {
			if !l.ossa {
				return ""
			}
			return "the file does not declare the fields of " + l.f.TypeOf(whole).String()
		}
		part.Results[0] = v
		l.Before(in, part)
	}
	l.Remove(in)
	return ""
}

// other lowers the instructions that also occur without ownership, but differ there.
func (l *lowering) other(in *sil.Instr) {
	switch in.Op {
	case sil.OpDropDeinit:
		l.Bypass(in)
	case sil.OpDeallocBox:
		if in.Has("dead_end") {
			l.Remove(in)
		}
	case sil.OpUnmanagedRetainValue:
		l.Swap(in, siledit.Retain(l.f, in.Args[0])...)
	case sil.OpUnmanagedReleaseValue:
		l.Swap(in, siledit.Release(l.f, in.Args[0])...)
	case sil.OpUnmanagedAutoreleaseValue:
		in.Op = sil.OpAutoreleaseValue
	case sil.OpUncheckedValueCast:
		in.Op = sil.OpUncheckedBitwiseCast
	case sil.OpExplicitCopyAddr:
		in.Op = sil.OpCopyAddr
	case sil.OpReturnBorrow:
		l.Swap(in, siledit.Do(sil.OpReturn, in.Args[0]))
	case sil.OpSwitchEnum, sil.OpCheckedCastBr:
		l.dropOperandArgument(in)
	case sil.OpPartialApply:
		if in.Has("on_stack") {
			l.closures = append(l.closures, in)
		}
	case sil.OpApply, sil.OpTryApply:
		l.call(in)
	}
}

// dropOperandArgument removes the argument by which a default or failure block gets the operand back.
func (l *lowering) dropOperandArgument(term *sil.Instr) {
	last := len(term.Targets) - 1
	if last < 0 || term.Op == sil.OpSwitchEnum && term.Case(last) != "" {
		return
	}
	if b := term.Targets[last].Block; len(b.Args) == 1 && l.f.TypeOf(b.Args[0]).Equal(l.f.TypeOf(term.Args[0])) {
		l.Replace(b.Args[0], term.Args[0])
		b.Args = nil
	}
}

func (l *lowering) call(in *sil.Instr) {
	for i, v := range in.Args {
		if rc.ArgumentConvention(in, i) == sil.ConvInCXX {
			l.Following(in, func() *sil.Instr { return siledit.Do(sil.OpDestroyAddr, v) })
		}
	}
	retained := slices.ContainsFunc(in.Types[0].Func.Results, func(r sil.Param) bool { return r.Conv.Ownership() == sil.Owned })
	if in.Op == sil.OpApply && !retained && l.life.Of(in.Results[0]) == sil.Owned {
		l.After(in, siledit.Retain(l.f, in.Results[0])...)
	}
}
