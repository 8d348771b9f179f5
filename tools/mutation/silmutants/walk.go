package silmutants

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/sil"
)

// walk runs one function along one path. The seed settles every unknown.
type walk struct {
	heap
	seed         name
	declarations *sil.Module    // the source's
	source       *sil.Function  // says what types are
	lifetimes    *sil.Lifetimes // the source's
	module       *sil.Module    // of the function that is run
	in           *sil.Instr
	fuel         int
	undefs       name
	lexical      map[sil.Value]*value // of a source with ownership, until they are consumed

	events []event
	ending ending
	fault  string
}

// event is what the other side must do too.
type event struct {
	what     string
	operands []name
	line     int32
	counts   map[name]int // at a deinit barrier
	lexical  []name       // the objects that variables hold there
	shared   bool         // a uniqueness check has failed
}

type ending uint8

const (
	cutShort ending = iota // by the fuel, or by something that the walk cannot follow
	leaves
	stops // the program does
	faults
)

// stuck unwinds a walk.
type stuck struct{}

func (w *walk) fail(what string) {
	w.ending, w.fault = faults, fmt.Sprintf("%s at line %d", what, w.in.Pos.Line)
	panic(stuck{})
}

func (w *walk) record(what string, operands ...*value) *event {
	w.events = append(w.events, event{what: what, operands: names(operands), line: w.in.Pos.Line})
	return &w.events[len(w.events)-1]
}

// next names something that the last event has made.
func (w *walk) next(i int) name { return nameOf("made", name(len(w.events)), name(i)) }

// barrier notes what a deinitializer could observe at the last event.
func (w *walk) barrier() {
	e := &w.events[len(w.events)-1]
	e.counts = maps.Clone(w.counts)
	for _, v := range w.lexical {
		v.leaves(func(leaf *value) { e.lexical = append(e.lexical, leaf.name) })
	}
}

// trackVariables starts and ends the lexical lifetimes of the source.
func (w *walk) trackVariables(in *sil.Instr, operands []*value) {
	for i, v := range in.Args {
		if w.lexical[v] != nil && w.lifetimes.Ends(sil.Operand{Instr: in, Index: i}) {
			delete(w.lexical, v)
		}
	}
	if (in.Op == sil.OpMoveValue || in.Op == sil.OpBeginBorrow) && in.Has("lexical") {
		w.lexical[in.Results[0]] = operands[0]
	}
}

func (w *walk) run(f *sil.Function) {
	defer func() {
		if r := recover(); r != nil && r != (stuck{}) {
			panic(r)
		}
	}()
	var args, visible []*value
	for i, p := range f.Signature().Arguments() {
		n := nameOf("argument", name(i))
		switch {
		case p.Conv == sil.ConvOut:
			args = append(args, w.slot(n, p.Type, nothing))
		case p.Conv.IsIndirect():
			args = append(args, w.slot(n, p.Type, nameOf("content", n)))
		default:
			args = append(args, w.adopt(w.invent(n, p.Type, 0)))
		}
		if v := f.Blocks[0].Args[i]; p.Conv == sil.ConvOwned && !f.IsEagerMove(p.Type) && !f.Values[v].Attrs.Has("@_eagerMove") {
			w.lexical[v] = args[i]
		}
		if p.Conv == sil.ConvInout || p.Conv == sil.ConvInGuaranteed {
			visible = append(visible, args[i])
		}
	}
	exit, results := w.call(f, args)
	for _, a := range visible {
		results = append(results, w.read(a))
	}
	for _, v := range results {
		w.use(v)
	}
	w.record(exit.String(), results...)
	w.ending = leaves
}

// frame is a call of a function.
type frame struct {
	*walk
	f      *sil.Function
	values []*value
}

