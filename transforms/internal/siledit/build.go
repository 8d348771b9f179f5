package siledit

import (
	"slices"
	"strconv"

	"github.com/assay-tv/assay/ir/sil"
)

// Do builds an instruction with no result.
func Do(op sil.Op, args ...sil.Value) *sil.Instr { return &sil.Instr{Op: op, Args: slices.Clone(args)} }

// Make builds an instruction with a result of type t.
func Make(f *sil.Function, op sil.Op, t *sil.Type, args ...sil.Value) (*sil.Instr, sil.Value) {
	in := Do(op, args...)
	in.Results = []sil.Value{f.NewValue(t)}
	return in, in.Results[0]
}

// Like builds an instruction, such as a copy or a borrow, whose result has the type of its operand.
func Like(f *sil.Function, op sil.Op, v sil.Value) (*sil.Instr, sil.Value) {
	return Make(f, op, f.TypeOf(v), v)
}

// Branch builds a br.
func Branch(to *sil.Block, args ...sil.Value) *sil.Instr {
	in := Do(sil.OpBr, args...)
	in.Targets = []sil.Target{{Block: to, NArgs: len(args)}}
	return in
}

// Ref builds a function_ref to callee.
func Ref(f, callee *sil.Function) (*sil.Instr, sil.Value) {
	in, v := Make(f, sil.OpFunctionRef, callee.Type)
	in.Symbol, in.Types = callee.Name, []*sil.Type{callee.Type}
	return in, v
}

// Extract builds the projection of part i of a struct or tuple, or returns nil if the layout is not known.
func Extract(f *sil.Function, whole sil.Value, i int) *sil.Instr {
	l := f.Layout(f.TypeOf(whole))
	if i >= len(l.Fields) || l.Kind != sil.StructLayout && l.Kind != sil.TupleLayout {
		return nil
	}
	in, _ := Make(f, sil.OpTupleExtract, l.Fields[i].Type, whole)
	if l.Kind == sil.TupleLayout {
		in.Literal = strconv.Itoa(i)
	} else {
		in.Op, in.Members = sil.OpStructExtract, []sil.Member{sil.Member(l.Name + "." + l.Fields[i].Name)}
	}
	return in
}

// Case returns the name by which instructions refer to a case of an enum.
func Case(enum *sil.Layout, c sil.Field) sil.Member {
	return sil.Member(enum.Name + "." + c.Name + "!enumelt")
}

// Retain returns the instruction that adds a count to v without ownership, or none if v is trivial.
func Retain(f *sil.Function, v sil.Value) []*sil.Instr {
	return count(f, v, sil.OpStrongRetain, sil.OpUnownedRetain, sil.OpRetainValue)
}

// Release is the opposite of Retain.
func Release(f *sil.Function, v sil.Value) []*sil.Instr {
	return count(f, v, sil.OpStrongRelease, sil.OpUnownedRelease, sil.OpReleaseValue)
}

func count(f *sil.Function, v sil.Value, strong, unowned, other sil.Op) []*sil.Instr {
	t := f.TypeOf(v)
	switch kind := f.Layout(t).Kind; {
	case f.IsTrivial(t):
		return nil
	case kind == sil.ReferenceLayout || kind == sil.ClosureLayout:
		return []*sil.Instr{Do(strong, v)}
	case kind == sil.UnownedLayout:
		return []*sil.Instr{Do(unowned, v)}
	}
	return []*sil.Instr{Do(other, v)}
}

// Form is the way a function spells changes to reference counts.
type Form uint8

// The two forms. A function with no [ossa] mark may use either.
const (
	RetainForm Form = iota // retains and releases
	CopyForm               // copy_value and destroy_value
)

// FormOf returns the form that f uses.
func FormOf(f *sil.Function) Form {
	if f.IsOSSA() {
		return CopyForm
	}
	for in := range f.Instrs {
		if in.Op == sil.OpCopyValue || in.Op == sil.OpDestroyValue || in.Op == sil.OpCopyUnownedValue {
			return CopyForm
		}
	}
	return RetainForm
}

// Copy returns the instructions that add a count to v, and the value that owns it.
func (form Form) Copy(f *sil.Function, v sil.Value) ([]*sil.Instr, sil.Value) {
	if form == RetainForm || f.IsTrivial(f.TypeOf(v)) {
		return Retain(f, v), v
	}
	in, c := Like(f, sil.OpCopyValue, v)
	return []*sil.Instr{in}, c
}

// Destroy returns the instructions that give up a count of v.
func (form Form) Destroy(f *sil.Function, v sil.Value) []*sil.Instr {
	if form == RetainForm || f.IsTrivial(f.TypeOf(v)) {
		return Release(f, v)
	}
	return []*sil.Instr{Do(sil.OpDestroyValue, v)}
}

// SetOwnership rewrites the ownership annotation of a block argument.
func SetOwnership(f *sil.Function, v sil.Value, kind sil.Ownership) {
	attrs := f.Values[v].Attrs.Without("@owned", "@guaranteed", "@unowned", "@reborrow", "@none")
	if kind != sil.NoOwnership {
		attrs = append(attrs, kind.String())
	}
	f.Values[v].Attrs = attrs
}

// Requalify gives a load or store these attributes in place of its own.
func Requalify(in *sil.Instr, op sil.Op, attrs ...string) {
	in.Op, in.Attrs = op, attrs
	in.Reshape()
}
