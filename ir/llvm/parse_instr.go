package llvm

import "slices"

var opcodes = func() map[string]Op {
	ops := map[string]Op{}
	for op := OpInvalid + 1; op < numOps; op++ {
		ops[op.String()] = op
	}
	return ops
}()

var flagsByName = func() map[string]Flags {
	flags := map[string]Flags{"fast": FastMath}
	for i, name := range flagNames {
		flags[name] = 1 << i
	}
	return flags
}()

func (p *parser) instr(in *Instr) {
	in.Op = opcodes[p.word()]
	if in.Op == OpInvalid {
		in.Flags = flagsByName[p.word()] & tailFlags
		if in.Flags == 0 {
			p.expected("an instruction")
		}
		p.next()
		if p.word() != "call" {
			p.expected("'call'")
		}
		in.Op = OpCall
	}
	p.next()
	p.modifiers(in)
	mark := len(p.values)
	switch op := in.Op; {
	case op.IsIntBinary() || op.IsFloatBinary() || op == OpICmp || op == OpFCmp:
		t := p.operand()
		p.expect(',')
		p.push(t, p.value(t))
	case op == OpCall || op == OpInvoke || op == OpCallBr:
		p.call(in)
	case op.IsTerminator():
		p.terminator(in)
	case op >= OpAlloca && op <= OpGetElementPtr:
		p.memoryInstr(in)
	default:
		p.otherInstr(in)
	}
	p.finishOperands(in, mark)
}

// modifiers reads the flags and the predicate that follow an opcode.
func (p *parser) modifiers(in *Instr) {
	for allowed := opTable[in.Op].flags; allowed != 0 && !isIntType(p.word()); p.next() {
		flag := flagsByName[p.word()] & allowed
		if flag == 0 {
			break
		}
		in.Flags |= flag
	}
	switch in.Op {
	case OpICmp:
		in.Pred = IntEQ + Pred(p.needChoice(predNames[IntEQ:FloatFalse], "a predicate such as 'eq' or 'ult'"))
	case OpFCmp:
		in.Pred = FloatFalse + Pred(p.needChoice(predNames[FloatFalse:], "a predicate such as 'oeq' or 'ult'"))
	case OpAtomicRMW:
		in.RMW = RMWOp(p.needChoice(rmwNames[:], "an operation such as 'add' or 'xchg'"))
	}
}

// operand pushes a typed operand and returns its type as written.
func (p *parser) operand() *Type {
	t := p.valueType()
	p.push(t, p.value(t))
	return t
}

func (p *parser) anyOperand() { p.operand() }

// repeat reads n items separated by commas.
func (p *parser) repeat(n int, item func()) {
	for item(); n > 1; n-- {
		p.expect(',')
		item()
	}
}

// more passes a comma, and reports whether what follows is part of the instruction rather than an attachment.
func (p *parser) more() bool {
	if !p.accept(',') {
		return false
	}
	p.trailing = p.tok.kind == tokMetaName
	return !p.trailing
}

// suffix reads the type of a cast or the indices into an aggregate.
func (p *parser) suffix(in *Instr) {
	switch {
	case in.Op.IsCast():
		p.expectWords("to")
		in.Typ = p.valueType()
	case in.Op == OpExtractValue || in.Op == OpInsertValue:
		p.expect(',')
		for ok := true; ok; ok = p.more() {
			in.Indices = append(in.Indices, uint32(p.uint(32)))
		}
	}
}

// finishOperands gives in the operands above mark and, unless its text names one, a type.
func (p *parser) finishOperands(in *Instr, mark int) {
	if in.Typ == nil {
		in.Typ = p.resultType(in, p.types[mark:])
	}
	in.Args = p.popValues(mark)
}

