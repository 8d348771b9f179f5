package arc

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// script fixes one run of a function.
type script struct {
	args    []*node // nil for one that is left open
	objects map[string]*node
	outside tally // owners besides the call
}

// Run executes f, and gives with each instruction the counts that it changes,
// and a timeline for each object.
//
// There is one argument per parameter: a number, true or false, the name of a
// case such as none, a name for an object, or _ to leave it open. Equal names
// are one object, and name:N gives it N owners besides the call.
//
// Calls of functions with a body are followed, except for recursive ones. Other
// callees keep what they are given, do not throw, and return zeros, cases with no
// payload and new objects; memory starts out likewise. Deinitializers are not run.
func Run(b *smt.Builder, f Function, args []string) (trace semantics.Trace, err error) {
	defer recoverMalformed(&err)
	followed := map[string]bool{}
	for _, g := range f.Module.Functions {
		followed[g.Name] = g.HasBody()
	}
	w := newPair(f, f, Options{}).newWalker(b, followed)
	w.unroll, w.names = math.MaxInt-1, map[*node]string{}
	if err := w.parseArguments(args); err != nil {
		return trace, err
	}
	w.arrive = func(st *state, how ending) { trace = w.narrate(st, how) }
	if abandons(func() { w.walk(w.begin()) }) {
		return trace, &semantics.Unsupported{What: "a run of so many steps", Where: site{f.Function, f.Blocks[0].Instrs[0]}.place()}
	}
	if trace.Outcome == "" {
		err = errors.New("the run reaches a switch that has no case for its value")
	}
	return trace, err
}

func (w *walker) parseArguments(args []string) error {
	f := w.functions[source]
	params := f.Type.Func.Params
	if len(args) != len(params) {
		return fmt.Errorf("@%s takes %d argument(s), not %d", f.Name, len(params), len(args))
	}
	all := f.Signature().Arguments()
	w.script = &script{args: make([]*node, len(all)-len(args)), objects: map[string]*node{}, outside: tally{}}
	for i, p := range all[len(all)-len(args):] {
		n, err := w.parseValue(args[i], operand{nil, p.Type, f}, 0)
		if err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
		w.script.args = append(w.script.args, n)
	}
	return nil
}

// parseValue reads text as a value of v's type, looking through optionals and structs of one field.
func (w *walker) parseValue(text string, v operand, depth int) (*node, error) {
	l := v.layout()
	number, isNumber := new(big.Int).SetString(strings.NewReplacer("true", "1", "false", "0").Replace(text), 10)
	switch at := l.Field(text); {
	case text == "_":
		return nil, nil
	case depth == maxDepth:
	case l.Kind == sil.EnumLayout && at >= 0 && l.Fields[at].Type == nil:
		return w.plain(kindCase, text), nil
	case l.Kind == sil.EnumLayout && at >= 0:
		return w.plain(kindCase, text, w.fresh(kindInput)), nil
	case l.Name == "Optional" && l.Field("some") >= 0:
		n, err := w.parseValue(text, v.as(nil, l.Fields[l.Field("some")].Type), depth+1)
		if err != nil {
			return nil, err
		}
		return w.plain(kindCase, "some", n), nil
	case l.Kind == sil.StructLayout && len(l.Fields) == 1:
		n, err := w.parseValue(text, v.as(nil, l.Fields[0].Type), depth+1)
		if err != nil {
			return nil, err
		}
		return w.record(fieldNames(l), nil, []*node{n}), nil
	case l.Kind == sil.ScalarLayout && widthOf(v.typ.Name) > 0 && isNumber:
		return w.plain(kindLiteral, number.String()), nil
	case isSingle(l):
		return w.parseObject(text)
	}
	return nil, fmt.Errorf("%q is not a %s; write _ to leave it open", text, v.typ)
}

func (w *walker) parseObject(text string) (*node, error) {
	name, count, counted := strings.Cut(text, ":")
	owners, err := strconv.ParseUint(count, 10, 16)
	if name == "" || !unicode.IsLetter([]rune(name)[0]) || counted && err != nil {
		return nil, fmt.Errorf("%q is not an object: write a name, or name:N to give it N other owners", text)
	}
	object := w.script.objects[name]
	if object == nil {
		object = w.fresh(kindInput)
		w.script.objects[name], w.names[object] = object, name
	}
	w.script.outside.add(object, int(owners))
	return object, nil
}

// likeliest returns the successor that a branch takes if all that is open is zero, or has no payload.
func (w *walker) likeliest(b *branch, f fact, open []int) int {
	l := b.on.layout()
	at := slices.IndexFunc(open, func(i int) bool {
		taken := b.taking(f, i)
		if b.bits > 0 {
			return new(smt.Model).Holds(w.scalars.holds(choice{b.on.node, taken, b.bits}))
		}
		return l.Field(taken.is) >= 0 && l.Fields[l.Field(taken.is)].Type == nil
	})
	return open[max(at, 0)]
}

// narrator counts along one path.
type narrator struct {
	*walker
	semantics.Trace
	held, outside tally
	seen          []*node // each has the table at its index
}

