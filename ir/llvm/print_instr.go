package llvm

// opcode writes the keywords that start an instruction or a constant expression.
func (p *printer) opcode(in *Instr) {
	p.putIf(in.Flags&tailFlags != 0, (in.Flags & tailFlags).String(), " ")
	p.put(in.Op.String())
	if flags := in.Flags &^ (tailFlags | Cleanup | UnwindToCaller); flags != 0 {
		p.word(flags.String())
	}
	p.word(in.Pred.String())
	p.putIf(in.Op == OpAtomicRMW, " ", in.RMW.String())
}

func (p *printer) instr(in *Instr) {
	if !in.Typ.IsVoid() {
		p.value(in)
		p.put(" = ")
	}
	p.opcode(in)
	switch {
	case in.Op.IsIntBinary() || in.Op.IsFloatBinary() || in.Op == OpICmp || in.Op == OpFCmp:
		p.operands(" ", in.Args[:1], ", ")
		p.value(in.Args[1])
	case in.Call != nil:
		p.call(in)
	case in.Op.IsTerminator():
		p.terminator(in)
	case in.Op == OpPhi:
		p.phi(in)
	case in.Op == OpLandingPad:
		p.landingPad(in)
	case in.Op == OpCatchPad || in.Op == OpCleanupPad:
		p.put(" within ")
		p.value(in.Args[0])
		p.operands(" [", in.Args[1:], "]")
	default:
		p.plain(in)
	}
}

// plain writes the instructions that are a list of typed operands with a few additions.
func (p *printer) plain(in *Instr) {
	leading := in.ElemType
	if in.Op == OpLoad {
		leading = in.Typ
	}
	if leading != nil {
		p.put(" ")
		p.typ(leading)
		p.putIf(len(in.Args) > 0, ",")
	}
	if len(in.Args) > 0 {
		p.operands(" ", in.Args, "")
	}
	p.conversion(in)
	p.indices(in)
	if in.SyncScope != "" {
		p.option(" syncscope(", in.SyncScope)
		p.put(")")
	}
	p.word(in.Ordering.String())
	p.word(in.FailureOrdering.String())
	p.putIf(in.Align != 0, ", align ", decimal(in.Align))
	switch {
	case in.Op == OpAlloca && in.Typ.AddrSpace != 0:
		p.put(",")
		p.addrSpace(in.Typ.AddrSpace)
	case in.Op == OpVAArg:
		p.put(", ")
		p.typ(in.Typ)
	}
}

func (p *printer) conversion(in *Instr) {
	if in.Op.IsCast() {
		p.put(" to ")
		p.typ(in.Typ)
	}
}

func (p *printer) indices(in *Instr) {
	for _, i := range in.Indices {
		p.put(", ", decimal(i))
	}
}

func (p *printer) label(b *Block) {
	p.put("label ")
	p.blockRef(b)
}

func (p *printer) labels(open string, blocks []*Block, end string) {
	p.put(open)
	commas(p, blocks, p.label)
	p.put(end)
}

func (p *printer) terminator(in *Instr) {
	switch in.Op {
	case OpRet, OpResume:
		p.operands(" ", in.Args, "")
		p.putIf(len(in.Args) == 0, "void")
	case OpBr:
		if len(in.Args) > 0 {
			p.operands(" ", in.Args, ",")
		}
		p.labels(" ", in.Blocks, "")
	case OpSwitch:
		for i, arg := range in.Args {
			p.putIf(i > 0, "\n   ")
			p.put(" ")
			p.operand(arg)
			p.put(", ")
			p.label(in.Blocks[i])
			p.putIf(i == 0, " [")
		}
		p.put("\n  ]")
	case OpIndirectBr:
		p.operands(" ", in.Args, ", ")
		p.labels("[", in.Blocks, "]")
	case OpCatchRet:
		p.put(" from ")
		p.value(in.Args[0])
		p.labels(" to ", in.Blocks, "")
	case OpCleanupRet, OpCatchSwitch:
		p.unwinder(in)
	}
}

func (p *printer) unwinder(in *Instr) {
	p.putIf(in.Op == OpCleanupRet, " from ")
	p.putIf(in.Op == OpCatchSwitch, " within ")
	p.value(in.Args[0])
	handlers := len(in.Blocks)
	if !in.Flags.Has(UnwindToCaller) {
		handlers--
	}
	if in.Op == OpCatchSwitch {
		p.labels(" [", in.Blocks[:handlers], "]")
	}
	p.labels(" unwind ", in.Blocks[handlers:], "")
	p.putIf(in.Flags.Has(UnwindToCaller), "to caller")
}

func (p *printer) phi(in *Instr) {
	p.put(" ")
	p.typ(in.Typ)
	for i, arg := range in.Args {
		p.putIf(i > 0, ",")
		p.put(" [ ")
		p.value(arg)
		p.put(", ")
		p.blockRef(in.Blocks[i])
		p.put(" ]")
	}
}

func (p *printer) landingPad(in *Instr) {
	p.put(" ")
	p.typ(in.Typ)
	p.putIf(in.Flags.Has(Cleanup), " cleanup")
	for _, clause := range in.Args {
		if clause.Type().Kind == TypeArray {
			p.put(" filter ")
		} else {
			p.put(" catch ")
		}
		p.operand(clause)
	}
}

// codeAddrSpace writes the address space of a function or callee, unless it and the default are both 0.
func (p *printer) codeAddrSpace(n uint32, m *Module) {
	p.putIf(n != 0 || m != nil && m.Layout.programAddrSpace != 0, " addrspace(", decimal(n), ")")
}

func (p *printer) call(in *Instr) {
	c := in.Call
	p.word(string(c.CallConv))
	p.attrs(c.RetAttrs)
	if in.Op != OpCallBr && in.Parent != nil {
		p.codeAddrSpace(c.Callee.Type().AddrSpace, in.Parent.Parent.Parent)
	}
	p.put(" ")
	if c.Sig.Variadic {
		p.typ(c.Sig)
	} else {
		p.typ(c.Sig.Elem)
	}
	p.put(" ")
	p.value(c.Callee)
	p.arguments(in)
	p.funcAttrs(c.Attrs)
	if len(c.Bundles) > 0 {
		p.put(" [ ")
		commas(p, c.Bundles, func(b Bundle) {
			p.quoted(b.Tag)
			p.operands("(", b.Args, ")")
		})
		p.put(" ]")
	}
	switch in.Op {
	case OpInvoke:
		p.labels(" to ", in.Blocks[:1], "")
		p.labels(" unwind ", in.Blocks[1:], "")
	case OpCallBr:
		p.labels(" to ", in.Blocks[:1], "")
		p.labels(" [", in.Blocks[1:], "]")
	}
}

func (p *printer) arguments(in *Instr) {
	p.put("(")
	for i, arg := range in.Args {
		p.putIf(i > 0, ", ")
		p.typ(arg.Type())
		if i < len(in.Call.ArgAttrs) {
			p.attrs(in.Call.ArgAttrs[i])
		}
		p.put(" ")
		p.value(arg)
	}
	p.ellipsis(in.Call.ForwardsAll, len(in.Args))
	p.put(")")
}
