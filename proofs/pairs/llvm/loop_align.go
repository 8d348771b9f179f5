package llvm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	exec "github.com/assay-tv/assay/semantics/llvm"
)

// This file guesses, from the text alone, which loops go together and how.
// A wrong guess makes the induction fail, and does no other harm.

// nest is a loop of one function.
type nest struct {
	*exec.Frame
	exec.Unit
	inner []*nest
}

// alignment is a loop of the source that is cut, and the target's that keeps step with it.
type alignment struct {
	loops [2]*nest // the target's is nil if it has dropped the loop
	// at is the unit of the source's body that it is cut before: 0 unless the target is rotated.
	at     int
	peel   int  // iterations that the source makes first
	warm   bool // both sides make one iteration first
	factor int  // iterations that the source makes for one of the target
	// partial says that the source goes on in another way when the target is not in this loop.
	partial bool
	inner   []*alignment
}

// strategy picks among the plausible alignments of a pair.
type strategy struct {
	straight bool // no loop is taken to be rotated
	peel     int  // of each loop that the target seems to have peeled
	// warmUp runs the first iteration of each innermost loop as it is. It shows what a hoisted call returns.
	warmUp bool
	drop   bool // loops that the target lacks are cut too, rather than unrolled
	// unrollsShort unrolls the loops that make a few iterations whatever the input, so that they need no invariant.
	unrollsShort bool
}

// aligner remembers what an alignment had to decide.
type aligner struct {
	strategy
	unpaired bool // some loop is unrolled
	peels    bool // some loop is peeled
	widest   int  // the largest factor
}

func nestsOf(f *exec.Frame, units []exec.Unit) []*nest {
	var all []*nest
	for _, u := range units {
		if u.Loop != nil && repeats(f, u.Loop) {
			all = append(all, &nest{f, u, nestsOf(f, u.Body)})
		} else {
			all = append(all, nestsOf(f, u.Body)...)
		}
	}
	slices.SortFunc(all, func(x, y *nest) int { return x.Block - y.Block })
	return all
}

// repeats is false if a constant condition keeps every back edge from being taken.
func repeats(f *exec.Frame, l *ir.Loop) bool {
	return slices.ContainsFunc(f.Latches(l), func(latch *llvm.Block) bool {
		in := latch.Terminator()
		if in.Op == llvm.OpBr && len(in.Args) > 0 {
			if c, ok := in.Args[0].(*llvm.Const); ok && c.Kind == llvm.ConstInt {
				return in.Blocks[1-c.Int.Bit(0)].Index == l.Header
			}
		}
		return true
	})
}

func (n *nest) header() *llvm.Block { return n.Fn.Blocks[n.Block] }

func (n *nest) holds(block *llvm.Block) bool {
	return block.Parent == n.Fn && n.Loops.Contains(n.Loop, block.Index)
}

// instrs lists the instructions of the loop, those of inner loops included.
func (n *nest) instrs() []*llvm.Instr { return instrsOf(n.Frame, n.Body) }

func instrsOf(f *exec.Frame, units []exec.Unit) []*llvm.Instr {
	var all []*llvm.Instr
	for _, u := range units {
		if u.Loop != nil {
			all = append(all, instrsOf(f, u.Body)...)
		} else {
			all = append(all, f.Fn.Blocks[u.Block].Instrs...)
		}
	}
	return all
}

// tokens describes what some units of the loop do, without naming any value.
func (n *nest) tokens(units []exec.Unit) []string {
	var tokens []string
	for _, in := range instrsOf(n.Frame, units) {
		token := in.Op.String()
		switch {
		case slices.ContainsFunc(in.Blocks, func(to *llvm.Block) bool { return in.Op != llvm.OpPhi && !n.holds(to) }):
			token = "exit"
		case in.Op == llvm.OpPhi || in.Op == llvm.OpBr && len(in.Args) == 0:
			continue
		case in.Callee() != nil:
			token = in.Callee().Name
		}
		tokens = append(tokens, token)
	}
	return tokens
}

// features counts the tokens of a loop, and the constants and parameters that it uses.
func (n *nest) features() map[string]int {
	features := map[string]int{}
	for _, token := range n.tokens(n.Body) {
		features[token]++
	}
	for _, in := range n.instrs() {
		for _, a := range in.Args {
			switch a := a.(type) {
			case *llvm.Param:
				features[fmt.Sprint("parameter ", a.ID)] = 1
			case *llvm.Const, *llvm.Global:
				features[a.Ref()] = 1
			}
		}
	}
	return features
}

// resemblance is 1 for loops with the same features and 0 for those that share none.
func resemblance(x, y map[string]int) float64 {
	shared, all := 0, 1
	for feature, n := range x {
		shared, all = shared+min(n, y[feature]), all+max(n, y[feature])
	}
	for feature, n := range y {
		if x[feature] == 0 {
			all += n
		}
	}
	return float64(shared+1) / float64(all)
}

