package driver

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-tv/assay/internal/symbols"
)

// outline is the text of an LLVM module, cut into its definitions. It tells
// which functions changed at a fraction of the cost of parsing.
type outline struct {
	*snapshot
	id         string // the module's own name, which is the path of the compiler's input
	sourceFile string
	order      []string
	bodies     map[string]string // by name
	shared     map[string]string // attribute groups and metadata nodes, by "#1" or "!2"
	prints     map[string]string
	// declarations holds the line of each function that has no body, by its name as operands spell it.
	declarations map[string]string
	types        map[string]string // the definition of each, by its name
	// surroundings are the lines that describe symbols and the module: all but bodies, types and comments.
	surroundings []string
	// internal holds the functions and the writable variables that other modules cannot name, as operands spell them.
	internal map[string]bool
	mentions map[string]int // of each symbol, once they have been counted
}

func newOutline(s *snapshot) *outline {
	o := &outline{snapshot: s, bodies: map[string]string{}, shared: map[string]string{}, prints: map[string]string{}, declarations: map[string]string{}, types: map[string]string{}}
	o.internal = map[string]bool{}
	name, start, at := "", 0, 0
	for line := range strings.Lines(s.text) {
		switch {
		case strings.HasPrefix(line, "define "):
			name, start = symbolIn(line), at
		case strings.HasPrefix(line, "declare "):
			o.declarations[firstSymbol(line)] = line
		case line[0] == '}' && name != "":
			o.order, o.bodies[name], name = append(o.order, name), s.text[start:at], ""
		case line[0] == '!', strings.HasPrefix(line, "attributes "):
			key, value, _ := strings.Cut(strings.TrimPrefix(line, "attributes "), " = ")
			o.shared[key] = value
		case line[0] == '%' && name == "":
			key, value, _ := strings.Cut(line, " = type ")
			o.types[key] = value
		case at == 0:
			o.id = strings.TrimSuffix(strings.TrimPrefix(line, "; ModuleID = '"), "'\n")
		case strings.HasPrefix(line, "source_filename = "):
			o.sourceFile = unquote(strings.TrimSpace(strings.TrimPrefix(line, "source_filename = ")))
		}
		if hasAnyPrefix(line, "@", "$", "define ", "declare ", "target ", "module asm") || line[0] == '!' && !strings.ContainsAny(line[1:2], "0123456789") {
			o.surroundings = append(o.surroundings, line)
		}
		isLocal := line[0] == '@' && (strings.Contains(line, " = internal ") || strings.Contains(line, " = private "))
		if isLocal && !strings.Contains(line, " constant ") || hasAnyPrefix(line, "define internal ", "define private ") {
			o.internal[firstSymbol(line)] = true
		}
		at += len(line)
	}
	return o
}

func (o *outline) isRISCV64() bool { return strings.Contains(o.text, "\ntarget triple = \"riscv64") }

