// Package sideeffects is the pass compute-side-effects. It writes each function's
// effect list, bottom-up over the call graph.
package sideeffects

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// summary is what a function does to each argument, and to everything else.
type summary struct {
	args   []sil.Effect
	global sil.Effect
}

// onValues is the effects that can apply to an argument.
const onValues = sil.EffectRead | sil.EffectWrite | sil.EffectCopy | sil.EffectDestroy

// Run gives every function of m with a body an effect list. The notes say which it left alone, and why.
func Run(m *sil.Module) (*sil.Module, []*ir.Diagnostic) {
	a := &analysis{module: m, summaries: map[string]*summary{}, deinits: map[string]string{}}
	for _, t := range m.Tables {
		for _, e := range t.Entries {
			if t.Keyword == "sil_vtable" && e.Member == sil.Member(t.Name+".deinit!deallocator") {
				a.deinits[t.Name] = e.Function
			}
		}
	}
	a.solve()
	return siledit.Each(m, func(f *sil.Function) (bool, *ir.Diagnostic) {
		s := a.summaries[f.Name]
		if s == nil {
			return false, siledit.Skip(f, f.Pos, "its body can be replaced at run time")
		}
		old := f.Effects.Lines
		f.Effects.Lines = s.lines(old)
		return !slices.EqualFunc(old, f.Effects.Lines, func(p, q sil.EffectLine) bool { return p.Arg == q.Arg && slices.Equal(p.Items, q.Items) }), nil
	})
}

type analysis struct {
	module    *sil.Module
	summaries map[string]*summary // for the functions whose bodies are analysed
	deinits   map[string]string   // by class
}

// solve starts from no effects and adds to them, callees first, until recursive functions agree.
func (a *analysis) solve() {
	var bodies []*sil.Function
	index := map[string]int{}
	for _, f := range a.module.Functions {
		if f.HasBody() && !f.Attrs.Has("dynamically_replacable") && siledit.Invalid(f) == nil {
			index[f.Name], bodies = len(bodies), append(bodies, f)
			a.summaries[f.Name] = &summary{args: make([]sil.Effect, len(f.Blocks[0].Args))}
		}
	}
	calls := make([][]int, len(bodies))
	for i, f := range bodies {
		for in := range f.Instrs {
			if j, ok := index[in.Symbol]; ok && in.Op == sil.OpFunctionRef {
				calls[i] = append(calls[i], j)
			}
		}
	}
	order := slices.Concat(ir.Components(calls)...)
	for again := true; again; {
		again = false
		for _, i := range order {
			old := a.summaries[bodies[i].Name]
			if s := a.summarise(bodies[i]); s.global != old.global || !slices.Equal(s.args, old.args) {
				*old, again = s, true
			}
		}
	}
}

// of returns the effects of calling the named function with n arguments.
func (a *analysis) of(name string, n int) summary {
	if s := a.summaries[name]; s != nil && len(s.args) == n {
		return *s
	}
	s, f := summary{args: make([]sil.Effect, n), global: rc.Anything}, a.module.Function(name)
	switch {
	case f == nil:
	case f.Effects.Known():
		for i := range s.args {
			s.args[i] = f.Effects.Of(i)
		}
		s.global = f.Effects.Of(sil.GlobalEffects)
		return s
	case f.Attrs.Has("readnone"), f.Attrs.Has("readonly"), f.Attrs.Has("releasenone"):
		s.global &^= sil.EffectDestroy
	}
	for i := range s.args {
		s.args[i] = s.global & onValues
	}
	return s
}

// lines returns the effect list, with the escape effects of the old one.
func (s *summary) lines(old []sil.EffectLine) (lines []sil.EffectLine) {
	for i, effect := range s.args {
		line := sil.EffectLine{Arg: i}
		for _, l := range old {
			for _, item := range l.Items {
				if l.Arg == i && (strings.HasPrefix(item, "noescape") || strings.HasPrefix(item, "escape")) {
					line.Items = append(line.Items, item)
				}
			}
		}
		for _, name := range effect.Names() {
			line.Items = append(line.Items, name+" **")
		}
		if len(line.Items) > 0 {
			lines = append(lines, line)
		}
	}
	return append(lines, sil.EffectLine{Arg: sil.GlobalEffects, Items: s.global.Names()})
}
