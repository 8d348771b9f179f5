package region

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// object is a fixed alloca or a noalias parameter. Until its address escapes, only the
// getelementptrs that start from it lead there: no input of a region, and no pointer in memory.
type object struct {
	expr    *expr
	values  [2]llvm.Value // nil for the side that lacks it
	escapes [2]reach      // where its address may have gone anywhere but into an access
	lent    bool          // a callee is given it, with the promise not to capture it
	markers [2]markers
	fields  map[place]*llvm.Type // see fieldsOf
}

// markers says which lifetime markers an alloca has anywhere, which decides whether it starts dead.
type markers struct{ start, end bool }

// isSlot reports whether only the source has the object, as before SROA.
func (o *object) isSlot() bool { return o != nil && o.values[target] == nil }

func (o *object) alloca(side int) *llvm.Instr {
	in, _ := o.values[side].(*llvm.Instr)
	return in
}

func (o *object) neverEscapes() bool { return o.escapes[source] == nil && o.escapes[target] == nil }

// follow lists the uses of a pointer by which it escapes, and notes the others in o.
func (s *side) follow(o *object, pointer llvm.Value) (escapes []*llvm.Instr) {
	for _, user := range s.users[pointer] {
		switch {
		case !s.graph.Reachable(user.Parent.Index) && !isLifetime(user):
		case (user.Op == llvm.OpGetElementPtr || user.Op == llvm.OpBitCast) && user.Typ.IsPointer() && s.classes[user.ID] == pure:
			escapes = append(escapes, s.follow(o, user)...)
		case isLifetime(user):
			m := &o.markers[s.index]
			m.start, m.end = m.start || callsite.Intrinsic(user) == "lifetime.start", m.end || callsite.Intrinsic(user) == "lifetime.end"
		case isPlainAccess(user) && (user.Op == llvm.OpLoad || user.Args[0] != pointer):
		case user.IsSimpleTransfer() && len(user.Call.Bundles) == 0:
		case user.Call != nil && borrows(user, pointer):
			o.lent = true
		default:
			escapes = append(escapes, user)
		}
	}
	return escapes
}

// borrows reports whether a call has a pointer only as arguments that it promises not to capture.
func borrows(call *llvm.Instr, pointer llvm.Value) bool {
	for i, arg := range call.Args {
		attrs := callsite.ArgumentAttrs(call, i)
		captures := attrs.Get(llvm.AttrCaptures)
		uncaptured := attrs.Has(llvm.AttrNoCapture) || captures != nil && captures.Captures == llvm.Captures{}
		if arg == pointer && (!uncaptured || attrs.Has(llvm.AttrReturned)) {
			return false
		}
	}
	return len(call.Call.Bundles) == 0 && call.Call.Callee != pointer
}

func (s *side) survey(v llvm.Value) *object {
	o := &object{}
	o.values[s.index] = v
	o.escapes[s.index] = s.reachOf(s.follow(o, v))
	return o
}

// join makes one object of a source's and a target's.
func (p *proof) join(ours, theirs *object) {
	ours.expr = p.leaf(fixed, ours.values[source])
	ours.expr.object = true
	if theirs != nil {
		ours.values[target], ours.escapes[target] = theirs.values[target], theirs.escapes[target]
		ours.markers[target], ours.lent = theirs.markers[target], ours.lent || theirs.lent
	}
	p.objects = append(p.objects, ours)
	for _, s := range p.sides {
		switch v := ours.values[s.index].(type) {
		case *llvm.Instr:
			s.objects[v], s.exprs[v.ID] = ours, ours.expr
		case *llvm.Param:
			s.objects[v], s.exprs[v.ID] = ours, ours.expr
		}
	}
}

// pairObjects gives the parameters and the fixed allocas of both sides their expressions. It
// reports whether each alloca that the target uses has a partner, and each that the source lets out.
func (p *proof) pairObjects() bool {
	for i, param := range p.src.Params {
		if param.Typ.IsPointer() && param.Attrs.Has(llvm.AttrNoAlias) && !param.Attrs.Has(llvm.AttrByVal) {
			p.join(p.src.survey(param), p.tgt.survey(p.tgt.Params[i]))
		} else {
			p.src.exprs[i] = p.leaf(fixed, param)
			p.tgt.exprs[i] = p.src.exprs[i]
		}
	}
	var allocas [2][]*object
	for _, s := range p.sides {
		for _, in := range s.Blocks[0].Instrs {
			if isFixedAlloca(in) && len(s.users[in]) > 0 {
				allocas[s.index] = append(allocas[s.index], s.survey(in))
			}
		}
	}
	partners := p.guessPartners(allocas)
	for _, ours := range allocas[source] {
		if partners[ours] == nil && (!ours.neverEscapes() || ours.lent) {
			return false
		}
		p.join(ours, partners[ours])
	}
	return len(partners) == len(allocas[target])
}

