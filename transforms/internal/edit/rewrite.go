package edit

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/transforms/rule"
)

// Rule is a rewrite whose matches have type M.
type Rule[M any] struct {
	Name, Summary string
	// Match tests the pattern, and all that keeps the result well formed.
	Match func(f *Func, in *mir.Instr) (M, bool)
	// When holds the conditions that keep the meaning.
	When    []Condition[M]
	Rewrite func(M)
	// Late rules wait until no other applies, because their results match no pattern.
	Late      bool
	Instances rule.Instances
}

// Condition is a named test of a match.
type Condition[M any] struct {
	Name, Summary string
	Holds         func(M) bool
}

// Pass is a list of rules, tried in order on each instruction until none applies.
type Pass[M any] struct {
	Rules []Rule[M]
	// Dead, if set, returns instructions to remove because nothing uses them.
	// Those that were dead before a rewrite are left alone.
	Dead func(*Func) []*mir.Instr
}

// Run returns a rewritten copy of m.
func (p Pass[M]) Run(m *mir.Module) *mir.Module {
	m = m.Clone()
	p.apply(m, "")
	return m
}

// Describe returns the rules, each ready to run alone.
func (p Pass[M]) Describe() []rule.Rule {
	var out []rule.Rule
	for i, r := range p.Rules {
		alone := Pass[M]{p.Rules[i : i+1], p.Dead}
		d := rule.Rule{Name: r.Name, Summary: r.Summary, Apply: alone.apply, Instances: r.Instances}
		for _, c := range r.When {
			d.Conditions = append(d.Conditions, rule.Condition{Name: c.Name, Summary: c.Summary})
		}
		out = append(out, d)
	}
	return out
}

func (p Pass[M]) apply(m *mir.Module, without string) (rewrites int) {
	for _, function := range m.Functions {
		f := open(m, function)
		if f == nil {
			continue
		}
		spared := lists.Set(p.dead(f))
		early := Pass[M]{slices.DeleteFunc(slices.Clone(p.Rules), func(r Rule[M]) bool { return r.Late }), p.Dead}
		rewrites += early.exhaust(f, spared, without)
		rewrites += p.exhaust(f, spared, without)
	}
	return rewrites
}

func (p Pass[M]) exhaust(f *Func, spared map[*mir.Instr]bool, without string) (rewrites int) {
	for before := -1; before != rewrites; {
		before = rewrites
		for _, b := range f.graph.Order() {
			for _, in := range slices.Clone(f.Blocks[b].Instrs) {
				for f.holds(in) && p.rewrite(f, in, without) {
					rewrites++
				}
			}
		}
		if rewrites > before {
			p.sweep(f, spared)
		}
	}
	return rewrites
}

func (p Pass[M]) rewrite(f *Func, in *mir.Instr, without string) bool {
	for _, r := range p.Rules {
		match, ok := r.Match(f, in)
		if ok && !slices.ContainsFunc(r.When, func(c Condition[M]) bool { return c.Name != without && !c.Holds(match) }) {
			r.Rewrite(match)
			return true
		}
	}
	return false
}

func (p Pass[M]) dead(f *Func) []*mir.Instr {
	if p.Dead == nil {
		return nil
	}
	return p.Dead(f)
}

// sweep brings the indexes up to date and removes what has died.
func (p Pass[M]) sweep(f *Func, spared map[*mir.Instr]bool) {
	for again := true; again; {
		f.index()
		again = false
		for _, in := range p.dead(f) {
			if !spared[in] {
				f.Remove(in)
				again = true
			}
		}
	}
}
