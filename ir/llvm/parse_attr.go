package llvm

import (
	"math/big"
	"slices"

	"github.com/assay-tv/assay/ir"
)

var attrKinds = func() map[string]AttrKind {
	kinds := map[string]AttrKind{}
	for kind := AttrString + 1; kind < numAttrKinds; kind++ {
		kinds[kind.String()] = kind
	}
	return kinds
}()

// attrList reads the attributes that come next. Verify checks that they suit their position.
func (p *parser) attrList() Attrs {
	if p.tok.kind != tokWord && p.tok.kind != tokString {
		return nil
	}
	p.attrs = p.attrs[:0]
	for pos := p.tok.pos; ; {
		a := Attr{Kind: attrKinds[p.word()]}
		switch {
		case a.Kind != AttrString:
			p.next()
			p.attrPayload(&a)
		case p.tok.kind == tokString:
			a.Key = p.str()
			if p.accept('=') {
				a.Str = p.str()
			}
		case len(p.attrs) == 0:
			return nil
		default:
			return p.distinctAttrs(slices.Clone(p.attrs), pos)
		}
		p.attrs = append(p.attrs, a)
	}
}

// distinctAttrs keeps the last of the attributes of each kind, as LLVM does. It overwrites as.
func (p *parser) distinctAttrs(as Attrs, pos ir.Pos) Attrs {
	if len(as) > maxAttrs {
		p.failAt(pos, "there are more attributes than the limit of %d", maxAttrs)
	}
	var seen [numAttrKinds]bool
	first := len(as)
	for _, a := range slices.Backward(as) {
		if !seen[a.Kind] {
			first--
			as[first], seen[a.Kind] = a, a.Kind != AttrString
		}
	}
	return slices.Clip(as[first:])
}

func (p *parser) mergeAttrs(earlier, later Attrs, pos ir.Pos) Attrs {
	switch {
	case len(earlier) == 0:
		return later
	case len(later) == 0:
		return earlier
	}
	return p.distinctAttrs(slices.Concat(earlier, later), pos)
}

// funcAttrs reads attributes and references to groups into a list's final place.
func (p *parser) funcAttrs(as *Attrs) {
	for {
		tok := p.tok
		if tok.kind == tokHash && tok.numbered {
			p.groupUses = append(p.groupUses, groupUse{as, p.idOf(tok), tok.pos})
			p.next()
		} else if more := p.attrList(); more != nil {
			*as = p.mergeAttrs(*as, more, tok.pos)
		} else {
			return
		}
	}
}

func (p *parser) attrGroup() {
	tok := p.need(tokHash, "the number of a group, such as #0")
	id := p.idOf(tok)
	p.expect('=')
	p.expect('{')
	p.groups[id] = p.mergeAttrs(p.groups[id], p.attrList(), tok.pos)
	p.need('}', "an attribute or '}'")
}

func (p *parser) attrPayload(a *Attr) {
	switch payload := attrTable[a.Kind].payload; {
	case a.Kind == AttrAlign || a.Kind == AttrAlignStack:
		p.accept('=')
		a.Int = p.alignment()
	case payload == noPayload || payload == wordPayload && p.tok.kind != '(':
	case payload == spansPayload:
		p.list('(', ')', func() { a.Ranges = append(a.Ranges, p.span()) })
		if a.Ranges == nil {
			p.fail("initializes needs a range")
		}
	default:
		p.expect('(')
		p.attrArguments(a, payload)
		p.expect(')')
	}
}

func (p *parser) attrArguments(a *Attr, payload payload) {
	switch payload {
	case intPayload:
		a.Int = p.uint(64)
	case pairPayload:
		a.Int, a.HasInt2 = p.uint(32), p.accept(',')
		if a.HasInt2 {
			a.Int2 = p.uint(32)
		}
	case wordPayload:
		a.Str = p.word()
		p.needChoice([]string{"sync", "async"}, "'sync' or 'async'")
	case kindPayload:
		a.Str = p.str()
	case typePayload:
		a.Type = p.typ()
	case rangePayload:
		p.rangeArguments(a)
	case memoryPayload:
		a.Memory = p.memoryEffects()
	case capturesPayload:
		a.Captures = p.captures()
	case classPayload:
		a.FPClass = p.fpClass()
	}
}

// span reads a pair of signed bounds in parentheses.
func (p *parser) span() Range {
	p.expect('(')
	lo := p.integer()
	p.expect(',')
	r := Range{lo, p.integer()}
	p.expect(')')
	return r
}

func (p *parser) rangeArguments(a *Attr) {
	pos := p.tok.pos
	a.Type = p.typ()
	if !a.Type.IsInt() {
		p.failAt(pos, "a range needs an integer type, not %s", a.Type)
	}
	bound := func() *big.Int {
		pos, v := p.here(), p.integer()
		if v.BitLen() > a.Type.Bits {
			p.failAt(pos, "this bound does not fit in %s", a.Type)
		}
		return IntConst(a.Type, v).Int
	}
	lo := bound()
	p.expect(',')
	a.Ranges = []Range{{lo, bound()}}
	if lo.Sign() != 0 && lo.Cmp(a.Ranges[0].Hi) == 0 {
		p.failAt(pos, "the bounds of a range may be equal only if they are 0")
	}
}

// key passes "name:" and returns the name, or returns "".
func (p *parser) key() string {
	if name := p.tok.text; p.accept(tokLabel) {
		return name
	}
	return ""
}

func (p *parser) memoryEffects() (effects MemoryEffects) {
	for first := true; first || p.accept(','); first = false {
		pos, location := p.here(), slices.Index(locationNames[:], p.key())
		access := ModRef(p.needChoice(modRefNames[:], "'none', 'read', 'write' or 'readwrite'"))
		switch {
		case location < 0:
			p.failAt(pos, "unknown class of memory")
		case location > 0:
			effects[location] = access
		case effects != MemoryEffects{} && !first:
			p.failAt(pos, "the default access must come first")
		default:
			for i := range effects {
				effects[i] = access
			}
		}
	}
	return effects
}

func namedBitsOf[T CaptureSet | FPClass](p *parser, names []namedBits[T], what string) T {
	for _, n := range names {
		if p.acceptWord(n.name) {
			return n.bits
		}
	}
	p.expected(what)
	return 0
}

func (p *parser) captures() (c Captures) {
	current := &c.Other
	for first := true; first || p.accept(','); first = false {
		if p.tok.text == "ret" && current != &c.Ret && p.accept(tokLabel) {
			current = &c.Ret
		}
		if !p.acceptWord("none") {
			*current |= namedBitsOf(p, captureNames, "a component such as 'address' or 'provenance'")
		}
	}
	c.Ret = *current
	return c
}

func (p *parser) fpClass() (class FPClass) {
	if pos := p.tok.pos; p.tok.kind == tokInt {
		class = FPClass(p.uint(10))
		if class == 0 {
			p.failAt(pos, "nofpclass needs at least one class")
		}
		return class
	}
	for class == 0 || p.tok.kind != ')' {
		class |= namedBitsOf(p, fpClassNames, "a class such as 'nan'")
	}
	return class
}
