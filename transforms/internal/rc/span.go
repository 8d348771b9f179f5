package rc

import "github.com/assay-tv/assay/ir/sil"

// Spans knows where each leaf is mentioned for the last time, so that work on it can stop there.
type Spans struct {
	last    []int              // by leaf: the number of its last mention, with blocks in reverse postorder
	horizon map[*sil.Instr]int // the least number of an instruction that may run after this one
}

// FindSpans numbers the reachable instructions.
func (l *Leaves) FindSpans() *Spans {
	s := &Spans{last: make([]int, l.Count()), horizon: map[*sil.Instr]int{}}
	loops, starts, number := l.Graph.Loops(), make([]int, len(l.F.Blocks)), 0
	mention := func(values []sil.Value) {
		for _, v := range values {
			for _, p := range l.parts[v] {
				s.last[p.leaf] = number
			}
		}
	}
	for _, i := range l.Graph.Order() {
		starts[i] = number
		outer := loops.Of(i)
		for outer != nil && outer.Parent != nil {
			outer = outer.Parent
		}
		mention(l.F.Blocks[i].Args)
		for _, in := range l.F.Blocks[i].Instrs {
			mention(in.Args)
			mention(in.Results)
			number++
			if outer == nil {
				s.horizon[in] = number
			} else {
				s.horizon[in] = starts[outer.Header]
			}
		}
	}
	return s
}

// Over reports whether nothing that runs after in mentions x.
func (s *Spans) Over(x Leaf, in *sil.Instr) bool { return s.last[x] < s.horizon[in] }
