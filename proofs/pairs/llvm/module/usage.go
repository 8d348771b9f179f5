package module

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// usage is what a module does with the address of a symbol.
type usage struct {
	written, compared bool
	escapes           bool // to where its uses cannot be followed
}

// addressMatters reports whether a program may be able to tell the symbol from an equal one.
func (u usage) addressMatters() bool { return u.compared || u.escapes }

// usage follows the address of s through the instructions that pass it on.
func (x *index) usage(s *symbol) usage {
	u := usage{escapes: s.namedByData}
	derived := map[llvm.Value]bool{s.value(): true}
	points := func(v llvm.Value) bool {
		base, _ := stripOffsets(v)
		if derived[base] {
			return true
		}
		x.eachNamed(v, func(named *symbol) { u.escapes = u.escapes || named == s })
		return false
	}
	users := map[*llvm.Function]map[llvm.Value][]*llvm.Instr{}
	work := slices.Clone(s.users)
	for i := 0; i < len(work) && !u.escapes; i++ {
		in := work[i]
		if !u.note(in, points) || derived[in] {
			continue
		}
		f := in.Parent.Parent
		if users[f] == nil {
			users[f] = f.Users()
		}
		derived[in], work = true, append(work, users[f][in]...)
	}
	return u
}

// note adds what an instruction does with the operands that point to the
// symbol, and reports whether its result may point to the symbol too.
func (u *usage) note(in *llvm.Instr, points func(llvm.Value) bool) (passesOn bool) {
	for i, arg := range in.Args {
		if !points(arg) {
			continue
		}
		switch in.Op {
		case llvm.OpLoad:
		case llvm.OpStore:
			u.written, u.escapes = true, u.escapes || i == 0
		case llvm.OpAtomicRMW, llvm.OpCmpXchg:
			u.written, u.escapes = true, u.escapes || i > 0
		case llvm.OpICmp:
			u.compared = true
		case llvm.OpGetElementPtr, llvm.OpBitCast, llvm.OpAddrSpaceCast, llvm.OpPhi, llvm.OpSelect, llvm.OpFreeze:
			passesOn = true
		case llvm.OpCall, llvm.OpInvoke:
			passesOn = u.noteArgument(in, i) || passesOn
		default:
			u.escapes = true
		}
	}
	if in.Call != nil {
		for _, bundle := range in.Call.Bundles {
			u.escapes = u.escapes || slices.ContainsFunc(bundle.Args, points)
		}
	}
	return passesOn
}

func (u *usage) noteArgument(call *llvm.Instr, i int) (passesOn bool) {
	attrs := callsite.ArgumentAttrs(call, i)
	captures := attrs.Get(llvm.AttrCaptures)
	switch {
	case callsite.Intrinsic(call) == "threadlocal.address":
		return true
	case call.Traits().HasAny(llvm.Transfers):
		u.written = u.written || i == 0
	case attrs.Has(llvm.AttrNoCapture), captures != nil && captures.Captures == llvm.Captures{}:
		u.written = u.written || !attrs.Has(llvm.AttrReadOnly) && !attrs.Has(llvm.AttrReadNone)
	default:
		u.escapes = true
	}
	return false
}

// accessedAs reports whether an instruction is a load or a store of type t at the start of s.
func accessedAs(in *llvm.Instr, s *symbol, t *llvm.Type) bool {
	switch in.Op {
	case llvm.OpLoad:
		return in.Args[0] == s.value() && in.Typ.Equal(t)
	case llvm.OpStore:
		return in.Args[1] == s.value() && in.Args[0] != s.value() && in.Args[0].Type().Equal(t)
	}
	return false
}

// everyUserChanged reports whether a variable has a new type, as which the
// target alone accesses it, and only ever whole. GlobalOpt turns a variable with
// two values into an i1 in this way. The check of each user then covers the change.
func everyUserChanged(l link) bool {
	t := l.tgt.global.ValueType
	return !l.tgt.namedByData &&
		!slices.ContainsFunc(l.src.users, func(in *llvm.Instr) bool { return accessedAs(in, l.src, t) }) &&
		lists.All(l.tgt.users, func(in *llvm.Instr) bool { return accessedAs(in, l.tgt, t) })
}
