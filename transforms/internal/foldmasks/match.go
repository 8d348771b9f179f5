package foldmasks

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/transforms/internal/edit"
)

// match is an instruction and, for most rules, the producer of one of its operands.
type match struct {
	*edit.Func
	user     *vector
	operand  mir.Operand // the user's operand that the producer computes
	producer *vector
	between  []*mir.Instr

	passthru mir.Operand // what the producer's passthru is to become
	commuted bool        // producer already has its operands exchanged to that end
	sinks    bool        // the producer is to move down to the user
}

// matchUser matches a pseudo that passes the test.
func matchUser(f *edit.Func, in *mir.Instr, test func(*vector) bool) (*match, bool) {
	user := decode(f, in)
	if user == nil || !test(user) || len(in.Defs) > 0 && !edit.IsPlain(in.Defs[0]) {
		return nil, false
	}
	return &match{Func: f, user: user}, true
}

// findProducer looks for a pseudo in the user's block that computes its source i.
func (m *match) findProducer(i int) bool {
	m.operand = m.user.Args[i]
	m.producer = decode(m.Func, m.Def(m.Origin(m.operand)))
	if m.producer == nil || !m.producer.Result.InVectorRegister() {
		return false
	}
	var ok bool
	m.between, ok = m.Between(m.producer.at, m.user.at)
	return ok
}

func (m *match) result() mir.Reg { return m.producer.at.Defs[0].Reg }

// canReplaceUser reports whether the producer's register can stand for the user's.
func (m *match) canReplaceUser() bool {
	return edit.Meet(m.Classes[m.result()], m.Classes[m.user.at.Defs[0].Reg]) != ""
}

// canBePassthru reports whether o fits the class of the producer's passthru.
func (m *match) canBePassthru(o mir.Operand, masked bool) bool {
	return o.Reg == mir.NoReg || edit.IsPlain(o) && m.passthruClass(o, masked) != ""
}

func (m *match) passthruClass(o mir.Operand, masked bool) mir.Class {
	class := m.producer.ResultGroup().Class()
	if masked || m.producer.Is(pseudo.MaskIsData) || strings.HasSuffix(string(m.Classes[m.result()]), "nov0") && m.producer.Kind == pseudo.Compress {
		class += "nov0"
	}
	return edit.Meet(m.Classes[o.Reg], class)
}

// rewriteProducer gives the producer its new passthru, if there is one, and writes it back.
func (m *match) rewriteProducer() {
	p := m.producer
	if m.passthru.Kind != mir.Absent {
		p.Passthru = m.passthru
		if m.passthru.Reg != mir.NoReg {
			m.Classes[m.passthru.Reg] = m.passthruClass(m.passthru, p.Masked)
		}
	}
	m.store(p.Inst, p.at)
	m.Revive(p.at.Args...)
	if m.sinks {
		m.Sink(p.at, m.user.at)
	}
}

// undefined reports whether o holds nothing in particular.
func (m *match) undefined(o mir.Operand) bool {
	def := m.Def(m.Origin(o))
	return o.Reg == mir.NoReg || o.Flags&mir.Undef != 0 || def != nil && def.Opcode == "IMPLICIT_DEF"
}

// same reports whether two operands hold one value.
func (m *match) same(a, b mir.Operand) bool {
	a, b = m.Origin(a), m.Origin(b)
	return a.Reg.IsVirtual() && a.Reg == b.Reg && a.Sub == b.Sub && (a.Flags|b.Flags)&mir.Undef == 0
}

// maskOf returns the virtual register that holds v's mask, or the zero Operand.
func (m *match) maskOf(v *vector) mir.Operand {
	if v.Mask.Reg != "$v0" {
		return v.Mask
	}
	if def := m.V0(v.at); def != nil && def.Opcode == "COPY" && len(def.Args) == 1 && len(def.Defs) == 1 && def.Defs[0].Reg == "$v0" {
		return def.Args[0]
	}
	return mir.Operand{}
}

// allOnes reports whether v's mask comes from a vmset. Bits past the vmset's own
// vl are agnostic, so they may be taken for ones too.
func (m *match) allOnes(v *vector) bool {
	return isVMSet(m.Func, m.Def(m.Origin(m.maskOf(v)))) || v.Mask.Reg == "$v0" && isVMSet(m.Func, m.V0(v.at))
}

// constant returns the value of an AVL that is an immediate or is loaded as one.
func (m *match) constant(avl mir.Operand) (int64, bool) {
	if def := m.Def(m.Origin(avl)); def != nil && def.Opcode == "ADDI" && len(def.Args) == 2 && def.Args[0].Reg == "$x0" {
		avl = def.Args[1]
	}
	return avl.Imm, avl.Kind == mir.Immediate
}

// atMost reports whether AVL a is known not to exceed b. VLMAX is -1, the greatest unsigned value.
func (m *match) atMost(a, b mir.Operand) bool {
	x, xKnown := m.constant(a)
	y, yKnown := m.constant(b)
	return m.same(a, b) || xKnown && x == 0 || yKnown && y == pseudo.VLMax || xKnown && yKnown && uint64(x) <= uint64(y)
}

