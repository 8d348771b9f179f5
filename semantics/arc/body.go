package arc

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
)

// body is a function and what its control flow implies.
type body struct {
	*sil.Function
	graph            *ir.Graph
	rank             []int  // of each block in reverse postorder
	header           []bool // a loop passes the block
	exits            []bool // a path from the block leaves the function
	traps            []bool // every path from the block ends in unreachable, and none loops
	lexical          []sil.Value
	copiesUndeclared bool // it copies a value with a part whose type the file does not declare
	namesSelf        bool // it has the dynamic type of its self argument, which substitution does not replace
	frees            bool // it deallocates an object, as a deinitializer does its guaranteed self

	loops        *ir.Loops
	live, needed *liveness
	uses         [][]sil.Operand
}

func newBody(f *sil.Function) *body {
	n := len(f.Blocks)
	b := &body{Function: f, graph: f.Graph(), rank: make([]int, n), header: make([]bool, n), exits: make([]bool, n)}
	for i, block := range b.graph.Order() {
		b.rank[block] = i
	}
	for _, block := range b.graph.Headers() {
		b.header[block] = true
	}
	for _, block := range f.Blocks {
		if block.Terminator().Op.IsExit() {
			b.markExit(block.Index)
		}
	}
	b.traps = make([]bool, n)
	for _, i := range slices.Backward(b.graph.Order()) {
		b.traps[i] = !b.exits[i] && lists.All(b.graph.Succs(i), func(next int) bool { return b.traps[next] })
	}
	for in := range f.Instrs {
		b.copiesUndeclared = b.copiesUndeclared || in.Copies() && f.HasUndeclaredPart(f.TypeOf(in.Args[0]).Object())
		b.namesSelf = b.namesSelf || slices.ContainsFunc(in.Types, isDynamicSelf) || slices.ContainsFunc(in.Subs, isDynamicSelf)
		b.frees = b.frees || in.Op == sil.OpDeallocRef || in.Op == sil.OpDeallocPartialRef || in.Op == sil.OpDeallocBox
		if (in.Op == sil.OpMoveValue || in.Op == sil.OpBeginBorrow) && in.Has("lexical") {
			b.lexical = append(b.lexical, in.Results[0])
		}
	}
	return b
}

func isDynamicSelf(t *sil.Type) bool { return strings.Contains(t.String(), "@dynamic_self") }

func (b *body) markExit(block int) {
	if !b.exits[block] {
		b.exits[block] = true
		for _, p := range b.graph.Preds(block) {
			b.markExit(p)
		}
	}
}

// depth returns how many loops a block is in.
func (b *body) depth(block *sil.Block) int {
	if b.loops == nil {
		b.loops = b.graph.Loops()
	}
	if l := b.loops.Of(block.Index); l != nil {
		return l.Depth
	}
	return 0
}

// isLexicalArgument reports whether an owned argument must live to its last use.
func (b *body) isLexicalArgument(v sil.Value) bool {
	attrs := b.Values[v].Attrs
	return attrs.Has("@_lexical") || !attrs.Has("@_eagerMove") && !b.IsEagerMove(b.TypeOf(v).Object())
}

// withForwarded adds to some values those that take over their ownership: casts, aggregates, parts and block arguments.
func (b *body) withForwarded(values []sil.Value) []sil.Value {
	for i := 0; i < len(values); i++ {
		for _, use := range b.usesOf(values[i]) {
			var next []sil.Value
			if phi, ok := use.Phi(); ok {
				next = append(next, phi)
			} else if op := use.Instr.Op; use.Forwards() || op == sil.OpMoveValue || op == sil.OpEndInitLetRef || op == sil.OpBorrowed && use.Index == 0 {
				next = append(next, use.Instr.Results...)
				for _, t := range use.Instr.Targets {
					next = append(next, t.Block.Args...)
				}
			}
			for _, v := range next {
				if !slices.Contains(values, v) {
					values = append(values, v)
				}
			}
		}
	}
	return values
}

func (b *body) usesOf(v sil.Value) []sil.Operand {
	if b.uses == nil {
		b.uses = b.Uses()
	}
	return b.uses[v]
}

// forwards reports whether an instruction's result is its first operand under another name.
func forwards(op sil.Op) bool {
	switch op {
	case sil.OpCopyValue, sil.OpExplicitCopyValue, sil.OpMoveValue, sil.OpBeginBorrow, sil.OpBorrowed,
		sil.OpConvertFunction, sil.OpMarkDependence, sil.OpConvertEscapeToNoescape, sil.OpThinToThickFunction,
		sil.OpUncheckedOwnershipConversion, sil.OpMarkUnresolvedNonCopyableValue:
		return true
	}
	return false
}

// unforwarded returns the value that v is another name for, looking through copies and conversions.
func unforwarded(f *sil.Function, v sil.Value) sil.Value {
	for range f.Values {
		def := f.Def(v)
		if def == nil || !forwards(def.Op) {
			break
		}
		v = def.Args[0]
	}
	return v
}

// origin returns the instruction that made v, looking through copies and conversions.
func origin(f *sil.Function, v sil.Value) *sil.Instr { return f.Def(unforwarded(f, v)) }

// calleeName returns the function that a call or a closure names, or "".
func calleeName(f *sil.Function, in *sil.Instr) string {
	if def := origin(f, in.Args[0]); def != nil && def.Op == sil.OpFunctionRef {
		return def.Symbol
	}
	return ""
}
