// Package region proves a pair of LLVM functions region by region, at a cost that follows the size of the change.
//
// Package product divides the pair at cuts. At each cut the target's memory refines the source's, and
// some claims hold, each of which says that a value of the target refines an expression of the source.
// A region that runs the same instructions on related operands cancels. Any other is outlined into a
// pair of small functions, which start in an arbitrary state that meets the claims, and the
// caller decides that pair as it would any other. So this package gives no instruction a meaning.
//
// Each file that only guesses says so, and a wrong guess only costs a proof. The other files are trusted:
// check.go walks the proof, and lemma.go, step.go and outline.go build the excerpts for its formulas.
package region

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/product"
	"github.com/assay-tv/assay/semantics"
)

// Oracle answers what depends on the meaning of LLVM IR.
type Oracle struct {
	// Holds decides whether the target of an excerpt refines its source.
	Holds func(*Excerpt) bool
	// SameValue compares constants and symbols of the two modules.
	SameValue func(src, tgt llvm.Value) bool
	// SameOperation compares two instructions, but for their operands, successors and metadata.
	SameOperation func(src, tgt *llvm.Instr) bool
	// NodeName gives equal names to the metadata of the two sides that corresponds.
	NodeName func(side int, md *llvm.Metadata) string
	// Context spells what Holds knows of an instruction from the rest of its function.
	Context func(*llvm.Instr) string
	// NoUndefInput says that no argument of the function is undef.
	NoUndefInput bool
	// Step counts one step of work. It panics if the work is spent.
	Step func()
}

// proof is the work on one pair.
type proof struct {
	*pool
	src, tgt *side
	sides    [2]*side
	scorer   *scorer
	objects  []*object
	always   *expr     // see universal.go
	regions  []*region // of the present division, the entry's first

	// hard holds the source's anchors in the regions that have failed. Their formulas assume all that is known.
	hard map[*llvm.Instr]bool
	// tagged holds the loads whose claims use their !tbaa, unless all do. A check is void if this changes during it.
	tagged      map[*operation]bool
	usesAllTags bool

	// These remember what has been worked out.
	decided      map[string]bool // excerpts, by their text and what that does not show
	forwarded    map[forwarding]bool
	guards       map[*llvm.Block][]guard
	facts        map[*expr][]*expr // see factsAbout
	standsFor    map[*expr]*expr   // see withoutImpure
	undefExprs   map[*expr]bool    // see mayBeUndef
	freeingCalls *reach            // see mayHaveFreed
}

func newProof(src, tgt *llvm.Function, o Oracle) *proof {
	p := &proof{
		pool: newPool(o), hard: map[*llvm.Instr]bool{}, tagged: map[*operation]bool{},
		decided: map[string]bool{}, forwarded: map[forwarding]bool{}, guards: map[*llvm.Block][]guard{},
		facts: map[*expr][]*expr{}, standsFor: map[*expr]*expr{}, undefExprs: map[*expr]bool{},
	}
	p.makesPointers = src.HasInstr(isIntToPtr) || tgt.HasInstr(isIntToPtr)
	p.src, p.tgt = p.newSide(source, src), p.newSide(target, tgt)
	p.sides = [2]*side{p.src, p.tgt}
	if p.makesPointers {
		p.classifyCasts()
	}
	p.scorer, p.always = newScorer(p.sides), p.leaf(fixed, integer(boolType(), 1))
	return p
}

// region is one of the product's, with what is known of it.
type region struct {
	*product.Region
	anchors      [2]*llvm.Instr // that run first; nil at the entry
	next, before []*region      // next has one for each exit
	layouts      [2]*layout

	// arms pairs the ways out of the anchors if the region is a single step. Otherwise paths samples the ways through it.
	arms    []*arm
	crossed bool // the source's branch goes one way where the target's goes the other
	paths   [2][]*path

	// guessed lists for a target's expression those of the source that it seems to refine at the start.
	guessed map[*expr][]*expr
	// claims are the guesses that the proof uses, and so must establish.
	claims []claim
}

// claim says that y of the target refines x of the source. With the constant true for y, it is a fact about the source.
// If x holds a load or a division, it also says that the source has executed that, and could again.
type claim struct{ x, y *expr }

