package rvv

import (
	"errors"
	"fmt"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// world is what the runs of the two functions share: the core, the arguments and the first memory.
type world struct {
	terms
	signature mir.Signature
	anyVL     bool
	// hidesProducts leaves the multiplication and division of lanes uninterpreted.
	hidesProducts bool
	// comparesPoison is set in the proof that the target's flags hold, where both sides have poison.
	comparesPoison bool
	// comparesMarks is set while a counterexample is sought, for which an undefined bit of the target is enough.
	comparesMarks bool
	// guesses has a source that runs in step choose its undefined lanes with [machine.guessUndefined].
	guesses   bool
	vlen      *smt.Term
	fixedVLEN int // 0 if vlen is a symbol

	entry   registerFile // filled in as registers are first read
	inputs  []input
	symbols map[string]*smt.Term
	funcs   map[string]*smt.Func
	values  map[string]value
	// shrinkable lists the variables that a counterexample should keep small.
	shrinkable []*smt.Term
	// stackObjects lists the addresses of those that functions on their own have used.
	stackObjects []*smt.Term
	// pastType holds, for each returned vector of unknown extent, whether it differs in a lane that may not count.
	pastType []*smt.Term
	// unsaved holds, for each register that a prologue would save, whether it differs.
	unsaved []*smt.Term
	// undefinedIn gives the block in which a source that runs in step chose the undefined value of a name.
	undefinedIn map[string]int
}

// input is an argument, as a counterexample shows it.
type input struct {
	name string
	unit int
	value
}

// stop is the panic that abandons an encoding; catch turns it into an error again.
type stop struct{ error }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case stop:
		*err = r.error
	default:
		panic(r)
	}
}

// errNeedsVLEN stops an encoding that has to visit every lane while VLEN is a symbol.
var errNeedsVLEN = errors.New("a cross-lane operation needs a fixed VLEN")

// newWorld leaves VLEN open, within the signature's bounds, if vlen is 0.
func newWorld(b *smt.Builder, signature mir.Signature, options Options, vlen int) *world {
	w := &world{
		terms: terms{b}, signature: signature, anyVL: options.AnyVL, fixedVLEN: vlen,
		symbols: map[string]*smt.Term{}, funcs: map[string]*smt.Func{}, values: map[string]value{}, undefinedIn: map[string]int{},
	}
	if signature.MinVLEN == signature.MaxVLEN {
		w.fixedVLEN = signature.MinVLEN
	}
	if w.fixedVLEN != 0 {
		w.vlen = w.index(w.fixedVLEN)
		return w
	}
	doublings := w.variable("VLEN", 4)
	w.vlen = w.index(signature.MinVLEN)
	for n := 1; signature.MinVLEN<<n <= signature.MaxVLEN; n++ {
		w.vlen = w.Ite(w.Eq(doublings, w.BV(4, uint64(n))), w.index(signature.MinVLEN<<n), w.vlen)
	}
	return w
}

func (w *world) variable(name string, width int) *smt.Term {
	v := w.Var(name, smt.BV(width))
	w.shrinkable = append(w.shrinkable, v)
	return v
}

// symbol returns the one variable of that name.
func (w *world) symbol(name string, width int) *smt.Term {
	if w.symbols[name] == nil {
		w.symbols[name] = w.variable(name, width)
	}
	return w.symbols[name]
}

// call applies the one uninterpreted function of that name and those widths.
func (w *world) call(name string, width int, args ...*smt.Term) *smt.Term {
	params := make([]smt.Sort, len(args))
	for i, a := range args {
		params[i] = a.Sort()
	}
	key := fmt.Sprint(name, width, params)
	if w.funcs[key] == nil {
		w.funcs[key] = w.Func(name, smt.BV(width), params...)
	}
	return w.Apply(w.funcs[key], args...)
}

// shared returns the one arbitrary value of that name and shape.
func (w *world) shared(name string, s shape) value {
	name += s.String()
	if _, ok := w.values[name]; !ok && s.registers > 0 {
		w.values[name] = value{vec: w.arbitraryVector(name, s.registers)}
	} else if !ok {
		w.values[name] = value{datum: w.defined(w.variable(name, s.bits))}
	}
	return w.values[name]
}

// lanes returns how many lanes of a width fill some registers.
func (w *world) lanes(registers, width int) *smt.Term {
	return w.Mul(w.scale(w.vlen, -log2(width)), w.index(registers))
}

// vlFor returns the vl that a core gives for an AVL, where VLMAX is VLEN >> ratio.
func (w *world) vlFor(avl *smt.Term, ratio int) *smt.Term {
	vlmax := w.scale(w.vlen, -ratio)
	if c, ok := avl.Uint64(); ok && int64(c) == pseudo.VLMax {
		return vlmax
	}
	short, full := w.ZExt(avl, indexBits), vlmax
	if w.anyVL {
		pick := w.call("vl", indexBits, short, vlmax)
		legal := w.And(w.Ule(w.scale(w.Add(short, w.index(1)), -1), pick), w.Ule(pick, vlmax))
		between := w.And(w.Ult(w.ZExt(vlmax, 64), avl), w.Ult(avl, w.ZExt(w.scale(vlmax, 1), 64)))
		full = w.Ite(w.And(between, legal), pick, vlmax)
	}
	return w.Ite(w.Ult(avl, w.ZExt(vlmax, 64)), short, full)
}

// eachLane visits every lane that can lie below vl.
func (w *world) eachLane(vl *smt.Term, ratio int, visit func(i *smt.Term)) {
	if w.fixedVLEN == 0 {
		panic(stop{errNeedsVLEN})
	}
	n := w.fixedVLEN >> ratio
	if c, ok := vl.Uint64(); ok {
		n = int(c)
	}
	for i := range n {
		visit(w.index(i))
	}
}

// slice returns some of the registers of a group.
func (w *world) slice(v *vector, first, registers int) *vector {
	if first == 0 && registers == v.registers {
		return v
	}
	part := &vector{registers: registers, width: v.width, anyWidth: true, allDefined: v.allDefined, at: func(width int, i *smt.Term) datum {
		return w.lane(v, width, w.Add(i, w.lanes(first, width)))
	}}
	if first == 0 {
		part.origin = func(*smt.Model) *vector { return v }
	}
	return part
}

// insert returns v with some of its registers replaced.
func (w *world) insert(v, part *vector, first int) *vector {
	return &vector{registers: v.registers, width: part.width, anyWidth: true, at: func(width int, i *smt.Term) datum {
		inner := w.Sub(i, w.lanes(first, width))
		return w.choose(w.Ult(inner, w.lanes(part.registers, width)), w.lane(part, width, inner), w.lane(v, width, i))
	}}
}
