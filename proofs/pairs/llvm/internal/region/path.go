package region

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/proofs/product"
)

// path is one side's way from an anchor to a later one. Its expressions are in terms of the state just after the first.
type path struct {
	*side
	proof  *proof
	end    *llvm.Instr     // nil if the path stops short of an anchor
	values map[*expr]*expr // what the state is at the end
	deeds  []*expr         // the results of the instructions on the way that are neither pure nor anchored
	memo   map[*expr]*expr

	writes []write // to slots, unless the path is inexact
	uses   []*expr // the operands of the anchored instructions on the way
	tests  []*expr // what holds on the source's arms that the path takes
	// A path that passes an anchor serves only for guesses.
	inexact bool
}

// arm is a way out of two anchors, and the paths that the two sides take from there to one exit.
type arm struct {
	index    int // of the source's successor
	src, tgt *path
	exit     *region
}

// atEnd says in terms of the start what x is at the end.
func (w *path) atEnd(x *expr) *expr {
	if len(w.values) == 0 && len(w.writes) == 0 {
		return x
	}
	return w.pool.rewrite(x, w.memo, func(part *expr) *expr {
		if part.kind == computed && part.is(llvm.OpLoad) {
			return w.forward(part)
		}
		return cmp.Or(w.values[part], part)
	})
}

// forward says what a load gives in terms of the state before the path's writes.
func (w *path) forward(load *expr) *expr {
	for _, earlier := range slices.Backward(w.writes) {
		before := w.proof.forwardOver(load, earlier)
		isStored := !before.is(llvm.OpLoad) || w.proof.mayReplace(earlier, load)
		if guess := before; !w.inexact {
			before, isStored = w.proof.loadBefore(moment{}, earlier, load)
			if before == nil {
				return w.pool.bytesOf(load, guess)
			}
		}
		// What is stored is in terms of the path's start already, even if it is a load.
		if isStored {
			return before
		}
		load = before
	}
	return load
}

func (w *path) now(v llvm.Value) *expr { return w.atEnd(w.expr(v)) }

func (w *path) argumentsOf(in *llvm.Instr) []*expr {
	args := make([]*expr, len(in.Args))
	for i, a := range in.Args {
		args[i] = w.now(a)
	}
	return args
}

func (w *path) define(in *llvm.Instr, x *expr) {
	leaf := w.expr(in)
	if _, stale := w.memo[leaf]; stale {
		clear(w.memo)
	}
	w.values[leaf] = x
}

// enter takes an edge, and returns the instructions behind the phis.
func (w *path) enter(from, to *llvm.Block) []*llvm.Instr {
	phis := to.Phis()
	values := make([]*expr, len(phis))
	for i, phi := range phis {
		values[i] = w.now(phi.Incoming(from))
	}
	for i, phi := range phis {
		w.define(phi, values[i])
	}
	return to.Instrs[len(phis):]
}

// run executes instructions and follows jumps, up to the next anchor. It returns nil in a loop that has none.
func (w *path) run(code []*llvm.Instr) *llvm.Instr {
	for jumps := 0; jumps <= len(w.Blocks); {
		w.pool.Step()
		in := code[0]
		if w.isAnchor(in) {
			return in
		}
		if next := onlySuccessor(in); next != nil {
			code, jumps = w.enter(in.Parent, next), jumps+1
		} else {
			w.execute(in)
			code = code[1:]
		}
	}
	return nil
}

func (w *path) execute(in *llvm.Instr) {
	var result *expr
	switch w.classes[in.ID] {
	case pure, structural:
		return
	case anchored:
		w.pass(in)
		return
	case choosing:
		result = w.pool.execute(w.operation(in), w.argumentsOf(in)...)
	case partial:
		result = w.pool.apply(w.operation(in), w.argumentsOf(in)...)
		if in.Op == llvm.OpLoad {
			result = w.forward(result)
		}
	}
	w.deeds = append(w.deeds, result)
	w.define(in, result)
}

// pass goes over an anchored instruction.
func (w *path) pass(in *llvm.Instr) {
	w.inexact = w.inexact || !w.writesOnlySlot(in)
	var operands []*expr
	for operand := range in.Operands() {
		operands = append(operands, w.now(*operand))
	}
	w.uses = append(w.uses, operands...)
	if written(in) != nil {
		w.writes = append(w.writes, write{in, operands})
	}
	if !in.Typ.IsVoid() {
		w.define(in, w.pool.execute(&operation{Instr: in, class: anchored, shape: w.pool.anchorShape(in)}, operands...))
	}
}

// leave returns the instructions that follow an anchor on one of its arms. A nil anchor stands for the entry.
func (w *path) leave(anchor *llvm.Instr, arm int) []*llvm.Instr {
	if anchor == nil {
		return w.Blocks[0].Instrs
	} else if anchor.Op.IsTerminator() {
		return w.enter(anchor.Parent, anchor.Blocks[arm])
	}
	return after(anchor)
}

