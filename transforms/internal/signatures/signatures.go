// Package signatures is the pass function-signature-opts. It makes owned parameters
// that a function only releases guaranteed, and drops those that it does not use.
// The body moves to a new function, the old one becomes a thunk, and callers call the new one.
package signatures

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

const thunkAttr = "signature_optimized_thunk"

// change is what happens to one argument.
type change struct {
	lent bool // it was owned, and now the caller releases it
	dead bool
	// lexical says that the argument has to outlive the body's deinit barriers. Once it is
	// dead, only a mark in the caller can say so.
	lexical bool
}

// rewrite is the new form of a function.
type rewrite struct {
	body    *sil.Function
	changes []change // by argument
	lent    []int    // the lent arguments, in the order in which the old body released them
}

// Run optimises the signatures in m, except where frozen, if not nil, says that a function must
// stay as it is. The notes say which others it left alone, and why.
func Run(m *sil.Module, frozen func(function string) bool) (*sil.Module, []*ir.Diagnostic) {
	rewrites := map[string]*rewrite{}
	var notes []*ir.Diagnostic
	out := m.Clone()
	for _, f := range m.Functions {
		if !f.HasBody() || f.Attrs.Has(thunkAttr) || frozen != nil && frozen(f.Name) {
			continue
		}
		if note := siledit.Invalid(f); note != nil {
			notes = append(notes, note)
			continue
		}
		r := plan(m, f)
		if r == nil {
			continue
		}
		if why := obstacle(m, f, r); why != "" {
			notes = append(notes, siledit.Skip(f, f.Pos, why))
			continue
		}
		rewrites[f.Name] = r
		out.Put(r.thunk(f))
		out.Put(r.body)
	}
	out, _ = siledit.Each(out, func(f *sil.Function) (bool, *ir.Diagnostic) { return rewriteCalls(m, f, rewrites), nil })
	return out, notes
}

func obstacle(m *sil.Module, f *sil.Function, r *rewrite) string {
	switch {
	case f.Type.Func.Attrs.Has("@yield_once") || f.Type.Func.Attrs.Has("@yield_once_2") || len(f.Type.Func.Yields) > 0:
		return "it is a coroutine"
	case slices.ContainsFunc(f.Attrs, func(a string) bool { return strings.HasPrefix(a, "_semantics") && !strings.Contains(a, `"optimize.`) }):
		return "the optimiser knows it by its signature"
	case f.Attrs.Has("dynamically_replacable"):
		return "its body can be replaced at run time"
	case m.Function(r.body.Name) != nil:
		return "@" + r.body.Name + " exists already"
	}
	return ""
}

// plan returns the rewrite of f, or nil if no argument changes.
func plan(m *sil.Module, f *sil.Function) *rewrite {
	r := &rewrite{body: f.CloneAs(f.Name), changes: make([]change, len(f.Blocks[0].Args))}
	params, args := f.Signature().Arguments(), f.Blocks[0].Args
	isFixed := func(i int) bool { return params[i].Conv.IsIndirect() || f.IsNoCopy(f.TypeOf(args[i])) }
	// An argument can be lent once those that are released after it are.
	for again := true; again; {
		again = false
		for i, p := range params {
			if r.changes[i].lent || isFixed(i) || p.Conv != sil.ConvOwned || f.IsTrivial(f.TypeOf(args[i])) {
				continue
			}
			if siledit.Try(r.body, func(body *sil.Function) bool { return lend(m, body, i) }) {
				r.changes[i].lent, r.lent, again = true, slices.Insert(r.lent, 0, i), true
			}
		}
	}
	for i, p := range params {
		c := &r.changes[i]
		c.dead = !isFixed(i) && (p.Conv != sil.ConvOwned || c.lent) && isDead(r.body, args[i])
		c.lexical = rc.IsLexicalArgument(f, i) && rc.HasBarrier(m, f)
	}
	if !slices.ContainsFunc(r.changes, func(c change) bool { return c.lent || c.dead }) {
		return nil
	}
	r.dropDead()
	r.rename(f)
	return r
}

// isDead reports whether only debug information uses v, and v carries no generic arguments or dynamic Self.
func isDead(f *sil.Function, v sil.Value) bool {
	if slices.ContainsFunc(f.Uses()[v], func(u sil.Operand) bool { return u.Instr.Op != sil.OpDebugValue }) {
		return false
	}
	isSelf := v == f.Blocks[0].Args[len(f.Blocks[0].Args)-1]
	return !isSelf || !strings.Contains(f.String(), "@dynamic_self")
}

func (r *rewrite) dropDead() {
	f := r.body
	ft, entry := *f.Type.Func, f.Blocks[0]
	first := len(entry.Args) - len(ft.Params)
	e, uses := siledit.Edit(f), f.Uses()
	ft.Params = slices.Clone(ft.Params)
	for i, c := range slices.Backward(r.changes) {
		if c.dead {
			for _, u := range uses[entry.Args[i]] {
				e.Remove(u.Instr)
			}
			entry.Args, ft.Params = slices.Delete(entry.Args, i, i+1), slices.Delete(ft.Params, i-first, i-first+1)
		}
	}
	ft.Attrs = slices.DeleteFunc(slices.Clone(ft.Attrs), func(a string) bool { return strings.HasPrefix(a, "@convention(") })
	ft.Attrs = slices.Insert(ft.Attrs, 0, "@convention(thin)")
	f.Type = ft.Type()
	e.Commit()
}

