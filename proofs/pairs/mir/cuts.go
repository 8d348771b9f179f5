package mir

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/proofs/product"
	"github.com/assay-tv/assay/rvv"
)

// This file describes two functions to package product, which pairs their points into cuts. A point is
// the top of a block. The scores are guesses: a bad cut fails an obligation, and so only loses a proof.

// pairing guesses the cuts of two functions.
type pairing struct {
	*product.Pairing
	code [2]*rvv.Code
	// names holds, for each block of each side, what refers to it besides a branch. See [namesOfBlocks].
	names [2]map[int]string
}

func newPairing(src, tgt *rvv.Code) *pairing {
	p := &pairing{code: [2]*rvv.Code{src, tgt}, names: [2]map[int]string{namesOfBlocks(src, tgt), namesOfBlocks(tgt, src)}}
	sameGraph := src.CFG.Len() == tgt.CFG.Len()
	for b := 0; sameGraph && b < src.CFG.Len(); b++ {
		sameGraph = slices.Equal(slices.Sorted(slices.Values(src.CFG.Succs(b))), slices.Sorted(slices.Values(tgt.CFG.Succs(b))))
	}
	p.Pairing = product.NewPairing(product.Programs{
		Next: func(side int, from product.Point) (next []product.Point) {
			for _, to := range p.code[side].CFG.Succs(int(from)) {
				next = append(next, product.Point(to))
			}
			return next
		},
		Score: func(c product.Cut) product.Score {
			switch {
			case p.nameAt(c, product.Source) != p.nameAt(c, product.Target), sameGraph && c[product.Source] != c[product.Target]:
				return 0
			case sameGraph || p.nameAt(c, product.Source) != "":
				return product.Unchanged
			}
			return p.likeness(c)
		},
		Keeps: func(c product.Cut) bool {
			return p.nameAt(c, product.Source) != "" || p.isHeader(c, product.Source) || p.isHeader(c, product.Target)
		},
	})
	return p
}

func (p *pairing) nameAt(c product.Cut, side int) string { return p.names[side][int(c[side])] }

func (p *pairing) isHeader(c product.Cut, side int) bool {
	return p.code[side].CFG.IsHeader(int(c[side]))
}

// namesOfBlocks names the blocks of s that something besides a branch refers to. No formula follows such a reference, so the
// block must form a cut with the other side's block of that name, and with no other. A block of a jump table is known
// by its entries. One that has a label, or whose address is taken, is known by its index.
func namesOfBlocks(s, other *rvv.Code) map[int]string {
	names, hasPlace := map[int]string{}, func(in *mir.Instr) bool { return len(placedMarks(in)) > 0 }
	for _, table := range s.JumpTables.Entries {
		for entry, block := range table.Blocks {
			if index, ok := indexOf(s, block); ok {
				names[index] += fmt.Sprint(" table ", table.ID, " entry ", entry)
			}
		}
	}
	for i, b := range s.Blocks {
		isJumpedTo := slices.ContainsFunc(s.CFG.Preds(i), func(from int) bool {
			return slices.ContainsFunc(s.Blocks[from].Instrs, (*mir.Instr).IsIndirectBranch)
		})
		hasMark := slices.ContainsFunc(b.Instrs, hasPlace) || i < len(other.Blocks) && slices.ContainsFunc(other.Blocks[i].Instrs, hasPlace)
		if hasMark || b.AddressTaken() != "" || b.IsEnteredFromOutside() || isJumpedTo && names[i] == "" {
			names[i] += fmt.Sprint(" block ", i, b.AddressTaken(), b.IsEnteredFromOutside())
		}
	}
	return names
}

// likeness scores two blocks by their anchors and their numbers, which passes seldom change. A block without an
// anchor, such as a new preheader or a split edge, is in no cut unless it heads a loop.
func (p *pairing) likeness(c product.Cut) product.Score {
	s, t := p.code[0].Blocks[c[0]], p.code[1].Blocks[c[1]]
	sKind, sReads := anchorOf(s)
	tKind, tReads := anchorOf(t)
	sHeads, tHeads := p.isHeader(c, product.Source), p.isHeader(c, product.Target)
	sameKind := sKind != "" && sKind == tKind
	sameAnchor, bothHead := sameKind && slices.Equal(sReads, tReads), sHeads && tHeads
	switch {
	case s.Number == t.Number && (sameAnchor || bothHead):
		return product.Unchanged
	case sameAnchor && sHeads == tHeads:
		return product.Similar + 2
	case s.Number == t.Number && sameKind:
		return product.Similar + 1
	case bothHead:
		return product.Similar
	case sameKind && sHeads == tHeads: // a cut at a header is never dropped, so it takes more than this
		return product.SameWays
	}
	return 0
}

// anchorOf describes the first instruction of a block that passes do not move: a store, a call, a conditional branch or a return.
func anchorOf(b *mir.Block) (kind string, reads []string) {
	for _, in := range b.Instrs {
		if in.IsDebug() || in.Opcode == "PseudoBR" || rvv.IsCallFrame(in) || len(in.Defs) > 0 && !in.IsCall() {
			continue
		}
		for _, o := range in.Args {
			if o.Kind != mir.BlockRef {
				reads = append(reads, string(o.Reg)+o.Text)
			}
		}
		slices.Sort(reads)
		if len(in.Targets()) > 0 { // BEQ and BNE are alike, since a branch may be inverted
			return "branch", reads
		}
		return in.Opcode, reads
	}
	return "", nil
}

// division is the product of two control-flow graphs. Its nodes are regions, of which the first is the entry's.
type division struct {
	regions []*product.Region
	graph   *ir.Graph // the successors of a region are in the order of its exits
	repeats bool      // a block may be run more than once
}

// divide returns the division by the present cuts, or nil if there is none on which an induction can run.
func (p *pairing) divide() *division {
	d, index, seen := &division{regions: p.Regions()}, map[product.Cut]int{}, map[[2]int]bool{}
	sameNames := slices.Equal(slices.Sorted(maps.Values(p.names[0])), slices.Sorted(maps.Values(p.names[1])))
	if d.regions == nil || !sameNames || len(p.code[0].CFG.Preds(0))+len(p.code[1].CFG.Preds(0)) > 0 {
		return nil
	}
	for i, r := range d.regions {
		index[r.Start] = i
		for side, s := range p.code {
			// A block runs twice if it is in two regions, or if paths that join there are at different moments.
			for n, block := range blocksOf(r, side) {
				d.repeats = d.repeats || seen[[2]int{side, block}] || n > 0 && len(s.CFG.Preds(block)) > 1
				seen[[2]int{side, block}] = true
			}
			isNamed := func(inside product.Point) bool { return p.names[side][int(inside)] != "" }
			if p.nameAt(r.Start, side) != p.nameAt(r.Start, 1-side) || slices.ContainsFunc(r.Inside[side], isNamed) {
				return nil
			}
		}
	}
	succs := make([][]int, len(d.regions))
	for i, r := range d.regions {
		for _, exit := range r.Exits {
			succs[i] = append(succs[i], index[exit])
		}
	}
	d.graph = ir.NewGraph(succs)
	for from, tos := range succs {
		if slices.ContainsFunc(tos, func(to int) bool { return d.graph.IsBackEdge(from, to) && !d.graph.Dominates(to, from) }) {
			return nil // a loop with two entries
		}
	}
	return d
}

// blocksOf returns the blocks that one side may run in a region, with the one at its start first.
func blocksOf(r *product.Region, side int) []int {
	blocks := []int{int(r.Start[side])}
	for _, point := range r.Inside[side] {
		blocks = append(blocks, int(point))
	}
	return blocks
}
