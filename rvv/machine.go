package rvv

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// Machine runs one function symbolically, along all its paths at once.
type Machine struct {
	*World
	*Code
	// env is nil in an exact run.
	env Environment
	// ReadOnly, if set, says which bytes never change. Without it, an exact run believes each `invariant load`.
	ReadOnly func(address *smt.Term) *smt.Term
	// Poisons is set if undefined values and broken flags spread like poison.
	Poisons        bool
	undefinedCount map[string]int // how many undefined values of each name there have been
	// Repeats must be set if a block may run twice. Otherwise all states share one map of virtual registers.
	Repeats bool

	state
	Block        int
	At           *mir.Instr
	rest         []*mir.Instr // what follows it in its block
	pendingFlags []string     // those of its flags that are yet to be applied
	lastOpaque   string       // the name of the last opaque instruction
	Reached      *smt.Term

	// UB is the UB condition: poison has been used as an address, an AVL or a condition, or frm has held a reserved value.
	UB               *smt.Term
	Calls            []Call
	FFlags           lanes.Datum
	ApproximateFlags *smt.Term // fflags may lack a bit
	Accesses         []*Access
	Exits            []Exit
	CutOff           []Edge // back edges that were not followed
	Trace            []Step
	Caveat           *semantics.Bound // why finding no counterexample in this run is no proof
	// rereads is set if a load may see what a store has left, so that no undefined byte of memory is free to choose.
	rereads bool
	// SeesFaults is set if a result can depend on which memory faults.
	SeesFaults bool
	// SeesVolatile is set if a result can depend on volatile memory.
	SeesVolatile bool
}

// state is what the registers hold, with what else depends on the path.
type state struct {
	Virtual map[mir.Reg]lanes.Value
	file    RegisterFile
	calls   int // the most calls on any path to here, in an exact run
}

// Edge is a way into a block.
type Edge struct {
	To    int
	Taken *smt.Term
	state
	phis map[mir.Reg]lanes.Value
}

// Exit is a way out of the function.
type Exit struct {
	At       *mir.Instr
	Reached  *smt.Term
	File     RegisterFile
	Returned []mir.Reg
}

// Step is an instruction as a counterexample shows it.
type Step struct {
	At      *mir.Instr
	Block   int
	Reached *smt.Term
	Results []lanes.Value
}

// NewMachine returns a machine that has yet to run. It is exact if env is nil.
func NewMachine(w *World, s *Code, env Environment) *Machine {
	return &Machine{
		World: w, Code: s, env: env, Poisons: w.TracksPoison, undefinedCount: map[string]int{},
		UB: w.False(), ApproximateFlags: w.False(), FFlags: w.Defined(w.BV(flagBits, 0)),
	}
}

// moveTo makes in the current instruction.
func (m *Machine) moveTo(in *mir.Instr) {
	m.At, m.pendingFlags = in, nil
	if m.Poisons {
		m.pendingFlags = PoisonFlags(in)
	}
}

func (m *Machine) place() semantics.Place {
	if m.At == nil {
		return semantics.Place{File: m.Path, Pos: m.Pos}
	}
	return semantics.Place{File: m.Path, Pos: m.At.Pos}
}

// Unsupported abandons the run at the current instruction.
func (m *Machine) Unsupported(format string, args ...any) {
	Abort(&semantics.Unsupported{What: fmt.Sprintf(format, args...), Where: m.place()})
}

// warn notes that the current instruction is modelled for some of its behaviours only.
func (m *Machine) warn(reason string) {
	m.Caveat = &semantics.Bound{Exceeded: m.True(), Reason: reason, Where: m.place()}
}

// mustBeDefined returns the bits of d. It is undefined behaviour if d has none.
func (m *Machine) mustBeDefined(d lanes.Datum) *smt.Term {
	m.UB = m.Or(m.UB, m.And(m.Reached, d.Undef))
	return d.Bits
}

