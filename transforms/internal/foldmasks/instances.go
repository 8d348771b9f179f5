package foldmasks

import (
	"iter"
	"strconv"

	"github.com/assay-tv/assay/internal/mirgen"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/transforms/rule"
)

// pairs yields each scene with each form as the producer.
func pairs(scenes []scene) rule.Instances {
	return instances(scenes, func(f pseudo.Form) bool { return f.Result.InVectorRegister() }, (*stage).pair)
}

// singles yields each scene with each of the chosen forms alone.
func singles(scenes []scene, chosen func(pseudo.Form) bool) rule.Instances {
	return instances(scenes, chosen, (*stage).single)
}

func instances(scenes []scene, chosen func(pseudo.Form) bool, build func(*stage, *pseudo.Inst) bool) rule.Instances {
	return func(wanted func(string) bool) iter.Seq[rule.Instance] {
		return func(yield func(rule.Instance) bool) {
			for i, form := range pseudo.Forms() {
				for j := 0; j < len(scenes) && chosen(form) && wanted(form.Name); j++ {
					if text := scenes[j].write(form, i+5*j, build); text != "" && !yield(rule.Instance{Form: form.Name, Text: text}) {
						return
					}
				}
			}
		}
	}
}

// write returns the scene at the first SEW and LMUL that suit it, or "". It
// starts at a given turn, so that a form meets several of them.
func (s scene) write(form pseudo.Form, turn int, build func(*stage, *pseudo.Inst) bool) string {
	configs := mirgen.Configurations(form, 1)
	for i := range configs {
		if st := (&stage{scene: s}); build(st, configs[(turn+i)%len(configs)]) {
			return st.module + st.Text("f")
		}
	}
	return ""
}

// stage is a scene being written out.
type stage struct {
	scene
	mirgen.Func
	module string // the embedded IR, if the scene needs one
}

// fits prepares v for the scene, and reports whether the scene says anything about such an instruction.
func (s *stage) fits(v *pseudo.Inst) bool {
	v.Masked, v.Tied, v.Policy = s.mask != none && !v.Is(pseudo.MaskIsData), s.tied, s.policy
	if v.Is(pseudo.RoundsFloat) {
		v.Rounding = pseudo.DynamicRounding
	}
	_, commutable := partner(v.Form)
	switch {
	case v.Masked && !v.Maskable(), s.tied && !v.Tieable():
		return false
	case s.effects.Strict && !v.Is(pseudo.Raises), s.effects.Volatile && v.Kind != pseudo.Load:
		return false
	case s.between == store && v.Kind != pseudo.Load, s.between == newRounding && !v.Is(pseudo.RoundsFloat):
		return false
	case s.readCount && !v.Is(pseudo.FaultOnlyFirst):
		return false
	case s.passthru == inFirstSource:
		return commutable && v.Sources[0] == pseudo.Vector
	}
	return commutable || s.passthru != inSecondSource
}

func (s *stage) single(v *pseudo.Inst) bool {
	if !s.fits(v) || s.size == narrower && v.LMUL >= 0 || s.size == wider && v.LMUL < 0 {
		return false
	}
	switch s.avl {
	case userMax:
		v.AVL = mir.Imm(pseudo.VLMax)
	case fromVLENB:
		v.AVL = s.shiftedVLENB(v.Ratio())
	case halfFromVLENB:
		v.AVL = s.shiftedVLENB(v.Ratio() + 1)
	case fixedVLMax:
		v.AVL = s.Define("gprnox0", "ADDI $x0, %d", 256>>v.Ratio())
		s.module = "--- |\n  define void @f() vscale_range(4,4) {\n    ret void\n  }\n...\n"
	}
	if s.passthru == none {
		v.Passthru = mir.Use(mir.NoReg)
	}
	s.Fill(v)
	if s.mask == ones {
		v.Mask = s.Define("vmv0", "COPY %s", s.Define("vr", "PseudoVMSET_M_B%d %s, 0", 1<<v.Ratio(), v.AVL))
	}
	s.Return(v, s.Emit(v, s.effects))
	return true
}

