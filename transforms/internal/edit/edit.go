// Package edit changes a machine function in SSA form while keeping track of
// definitions and uses, and runs rewrite rules over it.
package edit

import (
	"iter"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
)

// Func is a function being edited.
type Func struct {
	*mir.Function
	Release   mir.Release
	Signature mir.Signature

	graph  *ir.Graph
	defs   map[mir.Reg]*mir.Instr
	users  map[mir.Reg][]*mir.Instr // may list instructions that are gone, or no longer read the register
	places map[*mir.Instr]place
	v0     map[*mir.Instr]*mir.Instr // the last write of $v0 before each instruction, in its block
}

// Use is the operand Args[Index] of an instruction.
type Use struct {
	*mir.Instr
	Index int
}

// place orders the instructions of a block by rank. Ranks leave gaps for instructions that move.
type place struct{ block, rank int }

const rankGap = 1 << 20

// open returns nil for a function that must be left alone.
func open(m *mir.Module, f *mir.Function) *Func {
	if !m.IsRV64() || !f.IsSSA() || len(m.Check(f)) > 0 {
		return nil
	}
	for _, b := range f.Blocks {
		if slices.ContainsFunc(b.Instrs, func(in *mir.Instr) bool { return in.Bundled }) {
			return nil
		}
	}
	e := &Func{Function: f, Release: m.Newest, Signature: m.Signature(f), graph: f.Graph()}
	e.index()
	return e
}

// IsV0 reports whether a physical register is or contains v0.
func IsV0(r mir.Reg) bool { return strings.HasPrefix(string(r), "$v0") }

// Clobbers reports whether the instruction may change physical registers that it does not list.
func Clobbers(in *mir.Instr) bool {
	return strings.HasPrefix(in.Opcode, "INLINEASM") || strings.Contains(in.Opcode, "CALL") ||
		slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return strings.HasPrefix(o.Text, "csr_") })
}

func (f *Func) index() {
	f.defs, f.users = map[mir.Reg]*mir.Instr{}, map[mir.Reg][]*mir.Instr{}
	f.places, f.v0 = map[*mir.Instr]place{}, map[*mir.Instr]*mir.Instr{}
	for i, b := range f.Blocks {
		var v0 *mir.Instr
		for j, in := range b.Instrs {
			f.places[in], f.v0[in] = place{i, j * rankGap}, v0
			for _, a := range in.Args {
				if users := f.users[a.Reg]; a.Reg.IsVirtual() && (len(users) == 0 || users[len(users)-1] != in) {
					f.users[a.Reg] = append(users, in)
				}
			}
			if Clobbers(in) {
				v0 = nil
			}
			for _, d := range in.Writes() {
				if d.Reg.IsVirtual() {
					f.defs[d.Reg] = in
				} else if IsV0(d.Reg) {
					v0 = in
				}
			}
		}
	}
}

// IsPlain reports whether o reads all of a virtual register.
func IsPlain(o mir.Operand) bool {
	return o.Kind == mir.Register && o.Reg.IsVirtual() && o.Sub == "" && o.Flags&mir.Undef == 0
}

// IsCopy reports whether the instruction copies one virtual register to another.
func IsCopy(in *mir.Instr) bool {
	return in != nil && in.Opcode == "COPY" && len(in.Defs) == 1 && len(in.Args) == 1 && IsPlain(in.Defs[0]) && IsPlain(in.Args[0])
}

// Def returns the instruction whose first result o reads in full, or nil.
func (f *Func) Def(o mir.Operand) *mir.Instr {
	if def := f.defs[o.Reg]; IsPlain(o) && def != nil && len(def.Defs) > 0 && def.Defs[0].Reg == o.Reg && def.Defs[0].Sub == "" {
		return def
	}
	return nil
}

// Origin follows copies back from o.
func (f *Func) Origin(o mir.Operand) mir.Operand {
	for range len(f.defs) { // copies can form a cycle in unreachable blocks
		if !IsCopy(f.Def(o)) {
			break
		}
		o = f.Def(o).Args[0]
	}
	return o
}

// Update must be called after in has been given new operands.
func (f *Func) Update(in *mir.Instr) {
	for _, a := range in.Args {
		if a.Reg.IsVirtual() && !slices.Contains(f.users[a.Reg], in) {
			f.users[a.Reg] = append(f.users[a.Reg], in)
		}
	}
}