// Prove reports whether tgt refines src, and what holds at the heads of their loops.
// The two must have the same header, but for attributes that constrain the result.
func Prove(src, tgt *llvm.Function, o Oracle) (invariants []semantics.Invariant, ok bool) {
	if !canDivide(src) || !canDivide(tgt) {
		return nil, false
	}
	p := newProof(src, tgt, o)
	if !p.pairObjects() {
		return nil, false
	}
	programs := product.Programs{
		Entry: product.Cut{entry, entry}, Score: p.scorer.score, Cautious: p.scorer.scoreCounterparts,
		Next: func(side int, at product.Point) []product.Point { return p.sides[side].nextPoints(at) },
	}
	ok = product.Prove(programs, func(regions []*product.Region) ([]*product.Region, bool) {
		p.adopt(regions)
		if !p.keepsProgress() || !p.keepsParallelLoops() {
			return nil, false
		}
		failed := p.check(p.search())
		if p.markHard(failed) {
			failed = p.check(p.search())
		}
		if p.claimsUnusedTag(failed) {
			p.usesAllTags = true
			if again := p.check(p.search()); len(again) < len(failed) {
				return again, true
			}
			p.usesAllTags = false
		}
		return failed, true
	})
	if !ok {
		return nil, false
	}
	return p.invariants(), true
}

// markHard notes that some regions need all that can be known at their start, and reports whether that is new.
func (p *proof) markHard(failed []*product.Region) (isNew bool) {
	for _, r := range failed {
		if anchor := p.src.at(r.Start[source]); anchor != nil && !p.hard[anchor] {
			p.hard[anchor], isNew = true, true
		}
	}
	return isNew
}

// claimsUnusedTag reports whether one of some regions starts from a load whose !tbaa is not used.
func (p *proof) claimsUnusedTag(failed []*product.Region) bool {
	isUnused := func(part *expr) bool {
		return part.is(llvm.OpLoad) && part.op.Metadata.Get("tbaa") != nil && p.typeTag(part) == nil
	}
	return !p.usesAllTags && slices.ContainsFunc(p.regions, func(r *region) bool {
		return slices.Contains(failed, r.Region) && slices.ContainsFunc(r.claims, func(on claim) bool { return on.x.any(isUnused) })
	})
}

// adopt makes a division the present one.
func (p *proof) adopt(regions []*product.Region) {
	byStart := map[product.Cut]*region{}
	p.regions = nil
	for _, found := range regions {
		r := &region{Region: found, anchors: [2]*llvm.Instr{p.src.at(found.Start[source]), p.tgt.at(found.Start[target])}}
		byStart[r.Start], p.regions = r, append(p.regions, r)
	}
	for _, r := range p.regions {
		for _, exit := range r.Exits {
			next := byStart[exit]
			r.next, next.before = append(r.next, next), append(next.before, r)
		}
		if !p.pairArms(r) {
			r.arms, r.paths = nil, [2][]*path{p.samplePaths(r, p.src), p.samplePaths(r, p.tgt)}
		}
	}
}

// invariants lists, for each loop of the target that holds a cut, the claims at its first one.
func (p *proof) invariants() (all []semantics.Invariant) {
	for _, l := range p.tgt.loops.All {
		first := slices.IndexFunc(p.regions[1:], func(r *region) bool { return p.tgt.loops.Of(r.anchors[target].Parent.Index) == l })
		if first < 0 {
			continue
		}
		facts := []string{"memory is the same on both sides"}
		for _, c := range p.regions[1+first].claims {
			if c.y.kind == fixed && c.y.value.Ref() == "true" {
				facts = append(facts, c.x.spell(""))
			} else {
				facts = append(facts, c.x.spell("")+" = "+c.y.spell("'"))
			}
		}
		slices.Sort(facts)
		all = append(all, semantics.Invariant{Cut: p.tgt.Blocks[l.Header].Ref(), Facts: slices.Compact(facts)})
	}
	return all
}

// spell writes an expression for people, with a mark after the names of its side's values.
func (x *expr) spell(mark string) string {
	const deepest = 4
	var spell func(x *expr, depth int) string
	spell = func(x *expr, depth int) string {
		switch {
		case x.kind == fixed:
			return x.value.Ref()
		case x.kind == state:
			return x.value.Ref() + mark
		case depth == deepest:
			return "..."
		}
		text := x.op.Op.String()
		if x.op.Pred != llvm.PredNone {
			text += " " + x.op.Pred.String()
		} else if x.op.Call != nil {
			text = cmp.Or(x.op.Callee().Intrinsic(), x.op.Callee().Ref())
		}
		separator := "("
		for _, a := range x.args {
			text, separator = text+separator+spell(a, depth+1), ", "
		}
		return text + ")"
	}
	return spell(x, 0)
}
