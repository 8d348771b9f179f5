package interproc

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
	"github.com/assay-tv/assay/semantics"
)

// limitProgress prepares to inline a callee whose loops may run forever. The
// caller's mustprogress does not reach into a callee, so it moves to the caller's own loops.
//
// A loop around the call cannot promise progress for its own code alone. In the
// source it then promises none, in the target it promises too much, and neither can refute.
func (b *body) limitProgress(call *llvm.Instr) {
	callee := call.Callee()
	mustEnd := b.Attrs.Has(llvm.AttrWillReturn) || b.Attrs.Has(llvm.AttrMustProgress) && onlyReads(b.Function)
	if mustEnd || callsite.Has(call, llvm.AttrMustProgress) || callsite.Has(call, llvm.AttrWillReturn) || len(callee.Graph().Headers()) == 0 {
		return
	}
	graph, inner := b.Graph(), callee.Graph()
	mayHang := slices.ContainsFunc(inner.Loops().All, func(l *ir.Loop) bool {
		return slices.ContainsFunc(callee.Latches(inner, l), func(latch *llvm.Instr) bool { return !latch.PromisesProgress() })
	})
	loops := graph.Loops()
	if b.Attrs.Has(llvm.AttrMustProgress) {
		b.Attrs = b.Attrs.Without(llvm.AttrMustProgress)
		for _, l := range loops.All {
			for _, latch := range b.Latches(graph, l) {
				promiseProgress(latch)
			}
		}
	}
	for l := loops.Of(call.Parent.Index); l != nil && mayHang; l = l.Parent {
		for _, latch := range b.Latches(graph, l) {
			if !latch.PromisesProgress() {
				continue
			}
			b.inexact = semantics.Reason{Text: "a loop that need not end is inlined into one that must make progress"}
			if !b.isTarget {
				latch.Metadata = without(latch.Metadata, "llvm.loop")
			}
		}
	}
}

func promiseProgress(latch *llvm.Instr) {
	if latch.PromisesProgress() {
		return
	}
	node := &llvm.Metadata{Distinct: true}
	property := &llvm.Metadata{ID: -1, Elems: []*llvm.Metadata{{Kind: llvm.MetadataString, ID: -1, Str: "llvm.loop.mustprogress"}}}
	node.Elems = []*llvm.Metadata{node, property}
	if old := latch.Metadata.Get("llvm.loop"); old != nil && len(old.Elems) > 0 {
		node.Elems = append(node.Elems, old.Elems[1:]...)
	}
	latch.Metadata = append(without(latch.Metadata, "llvm.loop"), llvm.Attachment{Kind: "llvm.loop", Node: node})
}

func without(attachments llvm.Attachments, kind string) llvm.Attachments {
	return slices.DeleteFunc(slices.Clone(attachments), func(a llvm.Attachment) bool { return a.Kind == kind })
}
