package symbols

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// A stub stands for a function whose body is left out. It has the function's header with prologue data, which runs before the body
// and may do anything, so that no check follows a call into it. Unlike "declare" or "weak", that keeps the linkage.
// Checks still ask two things of such a body, whether it may return undef and whether it may store it, and a stub gives the same answers.

// stubHeader returns the first line of the stub for a function that has the given one.
func stubHeader(header string) string {
	header = strings.TrimSuffix(header, " {")
	if outsideStrings(header, " prologue ") == len(header) {
		at := min(outsideStrings(header, " personality "), outsideStrings(header, " !"))
		header = header[:at] + " prologue i8 0" + header[at:]
	}
	return header + " {\n"
}

// undefs says how a body may give undef to its caller.
type undefs struct {
	returned string // the type of the result, if that may be undef
	isStored bool
}

// body returns the rest of a stub. It is no lone "unreachable", which is what the inliner leaves of a function that it will delete.
func (u undefs) body() string {
	text := "  br label %body.left.out\nbody.left.out:\n"
	if u.isStored {
		text += "  store i8 undef, ptr null\n"
	}
	if u.returned != "" {
		return text + "  ret " + u.returned + " undef\n}\n"
	}
	return text + "  unreachable\n}\n"
}

// undefsOf returns what the body of a function that did not change does, with those that it calls. It is false if it cannot be read.
func (c *Change) undefsOf(n int) (u undefs, ok bool) {
	if u, ok = c.ownUndefs(n); !ok {
		return u, false
	}
	seen, meetsChange := map[int]bool{}, false
	var stores func(n int) bool
	stores = func(n int) bool {
		if known, isKnown := c.table.storesUndef[n]; isKnown || seen[n] || !c.either(n).hasBody() {
			return known
		}
		if c.Before.at(n) != c.After.at(n) {
			meetsChange = true // the answer must serve both versions
			return true
		}
		seen[n] = true
		own, ok := c.ownUndefs(n)
		found := !ok || own.isStored || slices.ContainsFunc(slices.Sorted(maps.Keys(c.After.at(n).names)), stores)
		if found && !meetsChange {
			c.table.storesUndef[n] = true
		}
		return found
	}
	// In a cycle, a function is known to store no undef only once the whole search has found none.
	if u.isStored = stores(n); !u.isStored {
		for other := range seen {
			c.table.storesUndef[other] = false
		}
	}
	return u, true
}

// ownUndefs parses a function, once for each version of it, and leaves aside what its callees store.
func (c *Change) ownUndefs(n int) (u undefs, ok bool) {
	if u, ok = c.table.ownUndefs[n]; ok {
		return u, true
	}
	versions := []Version{c.After}
	meetsChange := slices.ContainsFunc(c.changed, func(other int) bool { return c.table.users[other][n] })
	if meetsChange {
		versions = append(versions, c.Before)
	}
	for _, v := range versions {
		e := &fragment{Change: &Change{Before: v, After: v, table: c.table}, isWhole: map[int]bool{}}
		e.add(n, true)
		m, err := llvm.Parse(ir.NewSource("", []byte(e.text(v))))
		if err != nil {
			return u, false
		}
		i := slices.IndexFunc(m.Funcs, func(f *llvm.Function) bool { return strings.Trim(f.Ref(), `@"`) == strings.Trim(v.at(n).key, `@"`) })
		if i < 0 {
			return u, false
		}
		f := m.Funcs[i]
		call := &llvm.Instr{Op: llvm.OpCall, Typ: f.Sig.Elem, Call: &llvm.Call{Callee: f, Sig: f.Sig}}
		if callsite.MayReturnUndef(call) {
			u.returned = f.Sig.Elem.String()
		}
		u.isStored = u.isStored || callsite.MayStoreUndef(call)
	}
	if !meetsChange {
		c.table.ownUndefs[n] = u
	}
	return u, true
}

// forgetUndefs drops what is known of a function, and all that rests on it.
func (t *Table) forgetUndefs(n int, isRestated bool) {
	delete(t.ownUndefs, n)
	t.forgetStores(n)
	if isRestated {
		// Whether a call may return undef depends on its callee's header.
		for user := range t.users[n] {
			t.forgetUndefs(user, false)
		}
	}
}

func (t *Table) forgetStores(n int) {
	if _, isKnown := t.storesUndef[n]; isKnown {
		delete(t.storesUndef, n)
		for user := range t.users[n] {
			t.forgetStores(user)
		}
	}
}
