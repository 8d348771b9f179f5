package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
)

// foldConstantResults replaces the results that the target no longer uses, where the callee always returns one constant.
func (w *rewriting) foldConstantResults() {
	for in := range w.src.Instrs() {
		f := definedCallee(in)
		if f == nil || !f.HasExactDefinition() || in.Typ.IsVoid() {
			continue
		}
		c := commonConstant(results(f))
		if c != nil && len(users(w.src.Function, in)) > 0 && !w.tgt.anyCall(f.Name, func(call *llvm.Instr) bool {
			return len(users(w.tgt.Function, call)) > 0
		}) {
			w.src.replace(in, c)
		}
	}
}

func (b *body) anyCall(name string, test func(*llvm.Instr) bool) bool {
	return b.HasInstr(func(in *llvm.Instr) bool { return in.Callee() != nil && in.Callee().Name == name && test(in) })
}

// succession is a callee whose calls in the source may go to the target's version of it.
type succession struct {
	from, to *llvm.Function
	kept     []int // see keptParams
	calls    []*llvm.Instr
	precondition
}

// alignCalls makes the source call the target's version of each callee whose header
// changed, which that callee's own check allows. Only in this way does the source learn
// of a callee's new attributes. It fails if the source needs a result that is gone.
func (w *rewriting) alignCalls() bool {
	all := w.successions()
	w.requirePreconditions(all)
	var emptied []*llvm.Instr
	for _, s := range all {
		for _, in := range s.calls {
			w.poisonUnread(in, s)
			w.src.retarget(in, s)
			if !in.Typ.Equal(s.to.Sig.Elem) {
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

// successions lists the callees of the source whose interface changed, in the order of their first calls.
func (w *rewriting) successions() []*succession {
	var callees []*llvm.Function
	calls := map[*llvm.Function][]*llvm.Instr{}
	for in := range w.src.Instrs() {
		if f := definedCallee(in); f != nil && f.HasExactDefinition() {
			if calls[f] == nil {
				callees = append(callees, f)
			}
			calls[f] = append(calls[f], in)
		}
	}
	var all []*succession
	for _, from := range callees {
		if s := w.successionOf(from, calls[from]); s != nil {
			all = append(all, s)
		}
	}
	return all
}

func (w *rewriting) successionOf(from *llvm.Function, calls []*llvm.Instr) *succession {
	to := w.tgt.Parent.Func(from.Name)
	if to == nil || to == from || !to.HasExactDefinition() || changedRole(from, to) != nil {
		return nil
	}
	s := &succession{from: from, to: to, kept: keptParams(from, to), calls: calls}
	sameType := from.CallConv == to.CallConv && from.Sig.Equal(to.Sig)
	for i, k := range s.kept {
		sameType = sameType && !dropsSRet(from, to, k, i)
	}
	if s.kept == nil || header(from) == header(to) && len(w.unreadParams(to)) == 0 {
		return nil
	}
	n := narrowingOf(from, to)
	if !sameType && (n == nil || slices.ContainsFunc(calls, func(in *llvm.Instr) bool { return in.Flags.Has(llvm.MustTail) })) {
		return nil
	}
	s.precondition = make(precondition, len(s.kept))
	if n != nil {
		s.precondition = n.precondition
	}
	if n != nil && n.dropsResult && !to.Sig.Elem.IsVoid() {
		// The new attributes were shown of a body that returns nothing, so they say nothing of the old result.
		needed := live(w.src.Function)
		if slices.ContainsFunc(calls, func(in *llvm.Instr) bool { return needed[in] }) {
			return nil
		}
	}
	if len(gainedPromises(from, to)) > 0 && leadsTo(from, w.src.Name, from.Parent, to.Parent) {
		// In a cycle, each call would be undefined only because the next one is.
		for i, k := range s.kept {
			s.precondition[i].attrs = gained(from.Params[k].Attrs, to.Params[i].Attrs,
				append([]llvm.AttrKind{llvm.AttrWritable}, valueAttrs...)...)
		}
	}
	return s
}

// requirePreconditions asks for a lemma wherever the source's calls do not evidently meet the
// callee's precondition. Each lemma may use the new attributes of the callees that were dealt with before.
func (w *rewriting) requirePreconditions(all []*succession) {
	var settled, open []*succession
	for _, s := range all {
		if s.isEvident() {
			settled = append(settled, s)
		} else {
			open = append(open, s)
		}
	}
	for _, s := range open {
		before, _ := w.src.forkWith(settled)
		after, copies := w.src.forkWith(settled)
		for _, call := range s.calls {
			s.impose(copies[call])
		}
		w.lemmas = append(w.lemmas, goal.Lemma{
			Claim: "the source passes " + s.from.Ref() + " the arguments that only the target's version requires",
			Cause: semantics.CalleeBody, Goal: w.Goal(before.result(), after.result()),
		})
		settled = append(settled, s)
	}
}

func (s *succession) isEvident() bool {
	for _, call := range s.calls {
		for i, d := range s.precondition {
			if !d.evidentlyMetBy(call.Args[s.kept[i]], s.from.Params[s.kept[i]]) {
				return false
			}
		}
	}
	return true
}

// impose makes a call of the source meet the precondition, or else pass poison or be undefined.
func (s *succession) impose(call *llvm.Instr) {
	for i, d := range s.precondition {
		k := s.kept[i]
		call.Call.ArgAttrs[k] = slices.Concat(call.Call.ArgAttrs[k], d.attrs)
		if d.constant != nil {
			call.Args[k] = d.constant
		}
	}
}

// forkWith is fork, after which the calls of the given callees go to the target's version if it has their type.
func (b *body) forkWith(settled []*succession) (*body, map[*llvm.Instr]*llvm.Instr) {
	out, copies := b.fork()
	out.edited = true
	for _, s := range settled {
		for _, call := range s.calls {
			if s.from.Sig.Equal(s.to.Sig) {
				out.retarget(copies[call], s)
			}
		}
	}
	return out, copies
}

// header spells what a call depends on besides the body.
func header(f *llvm.Function) string {
	text := f.Sig.String() + string(f.CallConv)
	for _, attrs := range append(f.ParamAttrs(), f.RetAttrs, f.Attrs) {
		for _, a := range attrs {
			text += " " + a.String()
		}
		text += ","
	}
	return text
}

// unreadParams lists the parameters that a callee does not read, and for which a call of the target passes undef or poison.
func (w *rewriting) unreadParams(to *llvm.Function) []int {
	var unread []int
	for i, param := range to.Params {
		passes := func(in *llvm.Instr) bool { return i < len(in.Args) && isUndefined(in.Args[i]) }
		if w.tgt.anyCall(to.Name, passes) && !demandsValue(param.Attrs) && len(users(to, param)) == 0 {
			unread = append(unread, i)
		}
	}
	return unread
}

// poisonUnread makes a call of the source pass poison for those parameters too.
func (w *rewriting) poisonUnread(call *llvm.Instr, s *succession) {
	for _, i := range w.unreadParams(s.to) {
		k := s.kept[i]
		call.Args[k] = poison(call.Args[k].Type())
		call.Call.ArgAttrs[k] = only(call.Call.ArgAttrs[k], llvm.AttrSignExt, llvm.AttrZeroExt, llvm.AttrInReg)
	}
}

// retarget makes a call go to the target's version of its callee.
func (b *body) retarget(in *llvm.Instr, s *succession) {
	c, to := in.Call, s.to
	if !to.Sig.Variadic {
		args, attrs := in.Args, c.ArgAttrs
		in.Args, c.ArgAttrs = nil, nil
		for _, k := range s.kept {
			in.Args, c.ArgAttrs = append(in.Args, args[k]), append(c.ArgAttrs, attrs[k])
		}
	}
	for i, k := range s.kept {
		if dropsSRet(s.from, to, k, i) {
			c.ArgAttrs[i] = c.ArgAttrs[i].Without(llvm.AttrSRet)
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
	c.Callee, c.Sig, b.edited = to, to.Sig, true
}
