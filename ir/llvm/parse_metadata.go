package llvm

// metadataPending is the kind of a numbered node until its definition is read.
const metadataPending = MetadataSpecial + 1

func (p *parser) newMetadata(kind MetadataKind, id int) *Metadata {
	md := &carve(&p.nodeSlab, 1)[0]
	md.Kind, md.ID = kind, id
	return md
}

func (p *parser) numberedNode() *Metadata {
	tok := p.need(tokMetaID, "a metadata node")
	id := p.idOf(tok)
	md := p.nodes[id]
	if md == nil {
		md = p.newMetadata(metadataPending, id)
		p.nodes[id], p.nodeUses = md, append(p.nodeUses, nodeUse{md, tok.pos})
	}
	return md
}

func (p *parser) metadataDef() {
	pos, md := p.here(), p.numberedNode()
	if md.Kind != metadataPending {
		p.failAt(pos, "metadata !%d is defined twice", md.ID)
	}
	p.expect('=')
	md.Distinct = p.acceptWord("distinct")
	p.nodeBody(md)
	p.m.Metadata = append(p.m.Metadata, md)
}

func (p *parser) namedMetadata() {
	list := NamedMetadata{Name: p.need(tokMetaName, "a name").text}
	p.expect('=')
	p.expect('!')
	p.list('{', '}', func() { list.Nodes = append(list.Nodes, p.node()) })
	p.m.NamedMetadata = append(p.m.NamedMetadata, list)
}

func (p *parser) attachment() Attachment {
	return Attachment{p.need(tokMetaName, "an attachment such as !range").text, p.node()}
}

// node reads a reference to a node, or a node written in place.
func (p *parser) node() *Metadata {
	if p.tok.kind == tokMetaID {
		return p.numberedNode()
	}
	return p.nodeBody(p.newMetadata(MetadataTuple, -1))
}

func (p *parser) nodeBody(md *Metadata) *Metadata {
	if p.tok.kind == tokMetaName {
		return p.specialNode(md)
	}
	p.need('!', "a metadata node")
	return p.tuple(md)
}

func (p *parser) tuple(md *Metadata) *Metadata {
	p.enter()
	md.Kind = MetadataTuple
	p.list('{', '}', func() {
		var elem *Metadata
		if !p.acceptWord("null") {
			elem = p.metadata(false)
		}
		md.Elems = append(md.Elems, elem)
	})
	p.leave()
	return md
}

// metadata reads a node, a string or a typed value, which must be constant unless local is set.
func (p *parser) metadata(local bool) *Metadata {
	if p.tok.kind == tokMetaID || p.tok.kind == tokMetaName {
		return p.node()
	}
	md := p.newMetadata(MetadataValue, -1)
	if p.accept('!') {
		if p.tok.kind != tokString {
			return p.tuple(md)
		}
		md.Kind, md.Str = MetadataString, p.str()
		return md
	}
	if t := p.memberType(); local {
		p.set(&md.Value, p.value(t))
	} else {
		p.set(&md.Value, p.constant(t))
	}
	return md
}

// specialNode reads a node such as !DILocation(...) without knowing its fields, so any release's will do.
func (p *parser) specialNode(md *Metadata) *Metadata {
	p.enter()
	md.Kind, md.Str = MetadataSpecial, p.tok.text
	if p.raw()[1:] != md.Str {
		p.expected("the kind of a metadata node")
	}
	p.next()
	var buffer [16]metadataField
	fields := buffer[:0]
	p.list('(', ')', func() { fields = append(fields, p.metadataField(md.Str == "DIArgList")) })
	md.fields = carve(&p.fieldSlab, len(fields))
	copy(md.fields, fields)
	p.leave()
	return md
}

func (p *parser) metadataField(local bool) metadataField {
	if p.tok.kind == tokLabel && p.text[p.start] == '"' {
		p.expected("the name of a field")
	}
	f := metadataField{name: p.key()}
	switch kind := p.tok.kind; {
	case f.name == bareTupleField:
		f.node = p.tuple(p.newMetadata(MetadataTuple, -1))
	case kind == tokMetaID || kind == tokMetaName || kind == '!' || kind != tokInt && p.startsType():
		f.node = p.metadata(local)
	default:
		f.text = p.literal()
	}
	return f
}

// literal returns the text of a number, a string, a keyword, or several of them joined by "|".
func (p *parser) literal() string {
	start := p.start
	for {
		if kind := p.tok.kind; kind != tokInt && kind != tokString && kind != tokWord {
			p.expected("the value of a field")
		}
		text := p.text[start:p.end]
		p.next()
		if !p.accept('|') {
			return text
		}
	}
}

func (p *parser) debugRecord() DebugRecord {
	r := DebugRecord{kind: p.tok.text, args: make([]*Metadata, 0, 4)}
	switch r.kind {
	case "dbg_value", "dbg_declare", "dbg_declare_value", "dbg_assign", "dbg_label":
	default:
		p.expected("an instruction or a debug record")
	}
	p.next()
	p.list('(', ')', func() { r.args = append(r.args, p.metadata(true)) })
	return r
}
