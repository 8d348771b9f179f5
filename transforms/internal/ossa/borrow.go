package ossa

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// Chain is an owned value with all that is forwarded from it, up to the destroys that end them.
type Chain struct {
	Values   []sil.Value
	Destroys []*sil.Instr
	Others   []sil.Value // owned values that an aggregate joins to the chain

	forwards []*sil.Instr
}

// FindChain returns the chain of v, or nil if something other than a destroy consumes part of it.
func FindChain(f *sil.Function, life *sil.Lifetimes, v sil.Value) *Chain {
	c := &Chain{Values: []sil.Value{v}}
	for i := 0; i < len(c.Values); i++ {
		for _, u := range life.Uses(c.Values[i]) {
			switch in := u.Instr; {
			case in.Op == sil.OpUnknown, in.Op == sil.OpBuiltin, in.Op == sil.OpUncheckedOwnershipConversion, CastNeedsOwned(f, in):
				return nil
			case !life.Ends(u), slices.Contains(c.forwards, in):
			case in.Op == sil.OpDestroyValue:
				c.Destroys = append(c.Destroys, in)
			case in.Op == sil.OpMoveValue, u.Forwards() && in.Op != sil.OpMarkUninitialized:
				c.forward(life, in)
			default:
				return nil
			}
		}
	}
	for _, in := range c.forwards {
		for i, w := range in.Args {
			if life.Ends(sil.Operand{Instr: in, Index: i}) && !slices.Contains(c.Values, w) {
				c.Others = append(c.Others, w)
			}
		}
	}
	if slices.ContainsFunc(c.Values, func(w sil.Value) bool { return f.IsNoCopy(f.TypeOf(w)) }) {
		return nil
	}
	return c
}

func (c *Chain) forward(life *sil.Lifetimes, in *sil.Instr) {
	c.forwards = append(c.forwards, in)
	results := slices.Clone(in.Results)
	for _, t := range in.Targets {
		results = append(results, t.Block.Args...)
	}
	for _, w := range results {
		if life.Of(w) == sil.Owned {
			c.Values = append(c.Values, w)
		}
	}
}

// Lend makes the chain pass on a guaranteed value: it drops the destroys and
// moves, and relabels the rest. The caller makes the first value guaranteed.
// The moves in scopes become borrows instead, which the caller ends.
func (c *Chain) Lend(e *siledit.Editor, life *sil.Lifetimes, scopes ...sil.Value) {
	e.Remove(c.Destroys...)
	for _, in := range c.forwards {
		switch in.Forwarding = ""; {
		case in.Op != sil.OpMoveValue:
		case slices.Contains(scopes, in.Results[0]):
			siledit.Requalify(in, sil.OpBeginBorrow, "lexical")
		default:
			e.Bypass(in)
		}
	}
	for _, v := range c.Values {
		if e.F.Def(v) == nil {
			siledit.SetOwnership(e.F, v, sil.Guaranteed)
		}
		for _, u := range life.Uses(v) {
			if u.Instr.Op == sil.OpExtendLifetime {
				e.Remove(u.Instr)
			}
		}
	}
}

// CastNeedsOwned reports whether in is a checked cast that cannot take a guaranteed operand.
// Unless it is between two classes it may box or unbox its value, and so give another object.
func CastNeedsOwned(f *sil.Function, in *sil.Instr) bool {
	if in.Op != sil.OpCheckedCastBr && in.Op != sil.OpUnconditionalCheckedCast {
		return false
	}
	isClass := func(t *sil.Type) bool { return f.Layout(t).Kind == sil.ReferenceLayout && f.Layout(t).Name != "" }
	return !isClass(f.TypeOf(in.Args[0])) || !isClass(in.Types[len(in.Types)-1])
}
