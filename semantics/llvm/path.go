package llvm

import "github.com/assay-tv/assay/smt"

// path is the condition under which control reaches a point, as a chain of
// conjuncts. Where paths join, only what they do not share needs testing.
type path struct {
	parent *path
	step   *smt.Term // what this link adds
	cond   *smt.Term // the whole condition
	depth  int
}

func rootPath(b *smt.Builder) *path { return &path{step: b.True(), cond: b.True()} }

func (p *path) and(b *smt.Builder, step *smt.Term) *path {
	if step.IsTrue() {
		return p
	}
	return &path{parent: p, step: step, cond: b.And(p.cond, step), depth: p.depth + 1}
}

func (p *path) dead() bool { return p.cond.IsFalse() }

// within reports whether p extends outer, and so implies it.
func (p *path) within(outer *path) bool {
	for p.depth > outer.depth {
		p = p.parent
	}
	return p == outer
}

// since returns what p adds to one of its ancestors.
func (p *path) since(b *smt.Builder, ancestor *path) *smt.Term {
	if p == ancestor {
		return b.True()
	}
	return b.And(p.parent.since(b, ancestor), p.step)
}

// joinPaths returns the path that is taken if any of these is, and for each a
// test that tells, given that, whether it was taken.
func joinPaths(b *smt.Builder, paths []*path) (*path, []*smt.Term) {
	shared := paths[0]
	for _, p := range paths[1:] {
		for !p.within(shared) {
			shared = shared.parent
		}
	}
	tests := make([]*smt.Term, len(paths))
	for i, p := range paths {
		tests[i] = p.since(b, shared)
	}
	return shared.and(b, b.Or(tests...)), tests
}

// spelled returns p with another term for the same condition.
func (p *path) spelled(b *smt.Builder, cond *smt.Term) *path {
	if cond == p.cond {
		return p
	}
	return &path{parent: p, step: b.True(), cond: cond, depth: p.depth + 1}
}
