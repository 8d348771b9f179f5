// Package foldmasks folds masks, merges and moves into the RISC-V vector
// pseudos that feed them, as LLVM's riscv-vector-peephole does.
package foldmasks

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/transforms/internal/edit"
	"github.com/assay-tv/assay/transforms/rule"
)

// Run returns a folded copy of m. It leaves alone a function that is not well-formed SSA.
func Run(m *mir.Module) *mir.Module { return pass().Run(m) }

// Rules returns the rules that Run applies, in the order in which it tries them.
func Rules() []rule.Rule { return pass().Describe() }

type foldRule = edit.Rule[*match]

func pass() edit.Pass[*match] {
	return edit.Pass[*match]{
		// Rules that remove an instruction come before those that only shorten
		// one, and a vmerge is folded before it is turned into a move.
		Rules: []foldRule{
			avlToVLMax(), unmask(), mergeIntoMask(), allOnesMerge(), sameMaskMerge(),
			agnosticTail(), forwardMove(), moveIntoSource(), shorterVL(), wholeRegister(),
		},
		Dead: dead,
	}
}

// dead returns the vmsets and copies whose results nothing reads.
func dead(f *edit.Func) []*mir.Instr {
	var out []*mir.Instr
	read, escapes := v0Reads(f)
	for _, b := range f.Blocks {
		for _, in := range b.Instrs {
			if len(in.Defs) != 1 || !isVMSet(f, in) && (in.Opcode != "COPY" || len(in.Args) != 1 || !in.Args[0].Reg.IsVirtual()) {
				continue
			}
			r := in.Defs[0].Reg
			last := b.Instrs[len(b.Instrs)-1]
			if r.IsVirtual() && len(f.Uses(r)) == 0 || r == "$v0" && !read[in] && !(escapes && (in == last || f.V0(last) == in)) {
				out = append(out, in)
			}
		}
	}
	return out
}

// v0Reads returns the writes of $v0 that are read in their block, and whether
// one might be read from another block or past a call.
func v0Reads(f *edit.Func) (read map[*mir.Instr]bool, escapes bool) {
	read = map[*mir.Instr]bool{}
	reentered := len(f.Graph().Preds(0)) > 0
	for i, b := range f.Blocks {
		var last *mir.Instr
		for _, in := range b.Instrs {
			if edit.Clobbers(in) || slices.ContainsFunc(in.Args, func(o mir.Operand) bool { return o.IsUse() && edit.IsV0(o.Reg) }) {
				read[last] = true
				escapes = escapes || last == nil && !edit.Clobbers(in) && (i > 0 || reentered)
			}
			if slices.ContainsFunc(in.Writes(), func(o mir.Operand) bool { return edit.IsV0(o.Reg) }) {
				last = in
			}
		}
	}
	return read, escapes
}

func isVMSet(f *edit.Func, in *mir.Instr) bool {
	return in != nil && strings.HasPrefix(in.Opcode, "PseudoVMSET_") && decode(f, in) != nil
}

// vector is a pseudo together with the instruction that it was read from.
type vector struct {
	*pseudo.Inst
	at *mir.Instr
}

// decode returns nil unless in is a pseudo that the rules can reason about:
// its vectors are virtual registers, and its AVL is its own.
func decode(f *edit.Func, in *mir.Instr) *vector {
	if in == nil {
		return nil
	}
	inst, err := pseudo.Decode(in, f.Release)
	if inst == nil || err != nil || inst.AVL.Kind == mir.Register && !edit.IsPlain(inst.AVL) {
		return nil
	}
	for _, o := range append(inst.Args, inst.Passthru) {
		if o.Kind == mir.Register && !o.Reg.IsVirtual() && o.Reg != mir.NoReg && o.Reg != "$x0" {
			return nil
		}
	}
	for _, o := range in.Args[len(in.Explicit()):] {
		if o.Kind == mir.Register && o.Reg != "$frm" && o.Flags&mir.Dead == 0 {
			return nil
		}
	}
	return &vector{inst, in}
}

// store writes inst over the instruction at.
func (m *match) store(inst *pseudo.Inst, at *mir.Instr) {
	inst.Store(at)
	m.Update(at)
}
