package llvm

import (
	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/smt"
)

// Path is the condition under which control reaches a point, as a chain of
// conjuncts. Where paths join, only what they do not share needs testing.
type Path struct {
	parent *Path
	step   *smt.Term // what this link adds
	Cond   *smt.Term // the whole condition
	depth  int
}

func rootPath(b *smt.Builder) *Path { return &Path{step: b.True(), Cond: b.True()} }

// And returns the part of p on which a further condition holds.
func (p *Path) And(b *smt.Builder, step *smt.Term) *Path {
	if step.IsTrue() {
		return p
	}
	return &Path{parent: p, step: step, Cond: b.And(p.Cond, step), depth: p.depth + 1}
}

// Dead reports whether the path is plainly never taken.
func (p *Path) Dead() bool { return p.Cond.IsFalse() }

// within reports whether p extends outer, and so implies it.
func (p *Path) within(outer *Path) bool {
	for p.depth > outer.depth {
		p = p.parent
	}
	return p == outer
}

// since returns what p adds to one of its ancestors.
func (p *Path) since(b *smt.Builder, ancestor *Path) *smt.Term {
	if p == ancestor {
		return b.True()
	}
	return b.And(p.parent.since(b, ancestor), p.step)
}

// joinPaths returns the path that is taken if any of these is, and for each a
// test that tells, given that, whether it was taken.
func joinPaths(b *smt.Builder, paths []*Path) (*Path, []*smt.Term) {
	shared := paths[0]
	for _, p := range paths[1:] {
		for !p.within(shared) {
			shared = shared.parent
		}
	}
	tests := lists.Map(paths, func(p *Path) *smt.Term { return p.since(b, shared) })
	return shared.And(b, b.Or(tests...)), tests
}

// Spelled returns p with another term for the same condition.
func (p *Path) Spelled(b *smt.Builder, cond *smt.Term) *Path {
	if cond == p.Cond {
		return p
	}
	return &Path{parent: p, step: b.True(), Cond: cond, depth: p.depth + 1}
}
