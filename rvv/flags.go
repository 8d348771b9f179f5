package rvv

import (
	"fmt"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

// Flags such as nsw change no value in the machine, but later passes rely on
// them. So a pair with flags is proved twice. Once the flags are ignored, and the
// values must agree. Then a broken flag gives poison, as in LLVM IR, and the
// target may show poison only where the source does.

// poisonFlags returns the flags of an instruction that later passes may rely on.
func poisonFlags(in *mir.Instr) (flags []string) {
	for _, flag := range in.Flags {
		switch flag {
		case "nsw", "nuw", "exact", "disjoint", "nneg", "samesign", "nusw", "inbounds", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc":
			flags = append(flags, flag)
		}
	}
	return flags
}

// flagged applies the flags of one instruction. It has none where they are ignored.
type flagged struct {
	*world
	flags []string
	// owner names the operation, since a flag says something else of a division than of a copy of its result.
	owner string
}

// pending returns those of the current instruction's flags that are yet to be applied.
func (m *machine) pending() flagged {
	if len(m.pendingFlags) == 0 {
		return flagged{world: m.world}
	}
	owner := m.at.Opcode
	if inst, _ := pseudo.Decode(m.at, m.release); inst != nil {
		// llc commutes a multiply-add into its other form.
		owner = strings.NewReplacer("MADD", "MACC", "MSUB", "MSAC").Replace(inst.Family)
	}
	return flagged{m.world, m.pendingFlags, owner}
}

// takeFlags hands the current instruction's flags to code that knows its operation.
// Those that nothing takes are applied to the result alone.
func (m *machine) takeFlags() flagged {
	f := m.pending()
	m.pendingFlags = nil
	return f
}

// apply makes result poison where a flag is broken. The test gives nil for a flag
// that it cannot decide. A search for a counterexample then takes the flag as
// broken, which also covers the other results that reassoc and its kin allow. A
// proof knows only that it is broken alike on both sides, given the same terms.
func (f flagged) apply(result datum, operation string, terms []*smt.Term, broken func(flag string) *smt.Term) datum {
	for _, flag := range f.flags {
		c := broken(flag)
		if c == nil && f.comparesPoison {
			c = f.Bit(f.call("breaks "+flag+" "+operation, 1, terms...), 0)
		} else if c == nil {
			c = f.True()
		}
		result.undef = f.Or(result.undef, c)
		if result.holes != nil {
			result.holes = f.Ite(c, f.AllOnes(result.bits.Width()), result.holes)
		}
	}
	return result
}

// onInteger applies the flags to an operation with a scalar opcode's name.
func (f flagged) onInteger(name string, result datum, inputs []datum) datum {
	if len(f.flags) == 0 {
		return result
	}
	in := bitsOf(inputs)
	return f.apply(result, name, append(in, result.bits), func(flag string) *smt.Term {
		if len(in) != 2 || in[0].Sort() != in[1].Sort() {
			return nil
		}
		return f.breaks(flag+" "+name, in[0], in[1], result.bits)
	})
}

// breaks returns whether an operation such as "nsw ADD" gives poison, or nil if it is not known.
func (b terms) breaks(operation string, x, y, result *smt.Term) *smt.Term {
	switch operation {
	case "nsw ADD":
		return b.SAddOverflows(x, y)
	case "nuw ADD":
		return b.UAddOverflows(x, y)
	case "nsw SUB":
		return b.SSubOverflows(x, y)
	case "nuw SUB":
		return b.Ult(x, y)
	case "nsw MUL":
		return b.SMulOverflows(x, y)
	case "nuw MUL":
		return b.UMulOverflows(x, y)
	case "nsw SLL":
		return b.Ne(b.arithmetic("SRA")(result, y), x)
	case "nuw SLL":
		return b.Ne(b.arithmetic("SRL")(result, y), x)
	case "exact SRL", "exact SRA":
		return b.Ne(b.arithmetic("SLL")(result, y), x)
	case "disjoint OR":
		return b.NonZero(b.And(x, y))
	}
	return nil
}

// onFloat applies the flags to a floating-point operation, given those of its operands and result that are floats.
func (f flagged) onFloat(result datum, floats []*smt.Term) datum {
	unit := floatUnit{world: f.world}
	return f.apply(result, f.owner, []*smt.Term{result.bits}, func(flag string) *smt.Term {
		switch flag {
		case "nnan":
			return unit.any(f.FIsNaN, floats...)
		case "ninf":
			return unit.any(f.FIsInf, floats...)
		}
		return nil
	})
}

// onValue applies the flags to the result of any other instruction.
func (f flagged) onValue(v value) value {
	onLane := func(d datum) datum {
		return f.apply(d, f.owner, []*smt.Term{d.bits}, func(string) *smt.Term { return nil })
	}
	switch {
	case len(f.flags) == 0:
		return v
	case v.vec == nil:
		return value{datum: onLane(v.datum)}
	}
	return value{vec: &vector{
		registers: v.vec.registers, width: v.vec.width, writer: v.vec.writer,
		at: func(width int, i *smt.Term) datum { return onLane(f.lane(v.vec, width, i)) },
	}}
}

// carriedPoison returns whether side n holds poison in a scalar that a loop carries, and proposes facts about that.
func (l *loops) carriedPoison(c *carried, n int, propose func(string, *smt.Term)) *smt.Term {
	if !l.comparesPoison || !c.regs[n].IsVirtual() {
		return l.False()
	}
	c.sound[n] = l.Var("not poison", smt.Bool)
	l.state = append(l.state, c.sound[n])
	propose("is not poison", c.sound[n])
	if n == 1 && c.sound[0] != nil {
		propose("is poison only if the source's is", l.Implies(c.sound[0], c.sound[1]))
	}
	return l.Not(c.sound[n])
}

// perhapsPoison lets any lane of a vector that a loop carries be poison, where that is compared.
func (l *loops) perhapsPoison(name string, v *vector) *vector {
	if !l.comparesPoison {
		return v
	}
	marks := l.arbitraryVector("poison in "+name, v.registers)
	return &vector{registers: v.registers, anyWidth: true, at: func(width int, i *smt.Term) datum {
		return l.spoil(l.NonZero(l.lane(marks, width, i).bits), l.lane(v, width, i))
	}}
}

// summarised returns a result that the two sides share as a symbol. Where poison is compared, it may be poison.
func (w *world) summarised(result func(string, int, ...*smt.Term) *smt.Term, name string, width int, args ...*smt.Term) datum {
	d := w.defined(result(name, width, args...))
	if !w.comparesPoison {
		return d
	}
	return w.spoil(w.Bit(result(fmt.Sprint("poison in ", name, " of ", width), 1, args...), 0), d)
}

// recalled returns what the shared memory of that name holds at an address, where a store may have left poison.
func (w *world) recalled(memory string, width int, address *smt.Term) datum {
	return w.summarised(w.call, memory, width, address)
}

// firstFlagged returns the first instruction that has such a flag, or nil.
func (s *side) firstFlagged() *mir.Instr {
	return s.find(func(in *mir.Instr) bool { return len(poisonFlags(in)) > 0 })
}
