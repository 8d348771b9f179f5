package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	exec "github.com/assay-tv/assay/semantics/llvm"
	"github.com/assay-tv/assay/smt"
)

// Some flags allow rewrites instead of giving a meaning. Both sides are encoded
// as if they had none. So no counterexample counts once the source has used
// one, and no proof counts if the target has one that the source does not grant.

const unlicensedReason = "the target has reassoc, arcp, contract, afn or !fpmath where the source may not"

// ComputedFloat keeps the target from taking a liberty with an operation that the source does not grant.
func (r *run) ComputedFloat(use exec.FloatUse) *smt.Term {
	if use.Approximable {
		r.pair.floats.operations[r.side] = append(r.pair.floats.operations[r.side], use)
		if !r.isSource() && use.Licence != (exec.Licence{}) && !r.pair.granted(use) {
			r.UnmodelledIf(r.B.True(), unlicensedReason)
		}
	}
	if use.Loose {
		return r.varied(use)
	}
	return use.Result
}

// looseUse is an execution of an operation that is encoded as a function of its operands, though two executions may differ.
type looseUse struct {
	exec.FloatUse
	cond *smt.Term
	nth  *exec.Choice // of the source, if it has a choice of results
}

// looseKind is the same for executions that may repeat each other: they have the same result, or apply the same named function.
type looseKind struct {
	result   *smt.Term
	function string
}

// varied gives a loose operation of the target another result each time that it repeats an earlier one.
// One of the source may give any of these, and is guessed to give that of its counterpart.
func (r *run) varied(use exec.FloatUse) *smt.Term {
	b, p := r.B, r.pair
	if p.floats.needed == nil {
		p.floats.needed = neededIn(p.src.Fn, p.tgt.Fn)
		p.floats.loose, p.floats.unvaried = [2]map[looseKind][]looseUse{{}, {}}, map[*smt.Term]*smt.Term{}
	}
	if !p.floats.needed[use.Instr] {
		return use.Result
	}
	kind := looseKind{result: p.plain(use.Result)}
	if use.Function != "" {
		kind = looseKind{b.Zero(use.Result.Sort()), use.Function}
	}
	var equal []*smt.Term
	alike, again := 0, false
	for _, old := range p.floats.loose[r.side][kind] {
		if !b.And(old.cond, r.Path.Cond).IsFalse() {
			again = again || old.Instr == use.Instr
			equal = append(equal, b.And(old.cond, b.Eq(r.Settled(old.Result), r.Settled(use.Result))))
			if p.plain(old.Result) == p.plain(use.Result) {
				alike++
			}
		}
	}
	nth, made := p.countTrue(equal), looseUse{FloatUse: use, cond: r.Path.Cond}
	first := b.Zero(nth.Sort())
	if !r.isSource() {
		r.ApproximateIf(b.NonZero(nth), "the target repeats a floating-point operation that need not give the same result twice")
		for _, ours := range p.floats.loose[source][kind] {
			if ours.nth != nil && p.plain(ours.Result) == p.plain(use.Result) {
				// The first that is alike goes with the first of the target, and so on. Any that are left go with the last.
				alike--
				if alike < 0 {
					ours.nth.Hints[0] = b.Ite(r.Path.Cond, nth, ours.nth.Hints[0])
				}
			}
		}
	} else if again || !nth.IsConst() || nth != first && countLike(p.tgt.Fn, use.Instr) < countLike(p.src.Fn, use.Instr) ||
		use.Function != "" && countLike(p.tgt.Fn, use.Instr) > 1 {
		// A plain repetition that the target seems to keep needs no choice. Counting instructions does not show that of lanes or iterations.
		nth = r.Choose(first, first, nth)
		made.nth = r.ChoiceOf[nth]
		made.nth.Key = b.Var("repetition", nth.Sort()) // no choice of the target is a likely pick
	}
	p.floats.loose[r.side][kind] = append(p.floats.loose[r.side][kind], made)
	if nth == first {
		return use.Result
	}
	given := b.Ite(b.IsZero(nth), use.Result, r.Shared("repeated "+use.Function, use.Result.Sort(), use.Result, nth))
	p.floats.unvaried[given] = use.Result
	return given
}

