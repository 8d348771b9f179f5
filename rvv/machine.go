package rvv

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// side is one of the two functions.
type side struct {
	*mir.Function
	path    string
	release mir.Release
	graph   *ir.Graph
	blocks  map[int]int // by number
	defs    map[mir.Reg]*definition
	csrs    csrUse
	// namesSaved says whether an operand is a callee-saved register: an integer one, and a float one.
	namesSaved [2]bool
	// Of the units that either function writes, kept lists those of [isKept], and reserved those that hold global variables.
	kept, reserved []int
	// framePointers lists those of the reserved registers that may become the frame or base pointer.
	framePointers []mir.Reg
}

// machine runs one function symbolically, along all its paths at once.
type machine struct {
	*world
	*side
	// pair is set when the functions run in step. Memory, loops and cross-lane
	// operations are then left to it, and are otherwise computed in full.
	pair *pairing
	// source is the finished run of the source, for a target that runs on its own.
	source *machine
	// poisons is set if undefined values and broken flags spread like poison.
	poisons        bool
	undefinedCount map[string]int // how many undefined values of each name there have been

	state
	block        int
	at           *mir.Instr
	rest         []*mir.Instr // what follows it in its block
	pendingFlags []string     // those of its flags that are yet to be applied
	reached      *smt.Term

	// broken says that poison has been used as an address, an AVL or a condition, or that frm held a reserved value.
	broken   *smt.Term
	calls    []call
	fflags   datum
	doubt    *smt.Term // fflags may lack a bit
	accesses []*access
	exits    []exit
	cutOff   []edge // back edges that were not followed
	trace    []step
	caveat   *semantics.Bound // why finding no counterexample in this run is no proof
	// rereads is set if a load may see what a store has left, so that no undefined byte of memory is free to choose.
	rereads bool
	// seesFaults is set if a result can depend on which memory faults.
	seesFaults bool
	// seesRestless is set if a result can depend on volatile memory.
	seesRestless bool
}

// state is what the registers hold.
type state struct {
	virtual map[mir.Reg]value
	file    registerFile
}

// edge is a way into a block.
type edge struct {
	from, to int
	taken    *smt.Term
	state
	phis map[mir.Reg]value
}

// exit is a way out of the function.
type exit struct {
	block    int
	at       *mir.Instr
	reached  *smt.Term
	file     registerFile
	returned []mir.Reg
}

// step is an instruction as a counterexample shows it.
type step struct {
	at      *mir.Instr
	block   int
	reached *smt.Term
	results []value
}

func newMachine(w *world, s *side, pair *pairing) *machine {
	return &machine{
		world: w, side: s, pair: pair, poisons: w.comparesPoison, undefinedCount: map[string]int{},
		broken: w.False(), doubt: w.False(), fflags: w.defined(w.BV(flagBits, 0)),
	}
}

// moveTo makes in the current instruction.
func (m *machine) moveTo(in *mir.Instr) {
	m.at, m.pendingFlags = in, nil
	if m.poisons {
		m.pendingFlags = poisonFlags(in)
	}
}

func (m *machine) place() semantics.Place {
	if m.at == nil {
		return semantics.Place{File: m.path, Pos: m.Pos}
	}
	return semantics.Place{File: m.path, Pos: m.at.Pos}
}

func (m *machine) unsupported(format string, args ...any) {
	panic(stop{&semantics.Unsupported{What: fmt.Sprintf(format, args...), Where: m.place()}})
}

// warn notes that the current instruction is modelled for some of its behaviours only.
func (m *machine) warn(reason string) {
	m.caveat = &semantics.Bound{Exceeded: m.True(), Reason: reason, Where: m.place()}
}

// mustBeDefined returns the bits of d. It is undefined behaviour if d has none.
func (m *machine) mustBeDefined(d datum) *smt.Term {
	m.broken = m.Or(m.broken, m.And(m.reached, d.undef))
	return d.bits
}

