// Package arcmotion is the pass arc-code-motion. It sinks retains and hoists
// releases, so that they meet and cancel, or merge where paths do.
package arcmotion

import (
	"fmt"
	"slices"
	"sync"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// Run moves the retains and releases of every function of m. The notes say which it left alone, and why.
func Run(m *sil.Module) (*sil.Module, []*ir.Diagnostic) {
	return siledit.Each(m, func(f *sil.Function) (bool, *ir.Diagnostic) {
		before := f.String()
		sinkCopies(m, f)
		if !f.IsOSSA() {
			moveAll(m, f, rc.IsRetain, sinkRetains)
		}
		moveAll(m, f, rc.IsRelease, hoistReleases)
		return f.String() != before, nil
	})
}

// moveAll runs a motion once for each RC identity, and commits it unless it adds instructions.
// Those of a round share one analysis, so a motion that meets an earlier one waits for the next.
func moveAll(m *sil.Module, f *sil.Function, is func(*sil.Instr) bool, move func(*motion)) {
	h := rc.FindHeld(m, f)
	for todo := firstOfEachIdentity(h, is); len(todo) > 0; {
		r := &round{Held: h, editor: siledit.Edit(f), claimed: map[*sil.Instr]bool{}, life: sync.OnceValue(f.Lifetimes)}
		todo = slices.DeleteFunc(todo, func(in *sil.Instr) bool {
			if r.claimed[in] {
				return false
			}
			next := &motion{round: r, v: in.Args[0], key: h.Of(in.Args[0])}
			move(next)
			return next.settle()
		})
		r.editor.Commit()
		if len(todo) > 0 {
			h = rc.FindHeld(m, f)
		}
	}
}

func firstOfEachIdentity(h *rc.Held, is func(*sil.Instr) bool) (firsts []*sil.Instr) {
	f, seen := h.F, map[string]bool{}
	for in := range f.Instrs {
		if !is(in) || in.Op == sil.OpCopyValue || f.Values[in.Args[0]].Block == nil {
			continue
		}
		v := in.Args[0]
		identity := fmt.Sprint(h.Of(v))
		if f.IsOSSA() {
			identity = fmt.Sprint(int(v))
		}
		if !seen[identity] && len(h.Of(v)) > 0 && !f.IsNoCopy(f.TypeOf(v)) {
			seen[identity], firsts = true, append(firsts, in)
		}
	}
	return firsts
}

// round is the motions that share an analysis.
type round struct {
	*rc.Held
	life    func() *sil.Lifetimes
	editor  *siledit.Editor
	claimed map[*sil.Instr]bool // by the spans of earlier motions
}

// motion is a pending move of the retains or releases of one RC identity.
type motion struct {
	*round
	v      sil.Value
	key    rc.Key
	lifted []*sil.Instr
	placed []func()     // each puts down a copy of one of those
	span   []*sil.Instr // what they pass, or stop at
}

// concerns reports whether in could be a retain or a release of the identity.
func (m *motion) concerns(in *sil.Instr) bool {
	return len(in.Args) == 1 && m.Shares(in.Args[0], m.key)
}

func (m *motion) lift(in *sil.Instr) { m.lifted = append(m.lifted, in) }

func (m *motion) before(at, in *sil.Instr) {
	m.placed = append(m.placed, func() { m.editor.Before(at, in.Clone()) })
}

func (m *motion) after(at, in *sil.Instr) {
	m.placed = append(m.placed, func() { m.editor.After(at, in.Clone()) })
}

func (m *motion) atStart(b *sil.Block, in *sil.Instr) {
	m.placed = append(m.placed, func() { m.editor.AtStart(b, in.Clone()) })
}

// settle makes the motion or drops it, and reports false if it has to wait instead.
func (m *motion) settle() bool {
	touched := slices.Concat(m.span, m.lifted)
	free := !slices.ContainsFunc(touched, func(in *sil.Instr) bool { return m.claimed[in] })
	if free && len(m.placed) > len(m.lifted) {
		return true
	}
	for _, in := range touched {
		m.claimed[in] = true
	}
	if free {
		m.editor.Remove(m.lifted...)
		for _, place := range m.placed {
			place()
		}
	}
	return free
}

// isAvailable reports whether v is defined before the start of b.
func isAvailable(h *rc.Held, v sil.Value, b *sil.Block) bool {
	home := h.F.Values[v].Block
	return home != nil && home != b && h.Graph.Dominates(home.Index, b.Index)
}
