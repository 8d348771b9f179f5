package ir

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRenderPointsAtTheColumn(t *testing.T) {
	src := NewSource("a.ll", []byte("\ufeffone\r\n\té = x\r\n"))
	d := src.Errorf(src.PosOf(len("one\r\n\té = ")), "no %s", "x")
	d.Hint = "define it"
	want := "a.ll:2:6: no x\n  \té = x\n  \t    ^\n  hint: define it\n"
	if got := d.Render(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// reaches reports whether a path of at least one edge leads from one block to another.
func reaches(succs [][]int, from, to int, avoid func(int) bool) bool {
	seen := map[int]bool{}
	for work := slices.Clone(succs[from]); len(work) > 0; work = work[1:] {
		if b := work[0]; !seen[b] && !avoid(b) {
			seen[b] = true
			work = append(work, succs[b]...)
		}
	}
	return seen[to]
}

func TestGraphAgreesWithPathSearch(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		succs := make([][]int, 2+rng.IntN(7))
		for b := range succs {
			for range rng.IntN(3) {
				succs[b] = append(succs[b], 1+rng.IntN(len(succs)-1))
			}
		}
		g := NewGraph(succs)
		loops := g.Loops()
		isHeader := func(b int) bool { return loops.Of(b) != nil && loops.Of(b).Header == b }
		for _, b := range g.Order() {
			for _, a := range g.Order() {
				want := a == 0 || a == b || b != 0 && !reaches(succs, 0, b, func(x int) bool { return x == a })
				if g.Dominates(a, b) != want {
					t.Fatalf("%v: Dominates(%d, %d) is not %v", succs, a, b, want)
				}
			}
			if onCycle := reaches(succs, b, b, func(int) bool { return false }); onCycle != (loops.Of(b) != nil) {
				t.Fatalf("%v: block %d has the wrong loop", succs, b)
			}
			if reaches(succs, b, b, isHeader) || reaches(succs, b, b, func(x int) bool { return slices.Contains(g.Headers(), x) }) {
				t.Fatalf("%v: a cycle through %d passes no header", succs, b)
			}
		}
	}
}