// run follows every path that takes at most the given number of back edges.
func (m *machine) run(backEdges int) {
	waiting := map[int][]edge{0: {{from: -1, taken: m.True(), state: state{virtual: map[mir.Reg]value{}}}}}
	for round := 0; len(waiting) > 0; round++ {
		next := map[int][]edge{}
		for _, b := range m.graph.Order() {
			if len(waiting[b]) == 0 {
				continue
			}
			m.enter(b, waiting[b], backEdges > 0)
			for _, e := range m.runBlock(backEdges > 0) {
				switch {
				case !m.graph.IsBackEdge(b, e.to):
					waiting[e.to] = append(waiting[e.to], e)
				case round < backEdges:
					next[e.to] = append(next[e.to], e)
				default:
					m.cutOff = append(m.cutOff, e)
				}
			}
		}
		waiting = next
	}
}

// enter merges the states on the edges into a block. Unless a block can run
// twice, all states share one map of virtual registers.
func (m *machine) enter(block int, edges []edge, repeats bool) {
	m.block, m.state, m.reached = block, edges[0].state, edges[0].taken
	phis := maps.Clone(edges[0].phis)
	for _, e := range edges[1:] {
		m.reached = m.Or(m.reached, e.taken)
		m.mergeFiles(e.taken, &e.file, &m.file)
		m.mergeValues(e.taken, e.phis, phis)
		if repeats {
			m.mergeValues(e.taken, e.virtual, m.virtual)
		}
	}
	maps.Copy(m.virtual, phis)
	if m.pair != nil {
		m.pair.enter(m, edges)
	}
}

func (m *machine) mergeValues(c *smt.Term, other, into map[mir.Reg]value) {
	for _, r := range slices.Sorted(maps.Keys(into)) {
		if v, ok := other[r]; ok {
			into[r] = m.chooseValue(c, v, into[r])
		} else {
			delete(into, r)
		}
	}
}

// runBlock runs the current block and returns the edges that leave it.
func (m *machine) runBlock(repeats bool) []edge {
	goes := map[int]*smt.Term{} // by successor: whether control goes there, given that it is here
	staying := m.True()
	branch := func(to int, c *smt.Term) {
		if goes[to] == nil {
			goes[to] = m.False()
		}
		goes[to], staying = m.Or(goes[to], m.And(staying, c)), m.And(staying, m.Not(c))
	}
	ended := false
	m.at = nil
	for n, in := range m.Blocks[m.block].Instrs {
		if in.IsDebug() && !in.Bundled {
			continue
		}
		if m.moveTo(in); in.Bundled {
			m.unsupported("an instruction bundle")
		}
		m.rest, ended = m.Blocks[m.block].Instrs[n+1:], in.IsBarrier()
		if len(goes) > 0 && len(in.Targets()) == 0 {
			m.unsupported("%s after a conditional branch", in.Opcode)
		}
		m.trace = append(m.trace, step{at: in, block: m.block, reached: m.reached})
		if m.pair != nil && isAnnotated(in) {
			m.pair.event(m, m.annotatedFootprint(), flagsEvent)
		}
		if targets := in.Targets(); len(targets) > 0 {
			branch(m.blocks[targets[0]], m.condition())
		} else if m.execute(); strings.HasPrefix(in.Opcode, "PseudoBRIND") {
			// It is opaque, so both functions jump to the same address.
			choice := m.symbol(fmt.Sprint("jump ", m.block), indexBits)
			for n, to := range m.graph.Succs(m.block) {
				branch(to, m.Ule(choice, m.index(n)))
			}
		}
	}
	successors := m.graph.Succs(m.block)
	if !ended && len(successors) > 0 {
		branch(m.block+1, m.True())
	} else if !ended {
		m.leave(m.leftInRegisters())
	}
	if len(goes) != len(successors) {
		m.unsupported("a successor that no branch names")
	}
	if m.pair != nil {
		goes = m.pair.branch(m, goes)
	}
	var edges []edge
	for _, to := range successors {
		e := edge{from: m.block, to: to, taken: m.And(m.reached, goes[to]), state: m.state, phis: m.phiValues(to)}
		if repeats {
			e.virtual = maps.Clone(e.virtual)
		}
		if m.pair != nil || !e.taken.IsFalse() {
			edges = append(edges, e)
		}
	}
	return edges
}

