package region

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// start is the state in which an excerpt begins. For a proof to carry over to the real runs, the source must start
// no less defined than it really does, and the target no more. Given that y refines x, there are two ways to share one value:
//
//   - Pin x, which keeps its real value, and raise y to it. Any number of y may be raised to expressions of pinned values.
//   - Keep the real value of y, and lower x to it. Any number of x may be lowered to expressions of such values.
//
// The two cannot be mixed for one pair, since x may be poison where y is not.
type start struct {
	*checker
	raised  map[*expr]*expr // by the target's expression
	lowered map[*expr]*expr // by the source's value
	pinned  map[*expr]bool

	slots         []claim // loads from slots, and what they are lowered to
	guards, facts []*expr
	memo          [2]map[*expr]*expr
}

// startOf chooses the claims that a region's bodies need. It returns nil if the target needs a value that has none.
func (c *checker) startOf(r *region, bodies [2]*body) *start {
	st := &start{checker: c, raised: map[*expr]*expr{}, lowered: map[*expr]*expr{}, pinned: map[*expr]bool{},
		memo: [2]map[*expr]*expr{{}, {}}}
	ours := parts(sourceDepth, (*expr).isLeaf, bodies[source].needed...)
	theirs := parts(unlimited, func(y *expr) bool { return y.isLeaf() || len(r.guessed[y]) > 0 }, bodies[target].needed...)
	var guards []*expr
	var claims []claim
	choose := func(subjects []*expr) {
		guards = c.guardsOn(moment{region: r}, subjects, c.hard[r.anchors[source]])
		claims = st.bearingOn(r, parts(sourceDepth, (*expr).isLeaf, slices.Concat(ours, guards)...), theirs, bodies[source])
	}
	choose(ours)
	if c.hard[r.anchors[source]] {
		// A guard on another value of the source bears on one that the same value of the target refines.
		subjects := slices.Clone(ours)
		for _, on := range claims {
			if on.y.moves {
				subjects = append(subjects, r.guessed[on.y]...)
			}
		}
		choose(subjects)
	}
	for _, y := range theirs {
		if y.kind == state && !slices.ContainsFunc(claims, func(on claim) bool { return on.y.any(func(part *expr) bool { return part == y }) }) {
			return nil
		}
	}
	st.share(claims)
	for _, on := range claims {
		if c.canAssume(on) && !on.x.any(func(part *expr) bool { return !st.pinned[part] && part.isLeaf() }) {
			st.facts = append(st.facts, on.x)
		}
		if !c.rely(r, on) {
			return nil
		}
	}
	st.guards = lists.Map(guards, st.ofSource)
	return st
}

func (on claim) isFact() bool {
	return on.y.kind == fixed && on.y.typ.IsInt() && on.y.value.Ref() == "true" && !on.x.isOpaque()
}

// bearingOn lists the guessed claims about what the two sides start from. Nothing here is trusted.
func (st *start) bearingOn(r *region, ours, theirs []*expr, code *body) (claims []claim) {
	needed := map[*expr]bool{}
	for _, x := range ours {
		needed[x] = true
	}
	// A load bears on the region if that makes one at the same place, or states one at an exit.
	var loads []*expr
	used := slices.Concat(r.usesOf(source), slices.Concat(code.claims...))
	for _, x := range parts(unlimited, func(x *expr) bool { return !x.impure }, used...) {
		if x.impure && x.isOpaque() {
			loads = append(loads, x)
		}
	}
	isNeeded := func(x *expr) bool {
		if o := st.slotOf(x); o != nil && !needed[o.expr] {
			return false
		}
		return needed[x] || x.impure && slices.ContainsFunc(loads, func(load *expr) bool {
			return load.op.shape == x.op.shape && slices.EqualFunc(load.args, x.args, sameAddress)
		}) || st.slotOf(x) != nil && x.typ != nil && st.readsWhole(code, st.slotOf(x))
	}
	for _, y := range slices.SortedFunc(maps.Keys(r.guessed), func(x, y *expr) int { return x.id - y.id }) {
		before := len(claims)
		for _, x := range r.guessed[y] {
			on := claim{x, y}
			if st.canAssume(on) && sharesLeaf(x, ours) || !on.isFact() && isNeeded(x) {
				claims = append(claims, on)
			}
		}
		if len(claims) == before && y.moves && slices.Contains(theirs, y) {
			claims = append(claims, claim{r.guessed[y][0], y})
		}
	}
	return claims
}

// readsWhole reports whether a region copies from a slot.
func (st *start) readsWhole(code *body, o *object) bool {
	return code.hasInstr(func(in *llvm.Instr) bool { return in.IsSimpleTransfer() && code.rootOf(in.Args[1]) == o })
}

// slotOf returns the slot that an expression loads from, or nil.
func (p *proof) slotOf(x *expr) *object {
	if x.is(llvm.OpLoad) && p.objectOf(x.args[0]).isSlot() {
		return p.objectOf(x.args[0])
	}
	return nil
}

