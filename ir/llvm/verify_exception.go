package llvm

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
)

func (op Op) isPad() bool {
	return op == OpLandingPad || op == OpCatchSwitch || op == OpCatchPad || op == OpCleanupPad
}

func (b *Block) firstAfterPhis() *Instr { return b.Instrs[len(b.Phis())] }

func isResultOf(v Value, ops ...Op) bool {
	in, ok := v.(*Instr)
	return ok && slices.Contains(ops, in.Op)
}

// edges checks that exception pads are reached by unwinding, and only so.
func (v *verifier) edges(term *Instr) {
	for i, to := range term.Blocks {
		unwinds := term.Op == OpInvoke && i == 1 || term.Op == OpCleanupRet || term.Op == OpCatchSwitch
		isHandler := term.Op == OpCatchSwitch && (i < len(term.Blocks)-1 || term.Flags.Has(UnwindToCaller))
		switch pad := to.firstAfterPhis(); {
		case to.Index == 0:
			v.errorf(term.Pos, "nothing may branch to the entry block %s", to.Ref())
		case unwinds && !pad.Op.isPad():
			v.errorf(term.Pos, "%s unwinds to %s, which does not start with a pad such as landingpad", term.Op, to.Ref())
		case pad.Op.isPad() && !unwinds:
			v.errorf(term.Pos, "%s starts with an exception pad, so only unwinding may reach it", to.Ref())
		case pad.Op == OpLandingPad && term.Op != OpInvoke:
			v.errorf(term.Pos, "%s starts with a landingpad, so only an invoke may reach it", to.Ref())
		case term.Op == OpCleanupRet && term.Args[0] == pad, unwinds && pad == term:
			v.errorf(term.Pos, "a pad cannot unwind to itself")
		case isHandler != (pad.Op == OpCatchPad), isHandler && pad.Args[0] != term:
			v.errorf(term.Pos, "a catchpad must start each handler of its catchswitch, and no other block may reach it")
		}
	}
}

// exceptions checks an instruction that handles exceptions.
func (v *verifier) exceptions(in *Instr) {
	if in.Op.isPad() && (in != in.Parent.firstAfterPhis() || in.Parent.Index == 0) {
		v.errorf(in.Pos, "%s must be the first instruction, after any phis, of a block other than the entry", in.Op)
	}
	if (in.Op.isPad() || in.Op == OpResume) && v.f.Personality == nil {
		v.errorf(in.Pos, "%s needs a function with a personality", in.Op)
	}
	within := func(what string, ok bool) {
		if !ok {
			v.errorf(in.Pos, "%s needs %s, not %s", in.Op, what, in.Args[0].Ref())
		}
	}
	switch in.Op {
	case OpLandingPad:
		v.exceptionHasType(in, in.Typ)
		if !lists.All(in.Args, isClause) {
			v.errorf(in.Pos, "a clause must catch a pointer, or filter by an array of pointers")
		}
	case OpResume:
		v.exceptionHasType(in, in.Args[0].Type())
	case OpCatchPad:
		within("a catchswitch", isResultOf(in.Args[0], OpCatchSwitch))
	case OpCatchRet:
		within("a catchpad", isResultOf(in.Args[0], OpCatchPad))
	case OpCleanupRet:
		within("a cleanuppad", isResultOf(in.Args[0], OpCleanupPad))
	case OpCatchSwitch, OpCleanupPad:
		within("a catchpad, a cleanuppad or none", isResultOf(in.Args[0], OpCatchPad, OpCleanupPad) || in.Args[0].Ref() == "none")
	}
}

// exceptionHasType checks that all landingpads and resumes of the function agree on one type.
func (v *verifier) exceptionHasType(in *Instr, t *Type) {
	if v.exception == nil {
		v.exception = t
	} else if !v.exception.Equal(t) {
		v.errorf(in.Pos, "%s has an exception of type %s, but an earlier one in %s has %s", in.Op, t, v.f.Ref(), v.exception)
	}
}

func isClause(v Value) bool {
	c, ok := v.(*Const)
	return v.Type().IsPointer() || ok && c.Typ.Kind == TypeArray && (c.Kind == ConstAggregate || c.Kind == ConstZero || c.Typ.Len == 0)
}