// reads yields the operands that read r.
func (f *Func) reads(r mir.Reg) iter.Seq[Use] {
	return func(yield func(Use) bool) {
		for _, in := range f.users[r] {
			for i := range in.Args {
				if a := &in.Args[i]; a.Reg == r && a.IsUse() && f.holds(in) && !yield(Use{in, i}) {
					return
				}
			}
		}
	}
}

func (f *Func) holds(in *mir.Instr) bool {
	_, ok := f.places[in]
	return ok
}

// Uses returns the operands that read r, debug information aside.
func (f *Func) Uses(r mir.Reg) []Use {
	return slices.DeleteFunc(slices.Collect(f.reads(r)), func(u Use) bool { return u.IsDebug() })
}

// position returns the index of in among the instructions of its block.
func (f *Func) position(in *mir.Instr) int {
	at := f.places[in]
	i, _ := slices.BinarySearchFunc(f.Blocks[at.block].Instrs, at.rank, func(x *mir.Instr, rank int) int { return f.places[x].rank - rank })
	return i
}

// V0 returns the instruction that gave $v0 the value it has at in, or nil if that is not known.
func (f *Func) V0(in *mir.Instr) *mir.Instr { return f.v0[in] }

// Between returns the instructions after a and before b, or false unless b follows a in one block.
func (f *Func) Between(a, b *mir.Instr) ([]*mir.Instr, bool) {
	from, to := f.places[a], f.places[b]
	if from.block != to.block || from.rank >= to.rank {
		return nil, false
	}
	return f.Blocks[from.block].Instrs[f.position(a)+1 : f.position(b)], true
}

// Available reports whether the value of o exists where in stands.
func (f *Func) Available(o mir.Operand, in *mir.Instr) bool {
	if f.defs[o.Reg] == nil {
		return true
	}
	def, at := f.places[f.defs[o.Reg]], f.places[in]
	if def.block == at.block {
		return def.rank < at.rank
	}
	return f.graph.Dominates(def.block, at.block)
}

// Remove deletes an instruction. Debug information forgets its results.
func (f *Func) Remove(in *mir.Instr) {
	b, at := f.Blocks[f.places[in].block], f.position(in)
	b.Instrs = slices.Delete(b.Instrs, at, at+1)
	delete(f.places, in)
	for _, d := range in.Defs {
		for u := range f.reads(d.Reg) {
			if u.IsDebug() {
				u.Args[u.Index].Reg, u.Args[u.Index].Sub = mir.NoReg, ""
			}
		}
	}
}

// Sink moves in, which does not write $v0, to just before a later instruction of its block.
func (f *Func) Sink(in, before *mir.Instr) {
	f.Remove(in)
	to, at := f.places[before], f.position(before)
	b, previous := f.Blocks[to.block], to.rank-rankGap
	if at > 0 {
		previous = f.places[b.Instrs[at-1]].rank
	}
	b.Instrs = slices.Insert(b.Instrs, at, in)
	f.places[in], f.v0[in] = place{to.block, previous + 1}, f.v0[before]
	if previous+1 == to.rank {
		f.index()
	}
	f.Revive(in.Args...)
}

// Revive drops "killed" from every use of the operands' virtual registers, which now live longer.
func (f *Func) Revive(operands ...mir.Operand) {
	for _, o := range operands {
		for u := range f.reads(o.Reg) {
			u.Args[u.Index].Flags &^= mir.Killed
		}
	}
}

// Meet returns the class of the registers that are in both classes, or "" if it knows none.
func Meet(a, b mir.Class) mir.Class {
	if len(a) > len(b) {
		a, b = b, a
	}
	if a == b || b == a+"nov0" || a == "gpr" && (b == "gprnox0" || b == "gprjalr" || b == "gprtc") {
		return b
	}
	return ""
}

// Replace removes def and makes the uses of its result read another register,
// whose class must meet the result's.
func (f *Func) Replace(def *mir.Instr, with mir.Reg) {
	old := def.Defs[0].Reg
	f.Classes[with] = Meet(f.Classes[with], f.Classes[old])
	for u := range f.reads(old) {
		u.Args[u.Index].Reg = with
		f.Update(u.Instr)
	}
	f.Revive(mir.Use(with))
	f.Remove(def)
}
