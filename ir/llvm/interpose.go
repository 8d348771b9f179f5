package llvm

// IsInterposable reports whether the linker or the loader may put in the symbol's
// place a definition that behaves differently. Like LLVM, it takes a symbol that is not
// dso_local as one only in a module with the flag SemanticInterposition.
func (s *Symbol) IsInterposable() bool {
	if s.Linkage.IsInterposable() {
		return true
	}
	bindsLocally := s.DSOLocal || s.Linkage.IsLocal() || s.Visibility != ""
	return !bindsLocally && s.Parent != nil && s.Parent.HasFlag("SemanticInterposition")
}

// HasFlag reports whether the module has a flag in llvm.module.flags, with a value other than 0.
func (m *Module) HasFlag(name string) bool {
	for _, list := range m.NamedMetadata {
		if list.Name != "llvm.module.flags" {
			continue
		}
		for _, flag := range list.Nodes {
			if flag != nil && len(flag.Elems) == 3 && flag.Elems[1] != nil && flag.Elems[1].Str == name {
				value := flag.Elems[2].Int()
				return value == nil || value.Int.Sign() != 0
			}
		}
	}
	return false
}

// IsInlinable reports whether a call of f may run the body that the module shows.
// If f is linkonce_odr, weak_odr or available_externally, it may also run another.
// Prologue data runs before the body, and may do anything.
func (f *Function) IsInlinable() bool {
	return !f.IsDeclaration() && !f.IsInterposable() && !f.Attrs.Has(AttrNaked) && f.Prologue == nil
}

// HasExactDefinition reports whether every call of f runs the body that the module
// shows. Only then may facts about its calls be inferred from that body.
func (f *Function) HasExactDefinition() bool {
	return f.IsInlinable() && (f.Linkage == LinkExternal || f.Linkage.IsLocal())
}