// canStandFor reports whether the target's alloca is the source's, but for its type and a greater alignment.
func (p *proof) canStandFor(ours, theirs *object) bool {
	s, t, dl := ours.alloca(source), theirs.alloca(target), p.src.Parent.Layout
	return s.Typ.Equal(t.Typ) && dl.AllocSize(s.ElemType) == dl.AllocSize(t.ElemType) && dl.AccessAlign(s) <= dl.AccessAlign(t) &&
		ours.markers[source] == theirs.markers[target]
}

// guessPartners pairs the allocas of the source with those of the target.
// Of several that could, it takes the first that is used most alike.
func (p *proof) guessPartners(allocas [2][]*object) map[*object]*object {
	partners, left := map[*object]*object{}, slices.Clone(allocas[target])
	uses := func(s *side, o *object) []llvm.Op {
		var ops []llvm.Op
		for _, user := range s.users[o.values[s.index]] {
			ops = append(ops, user.Op)
		}
		slices.Sort(ops)
		return slices.Compact(ops)
	}
	isOut := func(o *object) bool { return o.lent || !o.neverEscapes() }
	for _, alike := range []func(ours, theirs *object) bool{
		func(ours, theirs *object) bool {
			return ours.alloca(source).Name != "" && ours.alloca(source).Name == theirs.alloca(target).Name
		},
		func(ours, theirs *object) bool { return isOut(ours) && isOut(theirs) },
		func(ours, theirs *object) bool { return slices.Equal(uses(p.src, ours), uses(p.tgt, theirs)) },
		func(_, _ *object) bool { return true },
	} {
		for _, ours := range allocas[source] {
			i := slices.IndexFunc(left, func(theirs *object) bool {
				return partners[ours] == nil && p.canStandFor(ours, theirs) && alike(ours, theirs)
			})
			if i >= 0 {
				partners[ours] = left[i]
				left = slices.Delete(left, i, i+1)
			}
		}
	}
	return partners
}

// objectOf returns the object that a pointer is computed from by getelementptr, or nil.
func (p *proof) objectOf(pointer *expr) *object {
	for pointer.is(llvm.OpGetElementPtr) || pointer.is(llvm.OpBitCast) {
		pointer = pointer.args[0]
	}
	return p.src.objects[pointer.value]
}

// written returns the pointer that a plain store, a simple transfer or a lifetime marker writes through, or else nil.
func written(in *llvm.Instr) llvm.Value {
	switch {
	case in.Op == llvm.OpStore && isPlainAccess(in), isLifetime(in):
		return in.Args[len(in.Args)-1]
	case in.IsSimpleTransfer():
		return in.Args[0]
	}
	return nil
}

// rootOf is objectOf for a value of one side.
func (s *side) rootOf(pointer llvm.Value) *object {
	for {
		in, computed := pointer.(*llvm.Instr)
		if !computed || in.Op != llvm.OpGetElementPtr && in.Op != llvm.OpBitCast || !s.graph.Reachable(in.Parent.Index) {
			return s.objects[pointer]
		}
		pointer = in.Args[0]
	}
}

// writesOnlySlot reports whether an instruction writes an object that the other side lacks.
func (s *side) writesOnlySlot(in *llvm.Instr) bool {
	return s.index == source && s.rootOf(written(in)).isSlot()
}

// mayChange reports whether an instruction of the source may change what a load gives.
// An alloca whose address goes nowhere is changed only by the instructions that name it.
func (p *proof) mayChange(in *llvm.Instr, load *expr) bool {
	if in == nil || p.src.classes[in.ID] != anchored || isBranch(in) {
		return false
	}
	o := p.objectOf(load.args[0])
	if o == nil || o.alloca(source) == nil || !o.neverEscapes() {
		return !p.src.writesOnlySlot(in)
	}
	return slices.ContainsFunc(in.Args, func(arg llvm.Value) bool { return p.src.rootOf(arg) == o })
}
