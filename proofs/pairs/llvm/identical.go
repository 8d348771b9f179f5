package llvm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/pairs/llvm/internal/interproc"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// identical reports whether two functions are the same but for the names of
// their values and their debug information, in modules that agree on what they name.
func identical(f, g *llvm.Function) bool { return identicalBut(f, g) }

// identicalButCaptures also lets definitions differ in what they say they capture, which each one's own check covers.
func identicalButCaptures(f, g *llvm.Function) bool {
	return identicalBut(f, g, llvm.AttrNoCapture, llvm.AttrCaptures)
}

func identicalBut(f, g *llvm.Function, ignored ...llvm.AttrKind) bool {
	c := likenessIn(g)
	c.ignored = ignored
	return c.functions(f, g)
}

func (c *likeness) functions(f, g *llvm.Function) bool {
	if f.NumValues != g.NumValues || len(f.Blocks) != len(g.Blocks) || f.Parent.Layout.Text != g.Parent.Layout.Text {
		return false
	}
	c.subjects = [2]*llvm.Function{f, g}
	return c.header(f, g) && slices.EqualFunc(f.Blocks, g.Blocks, func(x, y *llvm.Block) bool {
		return slices.EqualFunc(x.Instrs, y.Instrs, c.instr)
	})
}

// likeness remembers the pairs that are taken to be equal while they are compared.
type likeness struct {
	ignored  []llvm.AttrKind // on the parameters of definitions
	symbols  map[[2]llvm.Value]bool
	nodes    map[*llvm.Metadata]*llvm.Metadata
	subjects [2]*llvm.Function // the two functions, if they are compared whole
	user     *llvm.Function    // the target whose operands are compared, if there is one
	// allowsRivals makes merged skip hasRival, which is how that finds the rivals.
	allowsRivals bool
}

func newLikeness() *likeness { return likenessIn(nil) }

func likenessIn(user *llvm.Function) *likeness {
	return &likeness{symbols: map[[2]llvm.Value]bool{}, nodes: map[*llvm.Metadata]*llvm.Metadata{}, user: user}
}

func (c *likeness) header(f, g *llvm.Function) bool {
	return f.Sig.Equal(g.Sig) && f.CallConv == g.CallConv && f.GC == g.GC &&
		sameAttrs(f.Attrs, g.Attrs) && sameAttrs(f.RetAttrs, g.RetAttrs) &&
		slices.EqualFunc(f.Params, g.Params, c.param) &&
		c.value(f.Personality, g.Personality) && c.value(f.Prologue, g.Prologue) && c.value(f.Prefix, g.Prefix)
}

func (c *likeness) param(p, q *llvm.Param) bool {
	return sameAttrs(p.Attrs, q.Attrs) ||
		c.isChecked(p.Parent) && c.isChecked(q.Parent) && sameAttrs(p.Attrs.Without(c.ignored...), q.Attrs.Without(c.ignored...))
}

// isChecked reports whether a function's own check covers what its attributes say to the function that is compared.
func (c *likeness) isChecked(f *llvm.Function) bool {
	return f.HasExactDefinition() || slices.Contains(c.subjects[:], f)
}

// sameAttrs compares two lists of attributes. Their order matters only among those of one kind and key.
func sameAttrs(x, y llvm.Attrs) bool {
	if len(x) != len(y) {
		return false
	}
	sorted := func(attrs llvm.Attrs) llvm.Attrs {
		return slices.SortedStableFunc(slices.Values(attrs), func(a, b llvm.Attr) int {
			return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key))
		})
	}
	return slices.EqualFunc(x, y, llvm.Attr.Equal) || slices.EqualFunc(sorted(x), sorted(y), llvm.Attr.Equal)
}

func (c *likeness) instr(x, y *llvm.Instr) bool {
	return x.ID == y.ID && sameOperation(x, y) &&
		slices.EqualFunc(x.Blocks, y.Blocks, func(a, b *llvm.Block) bool {
			return a.Index == b.Index && (!jumpsToLabel(x) || sameLabel(a, b))
		}) &&
		slices.EqualFunc(x.Args, y.Args, c.value) && (x.Call == nil || c.callOperands(x.Call, y.Call)) &&
		slices.EqualFunc(x.Metadata, y.Metadata, func(a, b llvm.Attachment) bool {
			return a.Kind == b.Kind && (a.Kind == "dbg" || a.Kind == "DIAssignID" || c.node(a.Node, b.Node))
		})
}

// sameOperation compares two instructions but for their operands, successors and metadata.
func sameOperation(x, y *llvm.Instr) bool {
	return x.Op == y.Op && x.Pred == y.Pred && x.RMW == y.RMW && x.Ordering == y.Ordering && x.FailureOrdering == y.FailureOrdering &&
		x.Flags == y.Flags && x.Align == y.Align && x.SyncScope == y.SyncScope && x.InRange == nil && y.InRange == nil &&
		x.Typ.Equal(y.Typ) && x.ElemType.Equal(y.ElemType) && slices.Equal(x.Indices, y.Indices) &&
		(x.Call == nil || sameCall(x.Call, y.Call))
}

