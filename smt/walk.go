package smt

import "slices"

// Walk calls visit once for each term under the roots, operands first.
func Walk(visit func(*Term), roots ...*Term) {
	var top int32
	for _, r := range roots {
		top = max(top, r.id)
	}
	seen := make([]uint64, top/64+1)
	var walk func(t *Term)
	walk = func(t *Term) {
		if seen[t.id/64]&(1<<(t.id%64)) != 0 {
			return
		}
		seen[t.id/64] |= 1 << (t.id % 64)
		for _, a := range t.args {
			walk(a)
		}
		visit(t)
	}
	for _, r := range roots {
		walk(r)
	}
}

// Vars returns the variables under the roots, in the order Walk meets them.
func Vars(roots ...*Term) []*Term {
	var vars []*Term
	Walk(func(t *Term) {
		if t.op == OpVar {
			vars = append(vars, t)
		}
	}, roots...)
	return vars
}

// Mentions returns a function that reports whether a variable which passes a test occurs in a term. It remembers its results.
func Mentions(test func(variable *Term) bool) func(*Term) bool {
	var done Map[bool]
	var mentions func(t *Term) bool
	mentions = func(t *Term) bool {
		found, ok := done.Get(t)
		if !ok {
			found = t.op == OpVar && test(t) || slices.ContainsFunc(t.args, mentions)
			done.Set(t, found)
		}
		return found
	}
	return mentions
}

// Rewriter returns a function that rebuilds terms, remembering its results.
// It offers each subterm to replace, outermost first. A result is used as it
// is; on nil the subterm's operands are rewritten instead.
func (b *Builder) Rewriter(replace func(*Term) *Term) func(*Term) *Term {
	var done Map[*Term]
	var rewrite func(t *Term) *Term
	rewrite = func(t *Term) *Term {
		if t.op == OpConst {
			return t
		}
		r, ok := done.Get(t)
		if ok {
			return r
		}
		b.Tick()
		r = replace(t)
		if r == nil {
			r = b.rewriteOperands(t, rewrite)
		}
		done.Set(t, r)
		return r
	}
	return rewrite
}

func (b *Builder) rewriteOperands(t *Term, rewrite func(*Term) *Term) *Term {
	var room [3]*Term
	args := room[:0]
	for i, a := range t.args {
		a = rewrite(a)
		if i == 0 && t.op == OpIte && a.IsConst() {
			return rewrite(t.args[2-a.value.small])
		}
		args = append(args, a)
	}
	return b.Rebuild(t, args)
}

// Substitution returns a Rewriter that replaces the keys of with by their values.
func (b *Builder) Substitution(with map[*Term]*Term) func(*Term) *Term {
	return b.Rewriter(func(t *Term) *Term { return with[t] })
}
