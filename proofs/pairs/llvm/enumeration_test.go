package llvm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/twins"
	"github.com/assay-tv/assay/proofs"
)

var randomPairs = flag.Uint64("pairs", 1000, "how many random pairs to compare with enumeration")

// tinyFunction has two parameters and at most one branch. It returns its last instruction.
type tinyFunction struct {
	width                       int
	instrs                      []tinyInstr
	definedParam, definedResult bool
}

const tinyParams = 2

type tinyBlock int

const (
	entry tinyBlock = iota
	left
	right
	join
)

type tinyInstr struct {
	op, pred string
	flags    []string
	width    int // of the result; 0 for a branch
	args     []tinyOperand
	block    tinyBlock
}

// tinyOperand is a literal, or else the number of a value.
type tinyOperand struct {
	literal      valueSet
	value, width int
}

func (o tinyOperand) String() string {
	switch {
	case o.literal == 0:
		return fmt.Sprintf("%%v%d", o.value)
	case o.literal == poisonBit:
		return "poison"
	case o.literal.isDefined():
		return fmt.Sprint(signed(o.literal.members()[0], o.width))
	}
	return "undef"
}

func (in tinyInstr) String() string {
	typed := func(i int) string { return fmt.Sprintf("i%d %s", in.args[i].width, in.args[i]) }
	head := strings.Join(slices.Concat([]string{in.op}, in.flags, []string{in.pred, typed(0)}), " ")
	switch {
	case in.op == "phi":
		return fmt.Sprintf("phi i%d [%s, %%b1], [%s, %%b2]", in.width, in.args[0], in.args[1])
	case in.op == "br":
		return head + ", label %b1, label %b2"
	case in.op == "freeze":
		return head
	case in.op == "select":
		return head + ", " + typed(1) + ", " + typed(2)
	case len(in.args) == 1:
		return fmt.Sprintf("%s to i%d", head, in.width)
	}
	return head + ", " + in.args[1].String()
}

func (f tinyFunction) String() string {
	noundef := map[bool]string{true: "noundef"}
	text, block := fmt.Sprintf("define %s i%d @f(i%[2]d %s %%v0, i%[2]d %%v1) {\n", noundef[f.definedResult], f.width, noundef[f.definedParam]), entry
	for i, in := range f.instrs {
		for ; block < in.block; block++ {
			if block != entry {
				text += "br label %b3\n"
			}
			text += fmt.Sprintf("b%d:\n", block+1)
		}
		if in.op != "br" {
			text += fmt.Sprintf("%%v%d = ", tinyParams+i)
		}
		text += in.String() + "\n"
	}
	return text + fmt.Sprintf("ret i%d %%v%d\n}\n", f.width, tinyParams+len(f.instrs)-1)
}

type tinyMaker struct {
	*rand.Rand
	tinyFunction
}

func oneOf[T any](rng *rand.Rand, all ...T) T { return all[rng.IntN(len(all))] }

// operand picks a value that instruction i can use in a block, most often a recent one.
func (m *tinyMaker) operand(i, width int, block tinyBlock) tinyOperand {
	for v := tinyParams + i - 1; v >= 0 && m.IntN(7) > 0; v-- {
		def := tinyInstr{width: m.width}
		if v >= tinyParams {
			def = m.instrs[v-tinyParams]
		}
		if def.width == width && (def.block == entry || def.block == block) && m.IntN(3) > 0 {
			return tinyOperand{value: v, width: width}
		}
	}
	number := valueSet(1) << m.IntN(1<<width)
	return tinyOperand{width: width, literal: oneOf(m.Rand, number, number, number, number, number, 1<<1, everyValue(width), everyValue(width), poisonBit)}
}

func (m *tinyMaker) flags(op string) []string {
	wraps, exact := []string{"nuw", "nsw"}, []string{"exact"}
	all := map[string][]string{"add": wraps, "sub": wraps, "mul": wraps, "shl": wraps, "trunc": wraps, "udiv": exact, "sdiv": exact,
		"lshr": exact, "ashr": exact, "or": {"disjoint"}, "icmp": {"samesign"}, "zext": {"nneg"}}[op]
	return slices.DeleteFunc(all, func(string) bool { return m.IntN(3) > 0 })
}