func (s *stage) shiftedVLENB(ratio int) mir.Operand {
	vlenb := s.Define("gprnox0", "PseudoReadVLENB")
	if ratio < 3 {
		return s.Define("gprnox0", "SLLI %s, %d", vlenb, 3-ratio)
	}
	return s.Define("gprnox0", "SRLI %s, %d", vlenb, ratio-3)
}

// userOf returns the scene's user for a result of p, or nil if there is none of that shape.
func (s *stage) userOf(p *pseudo.Inst) *pseudo.Inst {
	sew, group := p.Width(p.Result), p.ResultGroup()
	switch s.size {
	case narrower:
		group++
	case wider:
		group--
	case widerLanes:
		sew *= 2
	case narrowerLanes:
		sew, group = sew/2, group-1
	}
	name := s.user
	if name == "VSE" {
		name += strconv.Itoa(sew) + "_V"
	}
	form, ok := pseudo.Lookup(name)
	if !ok || sew < 8 || group < -3 || group.Registers() != p.ResultGroup().Registers() {
		return nil
	}
	user, _ := pseudo.New(form, sew, group)
	return user
}

func (s *stage) pair(p *pseudo.Inst) bool {
	user := s.userOf(p)
	if user == nil || !s.fits(p) {
		return false
	}
	group := p.ResultGroup()
	kept := s.Vector(group) // the false operand of a merge, or the passthru of a move
	s.chooseAVLs(p, user)
	p.Passthru = s.choose(s.passthru, kept, group)
	if s.passthru == inFirstSource || s.passthru == inSecondSource {
		p.Args[s.passthru-inFirstSource] = kept
	}
	results := s.Emit(p, s.effects)
	s.intervene()
	if s.late {
		kept = s.Define(group.Class()+"nov0", "COPY %s", s.Vector(group))
		if s.avl == producerMax {
			user.AVL = s.Define("gprnox0", "ADDI %s, 1", user.AVL)
		}
	}
	user.Passthru, user.Policy = s.choose(s.userPassthru, kept, user.ResultGroup()), s.userPolicy
	user.Args[0] = results[0]
	if user.Kind == pseudo.Merge {
		user.Args[falseSide], user.Args[trueSide] = kept, results[0]
	}
	if s.mask == shared {
		user.Mask = s.Define("vmv0", "COPY %s", p.Mask)
	}
	returned := s.Emit(user, mirgen.Effects{})
	if s.readAgain {
		s.Line("VS%dR_V %s, %s", group.Registers(), results[0], s.Integer())
	}
	if s.readCount {
		s.Line("SD %s, %s, 0", results[1], s.Integer())
	}
	s.Return(user, returned)
	return true
}

func (s *stage) choose(c choice, kept mir.Operand, group pseudo.LMUL) mir.Operand {
	switch c {
	case none:
		return mir.Use(mir.NoReg)
	case shared:
		return kept
	}
	return s.Vector(group)
}

func (s *stage) chooseAVLs(p, user *pseudo.Inst) {
	p.AVL = s.Integer()
	user.AVL = p.AVL
	switch s.avl {
	case producerMax:
		p.AVL = mir.Imm(pseudo.VLMax)
	case userMax:
		user.AVL = mir.Imm(pseudo.VLMax)
	case constants:
		p.AVL, user.AVL = mir.Imm(2), s.Define("gprnox0", "ADDI $x0, 40")
	case unrelated:
		user.AVL = s.Integer()
	}
}

func (s *stage) intervene() {
	switch s.between {
	case store:
		s.Line("SD %s, %s, 0", s.Integer(), s.Integer())
	case newRounding:
		s.Line("WriteFRMImm 1, implicit-def $frm")
	}
}