// neededIn returns the instructions on which a store, a call or a branch depends.
func neededIn(functions ...*llvm.Function) map[*llvm.Instr]bool {
	needed := map[*llvm.Instr]bool{}
	var mark func(v llvm.Value)
	mark = func(v llvm.Value) {
		if in, computed := v.(*llvm.Instr); computed && !needed[in] {
			needed[in] = true
			for operand := range in.Operands() {
				mark(*operand)
			}
		}
	}
	for _, f := range functions {
		for in := range f.Instrs() {
			if in.Typ.IsVoid() || in.Ordering != llvm.NotAtomic || in.Call != nil && callsite.Intrinsic(in) == "" {
				mark(in)
			}
		}
	}
	return needed
}

// checkCallLicence allows the target no more opaque calls with such flags than the source has.
func (r *run) checkCallLicence(call *llvm.Instr) {
	count := func(f *llvm.Function) (n int) {
		for in := range f.Instrs() {
			if in.Call != nil && in.Call.Callee.Ref() == call.Call.Callee.Ref() && call.Flags&exec.RewriteFlags&^in.Flags == 0 {
				n++
			}
		}
		return n
	}
	r.UnmodelledIf(r.B.Bool(count(r.Fn) > count(r.pair.src.Fn)), unlicensedReason)
}

// essence drops the choices and the sign of a term, which rewrites move freely.
func (p *pair) essence(t *smt.Term) *smt.Term {
	for t = p.plain(t); ; t = t.Args()[0] {
		if op := t.Op(); op != smt.OpFWithNaN && (op != smt.OpXor && op != smt.OpAnd || !t.Args()[1].IsConst()) {
			return t
		}
	}
}

// granted looks in the source for the operations that compute the same. Failing that, all must allow it.
func (p *pair) granted(use exec.FloatUse) bool {
	source, result := p.floats.operations[0], p.essence(use.Result)
	same := func(uses []exec.FloatUse) []exec.FloatUse {
		return slices.DeleteFunc(slices.Clone(uses), func(u exec.FloatUse) bool { return p.essence(u.Result) != result })
	}
	denies := func(u exec.FloatUse) bool { return !u.Covers(use.Licence) }
	if counterparts := same(source); len(counterparts) > 0 {
		// Operations that were merged keep only the flags that they share.
		nth := len(same(p.floats.operations[1])) - 1
		return !slices.ContainsFunc(counterparts, denies) ||
			nth < len(counterparts) && !denies(counterparts[nth]) && countLike(p.src.Fn, use.Instr) == countLike(p.tgt.Fn, use.Instr) &&
				slices.Equal(usePlaces(counterparts[nth].Instr), usePlaces(use.Instr))
	}
	return len(source) > 0 && !slices.ContainsFunc(source, denies)
}

func countLike(f *llvm.Function, like *llvm.Instr) int {
	n := 0
	for in := range f.Instrs() {
		if in.Op == like.Op && in.Typ.Equal(like.Typ) {
			n++
		}
	}
	return n
}

// usePlaces lists how far from an instruction each of its uses is, and which operand.
func usePlaces(def *llvm.Instr) (places [][2]int) {
	for in := range def.Parent.Parent.Instrs() {
		for i, arg := range in.Args {
			if arg == llvm.Value(def) {
				places = append(places, [2]int{in.ID - def.ID, i})
			}
		}
	}
	return places
}

// floatPairing is what a pair gathers about floating point. Each array is indexed by side.
type floatPairing struct {
	forced     map[*smt.Term]*smt.Term // first guesses for uses of undef
	operations [2][]exec.FloatUse
	effects    [2][]effect
	loose      [2]map[looseKind][]looseUse
	unvaried   map[*smt.Term]*smt.Term // for each result of varied, the one that it stands for
	needed     map[*llvm.Instr]bool    // see neededIn
}
