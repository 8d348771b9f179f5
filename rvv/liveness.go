package rvv

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/mir"
)

// The marks "killed" and "dead", and the live-ins of a block, change nothing
// that a function computes. But the register allocator believes them.

func (v *verifier) liveness() {
	if v.f.IsSSA() {
		v.virtualLiveness()
	}
	hasPhis := firstPhi(v.f) != nil || strings.Contains(v.f.Header("noPhis"), "false")
	for i, b := range v.f.Blocks {
		v.deadResults(b)
		if !v.f.TracksLiveness() {
			continue
		}
		v.physicalLiveness(b)
		if at := slices.IndexFunc(b.LiveIns(), isScratch); at >= 0 && hasPhis && i > 0 && !b.IsEnteredFromOutside() {
			v.fault(true, b.Pos, "%s is live into bb.%d, which in SSA form only the entry and landing pads allow",
				b.LiveIns()[at], b.Number)
		}
	}
}

// isScratch reports whether r is a physical register that is sure to be allocatable.
// The others are reserved, or may be: the frame pointer, for one.
func isScratch(r mir.Reg) bool {
	unit, _, ok := Physical(r)
	return ok && unit != 0 && unit < RoundingUnit && !IsPreserved(unit)
}

// deadResults checks that a block reads no physical register that it has marked dead,
// among those that [verifier.physicalLiveness] does not follow.
func (v *verifier) deadResults(b *mir.Block) {
	var dead []mir.Reg
	for _, in := range b.Instrs {
		for _, o := range in.Args {
			if isRead(o) && !in.IsDebug() && slices.ContainsFunc(dead, func(r mir.Reg) bool { return Overlap(r, o.Reg) }) {
				v.fault(false, o.Pos, "%s is marked dead, but is read", o.Reg)
			}
		}
		for _, d := range in.Writes() {
			dead = slices.DeleteFunc(dead, func(r mir.Reg) bool { return Overlap(r, d.Reg) })
			unit, _, known := Physical(d.Reg)
			reserved := !known || isAlwaysReserved(d.Reg) || unit == FrameUnit
			if d.Flags&mir.Dead != 0 && !reserved && (!isScratch(d.Reg) || !v.f.TracksLiveness()) {
				dead = append(dead, d.Reg)
			}
		}
	}
}

// isRead reports whether o needs its register to hold a value.
func isRead(o mir.Operand) bool {
	return o.IsUse() && o.Flags&(mir.Undef|mir.Internal|mir.DebugUse) == 0
}

func (v *verifier) virtualLiveness() {
	s := &Code{Function: v.f, CFG: v.f.Graph(), IndexOf: v.f.BlockIndex()}
	s.Defs = s.findDefinitions()
	liveOut := map[mir.Reg]map[int]bool{}
	for block, b := range v.f.Blocks {
		killed := map[mir.Reg]bool{}
		for _, in := range b.Instrs {
			for _, d := range in.Writes() {
				if d.Reg.IsVirtual() && d.Flags&mir.Dead != 0 && len(s.Defs[d.Reg].Readers) > 0 {
					v.fault(false, d.Pos, "%s is marked dead, but is read", d.Reg)
				}
			}
			if in.IsDebug() {
				continue
			}
			used := slices.DeleteFunc(slices.Clone(in.Args), func(o mir.Operand) bool { return !isRead(o) || !o.Reg.IsVirtual() })
			for _, o := range used {
				if killed[o.Reg] && in.Opcode != "PHI" {
					v.fault(v.f.TracksLiveness(), o.Pos, "%s is read after it was killed", o.Reg)
				}
			}
			for _, o := range used {
				if o.Flags&mir.Killed == 0 {
					continue
				}
				if in.Opcode == "PHI" && s.Defs[o.Reg].block == block { // the value of the last iteration
					continue
				}
				killed[o.Reg] = true
				if liveOut[o.Reg] == nil {
					liveOut[o.Reg] = s.liveOut(o.Reg)
				}
				if liveOut[o.Reg][block] {
					v.fault(v.f.TracksLiveness(), o.Pos, "%s is killed, but is needed after bb.%d", o.Reg, b.Number)
				}
			}
		}
	}
}

// liveOut returns the blocks after whose end a virtual register is still needed.
func (s *Code) liveOut(r mir.Reg) map[int]bool {
	def, out := s.Defs[r], map[int]bool{}
	waiting := slices.Clone(def.phiReaders)
	for _, block := range def.Readers {
		if block != def.block {
			waiting = append(waiting, s.CFG.Preds(block)...)
		}
	}
	for len(waiting) > 0 {
		block := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		if !out[block] && block != def.block {
			waiting = append(waiting, s.CFG.Preds(block)...)
		}
		out[block] = true
	}
	return out
}

// physicalLiveness checks that a block reads only the physical registers that it has been given or has written.
func (v *verifier) physicalLiveness(b *mir.Block) {
	live := lists.Set(b.LiveIns())
	isLive := func(r mir.Reg) bool {
		return live[r] || slices.ContainsFunc(slices.Collect(maps.Keys(live)), func(other mir.Reg) bool { return Overlap(r, other) })
	}
	for _, in := range b.Instrs {
		if in.IsDebug() {
			continue
		}
		for _, o := range in.Args {
			if !isRead(o) || !isScratch(o.Reg) || isLive(o.Reg) {
				continue
			}
			covers := func(wider mir.Operand) bool { return isRead(wider) && Overlap(o.Reg, wider.Reg) && isLive(wider.Reg) }
			if !slices.ContainsFunc(in.Args, covers) {
				v.fault(true, o.Pos, "%s holds no value here; it is not live into bb.%d, or has been killed", o.Reg, b.Number)
			}
		}
		for _, o := range in.Args {
			if o.IsUse() && o.Flags&mir.Killed != 0 {
				delete(live, o.Reg)
			}
		}
		for _, d := range in.Writes() {
			if d.Flags&mir.Dead != 0 {
				delete(live, d.Reg)
			} else if !d.Reg.IsVirtual() {
				live[d.Reg] = true
			}
		}
	}
}

// OverwritesV0 returns an instruction with a mask of the class vmv0 at which $v0 is live, or nil.
// llc copies such a mask to $v0 just before each use, so any number of them may be live, but $v0 may not.
func (s *Code) OverwritesV0() *mir.Instr {
	isV0 := func(o mir.Operand) bool { return Overlap(o.Reg, "$v0") }
	isMask := func(o mir.Operand) bool { return o.IsUse() && s.Classes[o.Reg] == "vmv0" }
	liveIn := make([]bool, len(s.Blocks))
	for changed := true; changed; {
		changed = false
		for i, b := range slices.Backward(s.Blocks) {
			live := slices.ContainsFunc(s.CFG.Succs(i), func(to int) bool { return liveIn[to] })
			for _, in := range slices.Backward(b.Instrs) {
				if in.IsDebug() {
					continue
				}
				live = live && !slices.ContainsFunc(in.Writes(), isV0) ||
					slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return isRead(o) && isV0(o) })
				if live && !isGeneric(in) && slices.ContainsFunc(in.Args, isMask) {
					return in
				}
			}
			changed, liveIn[i] = changed || live != liveIn[i], live
		}
	}
	return nil
}
