package interproc

import (
	"slices"
	"strconv"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// addScopes gives each inlined copy alias scopes of its own, and says with new
// ones what the callee's noalias parameters said: that an access through such a
// parameter meets no access that is not based on it. The scopes are named as LLVM names them.
func (s *splice) addScopes() {
	s.renewScopes()
	domain := distinctNode(s.callee.Name)
	users := s.callee.Users()
	var params []*llvm.Param
	scopes := map[llvm.Value]*llvm.Metadata{}
	for _, param := range s.callee.Params {
		if !param.Typ.IsPointer() || !callsite.ArgumentAttrs(s.call, param.ID).Has(llvm.AttrNoAlias) ||
			param.Attrs.Has(llvm.AttrByVal) || len(users[param]) == 0 {
			continue
		}
		name := "%" + param.Name
		if param.Name == "" {
			name = "argument " + strconv.Itoa(len(params))
		}
		params, scopes[param] = append(params, param), distinctNode(s.callee.Name+": "+name, domain)
		s.declare(scopes[param])
	}
	for _, param := range params {
		flow := flowOf([]llvm.Value{param}, users)
		for in := range s.callee.Instrs() {
			if !s.takesScopes(in) {
				continue
			}
			// An access belongs to a scope only if each pointer that it may use has one in the domain.
			roots, only := rootsOf(in)
			if !flow.mayReach(in) {
				attach(s.values[in].(*llvm.Instr), "noalias", scopes[param])
			} else if only && slices.Contains(roots, llvm.Value(param)) && lists.All(roots, func(v llvm.Value) bool { return scopes[v] != nil }) {
				attach(s.values[in].(*llvm.Instr), "alias.scope", scopes[param])
			}
		}
	}
}

// takesScopes reports whether an instruction accesses memory, and is to say so with scopes.
// Only a replay puts them on calls, since a call that has them cannot be followed exactly.
func (s *splice) takesScopes(in *llvm.Instr) bool {
	if in.Call != nil {
		return s.replays && effectsOf(in) != llvm.MemoryEffects{}
	}
	return slices.Contains([]llvm.Op{llvm.OpLoad, llvm.OpStore, llvm.OpAtomicRMW, llvm.OpCmpXchg}, in.Op)
}

// inheritScopes puts the scopes of a call on each access that it makes.
func (s *splice) inheritScopes() {
	own, excluded := scopesIn(s.call, "alias.scope"), scopesIn(s.call, "noalias")
	if slices.ContainsFunc(own, func(scope *llvm.Metadata) bool { return slices.Contains(excluded, scope) }) {
		own = nil // or the accesses would be kept apart from one another
	}
	for in := range (&llvm.Function{Blocks: s.blocks}).Instrs() {
		if s.takesScopes(in) {
			attach(in, "alias.scope", own...)
			attach(in, "noalias", excluded...)
		}
	}
}

func scopesIn(in *llvm.Instr, kind string) []*llvm.Metadata {
	if list := in.Metadata.Get(kind); list != nil {
		return list.Elems
	}
	return nil
}

func distinctNode(name string, parents ...*llvm.Metadata) *llvm.Metadata {
	node := &llvm.Metadata{Distinct: true}
	node.Elems = slices.Concat([]*llvm.Metadata{node}, parents, []*llvm.Metadata{{Kind: llvm.MetadataString, ID: -1, Str: name}})
	return node
}

// attach adds scopes to a list of an instruction.
func attach(in *llvm.Instr, kind string, scopes ...*llvm.Metadata) {
	if len(scopes) > 0 {
		setScopes(in, kind, slices.Concat(scopesIn(in, kind), scopes))
	}
}

func setScopes(in *llvm.Instr, kind string, scopes []*llvm.Metadata) {
	in.Metadata = without(in.Metadata, kind)
	if len(scopes) > 0 {
		in.Metadata = append(in.Metadata, llvm.Attachment{Kind: kind, Node: &llvm.Metadata{ID: -1, Elems: scopes}})
	}
}

// renewScopes copies the callee's scopes, which hold within one of its activations only.
func (s *splice) renewScopes() {
	copies := map[*llvm.Metadata]*llvm.Metadata{}
	var renew func(md *llvm.Metadata) *llvm.Metadata
	renew = func(md *llvm.Metadata) *llvm.Metadata {
		if md == nil || md.Kind != llvm.MetadataTuple {
			return md
		}
		if copies[md] == nil {
			out := &llvm.Metadata{ID: md.ID,
				Distinct: md.Distinct || len(md.Elems) > 0 && md.Elems[0] != nil && md.Elems[0].Kind == llvm.MetadataString}
			copies[md] = out
			for _, e := range md.Elems {
				out.Elems = append(out.Elems, renew(e))
			}
		}
		return copies[md]
	}
	var declared []*llvm.Metadata
	used := map[string][]*llvm.Metadata{}
	for in := range (&llvm.Function{Blocks: s.blocks}).Instrs() {
		for i, a := range in.Metadata {
			if a.Kind == "alias.scope" || a.Kind == "noalias" {
				in.Metadata[i].Node = renew(a.Node)
				used[a.Kind] = append(used[a.Kind], in.Metadata[i].Node.Elems...)
			}
		}
		if callsite.Intrinsic(in) == "experimental.noalias.scope.decl" && len(in.Args) == 1 {
			if list, ok := in.Args[0].(*llvm.Metadata); ok {
				in.Args[0], declared = renew(list), append(declared, renew(list).Elems...)
			}
		}
	}
	// In a loop, one copy stands for many activations. A scope keeps nothing apart unless both kinds of list name it.
	for _, scope := range used["alias.scope"] {
		if slices.Contains(used["noalias"], scope) && !slices.Contains(declared, scope) && s.Graph().Loops().Of(s.call.Parent.Index) != nil {
			declared = append(declared, scope)
			s.declare(scope)
		}
	}
}

// declare makes a scope begin anew with the inlined body.
func (s *splice) declare(scope *llvm.Metadata) {
	list := &llvm.Metadata{ID: -1, Elems: []*llvm.Metadata{scope}}
	s.entry = append(s.entry, s.named(intrinsicCall("experimental.noalias.scope.decl", void(), list), ""))
}
