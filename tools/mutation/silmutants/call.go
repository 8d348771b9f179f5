package silmutants

import (
	"slices"

	"github.com/assay-tv/assay/ir/sil"
)

// powers is what the source's file lets a callee do.
type powers struct{ releases, barrier bool }

var opaque = powers{true, true}

func (w *walk) powersOf(function *value) powers {
	f := w.declarations.Function(function.label)
	switch {
	case f == nil:
		return opaque
	case f.Attrs.Has("readnone") || f.Attrs.Has("readonly") || f.Attrs.Has("releasenone"):
		return powers{}
	case f.Effects.Known():
		return powers{f.Effects.All()&sil.EffectDestroy != 0, f.Effects.All()&sil.EffectBarrier != 0}
	}
	return opaque
}

// apply returns whether a call throws, as 0 or 1, and what it gives.
func (fr *frame) apply(in *sil.Instr, operands []*value) (way int, results []*value) {
	function, typ := operands[0], in.Callee()
	known := fr.declarations.Function(function.label)
	if added := fr.module.Function(function.label); known == nil && added != nil && added.HasBody() {
		exit, results := fr.call(added, operands[1:])
		if fr.in = in; exit != sil.OpReturn && in.Op == sil.OpTryApply {
			way = 1
		}
		return way, results
	}
	if known != nil && known.HasSemantics("programtermination_point") {
		fr.stop()
	}
	params := append([]sil.Param{{Conv: typ.CalleeConvention()}}, typ.Arguments()...)
	fr.invoke("call", operands, params, fr.powersOf(function))
	outputs := in.Results
	if in.Op == sil.OpTryApply {
		way = fr.draw(fr.next(0), 3) / 2
		outputs = in.Targets[way].Block.Args
	}
	results = fr.results(outputs)
	if in.Op == sil.OpBeginApply {
		for _, a := range operands {
			fr.lent[a.root().name]++ // for good, which only makes later callees tamer
		}
	} else if !slices.ContainsFunc(typ.Results, func(r sil.Param) bool { return r.Conv == sil.ConvUnowned }) {
		for _, v := range results {
			fr.adopt(v)
		}
	}
	return way, results
}

// invoke runs unknown code, which either keeps all that it is given or drops all that it can.
func (w *walk) invoke(what string, operands []*value, params []sil.Param, p powers) {
	if len(params) != len(operands) {
		panic(stuck{})
	}
	seen := slices.Clone(operands)
	for i, v := range operands {
		if v.shape == address && params[i].Conv != sil.ConvOut {
			seen = append(seen, w.read(v))
		}
	}
	for _, v := range seen {
		w.use(v)
	}
	if w.record(what, seen...); p.barrier {
		w.barrier()
	}
	if p.releases && w.seed%2 == 1 && w.draw(w.next(0), 3) > 0 {
		w.ravage(operands, params)
	}
	for i, v := range operands {
		if params[i].Conv == sil.ConvOut {
			w.write(v, w.adopt(w.invent(w.next(-1-i), v.typ, 0)))
		}
	}
}

func (w *walk) ravage(operands []*value, params []sil.Param) {
	for i, v := range operands {
		switch w.lent[v.root().name]++; params[i].Conv {
		case sil.ConvOwned:
			w.drop(v)
		case sil.ConvIn:
			w.drop(w.read(v))
		case sil.ConvInout:
			w.drop(w.read(v))
			w.write(v, w.adopt(w.invent(w.next(-1-i), v.typ, 0)))
		}
	}
	w.upset()
	for i, v := range operands {
		switch w.lent[v.root().name]--; params[i].Conv {
		case sil.ConvGuaranteed:
			w.use(v)
		case sil.ConvInGuaranteed:
			w.use(w.read(v))
		}
	}
}
