package llvm

import "strconv"

func (p *printer) module(m *Module) {
	p.numberSymbols(m)
	p.header(m)
	paragraph(p, m.Types, p.typeDef)
	paragraph(p, m.Comdats, func(c *Comdat) {
		p.name("$", c.Name)
		p.put(" = comdat ", c.Selection)
	})
	paragraph(p, m.Globals, p.globalDef)
	for _, f := range m.Funcs {
		if !f.Implicit {
			p.putIf(p.Len() > 0, "\n")
			p.function(f)
		}
	}
	paragraph(p, p.order, func(text string) { p.put("attributes #", strconv.Itoa(p.groups[text]), " = {", text, " }") })
	paragraph(p, m.NamedMetadata, func(n NamedMetadata) {
		p.metadataName(n.Name)
		p.put(" = !{")
		commas(p, n.Nodes, p.metadata)
		p.put("}")
	})
	paragraph(p, m.Metadata, func(md *Metadata) {
		p.metadata(md)
		p.put(" = ")
		p.metadataBody(md)
	})
	paragraph(p, m.Summary, func(entry string) { p.put(entry) })
}

// paragraph writes a line for each item, after an empty one.
func paragraph[T any](p *printer, items []T, write func(T)) {
	p.putIf(len(items) > 0 && p.Len() > 0, "\n")
	for _, item := range items {
		write(item)
		p.put("\n")
	}
}

func (p *printer) numberSymbols(m *Module) {
	assign := func(s *Symbol) {
		if s.Numbered {
			p.global[s] = len(p.global)
		}
	}
	for _, g := range m.Globals {
		assign(&g.Symbol)
	}
	for _, f := range m.Funcs {
		assign(&f.Symbol)
	}
}

func (p *printer) header(m *Module) {
	line := func(start, text string) {
		p.option(start, text)
		p.putIf(text != "", "\n")
	}
	line("source_filename = ", m.SourceFilename)
	line("target datalayout = ", m.Layout.Text)
	line("target triple = ", m.Triple)
	paragraph(p, m.Asm, func(text string) {
		p.put("module asm ")
		p.quoted(text)
	})
}

func (p *printer) typeDef(t *Type) {
	p.typ(t)
	p.put(" = type ")
	if t.Opaque {
		p.put("opaque")
	} else {
		braces(p, t.Packed, t.Fields, p.typ)
	}
}

func (p *printer) linkage(s *Symbol) {
	p.putIf(s.Linkage != LinkExternal, " ", s.Linkage.String())
	p.putIf(s.DSOLocal, " dso_local")
	p.word(s.Visibility)
	p.word(s.DLLStorage)
}

// placement writes the section, partition, comdat and alignment of a symbol.
func (p *printer) placement(separator string, s *Symbol) {
	p.option(separator+"section ", s.Section)
	p.option(separator+"partition ", s.Partition)
	if s.Comdat != nil {
		p.put(separator, "comdat")
		if s.Numbered || s.Comdat.Name != s.Name {
			p.name("($", s.Comdat.Name)
			p.put(")")
		}
	}
	p.putIf(s.Align != 0, separator, "align ", decimal(s.Align))
}

func (p *printer) globalDef(g *Global) {
	p.value(g)
	p.put(" =")
	p.putIf(g.Init == nil && g.Linkage == LinkExternal, " external")
	p.linkage(&g.Symbol)
	p.putIf(g.ThreadLocal, " thread_local")
	p.putIf(g.TLSModel != "", "(", g.TLSModel, ")")
	p.word(unnamedAddrNames[g.UnnamedAddr])
	if g.Kind == GlobalVariable {
		p.variable(g)
	} else {
		p.putIf(g.Kind == GlobalAlias, " alias ")
		p.putIf(g.Kind == GlobalIFunc, " ifunc ")
		p.typ(g.ValueType)
		p.put(", ")
		if c, ok := g.Init.(*Const); ok && c.Kind == ConstExpr && startsAliasee(c.Expr.Op) {
			p.value(c)
		} else {
			p.operand(g.Init)
		}
	}
	p.placement(", ", &g.Symbol)
	p.option(", code_model ", g.CodeModel)
	for _, s := range g.Sanitizers {
		p.put(", ", s)
	}
	p.attachments(", ", g.Metadata)
	p.funcAttrs(g.Attrs)
}

// startsAliasee reports whether an aliasee that is such an expression is written without its type.
func startsAliasee(op Op) bool {
	return op == OpBitCast || op == OpGetElementPtr || op == OpAddrSpaceCast || op == OpIntToPtr
}

func (p *printer) variable(g *Global) {
	p.addrSpace(g.Typ.AddrSpace)
	p.putIf(g.ExternallyInitialized, " externally_initialized")
	p.putIf(g.Constant, " constant ")
	p.putIf(!g.Constant, " global ")
	p.typ(g.ValueType)
	if g.Init != nil {
		p.put(" ")
		p.value(g.Init)
	}
}

func (p *printer) function(f *Function) {
	p.number(f)
	if f.IsDeclaration() {
		p.put("declare")
		p.attachments(" ", f.Metadata)
		p.signature(f)
		p.put("\n")
		return
	}
	p.put("define")
	p.signature(f)
	p.attachments(" ", f.Metadata)
	p.put(" {\n")
	for i, b := range f.Blocks {
		p.putIf(i > 0, "\n")
		if i > 0 || b.Name != "" {
			p.local("", b.Name, &b.Slot)
			p.put(":\n")
		}
		for _, in := range b.Instrs {
			p.statement(in)
		}
	}
	p.put("}\n")
}

func (p *printer) signature(f *Function) {
	p.linkage(&f.Symbol)
	p.word(string(f.CallConv))
	p.attrs(f.RetAttrs)
	p.put(" ")
	p.typ(f.Sig.Elem)
	p.put(" ")
	p.value(f)
	p.put("(")
	commas(p, f.Params, func(param *Param) {
		p.typ(param.Typ)
		p.attrs(param.Attrs)
		if !f.IsDeclaration() || param.Name != "" {
			p.put(" ")
			p.value(param)
		}
	})
	p.ellipsis(f.Sig.Variadic, len(f.Params))
	p.put(")")
	p.word(unnamedAddrNames[f.UnnamedAddr])
	p.codeAddrSpace(f.Typ.AddrSpace, f.Parent)
	p.funcAttrs(f.Attrs)
	p.placement(" ", &f.Symbol)
	p.option(" gc ", f.GC)
	for _, c := range f.constants() {
		if *c.value != nil {
			p.put(" ", c.keyword, " ")
			p.operand(*c.value)
		}
	}
}

func (p *printer) statement(in *Instr) {
	for _, r := range in.Debug {
		p.put("    #", r.kind, "(")
		commas(p, r.args, p.metadata)
		p.put(")\n")
	}
	p.put("  ")
	p.instr(in)
	p.attachments(", ", in.Metadata)
	p.put("\n")
}
