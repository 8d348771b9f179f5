// Package silmutants mutates Swift SIL, and checks the mutants by running them
// on a concrete heap. It reads SIL and its types with package sil, and shares
// nothing with package arc.
package silmutants

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/tools/mutation"
)

// Language is the [mutation.Language] of SIL.
type Language struct{}

func parse(f assay.Function) (*sil.Module, *sil.Function, error) {
	m, err := sil.Parse(f.Module().Source())
	if err != nil {
		return nil, nil, err
	}
	return m, m.Function(f.Name()), nil
}

// Mutants yields the changes of [Mutate] for the case's target.
func (Language) Mutants(c mutation.Case, rng *rand.Rand) iter.Seq[mutation.Mutant] {
	m, f, err := parse(c.Pair.Target)
	if err != nil {
		return func(func(mutation.Mutant) bool) {}
	}
	return Mutate(m, f, rng)
}

// Mutate yields the text of m with one random change to f. It edits lines. The verifier alone rejects
// most lone edits of a function with ownership, so some changes take a copy together with its destroys.
func Mutate(m *sil.Module, f *sil.Function, rng *rand.Rand) iter.Seq[mutation.Mutant] {
	return func(yield func(mutation.Mutant) bool) {
		const tries = 1000
		lines, all := strings.SplitAfter(m.Source.Text, "\n"), changes()
		instrs := slices.DeleteFunc(slices.Collect(f.Instrs), func(in *sil.Instr) bool { return in.Op == sil.OpDebugValue })
		uses := f.Uses()
		for range tries {
			e := &editor{Rand: rng, f: f, uses: uses, instrs: instrs, lines: lines, edits: map[int]string{}}
			change := pick(rng, all)
			fits := slices.DeleteFunc(slices.Clone(instrs), func(in *sil.Instr) bool { return !change.fits.MatchString(in.Opcode()) })
			if len(fits) == 0 {
				continue
			}
			if e.in = pick(rng, fits); !change.apply(e) {
				continue
			}
			if text, summary := e.result(); summary != "" && !yield(mutation.Mutant{Kind: change.kind, Change: change.kind + ":" + summary, Text: text}) {
				return
			}
		}
	}
}

// change is one way to alter a function, starting from an instruction whose opcode fits.
type change struct {
	kind  string
	fits  *regexp.Regexp
	apply func(*editor) bool
}

func changes() []change {
	counts := regexp.MustCompile(`retain|release|^destroy_|^copy_value|^end_borrow|^end_lifetime`)
	effects := regexp.MustCompile(`^(load|store|copy_addr|assign|begin_|end_|dealloc_|fix_|inject_|cond_fail|apply|is_unique|mark_dep)`)
	every := regexp.MustCompile(``)
	return []change{
		{"drop", counts, (*editor).drop},
		{"drop", effects, (*editor).drop},
		{"drop pair", regexp.MustCompile(`retain`), (*editor).dropPair},
		{"drop pair", regexp.MustCompile(`^(copy_value|begin_borrow|move_value|begin_access|mark_dependence|drop_deinit|end_init_let_ref)$`), (*editor).dropScope},
		{"duplicate", counts, (*editor).duplicate},
		{"duplicate", effects, (*editor).duplicate},
		{"move", counts, (*editor).move},
		{"move", counts, (*editor).move},
		{"move", counts, (*editor).move},
		{"move", effects, (*editor).move},
		{"delay", regexp.MustCompile(`release|^destroy_`), (*editor).delay},
		{"add", every, (*editor).add},
		{"qualifier", regexp.MustCompile(`^(load|store|copy_addr|begin_|move_value|alloc_|ref_element_addr|destroy_|checked_cast_addr|partial_apply|end_cow)`), (*editor).qualifier},
		{"qualifier", regexp.MustCompile(`^load(_borrow)?$`), (*editor).borrowOrCopy},
		{"opcode", counts, (*editor).opcode},
		{"operand", counts, (*editor).operand},
		{"operand", every, (*editor).operand},
		{"constant", regexp.MustCompile(`^(integer_literal|tuple_extract|tuple_element_addr)$`), (*editor).constant},
		{"branch", regexp.MustCompile(`^(cond_br|switch_|checked_cast_|try_apply|yield)`), (*editor).swapTargets},
	}
}

// editor collects the new texts of lines.
type editor struct {
	*rand.Rand
	f      *sil.Function
	uses   [][]sil.Operand
	instrs []*sil.Instr
	in     *sil.Instr
	lines  []string
	edits  map[int]string
}

func pick[T any](rng *rand.Rand, list []T) T { return list[rng.IntN(len(list))] }

func (e *editor) line(in *sil.Instr) string {
	if text, ok := e.edits[int(in.Pos.Line)-1]; ok {
		return text
	}
	return e.lines[in.Pos.Line-1]
}

func (e *editor) set(in *sil.Instr, text string) { e.edits[int(in.Pos.Line)-1] = text }

