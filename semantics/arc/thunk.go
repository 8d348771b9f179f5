package arc

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
)

// thunk is a function of the target that only passes its arguments to a new
// function and releases some. A call of the new function then stands for one of
// the thunk, whose own check shows that it refines the source's function.
type thunk struct {
	*sil.Function
	passes   []int // for each argument of the new function, which of the thunk's it is
	released []int
}

// findThunks maps new functions to their thunks. A small caller can look like
// one too, so the choice is the same for every function of the module: the
// thunk's own check must follow the new body, and not rest on another's.
func (p *pair) findThunks() map[string]*thunk {
	isMarked := func(f *sil.Function) bool { return f.Attrs.Has("signature_optimized_thunk") }
	thunks := map[string]*thunk{}
	for _, f := range p.modules[target].Functions {
		if old := p.modules[source].Function(f.Name); f.HasBody() && len(f.Blocks) <= 3 && hasBody(old) && old.Type.Equal(f.Type) {
			if name, t := p.asThunk(f); t != nil && (thunks[name] == nil || isMarked(f) && !isMarked(thunks[name].Function)) {
				thunks[name] = t
			}
		}
	}
	return thunks
}

func (p *pair) asThunk(f *sil.Function) (name string, t *thunk) {
	entry := f.Blocks[0]
	at := slices.IndexFunc(entry.Instrs, func(in *sil.Instr) bool { return in.Op == sil.OpApply || in.Op == sil.OpTryApply })
	if at < 0 || !p.isNew(calleeName(f, entry.Instrs[at])) {
		return "", nil
	}
	call, t := entry.Instrs[at], &thunk{Function: f}
	for i, sub := range call.Subs {
		if sig := f.Type.Func.Sig; sig == nil || len(sig.Params) != len(call.Subs) || sig.Params[i] != sub.String() {
			return "", nil
		}
	}
	argument := func(v sil.Value) int {
		if def := f.Def(v); def != nil && def.Op == sil.OpBeginBorrow {
			v = def.Args[0]
		}
		return slices.Index(entry.Args, v)
	}
	for _, v := range call.Args[1:] {
		i := argument(v)
		if i < 0 || slices.Contains(t.passes, i) {
			return "", nil
		}
		t.passes = append(t.passes, i)
	}
	ways := []*sil.Block{entry}
	if call.Op == sil.OpTryApply {
		ways = []*sil.Block{call.Targets[0].Block, call.Targets[1].Block}
	}
	for way, b := range ways {
		instrs, results, exit := entry.Instrs, call.Results, [...]sil.Op{sil.OpReturn, sil.OpThrow}[way]
		if b != entry {
			instrs, results = slices.Concat(entry.Instrs, b.Instrs), b.Args
		}
		var released []int
		for _, in := range instrs {
			switch {
			case in == call, in.Op == sil.OpFunctionRef, in.Op == sil.OpBeginBorrow, in.Op == sil.OpEndBorrow, in.Op == sil.OpDebugValue, in.Op == sil.OpTuple:
			case in.Op == sil.OpStrongRelease, in.Op == sil.OpReleaseValue, in.Op == sil.OpDestroyValue, in.Op == sil.OpUnownedRelease:
				released = append(released, argument(in.Args[0]))
			case in.Op != exit || !slices.Equal(in.Args, results) && f.TypeOf(in.Args[0]).String() != "()":
				return "", nil
			}
		}
		slices.Sort(released)
		if slices.Contains(released, -1) || way > 0 && !slices.Equal(released, t.released) {
			return "", nil
		}
		t.released = released
	}
	return calleeName(f, call), t
}

// redirect turns the target's call of a new function into the call of its
// thunk. Arguments that the thunk drops are left nil, and match anything.
func (a actor) redirect(e *event) {
	function := e.operands[0].bare()
	t := a.thunks[function.key]
	if a.role == source || function.kind != kindFunction || t == nil || e.in.Op == sil.OpPartialApply || len(t.passes) != len(e.operands)-1 {
		return
	}
	e.call = a.newCallee(t.Type.Func.Instantiate(e.call.subs), e.call.subs)
	operands := make([]operand, len(e.call.params))
	operands[0] = e.operands[0].as(a.plain(kindFunction, t.Name), t.Type)
	for i, at := range t.passes {
		operands[1+at] = e.operands[1+i]
	}
	e.operands = operands
	for _, at := range t.released {
		e.borrowed = append(e.borrowed, 1+at)
	}
}