// resultType works out the type of a result from those of the operands.
// If they are wrong it returns some type, and Verify complains.
func (p *parser) resultType(in *Instr, args []*Type) *Type {
	switch in.Op {
	case OpICmp, OpFCmp:
		return p.shaped(args[0], p.intType(1))
	case OpSelect:
		return args[1]
	case OpExtractElement:
		return args[0].Scalar()
	case OpShuffleVector:
		if args[0].IsVector() {
			return p.shaped(args[2], args[0].Elem)
		}
	case OpExtractValue:
		if t := args[0].memberAt(in.Indices); t != nil {
			return t
		}
	case OpGetElementPtr:
		shape := args[max(slices.IndexFunc(args, (*Type).IsVector), 0)]
		return p.shaped(shape, p.pointerTo(nil, args[0].Scalar().AddrSpace))
	case OpCmpXchg:
		return p.built(&Type{Kind: TypeStruct, Fields: []*Type{args[1], p.intType(1)}})
	case OpAtomicRMW:
		return args[1]
	case OpCatchSwitch, OpCatchPad, OpCleanupPad:
		return p.basicType(TypeToken)
	}
	if in.Op.IsTerminator() || in.Op == OpStore || in.Op == OpFence {
		return p.basicType(TypeVoid)
	}
	return args[0]
}

func (p *parser) otherInstr(in *Instr) {
	switch in.Op {
	case OpPhi:
		p.phi(in)
	case OpFreeze:
		p.operand()
	case OpVAArg:
		p.operand()
		p.expect(',')
		in.Typ = p.valueType()
	case OpLandingPad:
		p.landingPad(in)
	case OpCatchPad, OpCleanupPad:
		p.pad("within")
		p.list('[', ']', p.anyOperand)
	default:
		p.repeat(in.Op.exprArity(), p.anyOperand)
		p.suffix(in)
	}
}

func (p *parser) phi(in *Instr) {
	in.Typ = p.valueType()
	for ok := p.tok.kind == '['; ok; ok = p.more() {
		p.expect('[')
		p.push(in.Typ, p.value(in.Typ))
		p.expect(',')
		in.Blocks = append(in.Blocks, p.blockRef())
		p.expect(']')
	}
}

func (p *parser) landingPad(in *Instr) {
	in.Typ = p.valueType()
	if p.acceptWord("cleanup") {
		in.Flags |= Cleanup
	}
	for word := p.word(); word == "catch" || word == "filter"; word = p.word() {
		pos := p.tok.pos
		p.next()
		p.constOperand()
		if t := p.types[len(p.types)-1]; (t.Kind == TypeArray) != (word == "filter") {
			p.fault(p.scope.f, pos, "a %s clause cannot have type %s", word, t)
		}
	}
}

// pad reads a keyword and the token of an exception pad.
func (p *parser) pad(keyword string) {
	p.expectWords(keyword)
	t := p.basicType(TypeToken)
	p.push(t, p.value(t))
}

func (p *parser) memoryInstr(in *Instr) {
	switch in.Op {
	case OpAlloca:
		p.alloca(in)
		return
	case OpGetElementPtr:
		in.ElemType = p.typ()
		p.expect(',')
		for p.operand(); p.more(); {
			p.operand()
		}
		return
	case OpLoad:
		in.Typ = p.valueType()
		p.expect(',')
		p.operand()
	case OpStore, OpAtomicRMW:
		p.repeat(2, p.anyOperand)
	case OpCmpXchg:
		p.repeat(3, p.anyOperand)
	}
	if in.Flags.Has(Atomic) || in.Op != OpLoad && in.Op != OpStore {
		p.atomicity(in)
	}
	if in.Op != OpFence && p.more() {
		p.expectWords("align")
		in.Align = p.alignment()
	}
}

func (p *parser) atomicity(in *Instr) {
	if p.acceptWord("syncscope") {
		p.expect('(')
		in.SyncScope = p.str()
		p.expect(')')
	}
	const what = "an ordering such as 'monotonic' or 'seq_cst'"
	in.Ordering = Ordering(p.needChoice(orderingNames[:], what))
	if in.Op == OpCmpXchg {
		in.FailureOrdering = Ordering(p.needChoice(orderingNames[:], what))
	}
}

func (p *parser) alloca(in *Instr) {
	in.ElemType, in.Typ = p.memberType(), p.ptr
	for first := true; p.more(); first = false {
		switch {
		case p.acceptWord("align"):
			in.Align = p.alignment()
		case p.word() == "addrspace":
			in.Typ = p.pointerTo(nil, p.addrSpace(0))
		case first:
			p.operand()
		default:
			p.expected("'align' or 'addrspace'")
		}
	}
}