func (w *walker) narrate(st *state, how ending) semantics.Trace {
	f := w.functions[source]
	n := &narrator{walker: w, held: tally{}, outside: w.script.outside.without(nil)}
	n.File, n.Function = f.Source.Name, f.Name
	for _, e := range st.trace {
		switch {
		case e.role == target:
		case e.action == doStep:
			n.Steps = append(n.Steps, semantics.Step{Pos: e.in.Pos, Block: e.in.Block.Label, Text: e.brief()})
		case e.leaf != nil && !st.facts.isNull(e.leaf):
			n.count(e)
			if n.Undefined {
				return n.Trace
			}
		}
	}
	a := w.actor(st, source)
	switch in := a.top().instr(); {
	case how != endsAtExit:
		n.Outcome = "stops at " + a.top().site().String()
	case in.Op == sil.OpReturn:
		n.Outcome = "returns " + n.show(a.arg(0), 0)
	default:
		n.Outcome = "ends with " + in.Opcode()
	}
	for _, leaf := range n.seen {
		if leaf.kind != kindStorage {
			n.Outcome += "; " + n.status(leaf)
		}
	}
	return n.Trace
}

func (n *narrator) status(leaf *node) string {
	if count := n.held[leaf] + n.outside[leaf]; count > 0 {
		return fmt.Sprintf("count of %s: %d", n.name(leaf), count)
	}
	return n.name(leaf) + " is freed"
}

func (n *narrator) count(e entry) {
	leaf, before := e.leaf, n.status(e.leaf)
	isNew := !slices.Contains(n.seen, leaf)
	if isNew {
		n.seen = append(n.seen, leaf)
		n.Tables = append(n.Tables, semantics.Table{
			Kind: semantics.TimelineTable, Title: "count of " + n.name(leaf), Header: []string{"line", "instruction", "what happens", "count"},
		})
		if e.action != doAllocate && e.action != doTake && n.outside[leaf] == 0 {
			n.outside[leaf] = 1
		}
	}
	switch e.action {
	case doRetain, doRelease, doUse:
		if n.held[leaf]+n.outside[leaf] <= 0 {
			n.Undefined, n.Outcome = true, "undefined behaviour: use after free of "+n.name(leaf)
		}
		n.held.add(leaf, e.change())
	case doAllocate, doTake:
		// What a caller passes is not one of the other owners.
		n.held.add(leaf, 1)
		if len(n.Steps) > 0 && n.outside[leaf] > 0 {
			n.outside.add(leaf, -1)
		}
	case doGive:
		n.held.add(leaf, -1)
		n.outside.add(leaf, 1)
	case doFree:
		delete(n.held, leaf)
		delete(n.outside, leaf)
	}
	n.addRow(e)
	if now := n.status(leaf); (isNew || now != before) && len(n.Steps) > 0 && !n.Undefined {
		step := &n.Steps[len(n.Steps)-1]
		step.Value = strings.TrimPrefix(step.Value+"; "+now, "; ")
	}
}

// addRow adds an entry to its object's timeline.
func (n *narrator) addRow(e entry) {
	cells := []string{strconv.Itoa(int(e.in.Pos.Line)), e.brief(), e.action.String(), "freed"}
	if len(n.Steps) == 0 {
		cells[0], cells[1] = "", "entry"
	}
	if count := n.held[e.leaf] + n.outside[e.leaf]; count > 0 && !n.Undefined {
		cells[3] = strconv.Itoa(count)
	}
	table := &n.Tables[slices.Index(n.seen, e.leaf)]
	// A call uses an operand both as it starts and as it ends.
	if last := len(table.Rows) - 1; last >= 0 && slices.Equal(table.Rows[last].Cells, cells) {
		table.Rows = table.Rows[:last]
	}
	table.Rows = append(table.Rows, semantics.Row{Cells: cells, Marked: n.Undefined})
}

// show spells a value.
func (n *narrator) show(v operand, depth int) string {
	l := v.layout()
	switch bits := widthOf(v.typ.Name); {
	case depth == maxDepth:
	case l.Kind == sil.ScalarLayout && bits == 1:
		return strconv.FormatBool(!new(smt.Model).Eval(n.scalars.integer(v.node, bits)).IsZero())
	case l.Kind == sil.ScalarLayout && bits > 0:
		return new(smt.Model).Eval(n.scalars.integer(v.node, bits)).Signed(bits).String()
	case l.Kind == sil.StructLayout, l.Kind == sil.TupleLayout:
		parts := make([]string, len(l.Fields))
		for i, f := range l.Fields {
			parts[i] = n.show(v.as(n.part(v.node, fieldName(l, i)), f.Type), depth+1)
		}
		if len(parts) == 1 {
			return parts[0]
		}
		return "(" + strings.Join(parts, ", ") + ")"
	case v.kind == kindCase && len(v.args) > 0 && l.Field(v.key) >= 0 && l.Fields[l.Field(v.key)].Type != nil:
		return v.key + "(" + n.show(v.as(v.args[0], l.Fields[l.Field(v.key)].Type), depth+1) + ")"
	case v.kind == kindCase:
		return v.key
	}
	return n.name(v.node)
}
