package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// foldConstantResults replaces the results that the target no longer uses, where the callee always returns one constant.
func (w *rewriting) foldConstantResults() {
	for in := range w.src.Instrs() {
		f := definedCallee(in)
		if f == nil || in.Typ.IsVoid() {
			continue
		}
		c := commonConstant(results(f))
		if c != nil && len(users(w.src.Function, in)) > 0 && !w.tgt.anyCall(f.Name, func(call *llvm.Instr) bool { return len(users(w.tgt.Function, call)) > 0 }) {
			w.src.replace(in, c)
		}
	}
}

func (b *body) anyCall(name string, test func(*llvm.Instr) bool) bool {
	for in := range b.Instrs() {
		if f := in.Callee(); f != nil && f.Name == name && test(in) {
			return true
		}
	}
	return false
}

// alignCalls makes the source call the target's version of each callee whose
// header changed, which that callee's own check allows. It fails if the source needs a result that is gone.
func (w *rewriting) alignCalls() bool {
	var emptied []*llvm.Instr
	for in := range w.src.Instrs() {
		from := definedCallee(in)
		if from == nil {
			continue
		}
		to := w.tgt.Parent.Func(from.Name)
		if !isDefinite(to) || to == from || in.Flags.Has(llvm.MustTail) {
			continue
		}
		kept := keptParams(from, to)
		if kept == nil || (from.CallConv != to.CallConv || !from.Sig.Equal(to.Sig)) && !from.Linkage.IsLocal() {
			continue
		}
		if w.poisonUnread(in, to, kept) || header(from) != header(to) {
			if w.retarget(in, to, kept); !in.Typ.Equal(to.Sig.Elem) {
				emptied = append(emptied, in)
			}
		}
	}
	if len(emptied) == 0 {
		return true
	}
	needed := live(w.src.Function)
	w.src.remove(func(in *llvm.Instr) bool { return isPure(in) && !needed[in] })
	for _, in := range emptied {
		in.Typ, in.Name, in.Call.RetAttrs, in.Metadata, in.Flags = void(), "", nil, nil, in.Flags&(llvm.Tail|llvm.NoTail)
	}
	return !slices.ContainsFunc(emptied, func(in *llvm.Instr) bool { return needed[in] })
}

// header spells what a call depends on besides the body.
func header(f *llvm.Function) string {
	text := f.Sig.String() + string(f.CallConv)
	for _, attrs := range append(paramAttrs(f), f.RetAttrs, f.Attrs) {
		for _, a := range attrs {
			text += " " + a.String()
		}
		text += ","
	}
	return text
}

func paramAttrs(f *llvm.Function) (lists []llvm.Attrs) {
	for _, p := range f.Params {
		lists = append(lists, p.Attrs)
	}
	return lists
}

// poisonUnread passes poison for the parameters that the callee does not read, if the target's calls do.
func (w *rewriting) poisonUnread(call *llvm.Instr, to *llvm.Function, kept []int) (changed bool) {
	for i, k := range kept {
		passes := func(in *llvm.Instr) bool { return i < len(in.Args) && isUndefined(in.Args[i]) }
		if w.tgt.anyCall(to.Name, passes) && !demandsValue(to.Params[i].Attrs) && len(users(to, to.Params[i])) == 0 {
			call.Args[k], call.Call.ArgAttrs[k], changed = poison(call.Args[k].Type()), only(call.Call.ArgAttrs[k], llvm.AttrSignExt, llvm.AttrZeroExt, llvm.AttrInReg), true
		}
	}
	return changed
}

func (w *rewriting) retarget(in *llvm.Instr, to *llvm.Function, kept []int) {
	c := in.Call
	if !to.Sig.Variadic {
		args, attrs := in.Args, c.ArgAttrs
		in.Args, c.ArgAttrs = nil, nil
		for _, k := range kept {
			in.Args, c.ArgAttrs = append(in.Args, args[k]), append(c.ArgAttrs, attrs[k])
		}
	}
	if returnsNothing(to) {
		c.RetAttrs = only(c.RetAttrs, llvm.AttrSignExt, llvm.AttrZeroExt, llvm.AttrInReg)
		for i, attrs := range c.ArgAttrs {
			c.ArgAttrs[i] = attrs.Without(llvm.AttrReturned)
		}
	}
	if c.CallConv == in.Callee().CallConv {
		c.CallConv = to.CallConv
	}
	c.Callee, c.Sig, w.src.edited = to, to.Sig, true
}

// addsEnding reports whether a function newly rules out endless recursion. One that
// had to make progress and writes nothing always did.
func addsEnding(from, to *llvm.Function) bool {
	adds := func(kind llvm.AttrKind) bool { return to.Attrs.Has(kind) && !from.Attrs.Has(kind) }
	effects := to.Attrs.Get(llvm.AttrMemory)
	ends := from.Attrs.Has(llvm.AttrWillReturn) ||
		from.Attrs.Has(llvm.AttrMustProgress) && (to.Attrs.Has(llvm.AttrReadNone) || to.Attrs.Has(llvm.AttrReadOnly) || effects != nil && effects.Memory == limited(effects.Memory, llvm.Read))
	return adds(llvm.AttrNoRecurse) || adds(llvm.AttrNoCallback) || adds(llvm.AttrSpeculatable) || !ends && (adds(llvm.AttrWillReturn) || adds(llvm.AttrMustProgress))
}

// reaches reports whether direct calls lead from the body of f to the function with a name.
func reaches(f *llvm.Function, name string) bool {
	seen := map[*llvm.Function]bool{f: true}
	for work := []*llvm.Function{f}; len(work) > 0; work = work[1:] {
		for in := range work[0].Instrs() {
			if callee := in.Callee(); callee != nil && callee.Name == name {
				return true
			} else if callee != nil && !seen[callee] {
				seen[callee], work = true, append(work, callee)
			}
		}
	}
	return false
}