func (p *parser) successor(in *Instr) {
	p.expectWords("label")
	in.Blocks = append(in.Blocks, p.blockRef())
}

func (p *parser) successors(in *Instr) { p.list('[', ']', func() { p.successor(in) }) }

func (p *parser) terminator(in *Instr) {
	switch in.Op {
	case OpRet:
		if t := p.typ(); !t.IsVoid() {
			p.push(t, p.value(t))
		}
	case OpResume:
		p.operand()
	case OpBr:
		if p.word() != "label" {
			p.switchCase(in, p.anyOperand)
			p.expect(',')
		}
		p.successor(in)
	case OpSwitch:
		p.switchCase(in, p.anyOperand)
		for p.expect('['); !p.accept(']'); {
			p.switchCase(in, p.constOperand)
		}
	case OpIndirectBr:
		p.operand()
		p.expect(',')
		p.successors(in)
	case OpCatchRet:
		p.pad("from")
		p.expectWords("to")
		p.successor(in)
	case OpCleanupRet:
		p.pad("from")
		p.unwindTarget(in)
	case OpCatchSwitch:
		p.pad("within")
		p.successors(in)
		p.unwindTarget(in)
	}
}

// switchCase reads an operand and the label after it.
func (p *parser) switchCase(in *Instr, operand func()) {
	operand()
	p.expect(',')
	p.successor(in)
}

func (p *parser) unwindTarget(in *Instr) {
	p.expectWords("unwind")
	if p.acceptWord("to") {
		p.expectWords("caller")
		in.Flags |= UnwindToCaller
	} else {
		p.successor(in)
	}
}

func (p *parser) call(in *Instr) {
	c := &Call{CallConv: p.callConv(), RetAttrs: p.attrList()}
	pointer := p.pointerTo(nil, p.addrSpace(p.m.Layout.programAddrSpace))
	pos, t := p.here(), p.typ()
	if p.acceptWord("asm") {
		c.Callee = p.inlineAsm(pointer)
	} else {
		p.set(&c.Callee, p.value(pointer))
	}
	args := p.arguments(c)
	c.Sig = t
	if t.Kind != TypeFunc {
		p.checkResultType(t, pos)
		c.Sig = p.impliedSig(c.Callee, t, args)
	}
	if use, ok := c.Callee.(*forward); ok {
		use.sig = c.Sig
	}
	in.Call, in.Typ = c, c.Sig.Elem
	p.funcAttrs(&c.Attrs)
	if p.tok.kind == '[' {
		p.list('[', ']', func() { c.Bundles = append(c.Bundles, p.bundle()) })
	}
	if in.Op == OpCall {
		return
	}
	p.expectWords("to")
	p.successor(in)
	if in.Op == OpInvoke {
		p.expectWords("unwind")
		p.successor(in)
	} else {
		p.successors(in)
	}
}

// arguments pushes the arguments of a call and returns their types.
func (p *parser) arguments(c *Call) []*Type {
	mark := len(p.values)
	var buffer [8]Attrs
	attrs := buffer[:0]
	c.ForwardsAll = p.variadicList(func() {
		t := p.valueType()
		attrs = append(attrs, p.attrList())
		p.push(t, p.value(t))
	})
	c.ArgAttrs = append(c.ArgAttrs, attrs...)
	return p.types[mark:]
}

// impliedSig returns the function type of a call that names only its result's.
func (p *parser) impliedSig(callee Value, result *Type, args []*Type) *Type {
	if f, ok := callee.(*Function); ok && !f.Sig.Variadic && f.Sig.Elem == result && slices.Equal(f.Sig.Fields, args) {
		return f.Sig
	}
	return p.built(&Type{Kind: TypeFunc, Elem: result, Fields: slices.Clone(args)})
}

func (p *parser) bundle() Bundle {
	tag, mark := p.str(), len(p.values)
	p.list('(', ')', p.anyOperand)
	return Bundle{tag, p.popValues(mark)}
}
