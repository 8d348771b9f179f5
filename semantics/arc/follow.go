package arc

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/assay-tv/assay/ir/sil"
)

// A call is followed into the callee's body, rather than matched as an event,
// if only the target's file defines the callee, or if the pair may be an inlining.

func hasBody(f *sil.Function) bool { return f != nil && f.HasBody() }

// isNew reports whether only the target's file defines a function.
func (p *pair) isNew(name string) bool {
	return hasBody(p.modules[target].Function(name)) && p.modules[source].Function(name) == nil
}

// inlinable lists the transparent callees and the closures of f, and theirs in turn.
func (p *pair) inlinable(f *sil.Function, found map[string]bool) map[string]bool {
	for in := range f.Instrs {
		if !in.Op.IsCall() && in.Op != sil.OpThinToThickFunction {
			continue
		}
		g := p.modules[source].Function(calleeName(f, in))
		isClosure := in.Op == sil.OpPartialApply || in.Op == sil.OpThinToThickFunction
		if hasBody(g) && !found[g.Name] && (isClosure || g.Attrs.Has("transparent")) {
			found[g.Name] = true
			p.inlinable(g, found)
		}
	}
	return found
}

// followed returns the body that this side runs in place of a call, or nil.
func (a actor) followed(name string) *sil.Function {
	var f *sil.Function
	switch {
	case a.role == target && a.isNew(name):
		if t := a.thunks[name]; t == nil || t.Name == a.functions[source].Name {
			f = a.modules[target].Function(name)
		}
	case a.inlined[name]:
		f = a.modules[source].Function(name)
	}
	if f == nil || a.bodyOf(f).namesSelf || len(a.stack) == maxDepth || slices.ContainsFunc(a.stack, func(g frame) bool { return g.Name == name }) {
		return nil
	}
	return f
}

// staysInFrame reports whether a closure is only counted, and called where calls are followed.
func (a actor) staysInFrame(in *sil.Instr) bool {
	f := a.top()
	if slices.ContainsFunc(in.Args, func(v sil.Value) bool { return f.TypeOf(v).IsAddress() }) {
		return false
	}
	return a.isOnlyCounted(f.body, in.Results[0], a.followed(calleeName(f.Function, in)) != nil, 0)
}

func (a actor) isOnlyCounted(b *body, v sil.Value, callable bool, depth int) bool {
	a.b.Tick()
	return depth < 4*maxDepth && !slices.ContainsFunc(b.usesOf(v), func(use sil.Operand) bool {
		switch in := use.Instr; {
		case in.Op == sil.OpMarkDependence && use.Index == 1:
			return false
		case forwards(in.Op):
			return !a.isOnlyCounted(b, in.Results[0], callable, depth+1)
		case in.Op == sil.OpPartialApply:
			return true
		case in.Op.IsCall() && use.Index == 0:
			return !callable
		case in.Op.IsCall():
			g := a.followed(calleeName(b.Function, in))
			return g == nil || use.Index > len(g.Blocks[0].Args) || !a.isOnlyCounted(a.bodyOf(g), g.Blocks[0].Args[use.Index-1], callable, depth+1)
		}
		switch use.Instr.Op {
		case sil.OpStrongRetain, sil.OpStrongRelease, sil.OpRetainValue, sil.OpReleaseValue, sil.OpDestroyValue,
			sil.OpEndBorrow, sil.OpExtendLifetime, sil.OpIgnoredUse, sil.OpDebugValue:
			return false
		}
		return true
	})
}

// follow enters the callee of a call, if that is to be followed.
func (a actor) follow(in *sil.Instr) bool {
	closure := a.arg(0)
	function := closure.bare()
	for function.kind == kindBorrower && function.call == nil || function.kind == kindImmortal && function.key == thickened {
		function = function.args[0].bare()
	}
	made := function
	if function.call != nil && function.kind != kindToken {
		function = function.args[0].bare()
	}
	if function.kind != kindFunction {
		return false
	}
	g := a.followed(function.key)
	if g == nil {
		return false
	}
	c := a.calleeOf(in)
	args, _ := nodesOf(a.operands(in.Args[1:]))
	subs := c.subs
	if made != function {
		captures := made.args[1:]
		if made.kind == kindObject && slices.ContainsFunc(made.types, (*sil.Type).IsAddress) {
			return false // the context has its own copy of what the address held
		}
		args, subs = append(args, captures...), made.call.subs
	}
	if len(args) != len(g.Blocks[0].Args) {
		return false
	}
	a.use(closure)
	if made != function {
		for i, p := range made.call.captured(len(made.args) - 1) {
			if p.Conv == sil.ConvOwned {
				a.count(doRetain, closure.as(made.args[1+i], made.types[1+i]))
			}
		}
	}
	callee := a.newFrame(g)
	callee.opener, callee.subst = in, g.Type.Func.Sig.Bind(subs)
	if callee.subst != nil {
		callee.scope = a.top().scope
	}
	if c.params[0] == sil.ConvOwned {
		callee.owed = closure
	}
	a.stack = append(a.stack, callee)
	a.bind(g.Blocks[0].Args, args...)
	return true
}

