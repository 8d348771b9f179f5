package product_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay-tv/assay/proofs/product"
)

// program is a graph whose points have labels. Point 0 is its entry.
type program struct {
	labels string
	next   [][]product.Point
}

// line returns a program that passes its points in order.
func line(labels string) program {
	p := program{labels: labels, next: make([][]product.Point, len(labels))}
	for i := 1; i < len(labels); i++ {
		p.next[i-1] = []product.Point{product.Point(i)}
	}
	return p
}

func pair(sides ...program) product.Programs {
	return product.Programs{
		Next: func(side int, p product.Point) []product.Point { return sides[side].next[p] },
		Score: func(c product.Cut) product.Score {
			if sides[product.Source].labels[c[product.Source]] == sides[product.Target].labels[c[product.Target]] {
				return product.Unchanged
			}
			return 0
		},
	}
}

// changed lists the regions that are more than a step.
func changed(regions []*product.Region) []*product.Region {
	return slices.DeleteFunc(slices.Clone(regions), (*product.Region).IsStep)
}

func TestOnlyTheChangeIsMoreThanAStep(t *testing.T) {
	var found []*product.Region
	proved := product.Prove(pair(line("^abcXdef"), line("^abcYZdef")), func(regions []*product.Region) ([]*product.Region, bool) {
		found = changed(regions)
		return nil, true
	})
	if !proved || len(found) != 1 {
		t.Fatalf("proved is %v, with %d changed regions", proved, len(found))
	}
	if r := found[0]; r.Start != (product.Cut{3, 3}) || !slices.Equal(r.Exits, []product.Cut{{5, 6}}) {
		t.Errorf("the region goes from %v to %v", r.Start, r.Exits)
	}
}

func TestARegionThatFailsIsWidened(t *testing.T) {
	var sizes []int
	proved := product.Prove(pair(line("^abcXdef"), line("^abcdef")), func(regions []*product.Region) ([]*product.Region, bool) {
		r := changed(regions)[0]
		if sizes = append(sizes, len(r.Inside[product.Source])); len(sizes) == 1 {
			return []*product.Region{r}, true
		}
		return nil, true
	})
	if !proved || !slices.Equal(sizes, []int{1, 3}) {
		t.Errorf("proved is %v, with regions of the sizes %v", proved, sizes)
	}
}

func TestTheCautiousScoreServesIfTheOtherCutsNothing(t *testing.T) {
	programs := pair(line("^aXYz"), line("^az"))
	programs.Cautious, programs.Score = programs.Score, func(product.Cut) product.Score { return 0 }
	var starts []product.Cut
	product.Prove(programs, func(regions []*product.Region) ([]*product.Region, bool) {
		for _, r := range regions {
			starts = append(starts, r.Start)
		}
		return nil, true
	})
	if want := []product.Cut{{0, 0}, {1, 1}, {4, 2}}; !slices.Equal(starts, want) {
		t.Errorf("the cuts are %v, want %v", starts, want)
	}
}

func TestNoProofWhileARegionFails(t *testing.T) {
	if product.Prove(pair(line("^abcXdef"), line("^abcdef")), func(regions []*product.Region) ([]*product.Region, bool) {
		return changed(regions), true
	}) {
		t.Error("the programs count as related")
	}
}

func randomProgram(rng *rand.Rand) program {
	n := 2 + rng.IntN(12)
	p := program{labels: "^", next: make([][]product.Point, n)}
	for i := range n {
		p.labels += string(rune('a' + rng.IntN(5)))
		for range rng.IntN(3) {
			if to := product.Point(1 + rng.IntN(n-1)); !slices.Contains(p.next[i], to) {
				p.next[i] = append(p.next[i], to)
			}
		}
	}
	return p
}

// The induction holds only if the regions account for every point that a run can meet, and each exit starts a region.
func TestRegionsCoverEveryRun(t *testing.T) {
	rng, checked := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		sides := []program{randomProgram(rng), randomProgram(rng)}
		product.Prove(pair(sides...), func(regions []*product.Region) ([]*product.Region, bool) {
			for _, r := range regions {
				checked++
				requireClosed(t, sides, regions, r)
			}
			return changed(regions), true
		})
	}
	if checked < 1000 {
		t.Errorf("only %d regions were checked", checked)
	}
}

func requireClosed(t *testing.T, sides []program, regions []*product.Region, r *product.Region) {
	for side, p := range sides {
		met := slices.Concat(r.Inside[side], r.Strays[side])
		for _, exit := range r.Exits {
			met = append(met, exit[side])
			if !slices.ContainsFunc(regions, func(next *product.Region) bool { return next.Start == exit }) {
				t.Fatalf("no region starts at %v in %v", exit, sides)
			}
		}
		if slices.Sort(met); len(slices.Compact(slices.Clone(met))) < len(met) {
			t.Fatalf("%+v has a point in two roles in %v", r, sides)
		}
		for _, from := range append(slices.Clone(r.Inside[side]), r.Start[side]) {
			for _, to := range p.next[from] {
				if !slices.Contains(met, to) {
					t.Fatalf("%+v lacks point %d of side %d in %v", r, to, side, sides)
				}
			}
		}
	}
}
