package ossa

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// WrapsClosure reports whether in gives its first operand, a function value, another name or type.
func WrapsClosure(in *sil.Instr) bool {
	switch in.Op {
	case sil.OpCopyValue, sil.OpMoveValue, sil.OpBeginBorrow, sil.OpConvertFunction, sil.OpConvertEscapeToNoescape, sil.OpMarkDependence:
		return true
	}
	return false
}

// RemoveDeadClosure deletes a partial_apply or thin_to_thick_function that is only ever copied and
// destroyed, and does the same to its captures instead. It reports whether the closure was such.
// It works with and without ownership.
func RemoveDeadClosure(f *sil.Function, closure *sil.Instr) bool {
	users, ok := closureUsers(f, closure)
	if !ok {
		return false
	}
	captures, ok := ownedCaptures(f, closure)
	if !ok {
		return false
	}
	e, form := siledit.Edit(f), siledit.FormOf(f)
	var keep []*sil.Instr
	for _, in := range users {
		e.Remove(in)
		counted := len(in.Args) > 0 && !f.Layout(f.TypeOf(in.Args[0])).NoEscape
		for _, v := range captures {
			switch {
			case counted && rc.IsRetain(in) && !f.IsOSSA():
				e.Before(in, siledit.Retain(f, v)...)
			case counted && rc.IsRelease(in):
				destroy := form.Destroy(f, v)
				e.Before(in, destroy...)
				keep = append(keep, destroy...)
			}
		}
	}
	e.Commit()
	if f.IsOSSA() { // copies of the closure leave several destroys on a path; the last one stays
		life, g := f.Lifetimes(), f.Graph()
		for _, v := range captures {
			if life.Of(v) == sil.Owned {
				Settle(e, life, g, v, keep)
			}
		}
		e.Commit()
		if slices.ContainsFunc(users, rc.IsLexical) {
			MarkLexical(f, captures)
		}
	}
	return true
}

// closureUsers returns the closure and all that is done with it, unless some of that needs it.
func closureUsers(f *sil.Function, closure *sil.Instr) (users []*sil.Instr, ok bool) {
	uses := f.Uses()
	users = []*sil.Instr{closure}
	for i := 0; i < len(users); i++ {
		for _, v := range users[i].Results {
			for _, u := range uses[v] {
				switch in := u.Instr; {
				case slices.Contains(users, in):
				case WrapsClosure(in) && u.Index == 0, rc.IsRetain(in), rc.IsRelease(in),
					in.Op == sil.OpEndBorrow, in.Op == sil.OpDebugValue, in.Op == sil.OpDeallocStack,
					in.Op == sil.OpMarkDependence && slices.Contains(users, f.Def(in.Args[0])):
					users = append(users, in)
				default:
					return nil, false
				}
			}
		}
	}
	return users, true
}

// ownedCaptures returns the values whose counts the closure holds. It fails if the closure owns the content of an address.
func ownedCaptures(f *sil.Function, closure *sil.Instr) (captures []sil.Value, ok bool) {
	if closure.Op != sil.OpPartialApply || closure.Has("on_stack") {
		return nil, true
	}
	for i, v := range closure.Args {
		switch conv := rc.ArgumentConvention(closure, i); {
		case conv == sil.ConvInout || conv == sil.ConvInoutAliasable || f.IsTrivial(f.TypeOf(v).Object()):
		case conv.IsIndirect() || f.IsNoCopy(f.TypeOf(v)):
			return nil, false
		default:
			captures = append(captures, v)
		}
	}
	return captures, true
}
