package sil

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/ir"
)

// VerifyOptions adjusts [Function.Verify].
type VerifyOptions struct {
	// EnforceOwnership holds a function to the ownership rules even if it is not marked [ossa].
	EnforceOwnership bool
}

// Findings is the outcome of verifying a function.
type Findings struct {
	Errors    []*ir.Diagnostic // broken rules, in the order of the text
	Unchecked []*ir.Diagnostic // unknown instructions that kept a rule from being checked
}

// Verify checks that each definition dominates its uses, that branches match
// their blocks and, if f is marked [ossa], that it keeps the ownership rules.
func (f *Function) Verify(opts VerifyOptions) Findings {
	if !f.HasBody() {
		return Findings{}
	}
	v := &verifier{f: f, graph: f.Graph(), index: map[*Instr]int{}}
	for _, b := range f.Blocks {
		for i, in := range b.Instrs {
			v.index[in] = i
		}
	}
	v.checkStructure()
	if len(v.Errors) == 0 && (f.IsOSSA() || opts.EnforceOwnership) {
		v.life = f.Lifetimes()
		v.checkOwnership()
	}
	slices.SortStableFunc(v.Errors, func(a, b *ir.Diagnostic) int { return int(a.Pos.Line - b.Pos.Line) })
	return v.Findings
}

type verifier struct {
	Findings
	f       *Function
	graph   *ir.Graph
	index   map[*Instr]int // in its block
	life    *Lifetimes
	returns []bool // by block: some path from it leaves the function
	rank    []int  // by block: its place in reverse postorder
	reach   []int  // by block: the lowest rank on any path from it
}

func (v *verifier) errorf(pos ir.Pos, format string, args ...any) *ir.Diagnostic {
	d := v.f.Source.Errorf(pos, format, args...)
	v.Errors = append(v.Errors, d)
	return d
}

// quote returns an instruction for a message, cut short of a call's long type.
func (v *verifier) quote(in *Instr) string {
	const limit = 72
	text := []rune(v.f.Text(in))
	if len(text) > limit {
		text = append(text[:limit], []rune("...")...)
	}
	return "`" + string(text) + "`"
}

// definedHere returns a note on where x is defined.
func (v *verifier) definedHere(x Value) ir.Note {
	info := &v.f.Values[x]
	if info.Def != nil {
		return ir.Note{Pos: info.Def.Pos, Msg: fmt.Sprintf("%s is defined by %s", v.f.NameOf(x), v.quote(info.Def))}
	}
	return ir.Note{Pos: info.Pos, Msg: fmt.Sprintf("%s is an argument of %s", v.f.NameOf(x), info.Block.Label)}
}

func (v *verifier) checkStructure() {
	entry := v.f.Blocks[0]
	if want := len(v.f.Type.Func.Arguments()); len(entry.Args) != want {
		v.errorf(entry.Pos, "%s has %s, but the type of @%s needs %d", entry.Label, count(len(entry.Args), "argument"), v.f.Name, want)
	}
	for in := range v.f.Instrs {
		for _, x := range in.Args {
			v.checkDominance(x, in)
		}
		for i, t := range in.Targets {
			v.checkEdge(in, i, t.Block)
		}
	}
}

func (v *verifier) checkDominance(x Value, use *Instr) {
	info := &v.f.Values[x]
	switch {
	case info.IsUndef() || info.Block != nil && !v.graph.Reachable(use.Block.Index):
	case info.Block == nil:
		v.errorf(use.Pos, "%s uses %s, which has no definition", v.quote(use), v.f.NameOf(x))
	case !v.graph.Dominates(info.Block.Index, use.Block.Index),
		info.Def != nil && info.Block == use.Block && v.index[info.Def] >= v.index[use]:
		d := v.errorf(use.Pos, "%s is not defined on every path to %s (path %s)", v.f.NameOf(x), v.quote(use), v.pathAround(info.Block, use.Block))
		d.Notes = append(d.Notes, v.definedHere(x))
	}
}

// pathAround spells a path from the entry to goal that does not pass through avoid.
func (v *verifier) pathAround(avoid, goal *Block) string {
	steps, seen := []step{{block: v.f.Blocks[0], from: -1}}, map[*Block]bool{}
	for i := 0; i < len(steps); i++ {
		b := steps[i].block
		if b == goal {
			return spellPath(steps, i, -1)
		}
		if b != avoid && !seen[b] {
			seen[b] = true
			for _, t := range b.Terminator().Targets {
				steps = append(steps, step{block: t.Block, from: i})
			}
		}
	}
	return goal.Label
}

func (v *verifier) checkEdge(term *Instr, i int, to *Block) {
	switch term.Op {
	case OpBr, OpCondBr:
		args := term.BranchArgs(i)
		if len(args) != len(to.Args) {
			v.errorf(term.Pos, "%s passes %s to %s, which takes %d", v.quote(term), count(len(args), "value"), to.Label, len(to.Args))
		}
	case OpSwitchEnum, OpCheckedCastBr, OpTryApply:
		if len(to.Args) > 1 {
			v.errorf(term.Pos, "%s gives at most one value to %s, which takes %d", term.Op, to.Label, len(to.Args))
		}
	}
	if to.Index == 0 {
		v.errorf(term.Pos, "%s branches to the entry block", v.quote(term))
	}
}

