package rvv

import (
	"errors"
	"fmt"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// terms adds the arithmetic of RISC-V to the operations on lanes.
type terms struct{ lanes.Builder }

// World is the core that functions run on, their arguments and the first memory.
// Machines that share a World get the same terms for the same inputs and choices.
type World struct {
	terms
	Signature mir.Signature
	anyVL     bool
	// HidesProducts leaves the multiplication and division of lanes uninterpreted.
	HidesProducts bool
	// TracksPoison makes a broken flag such as nsw give poison in every run, and lets abstract memory and results hold poison.
	TracksPoison bool
	VLEN         *smt.Term
	fixedVLEN    int // 0 if vlen is a symbol

	entry   RegisterFile // filled in as registers are first read
	Inputs  []Input
	symbols map[string]*smt.Term
	funcs   map[string]*smt.Func
	values  map[string]lanes.Value
	// Shrinkable lists the variables that a counterexample should keep small.
	Shrinkable []*smt.Term
	// StackObjects lists the addresses of those that exact runs have used.
	StackObjects []*smt.Term
	writers      map[*lanes.Vector]*Operation
}

// Input is an argument, as a counterexample shows it.
type Input struct {
	Name string
	Unit int
	lanes.Value
}

// stop is the panic that abandons a run.
type stop struct{ error }

// Abort abandons the current run, or the building of a lane, with an error for [Catch].
func Abort(err error) { panic(stop{err}) }

// Catch stores the error of an abandoned run. Lanes are built on demand, so it
// must be deferred around all code that runs a machine or reads its vectors.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case stop:
		*err = r.error
	default:
		panic(r)
	}
}

// ErrNeedsVLEN stops an encoding that has to visit every lane while VLEN is a symbol.
var ErrNeedsVLEN = errors.New("a cross-lane operation needs a fixed VLEN")

// NewWorld returns a core with the given VLEN, or with any within the signature's bounds if vlen is 0.
// With anyVL, the core may pick any legal vl for an AVL between VLMAX and 2*VLMAX.
func NewWorld(b *smt.Builder, signature mir.Signature, anyVL bool, vlen int) *World {
	w := &World{
		terms: terms{lanes.Builder{Builder: b}}, Signature: signature, anyVL: anyVL, fixedVLEN: vlen,
		symbols: map[string]*smt.Term{}, funcs: map[string]*smt.Func{},
		values: map[string]lanes.Value{}, writers: map[*lanes.Vector]*Operation{},
	}
	if signature.MinVLEN == signature.MaxVLEN {
		w.fixedVLEN = signature.MinVLEN
	}
	if w.fixedVLEN != 0 {
		w.VLEN = w.Index(w.fixedVLEN)
		return w
	}
	doublings := w.Variable("VLEN", 4)
	w.VLEN = w.Index(signature.MinVLEN)
	for n := 1; signature.MinVLEN<<n <= signature.MaxVLEN; n++ {
		w.VLEN = w.Ite(w.Eq(doublings, w.BV(4, uint64(n))), w.Index(signature.MinVLEN<<n), w.VLEN)
	}
	return w
}

// Variable returns a new input.
func (w *World) Variable(name string, width int) *smt.Term {
	v := w.Var(name, smt.BV(width))
	w.Shrinkable = append(w.Shrinkable, v)
	return v
}

// Symbol returns the one variable of that name.
func (w *World) Symbol(name string, width int) *smt.Term {
	if w.symbols[name] == nil {
		w.symbols[name] = w.Variable(name, width)
	}
	return w.symbols[name]
}

// Uninterpreted applies the one uninterpreted function of that name and those widths.
func (w *World) Uninterpreted(name string, width int, args ...*smt.Term) *smt.Term {
	params := lists.Map(args, (*smt.Term).Sort)
	key := fmt.Sprint(name, width, params)
	if w.funcs[key] == nil {
		w.funcs[key] = w.Func(name, smt.BV(width), params...)
	}
	return w.Apply(w.funcs[key], args...)
}

// Shared returns the one arbitrary value of that name and shape.
func (w *World) Shared(name string, s Shape) lanes.Value {
	name += s.String()
	if _, ok := w.values[name]; !ok && s.Registers > 0 {
		w.values[name] = lanes.Value{Vec: w.ArbitraryVector(name, s.Registers)}
	} else if !ok {
		w.values[name] = lanes.Value{Datum: w.Defined(w.Variable(name, s.Bits))}
	}
	return w.values[name]
}

// LaneCount returns how many lanes of a width fill some registers.
func (w *World) LaneCount(registers, width int) *smt.Term {
	return w.Mul(w.Scale(w.VLEN, -lanes.Log2(width)), w.Index(registers))
}

// VLFor returns the vl that a core gives for an AVL, where VLMAX is VLEN >> ratio.
func (w *World) VLFor(avl *smt.Term, ratio int) *smt.Term {
	vlmax := w.Scale(w.VLEN, -ratio)
	if c, ok := avl.Uint64(); ok && int64(c) == pseudo.VLMax {
		return vlmax
	}
	short, full := w.ZExt(avl, lanes.IndexBits), vlmax
	if w.anyVL {
		pick := w.Uninterpreted("vl", lanes.IndexBits, short, vlmax)
		legal := w.And(w.Ule(w.Scale(w.Add(short, w.Index(1)), -1), pick), w.Ule(pick, vlmax))
		between := w.And(w.Ult(w.ZExt(vlmax, 64), avl), w.Ult(avl, w.ZExt(w.Scale(vlmax, 1), 64)))
		full = w.Ite(w.And(between, legal), pick, vlmax)
	}
	return w.Ite(w.Ult(avl, w.ZExt(vlmax, 64)), short, full)
}

// EachLane visits every lane that can lie below vl.
func (w *World) EachLane(vl *smt.Term, ratio int, visit func(i *smt.Term)) {
	if w.fixedVLEN == 0 {
		Abort(ErrNeedsVLEN)
	}
	n := w.fixedVLEN >> ratio
	if c, ok := vl.Uint64(); ok {
		n = int(c)
	}
	for i := range n {
		visit(w.Index(i))
	}
}

// slice returns some of the registers of a group.
func (w *World) slice(v *lanes.Vector, first, registers int) *lanes.Vector {
	if first == 0 && registers == v.Registers {
		return v
	}
	part := &lanes.Vector{Registers: registers, Width: v.Width, AnyWidth: true, AllDefined: v.AllDefined}
	part.At = func(width int, i *smt.Term) lanes.Datum {
		return w.Lane(v, width, w.Add(i, w.LaneCount(first, width)))
	}
	if first == 0 {
		part.Origin = func(*smt.Model) *lanes.Vector { return v }
	}
	return part
}

// insert returns v with some of its registers replaced.
func (w *World) insert(v, part *lanes.Vector, first int) *lanes.Vector {
	return &lanes.Vector{Registers: v.Registers, Width: part.Width, AnyWidth: true, At: func(width int, i *smt.Term) lanes.Datum {
		inner := w.Sub(i, w.LaneCount(first, width))
		return w.Choose(w.Ult(inner, w.LaneCount(part.Registers, width)), w.Lane(part, width, inner), w.Lane(v, width, i))
	}}
}

// Writer returns the execution of a pseudo whose result v is, or nil.
func (w *World) Writer(v *lanes.Vector) *Operation { return w.writers[v] }
