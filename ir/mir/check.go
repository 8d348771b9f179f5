package mir

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
)

// IsSSA reports whether the function is meant to define each virtual register
// once. That holds unless its header says otherwise or, where llc 18 or 19 wrote it, its code does.
func (f *Function) IsSSA() bool { return !f.pastSSA && !strings.Contains(f.Header("isSSA"), "false") }

// looksPastSSA reports whether f has no virtual register, as after register
// allocation, or has no PHI and defines one twice, as after the elimination of PHIs.
func (f *Function) looksPastSSA() bool {
	defined, again := map[Reg]bool{}, false
	for in := range f.Instrs() {
		if in.Opcode == "PHI" {
			return false
		}
		for _, d := range in.Defs {
			again = again || d.Reg.IsVirtual() && defined[d.Reg]
			defined[d.Reg] = true
		}
	}
	return again || len(f.Classes) == 0
}

// TracksLiveness reports whether the function's live-ins and marks of liveness are meant to be exact.
func (f *Function) TracksLiveness() bool {
	return strings.Contains(f.Header("tracksRegLiveness"), "true")
}

// Check returns the ways in which f, a function of m, breaks the rules that
// hold for every opcode: blocks exist and end in their branches, virtual
// registers have a class and one definition that dominates their uses, and PHIs
// come first and name each predecessor.
func (m *Module) Check(f *Function) []*ir.Diagnostic {
	c := &checker{src: m.Source, f: f, graph: f.Graph(), index: f.BlockIndex(), defs: map[Reg]place{}}
	for i, b := range f.Blocks {
		c.layout(i, b)
		for j, in := range b.Instrs {
			c.definitions(place{i, j}, in)
		}
	}
	for i, b := range f.Blocks {
		for j, in := range b.Instrs {
			if in.Opcode == "PHI" {
				c.phi(i, in)
			} else if !in.IsDebug() {
				for _, a := range in.Args {
					c.use(place{i, j}, a)
				}
			}
		}
	}
	return c.errors
}

// place is an instruction's block and its index there.
type place struct{ block, index int }

type checker struct {
	src    *ir.Source
	f      *Function
	graph  *ir.Graph
	index  map[int]int
	defs   map[Reg]place
	errors []*ir.Diagnostic
}

func (c *checker) errorf(pos ir.Pos, format string, args ...any) {
	c.errors = append(c.errors, c.src.Errorf(pos, format, args...))
}

func (c *checker) layout(i int, b *Block) {
	listed := map[int]bool{}
	for _, n := range b.successors {
		if _, ok := c.index[n]; !ok {
			c.errorf(b.Pos, "successor bb.%d does not exist", n)
		} else if listed[n] {
			c.errorf(b.Pos, "successor bb.%d is listed twice", n)
		}
		listed[n] = true
	}
	var started, branched, ended, indirect bool
	var named []int
	for _, in := range b.Instrs {
		if in.IsDebug() {
			continue
		}
		targets := in.Targets()
		switch {
		case in.Opcode == "PHI" && started:
			c.errorf(in.Pos, "PHI follows an instruction that is not one")
		case ended || branched && len(targets) == 0 && !in.IsBarrier():
			c.errorf(in.Pos, "%s follows the branch that ends its block", in.Opcode)
		}
		for _, n := range targets {
			if to, ok := c.index[n]; !ok {
				c.errorf(in.Pos, "block bb.%d does not exist", n)
			} else if !slices.Contains(c.graph.Succs(i), to) {
				c.errorf(in.Pos, "bb.%d is not listed as a successor of bb.%d", n, b.Number)
			}
		}
		named, indirect = append(named, targets...), in.IsBarrier() && in.Opcode != "PseudoBR"
		started = started || in.Opcode != "PHI"
		branched, ended = branched || len(targets) > 0, in.IsBarrier()
	}
	for _, to := range c.graph.Succs(i) {
		// An exception reaches a landing pad without a branch.
		next := c.f.Blocks[to]
		if indirect || slices.Contains(named, next.Number) || !ended && to == i+1 || strings.Contains(next.suffix, "landing-pad") {
			continue
		}
		c.errorf(b.Pos, "bb.%d is a successor of bb.%d, but no branch names it", next.Number, b.Number)
	}
	if !ended && branched && !slices.Contains(c.graph.Succs(i), i+1) {
		c.errorf(b.Pos, "bb.%d runs on past its end, but no successor follows it", b.Number)
	}
}

func (c *checker) definitions(at place, in *Instr) {
	for _, d := range in.Writes() {
		if !d.Reg.IsVirtual() {
			continue
		}
		if c.f.Classes[d.Reg] == "" {
			c.errorf(d.Pos, "%s has no register class; write it as in %s:gpr", d.Reg, d.Reg)
		}
		if _, again := c.defs[d.Reg]; again && c.f.IsSSA() {
			c.errorf(d.Pos, "%s is defined twice", d.Reg)
			continue
		}
		c.defs[d.Reg] = at
	}
}

func (c *checker) use(at place, a Operand) {
	if !a.IsUse() || !a.Reg.IsVirtual() || a.Flags&Undef != 0 {
		return
	}
	switch def, ok := c.defs[a.Reg]; {
	case !ok:
		c.errorf(a.Pos, "%s is never defined", a.Reg)
	case !c.f.IsSSA():
	case def.block == at.block && def.index >= at.index || !c.graph.Dominates(def.block, at.block):
		c.errorf(a.Pos, "the definition of %s does not dominate this use", a.Reg)
	}
}

func (c *checker) phi(block int, in *Instr) {
	args := in.Explicit()
	if len(in.Defs) != 1 || !in.Defs[0].Reg.IsVirtual() || len(args)%2 != 0 || block == 0 {
		c.errorf(in.Pos, "a PHI defines one virtual register from pairs of a register and a block, outside the entry block")
		return
	}
	for _, o := range slices.Concat(in.Defs, in.Args) {
		if o.Flags&(Implicit|ImplicitDef|Internal|EarlyClobber|DebugUse) != 0 {
			c.errorf(o.Pos, "an operand of a PHI cannot be implicit, internal, early-clobber or debug-use")
		}
	}
	seen := map[int]Operand{}
	for pair := range slices.Chunk(args, 2) {
		from, ok := c.index[int(pair[1].Imm)]
		if !pair[0].Reg.IsVirtual() || pair[1].Kind != BlockRef || !ok || !slices.Contains(c.graph.Preds(block), from) {
			c.errorf(pair[0].Pos, "expected a virtual register and a predecessor of bb.%d", c.f.Blocks[block].Number)
			continue
		}
		if first, again := seen[from]; again && first.String() != pair[0].String() {
			c.errorf(pair[0].Pos, "PHI has two values for %s", pair[1])
		}
		seen[from] = pair[0]
		c.use(place{from, len(c.f.Blocks[from].Instrs)}, pair[0])
	}
	for _, from := range c.graph.Preds(block) {
		if _, ok := seen[from]; !ok && c.graph.Reachable(from) {
			c.errorf(in.Pos, "PHI has no value for predecessor bb.%d", c.f.Blocks[from].Number)
		}
	}
}
