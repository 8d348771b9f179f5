package region

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
)

// Excerpt is a pair of small functions that stands for a region or for a lemma. Both have the same
// parameters, which are the values that come from before. None is undef unless it has a role that says so.
type Excerpt struct {
	Functions [2]*llvm.Function
	// Roles marks what means more than it says.
	Roles map[llvm.Value]Role
	// Originals has the instruction that each copy in a region stands for.
	Originals map[*llvm.Instr]*llvm.Instr
	// Undef says that memory may involve undef, both at the start and after a call.
	Undef bool
	// MakesPointers says that the whole pair has an inttoptr, and BareMemory that memory may hold the result of one.
	MakesPointers, BareMemory bool
	// IsOptional says that the proof may well do without it, so that it deserves little time.
	IsOptional bool

	// unspelled holds what the text of the functions does not show, since either module may have given a part of it.
	unspelled []byte
}

// MayHoldUndef reports whether the state in which an excerpt starts may involve undef.
func (e *Excerpt) MayHoldUndef() bool {
	for _, role := range e.Roles {
		if role == AnySet || role == Resumed {
			return true
		}
	}
	return e.Undef
}

// How far an excerpt spells out a value from before, in instructions that both sides have and in those that only the source has.
const (
	sharedDepth = 4
	sourceDepth = 12
	maxPrelude  = 400
)

// draft is an excerpt that is being made. The values from before are expressions of the source, and a prelude computes them.
type draft struct {
	*proof
	*Excerpt
	at      moment
	isLemma bool
	// isResumed says that the allocas were made before, and not just now.
	isResumed bool
	modules   [2]*side // whose attributes and symbols each function has
	roots     [2][]*expr
	inputs    []*expr
	isInput   map[*expr]bool
	hidden    map[*expr]bool // parts that must be inputs; see hideRepeats
	named     []*object      // the allocas that it has

	// These are for the side that is being written.
	side   int
	code   []*llvm.Instr
	values map[*expr]llvm.Value
	names  int
}

func (p *proof) newDraft(at moment) *draft {
	return &draft{proof: p, at: at, modules: p.sides, isInput: map[*expr]bool{},
		Excerpt: &Excerpt{Roles: map[llvm.Value]Role{}, Originals: map[*llvm.Instr]*llvm.Instr{}}}
}

// stops reports whether the draft cannot spell out an expression. A lemma has no memory, and makes no choice.
func (d *draft) stops(x *expr) bool { return x.isLeaf() || d.isLemma && x.isOpaque() || d.hidden[x] }

// chooseInputs decides which parts of the roots become parameters. That is sound for any
// pure part, since a parameter may have any value, unless it would hide what a private pointer is based on.
func (d *draft) chooseInputs(depth int) bool {
	inSource := map[*expr]bool{}
	for _, x := range parts(sourceDepth+depth, d.stops, d.roots[source]...) {
		inSource[x] = true
	}
	inTarget := map[*expr]bool{}
	for _, y := range parts(unlimited, func(y *expr) bool { return d.stops(y) || inSource[y] }, d.roots[target]...) {
		inTarget[y] = true
	}
	left := map[*expr]int{} // how much further each part is spelled out
	var order []*expr
	var visit func(x *expr, budget int)
	visit = func(x *expr, budget int) {
		if inSource[x] && inTarget[x] {
			budget = min(budget, depth)
		} else if inTarget[x] {
			budget = sourceDepth
		}
		if !d.isLemma && (x.object || x.impure || x.hasRole(Concrete) || d.isRecomputed(x)) {
			budget = max(budget, 1)
		}
		old, seen := left[x]
		if seen && old >= budget {
			return
		} else if !seen {
			order = append(order, x)
		}
		d.Step()
		if budget > 0 && !d.stops(x) {
			for _, a := range x.args {
				visit(a, budget-1)
			}
		}
		left[x] = budget
	}
	for _, x := range slices.Concat(d.roots[:]...) {
		visit(x, sourceDepth)
	}
	d.inputs, d.named = nil, nil
	clear(d.isInput)
	for _, x := range order {
		_, isParam := x.value.(*llvm.Param)
		switch o := d.src.objects[x.value]; {
		case o != nil && !isParam && !d.isLemma:
			d.named = append(d.named, o)
		case x.kind == fixed && !isParam && o == nil:
		case d.stops(x) || left[x] == 0:
			d.inputs, d.isInput[x] = append(d.inputs, x), true
		}
	}
	return len(order) <= maxPrelude
}

