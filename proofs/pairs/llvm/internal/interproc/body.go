package interproc

import (
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
)

// body is a copy of a function that may be edited. It shares all else with its module.
type body struct {
	*llvm.Function
	original *llvm.Function
	edited   bool
	isTarget bool
	replays  bool // see replay.go
	// inexact, if it is not empty, says why a source may have become more defined than it is, or a target less.
	inexact semantics.Reason
	// inlinedODR says that an inlined body was only one of those that the call may run.
	inlinedODR bool
	// origins lists, for each inlined call, the functions that it was inlined from.
	origins map[*llvm.Instr][]*llvm.Function
	// trialWork counts the values that were copied to see what inlining a call would give.
	trialWork int
	// foldWork counts the values that tidying has gone through again.
	foldWork int
}

func newBody(f *llvm.Function) *body {
	b := &body{Function: withHeader(f), original: f, origins: map[*llvm.Instr][]*llvm.Function{}}
	values := map[llvm.Value]llvm.Value{}
	for i, p := range f.Params {
		values[p] = b.Params[i]
	}
	b.Blocks = copyBlocks(f.Blocks, values)
	b.Renumber()
	return b
}

// withHeader returns f with a header and parameters of its own, and the blocks of f.
func withHeader(f *llvm.Function) *llvm.Function {
	out := *f
	out.Params = nil
	for _, p := range f.Params {
		copied := *p
		out.Params = append(out.Params, &copied)
	}
	return &out
}

// result returns the function to encode.
func (b *body) result() *llvm.Function {
	if !b.edited {
		return b.original
	}
	b.Renumber()
	return b.Function
}

// copyBlocks copies blocks, replaces operands as values says, and adds the copied instructions to values.
func copyBlocks(blocks []*llvm.Block, values map[llvm.Value]llvm.Value) []*llvm.Block {
	out := make([]*llvm.Block, len(blocks))
	for i, b := range blocks {
		out[i] = &llvm.Block{Name: b.Name, Slot: b.Slot, Pos: b.Pos}
		for _, in := range b.Instrs {
			copied := copyInstr(in)
			copied.Parent, values[in] = out[i], copied
			out[i].Instrs = append(out[i].Instrs, copied)
		}
	}
	for _, b := range out {
		for _, in := range b.Instrs {
			for i, target := range in.Blocks {
				in.Blocks[i] = out[target.Index]
			}
			for operand := range in.Operands() {
				if v, ok := values[*operand]; ok {
					*operand = v
				}
			}
		}
	}
	return out
}

func copyInstr(in *llvm.Instr) *llvm.Instr {
	out := *in
	out.Args, out.Blocks, out.Metadata, out.Debug = slices.Clone(in.Args), slices.Clone(in.Blocks), slices.Clone(in.Metadata), nil
	if in.Call != nil {
		call := *in.Call
		call.ArgAttrs, call.Bundles = slices.Clone(call.ArgAttrs), slices.Clone(call.Bundles)
		for i, bundle := range call.Bundles {
			call.Bundles[i].Args = slices.Clone(bundle.Args)
		}
		out.Call = &call
	}
	return &out
}

// replace makes the function use with wherever it used old, inside constants too.
func (b *body) replace(old, with llvm.Value) {
	b.edited = true
	for in := range b.Instrs() {
		for operand := range in.Operands() {
			*operand = substituted(*operand, old, with)
		}
	}
}

func substituted(v, old, with llvm.Value) llvm.Value {
	c, isConst := v.(*llvm.Const)
	if v == old {
		return with
	} else if !isConst || !mentions(c, old) {
		return v
	}
	out := *c
	args := &out.Args
	out.Args = slices.Clone(c.Args)
	if c.Expr != nil {
		out.Expr = copyInstr(c.Expr)
		args = &out.Expr.Args
	}
	for i, arg := range *args {
		(*args)[i] = substituted(arg, old, with)
	}
	return &out
}

// remove deletes instructions whose results have no uses left.
func (b *body) remove(dead func(*llvm.Instr) bool) {
	b.edited = true
	for _, block := range b.Blocks {
		block.Instrs = slices.DeleteFunc(block.Instrs, dead)
	}
}

// insertAfter adds an instruction behind another that is no terminator.
func insertAfter(at, in *llvm.Instr) {
	in.Parent, in.Pos = at.Parent, at.Pos
	at.Parent.Instrs = slices.Insert(at.Parent.Instrs, slices.Index(at.Parent.Instrs, at)+1, in)
}

// putGlobal gives the function a module in which g has replaced or joined the globals.
func (b *body) putGlobal(g *llvm.Global) {
	m := *b.Parent
	m.Globals = append(slices.DeleteFunc(slices.Clone(m.Globals), func(h *llvm.Global) bool { return h.Name == g.Name }), g)
	b.Parent, b.edited = &m, true
}

// fork returns a copy of b in its present state, and the copy of each of its instructions.
func (b *body) fork() (*body, map[*llvm.Instr]*llvm.Instr) {
	b.Renumber()
	out, copies := newBody(b.Function), map[*llvm.Instr]*llvm.Instr{}
	out.original, out.origins, out.isTarget, out.replays = b.original, maps.Clone(b.origins), b.isTarget, b.replays
	for i, block := range b.Blocks {
		for k, in := range block.Instrs {
			copies[in] = out.Blocks[i].Instrs[k]
		}
	}
	return out, copies
}

func poison(t *llvm.Type) *llvm.Const { return &llvm.Const{Kind: llvm.ConstPoison, Typ: t} }

func void() *llvm.Type { return llvm.BasicType(llvm.TypeVoid) }

// intrinsicCall returns a call of an intrinsic that no module need declare.
func intrinsicCall(name string, result *llvm.Type, args ...llvm.Value) *llvm.Instr {
	f := &llvm.Function{Symbol: llvm.Symbol{Name: "llvm." + name, Typ: llvm.PointerType(0)},
		Sig: &llvm.Type{Kind: llvm.TypeFunc, Elem: result}, Implicit: true}
	for i, arg := range args {
		f.Sig.Fields, f.Params = append(f.Sig.Fields, arg.Type()), append(f.Params, &llvm.Param{ID: i, Typ: arg.Type(), Parent: f})
	}
	return &llvm.Instr{Op: llvm.OpCall, Typ: result, Args: args,
		Call: &llvm.Call{Callee: f, Sig: f.Sig, ArgAttrs: make([]llvm.Attrs, len(args))}}
}

// hasAddressedBlocks reports whether constants may name the blocks of f, which a copy would not keep.
func hasAddressedBlocks(f *llvm.Function) bool {
	return slices.ContainsFunc(f.Blocks, func(b *llvm.Block) bool {
		return b.Terminator().Op == llvm.OpIndirectBr || b.Terminator().Op == llvm.OpCallBr
	})
}
