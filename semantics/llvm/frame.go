package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
)

// frame is a function, with the facts about its text that a run looks up.
type frame struct {
	fn        *llvm.Function
	layout    *llvm.DataLayout
	graph     *ir.Graph
	loops     *ir.Loops
	contents  contents
	userLists map[llvm.Value][]*llvm.Instr
}

// newFrame analyses the control flow of a function.
func newFrame(f *llvm.Function) *frame {
	g := f.Graph()
	return &frame{fn: f, layout: f.Parent.Layout, graph: g, loops: g.Loops(), contents: contentsOf(f)}
}

// contents says which kinds of instruction a function has. It is gathered once, since the meaning of
// one instruction often depends on whether another kind occurs anywhere.
type contents struct {
	ops            map[llvm.Op]int // how many instructions have each opcode
	callsFunctions bool            // some call is not of an intrinsic
	loadsUnordered bool
}

func contentsOf(f *llvm.Function) contents {
	c := contents{ops: map[llvm.Op]int{}}
	for in := range f.Instrs() {
		c.ops[in.Op]++
		c.callsFunctions = c.callsFunctions || in.Call != nil && callsite.Intrinsic(in) == ""
		c.loadsUnordered = c.loadsUnordered || in.Op == llvm.OpLoad && in.Ordering == llvm.Unordered
	}
	return c
}

func (c contents) has(op llvm.Op) bool { return c.ops[op] > 0 }

// users lists the instructions that use each value of the frame's function.
func (f *frame) users(v *llvm.Instr) []*llvm.Instr {
	if f.userLists == nil {
		f.userLists = f.fn.Users()
	}
	return f.userLists[v]
}

// anyUse reports whether a test holds for a use of a pointer or of one derived from it.
func (f *frame) anyUse(root *llvm.Instr, test func(user, used *llvm.Instr) bool) bool {
	seen := map[*llvm.Instr]bool{root: true}
	for work := []*llvm.Instr{root}; len(work) > 0; work = work[1:] {
		for _, user := range f.users(work[0]) {
			if test(user, work[0]) {
				return true
			}
			if derivesPointer(user) && !seen[user] {
				seen[user], work = true, append(work, user)
			}
		}
	}
	return false
}

func derivesPointer(in *llvm.Instr) bool {
	return in.Op == llvm.OpGetElementPtr || in.Op == llvm.OpBitCast || in.Op == llvm.OpPhi || in.Op == llvm.OpSelect
}

// observed reports whether anything may depend on the address of an allocation.
func (f *frame) observed(allocation *llvm.Instr) bool {
	return allocation.Op != llvm.OpAlloca || f.anyUse(allocation, func(user, used *llvm.Instr) bool {
		switch user.Op {
		case llvm.OpLoad:
			return false
		case llvm.OpStore:
			return user.Args[0] == llvm.Value(used)
		case llvm.OpGetElementPtr:
			return !user.Flags.Has(llvm.InBounds) && user.Flags&(llvm.NUW|llvm.NUSW) != 0
		}
		return !derivesPointer(user) && !user.Traits().HasAny(llvm.Lifetime) && !user.Traits().IsBasicTransfer()
	})
}

// vscaleRange returns the limits that f puts on vscale.
func vscaleRange(f *llvm.Function) (least, most uint64) {
	least, most = 1, 1<<32-1
	if a := f.Attrs.Get(llvm.AttrVScaleRange); a != nil {
		if least = max(a.Int, 1); !a.HasInt2 {
			most = least
		} else if a.Int2 != 0 {
			most = max(a.Int2, least)
		}
	}
	return least, most
}

func hasLoop(f *llvm.Function) bool { return len(f.Blocks) > 1 && len(f.Graph().Headers()) > 0 }

// unit is a block, or a whole inner loop.
type unit struct {
	block int
	loop  *ir.Loop
	body  []unit
}

// units orders the blocks and outermost inner loops of l, or of the function
// if l is nil, so that every edge but a back edge of l goes forward.
func (f *frame) units(l *ir.Loop) []unit {
	var order []unit
	seen := map[int]bool{}
	var visit func(b int)
	visit = func(b int) {
		u, blocks := unit{block: b}, []int{b}
		for in := f.loops.Of(b); in != l; in = in.Parent {
			u, blocks = unit{block: in.Header, loop: in}, in.Blocks
		}
		if seen[u.block] {
			return
		}
		seen[u.block] = true
		for _, from := range slices.Backward(blocks) {
			for _, to := range slices.Backward(f.graph.Succs(from)) {
				if l == nil || f.loops.Contains(l, to) {
					visit(to)
				}
			}
		}
		if u.loop != nil {
			u.body = f.units(u.loop)
		}
		order = append(order, u)
	}
	if l == nil {
		visit(0)
	} else {
		visit(l.Header)
	}
	slices.Reverse(order)
	return order
}

func (f *frame) latches(l *ir.Loop) []*llvm.Block {
	var latches []*llvm.Block
	for _, from := range f.graph.Preds(l.Header) {
		if f.loops.Contains(l, from) {
			latches = append(latches, f.fn.Blocks[from])
		}
	}
	return latches
}

// reducible reports whether a loop can be entered only through its header.
func (f *frame) reducible(l *ir.Loop) bool {
	return !slices.ContainsFunc(l.Blocks, func(b int) bool { return !f.graph.Dominates(l.Header, b) })
}