// isRecomputed reports whether the region's code computes an expression again from its parts, which must then be the same ones.
func (d *draft) isRecomputed(x *expr) bool {
	return d.at.region != nil && d.at.layouts[source] != nil && d.at.layouts[source].defines(x)
}

// spelled lists the parts of the roots, as far as the draft spells them out.
func (d *draft) spelled() []*expr {
	return parts(unlimited, func(x *expr) bool { return x.isLeaf() || d.isInput[x] }, slices.Concat(d.roots[:]...)...)
}

// begin starts the function of one side, with its parameters.
func (d *draft) begin(side int, result *llvm.Type, isSet func(*expr) bool) *llvm.Function {
	whole := d.modules[side].Function
	sig := &llvm.Type{Kind: llvm.TypeFunc, Elem: result}
	f := &llvm.Function{Symbol: whole.Symbol, Sig: sig, Personality: whole.Personality, GC: whole.GC}
	f.Attrs, f.Metadata = environment(whole.Attrs), nil
	d.Functions[side], d.side, d.code, d.values, d.names = f, side, nil, map[*expr]llvm.Value{}, 0
	for _, x := range d.inputs {
		param := &llvm.Param{Typ: x.typ, Attrs: d.knownAttrs(x), Name: d.newName("in")}
		if isSet(x) && !param.Attrs.Has(llvm.AttrNoUndef) {
			d.Roles[param], param.Name = AnySet, d.newName("set")
		}
		f.Params, f.Sig.Fields, d.values[x] = append(f.Params, param), append(f.Sig.Fields, x.typ), param
	}
	return f
}

// environment returns the attributes of a function that hold for each part of it.
func environment(attrs llvm.Attrs) llvm.Attrs {
	if attrs.Has(llvm.AttrWillReturn) {
		attrs = attrs.With(llvm.Attr{Kind: llvm.AttrMustProgress})
	}
	return attrs.Without(llvm.AttrNoReturn, llvm.AttrWillReturn, llvm.AttrNoFree, llvm.AttrNoSync, llvm.AttrNoRecurse, llvm.AttrNoCallback,
		llvm.AttrMemory, llvm.AttrReadNone, llvm.AttrReadOnly, llvm.AttrWriteOnly, llvm.AttrArgMemOnly, llvm.AttrInaccessibleMemOnly,
		llvm.AttrInaccessibleMemOrArgMemOnly, llvm.AttrSpeculatable, llvm.AttrAllocSize, llvm.AttrAllocKind, llvm.AttrNoCreateUndefOrPoison)
}

// newName returns a name that also shows a value's role, since excerpts are told apart by their text.
func (d *draft) newName(role string) string {
	d.names++
	return role + strconv.Itoa(d.names)
}

// withRole gives an instruction that has a result a role.
func (d *draft) withRole(role Role, in *llvm.Instr) *llvm.Instr {
	d.Roles[in], in.Name = role, d.newName(role.String())
	return in
}

// instr returns a copy of an instruction with other arguments, and without what means nothing.
func (d *draft) instr(like *llvm.Instr, args ...llvm.Value) *llvm.Instr {
	d.Step()
	in := *like
	in.Args, in.Metadata, in.Debug, in.Name = args, meaningful(like), nil, ""
	if !in.Typ.IsVoid() {
		in.Name = d.newName("v")
	}
	return &in
}

func (d *draft) emit(in *llvm.Instr) *llvm.Instr {
	d.code = append(d.code, in)
	return in
}

