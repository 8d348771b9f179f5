package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

func scopesIn(in *llvm.Instr, kind string) []*llvm.Metadata {
	if list := in.Metadata.Get(kind); list != nil {
		return list.Elems
	}
	return nil
}

func (r *run) domainOf(scope *llvm.Metadata) string {
	if scope == nil || len(scope.Elems) < 2 {
		return r.NodeName(scope)
	}
	return r.NodeName(scope.Elems[1])
}

func (r *run) holdsScope(list []*llvm.Metadata, name string) bool {
	return slices.ContainsFunc(list, func(scope *llvm.Metadata) bool { return r.NodeName(scope) == name })
}

// scopesApart reports whether, in some domain, all the scopes of x are among
// those that y does not alias. Of the target, only the domains that are new count.
func (r *run) scopesApart(x, y exec.Touch) bool {
	own, excluded := scopesIn(x.Instr, "alias.scope"), scopesIn(y.Instr, "noalias")
	return len(excluded) > 0 && slices.ContainsFunc(own, func(first *llvm.Metadata) bool {
		return (r.isSource() || r.pair.isNewScope(first)) && !slices.ContainsFunc(own, func(scope *llvm.Metadata) bool {
			return r.domainOf(scope) == r.domainOf(first) && !(r.holdsScope(excluded, r.NodeName(scope)) && r.sameInstance(scope, x, y))
		})
	})
}

// declarations lists the calls of llvm.experimental.noalias.scope.decl for a scope.
func (r *run) declarations(scope *llvm.Metadata) []*llvm.Instr {
	return r.declarationsNamed(r.NodeName(scope))
}

func (r *run) declarationsNamed(name string) []*llvm.Instr {
	if r.declared == nil {
		r.declared = map[string][]*llvm.Instr{}
		for in := range r.Fn.Instrs() {
			for _, s := range declaredScopes(in) {
				r.declared[r.NodeName(s)] = append(r.declared[r.NodeName(s)], in)
			}
		}
	}
	return r.declared[name]
}

func declaredScopes(in *llvm.Instr) []*llvm.Metadata {
	if callsite.Intrinsic(in) == "experimental.noalias.scope.decl" && len(in.Args) == 1 {
		if list, ok := in.Args[0].(*llvm.Metadata); ok {
			return list.Elems
		}
	}
	return nil
}

// sameInstance reports whether a scope is sure not to begin anew between two accesses.
// The target is held to its scopes unless a declaration stands between them.
func (r *run) sameInstance(scope *llvm.Metadata, x, y exec.Touch) bool {
	return !slices.ContainsFunc(r.declarations(scope), func(decl *llvm.Instr) bool {
		at := decl.Parent.Index
		if slices.ContainsFunc(r.Steps[min(x.Step, y.Step):max(x.Step, y.Step)], func(s exec.Step) bool { return s.Instr == decl }) {
			return true
		}
		// An iteration from an arbitrary state hides the declarations of the iterations before it.
		if r.isSource() && r.pair.cutsLoops() && slices.ContainsFunc(r.pair.induction.cuts, func(c *cut) bool {
			begins := c.traversals[source].from.steps
			return min(x.Step, y.Step) <= begins && begins < max(x.Step, y.Step) && c.loops[source].holds(decl.Parent)
		}) {
			return true
		}
		return r.isSource() && r.Loops.Of(at) != nil &&
			!(r.Graph.Dominates(at, x.Instr.Parent.Index) && r.Graph.Dominates(at, y.Instr.Parent.Index))
	})
}

// isNewScope reports whether a scope of the target is in a domain that the source lacks.
func (p *pair) isNewScope(scope *llvm.Metadata) bool {
	return p.excerpt == nil && !p.src.domains[p.tgt.domainOf(scope)]
}

func (r *run) hasNewScopes(in *llvm.Instr) bool {
	return slices.ContainsFunc(scopesIn(in, "alias.scope"), r.pair.isNewScope) ||
		slices.ContainsFunc(scopesIn(in, "noalias"), r.pair.isNewScope)
}

