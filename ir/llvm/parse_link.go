package llvm

import (
	"strconv"

	"github.com/assay-tv/assay/ir"
)

// links holds the names of a module, and the uses that wait for a definition.
type links struct {
	symbols map[nameKey]symbolic
	comdats map[string]*Comdat
	nodes   map[int]*Metadata
	groups  map[int]Attrs

	promises    []promise
	nodeUses    []nodeUse
	symbolUses  []*Value // each holds a *forward
	groupUses   []groupUse
	blockUses   []blockUse
	expressions []expression
}

func newLinks() links {
	return links{symbols: map[nameKey]symbolic{}, comdats: map[string]*Comdat{}, nodes: map[int]*Metadata{}, groups: map[int]Attrs{}}
}

// nameKey tells @0 from @"0".
type nameKey struct {
	text     string
	numbered bool
}

func keyOf(name token) nameKey { return nameKey{name.text, name.numbered} }

// spell returns a name for a message.
func spell(sigil string, name token) string {
	if name.numbered {
		return sigil + brief(name.text)
	}
	return render(func(p *printer) { p.name(sigil, brief(name.text)) })
}

// forward stands for a value that is used before its definition. None outlives the parse.
type forward struct {
	name token
	typ  *Type
	user *Function
	sig  *Type // the function type of the call, if the value is a callee
}

func (f *forward) Type() *Type { return f.typ }
func (f *forward) Ref() string { return f.name.text }

// promise is the first mention of a type or comdat, which must be defined by the end.
type promise struct {
	what, sigil string
	name        token
	kept        func() bool
}

type nodeUse struct {
	node *Metadata
	pos  ir.Pos
}

type groupUse struct {
	attrs *Attrs
	id    int
	pos   ir.Pos
}

type blockUse struct {
	address *Const
	label   token
}

// expression is a constant expression, whose types are checked once all structs are known.
type expression struct {
	*Instr
	user *Function
}

func (p *parser) promise(what, sigil string, name token, kept func() bool) {
	p.promises = append(p.promises, promise{what, sigil, name, kept})
}

func (p *parser) comdat(name token) *Comdat {
	c := p.comdats[name.text]
	if c == nil {
		c = &Comdat{Name: name.text}
		p.comdats[name.text] = c
		p.promise("comdat ", "$", name, func() bool { return c.Selection != "" })
	}
	return c
}

func (p *parser) defineSymbol(name token, v symbolic, index int) {
	if earlier := p.symbols[keyOf(name)]; earlier != nil {
		p.redefined("@", name, earlier.symbol().Pos)
	}
	s := v.symbol()
	s.Name, s.Numbered, s.Pos, s.Parent = name.text, name.numbered, name.pos, p.m
	p.symbols[keyOf(name)], p.m.index[name.text] = v, index
}

func (p *parser) redefined(sigil string, name token, earlier ir.Pos) {
	d := p.src.Errorf(name.pos, "%s is defined twice", spell(sigil, name))
	d.Notes = []ir.Note{{Pos: earlier, Msg: "the first definition is here"}}
	panic(syntaxError{d})
}

// set stores an operand in its final place, and remembers the place if the operand is yet to be defined.
func (p *parser) set(place *Value, v Value) {
	*place = v
	if f, ok := v.(*forward); ok && f.name.kind == tokLocal {
		p.scope.uses = append(p.scope.uses, place)
	} else if ok {
		p.symbolUses = append(p.symbolUses, place)
	}
}

// popValues moves the values above mark from the stack to a list of their own.
func (p *parser) popValues(mark int) []Value {
	if len(p.values) == mark {
		return nil
	}
	list := carve(&p.valueSlab, len(p.values)-mark)
	for i, v := range p.values[mark:] {
		p.set(&list[i], v)
	}
	p.values, p.types = p.values[:mark], p.types[:mark]
	return list
}

func (p *parser) push(t *Type, v Value) { p.values, p.types = append(p.values, v), append(p.types, t) }

// usedAs checks that a named value has the type written at one of its uses.
func (p *parser) usedAs(user *Function, pos ir.Pos, v Value, t *Type) Value {
	if !v.Type().identical(t) {
		p.fault(user, pos, "%s has type %s, but is used as %s", v.Ref(), v.Type(), t)
	}
	return v
}

