package reduce

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/sil"
)

// lineEditor edits SIL and Machine IR as text. Both have an instruction to a
// line, with its results left of " = ". The parser and the verifier throw out
// what makes no sense.
type lineEditor struct{}

var (
	valueName  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%\w+(\.\w+)?`) })
	blockLabel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*bb[\w.]*\b.*:$`) })
	silBranch  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`cond_br [^,]*, (bb\w+), (bb\w+).*`) })
)

// line is a line of a function, without its comment.
type line struct {
	code       string
	defs, uses []string
}

func readLine(text string) line {
	code, _, _ := strings.Cut(text, "// ")
	l := line{code: strings.TrimRight(code, " \t\r\n")}
	if left, right, ok := strings.Cut(l.code, " = "); ok {
		l.defs, code = valueName().FindAllString(left, -1), right
	}
	l.uses = slices.DeleteFunc(valueName().FindAllString(code, -1), func(name string) bool { return strings.Contains(name, ".") })
	return l
}

// listing is the text of a module, around the body of one function.
type listing struct {
	assay.Function
	lines       []string
	first, last int // indices of the body's lines
}

func list(f assay.Function) listing {
	blocks := f.Blocks()
	return listing{f, slices.Collect(strings.Lines(f.Module().Source().Text)), int(blocks[0].First) - 1, int(blocks[len(blocks)-1].Last) - 1}
}

func (l listing) String() string { return strings.Join(l.lines, "") }

func (lineEditor) sites(f assay.Function) []site {
	var sites []site
	l := list(f)
	for i := l.first; i <= l.last; i++ {
		if code := readLine(l.lines[i]).code; code != "" && !blockLabel().MatchString(code) {
			sites = append(sites, site{ir.Pos{Line: int32(i + 1), Col: 1}, valueName().ReplaceAllString(code, "%")})
		}
	}
	return sites
}

func (lineEditor) edits() []edit {
	return []edit{
		{onLine(jumpTo(1)), true},
		{onLine(jumpTo(2)), true},
		{onLine(deleteWithUsers), true},
		{onLine(deleteUsersOfOperand), false},
		{onLine(forwardOperand(0)), false},
		{onLine(forwardOperand(1)), false},
	}
}

func onLine(change func(l listing, i int) bool) func(spot) (string, bool) {
	return func(at spot) (string, bool) {
		l := list(at.Function)
		ok := change(l, int(at.pos.Line)-1)
		return l.String(), ok
	}
}

// jumpTo makes a SIL branch take one way, and removes the blocks that this cuts off.
func jumpTo(way int) func(listing, int) bool {
	return func(l listing, i int) bool {
		match := silBranch().FindStringSubmatch(l.lines[i])
		if match == nil {
			return false
		}
		l.lines[i] = strings.Replace(l.lines[i], match[0], "br "+match[way], 1)
		blocks := l.Blocks()
		succs := make([][]int, len(blocks))
		for n, b := range blocks {
			succs[n] = b.Succs
			if int(b.Last) == i+1 {
				succs[n] = b.Succs[way-1 : way]
			}
		}
		graph := ir.NewGraph(succs)
		for n, b := range blocks {
			if !graph.Reachable(n) {
				clear(l.lines[b.First-1 : b.Last])
			}
		}
		return true
	}
}

func deleteWithUsers(l listing, i int) bool {
	defs := readLine(l.lines[i]).defs
	l.lines[i] = ""
	for _, name := range defs {
		l.deleteUsers(name, func(line) bool { return true })
	}
	return true
}

func (l listing) deleteUsers(name string, chosen func(line) bool) {
	for i := l.first; i <= l.last; i++ {
		if user := readLine(l.lines[i]); slices.Contains(user.uses, name) && !blockLabel().MatchString(user.code) && chosen(user) {
			deleteWithUsers(l, i)
		}
	}
}

// deleteUsersOfOperand takes out a retain together with its release.
func deleteUsersOfOperand(l listing, i int) bool {
	this := readLine(l.lines[i])
	if len(this.defs) > 0 || len(this.uses) == 0 {
		return false
	}
	l.deleteUsers(this.uses[0], func(user line) bool { return len(user.defs) == 0 })
	return true
}

// forwardOperand replaces a result by an operand.
func forwardOperand(operand int) func(listing, int) bool {
	return func(l listing, at int) bool {
		this := readLine(l.lines[at])
		if len(this.defs) != 1 || operand >= len(this.uses) || !sameType(l.Function, this.defs[0], this.uses[operand]) {
			return false
		}
		l.lines[at] = ""
		for i := l.first; i <= l.last; i++ {
			l.lines[i] = valueName().ReplaceAllStringFunc(l.lines[i], func(name string) string {
				if name == this.defs[0] {
					return this.uses[operand]
				}
				return name
			})
		}
		return true
	}
}

func sameType(f assay.Function, a, b string) bool {
	if f.Module().Language() == assay.MIR {
		m, _ := mir.Parse(f.Module().Source())
		classes := m.Function(f.Name()).Classes
		return classes[mir.Reg(a)] == classes[mir.Reg(b)]
	}
	m, _ := sil.Parse(f.Module().Source())
	function, types := m.Function(f.Name()), map[string]string{}
	for v := range sil.Value(len(function.Values)) {
		if t := function.TypeOf(v); t != nil {
			types[function.NameOf(v)] = t.String()
		}
	}
	return types[a] == types[b]
}

func (lineEditor) trim(m *assay.Module, names []string) string {
	if m.Language() == assay.MIR {
		parsed, _ := mir.Parse(m.Source())
		return symbols.ExtractMIR(parsed, names...).String()
	}
	return trimSIL(m, names)
}

// trimSIL drops the comments, and the functions that nothing names.
func trimSIL(m *assay.Module, names []string) string {
	parsed, _ := sil.Parse(m.Source())
	lines := slices.Collect(strings.Lines(m.Source().Text))
	for i, text := range lines {
		if before, _, found := strings.Cut(text, "//"); found && strings.Count(before, `"`)%2 == 0 {
			lines[i] = strings.TrimRight(before, " \t") + "\n"
		}
	}
	mentions := map[string]int{}
	for _, name := range regexp.MustCompile(`@[\w$.]+`).FindAllString(strings.Join(lines, ""), -1) {
		mentions[name[1:]]++
	}
	for _, f := range parsed.Functions {
		if !slices.Contains(names, f.Name) && mentions[f.Name] == 1 {
			from, to := int(f.Pos.Line)-1, int(f.Pos.Line)
			if strings.HasSuffix(strings.TrimSpace(lines[from]), "{") {
				to += slices.IndexFunc(lines[to:], func(text string) bool { return strings.HasPrefix(text, "}") }) + 1
			}
			clear(lines[from:to])
		}
	}
	return regexp.MustCompile(`\n{3,}`).ReplaceAllString(strings.Join(lines, ""), "\n\n")
}
