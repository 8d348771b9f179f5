package llvm

import "sync"

// mentionIndex says where a module names each of its symbols.
type mentionIndex struct {
	module *Module // a copy of the module may have been edited, and does not use the index
	find   func() map[Value]*Mentions
	memos  sync.Map // see Remember
}

// Mentions lists the parts of a module that may name a symbol, each in the order of the text.
type Mentions struct {
	Globals []*Global   // in their initialisers
	Funcs   []*Function // in their headers or their code
}

// Seal promises that m will not be edited again, so that [Module.Mentions] may remember its answers.
func (m *Module) Seal() { m.mentions = &mentionIndex{module: m, find: sync.OnceValue(m.findMentions)} }

// Remember returns the result of an analysis of m. If m is sealed, that is computed once for each key, and must not be changed.
func Remember[T any](m *Module, key any, compute func() T) T {
	if m.mentions == nil || m.mentions.module != m {
		return compute()
	}
	once, _ := m.mentions.memos.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() T)()
}

// Mentions returns where a symbol may be named. Unless m is sealed, that is everywhere.
func (m *Module) Mentions(symbol Value) Mentions {
	if m.mentions == nil || m.mentions.module != m {
		return Mentions{m.Globals, m.Funcs}
	}
	if found := m.mentions.find()[symbol]; found != nil {
		return *found
	}
	return Mentions{}
}

func (m *Module) findMentions() map[Value]*Mentions {
	all := map[Value]*Mentions{}
	var visit func(v Value, note func(*Mentions))
	visit = func(v Value, note func(*Mentions)) {
		switch v := v.(type) {
		case *Global, *Function:
			if all[v] == nil {
				all[v] = &Mentions{}
			}
			note(all[v])
		case *Const:
			for _, part := range v.Args {
				visit(part, note)
			}
			if v.Expr != nil {
				for _, part := range v.Expr.Args {
					visit(part, note)
				}
			}
		}
	}
	for _, g := range m.Globals {
		visit(g.Init, func(of *Mentions) { of.Globals = appendOnce(of.Globals, g) })
	}
	for _, f := range m.Funcs {
		note := func(of *Mentions) { of.Funcs = appendOnce(of.Funcs, f) }
		for _, v := range []Value{f.Personality, f.Prefix, f.Prologue} {
			visit(v, note)
		}
		for in := range f.Instrs() {
			for operand := range in.Operands() {
				visit(*operand, note)
			}
		}
	}
	return all
}

// appendOnce adds an item unless it is the last already.
func appendOnce[T comparable](list []T, item T) []T {
	if len(list) > 0 && list[len(list)-1] == item {
		return list
	}
	return append(list, item)
}