// variable returns what must be set to lower an expression: a value of the source, or a place in a slot.
// It is nil if there is no such thing.
func (st *start) variable(x *expr) any {
	if x.kind == state {
		return x
	}
	if o := st.slotOf(x); o != nil && len(st.restatedMetadata(x)) == 0 {
		dl := st.src.Parent.Layout
		if at := placeOf(dl, x.args[0], int64(dl.StoreSize(x.typ))); st.fieldsOf(o)[at].Equal(x.typ) {
			return at
		}
	}
	return nil
}

// share decides for each claim how the two sides come to start from one value.
func (st *start) share(claims []claim) {
	partners, counts := map[any]*expr{}, map[*expr]int{}
	pins := map[any]bool{}
	pin := func(x *expr) {
		for _, part := range parts(unlimited, func(x *expr) bool { return !x.moves }, x) {
			st.pinned[part], pins[part] = true, true
			if v := st.variable(part); v != nil {
				pins[v] = true
			}
			if o := st.slotOf(part); o != nil && st.variable(part) == nil {
				pins[o] = true
			}
		}
	}
	for _, on := range claims {
		for _, part := range parts(unlimited, func(y *expr) bool { return !y.moves }, on.y) {
			counts[part]++
		}
	}
	for _, on := range claims {
		v := st.variable(on.x)
		switch {
		case v == nil && !on.y.moves && !on.isFact():
		case v == nil, on.x.kind == state && on.y.kind == state && counts[on.y] == 1:
			pin(on.x)
		case partners[v] != nil && partners[v] != on.y && on.y.moves && partners[v].moves:
			pin(on.x)
		}
		if v != nil {
			partners[v] = on.y
		}
	}
	isPinned := func(x *expr) bool { return pins[x] || pins[st.variable(x)] || pins[st.slotOf(x)] }
	for _, on := range claims {
		if isPinned(on.x) && on.y.moves && st.raised[on.y] == nil {
			pin(on.x)
			st.raised[on.y] = on.x
		}
	}
	// A value that is raised can still be had as it really is, unless it may involve undef.
	for _, on := range claims {
		for _, y := range parts(unlimited, func(y *expr) bool { return !y.moves }, on.y) {
			if x := st.raised[y]; x != nil && !isPinned(on.x) && !st.mayBeUndef(x) && !chooses(x) && !x.hasRole(Concrete) {
				st.raised[y] = st.apply(st.roleOperation(Concrete, x.typ), st.number(boolType(), 1), x, y)
			}
		}
	}
	for _, on := range claims {
		v := st.variable(on.x)
		if v == nil || isPinned(on.x) || partners[v] != on.y && partners[v].moves == on.y.moves || !st.isReal(on.y) {
			continue
		}
		if on.x.kind == state {
			st.lowered[on.x] = cmp.Or(st.lowered[on.x], st.ofTarget(on.y))
		} else {
			st.slots = append(st.slots, claim{on.x, st.ofTarget(on.y)})
		}
	}
}

// isReal reports whether an expression of the target starts with its real value.
func (st *start) isReal(y *expr) bool {
	return !y.impure && !y.any(func(part *expr) bool { x := st.raised[part]; return x != nil && !x.hasRole(Concrete) })
}

// ofTarget returns the value that an expression of the target starts with.
func (st *start) ofTarget(y *expr) *expr {
	return st.translate(y, st.memo[target], func(y *expr) *expr {
		if st.raised[y] == nil && y.isLeaf() {
			return y
		}
		return st.raised[y]
	})
}

// ofSource is the same for the source.
func (st *start) ofSource(x *expr) *expr {
	return st.rewrite(x, st.memo[source], func(part *expr) *expr { return cmp.Or(st.lowered[part], part) })
}

// fieldsOf returns the type of each place in a slot, if all accesses that overlap have the same place and type. Otherwise it is empty.
// To store a value into such a place changes what a load of it gives, and nothing else.
func (p *proof) fieldsOf(o *object) map[place]*llvm.Type {
	if o.fields != nil {
		return o.fields
	}
	o.fields = map[place]*llvm.Type{}
	dl, fields := p.src.Parent.Layout, map[place]*llvm.Type{}
	for pointers := []llvm.Value{o.values[source]}; len(pointers) > 0; pointers = pointers[1:] {
		for _, user := range p.src.users[pointers[0]] {
			t := user.Typ
			switch {
			case isLifetime(user) || !p.src.graph.Reachable(user.Parent.Index):
				continue
			case p.src.classes[user.ID] == pure:
				pointers = append(pointers, user)
				continue
			case user.Op == llvm.OpStore:
				t = user.Args[0].Type()
			}
			if user.Call != nil || t.IsAggregate() || t.HasScalable() {
				return o.fields
			}
			at := placeOf(dl, p.src.expr(pointers[0]), int64(dl.StoreSize(t)))
			for other, u := range fields {
				if other.overlaps(at) && (other != at || !u.Equal(t)) {
					return o.fields
				}
			}
			if at.base != o.expr {
				return o.fields
			}
			fields[at] = t
		}
	}
	o.fields = fields
	return fields
}
