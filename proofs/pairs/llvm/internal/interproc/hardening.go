package interproc

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/assay-tv/assay/ir/llvm"
)

// Some attributes protect the code of a function, so they must go with that code when it moves to another.

// changedHardening reports how code of the source is protected in another way in the target or in its new callees, or returns nil.
func changedHardening(src, tgt *llvm.Function, added []*llvm.Function) error {
	callsLess := func(caller, callee *llvm.Function) bool {
		to := tgt.Parent.Func(callee.Name)
		return to == nil || len(users(tgt, to)) < max(len(users(caller, callee)), 1)
	}
	for _, f := range reachable(src, func(f *llvm.Function) bool { return callsLess(src, f) })[1:] {
		for _, a := range f.Attrs {
			// A caller does not take these from a callee, and gets a stronger protector only if it has one.
			stays := a.Kind == llvm.AttrNoRedZone || protectorLevel(llvm.Attrs{a}) > 0 && protectorLevel(tgt.Attrs) == 0
			if !stays && lacksHardening(tgt, a) {
				return fmt.Errorf("the target may have inlined a function with %s, but lacks that attribute", a.String())
			}
		}
	}
	anyOrigin := func(test func(*llvm.Function) bool) bool {
		return slices.ContainsFunc(reachable(src, func(*llvm.Function) bool { return true }), test)
	}
	for _, f := range added {
		for _, a := range src.Attrs {
			if lacksHardening(f, a) && !anyOrigin(func(g *llvm.Function) bool { return lacksHardening(g, a) }) {
				return fmt.Errorf("the target may have moved code into %s, which lacks %s", f.Ref(), a.String())
			}
		}
	}
	for _, a := range tgt.Attrs {
		has := func(g *llvm.Function) bool { return slices.ContainsFunc(g.Attrs, a.Equal) }
		if (a.Key == "probe-stack" || a.Key == "stack-probe-size") && !anyOrigin(has) {
			return fmt.Errorf("the target adds %s, which no callee has", a.String())
		}
	}
	return nil
}

// lacksHardening reports whether an attribute asks for a protection that f does not give.
func lacksHardening(f *llvm.Function, a llvm.Attr) bool {
	value, has := f.Attrs.Lookup(a.Key)
	switch {
	case a.Key == "probe-stack":
		return !has
	case a.Key == "stack-probe-size":
		wanted, _ := strconv.ParseUint(a.Str, 0, 64)
		given, err := strconv.ParseUint(value, 0, 64)
		return err != nil || given > wanted
	case a.Kind == llvm.AttrSpeculativeLoadHardening || a.Kind == llvm.AttrSafeStack || a.Kind == llvm.AttrNoRedZone:
		return !f.Attrs.Has(a.Kind)
	}
	return protectorLevel(f.Attrs) < protectorLevel(llvm.Attrs{a})
}

// protectorLevel is greater for a stronger stack protector, and 0 for none.
func protectorLevel(attrs llvm.Attrs) (level int) {
	for i, kind := range []llvm.AttrKind{llvm.AttrSSP, llvm.AttrSSPStrong, llvm.AttrSSPReq} {
		if attrs.Has(kind) {
			level = i + 1
		}
	}
	return level
}
