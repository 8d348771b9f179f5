package inline

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms/internal/ossa"
	"github.com/assay-tv/assay/transforms/internal/rc"
	"github.com/assay-tv/assay/transforms/internal/siledit"
)

// splicer copies the body of a callee over one call.
type splicer struct {
	f, callee *sil.Function
	call      *sil.Instr
	subst     sil.Subst
	values    map[sil.Value]sil.Value
	scopes    []sil.Value // borrows of owned arguments, which end where the callee does
	lexical   []sil.Value // arguments that have to outlive the callee's deinit barriers
}

// splice replaces call by the callee's body, and reports whether it could.
func splice(m *sil.Module, f *sil.Function, call *sil.Instr, callee *sil.Function) bool {
	s := &splicer{f: f, callee: callee, call: call, subst: sil.Subst{}, values: map[sil.Value]sil.Value{}}
	maps.Copy(s.subst, callee.Type.Func.Sig.Bind(call.Subs))
	var yields []*sil.Instr
	for in := range callee.Instrs {
		if in.Op == sil.OpYield {
			yields = append(yields, in)
		}
	}
	if (call.Op == sil.OpBeginApply) != (len(yields) == 1) || len(yields) > 1 {
		return false
	}
	e, uses, site := siledit.Edit(f), f.Uses(), call.Block
	setup := s.bindArguments(rc.HasBarrier(m, callee))
	var after *sil.Block
	if call.Op != sil.OpTryApply {
		after = siledit.SplitAfter(f, call)
	}
	entry := s.copyBlocks(site, callee.Blocks[0], func(exit *sil.Instr) []*sil.Instr { return s.leave(e, exit, after) })
	site.Instrs = slices.Concat(site.Instrs[:len(site.Instrs)-1], setup, []*sil.Instr{siledit.Branch(entry)})
	if call.Op == sil.OpBeginApply && !s.resume(yields[0], uses) {
		return false
	}
	e.Commit()
	dropPlainCounts(f)
	ossa.MarkLexical(f, s.lexical)
	return true
}

// bindArguments maps the callee's arguments to the call's, borrowing those that it takes as
// guaranteed. An argument outlives the callee's deinit barriers, which a [lexical] mark now has to say.
func (s *splicer) bindArguments(hasBarrier bool) (setup []*sil.Instr) {
	life := s.f.Lifetimes()
	for i, arg := range s.callee.Blocks[0].Args {
		v, conv := s.call.Args[i+1], rc.ArgumentConvention(s.call, i+1)
		lexical := hasBarrier && rc.IsLexicalArgument(s.callee, i) && !s.f.IsTrivial(s.f.TypeOf(v))
		if lexical {
			s.lexical = append(s.lexical, v)
		}
		isBorrowedHere := life.Of(v) == sil.Guaranteed && !slices.Contains(s.f.Blocks[0].Args, v)
		if s.f.IsOSSA() && conv == sil.ConvGuaranteed && (life.Of(v) == sil.Owned || lexical && isBorrowedHere) {
			var borrow *sil.Instr
			borrow, v = siledit.Like(s.f, sil.OpBeginBorrow, v)
			if isBorrowedHere {
				borrow.Attrs = sil.Attrs{"lexical"}
			}
			setup, s.scopes = append(setup, borrow), append(s.scopes, v)
		}
		s.values[arg] = v
	}
	return setup
}

func (s *splicer) value(v sil.Value) sil.Value {
	w, ok := s.values[v]
	if !ok {
		info := &s.callee.Values[v]
		if t := s.subst.Apply(info.Type); info.IsUndef() {
			w = s.f.NewUndef(t)
		} else {
			w = s.f.NewValue(t)
		}
		s.f.Values[w].Attrs, s.values[v] = info.Attrs, w
	}
	return w
}

// copyBlocks copies what can be reached from start without passing a yield, places it
// after site and returns the copy of start. Exits and the yield become what leave says.
func (s *splicer) copyBlocks(site, start *sil.Block, leave func(exit *sil.Instr) []*sil.Instr) *sil.Block {
	copies := map[*sil.Block]*sil.Block{}
	for work := []*sil.Block{start}; len(work) > 0; work = work[1:] {
		if b := work[0]; copies[b] == nil {
			copies[b] = s.f.NewBlock()
			for _, t := range b.Terminator().Targets {
				if b.Terminator().Op != sil.OpYield {
					work = append(work, t.Block)
				}
			}
		}
	}
	var placed []*sil.Block
	for _, i := range s.callee.Graph().Order() {
		b := s.callee.Blocks[i]
		c := copies[b]
		if c == nil {
			continue
		}
		placed = append(placed, c)
		if i > 0 {
			c.Args = lists.Map(b.Args, s.value)
		}
		for _, in := range b.Instrs {
			in = s.copyInstr(in, copies)
			switch {
			case in.Op == sil.OpYield || in.Op.IsExit():
				c.Instrs = append(c.Instrs, leave(in)...)
			case in.Op != sil.OpDebugValue: // a transparent function has no frame for a debugger
				c.Instrs = append(c.Instrs, in)
			}
		}
	}
	siledit.InsertBlocks(s.f, site, placed...)
	return copies[start]
}