func sameCall(x, y *llvm.Call) bool {
	return x.Sig.Equal(y.Sig) && x.CallConv == y.CallConv && x.ForwardsAll == y.ForwardsAll &&
		sameAttrs(x.Attrs, y.Attrs) && sameAttrs(x.RetAttrs, y.RetAttrs) && slices.EqualFunc(x.ArgAttrs, y.ArgAttrs, sameAttrs) &&
		slices.EqualFunc(x.Bundles, y.Bundles, func(a, b llvm.Bundle) bool { return a.Tag == b.Tag && len(a.Args) == len(b.Args) })
}

func (c *likeness) callOperands(x, y *llvm.Call) bool {
	return c.value(x.Callee, y.Callee) &&
		slices.EqualFunc(x.Bundles, y.Bundles, func(a, b llvm.Bundle) bool { return slices.EqualFunc(a.Args, b.Args, c.value) })
}

func (c *likeness) value(v, w llvm.Value) bool {
	if v == nil || w == nil {
		return v == w
	}
	if !v.Type().Equal(w.Type()) {
		return false
	}
	switch x := v.(type) {
	case *llvm.Instr:
		y, ok := w.(*llvm.Instr)
		return ok && x.ID == y.ID
	case *llvm.Param:
		y, ok := w.(*llvm.Param)
		return ok && x.ID == y.ID
	case *llvm.Metadata:
		y, ok := w.(*llvm.Metadata)
		return ok && c.node(x, y)
	case *llvm.InlineAsm:
		return v.Ref() == w.Ref()
	case *llvm.Const:
		y, ok := w.(*llvm.Const)
		return ok && x.Kind == y.Kind && x.Str == y.Str && (x.Int == nil || x.Int.Cmp(y.Int) == 0) &&
			slices.EqualFunc(x.Args, y.Args, c.value) &&
			(x.Block == nil || sameLabel(x.Block, y.Block)) && (x.Expr == nil || c.instr(x.Expr, y.Expr))
	}
	return c.symbol(v, w)
}

func (c *likeness) symbol(v, w llvm.Value) bool {
	if v == w || c.symbols[[2]llvm.Value{v, w}] {
		return true
	}
	c.symbols[[2]llvm.Value{v, w}] = true
	if c.mergedSymbol(v, w) {
		return true
	}
	if exec.SymbolOf(w) == nil || exec.SymbolOf(v).Name != exec.SymbolOf(w).Name || !sameGlobal(v, w) ||
		exec.ShapeOf(v) != exec.ShapeOf(w) || losesAddress(v, w, c.user) {
		return false
	}
	if g, ok := v.(*llvm.Global); ok {
		return !g.Constant && g.Kind == llvm.GlobalVariable || c.value(g.Init, w.(*llvm.Global).Init)
	}
	f, g := v.(*llvm.Function), w.(*llvm.Function)
	return interproc.SameProvider(f, g) && c.header(f, g)
}

// node also demands that distinct nodes correspond one to one.
func (c *likeness) node(x, y *llvm.Metadata) bool {
	if x == nil || y == nil || x.Kind != y.Kind || exec.HasIdentity(x) != exec.HasIdentity(y) || x.Str != y.Str {
		return x == y
	}
	if seen := c.nodes[x]; seen != nil && (seen == y || exec.HasIdentity(x)) {
		return seen == y
	}
	if exec.HasIdentity(x) && slices.Contains(slices.Collect(maps.Values(c.nodes)), y) {
		return false
	}
	c.nodes[x] = y
	if isLabelled(x) && isLabelled(y) {
		return slices.EqualFunc(x.Elems[:len(x.Elems)-1], y.Elems[:len(y.Elems)-1], c.node)
	}
	return x.Kind == llvm.MetadataSpecial || c.value(x.Value, y.Value) && slices.EqualFunc(x.Elems, y.Elems, c.node)
}

// isLabelled reports whether a node is known by itself and ends in a string that only describes it, as an alias scope or its domain may.
func isLabelled(md *llvm.Metadata) bool {
	n := len(md.Elems)
	return (n == 2 || n == 3) && md.Elems[0] == md && md.Elems[n-1] != nil && md.Elems[n-1].Kind == llvm.MetadataString
}

// sameValue reports whether a constant of the source is one of the target, in modules that agree on what it names.
func sameValue(v, w llvm.Value) bool { return newLikeness().value(v, w) }

// sameLabel pairs labels by name, as everything must, since other functions and the initialisers of globals hold their addresses too.
func sameLabel(x, y *llvm.Block) bool { return x.Ref() == y.Ref() }

func jumpsToLabel(in *llvm.Instr) bool { return in.Op == llvm.OpIndirectBr || in.Op == llvm.OpCallBr }
