package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// addScopes gives each inlined copy alias scopes of its own, and says with new
// ones what the callee's noalias parameters said: that an access through such a
// parameter meets no access that is not based on it.
func (s *splice) addScopes() {
	s.renewScopes()
	domain := distinctNode(s.callee.Name)
	for _, param := range s.callee.Params {
		if !param.Typ.IsPointer() || !callsite.ArgumentAttrs(s.call, param.ID).Has(llvm.AttrNoAlias) || param.Attrs.Has(llvm.AttrByVal) {
			continue
		}
		uses := pointerUses(s.callee, param)
		if slices.ContainsFunc(uses, func(u use) bool { return u.kept && u.in.Op != llvm.OpICmp && u.in.Op != llvm.OpRet }) {
			continue
		}
		// One domain to a scope, so that an access belongs to it only if it can be based on nothing else.
		scope := distinctNode(s.callee.Name+": "+param.Ref(), distinctNode("", domain))
		s.declare(scope)
		for in := range s.callee.Instrs() {
			if in.Op != llvm.OpLoad && in.Op != llvm.OpStore {
				continue
			}
			if !slices.ContainsFunc(uses, func(u use) bool { return u.in == in }) {
				attach(s.values[in].(*llvm.Instr), "noalias", scope)
			} else if solelyBasedOn(in.Args[len(in.Args)-1], param, map[llvm.Value]bool{}) {
				attach(s.values[in].(*llvm.Instr), "alias.scope", scope)
			}
		}
	}
}

func solelyBasedOn(v, root llvm.Value, seen map[llvm.Value]bool) bool {
	in, ok := v.(*llvm.Instr)
	if v == root || seen[v] || !ok || !passesOn(in) {
		return v == root || seen[v]
	}
	seen[v] = true
	return !slices.ContainsFunc(in.Args, func(arg llvm.Value) bool { return arg.Type().IsPointer() && !solelyBasedOn(arg, root, seen) })
}

func distinctNode(name string, parents ...*llvm.Metadata) *llvm.Metadata {
	node := &llvm.Metadata{Distinct: true}
	node.Elems = slices.Concat([]*llvm.Metadata{node}, parents, []*llvm.Metadata{{Kind: llvm.MetadataString, ID: -1, Str: name}})
	return node
}

func attach(in *llvm.Instr, kind string, scope *llvm.Metadata) {
	list := &llvm.Metadata{ID: -1, Elems: []*llvm.Metadata{scope}}
	if old := in.Metadata.Get(kind); old != nil {
		list.Elems = append(slices.Clone(old.Elems), scope)
	}
	in.Metadata = append(without(in.Metadata, kind), llvm.Attachment{Kind: kind, Node: list})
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
	var used, declared []*llvm.Metadata
	for in := range (&llvm.Function{Blocks: s.blocks}).Instrs() {
		for i, a := range in.Metadata {
			if a.Kind == "alias.scope" || a.Kind == "noalias" {
				in.Metadata[i].Node = renew(a.Node)
				used = append(used, in.Metadata[i].Node.Elems...)
			}
		}
		if callsite.Intrinsic(in) == "experimental.noalias.scope.decl" && len(in.Args) == 1 {
			if list, ok := in.Args[0].(*llvm.Metadata); ok {
				in.Args[0], declared = renew(list), append(declared, renew(list).Elems...)
			}
		}
	}
	// In a loop, one copy stands for many activations.
	for _, scope := range used {
		if !slices.Contains(declared, scope) && s.Graph().Loops().Of(s.call.Parent.Index) != nil {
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