func (s *splicer) copyInstr(in *sil.Instr, copies map[*sil.Block]*sil.Block) *sil.Instr {
	if id := in.Opens(); id != "" {
		s.subst.Rename(id, s.freshID(id))
	}
	c := in.Clone()
	c.Results, c.Args = lists.Map(in.Results, s.value), lists.Map(in.Args, s.value)
	c.Pos, c.Debug = s.call.Pos, s.call.Debug
	for i, t := range c.Types {
		c.Types[i] = s.subst.Apply(t)
	}
	for i, t := range c.Subs {
		c.Subs[i] = s.subst.Apply(t)
	}
	for i, t := range c.Targets {
		c.Targets[i].Block = copies[t.Block]
	}
	return c
}

// freshID returns an identifier for one copy of an opened type, since a function may open
// each only once. It is a UUID made from what no other copy shares: the count of values so far.
func (s *splicer) freshID(id string) string {
	sum := sha256.Sum256(fmt.Append(nil, s.f.Name, id, len(s.f.Values)))
	return fmt.Sprintf(`"%X-%X-%X-%X-%X"`, sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// leave returns what takes the place of a return, throw or yield.
func (s *splicer) leave(e *siledit.Editor, exit *sil.Instr, after *sil.Block) []*sil.Instr {
	isReturn := exit.Op == sil.OpReturn
	switch {
	case exit.Op == sil.OpYield:
		for i, v := range exit.Args {
			e.Replace(s.call.Results[i], v)
		}
		return []*sil.Instr{siledit.Branch(after)}
	case s.call.Op == sil.OpTryApply && isReturn:
		after = s.call.Targets[0].Block
	case s.call.Op == sil.OpTryApply:
		after = s.call.Targets[1].Block
	case s.call.Op == sil.OpApply && isReturn:
		after.Args = s.call.Results
		if v := after.Args[0]; s.f.IsOSSA() && !s.f.IsTrivial(s.f.TypeOf(v)) {
			siledit.SetOwnership(s.f, v, sil.Owned)
		}
	default:
		return []*sil.Instr{siledit.Do(sil.OpUnreachable)}
	}
	return s.endScopes(siledit.Branch(after, exit.Args[:min(len(exit.Args), len(after.Args))]...))
}

func (s *splicer) endScopes(br *sil.Instr) (instrs []*sil.Instr) {
	for _, v := range s.scopes {
		instrs = append(instrs, siledit.Do(sil.OpEndBorrow, v))
	}
	return append(instrs, br)
}

// resume puts a copy of what follows the yield in the place of each end_apply and abort_apply.
func (s *splicer) resume(yield *sil.Instr, uses [][]sil.Operand) bool {
	shared := s.values
	for _, u := range uses[s.call.Token()] {
		end, start := u.Instr, yield.Targets[0].Block
		if end.Op == sil.OpAbortApply {
			start = yield.Targets[1].Block
		} else if end.Op != sil.OpEndApply || len(uses[end.Results[0]]) > 0 {
			return false
		}
		site, after := end.Block, siledit.SplitAfter(s.f, end)
		s.values = maps.Clone(shared)
		entry := s.copyBlocks(site, start, func(exit *sil.Instr) []*sil.Instr {
			if exit.Op == sil.OpYield {
				return []*sil.Instr{siledit.Do(sil.OpUnreachable)}
			}
			return s.endScopes(siledit.Branch(after))
		})
		site.Instrs[len(site.Instrs)-1] = siledit.Branch(entry)
	}
	return true
}

// dropPlainCounts fixes the ownership instructions whose generic operand has become trivial.
func dropPlainCounts(f *sil.Function) {
	e := siledit.Edit(f)
	isPlain := func(v sil.Value) bool {
		t := f.TypeOf(v)
		return !t.IsAddress() && f.IsTrivial(t) && !f.Layout(t).NoEscape
	}
	for in := range f.Instrs {
		switch {
		case (rc.IsRetain(in) || rc.IsRelease(in)) && isPlain(in.Args[0]):
			e.Bypass(in)
		case in.Op == sil.OpLoad && len(in.Attrs) > 0 && isPlain(in.Results[0]), in.Op == sil.OpStore && len(in.Attrs) > 0 && isPlain(in.Args[0]):
			siledit.Requalify(in, in.Op, "trivial")
		}
	}
	e.Commit()
}