// partnerReach is how far from its own place among the loops a partner is looked for.
const partnerReach = 16

// partners gives each loop of the target a loop of the source, or -1. Several
// share one only if the target has more.
func partners(from, to []*nest) []int {
	type option struct {
		s, t  int
		score float64
	}
	var options []option
	theirs := lists.Map(to, (*nest).features)
	reach := partnerReach + max(len(to)-len(from), len(from)-len(to))
	for s, x := range from {
		features := x.features()
		for t := max(s-reach, 0); t < min(s+reach+1, len(to)); t++ {
			y := to[t]
			// Passes keep the order of blocks, so the same rank counts most.
			distance := float64(2*s+1)/float64(2*len(from)) - float64(2*t+1)/float64(2*len(to))
			score := resemblance(features, theirs[t]) - max(distance, -distance)/8
			if s == t && len(from) == len(to) {
				score += 0.4
			}
			if name := x.header().Name; name != "" && name == y.header().Name {
				score += 0.4
			}
			options = append(options, option{s, t, score})
		}
	}
	slices.SortStableFunc(options, func(x, y option) int { return cmp.Compare(y.score, x.score) })
	partner := slices.Repeat([]int{-1}, len(to))
	for _, share := range [...]bool{false, true} {
		for _, o := range options {
			if partner[o.t] < 0 && (share || !slices.Contains(partner, o.s)) {
				partner[o.t] = o.s
			}
		}
	}
	return partner
}

func (al *aligner) align(from, to []*nest) []*alignment {
	if al.unrollsShort {
		before := len(from) + len(to)
		from, to = slices.DeleteFunc(slices.Clone(from), (*nest).isShort), slices.DeleteFunc(slices.Clone(to), (*nest).isShort)
		al.unpaired = al.unpaired || len(from)+len(to) < before
	}
	var all []*alignment
	partner := partners(from, to)
	al.unpaired = al.unpaired || slices.Contains(partner, -1)
	for s, x := range from {
		var copies []*nest
		for t, y := range to {
			if partner[t] == s {
				copies = append(copies, y)
			}
		}
		slices.SortStableFunc(copies, func(y, z *nest) int {
			order := y.Graph.Order()
			return slices.Index(order, y.Block) - slices.Index(order, z.Block)
		})
		for i, y := range copies {
			all = append(all, al.pairUp(x, y, len(copies) == 1, i < len(copies)-1))
		}
		if len(copies) == 0 && al.drop {
			all = append(all, &alignment{loops: [2]*nest{x}, factor: 1, inner: al.align(x.inner, nil)})
		}
		al.unpaired = al.unpaired || len(copies) == 0 && !al.drop
	}
	return all
}

func (al *aligner) pairUp(x, y *nest, only, followed bool) *alignment {
	a := &alignment{loops: [2]*nest{x, y}, factor: 1, inner: al.align(x.inner, y.inner)}
	if len(a.inner) == 0 {
		a.factor = factorOf(x, y)
	}
	al.widest = max(al.widest, a.factor)
	a.partial = followed || a.factor > 1
	if only && !a.partial && !al.straight {
		a.at = rotationOf(x, y)
	}
	a.warm = al.warmUp && !a.partial && len(a.inner) == 0
	if only && al.peel > 0 && len(a.inner) == 0 && peeled(x, y) {
		a.peel, al.peels = al.peel, true
	}
	return a
}

// maxFactor bounds the iterations of the source that one of the target may stand for.
const maxFactor = 32

// factorOf tells from the strides of two loops how often the target's is unrolled.
func factorOf(x, y *nest) int {
	ours, theirs := x.strides(), y.strides()
	if len(ours) == 0 || len(theirs) == 0 || len(y.instrs()) <= len(x.instrs()) && !slices.ContainsFunc(y.instrs(), isVector) {
		return 1
	}
	for factor := int64(1); factor <= maxFactor; factor++ {
		if slices.Min(ours)*factor == slices.Min(theirs) {
			return int(factor)
		}
	}
	return 1
}

func isVector(in *llvm.Instr) bool { return in.Typ.IsVector() }

// strides lists the sizes of the constant steps that the header's phis take.
func (n *nest) strides() []int64 {
	var strides []int64
	for _, phi := range n.header().Phis() {
		v, sum := phi.Incoming(n.Latches(n.Loop)[0]), int64(0)
		for range 4 * maxFactor {
			base, step, ok := constantStep(n.Frame, v)
			if !ok {
				break
			}
			v, sum = base, sum+step
		}
		if v == llvm.Value(phi) && sum != 0 {
			strides = append(strides, max(sum, -sum))
		}
	}
	return strides
}