// commute tries to make target the tied operand of a multiply-add.
func (m *match) commute(target mir.Operand) {
	p := m.producer
	other, ok := partner(p.Form)
	if !ok || m.undefined(p.Passthru) || m.same(p.Passthru, target) || !edit.IsPlain(p.Passthru) {
		return
	}
	tiedIsAddend := strings.Contains(p.Family, "AC")
	switch {
	case m.same(p.Args[1], target):
		p.Form, p.Args[1] = other, p.Passthru
	case !m.same(p.Args[0], target):
		return
	case tiedIsAddend:
		p.Form, p.Args[0], p.Args[1] = other, p.Args[1], p.Passthru
	default:
		p.Args[0] = p.Passthru
	}
	p.Passthru, m.commuted = target, true
}

// partner returns the multiply-add that ties a factor where f ties the addend, or the reverse.
func partner(f pseudo.Form) (pseudo.Form, bool) {
	if !f.Is(pseudo.Accumulates) {
		return f, false
	}
	return pseudo.Lookup(strings.NewReplacer("ACC", "ADD", "ADD", "ACC", "SAC", "SUB", "SUB", "SAC").Replace(f.Name))
}

// writesLaneZero reports whether v computes lane 0 alone, leaving the rest as tail.
func writesLaneZero(v *vector) bool { return v.Kind == pseudo.Reduce || v.Kind == pseudo.Insert }

// fillsUserBody reports whether, given the same AVL, all the user's body lies in the producer's.
func (m *match) fillsUserBody() bool {
	p := m.producer
	return !writesLaneZero(p) && p.Kind != pseudo.Compress && !p.Is(pseudo.FaultOnlyFirst) && p.Ratio() <= m.user.Ratio()
}

// readsAtMost reports whether no use of r reaches past a fraction of its register.
func (m *match) readsAtMost(r mir.Reg, group pseudo.LMUL) bool {
	return !slices.ContainsFunc(m.Uses(r), func(u edit.Use) bool {
		if edit.IsCopy(u.Instr) {
			return !m.readsAtMost(u.Defs[0].Reg, group)
		}
		if v := decode(m.Func, u.Instr); v != nil {
			return !sourceAtMost(v, r, group)
		}
		return !m.returnsAtMost(u.Instr, group)
	})
}

func sourceAtMost(v *vector, r mir.Reg, group pseudo.LMUL) bool {
	for i, a := range v.Args {
		if a.Reg == r && v.SourceGroup(i) > group {
			return false
		}
	}
	return v.Passthru.Reg != r
}

// returnsAtMost reports whether in only fills the return register, for a type no larger than group.
func (m *match) returnsAtMost(in *mir.Instr, group pseudo.LMUL) bool {
	if returns := m.Signature.Returns; in.Opcode != "COPY" || len(in.Defs) != 1 || in.Defs[0].Reg != "$v8" || len(returns) != 1 ||
		!returns[0].Scalable || returns[0].Bits*returns[0].Lanes > 8<<(group+3) {
		return false
	}
	return slices.ContainsFunc(m.Blocks, func(b *mir.Block) bool {
		n := len(b.Instrs)
		return n >= 2 && b.Instrs[n-2] == in && b.Instrs[n-1].Opcode == "PseudoRET" && len(b.Instrs[n-1].Args) == 1
	})
}

// mayStore reports whether in may write memory. What is not known to be harmless may.
func (m *match) mayStore(in *mir.Instr) bool {
	if inst, _ := pseudo.Decode(in, m.Release); inst != nil {
		return inst.Kind == pseudo.Store || in.IsOrdered()
	}
	if _, kind, whole := pseudo.Whole(in.Opcode); whole {
		return kind == pseudo.Store || in.IsOrdered()
	}
	return in.IsOrdered() || !in.IsDebug() && !slices.Contains(strings.Fields(harmless), in.Opcode)
}

// harmless lists the scalar opcodes that a load or a reader of $frm can be moved past.
const harmless = `COPY IMPLICIT_DEF INSERT_SUBREG REG_SEQUENCE PseudoReadVLENB PseudoVSETVLI PseudoVSETIVLI PseudoVSETVLIX0
	LUI ADD ADDI ADDW ADDIW SUB SUBW AND ANDI OR ORI XOR XORI SLL SLLI SLLW SLLIW SRL SRLI SRLW SRLIW SRA SRAI SRAW SRAIW
	SLT SLTI SLTU SLTIU MUL MULW MULH MULHU MULHSU DIV DIVU DIVW DIVUW REM REMU REMW REMUW SH1ADD SH2ADD SH3ADD ADD_UW
	MIN MINU MAX MAXU LB LBU LH LHU LW LWU LD FLH FLW FLD FMV_H_X FMV_W_X FMV_D_X FMV_X_H FMV_X_W FMV_X_D`
