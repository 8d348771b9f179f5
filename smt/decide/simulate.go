package decide

import (
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

// Budgets in evaluation steps, of which about 100,000 fit in a millisecond.
const (
	quickSimulationBudget = 4_000
	fullSimulationBudget  = 30_000
	lastSimulationBudget  = 400_000     // a small part of what the solver then costs
	enumerationBudget     = 20_000      // about what a diagram costs
	lastEnumerationBudget = 2_000_000   // about what a solver costs, where a diagram has failed
	loneEnumerationBudget = 100_000_000 // if there is no solver
)

// sampler picks inputs that are likely to matter: edge values, the formula's
// own constants and their neighbours, repeats of other inputs, and noise.
type sampler struct {
	rng     *rand.Rand
	program *smt.Program
	values  []smt.Value
	args    [][]smt.Value
	digests []uint64 // of args
	same    [][]int  // for an application, the earlier ones of its function
	fixed   []bool   // leaves that keep their value
	style   int
	// typical, if set, is asked first, except in every fourth run.
	typical func(leaf *smt.Term, args []smt.Value, random, style uint64) (smt.Value, bool)
	runs    uint64
}

func newSampler(rng *rand.Rand, program *smt.Program) *sampler {
	n := len(program.Leaves())
	s := &sampler{rng: rng, program: program, values: make([]smt.Value, n), args: make([][]smt.Value, n), same: make([][]int, n), fixed: make([]bool, n)}
	s.digests = make([]uint64, n)
	earlier := map[*smt.Func][]int{}
	for i, leaf := range program.Leaves() {
		if leaf.Op() == smt.OpApply {
			s.same[i] = earlier[leaf.Func()]
			earlier[leaf.Func()] = append(s.same[i], i)
		}
	}
	return s
}

// run evaluates the program on a new sample.
func (s *sampler) run() bool {
	s.style, s.runs = s.rng.IntN(4), s.runs+1
	return s.program.Run(s.leaf).Bool()
}

// model returns the last sample.
func (s *sampler) model() *smt.Model {
	return s.program.Model(func(i int, _ []smt.Value) smt.Value { return s.values[i] })
}

func (s *sampler) leaf(i int, args []smt.Value) smt.Value {
	s.args[i] = append(s.args[i][:0], args...)
	var digest uint64
	for _, a := range args {
		digest = digest*0x100000001b3 + a.Uint64()
	}
	s.digests[i] = digest
	for _, j := range s.same[i] {
		if s.digests[j] == digest && slices.EqualFunc(s.args[j], args, smt.Value.Equal) {
			s.values[i] = s.values[j]
			return s.values[i]
		}
	}
	suggested := s.fixed[i]
	if !suggested && s.typical != nil && s.runs%4 != 0 {
		s.values[i], suggested = s.typical(s.program.Leaves()[i], args, s.rng.Uint64(), s.runs/4)
	}
	if !suggested {
		s.values[i] = s.pick(i)
	}
	return s.values[i]
}

func (s *sampler) pick(i int) smt.Value {
	leaves, consts := s.program.Leaves(), s.program.Constants()
	sort := leaves[i].Sort()
	if v, ok := s.pickFloat(i); ok {
		return v
	}
	switch n := s.rng.IntN(16); {
	case sort == smt.Bool:
		return smt.Truth(n < 2<<s.style/2)
	case sort == smt.Int:
		return smt.FromInt(sort, int64(n%4))
	case s.style == 1 && n < 10:
		return smt.FromInt(sort, s.rng.Int64N(12))
	case n < 4 || s.style == 0 && n < 12:
		return smt.FromInt(sort, s.rng.Int64N(6)-1)
	case n < 8 && len(consts) > 0:
		return s.near(sort, consts[s.rng.IntN(len(consts))].Value())
	case n < 10 && i > 0:
		return s.near(sort, s.values[s.rng.IntN(i)])
	case n < 12:
		return s.near(sort, Shifted(sort, 1, sort.Width()-1))
	case n < 13:
		return s.near(sort, Shifted(sort, 1, s.rng.IntN(sort.Width())))
	case n < 14:
		return smt.FromInt(sort, int64(s.rng.Uint64())>>s.rng.IntN(64))
	}
	return Shifted(sort, int64(s.rng.Uint64()), s.rng.IntN(max(sort.Width()-63, 1)))
}

// Shifted returns a number, shifted to the left, as a value of a sort.
func Shifted(sort smt.Sort, v int64, by int) smt.Value {
	if sort.Width() <= 64 {
		return smt.FromInt(sort, v<<by)
	}
	return smt.FromBig(sort, new(big.Int).Lsh(big.NewInt(v), uint(by)))
}

func (s *sampler) near(sort smt.Sort, v smt.Value) smt.Value {
	delta := [...]int64{0, 0, -1, 1}[s.rng.IntN(4)]
	if sort.Width() <= 64 {
		return smt.FromInt(sort, int64(v.Uint64())+delta)
	}
	n := v.Big()
	return smt.FromBig(sort, n.Add(n, big.NewInt(delta)))
}

// simulationBudget is small while diagrams do well, since they cost no more than a full simulation.
func (s *Decider) simulationBudget() int {
	if s.bddFailures > 0 || !s.Uses(Diagram) {
		return fullSimulationBudget
	}
	return quickSimulationBudget
}

// simulate returns a model if some sample is one.
func (s *Decider) simulate(formula *smt.Term, steps int) *smt.Model {
	program := smt.Compile(formula)
	samples := newSampler(s.rng, program)
	samples.typical = s.Hints.Typical
	fixed := s.fixedValues(formula)
	for i, leaf := range program.Leaves() {
		if v, ok := fixed[leaf]; ok {
			samples.values[i], samples.fixed[i] = v, true
		}
	}
	for range min(max(steps/max(program.Len(), 1), steps/2000), 200) {
		s.b.Spend(budget.EvaluationCost * budget.Work(program.Len()))
		if samples.run() {
			return samples.model()
		}
	}
	return nil
}

// fixedValues returns the truth value of each leaf that is a conjunct of formula, or whose negation is.
func (s *Decider) fixedValues(formula *smt.Term) map[*smt.Term]smt.Value {
	fixed := map[*smt.Term]smt.Value{}
	for _, f := range Operands(s.b, formula, smt.OpAnd) {
		if atom, value := literal(s.b, f); len(atom.Args()) == 0 || IsApplication(atom) {
			fixed[atom] = value.Value()
		}
	}
	return fixed
}

const maxEnumeratedBits = 30

// enumerate decides a formula by running it on every input, if there are few.
func (s *Decider) enumerate(formula *smt.Term, steps int) (m *smt.Model, decided bool) {
	wide := false
	smt.Walk(func(t *smt.Term) {
		wide = wide || t.Op() == smt.OpApply || t.Op() == smt.OpVar && t.Width() > maxEnumeratedBits
	}, formula)
	if wide {
		return nil, false
	}
	fixed, program := s.fixedValues(formula), smt.Compile(formula)
	leaves := program.Leaves()
	shifts, values, bits := make([]int, len(leaves)+1), make([]uint64, len(leaves)), 0
	for i, leaf := range leaves {
		if v, ok := fixed[leaf]; ok {
			values[i] = v.Uint64()
		} else {
			bits += leaf.Width()
		}
		if leaf.Sort() == smt.Int || bits > maxEnumeratedBits {
			return nil, false
		}
		shifts[i+1] = bits
	}
	if program.Len()<<bits > steps {
		return nil, false
	}
	var input uint64
	leaf := func(i int, _ []smt.Value) smt.Value {
		return smt.Uint(values[i] | input&(1<<shifts[i+1]-1)>>shifts[i])
	}
	for ; input < 1<<bits; input++ {
		s.b.Spend(budget.EvaluationCost * budget.Work(program.Len()))
		if program.Run(leaf).Bool() {
			return program.Model(leaf), true
		}
	}
	return nil, true
}

// Picker returns a source of values that are likely to matter, for each leaf of a program by its index.
func (s *Decider) Picker(program *smt.Program) func(leaf int) smt.Value {
	return newSampler(s.rng, program).pick
}

// Rand returns the Decider's random numbers, which are the same in every run.
func (s *Decider) Rand() *rand.Rand { return s.rng }