// replace rewrites the first match of a pattern in an instruction.
func (e *editor) replace(in *sil.Instr, pattern, with string) bool {
	text := e.line(in)
	at := regexp.MustCompile(pattern).FindStringIndex(text)
	if at != nil {
		e.set(in, text[:at[0]]+with+text[at[1]:])
	}
	return at != nil
}

// rename makes an instruction read another value.
func (e *editor) rename(in *sil.Instr, from, to sil.Value) bool {
	return e.replace(in, regexp.QuoteMeta(e.f.NameOf(from))+`\b`, e.f.NameOf(to))
}

var remarks = regexp.MustCompile(`\s*//.*|, (loc|scope) .*`)

func (e *editor) result() (text, summary string) {
	var out strings.Builder
	for i, line := range e.lines {
		if edit, ok := e.edits[i]; ok && edit != line {
			brief := func(s string) string { return strings.Join(strings.Fields(remarks.ReplaceAllString(s, ";")), " ") }
			summary += fmt.Sprintf(" %d {%.80s} => {%.160s}", i+1, brief(line), brief(edit))
			line = edit
		}
		out.WriteString(line)
	}
	return out.String(), summary
}

// near draws an instruction, mostly one that is close to another in the text.
func (e *editor) near(in *sil.Instr) *sil.Instr {
	reach := pick(e.Rand, []int{2, 4, 8, 30})
	return e.instrs[min(max(slices.Index(e.instrs, in)+e.IntN(2*reach+2)-reach, 0), len(e.instrs)-1)]
}

func (e *editor) insert(before *sil.Instr, text string) { e.set(before, text+e.line(before)) }

func (e *editor) drop() bool {
	e.set(e.in, "")
	return !slices.ContainsFunc(e.in.Results, func(v sil.Value) bool { return len(e.uses[v]) > 0 })
}

// dropPair takes out a retain and a later release.
func (e *editor) dropPair() bool {
	for _, in := range e.instrs[slices.Index(e.instrs, e.in):] {
		if strings.Contains(in.Opcode(), "release") && (in.Args[0] == e.in.Args[0] || e.IntN(4) == 0) {
			e.set(in, "")
			return e.drop()
		}
	}
	return false
}

// dropScope takes out a copy, a borrow or a mark, with whatever ends it.
func (e *editor) dropScope() bool {
	if len(e.in.Results) == 0 {
		return false
	}
	end := map[sil.Op]sil.Op{sil.OpCopyValue: sil.OpDestroyValue, sil.OpBeginBorrow: sil.OpEndBorrow, sil.OpBeginAccess: sil.OpEndAccess}[e.in.Op]
	for _, use := range e.uses[e.in.Results[0]] {
		if use.Instr.Op == end {
			e.set(use.Instr, "")
		} else {
			e.rename(use.Instr, e.in.Results[0], e.in.Args[0])
		}
	}
	e.set(e.in, "")
	return true
}

func (e *editor) duplicate() bool {
	e.insert(e.near(e.in), e.line(e.in))
	return len(e.in.Results) == 0
}

func (e *editor) move() bool {
	text := e.line(e.in)
	e.set(e.in, "")
	e.insert(e.near(e.in), text)
	return true
}

// delay moves an instruction to any later place in its block.
func (e *editor) delay() bool {
	text, instrs := e.line(e.in), e.in.Block.Instrs
	later := instrs[slices.Index(instrs, e.in)+1:]
	if len(later) == 0 {
		return false
	}
	e.set(e.in, "")
	e.insert(pick(e.Rand, later), text)
	return true
}

// add counts an operand of the instruction up, down or both.
func (e *editor) add() bool {
	if len(e.in.Args) == 0 {
		return false
	}
	v := pick(e.Rand, e.in.Args)
	var pairs [][2]string
	switch t := e.f.TypeOf(v); {
	case e.f.IsTrivial(t.Object()) || e.f.Values[v].IsUndef():
		return false
	case t.IsAddress() && e.f.IsOSSA():
		pairs = [][2]string{
			{"%added = load [copy] @", "destroy_value %added"}, {"%added = load [take] @", "destroy_value %added"},
			{"%added = load_borrow @", "end_borrow %added"}, {"", "destroy_addr @"},
		}
	case t.IsAddress():
		pairs = [][2]string{{"%added = load @\n  retain_value %added", "release_value %added"}, {"", "destroy_addr @"}}
	case e.f.IsOSSA():
		pairs = [][2]string{
			{"%added = copy_value @", "destroy_value %added"}, {"%added = copy_value @", "end_lifetime %added"},
			{"%added = begin_borrow @", "end_borrow %added"},
		}
	default:
		pairs = [][2]string{{"retain_value @", "release_value @"}, {"release_value @", "retain_value @"}, {"retain_value @", ""}, {"", "release_value @"}}
	}
	pair, first := pick(e.Rand, pairs), e.near(e.in)
	second := pick(e.Rand, first.Block.Instrs[slices.Index(first.Block.Instrs, first):])
	// Swift 6.0 needs the type of each operand. The new name differs from that of an earlier change.
	t, added := e.f.TypeOf(v), fmt.Sprint("%added", len(e.f.Values))
	spell := strings.NewReplacer("%added =", added+" =", "%added", added+" : $"+t.Object().String(), "@", e.f.NameOf(v)+" : $"+t.String())
	for i, before := range []*sil.Instr{second, first} {
		if text := pair[1-i]; text != "" {
			e.insert(before, "  "+spell.Replace(text)+"\n")
		}
	}
	return true
}