var (
	symbol = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@("[^"]*"|[-\w$.]+)`) })
	escape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\(\\|[0-9A-Fa-f]{2})`) })
)

// firstSymbol returns the first global name in a line, as it is spelled there. It is called too often to use a regular expression.
func firstSymbol(line string) string {
	if at := strings.IndexByte(line, '@'); at >= 0 {
		return symbols.WordAt(line[at:])
	}
	return ""
}

// symbolIn returns the first global name in a line, without sigil or quotes.
func symbolIn(line string) string {
	return unquote(strings.TrimPrefix(firstSymbol(line), "@"))
}

func unquote(name string) string {
	if !strings.Contains(name, `\`) {
		return strings.Trim(name, `"`)
	}
	return escape().ReplaceAllStringFunc(strings.Trim(name, `"`), func(e string) string {
		if n, err := strconv.ParseUint(e[1:], 16, 8); err == nil {
			return string([]byte{byte(n)})
		}
		return `\`
	})
}

// fingerprint is a function's text without what changes when other functions
// do: the numbers of attribute groups and metadata. It also lacks comments and debug information.
func (o *outline) fingerprint(name string) string {
	if print, ok := o.prints[name]; ok {
		return print
	}
	var out strings.Builder
	numbers := map[string]int{}
	var queue []string
	copyLine := func(line string) {
		for {
			before, ref, after := cutReference(line)
			if ref == "" {
				out.WriteString(strings.TrimRight(before, " \n") + "\n")
				return
			}
			switch line = after; {
			case hasSuffix(&before, "!dbg "), hasSuffix(&before, "!DIAssignID "):
				out.WriteString(strings.TrimRight(before, ", "))
			case ref[0] == '#':
				out.WriteString(before + o.shared[ref])
			default:
				if numbers[ref] == 0 {
					queue = append(queue, ref)
					numbers[ref] = len(queue)
				}
				out.WriteString(before + "!" + strconv.Itoa(numbers[ref]))
			}
		}
	}
	for line := range strings.Lines(o.bodies[name]) {
		if !hasAnyPrefix(strings.TrimLeft(line, " "), "#dbg_", "call void @llvm.dbg.", "tail call void @llvm.dbg.") {
			copyLine(line)
		}
	}
	for i := 0; i < len(queue); i++ {
		if node := o.shared[queue[i]]; !hasAnyPrefix(node, "!DI", "distinct !DI") {
			copyLine(node)
		}
	}
	o.prints[name] = out.String()
	return out.String()
}

// sameSurroundings reports whether two modules are sure to be alike outside their functions' bodies.
func sameSurroundings(before, after *outline) bool {
	return slices.EqualFunc(before.surroundings, after.surroundings, func(x, y string) bool { return before.expand(x) == after.expand(y) })
}

// expand puts what the references of a line stand for in their place, but drops those to debug information.
func (o *outline) expand(line string) string {
	var out strings.Builder
	for line != "" {
		before, ref, after := cutReference(line)
		out.WriteString(before)
		if !strings.HasSuffix(before, "!dbg ") {
			out.WriteString(o.shared[ref])
		}
		line = after
	}
	return out.String()
}

// redefinesType reports whether a type's name stands for something else in the second module, so that like text may differ in meaning.
func redefinesType(before, after *outline) bool {
	for name, definition := range after.types {
		if old, ok := before.types[name]; ok && old != definition {
			return true
		}
	}
	return false
}

// redeclared lists the functions that both modules declare, with different attributes or types.
func redeclared(before, after *outline) (refs []string) {
	// The comparison of symbols covers this keyword.
	plain := func(o *outline, line string) string {
		return strings.Replace(o.expand(line), " local_unnamed_addr", "", 1)
	}
	for ref, line := range after.declarations {
		if old, ok := before.declarations[ref]; ok && plain(before, old) != plain(after, line) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// calls reports whether a function calls one of some others.
func (o *outline) calls(name string, refs []string) bool {
	return slices.ContainsFunc(refs, func(ref string) bool { return strings.Contains(o.bodies[name], ref+"(") })
}

// cutReference splits a line at its first "#1" or "!2" outside strings. If there is none, it drops the comment.
func cutReference(line string) (before, ref, after string) {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ';':
			return line[:i], "", ""
		case c == '#' || c == '!':
			if rest := strings.TrimLeft(line[i+1:], "0123456789"); len(rest) < len(line)-i-1 {
				return line[:i], line[i : len(line)-len(rest)], rest
			}
		}
	}
	return line, "", ""
}

// abandoned reports whether a function is on its way out: no other module needs
// it, its body is a lone "unreachable", and nothing names it any more.
func (o *outline) abandoned(name string) bool {
	header, body, _ := strings.Cut(o.bodies[name], "\n")
	if !hasAnyPrefix(header, "define internal ", "define private ", "define linkonce", "define available_externally ") {
		return false
	}
	for line := range strings.Lines(body) {
		if line[0] == ' ' && !strings.HasPrefix(line, "  unreachable") {
			return false
		}
	}
	if o.mentions == nil {
		o.mentions = map[string]int{}
		for rest := o.text; strings.Contains(rest, "@"); {
			rest = rest[strings.IndexByte(rest, '@'):]
			o.mentions[symbols.WordAt(rest)]++
			rest = rest[1:]
		}
	}
	return o.mentions[firstSymbol(header)] == 1
}
