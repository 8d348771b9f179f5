package interproc

import (
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
)

// This file inlines the ways in which an exception leaves a callee.

var mergedPads = semantics.Reason{Text: "a callee with landing pads is inlined where its exceptions are caught or ruled out"}

func handlesExceptions(f *llvm.Function) bool {
	return f.HasInstr(func(in *llvm.Instr) bool { return in.Op == llvm.OpInvoke || in.Op == llvm.OpResume || isFunclet(in) })
}

func isFunclet(in *llvm.Instr) bool {
	return in.Op == llvm.OpCatchSwitch || in.Op == llvm.OpCatchPad || in.Op == llvm.OpCleanupPad
}

func landingPadOf(block *llvm.Block) *llvm.Instr { return block.Instrs[len(block.Phis())] }

// mergesPads reports whether the callee's own handling of exceptions has to be fitted to what the call does with them.
func (b *body) mergesPads(call *llvm.Instr) bool {
	return (call.Op == llvm.OpInvoke || callsite.Has(call, llvm.AttrNoUnwind) && !b.Attrs.Has(llvm.AttrNoUnwind)) &&
		handlesExceptions(call.Callee())
}

// canMergePads reports whether inlining can keep what becomes of an exception in a callee. A nounwind
// call forbids a resume, which its body would no longer show, so only the source may merge pads.
func (b *body) canMergePads(call *llvm.Instr) bool {
	f := call.Callee()
	if f.Personality != nil && b.Personality != nil && b.Personality != f.Personality {
		return false
	}
	if !b.mergesPads(call) {
		return true
	}
	if b.isTarget || f.HasInstr(isFunclet) {
		return false
	}
	if call.Op != llvm.OpInvoke {
		return true
	}
	outer := landingPadOf(call.Blocks[1])
	return outer.Op == llvm.OpLandingPad && !f.HasInstr(func(in *llvm.Instr) bool {
		return in.Op == llvm.OpResume && !in.Args[0].Type().Equal(outer.Typ)
	})
}

// unwindingIntrinsics holds how the names start of the intrinsics that throw, or that call a function.
var unwindingIntrinsics = []string{
	"coro.resume", "coro.destroy", "coro.await.suspend.", "experimental.gc.statepoint", "experimental.patchpoint", "wasm.throw", "wasm.rethrow", "objc.", "seh.",
}

// mayUnwind reports whether an instruction is a call that an exception may leave.
func mayUnwind(in *llvm.Instr) bool {
	name := callsite.Intrinsic(in)
	return in.Op == llvm.OpCall && !callsite.Has(in, llvm.AttrNoUnwind) &&
		(name == "" || slices.ContainsFunc(unwindingIntrinsics, func(start string) bool { return strings.HasPrefix(name, start) }))
}

// catchExceptions sends the exceptions that leave the callee to the landing pad of the invoke.
func (s *splice) catchExceptions() {
	pad := s.call.Blocks[1]
	s.invokeCalls(pad)
	s.forwardResumes(pad)
	dropEdge(s.call.Parent, pad)
}

// invokeCalls turns the callee's calls into invokes.
func (s *splice) invokeCalls(pad *llvm.Block) {
	for i := 0; i < len(s.blocks); i++ {
		block := s.blocks[i]
		at := slices.IndexFunc(block.Instrs, mayUnwind)
		if at < 0 {
			continue
		}
		rest, in := &llvm.Block{Name: block.Name + ".cont", Instrs: slices.Clone(block.Instrs[at+1:]), Pos: block.Pos}, block.Instrs[at]
		redirectPhis(rest.Succs(), block, rest)
		in.Op, in.Flags, in.Blocks, block.Instrs = llvm.OpInvoke, in.Flags&^llvm.Tail, []*llvm.Block{rest, pad}, block.Instrs[:at+1]
		s.blocks = slices.Insert(s.blocks, i+1, rest)
		for _, phi := range pad.Phis() {
			phi.Args, phi.Blocks = append(phi.Args, phi.Incoming(s.call.Parent)), append(phi.Blocks, block)
		}
	}
}

// forwardResumes makes the callee's landing pads catch what the caller's does too, and turns each resume into a jump to the caller's handler.
func (s *splice) forwardResumes(pad *llvm.Block) {
	outer := landingPadOf(pad)
	var resuming []*llvm.Block
	for _, block := range s.blocks {
		if inner := landingPadOf(block); inner.Op == llvm.OpLandingPad {
			inner.Args, inner.Flags = append(inner.Args, outer.Args...), inner.Flags|outer.Flags&llvm.Cleanup
		}
		if block.Terminator().Op == llvm.OpResume {
			resuming = append(resuming, block)
		}
	}
	if len(resuming) == 0 {
		return
	}
	// The handler is what follows the landingpad instruction. It gets a phi for each value that the pad defines.
	n := len(pad.Phis()) + 1
	handler := &llvm.Block{Name: s.callee.Name + ".handler", Instrs: slices.Clone(pad.Instrs[n:]), Pos: pad.Pos}
	pad.Instrs = append(pad.Instrs[:n], s.jump(handler))
	redirectPhis(handler.Succs(), pad, handler)
	s.Blocks = slices.Insert(s.Blocks, pad.Index+1, handler)
	s.Renumber()
	var phis []*llvm.Instr
	for _, old := range pad.Instrs[:n] {
		phi := s.named(&llvm.Instr{Op: llvm.OpPhi, Typ: old.Typ, Args: []llvm.Value{old}, Blocks: []*llvm.Block{pad}}, "caught")
		for _, block := range resuming {
			incoming := block.Terminator().Args[0]
			if old != outer {
				incoming = old.Incoming(s.call.Parent)
			}
			phi.Args, phi.Blocks = append(phi.Args, incoming), append(phi.Blocks, block)
		}
		phis = append(phis, phi)
	}
	for _, block := range resuming {
		block.Instrs[len(block.Instrs)-1] = s.jump(handler)
	}
	// The invoke may itself lie behind the handler, so the inlined code may use those values too.
	handler.Instrs = slices.Concat(phis, handler.Instrs)
	everything := &llvm.Function{Blocks: slices.Concat(s.Blocks, s.blocks, []*llvm.Block{{Instrs: s.entry}})}
	for i, phi := range phis {
		everything.ReplaceUses(pad.Instrs[i], phi)
		phi.Args[0] = pad.Instrs[i]
	}
}