func (m *machine) phiValues(to int) map[mir.Reg]value {
	values := map[mir.Reg]value{}
	for _, phi := range phisOf(m.Blocks[to]) {
		m.moveTo(phi)
		for pair := range slices.Chunk(phi.Explicit(), 2) {
			if m.blocks[int(pair[1].Imm)] == m.block {
				values[phi.Defs[0].Reg] = m.held(phi.Defs[0].Reg, m.pending().onValue(m.read(pair[0])))
			}
		}
		if values[phi.Defs[0].Reg].shape() != m.shapeOf(phi.Defs[0].Reg) {
			m.unsupported("a PHI of registers of different sizes")
		}
	}
	return values
}

func phisOf(b *mir.Block) []*mir.Instr {
	return slices.DeleteFunc(slices.Clone(b.Instrs), func(in *mir.Instr) bool { return in.Opcode != "PHI" })
}

// condition returns whether the current branch is taken.
func (m *machine) condition() *smt.Term {
	args := m.at.Explicit()
	m.operands(0, len(args))
	m.checkImplicit()
	if m.at.Opcode == "PseudoBR" && len(args) == 1 {
		return m.True()
	}
	compare := comparison(m.terms, m.at.Opcode)
	if compare == nil || len(args) != 3 || args[2].Kind != mir.BlockRef {
		m.unsupported("branch %s", m.at.Opcode)
	}
	return compare(m.mustBeDefined(m.readScalar(args[0], 64)), m.mustBeDefined(m.readScalar(args[1], 64)))
}

func comparison(b terms, branch string) func(x, y *smt.Term) *smt.Term {
	return map[string]func(x, y *smt.Term) *smt.Term{
		"BEQ": b.Eq, "BNE": b.Ne, "BLT": b.Slt, "BLTU": b.Ult,
		"BGE":  func(x, y *smt.Term) *smt.Term { return b.Sle(y, x) },
		"BGEU": func(x, y *smt.Term) *smt.Term { return b.Ule(y, x) },
	}[branch]
}

func (m *machine) leave(returned []mir.Reg) {
	m.exits = append(m.exits, exit{m.block, m.at, m.reached, m.file, returned})
}

// leftInRegisters returns the physical registers that a block without a return
// has set. They count as its results, or nothing in such a fragment would be compared.
func (m *machine) leftInRegisters() []mir.Reg {
	var set []mir.Reg
	for _, in := range m.Blocks[m.block].Instrs {
		for _, d := range in.Defs {
			if unit, _, ok := physical(d.Reg); ok && !m.file[unit].lost {
				set = append(set, d.Reg)
			}
		}
	}
	return set
}

// execute runs the current instruction, which is no branch.
func (m *machine) execute() {
	in := m.at
	inst, err := pseudo.Decode(in, m.release)
	switch {
	case err != nil:
		m.unsupported("an instruction that breaks the table (%v)", err)
	case in.Opcode == "PseudoRET":
		var returned []mir.Reg
		for _, a := range in.Args {
			if a.IsUse() && a.Flags&mir.Undef == 0 {
				if m.shapeOf(a.Reg); a.Reg.IsVirtual() {
					m.unsupported("a return of the virtual register %s", a.Reg)
				}
				returned = append(returned, a.Reg)
			}
		}
		m.leave(returned)
		return
	case inst != nil:
		m.executeVector(inst)
	case !m.executeGeneric() && !m.executeScalar() && !m.executeSegment():
		m.executeOpaque()
		return
	}
	m.checkImplicit()
	if r := m.pointerSetBy(in); m.pair != nil && r != "" {
		m.pair.event(m, footprint{name: string(r), scalars: []datum{m.readScalar(mir.Use(r), 64)}}, memoryEvent)
	}
}
