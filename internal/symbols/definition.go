package symbols

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	meaning "github.com/assay-tv/assay/semantics/llvm"
)

// kind sorts the definitions of a module in the order in which they are written.
type kind uint8

const (
	heading kind = iota // a line such as the triple
	namedType
	comdat
	variable // or an alias or an ifunc
	function
	group // of attributes
	list  // of metadata, with a name
	node  // of metadata, with a number
)

// definition is the text of one thing in a module. It never changes.
type definition struct {
	key  string // as other definitions spell it: @f, %pair, $f, #0 or !0
	kind kind
	text string
	// names counts the mentions of each definition, by its number in the table.
	names map[int]int
	// stub has the first line of the stub for a function that has a body. It is nil for any other definition.
	stub *definition
}

func (d *definition) isSymbol() bool { return d != nil && (d.kind == variable || d.kind == function) }

func (d *definition) hasBody() bool { return d != nil && d.stub != nil }

// firstLine returns all of a definition but the body of a function.
func (d *definition) firstLine() string {
	if d == nil {
		return ""
	}
	line, _, _ := strings.Cut(d.text, "\n")
	return line
}

// keywords returns the words of a symbol that follow "define", "declare" or "=", with a space before them.
func (d *definition) keywords() string {
	if d.kind == variable {
		return strings.TrimPrefix(d.text[len(d.key):], " =")
	}
	return d.text[max(strings.IndexByte(d.text, ' '), 0):]
}

func (d *definition) isLocal() bool {
	return d.isSymbol() && (strings.HasPrefix(d.keywords(), " internal ") || strings.HasPrefix(d.keywords(), " private "))
}

// needsUser reports whether the object file does not offer a symbol, so that it is dead unless the module uses it.
func (d *definition) needsUser() bool {
	return d.isLocal() || d.isSymbol() && strings.HasPrefix(d.keywords(), " available_externally ")
}

func (d *definition) isAlias() bool {
	return d != nil && d.kind == variable && aliasKeywords().MatchString(d.keywords())
}

// isCode reports whether a call of the symbol may run code of the module.
func (d *definition) isCode() bool { return d.hasBody() || d.isAlias() }

// bearsOnAll reports whether a check may consult the definition although nothing that it checks names it.
func (d *definition) bearsOnAll() bool {
	name := strings.Trim(d.key, `@"`)
	return d.kind == heading || d.kind == list || d.isSymbol() && !d.hasBody() && (meaning.NamesErrno(name) || name == meaning.AdjustTrampoline)
}

var (
	aliasKeywords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^( [a-z_()]+)* (alias|ifunc) `) })
	addressSpace  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?: [a-z_()]+)*( addrspace\(\d+\))|\)(?: \w*unnamed_addr)?( addrspace\(\d+\))`)
	})
)

// pointerType returns the type of a symbol's address.
func (d *definition) pointerType() string {
	if line := d.firstLine(); !strings.Contains(line, " addrspace(") {
		return "ptr"
	}
	line, _, _ := strings.Cut(d.keywords(), "\n")
	if m := addressSpace().FindStringSubmatch(line); m != nil {
		return "ptr" + m[1] + m[2]
	}
	return "ptr"
}

// cutDefinition splits the first definition, or comment, off a text in the layout of LLVM's printer.
func cutDefinition(text string) (d *definition, rest string) {
	closer := "\n"
	if strings.HasPrefix(text, "define ") {
		closer = "\n}\n"
	}
	end := len(text)
	if at := strings.Index(text, closer); at >= 0 {
		end = at + len(closer)
	}
	d = &definition{text: text[:end], key: WordAt(text)}
	switch line := d.firstLine(); {
	case text[0] == '%':
		d.kind = namedType
	case text[0] == '$':
		d.kind = comdat
	case text[0] == '@':
		d.kind = variable
	case text[0] == '!' && strings.Trim(d.key, "!0123456789") == "":
		d.kind = node
	case text[0] == '!':
		d.kind, d.key = list, line
	case strings.HasPrefix(line, "attributes #"):
		d.kind, d.key = group, WordAt(line[len("attributes "):])
	case strings.HasPrefix(line, "define ") || strings.HasPrefix(line, "declare "):
		d.kind, d.key = function, ""
		eachWord(line, func(at int, word string) {
			if word[0] == '@' && d.key == "" {
				d.key = word
			}
		})
	default:
		d.key = fmt.Sprint(line, len(text)) // a line of assembly may be repeated
	}
	return d, text[end:]
}

// WordAt returns the string, or the sigil and the name, at the start of a text.
func WordAt(text string) string {
	start := 1
	if text[0] == '"' {
		start = 0
	}
	if strings.HasPrefix(text[start:], `"`) {
		if length := strings.IndexByte(text[start+1:], '"'); length >= 0 {
			return text[:start+length+2]
		}
		return text
	}
	for end := 1; end < len(text); end++ {
		if c := text[end]; !('a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-' || c == '$') {
			return text[:end]
		}
	}
	return text
}

// eachWord visits the words outside strings that start with a sigil.
func eachWord(text string, visit func(at int, word string)) {
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at += len(WordAt(text[at:])) - 1
		case '@', '%', '$', '#', '!':
			word := WordAt(text[at:])
			visit(at, word)
			at += len(word) - 1
		}
	}
}

// outsideStrings returns where a text first has a word outside its strings, or else its length.
func outsideStrings(text, word string) int {
	for at := 0; at < len(text); at++ {
		if text[at] == '"' {
			at += len(WordAt(text[at:])) - 1
		} else if strings.HasPrefix(text[at:], word) {
			return at
		}
	}
	return len(text)
}
