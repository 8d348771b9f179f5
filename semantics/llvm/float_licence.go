package llvm

import (
	"math"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/callsite"
	"github.com/assay-tv/assay/smt"
)

// Some flags allow rewrites instead of giving a meaning. Both sides are encoded
// as if they had none. So no counterexample counts once the source has used
// one, and no proof counts if the target has one that the source does not grant.

const (
	rewriteFlags     = llvm.Reassoc | llvm.ARcp | llvm.Contract | llvm.AFn
	rewriteReason    = "the results may differ as reassoc, arcp, contract, afn or !fpmath allow, which is not modelled"
	unlicensedReason = "the target has reassoc, arcp, contract, afn or !fpmath where the source may not"
)

// licence is how far an operation may stray from IEEE 754.
type licence struct {
	flags llvm.Flags
	ulps  float64
}

func (l licence) covers(other licence) bool { return other.flags&^l.flags == 0 && other.ulps <= l.ulps }

// floatUse is an operation that was executed.
type floatUse struct {
	licence
	instr    *llvm.Instr
	result   *smt.Term
	operands []*smt.Term
}

func (r *run) licenceOf(in *llvm.Instr) licence {
	l := licence{flags: in.Flags & rewriteFlags}
	if md := in.Metadata.Get("fpmath"); md != nil {
		var c *llvm.Const
		if len(md.Elems) == 1 && md.Elems[0] != nil {
			c, _ = md.Elems[0].Value.(*llvm.Const)
		}
		if c == nil || c.Kind != llvm.ConstFloat || c.Typ.Kind != llvm.TypeFloat {
			r.unsupported("a malformed !fpmath")
		}
		l.ulps = float64(math.Float32frombits(uint32(c.Int.Uint64())))
	}
	return l
}

func (c *floatCall) checkLicence(operands []*smt.Term, result *smt.Term) {
	use := floatUse{c.licenceOf(c.in), c.in, result, operands}
	switch {
	case !c.op.approximable:
	case c.isSource():
		c.floats.operations[0] = append(c.floats.operations[0], use)
	default:
		c.floats.operations[1] = append(c.floats.operations[1], use)
		if use.licence != (licence{}) && !c.granted(use) {
			c.unmodelledIf(c.b.True(), unlicensedReason)
		}
	}
}

// looseUse is an execution of an operation that is encoded as a function of its operands, though two executions may differ.
type looseUse struct {
	instr *llvm.Instr
	cond  *smt.Term
}

// limitRepeats keeps the target from computing a loose result more often than the source does.
func (r *run) limitRepeats(in *llvm.Instr, result *smt.Term) {
	if r.floats.needed == nil {
		r.floats.needed = neededIn(r.src.top, r.tgt.top)
	}
	if !r.floats.needed[in] {
		return
	}
	side, key := target, r.plain(result)
	if r.isSource() {
		side = source
	}
	if r.floats.loose[side] == nil {
		r.floats.loose[side] = map[*smt.Term][]looseUse{}
	}
	earlier := r.floats.loose[side][key]
	r.floats.loose[side][key] = append(earlier, looseUse{in, r.path.cond})
	if allowed := len(r.floats.loose[source][key]); side == target && allowed > 0 && len(earlier) >= allowed {
		for _, use := range earlier {
			if use.instr != in {
				r.unmodelledIf(use.cond, "the target repeats a floating-point operation that need not give the same result twice")
			}
		}
	}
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
			if in.Call != nil && in.Call.Callee.Ref() == call.Call.Callee.Ref() && call.Flags&rewriteFlags&^in.Flags == 0 {
				n++
			}
		}
		return n
	}
	r.unmodelledIf(r.b.Bool(count(r.fn) > count(r.src.top)), unlicensedReason)
}

// essence drops the choices and the sign of a term, which rewrites move freely.
func (c *floatCall) essence(t *smt.Term) *smt.Term {
	for t = c.plain(t); ; t = t.Args()[0] {
		if op := t.Op(); op != smt.OpFWithNaN && (op != smt.OpXor && op != smt.OpAnd || !t.Args()[1].IsConst()) {
			return t
		}
	}
}

// granted looks in the source for the operations that compute the same. Failing that, all must allow it.
func (c *floatCall) granted(use floatUse) bool {
	source, result := c.floats.operations[0], c.essence(use.result)
	same := func(uses []floatUse) []floatUse {
		return slices.DeleteFunc(slices.Clone(uses), func(u floatUse) bool { return c.essence(u.result) != result })
	}
	denies := func(u floatUse) bool { return !u.covers(use.licence) }
	if twins := same(source); len(twins) > 0 {
		// Operations that were merged keep only the flags that they share.
		nth := len(same(c.floats.operations[1])) - 1
		return !slices.ContainsFunc(twins, denies) ||
			nth < len(twins) && !denies(twins[nth]) && countLike(c.src.fn, c.in) == countLike(c.tgt.fn, c.in) &&
				slices.Equal(usePlaces(twins[nth].instr), usePlaces(c.in))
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