var attribute = regexp.MustCompile(`\[\w+\]`)

func (e *editor) qualifier() bool {
	swaps := [][2]string{
		{`\[copy\]`, "[take]"}, {`\[take\] `, "[copy] "}, {`\[take\] `, ""}, {`\[(copy|take|init|assign)\]`, "[trivial]"},
		{`\[init\] `, "[assign] "}, {`\[init\] `, ""}, {`\[assign\]`, "[init]"}, {`copy_addr `, "copy_addr [take] "}, {` to %`, " to [assign] %"},
		{`\[lexical\] `, ""}, {`\[read\]`, "[modify]"}, {`\[modify\]`, "[read]"}, {`\[dynamic\]`, "[static]"},
		{`ref_element_addr `, "ref_element_addr [immutable] "}, {`\[immutable\] `, ""}, {`alloc_ref `, "alloc_ref [stack] "},
		{`destroy_value `, "destroy_value [dead_end] "}, {`\[dead_end\] `, ""}, {`\[callee_guaranteed\] `, ""}, {`\[keep_unique\] `, ""},
		{`take_always|take_on_success`, "copy_on_success"}, {`copy_on_success`, "take_always"},
	}
	return slices.ContainsFunc(e.Perm(len(swaps)), func(i int) bool {
		added := attribute.FindString(swaps[i][1])
		return (added == "" || !strings.Contains(e.line(e.in), added)) && e.replace(e.in, swaps[i][0], swaps[i][1])
	})
}

// borrowOrCopy turns a load that owns into one that borrows, or the reverse.
func (e *editor) borrowOrCopy() bool {
	load, from, to := "load_borrow", "destroy_value", "end_borrow"
	if e.in.Op == sil.OpLoadBorrow {
		load, from, to = pick(e.Rand, []string{"load [copy]", "load [take]"}), to, from
	}
	for _, v := range e.in.Results {
		for _, use := range e.uses[v] {
			e.replace(use.Instr, from, to)
		}
	}
	return e.replace(e.in, `load_borrow|load \[(copy|take)\]`, load)
}

func (e *editor) opcode() bool {
	others := map[sil.Op][]string{
		sil.OpStrongRetain: {"strong_release", "retain_value", "unowned_retain"}, sil.OpStrongRelease: {"strong_retain", "release_value", "unowned_release"},
		sil.OpRetainValue: {"release_value", "strong_retain"}, sil.OpReleaseValue: {"retain_value", "strong_release"},
		sil.OpUnownedRetain: {"unowned_release", "strong_retain"}, sil.OpUnownedRelease: {"unowned_retain", "strong_release"},
		sil.OpDestroyValue: {"end_lifetime"}, sil.OpEndLifetime: {"destroy_value"}, sil.OpCopyValue: {"move_value"},
	}[e.in.Op]
	return len(others) > 0 && e.replace(e.in, e.in.Opcode(), pick(e.Rand, others))
}

// operand reads another value of the same type, which comes earlier in the text.
func (e *editor) operand() bool {
	if len(e.in.Args) == 0 {
		return false
	}
	old := pick(e.Rand, e.in.Args)
	var alike []sil.Value
	for v, info := range e.f.Values {
		if info.Block != nil && info.Pos.Line < e.in.Pos.Line && sil.Value(v) != old && info.Type.Equal(e.f.TypeOf(old)) {
			alike = append(alike, sil.Value(v))
		}
	}
	return len(alike) > 0 && e.rename(e.in, old, pick(e.Rand, alike))
}

func (e *editor) constant() bool {
	n, err := strconv.ParseInt(e.in.Literal, 10, 64)
	other := n ^ 1
	if n == -1 {
		other = 0
	}
	return err == nil && e.replace(e.in, `, `+e.in.Literal+`\b`, fmt.Sprint(", ", other))
}

func (e *editor) swapTargets() bool {
	if len(e.in.Targets) < 2 {
		return false
	}
	order := e.Perm(len(e.in.Targets))
	a, b := e.in.Targets[order[0]].Block.Label, e.in.Targets[order[1]].Block.Label
	return e.replace(e.in, `\b`+a+`\b`, "\x00") && e.replace(e.in, `\b`+b+`\b`, a) && e.replace(e.in, "\x00", b)
}