func (v *verifier) checkOwnership() {
	v.findReturns()
	v.findReach()
	v.checkArguments()
	for _, b := range v.graph.Order() {
		block := v.f.Blocks[b]
		for _, x := range block.Args {
			v.checkLifetime(x)
		}
		for _, in := range block.Instrs {
			v.checkInstruction(in)
			for _, x := range in.Results {
				v.checkLifetime(x)
			}
		}
	}
}

func (v *verifier) findReturns() {
	v.returns = make([]bool, len(v.f.Blocks))
	var work []int
	for _, b := range v.f.Blocks {
		if leavesFunction(b.Terminator()) {
			work = append(work, b.Index)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		if b := work[0]; !v.returns[b] {
			v.returns[b], work = true, append(work, v.graph.Preds(b)...)
		}
	}
}

func (v *verifier) findReach() {
	v.rank, v.reach = make([]int, len(v.f.Blocks)), slices.Repeat([]int{-1}, len(v.f.Blocks))
	for rank, b := range v.graph.Order() {
		v.rank[b] = rank
		for work := []int{b}; len(work) > 0; work = work[1:] {
			if p := work[0]; v.reach[p] < 0 {
				v.reach[p], work = rank, append(work, v.graph.Preds(p)...)
			}
		}
	}
}

func leavesFunction(term *Instr) bool {
	return len(term.Targets) == 0 && term.Op.IsTerminator() && term.Op != OpUnreachable && term.Op != OpSwitchEnum
}

// checkArguments compares the ownership of block arguments with the conventions and terminators that give them.
func (v *verifier) checkArguments() {
	mismatch := func(x Value, want Ownership, giver string) {
		have, t := v.life.Of(x), v.f.TypeOf(x)
		if have != want && want != NoOwnership && !v.life.isPlain(t) && (have != NoOwnership || v.f.Triviality(t) == NonTrivial) {
			v.errorf(v.f.Values[x].Pos, "%s is %s, but %s makes it %s", v.f.NameOf(x), have, giver, want)
		}
	}
	for i, p := range v.f.Type.Func.Arguments() {
		mismatch(v.f.Blocks[0].Args[i], p.Conv.Ownership(), "the function's type")
	}
	for _, b := range v.f.Blocks {
		for _, term := range v.life.incoming[b.Index] {
			if len(b.Args) == 1 && term.Op != OpBr && term.Op != OpCondBr {
				if want, known := v.life.passed(term, b, 0); known {
					mismatch(b.Args[0], want, v.quote(term))
				}
			}
		}
	}
}

func (v *verifier) checkInstruction(in *Instr) {
	switch {
	case in.Op.is(isUnqualified):
		d := v.errorf(in.Pos, "%s is not allowed in a function with ownership", in.Op)
		d.Hint = "use copy_value, strong_copy_unowned_value or destroy_value"
		return
	case (in.Op == OpLoad || in.Op == OpStore) && len(in.Attrs) == 0:
		v.errorf(in.Pos, "%s needs an ownership qualifier in a function with ownership", v.quote(in))
		return
	case in.Op == OpLoad && in.Has("trivial") && v.f.Triviality(v.f.TypeOf(in.Results[0])) == NonTrivial:
		v.errorf(in.Pos, "%s loads a %s, which is not trivial", v.quote(in), v.f.TypeOf(in.Results[0]))
	case in.Op == OpUnknown:
		v.noteUnknown(in)
	}
	for i, x := range in.Args {
		if need := v.unmet(Operand{in, i}); need != "" {
			d := v.errorf(in.Pos, "%s is %s, but %s needs %s", v.f.NameOf(x), v.life.Of(x), v.quote(in), need)
			d.Notes = append(d.Notes, v.definedHere(x))
		}
	}
}

func (v *verifier) noteUnknown(in *Instr) {
	managed := slices.ContainsFunc(in.Args, func(x Value) bool { return v.life.Of(x) != NoOwnership }) ||
		slices.ContainsFunc(in.Results, v.life.isManaged)
	if managed {
		v.Unchecked = append(v.Unchecked, v.f.Source.Errorf(in.Pos, "the ownership rules of %s are not known", in.Opcode()))
	}
}

// unmet says what operand u needs that its value is not, or returns "".
func (v *verifier) unmet(u Operand) string {
	kind := v.life.Of(u.Value())
	if kind == NoOwnership {
		return ""
	}
	switch use := v.life.useOf(u); {
	case u.Instr.Op == OpUncheckedOwnershipConversion && u.Instr.Attrs[0] != kind.String():
		return "a value that is " + u.Instr.Attrs[0]
	case use == usePlain:
		return "a value with no ownership"
	case use == useConsume && kind != Owned:
		return "an owned value to consume"
	case use == useProject && kind != Guaranteed:
		return "a guaranteed value"
	case use == useEnd && !v.life.opensScope(v.life.unwrapped(u.Value())):
		return "the value that opened a borrow scope"
	case kind == Unowned && (use == useLive || use == useBorrow || use == useInterior):
		return "an owned or guaranteed value; copy it first"
	}
	return ""
}
