package interproc

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// This file finds the accesses of a function that may be based on a parameter or a slot, as the LangRef uses those words.

// flow says where the provenance of some pointers goes.
type flow struct {
	based map[llvm.Value]bool // the values that plainly may have it
	// After it has escaped, any pointer from memory, from an integer or from a callee may have it too.
	escaped map[*llvm.Instr]bool
}

func flowOf(pointers []llvm.Value, users map[llvm.Value][]*llvm.Instr) *flow {
	f := &flow{based: map[llvm.Value]bool{}}
	for _, v := range pointers {
		f.based[v] = true
	}
	var escapes []*llvm.Instr
	for work := slices.Clone(pointers); len(work) > 0; work = work[1:] {
		for _, in := range users[work[0]] {
			given := provenanceGiven(in, work[0])
			if given.Other != 0 {
				escapes = append(escapes, in)
			}
			if given.Ret != 0 && !f.based[in] {
				f.based[in], work = true, append(work, in)
			}
		}
	}
	f.escaped = runAfter(escapes)
	return f
}

// provenanceGiven says whether an instruction may give the provenance of an operand to its result, and whether to anything else.
func provenanceGiven(in *llvm.Instr, v llvm.Value) (given llvm.Captures) {
	switch {
	case passesOn(in):
		given.Ret = llvm.CaptureProvenance
	case in.Op == llvm.OpLoad || in.Op == llvm.OpICmp || in.Op == llvm.OpRet || callsite.Intrinsic(in) == "assume":
	case in.Op == llvm.OpStore && in.Args[0] != v:
	case (in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg) && !slices.Contains(in.Args[1:], v):
	case in.Call != nil && len(in.Call.Bundles) == 0:
		for i, arg := range in.Args {
			if arg == v {
				captured := capturesOf(in, i)
				given.Other, given.Ret = given.Other|captured.Other&llvm.CaptureProvenance, given.Ret|captured.Ret&llvm.CaptureProvenance
			}
		}
	default:
		given.Other = llvm.CaptureProvenance
	}
	return given
}

// capturesOf returns what a call may capture of an argument.
func capturesOf(call *llvm.Instr, i int) llvm.Captures {
	captured := llvm.Captures{Other: llvm.CaptureAll, Ret: llvm.CaptureAll}
	for _, a := range only(callsite.ArgumentAttrs(call, i), llvm.AttrNoCapture, llvm.AttrCaptures) {
		captured.Other, captured.Ret = captured.Other&a.Captures.Other, captured.Ret&a.Captures.Ret
	}
	return captured
}

// runAfter returns the instructions that may run after one of the given ones has.
func runAfter(first []*llvm.Instr) map[*llvm.Instr]bool {
	found := map[*llvm.Instr]bool{}
	var visit func(block *llvm.Block, from int)
	visit = func(block *llvm.Block, from int) {
		for _, in := range block.Instrs[from:] {
			if found[in] {
				return
			}
			found[in] = true
		}
		for _, next := range block.Succs() {
			visit(next, 0)
		}
	}
	for _, in := range first {
		visit(in.Parent, slices.Index(in.Parent.Instrs, in)+1)
	}
	return found
}

// mayReach reports whether a load, a store, an atomic operation or a call may access memory through a pointer that is based on one of them.
func (f *flow) mayReach(in *llvm.Instr) bool {
	roots, only := rootsOf(in)
	if slices.ContainsFunc(roots, func(v llvm.Value) bool { return f.based[v] }) {
		return true
	}
	return f.escaped[in] && !(only && lists.All(roots, isOriginal))
}

// isOriginal reports whether a pointer is based on no other value of its function.
func isOriginal(v llvm.Value) bool {
	switch v := v.(type) {
	case *llvm.Instr:
		return v.Op == llvm.OpAlloca || v.Call != nil && callsite.ResultAttrs(v).Has(llvm.AttrNoAlias)
	case *llvm.Const:
		return false // it may be made from an integer
	}
	return true
}

// rootsOf traces the pointers that an access is given back through getelementptr, phi and select.
// It also reports whether the access can use no other pointer, as a call might.
func rootsOf(in *llvm.Instr) (roots []llvm.Value, only bool) {
	seen := map[llvm.Value]bool{}
	var trace func(v llvm.Value)
	trace = func(v llvm.Value) {
		if seen[v] || leadsNowhere(v, in.Parent.Parent) {
			return
		}
		seen[v] = true
		def, _ := v.(*llvm.Instr)
		if c, ok := v.(*llvm.Const); ok {
			def = c.Expr
		}
		if def == nil || !passesOn(def) {
			roots = append(roots, v)
			return
		}
		for _, arg := range def.Args {
			if arg.Type().IsPointer() {
				trace(arg)
			}
		}
	}
	switch {
	case in.Op == llvm.OpStore:
		trace(in.Args[1])
	case in.Call == nil:
		trace(in.Args[0])
	default:
		for operand := range in.Operands() {
			if operand != &in.Call.Callee && (*operand).Type().Contains((*llvm.Type).IsPointer) {
				trace(*operand)
			}
		}
		effects := effectsOf(in)
		effects[llvm.ArgMem] = llvm.NoAccess
		return roots, effects == llvm.MemoryEffects{}
	}
	return roots, true
}

// leadsNowhere reports whether a pointer is a constant through which f can access nothing.
func leadsNowhere(v llvm.Value, f *llvm.Function) bool {
	c, ok := v.(*llvm.Const)
	return isUndefined(v) || ok && c.Kind == llvm.ConstNull && c.Typ.AddrSpace == 0 && !f.Attrs.Has(llvm.AttrNullPointerIsValid)
}

func solelyBasedOn(v, root llvm.Value, seen map[llvm.Value]bool) bool {
	in, ok := v.(*llvm.Instr)
	if v == root || seen[v] || !ok || !passesOn(in) {
		return v == root || seen[v]
	}
	seen[v] = true
	return !slices.ContainsFunc(in.Args, func(arg llvm.Value) bool { return arg.Type().IsPointer() && !solelyBasedOn(arg, root, seen) })
}
