package llvm

import (
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// Frame is a function, with the facts about its text that a run looks up.
type Frame struct {
	Fn        *llvm.Function
	Layout    *llvm.DataLayout
	Graph     *ir.Graph
	Loops     *ir.Loops
	Contents  Contents
	userLists map[llvm.Value][]*llvm.Instr
}

// NewFrame analyses the control flow of a function.
func NewFrame(f *llvm.Function) *Frame {
	g := f.Graph()
	return &Frame{Fn: f, Layout: f.Parent.Layout, Graph: g, Loops: g.Loops(), Contents: contentsOf(f)}
}

// Contents says which kinds of instruction a function has. It is gathered once, since the meaning of
// one instruction often depends on whether another kind occurs anywhere.
type Contents struct {
	Ops            map[llvm.Op]int // how many instructions have each opcode
	callsFunctions bool            // some call is not of an intrinsic
	StartsList     bool            // it calls llvm.va_start
	loadsUnordered bool
	byteCopies     int // calls of llvm.memcpy or llvm.memmove for one byte
}

func contentsOf(f *llvm.Function) Contents {
	c := Contents{Ops: map[llvm.Op]int{}}
	for in := range f.Instrs() {
		c.Ops[in.Op]++
		c.callsFunctions = c.callsFunctions || in.Call != nil && callsite.Intrinsic(in) == ""
		c.StartsList = c.StartsList || callsite.Intrinsic(in) == "va_start"
		c.loadsUnordered = c.loadsUnordered || in.Op == llvm.OpLoad && in.Ordering == llvm.Unordered
		if in.Traits().IsNonAtomicTransfer() && in.Args[1].Type().IsPointer() {
			if n, ok := in.Args[2].(*llvm.Const); ok && n.Kind == llvm.ConstInt && n.Int.BitLen() == 1 {
				c.byteCopies++
			}
		}
	}
	return c
}

// Has reports whether some instruction has an opcode.
func (c Contents) Has(op llvm.Op) bool { return c.Ops[op] > 0 }

// Users lists the instructions that use each value of the frame's function.
func (f *Frame) Users(v *llvm.Instr) []*llvm.Instr {
	if f.userLists == nil {
		f.userLists = f.Fn.Users()
	}
	return f.userLists[v]
}

// AnyUse reports whether a test holds for a use of a pointer or of one derived from it.
func (f *Frame) AnyUse(root *llvm.Instr, test func(user, used *llvm.Instr) bool) bool {
	seen := map[*llvm.Instr]bool{root: true}
	for work := []*llvm.Instr{root}; len(work) > 0; work = work[1:] {
		for _, user := range f.Users(work[0]) {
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

// Observed reports whether anything may depend on the address of an allocation.
func (f *Frame) Observed(allocation *llvm.Instr) bool {
	return allocation.Op != llvm.OpAlloca || f.AnyUse(allocation, func(user, used *llvm.Instr) bool {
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

// VScaleRange returns the limits that f puts on vscale.
func VScaleRange(f *llvm.Function) (least, most uint64) {
	least, most = 1, 1<<32-1
	if a := f.Attrs.Get(llvm.AttrVScaleRange); a != nil {
		least = max(a.Int, 1)
		if !a.HasInt2 {
			most = least
		} else if a.Int2 != 0 {
			most = max(a.Int2, least)
		}
	}
	return least, most
}

// HasLoop reports whether the control-flow graph has a cycle.
func HasLoop(f *llvm.Function) bool { return len(f.Blocks) > 1 && len(f.Graph().Headers()) > 0 }

// Unit is a block, or a whole inner loop.
type Unit struct {
	Block int
	Loop  *ir.Loop
	Body  []Unit
}

// Units orders the blocks and outermost inner loops of l, or of the function
// if l is nil, so that every edge but a back edge of l goes forward.
func (f *Frame) Units(l *ir.Loop) []Unit {
	var order []Unit
	seen := map[int]bool{}
	var visit func(b int)
	visit = func(b int) {
		u, blocks := Unit{Block: b}, []int{b}
		for in := f.Loops.Of(b); in != l; in = in.Parent {
			u, blocks = Unit{Block: in.Header, Loop: in}, in.Blocks
		}
		if seen[u.Block] {
			return
		}
		seen[u.Block] = true
		for _, from := range slices.Backward(blocks) {
			for _, to := range slices.Backward(f.Graph.Succs(from)) {
				if l == nil || f.Loops.Contains(l, to) {
					visit(to)
				}
			}
		}
		if u.Loop != nil {
			u.Body = f.Units(u.Loop)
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

// Latches lists the blocks of a loop that branch to its header.
func (f *Frame) Latches(l *ir.Loop) []*llvm.Block {
	var latches []*llvm.Block
	for _, from := range f.Graph.Preds(l.Header) {
		if f.Loops.Contains(l, from) {
			latches = append(latches, f.Fn.Blocks[from])
		}
	}
	return latches
}

// Reducible reports whether a loop can be entered only through its header.
func (f *Frame) Reducible(l *ir.Loop) bool {
	return lists.All(l.Blocks, func(b int) bool { return f.Graph.Dominates(l.Header, b) })
}