// Run follows every path that takes at most the given number of back edges.
func (m *Machine) Run(backEdges int) {
	m.Repeats = backEdges > 0
	waiting := map[int][]Edge{0: {m.Entry()}}
	for iteration := 0; len(waiting) > 0; iteration++ {
		next := map[int][]Edge{}
		for _, b := range m.CFG.Order() {
			if len(waiting[b]) == 0 {
				continue
			}
			m.Enter(m.Merge(waiting[b]))
			for _, e := range m.RunBlock() {
				switch {
				case e.Taken.IsFalse():
				case !m.CFG.IsBackEdge(b, e.To):
					waiting[e.To] = append(waiting[e.To], e)
				case iteration < backEdges:
					next[e.To] = append(next[e.To], e)
				default:
					m.CutOff = append(m.CutOff, e)
				}
			}
		}
		waiting = next
	}
}

// Entry returns the edge on which the function is called.
func (m *Machine) Entry() Edge {
	return Edge{Taken: m.True(), state: state{Virtual: map[mir.Reg]lanes.Value{}}}
}

// Merge returns one edge that stands for several into one block.
func (m *Machine) Merge(edges []Edge) Edge {
	all := edges[0]
	for _, e := range edges[1:] {
		all.Taken, all.calls = m.Or(all.Taken, e.Taken), max(all.calls, e.calls)
		m.mergeFiles(e.Taken, &e.file, &all.file)
		all.phis = m.mergeValues(e.Taken, e.phis, all.phis)
		if m.Repeats {
			all.Virtual = m.mergeValues(e.Taken, e.Virtual, all.Virtual)
		}
	}
	return all
}

// mergeValues returns the registers that both maps have, with the values of x where c holds and otherwise those of y.
func (m *Machine) mergeValues(c *smt.Term, x, y map[mir.Reg]lanes.Value) map[mir.Reg]lanes.Value {
	merged, differing := maps.Clone(y), []mir.Reg{}
	for r, v := range y {
		if other, ok := x[r]; !ok {
			delete(merged, r)
		} else if other != v {
			differing = append(differing, r)
		}
	}
	slices.Sort(differing) // so that terms are built in a fixed order
	for _, r := range differing {
		merged[r] = m.ChooseValue(c, x[r], y[r])
	}
	return merged
}

// Enter takes an edge to the top of its block, and gives the PHIs there their values.
func (m *Machine) Enter(e Edge) {
	m.Block, m.state, m.Reached = e.To, e.state, e.Taken
	if m.Repeats {
		m.Virtual = maps.Clone(m.Virtual)
	}
	maps.Copy(m.Virtual, e.phis)
}

// RunBlock runs the current block and returns an edge to each of its successors.
func (m *Machine) RunBlock() []Edge {
	goes := map[int]*smt.Term{} // by successor: whether control goes there, given that it is here
	staying := m.True()
	branch := func(to int, c *smt.Term) {
		if goes[to] == nil {
			goes[to] = m.False()
		}
		goes[to], staying = m.Or(goes[to], m.And(staying, c)), m.And(staying, m.Not(c))
	}
	ended := false
	m.At = nil
	for n, in := range m.Blocks[m.Block].Instrs {
		if in.IsDebug() && !in.Bundled {
			continue
		}
		m.moveTo(in)
		if in.Bundled {
			m.Unsupported("an instruction bundle")
		}
		m.rest, ended = m.Blocks[m.Block].Instrs[n+1:], in.IsBarrier()
		if len(goes) > 0 && len(in.Targets()) == 0 {
			m.Unsupported("%s after a conditional branch", in.Opcode)
		}
		m.Trace = append(m.Trace, Step{At: in, Block: m.Block, Reached: m.Reached})
		if m.env != nil && IsAnnotated(in) {
			m.env.Event(m, m.annotatedFootprint(), FlagsEvent)
		}
		if targets := in.Targets(); len(targets) > 0 {
			branch(m.IndexOf[targets[0]], m.condition())
			continue
		}
		m.execute()
		if in.IsIndirectBranch() {
			// The jump is an opaque event, so its destination is a symbol that any successor may match.
			choice := m.Symbol("jump after "+m.lastOpaque, lanes.IndexBits)
			for n, to := range m.CFG.Succs(m.Block) {
				branch(to, m.Ule(choice, m.Index(n)))
			}
		}
	}
	successors := m.CFG.Succs(m.Block)
	if !ended && len(successors) > 0 {
		branch(m.Block+1, m.True())
	} else if !ended {
		m.leave(m.leftInRegisters())
	}
	if len(goes) != len(successors) {
		m.Unsupported("a successor that no branch names")
	}
	var edges []Edge
	for _, to := range successors {
		edges = append(edges, Edge{To: to, Taken: m.And(m.Reached, goes[to]), state: m.state, phis: m.phiValues(to)})
	}
	return edges
}