// link resolves what was used before its definition.
func (p *parser) link() {
	for _, u := range p.promises {
		if !u.kept() {
			p.failAt(u.name.pos, "%s%s is not defined", u.what, spell(u.sigil, u.name))
		}
	}
	for _, u := range p.nodeUses {
		if u.node.Kind == metadataPending {
			p.failAt(u.pos, "metadata !%d is not defined", u.node.ID)
		}
	}
	p.checkTypeSizes()
	p.linkSymbols()
	p.linkBlockAddresses()
	p.linkGroups()
	p.upgradeIntrinsics()
	for _, e := range p.expressions {
		if problem := typeProblem(e.Instr, p.m.Layout); problem != "" {
			p.fault(e.user, e.Pos, "%s", problem)
		}
	}
	p.m.TypedPointers = p.typed && !p.untyped
	if p.m.TypedPointers {
		p.addPointees()
	}
}

func (p *parser) linkSymbols() {
	implicit := map[[2]string]*Function{}
	for _, place := range p.symbolUses {
		use := (*place).(*forward)
		v := p.symbols[keyOf(use.name)]
		if v == nil {
			if use.sig == nil || !isIntrinsicName(use.name.text) {
				p.failAt(use.name.pos, "%s is not defined", spell("@", use.name))
			}
			key := [2]string{use.name.text, use.sig.String()}
			if implicit[key] == nil {
				implicit[key] = p.declareIntrinsic(use)
			}
			v = implicit[key]
		}
		*place = v
		if use.typ != nil {
			p.usedAs(use.user, use.name.pos, v, use.typ)
		}
	}
}

func (p *parser) declareIntrinsic(use *forward) *Function {
	f := &Function{Sig: use.sig, Implicit: true}
	f.Symbol = Symbol{Name: use.name.text, Typ: use.typ, Parent: p.m, Pos: use.name.pos}
	for i, t := range use.sig.Fields {
		f.Params = append(f.Params, &Param{ID: i, Slot: i, Typ: t, Parent: f, Pos: f.Pos})
	}
	f.NumValues = len(f.Params)
	p.m.index[f.Name] = len(p.m.Funcs)
	p.m.Funcs = append(p.m.Funcs, f)
	return f
}

func (p *parser) linkBlockAddresses() {
	labels := map[*Function]map[nameKey]*Block{}
	for _, use := range p.blockUses {
		f, _ := use.address.Args[0].(*Function)
		if f != nil && labels[f] == nil {
			labels[f] = blocksByLabel(f)
		}
		use.address.Block = labels[f][keyOf(use.label)]
		if use.address.Block == nil {
			p.failAt(use.label.pos, "%s has no block %s", use.address.Args[0].Ref(), spell("%", use.label))
		}
	}
}

func (b *Block) key() nameKey {
	if b.Name == "" {
		return nameKey{strconv.Itoa(b.Slot), true}
	}
	return nameKey{b.Name, false}
}

func blocksByLabel(f *Function) map[nameKey]*Block {
	blocks := make(map[nameKey]*Block, len(f.Blocks))
	for _, b := range f.Blocks {
		blocks[b.key()] = b
	}
	return blocks
}

// linkGroups expands attribute groups. As in LLVM, one that is never defined is empty.
func (p *parser) linkGroups() {
	for _, use := range p.groupUses {
		*use.attrs = p.mergeAttrs(*use.attrs, p.groups[use.id], use.pos)
	}
	for _, f := range p.m.Funcs {
		if a := f.Attrs.Get(AttrAlign); a != nil {
			f.Align, f.Attrs = a.Int, f.Attrs.Without(AttrAlign)
		}
	}
}

// addPointees gives pointees to the pointers whose types the text only implies.
func (p *parser) addPointees() {
	for _, g := range p.m.Globals {
		g.Typ = p.pointerTo(g.ValueType, g.Typ.AddrSpace)
	}
	for _, f := range p.m.Funcs {
		f.Typ = p.pointerTo(f.Sig, f.Typ.AddrSpace)
		for in := range f.Instrs() {
			pointee := in.ElemType
			if in.Op == OpGetElementPtr {
				pointee = in.pointee()
			}
			if pointee != nil {
				in.Typ = p.shaped(in.Typ, p.pointerTo(pointee, in.Typ.Scalar().AddrSpace))
			}
		}
	}
}