func armCount(anchor *llvm.Instr) int {
	if anchor == nil || !anchor.Op.IsTerminator() {
		return 1
	}
	return len(anchor.Blocks)
}

// walk returns the path from an anchor to the next.
func (p *proof) walk(s *side, anchor *llvm.Instr, arm int, inexact bool) *path {
	w := &path{side: s, proof: p, inexact: inexact, values: map[*expr]*expr{}, memo: map[*expr]*expr{}}
	w.end = w.run(w.leave(anchor, arm))
	return w
}

// pairArms reports whether a region is one step, on which the two sides take corresponding arms to the same exit.
func (p *proof) pairArms(r *region) bool {
	s, t := r.anchors[source], r.anchors[target]
	if !r.IsStep() || s != nil && (s.Op != t.Op || s.Op == llvm.OpSwitch && !s.Args[0].Type().Equal(t.Args[0].Type())) {
		return false
	}
	try := func(indices [][2]int) bool {
		r.arms = nil
		for _, i := range indices {
			a := &arm{index: i[source], src: p.walk(p.src, s, i[source], false), tgt: p.walk(p.tgt, t, i[target], false)}
			exit := slices.IndexFunc(r.next, func(next *region) bool { return next.anchors == [2]*llvm.Instr{a.src.end, a.tgt.end} })
			if exit < 0 {
				return false
			}
			a.exit, r.arms = r.next[exit], append(r.arms, a)
		}
		return true
	}
	straight, crossed := [][2]int{{0, 0}, {1, 1}}, [][2]int{{0, 1}, {1, 0}}
	switch {
	case s != nil && s.Op == llvm.OpSwitch:
		return try(pairCases(s, t))
	case s == nil || s.Op != llvm.OpBr:
		return try(straight[:armCount(s)])
	}
	r.crossed = len(r.next) == 1 && seemsInverted(p.src.expr(s.Args[0]), p.tgt.expr(t.Args[0])) || !try(straight)
	if r.crossed {
		return try(crossed)
	}
	return true
}

// pairCases pairs the arms that two switches take for each value.
func pairCases(s, t *llvm.Instr) [][2]int {
	arms, byValue := [][2]int{{0, 0}}, map[string]int{}
	for side, in := range [...]*llvm.Instr{s, t} {
		for i, v := range in.Args[1:] {
			at, known := byValue[v.Ref()]
			if !known {
				at, arms = len(arms), append(arms, [2]int{})
				byValue[v.Ref()] = at
			}
			arms[at][side] = i + 1
		}
	}
	return arms
}

// maxVisits bounds how many sampled paths go on past one anchor.
const maxVisits = 4

// samplePaths returns ways through a region. Each edge lies on one of them, but there are too many to list them all.
func (p *proof) samplePaths(r *region, s *side) (paths []*path) {
	visits := map[*llvm.Instr]int{}
	for i := range armCount(r.anchors[s.index]) {
		paths = append(paths, p.walk(s, r.anchors[s.index], i, true))
	}
	for i := 0; i < len(paths); i++ {
		w := paths[i]
		for w.end != nil && slices.Contains(r.Inside[s.index], product.Point(w.end.ID)) {
			anchor := w.end
			w.end = nil
			visits[anchor]++
			if visits[anchor] > maxVisits {
				w.uses = append(w.uses, w.phiValues()...)
				break
			}
			w.pass(anchor)
			for arm := armCount(anchor) - 1; arm >= 0; arm-- {
				branch := w
				if arm > 0 {
					branch = w.fork()
					paths = append(paths, branch)
				}
				branch.noteTest(anchor, arm)
				branch.end = branch.run(branch.leave(anchor, arm))
			}
		}
	}
	return paths
}

func (w *path) noteTest(branch *llvm.Instr, arm int) {
	if w.index == source && isBranch(branch) {
		w.tests = append(w.tests, w.atEnd(w.proof.armCondition(branch, arm)))
	}
}

// fork returns an inexact path that starts in the state at the end of another.
func (w *path) fork() *path {
	return &path{side: w.side, proof: w.proof, inexact: true,
		values: maps.Clone(w.values), memo: map[*expr]*expr{}, writes: slices.Clone(w.writes), tests: slices.Clone(w.tests)}
}

// phiValues lists what the phis on a path hold at its end.
func (w *path) phiValues() (values []*expr) {
	for _, leaf := range slices.SortedFunc(maps.Keys(w.values), func(x, y *expr) int { return x.id - y.id }) {
		if leaf.instr().Op == llvm.OpPhi {
			values = append(values, w.values[leaf])
		}
	}
	return values
}