// call returns the instruction by which a function leaves, and its operands.
func (w *walk) call(f *sil.Function, args []*value) (sil.Op, []*value) {
	fr := &frame{w, f, make([]*value, len(f.Values))}
	for block := f.Blocks[0]; ; {
		fr.bind(block.Args, args)
		for _, in := range block.Instrs {
			if w.fuel--; w.fuel < 0 {
				panic(stuck{})
			}
			w.in = in
			operands := fr.operands(in.Args)
			if f == w.source && f.IsOSSA() {
				w.trackVariables(in, operands)
			}
			switch {
			case len(in.Targets) > 0:
				var way int
				way, args = fr.branch(in, operands)
				block = in.Targets[way].Block
			case in.Op == sil.OpUnreachable:
				w.stop()
			case in == block.Terminator():
				return in.Op, operands
			default:
				fr.bind(in.Results, fr.step(in, operands))
			}
		}
	}
}

func (w *walk) stop() {
	w.record("trap")
	w.ending = stops
	panic(stuck{})
}

func (fr *frame) bind(names []sil.Value, values []*value) {
	for i, v := range names[:min(len(names), len(values))] {
		fr.values[v] = values[i]
	}
}

func (fr *frame) operands(names []sil.Value) (values []*value) {
	for _, n := range names {
		v := fr.values[n]
		if fr.f.Values[n].IsUndef() {
			v = fr.invent(nothing, fr.f.TypeOf(n), 0)
		} else if v == nil {
			panic(stuck{})
		}
		values = append(values, v)
	}
	return values
}

// results makes up values for an event to define.
func (fr *frame) results(names []sil.Value) (values []*value) {
	for i, n := range names {
		values = append(values, fr.invent(fr.next(i), fr.f.TypeOf(n), 0))
	}
	return values
}

// decide picks one of some ways by a value. Each branch on undef is drawn anew.
func (w *walk) decide(v *value, ways int) int {
	if v.name == nothing {
		w.undefs++
		return w.draw(w.undefs, ways)
	}
	return w.draw(v.name, ways)
}

func (w *walk) isTrue(v *value) bool {
	if v.label != "" && len(v.parts) == 0 {
		return v.label != "0"
	}
	return !w.settled[v.name] && w.decide(v, 2) == 1
}

// caseOf returns which case of a switch or a select applies.
func (w *walk) caseOf(in *sil.Instr, v *value, ways int) int {
	if v.shape != choice {
		return w.decide(v, ways)
	}
	for i := range ways {
		if in.Case(i) == v.label || in.Case(i) == "" {
			return i
		}
	}
	w.fail("has no case for a value")
	return 0
}

// branch returns the successor that a terminator takes, and its arguments.
func (fr *frame) branch(in *sil.Instr, operands []*value) (way int, args []*value) {
	switch in.Op {
	case sil.OpBr:
		return 0, operands
	case sil.OpCondBr:
		if !fr.isTrue(operands[0]) {
			way = 1
		}
		return way, fr.operands(in.BranchArgs(way))
	case sil.OpSwitchValue:
		equal := slices.IndexFunc(operands[1:], func(v *value) bool { return v.name == operands[0].name })
		if equal >= 0 {
			return equal, nil
		}
		return fr.decide(operands[0], len(in.Targets)), nil
	case sil.OpSwitchEnumAddr:
		return fr.caseOf(in, fr.read(operands[0]), len(in.Targets)), nil
	case sil.OpSwitchEnum:
		v := operands[0]
		way = fr.caseOf(in, v, len(in.Targets))
		if args := in.Targets[way].Block.Args; len(args) > 0 && in.Case(way) != "" {
			v = fr.part(v, in.Case(way), fr.f.TypeOf(args[0]))
		}
		return way, []*value{v}
	case sil.OpTryApply:
		return fr.apply(in, operands)
	case sil.OpYield:
		fr.invoke("yield", operands, fr.f.Signature().Yields, opaque)
	case sil.OpCheckedCastAddrBr:
		fr.record(in.Opcode(), operands...)
		way = fr.draw(fr.next(0), 2)
		fr.castAddress(in, operands, way == 0)
		return way, nil
	default:
		fr.touch(in, operands)
		args = operands
	}
	return fr.draw(fr.next(0), len(in.Targets)), args
}
