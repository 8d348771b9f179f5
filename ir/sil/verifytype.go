package sil

import (
	"fmt"
	"slices"
	"strings"
)

// This file holds the rules of Swift's verifier on the types of operands and block arguments.

func mistypesOperand(f *Function, in *Instr) string {
	for i, want := range f.operandTypes(in) {
		if have := f.TypeOf(in.Args[i]); want != nil && f.clash(have, want) {
			return fmt.Sprintf("needs a %s, but %s is a %s", want, f.NameOf(in.Args[i]), have)
		}
	}
	return ""
}

// operandTypes returns the type that each operand must have, or nil for one that is free.
func (f *Function) operandTypes(in *Instr) []*Type {
	want := make([]*Type, len(in.Args))
	switch in.Op {
	case OpBr:
		for i, arg := range in.Targets[0].Block.Args {
			want[i] = f.TypeOf(arg)
		}
	case OpCondBr, OpCondFail:
		want[0] = bitType
	case OpReturn:
		want[0] = f.Signature().ResultType()
	case OpThrow:
		if thrown := f.Signature().Error; thrown != nil {
			want[0] = thrown.Type
		}
	case OpYield:
		if yields := f.Signature().Yields; len(yields) == len(want) {
			for i, y := range yields {
				want[i] = y.valueType()
			}
		}
	case OpTuple:
		if t := f.TypeOf(in.Results[0]); t.Kind == TupleType && len(t.Args) == len(want) {
			copy(want, t.Args)
		}
	case OpStore, OpStoreBorrow:
		want[0] = f.TypeOf(in.Args[1]).Object()
	case OpCopyAddr:
		want[0] = f.TypeOf(in.Args[1])
	case OpStruct:
		if fields := f.Layout(f.TypeOf(in.Results[0])).Fields; len(fields) == len(want) {
			for i, field := range fields {
				want[i] = field.Type
			}
		}
	case OpEnum:
		l := f.Layout(f.TypeOf(in.Results[0]))
		if i := l.Field(in.Field()); i >= 0 && len(want) == 1 && !l.Fields[i].Indirect {
			want[0] = l.Fields[i].Type
		}
	case OpApply, OpTryApply, OpBeginApply, OpPartialApply:
		params := in.Callee().Arguments()
		if in.Op == OpPartialApply {
			params = params[max(len(params)-(len(want)-1), 0):]
		}
		if len(params) == len(want)-1 {
			for i, p := range params {
				want[1+i] = p.valueType()
			}
		}
	}
	return want
}

// clash reports whether two types certainly differ. A type that is generic, undeclared or not inferred may equal any.
func (f *Function) clash(a, b *Type) bool {
	if a.Kind == UnknownType || b.Kind == UnknownType {
		return false
	}
	if a.IsAddress() != b.IsAddress() {
		return true
	}
	if x, y := a.Object(), b.Object(); x.Kind == TupleType && y.Kind == TupleType && len(x.Args) == len(y.Args) {
		return !slices.EqualFunc(x.Args, y.Args, func(x, y *Type) bool { return !f.clash(x, y) })
	}
	if x, y := a.Func, b.Func; x != nil && y != nil {
		// Only a convert_function takes a closure to or from a @substituted type.
		if x.Attrs.Has("@callee_guaranteed") && y.Attrs.Has("@callee_guaranteed") && (x.pattern == nil) != (y.pattern == nil) {
			return true
		}
		return len(x.Params) != len(y.Params) || (x.Error == nil) != (y.Error == nil) || slices.Contains(x.Attrs, "@async") != slices.Contains(y.Attrs, "@async")
	}
	name := func(t *Type) string {
		switch {
		case t.Referent() != t:
			return fmt.Sprint("storage ", storageKind(t.Name))
		case t.Kind != NamedType || f.scope.isGeneric(t):
			return ""
		case t.Elem != nil && t.Elem.text == "Builtin" && t.Name != "AnyObject":
			return t.text
		}
		return f.Layout(t).Name
	}
	x, y := name(a.Object()), name(b.Object())
	return x != "" && y != "" && x != y
}

// projectsOtherType finds a projection of a field that its operand's type does not declare.
func projectsOtherType(f *Function, in *Instr) string {
	if in.Op != OpStructExtract && in.Op != OpStructElementAddr {
		return ""
	}
	t, owner := f.TypeOf(in.Args[0]).Object(), f.scope.decls.find(in.Members[0].Owner())
	if l := f.Layout(t); l.Kind == StructLayout && owner != nil && owner.keyword == "struct" && owner.name != l.Name && !strings.HasPrefix(t.text, shadowedModule) {
		return fmt.Sprintf("names a field of %s, but %s is a %s", owner.name, f.NameOf(in.Args[0]), t)
	}
	return ""
}

func passesAddress(f *Function, in *Instr) string {
	if in.Op == OpBr && slices.ContainsFunc(in.Args, func(v Value) bool { return f.TypeOf(v).IsAddress() }) {
		return "passes an address to a block"
	}
	return ""
}

// mistypesArgument checks the arguments that the caller or a switch_enum binds.
func mistypesArgument(f *Function) (*Instr, string) {
	check := func(arg Value, want *Type) string {
		if have := f.TypeOf(arg); want != nil && f.clash(have.Object(), want) {
			return fmt.Sprintf("has %s as a %s, but it is given a %s", f.NameOf(arg), have, want)
		}
		return ""
	}
	entry, params := f.Blocks[0], f.Signature().Arguments()
	for i := range min(len(entry.Args), len(params)) {
		if problem := check(entry.Args[i], params[i].Type); problem != "" {
			return entry.Instrs[0], "starts a block that " + problem
		}
	}
	return eachInstr(func(f *Function, in *Instr) string {
		if in.Op != OpSwitchEnum {
			return ""
		}
		l := f.Layout(f.TypeOf(in.Args[0]))
		for i, t := range in.Targets {
			if at := l.Field(in.Case(i)); at >= 0 && len(t.Block.Args) == 1 && !l.Fields[at].Indirect {
				if problem := check(t.Block.Args[0], l.Fields[at].Type); problem != "" {
					return "leads to a block that " + problem
				}
			}
		}
		return ""
	})(f)
}