// call returns a call of a function that no module need declare.
func (d *draft) call(name string, attrs llvm.Attrs, result *llvm.Type, args ...llvm.Value) *llvm.Instr {
	f := &llvm.Function{Symbol: llvm.Symbol{Name: name, Typ: llvm.PointerType(0), Attrs: attrs, Parent: d.modules[d.side].Parent},
		Sig: &llvm.Type{Kind: llvm.TypeFunc, Elem: result}}
	for i, arg := range args {
		f.Sig.Fields, f.Params = append(f.Sig.Fields, arg.Type()), append(f.Params, &llvm.Param{ID: i, Typ: arg.Type(), Parent: f})
	}
	call := &llvm.Call{Callee: f, Sig: f.Sig, ArgAttrs: make([]llvm.Attrs, len(args))}
	return d.instr(&llvm.Instr{Op: llvm.OpCall, Typ: result, Call: call}, args...)
}

func void() *llvm.Type { return llvm.BasicType(llvm.TypeVoid) }

// restated returns an instruction that computes an expression anew. A load keeps only the metadata that gives poison.
func (d *draft) restated(x *expr, args []llvm.Value) *llvm.Instr {
	in := d.instr(x.op.Instr, args...)
	d.unspelled = fmt.Appendf(d.unspelled, "%p ", x.op)
	if in.Op == llvm.OpLoad {
		in.Metadata = d.restatedMetadata(x)
	} else if isIntToPtr(in) {
		d.withRole(Bare, in)
	} else if x.op.role != 0 {
		d.withRole(x.op.role, in)
	}
	return in
}

// symbolOf returns the value of a constant or a symbol.
func (d *draft) symbolOf(x *expr) llvm.Value {
	d.unspelled = fmt.Appendf(d.unspelled, "%d ", x.id)
	return x.value
}

func (*proof) restatedMetadata(load *expr) llvm.Attachments {
	return slices.DeleteFunc(meaningful(load.op.Instr), func(a llvm.Attachment) bool {
		return !slices.Contains([]string{"range", "nonnull", "align", "nofpclass"}, a.Kind)
	})
}

// typeTag returns the !tbaa of a load in a claim. That of a slot says nothing, and the slot may never have been accessed.
// A claim with a tag says that the source has made such an access, which a hoisted load breaks. So tags are used only on demand.
func (p *proof) typeTag(load *expr) *llvm.Metadata {
	if !load.is(llvm.OpLoad) || !p.tagged[load.op] && !p.usesAllTags || p.objectOf(load.args[0]).isSlot() {
		return nil
	}
	return load.op.Metadata.Get("tbaa")
}

// chooses reports whether two evaluations of an expression may differ.
func chooses(x *expr) bool {
	return x.impure && x.any(func(part *expr) bool { return part.op != nil && part.op.class == choosing })
}

// value computes an expression in the prelude. Each occurrence of a choice is made anew.
func (d *draft) value(x *expr) llvm.Value {
	if v := d.values[x]; v != nil {
		return v
	} else if x.kind == fixed {
		return d.symbolOf(x)
	}
	in := d.emit(d.restated(x, lists.Map(x.args, d.value)))
	if tag := d.typeTag(x); tag != nil && d.side == source {
		in.Metadata = append(in.Metadata, llvm.Attachment{Kind: "tbaa", Node: tag})
	}
	if !chooses(x) {
		d.values[x] = in
	}
	return in
}

// assume makes the source undefined unless some guards are true, and some facts are true or poison.
func (d *draft) assume(guards, facts []*expr) {
	for _, g := range guards {
		d.emit(d.call("llvm.assume", nil, void(), d.value(g)))
	}
	for _, f := range facts {
		d.emit(d.withRole(NotFalse, d.instr(&llvm.Instr{Op: llvm.OpOr, Typ: boolType()}, d.value(f), integer(boolType(), 0))))
	}
}

// hasEscaped reports whether an object's address may have got out before a region, or at all if that is nil.
func (o *object) hasEscaped(r *region) bool {
	if r == nil {
		return !o.neverEscapes()
	}
	return o.escapes[source].holds(r.anchors[source]) || o.escapes[target].holds(r.anchors[target])
}

// decide asks the oracle about an excerpt, unless it has done so before. A nil excerpt does not hold.
func (p *proof) decide(e *Excerpt) bool {
	if e == nil {
		return false
	}
	text := fmt.Sprint(e.Functions[source], e.Functions[target], e.Undef, e.MakesPointers, e.BareMemory, string(e.unspelled))
	result, known := p.decided[text]
	if !known {
		result = p.Holds(e)
		p.decided[text] = result
	}
	return result
}