func (m *Machine) phiValues(to int) map[mir.Reg]lanes.Value {
	values := map[mir.Reg]lanes.Value{}
	for _, phi := range m.Blocks[to].Instrs {
		if phi.Opcode != "PHI" {
			continue
		}
		m.moveTo(phi)
		for pair := range slices.Chunk(phi.Explicit(), 2) {
			if m.IndexOf[int(pair[1].Imm)] == m.Block {
				values[phi.Defs[0].Reg] = m.held(phi.Defs[0].Reg, m.pending().onValue(m.read(pair[0])))
			}
		}
		if valueShape(values[phi.Defs[0].Reg]) != m.ShapeOf(phi.Defs[0].Reg) {
			m.Unsupported("a PHI of registers of different sizes")
		}
	}
	return values
}

// condition returns whether the current branch is taken.
func (m *Machine) condition() *smt.Term {
	args := m.At.Explicit()
	m.operands(0, len(args))
	m.checkImplicit()
	if m.At.Opcode == "PseudoBR" && len(args) == 1 {
		return m.True()
	}
	compare := comparison(m.terms, m.At.Opcode)
	if compare == nil || len(args) != 3 || args[2].Kind != mir.BlockRef {
		m.Unsupported("branch %s", m.At.Opcode)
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

func (m *Machine) leave(returned []mir.Reg) {
	m.Exits = append(m.Exits, Exit{m.At, m.Reached, m.file, returned})
}

// leftInRegisters returns the physical registers that a block without a return
// has set. They count as its results, or nothing in such a fragment would be compared.
func (m *Machine) leftInRegisters() []mir.Reg {
	var set []mir.Reg
	for _, in := range m.Blocks[m.Block].Instrs {
		for _, d := range in.Defs {
			if unit, _, ok := Physical(d.Reg); ok && !m.file[unit].Lost {
				set = append(set, d.Reg)
			}
		}
	}
	return set
}

// execute runs the current instruction, which is no branch.
func (m *Machine) execute() {
	in := m.At
	inst, err := pseudo.Decode(in, m.Release)
	switch {
	case err != nil:
		m.Unsupported("an instruction that breaks the table (%v)", err)
	case in.Opcode == "PseudoRET":
		var returned []mir.Reg
		for _, a := range in.Args {
			if a.IsUse() && a.Flags&mir.Undef == 0 {
				m.ShapeOf(a.Reg) // refuses a register that is not known
				if a.Reg.IsVirtual() {
					m.Unsupported("a return of the virtual register %s", a.Reg)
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
	if r := m.PointerSetBy(in); m.env != nil && r != "" {
		m.env.Event(m, Footprint{Name: string(r), Scalars: []lanes.Datum{m.readScalar(mir.Use(r), 64)}}, MemoryEvent)
	}
}

// RunsOff reports whether a block ends without a branch, a return or a tail call.
func (e *Exit) RunsOff() bool { return e.At == nil || !e.At.IsBarrier() }

// RunsOff returns whether a whole function, as opposed to a fragment, reaches the end of a block that has no return.
func (m *Machine) RunsOff() *smt.Term {
	c := m.False()
	for _, e := range m.Exits {
		if m.Signature.Declared && e.RunsOff() {
			c = m.Or(c, e.Reached)
		}
	}
	return c
}