// scopesImply reports whether the source's list of scopes says all that the
// target's does. A longer !noalias says more; so does a shorter !alias.scope, within a domain.
func (p *pair) scopesImply(from, to *llvm.Instr, kind string, skipNew bool) bool {
	ours, theirs := scopesIn(from, kind), scopesIn(to, kind)
	return !slices.ContainsFunc(theirs, func(scope *llvm.Metadata) bool {
		if skipNew && p.isNewScope(scope) {
			return false
		}
		if kind == "noalias" {
			return !p.src.holdsScope(ours, p.tgt.NodeName(scope))
		}
		inDomain := slices.DeleteFunc(slices.Clone(ours), func(s *llvm.Metadata) bool { return p.src.domainOf(s) != p.tgt.domainOf(scope) })
		return len(inDomain) == 0 || slices.ContainsFunc(inDomain, func(s *llvm.Metadata) bool {
			return !p.tgt.holdsScope(theirs, p.src.NodeName(s))
		})
	})
}

// sameRenewals says that each scope of an assertion of the target has begun as often
// before a step of the target as before one of the source. Accesses that
// share an instance of the scope in the target then share one in the source.
func (p *pair) sameRenewals(ours, theirs int, in *llvm.Instr, kind string) *smt.Term {
	same := p.B.True()
	if kind != "alias.scope" && kind != "noalias" {
		return same
	}
	for _, scope := range scopesIn(in, kind) {
		name := p.tgt.NodeName(scope)
		before := p.src.declarationsNamed(name)
		once := p.excerpt == nil && slices.Equal(p.src.depthsOf(before), []int{0}) && !p.B.IsZero(p.src.timesRun(before, ours)).IsTrue()
		if len(before) > 0 && !once && p.tgt.keepsApartBy(name) {
			same = p.B.And(same, p.sameBeginnings(name, ours, theirs))
		}
	}
	return same
}

// sameBeginnings says that a scope has begun as often in the first steps of the source as in those of the target.
func (p *pair) sameBeginnings(name string, ours, theirs int) *smt.Term {
	before, after := p.src.declarationsNamed(name), p.tgt.declarationsNamed(name)
	// One iteration does not show whether a declaration is repeated.
	return p.B.And(p.B.Eq(p.src.timesRun(before, ours), p.tgt.timesRun(after, theirs)),
		p.B.Bool(!p.cutsLoops() || slices.Equal(p.src.depthsOf(before), p.tgt.depthsOf(after))))
}

// timesRun counts how often some instructions are executed in the run's first steps.
func (r *run) timesRun(instrs []*llvm.Instr, steps int) *smt.Term {
	const width = 16
	count := r.B.BV(width, 0)
	for _, s := range r.Steps[:steps] {
		if slices.Contains(instrs, s.Instr) {
			count = r.B.Ite(s.Cond, r.B.Add(count, r.B.BV(width, 1)), count)
		}
	}
	return count
}

// depthsOf returns, in rising order, how many loops are around each instruction.
func (r *run) depthsOf(instrs []*llvm.Instr) []int {
	depths := make([]int, len(instrs))
	for i, in := range instrs {
		for l := r.Loops.Of(in.Parent.Index); l != nil; l = l.Parent {
			depths[i]++
		}
	}
	slices.Sort(depths)
	return depths
}

// keepsApartBy reports whether a function names a scope both in an !alias.scope and in a !noalias.
func (r *run) keepsApartBy(name string) bool {
	own, excluded, f := false, false, r.Fn
	if e := r.pair.excerpt; e != nil {
		f = e.functions[r.side]
	}
	for in := range f.Instrs() {
		own, excluded = own || r.holdsScope(scopesIn(in, "alias.scope"), name), excluded || r.holdsScope(scopesIn(in, "noalias"), name)
	}
	return own && excluded
}
