package llvm

import (
	"fmt"
	"slices"
)

// Clone returns a copy of m that can be edited without changing m. The two share
// only what is immutable: types, attribute lists, comdats, plain constants and the layout.
func (m *Module) Clone() *Module {
	out := *m
	c := newCloner(&out)
	out.Asm, out.Types, out.Comdats = slices.Clone(m.Asm), slices.Clone(m.Types), slices.Clone(m.Comdats)
	// Everything that can be named gets its copy first, since references run in cycles.
	out.Metadata = mapped(m.Metadata, func(md *Metadata) *Metadata { return remember(c.nodes, md, &Metadata{}) })
	out.Globals = mapped(m.Globals, func(g *Global) *Global {
		copied := *g
		c.values[g] = &copied
		return &copied
	})
	out.Funcs = mapped(m.Funcs, func(f *Function) *Function {
		copied := &Function{}
		c.values[f] = copied
		for _, b := range f.Blocks {
			c.blocks[b] = &Block{}
		}
		return copied
	})
	for i, md := range m.Metadata {
		*out.Metadata[i] = c.nodeBody(md)
	}
	for _, g := range out.Globals {
		g.Symbol, g.Init = c.symbol(g.Symbol), c.value(g.Init)
	}
	for i, f := range m.Funcs {
		c.function(out.Funcs[i], f)()
	}
	out.NamedMetadata = mapped(m.NamedMetadata, func(n NamedMetadata) NamedMetadata {
		return NamedMetadata{n.Name, mapped(n.Nodes, c.metadata)}
	})
	return &out
}

// Restore makes f a copy of old, body and attributes, where one of their modules
// is an edited Clone of the other. Globals are matched by name and metadata by
// number. If one is missing from the module of f, Restore fails and changes nothing.
func (f *Function) Restore(old *Function) error {
	c := newCloner(f.Parent)
	c.values[old] = f
	// Reusing the blocks keeps the blockaddress constants outside f right.
	current := blocksByLabel(f)
	for _, b := range old.Blocks {
		c.blocks[b] = current[b.key()]
		if c.blocks[b] == nil {
			c.blocks[b] = &Block{}
		}
	}
	commit := c.function(f, old)
	if c.missing != "" {
		return fmt.Errorf("cannot restore %s: the module no longer has %s", old.Ref(), c.missing)
	}
	commit()
	return nil
}

// cloner copies parts of one module into another.
type cloner struct {
	into     *Module
	values   map[Value]Value
	blocks   map[*Block]*Block
	nodes    map[*Metadata]*Metadata
	numbered map[int]*Metadata // the nodes of into, once they are needed
	missing  string            // something that into lacks
}

func newCloner(into *Module) *cloner {
	return &cloner{into: into, values: map[Value]Value{}, blocks: map[*Block]*Block{}, nodes: map[*Metadata]*Metadata{}}
}