// rename names the new body as swiftc would, with a letter for each argument.
func (r *rewrite) rename(old *sil.Function) {
	name := old.Name + "Tf4"
	for _, c := range r.changes {
		switch {
		case c.dead:
			name += "d"
		case c.lent:
			name += "g"
		default:
			name += "n"
		}
	}
	r.body.Name, r.body.Effects = name+"_n", sil.Effects{}
	r.body.Attrs = r.body.Attrs.Without("thunk", "global_init", "global_init_once_fn", "exact_self_class")
	if r.body.Linkage != "private" {
		r.body.Linkage = "shared"
	}
}

// thunk returns old with a body that only calls the new function.
func (r *rewrite) thunk(old *sil.Function) *sil.Function {
	f := old.Clone()
	f.Attrs = append(f.Attrs.Without("noinline", "always_inline", "heuristic_always_inline"), thunkAttr, "always_inline")
	ft, entry := f.Signature(), f.Blocks[0]
	ref, callee := siledit.Ref(f, old)
	call, result := siledit.Make(f, sil.OpApply, ft.ResultType(), append([]sil.Value{callee}, entry.Args...)...)
	call.Types, call.Subs = []*sil.Type{old.Type}, ft.Sig.Types()
	f.Blocks, entry.Instrs = f.Blocks[:1], []*sil.Instr{ref, call, siledit.Do(sil.OpReturn, result)}
	if ft.Error != nil {
		rethrow(f, call)
	}
	f.Reindex()
	e := siledit.Edit(f)
	r.redirect(e, call, siledit.FormOf(old))
	e.Remove(ref)
	e.Commit()
	return f
}

// rethrow turns the call in a thunk into a try_apply that passes errors on.
func rethrow(f *sil.Function, call *sil.Instr) {
	ft, entry := f.Signature(), f.Blocks[0]
	normal, failed := f.NewBlock(), f.NewBlock()
	normal.Args, normal.Instrs, entry.Instrs = call.Results, entry.Instrs[2:], entry.Instrs[:2:2]
	failed.Instrs = []*sil.Instr{siledit.Do(sil.OpThrowAddr)}
	if !ft.Error.Conv.IsIndirect() {
		failed.Args = []sil.Value{f.NewValue(ft.Error.Type)}
		failed.Instrs[0] = siledit.Do(sil.OpThrow, failed.Args[0])
	}
	for _, v := range slices.Concat(normal.Args, failed.Args) {
		if f.IsOSSA() && !f.IsTrivial(f.TypeOf(v)) {
			siledit.SetOwnership(f, v, sil.Owned)
		}
	}
	call.Op, call.Results, call.Targets = sil.OpTryApply, nil, []sil.Target{{Block: normal}, {Block: failed}}
	f.Blocks = append(f.Blocks, normal, failed)
}

// redirect makes a call of the old function one of the new, and releases after it what that no longer does.
func (r *rewrite) redirect(e *siledit.Editor, call *sil.Instr, form siledit.Form) {
	ref, callee := siledit.Ref(e.F, r.body)
	e.Before(call, ref)
	args := []sil.Value{callee}
	for i, v := range call.Args[1:] {
		if !r.changes[i].dead {
			args = append(args, v)
		}
	}
	for _, i := range r.lent {
		if v := call.Args[i+1]; !e.F.IsTrivial(e.F.TypeOf(v)) {
			e.Following(call, func() *sil.Instr { return form.Destroy(e.F, v)[0] })
		}
	}
	call.Args, call.Types = args, []*sil.Type{r.body.Type}
	call.Reshape()
}

// droppedLexicals returns the lexical arguments that a call will no longer pass.
func (r *rewrite) droppedLexicals(call *sil.Instr) (values []sil.Value) {
	for i, c := range r.changes {
		if c.dead && c.lexical {
			values = append(values, call.Args[i+1])
		}
	}
	return values
}

// ownsLent reports whether the caller is seen to hold the counts that it would release after the call.
func (r *rewrite) ownsLent(h *rc.Held, call *sil.Instr) bool {
	for i, c := range r.changes {
		if c.lent && !h.F.IsOSSA() && !h.Owns(call, h.Of(call.Args[i+1])) {
			return false
		}
	}
	return true
}

func rewriteCalls(m *sil.Module, f *sil.Function, rewrites map[string]*rewrite) bool {
	return siledit.Try(f, func(f *sil.Function) bool {
		e, h, form := siledit.Edit(f), rc.FindHeld(m, f), siledit.FormOf(f)
		life := f.Lifetimes()
		cannotMark := func(v sil.Value) bool { return life.Of(v) == sil.Guaranteed && !slices.Contains(f.Blocks[0].Args, v) }
		var lexical []sil.Value
		for in := range f.Instrs {
			if in.Op != sil.OpApply && in.Op != sil.OpTryApply ||
				slices.ContainsFunc(in.Targets, func(t sil.Target) bool { return len(h.Graph.Preds(t.Block.Index)) > 1 }) {
				continue
			}
			// The new body keeps calling the thunk, so that its recursive calls are those of the old one.
			r := rewrites[rc.CalleeName(f, in)]
			if r == nil || r.body.Name == f.Name || !r.ownsLent(h, in) {
				continue
			}
			if dropped := r.droppedLexicals(in); !f.IsOSSA() || !slices.ContainsFunc(dropped, cannotMark) {
				lexical = append(lexical, dropped...)
				r.redirect(e, in, form)
			}
		}
		if !e.Commit() {
			return false
		}
		ossa.MarkLexical(f, lexical)
		siledit.RemoveUnused(f, func(in *sil.Instr) bool { return in.Op == sil.OpFunctionRef && rewrites[in.Symbol] != nil })
		return true
	})
}