// instr makes instruction i, with a result of the given width.
func (m *tinyMaker) instr(i, width int, block tinyBlock) tinyInstr {
	in, widths := tinyInstr{width: width, block: block}, []int{width, width}
	switch kind := m.IntN(10); {
	case kind < 2:
		in.op, widths = "freeze", widths[:1]
	case kind < 3:
		in.op, widths = "select", []int{1, width, width}
	case kind < 4 && width > 1:
		in.op, widths = oneOf(m.Rand, "zext", "sext"), []int{1}
	case kind < 4 && m.width > 1:
		in.op, widths = "trunc", []int{m.width}
	case kind < 8 && width == 1:
		in.op, in.pred, widths = "icmp", oneOf(m.Rand, "eq", "ne", "ult", "uge", "slt", "sgt"), []int{m.width, m.width}
	case kind < 5:
		in.op = oneOf(m.Rand, "udiv", "sdiv", "urem", "srem")
	default:
		in.op = oneOf(m.Rand, "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr")
	}
	for _, w := range widths {
		in.args = append(in.args, m.operand(i, w, block))
	}
	in.flags = m.flags(in.op)
	return in
}

func (m *tinyMaker) source() {
	m.width, m.definedParam, m.definedResult = oneOf(m.Rand, 1, 2, 2, 2, 3, 3, 4), m.IntN(4) == 0, m.IntN(12) == 0
	grow := func(n int, block tinyBlock) {
		for range n {
			m.instrs = append(m.instrs, m.instr(len(m.instrs), oneOf(m.Rand, 1, m.width, m.width), block))
		}
	}
	last := entry
	if grow(1+m.IntN(3), entry); m.IntN(3) == 0 {
		m.instrs = append(m.instrs, tinyInstr{op: "br", args: []tinyOperand{m.operand(len(m.instrs), 1, entry)}})
		grow(m.IntN(2), left)
		grow(m.IntN(2), right)
		i := len(m.instrs)
		m.instrs, last = append(m.instrs, tinyInstr{op: "phi", width: m.width, block: join, args: []tinyOperand{m.operand(i, m.width, left), m.operand(i, m.width, right)}}), join
	}
	m.instrs = append(m.instrs, m.instr(len(m.instrs), m.width, last))
}

// mutate changes one thing, in a way that is often right.
func (m *tinyMaker) mutate() {
	i := m.IntN(len(m.instrs))
	in := &m.instrs[i]
	in.args = slices.Clone(in.args)
	switch k, kind := m.IntN(len(in.args)), m.IntN(10); {
	case kind == 0:
		m.definedParam, m.definedResult = m.IntN(2) == 0, m.IntN(2) == 0
	case in.op == "phi":
		in.args[k] = m.operand(i, m.width, left+tinyBlock(k))
	case kind < 5 || in.op == "br":
		in.args[k] = m.operand(i, in.args[k].width, in.block)
	case in.op == "freeze" && kind < 8:
		in.op = "bitcast"
	case kind < 7:
		in.flags = m.flags(in.op)
	default:
		*in = m.instr(i, in.width, in.block)
	}
}

func randomPair(seed uint64) (src, tgt tinyFunction) {
	m := &tinyMaker{Rand: rand.New(rand.NewPCG(seed, 3))}
	m.source()
	src, m.instrs = m.tinyFunction, slices.Clone(m.instrs)
	for m.mutate(); m.IntN(3) == 0 || m.String() == src.String(); {
		m.mutate()
	}
	if m.IntN(2) == 0 {
		return m.tinyFunction, src
	}
	return src, m.tinyFunction
}

func TestVerdictsAgreeWithEnumeration(t *testing.T) {
	prover, counts := twins.NewProver(t), map[proofs.Verdict]uint64{}
	steps := []proofs.Step{proofs.Simplification, proofs.Simulation, proofs.Enumeration, proofs.Diagram, proofs.Abstraction, proofs.Instantiation}
	for seed := range *randomPairs {
		src, tgt := randomPair(seed)
		want := proofs.Refuted
		if refinesByEnumeration(src, tgt) {
			want = proofs.Proved
		}
		counts[want]++
		// Every pair is also decided with one step off, or with all of them off.
		without := steps
		if n := int(seed % 8); n < len(steps) {
			without = steps[n : n+1]
		} else if n > len(steps) {
			without = steps[1:3]
		}
		for _, without := range [][]proofs.Step{nil, without} {
			got := decide(t, prover, src.String(), tgt.String(), without...)
			if got.Verdict != want {
				t.Errorf("seed %d, without %v: %v (%s), want %v\n%s%s", seed, without, got.Verdict, got.Reason, want, src, tgt)
			}
		}
	}
	if min(counts[proofs.Proved], counts[proofs.Refuted]) < *randomPairs/4 {
		t.Errorf("the pairs are one-sided: %v", counts)
	}
}
