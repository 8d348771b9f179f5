package rvv

import (
	"fmt"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/semantics/lanes"
	"github.com/assay-tv/assay/smt"
)

// A flag, as in `%2:gpr = nsw ADD %0, %1`, changes no value in the core, but later
// passes rely on it. A machine with Poisons has a broken flag give poison, as
// in LLVM IR. Any other ignores the flags.

// PoisonFlags returns the flags of an instruction that later passes may rely on.
func PoisonFlags(in *mir.Instr) (flags []string) {
	for _, flag := range in.Flags {
		switch flag {
		case "nsw", "nuw", "exact", "disjoint", "nneg", "samesign", "nusw", "inbounds",
			"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc":
			flags = append(flags, flag)
		}
	}
	return flags
}

// flagged applies the flags of one instruction. It has none where they are ignored.
type flagged struct {
	*World
	flags []string
	// owner names the operation, since a flag says something else of a division than of a copy of its result.
	owner string
}

// pending returns those of the current instruction's flags that are yet to be applied.
func (m *Machine) pending() flagged {
	if len(m.pendingFlags) == 0 {
		return flagged{World: m.World}
	}
	owner := m.At.Opcode
	if inst, _ := pseudo.Decode(m.At, m.Release); inst != nil {
		// llc commutes a multiply-add into its other form.
		owner = strings.NewReplacer("MADD", "MACC", "MSUB", "MSAC").Replace(inst.Family)
	}
	return flagged{m.World, m.pendingFlags, owner}
}

// takeFlags hands the current instruction's flags to code that knows its operation.
// Those that nothing takes are applied to the result alone.
func (m *Machine) takeFlags() flagged {
	f := m.pending()
	m.pendingFlags = nil
	return f
}

// apply makes result poison where a flag is broken. The test gives nil for a flag
// that it cannot decide. A search for a counterexample then takes the flag as
// broken, which also covers the other results that reassoc and its kin allow. A
// proof knows only that it is broken alike on both sides, given the same terms.
func (f flagged) apply(result lanes.Datum, operation string, terms []*smt.Term, broken func(flag string) *smt.Term) lanes.Datum {
	for _, flag := range f.flags {
		c := broken(flag)
		if c == nil && f.TracksPoison {
			c = f.Bit(f.Uninterpreted("breaks "+flag+" "+operation, 1, terms...), 0)
		} else if c == nil {
			c = f.True()
		}
		result.Undef = f.Or(result.Undef, c)
		if result.Holes != nil {
			result.Holes = f.Ite(c, f.AllOnes(result.Bits.Width()), result.Holes)
		}
	}
	return result
}

// onInteger applies the flags to an operation with a scalar opcode's name.
func (f flagged) onInteger(name string, result lanes.Datum, inputs []lanes.Datum) lanes.Datum {
	if len(f.flags) == 0 {
		return result
	}
	in := bitsOf(inputs)
	return f.apply(result, name, append(in, result.Bits), func(flag string) *smt.Term {
		if len(in) != 2 || in[0].Sort() != in[1].Sort() {
			return nil
		}
		return f.breaks(flag+" "+name, in[0], in[1], result.Bits)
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
func (f flagged) onFloat(result lanes.Datum, floats []*smt.Term) lanes.Datum {
	unit := floatUnit{World: f.World}
	return f.apply(result, f.owner, []*smt.Term{result.Bits}, func(flag string) *smt.Term {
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
func (f flagged) onValue(v lanes.Value) lanes.Value {
	onLane := func(d lanes.Datum) lanes.Datum {
		return f.apply(d, f.owner, []*smt.Term{d.Bits}, func(string) *smt.Term { return nil })
	}
	switch {
	case len(f.flags) == 0:
		return v
	case v.Vec == nil:
		return lanes.Value{Datum: onLane(v.Datum)}
	}
	result := &lanes.Vector{
		Registers: v.Vec.Registers, Width: v.Vec.Width,
		At: func(width int, i *smt.Term) lanes.Datum { return onLane(f.Lane(v.Vec, width, i)) },
	}
	f.writers[result] = f.writers[v.Vec]
	return lanes.Value{Vec: result}
}

// summarised returns a result for which the environment has a symbol. Where poison is tracked, it may be poison.
func (w *World) summarised(result func(string, int, ...*smt.Term) *smt.Term, name string, width int, args ...*smt.Term) lanes.Datum {
	d := w.Defined(result(name, width, args...))
	if !w.TracksPoison {
		return d
	}
	return w.Spoil(w.Bit(result(fmt.Sprint("poison in ", name, " of ", width), 1, args...), 0), d)
}

// recalled returns what the shared memory of that name holds at an address, where a store may have left poison.
func (w *World) recalled(memory string, width int, address *smt.Term) lanes.Datum {
	return w.summarised(w.Uninterpreted, memory, width, address)
}