func mapped[T any](list []T, f func(T) T) []T {
	out := slices.Clone(list)
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

func remember[T comparable](copies map[T]T, original, copied T) T {
	copies[original] = copied
	return copied
}

func (c *cloner) symbol(s Symbol) Symbol {
	s.Parent, s.Metadata = c.into, c.attachments(s.Metadata)
	return s
}

// function prepares a copy of f, and returns the step that writes it to dst and its blocks.
func (c *cloner) function(dst, f *Function) (commit func()) {
	out := *f
	out.Symbol, out.Blocks = c.symbol(f.Symbol), mapped(f.Blocks, c.block)
	out.Params = mapped(f.Params, func(param *Param) *Param {
		copied := *param
		copied.Parent, c.values[param] = dst, &copied
		return &copied
	})
	for _, k := range out.constants() {
		*k.value = c.value(*k.value)
	}
	blocks := make([]Block, len(f.Blocks))
	for i, b := range f.Blocks {
		blocks[i] = *b
		blocks[i].Parent = dst
		blocks[i].Instrs = mapped(b.Instrs, func(in *Instr) *Instr {
			copied := *in
			copied.Parent, c.values[in] = out.Blocks[i], &copied
			return &copied
		})
	}
	for _, b := range blocks {
		for _, in := range b.Instrs {
			c.relink(in)
		}
	}
	return func() {
		for i, b := range out.Blocks {
			*b = blocks[i]
		}
		*dst = out
	}
}

// relink gives a shallow copy of an instruction lists of its own, which name the copies.
func (c *cloner) relink(in *Instr) {
	in.Args, in.Blocks, in.Indices = mapped(in.Args, c.value), mapped(in.Blocks, c.block), slices.Clone(in.Indices)
	in.Metadata = c.attachments(in.Metadata)
	in.Debug = mapped(in.Debug, func(r DebugRecord) DebugRecord { return DebugRecord{r.kind, mapped(r.args, c.metadata)} })
	if in.Call != nil {
		call := *in.Call
		call.Callee, call.ArgAttrs = c.value(call.Callee), slices.Clone(call.ArgAttrs)
		call.Bundles = mapped(call.Bundles, func(b Bundle) Bundle { return Bundle{b.Tag, mapped(b.Args, c.value)} })
		in.Call = &call
	}
}

func (c *cloner) block(b *Block) *Block {
	if copied := c.blocks[b]; copied != nil {
		return copied
	}
	if f := c.into.Func(b.Parent.Name); f != nil {
		if i := slices.IndexFunc(f.Blocks, func(other *Block) bool { return other.key() == b.key() }); i >= 0 {
			return f.Blocks[i]
		}
	}
	c.missing = b.Ref()
	return b
}

func (c *cloner) value(v Value) Value {
	if copied := c.values[v]; copied != nil {
		return copied
	}
	switch v := v.(type) {
	case *Const:
		return c.constant(v)
	case *Metadata:
		return c.metadata(v)
	case *Global:
		if g := c.into.Global(v.Name); g != nil {
			return g
		}
		c.missing = v.Ref()
	case *Function:
		if f := c.callee(v); f != nil {
			return f
		}
		c.missing = v.Ref()
	}
	return v
}

// callee finds the function that stands for f. Undeclared intrinsics may share a name.
func (c *cloner) callee(f *Function) *Function {
	if !f.Implicit {
		return c.into.Func(f.Name)
	}
	for _, other := range c.into.Funcs {
		if other.Name == f.Name && other.Sig.Equal(f.Sig) {
			return other
		}
	}
	return nil
}

func (c *cloner) constant(k *Const) *Const {
	if k.Args == nil && k.Expr == nil {
		return k
	}
	out := *k
	out.Args = mapped(k.Args, c.value)
	if k.Block != nil {
		out.Block = c.block(k.Block)
	}
	if k.Expr != nil {
		e := *k.Expr
		c.relink(&e)
		out.Expr = &e
	}
	return &out
}

func (c *cloner) attachments(as Attachments) Attachments {
	return mapped(as, func(a Attachment) Attachment { return Attachment{a.Kind, c.metadata(a.Node)} })
}

func (c *cloner) metadata(md *Metadata) *Metadata {
	switch {
	case md == nil || c.nodes[md] != nil:
		return c.nodes[md]
	case md.ID < 0:
		out := c.nodeBody(md)
		return &out
	case c.numbered == nil:
		c.numbered = make(map[int]*Metadata, len(c.into.Metadata))
		for _, node := range c.into.Metadata {
			c.numbered[node.ID] = node
		}
	}
	if c.numbered[md.ID] == nil {
		c.missing = md.Ref()
	}
	return c.numbered[md.ID]
}

func (c *cloner) nodeBody(md *Metadata) Metadata {
	out := *md
	out.Value, out.Elems = c.value(md.Value), mapped(md.Elems, c.metadata)
	out.fields = mapped(md.fields, func(f metadataField) metadataField { return metadataField{f.name, f.text, c.metadata(f.node)} })
	return out
}
