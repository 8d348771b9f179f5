package arc_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics/arc"
)

var rounds = flag.Int("rounds", 150, "how many random pairs to try")

// A random function has three references: %0 is owned, and how the others arrive is drawn.
const references = 3

type arrival uint8

const (
	owned arrival = iota
	guaranteed
	unowned
	letField // of %0
)

// point is something that both functions do, between stretches of retains and releases.
type point struct {
	op  string // look, take, opaque or fix, or a piece of control flow
	ref int
}

// change is a retain (+1) or a release (-1).
type change struct{ ref, by int }

// program is one of a pair. The changes of gaps[i] come before points[i].
type program struct {
	arrivals [references]arrival
	points   []point
	gaps     [][]change
}

// generator writes a function that gives up all it owns, on every path.
type generator struct {
	*rand.Rand
	program
	holds [references]int
	gap   []change
}

func (g *generator) change(ref, by int) {
	g.holds[ref] += by
	g.gap = append(g.gap, change{ref, by})
}

func (g *generator) point(op string, ref int) {
	g.points, g.gaps, g.gap = append(g.points, point{op, ref}), append(g.gaps, g.gap), nil
}

// block writes a few instructions, and then comes to hold the given counts.
func (g *generator) block(holds [references]int) {
	for range 1 + g.IntN(5) {
		switch ref, n := g.IntN(references), g.IntN(9); {
		case n < 4:
			g.change(ref, 1)
		case n < 6 && g.holds[ref] > 0:
			g.change(ref, -1)
		case n == 6 && g.holds[ref] > 0:
			g.holds[ref]--
			g.point("take", ref)
		default:
			g.point([]string{"look", "look", "opaque", "fix"}[g.IntN(4)], ref)
		}
	}
	for _, ref := range g.Perm(references) {
		for g.holds[ref] < holds[ref] {
			g.change(ref, 1)
		}
		for g.holds[ref] > holds[ref] {
			g.change(ref, -1)
		}
	}
}

func generate(rng *rand.Rand) program {
	g := &generator{Rand: rng}
	g.arrivals = [references]arrival{owned, arrival(rng.IntN(3)), arrival(1 + rng.IntN(3))}
	for ref, a := range g.arrivals {
		if a == owned {
			g.holds[ref] = 1
		}
	}
	if shape := rng.IntN(3); shape > 0 {
		inner := [references]int{rng.IntN(2), rng.IntN(2), rng.IntN(2)}
		g.block(inner)
		g.point([]string{"", "if", "while"}[shape], 0)
		g.block(inner)
		g.point("end", 0)
	}
	g.block([references]int{})
	g.point("return", 0)
	return g.program
}

// mutate moves, drops or doubles a change, or drops a retain and a release.
func (p program) mutate(rng *rand.Rand) program {
	p.gaps = slices.Clone(p.gaps)
	remove := func(wanted func(change) bool) (c change, gap int, ok bool) {
		for _, gap := range rng.Perm(len(p.gaps)) {
			for _, i := range rng.Perm(len(p.gaps[gap])) {
				if c := p.gaps[gap][i]; wanted(c) {
					p.gaps[gap] = slices.Delete(slices.Clone(p.gaps[gap]), i, i+1)
					return c, gap, true
				}
			}
		}
		return change{}, 0, false
	}
	insert := func(c change, gap int) {
		gap = min(max(gap, 0), len(p.gaps)-1)
		p.gaps[gap] = slices.Insert(slices.Clone(p.gaps[gap]), rng.IntN(len(p.gaps[gap])+1), c)
	}
	c, gap, ok := remove(func(change) bool { return true })
	switch n := rng.IntN(16); {
	case !ok, n == 0:
	case n == 1:
		insert(c, gap)
		insert(c, gap)
	case n < 9:
		insert(c, gap+rng.IntN(3)-1)
	default:
		remove(func(other change) bool { return other == change{c.ref, -c.by} })
	}
	return p
}

func (p program) String() string {
	var params, args []string
	body := ""
	for ref, a := range p.arrivals {
		if a == letField {
			body += "  %field = ref_element_addr %v0, #C.fixed\n  %v2 = load %field\n"
			continue
		}
		params, args = append(params, []string{"@owned C", "@guaranteed C", "C"}[a]), append(args, fmt.Sprintf("%%v%d : $C", ref))
	}
	end := ""
	for i, at := range p.points {
		for _, c := range p.gaps[i] {
			body += fmt.Sprintf("  strong_%s %%v%d\n", map[int]string{1: "retain", -1: "release"}[c.by], c.ref)
		}
		switch at.op {
		case "look", "take":
			body += fmt.Sprintf("  apply @%s(%%v%d)\n", at.op, at.ref)
		case "opaque":
			body += "  apply @opaque()\n"
		case "fix":
			body += fmt.Sprintf("  fix_lifetime %%v%d\n", at.ref)
		case "if":
			body, end = body+"  cond_br undef, inside, after\ninside:\n", "  br after\nafter:\n"
		case "while":
			body, end = body+"  br head\nhead:\n  cond_br undef, inside, after\ninside:\n", "  br head\nafter:\n"
		case "end":
			body += end
		}
	}
	return fmt.Sprintf("sil @f : $@convention(thin) (%s) -> () {\nbb0(%s):\n%s  %%r = tuple ()\n  return %%r\n}\n",
		strings.Join(params, ", "), strings.Join(args, ", "), body)
}

func TestVerdictsAgreeWithAConcreteHeap(t *testing.T) {
	p := newProver(t)
	seen := map[proofs.Verdict]int{}
	for seed := range uint64(*rounds) {
		rng := rand.New(rand.NewPCG(seed, 1))
		src := generate(rng)
		tgt := src.mutate(rng)
		if rng.IntN(3) == 0 {
			tgt = tgt.mutate(rng)
		}
		r := prove(p, named(parse(t, expand(t, src.String())), "f"), named(parse(t, expand(t, tgt.String())), "f"), arc.Options{})
		seen[r.Verdict]++
		if fails := failsOnSomeHeap(src, tgt, false); fails != (r.Verdict == proofs.Refuted) {
			t.Errorf("seed %d: %v (%s), but fails on a concrete heap: %v\n%v%v", seed, r.Verdict, r.Reason, fails, src, tgt)
		}
		if r.Verdict == proofs.Proved && failsOnSomeHeap(src, tgt, true) {
			t.Errorf("seed %d: proved, but an object dies later in the target\n%v%v", seed, src, tgt)
		}
	}
	if t.Log(seen); seen[proofs.Proved] < *rounds/5 || seen[proofs.Refuted] < *rounds/5 {
		t.Errorf("the verdicts are too one-sided to test much: %v", seen)
	}
}