// stepControl runs the jumps, and the calls and returns that are followed.
func (a actor) stepControl(in *sil.Instr) bool {
	switch {
	case in.Op == sil.OpBr:
		a.jump(0)
	case in.Op == sil.OpApply, in.Op == sil.OpTryApply, in.Op == sil.OpBeginApply:
		return a.follow(in)
	case in.Op == sil.OpEndApply, in.Op == sil.OpAbortApply:
		return a.resume(in)
	case len(a.stack) == 1:
		return false
	case (in.Op == sil.OpYield || in.Op.IsExit()) && !returnsTo(in.Op, a.stack[len(a.stack)-2].instr().Op):
		return false
	case in.Op == sil.OpYield:
		yielded, _ := nodesOf(a.operands(in.Args))
		a.parked, a.stack = append(a.parked, *a.top()), a.stack[:len(a.stack)-1]
		a.define(append(yielded, a.undef, a.undef)...)
		a.top().index++
	case in.Op.IsExit():
		a.leaveCallee(in)
	default:
		return false
	}
	return true
}

func (a actor) resume(in *sil.Instr) bool {
	opener := a.top().Def(in.Args[0])
	i := slices.IndexFunc(a.parked, func(f frame) bool { return f.opener == opener })
	if i < 0 {
		return false
	}
	a.stack = append(a.stack, a.parked[i])
	a.parked = slices.Delete(a.parked, i, i+1)
	successor := 0
	if in.Op == sil.OpAbortApply {
		successor = 1
	}
	a.enter(a.top().instr().Targets[successor].Block)
	return true
}

func (a actor) leaveCallee(in *sil.Instr) {
	results, _ := nodesOf(a.operands(in.Args))
	call := a.stack[len(a.stack)-2].instr()
	if owed := a.top().owed; owed.node != nil {
		a.count(doRelease, owed)
	}
	a.stack = a.stack[:len(a.stack)-1]
	if call.Op != sil.OpTryApply {
		a.define(append(results, a.undef)...)
		a.top().index++
		return
	}
	next := call.Targets[0].Block
	if in.Op == sil.OpThrow || in.Op == sil.OpThrowAddr {
		next = call.Targets[1].Block
	}
	a.bind(next.Args, results...)
	a.enter(next)
}

// returnsTo reports whether a callee's terminator may hand control back to an instruction of its caller.
func returnsTo(exit, call sil.Op) bool {
	switch exit {
	case sil.OpYield:
		return call == sil.OpBeginApply
	case sil.OpUnwind:
		return call == sil.OpAbortApply
	case sil.OpThrow, sil.OpThrowAddr:
		return call == sil.OpTryApply
	}
	return call == sil.OpApply || call == sil.OpTryApply || call == sil.OpEndApply
}

// checkCalleesEnded gives up if an exit or a yield is a followed callee's, or leaves one suspended for good.
func (a actor) checkCalleesEnded(in *sil.Instr) {
	switch {
	case len(a.stack) > 1 && (in.Op == sil.OpYield || in.Op.IsExit()):
		a.skipped = cmp.Or(a.skipped, "the target's "+a.top().site().String()+" leaves a callee in a way that its caller does not expect")
	case len(a.parked) > 0 && in.Op.IsExit():
		a.skipped = cmp.Or(a.skipped, "the target's "+a.top().site().String()+" leaves a coroutine suspended")
	}
}

// unsubstituted names the followed callee of an instruction whose text may have a generic
// parameter that is not read as a type, and so is not substituted. It then equals none of the caller's.
func (a actor) unsubstituted(in *sil.Instr) string {
	f := a.top()
	if len(f.subst) == 0 || in.Op != sil.OpUnknown && in.Op != sil.OpTypeValue {
		return ""
	}
	for word := range strings.FieldsFuncSeq(in.Shape(), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if t := f.subst[word]; t != nil && t.String() != word {
			return " in @" + f.Name + " with " + word + " = " + t.Key()
		}
	}
	return ""
}
