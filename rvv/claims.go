package rvv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/pseudo"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// These flags change no value in the machine, but later passes rely on them.
const claimingFlags = "nsw nuw exact disjoint nneg samesign nusw inbounds nnan ninf nsz arcp contract afn reassoc"

// claimsOf lists what an instruction claims beyond its meaning, each as the act of adding it.
func claimsOf(in *mir.Instr) (claims []string) {
	for _, flag := range in.Flags {
		if slices.Contains(strings.Fields(claimingFlags), flag) {
			claims = append(claims, "adding the flag "+flag+" to an instruction")
		}
	}
	if isInvariant(in) {
		claims = append(claims, "marking a load as invariant")
	}
	return claims
}

// compareClaims refuses a claim that the source does not make of the same operation on the same operands.
func (p *planner) compareClaims() error {
	type claim struct{ what, of string }
	made, numbers := map[claim]bool{}, map[string]int{}
	for _, s := range []*side{p.src, p.tgt} {
		n := newNumbering(s, numbers)
		for _, b := range s.Blocks {
			for _, in := range b.Instrs {
				for _, what := range claimsOf(in) {
					keys := n.keys(in)
					if s == p.tgt && !slices.ContainsFunc(keys, func(key string) bool { return made[claim{what, key}] }) {
						return &semantics.Unsupported{What: what, Where: semantics.Place{File: s.path, Pos: in.Pos}}
					}
					for _, key := range keys {
						made[claim{what, key}] = made[claim{what, key}] || s == p.src
					}
				}
			}
		}
	}
	return nil
}

// refuteOrRefuse lets stages find a counterexample, and otherwise gives the refusal.
func refuteOrRefuse(stages semantics.Plan, refusal error) semantics.Plan {
	for i, stage := range stages {
		stages[i].Encode = func(b *smt.Builder) (*semantics.Problem, error) {
			problem, err := stage.Encode(b)
			if err != nil || problem == nil || problem.Scope == semantics.ProvesOnly {
				return nil, nil
			}
			problem.Scope = semantics.RefutesOnly
			return problem, nil
		}
	}
	return append(stages, semantics.Stage{Encode: func(*smt.Builder) (*semantics.Problem, error) { return nil, refusal }})
}

// A numbering gives equal numbers to the scalars that two functions compute alike.
// Any other value is known by its register.
type numbering struct {
	release mir.Release
	defs    map[mir.Reg]*mir.Instr
	known   map[mir.Reg]int
	numbers map[string]int // shared by the two sides
}

func newNumbering(s *side, numbers map[string]int) *numbering {
	n := &numbering{s.release, map[mir.Reg]*mir.Instr{}, map[mir.Reg]int{}, numbers}
	for _, b := range s.Blocks {
		for _, in := range b.Instrs {
			if len(in.Defs) == 1 && in.Defs[0].Reg.IsVirtual() {
				n.defs[in.Defs[0].Reg] = in
			}
		}
	}
	return n
}

// keys returns the names by which an instruction is known on either side. A fold
// may change a vector instruction's mask, length and producers, but then keeps its result.
func (n *numbering) keys(in *mir.Instr) []string {
	vector, _ := pseudo.Decode(in, n.release)
	if vector == nil {
		return []string{n.spell(in.Opcode, in.Explicit(), slices.Contains([]string{"ADD", "ADDW", "MUL", "MULW", "AND", "OR", "XOR"}, in.Opcode))}
	}
	name, args := fmt.Sprint(vector.Family, vector.SEW), vector.Args
	if vector.Is(pseudo.Accumulates) {
		name, args = fmt.Sprint("multiply-add", vector.SEW), append(slices.Clone(args), vector.Passthru) // commuting one changes its family
	}
	keys := []string{n.spell(name, args, vector.Is(pseudo.Accumulates))}
	if len(in.Defs) > 0 {
		keys = append(keys, name+" into "+string(in.Defs[0].Reg))
	}
	return keys
}

func (n *numbering) spell(operation string, args []mir.Operand, commutes bool) string {
	numbers := make([]int, len(args))
	for i, a := range args {
		numbers[i] = n.of(a)
	}
	if commutes {
		slices.Sort(numbers)
	}
	return fmt.Sprint(operation, numbers)
}

func (n *numbering) number(key string) int {
	if n.numbers[key] == 0 {
		n.numbers[key] = len(n.numbers) + 1
	}
	return n.numbers[key]
}

func (n *numbering) of(a mir.Operand) int {
	switch {
	case a.Kind != mir.Register:
		return n.number(fmt.Sprint(a.Kind, a.Imm, a.Text))
	case a.Sub != "":
		return n.number(string(a.Reg) + "." + a.Sub)
	case n.known[a.Reg] != 0:
		return n.known[a.Reg]
	}
	n.known[a.Reg] = n.number(string(a.Reg)) // also for a cycle to find
	def := n.defs[a.Reg]
	if def == nil || def.Memory != "" || def.Opcode == "PHI" || strings.HasPrefix(def.Opcode, "Pseudo") {
		return n.known[a.Reg]
	}
	args := def.Explicit()
	if len(args) == 0 || slices.ContainsFunc(def.Args, func(o mir.Operand) bool { return o.IsUse() && !o.Reg.IsVirtual() && o.Reg != "$x0" }) {
		return n.known[a.Reg]
	}
	// An extension may only go if it changes no bit that is used, which the proof decides.
	if isExtension := def.Opcode == "ADDIW" && len(args) == 2 && args[1].Kind == mir.Immediate && args[1].Imm == 0; isExtension || def.Opcode == "COPY" {
		n.known[a.Reg] = n.of(args[0])
	} else {
		n.known[a.Reg] = n.number(n.spell(strings.TrimSuffix(def.Opcode, "W"), args, false))
	}
	return n.known[a.Reg]
}
