package llvm

import (
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
)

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