// isShort reports whether an innermost loop seems to count from one constant to another in a few steps.
func (n *nest) isShort() bool {
	near := func(first, last llvm.Value, step int64) bool {
		x, _ := first.(*llvm.Const)
		y, _ := last.(*llvm.Const)
		if x == nil || y == nil || x.Kind != llvm.ConstInt || y.Kind != llvm.ConstInt || step == 0 {
			return false
		}
		steps := (y.Signed().Int64() - x.Signed().Int64()) / step
		return 0 < steps && steps <= unpairedUnroll
	}
	return len(n.inner) == 0 && slices.ContainsFunc(n.header().Phis(), func(phi *llvm.Instr) bool {
		next, entry := phi.Incoming(n.Latches(n.Loop)[0]), slices.IndexFunc(phi.Blocks, func(from *llvm.Block) bool { return !n.holds(from) })
		base, step, _ := constantStep(n.Frame, next)
		return base == llvm.Value(phi) && entry >= 0 && slices.ContainsFunc(n.instrs(), func(in *llvm.Instr) bool {
			return in.Op == llvm.OpICmp && (slices.Contains(in.Args, base) || slices.Contains(in.Args, next)) &&
				(near(phi.Args[entry], in.Args[0], step) || near(phi.Args[entry], in.Args[1], step))
		})
	})
}

// constantStep splits an integer or a pointer that adds a constant to another.
func constantStep(f *exec.Frame, v llvm.Value) (base llvm.Value, step int64, ok bool) {
	in, _ := v.(*llvm.Instr)
	if in == nil || in.Typ.IsVector() {
		return nil, 0, false
	}
	switch in.Op {
	case llvm.OpAdd:
		if c, ok := in.Args[1].(*llvm.Const); ok && c.Kind == llvm.ConstInt && c.Signed().IsInt64() {
			return in.Args[0], c.Signed().Int64(), true
		}
	case llvm.OpGetElementPtr:
		step, ok = f.Layout.ConstantOffset(in.ElemType, in.Args[1:])
		return in.Args[0], step, ok
	}
	return nil, 0, false
}

// rotationOf returns the unit of x from which its body reads most like y's.
func rotationOf(x, y *nest) int {
	want := y.tokens(y.Body)
	best, most := 0, commonLength(x.tokens(x.Body), want)
	if !x.testsLast() && y.testsLast() && most < len(want) {
		// That is what rotation brings about, so it wins a tie.
		most--
	}
	for i, u := range x.Body {
		if i > 0 && x.Body[i-1].Loop != nil || most == len(want) {
			break
		}
		everyIteration := !slices.ContainsFunc(x.Latches(x.Loop), func(latch *llvm.Block) bool {
			return !x.Graph.Dominates(u.Block, latch.Index)
		})
		before := x.tokens(x.Body[:i])
		if u.Loop == nil && everyIteration && slices.Contains(before, "exit") {
			if n := commonLength(append(x.tokens(x.Body[i:]), before...), want); n > most {
				best, most = i, n
			}
		}
	}
	return best
}

func (n *nest) testsLast() bool {
	return slices.ContainsFunc(n.Latches(n.Loop)[0].Succs(), func(to *llvm.Block) bool { return !n.holds(to) })
}

// commonLength returns the length of a longest common subsequence.
func commonLength(x, y []string) int {
	row := make([]int, len(y)+1)
	for _, token := range x {
		diagonal := 0
		for j, other := range y {
			if token == other {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], max(diagonal, row[j], row[j+1])
		}
	}
	return row[len(y)]
}

// peeled reports whether the target has gained about an iteration's worth of code outside a loop.
func peeled(x, y *nest) bool {
	outside := func(n *nest) int { return n.Fn.NumValues - len(n.instrs()) }
	return 2*(outside(y)-outside(x)) >= len(y.tokens(y.Body))
}

// cutBlock returns the block before which a side is cut.
func (a *alignment) cutBlock(side int) *llvm.Block {
	n := a.loops[side]
	if side == target {
		return n.header()
	}
	return n.Fn.Blocks[n.Body[a.at].Block]
}

func (a *alignment) paired() bool { return a.loops[target] != nil }

func (a *alignment) String() string {
	name := "loop " + a.loops[source].header().Ref()
	if a.at > 0 {
		name += " at " + a.cutBlock(source).Ref()
	}
	if a.peel > 0 {
		name += fmt.Sprintf(" after round %d", a.peel)
	}
	if a.warm {
		name += " from its second round"
	}
	if a.factor > 1 {
		name += fmt.Sprintf(", %d rounds at a time,", a.factor)
	}
	if !a.paired() {
		return name + " of the source alone"
	}
	return name + " with the target's " + a.cutBlock(target).Ref()
}

// outline is the same for two lists of alignments only if they are.
func outline(all []*alignment) string {
	var text []byte
	for _, a := range all {
		text = fmt.Appendf(text, "%s(%s)", a, outline(a.inner))
	}
	return string(text)
}
